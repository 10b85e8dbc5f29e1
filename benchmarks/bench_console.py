"""How soon the console's orders take effect, and how soon it answers."""

import json
import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tools import median_s, table
from flickerlab.analysis.exchange.importing import import_trials
from flickerlab.console.client import Client
from flickerlab.controller.study.creating import create_study
from flickerlab.tables.writing import write_table
from tests.rig.screen import rig
from tests.studies import COMMAND, write_pair
from tests.waiting import until

TITLE = "Web console"

PAIRS = 60
PARTICIPANTS = 300
ROUNDS = 3
SCREEN = (1280, 800)
MIDDLE = (640, 400)
GREY = (128, 128, 128)
STATION = "local"
EFFECTS = {
    "start": "the instructions are on the screen",
    "pause": "the console says so",
    "resume": "the next page is on the screen",
    "skip": "the picture is gone",
    "stop": "the picture is gone",
}


def filled_study(folder, participants):
    for pair in range(PAIRS):
        original = np.random.default_rng(pair).integers(40, 200, (30, 40, 3), np.uint8).repeat(4, 0).repeat(4, 1)
        changed = original.copy()
        changed[45 : 56 + pair % 9, 65 : 76 + pair % 13] += 15 + 7 * pair % 40
        write_pair(folder / "pairs", f"s{pair}", original, changed)
    # Pictures stay up for so long that no blank is taken for an order's effect.
    settings = {"trial.image_ms": 5000, "trial.solution_s": 0.2, "schedule.seed": 1}
    study = create_study(folder / "study", source=folder / "pairs", settings=settings).study
    chance, names = random.Random(1), [each.pair.name for each in study.stimuli()]
    rows = []
    for person in range(participants):
        for position, pair in enumerate(chance.sample(range(PAIRS), PAIRS), 1):
            time_s = chance.lognormvariate(1.5 + 2 * pair / PAIRS, 0.7)
            rows.append([f"S{person}", position, names[pair], *(("hit", time_s) if time_s < 60 else ("timeout", None))])
    write_table(folder / "trials.csv", ["participant", "position", "pair", "outcome", "response_time_s"], rows)
    import_trials(study, folder / "trials.csv")
    return study


@contextmanager
def serve(study, screen):
    env = os.environ | screen.env | {"XDG_CONFIG_HOME": str(study.folder.parent)}
    command = [*COMMAND, "serve", study.folder, "--port", "0", "--tls", "--pilot", "--json"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            said = json.loads("".join(takewhile(lambda line: line != "}\n", process.stdout)) + "}")
            yield Client(said["url"], Path(said["token_file"]).read_text(), fingerprint=said["fingerprint"])
        finally:
            process.terminate()


def one_round(client, screen, participant):
    """Each order's time until the pixels change. A pause is ordered in a trial, and then the trial is clicked."""

    def look():
        return screen.screenshot()[::4, ::4].tobytes()

    def until_steady(steady_s=0.25):
        seen, since_s = look(), time.monotonic()
        while time.monotonic() - since_s < steady_s:
            time.sleep(0.01)
            if (now := look()) != seen:
                seen, since_s = now, time.monotonic()
        return seen

    def on_page(title):
        until(lambda: (page := client.station(STATION).page) and page.title == title)
        return until_steady()

    def enter_trial():
        until(lambda: screen.press("space") and client.station(STATION).picture)

    def timed(order, done):
        ordered_s = time.monotonic()
        order(STATION)
        until(done)
        return time.monotonic() - ordered_s

    def page_is_up():
        """A page has text where a trial has only grey."""
        rows = screen.screenshot()[50:-50:2, : SCREEN[0] // 2 - 90]
        return rows.min() != rows.max()

    times = {}
    before = on_page("Welcome")
    times["start"] = timed(lambda name: client.start(name, participant, confirmed=True), lambda: look() != before)
    enter_trial()
    times["pause"] = timed(client.pause, lambda: client.station(STATION).state == "paused")
    until(lambda: screen.click(*MIDDLE) and client.station(STATION).page)
    before = on_page("Paused")
    times["resume"] = timed(client.resume, lambda: look() != before)
    for name in ("skip", "stop"):
        until_steady()
        enter_trial()
        until(lambda: screen.pixel(*MIDDLE) != GREY and not page_is_up())
        picture = screen.pixel(*MIDDLE)
        times[name] = timed(getattr(client, name), lambda picture=picture: screen.pixel(*MIDDLE) != picture)
        until(page_is_up)
    return times


def timed_s(job):
    started_s = time.monotonic()
    job()
    return time.monotonic() - started_s


def run(participants: int = PARTICIPANTS, rounds: int = ROUNDS) -> str:
    with TemporaryDirectory() as scratch, rig(width=SCREEN[0], height=SCREEN[1]) as screen:
        folder = Path(scratch)
        with serve(filled_study(folder, participants), screen) as client, ThreadPoolExecutor(1) as pool:
            client.wait_until_idle(STATION)
            alone = [one_round(client, screen, f"P{number}") for number in range(rounds)]
            views_s = max(map(median_s, (client.state, client.participants, lambda: client.exposure(mode="real"))))
            export_s = timed_s(lambda: client.export(folder / "out.csv"))
            report = pool.submit(timed_s, lambda: client.report(folder / "out.html"))
            meanwhile, report_s = one_round(client, screen, "Q"), report.result()
    rows = [
        [order, effect, *(f"{1000 * each:.0f}" for each in (median(one[order] for one in alone), meanwhile[order]))]
        for order, effect in EFFECTS.items()
    ]
    return f"""{table(["Order", "Until", f"Median of {rounds}, ms", "During a report, ms"], rows)}

The slowest of the live state, the participants and the pairs answers in {1000 * views_s:.0f} ms. A CSV export takes
{export_s:.1f} s, and the report {report_s:.0f} s. The Python client gives the orders over TLS on loopback, so no
browser's drawing is included. The display is real, on a virtual screen with simulated vsync, and the study holds
{participants * PAIRS:,} made-up trials.
"""
