"""The agent process: the loop that feeds the agent from its socket, the window and the clock."""

import contextlib
import logging
import os
import shutil
import signal
import time
from collections.abc import Callable, Iterator
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path

import zmq
from filelock import FileLock, Timeout
from msgspec.structs import replace

from ...errors import UserError
from ...protocol import wire
from ...protocol.messages import Screen
from ...protocol.sockets import Listener
from ..options import DisplayOptions
from ..pages.worker import PageWorker
from ..pipe_messages import ORPHANED, Alive, Opened
from . import station_files
from .access import Access, OneController
from .commands import Agent
from .journal import Journal
from .markers import MarkerOutlet
from .picture_store import PictureStore, remove_pixel_folders
from .watchdog import notify

_TICK_S = 0.1
_PACKETS_PER_TICK = 1000
_REFUSAL_COST = 10  # in packets
_FLOODING = wire.Refused(reason="flooding", text="it reads at most 10,000 packets a second, or 1,000 that it refuses")
_TAKEOVER_S = 8.0
_WINDOW_GRACE_S = 4.0

log = logging.getLogger(__name__)


def run_agent(options: DisplayOptions, access: Access, folder: Path, window: Connection, lifeline: Connection) -> None:
    """Serve until the window closes. Raises UserError if the display cannot start."""
    options = replace(options, state_folder=options.state_folder.absolute())
    with contextlib.ExitStack() as stack:
        stack.enter_context(_locked(options.state_folder))
        remove_pixel_folders(options.state_folder)
        pictures = PictureStore(folder)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(contextlib.chdir(options.state_folder))  # which follows a study that is renamed meanwhile
        journal = Journal(Path("journal"))
        local = isinstance(access, OneController)
        try:
            listener = Listener(options.address, access.keys(), access.allowed(), local=local)
        except OSError as error:
            raise UserError(
                f"The display cannot listen on {options.address}: {error.strerror}. "
                "Choose another `listen` or `port` in station.toml."
            ) from error
        stack.callback(listener.close)
        access.listening(listener.address)
        markers = MarkerOutlet(options.name) if options.lsl else None

        def tell(message: object) -> None:
            with contextlib.suppress(ConnectionError):  # the loop finds the pipe closed, after reading what is in it
                window.send(message)
            if markers:
                markers.mark(message)  # it notes a trial's labels

        pages = PageWorker()
        stack.callback(pages.rest)
        pages.wake()  # it starts while the window measures the screen
        agent = Agent(
            journal,
            pictures,
            pages,
            idle=None if local else _idle_page(options),
            escape_quits=not (local or options.kiosk),
            tell=tell,
            send=listener.send,
            answer=lambda request: station_files.answer(request, options.state_folder),
            now=time.monotonic(),
            tracker=options.tracker,
            waiting_text=options.waiting_text,
        )

        def hear(message: object) -> None:
            agent.from_window(message, time.monotonic())
            if markers:
                markers.mark(message)
            if isinstance(message, Opened | Alive) and not local:  # a local one would speak for its controller's unit
                notify("READY=1" if isinstance(message, Opened) else "WATCHDOG=1")

        _Loop(agent, hear, listener, access, window, lifeline, options.state_folder / "takeover").run()
        agent.end(abort=False)
        agent.turn(time.monotonic())  # sends the last results
        journal.maintain(at_leisure=True)


def _idle_page(options: DisplayOptions) -> Screen:
    hint = "" if options.kiosk else "Escape closes the display."
    if options.waiting_text:
        return Screen(id="0" * 32, body=options.waiting_text)
    return Screen(id="0" * 32, title=options.name, body="This station is waiting for a study.", hint=hint)


@contextlib.contextmanager
def _locked(state_folder: Path) -> Iterator[None]:
    """Lock the folder. The `takeover` file asks a display that has lost its controller for good to make way."""
    state_folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock, request = FileLock(state_folder / "lock"), state_folder / "takeover"
    try:
        with contextlib.suppress(OSError):
            request.touch()
        lock.acquire(timeout=_TAKEOVER_S, poll_interval=0.02)
    except Timeout:
        raise UserError(f"Another display is using {state_folder}. Close it first.") from None
    finally:
        request.unlink(missing_ok=True)
    try:
        yield
    finally:
        lock.release()


class _Loop:
    def __init__(
        self,
        agent: Agent,
        hear: Callable[[object], None],
        listener: Listener,
        access: Access,
        window: Connection,
        lifeline: Connection,
        takeover: Path,
    ) -> None:
        self._agent, self._hear, self._listener, self._access = agent, hear, listener, access
        self._window, self._lifeline, self._takeover = window, lifeline, takeover
        self._window_pid = os.getppid()
        self._tick_due_s = 0.0
        self._packets_left = 0
        self._stop_asked = False
        self._stop_by_s: float | None = None

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._ask_stop)
        poller = zmq.Poller()
        for source in (self._listener.authenticator, self._window.fileno(), self._lifeline.fileno()):
            poller.register(source, zmq.POLLIN)
        if self._listener.door:
            poller.register(self._listener.door, zmq.POLLIN)
        while self._read_pipes():
            now = time.monotonic()
            if now >= self._tick_due_s and not self._tick(now):
                return
            self._read_network()
            self._agent.turn(time.monotonic())
            # A flood waits in its sender's own queue until the next tick, so it takes little time from the window.
            poller.register(self._listener.socket, zmq.POLLIN if self._packets_left else 0)
            poller.poll(max(1, round((self._tick_due_s - time.monotonic()) * 1000)))

    def _ask_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _read_pipes(self) -> bool:
        """False once the window has gone."""
        try:
            while self._window.poll():
                self._hear(self._window.recv())
            if self._lifeline.poll():
                if self._lifeline.recv_bytes() == ORPHANED:
                    self._agent.end(abort=False)
                else:
                    self._stop_asked, self._tick_due_s = True, 0.0
        except (EOFError, OSError):
            with contextlib.suppress(EOFError, OSError):  # a result may have come between the two pipes' polls
                while self._window.poll():
                    self._hear(self._window.recv())
            return False
        return True

    def _read_network(self) -> None:
        self._listener.authenticate()
        for arrival in islice(self._listener.receive(), 32 if self._packets_left else 0):
            taken = arrival is not None and self._agent.from_network(arrival, time.monotonic())
            self._packets_left = max(0, self._packets_left - (1 if taken else _REFUSAL_COST))
            if not self._packets_left:
                if arrival:
                    self._listener.send(arrival.route, wire.encode_packet(_FLOODING))
                return

    def _tick(self, now: float) -> bool:
        """False if the window had to be killed."""
        self._tick_due_s, self._packets_left = now + _TICK_S, _PACKETS_PER_TICK
        self._listener.allowed = self._access.allowed()
        self._agent.keep_only(self._listener.allowed)
        if self._stop_by_s is None and (self._stop_asked or (self._agent.ending and self._takeover.exists())):
            self._stop_by_s = now + _WINDOW_GRACE_S
            self._agent.end(abort=True)
        if self._stop_by_s is None or now < self._stop_by_s:
            return True
        log.warning("The window did not close when asked, and is being killed.")
        if os.getppid() == self._window_pid:
            os.kill(self._window_pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        return False
