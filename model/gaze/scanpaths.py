"""Simulated scanpaths, and the saliency map that fixations make."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UserError
from .ages import usual_candidates
from .biases import ViewingBiases
from .field import Field
from .fitted import FittedModel
from .fixations import check_px_per_deg, nearest_cell, on_picture
from .lemeur import LeMeurModel
from .names import Saccadic, Saliency
from .priors import viewing_biases
from .resampling import Floats, Integers, gaussians
from .weights import learned_saccades, shipped_weights

MAX_SCANPATHS = 10_000
MAX_FIXATIONS = 1_000
MAX_CANDIDATES = 100
OBSERVERS_AT_ONCE = 32  # their maps stay in the processor's cache


def generate_scanpaths(
    saliency: ArrayLike,
    *,
    width: int,
    height: int,
    px_per_deg: float,
    age: float | None = None,
    count: int = 20,
    fixations: int = 15,
    model: Saccadic | str = Saccadic.FITTED,
    candidates: int | None = None,
    biases: ViewingBiases | None = None,
    seed: int | Sequence[int] = 0,
    made_by: Saliency | str = Saliency.LEARNED,
) -> Floats:
    """An array of `count` × `fixations` × (x, y) in pixels. Each first fixation is random: leave it out of scores.

    `saliency` may have any size. `age` chooses `biases` and the paper's Nc, `candidates`, unless they are given.
    `made_by` names the map's model; the default suits any map that is close to people's density of fixations.
    """
    check_request(Saccadic(model), count, fixations, candidates)
    field = Field(width, height, px_per_deg)
    biases = biases or viewing_biases(age)
    is_sharp = Saliency(made_by) is Saliency.LEARNED
    weights = (biases.saccades or learned_saccades().adults) if is_sharp else shipped_weights().saccades
    walker = (
        FittedModel(field, saliency, biases, weights)
        if model == Saccadic.FITTED
        else LeMeurModel(field, saliency, biases, candidates or usual_candidates(age))
    )
    rng = np.random.default_rng(seed)
    points = np.empty((count, fixations, 2))
    points[:, 0] = field.anywhere(count, rng)
    for first in range(0, count, OBSERVERS_AT_ONCE):
        batch = points[first : first + OBSERVERS_AT_ONCE]
        for index in range(1, fixations):
            batch[:, index] = walker.step(batch[:, :index], rng)
    return points


def check_request(model: Saccadic, count: int, fixations: int, candidates: int | None) -> None:
    for name, value, least, most in (
        ("scanpaths", count, 1, MAX_SCANPATHS),
        ("fixations", fixations, 2, MAX_FIXATIONS),
        ("candidates", candidates, 1, MAX_CANDIDATES),
    ):
        if value is not None and not least <= value <= most:
            raise UserError(f"The number of {name} is {value}. Choose from {least} to {most}.")
    if candidates is not None and model is Saccadic.FITTED:
        raise UserError(f"Only the model {Saccadic.LEMEUR2017} draws candidates. Choose it, or give no number of them.")


def fixation_map(x: ArrayLike, y: ArrayLike, *, width: int, height: int, px_per_deg: float) -> Floats:
    """The fixations blurred by a Gaussian with σ = 1°, at the picture's size, with a peak of 1."""
    check_px_per_deg(px_per_deg)
    row, column = fixated_pixels(x, y, width, height)
    rows, row = np.unique(row, return_inverse=True)
    columns, column = np.unique(column, return_inverse=True)
    counts = np.zeros((len(rows), len(columns)))
    np.add.at(counts, (row, column), 1)
    down, across = gaussians(rows, height, px_per_deg, np.float64), gaussians(columns, width, px_per_deg, np.float64)
    blurred: Floats = down.T @ counts @ across
    blurred /= blurred.max()
    return blurred


def scanpath_map(points: Floats, *, width: int, height: int, px_per_deg: float) -> Floats:
    """The scanpath-based saliency map of what `generate_scanpaths` gave, without the first fixations."""
    return fixation_map(points[:, 1:, 0], points[:, 1:, 1], width=width, height=height, px_per_deg=px_per_deg)


def fixated_pixels(x: ArrayLike, y: ArrayLike, width: int, height: int) -> tuple[Integers, Integers]:
    """The row and column of each fixation."""
    across, down = np.ravel(x).astype(float), np.ravel(y).astype(float)
    if not len(across) or len(across) != len(down):
        raise UserError(f"There are {len(across)} values of x and {len(down)} of y. Give both for some fixations.")
    if off := np.count_nonzero(~on_picture(across, down, width, height)):
        raise UserError(f"{off} of {len(across)} fixations are off the {width} × {height} picture. Leave them out.")
    return nearest_cell(down, height, height), nearest_cell(across, width, width)
