"""Trials of paradigms that the display has never heard of."""

from flickerlab.protocol.messages import Accept, Image, LastImages, Overlay, Stage, Step, Trial
from tests.display.window.driver import FIRST, OUTLINE, SECOND
from tests.protocol.samples import new_id

A, B = Image(digest=FIRST), Image(digest=SECOND)
CLICK = (Accept(input="click"),)
SPLASHES = tuple(Overlay(digest=OUTLINE, x=x, y=y) for x, y in ((10, 10), (150, 20), (80, 60)))


def step(phase, duration_ms=None, *layers):
    return Step(phase=phase, duration_ms=duration_ms, layers=layers)


def timeline(*stages, **more):
    return Trial(id=new_id(), stages=stages, background=(128, 128, 128), **more)


def one_shot(look_ms=500):
    look = step("fixation", look_ms, SPLASHES[2]), step("before", look_ms, A), step("gap", 100)
    yes_or_no = Accept(input="y"), Accept(input="0")
    return timeline(
        Stage(name="look", steps=look, then="answer"),
        Stage(name="answer", steps=(step("after", None, B),), accepts=yes_or_no, timeout_s=60),
    )


def mudsplash(splash_ms=100):
    steps = (
        step("a", 600, A),
        step("mud", splash_ms, B, *SPLASHES),
        step("b", 600, B),
        step("mud", splash_ms, A, *SPLASHES),
    )
    return timeline(Stage(name="search", steps=steps, repeat=True, accepts=CLICK, timeout_s=60))


def gradual(fade_ms=1000):
    steps = step("fade", fade_ms, A, Image(digest=SECOND, opacity=0, fade_to=1)), step("after", None, B)
    return timeline(Stage(name="search", steps=steps, accepts=CLICK, timeout_s=60))


def key_then_click(image_ms=300):
    steps = step("a", image_ms, A), step("gap", 100), step("b", image_ms, B), step("gap", 100)
    space = (Accept(input="space", then="locate"),)
    return timeline(
        Stage(name="search", steps=steps, repeat=True, accepts=space, timeout_s=60),
        Stage(name="locate", steps=(step("still", None, LastImages()),), accepts=CLICK, timeout_s=60),
    )
