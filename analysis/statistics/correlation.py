"""Correlations, and tests of them and of their differences."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from .sample import Floats

MIN_VALUES = 5
KINDS = ("PLCC", "SROCC")


@dataclass(frozen=True)
class Correlation:
    r: float
    p_value: float
    n: int


def scores(values: Floats, kind: str) -> Floats:
    """Standard scores of the values or their ranks, whose mean product is the correlation; zeros for a constant.

    Each row of a table is scored by itself.
    """
    rows = np.atleast_2d(stats.rankdata(values, axis=-1) if kind == "SROCC" else values)
    standard = [(row - row.mean()) / row.std() if varies(row) else np.zeros(len(row)) for row in rows]
    return np.reshape(standard, values.shape)


def varies(values: Floats) -> bool:
    return len(values) > 1 and bool(np.ptp(values) > 1e-12 * np.abs(values).max())


def correlate(x: Floats, y: Floats, kind: str) -> Correlation | None:
    """Of independent observations, leaving out any with a NaN. None if too few remain, or either is constant."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) < MIN_VALUES or not (varies(x) and varies(y)):
        return None
    result = (stats.spearmanr if kind == "SROCC" else stats.pearsonr)(x, y)
    return Correlation(float(result.statistic), float(result.pvalue), len(x))


def fisher_z(r: Floats) -> Floats:
    return np.arctanh(np.clip(r, -0.999999, 0.999999))


def fisher_mean(r: Floats) -> float:
    return float(np.tanh(fisher_z(r).mean()))


def williams_p(first: Floats, second: Floats, between: Floats, n: Floats) -> Floats:
    """Williams's test that two predictors, correlated `between` themselves, correlate equally with one target."""
    determinant = np.maximum(1 - first**2 - second**2 - between**2 + 2 * first * second * between, 0)
    spread = 2 * (n - 1) / (n - 3) * determinant + ((first + second) / 2) ** 2 * (1 - between) ** 3
    t = (first - second) * np.sqrt((n - 1) * np.maximum(1 + between, 0) / np.maximum(spread, 1e-12))
    return np.asarray(2 * stats.t.sf(np.abs(t), n - 3))


def holm(p_values: Floats) -> Floats:
    """P values corrected for their number."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
