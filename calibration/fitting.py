"""From readings to a profile."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from scipy.optimize import minimize_scalar

from ..errors import UserError
from .colorimetry import D65_XY, chromaticity, difference, srgb_matrix, temperature
from .curves import Regression, Solution
from .patches import BLACK, PRIMARIES, WHITE
from .profile import LEVELS, Errors, Floats, Profile, Response, Summary
from .readings import Readings, from_xyy
from .screening import refuse_misreadings, screen

FOLDS = 5
GAMMA_RANGE = (0.3, 6.0)


@dataclass(frozen=True, eq=False)
class Fitted:
    profile: Profile
    readings: Readings
    held_out: Floats  # each reading's CIEDE2000 from a fit that did not see it; NaN for those never left out


def fit_gamma(levels: Floats, luminances: Floats) -> float:
    """The power that best fits, in light, what lies between the luminances at the lowest and the highest level."""
    low, high = luminances[levels.argmin()], luminances[levels.argmax()]
    shares = (luminances - low) / max(high - low, 1e-9)
    return float(minimize_scalar(lambda gamma: np.sum(((levels / 255) ** gamma - shares) ** 2), bounds=GAMMA_RANGE).x)


def fit_profile(readings: Readings) -> Fitted:
    """Raises UserError for impossible readings, by row."""
    screen(readings)
    fitter = _Fitter(readings)
    rough = fitter.response(fitter.regression.solve_robustly())
    refuse_misreadings(readings, rough.xyz(readings.rgb), rough.white, coloured=fitter.coloured)
    solution = fitter.regression.solve()
    response = fitter.response(solution)
    if np.linalg.det(np.array(response.matrix) / response.white[1]) < 0.005:  # sRGB's is 0.2
        raise UserError(
            f"{readings.source} does not give a red, a green and a blue. Check the order of its columns, and that the "
            "meter reads colour."
        )
    held_out = fitter.cross_validate(solution)
    profile = Profile(
        origin=readings.origin,
        fitted_at=datetime.now(UTC).isoformat(timespec="seconds"),
        readings=len(readings),
        summary=fitter.summarise(response, held_out),
        response=response,
    )
    return Fitted(profile, readings, held_out)


class _Fitter:
    """Fits as much as the readings can tell. Where they cannot, the monitor is taken to be sRGB."""

    def __init__(self, readings: Readings) -> None:
        self._readings, rgb = readings, readings.rgb
        self.coloured = bool(readings.coloured.mean() > 0.5)
        self._used = np.ones(len(rgb), bool)
        # Luminance tells the channels' curves apart only where they are varied apart, below full strength.
        told = rgb[readings.coloured] if self.coloured else rgb[((rgb > 0.5) & (rgb < 254.5)).any(axis=1)]
        self._separate = bool(np.linalg.matrix_rank(told.T @ told / 255**2, tol=0.01) == 3)
        if not self._separate:
            self._used = np.ptp(rgb, axis=1) < 0.5
            if len(np.unique(rgb[self._used, 0])) < 5:
                raise UserError(f"{readings.source} needs at least three greys, or patches of red, green and blue.")
        self._scale = readings.white_cd_m2 or 1.0
        levels = rgb[self._used] if self._separate else rgb[self._used, :1]
        values = (readings.xyz if self.coloured else readings.xyz[:, 1:2])[self._used] / self._scale
        rough_gamma = fit_gamma(rgb @ (0.21, 0.72, 0.07), readings.xyz[:, 1]) if not self._separate else 2.2
        self.regression = Regression(levels, values, max(rough_gamma, 1.0))

    def response(self, solution: Solution) -> Response:
        curves, matrix, black = self.regression.unpack(solution)
        matrix, black = matrix * self._scale, black.clip(0) * self._scale
        if not self.coloured:
            d65 = np.array(from_xyy(D65_XY[0], D65_XY[1], 1))
            black, usual = black * d65, srgb_matrix(d65)
            matrix = usual * matrix / usual[1] if self._separate else usual * matrix
        elif not self._separate:
            matrix = srgb_matrix(matrix[:, 0])
        return Response.of(np.broadcast_to(curves, (3, 256)), matrix, black)

    def cross_validate(self, solution: Solution) -> Floats:
        """Repeats of a patch are left out together. Black, white and the primaries stay in: they set the scale.

        Where all patches share a few levels, this does not show how wrong the curves are between those.
        """
        readings = self._readings
        rgb = readings.rgb[self._used].round()
        patch = np.unique(rgb, axis=0, return_inverse=True)[1].ravel()
        folds = np.where((rgb[:, None] == [BLACK, WHITE, *PRIMARIES]).all(axis=2).any(axis=1), -1, patch % FOLDS)
        differences = np.full(len(readings), np.nan)
        for fold in set(folds.tolist()) - {-1}:
            blind = self.response(self.regression.without(folds == fold, solution))
            expected = blind.xyz(readings.rgb)
            rows = np.flatnonzero(self._used)[folds == fold]
            read = readings.completed(expected, trust_colour=self.coloured)
            differences[rows] = difference(read[rows], expected[rows], blind.white)
        return differences

    def summarise(self, response: Response, held_out: Floats) -> Summary:
        white, levels = response.white, LEVELS.astype(float)
        red, green, blue = (fit_gamma(levels, np.array(curve)) for curve in response.curves)
        cct_k, duv = temperature(white) if self.coloured else (None, None)
        x, y = chromaticity(white).tolist()
        primaries = tuple((x, y) for x, y in chromaticity(np.transpose(response.matrix)).tolist())
        return Summary(
            gamma=fit_gamma(levels, response.xyz(np.outer(LEVELS, np.ones(3)))[:, 1]),
            channel_gammas=(red, green, blue) if self._separate and self.coloured else None,
            luminance_cd_m2=float(white[1]),
            black_cd_m2=response.black[1],
            cct_k=cct_k,
            duv=duv,
            white_xy=(x, y) if self.coloured else None,
            primaries_xy=primaries if self.coloured and self._separate else None,
            additivity_percent=self._additivity_percent(),
            held_out=Errors.of(held_out[np.isfinite(held_out)]),
        )

    def _additivity_percent(self) -> float | None:
        """From the readings themselves, since the model is additive by design."""
        white, summed = self._readings.luminance_of(WHITE), self._readings.summed_white_cd_m2
        return 100 * (white / summed - 1) if white and summed else None
