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

_CLEAR_LEAD = 1.5  # of the detector's confidence in one reading over another
_MIN_CONFIDENCE = 0.01  # under this, as in a table of numbers, its order is chance
# Other text is rarely misread as these Western characters alone. The exceptions are Czech ří and řá, and Slavic -ić.
_BEYOND_WESTERN = re.compile(r"[^\x00-\x7fàáâäåæçéëíîóôöøšúüžßÄÅÆÇÉÖØŠÜŽ°²µ×€–—‘’“”…\xa0]|ø[áí]|iæ\b")
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\s,;|]{0,20}")
_REMEDY = "Save it as CSV UTF-8 or .xlsx."


def decoded(path: Path, data: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(data, ignore_threshold=True, max_bytes=len(data) or 1, include_encodings=ENCODINGS)
    top = guesses[0]["confidence"]
    close = (each for each in guesses if top < _MIN_CONFIDENCE or _CLEAR_LEAD * each["confidence"] > top)
    try:
        readings = list(dict.fromkeys(data.decode(each["encoding"] or "") for each in close))
    except (UnicodeDecodeError, LookupError):
        raise UserError(f"{path} is not a table in a known encoding. {_REMEDY}") from None
    if len(guesses) == 1:
        return readings[0]
    western = [text for text in readings if not _BEYOND_WESTERN.search(text)]
    text, *rivals = western or readings
    if rivals:
        words = zip(*(map(re.Match.group, _FOREIGN_WORD.finditer(each)) for each in (text, rivals[0])), strict=False)
        one, other = next((both for both in words if both[0] != both[1]), (text[:20], rivals[0][:20]))
        raise UserError(f"{path} does not state its encoding, so {one!r} could also be {other!r}. {_REMEDY}")
    if word := _FOREIGN_WORD.search(text):
        logging.getLogger(__name__).warning(f"{path} does not state its encoding. Is {word[0]!r} wrong? {_REMEDY}")
    return text
