"""One file's fixations in picture pixels, whether it is a plain table or a tracker's recording."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.gaze.ages import OLDEST
from ...model.gaze.detection import detect_fixations
from ...model.gaze.recording import Recording, Samples, Size, TimedFixations, Viewing
from ...model.gaze.resampling import Floats, Integers
from ...tables.reading import Row, Table, squashed
from .placing import Box, Layout
from .trackers.columns import column_for, movement_column, numbers_in, picture_column

SizeOf = Callable[[str], Size | None]  # by the name in the file; None for a picture to leave out


class Looks(NamedTuple):
    """Columns with an entry for each fixation. `image` is empty where the file names no picture."""

    image: Sequence[str]
    observer: Sequence[str]
    trial: Sequence[str]
    age_group: Sequence[str]
    fix_index: Integers
    x: Floats
    y: Floats
    duration_ms: Floats
    age: Floats
    row: Integers  # of the table; 0 in a recording


class FileLooks(NamedTuple):
    looks: Looks
    placed: bool  # whether the file or the user said where the pictures lay
    simulated_with: set[str]
    notes: list[str]


def is_plain(table: Table) -> bool:
    """Whether it has a row for each fixation and no other rows."""
    return "x" in table.columns and "y" in table.columns and not movement_column(table)


def looks_in_table(table: Table, size_of: SizeOf, layout: Layout, origin: int) -> FileLooks:
    rows = table.rows
    on_screen = squashed(table.written["x"]) == "currentfixx"  # Data Viewer's
    names = {"image": picture_column(table), "observer": column_for(table, "observer")}
    if missing := [ours for ours, name in names.items() if not name and not on_screen]:
        raise UserError(
            f"{table.path} has no column called {' or '.join(missing)} (it has: "
            f"{', '.join(name[:40] for name in list(table.written.values())[:20])}). "
            f"Add it, or name it with --column {missing[0]}=NAME."
        )
    if not rows:
        raise UserError(f"{table.path} has no fixations under its column names. Add a row for each.")
    for ours, name in names.items():
        if name:
            _refuse(table, np.array([not row[name] for row in rows]), f"{ours} is empty. Fill it in on every row.")
    image = [row[names["image"]] if names["image"] else "" for row in rows]
    observer = [row[names["observer"]] if names["observer"] else table.path.stem for row in rows]
    x, y, duration_ms, age = (numbers_in(table, name) for name in ("x", "y", "duration_ms", "age"))
    _refuse(table, (age < 0) | (age > OLDEST), f"the age is not from 0 to {OLDEST}. Give it in years.")
    _refuse(table, duration_ms < 0, "duration_ms is negative. Correct it, or leave it empty.")
    if (duration_ms > 0).any() and np.nanmax(duration_ms) < 20:
        raise UserError(f"{table.path} has no duration_ms as long as 20, as if in seconds. Give milliseconds.")
    x, y, boxes = x - origin, y - origin, []
    if on_screen or layout != Layout():
        sizes = np.array([size_of(name) or (0, 0) for name in image])
        for width, height in np.unique(sizes[sizes[:, 0] > 0], axis=0).tolist():
            box, own = layout.box((width, height)), (sizes == (width, height)).all(axis=1)
            x[own], y[own] = box.to_picture(x[own], y[own], (width, height))
            boxes.append(box)
    # Without fix_index, rows are in the order of viewing, and other rows between them make a gap.
    index = np.array([_fix_index(row) for row in rows]) if "fix_index" in table.columns else np.arange(len(rows))
    trial, age_group, biases = ([row[name] for row in rows] for name in ("trial", "age_group", "biases"))
    lines = np.array([row.line for row in rows])
    looks = Looks(image, observer, trial, age_group, index, x, y, duration_ms, age, lines)
    return FileLooks(looks, layout != Layout(), set(biases) - {""}, _assumptions(table.path, boxes))


def looks_in_recordings(
    path: Path, recordings: Sequence[Recording], size_of: SizeOf, layout: Layout, px_per_deg: float | None
) -> FileLooks:
    parts: list[Looks] = []
    boxes: list[Box] = []
    placed = True
    for recording in recordings:
        for viewing in recording.viewings:
            size = size_of(viewing.image) or recording.screen_px or (1, 1)  # an unknown picture is left out later
            box = (layout if recording.on_screen else Layout()).box(size, recording.screen_px, viewing.placement)
            start_s, end_s, x, y = found = _fixations(path, recording, viewing, box, size, px_per_deg)
            if not (count := len(x)):
                continue
            boxes.append(box)
            placed &= bool(layout.screen or layout.shown or recording.screen_px or viewing.placement.size)
            index = found.numbered()
            texts = viewing.image, recording.observer, str(len(parts)), recording.age_group
            image, observer, trial, age_group = ([text] * count for text in texts)
            duration_ms = (1000 * (end_s - start_s)).round(1)  # 0 where the export has none
            age = np.full(count, np.nan if recording.age is None else recording.age)
            parts.append(Looks(image, observer, trial, age_group, index, x, y, duration_ms, age, np.zeros(count, int)))
    if not parts:
        raise UserError(f"{path} has no fixations on a picture. Export it again, with the fixations or the samples.")
    notes = _assumptions(path, boxes)
    if any(recording.fixations is None for recording in recordings):
        notes.append(f"{path} has no fixations of the tracker's, so they were detected in its samples.")
    return FileLooks(joined(parts), placed, set(), notes)


def joined(parts: Sequence[Looks]) -> Looks:
    columns = zip(*parts, strict=True)
    return Looks._make(
        np.concatenate(column) if isinstance(column[0], np.ndarray) else [text for part in column for text in part]
        for column in columns
    )


def _fixations(
    path: Path, recording: Recording, viewing: Viewing, box: Box, size: Size, px_per_deg: float | None
) -> TimedFixations:
    if recording.fixations is not None:
        start_s, end_s, x, y = recording.fixations.between(viewing.start_s + 1e-7, viewing.end_s)
        return TimedFixations(start_s, end_s, *box.to_picture(x, y, size))
    assert recording.samples is not None
    if px_per_deg is None:
        raise UserError(f"{path} has samples but no fixations. Give px_per_deg, which finding them needs.")
    time_s, x, y = recording.samples.between(viewing.start_s, viewing.end_s)
    return detect_fixations(Samples(time_s, *box.to_picture(x, y, size)), px_per_deg=px_per_deg)


def _assumptions(path: Path, boxes: Sequence[Box]) -> list[str]:
    return [f"{path}: {text}" for text in dict.fromkeys(box.assumed for box in boxes) if text]


def _fix_index(row: Row) -> int:
    index = row.integer("fix_index")
    if index is None:
        raise row.error("fix_index is empty. Number every fixation.")
    return index


def _refuse(table: Table, wrong: NDArray[np.bool_], text: str) -> None:
    if wrong.any():
        raise table.rows[wrong.argmax()].error(text)
