"""Plays a session on a virtual screen, with real clicks."""

import random
import threading
from collections.abc import Callable
from typing import Self

import numpy as np

from ...protocol.messages import StationInfo
from ...stimuli.reading.measuring import Stimulus
from ..events import ScreenShown, SessionEvent, TrialBegan, TrialEnded
from .virtual_screen import VirtualScreen

READING_S = 0.6
TYPICAL_PREDICTION_S = 15
TRIAL_SD = 0.5
WRONG_CLICKS = 0.08


class SimulatedParticipant:
    """A session's follower. It finds a change after about `typical_s`, scaled by the predicted difficulty."""

    def __init__(self, screen: VirtualScreen, station: StationInfo, *, seed: int, typical_s: float) -> None:
        self._screen = screen
        self._station = station
        self._typical_s = typical_s
        self._random = random.Random(seed)
        self._intent: threading.Thread | None = None
        self._dropped = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._drop()

    def __call__(self, event: SessionEvent) -> None:
        match event:
            case ScreenShown(screen) if screen.answerable:
                # A page may wait behind a solution, so Space is pressed until it has had its effect.
                self._intend(READING_S, lambda: self._screen.press("space"), again=True)
            case TrialBegan(trial, stimulus):
                difficulty = (trial.predicted_s or TYPICAL_PREDICTION_S) / TYPICAL_PREDICTION_S
                search_s = 1 + self._typical_s * difficulty * self._random.lognormvariate(0, TRIAL_SD)
                x, y = self._aim(stimulus)
                self._intend(search_s, lambda: self._screen.click(x, y), again=False)
            case TrialEnded() | ScreenShown():
                self._drop()

    def _aim(self, stimulus: Stimulus) -> tuple[int, int]:
        if self._random.random() < WRONG_CLICKS:
            x, y = self._random.randrange(stimulus.width), self._random.randrange(stimulus.height)
        else:
            changed = np.argwhere(stimulus.region.mask())
            y, x = changed[self._random.randrange(len(changed))].tolist()
        return x + (self._station.width_px - stimulus.width) // 2, y + (self._station.height_px - stimulus.height) // 2

    def _intend(self, after_s: float, act: Callable[[], object], *, again: bool) -> None:
        def wait_and_act() -> None:
            while not self._dropped.wait(after_s):
                act()
                if not again:
                    return

        self._drop()
        self._dropped.clear()
        self._intent = threading.Thread(target=wait_and_act, daemon=True)
        self._intent.start()

    def _drop(self) -> None:
        self._dropped.set()
        if self._intent:
            self._intent.join()
