"""What a controller asks of a display, and what the display reports.

Times are seconds on the station's monotonic clock. Pixels count from the top left.
"""

import hashlib
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct

MAX_SIDE_PX = 8192
MAX_FLASHES_PER_S = 3

Id = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Side = Annotated[int, Meta(ge=1, le=MAX_SIDE_PX)]
Level = Annotated[int, Meta(ge=0, le=255)]
Text = Annotated[str, Meta(max_length=10_000)]
Corner = Literal["none", "top-left", "top-right", "bottom-left", "bottom-right"]


class Record(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of a message."""


class Message(Record, frozen=True, kw_only=True, tag=True):
    """A whole message, tagged with its class's name."""


def flashes_per_s(image_ms: float, blank_ms: float) -> float:
    """A flash is a pair of opposing changes in luminance: one picture and one blank."""
    return 1000 / (image_ms + blank_ms)


class Picture(Record, frozen=True, kw_only=True):
    """Eight-bit pixels, top row first, named by their content."""

    digest: Digest
    width: Side
    height: Side
    mode: Literal["RGB", "RGBA"]
    pixels: bytes

    @classmethod
    def of(cls, pixels: bytes, *, width: int, height: int, mode: Literal["RGB", "RGBA"] = "RGB") -> Self:
        digest = hashlib.sha256(f"{mode} {width} {height}\n".encode())
        digest.update(pixels)
        return cls(digest=digest.hexdigest(), width=width, height=height, mode=mode, pixels=pixels)


# Commands. The display takes trials and screens in order: one sent during a trial follows that trial's solution,
# and one sent while a screen is up replaces it.


class Overlay(Record, frozen=True, kw_only=True):
    """An RGBA picture, and where its top left corner lies in the trial's pictures (it may lie outside them)."""

    digest: Digest
    x: int
    y: int


class Trial(Message, frozen=True, kw_only=True):
    """A whole trial: a blank, the flicker until a click or the timeout, then the solution."""

    id: Id
    first: Digest
    second: Digest
    outline: Overlay
    image_ms: Annotated[float, Meta(gt=0, le=60_000)]
    blank_ms: Annotated[float, Meta(gt=0, le=60_000)]
    timeout_s: Annotated[float, Meta(gt=0, le=3600)]
    solution_s: Annotated[float, Meta(ge=0, le=600)]
    grey: Level
    photodiode: Corner = "none"
    allow_fast_flicker: bool = False
    banner: Text = ""  # marks a pilot or demo on screen, clear of the picture where there is room
    backdrop: tuple[Level, Level, Level] | None = None  # `grey` as corrected for this monitor


class Button(Record, frozen=True, kw_only=True):
    value: Text
    label: Text


class Screen(Message, frozen=True, kw_only=True):
    """A still page. Without buttons, Space or a click anywhere answers it."""

    id: Id
    title: Text = ""
    body: Text = ""  # a blank line starts a paragraph
    notice: Text = ""  # set apart, as a warning
    hint: Text = ""  # how to go on
    buttons: Annotated[tuple[Button, ...], Meta(max_length=24)] = ()
    columns: Annotated[int, Meta(ge=0, le=8)] = 0  # of the buttons' grid; 0 leaves it to the display
    progress: Annotated[float, Meta(ge=0, le=1)] | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    answerable: bool = True  # false for a page that only the controller ends; Escape still answers it
    grey: Level = 128
    banner: Text = ""


class Abort(Message, frozen=True, kw_only=True):
    """End this trial now, without its solution, or drop it if it still waits. Its result follows either way."""

    trial_id: Id


class Standby(Message, frozen=True, kw_only=True):
    """The page to show, in the study's words, while the controller is out of reach."""

    screen: Screen


Command = Trial | Screen | Abort | Standby


# Reports.


class StationInfo(Record, frozen=True, kw_only=True):
    """A station as its display last measured it."""

    name: str
    site: str
    monitor: str
    width_px: int  # of the drawable area
    height_px: int
    px_per_cm: float
    viewing_distance_cm: float
    fullscreen: bool
    refresh_hz: float  # measured; nominal where swaps are not locked
    vsync_locked: bool
    vsync_detail: str  # what was measured and, if swaps are not locked, how to fix it
    simulated: bool  # a virtual screen
    software: str


class Flip(Record, frozen=True, kw_only=True):
    phase: Literal["blank", "first", "second"]
    due_s: float
    shown_s: float


class Click(Record, frozen=True, kw_only=True):
    time_s: float
    x: int  # in the picture's pixels; outside it for a click on the margin
    y: int
    clock: Literal["event", "dispatch"] = "event"  # the X event's own time, or when the window saw it


class Incident(Record, frozen=True, kw_only=True):
    kind: Literal["focus_lost", "hidden", "resized", "stall", "colours_changed"]
    time_s: float
    duration_s: float = 0.0


class Began(Message, frozen=True, kw_only=True):
    """The first picture is up."""

    trial_id: Id
    onset_s: float


class TrialResult(Message, frozen=True, kw_only=True):
    """The raw facts of one trial. The display keeps it until it is acknowledged.

    `stopped` is the participant's Escape and `aborted` anyone else's stop. `unshown` is the display's word that no
    picture of the trial ever appeared; `interrupted` that it died with the trial in hand and cannot say.
    """

    trial_id: Id
    ending: Literal["click", "timeout", "stopped", "aborted", "unshown", "interrupted"]
    detail: str = ""  # why, if the display refused the trial
    refresh_hz: float = 0.0
    image_refreshes: int = 0
    blank_refreshes: int = 0
    flips: tuple[Flip, ...] = ()  # from the blank before the first picture
    click: Click | None = None
    ended_s: float = 0.0
    incidents: tuple[Incident, ...] = ()


class SolutionShown(Message, frozen=True, kw_only=True):
    """The flips after a result was saved. `stopped` says that the participant pressed Escape meanwhile."""

    trial_id: Id
    flips: tuple[Flip, ...]
    ended_s: float
    stopped: bool = False


class Answered(Message, frozen=True, kw_only=True):
    screen_id: Id
    how: Literal["continued", "button", "stopped", "timeout"]
    value: Text = ""


Report = Began | TrialResult | SolutionShown | Answered
