"""Finding fixations in gaze samples of any rate.

A saccade is a peak in the distance between the mean positions just before and just after a sample. The noisier the
tracker, the longer the stretches that are averaged. What lies between two saccades, less their flanks, is a fixation.
"""

from itertools import pairwise

import numpy as np

from .fixations import check_px_per_deg
from .recording import Samples, TimedFixations
from .resampling import Floats

WINDOWS_S = (0.016, 0.024, 0.036, 0.05)
NOISE_MULTIPLE = 3.0  # of the median distance, which noise alone passes once in 500 samples
MAX_GAP_S = 0.075  # a longer loss, such as a blink, ends a fixation
MIN_SACCADE_DEG = 0.15
FINE_ENOUGH_DEG = 0.5  # a window that shows saccades of this size is not widened
MIN_FIXATION_S = 0.04
MIN_RADIUS_DEG = 0.25


def detect_fixations(samples: Samples, *, px_per_deg: float) -> TimedFixations:
    """In the samples' own pixels and clock. Lost samples may be NaN or absent, and the rate may be uneven."""
    from scipy.signal import find_peaks

    check_px_per_deg(px_per_deg)
    seen = np.flatnonzero(np.isfinite(samples.time_s) & np.isfinite(samples.x) & np.isfinite(samples.y))
    seen = seen[np.argsort(samples.time_s[seen], kind="stable")]
    time_s, points = (
        samples.time_s[seen].astype(float),
        np.array([samples.x[seen], samples.y[seen]], float) / px_per_deg,
    )
    steps_s = np.diff(time_s)
    if not steps_s.any():
        return TimedFixations(*np.empty((4, 0)))
    is_gap = steps_s > max(MAX_GAP_S, 2.5 * float(np.median(steps_s)))
    period_s = float(steps_s[~is_gap].mean()) or MAX_GAP_S  # not the median: samples may share a time stamp
    shifts, threshold = _shifts(points, period_s)
    peaks = find_peaks(np.r_[0, shifts, 0], height=threshold, prominence=threshold / 2, wlen=2 + 1 / period_s)[0]
    gaps = set((np.flatnonzero(is_gap) + 1).tolist())

    found: list[tuple[int, int, Floats]] = []  # the first sample, the last, and the centre
    for first, end in pairwise(sorted({0, *peaks.tolist(), *gaps, len(time_s)})):
        if end - first < 2:
            continue
        centre = np.median(points[:, first:end], axis=1)
        distances = np.hypot(*(points[:, first:end] - centre[:, None]))
        still = first + np.flatnonzero(distances <= max(MIN_RADIUS_DEG, 2.5 * float(np.median(distances))))
        first, last = int(still[0]), int(still[-1])
        soon = found and time_s[first] - time_s[found[-1][1]] <= MAX_GAP_S
        if soon and np.hypot(*(centre - found[-1][2])) < max(
            MIN_SACCADE_DEG, 0.7 * threshold
        ):  # a spike of noise cut one fixation in two
            first = found.pop()[0]
            centre = np.median(points[:, first : last + 1], axis=1)
        if time_s[last] - time_s[first] + period_s >= MIN_FIXATION_S:
            found.append((first, last, centre))
    rows = [(time_s[first], time_s[last] + period_s, *centre * px_per_deg) for first, last, centre in found]
    start_s, end_s, x, y = np.reshape(rows, (-1, 4)).T
    return TimedFixations(start_s, np.minimum(end_s, np.r_[start_s[1:], np.inf]), x, y)


def _shifts(points: Floats, period_s: float) -> tuple[Floats, float]:
    """How far gaze moves at each sample, over the shortest window that noise allows, and how far a saccade must."""
    sums = np.cumsum(np.pad(points, ((0, 0), (1, 0))), axis=1)
    at = np.arange(1, points.shape[1])
    for count in sorted({max(round(window_s / period_s), 1) for window_s in WINDOWS_S}):
        before, after = np.maximum(at - count, 0), np.minimum(at + count, points.shape[1])
        here = sums[:, 1:-1]
        shifts = np.hypot(*((sums[:, after] - here) / (after - at) - (here - sums[:, before]) / (at - before)))
        noise = NOISE_MULTIPLE * float(np.median(shifts))
        if noise <= FINE_ENOUGH_DEG:
            break
    return shifts, max(noise, MIN_SACCADE_DEG)
