"""What each station is doing now. Its screen is pieced together from events; its session is read from the record."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from ..controller.events import (
    Alert,
    GazeSeen,
    ScreenShown,
    SessionBegan,
    SessionEnded,
    SessionEvent,
    TrialBegan,
    TrialEnded,
)
from ..controller.lab import Lab, LabStation
from ..controller.storage.participants import id_key
from ..controller.storage.records import TrialRecord, new_id, now
from ..errors import UserError
from ..protocol.messages import Screen
from .alerts import Alerts, Found, recorded_alerts, trial_fault
from .browsing import session_view, stored_session, trial_view
from .saved_state import SavedState, WatchedSession
from .views import Event, EventKind, GazeView, PictureView, SessionView, State, StationView

KEPT_EVENTS = 5000
WATCHED_SESSIONS = 200
GAZE_TRAIL = 12  # points


@dataclass
class _Station:
    """What has been heard of one station."""

    participant: str = ""
    began_after: int = 0
    session: SessionView | None = None  # as its events have it, which is all there is of a visit off the record
    session_event: int = 0
    page: Screen | None = None
    picture: PictureView | None = None
    gaze: GazeView | None = None
    onset_s: float = 0.0
    solution_ends_s: float = 0.0


@dataclass(frozen=True)
class _Reading:
    """The record at one moment."""

    key: object = None
    sessions: dict[str, SessionView] = field(default_factory=dict)  # each station's latest, by the station's name
    alerts: Found = field(default_factory=dict)
    withdrawals: int = 0


class Watch:
    """Follows a lab from the stations' threads, and is read from the server's. No station waits for a read."""

    def __init__(self, lab: Lab, saved: SavedState) -> None:
        self.latest = 0
        self._lab, self._saved = lab, saved
        self._life = new_id()
        self._revision = 0
        self._lock, self._reading_lock = threading.RLock(), threading.Lock()
        self._stations: defaultdict[str, _Station] = defaultdict(_Station)
        self._events: deque[Event] = deque()
        self._oldest = 1
        self._alerts = Alerts(saved)
        self._reading = _Reading()
        lab.follow(self._hear)

    @contextmanager
    def following_record(self) -> Iterator[None]:
        """Once the lab has made its store."""
        with self._lab.study.store() as self._store:
            yield

    def state(self, after: int | None = None) -> State:
        """With `after`, also the events since that one."""
        self.read_record()  # which forgets whoever has withdrawn
        with self._lock:
            latest, oldest = self.latest, self._oldest
            stations = [self.station(each) for each in self._lab.stations.values()]
            events = [] if after is None else [each for each in self._events if each.number > after]
        record = self.read_record()  # now, so that it has all that those events tell of
        return State(
            life=self._life,
            latest=latest,
            oldest=oldest,
            revision=self._revision,
            withdrawals=record.withdrawals,
            stations=[_with_record(each, record.sessions.get(each.name)) for each in stations],
            alerts=self._alerts.open(record.alerts),
            events=events,
        )

    def read_record(self) -> _Reading:
        """Again only if anyone, in any process, has written to it. One that cannot be read stays as it was."""
        with self._reading_lock, suppress(UserError):
            store, saved = self._store, self._saved.now
            with self._lock:
                heard = [each.session for each in self._stations.values() if each.session]
            ended = {trial.id for session in heard for trial in session.trials[-1:]}
            if (key := (store.value("PRAGMA data_version"), saved.sessions, ended)) != self._reading.key:
                with store.transaction(write=False):
                    latest, alerts = saved.latest_sessions(), recorded_alerts(store, saved.sessions, ended)
                    sessions = {name: view for name, each in latest.items() if (view := stored_session(store, each))}
                    reading = _Reading(key, sessions, alerts, store.withdrawals())
                    if reading.withdrawals != self._reading.withdrawals:
                        self._forget({each for each in self._participants() if store.is_erased("id", id_key(each))})
                self._reading = reading
                self.revised()
        return self._reading

    def station(self, station: LabStation) -> StationView:
        """As the events have it."""
        with self._lock:
            heard, state, now_s = self._stations[station.name], station.state, time.monotonic()
            picture = None if state == "offline" else heard.picture
            if picture and not picture.solved:
                picture = replace(picture, elapsed_s=now_s - heard.onset_s)
            elif heard.page and now_s >= heard.solution_ends_s:  # a page waits behind a solution
                picture = None
            return StationView(
                name=station.name,
                state=state,
                linked=station.linked,
                problem=station.problem,
                info=station.info,
                participant=heard.participant,
                began_after=heard.began_after,
                session=heard.session,
                page=None if picture or state == "offline" else heard.page,
                picture=picture,
                gaze=heard.gaze if station.linked else None,
                added=station.name in self._saved.now.added,
            )

    def started(self, station: str, participant: str, *, after: int) -> None:
        """A start was accepted. Its session may have begun already, or may wait for the intake."""
        with self._lock:
            heard = self._stations[station]
            heard.began_after = after
            if heard.session_event <= after:
                heard.participant, heard.session = participant, None

    def note(self, station: str, kind: EventKind, **more: Any) -> None:
        with self._lock:
            self.latest += 1
            who = self._stations[station].participant
            self._events.append(
                Event(number=self.latest, at=now(), station=station, kind=kind, participant=who, **more)
            )
            if len(self._events) > KEPT_EVENTS:
                self._oldest = self._events.popleft().number + 1

    def dismiss(self, number: int) -> None:
        self._alerts.dismiss(number, self.read_record().alerts)

    def revised(self) -> None:
        with self._lock:
            self._revision += 1

    def _participants(self) -> set[str]:
        """Those of whom something is kept."""
        with self._lock:
            holders: list[Event | _Station] = [*self._events, *self._stations.values()]
            return {*self._alerts.participants(), *(each.participant for each in holders)} - {""}

    def _forget(self, participants: set[str]) -> None:
        """Keep nothing in memory of those who have withdrawn."""
        self._alerts.forget(participants)
        with self._lock:
            self._events = deque(each for each in self._events if each.participant not in participants)
            for heard in self._stations.values():
                if heard.participant in participants:
                    heard.participant, heard.session, heard.picture = "", None, None

    def _hear(self, station: str, event: SessionEvent) -> None:
        if isinstance(event, SessionBegan):
            self._begin(station, event)
            return
        with self._lock:
            heard = self._stations[station]
            match event:
                case ScreenShown(screen):
                    heard.page = screen
                    if heard.picture and not heard.picture.solved:
                        heard.picture = None
                    self.note(station, "page", text=screen.title if _stored(heard) else "")
                case TrialBegan(trial, stimulus):
                    heard.page, heard.onset_s = None, time.monotonic()
                    heard.picture = PictureView(
                        trial=trial_view(trial),
                        solved=False,
                        elapsed_s=0,
                        width=stimulus.width,
                        height=stimulus.height,
                        box=stimulus.region.box,
                    )
                    self.note(station, "trial_began", trial=heard.picture.trial if _stored(heard) else None)
                case TrialEnded(trial):
                    self._end_trial(station, heard, trial)
                case GazeSeen(point, accuracy_deg):
                    trail = (*(heard.gaze.trail if heard.gaze else ()), point)[-GAZE_TRAIL:] if point else ()
                    heard.gaze = GazeView(trail=trail, accuracy_deg=accuracy_deg)
                case SessionEnded(_, ending):
                    heard.gaze = None
                    heard.session = heard.session and replace(heard.session, ending=ending)
                    self.note(station, "session_ended", text=ending)
                case Alert(text):
                    self._alert(station, heard, text, text)

    def _begin(self, station: str, began: SessionBegan) -> None:
        stored = bool(self._lab.controller.store.value("SELECT 1 FROM sessions WHERE id = ?", began.session.id))
        if stored:
            with self._saved.changing() as saved:
                saved.sessions[began.session.id] = WatchedSession(station=station)
                for session in set(list(saved.sessions)[:-WATCHED_SESSIONS]) - set(saved.latest_sessions().values()):
                    del saved.sessions[session]
        with self._lock:
            heard = self._stations[station]
            if self._lab.kiosk:
                heard.began_after = self.latest
            heard.participant = began.participant
            heard.session = replace(session_view(began.session, began.participant, []), stored=stored)
            self.note(station, "session_began")
            heard.session_event = self.latest

    def _end_trial(self, station: str, heard: _Station, trial: TrialRecord) -> None:
        view = trial_view(trial)
        heard.session = heard.session and replace(heard.session, trials=[*heard.session.trials, view])
        solved = trial.outcome not in ("aborted", "interrupted")
        if solved and heard.picture and heard.picture.trial.id == trial.id:
            elapsed_s = trial.response_time_s or time.monotonic() - heard.onset_s
            heard.picture = replace(heard.picture, trial=view, solved=True, elapsed_s=elapsed_s)
            shown = self._lab.controller.settings.trial_in(trial.condition).recorded
            heard.solution_ends_s = time.monotonic() + shown.feedback_s
        else:
            heard.picture = None
        self.note(station, "trial_ended", trial=view if _stored(heard) else None)
        if not trial.timing_ok:
            topic, text = trial_fault(trial.position, trial.pair, trial.outcome, trial.timing_notes)
            if _stored(heard):  # the alert itself comes from the record, where a late result can mend it
                self.note(station, "alert", text=text)
            else:
                self._alert(station, heard, topic, text)

    def _alert(self, station: str, heard: _Station, topic: str, text: str) -> None:
        session = heard.session if heard.session and not heard.session.ending else None
        at_intake = not heard.session and (own := self._lab.stations.get(station)) and own.state == "intake"
        named = heard.participant if at_intake or (session and session.stored) else ""
        self._alerts.add(station, session.id if session and session.stored else "", named, topic, text)
        self.note(station, "alert", text=text)


def _with_record(station: StationView, recorded: SessionView | None) -> StationView:
    heard = station.session
    if recorded is None or (heard.id != recorded.id if heard else station.participant):
        return station
    trials, ending = recorded.trials, heard.ending if heard else recorded.ending
    if heard and not ending and trials and trials[-1].outcome == "interrupted" and trials[-1] not in heard.trials:
        trials = trials[:-1]  # it is running
    return replace(station, participant=recorded.participant, session=replace(recorded, trials=trials, ending=ending))


def _stored(heard: _Station) -> bool:
    """How a visitor who keeps nothing did stays out of the events too."""
    return heard.session is None or heard.session.stored
