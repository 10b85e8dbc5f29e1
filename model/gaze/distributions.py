"""Comparing two sets of saccades."""

from typing import NamedTuple

import numpy as np

from ...errors import UserError
from .fixations import Fixations, Saccades, direction_bin
from .resampling import Floats, Integers

MIN_SACCADES = 20
KS_GRID = 32  # quantiles of amplitude, and of direction, at which quadrants meet
SHUFFLES = 1999
AMPLITUDE_BINS = 25  # of 1°; the last takes all longer saccades
DIRECTION_BINS = 24
JOINT_BINS = (10, 12)  # of 2° and 30°


class Divergences(NamedTuple):
    """KL(people ‖ model), in nats."""

    amplitude: float
    direction: float
    joint: float


class KsResult(NamedTuple):
    statistic: float
    p_value: float


def saccade_divergences(people: Saccades, model: Saccades) -> Divergences:
    """Between histograms with half a count added to each bin. Small samples inflate it by about bins / saccades."""
    _check_sizes(len(people.cell), len(model.cell))
    pairs = zip(_histograms(people), _histograms(model), strict=True)
    return Divergences(*(float(theirs @ np.log(theirs / ours)) for theirs, ours in pairs))


def _histograms(saccades: Saccades) -> list[Floats]:
    amplitude, direction, _ = saccades
    rings, sectors = JOINT_BINS
    binned = (
        (np.minimum(amplitude, AMPLITUDE_BINS - 1), AMPLITUDE_BINS),
        (direction_bin(direction, DIRECTION_BINS), DIRECTION_BINS),
        (np.minimum(amplitude // 2, rings - 1) * sectors + direction_bin(direction, sectors), rings * sectors),
    )
    counts = [np.bincount(bins.astype(int), minlength=size) + 0.5 for bins, size in binned]
    return [count / count.sum() for count in counts]


def compare_groups(first: Fixations, second: Fixations, *, px_per_deg: float, seed: int = 0) -> KsResult:
    """The 2D Kolmogorov-Smirnov distance between two groups' saccades, tested by shuffling observers between them.

    People differ, so one person's saccades are not independent, and whole observers must change sides. The paper draws
    5,000 saccades from each estimated density, which finds differences between two samples of one population. The least
    p is 0.0005, and it takes about four people in each group to fall under 0.05.
    """
    groups = [[_points(each.saccades(px_per_deg)) for each in group.by_observer()] for group in (first, second)]
    _check_sizes(*(sum(map(len, group)) for group in groups))
    ours, theirs = ([points for points in group if len(points)] for group in groups)
    edges = np.quantile(np.concatenate(ours + theirs), np.arange(1, KS_GRID) / KS_GRID, axis=0).T
    counts = np.array([_counts_up_to(points, edges) for points in ours + theirs], np.float32)
    sides = np.tile(np.arange(len(counts)) < len(ours), (SHUFFLES + 1, 1))
    sides[1:] = np.random.default_rng(seed).permuted(sides[1:], axis=1)
    one = (sides @ counts).astype(float)
    other = counts.sum(axis=0, dtype=float) - one
    gaps = (one / one[:, -1:] - other / other[:, -1:]).reshape(-1, KS_GRID, KS_GRID)
    left, below = gaps[:, :, -1:], gaps[:, -1:, :]
    quadrants = gaps, left - gaps, below - gaps, gaps - left - below
    distances = np.max([np.abs(each).max(axis=(1, 2)) for each in quadrants], axis=0)
    return KsResult(float(distances[0]), float(np.mean(distances >= distances[0] - 1e-12)))


def _points(saccades: Saccades) -> Floats:
    """The circle is cut at a diagonal, where saccades are fewest."""
    return np.column_stack([saccades.amplitude_deg, (saccades.direction_deg + 45) % 360])


def _counts_up_to(points: Floats, edges: Floats) -> Integers:
    """How many points lie up to each corner of the grid; the last is all of them."""
    row, column = (np.searchsorted(*each) for each in zip(edges, points.T, strict=True))
    cells = np.bincount(row * KS_GRID + column, minlength=KS_GRID**2).reshape(KS_GRID, KS_GRID)
    return np.asarray(cells.cumsum(axis=0).cumsum(axis=1).ravel())


def _check_sizes(*sizes: int) -> None:
    if min(sizes) < MIN_SACCADES:
        raise UserError(f"One set has {min(sizes)} saccades, and a comparison needs {MIN_SACCADES}. Add data.")
