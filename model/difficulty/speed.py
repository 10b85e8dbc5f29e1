"""One participant's speed, under a fit that stays fixed.

An error in a feature's slope is shared by all the pairs predicted from features. Treated as independent noise it
would pass for speed: someone given only large changes would seem slow whenever magnitude matters less than the fit
supposes. So those errors are estimated beside the speed, for this participant alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import terms
from .fit import Fit
from .normal import Floats, beyond
from .terms import PairInfo


class Speed(NamedTuple):
    """The log of a participant's times as a multiple of those predicted for the typical one: above 0 is slower."""

    log_mean: float
    log_sd: float


@dataclass(frozen=True)
class Belief:
    """The posterior of the speed (first) and the shared errors (after it)."""

    speed: Speed
    covariance: Floats
    shift: float  # what to add to the fit's log time, for pairs like those seen so far


class SpeedModel:
    """A fit's view of some pairs, and of a participant of a given age."""

    def __init__(self, fit: Fit, pairs: Sequence[PairInfo], age: float | None) -> None:
        self.log_time, variance = fit.pair_log_times(pairs)
        seen = np.array([pair.key in fit.pairs for pair in pairs], bool)
        self.pair_variance = np.where(seen, fit.own_variance(variance), fit.residual_variances(pairs))
        self.noise_variance = self.pair_variance + fit.trial_sd**2
        self.loadings = np.ones((len(pairs), 1))  # each pair's log time, in units of the speed and the shared errors
        level_variance = fit.level_sd**2  # an error common to all pairs cannot be told from speed
        if not seen.all():
            rows, covariance = terms.pair_rows(pairs, fit.extras), fit.arrays[1]
            middle = rows.mean(axis=0)
            root = np.linalg.cholesky(covariance[terms.FEATURES, terms.FEATURES])
            self.loadings = np.hstack([self.loadings, (rows - middle)[:, terms.FEATURES] @ root * ~seen[:, None]])
            if not seen.any():
                level_variance = float(middle @ covariance @ middle)
        self._age_shift, age_variance = fit.age_effect(age)
        self.prior_precision = np.eye(self.loadings.shape[1])
        self.prior_precision[0, 0] = 1 / (fit.participant_sd**2 + age_variance + level_variance)

    def belief(self, pair: NDArray[np.intp], log_time: Floats, found: NDArray[np.bool_]) -> Belief:
        """The posterior's mode and curvature after some trials, whose times are already corrected for position."""
        scale = self.noise_variance[pair] ** -0.5
        rows = self.loadings[pair] * scale[:, None]
        surprise = (log_time - self.log_time[pair] - self._age_shift) * scale
        timed, censored, bound = rows[found], rows[~found], surprise[~found]
        precision, evidence = self.prior_precision + timed.T @ timed, surprise[found] @ timed
        covariance = np.asarray(np.linalg.inv(precision), float)
        mean = covariance @ evidence
        for _ in range(50 if len(bound) else 0):  # Newton's method, on a concave log posterior
            pull, firmness = beyond(bound - censored @ mean)
            covariance = np.linalg.inv(precision + (censored.T * firmness) @ censored)
            step = covariance @ (evidence - precision @ mean + pull @ censored)
            mean = mean + step
            if step @ step < 1e-3:  # the error left is about the square of the step
                break
        shift = float(self.loadings[pair].sum(axis=0) @ mean) / max(len(pair), 1)
        speed = Speed(self._age_shift + float(mean[0]), math.sqrt(covariance[0, 0]))
        return Belief(speed, covariance, self._age_shift + shift)
