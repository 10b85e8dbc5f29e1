"""The model as a scikit-learn regressor, for its splitters and metrics. Importing this imports scikit-learn."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .estimates import estimate
from .fit import Fit
from .normal import Floats
from .terms import Observation, PairInfo

Row = tuple[str, str, int, float | None]  # participant, pair key, position, age


class DetectionTimeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts median seconds, capped at the timeout, from rows of (participant, pair key, position, age).

    `pairs` has every pair that will be fitted or predicted. A `start` of None means neutral priors. With
    `own_speed`, predictions use the speed of a participant who was in the training rows.
    """

    def __init__(
        self, pairs: Sequence[PairInfo], *, start: Fit | None = None, timeout_s: float = 60, own_speed: bool = False
    ) -> None:
        self.pairs, self.start, self.timeout_s, self.own_speed = pairs, start, timeout_s, own_speed

    def fit(self, X: Sequence[Row], y: ArrayLike, found: ArrayLike | None = None) -> Self:
        """`y` is seconds. Where `found` is false, by default where `y` reaches the timeout, it is censored."""
        time_s = np.asarray(y, float)
        timed = time_s < self.timeout_s if found is None else np.asarray(found, bool)
        trials = [Observation(*row, *end) for row, *end in zip(X, time_s.tolist(), timed.tolist(), strict=True)]
        self.estimates_ = estimate(self.pairs, trials, start=self.start)
        return self

    def predict(self, X: Sequence[Row]) -> Floats:
        check_is_fitted(self)
        mean, _ = self.estimates_.log_times([Observation(*row, 0, False) for row in X], own_speed=self.own_speed)
        return np.minimum(np.exp(mean), self.timeout_s)
