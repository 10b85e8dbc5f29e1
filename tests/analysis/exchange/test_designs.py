"""Conditions, groups and catch trials, in and out."""

import pytest

from flickerlab.analysis.exchange.as_run import as_run
from flickerlab.analysis.exchange.export import export
from flickerlab.analysis.exchange.importing import import_trials
from flickerlab.analysis.exchange.merging import merge
from flickerlab.controller.study import Study
from flickerlab.controller.study.settings_file import make_settings
from flickerlab.errors import UserError
from tests.records import HEADER, copy_of, imported, rows
from tests.studies import make_study, reopen

DESIGNED = f"""group,condition,blank_ms,timeout_s,catch,confidence,cue,locate_time_s,wrong_clicks,{HEADER}\
patient,short,80,20,no,3,valid,0.5,2,A,1,s00,hit,3
,Long,320,40,no,,,,,A,2,s01,timeout,
Patient ,long,320,40,yes,1,,,,A,3,s02,false alarm,30
control,SHORT,80,20,yes,,,,,B,1,s00,correct_rejection,
"""


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("designs"), 4)


@pytest.fixture
def study(empty, request):
    return copy_of(empty, request.node.name)


def test_a_design_is_imported_as_one_procedure_and_comes_back_whole(study):
    fresh = copy_of(study, "fresh")
    imported(reopen(study, conditions__long__grey=100), DESIGNED)
    assert rows(study, "group", "condition", "blank_ms", "timeout_s", "grey", "catch", "outcome") == [
        ("patient", "short", "80", "20", "128", "false", "hit"),
        ("patient", "long", "320", "40", "100", "false", "timeout"),
        ("patient", "long", "320", "40", "100", "true", "false_alarm"),
        ("control", "short", "80", "20", "128", "true", "correct_rejection"),
    ]
    assert rows(study, "confidence", "cue", "locate_time_s", "wrong_clicks")[0] == ("3", "valid", "0.5", "2")
    results = study.results()
    assert len(results.sessions) == 2 and len({each.procedure for each in results.sessions.values()}) == 1
    assert [each.time_s for each in results.observations()] == [3, 40]
    table = export(study, study.folder / "out.csv").path
    assert import_trials(study, table).added == 0 and import_trials(fresh, table).added == 4
    assert export(fresh, fresh.folder / "out.csv").path.read_text() == table.read_text()


def test_a_setting_is_exported_only_where_it_applies(study):
    fresh = copy_of(study, "without-fade")
    designed = reopen(study, conditions__fade__paradigm="gradual", conditions__fade__fade_ms=5000)
    imported(designed, f"condition,{HEADER}fade,A,1,s00,hit,3\nflicker,A,2,s01,hit,3\n")
    assert rows(study, "paradigm", "fade_ms") == [("gradual", "5000"), ("flicker", "")]
    import_trials(fresh, table := export(study, study.folder / "out.csv").path)
    assert export(fresh, fresh.folder / "out.csv").path.read_text() == table.read_text()


def test_a_person_has_one_group(study):
    with pytest.raises(UserError, match=r"row 3.*A is in the group 'b' here and in 'a' in row 2"):
        imported(study, f"group,{HEADER}a,A,1,s00,hit,3\nb,A,2,s01,hit,3\n")
    imported(study, f"{HEADER}A,1,s00,hit,3\n")
    other, unlabelled = copy_of(study, "other"), copy_of(study, "unlabelled")
    assert imported(study, f"group,condition,{HEADER}a,x,A,1,s00,hit,3\n").added == 0
    assert rows(study, "group", "condition") == [("a", "x")]
    with pytest.raises(UserError, match="in 'a' in the study"):
        imported(study, f"group,{HEADER}b,A,2,s01,hit,3\n")
    imported(other, f"group,{HEADER}b,A,2,s01,hit,3\n")
    with pytest.raises(UserError, match="group 'a' here and in 'b'"):
        merge(study, other)
    assert merge(unlabelled, other).trials == 1 and rows(unlabelled, "group") == [("b",), ("b",)]


def test_right_and_wrong_in_a_catch_trial_are_a_rejection_and_a_false_alarm(study):
    imported(study, f"catch,{HEADER}1,A,1,s00,1,2\n1,A,2,s01,0,3\n1,A,3,s02,timeout,\n0,A,4,s03,0,3\n")
    assert rows(study, "outcome") == [("correct_rejection",), ("false_alarm",), ("correct_rejection",), ("miss",)]
    with pytest.raises(UserError, match="yet catch is false"):
        imported(study, f"catch,{HEADER}no,B,1,s00,false_alarm,2\n")


def test_a_labs_column_that_only_shares_our_name_stays_its_own(study):
    table = study.folder / "pairs.csv"
    lines = table.read_text().splitlines()
    table.write_text("\n".join([f"{lines[0]},group", *(f"{line},{line[:3]}" for line in lines[1:])]))
    study = Study(study.folder)
    imported(study, f"group,response,cue,confidence,{HEADER}s00,f,left,0.5,A,1,s00,hit,3\ns01,j,,1,A,2,s01,hit,3\n")
    names = ("group", "pair_group", "response", "imported_response", "imported_cue", "imported_confidence")
    assert rows(study, *names)[0] == ("", "s00", "click", "f", "left", "0.5")


def test_sites_are_compared_condition_by_condition(study):
    uneven, other = copy_of(study, "uneven"), copy_of(study, "longer")
    header = f"condition,blank_ms,blank_ms_shown,{HEADER}"
    short, long = "short,80,83,{0},1,s00,hit,3\n", "long,320,317,{0},2,s01,hit,3\n"
    imported(study, header + (short + long).format("A") + short.format("B"))
    imported(uneven, header + (short + long).format("C") + long.format("D"))
    imported(other, header + (short + long).format("E").replace("320,317", "400,400"))
    assert merge(study, uneven).trials == 3
    with pytest.raises(UserError, match=r"(?s)condition long, blank_ms was 400; here, 320.*shown for 400 ms"):
        merge(study, other)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"trial.blank": "files/a, b.png", "trial.repeats": 2, "trial.max_onset_cycles": 3, "trial.accept_no": True},
        {"trial.paradigm": "gradual", "trial.response": "key", "design.catch_share": 0.25, "calibration.correct": True},
        {
            "conditions.one: look.paradigm": "one-shot",
            "conditions.one: look.second_ms": 500,
            "conditions.one: look.response": "yes-no",
            "conditions.mud.paradigm": "mudsplash",
            "conditions.mud.end_on_wrong_click": False,
            "conditions.mud.cue_ms": 200,
            "conditions.own.paradigm": "lab.tasks:Wipe",
            "trial.fixation_ms": 500,
        },
    ],
)
def test_a_procedure_is_read_back_into_a_study_that_has_another(changes):
    procedure = make_settings(changes).procedure
    other = make_settings({"conditions.x.blank_ms": 200, "trial.cue_ms": 100, "design.catch_share": 0.5})
    assert as_run(other, procedure, frozenset({("", frozenset())}), "random").procedure == procedure


def test_a_key_whose_click_never_came_keeps_its_time(study):
    fresh = copy_of(study, "unlocated")
    imported(study, f"response,{HEADER}key-click,A,1,s00,miss,3\n")
    imported(fresh, export(study, study.folder / "out.csv").path.read_text().replace(",miss,", ",timeout,"))
    assert rows(fresh, "response", "outcome", "response_time_s") == [("key-click", "timeout", "3")]


def test_the_encoding_of_the_pairs_is_noted_once(study, caplog):
    table = study.folder / "pairs.csv"
    imported(study, f"{HEADER}A,1,s00,hit,3\n")
    table.write_bytes(table.read_text().replace("s01,", "café crème,", 1).encode("cp1252"))
    export(Study(study.folder), study.folder / "out.csv")
    assert caplog.text.count("was read as") == 1
