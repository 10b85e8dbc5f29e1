"""Simulated sessions, run by the real scheduler. Nothing here reaches a study's store."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from ...model.difficulty import Fit, Observation, Speed, prior, refit
from ..scheduling.design import Design
from ..scheduling.exposure import Exposure
from ..scheduling.matching import Counts
from ..scheduling.options import ScheduleSettings
from ..scheduling.orders import counterbalanced_orders
from ..scheduling.policies import find_policy
from ..scheduling.policy import Look, Policy
from ..scheduling.scheduler import Choice, Scheduler
from ..scheduling.sequence import average_trial_s
from ..storage.recorded import RecordedSettings
from ..study.settings import Settings
from .world import Outcome, Person, World


@dataclass(frozen=True, slots=True)
class SimulatedTrial:
    participant: str
    age: int | None
    position: int
    pair: int  # among the world's entries
    choice: Choice  # without its candidates, which would take most of the memory
    outcome: Outcome
    time_s: float  # the timeout, for a timeout
    group: str = ""

    @property
    def condition(self) -> str:
        return self.choice.condition

    @property
    def catch(self) -> bool:
        return self.choice.catch

    @property
    def observation(self) -> Observation:
        key = self.choice.entry.info.key
        found = self.outcome == "hit"
        return Observation(
            self.participant, key, self.position, self.age, self.time_s, found, self.condition, self.group
        )


@dataclass(frozen=True)
class SimulatedSession:
    person: Person
    fit: Fit
    trials: list[SimulatedTrial]  # practice aside
    speed: Speed  # as estimated at the end


@dataclass(frozen=True)
class SimulatedStudy:
    world: World
    sessions: list[SimulatedSession]
    exposures: dict[str, Exposure]  # by group

    @property
    def exposure(self) -> Exposure:
        """Of all groups together."""
        total: dict[str, Counts] = {}
        for key, seen in (item for each in self.exposures.values() for item in each.snapshot().items()):
            total[key] = np.add(total.get(key, 0), seen)
        return Exposure({key: seen.tolist() for key, seen in total.items()})

    @property
    def trials(self) -> list[SimulatedTrial]:
        return [trial for session in self.sessions for trial in session.trials]

    @property
    def observations(self) -> list[Observation]:
        return [trial.observation for trial in self.trials if trial.choice.is_search]

    @property
    def speeds(self) -> dict[str, float]:
        """Each participant's true speed, age included."""
        return {session.person.name: session.person.speed for session in self.sessions}


def simulate_study(
    world: World,
    policy: str | Policy | Callable[[Person], Policy] = "target",
    *,
    participants: int,
    trials: int | None = None,
    practice: int = 0,
    max_minutes: float = math.inf,
    settings: ScheduleSettings | None = None,
    start: Fit | None = None,
    exposure: Exposure | Mapping[str, Exposure] | None = None,
    design: Design | None = None,
    groups: Sequence[str] = (),
    refit_every: int | None = 1,
    seed: int = 0,
) -> SimulatedStudy:
    """Run participants one after the other, each for up to `trials` trials (by default, every scene).

    The model begins as `start` (by default, the prior) and learns after every `refit_every` participants, or never.
    The same `seed` brings the same people, whatever the policy. A policy made from each `Person` can be an oracle.
    People join the `groups` in turn, and within them take the counterbalanced orders of the design's conditions.
    """
    # One seed brings the same people again, but in a study of their own, whose trials are new.
    fit = start = structs.replace(start, trial_marks=()) if start else prior()
    policy = find_policy(policy) if isinstance(policy, str) else policy
    scenes = len({entry.scene for entry in world.entries})
    practice = min(practice, scenes - 1)
    design, groups = design or Design(), groups or [""]
    orders = counterbalanced_orders(design.conditions)
    before = {"": exposure} if isinstance(exposure, Exposure) else exposure or {}
    study = SimulatedStudy(world, [], {group: deepcopy(before.get(group, Exposure())) for group in groups})
    observations: list[Observation] = []
    for number in range(participants):
        if refit_every and number % refit_every == 0:
            fit = refit(world.pairs, observations, start=start)
        in_group, group = number // len(groups), groups[number % len(groups)]
        person = Person(world, f"simulated-{number + 1:03}", np.random.default_rng([seed, 1, number]), group)
        scheduler = Scheduler(
            world.entries,
            fit=fit,
            settings=settings or ScheduleSettings(seed=seed),
            timeout_s=world.timeout_s,
            overhead_s=world.overhead_s,
            age=person.age,
            stream=f"{seed}/{person.name}",
            policy=policy if isinstance(policy, Policy) else policy(person),
            design=replace(design, conditions=orders[in_group % len(orders)], group=group),
        )
        planned = practice + min(trials or scenes, scheduler.usable([], practice))
        study.sessions.append(_sit(person, scheduler, study, practice, planned, 60 * max_minutes))
        observations += [trial.observation for trial in study.sessions[-1].trials if trial.choice.is_search]
    return study


def simulate_design(
    settings: Settings,
    world: World,
    *,
    participants: int,
    policy: Policy | None = None,
    start: Fit | None = None,
    exposure: Mapping[str, Exposure] | None = None,
    refit_every: int | None = None,
    seed: int = 0,
) -> SimulatedStudy:
    """`simulate_study` under a study's settings, which also set the world's timeouts.

    A one-shot trial takes as long as a search would, and teaches the model nothing.
    """
    recorded, session = RecordedSettings.of(settings), settings.session
    timeout_s, overhead_s = average_trial_s(recorded)
    timeouts_s = {name: trial.timeout_s for name, trial in recorded.conditions.items()}
    return simulate_study(
        replace(world, timeout_s=timeout_s, overhead_s=overhead_s, timeouts_s=timeouts_s),
        policy or settings.schedule.policy,
        participants=participants,
        trials=None if session.trials == "all" else session.trials,
        practice=max(session.practice, len(settings.design.practice_pairs)),
        max_minutes=session.max_minutes,
        settings=settings.schedule,
        start=start,
        exposure=exposure,
        design=Design.of(recorded),
        groups=settings.design.groups,
        refit_every=refit_every,
        seed=seed,
    )


def _sit(
    person: Person, scheduler: Scheduler, study: SimulatedStudy, practice: int, planned: int, limit_s: float
) -> SimulatedSession:
    numbers = {entry.name: number for number, entry in enumerate(study.world.entries)}
    looks: list[Look] = []
    trials, elapsed_s, exposure = [], 0.0, study.exposures[person.group]
    for position in range(1, planned + 1):
        practising = position <= practice
        choice = scheduler.choose(
            looks, position=position, exposure=exposure, practice=practising, planned_trials=planned
        )
        if choice is None:
            break
        entry = choice.entry
        time_s, outcome, leaves = person.look(numbers[entry.name], position, elapsed_s, choice.condition, choice.catch)
        search_s = time_s if choice.is_search else None
        looks.append(choice.as_look(position, practice=practising, time_s=search_s, found=outcome == "hit"))
        if not practising:
            kept = replace(choice, candidates={})
            trials.append(
                SimulatedTrial(
                    person.name, person.age, position, numbers[entry.name], kept, outcome, time_s, person.group
                )
            )
            exposure.add(entry.info.key, position, choice.condition, choice.catch)
        elapsed_s += time_s + study.world.overhead_s
        if leaves or elapsed_s >= limit_s:
            break
    return SimulatedSession(person, scheduler.fit, trials, scheduler.speed(looks))
