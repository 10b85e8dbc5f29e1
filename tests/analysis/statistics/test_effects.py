"""The effects' model against textbook answers and planted truths. The benchmark measures its rates, and R's answers."""

import numpy as np
import pytest
from scipy import optimize, stats

from flickerlab.analysis.statistics.effects import fit_effects
from flickerlab.analysis.statistics.factorial import Component
from flickerlab.analysis.statistics.individuals import reliability
from flickerlab.analysis.statistics.needs import TooLittle
from tests.analysis.factorial import RATIOS, study_with


def by_unit(study, unit, name):
    """Each unit's mean log time at each level of the factor; NaN where it has none."""
    _, level = np.unique(study["factors"][name], return_inverse=True)
    cell = 2 * study[unit] + level
    with np.errstate(invalid="ignore"):
        size = 2 * study[unit].max() + 2
        return (np.bincount(cell, np.log(study["time_s"]), size) / np.bincount(cell, minlength=size)).reshape(-1, 2).T


def test_planted_effects_and_their_interaction_are_found():
    fit = fit_effects(**study_with(0, people=(30, 20), pairs=80, interaction=1.5, median_s=25))
    assert [(each.factor, each.level, each.reference) for each in fit.effects] == [
        ("interest", "marginal", "central"),
        ("group", "patient", "control"),
        ("condition", "long", "brief"),
    ]
    for each in fit.effects:
        assert abs(np.log(each.ratio / RATIOS[each.factor])) < 3 * each.standard_error < 0.35 and each.p < 0.001
    first = fit.interactions[0]
    assert (first.factor, first.level) == (
        "interest × group",
        "marginal × patient",
    ) and 1 < first.low < 1.5 < first.high
    controls, patients = (fit.ratios(("interest",), {"group": level})[0].ratio for level in (0, 1))
    assert patients / controls == pytest.approx(first.ratio)
    assert fit.sds[Component("trial")] == pytest.approx(0.56, abs=0.03) and fit.fit.converged


def test_groups_get_welchs_test_when_there_is_one_scene():
    study = study_with(1, {"group": 1.65}, people=(14, 6), person_sds=(0.25, 0.6), slope_sd=0, limit_s=1e9)
    controls, patients = (each[np.isfinite(each)] for each in by_unit(study, "person", "group"))
    welch = stats.ttest_ind(patients, controls, equal_var=False)
    scene = np.zeros(len(study["scene"]))
    (effect,) = fit_effects(**study | {"scene": scene, "pair": None, "position": None}).effects
    assert (effect.df, effect.p) == pytest.approx((welch.df, welch.pvalue), rel=0.02)


def test_a_condition_gets_the_paired_t_test_when_there_is_one_scene():
    study = study_with(2, {"condition": 1.2}, people=(4, 4), slope_sd=0.5, scene_sd=0, limit_s=1e9)
    paired = stats.ttest_rel(*by_unit(study, "person", "condition")[::-1])
    (effect,) = fit_effects(**study | {"scene": 0 * study["scene"], "pair": None, "position": None}).effects
    assert effect.df == pytest.approx(7, rel=0.01)
    assert np.log([effect.low, effect.high]) == pytest.approx(paired.confidence_interval(), abs=1e-3)


def test_more_people_cannot_make_up_for_few_pairs():
    few, many = (fit_effects(**study_with(3, people=(n, n), pairs=8)).effects[0] for n in (10, 200))
    assert few.df < 8 and many.df < 7 and many.standard_error > 0.7 * few.standard_error


def test_censored_times_get_the_maximum_likelihood_answer_and_its_error():
    generator, level = np.random.default_rng(0), np.arange(2000) % 2
    log_time = np.minimum(generator.normal(3.8 + 0.8 * level, 0.6), np.log(60))
    found = log_time < np.log(60)

    def misfit(values):
        normal = stats.norm(values[0] + values[1] * level, np.exp(values[2]))
        return -np.where(found, normal.logpdf(log_time), normal.logsf(log_time)).sum()

    best = optimize.minimize(misfit, [3.8, 0.8, -0.5]).x
    curvature = optimize.approx_fprime(best, lambda at: optimize.approx_fprime(at, misfit, 1e-5), 1e-4)
    (effect,) = fit_effects(np.exp(log_time), found, 0 * level, 0 * level, {"a": level}).effects
    assert np.log(effect.ratio) == pytest.approx(best[1], abs=0.005)
    assert effect.standard_error == pytest.approx(np.linalg.inv(curvature)[1, 1] ** 0.5, rel=0.05)


def test_the_reference_can_be_chosen_and_changes_nothing_else():
    study = study_with(4)
    study["factors"]["kind"] = np.take(["colour", "place", "presence"], study["scene"] // 4 % 3)
    usual, turned = fit_effects(**study), fit_effects(**study, levels={"kind": ["presence"], "group": ["patient"]})
    assert turned.effects[1].ratio == pytest.approx(1 / usual.effects[1].ratio)
    assert [(each.level, each.reference) for each in turned.effects[3:]] == [
        ("colour", "presence"),
        ("place", "presence"),
    ]
    assert turned.tests["kind",].f == pytest.approx(usual.tests["kind",].f) and usual.tests["kind",].df_effect == 2


def test_terms_that_the_trials_cannot_bear_are_left_out_with_a_reason():
    study = study_with(5, people=(1, 1))
    study["factors"] |= {"again": study["factors"]["interest"], "constant": 0 * study["scene"], "lost": study["found"]}
    study["found"][0] = study["factors"]["lost"][0] = False
    fit = fit_effects(**study)
    assert [each.factor for each in fit.effects] == ["interest", "condition"]
    why = {term[0]: reason for term, reason in fit.layout.left_out.items()}
    assert "too few participants" in why["group"] and "other factors" in why["again"]
    assert "one level" in why["constant"] and "has data" in why["lost"]
    with pytest.raises(TooLittle, match="hits"):
        fit_effects(**study | {"found": np.zeros(80, bool)})
    with pytest.raises(ValueError, match="one value for each trial"):
        fit_effects(**study | {"person": [1, 2]})


def test_pairs_of_one_scene_share_its_difficulty():
    twins, single = (fit_effects(**study_with(6, twins=each, pairs=48)) for each in (True, False))
    assert Component("pair") in twins.sds and Component("pair") not in single.sds
    assert twins.effects[0].standard_error < 0.85 * single.effects[0].standard_error


@pytest.mark.parametrize(("seed", "design"), [(1, {"limit_s": 1e9}), (31, {"people": (3, 3), "limit_s": 12})])
def test_intervals_do_not_widen_as_the_residuals_vanish(seed, design):
    noisy, *quiet = (fit_effects(**study_with(seed, pairs=8, trial_sd=sd, **design)) for sd in (0.15, 0.05, 0))
    for fit in quiet:
        assert fit.fit.converged and fit.sds[Component("trial")] < 0.1
        for each, usual in zip(fit.effects, noisy.effects, strict=True):
            assert np.log(each.high / each.low) < 1.5 * np.log(usual.high / usual.low)


def test_reliability_needs_trials_left_over_to_measure_the_noise():
    fit = fit_effects(**study_with(0, people=(2, 2), pairs=4))
    with pytest.raises(TooLittle, match="more trials"):
        reliability(fit.layout, fit.fit)
