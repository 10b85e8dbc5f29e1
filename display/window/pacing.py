"""When each flip is due. Pure: it is told when flips happened.

Each phase is counted in whole refreshes from the refresh that really began it. So no error adds up, and a late flip
delays what follows instead of shortening it. A flip's time is read after the event, and so can only err late: one that
is earlier than expected moves the grid of refreshes at once, and one that is later moves it only as far as drift can.
A time from the driver is the refresh itself, so with it even the first flip of a series shows where the grid lies.
"""

from math import ceil, inf, isclose

from ...protocol.flashes import flash_runs
from ...protocol.messages import Trial
from .vsync import MEASURING_S, Vsync

# In refreshes. A swap has to be asked for within the refresh before it is due. Early in it leaves most room for a slow
# wake-up; the middle is safest when little is known of where the refreshes lie.
EARLY_LEAD = 0.8
LONGEST_LEAD = 0.9
SAFE_LEAD = 0.5
SHORTEST_LEAD = 0.1  # for a phase that may as well be a refresh late
READING_ERROR_S = 0.0005  # of a flip's time
CLOCK_SLEW = 0.0005  # the most by which NTP changes the monotonic clock's rate
RATE_ERROR = 0.003  # of the rate measured at start, on a busy machine


class RefreshRate:
    """The screen's period, which every phase makes more exact."""

    def __init__(self, vsync: Vsync) -> None:
        self.locked, self.exact = vsync.locked, vsync.exact
        # 80 ms is 11.52 refreshes at 144 Hz: the error of one measurement must not decide which way that rounds.
        whole_hz = round(vsync.refresh_hz)
        self._opening_hz = whole_hz if isclose(whole_hz, vsync.refresh_hz, rel_tol=RATE_ERROR) else vsync.refresh_hz
        self._total_s = MEASURING_S
        self._count = MEASURING_S * vsync.refresh_hz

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

    def counts(self, trial: Trial) -> dict[float, int]:
        """The refreshes of each duration in milliseconds, from the opening rate so that all trials round alike."""
        runs = set() if trial.allow_fast_flashes else flash_runs(trial)
        durations_ms = {step.duration_ms for stage in trial.stages for step in stage.steps}.union(*runs)
        counts = {ms: max(1, round(ms * self._opening_hz / 1000)) for ms in durations_ms if ms}
        for run in sorted(runs):
            while sum(counts[ms] for ms in run) < self._opening_hz:  # rounding down must not cross the limit
                counts[max(run)] += 1
        return counts


class Pacer:
    """Times an unbroken series of flips, which starts at once."""

    def __init__(self, rate: RefreshRate) -> None:
        self._rate = rate
        self.due_s = -inf
        self._lead_s = 0.0
        self._slip_s = 0.0  # that no picture has given back yet
        self._refreshes = 0  # planned for the phase on screen
        self._held = False

    @property
    def swap_s(self) -> float:
        """When to ask for the swap that shows the next phase."""
        return self.due_s - self._lead_s

    def flipped(self, shown_s: float, refreshes: int, *, blank: bool) -> None:
        rate, opening = self._rate, self.due_s == -inf
        if opening:
            began_s = shown_s
        else:
            began_s = self._place_on_grid(shown_s) if rate.locked else self._place_on_clock(shown_s, blank)
        self._refreshes, self._held = refreshes, False
        duration_s = refreshes * rate.period_s
        self.due_s = began_s + duration_s
        if rate.locked:
            # The second bound keeps the phase whole even if it really began as late as its reading.
            early_s = min(EARLY_LEAD * rate.period_s, LONGEST_LEAD * rate.period_s + began_s - shown_s)
            safe_s = SAFE_LEAD * rate.period_s - max(0.0, shown_s - began_s)
            self._lead_s = safe_s if opening and not rate.exact else max(safe_s, early_s - rate.error_s(duration_s))

    def hold(self) -> None:
        """Let the phase on screen last until the next is ready, if that is longer."""
        self._held = True

    def ready(self, now_s: float) -> None:
        """The next phase is drawn. A held one grows by whole refreshes, until the next can still be on time."""
        late = (now_s - self.due_s) / self._rate.period_s + SHORTEST_LEAD
        if self._held and late > 0:
            self._refreshes += ceil(late)
            self.due_s += ceil(late) * self._rate.period_s

    def _place_on_grid(self, shown_s: float) -> float:
        """The refresh at which the latest flip is taken to have happened."""
        rate, late_s = self._rate, shown_s - self.due_s
        if missed := max(0, round(late_s / rate.period_s)):
            return self.due_s + missed * rate.period_s
        drift_s = 2 * rate.error_s(self._refreshes * rate.period_s)
        moved_s = min(late_s, drift_s)
        rate.learn(self._refreshes, max(moved_s, -drift_s - READING_ERROR_S))
        return self.due_s + moved_s

    def _place_on_clock(self, shown_s: float, blank: bool) -> float:
        """On the clock every flip is a little late. Pictures give that back, unless it was a real delay."""
        slip_s = self._slip_s + shown_s - self.due_s
        self._slip_s = slip_s if blank else 0.0
        return shown_s - slip_s if not blank and slip_s < self._rate.period_s / 2 else shown_s
