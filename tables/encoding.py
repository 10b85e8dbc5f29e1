"""A table's bytes as text. Unicode is exact; an older code page is a guess, and a doubtful one is refused."""

import logging
import re
from pathlib import Path

from ..errors import UserError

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

_CLEAR_LEAD = 1.5  # of the detector's confidence in one reading over the next
# Western text rarely gets a clear lead, but other text is rarely misread as these characters alone.
_BEYOND_WESTERN = re.compile("[^\\x00-\\x7fàáâäåæçéëíîóôöøúüßÄÅÆÇÉÖØÜ°²µ×€–—‘’“”…\u00a0]")
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\s,;|]{0,20}")
_REMEDY = "Save it as CSV UTF-8 or .xlsx."


def decoded(path: Path, data: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(data, ignore_threshold=True, max_bytes=len(data) or 1, include_encodings=ENCODINGS)
    best, *others = guesses
    try:
        text = data.decode(best["encoding"] or "")
    except (UnicodeDecodeError, LookupError):
        raise UserError(f"{path} is not a table in a known encoding. {_REMEDY}") from None
    for other in others:
        rival = data.decode(other["encoding"] or "ascii", "replace")
        if rival == text:
            continue
        words = zip(_FOREIGN_WORD.finditer(text), _FOREIGN_WORD.finditer(rival), strict=False)
        ours, theirs = next(((one[0], two[0]) for one, two in words if one[0] != two[0]), (text[:20], rival[:20]))
        if best["confidence"] < _CLEAR_LEAD * other["confidence"] and _BEYOND_WESTERN.search(text):
            raise UserError(f"{path} does not state its encoding, so {ours!r} could also be {theirs!r}. {_REMEDY}")
        logging.getLogger(__name__).warning(f"{path} does not state its encoding. Is {ours!r} wrong? {_REMEDY}")
        break
    return text
