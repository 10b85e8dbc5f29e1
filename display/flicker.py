"""When each phase of a flicker is due. Pure: it is told when flips happened.

Each phase is counted in whole refreshes from the flip that really began it. So no error adds up, and a late flip
delays what follows instead of shortening it.
"""

from math import ceil
from typing import Literal

from ..protocol.messages import MAX_FLASHES_PER_S, Flip, Trial
from .cadence import Cadence

Phase = Literal["blank", "first", "second"]
CYCLE: tuple[Phase, ...] = ("blank", "first", "blank", "second")

# In refreshes. A swap has to be asked for within the refresh before it is due. Early in it leaves most room for a slow
# wake-up; the middle is safest when the last flip's time may be a poor guide to where the refreshes lie.
EARLY_LEAD = 0.8
SAFE_LEAD = 0.5
PUNCTUAL = 0.15
LONG_PHASE_S = 2.0
MEASURED_REFRESHES = 24  # the weight of the rate measured at start


class Refresh:
    """The screen's period, which every punctual phase makes more exact."""

    def __init__(self, cadence: Cadence) -> None:
        self.locked = cadence.locked
        self._opening_hz = cadence.refresh_hz
        self._count = MEASURED_REFRESHES
        self._total_s = MEASURED_REFRESHES / cadence.refresh_hz

    @property
    def period_s(self) -> float:
        return self._total_s / self._count

    def learn(self, duration_s: float, refreshes: int) -> None:
        self._total_s += duration_s
        self._count += refreshes

    def counts(self, trial: Trial) -> tuple[int, int]:
        """The refreshes of a picture and of a blank, from the opening rate so that all trials round alike."""
        image, blank = (max(1, round(ms * self._opening_hz / 1000)) for ms in (trial.image_ms, trial.blank_ms))
        if not trial.allow_fast_flicker:  # rounding down must not cross the limit
            image = max(image, ceil(round(self._opening_hz) / MAX_FLASHES_PER_S) - blank)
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
        if punctual and self._refresh.locked:
            self._refresh.learn(shown_s - self.flips[-1].shown_s, self._refreshes)
        self.flips.append(Flip(phase=phase, due_s=self.due_s if self.flips else shown_s, shown_s=shown_s))
        self._refreshes = self.blank_refreshes if phase == "blank" else self.image_refreshes
        duration_s = self._refreshes * self._refresh.period_s
        self.due_s = shown_s + duration_s
        if self._refresh.locked:
            self._lead_s = period_s * (EARLY_LEAD if punctual and duration_s < LONG_PHASE_S else SAFE_LEAD)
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
