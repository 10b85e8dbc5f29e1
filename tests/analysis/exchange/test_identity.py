"""Who is who in a table, and which pair is which after a renaming."""

import pytest

from flickerlab.analysis.exchange.export import export
from flickerlab.analysis.exchange.importing import import_trials
from flickerlab.analysis.exchange.merging import merge
from flickerlab.controller.study import Study
from flickerlab.controller.study.withdrawal import withdraw
from flickerlab.errors import UserError
from tests.records import HEADER, at, copy_of, imported, rows
from tests.studies import make_study, reopen, sit


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 4, trial__solution_s=0, session__trials=2, schedule__policy="fixed")


def table(participant, count=4):
    return HEADER + "".join(f"{participant},{n + 1},s0{n},hit,{3.21 + n}\n" for n in range(count))


@pytest.mark.parametrize("theirs", [table("P01"), f"{HEADER}P01,3,s03,hit,4\n", f"{HEADER}P01,1,s00,timeout,\n"])
@pytest.mark.parametrize("withdrawn", [False, True])
def test_another_sites_namesake_is_not_ours_though_our_site_has_no_name(study, theirs, withdrawn):
    imported(study, f"{HEADER}P01,1,s00,timeout,\nP01,2,s01,hit,9\n")
    if withdrawn:
        withdraw(study, "P01")
    done = imported(study, theirs, site="Lima")
    assert (done.new_participants, done.withdrawn) == (1, 0) and "Lima/P01" in done.notes[0]
    assert rows(study, "participant").count(("P01",)) == (0 if withdrawn else 2)
    assert imported(study, theirs, site="Lima").added == 0


def test_a_session_run_here_is_not_continued_by_another_sites_table(study):
    sit(study, "P01", at(""))
    imported(study, f"{HEADER}P01,3,s03,hit,4\n", site="Lima")
    assert rows(study, "participant") == [("P01",), ("P01",), ("Lima/P01",)]


def test_one_table_is_one_person_with_or_without_a_site(study):
    imported(study, table("P01", 2))
    assert imported(study, table("P01"), site="Lima").new_participants == 0


@pytest.mark.parametrize(("first", "again"), [("007", "7"), ("7", "007"), ("07", "7.0"), ("Ann", "ANN")])
@pytest.mark.parametrize("sites", [("", ""), ("Lima", "lima"), ("", "Lima"), ("Lima", ""), ("Lima", "Peru")])
def test_no_spelling_of_an_id_or_site_brings_back_someone_who_withdrew(study, first, again, sites):
    imported(study, table(first), site=sites[0])
    withdraw(study, first)
    done = imported(study, table(again), site=sites[1])
    assert (done.added, done.withdrawn) == (0, 4) and f"{again} has withdrawn" in done.notes[0]


def test_later_rows_of_a_withdrawn_number_stay_out_too(study):
    imported(study, table("007", 2))
    withdraw(study, "007")
    assert imported(study, f"{HEADER}7,3,s02,hit,8\n").withdrawn == 1


def test_a_withdrawal_that_a_merge_carried_keeps_the_table_out_there_too(study):
    other = copy_of(study, "other")
    imported(study, table("007"))
    withdraw(study, "007")
    merge(other, study.folder)
    assert imported(other, table("7"), site="Lima").added == 0


def test_a_table_excludes_someone_who_is_known(study):
    imported(study, table("A"))
    done = imported(study, f"excluded,{HEADER}asleep,A,1,s00,hit,3.21\n")
    assert set(rows(study, "excluded")) == {("asleep",)} and "now excluded" in done.notes[0]


def test_a_table_that_gives_a_known_id_another_age_is_refused(study):
    sit(study, "C1", age=30)
    with pytest.raises(UserError, match="9 here and 30 in the study"):
        imported(study, f"age,{HEADER}9,C1,3,s03,hit,4\n")


def renamed(study, names):
    path = study.folder / "pairs.csv"
    cells = (line.split(",", 1) for line in path.read_text("utf-8-sig").splitlines())
    path.write_text("\n".join(f"{names.get(name, name)},{rest}" for name, rest in cells))
    return Study(study.folder)


@pytest.mark.parametrize("names", [{"s00": "kitchen"}, {"s00": "s01", "s01": "s00"}])
def test_a_renamed_pair_is_one_pair_in_results_exports_and_merges(study, tmp_path, names):
    site, fresh = copy_of(study, "site"), copy_of(study, "fresh")
    sit(study, "before")
    sit(site, "far")
    old_export = export(study, tmp_path / "old.csv").path
    study = renamed(study, names)
    now = [(names.get(name, name),) * 2 for name in ("s00", "s01")]
    assert rows(study, "pair", "scene") == now
    sit(study, "after")
    assert merge(study, site.folder).trials == 2
    assert rows(study, "pair", "scene") == now * 3 and len(study.results().pairs) == 4
    new_export = export(study, tmp_path / "new.csv").path
    assert [import_trials(study, each).added for each in (old_export, new_export)] == [0, 0]
    assert import_trials(fresh, new_export).added == 6
    assert rows(fresh, "pair") == [("s00",), ("s01",)] * 3
    with pytest.raises(UserError, match="first look only"):
        imported(study, f"{HEADER}before,3,{names['s00']},hit,3\n")


def test_a_table_may_use_a_pairs_former_name(study):
    sit(study)
    imported(study := renamed(study, {"s00": "kitchen"}), f"{HEADER}B,1,s00,hit,3\n")
    assert rows(study, "pair")[-1] == ("kitchen",)


def test_a_study_takes_its_own_export_after_a_pair_has_been_removed(study, tmp_path):
    sit(study)
    path = study.folder / "pairs.csv"
    path.write_text("\n".join(line for line in path.read_text("utf-8-sig").splitlines() if "s00" not in line))
    study = reopen(study)
    assert import_trials(study, export(study, tmp_path / "out.csv").path).already_there == 2
