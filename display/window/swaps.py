"""What is known of each swap: when it reached the screen, and whether as a page flip. Pure.

A page flip points the display hardware at the window's own buffer during a refresh that the kernel names. Anything else
is a copy, which a compositor may show several refreshes later, or which may tear.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ...protocol.messages import Ended, Flip, FlipClock, Incident, SwapKind, TrialResult

GLX_FLIP_COMPLETE = 0x8182
# The driver's time marks the end of the vertical blank, which may be still to come, and its interrupt may run late.
DRIVER_TIME_SLACK_S = 0.004

Obstacle = Literal["xwayland", "system", "windowed", "second_monitor", "compositor", "copied"]

_BARE = "Put `bare` before the command (`flickerlab bare run ...`), which gives it an X server of its own"
OBSTACLES: dict[Obstacle, tuple[str, str]] = {
    "xwayland": (
        "The window runs through Xwayland, which does not say when a frame reaches the screen.",
        f"{_BARE}.",
    ),
    "system": (
        "This system's compositor is always on, and nothing shows that it stands aside.",
        "Use a Linux station, which this machine can control with --display.",
    ),
    "windowed": ("Frames are copied to the screen, since only a full screen can be flipped.", "Leave out --windowed."),
    "second_monitor": (
        "Frames are copied to the screen, since X flips only a window that covers all of its monitors.",
        f"{_BARE} with only the monitor that --screen names. Or switch the others off (`xrandr --output NAME --off`).",
    ),
    "compositor": (
        "A compositor is running and nothing shows that it stands aside, so frames may appear refreshes late.",
        f"{_BARE}. Or switch compositing off.",
    ),
    "copied": (
        "The X server copies frames to the screen instead of flipping them.",
        "Close any window that lies on top, switch off rotation and scaling (`xrandr`), and take TearFree, SWcursor "
        f"and PageFlip out of xorg.conf. {_BARE}, if the desktop is the cause.",
    ),
}


class Stack(NamedTuple):
    """What lies between the window and its monitor."""

    fullscreen: bool = True
    second_monitor: bool = False  # on the same X screen
    compositor: bool = False
    xwayland: bool = False


class Swap(NamedTuple):
    shown_s: float
    refresh_count: int | None = None  # the driver's; `shown_s` is then the driver's too
    obstacle: Obstacle | None = None  # why it was no page flip, or cannot be taken for one
    flipped: bool = False  # by the X server's word

    @property
    def kind(self) -> SwapKind:
        return "copy" if self.obstacle else "flip" if self.flipped else "unknown"


def read_swap(stack: Stack, asked_s: float, returned_s: float, ust_us: int, msc: int, event_type: int) -> Swap:
    """From GLX_OML_sync_control's time and count, and GLX_INTEL_swap_event's type. Each is 0 if not offered."""
    flipped = event_type == GLX_FLIP_COMPLETE and not stack.xwayland
    obstacle = None if flipped else _obstacle(stack, copied=bool(event_type))
    # A swap that did not wait is given the time of the refresh before it, and a remote server has another clock.
    if ust_us and asked_s - DRIVER_TIME_SLACK_S / 4 <= ust_us / 1e6 <= returned_s + DRIVER_TIME_SLACK_S:
        return Swap(ust_us / 1e6, msc, obstacle, flipped)
    return Swap(returned_s, None, obstacle, flipped)


def _obstacle(stack: Stack, *, copied: bool) -> Obstacle | None:
    if stack.xwayland:
        return "xwayland"
    if not stack.fullscreen:
        return "windowed"
    if stack.second_monitor:
        return "second_monitor"
    if stack.compositor:
        return "compositor"
    return "copied" if copied else None


def kind_of(swaps: Iterable[Swap]) -> SwapKind:
    """The worst among them."""
    kinds = {swap.kind for swap in swaps}
    return "copy" if "copy" in kinds else "flip" if kinds == {"flip"} else "unknown"


def clock_of(swaps: Iterable[Swap]) -> FlipClock:
    return "driver" if {swap.refresh_count is None for swap in swaps} == {False} else "return"


class SwapLog:
    """Adds to a trial's reports what is known of its swaps, which the trial itself knows by their times alone."""

    def __init__(self) -> None:
        self._swaps: dict[float, Swap] = {}

    def add(self, swap: Swap) -> None:
        self._swaps[swap.shown_s] = swap

    def forget_earlier(self) -> None:
        """The latest stays, since a trial may open with the blank that is up."""
        self._swaps = dict([self._swaps.popitem()] if self._swaps else [])

    def complete_result(self, result: TrialResult, *, flips_expected: bool) -> TrialResult:
        """Where a station is known to copy, `swaps` says so, and an incident would only censor every search."""
        swaps = [self._swaps[flip.shown_s] for flip in result.flips]
        incidents = list(result.incidents)
        for copied, run in groupby(swaps if flips_expected else (), lambda swap: swap.kind == "copy"):
            if copied and (times_s := [swap.shown_s for swap in run]):
                incidents.append(Incident(kind="swap_copied", time_s=times_s[0], duration_s=times_s[-1] - times_s[0]))
        flips, kind = self._counted(result.flips), kind_of(swaps) if flips_expected else "copy"
        return replace(result, flips=flips, incidents=tuple(incidents), flip_clock=clock_of(swaps), swaps=kind)

    def complete_ending(self, ended: Ended) -> Ended:
        return replace(ended, flips=self._counted(ended.flips))

    def _counted(self, flips: tuple[Flip, ...]) -> tuple[Flip, ...]:
        return tuple(replace(flip, refresh_count=self._swaps[flip.shown_s].refresh_count) for flip in flips)
