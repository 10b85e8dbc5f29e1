"""When each phase of a flicker is due. Pure: it is told when flips happened.

Each phase is counted in whole refreshes from the refresh that really began it. So no error adds up, and a late flip
delays what follows instead of shortening it. A flip's time is read after the event, and so can only err late: one that
is earlier than expected moves the grid of refreshes at once, and one that is later moves it only as far as drift can.
"""

from math import ceil, isclose
from typing import Literal

from ...protocol.messages import MAX_FLASHES_PER_S, Flip, Trial
from .cadence import MEASURING_S, Cadence

Phase = Literal["blank", "first", "second"]
CYCLE: tuple[Phase, ...] = ("blank", "first", "blank", "second")

# In refreshes. A swap has to be asked for within the refresh before it is due. Early in it leaves most room for a slow
# wake-up; the middle is safest when little is known of where the refreshes lie.
EARLY_LEAD = 0.8
LONGEST_LEAD = 0.9
SAFE_LEAD = 0.5
READING_ERROR_S = 0.0005  # of a flip's time
CLOCK_SLEW = 0.0005  # the most by which NTP changes the monotonic clock's rate
RATE_ERROR = 0.003  # of the rate measured at start, on a busy machine


class Refresh:
    """The screen's period, which every phase makes more exact."""

    def __init__(self, cadence: Cadence) -> None:
        self.locked = cadence.locked
        # 80 ms is 11.52 refreshes at 144 Hz: the error of one measurement must not decide which way that rounds.
        whole_hz = round(cadence.refresh_hz)
        self._opening_hz = whole_hz if isclose(whole_hz, cadence.refresh_hz, rel_tol=RATE_ERROR) else cadence.refresh_hz
        self._total_s = MEASURING_S
        self._count = MEASURING_S * cadence.refresh_hz

    @property
    def period_s(self) -> float:
        return self._total_s / self._count

    def learn(self, refreshes: int, excess_s: float) -> None:
        """Take in a phase of so many refreshes that lasted this much longer than foreseen."""
        self._total_s += refreshes * self.period_s + excess_s
        self._count += refreshes

    def error_s(self, duration_s: float) -> float:
        """How far off a refresh foreseen this far ahead may be."""
        return duration_s * (READING_ERROR_S / self._total_s + CLOCK_SLEW)

    def counts(self, trial: Trial) -> tuple[int, int]:
        """The refreshes of a picture and of a blank, from the opening rate so that all trials round alike."""
        image, blank = (max(1, round(ms * self._opening_hz / 1000)) for ms in (trial.image_ms, trial.blank_ms))
        if not trial.allow_fast_flicker:  # rounding down must not cross the limit
            image = max(image, ceil(self._opening_hz / MAX_FLASHES_PER_S) - blank)
        return image, blank


class Flicker:
    """Blank, first, blank, second and so on. The opening blank is due at once."""

    def __init__(self, refresh: Refresh, trial: Trial) -> None:
        self._refresh = refresh
        self.image_refreshes, self.blank_refreshes = refresh.counts(trial)
        self.flips: list[Flip] = []
        self.due_s = float("-inf")
        self._lead_s = 0.0
        self._refreshes = 0  # planned for the phase on screen

    @property
    def next_phase(self) -> Phase:
        return CYCLE[len(self.flips) % len(CYCLE)]

    @property
    def swap_s(self) -> float:
        """When to ask for the swap that shows the next phase."""
        return self.due_s - self._lead_s

    def flipped(self, shown_s: float) -> None:
        phase, refresh = self.next_phase, self._refresh
        self.flips.append(Flip(phase=phase, due_s=self.due_s if self.flips else shown_s, shown_s=shown_s))
        began_s = self._place_on_grid(shown_s) if refresh.locked else self._place_on_clock(shown_s)
        self._refreshes = self.blank_refreshes if phase == "blank" else self.image_refreshes
        duration_s = self._refreshes * refresh.period_s
        self.due_s = began_s + duration_s
        if refresh.locked:
            # The second bound keeps the phase whole even if it really began as late as its reading.
            early_s = min(EARLY_LEAD * refresh.period_s, LONGEST_LEAD * refresh.period_s + began_s - shown_s)
            safe_s = SAFE_LEAD * refresh.period_s - max(0.0, shown_s - began_s)
            self._lead_s = max(safe_s, early_s - refresh.error_s(duration_s)) if len(self.flips) > 1 else safe_s

    def postpone(self, now_s: float) -> None:
        """Lengthen the phase on screen by whole refreshes, until the next can still be on time."""
        if self.flips and now_s > self.swap_s:
            refreshes = ceil((now_s - self.swap_s) / self._refresh.period_s)
            self._refreshes += refreshes
            self.due_s += refreshes * self._refresh.period_s

    def _place_on_grid(self, shown_s: float) -> float:
        """The refresh at which the latest flip is taken to have happened."""
        if len(self.flips) == 1:
            return shown_s
        refresh, late_s = self._refresh, shown_s - self.due_s
        if missed := max(0, round(late_s / refresh.period_s)):
            return self.due_s + missed * refresh.period_s
        drift_s = 2 * refresh.error_s(self._refreshes * refresh.period_s)
        moved_s = min(late_s, drift_s)
        refresh.learn(self._refreshes, max(moved_s, -drift_s - READING_ERROR_S))
        return self.due_s + moved_s

    def _place_on_clock(self, shown_s: float) -> float:
        """On the clock every flip is a little late. Pictures give that back, unless it was a real delay."""
        slip_s = sum(flip.shown_s - flip.due_s for flip in self.flips[-2:])
        return shown_s - slip_s if self.flips[-1].phase != "blank" and slip_s < self._refresh.period_s / 2 else shown_s
