"""Snapshots and withdrawals, when something is cut short or happens at the same time."""

import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from flickerlab.controller.controller import Controller
from flickerlab.controller.study import snapshots
from flickerlab.controller.study.snapshots import restore, snapshots_in, take_snapshot
from flickerlab.controller.study.withdrawal import withdraw
from flickerlab.display.agent.journal import Journal
from flickerlab.errors import UserError
from flickerlab.protocol.messages import Trial
from tests.records import at, controller_dies, copy_of, holding, rows
from tests.studies import make_study, reopen, sit
from tests.trials import result_of


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 4, trial__solution_s=0)


def test_a_withdrawal_takes_a_held_result_out_of_the_journal(study):
    station = at("Oslo", controller_dies)
    with pytest.raises(SystemExit):
        sit(study, station=station)
    with study.store() as store:
        Journal(study.folder / ".display" / "journal").finish(
            result_of(station.shown(Trial)[0], at=(31337, 5)), store.id
        )
    withdraw(study, "P1")
    assert not holding(b"31337", study.folder / ".display")


def test_a_withdrawal_that_was_cut_short_is_finished_by_the_next(study, monkeypatch):
    sit(study, "Zebedee")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("flickerlab.controller.study.withdrawal.compact", controller_dies)
        withdraw(study, "Zebedee")
    shutil.copy(snapshots_in(study.folder / "snapshots")[0], study.folder / "snapshots" / ".draft-killed.sqlite")
    with pytest.raises(UserError, match="erased already"):
        withdraw(study, "Zebedee")
    assert not holding(b"Zebedee", study.folder)


def test_a_snapshot_under_way_does_not_outlive_a_withdrawal(study, monkeypatch):
    sit(study, "Zebedee")
    verify, left = snapshots.verify, []

    def withdraw_and_look():
        withdraw(study, "Zebedee")
        left.extend(holding(b"Zebedee", study.folder))

    def verify_slowly(path):
        withdrawal.start()
        withdrawal.join(0.5)
        return verify(path)

    withdrawal = threading.Thread(target=withdraw_and_look)
    monkeypatch.setattr(snapshots, "verify", verify_slowly)
    take_snapshot(study)
    withdrawal.join()
    assert not left and not study.results().participants


def test_a_withdrawal_says_so_when_a_reader_keeps_the_old_pages_alive(study, monkeypatch):
    sit(study, "Zebedee")
    monkeypatch.setattr("flickerlab.controller.storage.database.BUSY_S", 0.05)
    with closing(sqlite3.connect(study.folder / "results.sqlite")) as reader:
        reader.executescript("BEGIN; SELECT * FROM participants;")
        assert any("withdraw them again" in note for note in withdraw(study, "Zebedee").notes)


def test_a_withdrawal_beside_a_controller_waits_only_for_that_persons_session(study):
    sit(study, "Zebedee")
    with Controller(study) as controller:
        session = controller.session(at("Oslo"), "P2")
        with pytest.raises(UserError, match="P2 is in a session"):
            withdraw(study, "P2")
        with pytest.raises(UserError, match="controller running"):
            restore(study)
        withdraw(study, "Zebedee")
        assert not holding(b"Zebedee", study.folder / "snapshots")
        assert session.run() == "completed"
    assert not holding(b"Zebedee", study.folder)


def test_a_withdrawal_deletes_the_report_but_not_the_users_files_beside_it(study):
    sit(study)
    (report := study.folder / "report").mkdir()
    for name, text in {"people.csv": "P1", ".contents": "people.csv", "manuscript.tex": "ours"}.items():
        (report / name).write_text(text)
    (study.folder / "trials.columns.csv").touch()
    notes = withdraw(study, "P1").notes
    assert [path.name for path in report.iterdir()] == ["manuscript.tex"]
    assert str(study.folder / "trials.csv") in notes[0]


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_a_lost_store_is_not_taken_for_a_new_study(study, lose):
    sit(study)
    lose(study.folder / "results.sqlite")
    with pytest.raises(UserError, match="flickerlab restore"):
        sit(study)
    assert restore(study).trials == 4


def test_copies_of_a_study_that_share_a_second_place_keep_their_own_snapshots(study, tmp_path):
    settings = {"snapshots__also_to": str(tmp_path / "server"), "snapshots__keep": 1}
    sit(study := reopen(study, **settings), "try", mode="pilot")
    other = reopen(copy_of(study, "other"), **settings)
    sit(study, "here")
    sit(other, "there")
    assert len(snapshots_in(tmp_path / "server")) == 2
    restore(study)
    assert set(rows(study, "participant")) == {("here",)}


def test_a_restore_counts_the_looks_that_it_forgets_and_refuses_another_studys(study):
    other = copy_of(study, "other")
    sit(other)
    sit(study, "A")
    sit(study, "B")
    with pytest.raises(UserError, match="another study"):
        restore(study, snapshots_in(other.folder / "snapshots")[0])
    assert restore(study, snapshots_in(study.folder / "snapshots")[0]).forgotten == 4


def test_a_record_that_cannot_be_read_is_an_error_and_no_crash(study):
    sit(study)
    with study.store() as store:
        store.query("UPDATE trials SET outcome = 'Hit'")
    with pytest.raises(UserError, match=r"results\.sqlite.*trials"):
        study.results()
