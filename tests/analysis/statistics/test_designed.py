"""From a designed study's results to its effects, accuracy, people and screening."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed
from scipy.stats import norm

from flickerlab.analysis.statistics.accuracy import CRITERION, D_PRIME, HITS, fit_accuracy
from flickerlab.analysis.statistics.design import design_of, ordered_levels
from flickerlab.analysis.statistics.effects import fit_effects
from flickerlab.analysis.statistics.findings import Findings
from flickerlab.analysis.statistics.individuals import reliability
from flickerlab.analysis.statistics.sample import needs_model, sample_of
from flickerlab.errors import UserError
from tests.analysis.factorial import answers_with, study_with
from tests.analysis.planted import INTEREST, MIXED, ONE_SHOT, SLOWER, designed, results_of, with_outliers, world_of


@pytest.fixture(scope="module")
def plain():
    return results_of(world_of(32), participants=20)


@pytest.fixture(scope="module")
def mixed(plain):
    return designed(plain, MIXED, factors=INTEREST, slower=SLOWER)


def findings_of(results, by=None, **options):
    sample, _ = sample_of(results)
    return Findings(sample, "model", design=design_of(results, sample, by), **options)


def test_the_design_gives_the_factors_and_a_control_is_the_reference(mixed):
    effects = findings_of(mixed).designed.fit.effects
    assert [(each.level, each.reference) for each in effects] == [
        ("marginal", "central"),
        ("patient", "control"),
        ("long", "brief"),
    ]
    assert all(abs(np.log(each.ratio / SLOWER[each.level])) < 3 * each.standard_error for each in effects)
    assert findings_of(mixed, ["INTEREST = Marginal"]).design.levels == {"interest": ("marginal", "central")}
    assert ordered_levels("blank", ["1000 ms", "320 ms", "80 ms"], (), "") == ("80 ms", "320 ms", "1000 ms")


@pytest.mark.parametrize(
    ("by", "words"),
    [
        ("intrest", "choose from .*interest"),
        ("site", "only the level 'north'"),
        ("group=old", "no level 'old'"),
        ("cue", "no level"),
    ],
)
def test_a_factor_that_cannot_be_compared_is_refused(mixed, by, words):
    with pytest.raises(UserError, match=words):
        findings_of(mixed, [by])


def test_an_imported_column_is_a_factor_and_trials_without_a_level_stay_out(plain):
    cells = ["Left", "left ", "right", ""]
    results = replace(plain, trials=[changed(t, extra={"Hand": cells[t.position % 4]}) for t in plain.trials])
    fitted = findings_of(results, ["hand"], screening_rule="none").designed
    assert len(fitted.fit.effects) == 1 and len(fitted.sample) == 0.75 * len(plain.trials)


def test_no_result_depends_on_who_came_first(mixed):
    turned = replace(mixed, trials=mixed.trials[::-1], sessions=dict(reversed(mixed.sessions.items())))
    one, other = findings_of(mixed), findings_of(turned)
    assert one.designed.fit.effects == other.designed.fit.effects and one.people == other.people


def test_the_replication_is_free_of_conditions_and_groups(plain, mixed):
    without = findings_of(designed(plain, MIXED, factors=INTEREST, slower={"marginal": 2.2}))
    findings = findings_of(mixed)
    assert needs_model(mixed, findings.everyone) and not needs_model(plain, sample_of(plain)[0])
    assert np.ptp(findings.joint.pairs[:, 0] - without.joint.pairs[:, 0]) < 0.25
    patients = findings.sample.groups == "patient"
    assert abs(findings.joint.people[patients, 0].mean() - findings.joint.people[~patients, 0].mean()) < 0.1
    log_times, condition = np.log(findings.basis.time_s), findings.basis.trials.trials["condition"]
    assert abs(log_times[condition == 0].mean() - log_times[condition == 1].mean()) < 0.1


def test_screening_sets_each_person_against_their_own_group(plain):
    slow = designed(plain, MIXED, slower={"patient": 20}, group_sizes=[2, 18])
    pooled = replace(slow, sessions={key: changed(each, group="") for key, each in slow.sessions.items()})
    assert {"P01", "P02"} <= findings_of(pooled, screening_rule="paper").reasons.keys()
    apart = findings_of(slow, screening_rule="paper")
    assert not {"P01", "P02"} & apart.reasons.keys() and apart.screening.small_groups == ["patient"]
    even = with_outliers(designed(plain, MIXED, slower={"patient": 5}), guessers=["P01"], sleepers=["P04"])
    assert list(findings_of(even).reasons) == ["P01", "P04"]


def test_one_shot_trials_give_accuracy_and_no_times(plain):
    results = designed(plain, MIXED | ONE_SHOT, d_prime={"long": -1.2})
    always = [
        changed(t, outcome="false_alarm" if t.catch else "hit") if t.participant == "P05" else t for t in results.trials
    ]
    findings = findings_of(replace(results, trials=always))
    assert list(findings.reasons) == ["P05"] and "false-positive" in findings.reasons["P05"]
    assert len(findings.sample) == 0 and not findings.kept.wrong_click.any()
    (long,) = findings.answers.fit.compared(D_PRIME, ("condition",))
    assert abs(long.difference + 1.2) < 3 * long.standard_error and long.p < 0.01
    first = findings.people[0]
    own = [t for t in results.trials if t.participant == first.participant]
    hits, alarms = ([t.outcome in ("hit", "false_alarm") for t in own if t.catch == catch] for catch in (False, True))
    scores = [norm.ppf((sum(each) + 0.5) / (len(each) + 1)) for each in (hits, alarms)]
    assert (first.hit_rate, first.observed_d_prime) == pytest.approx((np.mean(hits), scores[0] - scores[1]))
    assert np.corrcoef([(each.d_prime, each.observed_d_prime) for each in findings.people], rowvar=False)[0, 1] > 0.5


def test_catch_trials_without_a_level_leave_a_factor_to_the_hit_rate(plain):
    results = designed(plain, ONE_SHOT, factors=INTEREST)
    key = next(iter(results.pairs))
    trials = [changed(t, stimulus=key[0], pair=key[1]) if t.catch else t for t in results.trials]
    answers = findings_of(
        replace(results, trials=trials, pairs=results.pairs | {key: changed(results.pairs[key], extra={})})
    ).answers
    assert [(fit.measures[0], terms) for fit, terms in answers.fits] == [(D_PRIME, []), (HITS, [("interest",)])]


def test_d_prime_and_criterion_are_the_textbooks_where_nobody_differs():
    study = answers_with(0, {}, people=(20, 20), pairs=60)
    said, change = study["said_change"], study["changed"]
    fit = fit_accuracy(said, change, 0 * said, 0 * said, {})
    hits, alarms = norm.ppf([said[change].mean(), said[~change].mean()])
    assert fit.at(D_PRIME, {}).estimate == pytest.approx(hits - alarms, abs=0.01)
    assert fit.at(CRITERION, {}).estimate == pytest.approx(-(hits + alarms) / 2, abs=0.01)


def test_reliability_is_cronbachs_alpha_where_everybody_met_every_pair():
    study = study_with(0, {}, limit_s=1e9) | {"position": None}
    times = np.zeros((24, 40))
    times[study["person"], study["scene"]] = np.log(study["time_s"])
    alpha = 40 / 39 * (1 - times.var(axis=0).sum() / times.sum(axis=1).var())
    fit = fit_effects(**study)
    found = reliability(fit.layout, fit.fit)
    assert found.estimate == pytest.approx(alpha, abs=0.002) and found.low < alpha < found.high
