import pytest
from hypothesis import given
from hypothesis import strategies as st

from flickerlab.protocol.flashes import flash_rate
from flickerlab.protocol.messages import Accept, Image, Stage
from tests.display import timelines
from tests.display.timelines import CLICK, A, B, step, timeline
from tests.protocol.samples import trial

STILL = (step("a", 100, A),)


@given(st.floats(10, 2000), st.floats(5, 2000), st.floats(0, 10))
def test_a_flicker_flashes_once_for_each_picture(image_ms, blank_ms, solution_s):
    flicker = trial(image_ms=image_ms, blank_ms=blank_ms, solution_s=solution_s)
    assert flash_rate(flicker) == pytest.approx(1000 / (image_ms + blank_ms))


def test_a_single_change_is_no_flash_and_a_repeated_picture_no_change():
    assert flash_rate(timelines.one_shot(20)) == flash_rate(timelines.gradual()) == 0
    steps = step("a", 100, A), step("a", 100, A), step("b", 100, B), step("b", 100, B)
    assert flash_rate(timeline(Stage(name="s", steps=steps, repeat=True, timeout_s=9))) == pytest.approx(2.5)


def test_fast_flashes_cannot_hide_in_a_slow_cycle_a_fade_or_short_stages():
    burst = (step("a", 50, A), step("gap", 50)) * 3 + (step("b", 9000, B),)
    saw = (step("fade", 50, Image(digest=A.digest, opacity=0, fade_to=1)),)
    for steps in (burst, saw):
        assert flash_rate(timeline(Stage(name="s", steps=steps, repeat=True, timeout_s=60))) == pytest.approx(10)
    stages = [
        Stage(name=str(n), steps=(step("x", 9000, (A, B)[n % 2]),), timeout_s=0.05, then=str(n + 1) if n < 7 else None)
        for n in range(8)
    ]
    assert flash_rate(timeline(*stages)) == pytest.approx(10)


@pytest.mark.parametrize(
    ("stages", "words"),
    [
        ([{"repeat": True}], "never end"),
        ([{"steps": (step("a", None, A),)}], "never end"),
        ([{"then": "s"}], "later stages"),
        ([{"accepts": (Accept(input="f", then="nowhere"),)}], "later stages"),
        ([{}, {}], "name of its own"),
        ([{"feedback": True}], "after the other"),
        ([{}, {"name": "t", "feedback": True, "accepts": CLICK}], "no input"),
    ],
)
def test_a_timeline_that_makes_no_sense_is_refused(stages, words):
    with pytest.raises(ValueError, match=words):
        timeline(*(Stage(**{"name": "s", "steps": STILL} | fields) for fields in stages))
