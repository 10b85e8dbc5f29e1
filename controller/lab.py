"""One controller keeping several stations at work, each on a thread of its own, on a shared schedule."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Literal, Self

from ..errors import UserError
from ..progress import Progress, silent
from ..protocol.messages import StationInfo
from .controller import Controller
from .events import Alert, SessionBegan, SessionEvent, tell
from .procedures.kiosk import attract_page
from .procedures.steps import page
from .session.conductor import Conductor, SessionOver
from .session.visits import Kiosk
from .stations.station import Station
from .storage.records import Mode, SessionRecord, Venue
from .study import Study

LOCAL = "local"
RETRY_S = 1.0
VISITORS_AGES = (None, 3, 5, 9)  # one in each group of the gaze search
# A station's thread gives way at each socket call and commit. Beside a refit, it would lose the usual 5 ms at each.
SWITCH_INTERVAL_S = 0.0002

State = Literal["offline", "idle", "intake", "running", "paused"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Request:
    participant: str
    age: float | None
    mode: Mode
    answers: Mapping[str, str]
    confirm_age: bool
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
        self._conductor: Conductor | None = None
        self._busy = False
        self._lock = threading.Lock()
        self._requests: SimpleQueue[_Request] = SimpleQueue()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def linked(self) -> bool:
        return bool((conductor := self._conductor) and conductor.station.linked)

    @property
    def state(self) -> State:
        """`paused` holds from the order on, though a running trial goes to its end."""
        conductor = self._conductor
        if conductor is None or not (self._busy or self.linked):
            return "offline"
        if not self._busy:
            return "idle"
        return "paused" if conductor.orders.pause else "running" if self.session else "intake"

    def wait_until_idle(self, timeout_s: float = 60) -> None:
        """Until it has connected, or its session is over."""
        deadline_s = time.monotonic() + timeout_s
        while self.state != "idle":
            if time.monotonic() > deadline_s or not (self._thread and self._thread.is_alive()):
                raise UserError(f"{self.name} is still {self.state}. {self.problem}".strip())
            time.sleep(0.02)

    def reconnect(self) -> None:
        """Try again, if the station has been given up."""
        with self._lock:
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
    ) -> None:
        """Begin a session. Returns once nothing can refuse it, and raises `UserError` if something does."""
        if self._lab.kiosk:
            raise UserError(f"{self.name} is a kiosk, whose visitors start their own sessions.")
        with self._lock:
            if (conductor := self._conductor) is None or self.state != "idle":
                raise UserError(
                    f"{self.name} is {self.state}, and only an idle station can start. {self.problem}".strip()
                )
            self._busy = True
            request = _Request(participant, age, mode or self._lab.mode, answers or {}, confirm_age)
            self._requests.put(request)
            conductor.station.wake()
        request.accepted.result()

    def pause(self) -> None:
        self._order(pause=True)

    def resume(self) -> None:
        self._order(pause=False)

    def skip(self) -> None:
        self._order(skip=True)

    def stop(self) -> None:
        self._order(stop=True)

    def _order(self, **orders: bool) -> None:
        if not (self._busy and (conductor := self._conductor)):
            raise UserError(f"{self.name} has no session.")
        conductor.order(**orders)

    def _work(self) -> None:
        while not self._closing.is_set():
            try:
                with self._connect() as station:
                    self._serve(self._lab.controller.conductor(station, self._lab.mode))
            except UserError as error:
                self._trouble(str(error))
            except Exception as error:  # one station's fault must not pass unnoticed, nor stop the others
                log.exception("The station %s failed.", self.name)
                self._trouble(f"{self.name} failed: {error!r}")
            finally:
                with self._lock:
                    self._conductor, self.session, self._busy = None, None, False
                    while not self._requests.empty():
                        self._requests.get().accepted.set_exception(UserError(f"{self.name} went offline."))
            if not self._retry:
                return
            self._closing.wait(RETRY_S)

    def _serve(self, conductor: Conductor) -> None:
        conductor.followers.append(self._hear)
        kiosk = Kiosk(self._lab.controller, conductor) if self._lab.kiosk else None
        if kiosk:  # before the last problem is forgotten, so that one which lasts is reported once
            self._lab.controller.require_ready(conductor)
        self._conductor, self.problem = conductor, ""
        settings = self._lab.controller.settings
        waiting = page(title=settings.text.waiting_title, body=settings.text.waiting, answerable=False)
        while not self._closing.is_set():
            self.info, conductor.mode = conductor.station.info, self._lab.mode
            conductor.clear()
            with suppress(SessionOver):
                conductor.show(
                    attract_page(settings) if kiosk else waiting,
                    until=lambda: self._closing.is_set() or not self._requests.empty(),
                )
                if not self._closing.is_set():
                    self._attend(kiosk.visit if kiosk else partial(self._run, conductor, self._requests.get()))

    def _attend(self, sitting: Callable[[], None]) -> None:
        self._busy = True
        try:
            sitting()
        except UserError as error:
            self._trouble(str(error))
        finally:
            self._busy, self.session = False, None

    def _run(self, conductor: Conductor, request: _Request) -> None:
        controller, conductor.mode = self._lab.controller, request.mode
        try:
            vetted = controller.vet(conductor, request.participant, request.age, request.answers, request.confirm_age)
        except Exception as error:
            self._busy = False
            request.accepted.set_exception(error)
            return
        self.problem = ""
        request.accepted.set_result(None)
        controller.admit(conductor, *vetted).run()

    def _hear(self, event: SessionEvent) -> None:
        if isinstance(event, SessionBegan):
            self.session = event.session
        self._lab.tell(self.name, event)

    def _trouble(self, text: str) -> None:
        if text != self.problem:
            self.problem = text
            self._lab.tell(self.name, Alert(text))

    def _close(self) -> None:
        """Keep ordering a stop, since the station's own thread clears it between sessions."""
        self._closing.set()
        while self._thread and self._thread.is_alive():
            if conductor := self._conductor:
                conductor.order(stop=True)
            self._thread.join(0.05)


class Lab:
    """A context manager over the paired stations named, or without that list over a display on this machine."""

    def __init__(
        self,
        study: Study,
        stations: Sequence[str] | None = None,
        *,
        kiosk: bool = False,
        mode: Mode = "real",
        screen: int | None = None,
        windowed: bool = False,
        env: Mapping[str, str] | None = None,
        progress: Progress = silent,
    ) -> None:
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

    def follow(self, follower: Callable[[str, SessionEvent], None]) -> None:
        """Have `follower` called with a station's name and each event. It runs on other threads, and must be quick."""
        self._followers.append(follower)

    def tell(self, name: str, event: SessionEvent) -> None:
        tell((partial(follower, name) for follower in self._followers), event)

    def _close(self) -> None:
        for station in self.stations.values():
            station._closing.set()
        for station in self.stations.values():
            station._close()
