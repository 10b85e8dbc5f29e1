"""The flicker in PsychoPy, run in its own environment: `python -m benchmarks.flicker.in_psychopy LOOP HZ`.

It reads a job from each line of standard input, and answers with the times that PsychoPy measured.
"""

import json
import os
import sys
import time
from contextlib import suppress
from itertools import cycle

from PIL import Image
from psychopy import core, event, visual

from .plan import BODY, GREY, HEIGHT, TITLE, WIDTH, Job


class Flicker:
    def __init__(self, hz):
        self.hz = hz  # the true rate, so that a poor estimate of it costs PsychoPy nothing
        self.window = visual.Window(
            fullscr=True, units="pix", color=[GREY] * 3, colorSpace="rgb255", gammaErrorPolicy="ignore", autoLog=False
        )
        self.mouse = event.Mouse(win=self.window)
        self.pictures = [visual.ImageStim(self.window, size=(WIDTH, HEIGHT), autoLog=False) for _ in range(2)]
        self.onset_s = None
        self.solution_ends_s = 0.0

    def instruct(self):
        visual.TextStim(self.window, f"{TITLE}\n\n{BODY}", height=36).draw()
        self.window.flip()

    def play(self, job, loop):
        for second, picture in enumerate(self.pictures):  # while the last solution is still up
            picture.image = Image.frombytes("RGB", (WIDTH, HEIGHT), job.pixels(second))
        time.sleep(max(0, self.solution_ends_s - time.monotonic()))
        image, blank = (round(ms * self.hz / 1000) for ms in (job.image_ms, job.blank_ms))
        self.onset_s = None
        response_s = loop(cycle([(None, blank), (self.pictures[0], image), (None, blank), (self.pictures[1], image)]))
        if job.solution_s:
            self.show(self.pictures[1])
            self.solution_ends_s = time.monotonic() + job.solution_s - 0.5 / self.hz
        return self.onset_s, self.onset_s + response_s

    def each_refresh(self, phases):
        """Count frames, drawing and flipping in every one."""
        for picture, refreshes in phases:
            for _ in range(refreshes):
                self.show(picture)
                if response_s := self.response_s():
                    return response_s

    def at_changes(self, phases):
        """Draw ahead, watch the mouse every half millisecond, and flip in the refresh before the change is due."""
        flip_at_s = 0.0
        for picture, refreshes in phases:
            if picture:
                picture.draw()
            visual.window.GL.glFinish()  # or the software renderer would leave its work until the flip
            while time.monotonic() < flip_at_s:
                if response_s := self.response_s():
                    self.window.clearBuffer()
                    return response_s
                time.sleep(0.0005)
            self.flip(picture)
            flip_at_s = time.monotonic() + (refreshes - 1) / self.hz

    def show(self, picture):
        if picture:
            picture.draw()
        self.flip(picture)

    def flip(self, picture):
        if picture and self.onset_s is None:
            self.window.callOnFlip(self.start_clock)
        self.window.flip()

    def start_clock(self):
        self.mouse.clickReset()
        self.onset_s = time.monotonic()

    def response_s(self):
        _, times_s = self.mouse.getPressed(getTime=True)
        return self.onset_s and times_s[0]


def main(loop, hz):
    with suppress(PermissionError):
        os.nice(-10)  # as flickerlab's window does
    flicker = Flicker(int(hz))
    print("answer null", flush=True)
    for line in sys.stdin:
        job = json.loads(line)
        answer = flicker.play(Job(*job), getattr(flicker, loop)) if job else flicker.instruct()
        print("answer", json.dumps(answer), flush=True)
    core.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
