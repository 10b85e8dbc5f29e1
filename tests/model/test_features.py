import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.bench_features import cartoon, jpeg, oval, plain_features, recoloured
from flickerlab.model.change import find_region
from flickerlab.model.clutter import edge_density, measure_clutter, surroundings
from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.features import Features, compute_features, experience
from flickerlab.model.region import Region

SPACE = load_colour_space()
SCENE = cartoon((301, 420), 0)
OVAL = oval(SCENE.shape, (200, 100), (30, 20))


def measured(original, changed):
    return compute_features(original, changed, Region.from_mask((original != changed).any(axis=2)), SPACE)


def assert_as_written(original, changed):
    features = measured(original, changed)
    wanted = plain_features(original, changed, SPACE)
    assert (features.change_magnitude, features.salience_imbalance) == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("mask", [OVAL, ~OVAL, OVAL | OVAL[::-1]], ids=["small", "tall", "split"])
def test_the_fast_way_gives_the_equations_values(mask):
    assert_as_written(SCENE, recoloured(SCENE, mask, 6, SPACE))


def test_it_does_so_for_a_change_too_faint_for_single_precision():
    original = np.random.default_rng(0).integers(0, 256, (64, 200, 3), np.uint8)
    mirrored = np.vstack([original, original[::-1]])  # every other coefficient is zero
    changed = mirrored.copy()
    changed[5, 7, 2] ^= 1
    assert_as_written(mirrored, changed)


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 1000))
def test_it_does_so_at_any_size(height, width, seed):
    random = np.random.default_rng(seed)
    original = random.choice(np.array([0, 90, 255], np.uint8), (height, width, 3))
    changed = original.copy()
    changed[random.integers(height) :, random.integers(width) :] ^= 7
    assert_as_written(original, changed)


@pytest.mark.parametrize("size", [(48, 60), (970, 1720)])
def test_rounding_errors_have_no_sign(size):
    grey = np.full((*size, 3), 200, np.uint8)
    assert measured(grey, grey + 20).salience_imbalance == 0


def test_magnitude_is_the_step_whatever_the_area():
    for mask in (OVAL, oval(SCENE.shape, (50, 300), (9, 9))):
        assert measured(SCENE, recoloured(SCENE, mask, 5, SPACE)).change_magnitude == pytest.approx(5, abs=0.3)


def test_noise_hardly_moves_the_features():
    original = jpeg(SCENE, 90)
    clean = recoloured(original, OVAL, 10, SPACE)
    noisy = jpeg(clean, 80)
    wanted, got = (
        measured(original, clean),
        compute_features(original, noisy, find_region(original, noisy, SPACE), SPACE),
    )
    assert got.change_magnitude == pytest.approx(wanted.change_magnitude, rel=0.15)
    assert got.salience_imbalance == pytest.approx(wanted.salience_imbalance, abs=0.02)
    assert measured(original, noisy).salience_imbalance > wanted.salience_imbalance + 0.1


def test_position_and_size_are_plain_numbers():
    changed = SCENE.copy()
    changed[0, -1] ^= 9
    features = measured(SCENE, changed)
    assert (features.area_px, features.centre, features.eccentricity) == (1, (300, 0), pytest.approx(1))
    assert features.area_fraction == 1 / (301 * 420)
    assert msgspec.json.decode(msgspec.json.encode(features), type=Features) == features


def test_experience_is_the_square_of_the_mean_position():
    assert experience([1, 2, 6]) == 9


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)])
@pytest.mark.parametrize(("step", "density"), [(19, 0), (20, 0.01), (200, 0.01)])
def test_an_edge_is_one_pixel_wide(axes, step, density):
    pixels = np.zeros((100, 100, 3), np.uint8)
    pixels[64:] = step
    assert edge_density(pixels.transpose(axes)) == density


def test_clutter_rises_with_disorder():
    flat = np.full_like(SCENE, 90)
    static = np.random.default_rng(0).integers(0, 256, SCENE.shape, np.uint8)

    def subband_entropy(pixels):
        return measure_clutter(pixels, Region.from_mask(OVAL)).subband_entropy

    for measure in (edge_density, subband_entropy):
        assert 0 == measure(flat) < measure(SCENE) < measure(static)


def test_local_clutter_looks_only_near_the_change():
    pixels = SCENE.copy()
    pixels[:200] = 90
    region = Region.from_mask(OVAL)
    clutter = measure_clutter(pixels, region)
    assert (clutter.local_edge_density, clutter.local_subband_entropy) == (0, 0)
    assert clutter.edge_density == edge_density(pixels) and clutter.subband_entropy > 0
    near = surroundings(region)
    assert np.flatnonzero(near[100])[[0, -1]].tolist() == [151, 249]
    assert measure_clutter(SCENE, region).local_subband_entropy > 0
