"""The noise ceiling: the highest correlation that any model of the pictures could expect with these data."""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, silent
from .basis import Basis
from .correlation import KINDS, MIN_VALUES, correlate, fisher_mean, scores
from .needs import attempt, need, need_count

HALVINGS = 20
MIN_PEOPLE = 6


@dataclass(frozen=True)
class Ceiling:
    split_half: dict[str, float]  # by kind: two halves of the participants against each other
    trial: dict[str, float]  # by kind: single times against their pairs' true means

    def reliability(self, kind: str) -> float:
        """Spearman and Brown's step from half of the participants to all."""
        r = max(self.split_half[kind], 0)
        return 2 * r / (1 + r)

    def of(self, level: str, kind: str) -> float:
        return self.reliability(kind) ** 0.5 if level == "pair" else self.trial[kind]


def trial_ceiling(basis: Basis, kind: str) -> float:
    """The root of the share of single times' variance that lies between pairs.

    That share is the covariance of two participants' times on one pair. Unlike a correlation with the others' mean, it
    does not shrink when a pair has few trials.
    """
    trials, time = basis.trials, scores(basis.time_s, kind)
    others = np.bincount(trials.pair)[trials.pair] - 1
    if not (shared := others > 0).any():
        return np.nan
    of_others = (np.bincount(trials.pair, time)[trials.pair] - time)[shared] / others[shared]
    # Centring on this sample's mean took that mean's own variance out of every product.
    of_mean = ((np.bincount(trials.person, time) / len(time)) ** 2).sum()
    return float(np.sqrt(np.clip((time[shared] * of_others).mean() + of_mean, 0, 1)))


def noise_ceiling(basis: Basis, progress: Progress = silent) -> Ceiling:
    sample, generator = basis.sample, np.random.default_rng(0)
    people = np.unique(sample.person)
    need_count(len(people), MIN_PEOPLE, "participants")
    found: dict[str, list[float]] = {kind: [] for kind in KINDS}
    for _ in progress(range(HALVINGS), total=HALVINGS, description="Finding the noise ceiling"):
        half = np.isin(sample.person, generator.permutation(people)[::2])
        one, other = (attempt(basis.of, sample.where(each)) for each in (half, ~half))
        if isinstance(one, Basis) and isinstance(other, Basis):
            for kind in KINDS:
                if result := correlate(one.difficulty_s, other.difficulty_s, kind):
                    found[kind].append(result.r)
    need(all(found.values()), f"at least {MIN_VALUES} pairs that each half of the participants met three times")

    trial = {kind: trial_ceiling(basis, kind) for kind in KINDS}
    return Ceiling({kind: fisher_mean(np.array(values)) for kind, values in found.items()}, trial)
