"""Copies of one study that go their own ways and meet again."""

import os
import shutil
import subprocess

import pytest

from flickerlab.analysis.exchange.export import export
from flickerlab.analysis.exchange.importing import import_trials
from flickerlab.analysis.exchange.merging import merge
from flickerlab.controller.controller import Controller
from flickerlab.controller.study.snapshots import restore, snapshots_in
from flickerlab.controller.study.withdrawal import exclude, withdraw
from flickerlab.errors import UserError
from flickerlab.protocol.messages import Trial
from tests.records import HEADER, at, controller_dies, copy_of, holding, imported, rows
from tests.studies import COMMAND, make_study, sit
from tests.trials import result_of


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 4, trial__solution_s=0)


def test_three_sites_end_with_the_same_trials_whichever_way_they_merge(study):
    sit(study, "before", at("Oslo"))
    sites = {"Oslo": study, "Lima": copy_of(study, "lima"), "Pune": copy_of(study, "pune")}
    for site, each in sites.items():
        sit(each, "P1", at(site))
    oslo, lima, pune = sites.values()
    for into, other in ((lima, oslo), (pune, lima), (oslo, pune), (lima, pune), (pune, oslo)):
        merge(into, [other.folder])
    assert (
        sorted(rows(oslo, "trial", "site"))
        == sorted(rows(lima, "trial", "site"))
        == sorted(rows(pune, "trial", "site"))
    )
    assert {name for (name,) in rows(oslo, "participant")} == {"before", "P1", "Lima/P1", "Pune/P1"}


@pytest.mark.parametrize("into_the_copy", [True, False])
def test_a_trial_that_turned_out_never_shown_neither_clashes_nor_returns(study, into_the_copy):
    station = at("Oslo", controller_dies)
    with pytest.raises(SystemExit):
        sit(study, station=station)
    copy, later = copy_of(study, "copy"), at("Oslo")
    later.report(result_of(station.shown(Trial)[0], "unshown"))
    sit(study, station=later)
    into, other = (copy, study) if into_the_copy else (study, copy)
    merge(into, [other.folder])
    assert rows(into, "outcome") == [("hit",)] * 4


def test_trials_that_came_by_table_are_not_doubled_by_a_merge(study):
    hub = copy_of(study, "hub")
    first = sit(study, "P1", at("Lima"))[0]
    import_trials(hub, export(study, study.folder.parent / "lima.csv").path)
    assert merge(study, [hub.folder]).trials == merge(hub, [study.folder]).trials == 0
    assert rows(hub, "participant", "trial", "station") == rows(study, "participant", "trial", "station")
    with hub.store() as store:
        assert store.result(first.id).flips


def test_a_withdrawal_elsewhere_does_not_keep_out_a_namesake_here(study):
    other = copy_of(study, "other")
    sit(other, "P1", at(""))
    table = export(other, study.folder.parent / "old.csv").path
    withdraw(other, "P1")
    merge(study, [other.folder])
    assert import_trials(study, table).withdrawn == 4
    assert imported(study, f"{HEADER}P1,1,s00,hit,3\n").added == 1


def test_a_fit_that_learnt_from_one_who_withdrew_does_not_come_in_with_a_merge(study):
    sit(study, "gone")
    other = copy_of(study, "other")
    sit(other, "later")
    with other.store() as store:
        fit = store.document(list(other.results().sessions.values())[1].fit)
    withdraw(study, "gone")
    assert merge(study, [other.folder]).trials == 4
    assert not holding(fit[:2000], study.folder)


def test_a_merge_does_not_erase_someone_in_mid_session(study):
    imported(study, f"{HEADER}P1,1,s00,hit,3\n")
    other = copy_of(study, "other")
    withdraw(other, "P1")
    with Controller(study) as controller:
        session = controller.session(at("Oslo"), "P1")
        with pytest.raises(UserError, match="P1 is in a session"):
            merge(study, [other.folder])
        session.run()
    assert merge(study, [other.folder]).withdrawn == 1


def test_a_site_without_a_name_is_called_after_its_study_and_never_after_a_snapshot(study):
    other = copy_of(study, "lima")
    sit(other, "far", at(""))
    sit(study, "A", at(""))
    sit(study, "B", at(""))
    restored = restore(study, snapshots_in(study.folder / "snapshots")[0])
    merge(study, [restored.replaced, *snapshots_in(other.folder / "snapshots")])
    assert set(rows(study, "participant", "site")) == {("A", ""), ("B", ""), ("far", "lima")}


def test_what_may_be_merged_is_told_from_what_may_not(study):
    other = copy_of(study, "other")
    sit(other)
    assert merge(study, [shutil.copy(other.folder / "results.sqlite", study.folder / "lima.sqlite")]).trials == 4
    (link := study.folder.with_name("a link")).symlink_to(study.folder)
    with pytest.raises(UserError, match="the study itself"):
        merge(study, [link])
    with pytest.raises(UserError, match="`flickerlab import`"):
        merge(study, [study.folder / "pairs.csv"])


def test_what_was_merged_or_imported_is_in_the_newest_snapshot(study):
    sit(other := copy_of(study, "other"))
    merge(study, other)
    assert restore(study).trials == 4
    imported(study, f"{HEADER}A,1,s00,hit,3\n")
    assert restore(study).trials == 5


def test_a_merge_says_when_the_sites_disagree_on_an_exclusion(study):
    sit(study)
    other = copy_of(study, "other")
    exclude(other, "P1", "asleep")
    assert "asleep" in merge(study, [other.folder]).notes[0]
    exclude(other, "P1", None)
    assert "stays excluded" in merge(study, [other.folder]).notes[0]


def test_a_study_that_cannot_be_written_to_is_merged_and_exported(study):
    archive = copy_of(study, "arch?ve #1")
    sit(archive)
    (archive.folder / ".display").mkdir()
    for path in (archive.folder, *archive.folder.rglob("*")):
        path.chmod(0o555)
    bound_by_permissions = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    for words in (("merge", study.folder, archive.folder), ("export", archive.folder, "--out", study.folder / "a.csv")):
        done = subprocess.run([*bound_by_permissions, *COMMAND, *words], capture_output=True, text=True)
        assert "4 trials" in done.stdout, done.stderr
