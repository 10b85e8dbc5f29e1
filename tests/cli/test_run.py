"""`run` and `demo` as commands, with a real window and real clicks."""

import csv
import json
import os
import pty
import signal

import psutil
import pytest
from filelock import FileLock

from flickerlab.controller.study.creating import create_study
from tests.rig.screen import rig
from tests.studies import flickerlab, make_study, scene, sit, write_pair
from tests.trials import CHANGE
from tests.watching import Watcher, running

QUICK = {"trial.image_ms": 300, "trial.solution_s": 0.2}


@pytest.fixture
def screen():
    with rig(width=640, height=480) as screen:
        yield screen


def exported(study, *options):
    flickerlab("export", study.folder, "--out", study.folder / "out.csv", *options)
    with (study.folder / "out.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_corners_of_thin_and_split_changes_are_hits(tmp_path, screen):
    clicks = {"thin": (390, 10), "split": (394, 294), "between": (200, 150)}
    for seed, name in enumerate(clicks):
        original = scene(seed, 401, 301)
        changed = original.copy()
        if name == "thin":
            changed[10, 10:391] += 40
        else:
            changed[5:15, 5:15] += 40
            changed[285:295, 385:395] += 40
        write_pair(tmp_path / "source", name, original, changed)
    settings = QUICK | {"trial.hit_tolerance_deg": 0}
    study = create_study(tmp_path / "study", source=tmp_path / "source", settings=settings).study
    watcher, firsts = Watcher(screen, study), {}
    with running(screen, "run", study.folder, "--participant", "007", "--age", 31, "--json") as process:
        for _ in clicks:
            pair, firsts[pair] = watcher.await_trial(other_than=firsts)
            watcher.click(pair, *clicks[pair])
        watcher.see_out(process)
        assert json.load(process.stdout)["outcomes"] == {"hit": 2, "miss": 1}
    rows = exported(study)
    assert [row["pair"] for row in rows] == list(firsts)
    for position, row in enumerate(rows, 1):
        assert (row["participant"], row["age"], row["position"], row["mode"]) == ("007", "31", str(position), "real")
        assert (int(row["click_x"]), int(row["click_y"])) == clicks[row["pair"]]
        assert row["outcome"] == ("miss" if row["pair"] == "between" else "hit")


def test_killing_either_process_loses_and_repeats_nothing(tmp_path, screen):
    study = make_study(tmp_path, 4, **QUICK)
    watcher, seen = Watcher(screen, study), []
    with running(screen, "run", study.folder, "--participant", "P1") as process:
        seen.append(watcher.await_trial()[0])
        (window,) = psutil.Process(process.pid).children()
        window.kill()
        seen.append(watcher.await_trial(other_than=seen)[0])
        process.kill()
        process.wait()
        watcher.click(seen[-1], *CHANGE)  # with no controller, the display finishes the trial and saves it
        with FileLock(study.folder / ".display" / "lock", timeout=30):
            pass
    assert [row["outcome"] for row in exported(study)] == ["interrupted", "hit"]
    with running(screen, "run", study.folder, "--participant", "P1") as process:
        seen.append(watcher.await_trial()[0])
        watcher.click(seen[-1], *CHANGE)
        seen.append(watcher.await_trial(other_than=seen[-1:])[0])
        process.send_signal(signal.SIGINT)
        watcher.see_out(process)
        assert "returning after 2 trials" in process.stderr.read()
    rows = exported(study)
    assert [row["pair"] for row in rows] == seen and len(set(seen)) == 4
    assert [row["outcome"] for row in rows] == ["interrupted", "hit", "hit", "aborted"]


def test_an_unlocked_screen_takes_pilots_only(tmp_path):
    study = make_study(tmp_path, 1, **QUICK)
    with rig(width=640, height=480, vsync=False) as screen:
        refusal = flickerlab("run", study.folder, "--participant", "P1", env=screen.env, expect=2).stderr
        assert "vsync" in refusal and "--pilot" in refusal
        watcher = Watcher(screen, study)
        with running(screen, "run", study.folder, "--participant", "P1", "--pilot") as process:
            watcher.await_trial()
            screen.press("Escape")
            watcher.see_out(process)
    (row,) = exported(study)
    assert (row["mode"], row["outcome"], row["timing_ok"]) == ("pilot", "aborted", "false")
    assert exported(study, "--mode", "real") == []


@pytest.mark.parametrize(("typed", "told"), [("p07", "is returning"), ("P7", "close to P07"), ("Ann", "--group")])
def test_at_a_terminal_a_doubtful_id_or_a_missing_group_is_confirmed_first(tmp_path, typed, told):
    study = make_study(tmp_path, 2, trial__solution_s=0, session__trials=1, design__groups=["young", "old"])
    sit(study, "P07")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    said = flickerlab("run", study.folder, "--participant", typed, stdin=terminal, expect=2).stderr
    os.close(keyboard)
    os.close(terminal)
    assert told in said and "Nothing was run" in said
    assert len(study.results().sessions) == 1


def test_the_demo_plays_itself_without_a_screen(tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", "gone")
    summary = json.loads(flickerlab("demo", "--out", tmp_path / "demo", "--set", "session.trials=2", "--json").stdout)
    assert (summary["mode"], summary["ending"], summary["trials"]) == ("simulated", "completed", 2)
    assert set(summary["outcomes"]) <= {"hit", "miss", "timeout"}
    assert (tmp_path / "demo" / "trials.csv").read_text("utf-8-sig").count(",simulated,") == 2
