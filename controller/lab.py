"""One controller keeping several stations at work, each on a thread of its own, on a shared schedule."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Self

from ..errors import UserError
from ..progress import Progress, silent
from ..protocol.messages import Answered, StationInfo
from .controller import Controller
from .events import Alert, SessionBegan, SessionEvent, tell
from .procedures.pages import waiting
from .procedures.steps import Idle, only
from .session.actions import Order
from .session.loop import StationLoop
from .session.machine import Stopped
from .session.peers import Peers
from .session.visits import Kiosk
from .stations.station import Station
from .storage.records import Mode, SessionRecord, Venue
from .study import Study
from .study.languages import languages

LOCAL = "local"
RETRY_S = 1.0
RECHECK_S, REMEASURE_S = 5.0, 60.0  # at a kiosk that cannot run
VISITORS_AGES = (None, 3, 5, 9)  # one in each group of the gaze search
# A station's thread gives way at each socket call and commit. Beside a refit, it would lose the usual 5 ms at each.
SWITCH_INTERVAL_S = 0.0002

StationState = Literal["offline", "idle", "intake", "running", "paused"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Request:
    participant: str
    age: float | None
    mode: Mode
    answers: Mapping[str, str]
    confirm_age: bool
    group: str | None
    accepted: Future[None] = field(default_factory=Future)


class LabStation:
    """A station under a `Lab`. Every method may be called from any thread.

    `problem` says why it is offline, or why the last session could not run.
    """

    def __init__(self, lab: "Lab", name: str, connect: Callable[[], Station], *, retry: bool) -> None:
        self.name = name
        self.info: StationInfo | None = None
        self.problem = "It is starting."
        self.session: SessionRecord | None = None
        self._lab, self._connect, self._retry = lab, connect, retry
        self._lock = threading.RLock()  # over the next three, so that `state` agrees with the order of the inbox
        self._loop: StationLoop | None = None
        self._activity: Literal["idle", "busy", "paused"] = "idle"
        self._request: _Request | None = None
        self._shut = False  # a kiosk that tells visitors that it cannot run
        self._again = False  # it is to connect afresh
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def linked(self) -> bool:
        return bool((loop := self._loop) and loop.station.linked)

    @property
    def state(self) -> StationState:
        """`paused` holds from the order on, though a running trial goes to its end."""
        with self._lock:
            if self._activity == "busy":
                return "running" if self.session else "intake"
            return self._activity if self._activity == "paused" or (self.linked and not self._shut) else "offline"

    def wait_until_idle(self, timeout_s: float = 60) -> None:
        """Until it has connected, or its session is over."""
        deadline_s = time.monotonic() + timeout_s
        while self.state != "idle":
            if time.monotonic() > deadline_s or not (self._thread and self._thread.is_alive()):
                raise UserError(f"{self.name} is still {self.state}. {self.problem}".strip())
            time.sleep(0.02)

    def reconnect(self) -> None:
        """Try again, if the station has been given up or is a kiosk that cannot run."""
        with self._lock:
            self._again = self._shut
            if not (self._thread and self._thread.is_alive()) and not self._closing.is_set():
                self._thread = threading.Thread(target=self._work, name=f"station {self.name}", daemon=True)
                self._thread.start()

    def start(
        self,
        participant: str,
        *,
        age: float | None = None,
        mode: Mode | None = None,
        answers: Mapping[str, str] | None = None,
        confirm_age: bool = False,
        group: str | None = None,
    ) -> None:
        """Begin a session. Returns once nothing can refuse it, and raises `UserError` if something does."""
        if self._lab.kiosk:
            raise UserError(f"{self.name} is a kiosk, whose visitors start their own sessions.")
        request = _Request(participant, age, mode or self._lab.mode, answers or {}, confirm_age, group)
        with self._lock:
            if self._loop is None or self.state != "idle":
                raise UserError(
                    f"{self.name} is {self.state}, and only an idle station can start. {self.problem}".strip()
                )
            self._activity, self._request = "busy", request
            self._loop.interrupt(request)
        request.accepted.result()

    def pause(self) -> None:
        self._order(Order.PAUSE)

    def resume(self) -> None:
        self._order(Order.RESUME)

    def skip(self) -> None:
        self._order(Order.SKIP)

    def stop(self) -> None:
        self._order(Order.STOP)

    def _order(self, order: Order) -> None:
        with self._lock:
            if self._loop is None or self._activity == "idle":
                raise UserError(f"{self.name} has no session.")
            if order in (Order.PAUSE, Order.RESUME):
                self._activity = "paused" if order is Order.PAUSE else "busy"
            self._loop.order(order)

    def _work(self) -> None:
        while not self._closing.is_set():
            try:
                with self._connect() as station:
                    self._serve(self._lab.controller.loop(station, self._lab.mode))
            except UserError as error:
                self._trouble(str(error))
            except Exception as error:  # one station's fault must not pass unnoticed, nor stop the others
                log.exception("The station %s failed.", self.name)
                self._trouble(f"{self.name} failed: {error!r}")
            finally:
                with self._lock:
                    self._loop = None
                    self._become_idle(UserError(f"{self.name} went offline."))
            again, self._again, self._shut = self._again, False, False
            if not (self._retry or again):
                return
            self._closing.wait(RETRY_S)

    def _serve(self, loop: StationLoop) -> None:
        controller = self._lab.controller
        loop.followers.append(self._hear)
        kiosk = Kiosk(controller, loop, self._lab.peers) if self._lab.kiosk else None
        with self._lock:
            self._loop, self.info, self._shut = loop, loop.station.info, bool(kiosk)
            self.problem = self.problem if kiosk else ""  # so that one which lasts is reported once
        remeasure_s = time.monotonic() + REMEASURE_S
        while not self._closing.is_set():
            if kiosk and not self._can_run(kiosk):
                unlocked = not loop.station.info.vsync_locked
                if self._again or (unlocked and self._retry and time.monotonic() > remeasure_s):
                    return  # a display measures its screen again when it is greeted
                continue
            loop.open_sitting(self._lab.mode)
            wanted: Any = kiosk.attract() if kiosk else loop.run(only(Idle(waiting(controller.settings))))
            self.info, refusal = loop.station.info, None
            if self._closing.is_set() or wanted is None or (isinstance(wanted, Answered) and wanted.how == "stopped"):
                continue
            try:
                if kiosk:
                    with self._lock:
                        self._activity = "busy"
                    kiosk.visit(wanted.value)
                else:
                    refusal = self._sit(loop, wanted)
            except Stopped:
                pass
            except UserError as error:
                self._trouble(str(error))
            self._become_idle(refusal)

    def _can_run(self, kiosk: Kiosk) -> bool:
        """If not, visitors are told so for a while."""
        try:
            kiosk.require_ready()
        except UserError as error:
            self._shut = True
            self._trouble(str(error))
            kiosk.stay_closed(RECHECK_S)
            return False
        self.problem = "" if self._shut else self.problem
        self._shut = self._again = False
        return True

    def _sit(self, loop: StationLoop, request: _Request) -> Exception | None:
        """Returns why the request was refused, if it was."""
        controller = self._lab.controller
        loop.open_sitting(request.mode)
        try:
            applicant = controller.admission.vet(
                request.participant,
                request.age,
                request.answers,
                request.mode,
                confirm_age=request.confirm_age,
                group=request.group,
            )
            controller.require_ready(loop)
        except Exception as error:
            return error
        self.problem = ""
        request.accepted.set_result(None)
        controller.admit(loop, applicant).run()
        return None

    def _become_idle(self, refusal: Exception | None) -> None:
        with self._lock:
            request, self._request, self._activity, self.session = self._request, None, "idle", None
            if request and not request.accepted.done():
                request.accepted.set_exception(refusal)

    def _hear(self, event: SessionEvent) -> None:
        if isinstance(event, SessionBegan):
            self.session = event.session
        self._lab.tell(self.name, event)

    def _trouble(self, text: str) -> None:
        if text != self.problem:
            self.problem = text
            self._lab.tell(self.name, Alert(text))

    def _begin_closing(self) -> None:
        with self._lock:
            self._closing.set()
            if self._loop:
                self._loop.order(Order.STOP)


class Lab:
    """A context manager over the paired stations named, or without that list over a display on this machine."""

    def __init__(
        self,
        study: Study,
        stations: Sequence[str] | None = None,
        *,
        kiosk: bool = False,
        mode: Mode = "real",
        screen: int | str | None = None,
        windowed: bool = False,
        env: Mapping[str, str] | None = None,
        progress: Progress = silent,
    ) -> None:
        if kiosk:
            languages(study.settings)  # raises for words that are missing
        study.stimuli(progress)
        self._progress = progress
        self.study, self.kiosk, self.mode = study, kiosk, mode
        self.stations: dict[str, LabStation] = {}
        self._names = list(dict.fromkeys(stations or ()))
        self._local = stations is None
        self._connect = lambda name: self.controller.connect(name, screen=screen, windowed=windowed, env=env)
        self._followers: list[Callable[[str, SessionEvent], None]] = []

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            venue: Venue = "kiosk" if self.kiosk else "lab"
            self.controller = stack.enter_context(Controller(self.study, venue=venue, progress=self._progress))
            self.peers = Peers(self.controller.store, self.controller.settings.procedure)
            self.controller.prepare(VISITORS_AGES if self.kiosk else [None], many=True)
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_INTERVAL_S)
            stack.callback(self._close)
            for name in self._names:
                self.add(name, partial(self._connect, name))
            if self._local:
                # A local display restarts by itself after a crash, so its end is final: it was closed, or cannot run.
                self.add(LOCAL, partial(self._connect, None), retry=False)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def add(self, name: str, connect: Callable[[], Station], *, retry: bool = True) -> LabStation:
        if name in self.stations:
            raise UserError(f"The station {name} is in use here already.")
        station = LabStation(self, name, connect, retry=retry)
        self.stations = self.stations | {name: station}
        station.reconnect()
        return station

    def remove(self, name: str) -> None:
        """Let go of a station that has no session, so that another study can have it."""
        station = self.stations[name]
        with station._lock:
            if station.state not in ("idle", "offline"):
                raise UserError(f"{name} has a session; stop it first.")
            station._begin_closing()
        if station._thread:
            station._thread.join()
        self.stations = {key: each for key, each in self.stations.items() if key != name}

    def follow(self, follower: Callable[[str, SessionEvent], None]) -> None:
        """Have `follower` called with a station's name and each event. It runs on other threads, and must be quick."""
        self._followers.append(follower)

    def tell(self, name: str, event: SessionEvent) -> None:
        tell((partial(follower, name) for follower in self._followers), event)

    def _close(self) -> None:
        for station in self.stations.values():
            station._begin_closing()
        for station in self.stations.values():
            if station._thread:
                station._thread.join()
