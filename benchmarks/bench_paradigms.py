"""Each paradigm with a key response, in flickerlab and in PsychoPy, on a virtual screen with simulated vsync.

In the gradual paradigm the photodiode watches the changing pixels, and in the others the corner patch. CPU covers all
of a program's processes, with flickerlab's building, hashing, encrypting and syncing, but not the X server.
"""

import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count, cycle, pairwise
from pathlib import Path
from statistics import mean, median

import numpy as np

from tests.rig.isolation import can_isolate
from tests.rig.screen import rig

from .flicker.plan import HEIGHT, WIDTH
from .flicker.programs import Flickerlab, PsychoPy, install_psychopy
from .flicker.tasks import FIRST_BLUE, PATCH_LEVELS, SECOND_BLUE, Task
from .tools import table

TITLE = "Paradigms and keys, beside PsychoPy"

RATES_HZ = (60, 120, 144)
PROGRAMS = {"flickerlab": Flickerlab, "PsychoPy": partial(PsychoPy, module="paradigms_in_psychopy", loop="-")}
# The picture and what lies between two, in ms, and the seconds to the key.
USUAL = {
    "flicker": (800, 80, 5.3),
    "one-shot": (1000, 200, 2.0),
    "mudsplash": (800, 80, 5.3),
    "gradual": (500, 1250, 2.0),
}
QUICK = {  # and how many trials
    "flicker": (50, 50, 2.5, 2),
    "one-shot": (50, 50, 0.42, 8),
    "mudsplash": (50, 50, 2.5, 2),
    "gradual": (100, 1000, 1.3, 2),
}
CPU_TRIALS = 3  # at the first rate


@dataclass
class Figures:
    exact: list[bool] = field(default_factory=list)
    key_errors_ms: list[float] = field(default_factory=list)
    cpu_s: list[float] = field(default_factory=list)


def watch(start, hz, folder):
    figures, numbers, chance = defaultdict(Figures), count(1), random.Random(hz)
    with rig(hz) as screen, closing(start(screen, folder)) as program, ThreadPoolExecutor(1) as hand:
        program.wait_ready()
        for paradigm, usual in USUAL.items():
            fades, found = paradigm == "gradual", figures[paradigm]
            place = ((screen.width - WIDTH) // 2 + 3, (screen.height - HEIGHT) // 2 + 3) if fades else (3, 3)
            *quick, times = QUICK[paradigm]
            with screen.photodiode(*place) as diode:
                for timing in [quick] * times + [usual] * (CPU_TRIALS if hz == RATES_HZ[0] else 0):
                    task = Task(next(numbers), paradigm, *timing[:2], timing[2] + chance.uniform(0, 0.05))
                    first = (task.number, 0, FIRST_BLUE) if fades else (PATCH_LEVELS["first"],) * 3
                    pressing = hand.submit(_press, screen, diode, first, time.monotonic(), task)
                    before_s = program.cpu_s()
                    said_s = program.present(task)
                    time.sleep(0.1)  # for the blank that follows
                    found.cpu_s += [program.cpu_s() - before_s] * (timing is usual)
                    onset_s, pressed_s = pressing.result()
                    seen = [change for change in diode.changes if onset_s <= change.time_s < pressed_s]
                    found.exact += (exact_fade if fades else exact_steps)(task, seen, hz)
                    found.key_errors_ms.append(1000 * (said_s - pressed_s))
    return figures


def _press(screen, diode, first, after_s, task):
    onset_s = diode.wait_for(first, after_s=after_s)
    time.sleep(max(0, onset_s + task.key_after_s - time.monotonic()))
    if task.paradigm == "gradual":  # the fade may run late
        diode.wait_for((task.number, 0, SECOND_BLUE), after_s=onset_s)
    return onset_s, screen.press("space")


def exact_steps(task, seen, hz):
    """Whether each whole step had the right patch for the right number of refreshes."""
    return [
        colour[0] == PATCH_LEVELS.get(phase, 0) and round((ended_s - began_s) * hz) == refreshes
        for ((began_s, colour), (ended_s, _)), (phase, refreshes) in zip(pairwise(seen), cycle(task.phases(hz)))
    ]


def exact_fade(task, seen, hz):
    """Whether each level of the fade lasted one refresh. One that was never seen counts as wrong."""
    levels = task.phases(hz)[1][1] - 1
    lasted = [round((late.time_s - early.time_s) * hz) == 1 for early, late in pairwise(seen[1:])]
    return (lasted + [False] * levels)[:levels]


def rows(runs):
    for paradigm in USUAL:
        found = [[by_rate[hz][paradigm] for hz in RATES_HZ] for by_rate in runs.values()]
        exact = (", ".join(f"{100 * mean(each.exact):.1f}" for each in by_rate) for by_rate in found)
        steps = sum(len(each.exact) for each in found[0])
        yield paradigm, steps, *exact, *(f"{median(by_rate[0].cpu_s):.2f}" for by_rate in found)


def key_errors(by_rate):
    errors_ms = np.abs([error for run in by_rate.values() for each in run.values() for error in each.key_errors_ms])
    return f"{errors_ms.mean():.2f} ms (at most {errors_ms.max():.2f}, of {len(errors_ms)})"


def run() -> str:
    if not can_isolate():
        return "Not run: PsychoPy is only started in namespaces of its own, which this machine does not allow."
    version = install_psychopy()
    with tempfile.TemporaryDirectory() as scratch:
        runs = {name: {hz: watch(start, hz, Path(scratch)) for hz in RATES_HZ} for name, start in PROGRAMS.items()}
    header = ["Paradigm", "Steps", "% exact at 60, 120, 144 Hz", "PsychoPy", "CPU a trial, s", "PsychoPy"]
    ours, theirs = map(key_errors, runs.values())
    return f"""{table(header, rows(runs))}

A key's time errs by {ours}, and PsychoPy's by {theirs}.

The screen is **simulated** as above. PsychoPy {version} runs the cheapest loop that we could write: it draws ahead,
flips only at a change, sleeps until a key comes, fades only the part that differs, and saves nothing. Most steps are
50 ms, and each refresh of a fade is one. CPU is at 60 Hz, for loading a {WIDTH}×{HEIGHT} pair and showing it for
{USUAL["flicker"][2]} s, or {USUAL["gradual"][2]:g} s for one-shot and gradual.
"""
