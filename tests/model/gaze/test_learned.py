import numpy as np
import pytest

from flickerlab.analysis.gaze import shipping
from flickerlab.model.gaze.fixations import Fixations
from flickerlab.model.gaze.learned import FOLDER_VARIABLE
from flickerlab.model.gaze.metrics import Comparison
from flickerlab.model.gaze.readout import Readout, fit_readout
from flickerlab.model.gaze.saliency import saliency_map
from flickerlab.stimuli.reading.pictures import read_picture


def test_the_gradient_is_that_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    readout, change = (Readout(*(rng.normal(0, 0.3, shape) for shape in ((5, 3), (3,), (27, 4)))) for _ in range(2))
    features, looks = rng.normal(size=(3, 4, 5)), rng.dirichlet(np.ones(48)).reshape(6, 8)

    def loss(step):
        chances = Readout(*(a + step * b for a, b in zip(readout, change, strict=True))).chances(features)
        return -np.sum(looks * np.log(chances / chances.sum()))

    slope = sum(map(np.vdot, readout.gradient(features, looks, np.ones(3)), change))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-4)


def test_a_fit_learns_which_feature_draws_gaze_and_to_which_quarter(tmp_path):
    rng = np.random.default_rng(0)
    features, places = rng.normal(5, 1, (41, 4, 6, 8)).astype(np.float32), rng.integers(0, (4, 6), (41, 2))
    features[np.arange(41), *places.T, 3] += 8
    looks = [Fixations.from_scanpaths(np.array([[[20 * x + 14.5, 20 * y + 4.5]]]), 120, 80) for y, x in places]
    fit_readout(features[:40], looks[:40], epochs=20).save(tmp_path / "fit.npz")
    chances = Readout.read(tmp_path / "fit.npz").chances(features[40])
    assert np.unravel_index(chances.argmax(), chances.shape) == tuple(2 * places[40] + (0, 1))


def test_the_shipped_read_out_predicts_held_out_pictures_far_better(weights, outside_data, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(weights))
    assert not {*shipping.MAPS_HELD_OUT} & {*shipping.READOUT_FITTING, *shipping.READOUT_CHOOSING}
    rows = np.loadtxt(outside_data / "gaze/osie/fixations.csv", str, delimiter=",", usecols=(1, 3, 4), max_rows=6000)
    nss = {"learned": 0, "combined": 0}
    for name in shipping.HELD_OUT[:3]:
        pixels = read_picture(outside_data / f"gaze/osie/images/{name}.jpg")
        x, y = (rows[rows[:, 0] == f"{name}.jpg", 1:].astype(float) - 1).clip(0, (799, 599)).T
        for model in nss:
            values = saliency_map(pixels, model)
            nss[model] += Comparison(values, values, x, y).nss()
    assert nss["learned"] > 1.4 * nss["combined"]
    assert saliency_map(pixels[:16]).shape == (16, 800)
