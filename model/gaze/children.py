"""Children's viewing biases, approximated by bending the adults' along the trends that Le Meur et al. (2017) state.

The paper gives the direction of each trend, and its children's data is not public. The sizes are our judgement.
Those of older children serve only the search time, whose values studies must keep.
"""

from typing import NamedTuple

import numpy as np

from .ages import OLDER_CHILDREN, TODDLERS, YOUNG_CHILDREN, AgeGroup
from .biases import AMPLITUDES_DEG, CELLS, DIRECTIONS_DEG, ViewingBiases
from .fixations import GRID
from .resampling import Floats

SOURCE = "an approximation, derived from adults' data and published trends; no child's data went into it"
ADULTS_PICTURE_DEG = (800 / 24, 600 / 24)


class Trends(NamedTuple):
    length: float  # times the adults' amplitudes
    isotropy: float  # 0 keeps the adults' horizontal bias, and 1 removes it
    upward: float  # the extra weight of a saccade straight up
    central: float  # the loss in log weight of a saccade that lands in a corner
    duration: float  # times the adults' fixation durations


TRENDS = {
    TODDLERS: Trends(length=0.7, isotropy=0.8, upward=0.6, central=0.3, duration=1.3),
    YOUNG_CHILDREN: Trends(length=0.8, isotropy=0.5, upward=0, central=0.2, duration=1.2),
    OLDER_CHILDREN: Trends(length=0.9, isotropy=0.25, upward=0, central=0.1, duration=1.1),
}


def approximate_biases(adults: ViewingBiases, group: AgeGroup) -> ViewingBiases:
    trends = TRENDS[group]
    angle = np.radians(DIRECTIONS_DEG)
    by_direction = adults.pooled.sum(axis=0) ** -trends.isotropy * (1 + trends.upward * np.exp(4 * (np.sin(angle) - 1)))

    width, height = ADULTS_PICTURE_DEG
    start_y, start_x = (np.array(np.divmod(np.arange(CELLS), GRID))[..., None, None] + 0.5) / GRID - 0.5
    x = start_x * width + AMPLITUDES_DEG[:, None] * np.cos(angle)
    y = start_y * height - AMPLITUDES_DEG[:, None] * np.sin(angle)
    by_landing = np.exp(-trends.central * 4 * (x * x + y * y) / (width**2 + height**2))

    cells = _shortened(adults.cells, trends.length) * by_direction * by_landing
    pooled = _shortened(adults.pooled, trends.length) * by_direction
    return ViewingBiases(
        group,
        SOURCE,
        True,
        cells / cells.sum(axis=(1, 2), keepdims=True),
        pooled / pooled.sum(),
        adults.durations_ms * trends.duration,
    )


def _shortened(tables: Floats, factor: float) -> Floats:
    """Interpolate linearly along the amplitude axis."""
    bins = np.arange(len(AMPLITUDES_DEG))
    origins = (bins + 0.5) / factor - 0.5
    return np.asarray(np.maximum(1 - np.abs(origins[:, None] - bins), 0) @ tables)
