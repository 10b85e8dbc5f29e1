"""Timelines other than the flicker's: exactly on a simulated clock, and then in a real window."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from flickerlab.display.agent.markers import markers_of
from flickerlab.display.window.inputs import Key
from flickerlab.protocol.messages import Accept, Began, Ended, Overlay, Stage, TrialResult
from tests.display import timelines
from tests.display.timelines import A, B, step, timeline
from tests.display.window.bench import Bench
from tests.display.window.driver import OUTLINE, flat, open_window
from tests.display.window.test_window import HEIGHT, WIDTH, laid, noise, sees
from tests.rig.screen import rig
from tests.waiting import until


def started(trial, seconds, hz=60):
    bench = Bench(hz)
    bench.play(trial=trial)
    bench.run(seconds)
    return bench


def press(bench, name, at_s=None):
    bench.presenter.sense(Key(at_s or bench.now, name))


def watched(bench):
    """What was on screen, and for how many refreshes."""
    return [
        ([path.name for path in drawn], round((until_s - from_s) * bench.hz))
        for (from_s, drawn), (until_s, _) in pairwise(bench.seen)
    ]


@pytest.mark.parametrize(("hz", "look", "gap"), [(60, 30, 6), (144, 72, 14)])
def test_one_shot(hz, look, gap):
    bench = started(timelines.one_shot(), 0.7, hz)
    press(bench, "y")  # too early
    bench.run(1)
    press(bench, "x")
    bench.click()
    press(bench, "0")
    (result,), (began,) = bench.sent(TrialResult), bench.sent(Began)
    assert watched(bench) == [(["outline"], look), (["first"], look), ([], gap)]
    assert (result.ending, [(each.input, each.stage) for each in result.responses]) == ("key", [("0", "answer")])
    assert [flip.refreshes for flip in result.flips] == [look, look, gap, 0]
    assert (began.phase, began.onset_s) == ("before", result.flips[1].shown_s)
    assert [each.event for each in markers_of(result)] == ["fixation", "before", "gap", "after", "key", "trial_end"]


def test_a_stop_at_the_fixation_mark_spends_no_look():
    bench = started(timelines.one_shot(), 0.3)
    bench.escape()
    assert bench.endings() == [("unshown", "stopped")]


@pytest.mark.parametrize("hz", [60, 144])
def test_a_gradual_change_moves_at_every_refresh_and_has_one_marker(hz):
    bench = started(timelines.gradual(), 1.5, hz)
    bench.click()
    (result,) = bench.sent(TrialResult)
    assert watched(bench) == [(["first", "second"], 1)] * hz
    assert bench.opacities[:hz] == pytest.approx(np.arange(hz) / hz)
    assert [flip.phase for flip in result.flips] == ["fade"] * hz + ["after"]
    assert [each.event for each in markers_of(result)] == ["fade", "after", "click", "trial_end"]


@pytest.mark.parametrize(("after_s", "still"), [(0.2, "first"), (0.37, "first"), (0.6, "second")])
def test_a_key_stills_the_last_picture_and_a_click_then_locates(after_s, still):
    bench = started(timelines.key_then_click(), after_s)
    pressed_s = bench.now
    press(bench, "space")
    press(bench, "space", pressed_s + 0.001)
    bench.run(2)
    bench.click()
    (result,) = bench.sent(TrialResult)
    assert [path.name for path in bench.seen[-1][1]] == [still] and bench.seen[-1][0] < pressed_s + 0.02
    assert [(each.input, each.time_s) for each in result.responses] == [
        ("space", pressed_s),
        ("click", bench.now - 0.001),
    ]
    assert result.flips[-2].refreshes == 0  # so that the phase which the key cut is not called mistimed


def test_a_key_that_is_read_after_its_stage_has_gone_still_counts():
    look = Stage(name="look", steps=(step("a", 500, A),), accepts=(Accept(input="f"),), then="wait")
    bench = started(timeline(look, Stage(name="wait", steps=(step("b", 5000, B),))), 0.7)
    press(bench, "f", bench.sent(Began)[0].onset_s + 0.49)
    assert [each.stage for each in bench.sent(TrialResult)[0].responses] == ["look"]


def test_feedback_that_opens_with_a_picture_waits_for_the_save():
    look = Stage(name="look", steps=(step("a", 500, A),), then="reveal")
    bench = started(timeline(look, Stage(name="reveal", steps=(step("b", 200, B),), feedback=True)), 2)
    assert bench.endings() == [("finished", "")] and watched(bench) == [(["first"], 30)]
    bench.save()
    bench.run(0.3)
    assert watched(bench)[-1] == (["second"], 12)
    assert [flip.phase for flip in bench.sent(Ended)[0].flips] == ["blank", "b", "blank"]


STEPS = st.lists(st.tuples(st.sampled_from([20, 50, 130]), st.sampled_from([(), (A,), (B,)])), min_size=1, max_size=4)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.sampled_from([60, 144]), st.lists(st.tuples(STEPS, st.sampled_from([None, 0.1, 0.4])), min_size=1, max_size=4)
)
def test_any_timeline_is_shown_as_its_log_says_and_keeps_its_timeouts(hz, drafts):
    stages = [
        Stage(
            name=str(number),
            steps=tuple(step("x", ms, *layers) for ms, layers in steps),
            repeat=bool(timeout_s),
            timeout_s=timeout_s,
            then=str(number + 1) if number + 1 < len(drafts) else None,
        )
        for number, (steps, timeout_s) in enumerate(drafts)
    ]
    bench = started(timeline(*stages, allow_fast_flashes=True), 3, hz)
    (result,) = bench.sent(TrialResult)
    assert [refreshes for _, refreshes in watched(bench)] == [flip.refreshes for flip in result.flips]
    for stage in stages:
        planned = [flip.refreshes for flip in result.flips if flip.stage == stage.name]
        if stage.repeat:
            assert sum(planned) == round(stage.timeout_s * hz)
        else:
            assert planned == [round(each.duration_ms * hz / 1000) for each in stage.steps]


def test_the_display_and_the_protocol_name_no_paradigm():
    root = Path(__file__).parents[3]
    for path in (*root.glob("display/**/*.py"), *root.glob("protocol/*.py")):
        assert not re.findall(r"""["'.](?:first|second)\b|\bsolution\b|flicker(?!lab)""", path.read_text(), re.I), path


def test_other_paradigms_in_a_real_window(tmp_path):
    a, b, mark = noise(1, 200, 100), noise(2, 200, 100), np.dstack([flat(0, 20, 20), flat(255, 20, 20, 1)])
    left, top = 300, 250
    with rig(width=WIDTH, height=HEIGHT) as screen, open_window(screen, tmp_path) as window:

        def inputs():
            return [each.input for each in window.finish().responses]

        window.begin(a, b, mark, trial=timelines.one_shot(200))
        sees(screen, laid((b, left, top)))
        window.probe()
        screen.press("0")
        assert inputs() == ["0"]

        keypad = Stage(name="s", steps=(step("a", None, A),), accepts=(Accept(input="num_1"),), timeout_s=60)
        window.begin(a, b, trial=timeline(keypad))
        window.keeps_quiet(beats=2)
        screen.press("KP_End")  # the keypad's 1, with Num Lock off
        assert inputs() == ["num_1"]

        window.begin(a, b, mark, trial=timelines.mudsplash(400))
        sees(screen, laid((b, left, top), *((mark[..., :3], left + at.x, top + at.y) for at in timelines.SPLASHES)))
        screen.click(left, top)
        assert inputs() == ["click"]

        with screen.photodiode(left + 5, top + 5) as diode:
            window.begin(flat(40), flat(220), trial=timelines.gradual(500))
            diode.wait_for((220, 220, 220))
        levels = [change.colour[0] for change in diode.changes]
        assert len(levels) > 15 and levels == sorted(levels) and {(level - 40 + 1) % 6 for level in levels} <= {0, 1, 2}
        window.probe()
        screen.click(left, top)
        assert inputs() == ["click"]

        odd, half = noise(3, 301, 201), replace(B, opacity=0.5, part=(40, 30, 220, 140))
        other, blended = odd.copy(), odd.astype(float)
        other[:50] ^= 128
        blended[30:50, 40:220] = (blended[30:50, 40:220] + other[30:50, 40:220]) / 2
        held = Stage(name="s", steps=(step("a", None, A, half),), accepts=timelines.CLICK, timeout_s=60)
        window.begin(odd, other, trial=timeline(held))
        until(lambda: np.abs(screen.screenshot()[199:400, 249:550] - blended).max() <= 1.5)  # no pixel is a neighbour's
        window.keeps_quiet(beats=2)
        screen.click(left, top)
        assert inputs() == ["click"]

        window.begin(a, b, mark, trial=timelines.key_then_click(60_000))
        screen.press("space")
        window.keeps_quiet(beats=2)
        sees(screen, laid((a, left, top)))
        screen.click(left, top)
        assert inputs() == ["space", "click"]

        until_hit = Accept(input="click", within=Overlay(digest=OUTLINE, x=50, y=50)), Accept(input="click", ends=False)
        mark[0, 0, 3] = 0
        window.begin(
            a, b, mark, trial=timeline(Stage(name="s", steps=(step("a", None, A),), accepts=until_hit, timeout_s=60))
        )
        window.keeps_quiet(beats=3)  # the last burst is over
        for x in (49, 50, 70, 69):
            screen.click(left + x, top + 50)
        assert [each.x for each in window.finish().responses] == [49, 50, 70, 69]
