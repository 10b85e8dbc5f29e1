"""One session's schedule, joined to the exposure that all of a study's sessions share."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from ...model.difficulty import Fit
from ..paradigms.outcomes import was_seen_through
from ..session.history import Search, looks_of
from ..storage.recorded import RecordedSettings
from ..storage.records import CataloguedPair, Decision, Mode, SessionRecord, TrialRecord, new_id
from ..storage.results import Results
from ..study.predicting import infos_at_age
from .design import Design, as_entries
from .exposure import Exposure, InCell
from .policy import Entry, Policy
from .scheduler import Choice, Scheduler

SETTLING_S = 1.0  # what a trial costs beyond its search and its solution


Sample = tuple[Mode, str]  # a mode and a group: the people across whom pairs are balanced
_Showing = tuple[Sample, tuple[str, int, str, bool]]  # with the arguments of `Exposure.add`


def entries_of(catalogue: Sequence[CataloguedPair], factors: Sequence[str] = ()) -> list[Entry]:
    """As the model sees them at the participant's age."""
    entries = zip(as_entries(catalogue, factors), infos_at_age(catalogue), strict=True)
    return [replace(entry, info=info) for entry, info in entries]


def average_trial_s(settings: RecordedSettings) -> tuple[float, float]:
    """The timeout and the overhead that policies reckon with. They are the same in every condition."""
    trials = list(settings.conditions.values()) or [settings.trial]
    return fmean(each.timeout_s for each in trials), fmean(each.feedback_s for each in trials) + SETTLING_S


def scheduler_for(
    session: SessionRecord, catalogue: Sequence[CataloguedPair], fit: Fit, policy: Policy | None = None
) -> Scheduler:
    """From what the store holds alone, so that a replay gets the same one."""
    timeout_s, overhead_s = average_trial_s(session.settings)
    return Scheduler(
        entries_of(catalogue, session.settings.design.factors),
        fit=fit,
        settings=session.settings.schedule,
        timeout_s=timeout_s,
        overhead_s=overhead_s,
        age=session.age,
        stream=session.id,
        policy=policy,
        design=Design.of(session.settings, session.condition_order, session.group),
    )


class SharedExposure:
    """Counts trials that said something, and those under way on any station, for each sample apart."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.of: dict[Sample, Exposure] = defaultdict(Exposure)
        self._claims: dict[Sample, dict[str, list[InCell]]] = defaultdict(dict)  # by session
        self._under_way: dict[str, _Showing] = {}
        self._just_counted: dict[str, _Showing] = {}

    def recount(self, read: Callable[[], Results]) -> Results:
        """Start afresh from what `read` gives, since results may have come late and people may have left.

        Other stations go on meanwhile, so what they finish during the read is added to it.
        """
        with self.lock:
            self._just_counted = {}
        results = read()
        samples = {key: (session.mode, session.group) for key, session in results.sessions.items()}
        trials = {
            trial.id: (samples[trial.session], (trial.stimulus, trial.position, trial.condition, trial.catch))
            for trial in results.trials
            if not trial.practice and was_seen_through(trial)
        }
        with self.lock:
            self.of = defaultdict(Exposure)
            for sample, showing in (trials | self._just_counted | self._under_way).values():
                self.of[sample].add(*showing)
        return results

    def seen_by(self, session: str, sample: Sample) -> Exposure:
        """With what other stations' sessions have claimed. Else two could each be left with a pair in the same cell."""
        with self.lock:
            exposure = self.of[sample]
            claimed = [cell for other, cells in self._claims[sample].items() if other != session for cell in cells]
            return Exposure(exposure.snapshot(), [*exposure.cells(), *claimed]) if claimed else exposure

    def claim(self, session: str, sample: Sample, cells: list[InCell]) -> None:
        """In place of its earlier claims."""
        with self.lock:
            self._claims[sample].pop(session, None)
            if cells:
                self._claims[sample][session] = cells

    def reserve(self, trial: str, sample: Sample, choice: Choice, position: int) -> None:
        showing = choice.entry.info.key, position, choice.condition, choice.catch
        with self.lock:
            self._under_way[trial] = sample, showing
            self.of[sample].add(*showing)

    def settle(self, trial: str, *, counts: bool) -> None:
        with self.lock:
            if (reserved := self._under_way.pop(trial, None)) is None:
                return
            if counts:
                self._just_counted[trial] = reserved
            else:
                self.of[reserved[0]].remove(*reserved[1])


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
    session: str
    sample: Sample
    spent: set[str]  # by earlier sessions
    alike: set[str]  # the sessions whose trials fill this one's cells
    last_position: int  # that this session plans to reach
    counts: bool  # towards exposure

    def peek(
        self, trials: Sequence[TrialRecord], searches: Mapping[int, Search], *, practice: bool, avoid: Collection[str]
    ) -> Choice | None:
        """What would come next after these trials. It spends nothing."""
        with self.shared.lock:
            return self.scheduler.choose(
                looks_of(trials, searches, self.spent, self.alike),
                position=next_position(trials),
                exposure=self.shared.seen_by(self.session, self.sample),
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
            exposure = self.shared.seen_by(self.session, self.sample)
            names = {each.info.key: each.name for each in self.scheduler.entries}
            snapshot, cells = exposure.snapshot(), exposure.cells() if self.scheduler.dealer.needed else []
            decision = Decision(
                candidates=choice.candidates,
                candidate_count=choice.candidate_count,
                exposure={each.name: seen for each in self.scheduler.entries if (seen := snapshot.get(each.info.key))},
                searches=dict(searches),
                avoid=sorted(avoid),
                planned_trials=self.last_position,
                spent=sorted(self.spent),
                cells=[(names[key], condition, catch, n) for key, condition, catch, n in cells if key in names],
            )
            drawn = Reserved(new_id(), next_position(trials), choice, decision)
            if self.counts and not practice:
                self.shared.reserve(drawn.trial_id, self.sample, choice, drawn.position)
                looks = [
                    *looks_of(trials, searches, self.spent, self.alike),
                    choice.as_look(drawn.position, practice=False),
                ]
                claims = self.scheduler.claims(looks, trials=self.last_position - drawn.position, exposure=exposure)
                self.shared.claim(self.session, self.sample, claims)
            return drawn

    def close(self) -> None:
        self.shared.claim(self.session, self.sample, [])


def next_position(trials: Sequence[TrialRecord]) -> int:
    return max((trial.position for trial in trials), default=0) + 1
