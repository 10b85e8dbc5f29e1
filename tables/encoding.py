"""A table's bytes as text."""

import codecs
from pathlib import Path

from ..errors import UserError

# A table has too few words to tell one code page from another, so the detector is offered only the commonest.
DETECTED = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def decoded(path: Path, data: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note that names its encoding unless that is Unicode."""
    import chardet

    name = encoding or chardet.detect(data, max_bytes=len(data) or 1, include_encodings=DETECTED)["encoding"]
    remedy = "Save it as CSV UTF-8 or .xlsx, or where the command takes it, add --encoding NAME."
    if name is None:
        raise UserError(f"{path} is not a table in a known encoding. {remedy}")
    try:
        text = data.decode(name).removeprefix("\ufeff")
    except LookupError:
        raise UserError(f"{name!r} is not an encoding. Give one such as utf-8, windows-1250 or mac-roman.") from None
    except UnicodeError:
        raise UserError(f"{path} is not in the encoding {name}. {remedy}") from None
    if text.isascii() or codecs.lookup(name).name.startswith("utf"):
        return text, []
    example = next(line for line in text.split("\n") if not line.isascii())
    start = max(0, next(at for at, letter in enumerate(example) if not letter.isascii()) - 15)
    note = f"{path} was read as {name}, as in {example[start : start + 30].strip()!r}."
    return text, [note if encoding else f"{note} If that is wrong: {remedy[0].lower()}{remedy[1:]}"]
