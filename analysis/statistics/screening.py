"""Section 3.4: who is an outlier in false positives or non-detections."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import beta, binom

from .joint import Joint, fit_joint
from .needs import need_count
from .sample import Flags, Floats, Sample

SDS = 2
LEAST_PEOPLE = 6  # among fewer, nobody can be two SDs above the mean
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Criterion:
    """One rate, by person. `rate`, `low` and `high` are adjusted for the pairs met, if screening was."""

    name: str
    observed: Floats
    rate: Floats
    low: Floats
    high: Floats
    chance_p: Floats  # that anyone of so many alike people would have so high a count

    @property
    def limit(self) -> float:
        return float(np.nanmean(self.rate) + SDS * np.nanstd(self.rate, ddof=1))

    @property
    def over(self) -> Flags:
        """An adjusted rate is never quite 0, but nobody is an outlier in what they never did."""
        return (self.rate > self.limit + _ROUNDING) & (self.observed > 0)


@dataclass(frozen=True)
class Screening:
    adjusted: bool
    trials: Floats  # by person
    false_positives: Criterion
    non_detections: Criterion

    @property
    def criteria(self) -> tuple[Criterion, Criterion]:
        return self.false_positives, self.non_detections

    @property
    def excluded(self) -> Flags:
        return self.false_positives.over | self.non_detections.over

    @property
    def outliers(self) -> list[int]:
        return [int(person) for person in np.flatnonzero(self.excluded)]

    def reason(self, person: int) -> str:
        return "; ".join(
            f"{'adjusted ' * self.adjusted}{each.name} rate {each.rate[person]:.1%}, over the limit of {each.limit:.1%}"
            for each in self.criteria
            if each.over[person]
        )

    def chance_p(self, person: int) -> float:
        return min((float(each.chance_p[person]) for each in self.criteria if each.over[person]), default=np.nan)


def screen(sample: Sample, *, adjusted: bool = False) -> Screening:
    """The paper's rule, applied once. `adjusted` applies it to the rates expected had everyone met all pairs."""
    need_count(len(sample.people), LEAST_PEOPLE, "participants, for one to be able to pass two SDs")
    joint = fit_joint(sample) if adjusted else None
    trials = np.bincount(sample.person).astype(float)

    def criterion(name: str, happened: Flags, expected: Floats, rates: Floats | None = None) -> Criterion:
        count = np.bincount(sample.person, happened)
        if rates is None:
            # Clopper and Pearson's interval, moved by as much as this person's pairs invited more than the others'.
            low = np.nan_to_num(beta.ppf(0.025, count, trials - count + 1), nan=0)
            high = np.nan_to_num(beta.ppf(0.975, count + 1, trials - count), nan=1)
            rates = np.clip(np.array([count / trials, low, high]) - (expected - happened.mean()), 0, 1)
        chance = binom.sf(count - 1, trials, np.clip(expected, 1e-9, 1))
        return Criterion(name, count / trials, rates[0], rates[1], rates[2], np.minimum(2 * len(trials) * chance, 1))

    def expected(happened: Flags) -> Floats:
        return float(happened.mean()) + (_invited(sample, joint, happened) if joint else np.zeros(len(trials)))

    timeout_rates = joint.timeout_rates().T if joint else None
    return Screening(
        adjusted,
        trials,
        criterion("false-positive", sample.wrong_click, expected(sample.wrong_click)),
        criterion("non-detection", sample.timeout, expected(sample.timeout), timeout_rates),
    )


def _invited(sample: Sample, joint: Joint, happened: Flags) -> Floats:
    """How much of each person's rate is due to the difficulty of their pairs, by the slope within people."""
    difficulty = np.nan_to_num(joint.pairs[sample.pair, 0], nan=float(np.nanmean(joint.pairs[:, 0])))
    met = sample.person_means(difficulty)
    within = difficulty - met[sample.person]
    return np.asarray(within @ happened / max(within @ within, _ROUNDING) * (met - difficulty.mean()))
