"""Files as numbered rows of text, before anything is known of their columns."""

import csv
import io
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from .cells import unguarded
from .encoding import decoded
from .logs import Record, records_in

MAX_FILE_BYTES = 200_000_000
MAX_ROWS = 1_048_576  # as many as Excel holds
MAX_COLUMNS = 1000
MAX_LINE_CHARACTERS = 1_000_000

SEPARATORS = ",;\t|"
SPACES = " "  # any run of them, as instruments and numpy.savetxt write

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)
_WORD = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^\d\s][^)\]]*[)\]])?)')  # a unit in brackets stays with its name
_BACKSLASHED_QUOTE = re.compile(r'\\"(?!,"|\r?\n|\Z)')  # but not a backslash that ends its cell

Line = tuple[int, list[str]]


class Source(NamedTuple):
    """One way to see a file as rows: a sheet of a workbook, text split at one separator, or a log."""

    lines: Iterator[Line]
    separator: str | None = None
    sheet: str | None = None
    notes: Sequence[str] = ()


@contextmanager
def open_sources(path: Path, encoding: str | None = None) -> Iterator[list[Source]]:
    """The file's content, not its suffix, says whether it is a workbook."""
    try:
        if not path.is_file():
            raise UserError(f"There is no table at {path}. Check the name.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB for a table. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Close it in other programs.") from None
    if data.startswith(_OLD_EXCEL):
        raise UserError(f"{path} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    if data.startswith(_ZIP):
        from .workbooks import open_sheets

        with open_sheets(path, data) as sheets:
            yield [Source(enumerate(rows, 1), sheet=name) for name, rows in sheets.items()]
    else:
        yield _splits(path, data, encoding)


def too_many_rows(path: Path, limit: int) -> UserError:
    return UserError(f"{path} is over the limit of {limit:,} rows. Split it, or remove rows that are not needed.")


def too_many_columns(path: Path) -> UserError:
    return UserError(f"{path} has more than {MAX_COLUMNS} columns. Remove those that are not needed.")


def _splits(path: Path, data: bytes, encoding: str | None) -> list[Source]:
    text, notes = decoded(path, data, encoding)
    text = unicodedata.normalize("NFC", text).rstrip("\x1a")
    if (records := records_in(path, text)) is not None:
        return [Source(_laid_out(path, records), notes=notes)]
    if '"subject_nr"' in text.partition("\n")[0]:  # OpenSesame writes a quotation mark in a cell as \"
        text = _BACKSLASHED_QUOTE.sub('""', text)
    declared = _SEPARATOR_LINE.match(text)
    lines = list(islice(io.StringIO(text, newline=""), MAX_ROWS + 1))
    if len(lines) > MAX_ROWS:
        raise too_many_rows(path, MAX_ROWS)
    if max(map(len, lines), default=0) > MAX_LINE_CHARACTERS:
        raise UserError(f"{path} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters. Is it a table?")
    if declared:
        lines[0] = "\n"
    has_guards = "'" in text or '="' in text
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))  # a cell may hold a whole mouse track
    return [
        Source(_split(path, lines, separator, has_guards), separator, notes=notes)
        for separator in (declared[1] if declared else SEPARATORS)
    ] + [Source(_words(lines), SPACES, notes=notes)] * (not declared)


def _laid_out(path: Path, records: list[Record]) -> Iterator[Line]:
    names = list(dict.fromkeys(name for _, cells in records for name in cells))
    if len(names) > MAX_COLUMNS:
        raise too_many_columns(path)
    yield 0, names
    for line, cells in records:
        yield line, [cells.get(name, "").strip() for name in names]


def _words(lines: list[str]) -> Iterator[Line]:
    for number, line in enumerate(lines, 1):
        yield number, [quoted or plain for quoted, plain in _WORD.findall(line.lstrip("#% "))]


def _split(path: Path, lines: list[str], separator: str, has_guards: bool) -> Iterator[Line]:
    # An unclosed quote would swallow every later row unnoticed, so a last line shows whether one is open.
    reader = csv.reader(chain(lines, "\n"), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells and reader.line_num > len(lines):
                raise UserError(f'{path}, row {line}: a quotation mark (") is never closed. Close or remove it.')
            cells = list(map(sys.intern, map(str.strip, cells)))  # long tables repeat most of their cells
            yield line, list(map(unguarded, cells)) if has_guards else cells
            line += 1
    except csv.Error as error:
        raise UserError(f'{path}, row {line}: {error}. Look for a quotation mark (") that is not closed.') from None
