"""The same flicker in flickerlab and in PsychoPy, on a virtual screen with simulated vsync."""

import os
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
from .tools import table, verdict

TITLE = "Flicker timing and cost, beside PsychoPy"

RATES_HZ = (60, 120, 144)
OURS, USUAL, THRIFTY = "flickerlab", "PsychoPy, each refresh", "PsychoPy, at changes"
PROGRAMS = {
    OURS: Flickerlab,
    USUAL: partial(PsychoPy, loop="each_refresh"),
    THRIFTY: partial(PsychoPy, loop="at_changes"),
}
PAPER_TRIAL_S = 5.3
FAST_MS = 50
SOLUTION_S = 0.5
LONG_RUN = 200
FLAT_MB = 5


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


def errors_ms(runs, which):
    return np.array([getattr(trial, which) for run in runs.values() for trial in run.trials if trial.job.click_after_s])


def rows(runs):
    """For each measure: its name, a figure for each program, and the target with its verdict."""

    def row(label, figure, form, target="", met=None):
        figures = {name: figure(runs[name]) for name in PROGRAMS}
        judged = f"{target}: {verdict(met(figures[OURS]))}" if met else ""
        return [label, *map(form.format, figures.values()), judged]

    def against_usual(label, figure, form, parts):
        usual = figure(runs[USUAL])
        target = f"≤ 1/{parts} (is 1/{usual / figure(runs[OURS]):.1f})"
        return row(label, figure, form, target, lambda ours: ours <= usual / parts)

    def typical(figure):
        return lambda by_rate: median(map(figure, by_rate.values()))

    for hz in RATES_HZ:
        yield row(
            f"Phases exact to the refresh, {hz} Hz",
            lambda by_rate, hz=hz: (mean(phases(by_rate[hz])), len(phases(by_rate[hz]))),
            "{0[0]:.1%} of {0[1]}",
            "≥ 99%",
            lambda ours: ours[0] >= 0.99,
        )
    click, response = (partial(errors_ms, which=which) for which in ("click_error_ms", "response_error_ms"))

    def tail(errors):
        return lambda by_rate: (np.percentile(np.abs(errors(by_rate)), 99), len(errors(by_rate)))

    yield row(
        "Click error, mean absolute",
        lambda by_rate: np.abs(click(by_rate)).mean(),
        "{:.2f} ms",
        "≤ 0.5 ms",
        lambda ours: ours <= 0.5,
    )
    yield row("Click error, 99th percentile", tail(click), "{0[0]:.2f} ms of {0[1]}")
    yield row("Response-time error, mean absolute", lambda by_rate: np.abs(response(by_rate)).mean(), "{:.2f} ms")
    yield row("Response-time error, 99th percentile", tail(response), "{0[0]:.2f} ms of {0[1]}")
    yield row(
        "Response-time error, bias ± SD",
        lambda by_rate: (response(by_rate).mean(), response(by_rate).std()),
        "{0[0]:+.2f} ± {0[1]:.2f} ms",
    )
    for hz in RATES_HZ:
        yield against_usual(
            f"CPU a trial, {hz} Hz", lambda by_rate, hz=hz: by_rate[hz].of("paper")[0].cpu_s, "{:.2f} s", 20
        )
    cpu_s = typical(lambda run: run.of("paper")[0].cpu_s)
    half_s = cpu_s(runs[THRIFTY]) / 2
    yield row(
        "CPU a trial, median of the rates", cpu_s, "{:.2f} s", "≤ half of at changes", lambda ours: ours <= half_s
    )
    yield against_usual("Launch to first frame", typical(lambda run: run.first_frame_s), "{:.2f} s", 3)
    yield row("Launch to ready for a trial", typical(lambda run: run.ready_s), "{:.2f} s")
    resident = typical(lambda run: median(trial.resident_mb for trial in run.of("fast")))
    yield against_usual("Memory, resident", resident, "{:.0f} MB", 2)
    yield against_usual(
        f"The same where solutions are shown, {RATES_HZ[0]} Hz",
        lambda by_rate: median(trial.resident_mb for trial in by_rate[RATES_HZ[0]].of("solution")),
        "{:.0f} MB",
        2,
    )
    yield row("Memory, proportional", typical(lambda run: run.proportional_mb), "{:.0f} MB")

    memory_mb = [trial.resident_mb for trial in runs[OURS][RATES_HZ[0]].trials]
    growth_mb = median(memory_mb[-20:]) - median(memory_mb[10:30])
    flat = f"≤ {FLAT_MB} MB: {verdict(growth_mb <= FLAT_MB)}"
    yield [f"Memory growth over {len(memory_mb)} trials", f"{growth_mb:+.1f} MB", "not run", "not run", flat]
    refresh_ms = 1000 / RATES_HZ[0]
    for label, kind in (("Added between trials", "solution"), ("The same with no solution to load behind", "fast")):
        yield row(
            f"{label}, median (most)",
            lambda by_rate, kind=kind: (median(added := by_rate[RATES_HZ[0]].added_ms(kind)), max(added)),
            "{0[0]:.0f} ({0[1]:.0f}) ms",
            f"median ≤ {refresh_ms:.1f} ms",
            lambda ours: ours[0] <= refresh_ms,
        )
    added = runs[OURS][RATES_HZ[0]].added_ms("preloaded")
    figure = f"{median(added):.0f} ({max(added):.0f}) ms"
    yield ["The same when the next pair was guessed and sent ahead", figure, "not run", "not run", ""]
    yield row(
        "Shortest blank before a trial, less that asked",
        lambda by_rate: min(each for hz, run in by_rate.items() for each in run.opening_excess(hz)),
        "{:+d} refreshes",
        "≥ 0",
        lambda ours: ours >= 0,
    )


def run() -> str:
    if not can_isolate():
        return "Not run: PsychoPy is only started in namespaces of its own, which this machine does not allow."
    version = install_psychopy()
    load = os.getloadavg()[0]
    return f"""{table(["Measure", *PROGRAMS, "Target"], rows(measure()))}

**The screen is simulated**: Xvfb at 1920×1200 with software OpenGL, whose swaps are held until a simulated refresh.
The figures test scheduling and timestamps, not a graphics driver or a monitor. Drawing is far dearer here than on a
graphics card, which hurts a loop that redraws each refresh the most: with a card, expect it to keep its phases and to
use much less CPU. The machine had {os.cpu_count()} cores, and a load average of {load:.1f} at the start.

- **Programs.** PsychoPy {version} runs in its own environment without a network. *Each refresh* counts frames and
  redraws in every one; ratios are against this loop. *At changes* draws ahead, polls the mouse every 0.5 ms and flips
  once a phase. Both are told the true refresh rate, use `event.Mouse` (not iohub, which stamps clicks in another
  process) and save nothing. flickerlab's display is driven over its encrypted link, and syncs each result to disk.
  Each program shows a page of instructions, then a new {WIDTH}×{HEIGHT} pair in every trial, handed over decoded.
- **Phases** are timed by a software photodiode at the top of the picture. To gather enough, most are {FAST_MS} ms
  pictures and blanks; one trial a rate has the usual 800 and 80 ms.
- **Clicks** are real X events, pooled over the rates. *Click error* is the program's stamp less the time at which the
  click was sent. *Response-time error* adds that of the onset. Its negative part is largely the rig's: the photodiode
  sees the top of a frame, and a swap ends once the X server has copied all of it. PsychoPy stamps a click when it reads
  it, so one made while it draws is late. Of fewer than 100 clicks, the 99th percentile is close to the largest.
- **CPU** is for one {PAPER_TRIAL_S} s trial at 800/80 ms, with the loading of its pair. It covers all the program's
  processes and flickerlab's sending side, but not the X server.
- **Launch** times are medians of three, with warm caches. Both programs measure the refresh rate before they are ready.
- **Memory** sums all the display's processes during trials, and flickerlab's pixel files in shared memory. *Resident*
  counts shared pages in each process that has them; *proportional* divides them. Growth compares trials 11-30 with the
  last 20, at {RATES_HZ[0]} Hz; most of those trials time out after one picture.
  flickerlab draws its pages in a further process, which ends before a trial. Where solutions are shown, as in a usual
  study, it loads the next pair behind each, and so holds two more textures.
- **Added between trials** is from a click to the next first picture, less the solution ({SOLUTION_S} s) and the blank
  that were asked for, at {RATES_HZ[0]} Hz. As under an adaptive schedule, no pair is sent before the last result is in,
  but for the row that sends it during the search, as a session without solutions does with its likeliest next pair.
  flickerlab counts the blank that follows a click or a solution as the next trial's opening blank, and loads behind it.
  The photodiode times that blank too.
"""
