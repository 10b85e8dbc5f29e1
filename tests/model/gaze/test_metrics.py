import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

from flickerlab.errors import UserError
from flickerlab.model.gaze.metrics import Comparison, score_map
from tests.model.gaze.made_up_gaze import spot

X, Y = [100, 110, 300], [100, 95, 200]


def test_a_map_against_itself():
    scores = score_map(spot(100, 100), spot(100, 100), [100], [100])
    assert scores[:4] == pytest.approx((1, 1, 0, 0), abs=1e-9)
    assert scores.auc_judd > 0.999 and scores.auc_borji > 0.99


@pytest.mark.parametrize("level", [0, 0.1, -3])
def test_a_constant_map_scores_as_chance(level):
    scores = score_map(np.full((300, 400), level), spot(100, 100), X, Y)
    assert (scores.cc, scores.nss, scores.auc_judd, scores.auc_borji) == (0, 0, 0.5, 0.5)
    assert np.isfinite(scores).all()


def test_a_worked_example():
    comparison = Comparison([[0, 1, 2, 3]], [[0, 0, 1, 1]], [2, 3], [0, 0])
    assert comparison.nss() == pytest.approx(1 / np.sqrt(1.25))
    assert comparison.sim() == pytest.approx(1 / 3 + 1 / 2)
    assert comparison.auc_judd() == comparison.auc_borji() == pytest.approx(0.75)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_blockwise_sums_agree_with_the_definitions(seed):
    model, human = np.random.default_rng(seed).random((2, 210, 310)) ** 3
    human += model / 2
    comparison = Comparison(model, human, X, Y)
    assert comparison.cc() == pytest.approx(np.corrcoef(model.ravel(), human.ravel())[0, 1])
    assert comparison.kl() == pytest.approx(entropy(human.ravel(), model.ravel()), rel=1e-2)
    assert comparison.nss() == pytest.approx((model[Y, X].mean() - model.mean()) / model.std())
    assert Comparison(model - 5, human, X, Y).sim() == pytest.approx(comparison.sim())


@pytest.mark.parametrize("scale", [1, 5])
def test_emd_is_the_shift_in_units_of_32_pixels(scale):
    first, second = (np.kron(spot(x, 150, floor=0)[:288, :384], np.ones((scale, scale))) for x in (120, 216))
    assert Comparison(first, second, X, Y).emd() == pytest.approx(3 * scale, rel=0.02)


@pytest.mark.parametrize(
    ("human", "x", "y", "message"),
    [(spot(1, 1), [], [], "0 values"), (spot(1, 1), [-3], [5], "off the"), (np.ones((3, 3)), X, Y, "shapes")],
)
def test_bad_input_is_refused(human, x, y, message):
    with pytest.raises(UserError, match=message):
        score_map(spot(5, 5), human, x, y)


def test_the_references_are_matched(outside_data):
    folder = outside_data / "gaze/reference"
    tolerances = {
        "pysaliency": dict.fromkeys(("auc_judd", "nss", "cc", "sim"), 1e-9) | {"kl": 2e-5},
        "mit_octave": {"nss": 2e-6, "cc": 1e-9, "sim": 1e-9, "kl": 1e-7, "auc_borji": 0.004, "emd": 0.008},
    }
    with np.load(folder / "metric_cases.npz") as cases, (folder / "metric_expected.csv").open() as file:
        human, x, y = cases["human"], cases["x"], cases["y"]
        for row in csv.DictReader(file):
            scores = score_map(cases[row["case"]], human, x, y, emd_as_mit=True)._asdict()
            if (row["case"], row["impl"]) == ("gbvs_plus_half", "mit_octave"):
                row["sim"] = ""  # MIT's code first subtracts a map's minimum; pysaliency and we do not
            for name, tolerance in tolerances[row["impl"]].items():
                assert not row[name] or scores[name] == pytest.approx(float(row[name]), abs=tolerance), (row, name)
