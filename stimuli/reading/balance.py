"""How a set of pairs spreads over the factors that make a change hard to find."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .measuring import Stimulus

MIN_PAIRS = 5
CONFOUNDED_R = 0.2

_BINS = 10


class Factor(NamedTuple):
    """`places` has each pair's place on the axis, from 0 to 1, and `ticks` the labelled places."""

    label: str
    places: list[float]
    ticks: list[tuple[float, str]]
    counts: list[int]


class Relation(NamedTuple):
    """`r` is Pearson's, on the scales plotted; None if a factor does not vary."""

    x: Factor
    y: Factor
    r: float | None

    @property
    def confounded(self) -> bool:
        return self.r is not None and abs(self.r) >= CONFOUNDED_R


class Balance(NamedTuple):
    factors: list[Factor]
    relations: list[Relation]
    centres: list[tuple[float, float]]


def balance_of(stimuli: Sequence[Stimulus], predicted_s: Mapping[str, float]) -> Balance | None:
    """None for a set too small to have a balance. `centres` are fractions of each picture's width and height."""
    if len(stimuli) < MIN_PAIRS:
        return None
    features = [stimulus.features for stimulus in stimuli]
    factors = [
        _factor("Magnitude", [each.change_magnitude for each in features], log=True),
        _factor("Size (% of picture)", [100 * each.area_fraction for each in features], log=True),
        _factor("Eccentricity", [each.eccentricity for each in features]),
        _factor("Clutter", [each.clutter for each in features]),
    ]
    relations = [Relation(x, y, _correlation(x, y)) for x, y in combinations(factors, 2)]
    times_s = [predicted_s[each.pair.name] for each in stimuli if each.pair.name in predicted_s]
    if times_s:
        factors.append(_factor("Predicted time (s)", times_s))
    centres = [(each.features.centre[0] / each.width, each.features.centre[1] / each.height) for each in stimuli]
    return Balance(factors, relations, centres)


def _factor(label: str, values: list[float], *, log: bool = False) -> Factor:
    scaled = np.log(values) if log else np.array(values)
    low, span = scaled.min(), np.ptp(scaled)
    places = (scaled - low) / span if span > 1e-9 else np.full(len(values), 0.5)
    ticks = [(at, _short(math.exp(low + at * span) if log else low + at * span)) for at in (0, 0.5, 1)]
    return Factor(label, places.tolist(), ticks, np.histogram(places, _BINS, (0, 1))[0].tolist())


def _short(value: float) -> str:
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def _correlation(x: Factor, y: Factor) -> float | None:
    return float(np.corrcoef(x.places, y.places)[0, 1]) if np.ptp(x.places) and np.ptp(y.places) else None
