"""Requests that calibrate or examine a station. Each gets one reply with its id, which may be `Failed`."""

from typing import Annotated, Literal

from msgspec import Meta

from .messages import Digest, FlipClock, Id, Level, Message, Record, SwapKind, Text

LINEAR = "linear"
UNREADABLE = "unreadable"
MAX_DOCUMENT_BYTES = 100_000

Lock = Literal["locked", "not_blocking", "not_fixed", "other_rate"]


class Request(Message, frozen=True, kw_only=True):
    id: Id


class Reply(Message, frozen=True, kw_only=True):
    id: Id


class Failed(Reply, frozen=True, kw_only=True):
    text: Text


# The window answers these.


class Probe(Request, frozen=True, kw_only=True):
    """Quick enough for the gap between two trials."""


class Patch(Request, frozen=True, kw_only=True):
    """A square of one colour on grey, drawn as a trial's picture is. `Probed` follows once it is up."""

    rgb: tuple[Level, Level, Level]
    progress: Annotated[float, Meta(ge=0, le=1)] = 0.0  # a thin bar along the bottom edge


class Survey(Request, frozen=True, kw_only=True):
    """Takes the screen and the pointer for a few seconds."""


class Probed(Reply, frozen=True, kw_only=True):
    monitor: Digest  # of the station's name, the output and the monitor's EDID
    monitor_name: Text
    lut: Text  # LINEAR, UNREADABLE, or a hash of the video LUT
    lut_detail: Text
    patch: Id | None = None  # the patch that has been up since it was asked for, and is in full view now
    pressed: bool = False  # Space or the mouse, while it was up


class Desktop(Record, frozen=True, kw_only=True):
    """What an X server says of itself."""

    compositor: bool
    xwayland: bool
    vrr_capable: bool
    mode_px: tuple[int, int] | None
    native_px: tuple[int, int] | None
    transformed: bool
    screensaver_s: int  # 0: off
    dpms_s: int
    locker: bool
    output: Text
    broadcast_rgb: Text  # the output's choice of signal range; empty if the driver offers none
    coarse_clock_s: float  # the tick of the kernel's coarse clock


class Surveyed(Reply, frozen=True, kw_only=True):
    lock: Lock
    lock_finding: Text
    lock_remedy: Text
    refresh_hz: float
    swap_intervals_s: tuple[float, ...]  # back to back
    swaps: SwapKind
    copy_finding: Text  # why, if they are copies
    copy_remedy: Text
    flip_clock: FlipClock
    late_after_still_s: tuple[float, ...]  # of a flip that follows a long pause
    pixels_read: int
    pixels_wrong: int
    largest_pixel_error: int
    read_from: Literal["server", "buffer"]
    click_errors_s: tuple[float, ...]  # of made-up clicks: the time recorded, less the time sent
    click_clock: Literal["event", "dispatch"] | None  # None: no click could be made
    desktop: Desktop | None  # None: not X11


# The agent answers these. It keeps the documents without reading them.


class Recall(Request, frozen=True, kw_only=True):
    monitor: Digest


class Keep(Request, frozen=True, kw_only=True):
    """A profile replaces the monitor's last, and an empty one removes it. `Recalled` follows once it is on disk."""

    monitor: Digest
    kind: Literal["profile", "verification"]
    document: Annotated[bytes, Meta(max_length=MAX_DOCUMENT_BYTES)]


class TryDisk(Request, frozen=True, kw_only=True):
    """Time a few writes beside the journal."""


class Recalled(Reply, frozen=True, kw_only=True):
    profile: bytes  # empty for none
    verifications: tuple[bytes, ...]  # oldest first
    other_profiles: int  # of other monitors


class DiskTried(Reply, frozen=True, kw_only=True):
    free_bytes: int
    slowest_sync_s: float


FileRequest = Recall | Keep | TryDisk
Requests = Probe | Patch | Survey | FileRequest
Replies = Probed | Surveyed | Recalled | DiskTried | Failed
