"""Who would meet which pair, when and in which condition, as the study's own scheduler deals them."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, product
from typing import Self

import numpy as np
from msgspec import structs

from ...controller.scheduling.orders import counterbalanced_orders
from ...controller.scheduling.policy import Entry
from ...controller.scheduling.sequence import average_trial_s
from ...controller.simulation.running import SimulatedTrial, simulate_design
from ...controller.simulation.world import Observers, believed_world
from ...controller.storage.recorded import RecordedSettings
from ...controller.study.settings import Settings
from ...errors import UserError
from ...model.difficulty import Fit
from ..statistics.design import CONDITION, CUE, GROUP
from ..statistics.sample import Flags, Floats, Indices, numbered
from .effects import Planted
from .spreads import AnswerSpreads, Spreads

Levels = Mapping[str, Sequence[str]]
PairLevels = Mapping[str, Mapping[str, str]]

DEALT_TRIALS = 1500  # dealing is slow, so larger studies repeat these
DEALING_EFFORT = 200_000  # trials times pairs, which is what its time grows with
LOOKS_A_PAIR = 8  # that show how the schedule spreads its trials
EVEN_POLICIES = ("balanced", "random")  # which favour no pair
REFITS = 2


@dataclass(frozen=True)
class Trials:
    person: Indices
    pair: Indices
    scene: Indices
    position: Indices
    limit_s: Floats
    catch: Flags
    codes: dict[str, Indices]  # by factor, the number of the level; -1 where a catch trial has none

    def where(self, keep: Flags | Indices) -> Self:
        arrays = (each[keep] for each in (self.person, self.pair, self.scene, self.position, self.limit_s, self.catch))
        return type(self)(*arrays, {name: each[keep] for name, each in self.codes.items()})  # type: ignore[call-arg,arg-type]


@dataclass(frozen=True)
class Deal:
    """The trials that the model would take, of some people who fill the groups evenly."""

    trials: Trials
    levels: Levels
    people: int
    groups: int
    cut_short: bool  # by session.max_minutes, for most people
    entries: Sequence[Entry]
    scenes: Indices  # by pair
    alike: Sequence[Indices] = ()  # if too few trials were dealt to repeat: sets of scenes, as rows of their pairs

    @property
    def trials_each(self) -> float:
        return len(self.trials.person) / self.people

    @property
    def fewest(self) -> int:
        """People with whom a study is worth simulating."""
        return max(4, 2 * self.groups)

    @property
    def covering(self) -> int:
        """People who between them see every pair that would be seen, in every cell."""
        return self.people * math.ceil(LOOKS_A_PAIR * len(self.scenes) / len(self.trials.pair) if self.alike else 1)

    def of(self, participants: int, *, turn: int, generator: np.random.Generator) -> Trials:
        """So many people in a row, starting further on with each turn, and starting again when they run out."""
        starts = np.searchsorted(self.trials.person, np.arange(self.people + 1))
        chosen = (turn * participants + np.arange(participants)) % self.people
        trials = self.trials.where(np.concatenate([np.arange(starts[each], starts[each + 1]) for each in chosen]))
        person = np.repeat(np.arange(participants), np.diff(starts)[chosen])
        stand_ins = np.tile(np.arange(len(self.scenes)), (math.ceil(participants / self.people), 1))
        for pairs, scenes in product(stand_ins, self.alike):
            pairs[scenes] = generator.permutation(scenes)
        pair = stand_ins[person // self.people, trials.pair]
        return replace(trials, person=person, pair=pair, scene=self.scenes[pair])


def deal(
    settings: Settings,
    entries: Sequence[Entry],
    pair_levels: PairLevels,
    *,
    practice: Container[str],
    fit: Fit,
    levels: Levels,
    effects: Sequence[Planted],
    spreads: Spreads,
    seed: int,
) -> Deal:
    """`pair_levels` has each factor's level by pair's name, also for factors that the scheduler does not balance.

    `practice` has the scenes that are kept for it.
    """
    recorded, groups = RecordedSettings.of(settings), len(settings.design.groups) or 1
    d_prime, median_s, session_s = (
        isinstance(spreads, AnswerSpreads),
        spreads.median_s,
        60 * settings.session.max_minutes,
    )
    each = min(len(entries), math.ceil(session_s / median_s))
    if not settings.has_searches:
        # A simulated catch trial lasts until its limit. So all trials are made to, and the session is longer to match.
        limit_s, overhead_s = average_trial_s(recorded)
        median_s, session_s = 1e6, session_s * (limit_s + overhead_s) / (median_s + overhead_s)
        settings = structs.replace(settings, session=structs.replace(settings.session, max_minutes=session_s / 60))
    believed = believed_world(entries, fit, seed=seed)
    world = replace(
        believed,
        log_time=believed.log_time - believed.log_time.mean() + math.log(median_s),
        observers=Observers()
        if d_prime
        else Observers(participant_sd=spreads.participant_sd, trial_sd=spreads.trial_sd),
        effects={} if d_prime else _main_effects(effects, levels),
    )
    each = each if settings.session.trials == "all" else min(each, settings.session.trials)
    even = settings.schedule.policy in EVEN_POLICIES
    affordable = DEALING_EFFORT * (1 if even else 3) / len(entries) / each
    cycle = groups * len(counterbalanced_orders(list(settings.conditions) or [""]))
    cycle = cycle if cycle <= 2 * affordable else groups
    wanted = max(max(DEALT_TRIALS, LOOKS_A_PAIR * len(entries)) / each, 8)
    people = cycle * math.ceil(max(min(wanted, affordable), 2) / cycle)
    refit_every = None if even else math.ceil(people / (REFITS + 1))
    study = simulate_design(settings, world, participants=people, start=fit, refit_every=refit_every, seed=seed)

    def code(trial: SimulatedTrial, factor: str) -> int:
        cell = {GROUP: trial.group, CONDITION: trial.condition, CUE: trial.choice.cue or "none"}
        level = pair_levels[factor][entries[trial.pair].name] if factor in pair_levels else cell[factor]
        return levels[factor].index(level) if level in levels[factor] else -1

    taken = [
        (person, trial)
        for person, session in enumerate(study.sessions)
        for trial in session.trials
        if (d_prime or trial.choice.is_search) and (trial.catch or all(code(trial, name) >= 0 for name in levels))
    ]
    if all(each.catch for _, each in taken):
        raise UserError("Under these settings nobody would get a change to find with a level of every factor.")
    person, pair, position = np.array([(person, each.pair, each.position) for person, each in taken]).T
    scenes = numbered([entry.scene for entry in entries])
    trials = Trials(
        person,
        pair,
        scenes[pair],
        position,
        np.array([recorded.trial_in(each.condition).timeout_s for _, each in taken]),
        np.array([each.catch for _, each in taken]),
        {name: np.array([code(each, name) for _, each in taken]) for name in levels},
    )
    lasted_s = [sum(each.time_s + study.world.overhead_s for each in session.trials) for session in study.sessions]
    sparse = even and len(pair) < LOOKS_A_PAIR * len(entries)
    alike = _alike(entries, pair_levels, practice) if sparse else []
    return Deal(trials, levels, people, groups, bool(np.median(lasted_s) >= 0.98 * session_s), entries, scenes, alike)


def _alike(entries: Sequence[Entry], pair_levels: PairLevels, practice: Container[str]) -> list[Indices]:
    """Scenes that can take each other's place: their pairs have the same levels."""
    scenes: dict[str, list[int]] = defaultdict(list)
    for number, entry in enumerate(entries):
        if not (entry.identical or entry.scene in practice):
            scenes[entry.scene].append(number)
    kinds = defaultdict(list)
    for pairs in scenes.values():
        kinds[
            tuple(levels[entries[each].name] for each in pairs for levels in pair_levels.values()), len(pairs)
        ].append(pairs)
    return list(map(np.array, kinds.values()))


def _main_effects(effects: Sequence[Planted], levels: Levels) -> dict[tuple[str, str], float]:
    """They decide how long sessions last, and what an adaptive policy chooses."""
    shifts: dict[tuple[str, str], float] = defaultdict(float)
    for effect in (each for each in effects if len(each.cell) == 1):
        for level in (own := levels[effect.factor]):
            shifts[effect.factor, level] += effect.size * ((level == effect.level) - 1 / len(own))
    return dict(shifts)


def resized(
    settings: Settings, entries: Sequence[Entry], pair_levels: PairLevels, practice: Container[str], pairs: int
) -> tuple[Settings, list[Entry], dict[str, dict[str, str]]]:
    """The study with so many pairs besides its practice pairs: some of its own, or more that are like them."""
    scenes: dict[str, list[Entry]] = defaultdict(list)
    for entry in (each for each in entries if each.scene not in practice):
        scenes[entry.scene].append(entry)
    kinds = {scene: tuple(each[own[0].name] for each in pair_levels.values()) for scene, own in scenes.items()}
    totals, turns = Counter(kinds.values()), defaultdict[tuple[str, ...], Iterator[int]](count)
    # Each kind of scene is spread over the list, so that any first part has them in the study's proportions.
    places = {scene: (next(turns[kind]) + 0.5) / totals[kind] for scene, kind in kinds.items()}
    evenly = [entry for scene in sorted(scenes, key=places.__getitem__) for entry in scenes[scene]]
    sources = list(islice(((copy, entry) for copy in count() for entry in evenly), pairs))
    made = [_copied(entry, copy) for copy, entry in sources]
    labels = {
        factor: dict(own) | {new.name: own[old.name] for new, (_, old) in zip(made, sources, strict=True)}
        for factor, own in pair_levels.items()
    }
    unordered = structs.replace(settings, schedule=structs.replace(settings.schedule, order=()))
    return unordered, [*(each for each in entries if each.scene in practice), *made], labels


def _copied(entry: Entry, copy: int) -> Entry:
    mark = f"\n{copy}" * bool(copy)  # which no pair's name has
    info = replace(entry.info, key=entry.info.key + mark, scene=entry.scene + mark)
    return replace(entry, name=entry.name + mark, scene=entry.scene + mark, info=info)
