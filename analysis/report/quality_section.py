"""How well the trials were timed and the monitors calibrated, as far as the sessions recorded it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from ...calibration.photodiode import NOT_VERIFIED
from ...controller.paradigms.scoring import px_per_deg
from ...controller.storage.records import SessionRecord, TrialRecord
from ...words import counted
from .blocks import Blocks, Column, Figure, Heading, Table
from .drawing import BLUE, ORANGE, panels
from .subject import Subject
from .words import span

_PHASES = {"Picture": ("image_ms_shown", "image_ms"), "Blank": ("blank_ms_shown", "blank_ms")}
_CALIBRATION = (
    Column("profile_id"),
    Column("monitor", "Monitor"),
    Column("gamma", "Gamma", ".2f"),
    Column("luminance_cd_m2", "White (cd/m²)", ".1f"),
    Column("cct_k", "White (K)", ".0f"),
    Column("within_tolerance", "On target"),
    Column("corrected", "Corrected"),
    Column("simulated", "Simulated meter"),
    Column("verified_at"),
    Column("verification_passed", "Passed last check"),
)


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
    if not (verdicts := [session.photodiode for session in sessions if session.photodiode]):
        return f"Timing was {NOT_VERIFIED}."
    passed = sum(verdict["verified"] for verdict in verdicts)
    text = f"A photodiode verified the timing of {passed} of {counted(len(sessions), 'session')}"
    if failed := len(verdicts) - passed:
        text += f" and disagreed with the log in {failed}"
    return text + (f"; the others were {NOT_VERIFIED}." if len(verdicts) < len(sessions) else ".")


def calibration_sentence(sessions: Sequence[SessionRecord]) -> str:
    if not (records := [session.calibration for session in sessions if session.calibration]):
        return "No monitor calibration was recorded."
    facts = [f"gamma {span((each['gamma'] for each in records), '.2f')}"]
    facts.append(f"white {span((each['luminance_cd_m2'] for each in records), '.0f')} cd/m²")
    if temperatures_k := [each["cct_k"] for each in records if each["cct_k"] is not None]:
        facts.append(f"{span(temperatures_k, '.0f')} K")
    counts = {
        "the readings came from a simulated meter": sum(each["simulated"] for each in records),
        "pictures were corrected to the target": sum(each["corrected"] for each in records),
        "the monitor was off target": sum(not (each["corrected"] or each["within_tolerance"]) for each in records),
        "it had failed its last verification": sum(each["verification_passed"] is False for each in records),
    }
    text = (
        f"The monitor had been measured for {len(records)} of {counted(len(sessions), 'session')} ({', '.join(facts)})"
    )
    return "; ".join([text, *(f"in {count} {what}" for what, count in counts.items() if count)]) + "."


def quality_section(subject: Subject) -> Blocks:
    yield f"{timing_sentence(subject)} {photodiode_sentence(subject.sessions)}"
    trials = timed_trials(subject)
    if trials:
        yield (
            "Timing is good when swaps were locked to the refresh, every phase lasted its planned refreshes and "
            "nothing disturbed the window. A mistimed phase does not exclude a trial, as its response is timed apart."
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
    yield from _photodiode_table(subject)
    yield Heading("Calibration")
    yield calibration_sentence(subject.sessions)
    yield from _calibration_table(subject)


def _stations(subject: Subject, trials: Sequence[TrialRecord]) -> Table | None:
    grouped = defaultdict(list)
    for trial in trials:
        session = subject.results.sessions[trial.session]
        if station := session.station:
            screen = f"{'virtual, ' * station.simulated}{station.width_px}×{station.height_px}"
            grouped[station.name, session.site, trial.condition, screen, station.vsync_locked].append((trial, station))
    rows = []
    for key, members in sorted(grouped.items()):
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
        *(Column(name, name.capitalize()) for name in ("station", "site", "condition", "screen")),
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


def _photodiode_table(subject: Subject) -> Blocks:
    people = subject.results.participants
    rows = [
        (people[session.participant].id, session.id[:8], verdict["text"], verdict["lag_ms"], verdict["jitter_ms"])
        for session in subject.sessions
        if (verdict := session.photodiode)
    ]
    if rows:
        columns = [Column(name, name.capitalize()) for name in ("participant", "session", "verdict")]
        columns += [Column("lag_ms", "Lag (ms)", ".1f"), Column("jitter_ms", "Jitter (ms)", ".2f")]
        caption = "The lag runs from a picture's logged onset to its light. Times are not corrected for it."
        yield Table("photodiode", "Photodiode checks", caption, columns, rows, folded=len(rows) > 12)


def _calibration_table(subject: Subject) -> Blocks:
    counts = Counter(
        tuple(record[column.name] for column in _CALIBRATION)
        for session in subject.sessions
        if (record := session.calibration)
    )
    if counts:
        rows = [(*facts, count) for facts, count in counts.items()]
        columns = [*_CALIBRATION, Column("sessions", "Sessions", "d")]
        yield Table("calibration", "Monitor profiles in force", "", columns, rows, folded=len(rows) > 12)


def _draw_durations(subject: Subject, trials: Sequence[TrialRecord], canvas: Canvas) -> None:
    for axes, (phase, (shown, setting)) in zip(panels(canvas, 2), _PHASES.items(), strict=True):
        values_ms = [ms for trial in trials if (ms := getattr(trial, shown)) is not None]
        planned_ms = {getattr(subject.results.settings_of(trial), setting) for trial in trials}
        edges_ms = np.linspace(min(*values_ms, *planned_ms, np.inf) - 5, max(*values_ms, *planned_ms, 0) + 5, 52)
        axes.hist(values_ms, edges_ms.tolist(), color=BLUE)
        for each in planned_ms:
            axes.axvline(each, color=ORANGE, linestyle="--", linewidth=1)
        axes.set(xlabel=f"{phase} (ms)", ylabel="Trials")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
