import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flickerlab.controller.storage.recorded import RecordedSettings
from flickerlab.controller.study.settings_file import make_settings
from flickerlab.controller.study.texts import Texts
from tests.controller.paradigms.acting import OFF, ON, play
from tests.protocol.samples import trial
from tests.scripted import ScriptedStation
from tests.studies import make_study, sit
from tests.trials import result_of

KEY_CLICK, YES_NO, GOING_ON = {"response": "key-click"}, {"response": "yes-no"}, {"end_on_wrong_click": False}
CATCH = {"catch": True}


@pytest.mark.parametrize(
    ("options", "moves", "outcome", "time_s", "answer", "search"),
    [
        (KEY_CLICK, [(1, ON), (2, "space"), (3, ON)], "hit", 2, (True, True), (2, True)),
        (KEY_CLICK, [(2, "space"), (3, OFF)], "miss", 2, (True, False), (2, False)),
        (KEY_CLICK, [(2, "space")], "timeout", 2, (True, False), (2, False)),
        (KEY_CLICK, [(2, "space"), (3, "escape")], "aborted", None, None, None),
        (KEY_CLICK, [(0.5, "space"), (3, ON)], "miss", 0.5, None, None),
        ({"response": "key", "key": "Return"}, [(1, "space"), (2, "enter")], "hit", 2, (True, True), (2, True)),
        (YES_NO, [(2, "y")], "hit", 2, (True, True), (2, True)),
        (YES_NO, [(2, "n")], "miss", 2, (False, False), (2, False)),
        (YES_NO, [], "timeout", None, None, (10, False)),
        (YES_NO | CATCH, [(2, "y")], "false_alarm", 2, (True, False), None),
        (YES_NO | CATCH, [(2, "n")], "correct_rejection", 2, (False, True), None),
        (YES_NO | CATCH, [], "timeout", None, None, None),
        (YES_NO | {"paradigm": "one-shot"}, [(0.5, "n"), (1.88, "y")], "hit", 1, (True, True), None),
        (CATCH, [(2, ON)], "false_alarm", 2, (True, False), None),
        (CATCH, [], "correct_rejection", None, (False, True), None),
        ({"accept_no": True}, [(2, "n")], "miss", 2, (False, False), (2, False)),
        ({"accept_no": True}, [(2, OFF)], "miss", 2, (True, False), (2, False)),
        ({}, [], "timeout", None, (False, False), (10, False)),
        (GOING_ON, [(0.5, ON), (2, OFF), (3, ON)], "hit", 3, (True, True), (3, True)),
        (GOING_ON, [(2, OFF)], "timeout", None, (True, False), (10, False)),
        (GOING_ON | CATCH, [(2, ON), (3, OFF)], "false_alarm", 2, (True, False), None),
        ({"min_onset_cycles": 2, "max_onset_cycles": 2}, [(5.4, ON)], "hit", 1, (True, True), (1, True)),
        ({"min_onset_cycles": 2, "max_onset_cycles": 2}, [(4, ON)], "miss", None, None, None),
        ({"paradigm": "mudsplash", "repeats": 2}, [(1.5, ON)], "miss", 1.5, None, None),
        ({"paradigm": "mudsplash"}, [(0.85, ON)], "hit", 0.85, (True, True), (0.85, True)),
        ({"paradigm": "gradual"}, [(2, ON)], "hit", 2, (True, True), (2, True)),
    ],
)
def test_outcomes(options, moves, outcome, time_s, answer, search):
    played = play(*moves, **options)
    assert (played.record.outcome, played.answer, played.record.timing_notes) == (outcome, answer, "")
    assert (played.record.response_time_s, played.search) == (pytest.approx(time_s), pytest.approx(search))


def test_a_key_in_a_noise_blank_stills_the_picture_and_the_rest_is_recorded():
    moves = (1.7, "space"), (2.5, OFF), (3, ON), (3.5, "9"), (4, "3")
    played = play(*moves, blank="noise", confidence_keys=[1, 2, 3], **KEY_CLICK, **GOING_ON)
    record, steps = played.record, {step.phase: step for _, step in reversed(played.seen)}
    assert (record.response_phase, record.confidence, record.wrong_clicks) == ("blank", 3, 1)
    assert (record.locate_time_s, record.image_ms_shown, record.blank_ms_shown) == pytest.approx((1.3, 800, 80))
    assert steps["still"].layers == steps["second"].layers


def test_the_pointer_shows_only_where_it_is_of_use():
    assert play((2, ON), fixation_ms=300, feedback="none").pointed == {"first", "second", "blank"}
    assert play((2, "space"), (3, ON), feedback="none", **KEY_CLICK).pointed == {"blank", "still"}
    assert play((2, "y"), **YES_NO).pointed == set()


def test_an_answer_stands_if_the_rating_is_broken_off():
    record = play((2, ON), (3, "escape"), confidence_keys=["f", "j"]).record
    assert (record.outcome, record.confidence) == ("hit", None)


EDGE = st.tuples(st.integers(47, 93), st.integers(32, 68))  # around the limit of the tolerance


@settings(max_examples=120)
@given(
    st.lists(st.tuples(st.integers(1, 39).map(lambda n: n / 10 + 0.003), EDGE | st.sampled_from(["space", *"yn12"]))),
    st.fixed_dictionaries(
        {
            "paradigm": st.sampled_from(["flicker", "one-shot", "mudsplash", "gradual"]),
            "response": st.sampled_from(["click", "key-click", "key", "yes-no"]),
            "confidence_keys": st.sampled_from([[], [1, 2]]),
            "max_onset_cycles": st.integers(0, 1),
            **dict.fromkeys(("catch", "accept_no", "end_on_wrong_click"), st.booleans()),
        }
    ),
)
def test_the_feedback_that_the_display_chooses_is_what_the_store_scores(moves, options):
    played = play(*dict(moves).items(), feedback="right-wrong", timeout_s=2.5, fade_ms=500, **options)
    if options["catch"] and played.record.wrong_clicks:  # which is not called right
        assert played.caption in (Texts().no_change, Texts().wrong)
        return
    assert played.feedback == ("right" if played.record.outcome in ("hit", "correct_rejection") else "wrong")


def recorded(**settings):
    return RecordedSettings.of(make_settings({key.replace("__", "."): value for key, value in settings.items()}))


def test_the_procedure_names_what_changes_a_time_and_nothing_else():
    assert recorded().procedure == "800/80 ms, 60 s, grey 128, within 1 deg"
    assert recorded(trial__splashes=3, trial__key="f", trial__fade_ms=200).procedure == recorded().procedure
    changes = {"paradigm": "Gradual", "response": "key", "repeats": 2, "blank": "noise", "max_onset_cycles": 1}
    changes |= {"fixation_ms": 500, "cue_ms": 100, "accept_no": True, "end_on_wrong_click": False}
    procedures = {recorded(**{f"trial.{name}": value}).procedure for name, value in changes.items()}
    assert len(procedures - {recorded().procedure}) == len(changes)
    mixed = recorded(conditions__b__blank_ms=320, conditions__a__response="key", design__catch_share=0.25).procedure
    assert mixed == "a: 800/80 ms, key, 60 s, grey 128; b: 800/320 ms, 60 s, grey 128, within 1 deg, 25% catch trials"


def test_rescoring_reaches_every_condition_but_not_catch_trials_or_clicks_that_ended_a_search(tmp_path):
    design = {"conditions.wide.hit_tolerance_deg": 3, "conditions.again.end_on_wrong_click": False}
    study = make_study(tmp_path, 8, design__catch_share=0.25, trial__solution_s=0, **design)
    sit(study, station=ScriptedStation(otherwise=lambda sent: [result_of(trial(id=sent.id), at=(60, 50))]))
    before = study.results()
    after = before.rescored(0)
    outcomes = {(new.condition, old.outcome, new.outcome) for old, new in zip(before.trials, after.trials, strict=True)}
    caught = {(name, "false_alarm", "false_alarm") for name in ("wide", "again")}
    assert outcomes == {("wide", "hit", "miss"), ("again", "hit", "hit"), *caught}
    tolerances_deg = {each.condition: after.settings_of(each).hit_tolerance_deg for each in after.trials}
    assert tolerances_deg == {"wide": 0, "again": 1}
