"""The director, the trial and the flicker on a simulated clock and screen."""

import itertools
import math
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flickerlab.display.handoff import Pixels, Play, Quit, Saved, Show
from flickerlab.display.window.cadence import Cadence
from flickerlab.display.window.colour_path import ColourPath
from flickerlab.display.window.director import Director
from flickerlab.display.window.frames import Frame, Placed, Texture
from flickerlab.display.window.inputs import Condition, Key, Notice, Press
from flickerlab.display.window.loop import LONGEST_SLEEP_S
from flickerlab.protocol.messages import Abort, Answered, Began, SolutionShown, TrialResult
from tests.display.window.driver import make_screen, make_trial

USUAL, WARM, OTHER_MONITOR = ColourPath("a", "linear"), ColourPath("a", "warm"), ColourPath("b", "linear")


class Bench:
    """A stage that knows when each picture truly appeared, and a loop that can be held up."""

    size = (800, 600)

    def __init__(self, hz=60, locked=True, rate_error=0.0, delay=lambda: 0.0):
        self.hz, self.locked, self.delay, self.reading_delay = hz, locked, delay, delay
        self.now, self.reports, self.seen, self.textures, self.loads = 100.0, [], [], {}, []
        self.colours_at = lambda time_s: USUAL
        self._numbers = itertools.count()
        self.director = Director(
            self,
            Cadence(hz * (1 + rate_error), "locked" if locked else "not_blocking", ""),
            lambda: self.now,
            self.reports.append,
            self.read_colours,
        )

    def read_colours(self):
        self.now += 0.001
        return self.colours_at(self.now)

    def load(self, pixels):
        if pixels.path.name == "missing":
            raise FileNotFoundError(pixels.path)
        self.now += 0.005
        self.loads.append(self.now)
        texture = Texture(next(self._numbers), pixels.width, pixels.height)
        self.textures[texture] = pixels.path
        return texture

    def release(self, texture):
        del self.textures[texture]

    def draw(self, frame: Frame):
        self.now += 0.001
        self._drawn = [self.textures[layer.texture] for layer in frame.layers if isinstance(layer, Placed)]

    def flip(self):
        self.now = (math.floor(self.now * self.hz) + 1) / self.hz if self.locked else self.now + 0.001
        self.seen.append((self.now, self._drawn))
        self._drawn = None  # a swap leaves the back buffer undefined
        self.now += 0.0003 + self.reading_delay()
        return self.now

    def centre_pointer(self):
        pass

    def run(self, seconds):
        end_s = self.now + seconds
        while self.now < end_s and not self.director.finished:
            wake_s = self.director.step(self.now)
            if wake_s > self.now:
                self.now = max(self.now, min(wake_s, end_s, self.now + LONGEST_SLEEP_S)) + self.delay()

    def play(self, first="first", width=200, colours=None, **changes):
        trial = make_trial(**changes)
        pictures = [Pixels(Path(trial.id, name), width, 100, "RGB") for name in (first, "second", "outline")]
        self.director.receive(Play(trial, *pictures, None, colours))
        return trial

    def show(self, **changes):
        screen = make_screen(**changes)
        self.director.receive(Show(screen, Pixels(Path(screen.id, "page"), *self.size, "RGB"), ()))
        return screen

    def click(self, at_s=None):
        self.director.sense(Press(at_s or self.now, 400, 300, "event"))

    def escape(self):
        self.director.sense(Key(self.now, "escape"))

    def save(self):
        for result in self.sent(TrialResult):
            self.director.receive(Saved(result.trial_id))

    def sent(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]

    def endings(self):
        return [(result.ending, result.detail) for result in self.sent(TrialResult)]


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
    assert (result.ending, result.image_refreshes, result.blank_refreshes) == ("timeout", image, blank)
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
    true_s = [at_s for at_s, _ in bench.seen[:-1]]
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
                bench.director.receive(Abort(trial_id=generator.choice(trials).id))
            case "freeze":
                bench.now += pause_s
            case "expose":
                bench.director.sense(Notice("exposed"))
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
    assert [solution.trial_id for solution in bench.sent(SolutionShown)] == solved
    onsets_s = {began.trial_id: began.onset_s for began in bench.sent(Began)}
    for trial_id, result in results.items():
        frames = [(at_s, drawn) for at_s, drawn in bench.seen if drawn and drawn[0].parent.name == trial_id]
        assert (result.ending == "unshown") == (not frames) == (trial_id not in onsets_s)
        assert all(at_s > saved_s[trial_id] for at_s, drawn in frames if len(drawn) == 2)
        logged = [flip.phase for flip in result.flips if flip.phase != "blank"]
        assert logged == [drawn[0].name for _, drawn in frames if len(drawn) == 1]
        if result.click:
            assert 0 <= result.click.time_s - onsets_s[trial_id] < 2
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
    bench.play()
    bench.run(1)
    assert len(bench.loads) <= 6 and bench.loads[3] > bench.sent(TrialResult)[0].ended_s
    bench.save()
    saved_s = bench.now
    bench.run(2.5)
    (solution,) = bench.sent(SolutionShown)
    assert solution.ended_s == pytest.approx(saved_s + 2)
    assert all(abs(flip.shown_s - flip.due_s) < 0.001 for flip in solution.flips)
    assert bench.loads[-1] < solution.ended_s
    assert bench.sent(Began)[1].onset_s - solution.ended_s < (5 + 1.1) / 60


def test_a_double_click_at_the_end_of_a_solution_does_not_answer_the_next_trial():
    bench = Bench()
    bench.play(timeout_s=0.5, solution_s=1)
    bench.play()
    bench.run(1)
    bench.save()
    for pause_s in (0.95, 0.25):
        bench.run(pause_s)
        bench.click()
    assert (len(bench.sent(Began)), bench.endings()) == (2, [("timeout", "")])


@pytest.mark.parametrize(("after_s", "first"), [(0.05, ("unshown", "stopped")), (0.3, ("stopped", ""))])
def test_escape_stops_the_trial_and_drops_those_queued(after_s, first):
    bench = Bench()
    bench.play()
    bench.play()
    bench.run(after_s)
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
    (solution,) = bench.sent(SolutionShown)
    assert (solution.stopped, bool(solution.flips)) == (True, saved_first)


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
    following = bench.play(image_ms=100, allow_fast_flicker=True)
    bench.run(0.3)
    ((ending, detail),) = bench.endings()
    assert ending == "unshown" and reason in detail
    assert [began.trial_id for began in bench.sent(Began)] == [following.id]


@pytest.mark.parametrize("hz", [59.94, 60, 85, 100, 144])
def test_rounding_never_speeds_the_flicker_past_three_flashes(hz):
    bench = Bench(hz)
    bench.play(image_ms=254, blank_ms=80, timeout_s=0.1)
    bench.run(1)
    (result,) = bench.sent(TrialResult)
    assert hz / (result.image_refreshes + result.blank_refreshes) <= 3


def test_only_trouble_that_overlaps_the_trial_is_an_incident():
    bench = Bench()
    for kind, present in [("hidden", True), ("hidden", False), ("focus_lost", True)]:
        bench.director.sense(Condition(bench.now, kind, present))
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
    bench.play()
    bench.run(0.3)
    bench.director.receive(Quit())
    bench.run(2)
    assert bench.endings() == [("unshown", "aborted"), ("timeout", "")] and not bench.director.finished
    bench.save()
    assert bench.director.finished


def test_termination_does_not_wait_for_ever_on_a_result_that_is_never_saved():
    bench = Bench()
    bench.play()
    bench.run(0.3)
    bench.director.sense(Notice("terminated"))
    bench.run(4)
    assert not bench.director.finished
    bench.run(2)
    assert bench.director.finished
