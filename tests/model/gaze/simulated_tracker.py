"""What a tracker would sample of known fixations."""

import numpy as np

from flickerlab.model.gaze.recording import Samples, TimedFixations


def replay(x, y, duration_ms, *, px_per_deg, rate_hz, noise_deg=0.0, blinks=0.0, dropped=0.0, seed=0):
    """The samples and the true fixations. Saccades last 21 ms and 2.2 more a degree; `blinks` of them hold one."""
    rng = np.random.default_rng(seed)
    x, y, lasting_s = np.asarray(x, float), np.asarray(y, float), np.asarray(duration_ms) / 1000
    blinking = rng.random(len(x) - 1) < blinks
    moving_s = 0.021 + 0.0022 * np.hypot(np.diff(x), np.diff(y)) / px_per_deg + 0.15 * blinking
    start_s = np.r_[0, np.cumsum(lasting_s[:-1] + moving_s)]
    end_s = start_s + lasting_s
    time_s = np.arange(0, end_s[-1], 1 / rate_hz)
    along = np.interp(time_s, np.column_stack([start_s, end_s]).ravel(), np.repeat(np.arange(len(x)), 2))
    last, part = np.divmod(along, 1)
    eased = last + (1 - np.cos(np.pi * part)) / 2
    points = np.array([np.interp(eased, np.arange(len(x)), each) for each in (x, y)])
    points += rng.normal(0, noise_deg * px_per_deg, points.shape)
    points[:, (np.r_[blinking, False][last.astype(int)] & (part > 0)) | (rng.random(len(time_s)) < dropped)] = np.nan
    return Samples(time_s, *points), TimedFixations(start_s, end_s, x, y)


def recovered(true, found, px_per_deg):
    """For each true fixation, whether a found one of its own lies within 0.5° and shares half of both their times."""
    matched = np.zeros(len(true.x), bool)
    for at, (start_s, end_s, x, y) in enumerate(zip(*true, strict=True)):
        near = found.between(start_s, end_s)
        shared_s = np.minimum(near.end_s, end_s) - np.maximum(near.start_s, start_s)
        alike = shared_s > np.maximum(near.end_s - near.start_s, end_s - start_s) / 2
        matched[at] = (alike & (np.hypot(near.x - x, near.y - y) < 0.5 * px_per_deg)).any()
    return matched
