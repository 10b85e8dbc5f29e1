import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flickerlab.errors import UserError
from flickerlab.model.gaze import gbvs, rare
from flickerlab.model.gaze.combined import combined_grid
from flickerlab.model.gaze.names import Saliency
from flickerlab.model.gaze.saliency import saliency_grid, saliency_map
from flickerlab.stimuli.reading.pictures import read_picture
from tests.model.gaze.made_up_gaze import scene
from tests.model.gaze.plain import markov_equilibrium, plain_rare

WITHOUT_WEIGHTS = [model for model in Saliency if model is not Saliency.LEARNED]


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize("model", WITHOUT_WEIGHTS)
@pytest.mark.parametrize("grey", [False, True])
def test_the_odd_thing_out_is_the_most_salient(model, grey):
    pixels = scene(120, 200, width=401)
    values = saliency_map(pixels[..., [0, 0, 0]] if grey else pixels, model)
    assert values.shape == (300, 401) and values.min() >= 0 and values.max() == 1
    y, x = np.unravel_index(values.argmax(), values.shape)
    assert np.hypot(x - 120, y - 200) < 22


@settings(max_examples=12)
@given(st.integers(16, 60), st.integers(16, 1500), st.booleans(), st.sampled_from(WITHOUT_WEIGHTS))
def test_any_shape_gives_a_finite_map(short, long, upright, model):
    shape = (long, short) if upright else (short, long)
    values = saliency_map(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8), model)
    assert values.shape == shape and np.isfinite(values).all()


@pytest.mark.parametrize("model", WITHOUT_WEIGHTS)
def test_blank_and_tiny_pictures_are_refused(model):
    with pytest.raises(UserError, match="blank"):
        saliency_map(np.full((60, 80, 3), (10, 200, 30), np.uint8), model)
    with pytest.raises(UserError, match="under 16 pixels"):
        saliency_map(scene()[:10], model)
    with pytest.raises(UserError, match="bytes"):
        saliency_map(scene() / 255, model)


def test_without_anything_to_see_the_combined_map_is_the_centre_bias():
    grid = combined_grid(np.full((300, 400, 3), 90, np.uint8))
    row, column = np.unravel_index(grid.argmax(), grid.shape)
    assert 0.3 < row / len(grid) < 0.55 and 0.45 < column / grid.shape[1] < 0.55


def test_row_sums_are_the_markov_chains_equilibrium():
    feature = np.random.default_rng(1).random((12, 16)).astype(np.float32)
    sums = gbvs.equilibria(feature)
    assert sums / sums.sum() == pytest.approx(markov_equilibrium(feature), rel=0.01)


def test_rarity_is_self_information():
    values = np.zeros((64, 256), np.float32)
    values[:, :64] = 1
    information = rare.rarity(values)
    assert (information[16, 0], information[16, 200]) == pytest.approx((-np.log(1 / 4), -np.log(3 / 4)), abs=0.12)


def test_rare2012_agrees_with_its_plain_form():
    from skimage import data

    assert correlation(saliency_map(data.coffee(), "rare2012"), plain_rare(data.coffee())) > 0.9


def test_gbvs_agrees_with_its_authors_maps(outside_data):
    with np.load(outside_data / "gaze/reference/gbvs_maps.npz") as theirs:
        for name in list(theirs)[::6]:
            ours = saliency_grid(read_picture(outside_data / f"gaze/osie/images/{name}.jpg"), "gbvs")
            assert correlation(ours, theirs[name]) > 0.97
