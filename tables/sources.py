"""Files as numbered rows of text, before anything is known of their columns."""

import csv
import datetime
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UserError
from .cells import unguarded

MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_ROWS = 1_048_576  # as many as Excel holds
MAX_COLUMNS = 1000

SEPARATORS = ",;\t|"
# What Excel and Notepad write. Left to choose among all encodings, a detector misreads short files.
ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1250",
    "cp1251",
    "mac-roman",
)

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)
_ZERO_PADDED = re.compile(r"0{2,}")

Line = tuple[int, list[str]]


class Source(NamedTuple):
    """One way to see a file as rows: a sheet of a workbook, or text split at one separator."""

    lines: Iterator[Line]
    separator: str | None = None
    sheet: str | None = None


@contextmanager
def open_sources(path: Path) -> Iterator[list[Source]]:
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
        with _workbook_errors(path):
            yield _sheets(path, data)
    else:
        yield _splits(path, data)


def _splits(path: Path, data: bytes) -> list[Source]:
    import chardet

    try:
        text = data.decode(
            chardet.detect(data, max_bytes=len(data) or 1, include_encodings=ENCODINGS)["encoding"] or ""
        )
    except (UnicodeDecodeError, LookupError):
        raise UserError(f"{path} is not a table in a known encoding. Save it as CSV UTF-8 or .xlsx.") from None
    text = unicodedata.normalize("NFC", text).rstrip("\x1a")
    declared = _SEPARATOR_LINE.match(text)
    lines = io.StringIO(text, newline="").readlines()
    if declared:
        lines[0] = "\n"
    has_guards = "'" in text or '="' in text
    return [
        Source(_split(path, lines, separator, has_guards), separator)
        for separator in (declared[1] if declared else SEPARATORS)
    ]


def _split(path: Path, lines: list[str], separator: str, has_guards: bool) -> Iterator[Line]:
    # An unclosed quote would swallow every later row unnoticed, so a last line shows whether one is open.
    reader = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells and reader.line_num > len(lines):
                raise UserError(f'{path}, row {line}: a quotation mark (") is never closed. Close or remove it.')
            cells = list(map(str.strip, cells))
            yield line, list(map(unguarded, cells)) if has_guards else cells
            line += 1
    except csv.Error as error:
        raise UserError(f'{path}, row {line}: {error}. Look for a quotation mark (") that is not closed.') from None


@contextmanager
def _workbook_errors(path: Path) -> Iterator[None]:
    import zlib

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it skips
            yield
    except (zipfile.BadZipFile, zlib.error, OSError, LookupError, ValueError, TypeError, SyntaxError) as error:
        raise UserError(f"{path} is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV.") from None


def _sheets(path: Path, data: bytes) -> list[Source]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UserError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    return [Source(_sheet_lines(sheet), sheet=sheet.title) for sheet in book if sheet.sheet_state == "visible"]


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state too small a size, which would cut rows off
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield line, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    """A cell's text: in full precision, and with the leading zeros that its format shows."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        width = len(cell.number_format) if cell.has_style and _ZERO_PADDED.fullmatch(cell.number_format) else 0
        return str(int(value)).zfill(width)
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)
