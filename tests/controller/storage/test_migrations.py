"""A record of an earlier format: read untouched, upgraded whole or not at all, and never given new defaults."""

import hashlib
import json
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import fields

from flickerlab.analysis.exchange.merging import merge
from flickerlab.controller.replay import replay
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.storage import migrations
from flickerlab.controller.storage.recorded import RecordedSchedule
from flickerlab.controller.storage.store import Store
from flickerlab.controller.study import Study
from flickerlab.controller.study.record import controller_lock
from flickerlab.controller.study.withdrawal import exclude, withdraw
from flickerlab.errors import UserError
from tests.records import HEADER, copy_of, holding, imported, rows
from tests.studies import make_study, sit

RELEASED = Path(__file__).parents[2] / "released" / "v1"


@pytest.fixture
def old(tmp_path):
    study = Study(shutil.copytree(RELEASED / "north", tmp_path / "north"))
    for path in study.folder.glob("**/*.sqlite"):
        path.chmod(0o644)
    return study


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, parameters).fetchall()


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return sorted(database.iterdump()), database.execute("PRAGMA user_version").fetchone()


def upgrade(study):
    with study.store(write=True):
        pass


def test_reading_leaves_the_file_for_the_release_that_wrote_it(old, tmp_path):
    before = (path := old.folder / "results.sqlite").read_bytes()
    south = Study(shutil.copytree(RELEASED / "south", tmp_path / "south"))
    read = old.results()
    merge(south, old.folder, accept_differences=True)
    assert path.read_bytes() == before
    upgrade(old)
    assert old.results() == read and path.read_bytes() != before


def test_an_upgrade_keeps_a_copy_in_the_old_format_and_gives_the_layout_of_a_new_record(old, tmp_path):
    before = dump(path := old.folder / "results.sqlite")
    upgrade(old)
    assert dump(old.folder / "snapshots" / f"before-format-{migrations.FORMAT}.sqlite") == before
    Store(new := tmp_path / "new.sqlite").close()
    layout = """SELECT object.type, object.name, info.name, info.type, info."notnull", info.pk
        FROM sqlite_schema AS object LEFT JOIN pragma_table_info(object.name) AS info ORDER BY 1, 2, 3"""
    assert sql(path, layout) == sql(new, layout)
    assert sql(path, "PRAGMA user_version") == [(migrations.FORMAT,)]


def test_a_migration_that_fails_changes_nothing(old, monkeypatch):
    before = dump(path := old.folder / "results.sqlite")

    def disk_fills(database):
        if database.execute("PRAGMA database_list").fetchone()[2]:  # the file, not its copy in memory
            raise OSError("no room")

    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, disk_fills])
    with pytest.raises(OSError, match="no room"):
        upgrade(old)
    assert dump(path) == before


def test_nothing_is_upgraded_without_a_snapshot_or_under_a_running_controller(old):
    before = dump(path := old.folder / "results.sqlite")
    with controller_lock(old), pytest.raises(UserError, match="controller running"):
        exclude(old, "P01", "asleep")
    shutil.rmtree(old.folder / "snapshots")
    (old.folder / "snapshots").touch()
    with pytest.raises(UserError, match="no snapshot could be made"):
        exclude(old, "P01", "asleep")
    assert dump(path) == before


def test_an_upgrade_makes_the_record_private_unless_its_mode_was_chosen(old):
    (chosen,) = (old.folder / "snapshots").iterdir()
    chosen.chmod(0o640)
    upgrade(old)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in old.folder.glob("**/*.sqlite")}
    assert modes.pop(chosen.name) == 0o640 and set(modes.values()) == {0o600} and len(modes) == 2


def test_a_withdrawal_reaches_the_copies_in_the_old_format(old):
    ((uid,),) = sql(old.folder / "results.sqlite", "SELECT uid FROM participants WHERE id = 'P01'")
    withdraw(old, "P01")
    assert len(list(old.folder.glob("snapshots/*"))) == 2 and not holding(uid.encode(), old.folder)


def test_an_old_withdrawal_at_no_named_site_is_put_to_the_user(old):
    with pytest.raises(UserError, match="write this id as Lima/X9"):
        imported(old, f"{HEADER}X9,1,s00,hit,3\n", site="Lima")
    assert imported(old, f"{HEADER}Lima/X9,1,s00,hit,3\n", site="Lima").added == 1
    assert imported(old, f"{HEADER}7,1,s00,hit,3\n").withdrawn == 1


@pytest.mark.parametrize(("ending", "abandoned"), [("stopped", True), (None, True), ("completed", False)])
def test_an_old_timeout_that_nobody_answered_for_is_abandoned(old, ending, abandoned):
    path = old.folder / "results.sqlite"
    ((trial, session),) = sql(path, "SELECT id, session FROM trials WHERE abandoned")
    sql(path, "UPDATE trials SET abandoned = 0")
    sql(path, "UPDATE sessions SET ending = ? WHERE id = ?", ending, session)
    assert [each.id for each in old.results().trials if each.abandoned] == [trial] * abandoned


def test_settings_features_and_facts_that_today_has_no_name_for_are_read_and_merged_whole(tmp_path):
    study = make_study(tmp_path, 3, trial__solution_s=0)
    other, path = copy_of(study, "other"), study.folder / "results.sqlite"
    sit(study)
    ((settings, catalogue),) = sql(
        path, "SELECT settings, body FROM sessions JOIN documents ON catalogue = documents.id"
    )
    settings, catalogue = json.loads(settings), json.loads(catalogue)
    settings["kiosk"]["since_renamed"] = settings["kiosk"].pop("idle_s")
    settings["trial"] |= {"since_dropped": 1, "timeout_s": 60, "image_ms": 2}  # outside today's limits
    del settings["snapshots"]
    sql(path, "UPDATE sessions SET settings = ?, station = json_set(station, '$.more', 1)", json.dumps(settings))
    sql(path, "UPDATE raw SET result = json_set(result, '$.more', 1)")
    assert not replay(study).differing and len(replay(study).trials) == 3
    for pair in catalogue:
        pair["features"]["since_dropped"] = pair["features"].pop("clutter")
    body = json.dumps(catalogue).encode()
    sql(path, "INSERT INTO documents VALUES (?, ?)", name := hashlib.sha256(body).hexdigest(), body)
    sql(path, "UPDATE sessions SET catalogue = ?", name)
    merge(other, study.folder)
    (session,) = other.results().sessions.values()
    assert session.settings.written == settings and rows(other, "procedure")[0][0].startswith("2/80 ms")
    assert all(pair.features.clutter != pair.features.clutter for pair in other.results().pairs.values())


def test_a_replay_cannot_take_the_default_of_a_new_schedule_setting():
    assert [each.name for each in fields(RecordedSchedule)] == [each.name for each in fields(ScheduleSettings)]
