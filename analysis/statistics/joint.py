"""The joint model of pairs and participants, in the sample's terms. Values are in log time unless named in seconds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from ...model.difficulty import Estimates, Interval, PairInfo, estimate
from ...model.difficulty.normal import beyond
from .needs import need_count
from .sample import MIN_TIMES, Flags, Floats, Indices, Sample

MIN_PEOPLE, MIN_PAIRS, MIN_HITS = 3, 3, 15
MIN_FOR_FEATURES = 15  # pairs; there are six slopes and the level to fit


@dataclass(frozen=True)
class Joint:
    """A fit that is told no picture features, so that what it says of a pair can be set against them."""

    sample: Sample
    estimates: Estimates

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
        return self.estimates.fit.position_effects(positions)[0]

    def adjusted_s(self, *, without: Iterable[str]) -> Floats:
        """Each trial's time had its "pair", "person" or "position" been the typical one, capped at the limit.

        A censored time first becomes its expected value beyond the point of censoring.
        """
        sample, sd = self.sample, self.estimates.fit.trial_sd
        level = np.nanmean(self.pairs[:, 0])
        parts = {
            "pair": self.pairs[sample.pair, 0] - level,
            "person": self.people[sample.person, 0],
            "position": self.position_effects(sample.position),
        }
        expected, log_time = level + np.sum(list(parts.values()), axis=0), np.log(sample.search_s)
        censored = ~sample.found
        log_time[censored] = expected[censored] + sd * beyond((log_time - expected)[censored] / sd)[0]
        log_time -= sum(parts[name] for name in without)
        return np.minimum(np.exp(log_time), sample.timeout_s)

    def timeout_rates(self) -> Floats:
        """Rows of estimate, low and high: the share of timeouts for each person, had they met every pair."""
        pairs = self.pairs[np.isfinite(self.pairs[:, 0]), 0] - np.log(self.sample.timeout_s)
        sd = self.estimates.fit.trial_sd
        return np.array([ndtr((speed[:, None] + pairs) / sd).mean(axis=1) for speed in self.people])


def fit_joint(sample: Sample) -> Joint:
    return Joint(sample.searched, _fit(sample.searched, sample.infos, features=()))


def fit_by_cluster(sample: Sample, hard: Flags) -> Joint:
    """As `fit_joint`, but each pair is drawn towards its own cluster's mean, not the mean of all."""
    infos = [replace(info, extra={"hard": float(each)}) for info, each in zip(sample.infos, hard, strict=True)]
    return Joint(sample.searched, _fit(sample.searched, infos, features=("hard",)))


def fit_with_features(sample: Sample) -> Estimates:
    """With too few pairs to tell the features apart, none is used."""
    enough = len(np.unique(sample.searched.pair)) >= MIN_FOR_FEATURES
    return _fit(sample.searched, sample.infos, features=None if enough else ())


def _fit(sample: Sample, infos: list[PairInfo], features: tuple[str, ...] | None) -> Estimates:
    need_count(sample.people_present, MIN_PEOPLE, "participants")
    need_count(len(np.unique(sample.pair)), MIN_PAIRS, "pairs")
    need_count(int(sample.found.sum()), MIN_HITS, "hits")
    return estimate(infos, sample.observations(), features=features)


def _rows(intervals: dict[str, Interval], count: int) -> Floats:
    rows = np.full((count, 3), np.nan)
    for number, each in intervals.items():
        rows[int(number)] = each.estimate, each.low, each.high
    return rows
