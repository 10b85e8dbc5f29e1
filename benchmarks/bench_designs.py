"""Whether the choice of pairs biases a design's comparison, and how even its cells stay."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from flickerlab.controller.simulation import Observers, planted_world, simulate_design
from flickerlab.controller.study.settings_file import make_settings

from .tools import table

TITLE = "Designs (simulated participants)"
RATIO, PAIRS, PEOPLE, TRIALS, STUDIES = 1.5, 60, 16, 20, 24
CONDITIONS = {"conditions": {"a": {}, "b": {}}}
DESIGNS = {
    "conditions, mixed": ("condition", CONDITIONS),
    "conditions, in blocks": ("condition", CONDITIONS | {"design.blocked": True}),
    "groups": ("group", {"design.groups": ["a", "b"]}),
    "a factor": ("factor", {}),
    "an unnamed column": ("column", {}),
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
        [design, *(f"{each.mean():+.1f}±{each.std(ddof=1) / math.sqrt(STUDIES):.1f}" for each in by_policy)]
        for design, by_policy in zip(DESIGNS, found, strict=True)
    )
    return table(["bias", *(f"`{each}`" for each in POLICIES)], rows)


def widest_gaps(pairs: int) -> tuple[int, int]:
    """Between conditions, within a person and for a pair."""
    world = planted_world(pairs, observers=Observers(quit_after=(1, 60)))
    world = replace(world, entries=[replace(e, levels={"f": "ab"[at % 2]}) for at, e in enumerate(world.entries)])
    design = {"conditions": {name: {} for name in "abc"}, "design.catch_share": 0.25}
    settings = make_settings(design | {"session.trials": 48, "session.max_minutes": 600})
    study = simulate_design(settings, world, participants=24)
    counts = [Counter(trial.condition for trial in session.trials) for session in study.sessions]
    shown = study.exposures[""].by_cell([pair.key for pair in world.pairs], list("abc"))
    return max(np.ptp([each[name] for name in "abc"]) for each in counts), np.ptp(shown[:, :, 0], axis=1).max()


def run() -> str:
    within, across = np.max([widest_gaps(pairs) for pairs in (48, 200, 2000)], axis=0)
    return f"""
{bias_table()}

The bias is what the choice of pairs adds to a difference of plain means, in 100 × log time, ± a standard error; the
planted effect is {100 * math.log(RATIO):.0f}. Each figure is from {STUDIES} studies of {PEOPLE} people, who each meet \
{TRIALS} of {PAIRS} pairs. The unnamed
column is one that `design.factors` omits.

With three conditions, a factor, catch trials and 24 people quitting at random, the conditions' counts differed by at
most {within} within a person and {across} for a pair (48 to 2,000 pairs).
"""
