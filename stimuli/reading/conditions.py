"""Reading another program's conditions table as a table of pairs, without editing it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePath, PureWindowsPath
from typing import NamedTuple

from ...errors import UserError
from ...tables.reading import Row, Table, read_table
from ...words import counted
from .pairing import match_files
from .pairs import (
    COLUMN_ALIASES,
    HIDDEN_PREFIXES,
    MAX_PAIRS,
    OWN_COLUMNS,
    Locator,
    Pair,
    default_name,
    folded,
    is_study,
    pairs_in,
    unused,
)
from .pictures import SUFFIXES
from .targets import TARGET_COLUMNS, Target, read_targets

_PICTURE_COLUMNS = ("original", "changed")
_SAMPLED_ROWS = 20
_SEARCH_DEPTH = 3
_MAX_SEARCHED_FOLDERS = 500


@dataclass(frozen=True)
class TableOptions:
    """`columns` maps our names to the table's; an empty name sets the table's own column of that name aside."""

    columns: Mapping[str, str] = field(default_factory=dict)
    pictures: Path | None = None  # the folder that the table's file names start from
    encoding: str | None = None


class Listed(NamedTuple):
    pairs: list[Pair]
    targets: dict[str, Target]  # by the pair's name
    notes: list[str]


def read_conditions(path: Path, options: TableOptions) -> Listed:
    """The pairs that a table lists. The notes say whatever was inferred."""
    known = (*OWN_COLUMNS, *TARGET_COLUMNS)
    if unknown := set(options.columns) - set(known):
        raise UserError(f"--column {min(unknown)}=…: put our name first, one of {', '.join(known)}.")
    if options.pictures and not options.pictures.is_dir():
        raise UserError(f"--pictures {options.pictures}: there is no such folder. Check the name.")
    given = {ours: theirs for ours, theirs in options.columns.items() if theirs}
    taken = {folded(theirs) for theirs in given.values()}
    own = [name for name in OWN_COLUMNS if name not in options.columns and name not in taken]
    table = read_table(
        path,
        required=list(dict.fromkeys(given.values())),
        optional=own,
        aliases={alias: name for alias, name in COLUMN_ALIASES.items() if name in own},
        max_rows=MAX_PAIRS,
        encoding=options.encoding,
    )
    if not table.rows:
        raise UserError(f"{path} lists no pairs. Add a row for each.")
    names = {name: name for name in own if name in table.columns} | given
    finder = _Finder(path, options.pictures)
    notes = []
    if missing := [name for name in _PICTURE_COLUMNS if name not in names]:
        names |= _picture_columns(table, names, missing, finder)
        notes.append(
            f"Column {names['original']} was taken for the originals and {names['changed']} for the changed pictures. "
            "--column original=NAME --column changed=NAME says otherwise."
        )
    locate = finder.locator(_sample(table, [names[name] for name in _PICTURE_COLUMNS]))
    if locate is None:
        raise UserError(
            f"None of the pictures listed in {path} exists, such as {table.rows[0][names['original']]!r}. "
            "Name the folder that holds them with --pictures FOLDER."
        )
    if locate.folder != finder.start:
        notes.append(f"The pictures were found in {locate.folder}. --pictures FOLDER names another place.")
    rows, skipped = _distinct_rows(table.rows, names)
    pairs = pairs_in(table, names, locate, rows)
    targets, about_targets = read_targets(table, options.columns, [row for row, _ in rows])
    by_pair = {pair.name: target for pair, target in zip(pairs, targets, strict=True) if target and not pair.mask}
    return Listed(pairs, by_pair, [*notes, *skipped, *about_targets])


def _sample(table: Table, columns: Sequence[str]) -> list[str]:
    rows = table.rows[:: len(table.rows) // _SAMPLED_ROWS + 1]
    return list(dict.fromkeys(row[column] for row in rows for column in columns if row[column]))


def _picture_columns(table: Table, names: Mapping[str, str], missing: list[str], finder: "_Finder") -> dict[str, str]:
    """The columns that name pictures, if there are just as many as are wanted."""
    samples = {column: _sample(table, [column]) for column in table.columns if column not in names.values()}
    found = [column for column, cells in samples.items() if _has_suffixes(cells)]
    if len(found) < len(missing):
        found = [column for column, cells in samples.items() if column in found or finder.has_most(cells)]
    if len(found) > len(missing):  # one picture for all rows is the blank, or a fixation mark
        found = [column for column in found if len({row[column] for row in table.rows} - {""}) > 1]
    if len(found) != len(missing):
        example = " ".join(f"--column {name}=NAME" for name in missing)
        raise UserError(
            f"{table.path} has no column called {' or '.join(missing)} (it has: "
            f"{', '.join(column[:40] for column in table.columns[:20])}). Say which that is, with {example}."
        )
    if len(found) == 2:
        for one, other in (found, [table.rows[0][column] for column in found]):
            files = PurePath(f"{one}.x"), PurePath(f"{other}.x")
            if matches := match_files(files)[0]:
                found = found if matches[0].original == files[0] else found[::-1]
                break
    return dict(zip(missing, found, strict=True))


def _has_suffixes(cells: Sequence[str]) -> bool:
    return 2 * sum(PureWindowsPath(cell).suffix.lower() in {*SUFFIXES, ".svg"} for cell in cells) > len(cells)


def _distinct_rows(rows: Sequence[Row], names: Mapping[str, str]) -> tuple[list[tuple[Row, str]], list[str]]:
    """Each pair's first row, with its name. A list of trials may repeat a pair, or have rows that show none."""
    kept: dict[tuple[str, ...], tuple[Row, str]] = {}
    empty, repeated = [], []
    taken = {folded(row[names["pair"]]) for row in rows} if "pair" in names else set()
    for row in rows:
        original, changed, name, mask = (
            row[names[ours]] if ours in names else "" for ours in (*_PICTURE_COLUMNS, "pair", "mask")
        )
        if not (original or changed or name):
            empty.append(row.line)
        elif (key := (original, changed, name, mask)) in kept:
            repeated.append(row.line)
        else:
            kept[key] = row, name or unused(default_name(changed), taken)
    notes = [
        f"{counted(len(lines), 'row')} left out for {why}: {', '.join(map(str, lines[:10]))}{'…' * (len(lines) > 10)}."
        for why, lines in (("naming no picture", empty), ("repeating a pair", repeated))
        if lines
    ]
    return list(kept.values()), notes


class _Finder:
    """Looks for the folder that a table's file names start from: experiments keep lists and pictures apart."""

    def __init__(self, table: Path, pictures: Path | None) -> None:
        self.start = (pictures or table.parent).absolute()
        self._root = self.start if pictures else self.start.resolve().parent
        self._near: list[Locator] | None = None

    def has_most(self, cells: Sequence[str]) -> bool:
        return any(2 * _count(locate, cells) > len(cells) for locate in (Locator(self.start), *self._nearby()))

    def locator(self, cells: Sequence[str]) -> Locator | None:
        for candidates in (self._at_start, self._nearby, self._nearby_by_name):
            counts = [(_count(locate, cells), locate) for locate in candidates()]
            if most := max((count for count, _ in counts), default=0):
                best = {
                    locate(_first_found(locate, cells)).resolve(): locate for n, locate in counts[::-1] if n == most
                }
                if len(best) > 1:
                    one, other, *_ = sorted(file.parent for file in best)
                    raise UserError(f"The pictures are in both {one} and {other}. Choose with --pictures FOLDER.")
                return next(iter(best.values()))
        return None

    def _at_start(self) -> list[Locator]:
        return [Locator(self.start)]

    def _nearby(self) -> list[Locator]:
        if self._near is None:
            self._near = [Locator(folder) for folder in islice(_folders_in(self._root), _MAX_SEARCHED_FOLDERS)]
        return self._near

    def _nearby_by_name(self) -> list[Locator]:
        """For paths that were typed on another computer."""
        return [Locator(locate.folder, names_only=True) for locate in self._nearby()]


def _count(locate: Locator, cells: Sequence[str]) -> int:
    return sum(os.path.isfile(locate(cell)) for cell in cells)  # noqa: PTH113 - never raises


def _first_found(locate: Locator, cells: Sequence[str]) -> str:
    return next(cell for cell in cells if _count(locate, [cell]))


def _folders_in(root: Path) -> Iterator[Path]:
    """The nearest first."""
    level = [root]
    for _ in range(_SEARCH_DEPTH + 1):
        below = []
        for folder in level:
            if not is_study(folder):
                yield folder
                _, folders, _ = next(os.walk(folder), ("", [], []))
                below += [folder / name for name in sorted(folders) if not name.startswith(HIDDEN_PREFIXES)]
        level = below
