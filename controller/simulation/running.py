"""Simulated sessions, run by the real scheduler. Nothing here reaches a study's store."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from ...model.difficulty import Fit, Observation, Speed, prior, refit
from ..scheduling.options import ScheduleSettings
from ..scheduling.policies import find_policy
from ..scheduling.policy import Policy
from ..scheduling.scheduler import Choice, Exposure, Look, Scheduler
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

    @property
    def observation(self) -> Observation:
        key = self.choice.entry.info.key
        return Observation(self.participant, key, self.position, self.age, self.time_s, self.outcome == "hit")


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
    exposure: Exposure

    @property
    def trials(self) -> list[SimulatedTrial]:
        return [trial for session in self.sessions for trial in session.trials]

    @property
    def observations(self) -> list[Observation]:
        return [trial.observation for trial in self.trials]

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
    exposure: Exposure | None = None,
    refit_every: int | None = 1,
    seed: int = 0,
) -> SimulatedStudy:
    """Run participants one after the other, each for up to `trials` trials (by default, every scene).

    The model begins as `start` (by default, the prior) and learns after every `refit_every` participants, or never.
    The same `seed` brings the same people, whatever the policy. A policy made from each `Person` can be an oracle.
    """
    # One seed brings the same people again, but in a study of their own, whose trials are new.
    fit = start = structs.replace(start, trial_marks=()) if start else prior()
    policy = find_policy(policy) if isinstance(policy, str) else policy
    scenes = len({entry.scene for entry in world.entries})
    practice = min(practice, scenes - 1)
    planned = min(practice + (trials or scenes), scenes)
    study = SimulatedStudy(world, [], Exposure(exposure.snapshot() if exposure else None))
    observations: list[Observation] = []
    for number in range(participants):
        if refit_every and number % refit_every == 0:
            fit = refit(world.pairs, observations, start=start)
        person = Person(world, f"simulated-{number + 1:03}", np.random.default_rng([seed, 1, number]))
        scheduler = Scheduler(
            world.entries,
            fit=fit,
            settings=settings or ScheduleSettings(seed=seed),
            timeout_s=world.timeout_s,
            overhead_s=world.overhead_s,
            age=person.age,
            stream=f"{seed}/{person.name}",
            policy=policy if isinstance(policy, Policy) else policy(person),
        )
        study.sessions.append(_sit(person, scheduler, study, practice, planned, 60 * max_minutes))
        observations += [trial.observation for trial in study.sessions[-1].trials]
    return study


def _sit(
    person: Person, scheduler: Scheduler, study: SimulatedStudy, practice: int, planned: int, limit_s: float
) -> SimulatedSession:
    numbers = {entry.name: number for number, entry in enumerate(study.world.entries)}
    looks: list[Look] = []
    trials, elapsed_s = [], 0.0
    for position in range(1, planned + 1):
        practising = position <= practice
        choice = scheduler.choose(
            looks, position=position, exposure=study.exposure, practice=practising, planned_trials=planned
        )
        if choice is None:
            break
        entry = choice.entry
        time_s, outcome, leaves = person.look(numbers[entry.name], position, elapsed_s)
        looks.append(Look(entry.info.key, entry.scene, position, time_s, outcome == "hit"))
        if not practising:
            kept = replace(choice, candidates={})
            trials.append(SimulatedTrial(person.name, person.age, position, numbers[entry.name], kept, outcome, time_s))
            study.exposure.add(entry.info.key, position)
        elapsed_s += time_s + study.world.overhead_s
        if leaves or elapsed_s >= limit_s:
            break
    return SimulatedSession(person, scheduler.fit, trials, scheduler.speed(looks))
