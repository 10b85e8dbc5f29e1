import math

import numpy as np
import pytest
from scipy import optimize
from sklearn.model_selection import GroupKFold, cross_val_predict

from flickerlab.errors import UserError
from flickerlab.model.difficulty import estimate
from flickerlab.model.difficulty.estimator import DetectionTimeRegressor
from tests.model.made_up_trials import made_up, of_scenes, pair


def covers(interval, truth):
    return interval.low <= truth <= interval.high


@pytest.mark.parametrize(("pair_count", "people"), [(14, 7), (7, 14)])
def test_without_censoring_it_is_restricted_maximum_likelihood(pair_count, people):
    pairs, trials, *_ = made_up(3, pairs=pair_count, people=people, each=6, timeout_s=1e9)
    doublings = {each.key: math.log2(each.features.change_magnitude / 8) for each in pairs}
    rows = np.array([(1, doublings[t.pair], math.log2(t.position), t.position) for t in trials])
    y = np.log([trial.time_s for trial in trials])
    same = [
        np.array([[getattr(a, n) == getattr(b, n) for a in trials] for b in trials]) for n in ("pair", "participant")
    ]

    def plain(log_sds):
        covariance = np.tensordot(np.exp(2 * log_sds), [*same, np.eye(len(y))], 1)
        inverse = np.linalg.inv(covariance)
        # The neutral prior still holds the drift with position a little.
        precision = rows.T @ inverse @ rows + np.diag([0, 1, 1, 50**2]) / 9
        beta = np.linalg.solve(precision, rows.T @ inverse @ y)
        deviance = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(precision)[1] + y @ inverse @ (y - rows @ beta)
        return deviance, beta[1], np.linalg.inv(precision)[1, 1] ** 0.5

    log_sds = optimize.minimize(lambda x: plain(x)[0], np.log([0.5] * 3)).x
    result = estimate(pairs, trials)
    slope = result.effects["change_magnitude"]
    assert [sd.estimate for sd in result.sds.values()] == pytest.approx(np.exp(log_sds), abs=0.005)
    assert (slope.estimate, slope.standard_error) == pytest.approx(plain(log_sds)[1:], abs=0.005)


def test_intervals_cover_planted_values_at_their_stated_rate():
    covered = {name: [] for name in ("effects", "sds", "speeds", "pairs")}
    for seed in range(40):
        pairs, trials, truth, speeds = made_up(seed, people=25, each=20, timeout_s=40)
        result = estimate(pairs, trials, confidence=0.9)
        covered["effects"] += [covers(result.effects["change_magnitude"], -0.4), covers(result.effects["position"], 0)]
        covered["sds"] += map(covers, result.sds.values(), (0.6, 0.45, 0.7))
        covered["speeds"] += [covers(result.speeds[name], speed) for name, speed in speeds.items()]
        covered["pairs"] += map(covers, result.difficulties.values(), truth)
    for name, hits in covered.items():
        assert np.mean(hits) == pytest.approx(0.9, abs=0.07 if len(hits) < 200 else 0.03), name


def test_planted_age_and_position_effects_are_found():
    pairs, trials, *_ = made_up(people=80, age=lambda years: 0.4 * math.log2(years / 25), position=-0.1)
    result = estimate(pairs, trials, confidence=0.99)
    for name, truth in {"age": 0.4, "position": -0.1}.items():
        assert covers(result.effects[name], truth) and result.effects[name].p_value < 0.001
    assert covers(result.effects["age_curve"], 0)
    (young, old), (early, late) = result.age_curve([12, 60]), result.position_curve([1, 40])
    assert young.high < old.low and early.low > late.high
    total, for_age = ([each.estimate for each in speeds.values()] for speeds in (result.speeds, result.speeds_for_age))
    assert np.std(for_age) < 0.9 * np.std(total)


def test_no_prior_poses_as_a_finding():
    results = [estimate(*made_up(seed, pairs=12, people=8, slope=0, pair_sd=0)[:2]) for seed in range(30)]
    assert abs(np.mean([result.effects["change_magnitude"].estimate for result in results])) < 0.04
    assert sum(result.sds["pair"].low == 0 for result in results) >= 26


def test_only_what_varies_and_was_asked_for_is_reported():
    pairs, trials, *_ = made_up()
    assert list(estimate(pairs, trials).effects) == ["change_magnitude", "position"]
    without = estimate(pairs, trials, features=())
    assert list(without.effects) == ["position"]
    assert np.ptp(without.fit.pair_log_times([pair("a", 1), pair("b", 20)])[0]) < 1e-4
    with pytest.raises(UserError, match="no trials"):
        estimate(pairs, [])


def test_timeout_chances_follow_each_participant():
    pairs, trials, *_ = made_up(timeout_s=30)
    result, happened = estimate(pairs, trials), np.array([not trial.found for trial in trials])
    own, anyone = (result.timeout_chances(trials, 30, own_speed=own_speed) for own_speed in (True, False))
    assert own.mean() == pytest.approx(happened.mean(), abs=0.02)
    assert ((own - happened) ** 2).mean() < ((anyone - happened) ** 2).mean()


def test_scikit_learn_can_cross_validate_it_on_unseen_pairs():
    pairs, trials, *_ = made_up(slope=-0.8, pair_sd=0.2)
    rows = [(trial.participant, trial.pair, trial.position, trial.age) for trial in trials]
    times = [trial.time_s for trial in trials]
    predicted = cross_val_predict(
        DetectionTimeRegressor(pairs),
        rows,
        times,
        groups=[trial.pair for trial in trials],
        cv=GroupKFold(3),
        params={"found": [trial.found for trial in trials]},
    )
    assert np.corrcoef(predicted, times)[0, 1] > 0.5 and predicted.max() <= 60


def test_pairs_of_one_scene_are_not_taken_as_independent_evidence():
    def found(seeds, **world):
        return sum(estimate(*of_scenes(seed, **world)).effects["change_magnitude"].p_value < 0.05 for seed in seeds)

    assert found(range(80)) <= 7
    assert found(range(10), slope=-0.9) >= 9
