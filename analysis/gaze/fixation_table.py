"""Reading a table of fixations, from an eye tracker or from `gaze scanpaths`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.gaze.ages import OLDEST
from ...model.gaze.fixations import Fixations, on_picture
from ...model.gaze.resampling import Floats, Integers
from ...tables.reading import Row, Table, read_table
from .folders import Sizes, picture_key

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


@dataclass(frozen=True)
class FixationTable:
    """The fixations that lie on their pictures; the arrays have an entry for each. `notes` tells what was left out."""

    path: Path
    fixations: Fixations
    picture: Integers  # an index into `pictures`
    pictures: list[str]
    age: Floats  # NaN where unknown
    age_group: NDArray[np.str_]
    simulated_with: list[str]  # the viewing biases, if `gaze scanpaths` wrote the table
    notes: list[str]

    def by_picture(self, chosen: NDArray[np.bool_] | None = None) -> Iterator[tuple[str, Fixations]]:
        kept = np.arange(len(self.picture)) if chosen is None else np.flatnonzero(chosen)
        for rows in np.split(kept, np.flatnonzero(np.diff(self.picture[kept])) + 1):
            if len(rows):
                yield self.pictures[self.picture[rows[0]]], self.fixations[rows]

    def showing(self, pictures: Sequence[str]) -> NDArray[np.bool_]:
        """Which fixations are on these pictures."""
        return np.isin(self.pictures, pictures)[self.picture]


def read_fixations(
    path: Path, size: Sizes, *, origin: int = 0, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> FixationTable:
    """`origin` is the x and y of the top left pixel: 1 for data from MATLAB."""
    table = read_table(path, required=REQUIRED, optional=OPTIONAL, aliases=ALIASES, columns=columns, encoding=encoding)
    rows = table.rows
    if not rows:
        raise UserError(f"{path} has no fixations under its column names. Add a row for each.")
    pictures, picture = _pictures(table)
    scanpath, index = _scanpaths(table, picture)
    sizes = np.array([(size(key) if callable(size) else size) or (0, 0) for key in pictures])
    x, y, duration_ms, age = (_numbers(table, name) for name in ("x", "y", "duration_ms", "age"))
    _refuse(table, (age < 0) | (age > OLDEST), f"the age is not from 0 to {OLDEST}. Give it in years.")
    _refuse(table, duration_ms < 0, "duration_ms is negative. Correct it, or leave it empty.")
    if (duration_ms > 0).any() and np.nanmax(duration_ms) < 20:
        raise UserError(f"{path} has no duration_ms as long as 20, as if in seconds. Give milliseconds.")
    observer = np.unique([row["observer"].casefold() for row in rows], return_inverse=True)[1]
    width, height = sizes[picture].T
    every = Fixations(scanpath, index, x - origin, y - origin, width, height, duration_ms, observer)
    usable, notes = _usable(table, every)
    if unknown := [key for key, (width, _) in zip(pictures, sizes, strict=True) if not width]:
        if len(unknown) == len(pictures):
            raise UserError(f"No picture in {path}, such as {unknown[0]!r}, has a file of that name. Rename them.")
        notes.append(f"{path}: left out {len(unknown)} pictures that have no file or map, such as {unknown[0]!r}.")
    order = np.lexsort((index, scanpath))
    kept = order[usable[order]]
    groups = np.array([row["age_group"][:100].casefold() for row in rows])
    labels = sorted({row["biases"] for row in rows} - {""})
    return FixationTable(path, every[kept], picture[kept], pictures, age[kept], groups[kept], labels, notes)


def _pictures(table: Table) -> tuple[list[str], Integers]:
    """Files of one name in two folders, or with two suffixes, may be two pictures, and so are refused."""
    keys = {name: picture_key(name) for name in dict.fromkeys(row["image"] for row in table.rows)}
    seen: dict[str, PureWindowsPath] = {}
    for name, key in keys.items():
        this = PureWindowsPath(name)
        if this.name.casefold() != key and seen.setdefault(key, this) != this:
            raise UserError(f"{table.path} has the images {seen[key]} and {name}. Give each picture its own name.")
    numbers = {key: number for number, key in enumerate(sorted(set(keys.values())))}
    return list(numbers), np.array([numbers[keys[row["image"]]] for row in table.rows])


def _scanpaths(table: Table, picture: Integers) -> tuple[Integers, Integers]:
    """Number the scanpaths, picture by picture, and each one's fixations from 0. Gaps in fix_index stay."""
    rows = table.rows
    for name in ("image", "observer"):
        _refuse(table, np.array([not row[name] for row in rows]), f"{name} is empty. Fill it in on every row.")
    viewings: dict[tuple[str, str], int] = {}
    viewing = [viewings.setdefault((row["observer"].casefold(), row["trial"]), len(viewings)) for row in rows]
    scanpath = np.unique(picture * len(viewings) + viewing, return_inverse=True)[1]
    # Without fix_index, rows are in the order of viewing, and other rows between them make a gap.
    index = np.array([_fix_index(row) for row in rows]) if "fix_index" in table.columns else np.arange(len(rows))
    order = np.lexsort((index, scanpath))
    repeated = np.zeros(len(rows), bool)
    repeated[order[1:]] = (np.diff(scanpath[order]) == 0) & (np.diff(index[order]) == 0)
    _refuse(
        table,
        repeated,
        "this observer has that fix_index on that image already. Remove the row, or tell two viewings apart "
        "with a column called trial.",
    )
    first = index[order][np.unique(scanpath[order], return_index=True)[1]]
    return scanpath, index - first[scanpath]


def _fix_index(row: Row) -> int:
    index = row.integer("fix_index")
    if index is None:
        raise row.error("fix_index is empty. Number every fixation.")
    return index


def _numbers(table: Table, name: str) -> Floats:
    if name not in table.columns:
        return np.full(len(table.rows), np.nan)
    return np.array([None if row[name] == "." else row.number(name) for row in table.rows], float)  # EyeLink's "none"


def _usable(table: Table, fixations: Fixations) -> tuple[NDArray[np.bool_], list[str]]:
    wanted = fixations.width > 0
    placed = wanted & np.isfinite(fixations.x) & np.isfinite(fixations.y)
    usable = placed & on_picture(fixations.x, fixations.y, fixations.width, fixations.height)
    if wanted.any():
        if not placed.any():
            raise UserError(f"{table.path} has no fixation with both x and y. Fill them in.")
        if usable.sum() <= placed.sum() / 2:
            raise UserError(
                f"{table.path} has {(placed & ~usable).sum()} of {placed.sum()} fixations off the picture. "
                "Check the picture's size, and that x and y are pixels from its top left corner."
            )
        if max(fixations.x[usable].max(), fixations.y[usable].max()) < 2:
            raise UserError(f"{table.path} has no x or y as large as 2, as if in fractions of a side. Give pixels.")
    notes = [
        f"{table.path}: left out {left.sum()} of {wanted.sum()} fixations that {why} "
        f"(the first is in row {table.rows[left.argmax()].line})."
        for left, why in ((wanted & ~placed, "lack x or y"), (placed & ~usable, "are off the picture"))
        if left.any()
    ]
    return usable, notes


def _refuse(table: Table, wrong: NDArray[np.bool_], text: str) -> None:
    if wrong.any():
        raise table.rows[wrong.argmax()].error(text)
