"""The one writer of tables. What it writes opens safely in a spreadsheet, and `read_table` gives it back."""

import codecs
import csv
import io
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..files import replacing
from .cells import guarded
from .sources import MAX_ROWS

Cell = str | int | float | None

_PLAIN_TYPES = frozenset({str, int, type(None)})


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]], *, mode: int = 0o666) -> None:
    """Write .csv, .tsv or .xlsx, by the suffix, atomically. None and NaN are empty; booleans are true and false."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".xlsx"):
        raise UserError(f"{path} is not the name of a table. End it with .csv, .tsv or .xlsx.")
    lines: Iterable[list[Any]] = (
        [value if type(value) in _PLAIN_TYPES else _plain(value) for value in row] for row in chain([columns], rows)
    )
    try:
        with replacing(path, mode=mode) as draft:
            draft.write_bytes(_workbook(path, lines) if suffix == ".xlsx" else _text(lines, suffix))
    except OSError as error:
        raise UserError(
            f"{path} cannot be written ({error.strerror}). Close it in other programs, or choose another place."
        ) from None


def _plain(value: object) -> Cell:
    if hasattr(value, "item"):  # a numpy scalar
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return None if math.isnan(value) else value
    return value if value is None or isinstance(value, int) else str(value)


def _text(lines: Iterable[list[Cell]], suffix: str) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer) if suffix == ".csv" else csv.writer(buffer, delimiter="\t", lineterminator="\n")
    guard = lru_cache(4096)(guarded)  # long tables repeat most of their text
    writer.writerows([guard(cell) if isinstance(cell, str) else cell for cell in line] for line in lines)
    data = buffer.getvalue().encode()
    # Excel needs the mark to read Gjøvik, but it trips simple scripts, so it is there only when needed.
    return codecs.BOM_UTF8 + data if suffix == ".csv" and not data.isascii() else data


def _workbook(path: Path, lines: Iterable[list[Cell]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("table")
    sheet.freeze_panes = "A2"

    @lru_cache(4096)  # a styled cell is slow to make, and each is written out before it is used again
    def text_cell(text: str) -> object:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
        cell.data_type = "s"  # never a formula
        cell.number_format = "@"  # and still text after it is edited
        return cell

    def stored(value: Cell) -> object:
        if value in (None, ""):
            return None
        return value if isinstance(value, int | float) and math.isfinite(value) else text_cell(str(value))

    buffer = io.BytesIO()
    try:
        for number, line in enumerate(lines, 1):
            if number > MAX_ROWS:
                raise UserError(f"{path} would have more rows than a workbook holds. Write a .csv file instead.")
            sheet.append([stored(value) for value in line])
    finally:
        book.save(buffer)  # also removes openpyxl's temporary file
    return buffer.getvalue()
