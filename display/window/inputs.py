"""What the window reports of the participant and the desktop, and the rules that keep a press to its own screen."""

from dataclasses import dataclass
from math import dist, inf
from typing import Literal

Trouble = Literal["focus_lost", "hidden", "resized", "stall"]

DOUBLE_PRESS_S = 0.4
LONGEST_BURST_S = 1.0  # someone who never stops clicking gets through in the end
SAME_SPOT_PX = 40
SERVER_CLOCK_WRAP_MS = 2**32
LONGEST_TRANSIT_S = 1.0


@dataclass(frozen=True)
class Press:
    """The left button or a touch went down, at these pixels from the window's top left."""

    time_s: float
    x: int
    y: int
    clock: Literal["event", "dispatch"]


@dataclass(frozen=True)
class Key:
    time_s: float
    name: str  # pyglet's, in lower case and without the underscore before a digit
    clock: Literal["event", "dispatch"] = "event"


@dataclass(frozen=True)
class TroubleChange:
    """A trouble began or ended."""

    time_s: float
    kind: Trouble
    present: bool


@dataclass(frozen=True)
class Notice:
    """The window needs redrawing, was closed, or was told to quit by the experimenter."""

    what: Literal["exposed", "closed", "terminated"]


Input = Press | Key | TroubleChange | Notice


def event_time_s(server_ms: int, last_read_s: float, now_s: float) -> float | None:
    """An X event's time on the monotonic clock, or None if the server evidently keeps another clock.

    A local server stamps events with the monotonic clock, cut to whole milliseconds and to 32 bits.
    """
    now_ms = int(now_s * 1000)
    time_s = (now_ms - (now_ms - server_ms) % SERVER_CLOCK_WRAP_MS + 0.5) / 1000
    return time_s if time_s >= last_read_s - LONGEST_TRANSIT_S else None


class SpillGuard:
    """Tells a fresh press of one button or key from the rest of a burst that began before the present screen."""

    def __init__(self) -> None:
        self._last_s = self._burst_s = -inf
        self._last_spot = (0, 0)

    def admits(self, time_s: float, shown_s: float, spot: tuple[int, int] = (0, 0), *, aimed: bool = False) -> bool:
        """Every press passes through here. `aimed` is for buttons, where a press elsewhere is a new choice."""
        moved = aimed and dist(spot, self._last_spot) > SAME_SPOT_PX
        if moved or time_s - self._last_s > DOUBLE_PRESS_S:
            self._burst_s = time_s
        self._last_s, self._last_spot = time_s, spot
        return self._burst_s >= shown_s or time_s >= shown_s + LONGEST_BURST_S
