import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from flickerlab.errors import UserError
from flickerlab.model.gaze.distributions import saccade_divergences
from flickerlab.model.gaze.field import Field
from flickerlab.model.gaze.fitted import FittedModel
from flickerlab.model.gaze.fitting import fit_cues, fit_saccades
from flickerlab.model.gaze.fixations import Fixations
from flickerlab.model.gaze.lemeur import LeMeurModel
from flickerlab.model.gaze.names import Saccadic
from flickerlab.model.gaze.priors import viewing_biases
from flickerlab.model.gaze.scanpaths import fixation_map, generate_scanpaths, scanpath_map
from flickerlab.model.gaze.weights import SaccadeWeights, shipped_weights
from tests.model.gaze.made_up_gaze import VIEW, saccades_in, spot
from tests.model.gaze.plain import plain_scanpaths

FIELD = Field(**VIEW)
FLAT = np.ones((3, 4))


@pytest.mark.parametrize("model", Saccadic)
def test_scanpaths_are_seeded_and_go_where_it_is_salient(model):
    points = generate_scanpaths(spot(300, 80), **VIEW, model=model, seed=4)
    assert points.shape == (20, 15, 2)
    assert (points == generate_scanpaths(spot(300, 80), **VIEW, model=model, seed=4)).all()
    assert (points != generate_scanpaths(spot(300, 80), **VIEW, model=model, seed=5)).any()
    assert np.median(points[:, 1:], axis=(0, 1)) == pytest.approx((300, 80), abs=25)
    assert points[:, 0, 0].std() > 80


@pytest.mark.parametrize("model", Saccadic)
def test_toddlers_make_shorter_saccades(model):
    young, old = (saccades_in(generate_scanpaths(FLAT, **VIEW, model=model, age=age)).amplitude_deg for age in (2, 30))
    assert young.mean() < 0.85 * old.mean()


@settings(max_examples=15)
@given(st.integers(1, 5000), st.integers(1, 3000), st.floats(1, 1000), st.sampled_from(Saccadic))
def test_fixations_stay_on_any_picture_even_with_one_salient_pixel(width, height, px_per_deg, model):
    saliency = np.zeros((30, 40))
    saliency[0, 0] = 1e-300
    points = generate_scanpaths(
        saliency, width=width, height=height, px_per_deg=px_per_deg, count=2, fixations=4, model=model
    )
    assert (points >= 0).all() and (points <= (width - 1, height - 1)).all()


@pytest.mark.parametrize(
    ("saliency", "options", "message"),
    [
        (0 * FLAT, {}, "blank"),
        (np.nan * FLAT, {}, "NaN"),
        (np.ones((3, 4, 3)), {}, "rows × columns"),
        (FLAT, {"count": 0}, "scanpaths is 0"),
        (FLAT, {"px_per_deg": 0}, "pixels a degree"),
        (FLAT, {"candidates": 3}, "Only the model lemeur2017"),
    ],
)
def test_bad_requests_are_refused(saliency, options, message):
    with pytest.raises(UserError, match=message):
        generate_scanpaths(saliency, **VIEW | options)


def test_draws_follow_the_weights():
    weights = np.zeros((1, *FIELD.shape), np.float32)
    weights[0, 0, 0], weights[0, 0, -1], weights[0, -1, 5] = 1, 2, 5
    rows, columns = FIELD.cells(FIELD.draw(weights, 4000, np.random.default_rng(0)))
    assert np.unique(rows * 1000 + columns, return_counts=True)[1] / 4000 == pytest.approx(
        [1 / 8, 2 / 8, 5 / 8], abs=0.03
    )


def test_an_inhibited_place_recovers_over_eight_fixations():
    model = LeMeurModel(FIELD, FLAT, viewing_biases(), 4)
    history = np.array([[[50, 50]] + [[350, 250]] * 9], float)
    at_first = [model.memory(history[:, : count + 1])[0][FIELD.cells(history[0, 0])] for count in range(10)]
    assert at_first == pytest.approx([0, *np.arange(1, 9) / 8, 1], abs=0.03)


def test_the_selection_rule_weighs_saliency_against_distance():
    here, candidates = np.array([[100.0, 150]]), np.array([[[130.0, 150], [190, 150]]])
    for far_saliency, chosen_x in ((2.5, 130), (3.5, 190)):  # the second is three times as far
        saliency = np.ones((300, 400))
        saliency[:, 160:] = far_saliency
        assert LeMeurModel(FIELD, saliency, viewing_biases().uniform(), 2).select(here, candidates)[0, 0] == chosen_x


def test_the_papers_model_agrees_with_its_plain_form_and_more_candidates_shorten_saccades():
    saliency = spot(250, 120, sigma=80)
    plain = saccades_in(plain_scanpaths(saliency, FIELD, viewing_biases(), count=50))
    one, four = (
        saccades_in(generate_scanpaths(saliency, **VIEW, model="lemeur2017", count=100, candidates=count))
        for count in (1, 4)
    )
    assert saccade_divergences(plain, four).amplitude < 0.06 < 0.3 < saccade_divergences(plain, one).amplitude
    assert four.amplitude_deg.mean() < 0.7 * one.amplitude_deg.mean()


def test_the_fitted_model_depends_on_the_last_saccade():
    model = FittedModel(FIELD, FLAT, viewing_biases(), shipped_weights().saccades)
    from_left, from_right = model.weights(np.array([[[140, 150], [200, 150]], [[260, 150], [200, 150]]], float))
    ahead = FIELD.cells(np.array([218.0, 150]))
    assert from_left[ahead] / from_left.sum() > 1.5 * from_right[ahead] / from_right.sum()


def test_the_map_is_a_one_degree_blur_without_the_first_fixations():
    points = np.array([[[5, 5], [100, 100], [100, 100], [130.4, 179.6]]])
    counts = np.zeros((300, 400))
    counts[100, 100], counts[180, 130] = 2, 1
    expected = gaussian_filter(counts, 12, truncate=6)
    assert np.abs(scanpath_map(points, **VIEW) - expected / expected.max()).max() < 1e-6
    with pytest.raises(UserError, match="1 of 2 fixations are off the 400 × 300 picture"):
        fixation_map([10, 400], [10, 10], **VIEW)


def test_fitting_recovers_the_weights_that_made_the_fixations():
    rng = np.random.default_rng(0)
    field = Field(**VIEW, cell_deg=1.25)
    cues = rng.normal(size=(2, *field.shape))
    saliency = np.exp(0.8 * cues[0] - 0.3 * cues[1])
    static = Fixations.from_scanpaths(field.draw(saliency[None], 3000, rng), 400, 300)
    assert fit_cues([cues], [static]) == pytest.approx([0.8, -0.3], abs=0.07)

    turns = np.zeros_like(shipped_weights().saccades.turns)
    turns[..., 0] = 1.5
    truth = SaccadeWeights(0.5, turns.tolist(), [[1.5] + [0] * 6, [0] * 7])
    model = FittedModel(field, saliency, viewing_biases(), truth)
    points = field.anywhere(150, rng)[:, None]
    for _ in range(7):
        points = np.concatenate([points, model.step(points, rng)[:, None]], axis=1)
    found = fit_saccades(
        field.px_per_deg, [saliency], [Fixations.from_scanpaths(points, 400, 300)], viewing_biases(), field.cell_deg
    )
    assert found.saliency_power == pytest.approx(0.5, abs=0.12)
    assert found.traces[0][0] == pytest.approx(1.5, abs=0.5)
    assert np.mean(np.array(found.turns)[:, 2:6, :1] - np.array(found.turns)[:, 2:6, 2:]) == pytest.approx(1.5, abs=0.5)
