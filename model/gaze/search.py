"""How long free viewing would take to have gaze on a change both before and after a blank.

This extrapolates: the model was fitted to people who looked freely for three seconds, not to people who searched.
"""

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UserError
from ..region import Region
from .biases import ViewingBiases
from .field import Field
from .fitted import FittedModel
from .resampling import Floats, fitted_shape, resize_map
from .weights import shipped_weights

REACH_DEG = 2.0  # gaze this near counts as on the change; a judgement
SACCADE_MS = 40.0
LONGEST_S = 3600.0
CELL_DEG = 1.25
SEARCHERS = 80
FIXATIONS = 32
SETTLED = 8  # fixations after which the random start is forgotten


def search_time_s(
    saliency: ArrayLike,
    region: Region,
    *,
    biases: ViewingBiases,
    px_per_deg: float,
    image_ms: float,
    blank_ms: float,
    seed: int = 0,
    searchers: int = SEARCHERS,
) -> float:
    """The expected time from the first picture's onset to the end of that blank, at most `LONGEST_S`.

    Finds are rare, so no searcher waits for one. At each fixation its exact chance of a find is booked, and it goes
    on as one who has not found the change, with that much less weight. The rate of finds gives the time thereafter.
    """
    if not (image_ms > 0 and blank_ms >= 0):
        raise UserError(f"Pictures of {image_ms} ms with blanks of {blank_ms} ms make no flicker. Give positive times.")
    field = Field(region.width, region.height, px_per_deg, CELL_DEG)
    model = FittedModel(field, saliency, biases, shipped_weights().saccades)
    near = _near(field, region)
    rng = np.random.default_rng(seed)

    lasting_ms = rng.choice(biases.durations_ms, (searchers, FIXATIONS)) + SACCADE_MS
    ends_ms = lasting_ms.cumsum(axis=1) - SACCADE_MS
    starts_ms = ends_ms + SACCADE_MS - lasting_ms
    cycle_ms = image_ms + blank_ms

    everyone = np.arange(searchers)
    points = np.empty((searchers, FIXATIONS, 2))
    was_near = np.ones((searchers, FIXATIONS), bool)
    searching = np.full(searchers, 1 / searchers)
    expected_ms = late_finds = late_ms = 0.0
    for now in range(FIXATIONS):
        # The next blank to end shows the change if gaze is near now, and was near when that blank began.
        blank_end_ms = ((ends_ms[:, now - 1] // cycle_ms if now else np.zeros(searchers)) + 1) * cycle_ms
        before = (starts_ms[:, : now + 1] <= blank_end_ms[:, None] - blank_ms).sum(axis=1) - 1
        blank_end_ms += np.where(was_near[everyone, before], 0, cycle_ms)
        can_find = blank_end_ms <= ends_ms[:, now]

        weights = model.weights(points[:, :now]) if now else np.ones((searchers, *field.shape), np.float32)
        flat = weights.reshape(searchers, -1)
        finds = searching * can_find * np.minimum(flat @ near.ravel() / flat.sum(axis=1), 1)
        expected_ms += float(finds @ blank_end_ms)
        if now >= SETTLED:
            late_finds += float(finds.sum())
            late_ms += float(searching @ lasting_ms[:, now])
        searching -= finds

        weights[can_find] *= np.maximum(1 - near, 1e-6)
        points[:, now] = field.draw(weights, 1, rng)[:, 0]
        was_near[:, now] = ~can_find & (rng.random(searchers) < near[field.cells(points[:, now])])

    thereafter_ms = late_ms / late_finds if late_finds > 0 else 1000 * LONGEST_S
    return min((expected_ms + float(searching @ (ends_ms[:, -1] + thereafter_ms))) / 1000, LONGEST_S)


def _near(field: Field, region: Region) -> Floats:
    """The share of each cell that is within reach of the change."""
    from scipy.ndimage import distance_transform_edt

    rows, columns = fitted_shape(field.shape, 4 * max(field.shape))
    y, x = np.nonzero(region.crop)
    elsewhere = np.ones((rows, columns), bool)
    elsewhere[(y + region.top) * rows // region.height, (x + region.left) * columns // region.width] = False
    distance_px = distance_transform_edt(elsewhere, sampling=(region.height / rows, region.width / columns))
    return resize_map(distance_px <= REACH_DEG * field.px_per_deg, field.shape, average=True)
