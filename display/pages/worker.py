"""Draws screens in a process that lives only between trials.

Typesetting holds on to 60 MB of fonts and caches, and twice that in Chinese, which no trial needs.
"""

import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from ...protocol.messages import Screen
from ..pipe_messages import Target


class PageWorker:
    """The functions of `drawing` and `typesetting`. The first call after a rest waits for the process to start."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._banner: dict[tuple[str, int], tuple[bytes, int, int]] = {}

    def render_screen(self, screen: Screen, width: int, height: int) -> tuple[bytes, tuple[Target, ...]]:
        return cast(tuple[bytes, tuple[Target, ...]], self._ask("render_screen", screen, width, height))

    def render_banner(self, text: str, width: int) -> tuple[bytes, int, int]:
        if (text, width) not in self._banner:  # every trial of a session asks for the same one
            self._banner = {(text, width): self._ask("render_banner", text, width)}
        return self._banner[text, width]

    def letter_without_font(self, text: str) -> str | None:
        return cast(str | None, self._ask("letter_without_font", text))

    def wake(self) -> "subprocess.Popen[bytes]":
        """Start the process unless it runs, and do not wait for it."""
        if self._process is None or self._process.poll() is not None:
            self.rest()
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return self._process

    def rest(self) -> None:
        """Give the memory back. The process also ends by itself when this one does."""
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _ask(self, *request: object) -> Any:
        process = self.wake()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps(request))
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            self.rest()
            raise ChildProcessError("The process that draws the screens ended before it had answered") from error


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the display decides when to stop
    from .drawing import render_banner, render_screen
    from .typesetting import compiler, letter_without_font

    jobs: dict[str, Callable[..., object]] = {
        job.__name__: job for job in (render_screen, render_banner, letter_without_font)
    }
    compiler()  # finds the fonts before they are asked for
    with suppress(EOFError, BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as answers:
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(jobs[name](*arguments), answers)
            answers.flush()


if __name__ == "__main__":
    _work()
