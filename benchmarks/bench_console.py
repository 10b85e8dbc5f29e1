"""How soon the console's orders take effect, and how soon it answers, as a study grows."""

import json
import os
import random
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tools import median_s, table, verdict
from flickerlab.analysis.exchange.importing import import_trials
from flickerlab.console.client import Client
from flickerlab.controller.study.creating import create_study
from flickerlab.tables.writing import write_table
from tests.rig.screen import rig
from tests.studies import COMMAND, write_pair
from tests.waiting import until

TITLE = "Web console"

PAIRS = 60
PARTICIPANTS = (30, 300)
ROUNDS = 3
TARGET_S = 1.0
SCREEN = (1280, 800)
MIDDLE = (640, 400)
GREY = (128, 128, 128)
STATION = "local"


def filled_study(folder, participants):
    for pair in range(PAIRS):
        original = np.random.default_rng(pair).integers(40, 200, (30, 40, 3), np.uint8).repeat(4, 0).repeat(4, 1)
        changed = original.copy()
        changed[45 : 56 + pair % 9, 65 : 76 + pair % 13] += 15 + 7 * pair % 40
        write_pair(folder / "pairs", f"s{pair}", original, changed)
    settings = {"trial.image_ms": 5000, "trial.solution_s": 0.2, "schedule.seed": 1}
    study = create_study(folder / f"study{participants}", source=folder / "pairs", settings=settings).study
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
        picture, began_s = screen.pixel(*MIDDLE), time.monotonic()
        times[name] = timed(getattr(client, name), lambda picture=picture: screen.pixel(*MIDDLE) != picture)
        until(page_is_up)
        times[f"{name}, its page"] = time.monotonic() - began_s
    return times


def timed_s(job):
    started_s = time.monotonic()
    job()
    return time.monotonic() - started_s


def measure(folder, participants):
    study = filled_study(folder, participants)
    with rig(width=SCREEN[0], height=SCREEN[1]) as screen, serve(study, screen) as client:
        until(lambda: client.station(STATION).state == "idle")
        rounds = [one_round(client, screen, f"P{number}") for number in range(ROUNDS)]
        answers = {
            "live state": median_s(client.state),
            "list of participants": median_s(client.participants),
            "one participant": median_s(lambda: client.participant("S7")),
            "exposure": median_s(lambda: client.exposure(mode="real")),
            "export, CSV": timed_s(lambda: client.export(folder / "out.csv")),
        }
        with ThreadPoolExecutor(1) as pool:
            report = pool.submit(timed_s, lambda: client.report(folder / "out.html"))
            meanwhile = one_round(client, screen, "Q")
            answers["report, beside a session"] = report.result()
    return rounds, meanwhile, answers


def run() -> str:
    with TemporaryDirectory() as folder:
        measured = [measure(Path(folder), participants) for participants in PARTICIPANTS]
    sizes = [f"{participants * PAIRS:,} trials" for participants in PARTICIPANTS]
    effects = {
        "start": "the instructions are on the screen",
        "pause": "the console's state says so",
        "resume": "the next page is on the screen",
        "skip": "the picture is gone",
        "skip, its page": "the next page is on the screen",
        "stop": "the picture is gone",
        "stop, its page": "the last page is on the screen",
    }
    orders = []
    for order, effect in effects.items():
        times = [[each[order] for each in rounds] for rounds, _, _ in measured]
        meanwhile_s = measured[-1][1][order]
        cells = [f"{1000 * statistics.median(each):.0f} ({1000 * max(each):.0f})" for each in times]
        worst_s = max(*map(max, times), meanwhile_s)
        orders.append([order, effect, *cells, f"{1000 * meanwhile_s:.0f}", verdict(worst_s <= TARGET_S)])
    answers = [[name, *(f"{1000 * each[name]:,.0f}" for _, _, each in measured)] for name in measured[0][2]]
    return "\n\n".join(
        [
            f"From an order's sending to its effect, in ms: the median of {ROUNDS} (and the slowest).",
            table(["order", "until", *sizes, f"{sizes[-1]}, a report under way", f"within {TARGET_S:g} s"], orders),
            "Answers, in ms.",
            table(["request", *sizes], answers),
            f"`flickerlab serve --tls` runs as a process, with a real display on a virtual {SCREEN[0]}×{SCREEN[1]} "
            "screen whose vsync is simulated. The Python client gives the orders over loopback, with a TLS handshake "
            "each, and the effect is read from the screen's pixels. The browser's drawing is not included. "
            "A pause reaches the screen only when the running trial ends. The stores hold made-up trials of "
            f"{PARTICIPANTS[0]} and {PARTICIPANTS[1]} participants on {PAIRS} small pairs. Pictures stay up for "
            "5 s, so that no blank is taken for an order's effect.",
        ]
    )
