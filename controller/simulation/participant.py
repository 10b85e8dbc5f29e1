"""Plays a session on a virtual screen, with real clicks and key presses."""

import random
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat, takewhile
from typing import Self

import numpy as np

from ...protocol.messages import StationInfo, centred
from ...stimuli.reading.measuring import Stimulus
from ..events import ScreenShown, SessionBegan, SessionEvent, TrialBegan, TrialEnded
from ..paradigms.checking import rehearse
from ..paradigms.scoring import BEFORE_CHANGE
from ..storage.recorded import RecordedSettings, RecordedTrialSettings
from ..storage.records import TrialRecord
from .virtual_screen import VirtualScreen

READING_S = 0.6
TYPICAL_PREDICTION_S = 15
TRIAL_SD = 0.5
WRONG_CLICKS = 0.08
FALSE_ALARMS = 0.1
SEEN_IN_ONE_LOOK = 0.7
MOVING_S = 0.5  # from one press to the next

Move = tuple[float, Callable[[], object]]  # a wait, and what follows it


class SimulatedParticipant:
    """A session's follower. It finds a change after about `typical_s`, scaled by the predicted difficulty."""

    def __init__(self, screen: VirtualScreen, station: StationInfo, *, seed: int, typical_s: float) -> None:
        self._screen = screen
        self._station = station
        self._typical_s = typical_s
        self._random = random.Random(seed)
        self._intent: threading.Thread | None = None
        self._dropped = threading.Event()
        self._settings: RecordedSettings | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._drop()

    def __call__(self, event: SessionEvent) -> None:
        match event:
            case SessionBegan(session):
                self._settings = session.settings
            case ScreenShown(screen) if screen.answerable:
                # A page may wait behind a solution, so Space is pressed until it has had its effect.
                self._intend(repeat((READING_S, partial(self._screen.press, "space"))))
            case TrialBegan(trial, stimulus) if self._settings:
                self._intend(list(self._moves(trial, stimulus, self._settings.trial_in(trial.condition))))
            case TrialEnded() | ScreenShown():
                self._drop()

    def _moves(self, trial: TrialRecord, stimulus: Stimulus, settings: RecordedTrialSettings) -> Iterator[Move]:
        chance, press = self._random, self._screen.press
        difficulty = (trial.predicted_s or TYPICAL_PREDICTION_S) / TYPICAL_PREDICTION_S
        typical_s = self._typical_s * difficulty if settings.searches else MOVING_S
        wait_s = _unchanged_s(settings) + 0.1 + typical_s * chance.lognormvariate(0, TRIAL_SD)
        sees = chance.random() < (FALSE_ALARMS if trial.catch else 1 if settings.searches else SEEN_IN_ONE_LOOK)
        if not sees and not settings.offers_no:
            return
        if not sees or settings.response != "click":
            yield wait_s, partial(press, settings.change_key if sees else settings.no_key)
            wait_s = MOVING_S
        while sees and settings.clicks:
            wrong = trial.catch or chance.random() < WRONG_CLICKS
            yield wait_s, partial(self._screen.click, *self._aim(stimulus, wrong))
            if settings.end_on_wrong_click or not wrong:
                break
            if trial.catch:
                return
            wait_s = MOVING_S
        if keys := settings.rating_keys:
            yield MOVING_S, partial(press, chance.choice(keys[len(keys) // 2 :] if sees != trial.catch else keys))

    def _aim(self, stimulus: Stimulus, wrong: bool) -> tuple[int, int]:
        if wrong:
            x, y = self._random.randrange(stimulus.width), self._random.randrange(stimulus.height)
        else:
            changed = np.argwhere(stimulus.region.mask())
            y, x = changed[self._random.randrange(len(changed))].tolist()
        left, top = centred((stimulus.width, stimulus.height), (self._station.width_px, self._station.height_px))
        return x + left, y + top

    def _intend(self, moves: Iterable[Move]) -> None:
        def carry_out() -> None:
            for wait_s, act in moves:
                if self._dropped.wait(wait_s):
                    return
                act()

        self._drop()
        self._dropped.clear()
        self._intent = threading.Thread(target=carry_out, daemon=True)
        self._intent.start()

    def _drop(self) -> None:
        self._dropped.set()
        if self._intent:
            self._intent.join()


def _unchanged_s(settings: RecordedTrialSettings) -> float:
    """From the first picture to the change, at the latest."""
    stages = {stage.name: stage.steps for stage in rehearse(settings).stages}
    lead = takewhile(lambda step: step.phase in BEFORE_CHANGE, stages["search"])
    return sum(step.duration_ms or 0 for step in (*stages.get("wait", ()), *stages.get("preview", ()), *lead)) / 1000
