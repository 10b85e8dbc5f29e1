import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flickerlab.analysis.exchange.export import export
from flickerlab.analysis.exchange.importing import import_trials
from flickerlab.analysis.exchange.merging import merge
from flickerlab.analysis.status import status
from flickerlab.controller.study import Study
from flickerlab.controller.study.snapshots import restore, snapshots_in
from flickerlab.controller.study.withdrawal import exclude, withdraw
from flickerlab.errors import UserError
from flickerlab.protocol.messages import Trial
from flickerlab.stimuli.reading.pictures import read_picture
from flickerlab.tables.reading import read_table
from tests.records import HEADER, at, copy_of, imported, rows
from tests.scripted import ScriptedStation
from tests.studies import flickerlab, make_study, reopen, scene, sit, write_pair
from tests.trials import result_of


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 4, trial__solution_s=0)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_an_export_imports_elsewhere_unchanged_and_here_as_nothing_new(study, suffix):
    fresh = copy_of(study, "fresh")
    sit(study, "007", at("Gjøvik"), age=31)
    sit(reopen(study, trial__timeout_s=9), "=1+1", ScriptedStation(lambda trial: [result_of(trial, "timeout")]))
    exported = export(study, study.folder.parent / f"out{suffix}")
    assert "2 procedures" in exported.notes[0]
    assert [row["column"] for row in read_table(exported.dictionary).rows] == list(read_table(exported.path).columns)
    assert import_trials(study, exported.path).added == 0
    assert [import_trials(fresh, exported.path).added for _ in range(2)] == [8, 0]
    kept = ("participant", "age", "site", "position", "pair", "outcome", "response_time_s", "timing_ok", "procedure")
    assert rows(fresh, *kept) == rows(study, *kept)
    assert rows(fresh, "participant", "site")[0] == ("007", "Gjøvik")


def test_another_tools_names_and_units_are_mapped(study):
    text = "Run of 3 March\n\nSubject;Trial;Image;Resp;RT (ms);Age\n"
    text += "A;0;img\\S01.png;Correct;1250,5;20\nA;1;s02;none;60000;20\n"
    columns = {
        "participant": "subject",
        "position": "trial",
        "pair": "image",
        "outcome": "resp",
        "response_time_s": "RT (ms)",
    }
    imported(study, text, columns=columns, outcomes={"correct": "hit", "none": "timeout"}, first_position=0)
    assert rows(study, "position", "pair", "outcome", "response_time_s", "age") == [
        ("1", "s01", "hit", "1.2505", "20"),
        ("2", "s02", "timeout", "", "20"),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A,2,s01,hit,1250", "row 3.*--time-unit ms"),
        ("A,0,s01,hit,2", "--first-position 0"),
        ("A,2,s99,hit,2", "no pair 's99'"),
        ("A,2,s01,found,2", "--outcome found=hit"),
        ("A,2,s01,hit,", "needs a response time"),
        ("A,1,s01,hit,2", "another trial at position 1"),
        ("A,2,s00,hit,2", "first look only"),
        (",2,s01,hit,2", "row 3.*participant id"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_imported(study, row, message):
    with pytest.raises(UserError, match=message):
        imported(study, f"{HEADER}A,1,s00,hit,3\n{row}\n")
    assert not study.results().participants


def test_one_id_at_two_sites_is_two_people_in_an_import(study):
    text = f"site,{HEADER}Oslo,1,1,s00,hit,3\nLima,1,1,s00,hit,4\n"
    assert [imported(study, text).added for _ in range(2)] == [2, 0]
    assert rows(study, "participant") == [("1",), ("Lima/1",)]
    withdraw(study, "Lima/1")
    assert imported(study, text).withdrawn == 1 and rows(study, "participant") == [("1",)]


def test_a_merge_keeps_equal_ids_apart_and_adds_only_what_is_new(study):
    other = copy_of(study, "other")
    sit(study, "P1", at("Oslo"))
    first = sit(reopen(other, session__trials=2), "P1", at("Lima"))[0]
    assert merge(study, [other.folder]).renamed == {"Lima/P1": "P1"}
    sit(other, "P1", at("Lima"))
    assert [merge(study, [other.folder]).trials for _ in range(2)] == [2, 0]
    assert rows(study, "participant", "site") == [("P1", "Oslo")] * 4 + [("Lima/P1", "Lima")] * 4
    with study.store() as ours, other.store() as theirs:
        assert ours.result(first.id) == theirs.result(first.id) is not None


def test_a_merge_refuses_different_stimuli_and_conditions(study):
    edited, distant = copy_of(study, "edited"), copy_of(study, "distant")
    write_pair(edited.folder, "new", scene(0), scene(0) // 2)
    shutil.copy(edited.folder / "new_changed.png", edited.folder / "stimuli" / study.stimuli()[0].pair.changed.name)
    sit(study)
    sit(edited)
    sit(reopen(distant, trial__blank_ms=120), station=at("far", viewing_distance_cm=80))
    with pytest.raises(UserError, match=r"different stimuli.*s00"):
        merge(study, [edited.folder], accept_differences=True)
    with pytest.raises(UserError, match=r"(?s)procedure was.*blanks were shown for 120 ms.*a degree was 13.96 px"):
        merge(study, [distant.folder])
    assert len(study.results().trials) == 4
    assert merge(study, [distant.folder], accept_differences=True).trials == 4
    assert "Merged despite" in status(study)[-1].events[0]


def test_kiosk_and_lab_are_pooled_only_when_asked(study):
    sit(study, "lab")
    sit(study, "visitor", venue="kiosk")
    assert set(rows(study, "venue")) == {("lab",)}
    assert set(rows(study, "venue", results=study.results().select(venue="all"))) == {("lab",), ("kiosk",)}


def test_rescoring_changes_the_export_and_not_the_record(study):
    sit(study, station=ScriptedStation(otherwise=lambda trial: [result_of(trial, at=(50, 50))]))
    assert set(rows(reopen(study, trial__hit_tolerance_deg=2), "outcome")) == {("hit",)}
    assert set(rows(study, "outcome")) == {("miss",)}


def test_an_excluded_participant_is_kept_but_teaches_nothing(study):
    sit(study)
    exclude(study, "p1", "asleep")
    assert study.fit().is_prior and set(rows(study, "excluded")) == {("asleep",)}
    exclude(study, "P1", None)
    assert not study.fit().is_prior


def test_a_withdrawal_leaves_no_trace_and_nothing_brings_it_back(study, tmp_path):
    study = reopen(study, snapshots__also_to=str(tmp_path / "usb"))
    station = at("Oslo")
    sit(study, "Zebedee", station, age=77.25)
    sit(study, "P2", at("Oslo"))
    (tmp_path / "elsewhere").mkdir()
    table = export(study, tmp_path / "elsewhere" / "old.csv").path
    old_copy = Study(shutil.copytree(study.folder, tmp_path / "elsewhere" / "copy"))
    learnt = list(study.results().sessions.values())[1].fit
    with study.store() as store:
        fit = store.document(learnt)
    assert withdraw(study, "zebedee").trials == 4
    files = [path for folder in (study.folder, tmp_path / "usb") for path in folder.rglob("*") if path.is_file()]
    assert sum(path.suffix == ".sqlite" and "results" in path.name for path in files) == 5
    for trace in (b"Zebedee", b"zebedee", station.shown(Trial)[0].id.encode(), fit):
        assert not [path for path in files if trace in path.read_bytes()]

    merge(study, [old_copy.folder])
    assert import_trials(study, table).withdrawn == 4
    restore(study, old_copy.folder / "results.sqlite")
    again = ScriptedStation()
    again.report(result_of(station.shown(Trial)[0]))
    with pytest.raises(UserError, match="withdrew"):
        sit(study, "Zebedee", again)
    assert again.acknowledged and set(rows(study, "participant")) == {("P2",)}
    assert merge(old_copy, [study.folder]).withdrawn == 1 and set(rows(old_copy, "participant")) == {("P2",)}


def test_each_session_leaves_a_snapshot_that_restores(study, tmp_path):
    study = reopen(study, snapshots__also_to=str(tmp_path / "usb"), snapshots__keep=2)
    for participant in ("A", "B", "C"):
        sit(study, participant)
    before = study.results()
    own, second = snapshots_in(study.folder / "snapshots"), snapshots_in(tmp_path / "usb")
    assert [path.name for path in own] == [path.name for path in second] and len(own) == 2
    (study.folder / "results.sqlite").write_bytes(b"ruined" * 999)
    own[-1].write_bytes(own[-1].read_bytes()[:20_000])
    restored = restore(study)
    assert restored.snapshot == second[-1] and restored.replaced.read_bytes().startswith(b"ruined")
    assert study.results() == before
    assert len(sit(study, "D")) == 4


def test_bids_passes_the_official_validator(study, tmp_path):
    sit(reopen(study, session__trials=2), "P 1", at("Gjøvik"), age=95)
    sit(study, "P 1", at("Gjøvik"))
    sit(study, "gone")
    imported(study, f"{HEADER}007,1,s00,timeout,\n")
    out = tmp_path / "bids"
    export(study, out, format="bids")
    withdraw(study, "gone")
    flickerlab("export", study.folder, "--out", out, "--format", "bids")
    assert sorted(path.name for path in out.glob("sub-*")) == ["sub-007", "sub-P1"]
    validator = [Path(sys.executable).with_name("bids-validator-deno"), out, "--json"]
    verdict = json.loads(subprocess.run(validator, capture_output=True, timeout=120).stdout)
    assert [issue for issue in verdict["issues"]["issues"] if issue["severity"] == "error"] == []
    first = read_table(next(out.glob("sub-P1/ses-01/beh/*.tsv"))).rows[0]
    shown = next(each.pair for each in study.stimuli() if each.pair.name == first["pair"])
    assert (read_picture(out / "stimuli" / first["changed_stim_file"]) == read_picture(shown.changed)).all()
    assert Study(out / "code" / "flickerlab").catalogue() == study.catalogue()
    assert "up to 60 seconds" in (told := json.loads((out / "task-flicker_beh.json").read_text())["Instructions"])
    assert "{" not in told
    assert verdict["summary"]["sessions"] == ["01", "02"]
    with pytest.raises(UserError, match="other than an earlier BIDS export"):
        export(study, study.folder, format="bids")
