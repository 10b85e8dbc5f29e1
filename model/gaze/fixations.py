"""Fixations and the saccades between them. Pixel (0, 0) is at the top left, and has its centre at those numbers."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from .resampling import Floats, Integers

GRID = 3
CROWNS = 10
PX_PER_DEG_RANGE = (1, 1000)


class Saccades(NamedTuple):
    """Directions run anticlockwise on the screen: 0° is right and 90° up. `cell` is where each began, row by row."""

    amplitude_deg: Floats
    direction_deg: Floats
    cell: Integers


@dataclass(frozen=True)
class Fixations:
    """Columns of equal length, in the order of viewing. `scanpath` numbers one observer's look at one picture."""

    scanpath: Integers
    index: Integers  # 0 for a scanpath's first fixation
    x: Floats
    y: Floats
    width: Integers
    height: Integers
    duration_ms: Floats  # NaN where unknown
    observer: Integers

    @classmethod
    def from_scanpaths(cls, points: Floats, width: int, height: int) -> Self:
        """From an array of observers × fixations × (x, y)."""
        scanpath, index = np.indices(points.shape[:2]).reshape(2, -1)
        x, y = points.reshape(-1, 2).T
        widths, heights, durations_ms = (np.full(len(x), value) for value in (width, height, np.nan))
        return cls(scanpath, index, x, y, widths, heights, durations_ms, observer=scanpath)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def by_observer(self) -> list[Self]:
        order = np.argsort(self.observer, kind="stable")
        return [self[rows] for rows in np.split(order, np.flatnonzero(np.diff(self.observer[order])) + 1)]

    def without_first(self) -> Self:
        """The first fixation is where the eyes were before the picture came."""
        return self[self.index > 0]

    def follows(self) -> NDArray[np.bool_]:
        """For each fixation but the first, whether a saccade led to it from the one before; a gap means no."""
        return np.asarray((np.diff(self.scanpath) == 0) & (np.diff(self.index) == 1))

    def saccades(self, px_per_deg: float) -> Saccades:
        check_px_per_deg(px_per_deg)
        amplitude_px, direction_deg = polar(np.diff(self.x), np.diff(self.y))
        real = self.follows() & (amplitude_px > 0)
        cell = grid_cell(self.x, self.y, self.width, self.height)[:-1]
        return Saccades(amplitude_px[real] / px_per_deg, direction_deg[real], cell[real])

    def crowns(self) -> Floats:
        """The share of fixations in each of ten rings, from the picture's centre out to its corners."""
        if not len(self):
            raise UserError("There are no fixations to measure a centre bias from.")
        radius = np.hypot(2 * self.x + 1 - self.width, 2 * self.y + 1 - self.height) / np.hypot(self.width, self.height)
        return np.bincount(np.minimum(radius * CROWNS, CROWNS - 1).astype(int), minlength=CROWNS) / len(self)


def polar(right: Floats, down: Floats) -> tuple[Floats, Floats]:
    return np.hypot(right, down), np.degrees(np.arctan2(-down, right)) % 360


def direction_bin(direction_deg: Floats, bins: int) -> Integers:
    """Bin 0 is centred on 0°, so that horizontal saccades are not split."""
    return np.asarray(np.floor(direction_deg * bins / 360 + 0.5).astype(np.intp) % bins)


def grid_cell(x: Floats, y: Floats, width: int | Integers, height: int | Integers) -> Integers:
    return nearest_cell(y, height, GRID) * GRID + nearest_cell(x, width, GRID)


def nearest_cell(position_px: Floats, size_px: int | Integers, cells: int) -> Integers:
    return np.asarray(np.clip((position_px + 0.5) * cells / size_px, 0, cells - 1).astype(np.intp))


def on_picture(x: Floats, y: Floats, width: int | Integers, height: int | Integers) -> NDArray[np.bool_]:
    """False for NaN too."""
    return (x >= -0.5) & (x < width) & (y >= -0.5) & (y < height)


def check_px_per_deg(px_per_deg: float) -> None:
    low, high = PX_PER_DEG_RANGE
    if not low <= px_per_deg <= high:
        raise UserError(f"{px_per_deg:g} pixels a degree is not from {low} to {high}. A desktop screen has about 35.")
