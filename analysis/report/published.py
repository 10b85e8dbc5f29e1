"""The values that Le Moan and Pedersen published, and this study's beside them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..statistics.classification import TREE as CLASSIFYING_TREE
from ..statistics.classification import Classification
from ..statistics.correlation import Correlation
from ..statistics.modes import DOMINANT_RATIO
from ..statistics.needs import Missing
from ..statistics.observers import Consistency, Welch
from ..statistics.prediction import MA
from ..statistics.regressors import EQUATION_5, NETWORK, SVR, TREE
from .blocks import Blocks, Column, Table
from .subject import Subject
from .words import ABSENT, number, span

PAPER = "Le Moan and Pedersen (2019, Vision 3(4), 61)"
THEIRS = "The grey columns are the values that Le Moan and Pedersen published for their own data."
NORMAL_P = 0.05
# PLCC and SROCC with single times, then with modes.
TABLE_1 = {
    "Change magnitude": (0.28, 0.30, 0.37, 0.45),
    "Salience imbalance": (-0.29, -0.29, -0.39, -0.46),
    "User experience": (0.08, 0.18, 0.42, 0.30),
    "Age": (0.19, 0.18, None, None),
    "Subband entropy (global)": (0.12, 0.13, 0.15, 0.19),
    "Subband entropy (local)": (0.16, 0.20, 0.21, 0.21),
    "Edge density (global)": (0.08, 0.08, 0.13, 0.12),
    "Edge density (local)": (0.10, 0.12, 0.14, 0.15),
}
# PLCC, SROCC and RMSE for single times, then for modes.
TABLE_2 = {
    EQUATION_5: (0.29, 0.29, 20.0, 0.62, 0.63, 14.8),
    SVR: (0.34, 0.36, 20.2, 0.61, 0.62, 16.3),
    NETWORK: (0.36, 0.35, 19.3, 0.55, 0.57, 15.6),
    TREE: (0.40, 0.37, 19.0, 0.45, 0.41, 17.7),
    MA: (0.11, 0.09, 35.2, 0.39, 0.39, 22.5),
}
# For each measure, trained on New Zealand and then on Norway.
TABLE_3 = {
    EQUATION_5: ("0.59, 0.55", "0.56, 0.55", "17.5, 17.1"),
    NETWORK: ("0.61, 0.59", "0.60, 0.58", "15.8, 16.2"),
    MA: ("0.04, 0.29", "0.13, 0.34", "39.2, 24.5"),
}


def replication_section(subject: Subject) -> Blocks:
    text = (
        f"The next sections carry out the analysis of {PAPER}, “the paper”, on this study's searches for a change. "
        "Theirs were colour changes in 100 cartoon scenes, flickering at 800/80 ms until a click or for 60 s."
    )
    shown = {subject.results.settings_of(trial) for trial in subject.findings.everyone.records}
    ways = {(each.paradigm, each.response, each.image_ms, each.blank_ms, each.timeout_s) for each in shown}
    if ways != {("flicker", "click", 800, 80, 60)}:
        text += " This study's settings differ from that, so its values need not agree with theirs."
    if subject.modelled:
        text += " Where they have a pair's mode, this report has the joint model's median."
    if subject.modelled and subject.findings.sample.searched.is_mixed:
        text += " Times stand at the average condition and group, and people are set against their own group."
    yield text
    yield Table(
        "replication",
        "Beside the paper",
        "The grey column has the values that Le Moan and Pedersen published. A dash means that this study's data "
        "gives none; the section on it says why. Their sign test is more lenient than the one under Consistency.",
        [Column("result", "Result"), Column("this_study", "This study", "s"), Column("published", "Published", "s")],
        [(name, ours or ABSENT, theirs) for name, ours, theirs in _rows(subject)],
    )


def dominant_share(subject: Subject) -> tuple[int, int]:
    """How many pairs' modes have a peak `DOMINANT_RATIO` times as high as any other, of how many."""
    ratios = np.array([each.peak_ratio for each in subject.findings.distributions])
    return int((ratios >= DOMINANT_RATIO).sum()), int((~np.isnan(ratios)).sum())


def _rows(subject: Subject) -> Iterator[tuple[str, str | None, str]]:
    findings = subject.findings
    yield "Participants kept", f"{findings.kept.people_present:,}", "60"
    yield "Participants screened out", str(len(findings.reasons)), "6"
    counts = [len(each.times_s) for each in findings.distributions]
    of_pairs = f"{np.mean(counts):.0f}" + f" ({span(counts)})" * (len(set(counts)) > 1) if counts else None
    yield "Times for a pair", of_pairs, "34 (21 to 41)"
    normal = [each.kolmogorov_p >= NORMAL_P for each in findings.distributions if np.isfinite(each.kolmogorov_p)]
    yield "Pairs whose times pass as normal", f"{np.mean(normal):.0%}" if normal else None, "58%"
    dominant, tested = dominant_share(subject)
    yield "Pairs whose mode's peak is twice the next", f"{dominant / tested:.0%}" if tested else None, "100%"
    yield (
        "Critical time between easy and hard pairs",
        f"{findings.t_crit_s:.0f} s" if findings.t_crit_s else None,
        "36 s",
    )
    shares: list[str | None] = [None] * 3
    if isinstance(signs := findings.consistency, Consistency):
        halves = replace(signs.usual, share=0.5)
        kinds = halves.faster | halves.slower, signs.fastest_tenth.faster, signs.slowest_tenth.slower
        shares = [f"{each.sum() / signs.tested.sum():.0%}" for each in kinds]
    yield "Participants consistently faster or slower, by their sign test", shares[0], "100%"
    yield "Participants systematically in the fastest tenth", shares[1], "32%"
    yield "Participants systematically in the slowest tenth", shares[2], "8%"
    ages = findings.age_groups
    ours = f"{ages.first.mean():.1f}, {ages.second.mean():.1f}" if isinstance(ages, Welch) else None
    yield "Mean ages of slow and of fast participants", ours, "38.6, 29.1"
    experience = findings.experience
    yield (
        "Modes against mean positions, r",
        number(experience.r) if isinstance(experience, Correlation) else None,
        "0.41",
    )
    sites = [] if isinstance(findings.sites, Missing) else findings.sites
    for name, theirs in (("difficulties", "0.81"), ("means", "0.89")):
        agreed = [result.r for each in sites if (result := getattr(each, name))]
        yield f"Sites' agreement on pairs' {name}, Spearman", span(agreed, ".2f") if agreed else None, theirs
    models = findings.classification.models if isinstance(findings.classification, Classification) else []
    accuracy = {each.model: f"{each.accuracy:.0%}" for each in models}
    yield "Easy or hard, by QDA", next(iter(accuracy.values()), None), "85%"
    yield "Easy or hard, by a tree", accuracy.get(CLASSIFYING_TREE), "78%"
