"""The model of a study's own question, fitted to a sample."""

from typing import Any, NamedTuple

import numpy as np

from ...controller.storage.records import TrialRecord
from ...controller.storage.results import Results
from ...controller.study.settings import ScreeningRule
from .design import Design, design_of
from .effects import EffectsFit, fit_effects
from .sample import Indices, Sample, needs_model, sample_of
from .screening import kept_by, screen_if_possible


class ModelTrials(NamedTuple):
    arguments: dict[str, Any]  # of `fit_effects`
    records: list[TrialRecord]  # in the same order


class Designed(NamedTuple):
    sample: Sample  # the trials that were fitted
    fit: EffectsFit


def fit_design(sample: Sample, design: Design) -> Designed:
    trials, arguments = _arguments(sample, design)
    return Designed(trials, fit_effects(**arguments))


def model_trials(results: Results, by: list[str] | None = None, rule: ScreeningRule = "chance") -> ModelTrials:
    """What `analyse` gives `fit_effects`, after exclusions and screening, for results of one mode and procedure."""
    everyone, _ = sample_of(included := results.without_excluded())
    screening = screen_if_possible(everyone, rule, modelled=needs_model(included, everyone))
    trials, arguments = _arguments(kept_by(screening, everyone), design_of(included, everyone, by))
    return ModelTrials(arguments, [trials.records[each] for each in trials.trials["record"]])


def scenes_of(sample: Sample) -> Indices:
    """By trial, catch trials too."""
    names = [pair.scene for pair in (*sample.pairs, *sample.catch_pairs)]
    return np.unique(names, return_inverse=True)[1][sample.pair]


def _arguments(sample: Sample, design: Design) -> tuple[Sample, dict[str, Any]]:
    trials, labels = design.of(sample.searched)
    return trials, {
        "time_s": trials.search_s,
        "found": trials.found,
        "person": trials.person,
        "scene": scenes_of(trials),
        "factors": labels,
        "pair": trials.pair,
        "position": trials.position,
        "levels": design.levels,
    }
