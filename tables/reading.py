"""The one reader of users' tables: CSV, TSV or xlsx as Excel or a person saves them, and programs' logs."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from .cells import UNCALCULATED
from .numbers import MISSING, Mark, marks_shown, parse, reads_two_ways
from .sources import MAX_COLUMNS, MAX_ROWS, SPACES, Line, Source, open_sources, too_many_columns, too_many_rows

HEADER_WITHIN_ROWS = 50

_log = logging.getLogger(__name__)
_warn_once = lru_cache(64)(_log.warning)  # one command may read a table several times

_FOOTER_LABEL = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?|```", re.IGNORECASE)
_HUNDREDS = re.compile(r"[+-]?[1-9]\d\d")


class MissingColumn(UserError):
    """The table lacks a column that was required."""


class EmptyTable(UserError):
    """The file has no row at all."""


class Table:
    """`columns` has the names asked for in their standard spelling, and the user's own as they were written."""

    def __init__(self, path: Path, columns: Sequence[str], optional: Iterable[str], separator: str | None) -> None:
        self.path = path
        self.columns = tuple(columns)
        self.rows: list[Row] = []
        self.written: dict[str, str] = {}  # each column's name in the file
        # Every row ends with an empty cell, which stands for the optional columns that the file lacks.
        self._index = dict.fromkeys(optional, -1) | {name: at for at, name in enumerate(columns)}
        self._separator = separator
        self._marks: dict[int, set[Mark]] = {}
        self._hundreds: dict[int, bool] = {}

    def _marks_in(self, at: int) -> set[Mark]:
        if at not in self._marks:
            self._marks[at] = marks_shown({row._cells[at] for row in self.rows})
        return self._marks[at]

    @cached_property
    def _marks_anywhere(self) -> set[Mark]:
        return set().union(*map(self._marks_in, self._index.values()))

    def _mark_for(self, text: str, at: int) -> Mark | None:
        """How to read a number like 1,234: as the rest of its column shows, or else the rest of the table."""
        has_point = "," not in text and "，" not in text
        if has_point and self._separator in (",", None):
            return Mark.POINT
        marks = self._marks_in(at) or self._marks_anywhere
        if len(marks) == 1:
            return next(iter(marks))
        return Mark.POINT if has_point and not marks and not self._has_hundreds(at) else None

    def _has_hundreds(self, at: int) -> bool:
        """Beside a plain 987, 1.234 may well be over a thousand."""
        if at not in self._hundreds:
            self._hundreds[at] = any(_HUNDREDS.fullmatch(row._cells[at]) for row in self.rows)
        return self._hundreds[at]


class Row:
    """`line` is the row's number as a spreadsheet shows it."""

    __slots__ = ("_cells", "_table", "line")

    def __init__(self, table: Table, line: int, cells: list[str]) -> None:
        self._table = table
        self.line = line
        self._cells = cells

    def __getitem__(self, name: str) -> str:
        """The cell's text without surrounding spaces; empty for an optional column that the file lacks."""
        return self._cells[self._table._index[name]]

    def number(self, name: str) -> float | None:
        """The cell's finite number, or None if it is empty or says NA or the like."""
        table = self._table
        at = table._index[name]
        text = self._cells[at]
        if not text:
            return None
        if "," not in text and (table._separator in (",", None) or "." not in text):
            try:
                plain = float(text)
            except ValueError:
                pass
            else:
                if math.isfinite(plain) and "_" not in text:
                    return plain
        if text.lower() in MISSING:
            return None
        mark = None
        if reads_two_ways(text) and (mark := table._mark_for(text, at)) is None:
            raise self.error(
                f"{name} is {text}, which could be {text.replace(',', '.')} or {re.sub('[.,]', '', text)}. "
                "Use a decimal point and no thousands separator throughout, or save the table as .xlsx."
            )
        value = parse(text, mark)
        if value is None:
            raise self.error(f"{name} is {text[:60]!r}, which is not a number. Give a plain number, without a unit.")
        return value

    def integer(self, name: str) -> int | None:
        value = self.number(name)
        if value is None:
            return None
        if not value.is_integer() or abs(value) >= 2**53:
            raise self.error(f"{name} is {self[name][:60]}. Give a whole number of at most 15 digits.")
        return int(value)

    @property
    def place(self) -> str:
        return f"{self._table.path}, row {self.line}"

    def error(self, text: str) -> UserError:
        return UserError(f"{self.place}: {text}")


def read_table(
    path: Path,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    max_rows: int = MAX_ROWS,
    encoding: str | None = None,
) -> Table:
    """Read the table whose header has the `required` columns, whatever their letter case, spacing or order.

    `aliases` maps other names to standard ones, as in `{"subject": "participant"}`. `columns` is the user's word on
    which column is which, as in `{"participant": "who"}`, and overrules both. Text is read as Unicode or Windows-1252,
    unless `encoding` names another.
    """
    names = _Names(required, optional, aliases or {}, columns or {})
    with open_sources(path, encoding) as sources:
        header = _find_header(path, sources, names)
        written = _trimmed(_blanked(header.cells))
        if len(written) > MAX_COLUMNS:
            raise too_many_columns(path)
        table = Table(path, names.standardise(written, path), optional, header.source.separator)
        table.written = {name: cell or name for name, cell in zip(table.columns, written, strict=True)}
        below = _calculated(table, header.below, (*required, *optional)) if header.source.sheet else header.below
        _fill(table, written, below, max_rows)
    for note in header.source.notes:
        _warn_once(note)
    # A nameless column with nothing in it is only a margin.
    table.columns = tuple(
        name for at, name in enumerate(table.columns) if written[at] or any(row._cells[at] for row in table.rows)
    )
    return table


def _calculated(table: Table, lines: Iterator[Line], needed: Sequence[str]) -> Iterator[Line]:
    """A formula without a saved value must not pass for a missing value."""
    remedy = "Open the workbook in a spreadsheet, and save it."
    noted = False
    for line, cells in lines:
        if UNCALCULATED in cells:
            for name, cell in zip(table.columns, cells, strict=False):
                if cell == UNCALCULATED and name in needed:
                    raise Row(table, line, cells).error(f"{name} is a formula that was never calculated. {remedy}")
            if not noted:
                _log.warning(f"{table.path}, row {line}: formulas that were never calculated are left empty. {remedy}")
            noted, cells = True, _blanked(cells)
        yield line, cells


def _blanked(cells: list[str]) -> list[str]:
    return ["" if cell == UNCALCULATED else cell for cell in cells]


def squashed(name: str) -> str:
    """What counts of a column's name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


class _Names:
    """The columns that a caller knows."""

    def __init__(
        self, required: Sequence[str], optional: Sequence[str], aliases: Mapping[str, str], given: Mapping[str, str]
    ) -> None:
        known = {squashed(name): name for name in (*required, *optional)}
        if unknown := [ours for ours in given if squashed(ours) not in known]:
            raise UserError(f"--column {unknown[0]}=…: put our name first, one of {', '.join(known.values())}.")
        self.given = {known[squashed(ours)]: theirs for ours, theirs in given.items()}
        self.required = list(dict.fromkeys([*required, *self.given]))
        self._own = {key: name for key, name in known.items() if name not in self.given}
        self._own |= {squashed(theirs): ours for ours, theirs in self.given.items()}
        self._any = {squashed(alias): name for alias, name in aliases.items() if name not in self.given} | self._own

    def among(self, cells: list[str]) -> set[str]:
        return {self._any[key] for key in map(squashed, cells) if key in self._any}

    def standardise(self, cells: list[str], path: Path) -> list[str]:
        """An alias counts only where the standard name is absent; a nameless column is called by its number."""
        keys = [squashed(cell) for cell in cells]
        present = {self._own[key] for key in keys if key in self._own}
        columns: list[str] = []
        for at, (cell, key) in enumerate(zip(cells, keys, strict=True), 1):
            known = self._any.get(key)
            if key not in self._own and known in present:
                known = None
            name = known or cell or f"column {at}"
            if known and name in columns:
                first = cells[columns.index(name)]
                raise UserError(f"{path} has two columns for {name}: {first!r} and {cell!r}. Rename or remove one.")
            is_taken = name in columns or (not known and name in self.given)
            columns.append(f"{name} (column {at})" if is_taken else name)
        return columns


class _Header(NamedTuple):
    score: tuple[bool, int, int]
    cells: list[str]
    source: Source
    below: Iterator[Line]


def _find_header(path: Path, sources: list[Source], names: _Names) -> _Header:
    """Of the first rows under each separator or on each sheet, the earliest that names most known columns."""
    headers: list[_Header] = []
    errors = []
    for source in sources:
        try:
            top = list(islice((line for line in _limited(path, source.lines) if any(line[1])), HEADER_WITHIN_ROWS))
        except UserError as error:  # quotes that are unbalanced under one separator may be fine under another
            errors.append(error)
            continue
        scores = [_score(cells, names) for _, cells in top]
        if source.separator == SPACES:  # every title has spaces too, so this reading must do better than the others
            to_beat = max((header.score[:2] for header in headers), default=(False, 0))
            heads = [_heads(cells, below) for (_, cells), (_, below) in pairwise(top)]
            scores = [score if head else (False, 0, 0) for score, head in zip(scores, heads, strict=False)]
            if max(scores, default=to_beat)[:2] <= to_beat:
                continue
        if scores:
            at = scores.index(max(scores))
            headers.append(_Header(scores[at], top[at][1], source, chain(top[at + 1 :], source.lines)))
    best = max(headers, key=lambda header: header.score, default=None)
    if errors and (best is None or best.score[2] < 2 or not best.score[0]):
        raise errors[0]
    if best is None:
        raise EmptyTable(f"{path} is empty. It needs a row of column names, with the data below.")
    missing = [names.given.get(name, name) for name in names.required if name not in names.among(best.cells)]
    if missing:
        found = ", ".join(cell[:40] for cell in best.cells[:20] if cell)
        raise MissingColumn(f"{path} has no column called {' or '.join(missing)} (it has: {found}). Add or rename it.")
    alike = [each for each in headers if (each.score[0] if names.required else each.cells == best.cells)]
    rivals = [repr(header.source.sheet) for header in alike if header.source.sheet]
    if len(rivals) > 1:
        raise UserError(f"{path} has such a table on the sheets {' and '.join(rivals)}. Keep one, or hide the others.")
    return best


def _heads(words: list[str], below: list[str]) -> bool:
    """Whether a line split at spaces could name the columns of the next."""
    return len(words) == len(below) > 1 and not any(mark in word for word in words for mark in ",;|")


def _score(cells: list[str], names: _Names) -> tuple[bool, int, int]:
    """Whether a row has all required names, how many known ones, and how many cells that could be names."""
    known = names.among(cells[:MAX_COLUMNS])
    return known.issuperset(names.required), len(known), sum(cell[:1].isalpha() for cell in cells)


def _limited(path: Path, lines: Iterator[Line]) -> Iterator[Line]:
    for line in lines:
        if line[0] > MAX_ROWS:
            raise too_many_rows(path, MAX_ROWS)
        yield line


def _fill(table: Table, header: list[str], lines: Iterator[Line], max_rows: int) -> None:
    width = len(header)
    for line, cells in _limited(table.path, lines):
        if not any(cells):
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise Row(table, line, cells).error(
                    f"there are more cells than the {width} column names. Name every column, and put quotation marks "
                    "round a cell that holds the separator."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header:  # tables pasted one below another repeat it
            cells.append("")
            table.rows.append(Row(table, line, cells))
        if len(table.rows) > max_rows:
            raise too_many_rows(table.path, max_rows)
    while table.rows and _is_footer(table.rows[-1]._cells, table.rows):
        row = table.rows.pop()
        if row._cells[0] != "```":
            label = next(filter(None, row._cells))
            _log.warning(
                f"{table.path}, row {row.line} is skipped as a summary. If it is data, move {label!r} further up."
            )


def _is_footer(cells: list[str], rows: list[Row]) -> bool:
    """Whether a last row is a label like Total, used nowhere above, with only numbers that sum up the rest."""
    label, *rest = filter(None, cells)
    return (
        _FOOTER_LABEL.fullmatch(label) is not None
        and all(parse(cell, None) is not None for cell in rest)
        and sum(label in row._cells for row in rows) == 1
        and not _is_like_data(
            cells, [row._cells for row in rows if not _FOOTER_LABEL.fullmatch(row._cells[cells.index(label)])]
        )
    )


def _is_like_data(cells: list[str], data: list[list[str]]) -> bool:
    """Sum is also a surname. Its row is filled in like the others, and no number in it is their total or mean."""
    for at, cell in enumerate(cells):
        column = [row[at] for row in data if row[at]]
        if not cell and column and len(column) == len(data):
            return False
        values = [value for each in column if (value := parse(each, None)) is not None]
        if values and (stated := parse(cell, None)) is not None:
            rounding = 0.51 * 10.0 ** -len(re.split("[.,]", cell + ".")[1])
            if any(abs(stated - each) <= rounding for each in (sum(values), sum(values) / len(values), len(values))):
                return False
    return bool(data) and any(cells[1:])
