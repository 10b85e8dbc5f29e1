"""Answers the requests that calibrate or examine the station, in the window process."""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from ...protocol.instruments import Failed, Patch, Probe, Probed, Replies, Survey, Surveyed
from ...protocol.messages import centred
from . import clock
from .colour_path import ColourPath, describe_lut, describe_monitor
from .frames import Fill, Frame, Placed
from .inputs import Press
from .pacing import SAFE_LEAD
from .presenter import OPENING_GREY, Presenter
from .swaps import OBSTACLES, Swap, clock_of, kind_of
from .vsync import Vsync, fit_period, measure_vsync

if TYPE_CHECKING:
    from .surface import Surface

PATCH_SHARE = 0.4  # of the window's shorter side
BAR_PX, BAR_LEVEL = 6, 200
TIMED_S = 1.5
MAX_TIMED_SWAPS = 500
CLICKS = 10
CLICK_UNREAD_S = 0.015  # a click stamped only when it is read is then plainly late
PATTERN_PX = (257, 64)  # an odd width, which shows up padded rows
COMPOSITING_S = 0.1
STILLS, STILL_S = 3, 0.8  # a laptop's panel starts to refresh itself after about six idle frames


def read_colour_path(station: str, surface: "Surface") -> ColourPath:
    lut, _ = describe_lut(surface.lut(), surface.colour_matrix())
    return ColourPath(describe_monitor(station, *surface.identity())[0], lut)


class Diagnostics:
    """`beat` tells the agent that the window is alive, and may be called as often as is handy."""

    def __init__(self, station: str, surface: "Surface", presenter: Presenter, beat: Callable[[], None]) -> None:
        self._station, self._surface, self._presenter, self._beat = station, surface, presenter, beat
        self._patch: tuple[Patch, Placed] | None = None

    def answer(self, request: Probe | Patch | Survey) -> Replies:
        if not isinstance(request, Probe) and self._presenter.busy:
            return Failed(id=request.id, text="A trial is running at the station. Try again when it is over.")
        if isinstance(request, Survey):
            return self._survey(request)
        if isinstance(request, Patch):
            width, height = self._surface.size
            side = round(min(width, height) * PATCH_SHARE)
            bar = Fill(BAR_LEVEL, 0, height - BAR_PX, round(width * request.progress), BAR_PX)
            self._patch = request, self._put_up(bytes(request.rgb) * side * side, side, side, bar)
        monitor, monitor_name = describe_monitor(self._station, *self._surface.identity())
        lut, lut_detail = describe_lut(self._surface.lut(), self._surface.colour_matrix())
        return Probed(
            id=request.id,
            monitor=monitor,
            monitor_name=monitor_name,
            lut=lut,
            lut_detail=lut_detail,
            patch=request.id if isinstance(request, Patch) else self._patch_in_view(),
            pressed=self._presenter.pressed,
        )

    def measure_vsync(self) -> Vsync:
        self._presenter.hold()
        self._surface.draw(Frame(OPENING_GREY))  # the other buffer too, since timing swaps them without drawing
        return measure_vsync(self._flip, clock.sleep_until, self._surface.monitor().mode_hz)

    def _patch_in_view(self) -> str | None:
        """By its pixels, since a terminal may lie over the rest of the window."""
        if not (self._patch and self._presenter.holding):
            return None
        patch, placed = self._patch
        intact = self._surface.read_back(placed) == bytes(patch.rgb) * placed.texture.width * placed.texture.height
        return patch.id if intact else None

    def _put_up(self, rgb: bytes, width: int, height: int, *more: Fill) -> Placed:
        placed = Placed(self._surface.upload(rgb, width, height), *centred((width, height), self._surface.size))
        self._presenter.hold(placed, *more)
        return placed

    def _survey(self, request: Survey) -> Surveyed:
        surface, self._patch = self._surface, None
        errors = self._read_back()
        vsync = self.measure_vsync()
        swaps = [self._flip()]
        while swaps[-1].shown_s - swaps[0].shown_s < TIMED_S and len(swaps) <= MAX_TIMED_SWAPS:
            swaps.append(self._flip())
        times_s = [swap.shown_s for swap in swaps]
        period_s = fit_period(times_s, 1 / vsync.refresh_hz) if vsync.locked else 1 / vsync.refresh_hz
        late_after_still_s = tuple(self._late_after_still_s(period_s) for _ in range(STILLS if vsync.trusted else 0))
        obstacle = next((swap.obstacle for swap in swaps if swap.obstacle), vsync.obstacle)
        copy_finding, copy_remedy = OBSTACLES[obstacle] if obstacle else ("", "")
        # Wrong pixels may mean that another window lies on top, and that one must not be clicked.
        click_errors_s, click_clock = ((), None) if any(errors) else self._time_clicks()
        return Surveyed(
            id=request.id,
            lock=vsync.lock,
            lock_finding=vsync.finding,
            lock_remedy=vsync.remedy,
            refresh_hz=1 / period_s,
            swaps="copy" if obstacle else kind_of(swaps),
            copy_finding=copy_finding,
            copy_remedy=copy_remedy,
            flip_clock=clock_of(swaps),
            late_after_still_s=late_after_still_s,
            swap_intervals_s=tuple(later - earlier for earlier, later in pairwise(times_s)),
            pixels_read=len(errors),
            pixels_wrong=sum(map(bool, errors)),
            largest_pixel_error=max(errors),
            read_from="server" if surface.reads_screen() else "buffer",
            click_errors_s=click_errors_s,
            click_clock=click_clock,
            desktop=surface.desktop(),
        )

    def _flip(self) -> Swap:
        swap = self._surface.flip()
        self._beat()
        return swap

    def _late_after_still_s(self, period_s: float) -> float:
        due_s = self._flip().shown_s + round(STILL_S / period_s) * period_s
        clock.sleep_until(due_s - SAFE_LEAD * period_s)
        return self._flip().shown_s - due_s

    def _read_back(self) -> list[int]:
        """Show every level of every channel, and give each pixel's error in levels."""
        width, height = PATTERN_PX
        pattern = bytes(
            (x * (2 * channel + 1) + y * 37 * (channel + 1)) % 256
            for y in range(height)
            for x in range(width)
            for channel in range(3)
        )
        placed = self._put_up(pattern, width, height)
        time.sleep(COMPOSITING_S)
        self._beat()  # before and after, since a slow machine takes a second over each
        read = self._surface.read_back(placed)
        self._beat()
        errors = [abs(a - b) for a, b in zip(pattern, read, strict=True)]
        return [max(errors[at : at + 3]) for at in range(0, len(errors), 3)]

    def _time_clicks(self) -> tuple[tuple[float, ...], Literal["event", "dispatch"] | None]:
        errors_s: list[float] = []
        source = None
        for _ in range(CLICKS):
            self._surface.centre_pointer()
            if (sent_s := self._surface.make_click()) is None:
                break
            time.sleep(CLICK_UNREAD_S)
            for event in self._surface.read_inputs():
                if isinstance(event, Press):
                    errors_s.append(event.time_s - sent_s)
                    source = event.clock
                else:
                    self._presenter.sense(event)
            self._beat()
        return tuple(errors_s), source
