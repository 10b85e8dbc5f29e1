"""A picture as a grid of places to look, for many observers at once. Positions are (x, y) in pixels."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from ...errors import UserError
from .biases import AMPLITUDE_BINS, AMPLITUDE_STEP_DEG, DIRECTION_BINS, ViewingBiases
from .fixations import check_px_per_deg, direction_bin, grid_cell, nearest_cell, polar
from .resampling import Floats, Integers, Shape, fitted_shape, gaussians, resize_map
from .saliency import checked_map

CELL_DEG = 0.4
SIDE_CELLS = (16, 160)
FLOOR = 1e-7  # of each term's peak, so that there is always somewhere to go


@dataclass(frozen=True)
class Field:
    width: int
    height: int
    px_per_deg: float
    cell_deg: float = CELL_DEG

    def __post_init__(self) -> None:
        check_px_per_deg(self.px_per_deg)
        if min(self.width, self.height) < 1:
            raise UserError(f"The picture is {self.width} × {self.height} pixels. Give its real size.")

    @cached_property
    def shape(self) -> Shape:
        wanted = math.ceil(max(self.width, self.height) / self.px_per_deg / self.cell_deg)
        return fitted_shape((self.height, self.width), int(np.clip(wanted, *SIDE_CELLS)))

    @cached_property
    def cell_px(self) -> Floats:
        return np.array([self.width / self.shape[1], self.height / self.shape[0]])

    def saliency(self, values: ArrayLike) -> Floats:
        """A map of any size, stretched over the picture, with a peak of 1. One that goes below 0 is raised to it."""
        array = checked_map(values)
        raised = array - min(array.min(), 0)
        if not raised.any():
            raise UserError("The saliency map is blank: it gives no place any weight. Use another map.")
        grid = resize_map(raised / raised.max(), self.shape, average=array.shape[1] >= self.shape[1])
        return np.asarray(np.maximum(grid / grid.max(), FLOOR))

    def cells(self, points: Floats) -> tuple[Integers, Integers]:
        rows, columns = self.shape
        return nearest_cell(points[..., 1], self.height, rows), nearest_cell(points[..., 0], self.width, columns)

    def saccade(self, start: Floats, end: Floats) -> tuple[Floats, Floats]:
        """Amplitude and direction in degrees."""
        step = (end - start) / self.px_per_deg
        return polar(step[..., 0], step[..., 1])

    def offsets(self, shift_x: float = 0, shift_y: float = 0) -> tuple[Floats, Floats]:
        """Amplitude and direction of every step from one cell to another, with no step in the middle."""
        rows, columns = self.shape
        y, x = np.mgrid[1 - rows : rows, 1 - columns : columns]
        return self.saccade(np.zeros(2), np.stack([x + shift_x, y + shift_y], axis=-1) * self.cell_px)

    def seen_from(self, by_offset: NDArray[Any], points: Floats) -> NDArray[Any]:
        """Lay a table over `offsets` on the picture, about each point. Of nine tables, the point's own is taken."""
        row, column = self.cells(points)
        corner = self.shape[0] - 1 - row, self.shape[1] - 1 - column
        windows = sliding_window_view(by_offset, self.shape, axis=(-2, -1))
        return windows[corner if by_offset.ndim == 2 else (self.grid_cell(points), *corner)]

    def grid_cell(self, points: Floats) -> Integers:
        return grid_cell(points[..., 0], points[..., 1], self.width, self.height)

    def traces(self, points: Floats, heights: Floats, sigma_deg: float) -> Floats:
        """For each observer, the sum of Gaussian bells of these heights at their points."""
        centres = (points + 0.5) / self.cell_px - 0.5
        sigma_x, sigma_y = sigma_deg * self.px_per_deg / self.cell_px
        down = gaussians(centres[..., 1], self.shape[0], sigma_y) * heights.astype(np.float32)[:, None]
        return down.swapaxes(1, 2) @ gaussians(centres[..., 0], self.shape[1], sigma_x)

    def anywhere(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.random((count, 2)) * (self.width - 1, self.height - 1)

    def draw(self, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
        """`count` points for each observer, by that observer's weights: a row, a cell of it, a place in that."""
        observers = len(weights)
        by_row = weights @ np.ones(self.shape[1], weights.dtype)
        row = _pick(by_row[:, None], rng.random((observers, count, 1)))
        column = _pick(weights[np.arange(observers)[:, None], row], rng.random((observers, count, 1)))
        points = (np.stack([column, row], axis=-1) + rng.random((observers, count, 2))) * self.cell_px - 0.5
        return np.asarray(np.clip(points, 0, (self.width - 1, self.height - 1)))


def _pick(weights: Floats, uniform: Floats) -> Integers:
    running = np.cumsum(weights, axis=-1, dtype=float)
    return np.asarray((running <= uniform * running[..., -1:]).sum(axis=-1))


def bias_at(biases: ViewingBiases, cell: Integers, amplitude_deg: Floats, direction_deg: Floats) -> Floats:
    """The paper's p_B(d, φ), up to a factor."""
    amplitude = np.minimum(amplitude_deg / AMPLITUDE_STEP_DEG, AMPLITUDE_BINS - 1).astype(np.intp)
    return np.asarray(biases.cells[cell, amplitude, direction_bin(direction_deg, DIRECTION_BINS)])


@lru_cache(maxsize=16)
def bias_by_offset(field: Field, biases: ViewingBiases, *, per_area: bool) -> Floats:
    """p_B over `offsets` for each of the nine cells, averaged over four points of each place.

    p_B is a density over amplitude and angle. `per_area` divides it by the amplitude, which makes it one over places.
    """
    cells = np.arange(len(biases.cells))[:, None, None]
    total = np.zeros(())
    for shift in ((-0.25, -0.25), (-0.25, 0.25), (0.25, -0.25), (0.25, 0.25)):
        amplitude, direction = field.offsets(*shift)
        total = total + bias_at(biases, cells, amplitude, direction) / (amplitude if per_area else 1)
    return np.asarray(np.maximum(total / (total.max() or 1), FLOOR), np.float32)
