"""Simulated monitors, written without the model that is fitted to them."""

from dataclasses import dataclass, field

import numpy as np

from flickerlab.calibration.fitting import fit_profile
from flickerlab.calibration.patches import profile_patches
from flickerlab.calibration.readings import Readings

SRGB = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
WIDE = np.array([[0.4866, 0.2657, 0.1982], [0.2290, 0.6917, 0.0793], [0.0000, 0.0451, 1.0439]])


def power(gamma):
    return lambda v: v ** np.asarray(gamma)


def srgb_curve(v):
    return np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4)


def s_curve(v):
    """A liquid crystal's own response."""
    return 1.9 * v**2.6 / (v**2.6 + 0.9)


def offset(shifts, gamma):
    shifts = np.asarray(shifts)
    floor = shifts.clip(0) ** gamma
    return lambda v: ((shifts + (1 - shifts) * v).clip(0) ** gamma - floor) / (1 - floor)


def wavy(v):
    return (v + 0.012 * np.sin(3 * np.pi * v) * np.array([1, -0.5, 0.6])) ** 2.2


@dataclass(frozen=True)
class Monitor:
    curve: object = field(default=power(2.2))
    white_cd_m2: float = 80.0
    black_cd_m2: float = 0.1
    matrix: np.ndarray = field(default_factory=lambda: SRGB)
    gains: tuple = (1, 1, 1)

    def xyz(self, rgb):
        matrix = self.matrix * self.gains
        matrix = matrix / matrix[1].sum()
        lights = self.curve(np.asarray(rgb) / 255)
        return lights @ matrix.T * (self.white_cd_m2 - self.black_cd_m2) + matrix.sum(axis=1) * self.black_cd_m2

    def read(self, patches=None, *, noise=0.0, seed=0):
        patches = profile_patches(colour=True, short=False) if patches is None else patches
        xyz = self.xyz(patches)
        return Readings.of(patches, xyz * np.random.default_rng(seed).normal(1, noise, xyz.shape))

    @property
    def gamma(self):
        """The best power for its greys, by brute force."""
        signal, powers = np.arange(256) / 255, np.arange(1, 4, 0.001)
        light = self.xyz(np.outer(np.arange(256), np.ones(3)))[:, 1]
        light = (light - light[0]) / (light[-1] - light[0])
        return powers[((signal ** powers[:, None] - light) ** 2).sum(axis=1).argmin()]


MONITORS = {
    "gamma 2.2": Monitor(),
    "gamma 2.4, bright and blue": Monitor(power(2.4), 160, 0.15, gains=(0.9, 1, 1.15)),
    "unequal gammas, wide gamut": Monitor(power([1.9, 2.2, 2.5]), 120, matrix=WIDE),
    "sRGB curve": Monitor(srgb_curve, 100),
    "S-shaped": Monitor(s_curve, 110, 0.3),
    "crushed and lifted blacks": Monitor(offset([-0.04, 0.06, -0.08], 2.4), 120),
    "clipped whites": Monitor(lambda v: (v / 0.97).clip(max=1) ** 2.2),
    "wavy": Monitor(wavy, 90, 0.0),
}


_PROFILES = {}


def profile_of(monitor):
    """Fitted once, from noiseless readings."""
    readings = monitor.read(profile_patches(colour=True, short=True))
    if (key := readings.xyz.tobytes()) not in _PROFILES:
        _PROFILES[key] = fit_profile(readings).profile
    return _PROFILES[key]


class PixelMeter:
    """A meter on the middle of a screen that is wired to a simulated monitor. `before` is called at each patch."""

    name, simulated, colour, slow = "pixels", True, True, False

    def __init__(self, screen, monitor, before=lambda: None):
        self._screen, self._monitor, self._before = screen, monitor, before

    def read(self, patches, screen):
        for rgb in patches:
            screen.show(rgb)
            self._before()
            pixel = self._screen.pixel(self._screen.width // 2, self._screen.height // 2)
            screen.confirm()
            yield self._monitor.xyz(pixel)
