"""The effects that a study was designed to find, as ratios of detection times. Plain arrays go in."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...model.difficulty import Interval
from ...model.difficulty.normal import beyond
from ...model.difficulty.terms import SHORTEST_S
from .factorial import Component, Factor, Layout, Term, lay_out
from .mixed import Contrast, FTest, MixedFit, fit_mixed
from .needs import need, need_count
from .sample import Floats, means

MIN_HITS = 10
PRIOR_SD = 30.0  # of log time: no information
BY = " × "


@dataclass(frozen=True)
class Ratio:
    """The median time at `level` over that at `reference`, with its 95% interval and a two-sided, uncorrected p.

    In an interaction the three names are joined by " × ", and `ratio` is the first factor's ratio at the second's
    `level` over the same at the second's `reference`.
    """

    factor: str
    level: str
    reference: str
    ratio: float
    low: float
    high: float
    p: float
    standard_error: float  # of the ratio's logarithm
    df: float


@dataclass(frozen=True)
class EffectsFit:
    layout: Layout
    fit: MixedFit
    centre: float  # the log time that the model's values are measured from
    residuals: Floats  # by trial; a censored one's is its expected value

    @cached_property
    def effects(self) -> list[Ratio]:
        """Each level against its factor's reference, over the levels of the other factors alike."""
        return [each for term in self.layout.terms if len(term) == 1 for each in self.ratios(term)]

    @cached_property
    def interactions(self) -> list[Ratio]:
        return [each for term in self.layout.terms if len(term) > 1 for each in self.ratios(term)]

    @cached_property
    def tests(self) -> dict[Term, FTest]:
        """By term, that none of its levels differ."""
        axes = np.eye(self.layout.rows.shape[1])
        return {term: self.fit.test(axes[columns]) for term, columns in self.layout.terms.items()}

    @property
    def sds(self) -> dict[Component, float]:
        """Of log time. A term's is that of a unit's own departures at each level: its log ratios have √2 times it."""
        return dict(zip(self.layout.components, np.sqrt(self.fit.variances).tolist(), strict=True))

    def ratios(self, term: Term, at: Mapping[str, int] | None = None) -> list[Ratio]:
        """`at` holds other factors at the levels of these numbers."""
        layout, found = self.layout, []
        for cell in layout.cells(term, first=1):
            each = self.fit.contrast(layout.difference(cell, at or {}))
            names = (BY.join(part) for part in (term, layout.names(cell), layout.names(dict.fromkeys(term, 0))))
            factor, level, reference = names
            found.append(Ratio(factor, level, reference, *_times(each), each.p, each.standard_error, each.df))
        return found

    def median_s(self, cell: Mapping[str, int]) -> Interval:
        """For the typical person, scene and position, with the factors of `cell` at the levels of these numbers."""
        return Interval(*_times(self.fit.contrast(self.layout.mean_at(cell)), self.centre))

    def unit_medians_s(self, factor: str) -> tuple[str, Floats]:
        """Whether it is chiefly tested against "person" or "scene", and each one's time at each level: levels x units.

        All else is taken out of those times, but they are not drawn towards their mean. NaN where one has no trial.
        """
        layout = self.layout
        which = int(factor in layout.of_pairs)
        units, (levels, codes) = layout.units[which], layout.factors[factor]
        own = self.residuals + (units.columns * self.fit.posterior.effects[which].mean[units.unit]).sum(axis=1)
        count = len(units.component)
        departures = means(own, codes * count + units.unit, len(levels) * count).reshape(-1, count)
        typical_s = np.array([self.median_s({factor: level}).estimate for level in range(len(levels))])
        return ("person", "scene")[which], typical_s[:, None] * np.exp(departures)


def _times(log: Contrast, centre: float = 0) -> tuple[float, float, float]:
    estimate, low, high = (math.exp(min(centre + each, 700)) for each in (log.estimate, log.low, log.high))
    return estimate, low, high


def fit_effects(
    time_s: ArrayLike,
    found: ArrayLike,
    person: ArrayLike,
    scene: ArrayLike,
    factors: Mapping[str, ArrayLike],
    *,
    pair: ArrayLike | None = None,
    position: ArrayLike | None = None,
    levels: Mapping[str, Sequence[object]] | None = None,
) -> EffectsFit:
    """Fit log time with people and scenes crossed. Every array has a value for each trial; labels are of any one type.

    A trial that is not `found` is censored at its time. Whether a factor varies within people or scenes is read from
    the trials. `levels` orders a factor's levels, the reference first; by default they are sorted. A term that the
    trials cannot bear is left out, and `layout.left_out` says why. Raises `TooLittle` if nothing can be fitted.
    """
    seconds, hit = np.asarray(time_s, float), np.asarray(found, bool)
    columns = [hit, person, scene, *factors.values(), *(each for each in (pair, position) if each is not None)]
    if seconds.ndim != 1 or any(np.shape(each) != seconds.shape for each in columns):
        raise ValueError("Every array must have one value for each trial.")
    if not (np.isfinite(seconds) & (seconds >= 0)).all():
        raise ValueError("Every time must be a number of seconds, 0 or more; leave out trials that have none.")
    need_count(int(hit.sum()), MIN_HITS, "hits")
    log_time = np.log(np.maximum(seconds, SHORTEST_S))
    need(np.ptp(log_time[hit]) > 0, "detection times that differ")
    coded = {name: Factor.of(values, (levels or {}).get(name, ())) for name, values in factors.items()}
    layout = lay_out(coded, person, scene, pair=pair, position=position, informative=hit)
    centre = float(log_time.mean())
    prior_sds = np.full(layout.rows.shape[1], PRIOR_SD)
    fit = fit_mixed(log_time - centre, 1.0 - hit, layout.rows, layout.units, prior_sds=prior_sds)
    residuals, sd = log_time - centre - fit.posterior.fitted, fit.variances[-1] ** 0.5
    residuals[~hit] = sd * beyond(residuals[~hit] / sd)[0]
    return EffectsFit(layout, fit, centre, residuals)
