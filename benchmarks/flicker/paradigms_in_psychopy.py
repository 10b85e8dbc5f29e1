"""Each paradigm in PsychoPy, as cheaply as it can be had: `python -m benchmarks.flicker.paradigms_in_psychopy - HZ`.

It draws ahead, flips only when something changes, sleeps on the X connection between flips, and fades only the part of
the picture that differs.
"""

import json
import os
import random
import select
import sys
import time
from contextlib import suppress
from itertools import cycle

import numpy as np
from PIL import Image
from psychopy import core, event, visual

from .plan import GREY, HEIGHT, WIDTH
from .tasks import CHANGE, PATCH_LEVELS, SPLASH_PX, SPLASHES, Task

OPENING_MS = 80


class Paradigms:
    def __init__(self, hz):
        self.hz = hz
        self.window = window = visual.Window(
            fullscr=True, units="pix", color=[GREY] * 3, colorSpace="rgb255", gammaErrorPolicy="ignore", autoLog=False
        )
        self.first, self.second = (visual.ImageStim(window, size=(WIDTH, HEIGHT), autoLog=False) for _ in range(2))
        width, height = CHANGE[2:]
        place = (width - WIDTH) / 2, (HEIGHT - height) / 2
        self.fading = visual.ImageStim(window, size=(width, height), pos=place, autoLog=False)
        checks = np.kron(np.indices((8, 8)).sum(axis=0) % 2 * 2 - 1.0, np.ones((16, 16)))
        self.splashes = [
            visual.ImageStim(window, checks, mask="circle", size=SPLASH_PX, autoLog=False) for _ in range(SPLASHES)
        ]
        corner = 32 - window.size[0] / 2, window.size[1] / 2 - 32
        self.patches = {
            level: visual.Rect(window, 64, 64, pos=corner, fillColor=[level] * 3, colorSpace="rgb255", autoLog=False)
            for level in (0, *PATCH_LEVELS.values())
        }

    def play(self, task):
        self.first.image = Image.frombytes("RGB", (WIDTH, HEIGHT), task.pixels(False))
        self.second.image = second = Image.frombytes("RGB", (WIDTH, HEIGHT), task.pixels(True))
        if task.paradigm == "gradual":
            self.fading.image = second.crop(CHANGE)
        for splash in self.splashes if task.paradigm == "mudsplash" else ():
            splash.pos = random.randrange(-600, 800), random.randrange(-400, 300)
        event.clearEvents()
        flip_at_s = 0.0
        for phase, stimuli, refreshes in self.frames(task):
            for stimulus in (*stimuli, self.patches[PATCH_LEVELS.get(phase, 0)]):
                stimulus.draw()
            visual.window.GL.glFinish()  # or the software renderer would leave its work until the flip
            if pressed_s := self.key_before(flip_at_s):
                self.window.clearBuffer()
                break
            self.window.flip()
            if refreshes is None:
                pressed_s = self.key_before(time.monotonic() + 60)
                break
            flip_at_s = time.monotonic() + (refreshes - 1) / self.hz
        self.patches[0].draw()
        self.window.flip()
        return pressed_s

    def frames(self, task):
        yield "blank", [], round(OPENING_MS * self.hz / 1000)
        following = self.first
        for phase, refreshes in cycle(task.phases(self.hz)):
            if phase == "fade":
                for refresh in range(refreshes):
                    self.fading.opacity = refresh / refreshes
                    yield phase, [self.first, self.fading], 1
            elif phase in PATCH_LEVELS:
                yield phase, [getattr(self, phase)], refreshes
                following = self.second if phase == "first" else self.first
            else:
                yield phase, [following, *self.splashes] if phase == "splash" else [], refreshes

    def key_before(self, end_s):
        while True:
            if event.getKeys(["space"]):
                return time.monotonic()
            if (left_s := end_s - time.monotonic()) <= 0:
                return None
            select.select([self.window.winHandle.display], [], [], left_s)


def main(_, hz):
    with suppress(PermissionError):
        os.nice(-10)  # as flickerlab's window does
    paradigms = Paradigms(int(hz))
    print("answer null", flush=True)
    for line in sys.stdin:
        print("answer", json.dumps(paradigms.play(Task(*json.loads(line)))), flush=True)
    core.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
