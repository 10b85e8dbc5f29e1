"""The built-in policies, and finding a policy by name. docs/scheduling.md says which suits which study."""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.difficulty.normal import Floats
from ..plugins import instance_named
from .options import ScheduleSettings
from .policy import Entry, Policy, Situation

SETTLING_TRIALS = 3


def _best_above_floor(
    situation: Situation, score: Floats, count: int, among: NDArray[np.bool_] | bool = True
) -> Floats:
    """The best pairs, with a share of the trials kept for those of `among` that are under the exposure floor.

    Dropping a pair for good after one unlucky look would bias the features' slopes.
    """
    weights, floor = situation.best(score, count), situation.settings.exposure_floor
    overdue = situation.allowed & among & (situation.counts < floor * situation.counts.mean())
    if len(situation.looks) < SETTLING_TRIALS or not overdue.any():
        return weights
    # Holding the floor takes up to `floor` of all trials. Twice that catches up, without handing one participant a
    # run of unsuitable pairs.
    share = min(2 * floor, 1)
    return (1 - share) * weights + share * situation.best(score, count, among=overdue)


class Target(Policy):
    """Keeps this participant's times near the target, or along a ramp up to it."""

    def weights(self, situation: Situation) -> Floats:
        return _best_above_floor(situation, -np.abs(situation.log_time - self._log_aim(situation)), 4)

    @staticmethod
    def _log_aim(situation: Situation) -> float:
        settings = situation.settings
        along = min(max(situation.position - 1, 0) / max(situation.planned_trials - 1, 1), 1)
        return (1 - along) * math.log(settings.ramp_from_s or settings.target_s) + along * math.log(settings.target_s)


class Measure(Policy):
    """Learns the most about this participant's speed per second, until it is known well enough.

    It prefers quick pairs, and so learns little of hard ones. While the features' slopes are in doubt it mixes easy
    and hard, since a wrong slope would pass for speed. `precision` is against the fit's typical participant, who is
    uncertain too: by 0.25 or more at first, and by about 0.3 / sqrt(n) after n short sessions.
    """

    def weights(self, situation: Situation) -> Floats | None:
        if situation.speed.log_sd <= situation.settings.precision and situation.looks:
            return None
        information = situation.information_share / situation.model.noise_variance
        with_speed = situation.model.loadings @ situation.belief.covariance[0] / situation.speed.log_sd**2
        gain = with_speed**2 * information / (1 + situation.shared_variance * information)
        little_known = situation.model.pair_variance > situation.fit.pair_sd**2 / 3
        return _best_above_floor(situation, gain / situation.cost_s, 2, among=little_known)


class Calibrate(Policy):
    """Removes the most variance from the pairs' difficulties per second."""

    def weights(self, situation: Situation) -> Floats:
        fit = situation.fit
        information = situation.information_share / (fit.trial_sd**2 + situation.speed.log_sd**2)
        fitted = [seen.trials if (seen := fit.pairs.get(key)) else 0 for key in situation.keys]
        # Trials that the fit has not met, such as other stations' today, will tell something too.
        pending = np.maximum(situation.counts - fitted, 0)
        variance = 1 / (1 / situation.model.pair_variance + pending * information)
        gain = variance**2 * information / (1 + variance * information)
        return situation.best(np.log(gain / situation.cost_s), 2)


class Balanced(Policy):
    """The paper's design: all pairs seen equally often, some mostly early and others mostly late.

    No pair gets more than 2 showings ahead of another, unless practice or earlier sessions have spent its scene.
    """

    LONG_SESSION = 100  # trials; a plan for more is seldom carried out

    def weights(self, situation: Situation) -> Floats:
        counts, sums = situation.counts, situation.exposure.position_sums(situation.keys)
        # Each pair has a goal for its mean position, around the mean that participants really reach. Equal exposure
        # leaves less room for that when many leave early, and goals out of reach would bunch the pairs at both ends.
        length = min(situation.planned_trials, max(situation.position, self.LONG_SESSION))
        middle = (sums.sum() + length * (length + 1) / 2) / (counts.sum() + length)
        reach = (middle - 1) * min(2 * middle / length, 1)
        goal = middle + reach * (2 * _lateness(situation.settings.seed, tuple(situation.keys)) - 1)
        wanted = goal + np.clip(goal * counts - sums, -middle / 2, middle / 2)
        ahead = counts - counts[situation.allowed].min()
        return situation.best(-np.abs(wanted - situation.position), 2, among=ahead <= 1)


@lru_cache(maxsize=8)
def _lateness(seed: int, keys: tuple[str, ...]) -> Floats:
    """Evenly spaced values from 0 to 1, dealt to the pairs by the study's seed."""
    lots = [hashlib.sha256(f"{seed}/{key}".encode()).hexdigest() for key in keys]
    return np.asarray((np.argsort(np.argsort(lots, kind="stable")) + 0.5) / len(keys))


class Random(Policy):
    """Any unseen pair, with equal chances."""

    def weights(self, situation: Situation) -> Floats:
        return np.ones(len(situation.entries))


class Fixed(Policy):
    """The pairs of `schedule.order`, or of pairs.csv, one after the other."""

    def reserved(self, entries: Sequence[Entry], settings: ScheduleSettings) -> set[str]:
        names = {entry.name for entry in entries}
        for name in settings.order:
            if name not in names:
                raise UserError(f"schedule.order names {name!r}, which is not a usable pair; correct or remove it.")
        return set(settings.order) or names

    def weights(self, situation: Situation) -> Floats | None:
        upcoming = self.upcoming(situation.entries, situation.allowed, situation.settings)
        return np.asarray(np.arange(len(situation.entries)) == upcoming[0], float) if upcoming else None

    @staticmethod
    def upcoming(entries: Sequence[Entry], allowed: NDArray[np.bool_], settings: ScheduleSettings) -> list[int]:
        """The indices of the pairs still to come, one of each scene."""
        unseen = {entries[index].name: index for index in np.flatnonzero(allowed).tolist()}
        by_scene: dict[str, int] = {}
        for index in (unseen[name] for name in settings.order or unseen if name in unseen):
            by_scene.setdefault(entries[index].scene, index)
        return list(by_scene.values())


BUILT_IN: dict[str, type[Policy]] = {
    "target": Target,
    "measure": Measure,
    "calibrate": Calibrate,
    "balanced": Balanced,
    "random": Random,
    "fixed": Fixed,
}


def find_policy(name: str) -> Policy:
    return instance_named(name, BUILT_IN, Policy)
