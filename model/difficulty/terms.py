"""What the model is told, and the terms it makes of that. The priors here are judgements, not measurements."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .normal import Floats

if TYPE_CHECKING:
    from ..features import Features

SHORTEST_S = 0.1  # a time of zero has no logarithm
QUICKEST_AGE = 25.0
FAINT_BELOW = 6.0  # the timed photographs have few changes of a smaller magnitude
UNFAMILIAR = "unfamiliar"  # the measure that is 1 for a kind of pair that a shipped fit has never met


@dataclass(frozen=True)
class PairInfo:
    """A pair as the model sees it. `extra` holds further features by name, each taken to act linearly on log time.

    Pairs with one `scene` are not taken as independent evidence of a feature's effect. `measures` are like `extra`, but
    count only in a fit that starts with slopes for them, as a shipped one does. Pairs whose `embedding`s are alike
    learn from each other's trials.
    """

    key: str
    features: "Features"
    extra: Mapping[str, float] = field(default_factory=dict)
    scene: str | None = None
    measures: Mapping[str, float] = field(default_factory=dict)
    embedding: NDArray[np.floating] | None = field(default=None, compare=False, repr=False)

    @cached_property
    def extra_values(self) -> dict[str, float]:
        """All that a fit's `extras` can name."""
        faintness = max(-_doublings(self.features.change_magnitude, FAINT_BELOW, 0.25), 0)
        return {"faintness": faintness, **self.measures, **self.extra}

    @cached_property
    def term_values(self) -> tuple[float, ...]:
        """Of `FEATURE_TERMS`."""
        return tuple(term.value(self.features) for term in FEATURE_TERMS)


@dataclass(frozen=True, slots=True)
class Observation:
    """One trial. If `found` is false, the change had not been found by `time_s`: the time is censored."""

    participant: str
    pair: str
    position: int
    age: float | None
    time_s: float
    found: bool
    condition: str = ""
    group: str = ""


@dataclass(frozen=True)
class Term:
    """One coefficient: the change in log time per `unit`."""

    name: str
    unit: str
    prior_mean: float
    prior_sd: float


@dataclass(frozen=True)
class FeatureTerm(Term):
    value: Callable[["Features"], float]


def _doublings(value: float, usual: float, least: float) -> float:
    return math.log2(max(value, least) / usual)


LEVEL = Term("level", "log seconds", math.log(18), 0.5)
FEATURE_TERMS = (
    FeatureTerm("change_magnitude", "doubling", -0.2, 0.2, lambda f: _doublings(f.change_magnitude, 8, 0.25)),
    FeatureTerm("salience_imbalance", "doubling", -0.05, 0.15, lambda f: _doublings(f.salience_imbalance, 0.02, 1e-4)),
    FeatureTerm("area", "doubling", 0, 0.07, lambda f: _doublings(f.area_fraction, 0.01, 1e-6)),
    FeatureTerm("eccentricity", "fifth of the way to a corner", 0, 0.1, lambda f: (f.eccentricity - 0.45) / 0.2),
    FeatureTerm("clutter", "0.05 of edge density", 0, 0.1, lambda f: (f.clutter - 0.08) / 0.05),
)
# Two terms each, so that age can slow both the young and the old, and practice can give way to fatigue.
CONTEXT_TERMS = (
    Term("age", "doubling", 0, 0.2),
    Term("age_curve", "squared doubling from 25 years", 0.2, 0.15),
    Term("position", "doubling", 0, 0.05),
    Term("position_drift", "50 trials", 0, 0.15),
)
TERMS = (LEVEL, *CONTEXT_TERMS, *FEATURE_TERMS)
AGE, POSITION, CONTEXT = slice(1, 3), slice(3, 5), slice(1, 5)
FEATURES = slice(5, None)  # extra features follow the built-in ones
EXTRA_PRIOR_SD = 0.1  # per standard deviation of the feature
CELL_PRIOR_SD = 1.0  # of a condition's or a group's shift: wide, so that none of it is left to pairs and people
FURTHEST_EXTRA = 4.0  # standard deviations; a slope says nothing of values far from those that it was fitted to


def pair_rows(pairs: Sequence[PairInfo], extras: Mapping[str, tuple[float, float]]) -> Floats:
    """Each pair's values of all terms, with zeros for the context. `extras` gives (centre, scale) by name."""
    rows = np.zeros((len(pairs), len(TERMS) + len(extras)))
    rows[:, 0] = 1
    rows[:, FEATURES.start : len(TERMS)] = np.reshape([pair.term_values for pair in pairs], (-1, len(FEATURE_TERMS)))
    for column, (name, (centre, scale)) in enumerate(extras.items(), len(TERMS)):
        rows[:, column] = [(pair.extra_values.get(name, centre) - centre) / scale for pair in pairs]
    np.nan_to_num(rows, copy=False, posinf=0, neginf=0)
    rows[:, len(TERMS) :] = rows[:, len(TERMS) :].clip(-FURTHEST_EXTRA, FURTHEST_EXTRA)
    return rows


def age_terms(age: ArrayLike) -> Floats:
    doublings = np.log2(np.maximum(age, 1) / QUICKEST_AGE)
    return np.array([doublings, doublings**2]).T


def position_terms(position: ArrayLike) -> Floats:
    from_one = np.maximum(position, 1)
    return np.array([np.log2(from_one), (from_one - 1) / 50]).T


def age_allowance(age: float, nearest_known: float) -> tuple[float, float]:
    """The mean and variance added to log time for an age outside the data. It only ever makes the start easier."""
    here, there = age_terms([age, nearest_known])
    slower = CONTEXT_TERMS[1].prior_mean * (here[1] - there[1])
    return float(np.clip(slower, 0, 1.2)), min(0.25 * abs(float(here[0] - there[0])), 0.5) ** 2
