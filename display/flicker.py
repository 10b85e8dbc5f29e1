"""When each phase of a flicker is due. Pure: it is told when flips happened.

Each phase is counted in whole refreshes from the flip that really began it. So no error adds up, and a late flip
delays what follows instead of shortening it.
"""

from math import ceil, isclose
from typing import Literal

from ..protocol.messages import MAX_FLASHES_PER_S, Flip, Trial
from .cadence import MEASURING_S, Cadence

Phase = Literal["blank", "first", "second"]
CYCLE: tuple[Phase, ...] = ("blank", "first", "blank", "second")

# In refreshes. A swap has to be asked for within the refresh before it is due. Early in it leaves most room for a slow
# wake-up; the middle is safest when the last flip's time may be a poor guide to where the refreshes lie.
EARLY_LEAD = 0.8
SAFE_LEAD = 0.5
PUNCTUAL = 0.15
READING_ERROR_S = 0.0005  # of a flip's time
RATE_ERROR = 0.003  # of the rate measured at start, on a busy machine


class Refresh:
    """The screen's period, which every punctual phase makes more exact."""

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

    def learn(self, duration_s: float, refreshes: int) -> None:
        """Take in a phase as it was shown, unless it is further from plan than the period's own error explains."""
        allowed_s = min(PUNCTUAL * self.period_s + 2 * self.error_s(duration_s), self.period_s / 2)
        if abs(duration_s - refreshes * self.period_s) < allowed_s:
            self._total_s += duration_s
            self._count += refreshes

    def error_s(self, duration_s: float) -> float:
        """How far off a refresh foreseen this far ahead may be."""
        return READING_ERROR_S * duration_s / self._total_s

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
        phase, period_s = self.next_phase, self._refresh.period_s
        punctual = abs(shown_s - self.due_s) < PUNCTUAL * period_s
        if self.flips and self._refresh.locked:
            self._refresh.learn(shown_s - self.flips[-1].shown_s, self._refreshes)
        self.flips.append(Flip(phase=phase, due_s=self.due_s if self.flips else shown_s, shown_s=shown_s))
        self._refreshes = self.blank_refreshes if phase == "blank" else self.image_refreshes
        duration_s = self._refreshes * self._refresh.period_s
        self.due_s = shown_s + duration_s
        if self._refresh.locked:
            early_s = EARLY_LEAD * period_s - self._refresh.error_s(duration_s) if punctual else 0.0
            self._lead_s = max(early_s, SAFE_LEAD * period_s)
        elif phase != "blank":
            # On the clock every flip is a little late. The picture gives that back, unless it was a real delay.
            slip_s = sum(flip.shown_s - flip.due_s for flip in self.flips[-2:])
            self.due_s -= slip_s if slip_s < period_s / 2 else 0.0

    def postpone(self, now_s: float) -> None:
        """Lengthen the phase on screen by whole refreshes, until the next can still be on time."""
        if self.flips and now_s > self.swap_s:
            refreshes = ceil((now_s - self.swap_s) / self._refresh.period_s)
            self._refreshes += refreshes
            self.due_s += refreshes * self._refresh.period_s
