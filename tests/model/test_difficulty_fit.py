import hashlib
import json
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from scipy import integrate, stats

from flickerlab.errors import UserError
from flickerlab.model.difficulty import Fit, Observation, normal, prior, refit
from flickerlab.model.difficulty.speed import SpeedModel
from tests.model.made_up_trials import made_up, pair


def fitted(*args, **options):
    pairs, observations, *_ = made_up(*args, **options)
    return refit(pairs, observations, start=prior())


def test_the_prior_says_what_it_is_and_expects_larger_changes_sooner():
    small, usual, large = prior().predict([pair("a", 0.5), pair("b"), pair("c", 22)])
    assert prior().is_prior and "prior" in prior().label
    assert small.predicted_s > usual.predicted_s > large.predicted_s
    assert usual.predicted_s == pytest.approx(18)
    assert usual.low_s < usual.median_low_s < 18 < usual.median_high_s < usual.high_s
    assert small.timeout_chance > large.timeout_chance
    assert [each.hard for each in prior().predict([pair("a", 0.5), pair("b")], timeout_s=40)] == [True, False]


def test_a_fit_survives_its_file_and_names_nobody():
    fit = fitted()
    again = Fit.from_json(fit.to_json())
    assert again == fit and again.id == fit.id != prior().id
    assert fit.label == "a fit to 1,200 trials of 30 participants"
    assert b"person" not in fit.to_json()


def test_a_file_whose_keys_were_sorted_means_the_same():
    pairs, observations, *_ = made_up(pairs=8, people=4)
    pairs = [replace(each, extra={"z": at}) for at, each in enumerate(pairs)]
    start = refit(pairs, observations[:8], start=prior())
    pairs = [replace(each, extra={"z": at, "a": at % 2}) for at, each in enumerate(pairs)]
    fit = refit(pairs, observations[8:], start=start)
    again = Fit.from_json(json.dumps(json.loads(fit.to_json()), sort_keys=True))
    assert list(again.extras) == list(fit.extras) == ["z", "a"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer"),
        ({"term_names": ["level"] * 10}, "a name each"),
        ({"trial_sd": 0}, "trial_sd"),
        ({"coefficients": [1]}, "coefficients"),
        ({"covariance": [[0] * 10] * 10}, "positive definite"),
        ({"covariance": np.tri(10).T.tolist()}, "symmetric"),
        ({"age_range": [60, 20]}, "age"),
        ({"last_position": 10**30}, "last_position"),
    ],
)
def test_a_bad_file_is_refused_by_name(change, message):
    with pytest.raises(UserError, match=f"old.json.*{message}"):
        Fit.from_json(json.dumps(json.loads(prior().to_json()) | change), source="old.json")


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff\x00", prior().to_json()[:99], b'{"a":' * 100_000])
def test_other_files_are_refused(data):
    with pytest.raises(UserError, match="not a fitted model"):
        Fit.from_json(data)


def test_predictions_for_new_people_are_calibrated_on_seen_and_unseen_pairs():
    inside, expected, happened = {True: [], False: []}, [], []
    for seed in range(12):
        pairs, observations, *_ = made_up(seed, people=40, timeout_s=1e9)
        seen = {each.key for each in pairs[:25]}
        past = [replace(o, time_s=min(o.time_s, 60), found=o.time_s < 60) for o in observations[:800]]
        fit = refit(pairs, [o for o in past if o.pair in seen], start=prior())
        predictions = dict(zip([each.key for each in pairs], fit.predict(pairs, position=20), strict=True))
        for trial in observations[800:]:
            prediction = predictions[trial.pair]
            inside[trial.pair in seen].append(prediction.low_s < trial.time_s < prediction.high_s)
            expected.append(prediction.timeout_chance)
            happened.append(trial.time_s >= 60)
    assert [np.mean(each) for each in inside.values()] == pytest.approx([0.9, 0.9], abs=0.025)
    assert np.mean(expected) == pytest.approx(np.mean(happened), abs=0.025)


def test_a_timeout_is_censored_not_a_time():
    pairs, observations, truth, _ = made_up(people=60, timeout_s=15)
    naive = [replace(trial, found=True) for trial in observations]
    censored, taken_as_times = (
        refit(pairs, trials, start=prior()).pair_log_times(pairs)[0] - truth for trials in (observations, naive)
    )
    assert abs(censored.mean()) < 0.15 and taken_as_times.mean() < -0.4


def test_age_can_slow_both_ends_and_stops_where_the_data_stops():
    fit = fitted(people=150, each=10, age=lambda years: 0.4 * math.log2(years / 25) ** 2)
    child, adult, elder = (fit.age_effect(years)[0] for years in (9, 25, 68))
    assert min(child, elder) > adult + 0.5

    pairs, observations, *_ = made_up(people=150, each=10, age=lambda years: math.log2(years / 25))
    adults = refit(pairs, [trial for trial in observations if trial.age >= 20], start=prior())
    assert adults.age_effect(20)[0] < adults.age_effect(60)[0] - 1  # the trend alone would make a child quickest
    assert adults.age_effect(5)[0] > adults.age_effect(20)[0] + 0.5
    assert adults.age_effect(5)[1] > adults.age_effect(20)[1]
    assert adults.position_effect(500) == adults.position_effect(10)


def test_an_extra_feature_counts_only_as_far_as_the_data_supports():
    pairs, observations, truth, _ = made_up(pairs=80, slope=0)
    noise = np.random.default_rng(1).normal(500, 100, 80)
    pairs = [
        replace(p, extra={"useful": t, "noise": n, "flat": 1}) for p, t, n in zip(pairs, truth, noise, strict=True)
    ]
    probes = [pair("a", useful=2, noise=500), pair("b", useful=4, noise=500), pair("c", useful=2, noise=700)]
    assert len({each.predicted_s for each in prior().predict(probes)}) == 1
    fit = refit(pairs, observations, start=prior())
    base, useful, noisy = fit.pair_log_times(probes)[0]
    assert useful - base > 1.5 and abs(noisy - base) < 0.15
    assert math.isfinite(fit.predict([pair("lacks them"), pair("endless", useful=math.inf)])[1].predicted_s)


def test_an_extra_feature_is_not_extrapolated_from_a_narrow_range():
    pairs, observations, truth, _ = made_up(slope=0)
    narrow = [replace(p, extra={"search": t / 100}) for p, t in zip(pairs, truth, strict=True)]
    wide = [replace(p, key=f"other {p.key}", extra={"search": t}) for p, t in zip(pairs, truth, strict=True)]
    start = refit(narrow, observations, start=prior())
    assert max(each.predicted_s for each in start.predict(wide)) < 1000
    assert refit(narrow + wide, observations, start=prior()).extras["search"][1] > 1  # unseen pairs set the scale too
    theirs = refit(wide, [replace(trial, pair=f"other {trial.pair}") for trial in observations], start=start)
    assert np.corrcoef(theirs.from_features(wide)[0], truth)[0, 1] > 0.9


def test_another_study_starts_from_a_fit_and_learns_that_its_people_are_slower():
    pairs, observations, truth, _ = made_up(people=45, timeout_s=1e9)
    start = refit(pairs, observations[:1200], start=prior())
    slower = [replace(trial, time_s=trial.time_s * 3) for trial in observations[1200:] if trial.pair != pairs[0].key]
    error = refit(pairs, slower, start=start).pair_log_times(pairs)[0] - truth - math.log(3)
    assert abs(error.mean()) < 0.3 and error.std() < 0.15
    assert abs(error[0] - error.mean()) < 0.4  # a pair that only the first study saw moves with the rest


@pytest.mark.parametrize("found", [True, False])
@pytest.mark.parametrize("count", [1, 2, 50, 200])
def test_scant_or_uniform_trials_still_give_a_usable_fit(count, found):
    pairs, observations, *_ = made_up()
    trials = [replace(trial, time_s=0 if found else 60, found=found) for trial in observations[:count]]
    fit = Fit.from_json(refit(pairs, trials, start=prior()).to_json())
    assert (fit.predict([pair("new")])[0].predicted_s < 18) == found


def test_trials_of_other_pairs_are_left_out_and_a_missing_time_is_refused():
    assert refit([pair("a")], [Observation("x", "gone", 1, None, 5, True)], start=prior()) == prior()
    with pytest.raises(UserError, match="time"):
        refit([pair("a")], [Observation("x", "a", 1, None, math.nan, True)], start=prior())


def test_a_large_sparse_study_is_recovered():
    fit = fitted(pairs=700, people=300, each=10)
    assert (fit.pair_sd, fit.participant_sd, fit.trial_sd) == pytest.approx((0.6, 0.45, 0.7), abs=0.06)


def test_speed_agrees_with_numerical_integration():
    fit, pairs = prior(), [pair(key) for key in "abcd"]
    log_time, found = np.log([9, 30, 60, 60]), np.array([True, True, False, False])
    speed = SpeedModel(fit, pairs, None).belief(np.arange(4), log_time, found).speed
    grid = np.linspace(-4, 5, 2000)
    trial = stats.norm(math.log(18) + grid[:, None], math.hypot(fit.pair_sd, fit.trial_sd))
    weight = np.where(found, trial.pdf(log_time), trial.sf(log_time)).prod(axis=1)
    weight *= stats.norm.pdf(grid, 0, math.hypot(fit.participant_sd, fit.level_sd))
    mean = np.average(grid, weights=weight)
    assert speed == pytest.approx((mean, np.average((grid - mean) ** 2, weights=weight) ** 0.5), abs=0.01)


def test_speed_stays_in_doubt_after_only_large_changes_while_their_slope_is_a_guess():
    model = SpeedModel(prior(), [pair(str(index), 2 if index < 30 else 32) for index in range(60)], None)
    one_sided, mixed = (
        model.belief(indices, np.full(30, 2.0), np.ones(30, bool)).speed.log_sd
        for indices in (np.arange(30, 60), np.arange(15, 45))
    )
    assert one_sided > 1.8 * mixed


@pytest.mark.parametrize("z", [-3.0, -0.5, 0.0, 2.0, 8.0])
def test_normal_tails_agree_with_scipy(z):
    at, tail = np.array([z]), stats.truncnorm(z, np.inf)
    assert normal.survival(at) == pytest.approx(stats.norm.sf(z))
    assert np.ravel(normal.beyond(at)) == pytest.approx([tail.mean(), 1 - tail.var()])
    timed = integrate.quad(lambda x: x**2 * stats.norm.pdf(x), -12, z)[0]
    assert normal.information_share(at) == pytest.approx(timed + stats.norm.sf(z) * tail.mean() ** 2)
    duration_s = integrate.quad(stats.lognorm(0.8, scale=math.exp(3 + z / 4)).sf, 0, 60)[0]
    assert normal.mean_duration_s(3 + at / 4, np.array([0.8]), 60) == pytest.approx(duration_s)


def test_fitting_predicting_and_choosing_import_nothing_heavy():
    script = """
import sys
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.scheduling.exposure import Exposure
from flickerlab.controller.scheduling.policy import Entry, Look
from flickerlab.controller.scheduling.scheduler import Scheduler
from flickerlab.model.difficulty import Observation, PairInfo, prior, refit
from flickerlab.model.features import Features
pairs = [PairInfo(key, Features(5, 0.02, 9, (1, 1), 0.01, 0.4, 0.1)) for key in "ab"]
fit = refit(pairs, [Observation("x", "a", 1, 30, 60, False)], start=prior())
fit.predict(pairs)
scheduler = Scheduler([Entry(p.key, p.key, p) for p in pairs], fit=fit, settings=ScheduleSettings(), timeout_s=60,
                      overhead_s=3, age=9, stream="s")
scheduler.choose([Look("a", "a", 1, 60, False)], position=2, exposure=Exposure(), planned_trials=2)
print(sorted({"scipy", "sklearn", "matplotlib"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True).strip() == "[]"


def test_a_fit_from_before_a_term_was_added_predicts_without_it_and_then_learns_it():
    pairs, observations, *_ = made_up(1)
    uncluttered = pairs
    pairs = [replace(p, features=structs.replace(p.features, clutter=0.02 + at / 200)) for at, p in enumerate(pairs)]
    stored = json.loads(fitted().to_json())
    assert stored["term_names"].pop() == "clutter"
    stored |= {
        "coefficients": stored["coefficients"][:-1],
        "covariance": [row[:-1] for row in stored["covariance"][:-1]],
    }
    old = Fit.from_json(json.dumps(stored))
    np.testing.assert_allclose(old.from_features(pairs), fitted().from_features(uncluttered), rtol=1e-12)
    assert np.abs(SpeedModel(old, pairs, None).loadings[:, -1]).max() < 1e-8
    slower = [replace(o, time_s=o.time_s * 1.05 ** int(o.pair.partition("-")[2])) for o in observations]
    assert refit(pairs, slower, start=old).arrays[0][-1] > 0.2


def test_a_stored_fit_keeps_its_id_when_fits_gain_a_field():
    stored = json.loads(prior().to_json())
    del stored["term_names"], stored["trial_marks"]
    text = json.dumps(stored, separators=(",", ":"))
    assert Fit.from_json(text) == prior()
    assert Fit.from_json(text).id == hashlib.sha256(text.encode()).hexdigest()[:16]


def test_no_trial_counts_twice_through_a_saved_fit():
    pairs, ours, *_ = made_up(0, pairs=8, people=200)
    others_of_the_same_names = [replace(each, time_s=each.time_s + 0.1) if each.found else each for each in ours]
    saved = Fit.from_json(refit(pairs, ours, start=prior()).to_json())
    passed_on = refit(pairs, others_of_the_same_names, start=saved)
    assert passed_on.trials == 2 * len(ours) and len(passed_on.trial_marks) == 64
    for start, again in ((saved, ours), (saved, ours[:400][::-1]), (passed_on, ours)):
        with pytest.raises(UserError, match="count twice"):
            refit(pairs, again, start=start)
