"""A study that release 0.1.0 wrote, used with today's code. README.md says what it holds."""

import os
import shutil

import msgspec
import pytest

import flickerlab
from flickerlab.controller.replay import replay
from flickerlab.controller.study.record import collect
from tests.released.comparing import assert_exports, assert_holds, by_trial, exported, printed
from tests.scripted import ScriptedStation

ANSWERS = {"consent": "participant", "glasses": "No"}


def whole_record(study):
    """The one place that goes beyond the documented names. Adapt it when they move, and keep every value in it."""
    results = study.results()
    with study.store() as store:
        collect(study, store)
        record = {
            "participants": {each.uid: each for each in results.participants.values()},
            "sessions": results.sessions,
            "catalogues": {each.catalogue: store.catalogue(each.catalogue) for each in results.sessions.values()},
            "trials": {each.id: each for each in results.trials},
            "results": {each.id: store.result(each.id) for each in results.trials},
            "solutions": {each.id: store.solution(each.id) for each in results.trials},
            "decisions": {each.id: store.decision(each.id) for each in results.trials},
        }
    return msgspec.json.decode(msgspec.json.encode(record, enc_hook=lambda settings: settings.written))


def released_record(record):
    """Without what only served the release's own code: the wire's tags, and ids as it compared them."""

    def without(name, fields):
        return fields and {key: value for key, value in fields.items() if key != name}

    for result in filter(None, record["results"].values()):  # the same values, where a timeline's result has them
        if "click" in result:
            click, image, blank = map(result.pop, ("click", "image_refreshes", "blank_refreshes"))
            result["responses"] = [click | {"input": "click"}] if click else []
            for flip in result["flips"]:
                flip["refreshes"] = blank if flip["phase"] == "blank" else image

    return {
        "participants": {each["uid"]: without("key", each) for each in record["participants"]},
        **{kind: {each["id"]: each for each in record[kind]} for kind in ("sessions", "trials")},
        **{
            kind: {key: without("type", each) for key, each in record[kind].items()}
            for kind in ("results", "solutions")
        },
        **{kind: record[kind] for kind in ("catalogues", "decisions")},
    }


def sit(folder, participant, **options):
    with flickerlab.Controller(flickerlab.Study(folder)) as controller:
        controller.session(ScriptedStation(), participant, answers=ANSWERS, **options).run()


@pytest.mark.parametrize("site", ["north", "south"])
def test_every_stored_value_is_the_same(v1, expected, site):
    wanted = released_record(expected["record"][site])
    for _ in range(2):  # the first opening may migrate it
        found = whole_record(flickerlab.Study(v1 / site))
        assert found["trials"].keys() == wanted["trials"].keys()
        assert_holds(found, wanted)


def test_the_exports_are_the_same(v1, expected):
    for mode, venue in (("real", "lab"), ("real", "kiosk"), ("pilot", "lab"), ("simulated", "lab")):
        assert_exports(v1 / "north", expected["exports"][f"north-{mode}-{venue}"], mode=mode, venue=venue)
    assert_exports(v1 / "south", expected["exports"]["south"])


def test_status_has_the_endings_notes_and_alerts(v1, expected):
    assert_holds(printed("status", v1 / "north"), expected["status"])


def test_a_study_that_cannot_be_written_to_is_read_and_left_as_it_is(v1, expected, monkeypatch):
    record = v1 / "south" / "results.sqlite"
    before = record.read_bytes()
    record.chmod(0o444)
    monkeypatch.setattr("os.access", lambda path, mode, **_: mode == os.R_OK or "south" not in str(path))
    assert_exports(v1 / "south", expected["exports"]["south"])
    assert record.read_bytes() == before


def test_the_undelivered_result_arrives_even_late(v1, expected):
    journal = (v1 / "north" / ".display").rename(v1 / "away")
    assert_exports(v1 / "north", expected["exports"]["north-undelivered"])
    before = exported(v1 / "north")
    journal.rename(v1 / "north" / ".display")
    changed = [(before[trial], row) for trial, row in exported(v1 / "north").items() if row != before[trial]]
    assert [(old["participant"], old["outcome"], new["outcome"]) for old, new in changed] == [
        ("P06", "interrupted", "hit")
    ]
    assert_exports(v1 / "north", expected["exports"]["north-real-lab"], venue="lab")


@pytest.mark.parametrize("site", ["north", "south"])
def test_sessions_replay(v1, expected, site):
    found, wanted = printed("replay", v1 / site), expected["replay"][site]
    assert (found["replayed"], found["differing"]) == (wanted["replayed"], 0)
    assert sum(found["left_out"].values()) == sum(wanted["left_out"].values())
    assert_holds(found["trials"], wanted["trials"])


def test_the_study_predicts_what_it_did(v1, expected):
    assert_holds(printed("predict", v1 / "north", "--age", 30), expected["predict"], rel=1e-3)


@pytest.mark.parametrize(("ours", "theirs"), [("north", "south"), ("south", "north")])
def test_the_sites_merge(v1, expected, ours, theirs):
    for _ in range(2):
        flickerlab.merge(flickerlab.Study(v1 / ours), [v1 / theirs], accept_differences=True)
        assert_exports(v1 / ours, expected["exports"][f"{theirs}-into-{ours}"])
    again = replay(flickerlab.Study(v1 / ours))
    assert len(again.trials) == sum(each["replayed"] for each in expected["replay"].values())
    assert not again.differing


def test_a_snapshot_merges_as_it_is(v1, expected):
    (snapshot,) = (v1 / "north" / "snapshots").glob("*.sqlite")
    flickerlab.merge(flickerlab.Study(v1 / "south"), [snapshot], accept_differences=True)
    wanted = by_trial(expected["exports"]["south"]).keys() | by_trial(expected["exports"]["north-restored"]).keys()
    assert exported(v1 / "south").keys() == wanted


@pytest.mark.parametrize("record", ["lost", "present", "opened"])
def test_the_snapshot_restores(v1, expected, record):
    (snapshot,) = (v1 / "north" / "snapshots").glob("*.sqlite")
    shutil.rmtree(v1 / "north" / ".display")
    if record == "lost":
        (v1 / "north" / "results.sqlite").unlink()
    elif record == "opened":
        exported(v1 / "north")
    flickerlab.restore(flickerlab.Study(v1 / "north"), snapshot if record == "opened" else None)
    assert_exports(v1 / "north", expected["exports"]["north-restored"])


def test_the_releases_export_imports_as_nothing_new(v1, expected):
    (table := v1 / "old.csv").write_text(expected["exports"]["north-real-lab"], "utf-8")
    flickerlab.import_trials(flickerlab.Study(v1 / "north"), table)
    assert_exports(v1 / "north", expected["exports"]["north-real-lab"], venue="lab")


@pytest.mark.parametrize(("person", "site"), [("007", "North"), ("7", "North"), ("L9", "Lima"), ("X9", "")])
def test_a_withdrawn_id_is_not_imported(v1, person, site):
    before = exported(v1 / "north")
    rows = ["participant,position,pair,outcome,response_time_s", f"{person},1,s02,hit,2.5", "New,1,s02,hit,2.5"]
    (table := v1 / "again.csv").write_text("\n".join(rows))
    flickerlab.import_trials(flickerlab.Study(v1 / "north"), table, flickerlab.Reading(site=site))
    assert [row["participant"] for trial, row in exported(v1 / "north").items() if trial not in before] == ["New"]


def test_a_withdrawn_id_runs_no_session_and_its_code_is_known(v1, expected):
    with pytest.raises(flickerlab.UserError, match="withdr"):
        sit(v1 / "north", "007", age=52)
    for each in expected["withdrawn"]:
        with pytest.raises(flickerlab.UserError, match="erased already"):
            flickerlab.withdraw(flickerlab.Study(v1 / "north"), each)


def test_a_visitor_withdraws_by_code_from_every_file(v1, expected):
    (visitor,) = (each for each in expected["record"]["north"]["participants"] if each["withdrawal_code"])

    def holders():
        return [path for path in (v1 / "north").rglob("*") if path.is_file() and name in path.read_bytes()]

    name = visitor["id"].encode()
    assert len(holders()) == 2
    flickerlab.withdraw(flickerlab.Study(v1 / "north"), visitor["withdrawal_code"])
    assert holders() == []
    assert_exports(v1 / "north", expected["exports"]["north-real-lab"])


def test_new_sessions_run_and_nobody_sees_a_scene_again(v1, expected):
    before = exported(v1 / "north")
    sit(v1 / "north", "P07", age=44)
    sit(v1 / "north", "P01", age=31)
    after = exported(v1 / "north")
    assert_holds(after, before)
    scenes = {who: [row["scene"] for row in after.values() if row["participant"] == who] for who in ("P01", "P07")}
    assert [(len(each), len(set(each))) for each in scenes.values()] == [(8, 8), (4, 4)]
    again = replay(flickerlab.Study(v1 / "north"))
    assert (len(again.trials), again.differing) == (expected["replay"]["north"]["replayed"] + 6, [])


def test_the_report_is_made(v1):
    assert "s02" in flickerlab.analyse(flickerlab.Study(v1 / "north")).report.read_text("utf-8")
