"""A study's one controller: it holds the store, and opens sessions on stations."""

from collections.abc import Mapping
from contextlib import ExitStack
from importlib.metadata import version
from types import TracebackType
from typing import Self

import msgspec
from filelock import FileLock, Timeout

from ..errors import UserError
from ..model.difficulty import Fit
from .conductor import collect
from .fitness import require_fit
from .history import plan_session, spent_scenes
from .local_display import local_station
from .participants import check_age, clean_id, near_matches
from .records import Mode, ParticipantRecord, SessionRecord, TrialRecord, Venue, new_id, now
from .results import Results
from .scheduling.policy import Policy
from .sequence import Sequencer, SharedExposure, next_position, scheduler_for
from .session import Session
from .shelf import Shelf
from .station import Station
from .store import Store
from .study import JOURNAL_FOLDER, Study

LOCK_FILE = ".controller.lock"


class NothingLeft(UserError):
    """The participant has seen every scene."""


class Controller:
    """A context manager. Its stations and sessions may each be used from a thread of their own."""

    def __init__(self, study: Study, *, venue: Venue = "lab") -> None:
        self.study = study
        self.venue = venue
        self._shared = SharedExposure()
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(study.folder / LOCK_FILE, blocking=False, thread_local=False))
            except Timeout:
                raise UserError(
                    f"{study.folder} has a controller running already (`run` or `serve`); stop that one first."
                ) from None
            self.store = stack.enter_context(study.store(create=True))
            self.store.close_stale_sessions()
            self._shelf = Shelf()
            stack.callback(self._shelf.close)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self._resources.close()

    def local_station(
        self, *, screen: int | None = None, windowed: bool = False, env: Mapping[str, str] | None = None
    ) -> Station:
        """Start a display on this machine. It closes with the controller."""
        station = local_station(
            self.study.folder / JOURNAL_FOLDER, store_id=self.store.id, screen=screen, windowed=windowed, env=env
        )
        return self._resources.enter_context(station)

    def similar_ids(self, participant: str) -> list[str]:
        return near_matches(participant, (each.id for each in self.store.select(ParticipantRecord)))

    def trials_of(self, participant: str) -> list[TrialRecord]:
        known = self.store.participant(participant)
        return self.store.select(TrialRecord, participant=known.uid) if known else []

    def session(
        self,
        station: Station,
        participant: str,
        *,
        age: float | None = None,
        mode: Mode = "real",
        intake: Mapping[str, str] | None = None,
        policy: Policy | None = None,
        store: Store | None = None,
    ) -> Session:
        """Open a session, once all that could stop it has been ruled out. Another `store` keeps it off the record."""
        participant, store = clean_id(participant), store or self.store
        check_age(age)
        settings, catalogue = self.study.settings, self.study.catalogue()
        station.wait_ready()
        for result in station.pending:
            collect(station, self.store, result)
        require_fit(station.info, catalogue, mode)
        fit = self._learn()

        with store.transaction():
            person = store.enrol(participant)
            earlier = store.select(SessionRecord, participant=person.uid)
            if any(session.ending is None for session in earlier):
                raise UserError(f"{person.id} is in a session already; stop that one first.")
            trials = store.select(TrialRecord, participant=person.uid)
            spent = spent_scenes(store.pairs_seen(trials), catalogue)
            plan = plan_session(settings.session, earlier, trials, len({pair.scene for pair in catalogue} - spent))
            if not plan.trials:
                raise NothingLeft(f"{person.id} has seen every scene of this study, so there is nothing to run.")
            record = SessionRecord(
                id=new_id(),
                participant=person.uid,
                mode=mode,
                venue=self.venue,
                age=age or next((session.age for session in reversed(earlier) if session.age), None),
                site=station.info.site,
                settings=settings,
                catalogue=store.add_document(msgspec.json.encode(catalogue)),
                colour_table=self.study.space.label,
                software=f"flickerlab {version('flickerlab')}",
                station=station.info,
                fit=store.add_document(fit.to_json()),
                planned_trials=plan.trials,
                intake=dict(intake or {}),
                started_at=now(),
            )
            sequencer = Sequencer(
                scheduler_for(record, catalogue, fit, policy),
                self._shared,
                spent,
                last_position=next_position(trials) - 1 + plan.practice + plan.trials,
                counts=mode == "real" and person.excluded is None and store is self.store,
            )
            store.insert(record)
        return Session(
            record,
            person,
            plan,
            store=store,
            station=station,
            sequencer=sequencer,
            stimuli={each.pair.name: each for each in self.study.stimuli()},
            shelf=self._shelf,
            require_fit=lambda: require_fit(station.info, catalogue, mode),
        )

    def _learn(self) -> Fit:
        """Bring the exposure up to date with the store, and fit the model that a new session keeps throughout."""
        with self._shared.lock:
            teaching = self.study.teaching(Results.read(self.store), self.venue)
            self._shared.recount([each for each in teaching.trials if not each.practice and teaching.search_time(each)])
        return self.study.fit(teaching)
