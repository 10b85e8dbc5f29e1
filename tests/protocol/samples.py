"""Messages for tests to send."""

import uuid

from flickerlab.protocol.messages import Click, Flip, Overlay, Picture, Screen, StationInfo, Trial, TrialResult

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
    fields = {
        "id": new_id(),
        "first": FIRST.digest,
        "second": SECOND.digest,
        "outline": Overlay(digest=OUTLINE.digest, x=0, y=0),
        "image_ms": 300.0,
        "blank_ms": 50.0,
        "timeout_s": 30.0,
        "solution_s": 0.0,
        "grey": 128,
    }
    return Trial(**fields | changes)


def screen(**fields):
    return Screen(id=new_id(), **fields)


def clicked(trial_id, time_s=11.5):
    flips = (Flip(phase="blank", due_s=10.0, shown_s=10.0), Flip(phase="first", due_s=10.08, shown_s=10.0801))
    return TrialResult(trial_id=trial_id, ending="click", flips=flips, click=Click(time_s=time_s, x=3, y=4))
