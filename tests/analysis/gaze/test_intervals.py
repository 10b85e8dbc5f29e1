import numpy as np
import pytest
from scipy import stats

from flickerlab.analysis.gaze.intervals import jackknife_intervals, mean_intervals
from flickerlab.model.gaze.ceiling import human_ceiling
from flickerlab.model.gaze.fixations import Fixations
from flickerlab.model.gaze.metrics import Comparison
from flickerlab.model.gaze.scanpaths import fixation_map

VIEW = {"width": 400, "height": 300, "px_per_deg": 12}


def test_both_intervals_of_a_mean_are_students():
    values = np.random.default_rng(0).normal(size=(12, 1))
    expected = pytest.approx(tuple(stats.ttest_1samp(values[:, 0], 0).confidence_interval()))
    assert mean_intervals(values)[0] == expected
    assert jackknife_intervals(lambda used: values[used].mean(axis=0), 12)[0] == expected


def test_the_ceiling_never_predicts_an_observer_from_their_own_fixations():
    def ceiling(points):
        return human_ceiling(Fixations.from_scanpaths(points, 400, 300), px_per_deg=12)

    rng = np.random.default_rng(0)
    apart = np.array([(60, 60), (340, 60), (60, 240), (340, 240)])[:, None] + rng.normal(0, 5, (4, 10, 2))
    assert ceiling(apart).nss < 0 and ceiling(apart).cc < 0 and ceiling(apart[:1]) is None
    alike = rng.normal((200, 150), 25, (6, 10, 2))
    others = [fixation_map(*np.delete(alike, one, axis=0).T, **VIEW) for one in range(6)]
    nss = [Comparison(values, values, *own.T).nss() for values, own in zip(others, alike, strict=True)]
    assert ceiling(alike).nss == pytest.approx(np.mean(nss), rel=0.03)
