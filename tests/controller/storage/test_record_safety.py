"""Who can read the record, where it may be written, and what must not spoil it."""

import os
import stat
from types import SimpleNamespace

import pytest

from flickerlab.analysis.analyse import analyse
from flickerlab.analysis.exchange.export import export
from flickerlab.analysis.exchange.merging import merge
from flickerlab.analysis.status import status
from flickerlab.controller.controller import Controller
from flickerlab.controller.events import Alert, TrialBegan, TrialEnded
from flickerlab.controller.scheduling.refits import Refitter
from flickerlab.controller.storage.database import StoreUnavailable
from flickerlab.controller.study import Study
from flickerlab.controller.study.snapshots import restore, snapshots_in
from flickerlab.controller.study.withdrawal import exclude, withdraw
from flickerlab.errors import UserError
from flickerlab.model.difficulty import Fit
from flickerlab.protocol.messages import Incident
from tests.records import HEADER, copy_of, holding, imported, rows
from tests.scripted import ScriptedStation
from tests.studies import make_study, reopen, sit
from tests.trials import result_of


@pytest.fixture
def study(tmp_path):
    umask = os.umask(0o022)
    yield make_study(tmp_path, 4, trial__solution_s=0, session__trials=2, snapshots__also_to=str(tmp_path / "usb"))
    os.umask(umask)


def modes(paths):
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}


def records(study):
    return [*study.folder.glob("results.sqlite*"), *study.folder.parent.glob("*/snapshots/*"), *usb(study).glob("*")]


def usb(study):
    return study.folder.parent / "usb"


def test_all_that_names_a_participant_is_private(study, tmp_path):
    sit(study, "Zebedee")
    with Controller(study) as controller:
        controller.session(ScriptedStation(), "Zebedee").run()
        assert len(list(study.folder.glob("results.sqlite*"))) == 3 and modes(records(study)) == {0o600}
    restore(study)
    analyse(study, splits=2)
    for name, form in {"out.csv": "csv", "out.xlsx": "csv", "bids": "bids"}.items():
        export(study, tmp_path / name, format=form)
    files = [tmp_path / "out.xlsx", study.folder / "report.html", *study.folder.glob("report/*.*v*")]
    files += [*holding(b"Zebedee", tmp_path)]
    assert {"report.html", "out.csv", "participants.tsv"} <= {path.name for path in files}
    assert modes(files) == {0o600}


def test_a_mode_that_the_user_sets_is_kept_and_snapshots_follow_the_record(study, tmp_path):
    sit(study)
    table = export(study, tmp_path / "out.csv").path
    for path in (table, *records(study)):
        path.chmod(0o640)
    sit(study, "P2")
    withdraw(study, "P1")
    restore(study)
    export(study, table)
    assert modes([table, *records(study)]) == {0o640}


@pytest.mark.parametrize("ruined", [False, True])
def test_a_restore_keeps_later_exclusions_and_their_undoing(study, ruined):
    for participant in "AB":
        sit(study, participant)
    exclude(study, "B", "mistake")
    sit(study, "C")
    exclude(study, "A", "asleep")
    exclude(study, "B", None)
    if ruined:
        (study.folder / "results.sqlite").write_bytes(b"ruined" * 999)
    restore(study, snapshots_in(study.folder / "snapshots")[1])
    assert set(rows(study, "participant", "excluded")) == {("A", "asleep"), ("B", "")}


def test_a_restore_keeps_later_notes_and_lets_nobody_see_forgotten_scenes_again(study):
    (first, _) = sit(study, "A")
    seen = sit(study, "B")
    with study.store() as store:
        store.set_notes(first.session, "wore glasses")
    restored = restore(study, snapshots_in(study.folder / "snapshots")[0])
    assert [each.notes for each in status(study)] == ["wore glasses"]
    with pytest.raises(UserError, match=r"B has 2 trials.*flickerlab merge"):
        sit(study, "B")
    merge(study, restored.replaced)
    assert {each.scene for each in seen}.isdisjoint(each.scene for each in sit(study, "B"))


@pytest.mark.parametrize("job", ["analyse", "export"])
def test_somebody_who_withdraws_while_results_are_worked_on_is_not_written_back(study, job):
    imported(study, HEADER + "".join(f"{who},1,s00,hit,3\n" for who in ("Zebedee", "Stays")))
    pending = ["Zebedee"]

    def withdrawing(items, **_):
        while pending:
            withdraw(Study(study.folder), pending.pop())
        return items

    results = study.results().select()
    if job == "analyse":
        assert analyse(study, splits=2, progress=withdrawing).participants == 1
    else:
        withdrawing([])
        assert export(study, study.folder / "out.csv", results=results).participants == 1
    assert holding(b"Stays", study.folder / "snapshots") and not holding(b"Zebedee", study.folder)


@pytest.mark.parametrize("copied_back", [False, True])
def test_a_folder_renamed_during_a_session_gets_no_false_snapshot(study, copied_back):
    moved, alerts = study.folder.with_name("moved"), []

    def rename(event):
        if isinstance(event, TrialEnded) and event.trial.position == 2:
            study.folder.rename(moved)
            if copied_back:
                copy_of(Study(moved), study.folder.name)
        elif isinstance(event, Alert):
            alerts.append(event.text)

    with Controller(study) as controller:
        session = controller.session(ScriptedStation(), "P1")
        session.follow(rename)
        session.run()
        with pytest.raises(UserError, match="moved or renamed"):
            controller.session(ScriptedStation(), "P2")
    assert study.folder.exists() == copied_back and not list(study.folder.parent.glob("*/snapshots/*"))
    assert len(alerts) == 1 and alerts[0] in status(Study(moved))[0].events[0]
    assert len(Study(moved).results().trials) == 2


def test_a_followers_fault_is_an_alert_and_costs_no_trial(study):
    def faulty(event):
        if isinstance(event, TrialBegan | Alert):
            raise KeyError("oops")

    with Controller(study) as controller:
        session = controller.session(ScriptedStation(), "P1")
        session.follow(faulty)
        assert session.run() == "completed"
    (recorded,) = status(study)
    assert recorded.outcomes == {"hit": 2} and ["oops" in each for each in recorded.events] == [True, True]


def test_colours_that_change_in_the_last_trial_raise_an_alert(study):
    night_light = Incident(kind="colours_changed", time_s=101)
    sit(reopen(study, session__trials=1), station=ScriptedStation(lambda it: [result_of(it, incidents=(night_light,))]))
    (recorded,) = status(study)
    assert recorded.timing_not_ok == 1 and "LUT" in recorded.events[0]


def test_only_a_fault_that_may_pass_is_taken_for_one(study):
    sit(study)
    with study.store() as store:
        with pytest.raises(UserError, match="no such column") as caught:
            store.query("SELECT nothing_of_the_kind FROM trials")
        assert not isinstance(caught.value, StoreUnavailable)
        store.query(f"PRAGMA max_page_count = {store.value('PRAGMA page_count')}")
        with pytest.raises(StoreUnavailable, match="full"):
            store.add_document(bytes(100_000))


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs"])
def test_a_record_on_a_network_folder_is_read_but_never_written(study, monkeypatch, kind):
    local = copy_of(study, "local")
    sit(study)
    mounts = {"/": "ext4", str(study.folder.parent): kind, str(local.folder): "ext4"}
    listed = [SimpleNamespace(mountpoint=place, fstype=each) for place, each in mounts.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: listed)
    before = (study.folder / "results.sqlite").read_bytes()
    writes = [sit, restore, lambda it: exclude(it, "P1", "asleep"), lambda it: imported(it, f"{HEADER}B,1,s00,hit,3\n")]
    for write in writes:
        with pytest.raises(UserError, match="network folder"):
            write(study)
    assert len(rows(study, "pair")) == merge(local, study.folder).trials == 2
    assert (study.folder / "results.sqlite").read_bytes() == before
    assert len(sit(local, "P2")) == 2 and len(list(usb(study).glob("*"))) == 3


def test_a_fit_that_a_withdrawal_overtakes_is_not_stored(study, monkeypatch):
    sit(study, "Zebedee")
    model, pending = Refitter.model, ["Zebedee"]

    def overtaken(*arguments):
        fitted = model(*arguments)
        while pending:
            withdraw(study, pending.pop())
        return fitted

    monkeypatch.setattr(Refitter, "model", overtaken)
    sit(study, "P2")
    (session,) = study.results().sessions.values()
    with study.store() as store:
        assert Fit.from_json(store.document(session.fit)).trials == study.model(training=nobody(study)).fit.trials


def nobody(study):
    return study.results().where(lambda session: False)
