"""A linear mixed model of censored values, with two crossed sets of units that each have several random effects.

Expectation propagation stands a normal observation in for each censored one. The variances move to their restricted
maximum-likelihood values by average-information steps. Tests take Satterthwaite's degrees of freedom. Where nothing is
censored this is what lme4 and lmerTest fit; where everything is, and the residual variance is 1, it is a probit model.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, log_ndtr, stdtr, stdtrit

from .equations import Equations, Posterior, Units
from .sample import Floats

MAX_ROUNDS = 200
TOLERANCE = 1e-3  # in standard errors
MIN_VARIANCE, MAX_VARIANCE = 1e-6, 25.0
DAMPING = 0.3  # all stand-ins move at once, and would overshoot where most values are censored


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of coefficients, with its 95% interval and a two-sided test against 0."""

    estimate: float
    low: float
    high: float
    standard_error: float
    df: float
    p: float


class FTest(NamedTuple):
    f: float
    df_effect: int
    df_error: float
    p: float


@dataclass(frozen=True)
class MixedFit:
    posterior: Posterior
    variances: Floats  # by component; the residual's is the last
    covariance: Floats  # of the coefficients
    covariance_slopes: Floats  # its derivative in each variance
    variance_covariance: Floats
    converged: bool

    def contrast(self, weights: Floats) -> Contrast:
        value, variance = float(weights @ self.posterior.coefficients), float(weights @ self.covariance @ weights)
        slopes = self.covariance_slopes @ weights @ weights
        df = float(np.clip(2 * variance**2 / max(float(slopes @ self.variance_covariance @ slopes), 1e-100), 1, 1e6))
        error = variance**0.5
        reach = error * float(stdtrit(df, 0.975))
        return Contrast(value, value - reach, value + reach, error, df, 2 * float(stdtr(df, -abs(value) / error)))

    def test(self, rows: Floats) -> FTest:
        """That every row's contrast is 0, by independent t tests whose mean square is matched to an F distribution."""
        parts = [self.contrast(each) for each in np.linalg.eigh(rows @ self.covariance @ rows.T)[1].T @ rows]
        f = float(np.mean([(each.estimate / each.standard_error) ** 2 for each in parts]))
        df = min(each.df for each in parts)
        if df > 2:
            mean = float(np.mean([each.df / (each.df - 2) for each in parts]))
            df = 2 * mean / (mean - 1)
        return FTest(f, len(parts), df, float(fdtrc(len(parts), df, f)))


def fit_mixed(
    values: Floats, side: Floats, rows: Floats, units: tuple[Units, Units], *, prior_sds: Floats, probit: bool = False
) -> MixedFit:
    """`side` is 0 for a value that was observed, 1 where the truth lies above it, and -1 where it lies below.

    The coefficients have normal priors about 0, to keep them finite where the data would not.
    """
    cut, count = side != 0, max(int(each.component.max(initial=-1)) for each in units) + 1
    equations = Equations(rows, units, cut, prior_sds)
    spread = 1.0 if probit else max(float(values.var()), 0.01)
    variances = np.append(np.full(count, 0.1 * spread), 1.0 if probit else 0.6 * spread)
    free = np.append(np.ones(count, bool), not probit)
    sign, limit = side[cut], values[cut]
    start = _censored(limit, sign, np.full(len(limit), values.mean()), np.full(len(limit), spread))
    weight, pull = _stand_ins(start, np.full(len(limit), values.mean()), np.zeros(len(limit)))
    damping, pace, last_step = DAMPING * cut.mean(), 1.0, np.zeros(count + 1)
    weights, pulls, before = np.empty(len(values)), np.empty(len(values)), np.full(rows.shape[1], np.inf)
    for _ in range(MAX_ROUNDS):
        residual = variances[-1]
        weights[~cut], pulls[~cut], weights[cut], pulls[cut] = 1 / residual, values[~cut] / residual, weight, pull
        posterior = equations.solve(weights, pulls, variances)
        rest = np.maximum(1 - weight * posterior.doubt, 1e-9)
        out_mean, out_variance = (posterior.fitted[cut] - posterior.doubt * pull) / rest, posterior.doubt / rest
        tails = _censored(limit, sign, out_mean, out_variance + residual)

        # A variance's score is half of what its effects' squares exceed their expectation by.
        slope = pulls - weights * posterior.fitted
        squares, expected, variates = equations.by_component(posterior, variances)
        leverage = posterior.parameters - weight @ posterior.doubt
        uncut = ((~cut).sum() - leverage) / residual
        squares = np.append(squares, slope[~cut] @ slope[~cut] + tails.slope @ tails.slope)
        expected = np.maximum(np.append(expected, uncut + tails.curvature.sum()), 1e-9)
        slope[cut] = tails.variate
        variates = np.column_stack([variates, slope])
        shifts, products = equations.project(posterior, weights, variates)
        # Rescaled, the average information is close to the expected one also far from the maximum and at a bound.
        scale = np.sqrt(np.clip(expected / np.maximum(squares, 1e-300), 1e-2, 1e4))
        observed = 2 - (uncut / residual + 2 * tails.surplus.sum()) / max(products[-1, -1], 1e-300)
        scale[-1] *= np.sqrt(np.clip(observed, 0.3, 1)) if cut.any() else 1
        information = products * np.outer(scale, scale) / 2
        # Residuals that all but vanish would make it seem that nothing is known of their variance, and that its fall
        # must be made up by the others. So it is kept within bounds that hold for the expected information.
        most = expected[:-1] / (2 * residual)
        information[-1, :-1] = information[:-1, -1] = np.clip(information[-1, :-1], -most, most)
        information[-1, -1] = max(information[-1, -1], max(uncut, 0) ** 2 / (4 * len(values)))
        information += np.diag(1e-6 * information.diagonal() + 1e-2)  # some designs cannot tell two variances apart
        step = _step(variances, (squares - expected) / 2, information, free)

        moved = np.abs(posterior.coefficients - before) / np.sqrt(posterior.covariance.diagonal())
        if converged := bool(max(np.sqrt(step @ information @ step), moved.max() if cut.any() else 0) < TOLERANCE):
            break
        overshot = step @ information @ last_step < -0.5 * (last_step @ information @ last_step)
        pace = pace / 2 if overshot else min(1.2 * pace, 1)
        before, last_step, variances = posterior.coefficients, step, variances + pace * step
        tails = _censored(limit, sign, out_mean, out_variance + variances[-1])
        new_weight, new_pull = _stand_ins(tails, out_mean, out_variance)
        weight, pull = new_weight + damping * (weight - new_weight), new_pull + damping * (pull - new_pull)

    known = free & (variances > 2 * MIN_VARIANCE)  # counting one at its bound too would make intervals cover 99%
    doubt = np.zeros_like(information)
    doubt[np.ix_(known, known)] = np.linalg.inv(information[np.ix_(known, known)])
    # Censored values tie the coefficients to the residual variance, and so pass on the doubt about it.
    covariance = posterior.covariance + doubt[-1, -1] * np.outer(shifts[:, -1], shifts[:, -1]) * cut.any()
    weight_falls = weights**2
    weight_falls[cut] = weight * (1 + weight * out_variance) / (residual + out_variance)
    slopes = equations.covariance_slopes(posterior, variances, weight_falls)
    return MixedFit(posterior, variances, covariance, slopes, doubt, converged)


class _Tails(NamedTuple):
    """Derivatives of censored values' log likelihoods."""

    slope: Floats  # in the mean
    curvature: Floats  # downward
    variate: Floats  # the fall of the mean that acts on the slope as a unit rise of the variance does
    surplus: Floats  # by how much curvature × variate² overstates the information on the variance


def _censored(limit: Floats, sign: Floats, mean: Floats, variance: Floats) -> _Tails:
    sd = np.sqrt(variance)
    z = np.clip(sign * (limit - mean) / sd, -30, 30)
    hazard = np.exp(-0.5 * z * z - log_ndtr(-z)) / np.sqrt(2 * np.pi)
    gap = hazard - z
    variate, surplus = sign * (1 / gap + z) / (2 * sd), hazard * (1 / gap - z) / (4 * variance**2)
    return _Tails(sign * hazard / sd, hazard * gap / variance, variate, surplus)


def _stand_ins(tails: _Tails, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The precision, and precision times mean, of normal observations that tell as much as the censored ones."""
    weight = tails.curvature / (1 - variance * tails.curvature)
    return weight, weight * mean + tails.slope * (1 + variance * weight)


def _step(variances: Floats, score: Floats, information: Floats, free: Floats) -> Floats:
    """Newton's step, with any variance that would leave its bounds held at them."""
    low = np.append(np.full(len(variances) - 1, MIN_VARIANCE), max(variances[-1] / 3, 100 * MIN_VARIANCE)) - variances
    high = np.minimum(10 * variances + 0.1, MAX_VARIANCE) - variances
    step, moving = np.zeros(len(score)), (free > 0) & ((low < -MIN_VARIANCE) | (score > 0))
    while moving.any():
        step[moving] = 0
        step[moving] = np.linalg.solve(information[np.ix_(moving, moving)], (score - information @ step)[moving])
        if not (outside := moving & ((step < low) | (step > high))).any():
            break
        step, moving = np.where(outside, np.clip(step, low, high), step), moving & ~outside
    return step
