"""The normal distribution's tail, from the standard library: importing scipy would delay every session's start."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_FURTHEST_Z = 30.0  # the tail underflows a little beyond this


def survival(z: Floats) -> Floats:
    """The chance that a standard normal value exceeds each z."""
    twice: Floats = np.fromiter(map(math.erfc, (z * math.sqrt(0.5)).tolist()), float, len(z))
    return twice / 2


def density(z: Floats) -> Floats:
    return np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)


def beyond(z: Floats) -> tuple[Floats, Floats]:
    """For a standard normal value known to exceed z: its mean, and the share of its variance that this removes."""
    near = np.minimum(z, _FURTHEST_Z)
    hazard = density(near) / survival(near)
    return hazard + (z - near), hazard * (hazard - near)


def information_share(z: Floats) -> Floats:
    """What a trial cut off at z tells about its mean, as a share of what an uncut trial tells."""
    z = np.clip(z, -5, _FURTHEST_Z)  # further down, rounding leaves nothing of the sum
    tail, height = survival(z), density(z)
    return np.asarray(1 - tail - z * height + height**2 / tail)


def mean_duration_s(log_mean: Floats, log_sd: Floats, timeout_s: float) -> Floats:
    """The mean of a log-normal time that is cut off at `timeout_s`."""
    z = (math.log(timeout_s) - log_mean) / log_sd
    return np.asarray(np.exp(log_mean + log_sd**2 / 2) * survival(log_sd - z) + timeout_s * survival(z))
