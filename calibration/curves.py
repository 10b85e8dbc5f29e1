"""The regression behind a profile: readings = black + matrix × curves(levels).

A curve is u(v) ** gamma, where u(v) = v ** p + offset × (1 - v) + spline(v) and v runs from 0 to 1. The offset
crushes or lifts black. In u, which is roughly even to the eye, toes and S-shapes are gentle bends. One spline is
shared and each channel has one of its own, and the marginal likelihood sets how stiff the two kinds are. So a monitor
that is a power law is fitted almost as one, and its noise is not.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import block_diag
from scipy.optimize import least_squares

from .profile import LEVELS, Floats

KNOTS = np.array([0, 0.03, 0.07, 0.125, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.95, 1])
BENDS = 10.0 ** np.arange(-5, -0.9, 0.5)  # the sizes of a spline's second differences that are tried
SUPPLE = (0.01, 0.001)  # shared and own
NOISE = 0.005
POWER_SPREAD = 0.1  # expected between channels
OFFSET_SPREAD = 0.05
BLACK_SLACK = 1e-4  # below zero, as a share of white
TOE_FREEDOM = (8, 4, 2)  # times the bend allowed elsewhere, at the darkest knots

_SPLINES = len(KNOTS)  # of a cubic spline's len(KNOTS) + 2, the first and last are left out to pin both ends
_TERMS = _SPLINES + 1  # with the offset
_PADDED = np.r_[[0] * 3, KNOTS, [1] * 3]


def _basis(values: Floats) -> Floats:
    full = BSpline.design_matrix(values.clip(0, 1).ravel(), _PADDED, 3).toarray()
    return np.asarray(np.c_[1 - values.ravel(), full[:, 1:-1]].reshape(*values.shape, _TERMS))


_BENDING = np.diff(np.eye(_SPLINES + 2), 2, axis=0)[:, 1:-1]
_BENDING[: len(TOE_FREEDOM)] /= np.array(TOE_FREEDOM)[:, None]


@dataclass(frozen=True, eq=False)
class Solution:
    parameters: Floats
    bends: tuple[float, float]


class Regression:
    """`levels` is N × channels, and `values` N × components with white near 1; NaN is a value not read.

    The parameters are black, the matrix, each channel's p, the shared spline, and each channel's spline.
    """

    def __init__(self, levels: Floats, values: Floats, gamma: float) -> None:
        self._gamma, self._levels, self._basis = gamma, levels / 255, _basis(levels / 255)
        self._channels, self._components = levels.shape[1], values.shape[1]
        self._values = np.nan_to_num(values)
        self._read = np.isfinite(values)
        self._linear = self._components * (1 + self._channels)
        self._weights = self._weigh(self._values)

    def solve(self) -> Solution:
        solution = self.solve_robustly()
        self._weights = self._weigh(self.predict(solution))  # weights from the readings would favour low ones
        for _ in range(2):
            solution = self._minimise(Solution(solution.parameters, self._likeliest_bends(solution)), self._weights)
        return solution

    def solve_robustly(self) -> Solution:
        """A fit that a few wild readings do not move."""
        design = np.c_[np.ones(len(self._levels)), self._levels**self._gamma]
        linear = np.array(
            [
                np.linalg.lstsq(design * weights[:, None], values * weights)[0]
                for weights, values in zip(self._weights.T, self._values.T, strict=True)
            ]
        )
        start = np.r_[linear[:, 0], linear[:, 1:].ravel(), np.ones(self._channels)]
        solution = Solution(np.r_[start, np.zeros(_TERMS * (1 + self._channels))], SUPPLE)
        for scale in (30, 10, 5):  # Cauchy's weights, in units of the noise
            fitted = self.predict(solution)
            weights = self._weigh(np.maximum(fitted, self._values))
            weights /= np.hypot(1, np.linalg.norm((fitted - self._values) * weights, axis=1, keepdims=True) / scale)
            solution = self._minimise(solution, weights)
        return solution

    def without(self, rows: Floats, solution: Solution) -> Solution:
        """The same fit, blind to the rows that are true in this mask."""
        return self._minimise(solution, np.where(rows[:, None], 0, self._weights))

    def predict(self, solution: Solution) -> Floats:
        return self._model(solution.parameters)[0]

    def unpack(self, solution: Solution) -> tuple[Floats, Floats, Floats]:
        """The curves at each level, the matrix and black."""
        black, matrix, powers, splines = self._split(solution.parameters)
        even = (LEVELS / 255) ** powers[:, None] + splines @ _basis(LEVELS / 255).T
        curves = np.maximum.accumulate(even.clip(0, 1) ** self._gamma, axis=1)
        floor = curves[:, 0].clip(max=0.99)  # a lifted channel's share of black
        return (curves - floor[:, None]) / (1 - floor[:, None]), matrix * (1 - floor), black + matrix @ floor

    def _weigh(self, values: Floats) -> Floats:
        """Noise is a share of the reading. The rest allows for a meter's floor, and for light that leaks."""
        values = np.abs(values)
        weights: Floats = self._read / (NOISE * (values + 0.1 * values.max(axis=1, keepdims=True) + 0.005))
        return weights

    def _split(self, parameters: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        black, matrix, powers, splines = np.split(
            parameters, [self._components, self._linear, self._linear + self._channels]
        )
        splines = splines.reshape(-1, _TERMS)
        return black, matrix.reshape(self._components, -1), powers, splines[0] + splines[1:]

    def _model(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        black, matrix, powers, splines = self._split(parameters)
        plain = self._levels ** powers.clip(0.05)
        even = (plain + np.einsum("ncs,cs->nc", self._basis, splines)).clip(0)
        return black + even**self._gamma @ matrix.T, plain, even

    def _jacobian(self, parameters: Floats, weights: Floats) -> Floats:
        _, plain, even = self._model(parameters)
        count, unit = len(even), np.eye(self._components)
        slope = self._split(parameters)[1] * (self._gamma * even ** (self._gamma - 1))[:, None, :]
        by_spline = slope[..., None] * self._basis[:, None]
        parts = (
            np.broadcast_to(unit, (count, *unit.shape)),
            unit[None, :, :, None] * (even**self._gamma)[:, None, None, :],
            slope * (plain * np.log(self._levels.clip(1e-9)))[:, None, :],
            by_spline.sum(axis=2),
            by_spline,
        )
        whole = np.concatenate([part.reshape(count, self._components, -1) for part in parts], axis=2)
        return np.asarray((whole * weights[..., None]).reshape(weights.size, -1))

    def _prior(self, bends: tuple[float, float]) -> Floats:
        """Rows that count as readings of zero."""
        alike = (np.eye(self._channels) - 1 / self._channels) / POWER_SPREAD
        shared, own = (block_diag(1 / OFFSET_SPREAD, _BENDING / bend) for bend in bends)
        rows = block_diag(alike, shared, *[own] * self._channels)
        return np.asarray(np.pad(rows, ((0, 0), (self._linear, 0))))

    def _minimise(self, start: Solution, weights: Floats) -> Solution:
        prior = self._prior(start.bends)
        blacks = np.eye(self._components, len(start.parameters)) / BLACK_SLACK

        def beliefs(at: Floats) -> Floats:
            """Without the last rows, a lifted curve could make up for a negative black."""
            return np.asarray(np.r_[prior, blacks * (blacks @ at < 0)[:, None]])

        found = least_squares(
            lambda at: np.r_[((self._model(at)[0] - self._values) * weights).ravel(), beliefs(at) @ at],
            start.parameters,
            lambda at: np.r_[self._jacobian(at, weights), beliefs(at)],
            method="lm",
            x_scale="jac",
            ftol=1e-4,
            max_nfev=30,
        )
        return Solution(found.x, start.bends)

    def _likeliest_bends(self, solution: Solution) -> tuple[float, float]:
        """With the model taken as linear about this solution, and the noise's size unknown."""
        at, jacobian = solution.parameters, self._jacobian(solution.parameters, self._weights)
        misses = ((self._values - self.predict(solution)) * self._weights).ravel()
        normal, pull = jacobian.T @ jacobian, jacobian.T @ misses
        df = max(int(self._read.sum()) - self._linear - 1, 1)

        def cost(bends: tuple[float, float]) -> float:
            prior = self._prior(bends)
            stiffness = prior.T @ prior
            precision = normal + stiffness + 1e-6 * np.eye(len(at))
            step = np.linalg.solve(precision, pull - stiffness @ at)
            squares = np.sum((misses - jacobian @ step) ** 2) + np.sum((prior @ (at + step)) ** 2)
            volume = 2 * _SPLINES * (np.log(bends[0]) + self._channels * np.log(bends[1]))
            return float(df * np.log(squares + 1e-6) + np.linalg.slogdet(precision)[1] + volume)

        return min(product(BENDS.tolist(), BENDS.tolist()), key=cost)
