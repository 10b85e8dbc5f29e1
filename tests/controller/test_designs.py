"""Designs in a real study: its settings, its pairs, its record and its stations."""

import json
import shutil
import threading
from collections import Counter
from itertools import groupby, product

import pytest

from flickerlab.analysis.status import cells
from flickerlab.controller.controller import Controller
from flickerlab.controller.lab import Lab
from flickerlab.controller.replay import replay
from flickerlab.controller.session.admission import NotStarted
from flickerlab.controller.storage.records import TrialRecord
from flickerlab.controller.study import Study
from flickerlab.controller.study.creating import create_study
from flickerlab.controller.study.named_designs import NAMED_DESIGNS
from flickerlab.controller.study.settings_file import make_settings, parse_overrides, read_settings, write_settings
from flickerlab.controller.study.withdrawal import exclude
from flickerlab.errors import UserError
from flickerlab.protocol.messages import Screen, Trial
from flickerlab.stimuli.reading.importing import find_pairs
from tests.scripted import ScriptedStation
from tests.studies import flickerlab, make_study, reopen, scene, sit, write_pair, write_pairs
from tests.trials import result_of
from tests.waiting import until

TWO = {"conditions": {"Short": {}, "long-gap": {"blank_ms": 320}}}
TYPED = "conditions.Short={}", "conditions.long-gap.blank_ms=320", "design.groups=young,Old"
GROUPS = {"design__groups": ["young", "Old"]}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("designs"), 8, trial__solution_s=0, schedule__policy="target")


@pytest.fixture
def study(made, tmp_path):
    return Study(shutil.copytree(made.folder, tmp_path / "study"))


def add_column(study, name, cells):
    table = study.folder / "pairs.csv"
    lines = zip(table.read_text(encoding="utf-8-sig").splitlines(), [name, *cells], strict=True)
    table.write_text("".join(f"{line},{cell}\n" for line, cell in lines))


def quitting_after(trials):
    return ScriptedStation(*[lambda trial: [result_of(trial)]] * trials, lambda trial: [result_of(trial, "stopped")])


def test_conditions_reach_the_screen_and_the_model_and_replay(study):
    add_column(study, "Kind", ["a", "B", "A ", "b"] * 2)
    study = reopen(study, **TWO, design__factors=["kind"], design__catch_share=0.25)
    station = ScriptedStation()
    trials = sit(study, "P1", station)
    for trial, shown in zip(trials, station.shown(Trial), strict=True):
        steps = shown.stage("search").steps
        assert steps[1].duration_ms == {"Short": 80, "long-gap": 320}[trial.condition]
        assert (steps[0].layers == steps[2].layers) == trial.catch == (trial.outcome == "false_alarm")
    sit(study, "P2", quitting_after(2))
    resumed = sit(study, "P2")
    assert len(resumed) == 5 and study.fit().shifts["condition"].keys() == {"Short", "long-gap"}
    theirs = [trial for trial in study.results().trials if trial.participant == resumed[0].participant]
    assert Counter((t.condition, t.catch) for t in theirs) == {
        (c, k): 3 - 2 * k for c, k in product(TWO["conditions"], (0, 1))
    }
    done = replay(reopen(study))
    assert len(done.trials) == 16 and not done.differing
    with study.store() as store:
        store.update(TrialRecord, {"catch": not trials[-1].catch}, id=trials[-1].id)
    assert "has catch as" in replay(study).differing[0].difference


@pytest.mark.parametrize("mode", ["real", "pilot"])
def test_pairs_take_turns_in_the_conditions_across_runs_of_the_controller(study, mode):
    study = reopen(study, **TWO)
    trials = [trial for name in "AB" for trial in sit(study, name, mode=mode)]
    assert len({(trial.pair, trial.condition) for trial in trials}) == 16
    assert cells(study)[0] == mode
    assert [(each.participants, each.trials, each.least_shown) for each in cells(study)[1]] == [(2, 8, 1)] * 2


def test_four_stations_at_once_keep_groups_and_pairs_even(study):
    study, together = reopen(study, **TWO, **GROUPS), threading.Barrier(4, timeout=30)

    def in_step(trial):
        together.wait()
        return [result_of(trial)]

    with Lab(study, []) as lab:
        stations = [lab.add(name, lambda: ScriptedStation(otherwise=in_step)) for name in "abcd"]
        until(lambda: all(station.state == "idle" for station in stations))
        with pytest.raises(UserError, match="no group 'middle'; choose from young, Old"):
            stations[0].start("P", group="middle")
        for station in stations:
            station.start(f"P{station.name}")
        until(lambda: all(station.state == "idle" for station in stations))
    results = study.results()
    assert Counter(each.group for each in results.sessions.values()) == {"young": 2, "Old": 2}
    met = {(results.sessions[trial.session].group, trial.pair, trial.condition) for trial in results.trials}
    assert len(results.trials) == len(met) == 32
    assert not replay(study).differing
    shown = flickerlab("status", study.folder, *(f"--set={each}" for each in TYPED)).stdout
    assert ["Old", "long-gap", "2", "8", "1"] in [line.split() for line in shown.splitlines()]


def test_a_group_is_given_or_assigned_and_then_holds(study):
    study = reopen(study, **GROUPS, session__trials=1)
    with Controller(study) as controller:

        def group_of(name, **options):
            session = controller.session(ScriptedStation(), name, **options)
            session.run()
            return session.record.group

        assert [group_of("A", group=" old"), group_of("B", group="OLD"), group_of("C"), group_of("A")] == [
            "Old",
            "Old",
            "young",
            "Old",
        ]
        with pytest.raises(UserError, match="A is in the group Old"):
            group_of("A", group="young")
        exclude(study, "A", "asleep"), exclude(study, "B", "asleep")
        assert group_of("D") == "Old"
    with pytest.raises(UserError, match="no longer has"):
        sit(reopen(study, design__groups=["young", "elderly"]), "D")
    with pytest.raises(UserError, match="has no groups"):
        sit(reopen(study), "E", group="young")


def test_blocks_open_with_their_instructions_and_a_quitters_order_is_given_again(study):
    conditions = {"a": {"timeout_s": 7}, "b": {"instructions": "Now {timeout_s} s.", "timeout_s": 9}}
    study = reopen(study, conditions=conditions, design__blocked=True, design__practice_pairs=["s05", "s02"])
    station = ScriptedStation()
    trials = sit(study, "P1", station)
    assert [(t.pair, t.condition) for t in trials if t.practice] == [("s05", "a"), ("s02", "a")]
    assert "".join(t.condition for t in trials[2:]) == "aaabbb"
    shown = [each.body if isinstance(each, Screen) else "trial" for each in station.shown(Screen | Trial)]
    assert "up to 7 seconds" in shown[0] and shown[-5:-1] == ["Now 9 s.", *["trial"] * 3]

    def order(trials):
        return "".join(name for name, _ in groupby(trial.condition for trial in trials))

    assert order(sit(study, "P2", quitting_after(2))) == "b"
    assert order(sit(study, "P3")) == "ba"
    assert "".join(trial.condition for trial in sit(study, "P2")) == "bbaaa"
    assert not replay(study).differing


def test_rows_with_identical_pictures_are_catch_trials_or_else_refused(tmp_path):
    source = write_pairs(tmp_path / "source", 3)
    for name in ("same", "too"):
        write_pair(source, name, *[scene(50 + len(name))] * 2)
    with pytest.raises(UserError, match=r"identical.*design\.catch_share"):
        create_study(tmp_path / "study", source=source, settings={"model.predictor": "measures"})
    chosen = {"model.predictor": "measures", "design.catch_share": 0.25, "trial.solution_s": 0}
    study = create_study(tmp_path / "study", source=source, size=(120, 120), settings=chosen).study
    assert {each.width for each in study.stimuli()} == {120} and study.predict().keys() == {"s00", "s01", "s02"}
    checked = study.check()
    assert not [each for each in checked.problems if each.pair.name == "same"]
    assert "same, too" in checked.contact_sheet.read_text(encoding="utf-8")
    trials = sit(study)
    assert len(trials) == 4 and [t.pair in ("same", "too") for t in trials] == [t.catch for t in trials]
    with pytest.raises(NotStarted, match="seen every scene"):
        sit(study)
    assert len(study.fit().pairs) == 3 and not replay(study).differing


def test_a_design_changes_only_on_purpose_once_it_has_data(study):
    sit(reopen(study, session__trials=1), "before any design")
    sit(reopen(study, **TWO, session__trials=2), "P1")
    changes = {
        "the condition long-gap was .800/320 ms": {"conditions__long-gap__blank_ms": 160},
        "the condition Short was": {"trial__blank_ms": 100},
        "were Short, long-gap, and are Short, long-gap, c": {"conditions__c": {}},
        "design.blocked was false and is true": {"design__blocked": True},
    }
    for message, change in changes.items():
        with pytest.raises(UserError, match=f"{message}.*design.version = 2"):
            sit(reopen(study, **TWO, **change), "P2")
    assert sit(reopen(study, session__trials=1), "try", mode="pilot")
    trials = sit(reopen(study, **TWO, design__blocked=True, design__version=2), "P1")
    assert [len(list(block)) for _, block in groupby(trial.condition for trial in trials)] == [3, 3]


def test_a_kiosk_keeps_every_condition_safe_and_playable(study):
    fast = {"conditions": {"slow": {}, "fast": {"image_ms": 100, "allow_fast_flicker": True}}}
    for settings, message in (
        (fast, "condition fast: A kiosk never"),
        (TWO | {"design__blocked": True}, "blocked = false"),
    ):
        with pytest.raises(UserError, match=message):
            Controller(reopen(study, **settings), venue="kiosk")
    own = {"conditions__Short__hit_tolerance_deg": 0.5, "design__practice_pairs": ["s00"]}
    study = reopen(study, **TWO, **GROUPS, **own, kiosk__input="touch", kiosk__trials=4)
    trials = [trial for name in "AB" for trial in sit(study, name, venue="kiosk")]
    results = study.results()
    assert {results.settings_of(trial).hit_tolerance_deg for trial in trials} == {2}
    assert {each.group for each in results.sessions.values()} == {"young", "Old"}
    assert len(trials) == 8 and "s00" not in {trial.pair for trial in trials}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"conditions.a.blank_ms": "90", "conditions.A.blank_ms": "99"}, "a and A; names must differ"),
        ({"conditions.0.5s.blank_ms": "500"}, "its name has no dot"),
        ({"conditions.a": "3"}, "A condition is a table"),
        ({"conditions.a.blnk_ms": "3"}, "did you mean blank_ms"),
        ({"conditions.a.blank_ms": "-1"}, "conditions.a.blank_ms is '-1'"),
        ({"conditions.a.image_ms": "100", "conditions.b": "{}"}, "In the condition a: .* flashes"),
        ({"conditions.a.instructions": "Hello"}, "design.blocked = true"),
        ({f"conditions.c{n}": "{}" for n in range(33)}, "33 conditions"),
        ({"design.blocked": "true"}, "two conditions or more"),
        ({"design.groups": "old,Old"}, "old and Old"),
        ({"design.groups": '["a", ""]'}, "needs 1 to 40 characters"),
        ({"design.factors": "Kin"}, "did you mean kind"),
        ({"design.factors": "holes"}, r"empty for 1 pair in pairs.csv \(s07\)"),
        ({"design.factors": "same"}, "nothing to compare"),
        ({"design.factors": "kind", "conditions": "{a={},b={},c={}}"}, "level y has 2 scenes, and needs 3"),
        ({"design.factors": "kind", "session.practice": "7"}, "2 cells .* 1 scene"),
        ({"trial.blank": "mask.png"}, "mask.png"),
        ({"design.practice_pairs": "S01"}, "did you mean s01"),
    ],
)
def test_a_bad_design_is_refused_with_its_cause(study, typed, message):
    for name, column in {"kind": "xxxxxxyy", "holes": [*"xyxyxyx", ""], "same": "x" * 8}.items():
        add_column(study, name, column)
    with pytest.raises(UserError, match=message):
        Study(study.folder, parse_overrides(typed)).check()


def test_check_says_when_one_condition_waits_longer_for_the_change(study):
    assert "0.88 s in Short, 1.12 s in long-gap" in " ".join(reopen(study, **TWO).check().design)
    assert "first shows" not in " ".join(reopen(study, **TWO, trial__max_onset_cycles=2).check().design)


def test_check_says_when_participants_cannot_tell_how_to_respond(study):
    conditions = {"click": {}, "key": {"response": "key"}}
    for blocked in (False, True):
        notes = reopen(study, conditions=conditions, design__blocked=blocked).check().design
        assert ("different responses" in " ".join(notes)) != blocked


def test_conditions_keep_their_names_and_order_in_the_file(tmp_path):
    typed = {"Conditions.No blank.Blank-MS": "120", "conditions.control": "{}", "design.groups": "[1, 2]"}
    write_settings(path := tmp_path / "study.toml", settings := make_settings(parse_overrides(typed)))
    assert read_settings(path, {}) == settings and settings.design.groups == ("1", "2")
    assert list(settings.conditions.items()) == [("No blank", {"blank_ms": 120}), ("control", {})]


def test_a_timing_column_that_would_not_apply_stops_sessions_but_not_the_results(study):
    sit(study)
    add_column(study, "image_ms", [800] * 8)
    reopen(study).check()
    add_column(study, "Blank (ms)", [80, 320] * 4)
    with pytest.raises(UserError, match=r"column Blank \(ms\), which would not apply.*conditions\.long\.blank_ms"):
        sit(reopen(study), "P2")
    assert len(reopen(study).results().trials) == len(reopen(study).predict()) == 8


def test_check_says_on_what_levels_differ(study):
    by_size = sorted(range(8), key=lambda at: study.stimuli()[at].features.area_px)
    add_column(study, "size", ["small" if at in by_size[:4] else "large" for at in range(8)])
    add_column(study, "mixed", ["outer" if by_size.index(at) in (0, 3, 4, 7) else "inner" for at in range(8)])
    done = flickerlab("check", study.folder, "--set", "design.factors=size,mixed", "--json")
    matched = {(each["factor"], each["measure"]): each["matched"] for each in json.loads(done.stdout)["matching"]}
    assert len(matched) == 8 and matched["mixed", "size"] and not matched["size", "size"]
    assert "not matched on size (small" in done.stderr


@pytest.mark.parametrize("name", NAMED_DESIGNS)
def test_each_named_design_is_sound_and_yields_to_the_users_settings(name, tmp_path):
    chosen = {"model.predictor": "prior", "session.block": 3}
    created = create_study(
        tmp_path / "new", source=write_pairs(tmp_path / "in", 2), design=name.upper(), settings=chosen
    )
    settings = created.study.settings
    assert (settings.session.block, settings.schedule.policy) == (3, "balanced")
    assert any("seizures" in note for note in created.notes) == (name == "rensink-1997")


def test_previews_are_neither_pairs_nor_left_over(tmp_path):
    write_pairs(tmp_path, 1)
    shutil.copy(tmp_path / "s00.png", tmp_path / "s00_preview.png")
    write_pair(tmp_path, "film_preview", scene(5), scene(6))
    found = find_pairs(tmp_path)
    assert [pair.name for pair in found.pairs] == ["film_preview", "s00"] and not found.left_over and not found.notes
