"""Chooses a participant's next pair. A choice depends on its arguments alone, so it can be made early or replayed."""

import math
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.difficulty import Fit, Speed
from ...model.difficulty.normal import Floats
from ...model.difficulty.speed import Belief, SpeedModel
from ...model.difficulty.terms import SHORTEST_S
from .exposure import Exposure
from .options import ScheduleSettings
from .policies import find_policy
from .policy import Entry, Look, Policy, Situation

__all__ = ["Choice", "Entry", "Exposure", "Look", "Scheduler", "Speed"]

LOGGED_CANDIDATES = 100
PRACTICE_CANDIDATES = 3


@dataclass(frozen=True)
class Choice:
    """The next pair. `candidates` has the likeliest 100 of the `candidate_count` that had a chance, the chosen too."""

    entry: Entry
    first_image: Literal["original", "changed"]
    predicted_s: float
    probability: float
    candidates: dict[str, float]
    candidate_count: int
    speed: Speed  # as estimated before this trial
    condition: str = ""
    catch: bool = False
    cue: Literal["valid", "invalid"] | None = None


class Scheduler:
    """The schedule of one session, under one fit. `policy` takes the place of the one named in `settings`."""

    def __init__(
        self,
        entries: Sequence[Entry],
        *,
        fit: Fit,
        settings: ScheduleSettings,
        timeout_s: float,
        overhead_s: float,
        age: float | None,
        stream: str,
        policy: Policy | None = None,
    ) -> None:
        self.entries = tuple(entries)
        self.fit = fit
        self.settings = settings
        self.policy = policy or find_policy(settings.policy)
        self._timeout_s, self._overhead_s, self._stream = timeout_s, overhead_s, stream
        self._names = [entry.name for entry in entries]
        self._keys = tuple(entry.info.key for entry in entries)
        self._index = {key: index for index, key in enumerate(self._keys)}
        self._scene_numbers = {entry.scene: index for index, entry in enumerate(entries)}
        self._scenes = np.array([self._scene_numbers[entry.scene] for entry in entries], int)
        reserved = self.policy.reserved(self.entries, settings)
        self._reserved = self._in_scenes([entry.scene for entry in entries if entry.name in reserved])
        self._model = SpeedModel(fit, [entry.info for entry in entries], age)
        self._position_shift = cache(lambda position: fit.position_effect(position)[0])

    def speed(self, looks: Sequence[Look]) -> Speed:
        """The participant's speed after `looks`, age included. A look that did not find the change is censored."""
        return self._belief(looks).speed

    def choose(
        self,
        looks: Sequence[Look],
        *,
        position: int,
        exposure: Exposure,
        practice: bool = False,
        planned_trials: int,
        avoid: Collection[str] = (),
    ) -> Choice | None:
        """Draw a pair whose scene is not in `looks`; None if there is none, or the policy has finished.

        Practice takes one of the easiest. Scenes in `avoid` are used only when the policy has no others.
        """
        spent = [look.scene for look in looks]
        # Scenes can be regrouped between sessions, when pairs are added.
        spent += [self.entries[self._index[look.pair]].scene for look in looks if look.pair in self._index]
        unseen = ~self._in_scenes(spent)
        if not unseen.any():
            return None
        belief = self._belief(looks)
        situation = Situation(
            entries=self.entries,
            keys=self._keys,
            allowed=unseen,
            log_time=self._model.log_time + (belief.shift + self._position_shift(position)),
            model=self._model,
            belief=belief,
            looks=looks,
            position=position,
            planned_trials=planned_trials,
            exposure=exposure,
            fit=self.fit,
            settings=self.settings,
            timeout_s=self._timeout_s,
            overhead_s=self._overhead_s,
        )
        weights = None
        if practice or avoid:
            avoided = self._in_scenes(avoid)
            preferred = unseen & ~(avoided | self._reserved if practice else avoided & ~self._reserved)
            if preferred.any():
                weights = self._weigh(replace(situation, allowed=preferred), practice)
        if weights is None:
            weights = self._weigh(situation, practice)
        return None if weights is None else self._draw(weights, situation, practice)

    def _belief(self, looks: Sequence[Look]) -> Belief:
        rows = [
            (index, math.log(max(look.time_s, SHORTEST_S)) - self._position_shift(look.position), look.found)
            for look in looks
            if look.time_s is not None and (index := self._index.get(look.pair)) is not None
        ]
        pair, log_time, found = zip(*rows, strict=True) if rows else ((), (), ())
        return self._model.belief(np.array(pair, np.intp), np.array(log_time, float), np.array(found, bool))

    def _in_scenes(self, scenes: Collection[str]) -> NDArray[np.bool_]:
        marked = np.zeros(len(self.entries), bool)
        marked[[self._scene_numbers[scene] for scene in scenes if scene in self._scene_numbers]] = True
        return marked.take(self._scenes)

    def _weigh(self, situation: Situation, practice: bool) -> Floats | None:
        if practice:
            return situation.best(-situation.log_time, PRACTICE_CANDIDATES)
        allowed = situation.allowed.copy()  # a lab's policy must not be able to free a spent scene
        answer = self.policy.weights(situation)
        if answer is None:
            return None
        weights = np.asarray(answer)
        numeric = weights.shape == allowed.shape and weights.dtype.kind in "biuf"
        if not (numeric and weights.min() >= 0 and math.isfinite(weights.sum())):
            raise UserError(
                f"The policy {type(self.policy).__name__} must return None, or a finite weight of 0 or more for each "
                f"of the {len(allowed)} entries."
            )
        weights = np.where(allowed, weights, 0.0)
        return weights if weights.any() else None

    def _draw(self, weights: Floats, situation: Situation, practice: bool) -> Choice:
        # Python promises that a seed gives the same random() in every version; numpy does not.
        lot = f"practice {len(situation.looks)}" if practice else situation.position
        generator = random.Random(f"{self.settings.seed}/{self._stream}/{lot}")
        possible = np.flatnonzero(weights)
        chances = weights[possible] / weights.sum()
        drawn = int(np.searchsorted(chances.cumsum()[:-1], generator.random(), side="right"))
        index, probability, count = int(possible[drawn]), float(chances[drawn]), len(possible)
        if count > LOGGED_CANDIDATES:
            likeliest = np.argsort(-chances, kind="stable")
            logged = np.append(drawn, likeliest[likeliest != drawn][: LOGGED_CANDIDATES - 1])
            possible, chances = possible[logged], chances[logged]
        return Choice(
            entry=self.entries[index],
            first_image="original" if generator.random() < 0.5 else "changed",
            predicted_s=math.exp(situation.log_time[index]),
            probability=probability,
            candidates=dict(zip([self._names[each] for each in possible.tolist()], chances.tolist(), strict=True)),
            candidate_count=count,
            speed=situation.speed,
        )
