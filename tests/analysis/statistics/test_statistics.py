"""Each statistic against scipy or scikit-learn called directly, on values taken from the records."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace as changed
from scipy import stats
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from flickerlab.analysis.report.pictures import lucky_hit_chance
from flickerlab.analysis.statistics import regressors, resampling
from flickerlab.analysis.statistics.correlation import holm, williams_p
from flickerlab.analysis.statistics.modes import density, dominant_modes
from flickerlab.analysis.statistics.prediction import OURS, OURS_WITH_SPEED, predict_split, scene_splits
from flickerlab.analysis.statistics.resampling import permutation_p, stronger_p
from flickerlab.analysis.statistics.sample import sample_of
from flickerlab.model.region import Region
from tests.analysis.planted import findings_of, results_of, with_outliers, world_of

SPLITS = 6


@pytest.fixture(scope="module")
def results():
    world = world_of(36, hard=10, median_s=8, pair_sd=0.4)
    results = with_outliers(results_of(world, trials=28, sites=("a", "b")), guessers=["P04"], sleepers=["P09"])
    twins = {key: changed(pair, scene=f"scene {at % 30}") for at, (key, pair) in enumerate(results.pairs.items())}
    return replace(results, pairs=twins)


@pytest.fixture(scope="module")
def findings(results):
    return findings_of(results, splits=SPLITS)


@pytest.fixture(scope="module")
def timed(results, findings):
    """By pair, in the findings' order: the trials with a detection time, and those times."""
    trials = defaultdict(list)
    for trial in results.trials:
        if trial.participant not in findings.reasons and trial.outcome != "miss":
            trials[trial.pair].append((trial, trial.response_time_s or 60))
    return [trials[pair.name] for pair in findings.sample.pairs]


@pytest.fixture(scope="module")
def features(findings, timed):
    return np.array(
        [
            (
                pair.features.change_magnitude,
                pair.features.salience_imbalance,
                np.mean([t.position for t, _ in own]) ** 2,
            )
            for pair, own in zip(findings.sample.pairs, timed, strict=True)
        ]
    )


def scipy_mode(times_s):
    grid = np.linspace(min(times_s), max(times_s), 3001)
    return grid[stats.gaussian_kde(times_s, "silverman")(grid).argmax()] if np.ptp(times_s) else grid[0]


def test_the_papers_screening_rule(results):
    findings, over = findings_of(results, screening_rule="paper"), set()
    for outcome in ("miss", "timeout"):
        rates = {
            person: np.mean([trial.outcome == outcome for trial in results.trials if trial.participant == person])
            for person in results.participants
        }
        values = list(rates.values())
        over |= {person for person, rate in rates.items() if rate > np.mean(values) + 2 * np.std(values, ddof=1)}
    assert set(findings.reasons) == over >= {"P04", "P09"}
    assert findings.reasons["P04"].startswith("false-positive") and findings.reasons["P09"].startswith("non-detection")


def test_modes_normality_and_critical_time(findings, timed):
    for ours, own in zip(findings.distributions, timed, strict=True):
        times_s = [time_s for _, time_s in own]
        assert ours.mode_s == pytest.approx(scipy_mode(times_s), abs=0.03)
        if np.ptp(times_s):
            normal = stats.norm(np.mean(times_s), np.std(times_s, ddof=1))
            assert ours.kolmogorov_p == pytest.approx(stats.kstest(times_s, normal.cdf).pvalue)
    grid = np.linspace(15, 55, 4001)
    valley_s = grid[stats.gaussian_kde(findings.difficulty_s, "silverman")(grid).argmin()]
    assert findings.t_crit_s == pytest.approx(valley_s, abs=0.1)


@given(st.lists(st.integers(1, 6000), min_size=3, max_size=60).filter(np.ptp))
def test_the_dominant_mode_is_the_top_of_scipys_density(hundredths):
    times_s, grid = np.array(hundredths) / 100, np.linspace(0, 60, 601)
    reference = stats.gaussian_kde(times_s, "silverman")
    assert density(times_s, grid) == pytest.approx(reference(grid), abs=1e-9)
    assert reference(dominant_modes([times_s[:3], times_s]))[1] >= 0.998 * reference(grid).max()


def test_sign_tests_and_welch(findings, timed):
    below, above = defaultdict(int), defaultdict(int)
    for mode_s, own in zip(findings.difficulty_s, timed, strict=True):
        for trial, time_s in own:
            below[trial.participant] += time_s < mode_s
            above[trial.participant] += time_s > mode_s
    ages = {True: [], False: []}
    usual = findings.consistency.usual
    for person, p_value in zip(findings.sample.people, replace(usual, share=0.5).p_value, strict=True):
        if person.id in below:
            assert p_value == pytest.approx(
                stats.binomtest(below[person.id], below[person.id] + above[person.id]).pvalue
            )
            ages[bool(below[person.id] > above[person.id])].append(person.age)
    welch = stats.ttest_ind(ages[False], ages[True], equal_var=False)
    assert findings.age_groups.t == pytest.approx(welch.statistic)
    assert findings.age_groups.p_value >= welch.pvalue - 1e-9


def test_table_1_experience_and_sites(results, findings, timed, features):
    columns, modes_s = findings.single_features.columns, findings.difficulty_s
    trials, times_s = zip(*(each for own in timed for each in own), strict=True)
    single = {
        "Change magnitude": [results.pair(trial).features.change_magnitude for trial in trials],
        "User experience": [trial.position for trial in trials],
        "Age": [results.sessions[trial.session].age for trial in trials],
    }
    for kind, correlate in (("PLCC", stats.pearsonr), ("SROCC", stats.spearmanr)):
        for name, values in single.items():
            assert columns["trial", kind][name].r == pytest.approx(correlate(values, times_s).statistic)
        for name, values in zip(findings.single_features.features, features.T, strict=False):
            cell = columns["pair", kind][name]
            assert cell.r == pytest.approx(correlate(values, modes_s).statistic)
    assert findings.experience.r == pytest.approx(stats.pearsonr(features[:, 2] ** 0.5, modes_s).statistic)
    means_s = [
        [np.mean([time_s for trial, time_s in own if results.sessions[trial.session].site == site]) for own in timed]
        for site in "ab"
    ]
    assert findings.sites[0].means.r == pytest.approx(stats.spearmanr(*means_s).statistic)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        (regressors.EQUATION_5, LinearRegression(fit_intercept=False)),
        (
            regressors.SVR,
            TransformedTargetRegressor(make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()),
        ),
        (regressors.TREE, DecisionTreeRegressor(max_leaf_nodes=6, random_state=0)),
    ],
)
def test_table_2(findings, features, name, model):
    modes_s, z, errors_s = findings.difficulty_s, [], []
    for tested in scene_splits(findings.basis, SPLITS):
        predicted_s = model.fit(features[~tested], modes_s[~tested]).predict(features[tested])
        z.append(np.arctanh(stats.spearmanr(predicted_s, modes_s[tested]).statistic))
        errors_s.append(np.sqrt(np.mean((predicted_s - modes_s[tested]) ** 2)))
    ours = findings.prediction.levels["pair"]
    assert ours.mean(name, "SROCC") == pytest.approx(np.tanh(np.mean(z)), abs=1e-3)
    assert ours.mean(name, "RMSE") == pytest.approx(np.mean(errors_s), rel=1e-3)


def test_splits_differ_and_keep_scenes_whole(findings):
    splits, scenes = scene_splits(findings.basis), np.array([pair.scene for pair in findings.sample.pairs])
    assert len({each.tobytes() for each in splits}) == 100
    for tested in splits:
        assert len(set(scenes[tested])) == 9 and set(scenes[tested]).isdisjoint(scenes[~tested])


@pytest.mark.parametrize("name", ["raw", "model"])
def test_no_model_sees_the_times_of_its_test_scenes(findings, name):
    basis = replace(findings, basis_name=name).basis
    tested = scene_splits(basis, 1)[0]
    trials = basis.sample.trials.copy()
    for column in ("time_s", "search_s"):
        trials[column][tested[trials["pair"]]] /= 3
    altered = basis.of(replace(basis.sample, trials=trials))
    before, after = (predict_split(each, tested, each.sample.searched.observations()) for each in (basis, altered))
    assert OURS in before["trial"] and (OURS_WITH_SPEED in before["trial"]) == (name == "raw")
    np.testing.assert_equal(before, after)


def test_the_network_learns_a_curve_as_well_as_scikit_learns():
    generator = np.random.default_rng(1)
    x = generator.normal(size=(400, 3))
    truth = 3 * np.tanh(2 * x[:, 0]) - 2 * np.tanh(3 * x[:, 1] + 1)
    noisy = truth + generator.normal(size=400)
    theirs = MLPRegressor(hidden_layer_sizes=(2,), activation="tanh", solver="lbfgs", max_iter=2000, random_state=0)
    ours = regressors.network(x[:300], noisy[:300], x[300:])
    error = np.std(ours - truth[300:])
    assert error < 0.35 and error < 1.3 * np.std(theirs.fit(x[:300], noisy[:300]).predict(x[300:]) - truth[300:])


@pytest.mark.filterwarnings("ignore:The least populated")
def test_classification(findings, features):
    hard, scenes = findings.difficulty_s >= findings.t_crit_s, findings.sample.scenes
    folds = StratifiedGroupKFold(10, shuffle=True, random_state=0)
    model = make_pipeline(StandardScaler(), QuadraticDiscriminantAnalysis(reg_param=1e-3))
    right = cross_val_predict(model, features, hard, groups=scenes, cv=folds) == hard
    assert findings.classification.models[0].accuracy == pytest.approx(right.mean())
    assert findings.classification.majority_rate == pytest.approx(1 - hard.mean())


def test_williams_test_holds_its_level():
    generator, p_values = np.random.default_rng(0), []
    for _ in range(400):
        target, shared, *own = generator.normal(size=(4, 40))
        r = np.corrcoef([target + shared + own[0], target + shared + own[1], target])
        p_values.append(williams_p(r[0, 2], r[1, 2], r[0, 1], 40))
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.09


def test_the_permutation_test_is_scipys_where_observations_are_independent():
    x, noise = np.random.default_rng(0).lognormal(size=(2, 8))
    exact = stats.pearsonr(x, x + 2 * noise, method=stats.PermutationMethod(n_resamples=np.inf)).pvalue
    assert permutation_p(x, x + 2 * noise, np.arange(8)) == pytest.approx(exact, abs=0.02)


def test_very_many_clusters_get_the_p_that_shuffling_would_give(monkeypatch):
    generator, person = np.random.default_rng(1), np.arange(3000) // 3
    x, y = generator.normal(size=(2, 3000)) + generator.normal(size=(2, 1000))[:, person]
    shuffled = permutation_p(x, y, person)
    monkeypatch.setattr(resampling, "MAX_SHUFFLED", 999)
    assert 0.02 < shuffled < 0.9 and permutation_p(x, y, person) == pytest.approx(shuffled, abs=0.05)


def test_an_effect_within_scenes_is_found_and_a_stronger_feature_is_told_from_a_weaker():
    generator, scene = np.random.default_rng(0), np.arange(60) // 2
    large, unrelated = np.arange(60) % 2.0, generator.normal(size=60)
    time = 3 * large + generator.normal(size=30)[scene] + generator.normal(size=60)
    assert permutation_p(large, time, scene) < 0.001
    assert stronger_p((large, time), (unrelated, time), scene) < 0.01
    assert stronger_p((large, time), (-large, time), scene) == 1


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_each_kind_of_trial_meets_its_fate_and_the_survival_curve_censors(results):
    kinds = [
        {"outcome": "hit", "response_time_s": 10},
        {"outcome": "hit", "response_time_s": 30, "spoiled_at_s": 31},
        {"outcome": "miss", "response_time_s": 20},
        {"outcome": "timeout", "response_time_s": None},
        {"outcome": "hit", "response_time_s": 50, "spoiled_at_s": 5},
        {"outcome": "miss", "response_time_s": 0.2, "anticipation": True},
        {"outcome": "hit", "response_time_s": None},
        {"outcome": "hit", "response_time_s": 1, "practice": True},
        {"outcome": "timeout", "abandoned": True},
        {"outcome": "aborted"},
        {"outcome": "interrupted"},
    ]
    few = replace(results, trials=[changed(trial, **kind) for trial, kind in zip(results.trials, kinds, strict=False)])
    sample, fates = sample_of(few)
    assert fates.pop("hit") == 2 and list(fates.values()) == [1] * 9
    assert sample.timed.time_s.tolist() == [10, 30, 60]
    assert sample.searched.search_s.tolist() == [10, 30, 20, 60, 5]
    assert (len(sample), sample.wrong_click.sum(), sample.timeout.sum()) == (7, 2, 1)
    curve = findings_of(few).survival["All"]["All trials"]
    assert np.interp([9, 25, 45], curve.time_s, curve.unfound) == pytest.approx([1, 3 / 4, 3 / 8])
    assert curve.median_s == 30


def test_a_lucky_hit_is_the_share_of_pixels_that_would_score():
    mask = np.zeros((30, 40), bool)
    mask[1:4, 2:9] = mask[20, 30] = True
    region = Region.from_mask(mask)
    distances_px = np.array([region.distance_px(x, y) for y, x in np.ndindex(mask.shape)])
    expected = (3 * np.mean(distances_px <= 4.5) + np.mean(distances_px <= 0)) / 4
    assert lucky_hit_chance(region, {4.5: 3, 0: 1}) == pytest.approx(expected)
