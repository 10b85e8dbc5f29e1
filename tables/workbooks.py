"""The sheets of an xlsx workbook as rows of text.

calamine is much faster than openpyxl, but it does not see number formats and lays a sheet out whole in memory.
So openpyxl reads the workbooks that show 7 as 007, those with a stray cell far from the rest, and those with formulas
that a script wrote and nothing has calculated.
"""

import datetime
import io
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import UserError
from .cells import UNCALCULATED

MAX_UNPACKED_BYTES = 500_000_000

_MAX_LAID_OUT_CELLS = 20_000_000
_ZERO_PADDED = re.compile(r"0{2,}")
_ZERO_PADDED_STYLE = re.compile(rb"""formatCode=["']0{2,}["']""")
_NO_VALUE = re.compile(rb"</f>\s*(?:<v\s*/>|<v></v>|</c>)")
_COLUMN = re.compile(rb"""r=["']([A-Za-z]+)\d""")
_ROW = re.compile(rb"""r=["'](\d+)""")

Sheets = dict[str, Iterator[list[str]]]


@contextmanager
def open_sheets(path: Path, data: bytes) -> Iterator[Sheets]:
    """The visible sheets by name, each from its first row on. They are read as they are used."""
    from python_calamine import CalamineError

    damage = (zipfile.BadZipFile, zlib.error, CalamineError, OSError, LookupError, ValueError, TypeError, SyntaxError)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
            if "xl/workbook.xml" not in archive.namelist():
                raise UserError(f"{path} is not an .xlsx workbook. Save it as .xlsx or CSV.")
            plain, uncalculated = True, False
            for xml in (archive.read(name) for name in archive.namelist() if name.endswith(".xml")):
                plain = plain and _is_plain(xml)
                uncalculated = uncalculated or _NO_VALUE.search(xml) is not None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it skips
            yield _plain_sheets(data) if plain and not uncalculated else _formatted_sheets(data, uncalculated)
    except damage as error:
        raise UserError(f"{path} is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV.") from None


def _is_plain(xml: bytes) -> bool:
    if b"sheetData" not in xml:
        return not _ZERO_PADDED_STYLE.search(xml)
    columns = max(map(_column_number, set(_COLUMN.findall(xml))), default=0)
    return columns * max(map(int, _ROW.findall(xml)), default=0) <= _MAX_LAID_OUT_CELLS


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _plain_sheets(data: bytes) -> Sheets:
    import python_calamine as calamine

    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))

    def rows(name: str) -> Iterator[list[str]]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        for values in sheet.to_python(skip_empty_area=False, preserve_errors=True):
            yield [value.value if isinstance(value, calamine.CellError) else _text(value) for value in values]

    shown = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
    return {sheet.name: rows(sheet.name) for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown}


def _formatted_sheets(data: bytes, uncalculated: bool) -> Sheets:
    import openpyxl

    def shown(cell: Any, written: Any) -> str:
        if written.data_type == "f" and cell.value is None and cell.data_type == "n":  # empty text has its own type
            return UNCALCULATED
        text = _text(cell.value)
        is_padded = text.isdigit() and cell.data_type == "n" and _ZERO_PADDED.fullmatch(cell.number_format)
        return text.zfill(len(cell.number_format)) if is_padded else text

    def rows(title: str) -> Iterator[list[str]]:
        for book in books:
            book[title].reset_dimensions()  # some programs state too small a size, which would cut rows off
        for both in zip(*(book[title].iter_rows() for book in books), strict=True):
            yield list(map(shown, both[0], both[-1]))

    # openpyxl gives either the values or the formulas.
    books = [
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only, keep_links=False)
        for data_only in ((True, False) if uncalculated else (True,))
    ]
    return {sheet.title: rows(sheet.title) for sheet in books[0] if sheet.sheet_state == "visible"}


def _text(value: object) -> str:
    """Numbers keep their full precision, and dates take ISO form."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)
