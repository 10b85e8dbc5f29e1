"""The sheets of an xlsx workbook as rows of text."""

import datetime
import io
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from ..errors import UserError
from .cells import UNCALCULATED

MAX_UNPACKED_BYTES = 500_000_000

_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, LookupError, ValueError, TypeError, SyntaxError)


@contextmanager
def open_sheets(path: Path, data: bytes) -> Iterator[dict[str, Iterator[list[str]]]]:
    """The visible sheets by name, each from its first row on. They are read as they are used."""

    @cache
    def book(values: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values, keep_links=False)

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
            if "xl/workbook.xml" not in archive.namelist():
                raise UserError(f"{path} is not an .xlsx workbook. Save it as .xlsx or CSV.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it skips
            if not (titles := [sheet.title for sheet in book(False) if sheet.sheet_state == "visible"]):
                raise UserError(f"{path} has no sheet that can be read. Save it as a plain Excel workbook, not Strict.")
            yield {title: _rows(book, title) for title in titles}
    except _DAMAGE as error:
        raise UserError(f"{path} is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV.") from None


def _rows(book: Callable[[bool], Any], title: str) -> Iterator[list[str]]:
    """openpyxl gives either the formulas or their saved values, so from its first formula on a sheet is read twice."""

    def cells(*, values: bool) -> Iterator[Any]:
        sheet = book(values)[title]
        sheet.reset_dimensions()  # some programs state too small a size, which would cut rows off
        yield from sheet.iter_rows()

    saved = None
    for at, written in enumerate(cells(values=False)):
        if saved is None and any(cell.data_type == "f" for cell in written):
            saved = islice(cells(values=True), at, None)
        yield list(map(_shown, written if saved is None else next(saved), written))


def _shown(cell: Any, written: Any) -> str:
    if written.data_type == "f" and cell.value is None and cell.data_type == "n":  # empty text has its own type
        return UNCALCULATED
    text = _text(cell.value)
    is_padded = text.isdigit() and cell.data_type == "n" and set(cell.number_format) == {"0"}
    return text.zfill(len(cell.number_format)) if is_padded else text


def _text(value: object) -> str:
    """Numbers keep their full precision, and dates take ISO form."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, str):
        return unicodedata.normalize("NFC", (unescape(value) if "_x00" in value else value).strip())  # as in _x000D_
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)
