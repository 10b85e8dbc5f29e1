"""One session's schedule, joined to the exposure that all of a study's sessions share."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from ...model.difficulty import Fit
from ..session.history import Search, looks_of
from ..storage.records import CataloguedPair, Decision, SessionRecord, TrialRecord, new_id
from ..storage.results import Results
from ..study.predicting import infos_at_age
from .policy import Policy
from .scheduler import Choice, Entry, Exposure, Scheduler

SETTLING_S = 1.0  # what a trial costs beyond its search and its solution


def scheduler_for(
    session: SessionRecord, catalogue: Sequence[CataloguedPair], fit: Fit, policy: Policy | None = None
) -> Scheduler:
    """From what the store holds alone, so that a replay gets the same one."""
    trial = session.settings.trial
    return Scheduler(
        [Entry(pair.name, pair.scene, info) for pair, info in zip(catalogue, infos_at_age(catalogue), strict=True)],
        fit=fit,
        settings=session.settings.schedule,
        timeout_s=trial.timeout_s,
        overhead_s=trial.solution_s + SETTLING_S,
        age=session.age,
        stream=session.id,
        policy=policy,
    )


class SharedExposure:
    """Counts trials that said something, and those under way on any station."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.exposure = Exposure()
        self._under_way: dict[str, tuple[str, int]] = {}
        self._just_counted: dict[str, tuple[str, int]] = {}

    def recount(self, read: Callable[[], Results]) -> Results:
        """Start afresh from what `read` gives, since results may have come late and people may have left.

        Other stations go on meanwhile, so what they finish during the read is added to it.
        """
        with self.lock:
            self._just_counted = {}
        results = read()
        counted = (each for each in results.trials if not each.practice and results.search_time(each))
        trials = {trial.id: (trial.stimulus, trial.position) for trial in counted}
        with self.lock:
            self.exposure = Exposure()
            for key, position in (trials | self._just_counted | self._under_way).values():
                self.exposure.add(key, position)
        return results

    def reserve(self, trial: str, key: str, position: int) -> None:
        with self.lock:
            self._under_way[trial] = key, position
            self.exposure.add(key, position)

    def settle(self, trial: str, *, counts: bool) -> None:
        with self.lock:
            if (reserved := self._under_way.pop(trial, None)) is None:
                return
            if counts:
                self._just_counted[trial] = reserved
            else:
                self.exposure.remove(*reserved)


@dataclass(frozen=True)
class Reserved:
    trial_id: str
    position: int
    choice: Choice
    decision: Decision


@dataclass(frozen=True)
class Sequencer:
    scheduler: Scheduler
    shared: SharedExposure
    spent: set[str]  # by earlier sessions
    last_position: int  # that this session plans to reach
    counts: bool  # towards exposure

    def peek(
        self, trials: Sequence[TrialRecord], searches: Mapping[int, Search], *, practice: bool, avoid: Collection[str]
    ) -> Choice | None:
        """What would come next after these trials. It spends nothing."""
        with self.shared.lock:
            return self.scheduler.choose(
                looks_of(trials, searches, self.spent),
                position=next_position(trials),
                exposure=self.shared.exposure,
                practice=practice,
                planned_trials=self.last_position,
                avoid=avoid,
            )

    def draw(
        self, trials: Sequence[TrialRecord], searches: Mapping[int, Search], *, practice: bool, avoid: Collection[str]
    ) -> Reserved | None:
        """Choose, and reserve the exposure until `shared.settle`."""
        with self.shared.lock:
            if (choice := self.peek(trials, searches, practice=practice, avoid=avoid)) is None:
                return None
            snapshot = self.shared.exposure.snapshot()
            decision = Decision(
                candidates=choice.candidates,
                candidate_count=choice.candidate_count,
                exposure={each.name: seen for each in self.scheduler.entries if (seen := snapshot.get(each.info.key))},
                searches=dict(searches),
                avoid=sorted(avoid),
                planned_trials=self.last_position,
                spent=sorted(self.spent),
            )
            drawn = Reserved(new_id(), next_position(trials), choice, decision)
            if self.counts and not practice:
                self.shared.reserve(drawn.trial_id, choice.entry.info.key, drawn.position)
            return drawn


def next_position(trials: Sequence[TrialRecord]) -> int:
    return max((trial.position for trial in trials), default=0) + 1
