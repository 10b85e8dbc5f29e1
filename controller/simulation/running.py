"""Simulated sessions, run by the real scheduler. Nothing here reaches a study's store."""

import math
from dataclasses import dataclass

import numpy as np

from ...model.difficulty import Fit, Observation, prior, refit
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
    choice: Choice
    outcome: Outcome
    time_s: float  # the timeout, for a timeout

    @property
    def look(self) -> Look:
        entry = self.choice.entry
        return Look(entry.info.key, entry.scene, self.position, self.time_s, self.outcome == "hit")

    @property
    def observation(self) -> Observation:
        key = self.choice.entry.info.key
        return Observation(self.participant, key, self.position, self.age, self.time_s, self.outcome == "hit")


@dataclass(frozen=True)
class SimulatedSession:
    person: Person
    scheduler: Scheduler
    trials: list[SimulatedTrial]


@dataclass(frozen=True)
class SimulatedStudy:
    world: World
    sessions: list[SimulatedSession]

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
    policy: str | Policy = "target",
    *,
    participants: int,
    trials: int | None = None,
    max_minutes: float = math.inf,
    settings: ScheduleSettings | None = None,
    start: Fit | None = None,
    refit_every: int | None = 1,
    seed: int = 0,
) -> SimulatedStudy:
    """Run participants one after the other, each for up to `trials` trials (by default, every scene).

    The model begins as `start` (by default, the prior) and learns after every `refit_every` participants, or never.
    The same `seed` brings the same people, whatever the policy.
    """
    fit = start = start or prior()
    settings = settings or ScheduleSettings(seed=seed)
    chosen = find_policy(policy) if isinstance(policy, str) else policy
    planned = trials or len({entry.scene for entry in world.entries})
    numbers = {entry.name: number for number, entry in enumerate(world.entries)}
    exposure, sessions = Exposure(), []
    observations: list[Observation] = []
    for number in range(participants):
        if refit_every and number % refit_every == 0:
            fit = refit(world.pairs, observations, start=start)
        person = Person(world, f"simulated-{number + 1:03}", np.random.default_rng([seed, 1, number]))
        scheduler = Scheduler(
            world.entries,
            fit=fit,
            settings=settings,
            timeout_s=world.timeout_s,
            overhead_s=world.overhead_s,
            age=person.age,
            stream=f"{seed}/{person.name}",
            policy=chosen,
        )
        session, elapsed_s = SimulatedSession(person, scheduler, []), 0.0
        looks: list[Look] = []
        for position in range(1, planned + 1):
            choice = scheduler.choose(looks, position=position, exposure=exposure, planned_trials=planned)
            if choice is None:
                break
            time_s, outcome, leaves = person.look(numbers[choice.entry.name], position, elapsed_s)
            trial = SimulatedTrial(person.name, person.age, position, choice, outcome, time_s)
            session.trials.append(trial)
            looks.append(trial.look)
            observations.append(trial.observation)
            exposure.add(choice.entry.info.key, position)
            elapsed_s += time_s + world.overhead_s
            if leaves or elapsed_s >= 60 * max_minutes:
                break
        sessions.append(session)
    return SimulatedStudy(world, sessions)
