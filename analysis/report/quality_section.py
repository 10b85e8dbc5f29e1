"""How well the trials were timed and the monitors calibrated, as far as the sessions recorded it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from ...controller.records import SessionRecord, TrialRecord
from ...controller.scoring import px_per_deg
from .blocks import Blocks, Column, Figure, Heading, Table
from .drawing import BLUE, ORANGE, panels
from .subject import Subject
from .words import counted, span

_PHASES = {"Picture": ("image_ms_shown", "image_ms"), "Blank": ("blank_ms_shown", "blank_ms")}


def timed_trials(subject: Subject) -> list[TrialRecord]:
    """Those that ran to an end with a verdict on their timing."""
    return [trial for trial in subject.results.trials if trial.timing_ok is not None and trial.outcome != "interrupted"]


def timing_sentence(subject: Subject) -> str:
    if not (trials := timed_trials(subject)):
        return "No timing was recorded for these trials."
    text = f"{sum(bool(trial.timing_ok) for trial in trials):,} of {counted(len(trials), 'trial')} had good timing."
    if unknown := sum(trial.timing_ok is None for trial in subject.results.trials):
        text += f" For another {unknown:,} none was recorded."
    if virtual := sum(bool(each.station and each.station.simulated) for each in subject.sessions):
        text += f" {counted(virtual, 'session')} ran on a virtual screen, not a monitor."
    return text


def photodiode_sentence(sessions: Sequence[SessionRecord]) -> str:
    checked = sum(session.photodiode is not None for session in sessions)
    if not checked:
        return "Timing was not verified by photodiode."
    rest = " The rest were not verified by photodiode." if checked < len(sessions) else ""
    return f"A photodiode's trace was compared with the log in {checked} of {counted(len(sessions), 'session')}.{rest}"


def calibration_sentence(sessions: Sequence[SessionRecord]) -> str:
    calibrated = sum(session.calibration is not None for session in sessions)
    if not calibrated:
        return "No monitor calibration was recorded."
    return f"A monitor calibration was recorded for {calibrated} of {counted(len(sessions), 'session')}."


def quality_section(subject: Subject) -> Blocks:
    yield f"{timing_sentence(subject)} {photodiode_sentence(subject.sessions)}"
    trials = timed_trials(subject)
    if trials:
        yield (
            "Timing is good when swaps were locked to the refresh, every phase lasted its planned refreshes and "
            "nothing disturbed the window. A mistimed phase does not exclude a trial, as its click is timed apart."
        )
    if stations := _stations(subject, trials):
        yield stations
    if any(trial.image_ms_shown is not None for trial in trials):
        caption = "Each trial's mean durations, from the display's log of flips. Dashed lines mark the settings."
        yield Figure("timing", "Durations shown", caption, partial(_draw_durations, subject, trials), 2.4)
    if faulty := [trial for trial in trials if not trial.timing_ok]:
        people = subject.results.participants
        yield Table(
            "timing-faults",
            "Trials with a timing fault",
            "",
            [
                Column("participant", "Participant"),
                Column("position", "Position", "d"),
                Column("pair", "Pair"),
                Column("fault", "Fault"),
            ],
            [(people[each.participant].id, each.position, each.pair, each.timing_notes) for each in faulty],
            folded=True,
        )
    yield from _records(subject, "photodiode", "Photodiode checks")
    yield Heading("Calibration")
    yield calibration_sentence(subject.sessions)
    yield from _records(subject, "calibration", "Calibrations in force")


def _stations(subject: Subject, trials: Sequence[TrialRecord]) -> Table | None:
    grouped = defaultdict(list)
    for trial in trials:
        session = subject.results.sessions[trial.session]
        if station := session.station:
            screen = f"{'virtual, ' * station.simulated}{station.width_px}×{station.height_px}"
            grouped[station.name, session.site, screen, station.vsync_locked].append((trial, station))
    rows = []
    for key, members in grouped.items():
        own, stations = zip(*members, strict=True)
        shown = [[ms for trial in own if (ms := getattr(trial, name)) is not None] for name, _ in _PHASES.values()]
        rows.append(
            (
                *key,
                span((each.refresh_hz for each in stations), ".1f"),
                span(map(px_per_deg, stations), ".1f"),
                len(own),
                fmean(bool(trial.timing_ok) for trial in own),
                *(fmean(each) if each else None for each in shown),
            )
        )
    columns = [
        *(Column(name, name.capitalize()) for name in ("station", "site", "screen")),
        Column("vsync_locked", "Locked"),
        Column("refresh_hz", "Hz"),
        Column("px_per_deg", "px/°"),
        Column("trials", "Trials", ",d"),
        Column("timing_ok_share", "Good", ".1%"),
        Column("image_ms_shown", "Picture", ".1f", "Shown (ms)"),
        Column("blank_ms_shown", "Blank", ".1f", "Shown (ms)"),
    ]
    caption = "Durations are rounded to whole refreshes, so they can differ from the settings."
    return Table("stations", "Timing by station", caption, columns, rows) if rows else None


def _records(subject: Subject, field: str, title: str) -> Blocks:
    """Each different record once, with all that it says."""
    counts = Counter(
        (session.station.name if session.station else "", json.dumps(record))
        for session in subject.sessions
        if (record := getattr(session, field)) is not None
    )
    rows = [
        (number, station, count, name, value)
        for number, ((station, record), count) in enumerate(counts.items(), 1)
        for name, value in _facts(json.loads(record))
    ]
    if rows:
        columns = [Column("record", "Record", "d"), Column("station", "Station"), Column("sessions", "Sessions", "d")]
        columns += [Column("quantity", "Quantity"), Column("value", "Value")]
        yield Table(field, title, "", columns, rows, folded=len(rows) > 12)


def _facts(record: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _facts(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield prefix + name, value
        elif 0 < len(value) <= 4:  # longer lists are curves and tables
            yield prefix + name, "; ".join(f"{each:g}" if isinstance(each, float) else str(each) for each in value)


def _draw_durations(subject: Subject, trials: Sequence[TrialRecord], canvas: Canvas) -> None:
    for axes, (phase, (shown, setting)) in zip(panels(canvas, 2), _PHASES.items(), strict=True):
        values_ms = [ms for trial in trials if (ms := getattr(trial, shown)) is not None]
        planned_ms = {getattr(session.settings.trial, setting) for session in subject.sessions}
        edges_ms = np.linspace(min(*values_ms, *planned_ms, np.inf) - 5, max(*values_ms, *planned_ms, 0) + 5, 52)
        axes.hist(values_ms, edges_ms, color=BLUE)
        for each in planned_ms:
            axes.axvline(each, color=ORANGE, linestyle="--", linewidth=1)
        axes.set(xlabel=f"{phase} (ms)", ylabel="Trials")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
