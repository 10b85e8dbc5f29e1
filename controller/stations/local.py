"""A display on this machine, started for one controller and started again if it dies."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from ...display.agent.picture_store import new_pixel_folder, remove_pixel_folders
from ...display.own_server import server_if_wanted
from ...errors import UserError
from ...protocol.keys import KeyPair
from ...protocol.sockets import Dialler
from .connection import Connection
from .station import Station

START_TIMEOUT_S = 60.0
FROZEN_AFTER_S = 15.0
_MAX_FAILED_STARTS = 3
_MAX_LOG_BYTES = 1_000_000


def local_station(
    state_folder: Path,
    *,
    store_id: str,
    screen: int | str | None = None,
    windowed: bool = False,
    kiosk: bool = False,
    env: Mapping[str, str] | None = None,
) -> "LocalStation":
    """Start a display and return at once. `env` is laid over this process's environment.

    If it cannot start, now or after a crash, `wait_ready` or `receive` raises UserError in the display's words.
    """
    orders = {"state_folder": str(state_folder.resolve()), "screen": screen, "windowed": windowed, "kiosk": kiosk}
    return LocalStation(LocalConnection(state_folder, orders, {**os.environ, **(env or {})}, store_id))


class _Process:
    """One run of `python -m flickerlab.display`. `news` ends with ("ended", "") once both its processes have gone."""

    def __init__(self, orders: Mapping[str, object], env: Mapping[str, str], log: Path, ring: Callable[[], None]):
        self.news: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
        log.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with log.open("wb" if log.exists() and log.stat().st_size > _MAX_LOG_BYTES else "ab") as errors:
            # Apart from the terminal, so that Ctrl-C reaches only the controller, which then stops the display.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "flickerlab.display"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=env,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._write(json.dumps(orders).encode() + b"\n")
        self._reader = threading.Thread(target=self._read, args=(ring,), daemon=True)
        self._reader.start()

    def stop(self) -> bool:
        """Whether it went of its own accord."""
        self._write(b"!")
        self._reader.join(timeout=6)
        willing = not self._reader.is_alive()
        self.kill()
        self._reader.join()
        self.process.wait()
        assert self.process.stdin
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        return willing

    def kill(self) -> None:
        if not self._reader.is_alive():
            return
        if sys.platform == "win32":
            self.process.kill()
        else:  # the process is not yet waited for, so the group's id is still its own
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def _write(self, data: bytes) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError, ValueError):  # it has gone, or been stopped before
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def _read(self, ring: Callable[[], None]) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                if line.startswith((b"flickerlab address ", b"flickerlab error ")):
                    _, kind, text = line.decode().split(" ", 2)
                    self.news.put((kind, json.loads(text)))
                    ring()
        self.news.put(("ended", ""))
        ring()


class LocalStation(Station):
    """Closing it stops the display. A running trial is then saved as `aborted`, for this store's next controller."""

    _connection: "LocalConnection"

    @property
    def pid(self) -> int:
        """The window process. The agent is its only child."""
        return self._connection.pid


class LocalConnection(Connection):
    def __init__(self, state_folder: Path, orders: Mapping[str, object], env: Mapping[str, str], store_id: str) -> None:
        super().__init__(store_id)
        self._server = contextlib.ExitStack()  # outlives a display that is started again
        self._state_folder, self._orders = state_folder, orders
        self._env = {**env, **self._server.enter_context(server_if_wanted())}
        self._log = state_folder / "display.log"
        self._failed_starts = 0
        self._start()

    def _shut(self) -> None:
        try:
            super()._shut()
        finally:
            self._display.stop()
            self._server.close()
            remove_pixel_folders(self._state_folder)

    def _start(self) -> None:
        self._keys, display = KeyPair.generate(), KeyPair.generate()
        self._server_key = display.public
        keys = {"public": display.public, "secret": display.secret, "controller": self._keys.public}
        self.pixel_folder = new_pixel_folder(self._state_folder)
        orders = {**self._orders, "keys": keys, "pixel_folder": str(self.pixel_folder)}
        self._display = _Process(orders, self._env, self._log, self.wake)
        self.pid = self._display.process.pid
        self._failed_starts += 1  # until it greets us
        self._timeout_s, self._turned_s = START_TIMEOUT_S, time.monotonic()

    def _supervise(self) -> None:
        now = time.monotonic()
        if self.linked:
            self._failed_starts, self._timeout_s = 0, FROZEN_AFTER_S
        self._timeout_s -= min(now - self._turned_s, 1)  # time in which this process stood still does not count
        self._turned_s = now
        if self._timeout_s < 0:
            self._display.kill()
        while not self._display.news.empty():
            match self._display.news.get():
                case "address", address:
                    self._dialler = Dialler(address, server_key=self._server_key, keys=self._keys, now=now, local=True)
                    self._turn()
                case "error", text:
                    raise UserError(text)
                case _:
                    self._restart()

    def _restart(self) -> None:
        self._display.stop()
        if self._dialler:
            self._wait(0.05)  # for its last words, which may be a result
            self._turn()
            self._dialler.close()
            self._dialler = None
        if self._end.link_id:
            self._end.start_over(time.monotonic())
            self._forget_link("The display has stopped.")
        if self._display.process.returncode == 0:  # on purpose, by the quit chord or the close button
            raise UserError("The display was closed.")
        if not self._state_folder.is_dir():
            raise UserError(f"The display has stopped, and {self._state_folder} has been moved or renamed.")
        if self._failed_starts >= _MAX_FAILED_STARTS:
            last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2] or "it says nothing"
            raise UserError(f"The display keeps failing to start ({last_words}). See {self._log}.")
        self._start()
