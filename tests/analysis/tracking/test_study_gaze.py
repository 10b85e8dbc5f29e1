"""Gaze once it is in a study: its measures, and every way in and out."""

import gzip
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest

from flickerlab import Study, UserError, archive, export, merge, withdraw
from flickerlab.analysis.status import status
from flickerlab.analysis.tracking.fixations import study_fixations
from flickerlab.analysis.tracking.joining import join_gaze
from flickerlab.controller.storage.gaze import packed_gaze, read_gaze, trials_with_gaze
from flickerlab.controller.study.snapshots import take_snapshot
from flickerlab.tables.reading import read_table
from tests.analysis.gaze.tracker_files import WITH_FIXATIONS, WITH_SAMPLES, write
from tests.controller.tracking.tracked import CORNER, SCANPATH, TrackedStation
from tests.scripted import INFO
from tests.studies import flickerlab, make_study, reopen, sit
from tests.trials import CHANGE

AHEAD_S, PACE = 5000, 1.0002  # the tracker's own clock
SCREEN = (INFO.width_px, INFO.height_px)


def scanpath(trial):
    """In the condition `far`, four more fixations come before the change."""
    extra = 4 * (trial.labels["condition"] == "far") + 2 * (crc32(trial.labels["pair"].encode()) % 3 == 0)
    return [(20, 20), (140, 100)] * (extra // 2) + SCANPATH


@pytest.fixture(scope="module")
def pattern(tmp_path_factory):
    settings = {"conditions.near.grey": 128, "conditions.far.grey": 120, "tracking.record": True}
    study = make_study(tmp_path_factory.mktemp("gaze"), 6, trial__solution_s=0, **settings)
    sent = {}
    for number in range(4):
        sit(study, f"P{number}", station := TrackedStation(scanpath=scanpath), age=30)
        sent |= station.sent
    return study, sent


@pytest.fixture
def study(pattern, tmp_path):
    return Study(shutil.copytree(pattern[0].folder, tmp_path / "study"))


def stored(study):
    with study.store() as store:
        return {trial: read_gaze(store, trial) for trial in trials_with_gaze(store)}


def strip(study):
    with study.store(write=True) as store:
        store.query("DELETE FROM gaze")


def as_tracked(sent, *, at=True):
    """Samples in fractions of the screen, and markers, on the tracker's clock. Every other marker is held up."""
    samples, markers = [], []
    for trial, (time_s, points, result) in sent.items():
        for number, flip in enumerate(result.flips[1:]):
            marker = {"event": flip.phase if number else "trial_start", "trial": trial}
            marker |= {"at": round(flip.shown_s, 5), "pair": "x"} if at else {}
            markers.append((AHEAD_S + PACE * (flip.shown_s + 0.03 * (number % 2)), json.dumps(marker)))
        samples += np.c_[AHEAD_S + PACE * time_s, (points + CORNER) / SCREEN].tolist()
    return samples, markers


def of_first_person(pattern):
    return dict(list(pattern[1].items())[:6])


@pytest.mark.parametrize(("kind", "at"), [*((kind, True) for kind in WITH_SAMPLES), ("asc", False)])
def test_a_file_is_stored_as_the_live_samples_were(pattern, study, tmp_path, kind, at):
    live, sent = stored(study), of_first_person(pattern)
    path = write(tmp_path / "p0.txt", WITH_SAMPLES[kind](*as_tracked(sent, at=at), SCREEN))
    assert kind != "asc" or join_gaze(study, path).had_gaze == 6
    joined, now = join_gaze(study, path, replace=True), stored(study)
    assert (joined.trials, joined.participants) == (6, 1)
    for trial in sent:
        gaze, count = now[trial], min(len(now[trial].samples.x), len(live[trial].samples.x))
        assert gaze.accuracy == live[trial].accuracy != ()
        assert gaze.source == "a .txt file" and abs(len(live[trial].samples.x) - len(gaze.samples.x)) <= 1
        errors = np.abs(np.array(gaze.samples)[:, :count] - np.array(live[trial].samples)[:, :count])
        assert (errors.max(axis=1) < (0.0015, 0.07, 0.07)).all()


@pytest.mark.parametrize("kind", WITH_FIXATIONS)
def test_a_file_of_fixations_joins(pattern, study, tmp_path, kind):
    strip(study)
    markers = as_tracked(of_first_person(pattern))[1]
    fixations = [(at_s, at_s + 0.2, *np.add(CORNER, 20)) for at_s, text in markers if "trial_start" in text]
    assert join_gaze(study, write(tmp_path / "p0.txt", WITH_FIXATIONS[kind](fixations, markers))).trials == 6
    for gaze in stored(study).values():
        assert np.ravel(gaze.fixations) == pytest.approx([gaze.zero_s, gaze.zero_s + 0.2, 20, 20], abs=0.001, rel=0)


def test_a_file_without_our_trials_or_of_two_stations_is_refused(pattern, study, tmp_path):
    (ours, first), *_, (theirs, _) = pattern[1].items()
    for sent, words in (({"0" * 32: first}, "no trial in this study"), ({ours: first, theirs: first}, "same time")):
        with pytest.raises(UserError, match=words):
            join_gaze(study, write(tmp_path / "p.xdf", WITH_SAMPLES["xdf"](*as_tracked(sent), SCREEN)), replace=True)
    with pytest.raises(UserError, match="the sample report"):
        join_gaze(study, write(tmp_path / "p.csv", "TRIAL_INDEX,CURRENT_FIX_X,CURRENT_FIX_Y\n1,50,60\n"))


def test_gaze_that_is_missing_is_counted_and_an_export_removes_only_its_own_files(study, tmp_path):
    theirs = write(tmp_path / "lab.fixations.csv", "image,observer,x,y")
    with study.store(write=True) as store:
        store.query("DELETE FROM gaze WHERE trial = ?", study.results().trials[2].id)  # as a crash in it leaves it
    for notes in (export(study, tmp_path / "out.csv").notes, study_fixations(study)[0].notes):
        assert re.search("Gaze is missing for 1 trial, .*: trial 3 of P0", " ".join(notes))
    assert "Trial 3 has no gaze" in " ".join(status(study, "P0")[0].events)
    strip(study)
    for name in ("out.csv", "lab.csv"):
        export(study, tmp_path / name)
    assert list(tmp_path.glob("*.fixations.csv")) == [theirs] and not list(tmp_path.glob("*.gz"))


def test_a_merge_brings_gaze_that_was_added_later(pattern, study):
    strip(study)
    assert merge(study, pattern[0]).gaze == 24 == len(stored(study)) and merge(study, pattern[0]).gaze == 0


def test_a_withdrawal_leaves_no_sample_in_any_file(pattern, study, tmp_path):
    with study.store() as store:
        pieces = [packed[len(packed) // 2 :][:24] for _, packed in packed_gaze(store, of_first_person(pattern))]

    def traces():
        return sum(piece in path.read_bytes() for path in study.folder.rglob("*.sqlite*") for piece in pieces)

    take_snapshot(study)
    export(study, tmp_path / "out.csv")
    assert traces() >= 10  # a piece may straddle two pages
    withdraw(study, "P0")
    assert traces() == 0 and len(stored(study)) == 18
    export(study, tmp_path / "out.csv")
    samples = gzip.decompress((tmp_path / "out.samples.csv.gz").read_bytes()).decode()
    assert {line[:32] for line in samples.splitlines()[1:]} == set(stored(study))


def test_the_export_has_the_measures_and_bids_is_valid(study, tmp_path):
    export(study, tmp_path / "out.csv")
    rows = read_table(tmp_path / "out.gaze.csv").rows
    assert {(row["looks_at_change"], row["looks_without_seeing"], row["tracked_share"]) for row in rows} == {
        ("2", "1", "1.0")
    }
    assert {row["fixations"] for row in rows} <= {"7", "9", "11", "13"} and len(rows) == 24
    first = next(row for row in read_table(tmp_path / "out.fixations.csv").rows if row["on_change"] == "true")
    assert (float(first["x"]), float(first["y"])) == pytest.approx(CHANGE, abs=0.5)
    assert first["start_s"] == rows[0]["first_fixation_on_change_s"]

    for _ in range(2):  # the second replaces the first
        export(study, out := tmp_path / "bids", format="bids", stimuli=False)
    validator = [Path(sys.executable).with_name("bids-validator-deno"), out, "--json"]
    verdict = json.loads(subprocess.run(validator, capture_output=True, timeout=120).stdout)
    assert [issue for issue in verdict["issues"]["issues"] if issue["severity"] == "error"] == []
    sidecars = [json.loads(path.read_text()) for path in out.glob("sub-*/*/beh/*_physio.json")]
    assert [each["SamplingFrequency"] for each in sidecars] == [250] * 24


def test_the_archive_has_anonymous_gaze_and_its_report_finds_the_planted_effect(study, tmp_path):
    archive(reopen(study, analysis__screening="none"), tmp_path / "shared.zip")
    with zipfile.ZipFile(tmp_path / "shared.zip") as zipped:
        zipped.extractall(tmp_path / "shared")
    copy = Study(tmp_path / "shared")
    assert [(each.source, each.zero_s) for each in stored(copy).values()] == [("", 0)] * 24
    rows = read_table(copy.folder / "report" / "gaze-effects.csv").rows
    ratios = {row["measure"]: float(row["ratio"]) ** (1 if row["level"] == "far" else -1) for row in rows}
    assert 1.3 < ratios["Fixations until detection"] < 1.8 and 2 < ratios["First fixation on the change (s)"] < 3.5
    assert len(list((copy.folder / "report").glob("scanpaths-*.svg"))) == 12


def test_learning_takes_the_studys_own_fixations(study, tmp_path):
    done = flickerlab(
        "gaze", "learn", study.folder, "--out", tmp_path / "p.json", "--keep-first", "--no-plot", "--json"
    )
    assert [each["saccades"] for each in json.loads(done.stdout)["groups"]] == [208]
    table, px_per_deg = study_fixations(study)
    assert px_per_deg == pytest.approx(10, abs=0.01) and len(table.pictures) == 6 and set(table.age) == {30}
    assert len(set(table.fixations.scanpath)) == 24 and len(set(table.fixations.observer)) == 4
    sit(study, "off", TrackedStation(off_px=[30] * 7, buttons=["on"]))
    assert "Left out 6 trials" in " ".join(study_fixations(study)[0].notes)
    strip(study)
    with pytest.raises(UserError, match="no trial with usable gaze"):
        study_fixations(study)
