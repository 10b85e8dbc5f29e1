"""Section 4.1: each pair's dominant mode, and the critical time that parts easy pairs from hard ones."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from .correlation import scores
from .joint import Joint
from .needs import need, need_count
from .sample import MIN_TIMES, Flags, Floats, Indices, Sample, means

MIN_FOR_NORMALITY = 5
MIN_PAIRS, MIN_IN_CLUSTER = 8, 3
DOMINANT_RATIO = 2  # of a mode's peak to the next, which all of the paper's pairs reached
VALLEY_P, DIFFER_P = 0.05, 0.01
NORMAL_P = 0.025  # stricter than VALLEY_P, since pairs that nobody found get much the same estimate
_DRAWS = 399
_BATCH = 1000  # times; their grids stay in the processor's cache


def density(values: Floats, at: Floats) -> Floats:
    """`scipy.stats.gaussian_kde(values, "silverman")(at)`, without a set-up that costs more than a pair's sum."""
    width = max(float(values.std(ddof=1)) * (0.75 * len(values)) ** -0.2, 1e-9)
    z = (at[:, None] - values) / width
    return np.asarray(np.exp(-0.5 * z * z).mean(axis=1) / (width * np.sqrt(2 * np.pi)))


def dominant_modes(groups: list[Floats]) -> Floats:
    """The top of each group's `density`, on ever finer grids, for all groups at once."""
    counts, values = np.array([len(each) for each in groups]), np.concatenate(groups)
    group, starts = np.repeat(np.arange(len(groups)), counts), np.cumsum(counts) - counts
    squares = np.add.reduceat((values - means(values, group, len(groups))[group]) ** 2, starts)
    width = np.maximum(np.sqrt(squares / (counts - 1)) * (0.75 * counts) ** -0.2, 1e-9)[group, None]
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    for points in (97, 13, 13):
        grid, step = np.linspace(low, high, points, retstep=True, axis=1)
        heights = np.add.reduceat(np.exp(-0.5 * ((grid[group] - values[:, None]) / width) ** 2), starts)
        best = grid[np.arange(len(groups)), heights.argmax(axis=1)]
        low, high = np.maximum(best - step, low), np.minimum(best + step, high)
    return np.asarray(best)


def pair_modes(sample: Sample) -> Floats:
    groups, modes = sample.timed.by_pair(sample.timed.time_s), np.full(len(sample.pairs), np.nan)
    enough = [at for at, each in enumerate(groups) if len(each) >= MIN_TIMES]
    for batch in np.array_split(enough, 1 + len(sample.timed) // _BATCH):
        if len(batch):
            modes[batch] = dominant_modes([groups[at] for at in batch])
    return modes


@dataclass(frozen=True)
class Distribution:
    """One pair's detection times; NaN where there are too few."""

    times_s: Floats
    mode_s: float
    mean_s: float
    sd_s: float
    kolmogorov_p: float  # the paper's test, which is lenient since the mean and SD come from the same times
    shapiro_p: float
    peak_ratio: float  # the height of the mode's peak over that of the next; infinite if there is no other


def distributions(sample: Sample) -> list[Distribution]:
    return list(map(_describe, sample.timed.by_pair(sample.timed.time_s), pair_modes(sample).tolist()))


def _describe(times_s: Floats, mode_s: float) -> Distribution:
    mean_s = float(times_s.mean()) if len(times_s) else np.nan
    sd_s = float(times_s.std(ddof=1)) if len(times_s) > 1 else np.nan
    kolmogorov_p = shapiro_p = np.nan
    if len(times_s) >= MIN_FOR_NORMALITY and np.ptp(times_s) > 0:
        kolmogorov_p = float(stats.kstest((times_s - mean_s) / sd_s, "norm").pvalue)
        if len(times_s) <= 5000:  # beyond which scipy's p value is not known to hold
            shapiro_p = float(stats.shapiro(times_s).pvalue)
    return Distribution(times_s, mode_s, mean_s, sd_s, kolmogorov_p, shapiro_p, _peak_ratio(times_s))


def _peak_ratio(times_s: Floats) -> float:
    if len(times_s) < MIN_TIMES:
        return np.nan
    height = np.pad(density(times_s, np.linspace(times_s.min(), times_s.max(), 257)), 1)
    peaks = np.sort(height[1:-1][(height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:])])
    return float(peaks[-1] / peaks[-2]) if len(peaks) > 1 else np.inf


@dataclass(frozen=True)
class Clusters:
    t_crit_s: float
    easy: Flags  # by pair; one of unknown difficulty is in neither
    hard: Flags
    p_value: float  # of so deep a valley among evenly spread values


def find_clusters(difficulty_s: Floats, sample: Sample, joint: Joint | None = None) -> Clusters:
    """The density minimum between two clusters, if there really are two.

    Any density has dips, and modes that flip at random between a peak and the time limit make a deep one. So the pairs
    must first differ at all, and the valley must then be deeper than chance.
    """
    values = difficulty_s[np.isfinite(difficulty_s)]
    need_count(len(values), MIN_PAIRS, f"pairs with {MIN_TIMES} or more detection times")
    one = "two clusters of pairs, and these form one"
    need(np.ptp(values) > 0 and _pairs_differ(sample, joint), f"{one}: they differ no more than chance would have it")
    t_crit_s, excess = _valley(values, 1025)
    hard = int((values >= t_crit_s).sum())
    need(excess > 0 and min(hard, len(values) - hard) >= MIN_IN_CLUSTER, f"{one}: their density has one real peak")
    # As in Hartigan's dip test, the even spread is the single cluster that is hardest to tell from two.
    draws = _by_scene(np.random.default_rng(0).random((_DRAWS, len(values))), sample.scenes[np.isfinite(difficulty_s)])
    p_value = (1 + sum(_valley(draw, 65)[1] >= excess for draw in draws)) / (1 + _DRAWS)
    need(p_value < VALLEY_P, f"{one}: the dip in their density at {t_crit_s:.1f} s may be chance (p = {p_value:.2f})")
    return Clusters(t_crit_s, difficulty_s < t_crit_s, difficulty_s >= t_crit_s, p_value)


def beyond_one_normal(log_times: Floats, scenes: Indices) -> bool:
    """Whether pairs' log times, which no time limit caps, split in two more cleanly than normal values would."""
    draws = _by_scene(np.random.default_rng(0).standard_normal((_DRAWS, len(scenes))), scenes)
    rows = np.sort(scores(np.vstack([log_times, draws]), "PLCC"))
    lower = np.arange(1, len(scenes))
    explained = (rows.cumsum(axis=1)[:, :-1] ** 2 / (lower * lower[::-1])).max(axis=1)  # by the best split
    return bool((explained >= explained[0]).mean() < NORMAL_P)


def _by_scene(draws: Floats, scenes: Indices) -> Floats:
    """Pairs of one scene are taken to share a value, unless there are too few scenes for that to leave a test."""
    distinct, scene = np.unique(scenes, return_inverse=True)
    return draws[:, scene] if len(distinct) >= MIN_PAIRS else draws


def _pairs_differ(sample: Sample, joint: Joint | None) -> bool:
    if joint:
        return joint.estimates.sds["pair"].low > 0
    groups = [times_s for times_s in sample.timed.by_pair(sample.timed.time_s) if len(times_s)]
    return bool(stats.kruskal(*groups).pvalue < DIFFER_P)


def _valley(values: Floats, points: int) -> tuple[float, float]:
    """The density's most telling minimum, and the mass above its level on whichever side has less."""
    reach = np.ptp(values) / 4
    grid, step = np.linspace(values.min() - reach, values.max() + reach, points, retstep=True)
    height = density(values, grid)
    best = np.nan, 0.0
    for at in 1 + np.flatnonzero((height[1:-1] < height[:-2]) & (height[1:-1] <= height[2:])):
        above = np.maximum(height - height[at], 0) * step
        if (excess := float(min(above[:at].sum(), above[at:].sum()))) > best[1]:
            best = float(grid[at]), excess
    return best
