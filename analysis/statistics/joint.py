"""The joint model of pairs and participants, in the sample's terms. Values are in log time unless named in seconds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from ...model.difficulty import Estimates, Fit, Interval, Observation, PairInfo, estimate, prior
from ...model.difficulty.normal import beyond
from .needs import need_count
from .sample import MIN_TIMES, Flags, Floats, Indices, Sample

MIN_PEOPLE, MIN_PAIRS, MIN_HITS = 3, 3, 15
MIN_FOR_FEATURES = 15  # pairs; there are six slopes and the level to fit


@dataclass(frozen=True)
class Joint:
    """Pairs stand at the average condition and group, and people against their own group."""

    sample: Sample
    estimates: Estimates
    context: Fit | None = None  # the fit whose effect of position was taken as known

    @cached_property
    def pairs(self) -> Floats:
        """Rows of estimate, low and high, for the typical participant and position; NaN for a pair nobody searched."""
        seen = np.unique(self.sample.pair).tolist()
        return _rows({str(pair): self.estimates.difficulties[str(pair)] for pair in seen}, len(self.sample.pairs))

    @property
    def log_times(self) -> Floats:
        """By pair; one that nobody searched is taken as average."""
        return np.nan_to_num(self.pairs[:, 0], nan=float(np.nanmean(self.pairs[:, 0])))

    @cached_property
    def people(self) -> Floats:
        """Rows of estimate, low and high, against the typical participant."""
        return _rows(self.estimates.speeds, len(self.sample.people))

    @property
    def difficulty_s(self) -> Floats:
        """NaN for a pair met so rarely that its estimate is mostly the other pairs' average."""
        met = np.bincount(self.sample.pair, minlength=len(self.pairs)) >= MIN_TIMES
        return np.where(met, np.minimum(np.exp(self.pairs[:, 0]), self.sample.timeout_s), np.nan)

    def position_effects(self, positions: Indices) -> Floats:
        return (self.context or self.estimates.fit).position_effects(positions)[0]

    @cached_property
    def cell_shifts(self) -> Floats:
        """By trial, what its condition and group add."""
        return cell_shifts(self.estimates.fit, self.sample)

    def adjusted_s(self, *, without: Iterable[str]) -> Floats:
        """Each trial's time had its "pair", "person" or "position" been the typical one, capped at the limit.

        Conditions and groups are always taken out. A censored time first becomes its expected value.
        """
        sample, sd = self.sample, self.estimates.fit.trial_sd
        level = np.nanmean(self.pairs[:, 0])
        parts = {
            "pair": self.pairs[sample.pair, 0] - level,
            "person": self.people[sample.person, 0],
            "position": self.position_effects(sample.position),
        }
        expected, log_time = level + np.sum(list(parts.values()), axis=0), np.log(sample.search_s) - self.cell_shifts
        censored = ~sample.found
        log_time[censored] = expected[censored] + sd * beyond((log_time - expected)[censored] / sd)[0]
        log_time -= sum(parts[name] for name in without)
        return np.minimum(np.exp(log_time), sample.timeout_s)

    def timeout_rates(self) -> Floats:
        """Rows of estimate, low and high: the share of timeouts for each person, had they met every pair."""
        pairs = self.pairs[np.isfinite(self.pairs[:, 0]), 0] - np.log(self.sample.timeout_s)
        sd = self.estimates.fit.trial_sd
        return np.array([ndtr((speed[:, None] + pairs) / sd).mean(axis=1) for speed in self.people])


def cell_shifts(fit: Fit, sample: Sample) -> Floats:
    shifts = [[fit.cell_shift(each, person.group) for each in sample.conditions] for person in sample.people]
    return np.asarray(np.array(shifts, float)[sample.person, sample.trials["condition"]])


def fit_joint(sample: Sample, context: Fit | None = None) -> Joint:
    """A fit that is told no picture features, so that what it says of a pair can be set against them.

    Under adaptive order such a fit would blame position for the hard pairs left to the end, so it is given `context`.
    """
    trials = sample.searched
    if context is None:
        return Joint(trials, _fit(trials, sample.infos, trials.observations(), ()))
    rows = trials.trials.copy()
    rows["search_s"] /= np.exp(context.position_effects(trials.position)[0])
    rows["position"] = 1
    return Joint(trials, _fit(trials, sample.infos, replace(trials, trials=rows).observations(), ()), context)


def fit_context(sample: Sample, hard: Flags | None) -> Joint:
    """For age and position under adaptive order: a fit that is told all that the schedule chose the pairs by.

    With `hard`, each pair is also drawn towards its own cluster's mean, not the mean of all.
    """
    trials = sample.searched
    forecasts = prior().from_features(sample.infos)[0] if sample.forecasts is None else sample.forecasts
    told = {"forecast": forecasts} | ({} if hard is None else {"hard": hard.astype(float)})
    infos = [
        replace(info, extra={**info.extra, **{name: float(each[at]) for name, each in told.items()}})
        for at, info in enumerate(sample.infos)
    ]
    return Joint(trials, _fit(trials, infos, trials.observations(), None if _many_pairs(trials) else tuple(told)))


def fit_with_features(sample: Sample) -> Estimates:
    """With too few pairs to tell the features apart, none is used."""
    trials = sample.searched
    return _fit(trials, sample.infos, trials.observations(), None if _many_pairs(trials) else ())


def _many_pairs(trials: Sample) -> bool:
    return len(np.unique(trials.pair)) >= MIN_FOR_FEATURES


def _fit(
    sample: Sample, infos: list[PairInfo], observations: list[Observation], features: tuple[str, ...] | None
) -> Estimates:
    need_count(sample.people_present, MIN_PEOPLE, "participants")
    need_count(len(np.unique(sample.pair)), MIN_PAIRS, "pairs")
    need_count(int(sample.found.sum()), MIN_HITS, "hits")
    return estimate(infos, observations, features=features)


def _rows(intervals: dict[str, Interval], count: int) -> Floats:
    rows = np.full((count, 3), np.nan)
    for number, each in intervals.items():
        rows[int(number)] = each.estimate, each.low, each.high
    return rows
