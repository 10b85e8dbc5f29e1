"""Changing pixels so that a measured monitor shows what the target monitor would."""

import numpy as np
from numpy.typing import NDArray

from .colorimetry import daylight, srgb_matrix
from .profile import LEVELS, Floats, Response
from .settings import Target

Pixels = NDArray[np.uint8]

_STEPS = 65_535  # of the square root of light, in the table that finds a level
_CHUNK = 16_384  # pixels at a time, which stay in the processor's cache
_CLIPPED_BEYOND = 0.002  # of the light that a channel gives to the target's white


def ideal(target: Target) -> Response:
    white = daylight(target.cct_k)
    matrix = srgb_matrix(white * (target.luminance_cd_m2 - target.black_cd_m2))
    return Response.of(np.tile((LEVELS / 255) ** target.gamma, (3, 1)), matrix, white * target.black_cd_m2)


class Correction:
    """Each pixel gets the nearest levels, without dithering, so equal pixels stay equal."""

    def __init__(self, monitor: Response, target: Target) -> None:
        self.wanted = ideal(target)
        self.white_lights = monitor.lights(self.wanted.white)
        # Light adds up, so what each level of each channel asks of the monitor's three can be tabled.
        at_black = monitor.lights(np.array(self.wanted.black))
        shares = [monitor.lights(self.wanted.xyz(np.outer(LEVELS, unit))) - at_black * 2 / 3 for unit in np.eye(3)]
        self._shares = np.pad(np.array(shares, np.float32), ((0, 0), (0, 0), (0, 1)))  # rows of 16 bytes copy fastest
        roots = np.arange(_STEPS + 1) / _STEPS
        self._levels = [_nearest(np.sqrt(curve), roots) for curve in monitor.curves]

    @property
    def reach(self) -> float:
        """The brightest white of the target's colour that the monitor can give, as a share of the target's."""
        return float(1 / self.white_lights.max())

    def __call__(self, pixels: Pixels) -> Pixels:
        flat = pixels.reshape(-1, 3)
        corrected = np.empty(flat.shape, np.uint8)
        for start in range(0, len(flat), _CHUNK):
            lights = self._lights(flat[start : start + _CHUNK])
            np.sqrt(lights.clip(0, 1, out=lights), out=lights)
            lights *= _STEPS
            steps = lights.astype(np.uint16)
            for at, levels in enumerate(self._levels):
                corrected[start : start + _CHUNK, at] = levels.take(steps[:, at])
        return corrected.reshape(pixels.shape)

    def clipped(self, pixels: Pixels) -> NDArray[np.bool_]:
        """Which of N × 3 pixels ask for a colour that the monitor does not have."""
        lights, slack = self._lights(pixels)[:, :3], _CLIPPED_BEYOND * self.white_lights
        return np.asarray(((lights < -slack) | (lights > 1 + slack)).any(axis=1))

    def _lights(self, pixels: Pixels) -> NDArray[np.float32]:
        lights: NDArray[np.float32] = self._shares[0].take(pixels[:, 0], axis=0)
        lights += self._shares[1].take(pixels[:, 1], axis=0)
        lights += self._shares[2].take(pixels[:, 2], axis=0)
        return lights


def _nearest(rising: Floats, values: Floats) -> Pixels:
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, values).astype(np.uint8)
