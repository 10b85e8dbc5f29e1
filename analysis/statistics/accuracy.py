"""Hit and false-alarm rates, d′ and criterion, from a probit model with people and scenes crossed.

P(reports a change) = Φ(d′ × (changed − ½) − criterion), the equal-variance model of signal detection.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from .effects import BY
from .factorial import Factor, Layout, Term, lay_out
from .mixed import Contrast, FTest, MixedFit, fit_mixed
from .needs import need, need_count
from .sample import Flags, Floats, Indices, means

MIN_TRIALS = 10  # with a change, and of catch trials
# Weak priors, in probits, for cells without an error: on the overall d′ and criterion, and on any difference.
OVERALL_SD, DIFFERENCE_SD = 4.0, 1.5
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

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(_MEASURES) if CHANGE in self.layout.factors else (HITS,)

    @property
    def terms(self) -> list[Term]:
        """Those for which every measure was fitted."""
        fitted, first = self.layout.terms, (CHANGE,) * (CHANGE in self.layout.factors)
        return [term for term in fitted if CHANGE not in term and (*first, *term) in fitted]

    def weights(self, measure: str, cell: Mapping[str, int], against: Mapping[str, int] | None = None) -> Floats:
        """Of the measure at `cell`, or of its difference between the levels in `against` and their references."""
        if CHANGE not in self.layout.factors:
            return self.layout.difference(against or {}, cell)
        kinds = [self.layout.difference(against or {}, {**cell, CHANGE: kind}) for kind in (0, 1)]
        return np.asarray(np.array(_MEASURES[measure]) @ kinds)

    def at(self, measure: str, cell: Mapping[str, int]) -> Contrast:
        """For the typical person and scene; a rate is a z score."""
        return self.fit.contrast(self.weights(measure, cell))

    def counts(self, cell: Mapping[str, int]) -> tuple[int, int, int, int]:
        """As observed: hits, trials with a change, false alarms and catch trials."""
        own = np.ones(len(self.changed), bool)
        for name, level in cell.items():
            own &= self.layout.factors[name].codes == level
        changed, catch = self.said_change[own & self.changed], self.said_change[own & ~self.changed]
        return int(changed.sum()), len(changed), int(catch.sum()), len(catch)

    def test(self, measure: str, term: Term) -> FTest:
        return self.fit.test(np.array([self.weights(measure, {}, cell) for cell in self.layout.cells(term, first=1)]))

    @cached_property
    def differences(self) -> list[Difference]:
        return [each for term in self.terms for measure in self.measures for each in self.compared(measure, term)]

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
    layout = lay_out(coded, person, scene, pair=pair, position=None, informative=np.ones(len(said), bool))
    prior_sds = np.full(layout.rows.shape[1], OVERALL_SD)
    for term, columns in layout.terms.items():
        prior_sds[columns] = (OVERALL_SD if term == (CHANGE,) else DIFFERENCE_SD) / 2 ** (len(term) / 2)
    fit = fit_mixed(np.zeros(len(said)), 2.0 * said - 1, layout.rows, layout.units, prior_sds=prior_sds, probit=True)
    return AccuracyFit(layout, fit, said, signal)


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
