"""What each station is doing now, pieced together from its events."""

import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from ..controller.events import Alert, ScreenShown, SessionBegan, SessionEnded, SessionEvent, TrialBegan, TrialEnded
from ..controller.lab import Lab, LabStation
from ..controller.storage.records import TrialRecord, new_id, now
from ..protocol.messages import Screen
from .browsing import session_view, trial_view
from .views import AlertView, Event, EventKind, PictureView, SessionView, State, StationView

KEPT_EVENTS = 5000
KEPT_ALERTS = 50


@dataclass
class _Post:
    """One station's part of the picture."""

    participant: str = ""
    began_after: int = 0
    session: SessionView | None = None
    session_event: int = 0
    page: Screen | None = None
    picture: PictureView | None = None
    onset_s: float = 0.0
    solution_ends_s: float = 0.0


class Watch:
    """Follows a lab from the stations' threads, and is read from the server's."""

    def __init__(self, lab: Lab) -> None:
        self.latest = 0
        self._lab = lab
        self._life = new_id()
        self._revision = 0
        self._lock = threading.RLock()
        self._posts: defaultdict[str, _Post] = defaultdict(_Post)
        self._events: deque[Event] = deque()
        self._oldest = 1
        self._alerts: dict[tuple[str, str], AlertView] = {}
        lab.follow(self._hear)

    def state(self, after: int | None = None) -> State:
        """With `after`, also the events since that one."""
        with self._lock:
            return State(
                life=self._life,
                latest=self.latest,
                oldest=self._oldest,
                revision=self._revision,
                stations=[self.station(each) for each in self._lab.stations.values()],
                alerts=list(reversed(self._alerts.values())),
                events=[] if after is None else [each for each in self._events if each.number > after],
            )

    def station(self, station: LabStation) -> StationView:
        with self._lock:
            post, state, now_s = self._posts[station.name], station.state, time.monotonic()
            picture = None if state == "offline" else post.picture
            if picture and not picture.solved:
                picture = replace(picture, elapsed_s=now_s - post.onset_s)
            elif post.page and now_s >= post.solution_ends_s:  # a page waits behind a solution
                picture = None
            return StationView(
                name=station.name,
                state=state,
                linked=station.linked,
                problem=station.problem,
                info=station.info,
                participant=post.participant,
                began_after=post.began_after,
                session=post.session,
                page=None if picture or state == "offline" else post.page,
                picture=picture,
            )

    def started(self, station: str, participant: str, *, after: int) -> None:
        """A start was accepted. Its session may have begun already, or may wait for the intake."""
        with self._lock:
            post = self._posts[station]
            post.began_after = after
            if post.session_event <= after:
                post.participant, post.session = participant, None

    def note(self, station: str, kind: EventKind, **more: Any) -> None:
        with self._lock:
            self.latest += 1
            who = self._posts[station].participant
            self._events.append(
                Event(number=self.latest, at=now(), station=station, kind=kind, participant=who, **more)
            )
            if len(self._events) > KEPT_EVENTS:
                self._oldest = self._events.popleft().number + 1

    def dismiss(self, number: int) -> None:
        with self._lock:
            self._alerts = {key: alert for key, alert in self._alerts.items() if alert.number != number}

    def revised(self) -> None:
        with self._lock:
            self._revision += 1

    def set_notes(self, session: str, notes: str) -> None:
        with self._lock:
            for post in self._posts.values():
                if post.session and post.session.id == session:
                    post.session = replace(post.session, notes=notes)

    def participants(self) -> set[str]:
        """Those of whom something is kept."""
        with self._lock:
            holders: list[Event | _Post] = [*self._events, *self._posts.values()]
            return {each.participant for each in holders if each.participant}

    def forget(self, participant: str) -> None:
        """Keep nothing in memory of one who has withdrawn."""
        with self._lock:
            theirs = {each.number for each in self._events if each.participant == participant}
            self._events = deque(each for each in self._events if each.number not in theirs)
            self._alerts = {key: alert for key, alert in self._alerts.items() if alert.number not in theirs}
            for post in self._posts.values():
                if post.participant == participant:
                    post.participant, post.session, post.picture = "", None, None

    def _hear(self, station: str, event: SessionEvent) -> None:
        if isinstance(event, SessionBegan):
            self._begin(station, event)
            return
        with self._lock:
            post = self._posts[station]
            match event:
                case ScreenShown(screen):
                    post.page = screen
                    if post.picture and not post.picture.solved:
                        post.picture = None
                    self.note(station, "page", text=screen.title if _stored(post) else "")
                case TrialBegan(trial, stimulus):
                    post.page, post.onset_s = None, time.monotonic()
                    post.picture = PictureView(
                        trial=trial_view(trial),
                        solved=False,
                        elapsed_s=0,
                        width=stimulus.width,
                        height=stimulus.height,
                        box=stimulus.region.box,
                    )
                    self.note(station, "trial_began", trial=post.picture.trial if _stored(post) else None)
                case TrialEnded(trial):
                    self._end_trial(station, post, trial)
                case SessionEnded(_, ending):
                    post.session = post.session and replace(post.session, ending=ending)
                    self.revised()
                    self.note(station, "session_ended", text=ending)
                case Alert(text):
                    self._alert(station, text, text)

    def _begin(self, station: str, began: SessionBegan) -> None:
        stored = bool(self._lab.controller.store.value("SELECT 1 FROM sessions WHERE id = ?", began.session.id))
        with self._lock:
            post = self._posts[station]
            if self._lab.kiosk:
                post.began_after = self.latest
            post.participant = began.participant
            post.session = replace(session_view(began.session, began.participant, []), stored=stored)
            self.revised()
            self.note(station, "session_began")
            post.session_event = self.latest

    def _end_trial(self, station: str, post: _Post, trial: TrialRecord) -> None:
        view = trial_view(trial)
        post.session = post.session and replace(post.session, trials=[*post.session.trials, view])
        solved = trial.outcome in ("hit", "miss", "timeout")
        if solved and post.picture and post.picture.trial.id == trial.id:
            elapsed_s = trial.response_time_s or time.monotonic() - post.onset_s
            post.picture = replace(post.picture, trial=view, solved=True, elapsed_s=elapsed_s)
            post.solution_ends_s = time.monotonic() + self._lab.controller.settings.trial.solution_s
        else:
            post.picture = None
        self.revised()
        self.note(station, "trial_ended", trial=view if _stored(post) else None)
        if trial.outcome == "interrupted":
            self._alert(station, trial.id, f"Trial {trial.position} ({trial.pair}) was interrupted, and has no result.")
        elif not trial.timing_ok:
            text = f"Bad timing in trial {trial.position} ({trial.pair}): {trial.timing_notes}."
            self._alert(station, f"timing {trial.session}", text)

    def _alert(self, station: str, subject: str, text: str) -> None:
        """Alerts on one subject are counted under the latest, so that one fault does not bury the others."""
        self.note(station, "alert", text=text)
        earlier = self._alerts.pop((station, subject), None)
        count = earlier.count + 1 if earlier else 1
        self._alerts[station, subject] = AlertView(
            number=self.latest, at=now(), station=station, text=text, count=count
        )
        if len(self._alerts) > KEPT_ALERTS:
            del self._alerts[next(iter(self._alerts))]


def _stored(post: _Post) -> bool:
    """How a visitor who keeps nothing did stays out of the events too."""
    return post.session is None or post.session.stored
