"""Banks of Gabor filters, applied in the frequency domain."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .resampling import Floats, Shape

Responses = NDArray[np.complex64]


@dataclass(frozen=True)
class GaborBank:
    """Filters at evenly spaced orientations. Lengths are in pixels, across and along the stripes."""

    orientations: int
    period: float
    sigma_across: float
    sigma_along: float

    @property
    def reach(self) -> int:
        return math.ceil(max(self.sigma_across, self.sigma_along) * math.sqrt(10))

    def kernels(self) -> Responses:
        """The real part is the even filter and the imaginary part the odd one; each has mean 0 and norm 1."""
        y, x = np.mgrid[-self.reach : self.reach + 1, -self.reach : self.reach + 1]
        angles = np.arange(self.orientations)[:, None, None] * np.pi / self.orientations
        across, along = y * np.cos(angles) + x * np.sin(angles), x * np.cos(angles) - y * np.sin(angles)
        envelope = np.exp(-0.5 * ((across / self.sigma_across) ** 2 + (along / self.sigma_along) ** 2))
        parts = np.array([wave(2 * np.pi * across / self.period) * envelope for wave in (np.cos, np.sin)])
        parts -= parts.mean(axis=(-2, -1), keepdims=True)
        parts /= np.linalg.norm(parts, axis=(-2, -1), keepdims=True)
        return np.asarray(parts[0] + 1j * parts[1], np.complex64)

    def respond(self, plane: Floats) -> Responses:
        """One response for each orientation, with the plane mirrored at its edges."""
        from scipy import fft

        rows, columns = plane.shape
        reach = self.reach
        shape = fft.next_fast_len(rows + 2 * reach), fft.next_fast_len(columns + 2 * reach)
        # Without its mean, a flat plane gives exact zeros instead of rounding noise.
        spectrum = fft.fft2(np.pad(plane - plane.mean(), reach, mode="symmetric"), shape)
        whole: Responses = fft.ifft2(spectrum * _spectra(self, shape), overwrite_x=True)
        return whole[:, 2 * reach : 2 * reach + rows, 2 * reach : 2 * reach + columns]


@lru_cache(maxsize=12)
def _spectra(bank: GaborBank, shape: Shape) -> Responses:
    from scipy import fft

    return np.asarray(fft.fft2(bank.kernels(), shape))
