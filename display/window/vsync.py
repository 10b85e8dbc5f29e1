"""Measures how fast the screen refreshes, and whether swaps wait for it.

Drivers misreport both, so only the swaps' own times are trusted. Swaps made back to back give a period.
Swaps then asked for at odd moments tell a fixed refresh, which still returns on that period's grid, from variable
refresh or a frame limiter, which return at once after a pause.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from statistics import median

from ...protocol.instruments import Lock
from .swaps import OBSTACLES, Obstacle, Swap, clock_of

USUAL_HZ = 60.0
FASTEST_HZ = 520
SLOWEST_HZ = 20
BURST_SWAPS = 10
MEASURING_S = 0.4  # at least, since the rate is only as exact as the span is long
ATTEMPTS = 5  # a busy moment must not condemn a good screen
ON_GRID = 0.125  # of a refresh, either way; a swap at a random time is this close once in four
PROBE_PAUSES = (1.3, 1.45, 1.25, 1.55, 1.35, 1.2, 1.5) * 8  # in refreshes
LEAD_TO_ACCEPT = 8  # probes on the grid, less those off it
LEAD_TO_REJECT = -5
MODE_TOLERANCE = 0.02
PASSING_OBSTACLES = ("compositor", "copied")
STAND_ASIDE_S = 4.0  # GNOME's compositor does so only after a hundred swaps of the whole screen

NOT_BLOCKING = (
    "Switch on vertical sync in the graphics driver (Mesa: vblank_mode=3; NVIDIA: __GL_SYNC_TO_VBLANK=1) and use a "
    "monitor on a local X11 session. Virtual screens and remote desktops have no refresh to wait for."
)
NOT_FIXED = (
    "Switch off variable refresh (FreeSync, G-SYNC, Adaptive-Sync), any frame limiter and the compositor, switch on "
    "vertical sync, and close other busy programs."
)
NOT_THIS_MONITOR = "Switch off any frame limiter, and have the driver synchronise to this monitor or unplug the others."
REMEDIES = {"not_blocking": NOT_BLOCKING, "not_fixed": NOT_FIXED, "other_rate": NOT_THIS_MONITOR}


@dataclass(frozen=True)
class Vsync:
    refresh_hz: float  # nominal where swaps are not locked
    lock: Lock
    finding: str
    obstacle: Obstacle | None = None  # to page flips
    exact: bool = False  # the driver gives each flip's time

    @property
    def locked(self) -> bool:
        return self.lock == "locked"

    @property
    def trusted(self) -> bool:
        """Whether a swap's time is that of the refresh that shows it."""
        return self.locked and not self.obstacle

    @property
    def remedy(self) -> str:
        return REMEDIES.get(self.lock, "")

    @property
    def detail(self) -> str:
        return " ".join(OBSTACLES[self.obstacle] if self.obstacle else (self.finding, self.remedy)).strip()


def measure_vsync(swap: Callable[[], Swap], sleep_until: Callable[[float], None], mode_hz: float | None) -> Vsync:
    """`mode_hz` is the rate that the video mode claims, if any."""
    swaps: list[Swap] = []

    def noted() -> Swap:
        swaps.append(swap())
        return swaps[-1]

    waited = False
    for _ in range(ATTEMPTS):
        vsync, latest = _attempt(noted, sleep_until, mode_hz), swaps[-BURST_SWAPS:]  # a window's first few are copied
        obstacle = next((each.obstacle for each in latest if each.obstacle), None)
        if obstacle in PASSING_OBSTACLES and not waited:
            waited = True
            while noted().obstacle and swaps[-1].shown_s < latest[-1].shown_s + STAND_ASIDE_S:
                pass
        elif vsync.locked or obstacle:
            break
    return replace(vsync, obstacle=obstacle, exact=clock_of(latest) == "driver")


def _attempt(swap: Callable[[], Swap], sleep_until: Callable[[float], None], mode_hz: float | None) -> Vsync:
    def unlocked(finding: str, lock: Lock) -> Vsync:
        return Vsync(mode_hz or USUAL_HZ, lock, finding)

    burst = [swap() for _ in range(BURST_SWAPS)]
    times_s, period_s = [each.shown_s for each in burst], median(_period_s(*pair) for pair in pairwise(burst))
    if period_s < 1 / FASTEST_HZ:
        return unlocked(f"Swaps return after {period_s * 1000:.1f} ms, without waiting for a refresh.", "not_blocking")
    if period_s > 1 / SLOWEST_HZ:
        return unlocked(f"Swaps take {period_s * 1000:.0f} ms, longer than any monitor's refresh.", "not_fixed")

    while times_s[-1] - times_s[0] < MEASURING_S - 2 * LEAD_TO_ACCEPT * period_s:  # the probes take the rest
        times_s.append(swap().shown_s)
    period_s, lead = fit_period(times_s, period_s), 0
    for pause in PROBE_PAUSES:
        recent_s = times_s[-BURST_SWAPS:]
        grid_s = min(recent_s, key=lambda at_s: sum(_off_grid(other - at_s, period_s) for other in recent_s))
        sleep_until(times_s[-1] + pause * period_s)
        times_s.append(swap().shown_s)
        if _off_grid(times_s[-1] - grid_s, period_s) <= ON_GRID:
            lead += 1
        else:  # perhaps a noisy burst gave a poor period
            lead, period_s = lead - 1, fit_period(times_s, period_s)
        if not LEAD_TO_REJECT < lead < LEAD_TO_ACCEPT:
            break
    hz = 1 / fit_period(times_s, period_s)
    if lead < LEAD_TO_ACCEPT:
        return unlocked(
            f"Swaps come at {hz:.0f} Hz back to back, but keep to no fixed refresh after a pause.", "not_fixed"
        )
    if mode_hz and abs(hz / mode_hz - 1) > MODE_TOLERANCE:
        return unlocked(f"Swaps come at {hz:.1f} Hz, but the monitor runs at {mode_hz:.1f} Hz.", "other_rate")
    finding = f"Swaps are locked to a fixed refresh of {hz:.2f} Hz, measured over {len(times_s)} swaps."
    return Vsync(hz, "locked", finding)


def _period_s(earlier: Swap, later: Swap) -> float:
    """A busy machine misses refreshes, which the driver's counter shows."""
    span_s = later.shown_s - earlier.shown_s
    if earlier.refresh_count is None or later.refresh_count is None:
        return span_s
    return span_s / max(1, later.refresh_count - earlier.refresh_count)


def _off_grid(span_s: float, period_s: float) -> float:
    """How far a span is from a whole number of refreshes, in refreshes."""
    return abs(span_s / period_s - round(span_s / period_s))


def fit_period(times_s: Sequence[float], period_s: float) -> float:
    """Median slopes over ever longer spans, so that neither a missed refresh nor a late reading counts."""
    spans_s = [later - earlier for earlier, later in combinations(times_s, 2)]
    for fewest in (1, 2, 4, 8, 16, 32, 64, 128):
        low_s, high_s = (fewest - 0.4) * period_s, (2 * fewest + 0.4) * period_s
        slopes_s = [span_s / round(span_s / period_s) for span_s in spans_s if low_s < span_s < high_s]
        if len(slopes_s) >= BURST_SWAPS // 2:
            period_s = median(slopes_s)
    return period_s
