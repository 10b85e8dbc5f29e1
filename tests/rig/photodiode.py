"""A software photodiode: another process that looks at one pixel about 4,000 times a second."""

import subprocess
import threading
from typing import NamedTuple

from tests.rig.building import built


class Change(NamedTuple):
    time_s: float
    colour: tuple[int, int, int]


class Photodiode:
    """Records from the start of its `with` block to the end, and can be read meanwhile.

    `initial` is the colour at the start and `changes` what followed. `blind_s[i]` is how long the photodiode had not
    looked when it saw `changes[i]`, which is the most by which that time can be late.
    """

    def __init__(self, framebuffer, offset):
        self.changes, self.blind_s = [], []
        self._command = [built("photodiode"), str(framebuffer.fileno()), str(offset)]
        self._framebuffer = framebuffer
        self._news = threading.Condition()

    def __enter__(self):
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            pass_fds=[self._framebuffer.fileno()],
        )
        self.initial = tuple(bytes.fromhex(self._process.stdout.readline().split()[2]))
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._reader.join()
        self._process.communicate()

    def __iter__(self):
        return iter(self.changes)

    def _read(self):
        for line in self._process.stdout:
            seen_s, previous_s, colour = line.split()
            with self._news:
                self.blind_s.append(float(seen_s) - float(previous_s))
                self.changes.append(Change(float(seen_s), tuple(bytes.fromhex(colour))))
                self._news.notify_all()

    def wait_for(self, colour, *, after_s=0.0, timeout_s=20.0):
        """The time of the first change to `colour` later than `after_s`, which may have happened already."""

        def found():
            return next((time_s for time_s, seen in self.changes if time_s > after_s and seen == tuple(colour)), None)

        with self._news:
            if time_s := self._news.wait_for(found, timeout_s):
                return time_s
        raise TimeoutError(f"the photodiode never saw {colour}; its last changes were {self.changes[-5:]}")
