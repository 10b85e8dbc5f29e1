"""What eye trackers' programs call the columns of their tables."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ....errors import UserError
from ....model.gaze.resampling import Floats
from ....tables.reading import Table, read_table, squashed
from .events import PICTURE_FILE

_log = logging.getLogger(__name__)

# A table with a row for each fixation.
REQUIRED = ("image", "observer", "x", "y")
OPTIONAL = ("fix_index", "trial", "duration_ms", "age", "age_group", "biases")
ALIASES = {
    **dict.fromkeys(("picture", "stimulus"), "image"),
    **dict.fromkeys(("participant", "subject", "recording_session_label"), "observer"),
    **dict.fromkeys(("fixation", "fixation_index", "current_fix_index"), "fix_index"),
    **dict.fromkeys(("fix_x", "x_px", "current_fix_x"), "x"),
    **dict.fromkeys(("fix_y", "y_px", "current_fix_y"), "y"),
    "current_fix_duration": "duration_ms",
    "trial_index": "trial",
}
FIXATION_WORDS = ("fixation", "visual intake")  # the second is in later versions of BeGaze
MEDIA_PX, MEDIA_FRACTIONS, SCREEN_FRACTIONS = "(MCSpx)", "(MCSnorm)", "on_display_area"


def _with_units(*names: str, units: tuple[str, ...] = ("px", "DACS px")) -> tuple[str, ...]:
    return tuple(f"{name} [{unit}]" if unit else name for name in names for unit in ("", *units))


def _positions(axis: str) -> dict[str, tuple[str, ...]]:
    big = axis.upper()
    fixation, gaze = f"Fixation point {big}", f"Gaze point {big}"
    on_media = MEDIA_PX, MEDIA_FRACTIONS
    return {
        axis: (*_with_units(fixation, f"Fixation Position {big}"), *(f"{fixation} {unit}" for unit in on_media)),
        f"gaze_{axis}": (*_with_units(gaze), f"{gaze} (ADCSpx)", f"AVERAGE_GAZE_{big}", f"{gaze} {MEDIA_PX}"),
        **{
            f"{eye}_{axis}": (
                *_with_units(f"Gaze point {eye} {big}", f"Point of Regard {eye} {big}"),
                f"Gaze point {eye} {big} (ADCSpx)",
                f"{eye}_gaze_{axis}",
                f"{eye}_gaze_point_{SCREEN_FRACTIONS}_{axis}",
            )
            for eye in ("left", "right")
        },
        f"media_{axis}": (f"MediaPos{big} (ADCSpx)", *_with_units(f"Presented Media position {big}")),
    }


# The names in Tobii Studio, Pro Lab and SDK, in Data Viewer and in BeGaze, best first. An export may have several.
NAMES = {
    "observer": ("Participant name",),
    "recording": ("Recording name",),
    "image": ("MediaName", "Presented Media name", "Presented Stimulus name"),
    "time_ms": (
        *_with_units("Recording timestamp", units=("ms", "μs", "us")),
        *("system_time_stamp", "RecordingTime [ms]", "TIMESTAMP"),
    ),
    "start_ms": ("Event Start Raw Time [ms]", "Event Start Trial Time [ms]", "CURRENT_FIX_START"),
    "trial_start_ms": ("Trial Start Raw Time [ms]", "TRIAL_START_TIME"),
    "duration_ms": (
        *_with_units("Gaze event duration", "Eye movement event duration", units=("ms", "μs", "us")),
        "Event Duration [ms]",
    ),
    "movement": ("GazeEventType", "Eye movement type", "Category"),
    "fix_index": ("Eye movement type index",),
    "eye": ("Eye L/R",),
    "message": ("Event", "StudioEvent", "ExternalEvent", "SAMPLE_MESSAGE"),
    "message_value": ("Event value", "StudioEventData", "ExternalEventValue"),
    "media_width": ("MediaWidth", *_with_units("Presented Media width")),
    "media_height": ("MediaHeight", *_with_units("Presented Media height")),
    "screen": ("RecordingResolution",),
    "screen_width": _with_units("Recording resolution width"),
    "screen_height": _with_units("Recording resolution height"),
    **_positions("x"),
    **_positions("y"),
}
OURS = tuple(dict.fromkeys([*REQUIRED, *OPTIONAL, *NAMES]))


def read_gaze_table(path: Path, columns: Mapping[str, str] | None, encoding: str | None) -> Table:
    """With whichever known columns it has."""
    if unknown := [ours for ours in columns or {} if squashed(ours) not in map(squashed, OURS)]:
        raise UserError(f"--column {unknown[0]}=…: put our name first, one of {', '.join(OURS)}.")
    known = [*OURS, *(name for names in NAMES.values() for name in names)]
    return read_table(path, optional=known, aliases=ALIASES, columns=columns, encoding=encoding)


def column_for(table: Table, ours: str) -> str | None:
    return next((name for name in (ours, *NAMES.get(ours, ())) if name in table.columns), None)


def messages_in(table: Table) -> list[str]:
    """Each row's, with its value. Tobii Studio has columns for its own events and for other programs'."""
    names = [name for ours in ("message", "message_value") for name in (ours, *NAMES[ours]) if name in table.columns]
    texts = [""] * len(table.rows)
    for name in names:
        for at, row in enumerate(table.rows):
            if (cell := row[name]).strip("."):  # Data Viewer's empty cell
                texts[at] = f"{texts[at]} {cell}".strip()
    return texts


def movement_column(table: Table) -> str | None:
    """The one that tells fixations from other rows. BeGaze calls it Category, which may also be a picture's."""
    name = column_for(table, "movement")
    return name if name and any(row[name].casefold() in FIXATION_WORDS for row in table.rows) else None


def picture_column(table: Table) -> str | None:
    """An experimenter names this column, so failing a known name it is the one that holds pictures' file names."""
    if known := column_for(table, "image"):
        return known
    rows = table.rows[:: len(table.rows) // 200 + 1]
    found = [
        name for name in table.columns if sum(bool(PICTURE_FILE.search(row[name])) for row in rows) > len(rows) / 2
    ]
    if len(found) > 1:
        raise UserError(f"{table.path} names pictures in {' and '.join(found)}. Choose with --column image={found[0]}.")
    if found:
        _log.warning(
            f"{table.path}: the pictures' names are taken from {found[0]}. If wrong, give --column image=NAME."
        )
    return found[0] if found else None


def numbers_in(table: Table, name: str | None) -> Floats:
    """NaN for an empty cell, and for every row of a column that the table lacks."""
    if name is None or name not in table.columns:
        return np.full(len(table.rows), np.nan)
    known: dict[str, float | None] = {}  # exports repeat most of their cells
    values = [
        known[cell] if (cell := row[name]) in known else known.setdefault(cell, row.number(name)) for row in table.rows
    ]
    return np.array(values, float)
