"""How long the report takes, whether it finds what was planted, and whether it finds anything else."""

import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from joblib import Parallel, delayed

from flickerlab.analysis.statistics.findings import Findings
from flickerlab.analysis.statistics.needs import Missing
from flickerlab.controller.creating import create_study
from flickerlab.controller.simulation import Observers
from flickerlab.controller.study import Study
from tests.analysis.planted import findings_of, results_of, shuffled, store_in, with_outliers, world_of
from tests.studies import COMMAND

from .tools import table, verdict

TITLE = "Analysis"
NULL_STUDIES, PLANTED_STUDIES = 40, 20
PEOPLE, PAIRS, TRIALS, HARD = 40, 50, 25, 12
ALPHA = 0.05
PLANTED = {"change_magnitude": -0.3, "age": 0.5, "position": -0.08}
SITES = ("north", "south")


def speed() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        empty = create_study(Path(folder) / "empty", generate=100, settings={"schedule.seed": 1}).study
        people = Observers(ages=(18, 65), age_effect=0.3, guess_rate=0.1, quit_after=(22, 100))
        world = world_of(empty, hard=20, median_s=10, observers=people)
        for count, target_s in ((66, 30), (660, 300)):
            study = Study(shutil.copytree(empty.folder, Path(folder) / str(count)))
            store_in(study, results := results_of(world, participants=count, study=study, sites=SITES))
            for cache in ("cold", "warm") if count == 66 else ("cold",):
                started = time.perf_counter()
                subprocess.run([*COMMAND, "analyse", str(study.folder)], check=True, capture_output=True)
                took_s = time.perf_counter() - started
                size = f"{count} people, {len(results.trials):,} trials"
                rows.append((size, cache, f"{took_s:.1f} s", f"≤ {target_s} s", verdict(took_s <= target_s)))
    return table(("study of 100 pairs", "cache", "`flickerlab analyse`", "target", ""), rows)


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
    }


def null_study(seed: int) -> dict[str, dict[str, bool]]:
    """People and pairs differ, but not by age, position or any feature. Every other study has two clusters."""
    clustered = {"hard": HARD, "median_s": 8, "pair_sd": 0.35} if seed % 2 else {}
    world = world_of(PAIRS, correlation=0, seed=seed, **clustered)
    adaptive = results_of(world, "target", participants=PEOPLE, trials=TRIALS, seed=seed)
    found = {basis: false_findings(findings_of(adaptive, basis)) for basis in ("raw", "model")}
    mixed = findings_of(shuffled(planted_results("random", seed)[1], seed))
    screening = mixed.screening
    assert not isinstance(screening, Missing)
    found["shuffled"] = false_findings(mixed) | {
        "two clusters": mixed.t_crit_s is not None,
        "an exclusion said to be more than chance": any(
            screening.chance_p(each) < ALPHA for each in screening.outliers
        ),
        "excludes": bool(mixed.reasons),
    }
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
    excludes = counts["shuffled"].pop("excludes")
    counts["model"].pop("pairs' difficulty goes with mean position")  # it is not reported
    rows = [
        (
            name,
            *(counts[kind].get(name, "–") for kind in ("raw", "model", "shuffled")),
            verdict(max(count, counts["model"].get(name, 0)) <= most),
        )
        for name, count in counts["shuffled"].items()
    ]
    header = "false finding", "adaptive, `--basis raw`", "adaptive, default", "shuffled", f"last two ≤ {most}"
    return (
        f"Studies out of {NULL_STUDIES} with a finding at p < {ALPHA} where there is nothing to find. An honest test "
        f"gives about {NULL_STUDIES * ALPHA:.0f}, and more than {most} under once in a hundred runs.\n\n"
        f"{table(header, rows)}\n\n"
        f"The paper's screening rule is no test, and excluded somebody in {excludes} of the shuffled studies."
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
        rows.append((label, *(f"{share:.0%}" for share in shares), "≥ 90%", verdict(min(shares) >= 0.9)))
    for name, truth in PLANTED.items():
        means = [fmean(each[name] for each in run) for run in runs]
        covered = [sum(each[f"{name} covered"] for each in run) for run in runs]
        cells = (f"{mean:+.3f} ({count} of {PLANTED_STUDIES})" for mean, count in zip(means, covered, strict=True))
        met = min(covered) >= 0.8 * PLANTED_STUDIES and max(abs(mean / truth - 1) for mean in means) <= 1 / 3
        rows.append((f"`{name}`, planted at {truth:+}", *cells, "within a third; ≥ 80% covered", verdict(met)))
    return (
        f"Means over {PLANTED_STUDIES} studies. Effects are in log time per doubling, with the number of 95% intervals "
        f"that held the truth.\n\n{table(('', 'random order', 'adaptive order', 'target', ''), rows)}"
    )


def run() -> str:
    return "\n\n".join(
        [
            "All participants here are simulated, with log-normal times, as the joint model assumes. The timed studies "
            "have generated 1280 × 800 pictures and two sites. Cold is the state after `init`: the clutter, the gaze "
            "search and the thumbnails are still to be computed.",
            speed(),
            f"The studies below have {PEOPLE} people, who each meet {TRIALS} of {PAIRS} pairs; adaptive order is the "
            "real `target` scheduler. Half of the adaptive studies without effects have two clusters of pairs. "
            "Shuffled studies are planted ones with their outcomes dealt out anew.",
            "### False effects",
            false_effects(),
            "### Planted effects",
            recovery(),
        ]
    )
