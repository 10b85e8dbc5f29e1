"""Plays the agent to a real window process."""

import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from multiprocessing.connection import Connection

import numpy as np

from flickerlab.display.pipe_messages import Alive, Opened, Pixels, Play, Saved, Show
from flickerlab.protocol.instruments import Probe, Probed
from flickerlab.protocol.messages import Began, Button, Ended, Overlay, Screen, TrialResult
from tests.protocol import samples

TIMEOUT_S = 20
FIRST, SECOND, OUTLINE = DIGESTS = "a" * 64, "b" * 64, "c" * 64
PROGRAM = """
import sys
from multiprocessing.connection import Connection
from flickerlab.display.options import DisplayOptions
from flickerlab.display.window.loop import run_window
run_window(DisplayOptions(**{options!r}), Connection({descriptor}))
"""


def make_trial(**changes):
    pictures = {"first": FIRST, "second": SECOND, "outline": Overlay(digest=OUTLINE, x=0, y=0)}
    return samples.trial(**{"blank_ms": 80} | pictures | changes)


def make_screen(targets=(), **changes):
    buttons = tuple(Button(value=target.value, label=target.value) for target in targets)
    return Screen(id=uuid.uuid4().hex, buttons=buttons, **changes)


def flat(level, width=200, height=100, channels=3):
    return np.full((height, width, channels), level, np.uint8)


class Window:
    def __init__(self, process, pipe, folder):
        self.process, self.pipe, self._folder = process, pipe, folder
        self.info = self.expect(Opened).info

    def pixels(self, array):
        path = self._folder / uuid.uuid4().hex
        path.write_bytes(array.tobytes())
        return Pixels(path, array.shape[1], array.shape[0], "RGBA"[: array.shape[2]])

    def play(self, first=None, second=None, ring=None, strip=None, trial=None, **changes):
        trial = trial or make_trial(**changes)
        given = zip((first, second, ring), (flat(40), flat(220), flat(0, 4, 4, 4)), strict=True)
        pictures = [self.pixels(usual if array is None else array) for array, usual in given]
        self.pipe.send(
            Play(trial, dict(zip(DIGESTS, pictures, strict=True)), None if strip is None else self.pixels(strip))
        )
        return trial

    def begin(self, *pictures, **changes):
        self.play(*pictures, **changes)
        return self.expect(Began)

    def show(self, level, targets=(), **changes):
        screen = make_screen(targets, **changes)
        self.pipe.send(Show(screen, self.pixels(flat(level, self.info.width_px, self.info.height_px)), targets))
        return screen

    def finish(self):
        """Wait for the trial's result, and see the trial through to its end."""
        result = self.expect(TrialResult)
        self.pipe.send(Saved(result.trial_id))
        if not result.cut_short:
            self.expect(Ended)
        return result

    def next(self, timeout_s):
        deadline_s = time.monotonic() + timeout_s
        while self.pipe.poll(max(0, deadline_s - time.monotonic())):
            if not isinstance(message := self.pipe.recv(), Alive):
                return message
        return None

    def probe(self):
        """Returns once the loop has turned."""
        self.pipe.send(Probe(id=uuid.uuid4().hex))
        self.expect(Probed)

    def keeps_quiet(self, beats):
        """The loop turns for so many more heartbeats, half a second or more apart, and reports nothing."""
        self.probe()
        for _ in range(beats):
            assert self.pipe.poll(TIMEOUT_S) and self.pipe.recv() == Alive()

    def expect(self, kind):
        message = self.next(TIMEOUT_S)
        assert isinstance(message, kind), message
        return message


def start(env, descriptor, options, **how):
    program = PROGRAM.format(options=options, descriptor=descriptor)
    return subprocess.Popen([sys.executable, "-P", "-c", program], env=env, pass_fds=[descriptor], **how)


@contextmanager
def open_window(screen, folder, **options):
    ours, theirs = socket.socketpair()
    with theirs:
        process = start(screen.env, theirs.fileno(), options)
    with process, Connection(ours.detach()) as pipe:
        try:
            yield Window(process, pipe, folder)
        finally:
            process.kill()
