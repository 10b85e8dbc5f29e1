"""One row of results for each pair."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..statistics.findings import Findings
from ..statistics.joint import Joint
from ..statistics.modes import Clusters
from .pictures import PairPicture


@dataclass(frozen=True)
class PairResult:
    """Of the participants who passed screening, catch trials aside. None stands for too little data."""

    pair: str
    scene: str
    trials: int
    hits: int
    wrong_clicks: int
    timeouts: int
    said_no: int
    mode_s: float | None  # of the times as recorded, whatever the basis
    mean_s: float | None
    sd_s: float | None
    kolmogorov_p: float | None
    shapiro_p: float | None
    peak_ratio: float | None  # of the mode's peak to the next highest; also None if there is no other
    median_s: float | None  # the joint model's, for the typical participant and position
    median_low_s: float | None
    median_high_s: float | None
    difficulty_s: float | None  # what clusters and models use: the mode, or the median capped at the time limit
    cluster: str | None
    mean_position: float | None
    lucky_hit_chance: float


def easiest_first(pairs: Sequence[PairResult]) -> list[int]:
    """By the model's median, which no time limit caps; failing that by the times, or by the share missed."""

    def place(pair: PairResult) -> tuple[float, float]:
        return pair.median_s or pair.mode_s or pair.mean_s or math.inf, -pair.hits / max(pair.trials, 1)

    return sorted(range(len(pairs)), key=lambda at: place(pairs[at]))


def pair_results(findings: Findings, pictures: Sequence[PairPicture]) -> list[PairResult]:
    sample, count, clusters = findings.kept.changes, len(pictures), findings.clusters
    trials, wrong, timeouts, noes = (
        np.bincount(sample.pair, weights, count).astype(int).tolist()
        for weights in (None, sample.wrong_click, sample.timeout, sample.trials["said_no"])
    )
    medians_s = np.exp(findings.joint.pairs) if isinstance(findings.joint, Joint) else np.full((count, 3), np.nan)
    positions, difficulty_s = sample.timed.pair_means(sample.timed.position), findings.difficulty_s
    names = np.full(count, None)
    if isinstance(clusters, Clusters):
        names[clusters.easy], names[clusters.hard] = "easy", "hard"
    return [
        PairResult(
            pair=pair.name,
            scene=pair.scene,
            trials=trials[at],
            hits=trials[at] - wrong[at] - timeouts[at] - noes[at],
            wrong_clicks=wrong[at],
            timeouts=timeouts[at],
            said_no=noes[at],
            mode_s=_known(times.mode_s),
            mean_s=_known(times.mean_s),
            sd_s=_known(times.sd_s),
            kolmogorov_p=_known(times.kolmogorov_p),
            shapiro_p=_known(times.shapiro_p),
            peak_ratio=_known(times.peak_ratio),
            median_s=_known(medians_s[at, 0]),
            median_low_s=_known(medians_s[at, 1]),
            median_high_s=_known(medians_s[at, 2]),
            difficulty_s=_known(difficulty_s[at]),
            cluster=names[at],
            mean_position=_known(positions[at]),
            lucky_hit_chance=pictures[at].lucky_hit_chance,
        )
        for at, (pair, times) in enumerate(zip(sample.pairs, findings.distributions, strict=True))
    ]


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
