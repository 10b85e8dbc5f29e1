"""How a set of pairs spreads over the factors that make a change hard to find."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .measuring import Stimulus

MIN_PAIRS = 5
CONFOUNDED_R = 0.2
MATCHED_SDS = 0.5  # levels whose means lie further apart than this, in pooled SDs, are not matched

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


@dataclass(frozen=True)
class Matching:
    """How the levels of a design's factor compare on one measure. Sizes and times are compared as logarithms."""

    factor: str
    measure: str
    means: dict[str, float]  # by level
    difference_sds: float | None  # between the furthest two; none if they differ and the pairs within them do not
    matched: bool


def match_levels(
    factor: str, levels: Sequence[str], stimuli: Sequence[Stimulus], predicted_s: Mapping[str, float]
) -> list[Matching]:
    """By the size of the difference, since a test would pass any small set and fail any large one."""
    measures = {
        "size": ([each.features.area_fraction for each in stimuli], True),
        "eccentricity": ([each.features.eccentricity for each in stimuli], False),
        "side": ([_across(each) for each in stimuli], False),
        "predicted time": ([predicted_s[each.pair.name] for each in stimuli], True),
    }
    names, level = np.unique(levels, return_inverse=True)
    found = []
    for measure, (values, log) in measures.items():
        scaled = np.log(values) if log else np.array(values)
        means = np.bincount(level, scaled) / np.bincount(level)
        sd = math.sqrt(((scaled - means[level]) ** 2).sum() / max(len(level) - len(names), 1))
        apart = 0.0 if np.ptp(means) < 1e-9 else float(np.ptp(means) / sd) if sd > 1e-9 else None
        by_level = dict(zip(names.tolist(), (np.exp(means) if log else means).tolist(), strict=True))
        found.append(Matching(factor, measure, by_level, apart, apart is not None and apart <= MATCHED_SDS))
    return found


def describe_matching(matchings: Sequence[Matching]) -> list[str]:
    """A sentence for each factor."""
    forms = {"size": "{:.2%} of the picture", "side": "{:.0%} from the left", "predicted time": "{:.1f} s"}

    def apart(each: Matching) -> str:
        ends = (end(each.means, key=each.means.__getitem__) for end in (min, max))
        means = ", ".join(f"{level} {forms.get(each.measure, '{:.2f}').format(each.means[level])}" for level in ends)
        return f"{each.measure} ({means}{f'; {each.difference_sds:.1f} SDs apart' if each.difference_sds else ''})"

    sentences = []
    for factor in dict.fromkeys(each.factor for each in matchings):
        own = [each for each in matchings if each.factor == factor]
        matched = ", ".join(each.measure for each in own if each.matched)
        unmatched = ", ".join(apart(each) for each in own if not each.matched)
        parts = [f"matched on {matched}"] * bool(matched) + [f"not matched on {unmatched}"] * bool(unmatched)
        sentences.append(f"The levels of {factor} are {', but '.join(parts)}.")
    return sentences


def _across(stimulus: Stimulus) -> float:
    return stimulus.features.centre[0] / stimulus.width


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
    factors.append(_factor("Side (% from the left)", [100 * _across(each) for each in stimuli]))
    times_s = [predicted_s[each.pair.name] for each in stimuli if each.pair.name in predicted_s]
    if times_s:
        factors.append(_factor("Predicted time (s)", times_s))
    centres = [(_across(each), each.features.centre[1] / each.height) for each in stimuli]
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
