import shutil
from threading import Timer

import numpy as np
import pytest
from msgspec.structs import replace

from flickerlab.analysis.tracking.missing import trials_missing_gaze
from flickerlab.controller.controller import Controller
from flickerlab.controller.stations.connection import LinkRestored
from flickerlab.controller.storage.gaze import read_gaze
from flickerlab.controller.storage.records import AlertRecord
from flickerlab.controller.study import Study
from flickerlab.controller.tracking.targets import error_deg
from flickerlab.errors import UserError
from flickerlab.protocol.messages import GazeChunk, Track, Tracker, TrialResult
from tests.controller.tracking.tracked import EYE, TrackedStation
from tests.scripted import INFO, ScriptedStation
from tests.studies import make_study, reopen, sit
from tests.trials import result_of

LOST = Tracker(problem="It has stopped.")


@pytest.fixture(scope="module")
def pattern(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("tracking"), 3, trial__solution_s=0, tracking__record=True)


@pytest.fixture
def study(pattern, tmp_path):
    return Study(shutil.copytree(pattern.folder, tmp_path / "study"))


def recorded(study, station):
    trials = sit(study, station=station)
    assert [trial.outcome for trial in trials] == ["hit"] * 3
    with study.store() as store:
        return {each.id: read_gaze(store, each.id) for each in trials}, [a.text for a in store.select(AlertRecord)]


def test_each_trial_has_its_samples_in_picture_pixels_and_its_checks(study):
    gaze, alerts = recorded(study, station := TrackedStation(off_px=[5, 0, 10]))
    assert station.course == ["accuracy", *["drift", "trial"] * 3] and not alerts
    assert station.shown(Track) == [Track(on=True), Track(on=False)] and len(set(station.acknowledged)) == 7
    for trial, (time_s, points, result) in station.sent.items():
        during = time_s < result.ended_s
        assert gaze[trial].samples.time_s == pytest.approx(time_s[during], abs=1e-6, rel=0)
        assert np.column_stack(gaze[trial].samples[1:]) == pytest.approx(points[during], abs=0.02)
        assert gaze[trial].zero_s == time_s[0] and error_deg(gaze[trial].accuracy, 10) == 0.5
    assert [error_deg(each.drift, 10) for each in gaze.values()] == [0, 1, 0]


@pytest.mark.parametrize(
    ("script", "course"),
    [
        ({"off_px": [30], "buttons": ["again"]}, "accuracy failed accuracy drift trial"),
        ({"off_px": [30, 30, 30, 30], "buttons": ["on"]}, "accuracy failed drift trial drift trial"),
        ({"off_px": [0, 30, 30]}, "accuracy drift drift accuracy trial drift trial"),
    ],
)
def test_a_failed_check_is_an_alert_before_a_scene_is_spent(study, script, course):
    _, (alert,) = recorded(study, station := TrackedStation(**script))
    assert " ".join(station.course).startswith(course) and "3.0° off, over 1.5°" in alert


@pytest.mark.parametrize("tracker", [LOST, Tracker(name="EEG", channel_count=8)])
def test_a_session_without_a_usable_tracker_asks_once(study, tracker):
    gaze, (alert,) = recorded(study, station := TrackedStation(tracker=tracker, buttons=["on"]))
    assert station.course == ["failed", *["trial"] * 3] and not any(gaze.values()) and "No gaze" in alert
    with study.store() as store:
        assert {trial.id for trial in trials_missing_gaze(store, study.results())} == gaze.keys()


def test_a_tracker_that_is_lost_and_comes_back_is_checked_again(study):
    def lost(trial):
        early, result, late = station.search(trial)
        held_up.append(late)
        return [early, GazeChunk(times_s=b"torn", values=b""), LOST, result]

    station, held_up = TrackedStation(lost, lambda trial: [EYE, *held_up, *station.search(trial)]), []
    gaze, alerts = recorded(study, station)
    assert all(each.end_s - each.samples.time_s[-1] < 0.005 for each in gaze.values())
    assert " ".join(station.course) == "accuracy drift trial trial accuracy drift trial" and all(gaze.values())
    assert alerts == ["No gaze is being recorded. It has stopped.", "The eye tracker is back."]


def test_a_pause_calls_for_the_accuracy_check(study):
    def paused(trial):
        session.pause()
        session.resume()
        return station.search(trial)

    station = TrackedStation(paused)
    with Controller(study) as controller:
        (session := controller.session(station, "P1")).run()
    assert station.course.count("accuracy") == 2


def test_after_a_restart_of_the_display_gaze_is_kept_and_the_next_trial_waits_for_a_check(study):
    def restarted(trial):
        (*_, sent_again), (early, result, late) = *station.sent.values(), station.search(trial)
        station.pictures.clear()
        station.tracker = GazeChunk(times_s=b"", values=b"")  # finding the stream takes seconds
        Timer(0.3, station.report, [EYE]).start()
        return [sent_again, early, result, late, LinkRestored(restarted=True)]

    gaze, alerts = recorded(study, station := TrackedStation(lambda trial: station.search(trial), restarted))
    assert " ".join(station.course) == "accuracy drift trial drift trial accuracy drift trial"
    assert all(each.samples.time_s[0] == each.zero_s for each in gaze.values())
    assert alerts == ["The display has restarted."] and station.shown(Track).count(Track(on=True)) == 2


def test_a_trial_without_samples_is_an_alert_though_the_tracker_seems_well(study):
    gaze, (alert,) = recorded(study, station := TrackedStation(lambda trial: [station.search(trial)[1]]))
    assert [bool(each) for each in gaze.values()] == [False, True, True] and alert.startswith("Trial 1 has no gaze")


def test_escape_during_a_check_spends_no_scene(study):
    station = TrackedStation()
    station._check = lambda trial: [TrialResult(trial_id=trial.id, ending="unshown", detail="stopped")]
    assert sit(study, station=station) == [] and station.course == ["accuracy"]


def test_a_window_is_refused_and_a_study_without_a_tracker_asks_for_none(study):
    with pytest.raises(UserError, match="in a window"):
        sit(study, station=TrackedStation(info=replace(INFO, fullscreen=False)))
    station = ScriptedStation(otherwise=lambda trial: [result_of(trial)])
    assert len(sit(reopen(study, tracking__record=False), station=station)) == 3 and not station.shown(Track)
