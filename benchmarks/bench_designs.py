"""Whether the choice of pairs biases a design's comparison, how even its cells stay, and what a decision costs."""

import math
import time
from collections import Counter
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from flickerlab.controller.simulation import Observers, planted_world, simulate_design
from flickerlab.controller.study.settings_file import make_settings

from .tools import table

TITLE = "Designs"
RATIO, PAIRS, PEOPLE, TRIALS, STUDIES = 1.5, 60, 16, 20, 24
CONDITIONS = {"conditions": {"a": {}, "b": {}}}
DESIGNS = {
    "conditions, mixed": ("condition", CONDITIONS),
    "conditions, in blocks": ("condition", CONDITIONS | {"design.blocked": True}),
    "groups": ("group", {"design.groups": ["a", "b"]}),
    "a factor": ("factor", {}),
    "a column that `design.factors` does not name": ("column", {}),
}
POLICIES = ("target", "measure", "calibrate", "balanced")


def bias(design: str, policy: str, seed: int) -> float:
    """How much harder the pairs shown at level b truly were than those at a, the planted effect aside."""
    aspect, overrides = DESIGNS[design]
    world, second = planted_world(PAIRS, seed=seed), np.arange(PAIRS) % 2 == 1
    own = world.log_time.copy()
    for half in (second, ~second):  # so that the two levels' pairs are matched
        own[half] += world.log_time.mean() - own[half].mean()
    entries = [replace(each, levels={"factor": "ab"[at % 2]}) for at, each in enumerate(world.entries)]
    world = replace(
        world,
        entries=entries if aspect == "factor" else world.entries,
        log_time=own + math.log(RATIO) * second * (aspect == "column"),
        effects={(aspect, "b"): math.log(RATIO)},
    )
    schedule = {"schedule.policy": policy, "schedule.precision": 0, "schedule.seed": seed}
    settings = make_settings(overrides | schedule | {"session.trials": TRIALS})
    trials = simulate_design(settings, world, participants=PEOPLE, refit_every=1, seed=seed).trials
    pairs = np.array([trial.pair for trial in trials])
    at_b = np.array([getattr(trial, aspect) == "b" for trial in trials]) if overrides else second[pairs]
    return float(own[pairs[at_b]].mean() - own[pairs[~at_b]].mean())


def bias_table() -> str:
    cases = [(design, policy, seed) for design in DESIGNS for policy in POLICIES for seed in range(STUDIES)]
    found = 100 * np.reshape(Parallel(-1)(delayed(bias)(*case) for case in cases), (len(DESIGNS), len(POLICIES), -1))
    rows = (
        [design, *(f"{each.mean():+.1f} ± {2 * each.std(ddof=1) / math.sqrt(STUDIES):.1f}" for each in by_policy)]
        for design, by_policy in zip(DESIGNS, found, strict=True)
    )
    return table(["compared", *(f"`{each}`" for each in POLICIES)], rows)


def balance_table() -> str:
    rows = []
    for pairs, trials, quit_after in ((48, 48, None), (48, 48, (1, 60)), (200, 48, (1, 60)), (2000, 48, (1, 60))):
        world = planted_world(pairs, observers=Observers(quit_after=quit_after))
        world = replace(world, entries=[replace(e, levels={"f": "ab"[at % 2]}) for at, e in enumerate(world.entries)])
        design = {"conditions": {name: {} for name in "abc"}, "design.catch_share": 0.25}
        settings = make_settings(design | {"session.trials": trials, "session.max_minutes": 600})
        simulate_design(settings, world, participants=1)
        started_s = time.process_time()
        study = simulate_design(settings, world, participants=24)
        each_ms = 1000 * (time.process_time() - started_s) / len(study.trials)
        counts = [Counter(trial.condition for trial in session.trials) for session in study.sessions]
        shown = study.exposures[""].by_cell([pair.key for pair in world.pairs], list("abc"))
        within = max(np.ptp([each[name] for name in "abc"]) for each in counts)
        across = np.ptp(shown[:, :, 0], axis=1).max()
        rows.append([f"{pairs:,}", "at random" if quit_after else "no", within, across, f"{each_ms:.1f} ms"])
    return table(["pairs", "people quit", "gap within a person", "gap for a pair", "CPU a trial"], rows)


def run() -> str:
    return f"""
Bias of a comparison through the choice of pairs, in 100 × log time (about per cent), with twice its standard error.
The planted effect is {100 * math.log(RATIO):.0f}. Each figure is from {STUDIES} simulated studies
of {PEOPLE} people, who each meet {TRIALS} of {PAIRS} pairs, starting from the prior. It is the bias of plain means,
with no model to correct it.

{bias_table()}

The widest gap between conditions, in trials, among 24 simulated people with 48 trials each: three mixed conditions, a
factor and a quarter catch trials, under `target`.

{balance_table()}
"""
