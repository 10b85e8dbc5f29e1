"""The same flicker in flickerlab and in PsychoPy, on a virtual screen with simulated vsync.

Both are told the true refresh rate, show a page of instructions, and are handed a new decoded pair in every trial.
PsychoPy uses `event.Mouse` (not iohub, which stamps clicks in another process), and stamps a click when it reads it.
flickerlab's display is driven over its encrypted link, and syncs each result to disk.

The error of a response time adds the onset's to the click's. Part of it is the rig's: the photodiode sees the top of a
frame, and a swap ends once the X server has copied all of it. CPU covers all of a program's processes and flickerlab's
sending side, but not the X server. Memory is resident, summed over the display's processes and its pixel files; its
growth compares trials 11-30 with the last 20. Launch times are medians of three, with warm caches.
"""

import random
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np

from tests.rig.isolation import can_isolate

from .flicker.plan import HEIGHT, WIDTH, Job
from .flicker.programs import Flickerlab, PsychoPy, install_psychopy
from .flicker.watching import watch
from .tools import table

TITLE = "Flicker timing and cost, beside PsychoPy"

RATES_HZ = (60, 120, 144)
OURS, THRIFTY, USUAL = "flickerlab", "PsychoPy, flipping at changes", "PsychoPy, at each refresh"
PROGRAMS = {
    OURS: Flickerlab,
    THRIFTY: partial(PsychoPy, loop="at_changes"),
    USUAL: partial(PsychoPy, loop="each_refresh"),
}
PAPER_TRIAL_S = 5.3
FAST_MS = 50
SOLUTION_S = 0.5
LONG_RUN = 200


def jobs_for(name, hz):
    chance = random.Random(hz)  # clicks come 0.4 s apart or more, or flickerlab would take them for a double click
    plan = [("warm-up", FAST_MS, FAST_MS, 0.3)]
    if hz == RATES_HZ[0]:
        plan += [("solution", 800, 80, chance.uniform(0.4, 0.45), SOLUTION_S) for _ in range(9 if name == OURS else 4)]
    plan += [("fast", FAST_MS, FAST_MS, chance.uniform(0.4, 0.5)) for _ in range(36 if name == OURS else 12)]
    plan += [("paper", 800, 80, PAPER_TRIAL_S)]
    if hz == RATES_HZ[0] and name == OURS:
        plan += [("preloaded", 800, 80, chance.uniform(0.4, 0.5)) for _ in range(12)]
        plan += [("filler", FAST_MS, FAST_MS, None)] * (LONG_RUN - len(plan))
    return [Job(number, *job) for number, job in enumerate(plan, 1)]


def measure():
    runs = {name: {} for name in PROGRAMS}
    with tempfile.TemporaryDirectory() as scratch:
        for name in (OURS, USUAL):  # fills the file, font and shader caches
            watch(PROGRAMS[name], RATES_HZ[0], jobs_for(name, RATES_HZ[0])[:1], Path(scratch))
        for hz in RATES_HZ:
            for name, start in PROGRAMS.items():
                runs[name][hz] = watch(start, hz, jobs_for(name, hz), Path(scratch))
    return runs


def phases(run):
    return [exact for trial in run.of("paper") + run.of("fast") for exact in trial.exact]


def error_ms(by_rate, which):
    trials = [trial for run in by_rate.values() for trial in run.trials if trial.job.click_after_s]
    errors = np.abs([getattr(trial, which) for trial in trials])
    return f"{errors.mean():.2f} ({np.percentile(errors, 99):.1f})"


def column(by_rate):
    runs, slowest = by_rate.values(), by_rate[RATES_HZ[0]]
    return {
        "% of phases exact at 60, 120, 144 Hz": ", ".join(f"{100 * mean(phases(run)):.1f}" for run in runs),
        "Phases timed": sum(len(phases(run)) for run in runs),
        "Click's error, ms: mean (99th percentile)": error_ms(by_rate, "click_error_ms"),
        "Response time's error, ms": error_ms(by_rate, "response_error_ms"),
        f"CPU for a {PAPER_TRIAL_S} s trial, s": f"{median(run.of('paper')[0].cpu_s for run in runs):.2f}",
        "Launch to first frame, s": f"{median(run.first_frame_s for run in runs):.2f}",
        "Memory, MB": f"{median(trial.resident_mb for trial in slowest.of('solution')):.0f}",
        "Added between trials, ms": f"{median(slowest.added_ms('solution')):.0f}",
        "The same with no solution, ms": f"{median(slowest.added_ms('fast')):.0f}",
    }


def run() -> str:
    if not can_isolate():
        return "Not run: PsychoPy is only started in namespaces of its own, which this machine does not allow."
    version, runs = install_psychopy(), measure()
    columns, ours = [column(runs[name]) for name in PROGRAMS], runs[OURS][RATES_HZ[0]]
    memory_mb = [trial.resident_mb for trial in ours.trials]
    growth_mb = median(memory_mb[-20:]) - median(memory_mb[10:30])
    short = sum(excess < 0 for hz, run in runs[OURS].items() for excess in run.opening_excess(hz))
    return f"""{table(["", *PROGRAMS], ([label, *(each[label] for each in columns)] for label in columns[0]))}

With no solution, a session sends its likeliest next pair ahead, and a right guess adds \
{median(ours.added_ms("preloaded")):.0f} ms. Memory changed by
{growth_mb:+.1f} MB over {len(memory_mb)} trials, and {short} opening blanks were shorter than asked.

**The screen is simulated**: Xvfb at 1920×1200 with software OpenGL, whose swaps wait for a simulated refresh. A
software photodiode times the phases, most of them {FAST_MS} ms of a {WIDTH}×{HEIGHT} picture. Clicks are real X events.
PsychoPy {version} saves nothing, and polls the mouse every 0.5 ms when it flips at changes. Redrawing at each refresh
is dear in software, so that column varies with the machine and says little about a graphics card.
"""
