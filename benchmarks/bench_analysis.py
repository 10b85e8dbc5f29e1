"""How long the report takes, whether it finds what was planted, and whether it finds anything else."""

import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from joblib import Parallel, delayed

from flickerlab.analysis.statistics.basis import Basis
from flickerlab.analysis.statistics.ceiling import trial_ceiling
from flickerlab.analysis.statistics.findings import Findings
from flickerlab.analysis.statistics.needs import Missing
from flickerlab.analysis.statistics.observers import SIGN_P
from flickerlab.analysis.statistics.prediction import OURS_WITH_SPEED
from flickerlab.controller.simulation import Observers
from flickerlab.controller.study import Study
from flickerlab.controller.study.creating import create_study
from flickerlab.model.difficulty.normal import mean_duration_s
from tests.analysis.planted import (
    WIDE,
    findings_of,
    null_p_values,
    results_of,
    sample_with,
    shuffled,
    store_in,
    with_outliers,
    world_of,
)
from tests.studies import COMMAND

from .tools import table

TITLE = "Analysis"
NULL_STUDIES, PLANTED_STUDIES = 40, 20
PEOPLE, PAIRS, TRIALS, HARD = 40, 50, 25, 12
ALPHA = 0.05
PLANTED = {"change_magnitude": -0.3, "age": 0.5, "position": -0.08}
SITES = ("north", "south")
LEVEL_STUDIES, SCREENED_STUDIES, SPLIT_STUDIES = 300, 200, 60
FRESH_SEED, FRESH_STUDIES = 10_000, 1000  # screening's floors were chosen on lower seeds
DESIGNS = {
    "24 pairs": {},
    "8 pairs, wide": WIDE | {"pairs": 8},
    "12 pairs, wide, fixed order": WIDE | {"pairs": 12, "fixed_order": True},
    "16 scenes of 2 pairs, wide": WIDE | {"pairs": 32, "twins": True},
    "many timeouts: median 35 s, pair SD 1": {"median_s": 35, "pair_sd": 1},
    "10 people, heavy tails, `--basis model`": {"basis": "model", "people": 10, "tail_df": 3},
}
HONEST = {
    "a median of 25 s": {"median_s": 25},
    "wide": WIDE,
    "wide, 8 people": WIDE | {"people": 8},
    "wide, 100 people of 5 trials": WIDE | {"people": 100, "trials": 5},
    "wide, heavy tails": WIDE | {"tail_df": 3},
    "half are patients (×1.65), 10 trials, 20 s": {"patients": 15, "trials": 10, "median_s": 20},
    "4 patients (×3), 20 s": {"patients": 4, "slower": 3, "median_s": 20},
    "60 pairs; wrong clicks from 1% to 19% (10th to 90th percentile)": {
        "pairs": 60,
        "wrong_rate": 0.05,
        "wrong_sd": 0.6,
    },
}
DISHONEST = {
    "a guesser (80% wrong)": {"guessers": 1},
    "6 guessers": {"guessers": 6},
    "a guesser, wide, 10 trials": WIDE | {"guessers": 1, "trials": 10},
    "one who never responds": {"absent": 1},
    "one who never responds, wide": WIDE | {"absent": 1},
    "one who never responds, wide, 10 trials": WIDE | {"absent": 1, "trials": 10},
    "one who misses 2 trials in 3": {"sleepers": 1},
    "one who misses 2 trials in 3, wide": WIDE | {"sleepers": 1},
}


def speed() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        empty = create_study(Path(folder) / "empty", generate=100, settings={"schedule.seed": 1}).study
        people = Observers(ages=(18, 65), age_effect=0.3, guess_rate=0.1, quit_after=(22, 100))
        world = world_of(empty, hard=20, median_s=10, observers=people)
        for count, policy in ((66, "random"), (66, "target"), (660, "random")):
            study = Study(shutil.copytree(empty.folder, Path(folder) / f"{count}-{policy}"))
            store_in(study, results := results_of(world, policy, participants=count, study=study, sites=SITES))
            times = []
            for _ in ("cold", "warm"):
                started = time.perf_counter()
                subprocess.run([*COMMAND, "analyse", str(study.folder)], check=True, capture_output=True)
                times.append(f"{time.perf_counter() - started:.1f} s")
            rows.append((f"{count} people, {len(results.trials):,} trials", f"`{policy}`", *times))
    return table(("`flickerlab analyse`, 100 pairs", "order", "cold", "warm"), rows)


def _significant(result: object) -> bool:
    return bool(getattr(result, "p_value", 1) < ALPHA)


def false_findings(findings: Findings) -> dict[str, bool]:
    """What the report would claim; in these studies nothing of it is so."""
    features = findings.single_features
    assert not isinstance(features, Missing)
    single, pairs = features.columns["trial", "PLCC"], features.columns["pair", "SROCC"]
    return {
        "summary claims any effect": min(findings.corrected_p.values()) < ALPHA,
        "fast and slow groups differ in age": _significant(findings.age_groups),
        "Table 1: age": _significant(single["Age"]),
        "Table 1: position": _significant(single["User experience"]),
        "Table 1: change magnitude, single times": _significant(single["Change magnitude"]),
        "Table 1: change magnitude, pairs": _significant(pairs["Change magnitude"]),
        "pairs' difficulty goes with mean position": _significant(findings.experience),
        "screening excludes somebody": bool(findings.reasons),
    }


def null_study(seed: int) -> dict[str, dict[str, bool]]:
    """People and pairs differ, but not by age, position or any feature. Every other study has two clusters."""
    clustered = {"hard": HARD, "median_s": 8, "pair_sd": 0.35} if seed % 2 else {}
    world = world_of(PAIRS, correlation=0, seed=seed, **clustered)
    adaptive = results_of(world, "target", participants=PEOPLE, trials=TRIALS, seed=seed)
    found = {basis: false_findings(findings_of(adaptive, basis)) for basis in ("raw", "model")}
    mixed = findings_of(shuffled(planted_results("random", seed)[1], seed))
    found["shuffled"] = false_findings(mixed) | {"two clusters": mixed.t_crit_s is not None}
    return found


def planted_results(policy: str, seed: int):
    people = Observers(
        ages=(18, 65),
        age_effect=PLANTED["age"],
        position_effect=PLANTED["position"],
        participant_sd=0.3,
        guess_rate=0.06,
    )
    slopes = {"change_magnitude": PLANTED["change_magnitude"]}
    world = world_of(PAIRS, hard=HARD, median_s=8, pair_sd=0.2, slopes=slopes, observers=people, seed=seed)
    results = results_of(world, policy, participants=PEOPLE, trials=TRIALS, seed=seed)
    return world, with_outliers(results, guessers=["P05"], sleepers=["P30"])


def planted_study(policy: str, seed: int) -> dict[str, float]:
    world, results = planted_results(policy, seed)
    findings = findings_of(results, "model" if policy == "target" else "raw")
    number = {entry.name: at for at, entry in enumerate(world.entries)}
    truly_hard = np.array([number[pair.name] < HARD for pair in findings.sample.pairs])
    measured = {"outliers": len({"P05", "P30"} & findings.reasons.keys()) / 2, "clusters": 0.0, "placed": math.nan}
    if not isinstance(clusters := findings.clusters, Missing):
        measured |= {"clusters": 1, "placed": (clusters.hard == truly_hard)[clusters.hard | clusters.easy].mean()}
    for name, truth in PLANTED.items():
        effect = findings.effects[name]
        measured |= {name: effect.estimate, f"{name} covered": effect.low <= truth <= effect.high}
    return measured


def _each(job: Callable[..., object], arguments: Sequence[tuple[object, ...]]) -> list:
    return Parallel(n_jobs=-1)(delayed(job)(*each) for each in arguments)


def false_effects() -> str:
    from scipy.stats import binom

    studies = _each(null_study, [(seed,) for seed in range(NULL_STUDIES)])
    most = int(binom.ppf(0.99, NULL_STUDIES, ALPHA))
    counts = {
        kind: {name: sum(each[kind][name] for each in studies) for name in claims}
        for kind, claims in studies[0].items()
    }
    counts["model"].pop("pairs' difficulty goes with mean position")  # it is not reported
    rows = [
        (
            name,
            *(counts[kind].get(name, "–") for kind in ("raw", "model", "shuffled")),
        )
        for name in counts["shuffled"]
    ]
    header = "false finding", "adaptive, `--basis raw`", "adaptive, default", "shuffled"
    return (
        f"Studies out of {NULL_STUDIES} with a finding at p < {ALPHA} where there is nothing to find. An honest test "
        f"gives about {NULL_STUDIES * ALPHA:.0f}, and more than {most} under once in a hundred runs.\n\n"
        f"{table(header, rows)}"
    )


def _null_study_of(design: dict, seed: int) -> dict[str, list[float]]:
    return null_p_values(seed, **design)


def levels() -> str:
    runs = [_each(_null_study_of, [(design, seed) for seed in range(LEVEL_STUDIES)]) for design in DESIGNS.values()]
    rows = []
    for name in sorted({name for run in runs for study in run for name in study}):
        tests = [np.array([p for study in run for p in study.get(name, ())]) for run in runs]
        cells = [f"{np.mean(each < ALPHA):.1%}" if len(each) else "–" for each in tests]
        rows.append((name, *cells))
    return (
        f"The share of p values under {ALPHA}, in {LEVEL_STUDIES} studies of each kind with nothing to find.\n\n"
        + table(("test", *DESIGNS), rows)
    )


def _split_errors(design: dict, seed: int) -> tuple[float, float]:
    """The shares of Table 2's intervals that leave out 0, and of its differences in correlation with p < `ALPHA`."""
    comparisons = Findings(sample_with(seed, **design)[0], "raw").prediction.levels.values()
    ends = [each.interval(model, "PLCC") for each in comparisons for model in each.models if model != OURS_WITH_SPEED]
    tests = [test for each in comparisons for test in each.differences() if test.second != OURS_WITH_SPEED]
    return (
        fmean(not low <= 0 <= high for low, high in ends),
        fmean(test.p_value < ALPHA for test in tests if test.measure != "RMSE"),
    )


def model_comparison() -> str:
    design = WIDE | {"pairs": 16, "people": 15}
    missed, differ = np.mean(_each(_split_errors, [(design, seed) for seed in range(SPLIT_STUDIES)]), axis=0)
    return (
        f"In {SPLIT_STUDIES} wide studies of 16 pairs and 15 people, {missed:.1%} of Table 2's 95% intervals for PLCC "
        f"left out 0, and {differ:.1%} of its differences between correlations had p < {ALPHA}."
    )


def _other_errors(seed: int) -> tuple[float, float]:
    classified = Findings(sample_with(seed, pairs=40, hard=10, median_s=7, twins=True)[0], "raw").classification
    signs = Findings(sample_with(seed, pairs=60, person_sd=0)[0], "raw").consistency.usual
    models = [] if isinstance(classified, Missing) else classified.models
    return fmean(each.p_value < ALPHA for each in models) if models else math.nan, np.mean(signs.p_value < SIGN_P)


def other_tests() -> str:
    classifiers, signs = np.nanmean(_each(_other_errors, [(seed,) for seed in range(SCREENED_STUDIES)]), axis=0)
    return (
        f"In {SCREENED_STUDIES} studies of 20 scenes of 2 pairs, half of them hard, {classifiers:.1%} of the "
        f"classifiers beat the larger class at p < {ALPHA}. In as many of 60 pairs, whose people are all alike, the "
        f"sign test against the mode marked {signs:.1%} of them at p < {SIGN_P}."
    )


def _screened_if_adaptive(seed: int) -> list[bool]:
    people = Observers(participant_sd=0.21, trial_sd=0.56, ages=(18, 80), age_effect=0.5, guess_rate=0.06)
    world = world_of(30, median_s=20, pair_sd=0.31, observers=people, seed=seed)
    results = results_of(world, "target", participants=20, trials=10, seed=seed)
    return [bool(findings_of(results, "model", screening_rule=rule).reasons) for rule in ("chance", "paper")]


def adaptive_screening() -> str:
    default, paper = np.mean(_each(_screened_if_adaptive, [(seed,) for seed in range(SCREENED_STUDIES)]), axis=0)
    return (
        "Under the `target` scheduler, with 20 honest people aged 18 to 80 (×1.65 a doubling) who meet 10 of 30 pairs, "
        f"the default excluded somebody in {default:.1%} of {SCREENED_STUDIES} studies, and the paper's rule in "
        f"{paper:.1%}."
    )


def _screened(design: dict, seed: int) -> list[tuple[float, float]]:
    """By rule: whether anybody honest was excluded, and the share of the others who were."""
    sample, _ = sample_with(seed, **design)
    honest = len(sample.people) - sum(design.get(kind, 0) for kind in ("guessers", "sleepers", "absent"))
    screening = Findings(sample, "raw").screening
    verdicts = (each.excluded for each in (screening, replace(screening, rule="paper")))
    return [(each[:honest].any(), each[honest:].sum() / max(len(each) - honest, 1)) for each in verdicts]


def screening() -> str:
    def shares(design: dict) -> np.ndarray:
        return np.mean(_each(_screened, [(design, FRESH_SEED + at) for at in range(FRESH_STUDIES)]), axis=0).T

    lost = {name: shares(design)[0] for name, design in HONEST.items()}
    caught = {name: shares(design)[1] for name, design in DISHONEST.items()}
    honest = [(name, *(f"{x:.1%}" for x in each)) for name, each in lost.items()]
    others = [(name, *(f"{x:.0%}" for x in each)) for name, each in caught.items()]
    return "\n\n".join(
        [
            f"The share of {FRESH_STUDIES:,} studies of honest people in which somebody was excluded:",
            table(("study", "default", "the paper's rule"), honest),
            "The share of planted outliers who were excluded:",
            table(("study with", "default", "the paper's rule"), others),
        ]
    )


def _ceilings(design: dict, seed: int) -> tuple[float, float]:
    sample, truth = sample_with(seed, **design)
    basis, sd = Basis(sample), math.hypot(design.get("person_sd", 0.21), design.get("trial_sd", 0.56))
    perfect_s = mean_duration_s(truth, np.full(len(truth), sd), sample.timeout_s)[basis.trials.pair]
    return trial_ceiling(basis, "PLCC"), np.corrcoef(perfect_s, basis.time_s)[0, 1]


def ceilings() -> str:
    designs = {
        "24 pairs": {},
        "100 pairs, 20 people of 15 trials": {"pairs": 100, "people": 20, "trials": 15},
        "12 pairs, 8 people, wide": WIDE | {"pairs": 12, "people": 8},
    }
    rows = []
    for name, design in designs.items():
        ours, perfect = np.mean(_each(_ceilings, [(design, seed) for seed in range(SCREENED_STUDIES)]), axis=0)
        rows.append((name, f"{ours:.3f}", f"{perfect:.3f}"))
    return f"PLCC with single times, as means over {SCREENED_STUDIES} studies.\n\n" + table(
        ("study", "noise ceiling", "the pairs' true mean times"), rows
    )


def recovery() -> str:
    runs = [
        _each(planted_study, [(policy, seed) for seed in range(PLANTED_STUDIES)]) for policy in ("random", "target")
    ]
    rows = []
    for name, label in (
        ("outliers", "planted outliers excluded"),
        ("clusters", "studies with two clusters found"),
        ("placed", "pairs in the right cluster"),
    ):
        shares = [float(np.nanmean([each[name] for each in run])) for run in runs]
        rows.append((label, *(f"{share:.0%}" for share in shares)))
    for name, truth in PLANTED.items():
        means = [fmean(each[name] for each in run) for run in runs]
        covered = [sum(each[f"{name} covered"] for each in run) for run in runs]
        cells = (f"{mean:+.3f} ({count} of {PLANTED_STUDIES})" for mean, count in zip(means, covered, strict=True))
        rows.append((f"`{name}`, planted at {truth:+}", *cells))
    return (
        f"Means over {PLANTED_STUDIES} studies. Effects are in log time per doubling, with the number of 95% intervals "
        f"that held the truth.\n\n{table(('', 'random order', 'adaptive order'), rows)}"
    )


def statistics() -> str:
    """All that does not depend on the machine's speed."""
    return "\n\n".join(
        [
            f"The next two tables' studies have {PEOPLE} people, who each meet {TRIALS} of {PAIRS} pairs; adaptive "
            "order is the real `target` scheduler. Half of the adaptive studies without effects have two clusters of "
            "pairs. Shuffled studies are planted ones with their outcomes dealt out anew.",
            "### False effects",
            false_effects(),
            "### Planted effects",
            recovery(),
            "### Levels of the tests",
            "From here on, unless said otherwise, 30 people meet each of 24 pairs in random order, with a median of "
            "10 s and a limit of 60 s. The SDs of log time are those of one lab's real trials: 0.31 between pairs, "
            "0.21 between people and 0.56 between trials. Wide studies have 0.8, 0.45 and 0.7, and a median of 18 s. "
            "Heavy tails are Student's t with 3 degrees of freedom. Features and ages are skewed.",
            levels(),
            model_comparison(),
            other_tests(),
            "### Screening",
            screening(),
            adaptive_screening(),
            "### Noise ceiling",
            ceilings(),
        ]
    )


def run() -> str:
    return "\n\n".join(
        [
            "All participants here are simulated, with log-normal times unless said otherwise. The timed studies "
            "have generated 1280 × 800 pictures and two sites. Cold is the state after `init`: the clutter, Ma's "
            "terms and the thumbnails are still to be computed.",
            speed(),
            statistics(),
        ]
    )
