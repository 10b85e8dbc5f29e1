"""The noise ceiling: the highest correlation that any model of the pictures could expect with these data."""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, silent
from .basis import Basis
from .correlation import KINDS, LEAST_VALUES, correlate, fisher_mean
from .needs import attempt, need, need_count

HALVINGS = 20
LEAST_PEOPLE = 6


@dataclass(frozen=True)
class Ceiling:
    split_half: dict[str, float]  # by kind: two halves of the participants against each other
    trial: dict[str, float]  # by kind: one time against the mean of everybody else's on that pair

    def reliability(self, kind: str) -> float:
        """Spearman and Brown's step from half of the participants to all."""
        r = max(self.split_half[kind], 0)
        return 2 * r / (1 + r)

    def of(self, level: str, kind: str) -> float:
        return self.reliability(kind) ** 0.5 if level == "pair" else max(self.trial[kind], 0)


def noise_ceiling(basis: Basis, progress: Progress = silent) -> Ceiling:
    sample, generator = basis.sample, np.random.default_rng(0)
    people = np.unique(sample.person)
    need_count(len(people), LEAST_PEOPLE, "participants")
    found: dict[str, list[float]] = {kind: [] for kind in KINDS}
    for _ in progress(range(HALVINGS), total=HALVINGS, description="Finding the noise ceiling"):
        half = np.isin(sample.person, generator.permutation(people)[::2])
        one, other = (attempt(basis.of, sample.where(each)) for each in (half, ~half))
        if isinstance(one, Basis) and isinstance(other, Basis):
            for kind in KINDS:
                if result := correlate(one.difficulty_s, other.difficulty_s, kind):
                    found[kind].append(result.r)
    need(all(found.values()), f"at least {LEAST_VALUES} pairs that each half of the participants met three times")

    pair, time_s = basis.trials.pair, basis.time_s
    others = np.bincount(pair)[pair] - 1
    others_s = (np.bincount(pair, time_s)[pair] - time_s) / np.where(others, others, np.nan)
    trial = {kind: result.r if (result := correlate(time_s, others_s, kind)) else np.nan for kind in KINDS}
    return Ceiling({kind: fisher_mean(np.array(values)) for kind, values in found.items()}, trial)
