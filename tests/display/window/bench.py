"""A presenter on a simulated clock and screen."""

import itertools
import math
from pathlib import Path

from flickerlab.display.pipe_messages import Pixels, Play, Saved, Show
from flickerlab.display.window.colour_path import ColourPath
from flickerlab.display.window.frames import Frame, Placed, Texture
from flickerlab.display.window.inputs import Key, Press
from flickerlab.display.window.loop import LONGEST_SLEEP_S
from flickerlab.display.window.presenter import Presenter
from flickerlab.display.window.swaps import Swap
from flickerlab.display.window.vsync import Vsync
from flickerlab.protocol.messages import TrialResult
from tests.display.window.driver import DIGESTS, make_screen, make_trial

USUAL, WARM, OTHER_MONITOR = ColourPath("a", "linear"), ColourPath("a", "warm"), ColourPath("b", "linear")


class Bench:
    """A renderer that knows when each picture truly appeared, and a loop that can be held up."""

    size = (800, 600)

    def __init__(self, hz=60, locked=True, rate_error=0.0, delay=lambda: 0.0):
        self.hz, self.locked, self.delay, self.reading_delay = hz, locked, delay, delay
        self.now, self.reports, self.seen, self.textures, self.loads = 100.0, [], [], {}, []
        self.colours_at = lambda time_s: USUAL
        self.opacities = []  # of each frame's top layer
        self._numbers = itertools.count()
        self.presenter = Presenter(
            self,
            Vsync(hz * (1 + rate_error), "locked" if locked else "not_blocking", ""),
            lambda: self.now,
            self.reports.append,
            self.read_colours,
        )

    def read_colours(self):
        self.now += 0.001
        return self.colours_at(self.now)

    def load(self, pixels):
        if pixels.path.name == "missing":
            raise FileNotFoundError(pixels.path)
        self.now += 0.005
        self.loads.append(self.now)
        texture = Texture(next(self._numbers), pixels.width, pixels.height)
        self.textures[texture] = pixels.path
        return texture

    def release(self, texture):
        del self.textures[texture]

    def draw(self, frame: Frame):
        self.now += 0.001
        self._opacity = getattr(frame.layers[-1], "opacity", None) if frame.layers else None
        self._drawn = [self.textures[layer.texture] for layer in frame.layers if isinstance(layer, Placed)]

    def flip(self):
        self.now = (math.floor(self.now * self.hz) + 1) / self.hz if self.locked else self.now + 0.001
        self.seen.append((self.now, self._drawn))
        self.opacities.append(self._opacity)
        self._drawn = None  # a swap leaves the back buffer undefined
        self.now += 0.0003 + self.reading_delay()
        return self.swap(self.seen[-1][0])

    def swap(self, refresh_s):
        return Swap(self.now)

    def centre_pointer(self):
        pass

    def show_pointer(self, shown):
        self.pointer_shown = shown

    def run(self, seconds):
        end_s = self.now + seconds
        while self.now < end_s and not self.presenter.finished:
            wake_s = self.presenter.step(self.now)
            if wake_s > self.now:
                self.now = max(self.now, min(wake_s, end_s, self.now + LONGEST_SLEEP_S)) + self.delay()

    def play(self, first="first", width=200, colours=None, trial=None, **changes):
        trial = trial or make_trial(**changes)
        pictures = [Pixels(Path(trial.id, name), width, 100, "RGB") for name in (first, "second", "outline")]
        self.presenter.receive(Play(trial, dict(zip(DIGESTS, pictures, strict=True)), None, colours))
        return trial

    def show(self, **changes):
        screen = make_screen(**changes)
        self.presenter.receive(Show(screen, Pixels(Path(screen.id, "page"), *self.size, "RGB"), ()))
        return screen

    def click(self, at_s=None):
        self.presenter.sense(Press(at_s or self.now, 400, 300, "event"))

    def escape(self):
        self.presenter.sense(Key(self.now, "escape"))

    def save(self):
        for result in self.sent(TrialResult):
            self.presenter.receive(Saved(result.trial_id))

    def sent(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]

    def endings(self):
        return [(result.ending, result.detail) for result in self.sent(TrialResult)]
