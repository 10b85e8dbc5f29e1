"""Whether the design's effects are unbiased, their intervals hold, and R agrees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from flickerlab.analysis.statistics.accuracy import D_PRIME, fit_accuracy
from flickerlab.analysis.statistics.effects import fit_effects
from flickerlab.analysis.statistics.individuals import own_values, reliability
from flickerlab.controller.scheduling.design import Design
from flickerlab.controller.simulation import Observers, planted_world, simulate_study
from tests.analysis.factorial import ACROSS_SCENES, D_PRIMES, LEVELS, NO_EFFECTS, RATIOS, answers_with, study_with

from .effects_in_r import agreement
from .tools import table

TITLE = "Effects"
STUDIES = 600
FIRST_SEED = 10_000  # the method was chosen on lower seeds
ALPHA = 0.05
KINDS = {
    "usual": {},
    "8 pairs": {"pairs": 8},
    "6 people": {"people": (3, 3)},
    "24 controls, 6 more varied patients": {"people": (24, 6), "person_sds": (0.2, 0.4), "pairs": 24},
    "two pairs a scene": {"pairs": 24, "twins": True},
    "heavy tails": {"tail_df": 3, "pairs": 24, "median_s": 20},
    "a third time out": {"median_s": 40, "pairs": 24},
    "effects that never vary": {"slope_sd": 0, "pairs": 24},
}
ANSWERS = {"d′ 2, half catch trials": {}, "d′ 3, 15% catch trials": {"d_prime": 3, "catch_share": 0.15}}


def adaptive_study(seed: int, ratios: dict[str, float]) -> dict:
    """The real `target` scheduler gives each of 20 people 20 of 40 pairs, and learns after every 5."""
    world = planted_world(40, seed=seed, observers=Observers(position_effect=-0.1, guess_rate=0.05))
    entries = [replace(each, levels={"interest": LEVELS["interest"][at % 2]}) for at, each in enumerate(world.entries)]
    effects = {(name, LEVELS[name][1]): np.log(ratio) for name, ratio in ratios.items()}
    trials = simulate_study(
        replace(world, entries=entries, effects=effects),
        participants=20,
        trials=20,
        design=Design(conditions=LEVELS["condition"]),
        groups=LEVELS["group"],
        refit_every=5,
        seed=seed,
    ).trials
    factors = {name: [getattr(trial, name) for trial in trials] for name in ("group", "condition")}
    return {
        "time_s": [trial.time_s for trial in trials],
        "found": [trial.outcome == "hit" for trial in trials],
        "person": [trial.participant for trial in trials],
        "scene": [trial.pair for trial in trials],
        "factors": {"interest": [trial.choice.entry.levels["interest"] for trial in trials], **factors},
        "position": [trial.position for trial in trials],
    }


def _of_times(make: Callable[..., dict], seed: int) -> list[tuple[float, float, float]]:
    """By factor: a false finding where there is no effect; and where there is, its coverage and error."""
    null, planted = (fit_effects(**make(2 * seed + at, each)).effects for at, each in enumerate((NO_EFFECTS, RATIOS)))
    return [
        (none.p < ALPHA, each.low < RATIOS[each.factor] < each.high, np.log(each.ratio / RATIOS[each.factor]))
        for none, each in zip(null, planted, strict=True)
    ]


def _of_answers(design: dict, seed: int) -> list[tuple[float, float, float]]:
    fits = [
        fit_accuracy(**answers_with(2 * seed + at, each, **design))
        for at, each in enumerate((dict.fromkeys(D_PRIMES, 0), D_PRIMES))
    ]
    found = [[next(fit.compared(D_PRIME, (name,))) for name in D_PRIMES] for fit in fits]
    return [
        (none.p < ALPHA, each.low < truth < each.high, each.difference - truth)
        for none, each, truth in zip(*found, ACROSS_SCENES * np.array([*D_PRIMES.values()]), strict=True)
    ]


def _means(job: Callable[[int], object]) -> np.ndarray:
    return np.mean(Parallel(n_jobs=-1)(delayed(job)(FIRST_SEED + at) for at in range(STUDIES)), axis=0)


def _row(name: str, job: Callable[[int], object], *, ratios: bool = True) -> tuple[str, ...]:
    false, covered, errors = _means(job).T
    worst = max(errors, key=abs)
    spans = (f"{100 * each.min():.1f}–{each.max():.1%}" for each in (false, covered))
    return name, *spans, f"{np.expm1(worst):+.1%}" if ratios else f"{worst:+.2f}"


def rates() -> str:
    rows = [_row(name, partial(_of_times, partial(study_with, **design))) for name, design in KINDS.items()]
    rows.append(_row("adaptive order", partial(_of_times, adaptive_study)))
    rows += [_row(name, partial(_of_answers, design), ratios=False) for name, design in ANSWERS.items()]
    return table(("Study", "False findings", "95% intervals cover", "Worst bias"), rows)


def _of_people(seed: int) -> tuple[float, ...]:
    generator, (person, scene) = np.random.default_rng(seed), np.divmod(np.arange(30 * 20), 20)
    speeds = generator.normal(0, 0.21, 30)
    log_time = np.log(10) + speeds[person] + generator.normal(0, 0.31, 20)[scene] + generator.normal(0, 0.56, 600)
    fit = fit_effects(np.exp(log_time).clip(max=60), log_time < np.log(60), person, scene, {})
    _, low, high = own_values(fit.layout, fit.fit, lambda cell: 0 * fit.layout.mean_at(cell)).T
    found, truth = reliability(fit.layout, fit.fit), 0.21**2 / (0.21**2 + 0.56**2 / 20)
    return np.mean((low < speeds) & (speeds < high)), found.estimate, truth


def run() -> str:
    covered, found, truth = _means(_of_people)
    return f"""Each row has {STUDIES} simulated studies without effects, and as many with a pair factor (×2.2), a group
(×1.65) and a condition (×1.35), or differences in d′ of 0.4 to 0.6. Usually 24 people meet 24 or 40 pairs.
Ranges span the three factors; chance moves a rate by up to 2 points.

{rates()}

People's own intervals held {covered:.1%} of true speeds, and a reliability of {truth:.2f} was estimated as {found:.2f}.

{agreement()}
"""
