"""Whether screening keeps honest people, and the replication's tests find nothing where there is nothing."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from flickerlab.analysis.statistics.findings import Findings
from tests.analysis.planted import WIDE, findings_of, null_p_values, results_of, sample_with, world_of

from .tools import table

TITLE = "Screening and the replication"
STUDIES, ALPHA = 200, 0.05
FIRST_SEED = 10_000  # the methods were chosen on lower seeds
DESIGNS = (
    {},
    WIDE | {"pairs": 8},
    WIDE | {"pairs": 12, "fixed_order": True},
    {"median_s": 35, "pair_sd": 1},
    {"basis": "model", "people": 10, "tail_df": 3},
)
HONEST = {
    "loses an honest person": {"median_s": 25},
    "does so, with 4 slow patients": {"patients": 4, "slower": 3, "median_s": 20},
}
DISHONEST = {"excludes a guesser": {"guessers": 1}, "excludes one who misses most trials": WIDE | {"sleepers": 1}}


def _each(job: Callable[[int], object]) -> list:
    return Parallel(n_jobs=-1)(delayed(job)(FIRST_SEED + at) for at in range(STUDIES))


def _excluded(design: dict, seed: int) -> list[bool]:
    """By rule: whether the planted outlier, who comes last, was excluded, or anybody if there is none."""
    screening = Findings(sample_with(seed, **design)[0], "raw").screening
    verdicts = (each.excluded for each in (screening, replace(screening, rule="paper")))
    return [each.any() if design in HONEST.values() else each[-1] for each in verdicts]


def _false_rates() -> list[float]:
    """Of each test, over all the designs."""
    p_values = defaultdict(list)
    for design in DESIGNS:
        for study in _each(partial(null_p_values, **design)):
            for name, own in study.items():
                p_values[name] += own
    return [float(np.mean(np.array(each) < ALPHA)) for each in p_values.values()]


def _finds_position(seed: int) -> bool:
    world = world_of(30, median_s=30, correlation=0.9, seed=seed)
    results = results_of(world, "target", participants=20, seed=seed)
    return findings_of(results, "model", screening_rule="none").effects["position"].p_value < ALPHA


def run() -> str:
    rows = [
        (name, *(f"{share:.1%}" for share in np.mean(_each(partial(_excluded, design)), axis=0)))
        for name, design in (HONEST | DISHONEST).items()
    ]
    rates = _false_rates()
    return f"""Each figure is from {STUDIES} simulated studies of a kind, usually of 30 people and 24 pairs.

{table(("Screening", "Default", "The paper's rule"), rows)}

With nothing to find, the replication's {len(rates)} tests gave p < {ALPHA} in {min(rates):.1%} to {max(rates):.1%}
of cases, over five kinds of study: usual, few pairs, fixed order, many timeouts and heavy tails. Under adaptive order,
a false effect of position appeared in {np.mean(_each(_finds_position)):.1%}.
"""
