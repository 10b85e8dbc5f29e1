"""One participant's speed, while the rest of the model stays fixed."""

import numpy as np
from numpy.typing import NDArray

from .fit import Speed
from .normal import Floats, beyond


def update_speed(before: Speed, surprise: Floats, variance: Floats, found: NDArray[np.bool_]) -> Speed:
    """The speed after some trials: the posterior's mode, and the SD that its curvature gives.

    `surprise` is each log time less what the typical participant would take, and `variance` its variance at a
    known speed. Where `found` is false the true surprise is only known to be larger.
    """
    weight = found / variance
    known_precision = before.log_sd**-2 + float(weight.sum())
    known_mean = (before.log_mean * before.log_sd**-2 + float(weight @ surprise)) / known_precision
    mean, precision = known_mean, known_precision
    if not found.all():
        bound, inverse_sd = surprise[~found], variance[~found] ** -0.5
        for _ in range(50):  # Newton's method; the slope is convex, so it never overshoots
            pull, firmness = beyond((bound - mean) * inverse_sd)
            precision = known_precision + float(firmness @ inverse_sd**2)
            step = (known_precision * (known_mean - mean) + float(pull @ inverse_sd)) / precision
            mean += step
            if abs(step) < 1e-3:
                break
    return Speed(mean, precision**-0.5)
