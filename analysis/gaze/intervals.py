"""95% intervals for scores, with pictures as the units: where the score would lie on other pictures like these."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...model.gaze.resampling import Floats

Interval = tuple[float, float]
MAX_GROUPS = 20


def mean_intervals(by_picture: ArrayLike) -> list[Interval]:
    """Student's, for each column of two or more rows."""
    values = np.asarray(by_picture, float)
    return _about(values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values)), len(values) - 1)


def jackknife_intervals(statistic: Callable[[NDArray[np.bool_]], ArrayLike], pictures: int) -> list[Interval]:
    """For what is pooled over two or more pictures. `statistic` is told which of them to use."""
    groups = min(pictures, MAX_GROUPS)
    without = np.array([statistic(np.arange(pictures) % groups != group) for group in range(groups)])
    return _about(np.asarray(statistic(np.ones(pictures, bool))), without.std(axis=0) * np.sqrt(groups - 1), groups - 1)


def _about(estimates: Floats, errors: Floats, df: int) -> list[Interval]:
    from scipy.special import stdtrit

    margins = stdtrit(df, 0.975) * errors
    return list(zip((estimates - margins).tolist(), (estimates + margins).tolist(), strict=True))
