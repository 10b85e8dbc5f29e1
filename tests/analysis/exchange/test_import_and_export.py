"""Tables as people really have them, and exports made more than once."""

import json
import random

import pytest

from flickerlab.analysis.exchange.export import export
from flickerlab.controller.study import Study
from flickerlab.errors import UserError
from tests.records import HEADER, copy_of, imported, rows
from tests.studies import make_study, sit


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 4, trial__solution_s=0)


def rewritten(study, edit):
    table = study.folder / "pairs.csv"
    table.write_text("\n".join(map(edit, table.read_text("utf-8-sig").splitlines())))
    return Study(study.folder)


def test_numbered_pairs_are_found_however_a_spreadsheet_wrote_them(study):
    study = rewritten(study, lambda line: "0" + line[1:] if line.startswith("s0") else line)
    imported(study, f"{HEADER}A,1,0,hit,3\nA,2,1.0,hit,3\nA,3,02,hit,3\n")
    assert rows(study, "pair") == [("000",), ("001",), ("002",)]
    with pytest.raises(UserError, match="no pair ''"):
        imported(study, f"{HEADER}B,1,,hit,3\n")


def test_the_order_of_rows_changes_nothing(study):
    lines = [f"A,{n + 1},s0{n},hit,3,day{n // 2},{'asleep' * (n == 0)},{'0.5' * (n == 1)}" for n in range(4)]
    header, found = HEADER.replace("\n", ",session,excluded,selection_probability\n"), []
    for seed in range(4):
        copy = copy_of(study, f"copy{seed}")
        imported(copy, header + "\n".join(random.Random(seed).sample(lines, 4) if seed else lines))
        results = copy.results()
        order = [list(results.sessions).index(trial.session) for trial in results.trials]
        found.append((order, rows(copy, "position", "excluded", "policy")))
    assert found[0][0] == [0, 0, 1, 1] and found[1:] == found[:1] * 3


def test_unusual_ids_survive_two_sites_and_a_round_trip(study):
    fresh, ids = copy_of(study, "fresh"), ["007", "NA", "a/b", "x" * 63 + "1", "x" * 63 + "2", "\u200fعلی\u200cرضا"]
    text = f"site,{HEADER}" + "".join(f"{site},{each},1,s00,hit,3\n" for site in ("Oslo", "Lima") for each in ids)
    assert [imported(study, text).new_participants for _ in range(2)] == [12, 0]
    imported(fresh, export(study, study.folder / "out.csv").path.read_text("utf-8-sig"))
    assert rows(fresh, "participant", "site") == rows(study, "participant", "site")


def test_an_id_that_a_spreadsheet_took_the_zeros_from_is_not_a_second_person(study):
    imported(study, f"{HEADER}007,1,s00,hit,3.21\n")
    assert imported(study, f"{HEADER}7,1,s00,hit,3.21\n7,2,s01,hit,4\n").new_participants == 0
    assert imported(study, f"{HEADER}07,1,s02,hit,5\n").new_participants == 1


def test_exported_rows_given_another_id_are_another_person(study):
    sit(study, "Ann")
    text = export(study, study.folder / "out.csv").path.read_text("utf-8-sig")
    assert [imported(study, text.replace("Ann,", "Bob,")).added for _ in range(2)] == [4, 0]


def test_an_old_export_of_a_trial_whose_result_came_later_adds_nothing(study):
    imported(study, f"{HEADER}A,1,s00,hit,3\n")
    assert imported(study, f"{HEADER}A,1,s00,interrupted,\n").already_there == 1


def test_a_shorter_timeout_is_not_taken_for_the_studys(study):
    with pytest.raises(UserError, match=r"row 2.*trial\.timeout_s=30"):
        imported(study, f"{HEADER}A,1,s00,timeout,30\n")
    imported(study, f"timeout_s,{HEADER}30,A,1,s00,timeout,30\n")
    assert [each.time_s for each in study.results().observations()] == [30]


def test_columns_added_to_the_pairs_after_the_sessions_are_exported(study):
    sit(study)
    study = rewritten(study, lambda line: line + (",kind" if line.startswith("pair") else f",of {line[:3]}"))
    assert all(kind == f"of {pair}" for pair, kind in rows(study, "pair", "kind"))


def test_a_tolerance_that_is_no_number_is_refused(study):
    with pytest.raises(UserError, match="0 to 20"):
        study.results().rescored(float("nan"))


def test_a_second_bids_export_destroys_nothing_that_was_added_to_the_first(study, tmp_path):
    sit(study)
    description = export(study, tmp_path / "bids", format="bids").path / "dataset_description.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"License": "CC0"}, indent=4))
    (script := tmp_path / "bids" / "code" / "ours.R").write_text("ours")
    export(study, tmp_path / "bids", format="bids", stimuli=False)
    assert script.exists() and not list((tmp_path / "bids").rglob("*.png"))
    assert json.loads(description.read_text())["License"] == "CC0"
    (own := tmp_path / "bids" / "sub-P1" / "ses-01" / "recording.edf").write_text("ours")
    with pytest.raises(UserError, match=r"recording\.edf"):
        export(study, tmp_path / "bids", format="bids")
    assert own.exists()
