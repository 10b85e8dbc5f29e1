"""Comparing what a photodiode saw with the flips that a display logged.

A trace on the station's clock gives the lag. Any other is slid along the log until their edges meet, which hides the
lag but shows all else.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..errors import UserError
from ..protocol.messages import Flip
from .profile import Floats, Versioned
from .trace import Trace

NOT_VERIFIED = "not verified by photodiode"
LAG_RANGE_S = (-0.02, 0.25)
MATCH_WITHIN_S = 0.04
FEWEST_EDGES = 4
MAX_CLOCK_DRIFT = 0.005  # of a microcontroller's ceramic resonator
MAX_LISTED_FAULTS = 200
_VOTING_EDGES = 300
_CANDIDATES = 30

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class LoggedTrial:
    position: int
    refresh_hz: float
    flips: Sequence[Flip]  # of the search, then of the solution


class Fault(Struct, frozen=True, kw_only=True):
    position: int
    time_s: float  # on the station's clock
    kind: Literal["missed", "mistimed", "unlogged", "wrong_picture"]
    phase: str
    error_ms: float | None = None


class Verdict(Versioned, frozen=True, kw_only=True):
    verified: bool
    text: str
    trials: int
    trials_covered: int  # wholly or in part
    phases: int  # that the trace should hold
    missed: int
    mistimed: int
    unlogged: int
    wrong_picture: int
    lag_ms: float | None  # from a picture's logged onset to its light; None without the station's clock
    jitter_ms: float
    faults: tuple[Fault, ...]


def timing_label(verdict: Mapping[str, Any] | None) -> str:
    """What a report may say of a session with this stored verdict."""
    return str(verdict["text"]) if verdict else NOT_VERIFIED


class _Log:
    """Every logged flip that takes the patch between dark and light. What precedes a trial's first is unknown."""

    def __init__(self, trials: Sequence[LoggedTrial]) -> None:
        rows = [
            (trial, flip, later.shown_s - flip.shown_s)
            for trial in trials
            for (earlier, flip), later in zip(pairwise(trial.flips), [*trial.flips[2:], trial.flips[-1]], strict=True)
            if (earlier.phase == "blank") != (flip.phase == "blank")
        ]
        self.times_s = np.array([flip.shown_s for _, flip, _ in rows])
        self.phases = np.array([flip.phase for _, flip, _ in rows])
        self.rising = self.phases != "blank"
        self.durations_s = np.array([duration_s for _, _, duration_s in rows])  # 0 for a trial's last
        self.positions = np.array([trial.position for trial, _, _ in rows])
        self.periods_s = np.array([1 / trial.refresh_hz for trial, _, _ in rows])


class _Alignment:
    """The log laid on the trace: `foreseen_s` is when each logged edge should appear there."""

    def __init__(self, log: _Log, seen_s: Floats, rising: Mask, offset_s: float, *, same_clock: bool) -> None:
        self.foreseen_s, self.same_clock = log.times_s + offset_s, same_clock
        self._log, self.seen_s, self._rising = log, seen_s, rising
        self._match()
        for _ in range(1 if same_clock else 12):  # each round reaches further along a drifting clock
            before = self.found.sum()
            if before < FEWEST_EDGES:
                break
            self.foreseen_s = self.foreseen_s + self._trend()
            self._match()
            if self.found.sum() == before:
                break

    def covered(self, trace: Trace) -> Mask:
        """The logged edges that the trace ought to hold."""
        first_s, last_s = trace.times_s[0] + MATCH_WITHIN_S, trace.times_s[-1] - MATCH_WITHIN_S
        return np.asarray(self.found | ((first_s < self.foreseen_s) & (self.foreseen_s < last_s)))

    def believable(self, trace: Trace) -> bool:
        """Any one trial looks like any other. So without the clock, the trace must span the log or several trials."""
        found, covered = self.found.sum(), self.covered(trace)
        if found < max(FEWEST_EDGES, covered.sum() / 2):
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

    def _trend(self) -> Floats:
        """A line through the medians of the earlier and the later half, which a late flip does not move."""
        times_s, errors_s = self._log.times_s[self.found], self.errors_s[self.found]
        for way in (True, False):  # a monitor darkens and lightens at different speeds
            if (here := self._log.rising[self.found] == way).any():
                errors_s[here] -= np.median(errors_s[here]) - np.median(self.errors_s[self.found])
        (early_s, early), (late_s, late) = (
            np.median(half, axis=0) for half in np.array_split(np.c_[times_s, errors_s], 2)
        )
        drift = 0.0 if self.same_clock else MAX_CLOCK_DRIFT
        slope = np.clip((late - early) / (late_s - early_s), -drift, drift)
        return np.asarray(np.median(errors_s - slope * times_s) + slope * self._log.times_s)


def compare(trace: Trace, trials: Sequence[LoggedTrial], *, offset_s: float = 0.0) -> Verdict:
    """`offset_s`, added to the trace's times, puts them on the station's clock."""
    trace = Trace(trace.times_s + offset_s, trace.levels)
    log = _Log([trial for trial in trials if len(trial.flips) > 1])
    if len(log.times_s) < FEWEST_EDGES:
        raise UserError("The session has too few logged flips to compare. Choose one that was run at a station.")
    options = []
    for inverted in (False, True):  # some circuits give less for more light
        brightness = trace.brightness(inverted=inverted)
        seen_s, rising = trace.edges(brightness)
        if len(seen_s) >= FEWEST_EDGES:
            options += [(each, brightness) for each in _alignments(log, seen_s, rising) if each.believable(trace)]
    if options:
        # A flicker repeats itself, so another alignment must be plainly better to beat the station's own clock.
        aligned, brightness = max(options, key=lambda each: each[0].found.sum() * (1.25 if each[0].same_clock else 1))
        covered = aligned.covered(trace)
        faults = _timing_faults(log, aligned, covered) + _wrong_pictures(log, aligned, trace, brightness)
        return _verdict(log, aligned, covered, faults, len(trials))
    raise UserError(
        "The trace does not follow this session's flicker. Check that it is the right session, that the time column's "
        "name gives its unit (time_s, time_ms, time_us), and that the photodiode sat on the patch. A trace on "
        "a clock of its own must span the session, or at least two of its trials."
    )


def _alignments(log: _Log, seen_s: Floats, rising: Mask) -> list[_Alignment]:
    """Each pair of a logged and a seen onset votes for an offset."""
    onsets_s = log.times_s[log.rising]
    offsets_s = (seen_s[rising][:50_000, None] - onsets_s[:: len(onsets_s) // _VOTING_EDGES + 1]).ravel()
    bins, votes = np.unique((offsets_s / MATCH_WITHIN_S).round(), return_counts=True)
    likeliest_s = bins[np.argsort(-votes, kind="stable")] * MATCH_WITHIN_S
    lags_s = likeliest_s[(LAG_RANGE_S[0] <= likeliest_s) & (likeliest_s <= LAG_RANGE_S[1])]
    return [
        *(_Alignment(log, seen_s, rising, lag_s, same_clock=True) for lag_s in lags_s[:2]),
        *(_Alignment(log, seen_s, rising, at_s, same_clock=False) for at_s in likeliest_s[:_CANDIDATES]),
    ]


def _deviations_s(log: _Log, aligned: _Alignment) -> Floats:
    """Each edge's error, less what is usual for its phase: the dimmer patch takes longer to reach a threshold."""
    deviations_s = aligned.errors_s.copy()
    for phase in ("first", "second", "blank"):
        if (here := aligned.found & (log.phases == phase)).any():
            deviations_s[here] -= np.median(deviations_s[here])
    return deviations_s


def _timing_faults(log: _Log, aligned: _Alignment, covered: Mask) -> list[Fault]:
    def fault(at: int, kind: Literal["missed", "mistimed", "unlogged"], error_ms: float | None = None) -> Fault:
        position, time_s, phase = int(log.positions[at]), float(log.times_s[at]), str(log.phases[at])
        return Fault(position=position, time_s=time_s, kind=kind, phase=phase, error_ms=error_ms)

    deviations_s = _deviations_s(log, aligned)
    mistimed = aligned.found & (np.abs(deviations_s) > 0.6 * log.periods_s)
    missed: list[int] = []
    for at in np.flatnonzero(covered & ~aligned.found).tolist():
        if not missed or missed[-1] != at - 1:  # a missed phase takes the edge at its end along
            missed.append(at)
    faults = [fault(at, "missed") for at in missed]
    faults += [fault(at, "mistimed", round(deviations_s[at] * 1000, 1)) for at in np.flatnonzero(mistimed).tolist()]
    # An edge that no flip explains counts if it falls between two logged edges of one trial.
    during = np.searchsorted(aligned.foreseen_s, np.delete(aligned.seen_s, aligned.nearest[aligned.found])) - 1
    during = during[(during >= 0) & (during < len(log.times_s) - 1)]
    during = np.unique(during[log.positions[during] == log.positions[during + 1]])
    return faults + [fault(at, "unlogged") for at in during.tolist() if aligned.found[at] and aligned.found[at + 1]]


def _wrong_pictures(log: _Log, aligned: _Alignment, trace: Trace, brightness: Floats) -> list[Fault]:
    """The first picture's patch is the brighter. A photodiode that only tells light from dark cannot say."""
    pictures = np.flatnonzero(aligned.found & log.rising & (log.durations_s > 2 * MATCH_WITHIN_S))
    moments_s = aligned.foreseen_s[pictures, None] + log.durations_s[pictures, None] * np.linspace(0.5, 0.8, 23)
    levels = brightness[np.searchsorted(trace.times_s, moments_s, "right") - 1].mean(axis=1)
    if len(levels) < 2:
        return []
    low, high = np.percentile(levels, (10, 90))
    if low > 0.8 * high:
        return []
    wrong = pictures[(levels > (low + high) / 2) != (log.phases[pictures] == "first")]
    return [
        Fault(
            position=int(log.positions[at]),
            time_s=float(log.times_s[at]),
            kind="wrong_picture",
            phase=str(log.phases[at]),
        )
        for at in wrong
    ]


def _verdict(log: _Log, aligned: _Alignment, covered: Mask, faults: list[Fault], trials: int) -> Verdict:
    counts = {
        kind: sum(fault.kind == kind for fault in faults)
        for kind in ("missed", "mistimed", "unlogged", "wrong_picture")
    }
    lags_s = (aligned.foreseen_s + aligned.errors_s - log.times_s)[aligned.found & log.rising]
    lag_ms = round(float(np.median(lags_s)) * 1000, 1) if aligned.same_clock and len(lags_s) else None
    trials_covered = len(set(log.positions[covered].tolist()))
    extent = f"{covered.sum()} phases in {trials_covered} of {trials} trials"
    if faults:
        found = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in counts.items() if count)
        text = f"{NOT_VERIFIED}: {found} among {extent}"
    else:
        text = f"verified by photodiode: {extent}, " + ("lag unknown" if lag_ms is None else f"lag {lag_ms:.1f} ms")
    return Verdict(
        verified=not faults,
        text=text,
        trials=trials,
        trials_covered=trials_covered,
        phases=int(covered.sum()),
        missed=counts["missed"],
        mistimed=counts["mistimed"],
        unlogged=counts["unlogged"],
        wrong_picture=counts["wrong_picture"],
        lag_ms=lag_ms,
        jitter_ms=round(float(_deviations_s(log, aligned)[aligned.found].std()) * 1000, 2),
        faults=tuple(sorted(faults, key=lambda fault: fault.time_s)[:MAX_LISTED_FAULTS]),
    )
