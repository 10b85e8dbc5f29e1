"""By default, screening keeps honest people, however slow, and catches those who are not doing the task."""

import numpy as np
import pytest

from flickerlab.analysis.statistics.findings import Findings
from tests.analysis.planted import WIDE, sample_with


def excluded(seed, **design):
    return Findings(sample_with(seed, **design)[0], "raw").screening.outliers


@pytest.mark.parametrize(
    "design",
    [
        {"median_s": 25},
        WIDE,
        WIDE | {"people": 100, "trials": 5},
        {"trials": 10, "median_s": 20, "patients": 15},
        {"median_s": 20, "patients": 1, "slower": 3},
        {"tail_df": 3, "wrong_rate": 0.05, "wrong_sd": 0.45},
    ],
    ids=str,
)
def test_honest_people_are_kept(design):
    assert sum(bool(excluded(seed, **design)) for seed in range(40)) <= 2


@pytest.mark.parametrize(
    ("design", "outliers"),
    [
        ({"guessers": 1}, [29]),
        ({"guessers": 3}, [27, 28, 29]),
        ({"sleepers": 1}, [29]),
        (WIDE | {"absent": 1}, [29]),
        ({"absent": 1, "people": 9, "pairs": 62, "median_s": 1}, [8]),
        ({"absent": 2, "people": 6, "median_s": 1}, [4, 5]),
    ],
    ids=str,
)
def test_guessers_and_those_who_do_not_respond_are_caught(design, outliers):
    assert [excluded(seed, **design) for seed in range(5)] == [outliers] * 5


def test_one_timeout_in_ten_trials_is_no_reason_though_nobody_else_has_any():
    sample, _ = sample_with(0, trials=10, median_s=1, wrong_rate=1e-9)
    for name, value in {"timeout": True, "found": False, "search_s": 60, "time_s": 60}.items():
        sample.trials[name][0] = value
    assert not Findings(sample, "raw").reasons
    assert list(Findings(sample, "raw", screening_rule="paper").reasons) == ["P01"]


def test_a_participants_p_is_a_probability():
    """Counts are whole numbers, so a p value falls under a level somewhat less often than the level says."""
    design = {"pairs": 60, "wrong_rate": 0.1, "wrong_sd": 0.5}
    screenings = [Findings(sample_with(seed, **design)[0], "raw").screening for seed in range(30)]
    p_values = np.concatenate([each.false_positives.p_value for each in screenings])
    for level in (0.05, 0.2, 0.5):
        assert 0.5 * level < np.mean(p_values < level) < 1.15 * level
