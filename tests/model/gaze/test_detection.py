import numpy as np
import pytest

from flickerlab.errors import UserError
from flickerlab.model.gaze.channels import gaze_channels
from flickerlab.model.gaze.detection import detect_fixations
from flickerlab.model.gaze.recording import Samples, mean_of_eyes
from tests.model.gaze.simulated_tracker import recovered, replay


def viewing(**tracker):
    rng = np.random.default_rng(1)
    return replay(*rng.uniform(0, 600, (2, 100)), rng.uniform(130, 450, 100), px_per_deg=30, **tracker)


@pytest.mark.parametrize(("rate_hz", "noise_deg"), [(2000, 0), (1000, 0.1), (250, 0.1), (60, 0.25), (30, 0.1)])
def test_fixations_are_found_at_any_rate_through_blinks_and_dropped_samples(rate_hz, noise_deg):
    samples, true = viewing(rate_hz=rate_hz, noise_deg=noise_deg, blinks=0.1, dropped=0.03)
    found = detect_fixations(samples, px_per_deg=30)
    assert recovered(true, found, 30).mean() >= 0.95 and len(found.x) <= 103
    assert np.median(found.end_s - found.start_s) == pytest.approx(np.median(true.end_s - true.start_s), abs=0.02)
    present = Samples(*(values[np.isfinite(samples.x)] for values in samples))
    assert np.array_equal(detect_fixations(present, px_per_deg=30), found)


@pytest.mark.parametrize(("lost_ms", "count"), [(40, 1), (200, 2)])
def test_a_blink_ends_a_fixation_but_a_short_loss_or_a_spike_does_not(lost_ms, count):
    x = np.full(1000, 100.0)
    x[400 : 400 + lost_ms], x[800:803] = np.nan, 400
    assert detect_fixations(Samples(np.arange(1000) / 1000, x, x), px_per_deg=30).x.tolist() == [100] * count


def test_samples_that_share_time_stamps_and_too_few_samples():
    samples, true = viewing(rate_hz=1000, noise_deg=0.03)
    chunked = samples._replace(time_s=np.floor(samples.time_s * 200) / 200)
    assert recovered(true, detect_fixations(chunked, px_per_deg=30), 30).mean() >= 0.95
    for count in range(4):
        assert not len(detect_fixations(Samples(*(values[:count] for values in samples)), px_per_deg=30).x)


def test_losing_one_eye_does_not_move_gaze():
    left, right = np.full((4, 2), 90.0), np.full((4, 2), 110.0)
    left[1, 0] = right[2] = left[3] = right[3] = np.nan
    assert np.array_equal(mean_of_eyes([left, right])[:, 1], [100, 100, 100, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    ("labels", "eyes"),
    [
        ("leftEyeX leftEyeY rightEyeX rightEyeY leftPupilArea pixelsPerDegreeX", [(0, 1), (2, 3)]),
        ("confidence norm_pos_x norm_pos_y gaze_point_3d_x gaze_point_3d_y", [(1, 2)]),
        ("pupil_x pupil_y", None),
    ],
)
def test_a_streams_gaze_is_found_by_its_labels(labels, eyes):
    found = gaze_channels([{"label": label} for label in labels.split()], len(labels.split()))
    assert (found and found.eyes) == eyes


def test_degrees_are_not_taken_for_pixels():
    with pytest.raises(UserError, match="in degrees"):
        gaze_channels([{"type": "ScreenX", "unit": "degrees"}, {"type": "ScreenY", "unit": "degrees"}], 2)
