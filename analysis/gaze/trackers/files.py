"""Telling a tracker's file by its content, and handing it to its reader."""

import re
from collections.abc import Mapping
from pathlib import Path

from ....errors import UserError
from ....model.gaze.recording import Recording, Size
from ....tables.encoding import decoded
from ....tables.reading import Table
from .columns import read_gaze_table
from .exports import read_export
from .eyelink import read_asc
from .smi import read_smi_events
from .xdf import read_xdf

MAX_FILE_BYTES = 1_000_000_000
_HEAD_BYTES = 65_536
_ASC = re.compile(rb"^(\*\* CONVERTED FROM|MSG\s+\d|START\s+\d|[SE]FIX\s+[LR]\s+\d)", re.MULTILINE)
_SMI = re.compile(rb"^\"?Table Header for Fixations", re.MULTILINE | re.IGNORECASE)
_UNREADABLE = {
    b"SR_RESEARCH": "is an EyeLink EDF file. Convert it with SR Research's edf2asc, and give the .asc file.",
    b"## [": "holds SMI's raw samples. Export the events from BeGaze or the IDF Event Detector, and give those.",
}


def read_recordings(
    path: Path, *, screen_px: Size | None = None, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> list[Recording]:
    """EyeLink ASC, SMI events, XDF, or a table from Data Viewer, Tobii or BeGaze.

    `screen_px` serves where the file does not give the screen's size. `columns` is as `--column` has it.
    """
    found = read_file(path, screen_px=screen_px, columns=columns, encoding=encoding)
    return read_export(found, screen_px) if isinstance(found, Table) else found


def read_file(
    path: Path, *, screen_px: Size | None, columns: Mapping[str, str] | None, encoding: str | None
) -> list[Recording] | Table:
    """The recordings, unless the file is a table."""
    try:
        if not path.is_file():
            raise UserError(f"There is no file at {path}. Check the name.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**9} GB for a recording. Split it.")
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\r", b"\n")
        for start, what in _UNREADABLE.items():
            if head.startswith(start):
                raise UserError(f"{path} {what}")
        if head.startswith(b"XDF:") or path.suffix == ".xdfz":
            return [read_xdf(path, screen_px)]
        if reader := read_smi_events if _SMI.search(head) else read_asc if _ASC.search(head) else None:
            return [reader(path, decoded(path, path.read_bytes(), encoding)[0].rstrip().splitlines(), screen_px)]
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Close it in other programs.") from None
    return read_gaze_table(path, columns, encoding)
