"""Simulated flip logs, and what a photodiode would record of them."""

import numpy as np
from scipy.signal import lfilter

from flickerlab.calibration.aligning import LoggedFlip, LoggedTrial
from flickerlab.calibration.trace import Trace
from flickerlab.controller.paradigms.plan import PHOTODIODE_LEVELS

LIGHT = {"blank": 0.0, "first": 1.0, "second": 0.36, "grey": 0.22}


def session(trials=4, seed=0):
    """The logged trials, and the (time, phase) of all that went up."""
    random, time_s, logged, shown = np.random.default_rng(seed), 5000.0, [], [(4999.0, "grey")]
    for position in range(1, trials + 1):
        flips = []
        for phase in (["blank", "first", "blank", "second"] * 30)[: 2 * random.integers(3, 20)]:
            flips.append(LoggedFlip(phase, time_s, PHOTODIODE_LEVELS[phase]))
            shown.append((time_s, phase))
            time_s += (5 if phase == "blank" else 48) / 60
        logged.append(LoggedTrial(position, 60, flips))
        shown.append((time_s - 0.3, "grey"))
        time_s += random.integers(6, 120) / 60
    return logged, shown


def record(shown, lag_s=0.012, rate_hz=1000, noise=0.01, pwm_hz=None, seed=0):
    """A monitor with a 2 ms time constant, through a noisy amplifier."""
    times_s = np.arange(shown[0][0] + 0.5, shown[-1][0] + 0.5, 1 / rate_hz)
    at = np.searchsorted([time_s + lag_s for time_s, _ in shown], times_s, "right") - 1
    keep = np.exp(-1 / rate_hz / 0.002)
    light = lfilter([1 - keep], [1, -keep], np.array([LIGHT[phase] for _, phase in shown])[at])
    if pwm_hz:
        light *= times_s * pwm_hz % 1 < 0.6
    return Trace(times_s, 0.4 + 3 * (light + np.random.default_rng(seed).normal(0, noise, len(light))))
