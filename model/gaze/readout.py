"""From the vision model's tokens to the chance of a fixation: a small network, and its fit to people's fixations.

Each patch's tokens feed one hidden layer. The hidden units of the 3 × 3 patches about it give the log chance of each
of its four quarters. Tokens carry their place in the picture, so a centre bias needs no term of its own.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .fixations import Fixations
from .resampling import Floats, gaussians

SPLIT = 2  # cells of the map along a patch's side
UNITS = 48
EPOCHS = 8
RATE = 1e-3
DECAY = 3.0
DROPOUT = 0.2
_NEIGHBOURS = [(row, column) for row in range(3) for column in range(3)]


class Readout(NamedTuple):
    hidden: Floats  # features × units
    offsets: Floats  # units
    quarters: Floats  # (9 × units) × 4

    def chances(self, features: Floats) -> Floats:
        """For rows × columns × features, a map of twice those sides, with a peak of 1."""
        return self._chances(_around(np.maximum(features @ self.hidden + self.offsets, 0)))

    def _chances(self, around: Floats) -> Floats:
        rows, columns = around.shape[:2]
        cells = (around @ self.quarters).reshape(rows, columns, SPLIT, SPLIT).swapaxes(1, 2)
        return np.asarray(np.exp(cells - cells.max()).reshape(rows * SPLIT, columns * SPLIT))

    def gradient(self, features: Floats, looks: Floats, kept: Floats) -> "Readout":
        """Of the cross-entropy with `looks`, a map that sums to 1, when the hidden units are scaled by `kept`."""
        rows, columns, depth = features.shape
        flat = features.reshape(-1, depth)
        units = np.maximum(flat @ self.hidden + self.offsets, 0).reshape(rows, columns, -1) * kept
        around = _around(units)
        chances = self._chances(around)
        by_cell = chances / chances.sum() - looks
        by_quarter = by_cell.reshape(rows, SPLIT, columns, SPLIT).swapaxes(1, 2).reshape(rows * columns, -1)
        by_neighbour = (by_quarter @ self.quarters.T).reshape(rows, columns, len(_NEIGHBOURS), -1)
        padded = np.zeros((rows + 2, columns + 2, units.shape[2]), units.dtype)
        for at, (row, column) in enumerate(_NEIGHBOURS):
            padded[row : row + rows, column : column + columns] += by_neighbour[:, :, at]
        by_unit = (padded[1:-1, 1:-1] * (units > 0) * kept).reshape(rows * columns, -1)
        return Readout(
            flat.T @ by_unit,
            by_unit.sum(axis=0),
            around.reshape(rows * columns, -1).T @ by_quarter,
        )

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, *(values.astype(np.float16) for values in self))

    @classmethod
    def read(cls, path: Path) -> "Readout":
        with np.load(path) as stored:
            return cls(*(values.astype(np.float32) for values in stored.values()))


def _around(units: Floats) -> Floats:
    rows, columns = units.shape[:2]
    padded = np.pad(units, ((1, 1), (1, 1), (0, 0)))
    return np.concatenate([padded[row : row + rows, column : column + columns] for row, column in _NEIGHBOURS], axis=2)


def fit_readout(features: Sequence[Floats], fixations: Sequence[Fixations], epochs: int = EPOCHS) -> Readout:
    """Maximum likelihood by AdamW, a picture at a time, with dropout and a rate that falls to 0."""
    rng = np.random.default_rng(0)
    sample = np.concatenate([each[::3, ::3].reshape(-1, each.shape[2]) for each in features], dtype=np.float32)
    mean, sd = sample.mean(axis=0), sample.std(axis=0) + 1e-6
    looks = [_shares(each, of.shape) for each, of in zip(fixations, features, strict=True)]
    shapes = (len(mean), UNITS), (UNITS,), (len(_NEIGHBOURS) * UNITS, SPLIT**2)
    readout = Readout(*(rng.normal(0, 0.01, shape).astype(np.float32) for shape in shapes))
    firsts, seconds = ([np.zeros_like(each) for each in readout] for _ in range(2))
    order = np.concatenate([rng.permutation(len(features)) for _ in range(epochs)])
    for step, picture in enumerate(order.tolist(), 1):
        kept = (rng.random((*features[picture].shape[:2], UNITS), np.float32) >= DROPOUT) / np.float32(1 - DROPOUT)
        gradient = readout.gradient((features[picture] - mean) / sd, looks[picture], kept)
        now = RATE * (1 - step / len(order))
        for values, slope, first, second in zip(readout, gradient, firsts, seconds, strict=True):
            first += 0.1 * (slope - first)
            second += 0.01 * (slope * slope - second)
            values *= 1 - now * DECAY * (values.ndim == 2)
            values -= now * first / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
    hidden = readout.hidden / sd[:, None]
    return readout._replace(hidden=hidden, offsets=readout.offsets - mean @ hidden)


def _shares(looks: Fixations, patches: tuple[int, ...]) -> Floats:
    """The fixations' share in each cell. Each is spread over half a cell, which keeps where in the cell it lay."""
    down, across = (
        gaussians((position + 0.5) / side * cells * SPLIT - 0.5, cells * SPLIT, 0.5)
        for position, side, cells in ((looks.y, looks.height, patches[0]), (looks.x, looks.width, patches[1]))
    )
    counts = down.T @ across
    return np.asarray(counts / counts.sum(), np.float32)
