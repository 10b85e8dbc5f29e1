"""Tests of correlations whose observations come in clusters, such as the trials of a scene or of a participant.

Formulas for such tests need many clusters and no extreme value; these need neither.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import stats

from .correlation import fisher_z
from .sample import Floats, Indices, means, numbered

MAX_DRAWS, MIN_DRAWS = 9999, 1999
_MAX_CELLS = 1_000_000  # draws times clusters, while that leaves MIN_DRAWS
MAX_SHUFFLED = 1000  # clusters; the draws of more would fill memory, and are all but normal
MIN_CLUSTERS = 5  # for the jackknife


def permutation_p(x: Floats, y: Floats, *groupings: Indices) -> float:
    """Test that `x` and `y` are unrelated. The result must stand in each grouping, so it is the largest of their p."""
    return max(_permutation_p(x - x.mean(), y - y.mean(), numbered(each)) for each in groupings)


def _permutation_p(x: Floats, y: Floats, cluster: Indices) -> float:
    """The clusters' means of `x` are shuffled, and each cluster's covariance within itself gets a random sign."""
    count = int(cluster.max()) + 1
    x_means, y_sums = means(x, cluster, count), np.bincount(cluster, y)
    within = np.bincount(cluster, (x - x_means[cluster]) * y)
    if count > MAX_SHUFFLED:
        variance = x_means.var(ddof=1) * (y_sums @ y_sums) + within @ within
        return float(2 * stats.norm.sf(abs(x @ y) / np.sqrt(max(variance, 1e-24))))
    drawn = _shuffled(y_sums.tobytes()) @ x_means + _draws(count)[1] @ within
    rounding = 1e-9 * np.sqrt((x @ x) * (y @ y))
    above, below = (drawn >= x @ y - rounding).sum(), (drawn <= x @ y + rounding).sum()
    # Each tail has half of the level, since with skewed values one of them is much the longer.
    return min(2 * (1 + int(min(above, below))) / (1 + len(drawn)), 1)


@lru_cache(maxsize=4)
def _shuffled(sums: bytes) -> Floats:
    """Shuffling the other side is the same test, and serves every feature that is set against the same times."""
    values = np.frombuffer(sums)
    return values[_draws(len(values))[0]]


@lru_cache(maxsize=4)
def _draws(count: int) -> tuple[Indices, Floats]:
    generator, draws = np.random.default_rng(0), min(max(_MAX_CELLS // count, MIN_DRAWS), MAX_DRAWS)
    orders = generator.permuted(np.tile(np.arange(count), (draws, 1)), axis=1)
    return orders, generator.choice([-1.0, 1.0], orders.shape)


def stronger_p(first: tuple[Floats, Floats], second: tuple[Floats, Floats], *groupings: Indices) -> float:
    """Test that two correlations, each of an (x, y) on the same rows, are of one size: a jackknife of whole clusters.

    NaN if there are too few clusters.
    """
    clusters = [numbered(each) for each in groupings]
    if (fewest := min(int(each.max()) + 1 for each in clusters)) < MIN_CLUSTERS:
        return np.nan
    variance = 0.0
    for cluster in clusters:
        gaps = _jackknife_z(*first, cluster) - _jackknife_z(*second, cluster)
        variance += float(gaps[1:].var()) * (len(gaps) - 2)
    return float(2 * stats.t.sf(abs(gaps[0]) / max(np.sqrt(variance), 1e-12), fewest - 1))


def _jackknife_z(x: Floats, y: Floats, cluster: Indices) -> Floats:
    """Fisher's z of all rows, turned to be positive, and then without each cluster in turn."""
    parts: Sequence[Floats] = np.ones(len(x)), x, y, x * x, y * y, x * y
    n, sx, sy, sxx, syy, sxy = (each.sum() - np.append(0, np.bincount(cluster, each)) for each in parts)
    spread = np.sqrt(np.maximum((sxx - sx**2 / n) * (syy - sy**2 / n), 1e-9))
    z = fisher_z((sxy - sx * sy / n) / spread)
    return z if z[0] >= 0 else -z
