"""Whether the design's effects are unbiased, their intervals hold, and R agrees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from flickerlab.analysis.statistics.accuracy import D_PRIME, fit_accuracy
from flickerlab.analysis.statistics.effects import fit_effects
from flickerlab.analysis.statistics.individuals import own_values, reliability
from flickerlab.analysis.statistics.joint import fit_joint
from flickerlab.controller.scheduling.design import Design
from flickerlab.controller.simulation import Observers, planted_world, simulate_study
from tests.analysis.factorial import ACROSS_SCENES, D_PRIMES, LEVELS, NO_EFFECTS, RATIOS, answers_with, study_with
from tests.analysis.planted import findings_of, results_of, world_of

from .effects_in_r import agreement
from .tools import table

TITLE = "Effects"
STUDIES, SLOW_STUDIES = 600, 200
FIRST_SEED = 10_000  # the method was chosen on lower seeds
ALPHA = 0.05
KINDS = {
    "24 people, 40 pairs": {},
    "8 pairs": {"pairs": 8},
    "6 people": {"people": (3, 3)},
    "24 controls; 6 patients who vary twice as much": {"people": (24, 6), "person_sds": (0.2, 0.4), "pairs": 24},
    "12 scenes of 2 pairs": {"pairs": 24, "twins": True},
    "heavy tails": {"tail_df": 3, "pairs": 24, "median_s": 20},
    "a third of trials time out": {"median_s": 40, "pairs": 24},
    "effects alike in all people and scenes": {"slope_sd": 0, "pairs": 24},
}
ANSWERS = {"half catch trials, d′ 2": {}, "15% catch trials, d′ 3": {"d_prime": 3, "catch_share": 0.15}}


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


def _means(job: Callable[[int], object], studies: int) -> np.ndarray:
    return np.mean(Parallel(n_jobs=-1)(delayed(job)(FIRST_SEED + at) for at in range(studies)), axis=0)


def _row(name: str, job: Callable[[int], object], studies: int, bias: str = "+.1%") -> tuple[object, ...]:
    rates = _means(job, studies).T
    cells = (
        ", ".join(format(value, pattern) for value in row)
        for row, pattern in zip(rates, (".1%", ".1%", bias), strict=True)
    )
    return name, studies, *cells


def levels() -> str:
    rows = [_row(name, partial(_of_times, partial(study_with, **design)), STUDIES) for name, design in KINDS.items()]
    rows.append(_row("adaptive order", partial(_of_times, adaptive_study), SLOW_STUDIES))
    answers = [_row(name, partial(_of_answers, design), SLOW_STUDIES, "+.2f") for name, design in ANSWERS.items()]
    return "\n\n".join(
        [
            "All studies here are simulated. Each cell gives a pair factor, a group and a condition, in that order. "
            "False findings are p < 0.05 in studies without effects; as many others have ×2.2, ×1.65 and ×1.35. Unless "
            "a row says otherwise, 24 people meet 40 or 24 pairs. The SDs of log time are 0.21 between people, 0.4 "
            "between scenes and 0.56 between trials, and each log ratio varies by 0.15 between people and between "
            "scenes. Heavy tails are Student's t with 3 degrees of freedom, in all of those. Adaptive order is the "
            "real `target` scheduler, with 20 people who meet 20 of 40 pairs. Chance moves a rate by up to 1.8 points "
            "in 600 studies, and 3 in 200.",
            table(("study", "studies", "false findings", "95% intervals cover", "bias of the ratio"), rows),
            "Differences in d′, planted at −0.6, −0.5 and −0.4 within a scene:",
            table(("study", "studies", "false findings", "95% intervals cover", "bias"), answers),
        ]
    )


def _of_people(seed: int) -> tuple[float, ...]:
    generator, (person, scene) = np.random.default_rng(seed), np.divmod(np.arange(30 * 20), 20)
    speeds = generator.normal(0, 0.21, 30)
    log_time = np.log(10) + speeds[person] + generator.normal(0, 0.31, 20)[scene] + generator.normal(0, 0.56, 600)
    fit = fit_effects(np.exp(log_time).clip(max=60), log_time < np.log(60), person, scene, {})
    _, low, high = own_values(fit.layout, fit.fit, lambda cell: 0 * fit.layout.mean_at(cell)).T
    found, truth = reliability(fit.layout, fit.fit), 0.21**2 / (0.21**2 + 0.56**2 / 20)
    return np.mean((low < speeds) & (speeds < high)), found.estimate, truth, found.low < truth < found.high


def people() -> str:
    covered, found, truth, held = _means(_of_people, STUDIES)
    return (
        f"In {STUDIES} studies of 30 people and 20 pairs, {covered:.1%} of people's intervals held their true speed. "
        f"The reliability averaged {found:.2f} against a true {truth:.2f}, which {held:.1%} of its intervals held."
    )


def _of_position(seed: int) -> tuple[float, ...]:
    world = world_of(30, median_s=30, correlation=0.9, seed=seed)
    findings = findings_of(results_of(world, "target", participants=20, seed=seed), "model", screening_rule="none")
    told, untold = findings.effects["position"], fit_joint(findings.sample).estimates.effects["position"]
    return told.estimate, told.p_value < ALPHA, untold.estimate, untold.p_value < ALPHA


def position() -> str:
    told, false, untold, falser = _means(_of_position, SLOW_STUDIES)
    return (
        f"In {SLOW_STUDIES} adaptive studies without an effect of position, where features predict difficulty at 0.9, "
        f"the report's estimate averaged {told:+.3f} a doubling, with {false:.1%} false findings. A fit that is not "
        f"told what the schedule chose by gave {untold:+.3f} and {falser:.1%}."
    )


def run() -> str:
    return "\n\n".join([levels(), people(), position(), "### Beside R", agreement()])
