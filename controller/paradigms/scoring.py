"""What every paradigm's scoring shares: the hit rule, the timing verdict, and what a trial tells the model."""

import math
from itertools import pairwise
from statistics import fmean

from ...protocol.messages import StationInfo
from ...words import counted
from ..storage.recorded import RecordedResult, RecordedStation
from ..storage.records import Outcome, Score, TrialRecord


def px_per_deg(station: RecordedStation | StationInfo) -> float:
    """At the middle of the screen."""
    return station.viewing_distance_cm * math.tan(math.radians(1)) * station.px_per_cm


def judge_click(distance_px: float, *, anticipation: bool, tolerance_px: float) -> Outcome:
    return "hit" if distance_px <= tolerance_px and not anticipation else "miss"


def judge_timing(result: RecordedResult, onset_s: float, *, locked: bool) -> Score:
    """Timing is good if swaps were locked, each whole phase lasted its refreshes and there was no incident."""
    flips = [flip for flip in result.flips if flip.shown_s >= onset_s]
    pictures_s: list[float] = []
    blanks_s: list[float] = []
    errors = []
    for flip, following in pairwise(flips):
        lasted_s, blank = following.shown_s - flip.shown_s, flip.phase == "blank"
        (blanks_s if blank else pictures_s).append(lasted_s)
        if flip.refreshes and (error := round(lasted_s * result.refresh_hz) - flip.refreshes):
            errors.append(error)
    notes = [] if locked else ["swaps not locked to the refresh"]
    if errors:
        worst = max(errors, key=abs)
        unit = "refresh" if abs(worst) == 1 else "refreshes"
        notes.append(f"{len(errors)} of {counted(len(flips) - 1, 'phase')} mistimed, by up to {worst:+d} {unit}")
    times_s: dict[str, list[float]] = {}
    for incident in sorted(result.incidents, key=lambda incident: incident.time_s):
        times_s.setdefault(incident.kind, []).append(max(0.0, incident.time_s - onset_s))
    for kind, (first_s, *later) in times_s.items():
        again = f" and {counted(len(later), 'time')} more" if later else ""
        notes.append(f"{kind.replace('_', ' ')} at {first_s:.1f} s{again}")
    return Score(
        timing_ok=not notes,
        timing_notes="; ".join(notes),
        spoiled_at_s=min(map(min, times_s.values()), default=None),
        image_ms_shown=1000 * fmean(pictures_s) if pictures_s else None,
        blank_ms_shown=1000 * fmean(blanks_s) if blanks_s else None,
    )


def search_time(trial: TrialRecord, timeout_s: float) -> tuple[float, bool] | None:
    """How long the participant searched and whether they found the change, or None if the trial says nothing.

    A timeout is censored at the limit, a wrong click at the click, and a disturbed trial at the disturbance. Dropping
    disturbed trials instead would drop long ones more often than short ones.
    """
    if trial.outcome in ("aborted", "interrupted") or trial.anticipation or trial.abandoned or trial.catch:
        return None
    time_s = timeout_s if trial.outcome == "timeout" else trial.response_time_s
    if time_s is not None and trial.spoiled_at_s is not None and trial.spoiled_at_s < time_s:
        return (trial.spoiled_at_s, False) if trial.spoiled_at_s > 0 else None
    return (time_s, trial.outcome == "hit") if time_s else None
