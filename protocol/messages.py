"""What a controller asks of a display, and what the display reports.

Times are seconds on the station's monotonic clock. Pixels count from the top left.
"""

import hashlib
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct

MAX_SIDE_PX = 8192
MAX_FLASHES_PER_S = 3
MAX_GAZE_CHANNELS = 256

Id = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Side = Annotated[int, Meta(ge=1, le=MAX_SIDE_PX)]
Level = Annotated[int, Meta(ge=0, le=255)]
Text = Annotated[str, Meta(max_length=10_000)]
Label = Annotated[str, Meta(min_length=1, max_length=16)]
Name = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,100}\Z")]  # of a station or a controller
Opacity = Annotated[float, Meta(ge=0, le=1)]
Offset = Annotated[int, Meta(ge=-2 * MAX_SIDE_PX, le=2 * MAX_SIDE_PX)]
Png = Annotated[bytes, Meta(max_length=8_000_000)]  # empty for none; one that cannot be read is left out
Colour = tuple[Level, Level, Level]
TrialEnding = Literal["click", "key", "timeout", "finished", "stopped", "aborted", "unshown", "interrupted"]
Corner = Literal["none", "top-left", "top-right", "bottom-left", "bottom-right"]
FlipClock = Literal["driver", "return"]  # the time that the driver gives a flip, or when the swap returned
SwapKind = Literal["flip", "copy", "unknown"]


class Record(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of a message."""


class Message(Record, frozen=True, kw_only=True, tag=True):
    """A whole message, tagged with its class's name."""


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


def centred(size: tuple[int, int], window: tuple[int, int]) -> tuple[int, int]:
    """The top left of a picture as a display places it. An odd margin's spare pixel goes to the right and below."""
    return (window[0] - size[0]) // 2, (window[1] - size[1]) // 2


# Commands. The display takes trials and screens in order: one sent during a trial follows that trial's feedback,
# and one sent while a screen is up replaces it.


class Image(Record, frozen=True, kw_only=True, tag=True):
    """A centred RGB picture. A trial's images have one size, and its positions count from their top left corner."""

    digest: Digest
    opacity: Opacity = 1.0
    fade_to: Opacity | None = None  # the opacity then moves at every refresh, to reach this as the step ends
    part: tuple[Offset, Offset, Offset, Offset] | None = None  # left, top, right, bottom: a blend changes nothing else


class Overlay(Record, frozen=True, kw_only=True, tag=True):
    """An RGBA picture, and where its top left corner lies (it may lie outside the images)."""

    digest: Digest
    x: Offset
    y: Offset


class LastImages(Record, frozen=True, kw_only=True, tag=True):
    """The images that appeared last, held still. Those of a phase named `blank` do not count."""


Layer = Image | Overlay | LastImages


class Step(Record, frozen=True, kw_only=True):
    phase: Label  # its name in flips and markers
    duration_ms: Annotated[float, Meta(gt=0, le=3_600_000)] | None = None  # None: until its stage ends
    layers: Annotated[tuple[Layer, ...], Meta(max_length=32)] = ()  # the lowest first
    photodiode: Level = 0  # the patch's level

    @property
    def blank(self) -> bool:
        return not (self.layers or self.photodiode)

    @property
    def fades(self) -> bool:
        return any(isinstance(layer, Image) and layer.fade_to is not None for layer in self.layers)


class Accept(Record, frozen=True, kw_only=True):
    """An input that a stage records. Of several that match, the earliest counts."""

    input: Label  # "click", or a key such as "space", "f" or "1"
    within: Overlay | None = None  # only a click on a pixel of this that is not transparent; it is not drawn
    ends: bool = True
    then: Label | None = None


class Stage(Record, frozen=True, kw_only=True):
    """`then` names a later stage, or is None for the trial's end. Here it follows the last step or the timeout."""

    name: Label
    steps: Annotated[tuple[Step, ...], Meta(min_length=1, max_length=256)]
    repeat: bool = False
    accepts: Annotated[tuple[Accept, ...], Meta(max_length=32)] = ()
    timeout_s: Annotated[float, Meta(ge=0, le=3600)] | None = None
    then: Label | None = None
    feedback: bool = False  # it appears only once the result is on disk

    def __post_init__(self) -> None:
        if self.timeout_s is None and (self.repeat or not all(step.duration_ms for step in self.steps)):
            raise ValueError(f"stage {self.name} would never end, and needs a timeout")
        if any(step.fades and not step.duration_ms for step in self.steps):
            raise ValueError(f"a fade in stage {self.name} needs a duration")
        if self.feedback and self.accepts:
            raise ValueError(f"stage {self.name} comes after the result, and can accept no input")


class Trial(Message, frozen=True, kw_only=True):
    """A whole trial, as a timeline. It starts with the stage that is listed first."""

    id: Id
    stages: Annotated[tuple[Stage, ...], Meta(min_length=1, max_length=16)]
    background: Colour
    photodiode: Corner = "none"
    allow_fast_flashes: bool = False
    banner: Text = ""  # marks a pilot or demo on screen, clear of the picture where there is room
    labels: Annotated[dict[Label, Text], Meta(max_length=16)] = {}  # for the markers, such as its pair and condition
    touch: bool = False  # no pointer is drawn, and a press outside the images is no response

    def __post_init__(self) -> None:
        feedback = [stage.feedback for stage in self.stages]
        if feedback[0] or feedback != sorted(feedback):
            raise ValueError("feedback must come after the other stages")
        for index, stage in enumerate(self.stages):
            later = {each.name for each in self.stages[index + 1 :]}
            if stage.name in later or not {stage.then, *(accept.then for accept in stage.accepts)} <= {None, *later}:
                raise ValueError(f"stage {stage.name} must have a name of its own, and lead only to later stages")

    def stage(self, name: str | None) -> Stage | None:
        return next((stage for stage in self.stages if stage.name == name), None)

    def pictures(self) -> list[Image | Overlay]:
        """Every use of a picture, in order."""
        layers = [layer for stage in self.stages for step in stage.steps for layer in step.layers]
        targets = [accept.within for stage in self.stages for accept in stage.accepts]
        return [each for each in (*layers, *targets) if isinstance(each, Image | Overlay)]


class Button(Record, frozen=True, kw_only=True):
    value: Text
    label: Text
    picture: Png = b""  # above the label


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
    picture: Png = b""  # under the title
    backdrop: Png = b""  # covers the grey; the page then stands on a card, in colour
    touch: bool = False  # no pointer is drawn
    too_much: Text = ""  # shown in place of a page that cannot be made to fit; empty for the display's own words


class Abort(Message, frozen=True, kw_only=True):
    """End this trial now, without its feedback, or drop it if it still waits. Its result follows either way."""

    trial_id: Id


class Standby(Message, frozen=True, kw_only=True):
    """The page to show, in the study's words, while the controller is out of reach."""

    screen: Screen


class Track(Message, frozen=True, kw_only=True):
    """Start or stop passing on what the station's eye tracker streams. It stops when the controller leaves, too."""

    on: bool


Command = Trial | Screen | Abort | Standby | Track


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
    phase: str
    due_s: float
    shown_s: float
    stage: str = ""  # none for the blank that closes the stages
    refreshes: int = 0  # for which it was meant to stay; 0 if nothing was fixed, or a response ended it
    photodiode: int | None = None  # the step's level; None from a journal of format 1
    refresh_count: int | None = None  # the driver's number for the refresh that showed it; `shown_s` is then its time


class Response(Record, frozen=True, kw_only=True):
    input: str
    time_s: float
    stage: str = ""
    x: int = 0  # of a click, in the images' pixels; outside them for one on the margin
    y: int = 0
    clock: Literal["event", "dispatch"] = "event"  # the X event's own time, or when the window saw it


class Incident(Record, frozen=True, kw_only=True):
    kind: Literal["focus_lost", "hidden", "resized", "stall", "colours_changed", "swap_copied"]
    time_s: float
    duration_s: float = 0.0


class Began(Message, frozen=True, kw_only=True):
    """The trial's earliest image is up, so the look is spent."""

    trial_id: Id
    onset_s: float
    phase: str = ""


class TrialResult(Message, frozen=True, kw_only=True):
    """The raw facts of one trial. The display keeps it until it is acknowledged.

    `stopped` is the participant's Escape and `aborted` anyone else's stop. `unshown` is the display's word that no
    image of the trial ever appeared; `interrupted` that it died with the trial in hand and cannot say.
    """

    trial_id: Id
    ending: TrialEnding  # of the last stage before the result; `finished` if its steps ran out
    detail: str = ""  # why, if the display refused the trial
    refresh_hz: float = 0.0
    flips: tuple[Flip, ...] = ()
    responses: tuple[Response, ...] = ()
    ended_s: float = 0.0
    incidents: tuple[Incident, ...] = ()
    flip_clock: FlipClock = "return"
    swaps: SwapKind = "unknown"  # `flip` only if every one was

    @property
    def cut_short(self) -> bool:
        """Then nothing more of the trial is shown or reported."""
        return self.ending in ("stopped", "aborted", "unshown", "interrupted")


class Ended(Message, frozen=True, kw_only=True):
    """The trial is over. The flips are those after its result, and `stopped` says that Escape came meanwhile."""

    trial_id: Id
    flips: tuple[Flip, ...]
    ended_s: float
    stage: str = ""  # the feedback that the result led to, if any
    stopped: bool = False


class Answered(Message, frozen=True, kw_only=True):
    screen_id: Id
    how: Literal["continued", "button", "stopped", "timeout"]
    value: Text = ""


class Tracker(Message, frozen=True, kw_only=True):
    """The stream that the samples after this come from, or why none come."""

    problem: Text = ""
    name: Text = ""
    channels: Annotated[tuple[dict[Label, Text], ...], Meta(max_length=MAX_GAZE_CHANNELS)] = ()  # as it describes them
    channel_count: Annotated[int, Meta(ge=0, le=MAX_GAZE_CHANNELS)] = 0


class GazeChunk(Message, frozen=True, kw_only=True):
    """Samples with all their channels, little-endian."""

    times_s: bytes  # float64, on the flips' clock
    values: bytes  # float32, sample by sample


GazeReport = Tracker | GazeChunk
Report = Began | TrialResult | Ended | Answered | GazeReport
