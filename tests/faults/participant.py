"""Someone who knows only what one photodiode sees, and acts only through the X server."""

import threading
import time
from math import inf

from tests.faults.judge import Look
from tests.faults.scenes import CHANGE, GREY, HEIGHT, WIDTH, scene_of

PAUSE_S = 0.43  # presses closer than 0.4 s are one double press
STILL_S = 0.35
TIMEOUT_SHARE = 0.04


class Participant(threading.Thread):
    """Presses Y and clicks in most trials, clicks again on a stilled scene, and presses Space if nothing flickers."""

    def __init__(self, screen, spot, random):
        super().__init__(daemon=True)
        self.looks, self.leaving = [], threading.Event()
        self._screen, self._spot, self._random = screen, spot, random
        self._left, self._top = (screen.width - WIDTH) // 2, (screen.height - HEIGHT) // 2
        self._current = self._click_due_s = None
        self._clicked_s = self._spaced_s = self._changed_s = 0.0
        self._still_s = inf  # since when a scene has been up

    def run(self):
        with self._screen.photodiode(self._left + self._spot.x, self._top + self._spot.y) as photodiode:
            seen = 0
            while not self.leaving.wait(0.01):
                for time_s, colour in photodiode.changes[seen:]:
                    self._see(time_s, colour, photodiode.blind_s[seen])
                    seen += 1
                self._act(time.monotonic())

    def _see(self, time_s, colour, blind_s):
        scene, look = scene_of(colour), self._current
        self._still_s = time_s if scene is not None else inf
        if colour == GREY:
            return
        self._changed_s = time_s
        if look and scene == look.scene:
            if look.again_s is None:
                look.again_s, look.blind_s = time_s, look.blind_s + blind_s
            return
        if look and self._spot.shows_solution_of(look.scene, colour):
            look.solution_s = time_s
        self._current = self._click_due_s = None
        if scene is not None:
            self._current = Look(scene=scene, onset_s=time_s, blind_s=blind_s)
            self.looks.append(self._current)
            if self._random.random() > TIMEOUT_SHARE:
                self._click_due_s = max(time_s + self._random.uniform(0.16, 0.3), self._clicked_s + PAUSE_S)

    def _act(self, now_s):
        if self._click_due_s and now_s >= self._click_due_s:
            look = self._current
            look.key_s, look.click_s = self._screen.press("y"), self._click()
            self._click_due_s = None
            look.blind_s += self._clicked_s - look.key_s
        elif self._current and self._current.click_s and now_s > max(self._still_s, self._clicked_s) + PAUSE_S:
            self._click()
        elif now_s > max(self._changed_s + STILL_S, self._spaced_s + PAUSE_S):
            self._screen.press("space")
            self._spaced_s = time.monotonic()

    def _click(self):
        pressed_s = self._screen.click(self._left + CHANGE[0], self._top + CHANGE[1])
        self._clicked_s = time.monotonic()
        return pressed_s
