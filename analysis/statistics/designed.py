"""The model of a study's own question, fitted to a sample."""

from collections.abc import Mapping
from typing import NamedTuple

from numpy.typing import ArrayLike

from .design import Design, Labels
from .effects import EffectsFit, fit_effects
from .sample import Indices, Sample, numbered


class Designed(NamedTuple):
    sample: Sample  # the trials that were fitted
    fit: EffectsFit


def fit_design(sample: Sample, design: Design) -> Designed:
    trials, labels = design.of(sample.searched)
    return Designed(trials, fit_values(trials.search_s, trials.found, trials, labels, design))


def fit_values(
    values: ArrayLike, reached: ArrayLike, trials: Sample, labels: Mapping[str, Labels], design: Design
) -> EffectsFit:
    """The model of times, for any positive value of each trial. One that was not `reached` is a lower bound."""
    units = trials.person, scenes_of(trials)
    return fit_effects(
        values, reached, *units, labels, pair=trials.pair, position=trials.position, levels=design.levels
    )


def scenes_of(sample: Sample) -> Indices:
    """By trial, catch trials too."""
    return numbered([pair.scene for pair in (*sample.pairs, *sample.catch_pairs)])[sample.pair]
