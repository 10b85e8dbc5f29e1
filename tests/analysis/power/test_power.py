"""`power` against textbook formulas where they hold. benchmarks/bench_power.py counts findings in whole studies."""

import json
import math
import re

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from flickerlab.analysis.power.planning import power
from flickerlab.cli.app import app
from flickerlab.controller.study import Study
from flickerlab.errors import UserError
from tests.records import HEADER, copy_of, imported
from tests.studies import make_study

PAIRS = 12
PLAIN = {"median_s": 2, "effect_spread": 0}  # nothing times out
GROUPS = {"design.groups": ["patient", "control"]}
CONDITIONS = {"conditions.short.blank_ms": 80, "conditions.long.blank_ms": 320}
ONE_SHOT = {"trial.paradigm": "one-shot", "trial.response": "yes-no", "design.catch_share": 0.5}


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    smaller = {
        "planning.EFFORT": 2000,
        "planning.EFFORT_ASIDE": 1,
        "planning.EFFORT_CORRECTING": 24_000,
        "dealing.DEALT_TRIALS": 1,
    }
    for name, value in smaller.items():
        monkeypatch.setattr(f"flickerlab.analysis.power.{name}", value)


@pytest.fixture
def one_size(monkeypatch):
    monkeypatch.setattr("flickerlab.analysis.power.planning._other_sizes", lambda *_: [])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    table = make_study(tmp_path_factory.mktemp("power"), PAIRS, schedule__policy="balanced").folder / "pairs.csv"
    header, *lines = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},Kind", *(f"{line},{'ab'[at % 2]}" for at, line in enumerate(lines))]))
    return table.parent


def t_test(ratio, variance, df):
    return stats.nct.sf(stats.t.ppf(0.975, df), df, math.log(ratio) / math.sqrt(variance))


def test_two_groups_need_what_a_t_test_of_their_means_does(folder, one_size):
    answer = power(Study(folder, GROUPS), {"group": 1.3}, assume=PLAIN)
    people = answer.participants
    assert t_test(1.3, 4 * (0.21**2 + 0.56**2 / PAIRS) / people, people - 2) == pytest.approx(answer.power, abs=0.08)
    assert people % 2 == 0 and 0.8 <= answer.power < 0.84
    assert (answer.effects[0].level, answer.effects[0].reference) == ("patient", "control")


def test_a_pool_too_large_to_deal_in_full_is_still_seen_whole(folder, one_size, monkeypatch):
    monkeypatch.setattr("flickerlab.analysis.power.dealing.DEALING_EFFORT", 4000)
    answer = power(Study(folder, {"session.trials": 10}), {"kind": 1.25}, pairs=100, assume=PLAIN)
    assert answer.power == pytest.approx(t_test(1.25, 4 * 0.48**2 / 100, 98), abs=0.06)


def test_an_interaction_with_catch_trials_has_the_power_of_its_searches(folder, one_size):
    study = Study(folder, GROUPS | CONDITIONS | {"design.catch_share": 1 / 3})
    answer = power(study, {"Condition * group": "1,4"}, participants=40, assume=PLAIN)
    assert answer.curves[0].trials_each == 8 and answer.effects[0].factor == "group × condition"
    variance = 16 * 0.56**2 / (40 * 8)  # the analysis also allows for scenes that differ in the effect
    assert t_test(1.4, 1.5 * variance, PAIRS - 1) < answer.power < t_test(1.4, variance, 36)


def test_the_command_says_when_only_more_pairs_can_help(folder, tmp_path):
    words = ["power", str(folder), "--effect", "kind=1.7", "--assume", "effect_spread=0", "--out", tmp_path / "p.svg"]
    done = CliRunner().invoke(app, [*map(str, words), "--json"])
    answer = json.loads(done.stdout)
    assert "more people cannot help" in done.stderr and answer["participants"] is None and answer["pairs_too_few"]
    assert answer["power"] == pytest.approx(t_test(1.7, 4 * 0.48**2 / PAIRS, PAIRS - 2), abs=0.06)
    assert answer["curves"][1]["pairs"] > 28 and answer["curves"][1]["participants_needed"]
    assert (tmp_path / "p.svg").stat().st_size


def test_a_pilots_spreads_are_used_and_a_simulations_are_not(folder, one_size):
    study, random = copy_of(Study(folder), "piloted"), np.random.default_rng(0)
    speeds = stats.norm.ppf((np.arange(16) + 0.5) / 16, scale=0.7)
    rows = "\n".join(
        f"{{0}}{person},{at + 1},s{pair:02},hit,{math.exp(1 + speed + random.normal(0, 0.2)):.3f}"
        for person, speed in enumerate(speeds)
        for at, pair in enumerate(random.permutation(PAIRS))
    )
    study = Study(study.folder, GROUPS)
    imported(study, HEADER + rows.format("S"), mode="simulated")
    usual = power(study, {"group": 1.5})
    imported(study, HEADER + rows.format("P"), mode="pilot")
    piloted = power(study, {"group": 1.5})
    assert (usual.start, piloted.start) == ("measured", "192 pilot trials of 16 participants")
    assert piloted.spreads.participant_sd == pytest.approx(0.63, abs=0.05)
    assert piloted.spreads.median_s == pytest.approx(math.e, rel=0.1) and piloted.participants > 3 * usual.participants


def test_groups_differ_in_d_prime_as_binomial_errors_allow(folder, one_size):
    alike = {"d_prime": 1, "criterion": 0, "criterion_sd": 0, "pair_sd": 0, "effect_spread": 0}
    study = Study(folder, GROUPS | ONE_SHOT | {"session.max_minutes": 2, "trial.timeout_s": 60})
    answer = power(study, d_prime_differences={"group": -0.5}, participants=80, assume=alike)
    each_z = stats.norm.cdf(0.5) * stats.norm.sf(0.5) / stats.norm.pdf(0.5) ** 2 / (PAIRS / 2)
    variance = 4 * (0.4**2 + 2 * each_z) / 80  # the analysis also allows for scenes that differ in the effect
    assert t_test(math.exp(0.5), 1.5 * variance, 78) < answer.power < t_test(math.exp(0.5), variance, 78)
    assert answer.curves[0].trials_each == PAIRS  # catch trials too, and none lasts until its limit


def test_the_command_labels_d_prime_and_what_is_assumed_of_it(folder, one_size, tmp_path):
    settings = [f"--set={name}={value}" for name, value in ONE_SHOT.items()]
    words = ["power", folder, "--d-prime-difference=kind=0.9", "--assume=effect_spread=0", "--out", tmp_path / "p.svg"]
    said = CliRunner().invoke(app, [*map(str, words), *settings]).stdout
    ceiling = int(re.search(r"more people cannot help.* below (\d+)%", said)[1]) / 100
    assert ceiling == pytest.approx(t_test(math.exp(0.9), 4 * 0.8**2 / (1 + 0.8**2) / PAIRS, PAIRS - 2), abs=0.06)
    for shown in (said, (tmp_path / "p.svg").read_text("utf-8")):
        assert "d′ difference +0.9" in shown and "Assumed, not measured" in shown


def test_a_pilots_answers_replace_what_is_assumed(folder, one_size):
    study, random = Study(copy_of(Study(folder), "answered").folder, GROUPS | ONE_SHOT), np.random.default_rng(0)
    outcomes = [["correct_rejection", "false_alarm"], ["miss", "hit"]]
    rows = [
        f"P{person},{pair + 1},s{pair:02},{outcomes[changed][random.normal(0.8 * (changed - 0.5)) > criterion]},1"
        for person, criterion in enumerate(stats.norm.ppf((np.arange(60) + 0.5) / 60, scale=0.8).tolist())
        for pair, changed in enumerate(random.permutation(PAIRS) % 2)
    ]
    imported(study, HEADER + "\n".join(rows), mode="pilot")
    answer = power(study, d_prime_differences={"group": 1})
    assert answer.start == "720 pilot trials of 60 participants, pooled with assumed SDs"
    assert (answer.spreads.d_prime, answer.spreads.criterion_sd) == pytest.approx((0.8, 0.7), abs=0.2)
    assert answer.spreads.pair_sd < 0.55


def test_times_are_planned_from_the_timed_conditions_alone(folder, one_size):
    study = Study(folder, CONDITIONS | {"conditions.once.paradigm": "one-shot"})
    answer = power(study, {"condition": 4})
    assert answer.curves[0].trials_each == 8 and answer.effects[0].compared == ["long over short"]


@pytest.mark.parametrize(
    ("settings", "effects", "options", "message"),
    [
        ({}, {"colour": 1.3}, {}, "no factor 'colour'. The study has: Kind"),
        ({}, {"group": 1.3}, {}, "design.groups"),
        ({}, {"kind": "30%"}, {}, "1.3 for 30% slower"),
        ({}, {"kind:a": 2}, {}, "compared with a, at b"),
        ({}, {"kind": 2}, {"target": 80}, "from 0.5 to 0.99"),
        ({}, {"kind": 2}, {"start": "pilot"}, "no pilot trials"),
        ({}, {"kind": 2}, {"assume": {"trial_sd": -1}}, "from 0.01 to 3"),
        ({"trial.paradigm": "one-shot"}, {"kind": 2}, {}, "use --d-prime-difference"),
        ({}, {}, {"d_prime_differences": {"kind": 1}}, "no d′ without catch trials"),
        (ONE_SHOT, {}, {"d_prime_differences": {"kind": "x1.3"}}, "give a difference in d′"),
        (ONE_SHOT, {}, {"d_prime_differences": {"kind": 1}, "start": "measured"}, "choose from assumed"),
        (ONE_SHOT, {"kind": 2}, {"d_prime_differences": {"kind": 1}}, "in turn"),
    ],
)
def test_what_cannot_be_answered_is_refused(folder, settings, effects, options, message):
    with pytest.raises(UserError, match=message):
        power(Study(folder, settings), effects, **options)
