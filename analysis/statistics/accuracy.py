"""Hit and false-alarm rates, d′ and criterion, from a probit model with people and scenes crossed.

P(reports a change) = Φ(d′ × (changed − ½) − criterion), the equal-variance model of signal detection.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from .effects import BY
from .factorial import Component, Factor, Layout, Term, lay_out
from .mixed import Contrast, FTest, MixedFit, fit_mixed
from .needs import need, need_count
from .sample import Flags, Floats, Indices, means

MIN_TRIALS = 10  # with a change, and of catch trials
CELL_PRIOR_SD = 1.6  # of each cell's z score, much as Jeffreys's prior: else cells without an error inflate d′
CHANGE = ""  # the factor that tells the two kinds of trial apart; no column has this name
D_PRIME, CRITERION, HITS, FALSE_ALARMS = "d_prime", "criterion", "hit_rate", "false_alarm_rate"
_MEASURES = {D_PRIME: (-1, 1), CRITERION: (-0.5, -0.5), HITS: (0, 1), FALSE_ALARMS: (1, 0)}  # catch, changed


@dataclass(frozen=True)
class Difference:
    """A measure at `level` less the same at `reference`, with its 95% interval. Rates are compared as z scores."""

    measure: str
    factor: str
    level: str
    reference: str
    difference: float
    low: float
    high: float
    p: float
    standard_error: float
    df: float


@dataclass(frozen=True)
class AccuracyFit:
    layout: Layout
    fit: MixedFit
    said_change: Flags
    changed: Flags
    prior_sds: Floats

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(_MEASURES) if CHANGE in self.layout.factors else (HITS,)

    @property
    def terms(self) -> list[Term]:
        """Those for which every measure was fitted."""
        fitted, first = self.layout.terms, (CHANGE,) * (CHANGE in self.layout.factors)
        return [term for term in fitted if CHANGE not in term and (*first, *term) in fitted]

    @property
    def sds(self) -> dict[Component, float]:
        """As `EffectsFit.sds`, in units of the noise within a scene."""
        return dict(zip(self.layout.components, np.sqrt(self.fit.variances).tolist(), strict=True))

    @cached_property
    def noise_sd(self) -> float:
        """The unit of d′. A person's usual d′ is taken across scenes, so how scenes differ counts as noise."""
        lasting = [each.unit == "person" and each.term in ((), (CHANGE,)) for each in self.layout.components]
        variances = np.where(lasting, 0, self.fit.variances)
        parts = ((each.columns**2 * variances[each.component[each.unit]]).sum(axis=1) for each in self.layout.units)
        return float(np.sqrt(1 + np.mean(sum(parts))))

    def weights(self, measure: str, cell: Mapping[str, int], against: Mapping[str, int] | None = None) -> Floats:
        """Of the measure at `cell`, or of its difference between the levels in `against` and their references."""
        if CHANGE not in self.layout.factors:
            return self.layout.difference(against or {}, cell) / self.noise_sd
        kinds = [self.layout.difference(against or {}, {**cell, CHANGE: kind}) for kind in (0, 1)]
        return np.asarray(np.array(_MEASURES[measure]) @ kinds / self.noise_sd)

    def at(self, measure: str, cell: Mapping[str, int]) -> Contrast:
        """For the typical person, across scenes; a rate is a z score."""
        return self.fit.contrast(self.weights(measure, cell))

    def retained(self, measure: str, cell: Mapping[str, int]) -> float:
        """The share of a true difference that its estimate keeps. With few trials the prior takes the rest."""
        weights = self.weights(measure, {}, cell)
        return 1 - float(weights @ self.fit.covariance @ weights / (weights**2 @ self.prior_sds**2))

    def counts(self, cell: Mapping[str, int]) -> tuple[int, int, int, int]:
        """As observed: hits, trials with a change, false alarms and catch trials."""
        own = np.ones(len(self.changed), bool)
        for name, level in cell.items():
            own &= self.layout.factors[name].codes == level
        changed, catch = self.said_change[own & self.changed], self.said_change[own & ~self.changed]
        return int(changed.sum()), len(changed), int(catch.sum()), len(catch)

    def test(self, measure: str, term: Term) -> FTest:
        return self.fit.test(np.array([self.weights(measure, {}, cell) for cell in self.layout.cells(term, first=1)]))

    def compared(self, measure: str, term: Term) -> Iterator[Difference]:
        layout = self.layout
        for cell in layout.cells(term, first=1):
            each = self.fit.contrast(self.weights(measure, {}, cell))
            factor, level, reference = map(BY.join, (term, layout.names(cell), layout.names(dict.fromkeys(term, 0))))
            values = each.estimate, each.low, each.high, each.p, each.standard_error, each.df
            yield Difference(measure, factor, level, reference, *values)


def fit_accuracy(
    said_change: ArrayLike,
    changed: ArrayLike,
    person: ArrayLike,
    scene: ArrayLike,
    factors: Mapping[str, ArrayLike],
    *,
    pair: ArrayLike | None = None,
    levels: Mapping[str, Sequence[object]] | None = None,
) -> AccuracyFit:
    """As `fit_effects`, for answers. If every trial `changed`, the hit rate is the only measure."""
    said, signal = np.asarray(said_change, bool), np.asarray(changed, bool)
    need_count(int(signal.sum()), MIN_TRIALS, "answered trials with a change")
    coded = {name: Factor.of(values, (levels or {}).get(name, ())) for name, values in factors.items()}
    if not signal.all():
        need_count(int((~signal).sum()), MIN_TRIALS, "answered catch trials")
        coded = {CHANGE: Factor(("catch", "change"), signal.astype(np.intp)), **coded}
    need(said.any() and not said.all(), "answers that are not all the same")
    every = np.ones(len(said), bool)
    layout = lay_out(coded, person, scene, pair=pair, position=None, informative=every, may_vary=_of_one_factor)
    cells = np.ones(layout.rows.shape[1])
    for term, columns in layout.terms.items():
        cells[columns] = math.prod(len(coded[name].levels) for name in term)
    prior_sds = CELL_PRIOR_SD * np.sqrt(cells / len(cells))
    fit = fit_mixed(np.zeros(len(said)), 2.0 * said - 1, layout.rows, layout.units, prior_sds=prior_sds, probit=True)
    return AccuracyFit(layout, fit, said, signal, prior_sds)


def _of_one_factor(term: Term) -> bool:
    """Yes-or-no answers say next to nothing of how an interaction varies, and trying for it inflates d′."""
    return len(set(term) - {CHANGE}) < 2


def observed_rates(said_change: Flags, changed: Flags, person: Indices, count: int) -> Floats:
    """A row for each person: the hit rate, the false-alarm rate, d′ and the criterion; NaN without trials of a kind.

    The last two add half a trial to each count, so that they stay finite.
    """
    rates, scores = [], []
    for kind in (changed, ~changed):
        rates.append(rate := means(said_change[kind], person[kind], count))
        trials = np.bincount(person[kind], minlength=count)
        scores.append(ndtri((rate * trials + 0.5) / (trials + 1)))
    return np.column_stack([*rates, scores[0] - scores[1], -(scores[0] + scores[1]) / 2])
