"""What a study's trials say, with intervals: the model as the analysis uses it. All values are in log time."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...errors import UserError
from . import terms
from .fit import Fit
from .inference import Group
from .learning import Learned, learn
from .normal import Floats, survival
from .terms import Observation, PairInfo

WIDEST_SD = 10.0


class Interval(Struct, frozen=True):
    estimate: float
    low: float
    high: float


class Effect(Interval, frozen=True):
    """The change in log time per `unit`, with a two-sided test against no change."""

    standard_error: float
    p_value: float
    unit: str


def estimate(
    pairs: Sequence[PairInfo],
    observations: Iterable[Observation],
    *,
    start: Fit | None = None,
    confidence: float = 0.95,
    features: Collection[str] | None = None,
) -> "Estimates":
    """Fit the model with neutral priors, so that no prior can pass for a finding, unless `start` is given.

    `features` names the only features to use, built-in or extra.
    """
    learned = learn(pairs, observations, start=start, features=features)
    if learned is None:
        raise UserError("There are no trials of these pairs to fit; run or import some sessions first.")
    return Estimates(learned, pairs, confidence, features)


class Estimates:
    """The result of `estimate`. Unlike `fit`, it holds something about each participant."""

    def __init__(
        self, learned: Learned, pairs: Sequence[PairInfo], confidence: float, features: Collection[str] | None
    ) -> None:
        self.fit, self.confidence = learned.fit, confidence
        self._learned, self._posterior, self._pairs, self._features = learned, learned.posterior, pairs, features
        self._z = NormalDist().inv_cdf((1 + confidence) / 2)

    @cached_property
    def effects(self) -> dict[str, Effect]:
        """Each feature's slope, `age`, `age_curve` and `position`, less any that the data does not vary enough.

        `age` and `position` are the straight trends through their fitted curves.
        """
        learned, axes = self._learned, np.eye(len(self._posterior.mean))
        units = {term.name: term.unit for term in terms.FEATURE_TERMS}
        units |= dict.fromkeys(self.fit.extras, "standard deviation")
        varied = {
            name: column
            for column, name in enumerate(units, terms.FEATURES.start)
            if np.ptp(learned.pair_rows[:, column]) > 1e-9 and (self._features is None or name in self._features)
        }
        effects = {}
        if (df := len(learned.pair_keys) - len(varied) - 1) > 0:
            scenes = self._scenes()
            errors = np.zeros(len(varied))
            if 1 < (count := scenes.max() + 1) < len(scenes):
                df, errors = min(df, count - 1), self._errors_by_scene(scenes, list(varied.values()))
            for (name, column), error in zip(varied.items(), errors.tolist(), strict=True):
                effects[name] = self._effect(axes[column], df, units[name], min_error=error)
        ages = learned.age_rows[learned.has_age][:, terms.AGE]
        distinct = min(len(np.unique(ages[:, 0])), 3)
        if distinct > 1 and (df := len(ages) - distinct) > 0:
            effects["age"] = self._effect(_trend(ages) @ axes[terms.AGE], df, "doubling")
            if distinct > 2:
                effects["age_curve"] = self._effect(axes[terms.AGE][1], df, terms.CONTEXT_TERMS[1].unit)
        positions = learned.problem.rows[:, terms.POSITION]
        df = len(positions) - len(learned.pair_keys) - len(learned.participants) - 1
        if np.ptp(positions[:, 0]) > 0 and df > 0:
            effects["position"] = self._effect(_trend(positions) @ axes[terms.POSITION], df, "doubling")
        return effects

    @cached_property
    def difficulties(self) -> dict[str, Interval]:
        """By pair key, the log median seconds for the typical participant and position; from features if unseen."""
        return self._intervals([pair.key for pair in self._pairs], *self.fit.pair_log_times(self._pairs))

    @cached_property
    def speeds(self) -> dict[str, Interval]:
        """By participant, the log of their times over the typical participant's: above 0 is slower."""
        learned = self._learned
        return self._intervals(
            learned.participants, *self._posterior.combine(learned.age_rows, self._posterior.participants)
        )

    @cached_property
    def speeds_for_age(self) -> dict[str, Interval]:
        """As `speeds`, but against the typical participant of the same age. Both are within their group."""
        people = self._posterior.participants
        return self._intervals(self._learned.participants, people.mean, people.variance)

    @cached_property
    def sds(self) -> dict[str, Interval]:
        """The `pair` SD (beyond the features), the `participant` SD (beyond age) and the `trial` SD."""
        from scipy.stats import norm

        posterior, problem = self._posterior, self._learned.problem
        pair_sd, participant_sd, trial_sd = posterior.sds.tolist()
        mean, variance, shared = posterior.pairs
        scaled = mean / np.sqrt(problem.pair_scale), variance / problem.pair_scale, shared
        pairs = Group(*(part[np.isnan(problem.pair_variance)] for part in scaled))

        def of_trials(sd: float) -> float:
            spread = np.sqrt(posterior.left_out_variance + sd**2)
            z = (problem.log_time - posterior.left_out_mean) / spread
            return float(norm.logsf(z[~problem.found]).sum() - (z**2 / 2 + np.log(spread))[problem.found].sum())

        return {
            "pair": self._sd_interval(pair_sd, _sd_likelihood(pairs, pair_sd)),
            "participant": self._sd_interval(participant_sd, _sd_likelihood(posterior.participants, participant_sd)),
            "trial": self._sd_interval(trial_sd, of_trials),
        }

    def age_curve(self, ages: Sequence[float]) -> list[Interval]:
        """Log time at each age, against the typical participant. Only ages within `fit.age_range` are findings."""
        return [self._interval(*self.fit.age_effect(age)) for age in ages]

    def position_curve(self, positions: Sequence[int]) -> list[Interval]:
        """Log time at each position, against the typical position."""
        return [self._interval(*self.fit.position_effect(position)) for position in positions]

    def log_times(self, trials: Sequence[Observation], *, own_speed: bool = True) -> tuple[Floats, Floats]:
        """The mean and SD of log time expected for each trial, from all but its time.

        Without `own_speed`, or for a participant not in the fit, the expectation is for anyone of that age.
        """
        fit, people = self.fit, self._posterior.participants
        pair = {each.key: index for index, each in enumerate(self._pairs)}
        person = {name: index for index, name in enumerate(self._learned.participants) if own_speed}
        age = {each: index for index, each in enumerate({trial.age for trial in trials})}
        speeds = np.append(people.mean, 0), np.append(people.variance, fit.participant_sd**2)  # the last is anyone's
        mean, variance = (
            np.take(fit.pair_log_times(self._pairs), [pair[trial.pair] for trial in trials], axis=1)
            + np.take(speeds, [person.get(trial.participant, -1) for trial in trials], axis=1)
            + np.reshape([fit.age_effect(each) for each in age], (-1, 2))[[age[trial.age] for trial in trials]].T
            + fit.position_effects([trial.position for trial in trials])
        )
        mean += [fit.cell_shift(trial.condition, trial.group) for trial in trials]
        return mean, np.sqrt(variance + fit.trial_sd**2)

    def timeout_chances(self, trials: Sequence[Observation], timeout_s: float, *, own_speed: bool = True) -> Floats:
        """The chance that each trial runs to `timeout_s`, as in `log_times`."""
        mean, sd = self.log_times(trials, own_speed=own_speed)
        return survival((math.log(timeout_s) - mean) / sd)

    def _scenes(self) -> NDArray[np.intp]:
        """The number of each fitted pair's scene."""
        scene = {pair.key: f"pair {pair.key}" if pair.scene is None else f"scene {pair.scene}" for pair in self._pairs}
        return np.unique([scene[key] for key in self._learned.pair_keys], return_inverse=True)[1]

    def _errors_by_scene(self, scenes: NDArray[np.intp], columns: list[int]) -> Floats:
        """The slopes' standard errors by leaving out one scene at a time, which lets a scene's pairs be alike.

        Each pair stands in the regression with the precision of its residual before shrinkage.
        """
        problem, pairs, columns = self._learned.problem, self._posterior.pairs, [0, *columns]
        prior_variance, own_variance = self._posterior.pair_variances(problem)
        weight = np.maximum(1 - own_variance / prior_variance, 0) / prior_variance
        rows, count = self._learned.pair_rows[:, columns], scenes.max() + 1
        precisions, pulls = np.zeros((count, len(columns), len(columns))), np.zeros((count, len(columns)))
        np.add.at(precisions, scenes, weight[:, None, None] * rows[:, :, None] * rows[:, None, :])
        np.add.at(pulls, scenes, rows * (pairs.mean / prior_variance)[:, None])
        whole = precisions.sum(axis=0) + np.linalg.inv(problem.prior_covariance[np.ix_(columns, columns)])
        shifts = np.linalg.solve(whole - precisions, pulls[:, :, None])[:, 1:, 0]
        return np.asarray(np.sqrt((shifts**2).sum(axis=0) * (count - 1) / count))

    def _effect(self, contrast: Floats, df: int, unit: str, min_error: float = 0) -> Effect:
        from scipy.special import stdtr, stdtrit

        value = float(contrast @ self._posterior.mean)
        error = max(math.sqrt(contrast @ self._posterior.covariance @ contrast), min_error)
        reach = error * float(stdtrit(df, (1 + self.confidence) / 2))
        return Effect(value, value - reach, value + reach, error, 2 * float(stdtr(df, -abs(value) / error)), unit)

    def _interval(self, mean: float, variance: float) -> Interval:
        reach = self._z * math.sqrt(variance)
        return Interval(mean, mean - reach, mean + reach)

    def _intervals(self, names: list[str], mean: Floats, variance: Floats) -> dict[str, Interval]:
        return dict(zip(names, map(self._interval, mean.tolist(), variance.tolist()), strict=True))

    def _sd_interval(self, sd: float, log_likelihood: Callable[[float], float]) -> Interval:
        """A likelihood-ratio interval, which unlike a symmetric one can reach 0."""
        from scipy.optimize import brentq

        cut = log_likelihood(sd) - self._z**2 / 2
        low, high = (
            end if log_likelihood(end) >= cut else brentq(lambda x: log_likelihood(x) - cut, sd, end, xtol=1e-4)
            for end in (0.0, WIDEST_SD)
        )
        return Interval(sd, low, high)


def _trend(values: Floats) -> Floats:
    """The weights on two terms that give the least-squares slope, of the curve they make, against the first."""
    covariance = np.cov(values.T)
    return np.asarray(covariance[0] / covariance[0, 0])


def _sd_likelihood(group: Group, fitted_sd: float) -> Callable[[float], float]:
    """The log likelihood of a group's SD, from its members' effects with their shrinkage undone."""
    reliability = np.maximum(1 - group.variance / fitted_sd**2, 1e-12)
    raw, noise = group.mean / reliability, group.variance / reliability
    return lambda sd: -float((raw**2 / (noise + sd**2) + np.log(noise + sd**2)).sum()) / 2
