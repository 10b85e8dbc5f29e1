"""Kaplan-Meier curves: the share of changes not yet found, with timeouts and wrong clicks censored."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from .modes import Clusters
from .needs import Missing, need_count
from .sample import Floats, Sample

POINTS = 241
MIN_IN_GROUP = 20  # trials


@dataclass(frozen=True)
class Curve:
    trials: int
    time_s: Floats
    unfound: Floats  # NaN after the longest search, unless every change had been found by then
    median_s: float  # NaN if over half were never found


def survival_curve(searched: Sample) -> Curve:
    steps = stats.ecdf(stats.CensoredData.right_censored(searched.search_s, ~searched.found)).sf
    time_s = np.linspace(0, searched.timeout_s, POINTS)
    unfound = steps.evaluate(time_s)
    unfound[(time_s > searched.search_s.max()) & (unfound > 0)] = np.nan
    median_s = next(iter(steps.quantiles[steps.probabilities <= 0.5 + 1e-12]), np.nan)
    return Curve(len(searched), time_s, unfound, float(median_s))


def survival_curves(
    sample: Sample, clusters: Clusters | Missing, *, compare_people: bool
) -> dict[str, dict[str, Curve]]:
    """Curves by grouping and group. Under adaptive order groups of people met different pairs, and are not compared."""
    trials = sample.searched
    need_count(len(trials), 1, "trial with a time")
    groupings = {}
    if isinstance(clusters, Clusters):
        groupings["Cluster"] = {"Easy": clusters.easy[trials.pair], "Hard": clusters.hard[trials.pair]}
    if compare_people:
        if len(ages := trials.ages[np.isfinite(trials.ages)]):
            middle, age = np.median(ages), trials.ages[trials.person]
            groupings["Age"] = {f"Up to {middle:g} years": age <= middle, f"Over {middle:g} years": age > middle}
        groupings["Site"] = {trials.sites[site]: trials.site == site for site in trials.largest_sites()}
    curves = {"All": {"All trials": survival_curve(trials)}}
    for name, groups in groupings.items():
        if len(large := {label: each for label, each in groups.items() if each.sum() >= MIN_IN_GROUP}) > 1:
            curves[name] = {label: survival_curve(trials.where(each)) for label, each in large.items()}
    return curves
