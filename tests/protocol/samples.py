"""Messages for tests to send."""

import uuid
from types import SimpleNamespace

from flickerlab.controller.paradigms import flicker
from flickerlab.controller.paradigms.plan import TrialPlan
from flickerlab.protocol.messages import Flip, Overlay, Picture, Response, Screen, StationInfo, TrialResult

INFO = StationInfo(
    name="bench",
    site="",
    monitor="none",
    width_px=320,
    height_px=240,
    px_per_cm=40.0,
    viewing_distance_cm=50.0,
    fullscreen=True,
    refresh_hz=60.0,
    vsync_locked=True,
    vsync_detail="",
    simulated=True,
    software="",
)


def new_id():
    return uuid.uuid4().hex


def flat(colour, width=64, height=48):
    return Picture.of(bytes(colour) * (width * height), width=width, height=height)


RED, BLUE = (200, 0, 0), (0, 0, 200)
FIRST, SECOND = flat(RED), flat(BLUE)
OUTLINE = Picture.of(bytes([0, 255, 0, 255]) * 16, width=4, height=4, mode="RGBA")
PICTURES = (FIRST, SECOND, OUTLINE)


def trial(**changes):
    """A flicker. `changes` are fields of its plan or settings, which nothing checks."""
    plan = {
        "id": new_id(),
        "first": FIRST.digest,
        "second": SECOND.digest,
        "outline": Overlay(digest=OUTLINE.digest, x=0, y=0),
        "backdrop": None,
        "banner": "",
    }
    plan = {name: changes.pop(name, usual) for name, usual in plan.items()}
    settings = {"image_ms": 300.0, "blank_ms": 50.0, "timeout_s": 30.0, "solution_s": 0.0, "grey": 128}
    settings |= {"photodiode": "none", "allow_fast_flicker": False}
    assert changes.keys() <= settings.keys()
    return flicker.timeline(TrialPlan(settings=SimpleNamespace(**settings | changes), **plan))


def screen(**fields):
    return Screen(id=new_id(), **fields)


def clicked(trial_id, time_s=11.5):
    flips = (Flip(phase="blank", due_s=10.0, shown_s=10.0), Flip(phase="first", due_s=10.08, shown_s=10.0801))
    click = Response(input="click", time_s=time_s, x=3, y=4)
    return TrialResult(trial_id=trial_id, ending="click", flips=flips, responses=(click,))
