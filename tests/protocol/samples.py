"""Messages for tests to send."""

import uuid

import numpy as np
from msgspec.structs import replace

from flickerlab.controller.paradigms.plan import TrialPlan
from flickerlab.controller.paradigms.settings import TrialSettings
from flickerlab.controller.paradigms.timeline import Framing, timeline
from flickerlab.model.region import Region
from flickerlab.protocol.messages import Flip, Image, Overlay, Picture, Response, Screen, StationInfo, TrialResult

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


def trial(*, id=None, first=FIRST.digest, second=SECOND.digest, outline=None, backdrop=None, banner="", **changes):
    """A flicker. `changes` are its settings, which nothing checks."""
    settings = TrialSettings(**{"image_ms": 300.0, "blank_ms": 50.0, "timeout_s": 30.0, "solution_s": 0.0} | changes)
    plan = TrialPlan(
        id=id or new_id(),
        settings=replace(settings, timeout_s=3600).recorded,
        first=Image(digest=first),
        second=Image(digest=second),
        region=Region.from_mask(np.ones((48, 64))),
        px_per_deg=10,
    )
    made = timeline(plan, Framing(outline=outline or Overlay(digest=OUTLINE.digest, x=0, y=0), banner=banner))
    stages = (replace(each, timeout_s=settings.timeout_s) if each.name == "search" else each for each in made.stages)
    return replace(made, stages=tuple(stages), background=backdrop or made.background)


def screen(**fields):
    return Screen(id=new_id(), **fields)


def clicked(trial_id, time_s=11.5):
    flips = (Flip(phase="blank", due_s=10.0, shown_s=10.0), Flip(phase="first", due_s=10.08, shown_s=10.0801))
    click = Response(input="click", time_s=time_s, x=3, y=4)
    return TrialResult(trial_id=trial_id, ending="click", flips=flips, responses=(click,))
