"""A kiosk through many visits in one process."""

import itertools
import queue
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import psutil

from benchmarks.tools import table
from flickerlab.controller.events import Alert, SessionEnded
from flickerlab.controller.lab import Lab
from flickerlab.protocol.messages import Answered, Screen
from tests.scripted import ScriptedStation
from tests.studies import make_study
from tests.trials import CHANGE, result_of

TITLE = "Walk-up visits"
VISITS, WINDOW, WARM_UP, PAIRS = 1000, 200, 50, 20
LANGUAGES = ["en", "de", "ar", "zh"]


class Visitors(ScriptedStation):
    """A station that keeps no history, so that any growth is the controller's."""

    def __init__(self) -> None:
        super().__init__(answer=self._press, otherwise=self._look)
        self.chance = random.Random(1)
        self.arrivals: queue.SimpleQueue[Screen] = queue.SimpleQueue()
        self.compared = 0

    def send(self, command) -> None:
        super().send(command)
        self.commands.clear()
        self.acknowledged.clear()

    def _press(self, screen):
        values = [button.value for button in screen.buttons]
        if values == LANGUAGES:
            self.arrivals.put(screen)
            return []
        self.compared += "others of your age" in screen.body
        if not values:
            return [Answered(screen_id=screen.id, how="continued")]
        value = self.chance.choice(values) if screen.columns else values[0]
        return [Answered(screen_id=screen.id, how="button", value=value)]

    def _look(self, trial):
        after_s = min(1 + self.chance.lognormvariate(1.5, 0.7), 50)
        return [result_of(trial, after_s=after_s, at=CHANGE if self.chance.random() < 0.7 else (2, 2))]


def run(visits: int = VISITS) -> str:
    process, station, marks, alerts = psutil.Process(), Visitors(), [], []
    with tempfile.TemporaryDirectory() as folder:
        study = make_study(Path(folder), PAIRS, trial__solution_s=0, kiosk__languages=LANGUAGES)
        with Lab(study, [], kiosk=True) as lab:
            ended = threading.Semaphore(0)
            lab.follow(lambda _, event: alerts.append(event.text) if isinstance(event, Alert) else None)
            lab.follow(lambda _, event: ended.release() if isinstance(event, SessionEnded) else None)
            lab.add("kiosk", lambda: station)
            for done in range(visits + 1):
                attract = station.arrivals.get(timeout=120)
                if done and not ended.acquire(blocking=False):
                    raise RuntimeError(f"Visit {done} had no session: {alerts}")
                marks.append((time.perf_counter(), time.process_time(), process.memory_info().rss / 1e6))
                if done < visits:
                    station.report(Answered(screen_id=attract.id, how="button", value=LANGUAGES[done % 4]))
        stored = len(study.results().trials)

    def row(first: int) -> list[str]:
        walls, cpus, memory = zip(*marks[first : first + WINDOW + 1], strict=True)
        each_ms = sorted(1000 * (after - before) for before, after in itertools.pairwise(walls))
        return [
            f"{first + 1}–{first + WINDOW:,}",
            f"{statistics.median(each_ms):.0f}",
            f"{each_ms[-1]:.0f}",
            f"{1000 * (cpus[-1] - cpus[0]) / WINDOW:.0f}",
            f"{statistics.median(memory):.0f}",
        ]

    header = ["Visits", "Median time of a visit, ms", "Longest, ms", "Mean CPU time of a visit, ms", "Memory, MB"]
    return f"""{table(header, map(row, (WARM_UP, (visits - WINDOW) // 2, visits - WINDOW)))}

{visits:,} simulated visitors of random ages answer at once, in {len(LANGUAGES)} languages, on a scripted station
without a window. Each has the demonstration and five of {PAIRS} small pairs; {stored:,} trials were stored, with
{len(alerts)} alerts. Of the {visits // len(LANGUAGES)} visits in English, {station.compared} ended with a comparison.
CPU time includes refits and snapshots. Memory is the controller's median resident size. The first {WARM_UP} visits,
which fill the caches, are left out.
"""
