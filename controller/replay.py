"""Makes every recorded choice again from the record, and compares it with what was shown."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import UserError
from ..model.difficulty import Fit
from ..progress import Progress, silent
from .scheduling.design import sessions_alike
from .scheduling.exposure import Exposure
from .scheduling.policy import Policy
from .scheduling.scheduler import Choice
from .scheduling.sequence import scheduler_for
from .session.history import looks_of, spent_scenes
from .storage.records import Decision, ParticipantRecord, SessionRecord, TrialRecord
from .storage.store import Store
from .study import Study


@dataclass(frozen=True)
class Replayed:
    participant: str
    session: str
    position: int
    pair: str
    fit: str  # the id of the fit that chose it
    difference: str  # empty if the choice came out the same
    candidates: dict[str, float]  # as recorded


@dataclass(frozen=True)
class Replay:
    trials: list[Replayed]
    left_out: dict[str, int]  # how many trials cannot be replayed, by reason

    @property
    def differing(self) -> list[Replayed]:
        return [trial for trial in self.trials if trial.difference]


def replay(
    study: Study, *, participant: str | None = None, policy: Policy | None = None, progress: Progress = silent
) -> Replay:
    """Replay every session, or one participant's. `policy` replays sessions that were given a policy as an object.

    Only results.sqlite is read: the pairs and settings may have changed since.
    """
    with study.store() as store, store.transaction(write=False):
        people = {person.uid: person.id for person in store.select(ParticipantRecord)}
        sessions = store.select(SessionRecord)
        if participant is not None:
            if (person := store.participant(participant)) is None:
                raise UserError(f"{study.folder} has no participant {participant}; check the id.")
            sessions = [session for session in sessions if session.participant == person.uid]
        replayed: list[Replayed] = []
        left_out: Counter[str] = Counter()
        for session in progress(sessions, total=len(sessions), description="Replaying sessions"):
            try:
                replayed += list(_replay_session(store, session, people[session.participant], policy))
            except UserError as reason:
                left_out[str(reason)] += len(store.select(TrialRecord, session=session.id))
    return Replay(replayed, dict(+left_out))


def _replay_session(store: Store, session: SessionRecord, name: str, policy: Policy | None) -> Iterator[Replayed]:
    if session.fit is None:
        raise UserError(
            "They were archived without their schedule." if session.station else "Another tool scheduled them."
        )
    if not (stored_fit := store.document(session.fit)):
        raise UserError("Their fit was erased by a withdrawal.")
    trials = store.select(TrialRecord, participant=session.participant)
    decided = [(t, decision) for t in trials if t.session == session.id and (decision := store.decision(t.id))]
    if not decided:
        return
    catalogue, fit = store.catalogue(session.catalogue), Fit.from_json(stored_fit, source="Their fit")
    keys = {pair.name: pair.fingerprint for pair in catalogue}
    its_own = policy is not None and policy.name == session.settings.schedule.policy
    scheduler = scheduler_for(session, catalogue, fit, policy if its_own else None)
    earlier = [each for each in trials if each.session != session.id and each.position in decided[0][1].searches]
    spent = spent_scenes([pair for pair, _ in store.pairs_seen(earlier)], catalogue)
    alike = sessions_alike(session, store.select(SessionRecord, participant=session.participant))
    for trial, decision in decided:
        choice = scheduler.choose(
            looks_of(trials, decision.searches, spent if decision.spent is None else set(decision.spent), alike),
            position=trial.position,
            exposure=Exposure(
                {keys[pair]: seen for pair, seen in decision.exposure.items()},
                ((keys[pair], condition, catch, count) for pair, condition, catch, count in decision.cells),
            ),
            practice=trial.practice,
            planned_trials=decision.planned_trials,
            avoid=decision.avoid,
        )
        difference = _difference(trial, decision, choice)
        if difference and (gone := decision.searches.keys() - {each.position for each in trials}):
            difference += f" (trial {min(gone)} counted then, but proved never to have been shown)"
        yield Replayed(name, session.id, trial.position, trial.pair, fit.id, difference, decision.candidates)


def _difference(trial: TrialRecord, decision: Decision, choice: Choice | None) -> str:
    if choice is None:
        return "the replay ends the session here"
    for what in ("condition", "catch", "cue"):
        if getattr(choice, what) != getattr(trial, what):
            return f"the replay has {what} as {getattr(choice, what)}"
    if choice.entry.name != trial.pair:
        return f"the replay chooses {choice.entry.name}"
    if choice.first_image != trial.first_image:
        return f"the replay starts with the {choice.first_image} picture"
    if (choice.candidate_count, choice.candidates.keys()) != (decision.candidate_count, decision.candidates.keys()):
        return "the replay has other candidates"
    numbers = {
        "predicted_s": (choice.predicted_s, trial.predicted_s),
        "selection_probability": (choice.probability, trial.selection_probability),
        **{f"the chance of {name}": (chance, decision.candidates[name]) for name, chance in choice.candidates.items()},
    }
    for what, (again, recorded) in numbers.items():
        # Machines round differently.
        if again is not None and (recorded is None or not math.isclose(again, recorded, rel_tol=1e-9)):
            return f"the replay has {what} as {again:.6g}"
    return ""
