"""Small studies for tests, and a station without a window that answers at once."""

import queue
import subprocess
import sys
from collections import deque

import numpy as np
from PIL import Image

from flickerlab.controller.controller import Controller
from flickerlab.controller.study import Study
from flickerlab.controller.study.creating import create_study
from flickerlab.protocol.messages import (
    Abort,
    Answered,
    Began,
    Click,
    Flip,
    Screen,
    StationInfo,
    Trial,
    TrialResult,
)
from tests.calibration.stations import Examined

WIDTH, HEIGHT = 161, 121
CHANGE = (70, 50)  # inside every pair's change
COMMAND = [sys.executable, "-P", "-m", "flickerlab"]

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


def scene(seed, width=WIDTH, height=HEIGHT):
    blocks = np.random.default_rng(seed).integers(40, 200, (6, 8, 3), np.uint8)
    return np.array(Image.fromarray(blocks).resize((width, height), Image.Resampling.NEAREST))


def write_pair(folder, name, original, changed):
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(original).save(folder / f"{name}.png")
    Image.fromarray(changed).save(folder / f"{name}_changed.png")


def write_pairs(folder, count):
    for number in range(count):
        original = scene(number)
        changed = original.copy()
        changed[45 : 56 + number % 9, 65 : 76 + number % 13, number % 3] += 15 + 7 * number % 40
        write_pair(folder, f"s{number:02}", original, changed)
    return folder


def make_study(tmp_path, count=6, name="study", **settings):
    """Settings are named with two underscores for the dot. The gaze search is off, to save time."""
    source = write_pairs(tmp_path / f"{name}-source", count)
    return create_study(
        tmp_path / name, source=source, settings={"schedule.seed": 1, "model.gaze_search": False} | dotted(settings)
    ).study


def reopen(study, **settings):
    return Study(study.folder, dotted(settings))


def dotted(settings):
    return {key.replace("__", "."): value for key, value in settings.items()}


def flickerlab(*arguments, expect=0, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=180, **options)
    assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr
    return done


def result_of(trial, ending="click", after_s=2.0, at=CHANGE, **more):
    """A perfectly timed trial on a 100 Hz screen, with its onset at 100 s."""
    image_s, blank_s = round(trial.image_ms / 10) / 100, round(trial.blank_ms / 10) / 100
    after_s = trial.timeout_s if ending == "timeout" else after_s
    flips = []
    for cycle in range(int(after_s / (image_s + blank_s)) + 1):
        onset_s = 100 + cycle * (image_s + blank_s)
        flips.append(Flip(phase="blank", due_s=onset_s - blank_s, shown_s=onset_s - blank_s))
        flips.append(Flip(phase=("first", "second")[cycle % 2], due_s=onset_s, shown_s=onset_s))
    return TrialResult(
        trial_id=trial.id,
        ending=ending,
        refresh_hz=100,
        image_refreshes=round(image_s * 100),
        blank_refreshes=round(blank_s * 100),
        flips=() if ending in ("unshown", "interrupted") else tuple(flips),
        click=Click(time_s=100 + after_s, x=at[0], y=at[1]) if ending == "click" else None,
        ended_s=100 + after_s,
        **more,
    )


class ScriptedStation(Examined):
    """Each item of `trials` turns a trial into the reports that follow it; when they run out, every trial is a hit.

    `answer` does the same for screens.
    """

    def __init__(self, *trials, info=INFO, answer=None, otherwise=lambda trial: [result_of(trial)]):
        self.info = info
        self.pending = []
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

    def load(self, picture):
        self.pictures.add(picture.digest)

    def send(self, command):
        self.commands.append(command)
        if isinstance(command, Screen) and command.answerable:
            self.report(*self._answer(command))
        elif isinstance(command, Trial):
            assert {command.first, command.second, command.outline.digest} <= self.pictures
            script = self._script.popleft() if self._script else self._otherwise
            self.report(Began(trial_id=command.id, onset_s=100), *script(command))
        elif isinstance(command, Abort):
            self.report(result_of(self.shown(Trial)[-1], "aborted"))

    def report(self, *reports):
        self._reports.put(list(reports))

    def poll(self, timeout_s):
        try:
            return self._reports.get(timeout=timeout_s)
        except queue.Empty:
            return []

    def acknowledge(self, trial_id):
        self.acknowledged.append(trial_id)

    def wake(self):
        self.report()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


def sit(study, participant="P1", station=None, venue="lab", **options):
    """Run one session to its end, with no waiting for solutions."""
    with Controller(study, venue=venue) as controller:
        session = controller.session(station or ScriptedStation(), participant, **options)
        session.run()
        return session.trials()


def write_trial_table(path, study, participants, seed=0):
    """Every participant on every pair, with simulated log-normal times."""
    random = np.random.default_rng(seed)
    difficulty = {each.pair.name: random.normal(2.7, 0.8) for each in study.stimuli()}
    lines = ["participant,age,position,pair,outcome,response_time_s"]
    for number in range(participants):
        speed, age = random.normal(0, 0.45), random.integers(18, 66)
        for position, pair in enumerate(random.permutation(list(difficulty)), 1):
            time_s = 1 + np.exp(difficulty[pair] + speed + random.normal(0, 0.7))
            lines.append(f"T{number},{age},{position},{pair}," + (f"hit,{time_s:.3f}" if time_s < 60 else "timeout,"))
    path.write_text("\n".join(lines))
    return path
