"""Who may begin a session, and what is left for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...errors import UserError
from ..procedures.intake import check_answers
from ..procedures.steps import Plan
from ..scheduling.scheduler import Scheduler
from ..storage.participants import check_age, near_matches
from ..storage.records import CataloguedPair, Mode, ParticipantRecord, SessionRecord, TrialRecord, Venue
from ..storage.store import Store
from ..study import Study
from ..study.design_checks import proper_pairs
from ..study.settings import Settings
from ..study.snapshots import refuse_forgotten_looks
from .groups import condition_order, known_group, smallest_group
from .history import describe_return, looks_of, plan_session, refuse_try_out, scenes_seen
from .returning import AgeConflict, age_conflict, carried_over


class NotStarted(UserError):
    """There is no session, and nobody made a mistake: the participant declined, or has seen every scene."""


@dataclass(frozen=True)
class Applicant:
    """Someone who wants to take part, with their answers to the intake so far."""

    person: ParticipantRecord
    age: float | None
    answers: Mapping[str, str]
    group: str = ""  # empty until one is given or assigned


@dataclass(frozen=True)
class Remaining:
    plan: Plan
    spent: set[str]  # the scenes that they have seen
    trials: list[TrialRecord]  # theirs so far

    def plan_under(self, scheduler: Scheduler, alike: set[str], person: ParticipantRecord) -> Plan:
        """With no more trials than the design leaves scenes for, and with its blocks."""
        looks = looks_of(self.trials, dict.fromkeys(trial.position for trial in self.trials), self.spent, alike)
        if (trials := min(self.plan.trials, scheduler.usable(looks, self.plan.practice))) < 1:
            raise NotStarted(f"{person.id} has seen every scene that the design can use, so there is nothing to run.")
        return Plan(self.plan.practice, trials, scheduler.dealer.blocks(looks, trials))


class Admission:
    def __init__(self, study: Study, store: Store, settings: Settings, venue: Venue) -> None:
        self._study, self._store, self._settings, self._venue = study, store, settings, venue
        self._in_session: dict[str, str] = {}  # by uid, the id of a session that is running

    def doubt_about(self, participant: str) -> tuple[str, str] | None:
        """What to tell the experimenter and what to ask them, if this id is returning or close to another."""
        store = self._store
        store.refuse_withdrawn(participant)
        if known := store.participant(participant):
            if not (trials := store.select(TrialRecord, participant=known.uid)):
                return None
            sessions = store.select(SessionRecord, participant=known.uid)
            return describe_return(participant, sessions, trials), "Is this the same person?"
        if similar := near_matches(participant, (each.id for each in store.select(ParticipantRecord))):
            return f"{participant} is a new id, but close to {', '.join(similar[:5])}.", "Is this a different person?"
        return None

    def require_fitting_age(self, participant: str, age: float | None, mode: Mode) -> None:
        if conflict := age_conflict(participant, age, self._earlier(participant, mode)):
            raise AgeConflict(conflict)

    def vet(
        self,
        participant: str,
        age: float | None,
        answers: Mapping[str, str],
        mode: Mode,
        *,
        confirm_age: bool,
        group: str | None = None,
    ) -> Applicant:
        """Raise whatever about the person would stop a session, and recall what holds from their earlier ones."""
        check_age(age)
        self._store.refuse_withdrawn(participant)
        refuse_forgotten_looks(self._study, self._store, participant)
        if not confirm_age:
            self.require_fitting_age(participant, age, mode)
        person = self._store.participant(participant) or ParticipantRecord.new(participant)
        age, known = carried_over(self._settings.intake, self._earlier(participant, mode), age)
        known |= check_answers(self._settings.intake, answers, age)
        self.remaining(self._store, person, self._study.catalogue(), mode)
        return Applicant(person, age, known, self.group_of(participant, group, mode))

    def group_of(self, participant: str, asked: str | None, mode: Mode) -> str:
        """Empty if one is yet to be assigned. Raises if they cannot be in the group that was asked for."""
        return known_group(self._settings.design.groups, participant, asked, self._earlier(participant, mode))

    def place(self, store: Store, person: ParticipantRecord, asked: str, mode: Mode) -> tuple[str, tuple[str, ...]]:
        """Their group and order of conditions. Within the transaction of `enter`, so that stations take turns."""
        groups, earlier = self._settings.design.groups, store.select(SessionRecord, participant=person.uid, mode=mode)
        group = known_group(groups, person.id, asked if groups else None, earlier)
        if groups and not group:
            group = smallest_group(store, groups, person, mode, self._venue)
        return group, condition_order(store, list(self._settings.conditions), group, earlier, mode, self._venue)

    def remaining(
        self, store: Store, person: ParticipantRecord, catalogue: Sequence[CataloguedPair], mode: Mode
    ) -> Remaining:
        if store.select(SessionRecord, id=self._in_session.get(person.uid, "")):  # unless its commit failed
            raise UserError(f"{person.id} is in a session already; stop that one first.")
        earlier = store.select(SessionRecord, participant=person.uid)
        refuse_try_out(person.id, earlier, mode)
        trials = store.select(TrialRecord, participant=person.uid)
        spent = scenes_seen(self._study, store, trials)
        unseen = len({pair.scene for pair in catalogue} - spent)
        plan = plan_session(self._settings, earlier, trials, unseen, mode, self._venue)
        if not plan.trials or all(
            each.identical or each.scene in spent for each in proper_pairs(self._settings, catalogue)
        ):
            raise NotStarted(f"{person.id} has seen every scene of this study, so there is nothing to run.")
        return Remaining(plan, spent, trials)

    def enter(self, store: Store, person: ParticipantRecord, session: SessionRecord) -> None:
        """Within the transaction of `remaining`, so that no two stations take one person."""
        store.close_stale_sessions(participant=person.uid)
        earlier = store.select(SessionRecord, participant=person.uid, mode=session.mode)
        store.insert(session)
        if conflict := age_conflict(person.id, session.age, earlier):
            store.log(session.id, f"{conflict} The experimenter confirmed the new age.")
        self._in_session[person.uid] = session.id

    def leave(self, session: SessionRecord) -> None:
        del self._in_session[session.participant]

    def _earlier(self, participant: str, mode: Mode) -> list[SessionRecord]:
        person = self._store.participant(participant)
        return self._store.select(SessionRecord, participant=person.uid, mode=mode) if person else []
