"""Laying a flip log on a photodiode's trace, whatever clock that was stamped with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .profile import Floats
from .trace import Trace

LAG_RANGE_S = (-0.02, 0.25)
MATCH_WITHIN_S = 0.04
MIN_EDGES = 4
MAX_CLOCK_DRIFT = 0.005  # of a microcontroller's ceramic resonator
WINDOW_S = 120.0  # long enough to hold several trials, whose gaps make it unlike any other stretch
LONGEST_TRACE_S = 86_400
MAX_VOTERS = 10_000
MAX_IN_WINDOW = 300
CANDIDATES = 20

Mask = NDArray[np.bool_]


class LoggedFlip(NamedTuple):
    phase: str
    shown_s: float
    level: int  # of the patch


@dataclass(frozen=True)
class LoggedTrial:
    position: int
    refresh_hz: float
    flips: Sequence[LoggedFlip]  # before the result, then after it


class Log:
    """Every logged flip that takes the patch between dark and light. What precedes a trial's first is unknown."""

    def __init__(self, trials: Sequence[LoggedTrial]) -> None:
        rows = [
            (trial, flip, later.shown_s - flip.shown_s)
            for trial in trials
            for (earlier, flip), later in zip(pairwise(trial.flips), [*trial.flips[2:], trial.flips[-1]], strict=True)
            if bool(earlier.level) != bool(flip.level)
        ]
        self.times_s = np.array([flip.shown_s for _, flip, _ in rows])
        self.phases = np.array([flip.phase for _, flip, _ in rows])
        self.levels = np.array([flip.level for _, flip, _ in rows])
        self.rising = self.levels > 0
        self.durations_s = np.array([duration_s for _, _, duration_s in rows])  # 0 for a trial's last
        self.positions = np.array([trial.position for trial, _, _ in rows])
        self.periods_s = np.array([1 / trial.refresh_hz for trial, _, _ in rows])


class Alignment:
    """The log laid on the trace: `foreseen_s` is when each logged edge should appear there."""

    def __init__(self, log: Log, seen_s: Floats, rising: Mask, guess_s: Floats, anchor_s: float) -> None:
        """The guess need only be good near `anchor_s`. It is refined from there outwards, since clocks drift."""
        self.foreseen_s, self.seen_s, self._log, self._rising = guess_s, seen_s, log, rising
        self._match()
        reach_s, away_s = WINDOW_S / 4, np.abs(log.times_s - anchor_s)
        while reach_s < max(2 * away_s.max(), WINDOW_S):
            reach_s *= 2
            if (trusted := self.found & (away_s < reach_s)).sum() >= MIN_EDGES:
                self.foreseen_s = self.foreseen_s + self._trend(trusted)
                self._match()
        lags_s = self.foreseen_s - log.times_s
        self.same_clock = bool(
            LAG_RANGE_S[0] <= np.median(lags_s) <= LAG_RANGE_S[1] and np.ptp(lags_s) < MATCH_WITHIN_S / 2
        )

    def covered(self, trace: Trace) -> Mask:
        """The logged edges that the trace ought to hold."""
        first_s, last_s = trace.times_s[0] + MATCH_WITHIN_S, trace.times_s[-1] - MATCH_WITHIN_S
        return np.asarray(self.found | ((first_s < self.foreseen_s) & (self.foreseen_s < last_s)))

    def believable(self, trace: Trace) -> bool:
        """Any one trial looks like any other. So without the clock, the trace must span the log or several trials."""
        found, covered = self.found.sum(), self.covered(trace)
        if found < max(MIN_EDGES, covered.sum() / 2):
            return False
        several = len(set(self._log.positions[self.found].tolist())) > 1
        return bool(self.same_clock or covered.mean() > 0.9 or (several and found > 0.8 * len(self.seen_s)))

    def _match(self) -> None:
        self.nearest = np.zeros(len(self.foreseen_s), np.intp)
        for way in (True, False):
            among = np.flatnonzero(self._rising == way)
            between_s = (self.seen_s[among[1:]] + self.seen_s[among[:-1]]) / 2
            here = self._log.rising == way
            self.nearest[here] = among[np.searchsorted(between_s, self.foreseen_s[here])]
        self.errors_s = self.seen_s[self.nearest] - self.foreseen_s
        self.found: Mask = np.abs(self.errors_s) < MATCH_WITHIN_S

    def _trend(self, among: Mask) -> Floats:
        """A line through the medians of the earlier and the later half, which a late flip does not move."""
        times_s, errors_s = self._log.times_s[among], self.errors_s[among]
        for way in (True, False):  # a monitor darkens and lightens at different speeds
            if (here := self._log.rising[among] == way).any():
                errors_s[here] -= np.median(errors_s[here]) - np.median(self.errors_s[among])
        early, late = (np.median(half, axis=0) for half in np.array_split(np.c_[times_s, errors_s], 2))
        slope = np.clip((late[1] - early[1]) / (late[0] - early[0]), -MAX_CLOCK_DRIFT, MAX_CLOCK_DRIFT)
        return np.asarray(np.median(errors_s - slope * times_s) + slope * self._log.times_s)


def alignments(log: Log, seen_s: Floats, rising: Mask) -> list[Alignment]:
    """The ways in which the trace may lie: on the station's clock with some lag, or on a clock of its own."""
    onsets_s, lights_s = log.times_s[log.rising], seen_s[rising][:MAX_VOTERS]
    guesses = [(log.times_s + lag_s, float(np.median(onsets_s))) for lag_s in np.arange(*LAG_RANGE_S, MATCH_WITHIN_S)]
    if np.ptp(lights_s) < LONGEST_TRACE_S:
        # The middle of the shorter record lies within the longer.
        polls = [*_votes(_middle(onsets_s), lights_s), *_votes(onsets_s, _middle(lights_s))]
        for _, rate, offset_s, anchor_s in sorted(polls, reverse=True)[:CANDIDATES]:
            guesses.append((log.times_s * rate + offset_s, anchor_s))
    return [Alignment(log, seen_s, rising, guess_s, anchor_s) for guess_s, anchor_s in guesses]


def _middle(times_s: Floats) -> Floats:
    return np.asarray(times_s[np.abs(times_s - times_s[len(times_s) // 2]) < WINDOW_S / 2][:MAX_IN_WINDOW])


def _votes(onsets_s: Floats, lights_s: Floats) -> Iterator[tuple[int, float, float, float]]:
    """At each rate of the trace's clock, each pair of a logged and a seen onset votes for an offset.

    Yields the winners' votes, rate and offset, and the logged time near which they hold.
    """
    span_s = max(min(np.ptp(onsets_s), np.ptp(lights_s)), 1.0)
    steps = int(MAX_CLOCK_DRIFT * min(span_s, WINDOW_S) / MATCH_WITHIN_S / 2)
    for rate in 1 + np.arange(-steps, steps + 1) * MAX_CLOCK_DRIFT / max(steps, 1):
        offsets_s = (lights_s[:, None] - onsets_s * rate).ravel()
        lowest_s = offsets_s.min()
        votes = np.convolve(np.bincount(((offsets_s - lowest_s) / MATCH_WITHIN_S).astype(np.intp)), [1, 1])
        for winner in np.argsort(-votes, kind="stable")[:4].tolist():
            near = np.flatnonzero(np.abs(offsets_s - lowest_s - winner * MATCH_WITHIN_S) <= MATCH_WITHIN_S)
            if len(near):
                yield (
                    len(near),
                    rate,
                    float(np.median(offsets_s[near])),
                    float(np.median(onsets_s[near % len(onsets_s)])),
                )
