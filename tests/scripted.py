"""A station without a window, which answers at once."""

import queue
from collections import deque

from flickerlab.protocol.messages import Abort, Answered, Began, Screen, StationInfo, Trial
from tests.calibration.stations import Examined
from tests.trials import pictures_of, result_of

INFO = StationInfo(
    name="bench",
    site="lab",
    monitor="none",
    width_px=1920,
    height_px=1200,
    px_per_cm=10,
    viewing_distance_cm=57.29,  # ten pixels a degree
    fullscreen=True,
    refresh_hz=100,
    vsync_locked=True,
    vsync_detail="",
    simulated=True,
    software="test",
)


class ScriptedStation(Examined):
    """Each item of `trials` turns a trial into the reports that follow it; when they run out, every trial is a hit.

    `answer` does the same for screens.
    """

    def __init__(self, *trials, info=INFO, answer=None, otherwise=lambda trial: [result_of(trial)]):
        self.info = info
        self.linked = True
        self.commands = []
        self.pictures = set()
        self.acknowledged = []
        self._script = deque(trials)
        self._otherwise = otherwise
        self._answer = answer or (lambda screen: [Answered(screen_id=screen.id, how="continued")])
        self._reports = queue.SimpleQueue()

    @property
    def titles(self):
        return [command.title if isinstance(command, Screen) else "trial" for command in self.shown(Screen | Trial)]

    def shown(self, kind):
        return [command for command in self.commands if isinstance(command, kind)]

    def wait_ready(self):
        pass

    def load(self, *pictures):
        self.pictures |= {picture.digest for picture in pictures}

    def send(self, command):
        self.commands.append(command)
        if isinstance(command, Screen) and command.answerable:
            self.report(*self._answer(command))
        elif isinstance(command, Trial):
            assert set(pictures_of(command)) <= self.pictures
            script = self._script.popleft() if self._script else self._otherwise
            self.report(Began(trial_id=command.id, onset_s=100), *script(command))
        elif isinstance(command, Abort):
            self.report(result_of(self.shown(Trial)[-1], "aborted"))

    def report(self, *reports):
        for each in reports:
            self.post(each)

    def post(self, item):
        self._reports.put(item)

    def receive(self, timeout_s):
        try:
            return self._reports.get(timeout=max(timeout_s, 0))
        except queue.Empty:
            return None

    def acknowledge(self, trial_id):
        self.acknowledged.append(trial_id)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass
