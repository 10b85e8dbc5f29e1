"""Power against the number of people, from how precisely the real analysis estimates an effect in simulated studies.

Counting findings would take thousands of fits for each number of people. The standard error and its degrees of freedom
settle in a few dozen, and the noncentral t distribution gives the share of findings from those. In small studies that
is a few points off, since variances are estimated near zero, so the curve is corrected at the size that matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import nctdtr, ndtr, stdtrit

from ...progress import Progress
from ..statistics.sample import Floats
from .dealing import Deal
from .simulating import Estimate, Simulation

MIN_SIZES = 5
SMOOTHING = 1.2  # doublings of the number of people
MIN_STUDIES, MAX_STUDIES = 3, 30
MIN_FREE_STUDIES, MAX_FREE_STUDIES = 30, 300
FORECAST_WEIGHT = 60  # so many free studies are about as exact as the t distribution's forecast
_NO_PRECISION = 1e4, 1.0  # the variance and 1/df of an effect that cannot be estimated


class Precision(NamedTuple):
    """Of one effect's size, with so many people."""

    participants: int
    variance: float
    df: float
    studies: int  # whose trials could bear the effect
    estimable: float  # their share of all


@dataclass(frozen=True)
class Curve:
    size: float
    alpha: float
    points: Sequence[Precision]  # the smallest first
    floor: Precision  # what the pairs leave, however many people see them
    scale: float = 1  # of the variances

    def power(self, participants: ArrayLike) -> Floats:
        """The variance is the floor plus b/n, as in a balanced design, with b from the simulated sizes near n."""
        people, floor = np.asarray(participants, float), self.floor.variance
        sizes, variances, dfs, studies, estimable = np.array(self.points).T
        own = sizes * (variances - floor)
        weights = studies * dfs / (sizes * floor + max(np.median(own), 0)) ** 2 + 1e-300
        apart = np.log2(np.clip(people, sizes[0], sizes[-1])[..., None] / sizes)
        weights = weights * np.exp(-0.5 * (apart / SMOOTHING) ** 2)
        variance = floor + np.maximum((weights * own).sum(axis=-1) / weights.sum(axis=-1), 0) / people
        # Beyond the simulated sizes the pairs' few degrees of freedom take over, as in Satterthwaite's formula.
        df = 1 / np.maximum(np.interp(people, sizes, 1 / dfs), (floor / variance) ** 2 / self.floor.df)
        chance = t_power(self.size, self.scale * variance, df, self.alpha)
        return np.asarray(np.interp(people, sizes, estimable) * chance)


def t_power(size: float, variance: ArrayLike, df: ArrayLike, alpha: float) -> Floats:
    """Of a two-sided t test. A finding in the wrong direction does not count."""
    shift = np.minimum(abs(size) / np.sqrt(variance), 30)
    missed = nctdtr(df, shift, stdtrit(df, 1 - alpha / 2))
    return np.asarray(1 - np.nan_to_num(missed))  # it is NaN far out in the lower tail


def sizes(deal: Deal, effort: int) -> list[int]:
    """The numbers of people to simulate, up to studies of about `effort` trials. Larger ones are extrapolated."""
    found = [deal.fewest]
    while len(found) < MIN_SIZES or 2 * found[-1] * deal.trials_each <= 0.8 * effort:
        found.append(2 * found[-1])
    return found


def curves_of(simulation: Simulation, alpha: float, *, effort: int, progress: Progress) -> list[Curve]:
    """For each effect. The studies of each size have about `effort` trials together."""
    people = sizes(simulation.deal, effort)
    points = [
        _precisions(simulation, each, int(np.clip(effort / simulation.cost(each), MIN_STUDIES, MAX_STUDIES)))
        for each in progress(people, total=len(people), description="Simulating studies")
    ]
    floors = _precisions(simulation.of_pairs_alone(), max(simulation.deal.covering, people[2]), MIN_STUDIES)
    return [
        Curve(effect.size, alpha, own, floor)
        for effect, floor, *own in zip(simulation.effects, floors, *points, strict=True)
    ]


def _precisions(simulation: Simulation, participants: int, studies: int) -> list[Precision]:
    found = []
    for own in simulation.estimates(participants, studies, exact_spreads=True):
        variance, inverse_df = np.mean([(each.standard_error**2, 1 / each.df) for each in own] or [_NO_PRECISION], 0)
        found.append(Precision(participants, float(variance), float(1 / inverse_df), len(own), len(own) / studies))
    return found


def corrected(simulation: Simulation, curves: Sequence[Curve], participants: int, *, effort: int) -> list[Curve]:
    """Towards the power in studies of this size with nothing held exact: the further, the more of those there are."""
    studies = min(int(effort / simulation.cost(participants)), MAX_FREE_STUDIES)
    if studies < MIN_FREE_STUDIES:
        return list(curves)

    def correct(curve: Curve, own: Sequence[Estimate]) -> Curve:
        forecast = float(curve.power(participants))
        if len(own) < MIN_FREE_STUDIES or not 0.1 < forecast < 0.98:  # there the variance hardly shows in the power
            return curve
        estimate, error, df = np.array(own).T
        # An estimate is nearly independent of its standard error, so each study gives a chance and not just a verdict.
        chances = ndtr((abs(curve.size) - stdtrit(df, 1 - curve.alpha / 2) * error) / estimate.std(ddof=1))
        wanted = forecast + (chances.sum() / studies - forecast) * studies / (studies + FORECAST_WEIGHT)
        scaled = (replace(curve, scale=each) for each in np.geomspace(0.7, 1.4, 71).tolist())
        return min(scaled, key=lambda each: abs(float(each.power(participants)) - wanted))

    return list(map(correct, curves, simulation.estimates(participants, studies, exact_spreads=False)))
