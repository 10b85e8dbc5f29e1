"""The presenter, running flickers on a simulated clock and screen."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flickerlab.display.pipe_messages import Quit
from flickerlab.display.window.inputs import Notice, TroubleChange
from flickerlab.protocol.messages import Abort, Answered, Began, Ended, TrialResult
from tests.display.window.bench import OTHER_MONITOR, USUAL, WARM, Bench


@pytest.mark.parametrize(("hz", "image", "blank"), [(60, 48, 5), (120, 96, 10), (144, 115, 12)])
@pytest.mark.parametrize("rate_error", [-0.002, 0, 0.002])
def test_a_minute_of_phases_is_exact_even_if_the_rate_was_measured_badly(hz, image, blank, rate_error):
    generator = random.Random(0)
    bench = Bench(hz, rate_error=rate_error, delay=lambda: generator.uniform(0, 0.0005))
    bench.play(image_ms=800, timeout_s=60)
    bench.run(61)
    (result,) = bench.sent(TrialResult)
    true_s = [at_s for at_s, _ in bench.seen[: len(result.flips)]]
    counts = [round((later - earlier) * hz) for earlier, later in itertools.pairwise(true_s)]
    assert (result.ending, result.flips[1].refreshes, result.flips[2].refreshes) == ("timeout", image, blank)
    assert len(counts) > 130
    assert (set(counts[::2]), set(counts[1::2])) == ({blank}, {image})
    assert result.refresh_hz == pytest.approx(hz, rel=1e-4)


def test_a_flip_whose_time_is_read_late_does_not_delay_the_next():
    generator = random.Random(0)
    bench = Bench(144)
    bench.play(timeout_s=30)
    bench.run(1)
    bench.reading_delay = lambda: generator.choice([0, 0, 0.003])
    bench.run(30)
    true_s = [at_s for at_s, _ in bench.seen[: len(bench.sent(TrialResult)[0].flips)]]
    assert {round((later - earlier) * 144) for earlier, later in itertools.pairwise(true_s)} == {12, 43}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(100.01, 102), st.floats(0.1, 3), st.sampled_from([WARM, OTHER_MONITOR]), st.sampled_from([60, 144]))
def test_changed_colours_are_an_incident_that_spans_the_change(from_s, for_s, colours, hz):
    bench = Bench(hz)
    bench.colours_at = lambda time_s: colours if from_s <= time_s < from_s + for_s else USUAL
    bench.play(timeout_s=2, colours=USUAL)
    bench.run(3)
    (result,) = bench.sent(TrialResult)
    (incident,) = result.incidents
    assert incident.kind == "colours_changed"
    assert from_s - 0.1 < incident.time_s <= max(from_s, result.flips[0].shown_s)
    assert 0 <= incident.time_s + incident.duration_s - min(from_s + for_s, result.ended_s) < 0.1


def test_colours_that_change_just_before_the_click_are_an_incident():
    bench = Bench()
    bench.play()
    bench.run(1)
    bench.colours_at = lambda time_s: WARM
    bench.click()
    assert [incident.kind for incident in bench.sent(TrialResult)[0].incidents] == ["colours_changed"]


@pytest.mark.parametrize("hz", [60, 144])
def test_slow_readings_of_the_colours_move_no_flip(hz):
    def onsets(reading_s):
        bench = Bench(hz)

        def slowly(time_s):
            bench.now += reading_s if bench.seen else 0
            return USUAL

        bench.colours_at = slowly
        bench.play(timeout_s=20)
        bench.run(21)
        (result,) = bench.sent(TrialResult)
        assert not result.incidents
        return [flip.shown_s for flip in result.flips]

    assert onsets(0.013) == onsets(0)


def test_an_unlocked_screen_keeps_to_the_clock():
    bench = Bench(locked=False)
    bench.play(image_ms=800, timeout_s=60)
    bench.run(61)
    onsets_s = [flip.shown_s for flip in bench.sent(TrialResult)[0].flips if flip.phase != "blank"]
    assert onsets_s[-1] - onsets_s[0] == pytest.approx((len(onsets_s) - 1) * 53 / 60, abs=0.002)


ACTIONS = st.sampled_from(["play"] * 3 + ["save"] * 4 + ["click"] * 3 + ["show", "escape", "abort", "freeze", "expose"])


@settings(max_examples=200)
@given(
    st.sampled_from([60, 144]),
    st.booleans(),
    st.integers(0, 99),
    st.lists(st.tuples(ACTIONS, st.sampled_from([0, 0.01, 0.07, 0.45, 1.3])), min_size=5, max_size=40),
)
def test_whatever_happens_every_trial_is_accounted_for_and_no_blank_is_short(hz, locked, seed, actions):
    generator = random.Random(seed)
    bench = Bench(hz, locked, delay=lambda: generator.uniform(0, 0.03) * (generator.random() < 0.3))
    trials, saved_s = [], {}

    def save():
        for result in bench.sent(TrialResult):
            saved_s.setdefault(result.trial_id, bench.now)
        bench.save()

    for action, pause_s in actions:
        match action:
            case "play":
                trials.append(bench.play(timeout_s=2, solution_s=generator.choice([0, 1])))
            case "abort" if trials:
                bench.presenter.receive(Abort(trial_id=generator.choice(trials).id))
            case "freeze":
                bench.now += pause_s
            case "expose":
                bench.presenter.sense(Notice("exposed"))
            case "save":
                save()
            case "click" | "show" | "escape":
                getattr(bench, action)()
        bench.run(pause_s)
    bench.show(timeout_s=0.1)
    for _ in range(2 * len(trials) + 1):
        bench.run(3)
        save()

    results = {result.trial_id: result for result in bench.sent(TrialResult)}
    assert sorted(result.trial_id for result in bench.sent(TrialResult)) == sorted(trial.id for trial in trials)
    assert not bench.textures
    solved = [result.trial_id for result in results.values() if result.ending in ("click", "timeout")]
    assert [solution.trial_id for solution in bench.sent(Ended)] == solved
    onsets_s = {began.trial_id: began.onset_s for began in bench.sent(Began)}
    for trial_id, result in results.items():
        frames = [(at_s, drawn) for at_s, drawn in bench.seen if drawn and drawn[0].parent.name == trial_id]
        assert (result.ending == "unshown") == (not frames) == (trial_id not in onsets_s)
        assert all(at_s > saved_s[trial_id] for at_s, drawn in frames if len(drawn) == 2)
        logged = [flip.phase for flip in result.flips if flip.phase != "blank"]
        assert logged == [drawn[0].name for _, drawn in frames if len(drawn) == 1]
        for click in result.responses:
            assert 0 <= click.time_s - onsets_s[trial_id] < 2
    for (before_s, before), (at_s, drawn) in itertools.pairwise(bench.seen):
        if drawn and drawn[0].name != "page":
            assert before == []
            assert at_s - before_s >= round(0.08 * hz) / hz - 1e-9


@pytest.mark.parametrize(("after_s", "ending"), [(-0.001, "timeout"), (0, "click"), (0.999, "click"), (1, "timeout")])
def test_a_click_read_late_is_judged_by_its_own_time(after_s, ending):
    bench = Bench()
    bench.play(timeout_s=1)
    bench.run(0.3)
    bench.now += 5
    bench.click(bench.sent(Began)[0].onset_s + after_s)
    bench.run(0.1)
    assert bench.endings() == [(ending, "")]


def test_the_next_trial_is_loaded_during_the_solution_and_follows_at_once():
    bench = Bench()
    bench.play(timeout_s=0.5, solution_s=2)
    bench.run(0.2)
    bench.play()
    bench.run(0.8)
    assert len(bench.loads) <= 6 and bench.loads[3] > bench.sent(TrialResult)[0].ended_s
    bench.save()
    saved_s = bench.now
    bench.run(2.5)
    (solution,) = bench.sent(Ended)
    assert solution.ended_s == pytest.approx(saved_s + 2, abs=0.55 / 60)
    assert all(abs(flip.shown_s - flip.due_s) < 0.001 for flip in solution.flips)
    assert bench.loads[-1] < solution.ended_s
    assert bench.sent(Began)[1].onset_s - solution.ended_s == pytest.approx(5 / 60)


@pytest.mark.parametrize("hz", [60, 144])
@pytest.mark.parametrize("gap_s", [0, 0.02, 0.04, 0.1, 0.2])
def test_the_blank_after_a_click_opens_the_next_trial_and_is_logged_as_it_was_seen(hz, gap_s):
    bench = Bench(hz)
    bench.play(photodiode="top-left")
    bench.run(0.55)
    bench.click()
    bench.run(0.001)
    blank_s = bench.seen[-1][0]
    bench.save()
    bench.run(gap_s)
    bench.play(photodiode="top-left", timeout_s=0.5)
    ready_s = bench.now + 3 * 0.005 + 0.002  # three loads, a reading of the colours and the drawing
    bench.run(1)
    onset_s = next(at_s for at_s, drawn in bench.seen if at_s > blank_s and drawn)
    earliest_s = blank_s + round(0.08 * hz) / hz
    assert earliest_s - 1e-9 <= onset_s <= max(earliest_s + 1e-9, ready_s + 1.2 / hz)
    blank, first = bench.sent(TrialResult)[1].flips[:2]
    assert (blank.shown_s, first.shown_s, first.due_s) == pytest.approx((blank_s, onset_s, onset_s), abs=0.001, rel=0)


@pytest.mark.parametrize("changes", [{"grey": 100}, {"photodiode": "top-left"}])
def test_a_blank_that_looks_different_starts_afresh(changes):
    bench = Bench()
    bench.play(timeout_s=0.2)
    bench.run(0.35)
    bench.save()
    sent_s = bench.now
    bench.play(**changes)
    bench.run(0.3)
    assert bench.sent(Began)[1].onset_s > sent_s + 5 / 60


def test_a_double_click_at_the_end_of_a_solution_does_not_answer_the_next_trial():
    bench = Bench()
    bench.play(timeout_s=0.5, solution_s=1)
    bench.run(1)
    bench.play()
    bench.save()
    for pause_s in (0.95, 0.25):
        bench.run(pause_s)
        bench.click()
    assert (len(bench.sent(Began)), bench.endings()) == (2, [("timeout", "")])


@pytest.mark.parametrize(("after_s", "first"), [(0.05, ("unshown", "stopped")), (0.3, ("stopped", ""))])
def test_escape_stops_the_trial_and_drops_the_next(after_s, first):
    bench = Bench()
    bench.play()
    bench.run(after_s)
    bench.play()
    bench.escape()
    assert bench.endings() == [first, ("unshown", "stopped")]


@pytest.mark.parametrize("saved_first", [True, False])
def test_escape_after_the_search_is_reported_with_the_solution(saved_first):
    bench = Bench()
    bench.play(timeout_s=0.5, solution_s=5)
    bench.run(1)
    for act in (bench.save, bench.escape) if saved_first else (bench.escape, bench.save):
        act()
        bench.run(0.3)
    (solution,) = bench.sent(Ended)
    assert (solution.stopped, len(solution.flips) > 1) == (True, saved_first)


@pytest.mark.parametrize(("gap_s", "endings"), [(0.1, [("unshown", "stopped")]), (2, [])])
def test_escape_between_two_trials_stops_the_second(gap_s, endings):
    bench = Bench()
    bench.escape()
    bench.run(gap_s)
    bench.play()
    assert bench.endings() == endings


@pytest.mark.parametrize(
    ("changes", "reason"),
    [({"width": 801}, "too large"), ({"image_ms": 100}, "flashes"), ({"first": "missing"}, "could not be loaded")],
)
def test_a_trial_that_cannot_be_shown_is_refused_and_the_next_runs(changes, reason):
    bench = Bench()
    bench.play(**changes)
    bench.run(0.1)
    following = bench.play(image_ms=100, allow_fast_flicker=True)
    bench.run(0.3)
    ((ending, detail),) = bench.endings()
    assert ending == "unshown" and reason in detail
    assert [began.trial_id for began in bench.sent(Began)] == [following.id]


@pytest.mark.parametrize("hz", [59.94, 60, 85, 100, 144])
def test_rounding_never_speeds_the_flicker_past_three_flashes(hz):
    bench = Bench(hz)
    bench.play(image_ms=254, blank_ms=80, timeout_s=2)
    bench.run(3)
    (result,) = bench.sent(TrialResult)
    assert hz / (result.flips[1].refreshes + result.flips[2].refreshes) <= 3


def test_only_trouble_that_overlaps_the_trial_is_an_incident():
    bench = Bench()
    for kind, present in [("hidden", True), ("hidden", False), ("focus_lost", True)]:
        bench.presenter.sense(TroubleChange(bench.now, kind, present))
    bench.play(timeout_s=1)
    bench.run(2)
    (result,) = bench.sent(TrialResult)
    (incident,) = result.incidents
    assert (incident.kind, incident.time_s) == ("focus_lost", result.flips[0].shown_s)
    assert incident.time_s + incident.duration_s == pytest.approx(result.ended_s)


def test_a_screen_is_replaced_times_out_or_is_stopped():
    bench = Bench()
    bench.show()
    bench.run(0.1)
    timed = bench.show(timeout_s=1, answerable=False)
    bench.run(0.6)
    bench.click()
    bench.run(0.6)
    closed = bench.show(answerable=False)
    bench.run(0.1)
    bench.escape()
    bench.run(1)
    assert bench.reports == [Answered(screen_id=timed.id, how="timeout"), Answered(screen_id=closed.id, how="stopped")]
    assert [bool(drawn) for _, drawn in bench.seen] == [True, True, True, False]


def test_quit_lets_the_running_trial_finish():
    bench = Bench()
    bench.play(timeout_s=1)
    bench.run(0.3)
    bench.play()
    bench.presenter.receive(Quit())
    bench.run(2)
    assert bench.endings() == [("unshown", "aborted"), ("timeout", "")] and not bench.presenter.finished
    bench.save()
    assert bench.presenter.finished


def test_termination_does_not_wait_for_ever_on_a_result_that_is_never_saved():
    bench = Bench()
    bench.play()
    bench.run(0.3)
    bench.presenter.sense(Notice("terminated"))
    bench.run(4)
    assert not bench.presenter.finished
    bench.run(2)
    assert bench.presenter.finished
