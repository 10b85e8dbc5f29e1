"""Planning a set: which object of each scene changes, and by how much.

Scenes come with their clutter, and objects with their size, eccentricity and side, so no factor but magnitude can be
set freely. Each scene in turn takes the object that best evens out the set and uncouples its factors, until none would
change. Magnitudes are then assigned, and swapped until they are uncorrelated with the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from random import Random

import numpy as np

from ...model.colour_space import Floats
from .objects import SceneObject

Range = tuple[float, float]

AREAS = (0.0005, 0.03)  # shares of the picture
ECCENTRICITIES = (0.05, 0.85)

_SWEEPS = 8
_CORRELATION_WEIGHT = 0.15  # of the squared correlations, against the mean squared gap from an even spread


@dataclass(frozen=True)
class Survey:
    """What a scene offers."""

    clutter: float
    objects: Sequence[SceneObject]


@dataclass(frozen=True)
class Change:
    """`objects` has the chosen one first, and then those most like it in case it cannot change that much."""

    objects: Sequence[SceneObject]
    magnitude: float


def plan_changes(surveys: Sequence[Survey], magnitudes: Range, areas: Range, rng: Random) -> list[Change]:
    """Magnitude and size are spread evenly on log scales, and eccentricity on a plain one. Half are on the left."""
    offers = [_within(survey.objects, areas) for survey in surveys]
    options = [_factors(objects, survey.clutter, areas) for objects, survey in zip(offers, surveys, strict=True)]
    picks = [rng.randrange(len(rows)) for rows in options]
    chosen = np.array([rows[pick] for rows, pick in zip(options, picks, strict=True)])
    for _ in range(_SWEEPS):
        before = list(picks)
        for scene in rng.sample(range(len(options)), len(options)):
            sets = np.repeat(chosen[None], len(options[scene]), axis=0)
            sets[:, scene] = options[scene]
            picks[scene] = int(_imbalance(sets).argmin())
            chosen = sets[picks[scene]]
        if picks == before:
            break
    assigned = _assign_magnitudes(np.geomspace(*magnitudes, len(surveys)), chosen, rng)
    return [
        Change(
            [objects[at] for at in np.linalg.norm((rows - row)[:, [0, 1, 4]], axis=1).argsort(kind="stable")],
            float(magnitude),
        )
        for objects, rows, row, magnitude in zip(offers, options, chosen, assigned, strict=True)
    ]


def _within(objects: Sequence[SceneObject], areas: Range) -> Sequence[SceneObject]:
    return [each for each in objects if 0.8 * areas[0] <= each.area_fraction <= 1.2 * areas[1]] or objects


def _factors(objects: Sequence[SceneObject], clutter: float, areas: Range) -> Floats:
    """A row for each object: log size and eccentricity, 0 to 1 over their ranges, then clutter, plain size and side."""
    area, eccentricity = np.array([(each.area_fraction, each.eccentricity) for each in objects]).T
    size = np.log(area / areas[0]) / max(np.log(areas[1] / areas[0]), 0.1)
    place = (eccentricity - ECCENTRICITIES[0]) / (ECCENTRICITIES[1] - ECCENTRICITIES[0])
    return np.column_stack([size, place, np.full(len(objects), clutter), area, [each.on_left for each in objects]])


def _standardised(values: Floats) -> Floats:
    """Scaled along the last axis but one, so that the sum of two columns' products is their correlation."""
    centred = values - values.mean(axis=-2, keepdims=True)
    scaled: Floats = centred / (np.linalg.norm(centred, axis=-2, keepdims=True) + 1e-9)
    return scaled


def _imbalance(sets: Floats) -> Floats:
    """A cost for each of several sets, given as set × scene × factor."""
    count = sets.shape[1]
    even = (np.arange(count)[:, None] + 0.5) / count
    cost: Floats = ((np.sort(sets[..., :2], axis=1) - even) ** 2).mean(axis=1).sum(axis=1)
    cost += (sets[..., 4].mean(axis=1) - 0.5) ** 2
    scores = _standardised(sets)
    for first, second in combinations(range(5), 2):
        if (first, second) != (0, 3):  # both are size
            cost += _CORRELATION_WEIGHT * (scores[..., first] * scores[..., second]).sum(axis=1) ** 2
    return cost


def _assign_magnitudes(magnitudes: Floats, factors: Floats, rng: Random) -> Floats:
    """The magnitudes in an order that, on a plain and on a log scale, is uncorrelated with every factor."""
    assigned = magnitudes[rng.sample(range(len(magnitudes)), len(magnitudes))]
    others = _standardised(factors)
    for scene in list(range(len(assigned))) * 2:
        own = _standardised(np.column_stack([assigned, np.log(assigned)]))
        after_swap = own.T @ others - (own - own[scene])[:, :, None] * (others - others[scene])[:, None, :]
        other = int((after_swap**2).sum(axis=(1, 2)).argmin())
        assigned[[scene, other]] = assigned[[other, scene]]
    return assigned
