"""A study's one controller: it holds the store, and opens sessions on stations."""

import dataclasses
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

import msgspec
from msgspec.structs import replace

from ..errors import UserError
from ..progress import Progress, silent
from .events import Alert
from .monitor.colours import SessionColours, colours_for
from .procedures.intake import lab_intake
from .scheduling.design import sessions_alike
from .scheduling.matching import load_solver
from .scheduling.policy import Policy
from .scheduling.refits import Refitter
from .scheduling.sequence import Sequencer, next_position, scheduler_for
from .session.admission import Admission, Applicant, NotStarted
from .session.history import keep_thumbnails
from .session.loop import StationLoop
from .session.machine import Stopped
from .session.picture_cache import PictureCache
from .session.readiness import require_ready
from .session.session import Session
from .session.trials import TrialRunner
from .stations.local import local_station
from .stations.station import Station
from .storage.recorded import RecordedSettings, RecordedStation
from .storage.records import Mode, SessionRecord, Venue, new_id, now, software
from .storage.store import Store
from .study import Study
from .study.design_checks import require_same_design, require_sound_design
from .study.folder import JOURNAL_FOLDER
from .study.predicting import Model
from .study.record import collect, controller_lock
from .study.settings import Settings
from .study.snapshots import take_snapshot

SNAPSHOT_SHARE = 0.01  # of a kiosk's time at most, since its record grows with every short visit


class Controller:
    """A context manager. Its stations and sessions may each be used from a thread of their own."""

    def __init__(self, study: Study, *, venue: Venue = "lab", progress: Progress = silent) -> None:
        if venue == "kiosk" and (conflicts := study.settings.kiosk_conflicts()):
            raise UserError("\n".join(conflicts))
        self.study = study
        self.venue = venue
        self.settings = study.settings.at(venue)
        self._progress = progress
        self._expecting_more = self._same_design = False
        with ExitStack() as stack:
            self.store = stack.enter_context(study.store(create=True))
            stack.enter_context(controller_lock(study))
            self.store.close_stale_sessions()
            collect(study, self.store)
            stimuli, problems = study.measure(progress)
            keep_thumbnails(self.store, stimuli)
            if not any(problem.fatal for problem in problems):  # else those are what a session is refused for
                require_sound_design(self.settings, study.catalogue())
            self.admission = Admission(study, self.store, self.settings, venue)
            self._refitter = Refitter(study, self.store, venue, progress)
            stack.callback(self._refitter.close)
            self._pictures = PictureCache()
            stack.callback(self._pictures.close)
            self._snapshots = stack.enter_context(ThreadPoolExecutor(1, thread_name_prefix="snapshot"))
            self._last_ended, self._closing = "", threading.Event()
            stack.callback(self._closing.set)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def prepare(self, ages: Sequence[float | None] = (None,), *, many: bool = False) -> None:
        """Do now what is slow the first time. With `many` sessions to come, refit as each ends rather than begins."""
        self._expecting_more = many
        if many and self.settings.has_design:
            load_solver()
        for age in ages:
            self._refitter.model(self.study.catalogue(), age)

    def connect(
        self,
        name: str | None = None,
        *,
        screen: int | str | None = None,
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

    def loop(self, station: Station, mode: Mode = "real") -> StationLoop:
        """Take a station in hand, with the results that it has kept."""
        return StationLoop(station, self.store, self.settings, self.venue, mode)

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
        group: str | None = None,
    ) -> Session:
        """Open a session, ready to `run`. What the intake needs beyond `answers` is asked on the screen first.

        An age that the id's earlier sessions rule out raises `AgeConflict`, unless `confirm_age`. In a study with
        groups, a new participant without a `group` joins the smallest.
        """
        loop = self.loop(station, mode)
        applicant = self.admission.vet(participant, age, answers or {}, mode, confirm_age=confirm_age, group=group)
        self.require_ready(loop)
        return self.admit(loop, applicant, policy=policy)

    def require_same_design(self, mode: Mode) -> None:
        """Raise if real participants have been run under another design. A try-out may differ."""
        if mode == "real" and not self._same_design:
            require_same_design(self.study.settings, self.store)
            self._same_design = True

    def require_ready(self, loop: StationLoop) -> SessionColours:
        """How this station would show the pairs, if it can."""
        self._require_in_place()
        self.require_same_design(loop.mode)
        if self.settings.tracking.record and not loop.station.info.fullscreen:
            raise UserError(
                "Gaze cannot be recorded in a window, whose place on the screen is not known. Use the full screen, or "
                "set tracking.record = false."
            )
        require_ready(loop.station.info, self.study.catalogue(), loop.mode)
        return colours_for(self.study, loop.station, loop.mode, self._progress)

    def admit(self, loop: StationLoop, applicant: Applicant, *, policy: Policy | None = None) -> Session:
        """Ask the rest of the intake of someone who has been vetted, and open their session."""
        try:
            intake = loop.run(lab_intake(self.settings, applicant.age, applicant.answers))
        except Stopped:
            raise NotStarted(f"The intake of {applicant.person.id} was stopped, and nothing is stored.") from None
        if intake is None:
            raise NotStarted(f"{applicant.person.id} did not consent, and nothing is stored.")
        return self.open_session(loop, dataclasses.replace(applicant, answers=intake), self.store, policy=policy)

    def open_session(
        self,
        loop: StationLoop,
        applicant: Applicant,
        store: Store,
        *,
        policy: Policy | None = None,
        avoid: Collection[str] = (),
        settings: Settings | None = None,
        colours: SessionColours | None = None,
    ) -> Session:
        """`store` is the study's own, or one in memory for a visit off the record. Scenes to `avoid` come last.

        A visitor has `settings` in their language, and `colours` that were checked just now.
        """
        settings, info = settings or self.settings, loop.station.info
        if policy:
            settings = replace(settings, schedule=replace(settings.schedule, policy=policy.name))
        colours = colours or self.require_ready(loop)
        with self._model_and_transaction(store, colours, applicant.age) as model:
            person = store.enrol(applicant.person)
            left = self.admission.remaining(store, person, model.pairs, loop.mode)
            group, order = self.admission.place(store, person, applicant.group, loop.mode)
            record = SessionRecord(
                id=new_id(),
                participant=person.uid,
                mode=loop.mode,
                venue=self.venue,
                age=applicant.age,
                site=info.site,
                settings=RecordedSettings.of(settings),
                catalogue=store.add_document(msgspec.json.encode(model.pairs)),
                colour_table=self.study.space.label,
                software=software(),
                station=RecordedStation.of(info),
                fit=store.add_document(model.fit.to_json()),
                calibration=colours.record,
                group=group,
                condition_order=order,
                intake=dict(applicant.answers),
                started_at=now(),
            )
            scheduler = scheduler_for(record, model.pairs, model.fit, policy)
            alike = sessions_alike(record, store.select(SessionRecord, participant=person.uid))
            plan = left.plan_under(scheduler, alike, person)
            record = replace(record, planned_trials=plan.trials)
            sequencer = Sequencer(
                scheduler,
                self._refitter.exposure,
                record.id,
                (record.mode, group),
                left.spent,
                alike,
                last_position=next_position(left.trials) - 1 + plan.practice + plan.trials,
                counts=store is self.store and person.excluded is None,
            )
            self.admission.enter(store, person, record)
        trials = TrialRunner(
            session=record,
            settings=settings,
            station=loop.station,
            store=store,
            record=self.store,
            sequencer=sequencer,
            stimuli={each.pair.name: each for each in self.study.stimuli()},
            pictures=self._pictures,
            colours=colours,
            avoid=avoid,
        )
        if settings.tracking.record:
            from .tracking.checks import Tracking

            trials.tracking = Tracking.of(record, settings, loop.station, store, self.store, colours, loop.tell)
        return Session(person, plan, loop, trials, afterwards=lambda: self._after(loop, trials))

    @contextmanager
    def _model_and_transaction(self, store: Store, colours: SessionColours, age: float | None) -> Iterator[Model]:
        """A withdrawal cannot erase a fit that is not stored yet, so one that overtakes the fit calls for another."""
        while True:
            withdrawals = self.store.withdrawals()
            model = self._refitter.model(colours.catalogue, age)
            with store.transaction():
                if self.store.withdrawals() == withdrawals:
                    yield model
                    return

    def _require_in_place(self) -> None:
        if self.store.moved:
            raise UserError(
                f"{self.study.folder} was moved or renamed while in use. Its record is safe in the moved folder; put "
                "that back, or start again there."
            )

    def _after(self, loop: StationLoop, trials: TrialRunner) -> None:
        self.admission.leave(trials.session)
        trials.sequencer.close()
        if trials.store is self.store:
            if trials.session.mode == "real":
                self._refitter.session_ended(trials.colours.catalogue, refit_now=self._expecting_more)
            self._last_ended = trials.session.id
            self._snapshots.submit(self._snapshot, loop, trials.session.id)

    def _snapshot(self, loop: StationLoop, session: str) -> None:
        kiosk, started_s = self.venue == "kiosk", time.monotonic()
        if kiosk and session != self._last_ended:  # the one that follows will hold this visit too
            return
        try:
            self._require_in_place()
            take_snapshot(self.study)
            self._closing.wait(kiosk * (time.monotonic() - started_s) / SNAPSHOT_SHARE)
        except UserError as error:
            text = f"The session has no snapshot. {error}"
            with suppress(UserError, sqlite3.IntegrityError):  # they may have withdrawn already
                self.store.log(session, text)
            loop.tell(Alert(text))
