"""Profiles of simulated monitors, against their noiseless truth."""

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from flickerlab.calibration.colorimetry import difference
from flickerlab.calibration.fitting import fit_profile
from flickerlab.calibration.patches import profile_patches, verification_patches
from flickerlab.calibration.profile import Profile, decode
from flickerlab.calibration.readings import Readings
from flickerlab.calibration.settings import Target
from flickerlab.calibration.verifying import verify
from flickerlab.errors import UserError
from tests.calibration.monitors import MONITORS, Monitor, power, profile_of, s_curve

SHORT = profile_patches(colour=True, short=True)
GREYS = [(level,) * 3 for level in range(0, 256, 17)]


@pytest.mark.parametrize("name", MONITORS)
def test_a_noisy_fit_is_true_to_the_monitor(name):
    monitor = MONITORS[name]
    profile = fit_profile(monitor.read(noise=0.005, seed=41)).profile
    unseen = np.random.default_rng(42).integers(0, 256, (200, 3))
    errors = difference(profile.response.xyz(unseen), monitor.xyz(unseen), monitor.xyz([255] * 3))
    assert errors.mean() <= 0.3 and errors.max() <= 1
    assert profile.summary.gamma == pytest.approx(monitor.gamma, abs=0.02)
    assert profile.summary.luminance_cd_m2 == pytest.approx(monitor.white_cd_m2, rel=0.005)
    assert profile.summary.black_cd_m2 == pytest.approx(monitor.black_cd_m2, abs=0.01)
    assert (np.diff(profile.response.curves) >= 0).all()


@pytest.mark.parametrize("name", ["clipped whites", "wavy"])
def test_the_short_set_of_patches_follows_an_awkward_curve(name):
    monitor, unseen = MONITORS[name], np.random.default_rng(42).integers(0, 256, (2000, 3))
    largest = []
    for seed in range(41, 50):
        response = fit_profile(monitor.read(SHORT, noise=0.005, seed=seed)).profile.response
        largest.append(difference(response.xyz(unseen), monitor.xyz(unseen), monitor.xyz([255] * 3)).max())
    assert np.median(largest) <= 0.75  # the meter's noise alone takes an odd fit past 1


def test_patches_left_out_show_what_the_model_cannot_follow():
    readings = Monitor().read(SHORT)
    assert fit_profile(readings).profile.summary.held_out.max < 0.1
    dimmed = readings.xyz * (1 - 0.25 * readings.xyz[:, 1:2] / 80)  # a limiter on bright patches
    summary = fit_profile(Readings.of(SHORT, dimmed)).profile.summary
    assert summary.additivity_percent < -5 and summary.held_out.mean > 0.4


@pytest.mark.parametrize("patches", [GREYS, profile_patches(colour=False, short=True)], ids=["greys", "typed"])
def test_luminance_alone_gives_gamma_and_no_colour(patches):
    readings = Monitor(power(2.45), 100).read(patches, noise=0.005)
    readings.xyz[:, ::2] = np.nan
    summary = fit_profile(readings).profile.summary
    assert (summary.gamma, summary.luminance_cd_m2) == (pytest.approx(2.45, abs=0.02), pytest.approx(100, rel=0.01))
    assert summary.cct_k is None and summary.primaries_xy is None and summary.held_out.max < 1


def test_luminance_ramps_without_white_give_each_channels_curve():
    monitor = Monitor(power([1.9, 2.2, 2.5]))
    readings = monitor.read(np.concatenate([np.array(GREYS) * channel for channel in np.eye(3)]))
    readings.xyz[:, ::2] = np.nan
    response = fit_profile(readings).profile.response
    assert response.xyz(SHORT)[:, 1] == pytest.approx(monitor.xyz(SHORT)[:, 1], rel=0.005)


def test_greys_alone_give_the_white_but_no_primaries():
    summary = fit_profile(Monitor().read(GREYS)).profile.summary
    assert summary.cct_k == pytest.approx(6503, abs=5) and summary.primaries_xy is None


@pytest.mark.parametrize(
    ("factors", "words"),
    [
        ((1, -1, 1), "negative"),
        ((0.01, 1, 0.01), "no light has"),
        ((10, 10, 10), "no darker"),
        ((0.1, 0.1, 0.1), "no brighter"),
        ((0, 0, 0), "no brighter"),
        ((1.3, 1, 1), "the others imply"),
    ],
)
def test_an_impossible_reading_is_refused_by_its_row_alone(factors, words):
    readings = Monitor(s_curve).read(SHORT, noise=0.005)
    readings.xyz[(at := SHORT.index((160, 160, 160)))] *= factors
    with pytest.raises(UserError, match=rf"^The readings, row {at + 1}: .*{words}.*\nCorrect"):
        fit_profile(readings)


@pytest.mark.parametrize(
    ("readings", "words"),
    [
        (Monitor().read(GREYS[1:]), "lacks black"),
        (Monitor().read([GREYS[0], GREYS[7], GREYS[-1]]), "lacks enough levels"),
        (Readings.of(GREYS, [(3, 3, 3)] * 16), "hardly saw"),
        (Monitor(white_cd_m2=1, black_cd_m2=0).read(GREYS), "in cd/m²"),
        (Readings.of(SHORT, Monitor().xyz(SHORT)[:, [1, 1, 1]]), "a red, a green and a blue"),
    ],
)
def test_readings_that_tell_too_little_are_refused(readings, words):
    with pytest.raises(UserError, match=words):
        fit_profile(readings)


@pytest.mark.parametrize(
    ("monitor", "advice"),
    [
        (Monitor(), []),
        (Monitor(power(2.4), 60), ["lower gamma", "brightness up"]),
        (Monitor(gains=(1, 1, 1.15)), ["blue gain"]),
        (Monitor(gains=(1, 1.17, 1)), ["greenish"]),
    ],
)
def test_each_miss_of_the_target_has_its_advice(monitor, advice):
    misses = profile_of(monitor).summary.misses(Target())
    assert len(misses) == len(advice) and all(words in miss for words, miss in zip(advice, misses, strict=True))


@pytest.mark.parametrize("short", [False, True])
@pytest.mark.parametrize(
    ("now", "failure"),
    [
        (Monitor(s_curve, 82), None),
        (Monitor(s_curve, 73), "luminance"),
        (Monitor(lambda v: s_curve(v) ** 1.06), "Gamma"),
        (Monitor(s_curve, gains=(1, 1, 0.88)), "colour"),
    ],
)
def test_verification_notices_each_kind_of_drift(now, failure, short):
    patches = verification_patches(colour=True, short=short)
    verification = verify(profile_of(Monitor(s_curve)), now.read(patches, noise=0.003))
    assert verification.passed == (failure is None)
    assert failure is None or failure in verification.failures[0]


def test_a_newer_or_damaged_profile_is_refused():
    profile = profile_of(Monitor())
    assert decode(msgspec.json.encode(profile), Profile, "it").id == profile.id
    with pytest.raises(UserError, match="newer"):
        decode(msgspec.json.encode(replace(profile, format=2)), Profile, "it")
    with pytest.raises(UserError, match="damaged"):
        decode(msgspec.json.encode(profile)[:-9], Profile, "it")


def test_a_stored_profile_keeps_its_id_when_profiles_gain_a_field():
    class Later(Profile, frozen=True, kw_only=True):
        uniformity: float | None = None

    profile = profile_of(Monitor())
    stored = msgspec.json.encode(profile)
    assert decode(stored, Later, "it").id == decode(msgspec.json.format(stored), Profile, "it").id == profile.id
    later = replace(decode(stored, Later, "it"), uniformity=0.9)
    assert decode(msgspec.json.encode(later), Profile, "it").id == later.id != profile.id
