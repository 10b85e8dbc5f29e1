"""Comparing what a photodiode saw with the flips that a display logged.

A trace on the station's clock gives the lag. Any other is slid along the log until their edges meet, which hides the
lag but shows all else.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from ..errors import UserError
from .aligning import MATCH_WITHIN_S, MIN_EDGES, Alignment, Log, LoggedTrial, Mask, alignments
from .profile import Floats, Versioned
from .trace import Trace

NOT_VERIFIED = "not verified by photodiode"
MAX_LISTED_FAULTS = 200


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


def compare(trace: Trace, trials: Sequence[LoggedTrial], *, offset_s: float = 0.0) -> Verdict:
    """`offset_s`, added to the trace's times, puts them on the station's clock."""
    trace = Trace(trace.times_s + offset_s, trace.levels)
    log = Log([trial for trial in trials if len(trial.flips) > 1])
    if len(log.times_s) < MIN_EDGES:
        raise UserError("The session has too few logged flips to compare. Choose one that was run at a station.")
    options = []
    for inverted in (False, True):  # some circuits give less for more light
        brightness = trace.brightness(inverted=inverted)
        seen_s, rising = trace.edges(brightness)
        if len(seen_s) >= MIN_EDGES:
            options += [(each, brightness) for each in alignments(log, seen_s, rising) if each.believable(trace)]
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


def _deviations_s(log: Log, aligned: Alignment) -> Floats:
    """Each edge's error, less what is usual for its phase: the dimmer patch takes longer to reach a threshold."""
    deviations_s = aligned.errors_s.copy()
    for phase in np.unique(log.phases):
        if (here := aligned.found & (log.phases == phase)).any():
            deviations_s[here] -= np.median(deviations_s[here])
    return deviations_s


def _timing_faults(log: Log, aligned: Alignment, covered: Mask) -> list[Fault]:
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


def _wrong_pictures(log: Log, aligned: Alignment, trace: Trace, brightness: Floats) -> list[Fault]:
    """Pictures differ in their patch's level. A photodiode that only tells light from dark cannot say."""
    pictures = np.flatnonzero(aligned.found & log.rising & (log.durations_s > 2 * MATCH_WITHIN_S))
    moments_s = aligned.foreseen_s[pictures, None] + log.durations_s[pictures, None] * np.linspace(0.5, 0.8, 23)
    levels = brightness[np.searchsorted(trace.times_s, moments_s, "right") - 1].mean(axis=1)
    if len(set(logged := log.levels[pictures])) < 2:
        return []
    low, high = np.percentile(levels, (10, 90))
    if low > 0.8 * high:
        return []
    wrong = pictures[(levels > (low + high) / 2) != (logged > (logged.min() + logged.max()) / 2)]
    return [
        Fault(
            position=int(log.positions[at]),
            time_s=float(log.times_s[at]),
            kind="wrong_picture",
            phase=str(log.phases[at]),
        )
        for at in wrong
    ]


def _verdict(log: Log, aligned: Alignment, covered: Mask, faults: list[Fault], trials: int) -> Verdict:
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
