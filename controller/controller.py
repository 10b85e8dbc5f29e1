"""A study's one controller: it holds the store, and opens sessions on stations."""

import sqlite3
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Self

import msgspec
from msgspec.structs import replace

from ..errors import UserError
from ..progress import Progress, silent
from ..protocol.messages import MAX_FLASHES_PER_S
from .events import Alert
from .monitor.colours import SessionColours, colours_for
from .procedures.intake import check_answers, lab_intake
from .procedures.steps import Plan
from .scheduling.policy import Policy
from .scheduling.refits import Refitter
from .scheduling.sequence import Sequencer, next_position, scheduler_for
from .session.conductor import Conductor, SessionOver
from .session.history import describe_return, keep_thumbnails, plan_session, refuse_try_out, scenes_seen
from .session.picture_cache import PictureCache
from .session.readiness import require_ready
from .session.returning import AgeConflict, age_conflict, carried_over
from .session.session import Equipment, Session
from .stations.local import local_station
from .stations.station import Station
from .storage.participants import check_age, near_matches
from .storage.recorded import RecordedSettings, RecordedStation
from .storage.records import (
    CataloguedPair,
    Mode,
    ParticipantRecord,
    SessionRecord,
    TrialRecord,
    Venue,
    new_id,
    now,
    software,
)
from .storage.store import Store
from .study import Study
from .study.folder import JOURNAL_FOLDER
from .study.record import collect, controller_lock
from .study.snapshots import refuse_forgotten_looks, take_snapshot


class NotStarted(UserError):
    """There is no session, and nobody made a mistake: the participant declined, or has seen every scene."""


class Controller:
    """A context manager. Its stations and sessions may each be used from a thread of their own."""

    def __init__(self, study: Study, *, venue: Venue = "lab", progress: Progress = silent) -> None:
        if venue == "kiosk" and study.settings.trial.fast:
            raise UserError(
                f"A kiosk never shows more than {MAX_FLASHES_PER_S} flashes a second, whatever "
                "trial.allow_fast_flicker says; lengthen trial.image_ms."
            )
        self.study = study
        self.venue = venue
        self.settings = study.settings.at(venue)
        self._progress = progress
        self._expecting_more = False
        self._sessions: dict[str, Session] = {}  # each participant's latest, while it may be open
        with ExitStack() as stack:
            self.store = stack.enter_context(study.store(create=True))
            stack.enter_context(controller_lock(study))
            self.store.close_stale_sessions()
            collect(study, self.store)
            keep_thumbnails(self.store, study.measure(progress).stimuli)
            self._refitter = Refitter(study, self.store, venue, progress)
            stack.callback(self._refitter.close)
            self._pictures = PictureCache()
            stack.callback(self._pictures.close)
            self._snapshots = stack.enter_context(ThreadPoolExecutor(1, thread_name_prefix="snapshot"))
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def prepare(self, ages: Sequence[float | None] = (None,), *, many: bool = False) -> None:
        """Do now what is slow the first time. With `many` sessions to come, refit as each ends rather than begins."""
        self._expecting_more = many
        for age in ages:
            self._refitter.model(self.study.catalogue(), age)

    def connect(
        self,
        name: str | None = None,
        *,
        screen: int | None = None,
        windowed: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> Station:
        """The paired station of this name, or else a display started on this machine. Use it in a `with`."""
        if name is None:
            folder, kiosk = self.study.folder / JOURNAL_FOLDER, self.venue == "kiosk" and not windowed
            return local_station(folder, store_id=self.store.id, screen=screen, windowed=windowed, kiosk=kiosk, env=env)
        if screen is not None or windowed:
            raise UserError(f"--screen and --windowed are for a local display; choose them on the station {name}.")
        from .stations import connect_station

        return connect_station(name, store_id=self.store.id)

    def doubt_about(self, participant: str) -> tuple[str, str] | None:
        """What to tell the experimenter and what to ask them, if this id is returning or close to another."""
        self.store.refuse_withdrawn(participant)
        if earlier := self.trials_of(participant):
            sessions = self.store.select(SessionRecord, participant=earlier[0].participant)
            return describe_return(participant, sessions, earlier), "Is this the same person?"
        if not self.store.participant(participant) and (similar := self.similar_ids(participant)):
            return f"{participant} is a new id, but close to {', '.join(similar[:5])}.", "Is this a different person?"
        return None

    def similar_ids(self, participant: str) -> list[str]:
        return near_matches(participant, (each.id for each in self.store.select(ParticipantRecord)))

    def trials_of(self, participant: str) -> list[TrialRecord]:
        known = self.store.participant(participant)
        return self.store.select(TrialRecord, participant=known.uid) if known else []

    def conductor(self, station: Station, mode: Mode = "real") -> Conductor:
        """Take a station in hand, with the results that it has kept."""
        conductor = Conductor(station, self.store, self.settings, mode)
        conductor.take_over()
        return conductor

    def session(
        self,
        station: Station,
        participant: str,
        *,
        age: float | None = None,
        mode: Mode = "real",
        answers: Mapping[str, str] | None = None,
        policy: Policy | None = None,
        confirm_age: bool = False,
    ) -> Session:
        """Open a session, ready to `run`. What the intake needs beyond `answers` is asked on the screen first.

        An age that the id's earlier sessions rule out raises `AgeConflict`, unless `confirm_age`.
        """
        conductor = self.conductor(station, mode)
        return self.admit(conductor, *self.vet(conductor, participant, age, answers or {}, confirm_age), policy=policy)

    def admit(
        self,
        conductor: Conductor,
        person: ParticipantRecord,
        age: float | None,
        known: Mapping[str, str],
        *,
        policy: Policy | None = None,
    ) -> Session:
        """Ask the rest of the intake of someone whom `vet` has passed, and open their session."""
        try:
            intake = conductor.converse(lab_intake(self.settings, age, known))
        except SessionOver:
            raise NotStarted(f"The intake of {person.id} was stopped, and nothing is stored.") from None
        if intake is None:
            raise NotStarted(f"{person.id} did not consent, and nothing is stored.")
        return self.open_session(conductor, person, age=age, intake=intake, policy=policy)

    def require_fitting_age(self, participant: str, age: float | None, mode: Mode) -> None:
        person = self.store.participant(participant)
        earlier = self.store.select(SessionRecord, participant=person.uid, mode=mode) if person else []
        if conflict := age_conflict(participant, age, earlier):
            raise AgeConflict(conflict)

    def vet(
        self, conductor: Conductor, participant: str, age: float | None, answers: Mapping[str, str], confirm_age: bool
    ) -> tuple[ParticipantRecord, float | None, dict[str, str]]:
        """Raise whatever would stop a session. Returns the person, with their age and answers from earlier ones."""
        check_age(age)
        self.store.refuse_withdrawn(participant)
        refuse_forgotten_looks(self.study, self.store, participant)
        if not confirm_age:
            self.require_fitting_age(participant, age, conductor.mode)
        person = self.store.participant(participant) or ParticipantRecord.new(participant)
        earlier = self.store.select(SessionRecord, participant=person.uid, mode=conductor.mode)
        age, known = carried_over(self.settings.intake, earlier, age)
        known |= check_answers(self.settings.intake, answers, age)
        self._plan(self.store, person, self.require_ready(conductor).catalogue, conductor.mode)
        return person, age, known

    def require_ready(self, conductor: Conductor) -> SessionColours:
        """How this station would show the pairs, if it can."""
        self._require_in_place()
        require_ready(conductor.station.info, self.study.catalogue(), conductor.mode)
        return colours_for(self.study, conductor.station, conductor.mode, self._progress)

    def open_session(
        self,
        conductor: Conductor,
        person: ParticipantRecord,
        *,
        age: float | None,
        intake: Mapping[str, str],
        policy: Policy | None = None,
    ) -> Session:
        """Put a session on the conductor's store: the study's own, or one in memory for a visit off the record."""
        store, station, settings = conductor.store, conductor.station, self.settings
        if policy:
            settings = replace(settings, schedule=replace(settings.schedule, policy=policy.name))
        colours = self.require_ready(conductor)
        model = self._refitter.model(colours.catalogue, age)
        fit, catalogue = model.fit, model.pairs
        with store.transaction():
            person = store.enrol(person)
            plan, spent, first_position = self._plan(store, person, catalogue, conductor.mode)
            record = SessionRecord(
                id=new_id(),
                participant=person.uid,
                mode=conductor.mode,
                venue=self.venue,
                age=age,
                site=station.info.site,
                settings=RecordedSettings.of(settings),
                catalogue=store.add_document(msgspec.json.encode(catalogue)),
                colour_table=self.study.space.label,
                software=software(),
                station=RecordedStation.of(station.info),
                fit=store.add_document(fit.to_json()),
                calibration=colours.record,
                planned_trials=plan.trials,
                intake=dict(intake),
                started_at=now(),
            )
            store.close_stale_sessions(participant=person.uid)
            earlier = store.select(SessionRecord, participant=person.uid, mode=record.mode)
            store.insert(record)
            if conflict := age_conflict(person.id, age, earlier):
                store.log(record.id, f"{conflict} The experimenter confirmed the new age.")
            on_record = store is self.store
            equipment = Equipment(
                settings,
                conductor,
                Sequencer(
                    scheduler_for(record, catalogue, fit, policy),
                    self._refitter.exposure,
                    spent,
                    last_position=first_position - 1 + plan.practice + plan.trials,
                    counts=on_record and conductor.mode == "real" and person.excluded is None,
                ),
                {each.pair.name: each for each in self.study.stimuli()},
                self._pictures,
                colours,
                afterwards=lambda: self._after(record.id, person, conductor, colours, on_record),
            )
            session = self._sessions[person.uid] = Session(record, person, plan, equipment)
        return session

    def _plan(
        self, store: Store, person: ParticipantRecord, catalogue: list[CataloguedPair], mode: Mode
    ) -> tuple[Plan, set[str], int]:
        """What is left for this person, the scenes that they have spent, and their next position."""
        if (latest := self._sessions.get(person.uid)) and latest.ending is None:
            raise UserError(f"{person.id} is in a session already; stop that one first.")
        earlier = store.select(SessionRecord, participant=person.uid)
        refuse_try_out(person.id, earlier, mode)
        trials = store.select(TrialRecord, participant=person.uid)
        spent = scenes_seen(self.study, store, trials)
        unseen = len({pair.scene for pair in catalogue} - spent)
        plan = plan_session(self.settings.session, earlier, trials, unseen, mode)
        if not plan.trials:
            raise NotStarted(f"{person.id} has seen every scene of this study, so there is nothing to run.")
        return plan, spent, next_position(trials)

    def _require_in_place(self) -> None:
        if self.store.moved:
            raise UserError(
                f"{self.study.folder} was moved or renamed while in use. Its record is safe in the moved folder; put "
                "that back, or start again there."
            )

    def _after(
        self, session: str, person: ParticipantRecord, conductor: Conductor, colours: SessionColours, on_record: bool
    ) -> None:
        def snapshot() -> None:
            try:
                self._require_in_place()
                take_snapshot(self.study)
            except UserError as error:
                conductor.tell(Alert(text := f"The session has no snapshot. {error}"))
                with suppress(UserError, sqlite3.IntegrityError):  # they may have withdrawn already
                    self.store.log(session, text)

        self._sessions.pop(person.uid, None)
        if on_record and conductor.mode == "real":
            self._refitter.session_ended(colours.catalogue, refit_now=self._expecting_more)
        if on_record:
            self._snapshots.submit(snapshot)
