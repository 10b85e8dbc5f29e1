"""The paper's four regressions. Each takes training features and times, and gives its predictions for new features."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import leastsq
from scipy.spatial.distance import cdist

from .sample import Floats, Indices, means

EQUATION_5, SVR, NETWORK, TREE = "Equation 5", "SVR", "Two-neuron network", "Five-split tree"
SVR_MAX_ROWS = 600  # its time grows with the square of the rows, and it is fitted a hundred times
_EVIDENCE_ROUNDS, _STEPS_A_ROUND = 5, 8

Regressor = Callable[[Floats, Floats, Floats], Floats]


def equation_5_coefficients(features: Floats, time_s: Floats) -> Floats:
    """Least squares with no intercept."""
    return np.asarray(np.linalg.lstsq(features, time_s)[0], float)


def equation_5(features: Floats, time_s: Floats, new: Floats) -> Floats:
    return new @ equation_5_coefficients(features, time_s)


def tree(features: Floats, time_s: Floats, new: Floats) -> Floats:
    from sklearn.tree import DecisionTreeRegressor

    return np.asarray(DecisionTreeRegressor(max_leaf_nodes=6, random_state=0).fit(features, time_s).predict(new))


def _standardised(regressor: Regressor) -> Regressor:
    def scaled(features: Floats, time_s: Floats, new: Floats) -> Floats:
        centre, scale = features.mean(axis=0), np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), 1)
        mean_s, sd_s = time_s.mean(), time_s.std() or 1
        predicted = regressor((features - centre) / scale, (time_s - mean_s) / sd_s, (new - centre) / scale)
        return np.asarray(mean_s + sd_s * predicted)

    return scaled


def _distinct(rows: Floats) -> tuple[Floats, Indices]:
    """`np.unique` of rows, with its inverse, in a quarter of its time."""
    order = np.lexsort(rows.T)
    is_new = np.append(True, np.diff(rows[order], axis=0).any(axis=1))
    return rows[order[is_new]], (np.cumsum(is_new) - 1)[np.argsort(order)]


@_standardised
def svr(features: Floats, target: Floats, new: Floats) -> Floats:
    from sklearn import svm

    rows = np.sort(np.random.default_rng(0).permutation(len(target))[:SVR_MAX_ROWS])
    distinct, back = _distinct(new)
    gamma = 1 / (features.shape[1] * (features[rows].var() or 1))  # scikit-learn's default
    fitted = svm.SVR(gamma=gamma).fit(features[rows], target[rows])
    # `predict` takes several times as long, one row at a time.
    kernel = np.exp(-gamma * cdist(distinct, fitted.support_vectors_, "sqeuclidean"))
    return np.asarray((kernel @ fitted.dual_coef_[0] + fitted.intercept_[0])[back])


@_standardised
def network(features: Floats, target: Floats, new: Floats) -> Floats:
    """Two tanh neurons, by Levenberg-Marquardt with Bayesian regularisation as in the paper; scikit-learn has neither.

    Between rounds of fitting, MacKay's evidence rule sets the penalty on the weights. Trials with the same features
    enter once, by their mean, which leaves the sum of squares as it was.
    """
    distinct, back = _distinct(features)
    mean, repeats = means(target, back, len(distinct)), np.sqrt(np.bincount(back))
    within = np.linalg.norm(target - mean[back])
    inputs, new_inputs = (np.vstack([each.T, np.ones(len(each))]) for each in (distinct, new))
    size = 2 * len(inputs) + 3

    def hidden(weights: Floats, rows: Floats) -> Floats:
        return np.asarray(np.tanh(weights[:-3].reshape(2, -1) @ rows))

    def output(weights: Floats, rows: Floats) -> Floats:
        return np.asarray(weights[-3:-1] @ hidden(weights, rows) + weights[-1])

    def residuals(weights: Floats, penalty: float) -> Floats:
        return np.concatenate([repeats * (output(weights, inputs) - mean), [within], penalty**0.5 * weights])

    def jacobian(weights: Floats, penalty: float) -> Floats:
        active = hidden(weights, inputs)
        gain = weights[-3:-1, None] * (1 - active**2) * repeats
        slopes = np.vstack([gain[0] * inputs, gain[1] * inputs, active * repeats, repeats])
        return np.hstack([slopes, penalty**0.5 * np.eye(size, size + 1, 1)])

    weights, penalty = np.random.default_rng(0).normal(0, 0.5, size), 0.3
    for _ in range(_EVIDENCE_ROUNDS):
        weights = leastsq(
            residuals, weights, (penalty,), jacobian, full_output=True, col_deriv=True, ftol=1e-4, maxfev=_STEPS_A_ROUND
        )[0]
        gradient = jacobian(weights, 0)
        curvatures = np.maximum(np.linalg.eigvalsh(gradient @ gradient.T), 0)
        effective = (curvatures / (curvatures + penalty)).sum()
        noise = (residuals(weights, 0) ** 2).sum() / max(len(target) - effective, 1)
        penalty = float(np.clip(noise * effective / max(weights @ weights, 1e-9), 1e-6, 1e3))
    return output(weights, new_inputs)


REGRESSORS: dict[str, Regressor] = {EQUATION_5: equation_5, SVR: svr, NETWORK: network, TREE: tree}


def regressions(features: Floats, time_s: Floats, new: Floats) -> dict[str, Floats]:
    """Each of the four models' predictions."""
    from sklearn import config_context

    with config_context(assume_finite=True, skip_parameter_validation=True):  # the checks cost as much as a small fit
        return {name: each(features, time_s, new) for name, each in REGRESSORS.items()}
