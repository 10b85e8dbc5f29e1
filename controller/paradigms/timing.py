"""A trial's timing verdict, from its flips."""

from itertools import dropwhile, pairwise
from statistics import fmean

from ...words import counted
from ..storage.recorded import RecordedResult
from ..storage.records import Score


def judge_timing(result: RecordedResult, onset_s: float, *, locked: bool) -> Score:
    """Timing is good if swaps were locked, each whole phase lasted its refreshes and there was no incident."""
    flips = list(dropwhile(lambda flip: flip.phase == "blank", result.flips))  # that may have been up before the trial
    pictures_s: list[float] = []
    blanks_s: list[float] = []
    lasted = {"first": pictures_s, "second": pictures_s, "blank": blanks_s, "splash": blanks_s}
    errors = []
    for flip, following in pairwise(flips):
        lasted_s = following.shown_s - flip.shown_s
        if flip.refreshes or not flip.stage:  # or else a response ended it
            lasted.get(flip.phase, []).append(lasted_s)
        counts = [round(lasted_s * result.refresh_hz)]
        if flip.refresh_count is not None and following.refresh_count is not None:
            counts.append(following.refresh_count - flip.refresh_count)  # under variable refresh only the time is off
        if flip.refreshes and (error := max((count - flip.refreshes for count in counts), key=abs)):
            errors.append(error)
    notes = [] if locked else ["swaps not locked to the refresh"]
    if locked and result.swaps == "copy" and not any(each.kind == "swap_copied" for each in result.incidents):
        notes.append("swaps no longer page flips")  # on a display that has started again since the session began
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
