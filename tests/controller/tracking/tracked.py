"""A scripted station with an eye tracker, on a clock that moves on with each trial."""

from collections import deque

import numpy as np
from msgspec.structs import replace

from flickerlab.protocol.messages import Answered, Flip, GazeChunk, Track, Tracker, Trial, TrialResult
from tests.model.gaze.simulated_tracker import replay
from tests.scripted import INFO, ScriptedStation
from tests.studies import HEIGHT, WIDTH
from tests.trials import CHANGE, result_of

MIDDLE = np.array([INFO.width_px // 2, INFO.height_px // 2])
CORNER = np.array([(INFO.width_px - WIDTH) // 2, (INFO.height_px - HEIGHT) // 2])
EYE = Tracker(name="serial 4711", channel_count=2)
# The change is looked at in vain, twice running, and then again.
SCANPATH = [(20, 20), (140, 100), CHANGE, (CHANGE[0], CHANGE[1] + 9), (20, 100), (140, 20), CHANGE]


def chunk(time_s, points):
    return GazeChunk(times_s=np.asarray(time_s, "<f8").tobytes(), values=np.asarray(points, "<f4").tobytes())


class TrackedStation(ScriptedStation):
    """`off_px` is the tracker's error in each check in turn, and `buttons` the answers to the pages that have some."""

    def __init__(self, *trials, tracker=EYE, off_px=(), buttons=(), scanpath=lambda trial: SCANPATH, hz=250, **more):
        super().__init__(*trials, answer=self._press, **{"otherwise": self.search} | more)
        self.tracker, self.now_s, self.sent = tracker, 100.0, {}
        self._off_px, self._buttons, self._scanpath, self._hz = deque(off_px), deque(buttons), scanpath, hz

    @property
    def course(self):
        """Each check, trial and page that has buttons."""
        return [
            each.labels.get("check", "trial") if isinstance(each, Trial) else "failed"
            for each in self.commands
            if isinstance(each, Trial) or getattr(each, "buttons", ())
        ]

    def _press(self, screen):
        if screen.buttons:
            return [Answered(screen_id=screen.id, how="button", value=self._buttons.popleft())]
        return [Answered(screen_id=screen.id, how="continued")]

    def send(self, command):
        if isinstance(command, Trial) and "check" in command.labels:
            assert {use.digest for use in command.pictures()} <= self.pictures
            self.commands.append(command)
            self.report(*self._check(command))
        else:
            super().send(command)
        if command == Track(on=True):
            self.report(self.tracker)

    def _check(self, trial):
        flips, off_px = [], self._off_px.popleft() if self._off_px else 0
        for step in trial.stages[0].steps:
            flips.append(Flip(phase=step.phase, due_s=self.now_s, shown_s=self.now_s, stage="check"))
            time_s = self.now_s + np.arange(0, step.duration_ms / 1000, 0.02)
            spot = MIDDLE + np.add((step.layers[0].x + off_px, step.layers[0].y), 4)  # the cross has 9 pixels
            yield chunk(time_s, [spot] * len(time_s))
            self.now_s += step.duration_ms / 1000
        yield TrialResult(trial_id=trial.id, ending="finished", flips=tuple(flips), ended_s=self.now_s)

    def search(self, trial):
        """The click comes in the last fixation, whose last samples follow the result."""
        x, y = np.transpose(self._scanpath(trial))
        durations_ms = np.random.default_rng(seed := int(trial.id, 16)).uniform(220, 280, len(x))
        samples, true = replay(x, y, durations_ms, px_per_deg=10, rate_hz=self._hz, noise_deg=0.02, seed=seed)
        result, shift_s = result_of(trial, after_s=float(true.end_s[-1]) - 0.1), self.now_s + 1 - 100
        flips = [replace(each, due_s=each.due_s + shift_s, shown_s=each.shown_s + shift_s) for each in result.flips]
        click = replace(result.responses[0], time_s=result.ended_s + shift_s)
        result = replace(result, flips=tuple(flips), responses=(click,), ended_s=click.time_s)
        time_s, points = samples.time_s + self.now_s + 1, np.c_[samples.x, samples.y]
        self.sent[trial.id], self.now_s = (time_s, points, result), float(time_s[-1]) + 1
        early = time_s < result.ended_s - 0.05
        return [chunk(time_s[early], points[early] + CORNER), result, chunk(time_s[~early], points[~early] + CORNER)]
