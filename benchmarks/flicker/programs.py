"""flickerlab and PsychoPy behind one interface: start, wait until ready, instruct, play, close."""

import json
import math
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from flickerlab.controller.paradigms.settings import TrialSettings
from flickerlab.controller.session.building import TrialBuilder
from flickerlab.controller.session.picture_cache import Decoded
from flickerlab.controller.stations.local import local_station
from flickerlab.controller.storage.records import TrialRecord
from flickerlab.controller.study.settings import Settings
from flickerlab.display.agent.picture_store import new_pixel_folder
from flickerlab.model.region import Region
from flickerlab.protocol.messages import Answered, Began, Overlay, Picture, Screen, TrialResult
from tests.rig.isolation import isolated

from .plan import BODY, GREY, HEIGHT, TITLE, WIDTH
from .tasks import CHANGE

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv-psychopy"
REQUIREMENTS = Path(__file__).with_name("psychopy-requirements.txt")
TIMEOUT_S = 30
REGION = Region(np.ones((CHANGE[3], CHANGE[2]), bool), 0, 0, WIDTH, HEIGHT)


class Flickerlab:
    def __init__(self, screen, folder):
        self.outline = Picture.of(bytes([255] * 4 * 100 * 100), width=100, height=100, mode="RGBA")
        self.pixel_folder = new_pixel_folder(folder)  # named like the display's own, but for the last part
        self._guesses = {}
        self.launched_s = time.monotonic()
        self.station = local_station(folder, store_id=uuid.uuid4().hex, env=screen.env)

    def wait_ready(self):
        self.builder = TrialBuilder(Settings(), Path(), self.station.info, None, catch=False)

    def instruct(self):
        self.station.send(Screen(id=uuid.uuid4().hex, title=TITLE, body=BODY, timeout_s=0.1))
        self._wait_for(Answered)

    def play(self, job):
        result = self._run(
            job,
            image_ms=job.image_ms,
            blank_ms=job.blank_ms,
            timeout_s=TIMEOUT_S / 2 if job.click_after_s else (job.image_ms + job.blank_ms + 1) / 1000,
            solution_s=job.solution_s,
        )
        if result.ending != ("click" if job.click_after_s else "timeout"):
            raise RuntimeError(f"trial {job.number} ended wrongly: {result.ending} {result.detail}")
        onset_s = next(flip.shown_s for flip in result.flips if flip.phase == "first")
        return onset_s, result.responses[0].time_s if result.responses else math.nan

    def present(self, task):
        between = {"fade_ms" if task.paradigm == "gradual" else "blank_ms": task.between_ms}
        settings = {"paradigm": task.paradigm, "response": "key", "feedback": "none", "photodiode": "top-left"}
        return self._run(task, image_ms=task.image_ms, **between, **settings).responses[0].time_s

    def _load(self, job):
        pictures = []
        for second in (False, True):  # the first travels while the second is hashed
            self.station.load(picture := Picture.of(job.pixels(second), width=WIDTH, height=HEIGHT))
            pictures.append(picture)
        return Decoded(*pictures, self.outline, Overlay(digest=self.outline.digest, x=800, y=400), REGION)

    def _run(self, job, **changes):
        pair = self._guesses.pop(job.number, None) or self._load(job)
        names = dict.fromkeys(("session", "participant", "pair", "scene", "stimulus"), "bench")
        record = TrialRecord(id=uuid.uuid4().hex, position=job.number, first_image="original", **names)
        settings = TrialSettings(grey=GREY, allow_fast_flicker=True, **changes).recorded
        trial, pictures = self.builder.build(record, settings, pair, "")
        self.station.load(*pictures)
        self.station.send(trial)
        if getattr(job, "kind", "") == "preloaded":  # as a session does when the solution is too short to load behind
            self._wait_for(Began)
            self._guesses = {job.number + 1: self._load(job._replace(number=job.number + 1))}
        result = self._wait_for(TrialResult)
        self.station.acknowledge(trial.id)
        return result

    def _wait_for(self, kind):
        deadline_s = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline_s:
            for report in self.station.poll(1.0):
                if isinstance(report, kind):
                    return report
        raise TimeoutError(f"the display sent no {kind.__name__}")

    def processes(self):
        window = psutil.Process(self.station.pid)
        return [window, *window.children(recursive=True)]

    def file_bytes(self):
        """Pixels pass between the display's processes as files in memory, which neither has mapped."""
        total = 0
        for path in self.pixel_folder.parent.glob(self.pixel_folder.name.rpartition("-")[0] + "-*/*"):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def cpu_s(self):
        """Hashing, encrypting and sending the pictures happen in this process, and count too."""
        return _cpu_s(self.processes()) + time.process_time()

    def close(self):
        self.station.close()


class PsychoPy:
    def __init__(self, screen, folder, *, loop, module="in_psychopy"):
        preferences = folder / ".psychopy3" / "userPrefs.cfg"
        preferences.parent.mkdir(parents=True, exist_ok=True)
        preferences.write_text("[connections]\nallowUsageStats = False\ncheckForUpdates = False\n")
        self.log = folder / "psychopy.log"
        python = [VENV / "bin" / "python", "-m", f"benchmarks.flicker.{module}", loop, screen.hz]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                isolated(["sh", "-c", 'echo answer null; read go; exec "$@"', "sh", *python]),
                cwd=ROOT,
                env=screen.env | {"HOME": str(folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # as flickerlab's display is, since Linux shares the processor by session
                text=True,
            )
        self._answer()  # setting up the isolation is not PsychoPy's time
        self.launched_s = time.monotonic()
        print(file=self.process.stdin, flush=True)

    def wait_ready(self):
        self._answer()

    def instruct(self):
        self.play(None)

    def play(self, job):
        print(json.dumps(job), file=self.process.stdin, flush=True)
        return self._answer()

    present = play

    def _answer(self):
        for line in self.process.stdout:
            if line.startswith("answer "):
                return json.loads(line.removeprefix("answer "))
        raise RuntimeError(f"PsychoPy ended:\n{self.log.read_text()}")

    def processes(self):
        return [child for child in psutil.Process(self.process.pid).children(True) if "python" in child.name()]

    def file_bytes(self):
        return 0

    def cpu_s(self):
        return _cpu_s(self.processes())

    def close(self):
        self.process.kill()
        self.process.communicate()


def _cpu_s(processes):
    """With that of children that have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def install_psychopy():
    """Make PsychoPy's environment unless it is there, and return its version."""
    wanted, stamp = REQUIREMENTS.read_text(), VENV / REQUIREMENTS.name
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", "--clear", VENV], check=True)
        subprocess.run([VENV / "bin" / "pip", "install", "--quiet", "--no-deps", "-r", REQUIREMENTS], check=True)
        stamp.write_text(wanted)
    return wanted.partition("psychopy==")[2].split()[0]
