"""Chooses a participant's next pair. A choice depends on its arguments alone, so it can be made early or replayed."""

import math
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...errors import UserError
from ...model.difficulty import Fit, Speed
from ...model.difficulty.normal import Floats
from ...model.difficulty.speed import Belief, SpeedModel
from ...model.difficulty.terms import SHORTEST_S
from ..storage.records import Cue, FirstImage
from .dealing import Deal, Dealer
from .design import Design
from .exposure import Exposure, InCell
from .matching import Flags
from .options import ScheduleSettings
from .policies import Fixed, find_policy
from .policy import Entry, Look, Policy, Situation

LOGGED_CANDIDATES = 100
PRACTICE_CANDIDATES = 3


@dataclass(frozen=True)
class Choice:
    """The next pair. `candidates` has the likeliest 100 of the `candidate_count` that had a chance, the chosen too."""

    entry: Entry
    first_image: FirstImage
    predicted_s: float | None  # none unless it is a search for a change
    probability: float  # of this pair, given the trial's cell
    candidates: dict[str, float]
    candidate_count: int
    speed: Speed  # as estimated before this trial
    condition: str = ""
    catch: bool = False
    cue: Cue | None = None

    @property
    def is_search(self) -> bool:
        return self.predicted_s is not None

    def as_look(self, position: int, *, practice: bool, time_s: float | None = None, found: bool = False) -> Look:
        key, scene = self.entry.info.key, self.entry.scene
        return Look(key, scene, position, time_s, found, self.condition, self.catch, self.cue, practice, not practice)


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
        design: Design | None = None,
    ) -> None:
        self.entries = tuple(entries)
        self.fit = fit
        self.settings = settings
        self.design = design = design or Design()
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
        self.dealer = Dealer(self.entries, self._scenes, design, f"{settings.seed}/{stream}/shares")
        self._identical = np.array([entry.identical for entry in entries], bool)
        self._practice = [self._names.index(name) for name in design.practice_pairs if name in self._names]
        self._for_practice = self._in_scenes([entries[index].scene for index in self._practice])
        self._level_shift = np.zeros(len(entries))
        if len(levels := np.unique(self.dealer.levels[~self._identical])) > 1:
            for level in levels:
                members = self.dealer.levels == level
                self._level_shift[members] = self._model.log_time[members].mean()
            self._level_shift -= self._model.log_time[~self._identical].mean()

    def speed(self, looks: Sequence[Look]) -> Speed:
        """The participant's speed after `looks`, age included. A look that did not find the change is censored."""
        return self._belief(looks).speed

    def usable(self, looks: Sequence[Look], practice: int) -> int:
        """How many trials the unseen scenes allow, after so many of practice."""
        unseen = self._unseen(looks)
        practice -= min(practice, int(unseen[self._practice].sum()))
        pool = unseen & ~self._for_practice
        if isinstance(self.policy, Fixed) and self.dealer.needed:
            listed = self.policy.upcoming(self.entries, pool, self.settings)
            return min(len(listed), self.dealer.count_scenes(pool) - practice)
        changes = self.dealer.count_scenes(pool & ~self._identical) - practice
        return min(self.dealer.count_scenes(pool) - practice, round(changes / (1 - self.design.catch_share)))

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

        Practice takes the named pairs, and then easy ones. Scenes in `avoid` are used only when there are no others.
        """
        unseen = self._unseen(looks)
        named = [index for index in self._practice if unseen[index] and practice]
        unseen &= ~self._for_practice
        if not (named or unseen.any()):
            return None
        belief = self._belief(looks)
        situation = Situation(
            entries=self.entries,
            keys=self._keys,
            allowed=unseen,
            log_time=self._model.log_time - self._level_shift + (belief.shift + self._position_shift(position)),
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
        lot = f"{self.settings.seed}/{self._stream}/{f'practice {len(looks)}' if practice else position}"
        avoided = self._in_scenes(avoid)
        avoided = avoided | self._reserved if practice else avoided & ~self._reserved
        if practice:
            deal = self.dealer.practice(looks, random.Random(f"{lot}/cell"))
            if named:
                only = np.arange(len(unseen)) == named[0]
                deal = replace(deal, catch=self.entries[named[0]].identical)
                return self._draw(only.astype(float), situation, deal, lot)
            deal = replace(deal, choices=(unseen & ~self._identical,))
        else:
            deal = self._deal(situation, avoided, random.Random(f"{lot}/cell"))
        for choices in deal.choices:
            for allowed in (choices & ~avoided, choices) if (choices & avoided).any() else (choices,):
                if allowed.any() and (weights := self._weigh(situation, allowed, practice)) is not None:
                    return self._draw(weights, situation, deal, lot)
        return None

    def _deal(self, situation: Situation, avoided: Flags, generator: random.Random) -> Deal:
        if not self.dealer.needed:
            return Deal("", False, None, (situation.allowed,))
        trials = max(situation.planned_trials - situation.position + 1, 1)
        pool, first = self._pool(situation.allowed, trials)
        if not pool.any():
            return Deal("", False, None, ())
        deal = self.dealer.deal(
            situation.looks,
            generator,
            pool=pool,
            avoided=avoided,
            trials=trials,
            exposure=situation.exposure,
            pair=first,
        )
        return deal if first is None else replace(deal, choices=(np.arange(len(pool)) == first,))

    def claims(self, looks: Sequence[Look], *, trials: int, exposure: Exposure) -> list[InCell]:
        """The cells in which the next so many trials would show their pairs, where that is settled already."""
        if not self.dealer.needed:
            return []
        pool, _ = self._pool(self._unseen(looks) & ~self._for_practice, trials)
        return self.dealer.claims(looks, pool=pool, trials=trials, exposure=exposure)

    def _pool(self, unseen: Flags, trials: int) -> tuple[Flags, int | None]:
        """The pairs for so many trials, and under a fixed order the one that comes next."""
        if not isinstance(self.policy, Fixed):
            return unseen, None
        upcoming = self.policy.upcoming(self.entries, unseen, self.settings)[:trials]
        return np.isin(np.arange(len(unseen)), upcoming), next(iter(upcoming), None)

    def _unseen(self, looks: Sequence[Look]) -> Flags:
        spent = [look.scene for look in looks]
        # Scenes can be regrouped between sessions, when pairs are added.
        spent += [self.entries[self._index[look.pair]].scene for look in looks if look.pair in self._index]
        return ~self._in_scenes(spent)

    def _cell_shift(self, condition: str) -> float:
        return self.fit.cell_shift(condition, self.design.group)

    def _belief(self, looks: Sequence[Look]) -> Belief:
        rows = [
            (
                index,
                math.log(max(look.time_s, SHORTEST_S))
                - self._position_shift(look.position)
                - self._cell_shift(look.condition),
                look.found,
            )
            for look in looks
            if look.time_s is not None and (index := self._index.get(look.pair)) is not None
        ]
        pair, log_time, found = zip(*rows, strict=True) if rows else ((), (), ())
        return self._model.belief(np.array(pair, np.intp), np.array(log_time, float), np.array(found, bool))

    def _in_scenes(self, scenes: Collection[str]) -> Flags:
        marked = np.zeros(len(self.entries), bool)
        marked[[self._scene_numbers[scene] for scene in scenes if scene in self._scene_numbers]] = True
        return marked.take(self._scenes)

    def _weigh(self, situation: Situation, allowed: Flags, practice: bool) -> Floats | None:
        situation = replace(situation, allowed=allowed.copy())  # a lab's policy must not be able to free a spent scene
        if practice:
            return situation.best(-situation.log_time, PRACTICE_CANDIDATES)
        if self._identical[allowed].all():  # a policy has nothing to go by
            return allowed.astype(float)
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

    def _draw(self, weights: Floats, situation: Situation, deal: Deal, lot: str) -> Choice:
        # Python promises that a seed gives the same random() in every version; numpy does not.
        generator = random.Random(lot)
        possible = np.flatnonzero(weights)
        chances = weights[possible] / weights.sum()
        drawn = int(np.searchsorted(chances.cumsum()[:-1], generator.random(), side="right"))
        index, probability, count = int(possible[drawn]), float(chances[drawn]), len(possible)
        if count > LOGGED_CANDIDATES:
            likeliest = np.argsort(-chances, kind="stable")
            logged = np.append(drawn, likeliest[likeliest != drawn][: LOGGED_CANDIDATES - 1])
            possible, chances = possible[logged], chances[logged]
        log_time = situation.log_time[index] + self._level_shift[index] + self._cell_shift(deal.condition)
        return Choice(
            entry=self.entries[index],
            first_image="original" if generator.random() < 0.5 else "changed",
            predicted_s=None if deal.catch or deal.condition in self.design.untimed else math.exp(log_time),
            probability=probability,
            candidates=dict(zip([self._names[each] for each in possible.tolist()], chances.tolist(), strict=True)),
            candidate_count=count,
            speed=situation.speed,
            condition=deal.condition,
            catch=deal.catch,
            cue=deal.cue,
        )
