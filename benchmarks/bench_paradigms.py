"""Each paradigm with a key response, in flickerlab and in PsychoPy, on a virtual screen with simulated vsync."""

import os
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
QUICK = {"flicker": (50, 50, 1.5, 2), "one-shot": (50, 50, 0.42, 8), "mudsplash": (50, 50, 1.5, 2)}  # and how many
CPU_TRIALS = 3  # at the first rate, and one at the others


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
            *quick, times = QUICK.get(paradigm, (100, 1000, 1.3, 2))
            with screen.photodiode(*place) as diode:
                for timing in [quick] * times + [usual] * (CPU_TRIALS if hz == RATES_HZ[0] else 1):
                    task = Task(next(numbers), paradigm, *timing[:2], timing[2] + chance.uniform(0, 0.05))
                    first = (task.number, 0, FIRST_BLUE) if fades else (PATCH_LEVELS["first"],) * 3
                    pressing = hand.submit(_press, screen, diode, first, time.monotonic(), task.key_after_s)
                    before_s = program.cpu_s()
                    said_s = program.present(task)
                    time.sleep(0.1)  # for the blank that follows
                    found.cpu_s += [program.cpu_s() - before_s] * (timing is usual)
                    onset_s, pressed_s = pressing.result()
                    seen = [change for change in diode.changes if onset_s <= change.time_s < pressed_s]
                    found.exact += (exact_fade if fades else exact_steps)(task, seen, hz)
                    found.key_errors_ms.append(1000 * (said_s - pressed_s))
    return figures


def _press(screen, diode, first, after_s, wait_s):
    onset_s = diode.wait_for(first, after_s=after_s)
    time.sleep(max(0, onset_s + wait_s - time.monotonic()))
    if diode.changes[-1].colour[2] not in (SECOND_BLUE, 0, *PATCH_LEVELS.values()):  # a fade that runs late
        diode.wait_for((first[0], 0, SECOND_BLUE), after_s=onset_s)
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
        for hz in RATES_HZ:
            ours, theirs = found = [runs[name][hz][paradigm] for name in PROGRAMS]
            exact = (f"{mean(each.exact):.1%} of {len(each.exact)}" for each in found)
            cpu = (f"{median(each.cpu_s):.2f} s" for each in found)
            yield paradigm, hz, *exact, *cpu, f"{median(ours.cpu_s) / median(theirs.cpu_s):.2f}"


def key_rows(runs):
    for name, by_rate in runs.items():
        errors_ms = np.abs([error for run in by_rate.values() for each in run.values() for error in each.key_errors_ms])
        yield (
            name,
            len(errors_ms),
            *(f"{each:.2f} ms" for each in (errors_ms.mean(), *np.percentile(errors_ms, (95, 100)))),
        )


def run() -> str:
    if not can_isolate():
        return "Not run: PsychoPy is only started in namespaces of its own, which this machine does not allow."
    version, load = install_psychopy(), os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as scratch:
        runs = {name: {hz: watch(start, hz, Path(scratch)) for hz in RATES_HZ} for name, start in PROGRAMS.items()}
    header = ["Paradigm", "Hz", "Steps exact, flickerlab", "PsychoPy", "CPU a trial, flickerlab", "PsychoPy", "Ratio"]
    usual = "; ".join(f"{name} {image}/{between} ms for {key_s:g} s" for name, (image, between, key_s) in USUAL.items())
    return f"""{table(header, rows(runs))}

{table(["Error of a key's time", "Presses", "Mean absolute", "95th percentile", "Largest"], key_rows(runs))}

**The screen is simulated**, as in the flicker benchmark, and OpenGL runs in software: a fade redraws {WIDTH}×{HEIGHT}
pixels in every refresh, on the processor. The machine had {os.cpu_count()} cores and a load average of {load:.1f}.

- **PsychoPy** {version} runs the cheapest loop that we could write. It draws ahead, flips only at a change, sleeps on
  the X connection until a key comes, and fades only the part that differs. It saves nothing.
- **Steps** are timed by a software photodiode, most of them in trials with 50 ms steps. In the gradual paradigm it
  watches the changing pixels, and each refresh of the fade is a step.
- **Keys** are real X events. The error is the program's stamp less the time at which the key was sent.
- **CPU** is for one trial with the loading of its pair: {usual}. It covers all the program's processes, and
  flickerlab's building, hashing, encrypting and syncing, but not the X server.
"""
