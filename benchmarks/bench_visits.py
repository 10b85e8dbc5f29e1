"""A kiosk through many visits in one process."""

import queue
import random
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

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

    def send(self, command) -> None:
        super().send(command)
        self.commands.clear()
        self.acknowledged.clear()

    def _press(self, screen):
        values = [button.value for button in screen.buttons]
        if values == LANGUAGES:
            self.arrivals.put(screen)
            return []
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
                marks.append((time.process_time(), sys.getallocatedblocks(), process.memory_info().rss / 1e6))
                if done < visits:
                    station.report(Answered(screen_id=attract.id, how="button", value=LANGUAGES[done % 4]))
        stored = len(study.results().trials)

    def row(first: int) -> list[str]:
        cpu_s, blocks, resident_mb = zip(*marks[first : first + WINDOW + 1], strict=True)
        figures = 1000 * (cpu_s[-1] - cpu_s[0]) / WINDOW, median(blocks) / 1000, median(resident_mb)
        return [f"{first + 1}–{first + WINDOW:,}", *(f"{each:.0f}" for each in figures)]

    header = ["Visits", "CPU time of a visit, ms", "Live Python allocations, thousands", "Resident memory, MB"]
    return f"""{table(header, map(row, (WARM_UP, (visits - WINDOW) // 2, visits - WINDOW)))}

One controller saw {visits:,} simulated visitors through the demonstration and five of {PAIRS} small pairs, in
{len(LANGUAGES)} languages, on a scripted station without a window. It stored {stored:,} trials and raised
{len(alerts)} alerts. CPU time includes refits and snapshots. Resident memory follows the largest refit, which reads
every visit.
"""
