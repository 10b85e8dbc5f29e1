"""Being the participant from outside: seeing the rig's screen and clicking on it."""

import subprocess
import time
from contextlib import contextmanager

import numpy as np
import psutil

from flickerlab.stimuli.reading.pictures import read_picture
from tests.studies import COMMAND


class Watcher:
    """Recognises a study's pictures by their exact pixels, in the middle of the screen."""

    def __init__(self, screen, study):
        self.screen = screen
        self.pictures = {
            (each.pair.name, which): read_picture(getattr(each.pair, which))
            for each in study.stimuli()
            for which in ("original", "changed")
        }

    def corner(self, picture):
        return (self.screen.width - picture.shape[1]) // 2, (self.screen.height - picture.shape[0]) // 2

    def showing(self):
        """(pair, "original" or "changed"), or None for anything else, an outlined solution included."""
        shot = self.screen.screenshot()
        for key, picture in self.pictures.items():
            x, y = self.corner(picture)
            if np.array_equal(shot[y : y + picture.shape[0], x : x + picture.shape[1]], picture):
                return key
        return None

    def await_trial(self, other_than=(), timeout_s=60):
        """Press Space through any pages until a new pair has shown both pictures; return the pair and the first."""
        first = None
        deadline_s = time.monotonic() + timeout_s
        while time.monotonic() < deadline_s:
            seen = self.showing()
            if seen and seen[0] not in other_than:
                if first and first[0] == seen[0] and first != seen:
                    return first
                first = seen
            elif not seen:
                self.screen.press("space")
            time.sleep(0.02)
        raise TimeoutError("no trial began")

    def click(self, pair, x, y):
        left, top = self.corner(self.pictures[pair, "original"])
        return self.screen.click(left + x, top + y)

    def see_out(self, process, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while process.poll() is None and time.monotonic() < deadline_s:
            self.screen.press("space")
            time.sleep(0.1)
        assert process.wait(1) == 0, process.stderr.read()


@contextmanager
def running(screen, *arguments, command=COMMAND):
    """A flickerlab command on the rig, killed at the end with all that it started."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, *map(str, arguments)], env=screen.env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for each in (*psutil.Process(process.pid).children(recursive=True), process):
                    try:
                        each.kill()
                    except psutil.NoSuchProcess:
                        continue
