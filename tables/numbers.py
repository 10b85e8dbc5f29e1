"""Numbers as spreadsheets of any country write them. A doubtful one is refused, never guessed."""

import math
import re
from collections.abc import Iterable
from enum import Enum

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "."})

_EITHER = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
_SPACES = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "'": " ", "’": " "})


class Mark(Enum):
    """The decimal mark."""

    POINT = "."
    COMMA = ","


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_NUMBER = {Mark.POINT: _pattern(".", ","), Mark.COMMA: _pattern(",", ".")}


def reads_two_ways(text: str) -> bool:
    """Whether the one mark in `text` could be a decimal mark or separate thousands, as in 1,234."""
    return _EITHER.fullmatch(text) is not None


def marks_shown(cells: Iterable[str]) -> set[Mark]:
    """The decimal marks that some of these cells can only be read with."""
    shown = set()
    for text in cells:
        if "," in text or "." in text:
            fitting = [mark for mark in Mark if _NUMBER[mark].fullmatch(text.translate(_SPACES))]
            if len(fitting) == 1:
                shown.add(fitting[0])
    return shown


def parse(text: str, mark: Mark) -> float | None:
    """The finite number in `text`, or None. `mark` settles only what could be read two ways."""
    text = text.translate(_SPACES)
    for candidate in (mark, Mark.COMMA if mark is Mark.POINT else Mark.POINT):
        if _NUMBER[candidate].fullmatch(text):
            group = "," if candidate is Mark.POINT else "."
            value = float(text.replace(" ", "").replace(group, "").replace(",", "."))
            return value if math.isfinite(value) else None
    return None
