"""What is planted in simulated studies is found, and nothing else. The benchmark measures the rates."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from flickerlab.analysis.statistics.basis import Basis
from flickerlab.analysis.statistics.ceiling import trial_ceiling
from flickerlab.analysis.statistics.correlation import KINDS, correlate
from flickerlab.analysis.statistics.findings import Findings
from flickerlab.analysis.statistics.joint import fit_joint
from flickerlab.analysis.statistics.modes import Clusters, find_clusters
from flickerlab.analysis.statistics.needs import Missing, attempt
from flickerlab.analysis.statistics.prediction import OURS
from flickerlab.controller.simulation import Observers
from tests.analysis.planted import findings_of, results_of, sample_with, shuffled, with_outliers, world_of

OBSERVERS = Observers(ages=(18, 65), age_effect=0.8, position_effect=-0.1, participant_sd=0.25, guess_rate=0.06)
BASES = [("random", "raw"), ("target", "model")]


@pytest.fixture(scope="module")
def clustered():
    return world_of(40, hard=10, median_s=7, pair_sd=0.3, observers=OBSERVERS)


@pytest.mark.parametrize(("policy", "basis"), BASES)
def test_outliers_clusters_age_and_practice_are_found(clustered, policy, basis):
    results = with_outliers(results_of(clustered, policy, trials=25), guessers=["P07"], sleepers=["P22"])
    findings = findings_of(results, basis)
    assert {"P07", "P22"} <= findings.reasons.keys() and len(findings.reasons) == 2
    easy, hard = (np.flatnonzero(each) for each in (findings.clusters.easy, findings.clusters.hard))
    assert hard.max() < 10 <= easy.min() and len(easy) + len(hard) >= 37
    assert (findings.hard_in_model is not None) == (basis == "model")
    for name, truth in (("age", 0.8), ("position", -0.1)):
        effect = findings.effects[name]
        assert effect.low < truth < effect.high and findings.corrected_p[name] < 0.05
    assert findings.age_groups.t > 0 and findings.age_groups.p_value < 0.05
    assert findings.consistency.median.faster.any() and findings.consistency.median.slower.any()


@pytest.mark.parametrize(("policy", "basis"), BASES)
def test_a_feature_is_found_and_predicts_up_to_the_noise_ceiling(policy, basis):
    world = world_of(40, slopes={"change_magnitude": -0.5}, pair_sd=0.1, median_s=12)
    findings = findings_of(results_of(world, policy, trials=25, sites=("a", "b")), basis, splits=5)
    others = dict(findings.corrected_p)
    assert others.pop("change_magnitude") < 1e-6 and min(others.values()) > 0.001  # one study in 20 has one under 0.05
    assert findings.single_features.columns["pair", "SROCC"]["Change magnitude"].r < -0.7
    assert findings.prediction.levels["pair"].mean(OURS, "SROCC") == pytest.approx(
        findings.ceiling.of("pair", "SROCC"), abs=0.15
    )
    assert all(each.tested.measures[-1, 1] > 0.6 for each in findings.transfers)
    assert findings.sites[0].speeds.p_value > 0.05


def test_nothing_is_found_in_shuffled_data(clustered):
    results = with_outliers(results_of(clustered, trials=25), guessers=["P07"], sleepers=["P22"])
    studies = [findings_of(shuffled(results, seed)) for seed in range(8)]
    assert all(each.t_crit_s is None and isinstance(each.classification, Missing) for each in studies)
    assert sum(min(each.corrected_p.values()) < 0.05 for each in studies) <= 1
    assert sum(each.consistency.median.faster.sum() + each.consistency.median.slower.sum() for each in studies) <= 5
    assert not any(each.reasons for each in studies)


def test_modes_that_flip_to_the_time_limit_by_chance_are_not_clusters():
    alike = Observers(participant_sd=0, trial_sd=1.2)
    findings = findings_of(results_of(world_of(40, pair_sd=0, median_s=30, observers=alike), participants=20))
    assert min((findings.difficulty_s > 45).sum(), (findings.difficulty_s < 25).sum()) >= 8
    assert "no more than chance" in findings.clusters.needs


def test_one_skewed_cluster_is_one_and_two_small_ones_are_two():
    generator = np.random.default_rng(0)
    skewed = [attempt(find_clusters, generator.lognormal(2, 0.6, 60), sample_with(0, pairs=60)[0]) for _ in range(10)]
    assert all(isinstance(each, Missing) for each in skewed)
    for easy, hard in ((6, 6), (8, 4), (16, 4), (90, 10)):
        sample, _ = sample_with(0, pairs=easy + hard)
        found = find_clusters(np.append(generator.normal(10, 3, easy), generator.normal(55, 3, hard)), sample)
        assert isinstance(found, Clusters) and (found.easy.sum(), found.hard.sum()) == (easy, hard)


def test_the_model_undoes_an_effect_of_position_that_the_schedule_made():
    """The schedule leaves the pairs that it expects to be hard to the end. Any one study can mislead, so take six."""
    worlds = [world_of(30, median_s=30, correlation=0.9, seed=seed) for seed in range(6)]
    studies = [results_of(world, "target", participants=20, seed=seed) for seed, world in enumerate(worlds)]
    raw = findings_of(studies[0], "raw", screening_rule="none")
    assert raw.experience.p_value < 0.01
    assert raw.single_features.columns["trial", "PLCC"]["User experience"].p_value < 0.01
    models = [findings_of(each, "model", screening_rule="none") for each in studies]
    assert isinstance(models[0].experience, Missing)
    assert "User experience" not in models[0].single_features.columns["pair", "PLCC"]

    def left(joint):
        return np.corrcoef(joint.sample.position, joint.adjusted_s(without=("pair", "person")))[0, 1]

    # A fit that is not told what the schedule chose by takes part of the pairs' difficulty for position.
    told, untold = np.mean([(left(each.told), left(fit_joint(each.sample))) for each in models], axis=0)
    assert abs(told) < 0.1 and untold > told + 0.08
    positions = np.arange(1, 31)
    assert all(
        (each.joint.position_effects(positions) == each.told.position_effects(positions)).all() for each in models
    )


def test_the_model_does_not_exclude_somebody_for_being_given_hard_pairs(clustered):
    results = results_of(replace(clustered, observers=Observers(participant_sd=0.2)), participants=20)
    hard = {entry.name for entry in clustered.entries[:10]}
    unlucky = [
        trial for trial in results.trials if trial.participant != "P03" or trial.pair in hard or trial.position < 6
    ]
    results = replace(results, trials=[changed(trial, position=1) for trial in unlucky])
    assert "P03" in findings_of(results, "raw", screening_rule="paper").reasons
    assert "P03" not in findings_of(results, "model", screening_rule="paper").reasons
    assert "P03" not in findings_of(results, "raw").reasons


def test_a_tail_cut_off_at_the_time_limit_is_no_cluster_but_hard_pairs_are():
    for seed in range(4):
        tail = Findings(sample_with(seed, pairs=40, pair_sd=1, median_s=35)[0], "raw")
        assert (tail.difficulty_s > 55).sum() >= 8 and "cut off" in tail.clusters.needs
        assert Findings(sample_with(seed, hard=7, median_s=7, people=12)[0], "raw").clusters.hard.sum() == 7


@pytest.mark.parametrize("kind", KINDS)
def test_the_ceiling_for_single_times_is_what_the_true_difficulties_get(kind):
    """Each pair has three trials or so, whose mean is far from the truth."""
    gaps = []
    for seed in range(10):
        sample, truth = sample_with(seed, pairs=100, people=20, trials=15)
        basis = Basis(sample)
        gaps.append(trial_ceiling(basis, kind) - correlate(np.exp(truth[basis.trials.pair]), basis.time_s, kind).r)
    assert abs(np.mean(gaps)) < 0.04
