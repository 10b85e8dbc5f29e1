"""Henderson's equations for two crossed sets of units, such as people and scenes.

The set with more effects is block diagonal, and is eliminated. The other joins the coefficients in one dense system.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.sparse import csr_array

from .sample import Flags, Floats, Indices


class Units(NamedTuple):
    """One set's random effects. Each unit has one for every column, all independent."""

    unit: Indices  # by trial
    columns: Floats  # trials x columns
    component: Indices  # units x columns: the number of the effect's variance


class UnitEffects(NamedTuple):
    mean: Floats  # units x columns
    variance: Floats
    with_coefficients: Floats  # covariance: units x columns x coefficients


@dataclass(frozen=True)
class Posterior:
    coefficients: Floats
    covariance: Floats
    effects: tuple[UnitEffects, ...]  # of each set
    fitted: Floats  # by trial
    doubt: Floats  # the variance of that, for the censored trials alone
    parameters: float  # how many the fit has in effect: the sum of all leverages
    factors: tuple[Floats, Floats, Floats]  # the dense inverse, the blocks' inverses, and those times their links


class Equations:
    """Trials that are not `cut` share one weight, so their products are summed only once."""

    def __init__(self, rows: Floats, units: tuple[Units, Units], cut: Flags, prior_sds: Floats) -> None:
        self._units, self._cut, self._fixed, self._prior_variance = units, cut, rows.shape[1], prior_sds**2
        self._rows = rows
        self._swapped = units[0].component.size > units[1].component.size
        small, large = units[::-1] if self._swapped else units
        self._small, self._large = small, large
        places = np.hstack([np.broadcast_to(np.arange(self._fixed), rows.shape), self._fixed + _places(small)])
        values = np.hstack([rows, small.columns])
        self._dense = _sparse(values, places, self._fixed + small.component.size)
        self._blocks = _sparse(large.columns, _places(large), large.component.size)
        self._dense_t, self._blocks_t = self._dense.T, self._blocks.T
        dense, blocks = self._dense[~cut], self._blocks[~cut]
        self._uncut = (dense.T @ dense).toarray(), (blocks.T @ dense).toarray(), blocks.T @ large.columns[~cut]
        # Each cut trial's products, and where in those three matrices they belong.
        left, right = (places[cut], values[cut]), (_places(large)[cut], large.columns[cut])
        within = np.broadcast_to(np.arange(large.columns.shape[1]), right[0].shape), right[1]
        sides = (left, left), (right, left), (right, within)
        self._products = [_products(*each, total.shape) for each, total in zip(sides, self._uncut, strict=True)]
        self._products_t = [each.T for each in self._products]

    def solve(self, weights: Floats, pulls: Floats, variances: Floats) -> Posterior:
        fixed, (count, width) = self._fixed, self._large.component.shape
        precision, links, blocks = (
            total / variances[-1] + (products @ weights[self._cut]).reshape(total.shape)
            for total, products in zip(self._uncut, self._products_t, strict=True)
        )
        prior = np.append(self._prior_variance, variances[self._small.component])
        block_prior = variances[self._large.component]
        alone = np.linalg.inv(blocks.reshape(count, width, width) + np.eye(width) / block_prior[:, :, None])
        leaning = (alone @ links.reshape(count, width, len(prior))).reshape(links.shape)
        inverse = _inverse(precision + np.diag(1 / prior) - links.T @ leaning)
        shared = -(leaning @ inverse)
        by_unit = count, width, len(prior)
        own = alone - shared.reshape(by_unit) @ leaning.reshape(by_unit).transpose(0, 2, 1)
        factors = inverse, alone, leaning
        mean, block_mean, _ = (each[:, 0] for each in self._solved(factors, pulls[:, None]))

        shape, block_variance = self._small.component.shape, own.diagonal(axis1=1, axis2=2)
        variance, with_fixed = inverse.diagonal()[fixed:], inverse[fixed:, :fixed]
        effects = (
            UnitEffects(mean[fixed:].reshape(shape), variance.reshape(shape), with_fixed.reshape(*shape, fixed)),
            UnitEffects(block_mean.reshape(count, width), block_variance, shared.reshape(by_unit)[:, :, :fixed]),
        )
        of_dense, of_links, of_blocks = self._products
        return Posterior(
            coefficients=mean[:fixed],
            covariance=inverse[:fixed, :fixed],
            effects=effects[::-1] if self._swapped else effects,
            fitted=self._dense @ mean + self._blocks @ block_mean,
            doubt=of_dense @ inverse.ravel() + 2 * (of_links @ shared.ravel()) + of_blocks @ own.ravel(),
            parameters=float((1 - inverse.diagonal() / prior).sum() + (1 - block_variance / block_prior).sum()),
            factors=factors,
        )

    def by_component(self, posterior: Posterior, variances: Floats) -> tuple[Floats, Floats, Floats]:
        """For each variance but the residual's: y'PVPy, the trace of PV, and the column VPy."""
        count, trials = len(variances) - 1, len(self._cut)
        squares, traces, variates = np.zeros(count), np.zeros(count), np.zeros(trials * count)
        for (unit, columns, component), effects in zip(self._units, posterior.effects, strict=True):
            prior = variances[component]
            scaled = effects.mean / prior
            squares += np.bincount(component.ravel(), (scaled**2).ravel(), count)
            traces += np.bincount(component.ravel(), ((1 - effects.variance / prior) / prior).ravel(), count)
            places = np.arange(trials)[:, None] * count + component[unit]
            variates += np.bincount(places.ravel(), (columns * scaled[unit]).ravel(), trials * count)
        return squares, traces, variates.reshape(trials, count)

    def project(self, posterior: Posterior, weights: Floats, variates: Floats) -> tuple[Floats, Floats]:
        """The coefficients that each column Q would get in place of the data, and Q'PQ."""
        weighted = variates * weights[:, None]
        mean, _, explained = self._solved(posterior.factors, weighted)
        return mean[: self._fixed], variates.T @ weighted - explained

    def covariance_slopes(self, posterior: Posterior, variances: Floats, weight_falls: Floats) -> Floats:
        """The derivative of the coefficients' covariance in each variance.

        `weight_falls` is how fast each trial's weight falls as the residual variance rises.
        """
        slopes = np.zeros((len(variances), self._fixed, self._fixed))
        with_fitted = self._rows @ posterior.covariance
        for units, effects in zip(self._units, posterior.effects, strict=True):
            with_fitted += _sparse(units.columns, _places(units), units.component.size) @ (
                effects.with_coefficients.reshape(-1, self._fixed)
            )
            for number in np.unique(units.component):
                scaled = effects.with_coefficients[units.component == number] / variances[number]
                slopes[number] = scaled.T @ scaled
        slopes[-1] = with_fitted.T * weight_falls @ with_fitted
        return slopes

    def _solved(self, factors: tuple[Floats, Floats, Floats], pulls: Floats) -> tuple[Floats, Floats, Floats]:
        inverse, alone, leaning = factors
        evidence, block_evidence = self._dense_t @ pulls, self._blocks_t @ pulls
        mean = inverse @ (evidence - leaning.T @ block_evidence)
        apart = alone @ block_evidence.reshape(*alone.shape[:2], pulls.shape[1])
        block_mean = apart.reshape(block_evidence.shape) - leaning @ mean
        return mean, block_mean, evidence.T @ mean + block_evidence.T @ block_mean


def _places(units: Units) -> Indices:
    width = units.columns.shape[1]
    return np.asarray(units.unit[:, None] * width + np.arange(width))


def _sparse(values: Floats, places: Indices, width: int) -> Any:
    starts = np.arange(len(values) + 1) * values.shape[1]
    return csr_array((values.ravel(), places.ravel(), starts), (len(values), width))


def _products(left: tuple[Indices, Floats], right: tuple[Indices, Floats], shape: tuple[int, int]) -> Any:
    """A row for each trial: the outer product of two sparse rows, flattened."""
    flat = len(left[0]), left[0].shape[1] * right[0].shape[1]
    places = left[0][:, :, None] * shape[1] + right[0][:, None, :]
    return _sparse(
        (left[1][:, :, None] * right[1][:, None, :]).reshape(flat), places.reshape(flat), shape[0] * shape[1]
    )


def _inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, in a third of the general routine's time."""
    factor, failed = dpotrf(matrix)
    if failed:
        raise np.linalg.LinAlgError("The mixed model's equations are not positive definite.")
    upper = dpotri(factor)[0]
    return np.asarray(upper + upper.T - np.diag(upper.diagonal()))
