"""Sessions against a real store, with a scripted station."""

import shutil
import sqlite3
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from flickerlab.controller.controller import Controller
from flickerlab.controller.events import Alert, ScreenShown, TrialBegan
from flickerlab.controller.procedures.lab import lab_procedure
from flickerlab.controller.procedures.steps import NextTrial, Plan
from flickerlab.controller.session.admission import NotStarted
from flickerlab.controller.stations.connection import LinkLost, LinkRestored
from flickerlab.controller.study.settings import Settings
from flickerlab.errors import UserError
from flickerlab.protocol.messages import Screen, Trial
from tests.scripted import INFO, ScriptedStation
from tests.studies import make_study, reopen, scene, sit, write_pair
from tests.trials import pictures_of, result_of


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 8, trial__solution_s=0)


def ends(ending, **more):
    return lambda trial: [result_of(trial, ending, **more)]


def display_dies(trial):
    return [LinkLost(), LinkRestored(restarted=True)]


def controller_dies(trial):
    raise SystemExit


def test_the_procedure_has_instructions_practice_and_breaks(study):
    station = ScriptedStation()
    trials = sit(reopen(study, session__practice=1, session__block=3, text__goodbye_title="Takk"), station=station)
    block = ["trial"] * 3
    assert station.titles == [
        *("Spot the difference", "Practice", "trial", "That was the practice"),
        *(*block, "Take a break", *block, "Take a break", "trial", "Takk"),
    ]
    assert "epilepsy" in station.shown(Screen)[0].notice
    assert [(each.position, each.practice) for each in trials] == [(n, n == 1) for n in range(1, 9)]
    assert len({each.scene for each in trials}) == 8
    assert station.acknowledged == [each.id for each in trials]


def test_the_logged_first_picture_is_the_one_sent(study):
    station = ScriptedStation()
    trials = sit(study, station=station)
    stimuli = {each.pair.name: each for each in study.stimuli()}
    assert {each.first_image for each in trials} == {"original", "changed"}
    for record, sent in zip(trials, station.shown(Trial), strict=True):
        assert pictures_of(sent)[0] == getattr(stimuli[record.pair], f"{record.first_image}_digest")


def test_no_trial_starts_after_the_time_limit():
    now_s = 0
    procedure = lab_procedure(Settings(), Plan(practice=0, trials=9), lambda: now_s)
    next(procedure)
    assert procedure.send(None) == NextTrial()
    now_s = 45 * 60
    with pytest.raises(StopIteration, match="time_limit"):
        procedure.send("a trial")


def test_timeouts_make_the_predictions_longer_and_quick_hits_shorter(study):
    slow = sit(study, "slow", ScriptedStation(otherwise=ends("timeout")), mode="pilot")
    quick = sit(study, "quick", ScriptedStation(otherwise=ends("click", after_s=1)), mode="pilot")
    assert sum(each.predicted_s for each in slow[4:]) > 4 * sum(each.predicted_s for each in quick[4:])


def test_a_returning_participant_goes_on_where_they_stopped(study):
    five = reopen(study, session__trials=5)
    assert [each.outcome for each in sit(five, "P1", ScriptedStation(ends("click"), ends("stopped")), age=30)] == [
        "hit",
        "aborted",
    ]
    assert [each.position for each in sit(five, " p1 ")] == [3, 4, 5]
    assert [each.position for each in sit(five, "P1")] == [6, 7, 8]
    assert {session.age for session in study.results().sessions.values()} == {30}
    with pytest.raises(NotStarted):
        sit(five, "P1")


def test_a_late_result_replaces_interrupted_once(study):
    station = ScriptedStation(controller_dies)
    with pytest.raises(SystemExit):
        sit(study, station=station)
    assert [each.outcome for each in study.results().trials] == ["interrupted"]
    (lost,) = station.shown(Trial)
    stranger = replace(result_of(lost), trial_id="f" * 32)
    station = ScriptedStation()
    station.report(result_of(lost, after_s=7), result_of(lost, after_s=9), stranger)
    sit(study, station=station)
    first = study.results().trials[0]
    assert (first.outcome, first.response_time_s) == ("hit", 7)
    assert lost.id in station.acknowledged and stranger.trial_id not in station.acknowledged


def test_a_trial_that_was_never_shown_spends_nothing(study):
    assert sit(study, station=ScriptedStation(ends("unshown", detail="stopped"))) == []
    assert len(sit(study)) == 8


def test_a_refused_trial_ends_the_session_with_the_reason(study):
    with pytest.raises(UserError, match="the disk is full"):
        sit(study, station=ScriptedStation(ends("unshown", detail="the disk is full")))
    assert study.results().trials == []


def test_after_a_fault_the_participant_says_when_they_are_ready(study):
    station = ScriptedStation(display_dies)
    trials = sit(reopen(study, session__trials=2), station=station)
    assert station.titles[1:4] == ["trial", "Ready to go on", "trial"]
    assert [each.outcome for each in trials] == ["interrupted", "hit"]


FATES = [ends("click"), ends("timeout"), ends("stopped"), ends("unshown"), display_dies, controller_dies]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(FATES), max_size=10))
def test_whatever_happens_each_scene_is_shown_once(study, fates):
    for path in study.folder.glob("results.sqlite*"):
        path.unlink()
    shutil.rmtree(study.folder / "snapshots", ignore_errors=True)
    station = ScriptedStation(*fates)
    with pytest.raises(NotStarted):
        for _ in range(20):
            try:
                sit(study, station=station)
            except SystemExit:
                continue
    sent = station.shown(Trial)
    shown = [trial for index, trial in enumerate(sent) if fates[index : index + 1] != [FATES[3]]]
    assert len({frozenset(pictures_of(each)) for each in shown}) == len(shown) == 8
    assert [each.id for each in study.results().trials] == [each.id for each in shown]


def test_pause_skip_and_stop(study):
    station = ScriptedStation(otherwise=lambda trial: [])
    with Controller(study) as controller:
        session = controller.session(station, "P1")

        def experimenter(event):
            if isinstance(event, TrialBegan) and event.trial.position == 1:
                session.pause()
                session.skip()
            elif isinstance(event, TrialBegan):
                threading.Thread(target=session.stop).start()
            elif isinstance(event, ScreenShown) and not event.screen.answerable:
                session.resume()

        session.follow(experimenter)
        assert session.run() == "stopped"
        assert [each.outcome for each in session.trials()] == ["aborted", "aborted"]
    assert station.titles[1:] == ["trial", "Paused", "Ready to go on", "trial", "Thank you"]


def test_a_stop_in_the_last_trial_is_a_stop(study):
    sit(reopen(study, session__trials=1), station=ScriptedStation(ends("stopped")))
    assert [each.ending for each in study.results().sessions.values()] == ["participant_stopped"]


def test_a_renamed_pair_is_still_spent(study):
    sit(study)
    table = study.folder / "pairs.csv"
    table.write_text(table.read_text("utf-8-sig").replace("\ns0", "\nnew0"))
    with pytest.raises(NotStarted):
        sit(reopen(study))


def test_two_pairs_of_one_scene_are_one_look(study):
    other = scene(0)
    other[5:30, 5:30] = 255
    write_pair(study.folder / "stimuli", "again", scene(0), other)
    rows = (study.folder / "pairs.csv").read_text("utf-8-sig").splitlines()
    (study.folder / "pairs.csv").write_text("\n".join([*rows, "again,stimuli/again.png,stimuli/again_changed.png"]))
    assert len(reopen(study).stimuli()) == 9
    assert len(sit(reopen(study))) == 8


def test_a_pair_edited_after_data_is_caught(study):
    sit(study)
    pair = study.stimuli()[0].pair
    write_pair(study.folder, "edited", scene(0), scene(0) // 2)
    shutil.copy(study.folder / "edited_changed.png", pair.changed)
    with pytest.raises(UserError, match=f"{pair.name}.*edited after data"):
        sit(reopen(study), "P2")


def test_a_pilot_spends_no_real_participants_looks(study):
    sit(reopen(study, session__trials=2))
    with pytest.raises(UserError, match="P1 is a real participant"):
        sit(study, mode="pilot")


def test_a_pilot_under_the_same_id_is_pointed_out_and_does_not_shorten_the_real_session(study):
    study = reopen(study, session__trials=3, session__practice=1)
    tried = sit(study, station=ScriptedStation(ends("click"), ends("stopped")), mode="pilot")
    with Controller(study) as controller:
        assert "try-out" in controller.admission.doubt_about("P1")[0]
    real = sit(study)
    assert [each.practice for each in real] == [True, False, False, False]
    assert len({each.scene for each in tried + real}) == 6


def test_pilots_teach_the_model_nothing(study):
    sit(study, "try", mode="pilot")
    assert study.fit().is_prior
    sit(study, "P1")
    assert "8 trials of 1 participant" in study.fit().label
    assert reopen(study, trial__image_ms=400).fit().is_prior
    assert {each.participant for each in study.results().select().trials} == set(study.results().select().participants)
    assert study.results().select().left_out == ("Left out: 8 trials whose mode is 'pilot'.",)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"vsync_locked": False}, "vsync.*--pilot"),
        ({"width_px": 160}, "Too large.*161×121"),
        ({"fullscreen": False}, "full screen"),
    ],
)
def test_an_unfit_station_is_refused_before_anything_is_stored(study, fault, message):
    with pytest.raises(UserError, match=message):
        sit(study, station=ScriptedStation(info=replace(INFO, **fault)))
    assert not study.results().participants


def test_one_controller_a_study_and_one_session_a_participant(study):
    with Controller(study) as controller:
        with pytest.raises(UserError, match="controller running already"):
            Controller(study)
        controller.session(ScriptedStation(), "P1")
        with pytest.raises(UserError, match="in a session already"):
            controller.session(ScriptedStation(), "p1")


def test_a_newer_or_damaged_store_is_refused_untouched(study):
    sit(study)
    path = study.folder / "results.sqlite"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(UserError, match="format 99"):
        study.results()
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="damaged"):
        study.results()
    assert path.read_bytes() == b"not a database" * 100


def test_a_changed_lut_holds_the_session_before_the_next_trial(study):
    station, alerts = ScriptedStation(), []
    with Controller(reopen(study, session__trials=2)) as controller:
        session = controller.session(station, "P1")

        def night_light(event):
            if isinstance(event, TrialBegan):
                station.lut = "warm"
            elif isinstance(event, Alert):
                alerts.append(event.text)
                del station.lut

        session.follow(night_light)
        session.run()
    assert station.titles[1:5] == ["trial", "Paused", "Ready to go on", "trial"]
    assert len(alerts) == 1 and "LUT has changed" in alerts[0]


def test_the_gaze_search_is_offered_at_the_participants_age_once_there_is_data(study):
    study = reopen(study, model__gaze_search=True)
    sit(study, "adult", age=30)
    assert not any(pair.search_s for pair in study.results().pairs.values())
    sit(study, "child", age=3)
    pairs = study.results().pairs.values()
    assert all(pair.search_s and pair.age_search_s for pair in pairs)
    assert any(pair.search_s != pair.age_search_s for pair in pairs)
    assert b"gaze_search" in study.fit().to_json()
