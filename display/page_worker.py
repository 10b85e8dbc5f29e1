"""Draws screens in a process that lives only between trials.

Typesetting holds on to 60 MB of fonts and caches, and twice that in Chinese, which no trial needs.
"""

import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any, cast

from ..protocol.messages import Screen
from .handoff import Target


class PageWorker:
    """The functions of `screens`. The first call after a rest takes about a quarter of a second more."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._banner: dict[tuple[str, int], tuple[bytes, int, int]] = {}

    def render_screen(self, screen: Screen, width: int, height: int) -> tuple[bytes, tuple[Target, ...]]:
        return cast(tuple[bytes, tuple[Target, ...]], self._ask("render_screen", screen, width, height))

    def render_banner(self, text: str, width: int) -> tuple[bytes, int, int]:
        if (text, width) not in self._banner:  # every trial of a session asks for the same one
            self._banner = {(text, width): self._ask("render_banner", text, width)}
        return self._banner[text, width]

    def rest(self) -> None:
        """Give the memory back. The process also ends by itself when this one does."""
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _ask(self, *request: object) -> Any:
        if self._process is None or self._process.poll() is not None:
            self.rest()
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(pickle.dumps(request))
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            self.rest()
            raise ChildProcessError("The process that draws the screens ended before it had answered") from error


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the display decides when to stop
    from . import screens

    with suppress(EOFError, BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as answers:
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(screens, name)(*arguments), answers)
            answers.flush()


if __name__ == "__main__":
    _work()
