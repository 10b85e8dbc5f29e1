"""The controller's end of the picture editor. It only passes bytes to and from a process that does the work.

That process stays between requests, since it holds the selection model, and leaves when it has been idle for a while.
All else that it knows is in files, so a new one carries on.
"""

import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import msgspec
from msgspec import Struct

from ..controller.lab import Lab
from ..controller.study.settings import Settings
from ..errors import UserError
from .jobs import start_worker

ACTIONS = ("pairs", "open", "open-pair", "prepare", "select", "make", "add", "save-mask")
MAX_UPLOAD_BYTES = 30_000_000
IDLE_S = 600.0
MAX_WAITING = 4  # requests; each holds one of the server's threads, which the stations need too


class Setup(Struct, frozen=True, kw_only=True):
    """`in_use` has the fingerprints of the pairs on which the running lab can collect real data."""

    study: str
    settings: Settings
    in_use: list[str]
    scratch: str


def send(pipe: IO[bytes], word: str, body: bytes) -> None:
    pipe.writelines([f"{word} {len(body)}\n".encode(), body])
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[str, bytes]:
    word, _, length = pipe.readline().decode().partition(" ")
    if not length or len(body := pipe.read(int(length))) < int(length):
        raise EOFError
    return word, body


class Editor:
    def __init__(self, lab: Lab) -> None:
        self._study = lab.study
        self._in_use = [each.fingerprint for each in lab.study.stimuli()] if lab.mode == "real" else []
        self._scratch: TemporaryDirectory[str] | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._idle: threading.Timer | None = None
        self._turn, self._starting = threading.Lock(), threading.Lock()
        self._places = threading.Semaphore(MAX_WAITING)
        self._closed = False

    def ask(self, action: str, request: bytes) -> bytes:
        """JSON in and out; `editor_worker` has the actions."""
        if not self._places.acquire(blocking=False):
            raise UserError("The editor is busy with other requests. Try again in a moment.")
        try:
            with self._turn:
                word, answer = self._exchange(action, request)
        finally:
            self._places.release()
        if word == "refused":
            raise UserError(answer.decode())
        return answer

    def picture(self, draft: str, name: str) -> Path:
        drafts = Path(self._scratch.name).glob("*/*.png") if self._scratch else ()
        if found := next((file for file in drafts if (file.parent.name, file.stem) == (draft, name)), None):
            return found
        raise UserError("That picture is no longer open. Open it again.")

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if self._process:
                self._process.kill()
        with self._turn:
            self._stop()
            if self._scratch:
                self._scratch.cleanup()

    def _exchange(self, action: str, request: bytes) -> tuple[str, bytes]:
        try:
            process = self._process if self._process and self._process.poll() is None else self._start()
            assert process.stdin and process.stdout
            send(process.stdin, action, request)
            answer = receive(process.stdout)
        except (OSError, EOFError):
            self._stop()
            raise UserError("The editor stopped; the controller's log may say why. Try again.") from None
        self._leave_after(IDLE_S)
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        self._stop()
        with self._starting:
            if self._closed:
                raise UserError("The console is stopping.")
            self._scratch = self._scratch or TemporaryDirectory(prefix="flickerlab-editor-")
            self._process = process = start_worker("editor_worker", stderr=None)
        study = self._study
        setup = Setup(study=str(study.folder), settings=study.settings, in_use=self._in_use, scratch=self._scratch.name)
        assert process.stdin
        send(process.stdin, "setup", msgspec.json.encode(setup))
        return process

    def _leave_after(self, idle_s: float) -> None:
        def leave() -> None:
            with self._turn:
                if self._idle is timer:
                    self._stop()

        if self._idle:
            self._idle.cancel()
        self._idle = timer = threading.Timer(idle_s, leave)
        timer.daemon = True
        timer.start()

    def _stop(self) -> None:
        if self._idle:
            self._idle.cancel()
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()
