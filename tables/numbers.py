"""Numbers as spreadsheets of any country write them. A doubtful one is refused, never guessed."""

import math
import re
from collections.abc import Iterable
from enum import Enum

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "."})

_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_PLAIN_SIGNS = str.maketrans("−－．，０１２３４５６７８９\u00a0\u202f\u2009'’", "--.,0123456789     ")


class Mark(Enum):
    """The decimal mark."""

    POINT = "."
    COMMA = ","


def _pattern(decimal: str, group: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})+|(?: \d{{3}})+)"  # one separator throughout
    return rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")
_READINGS = {Mark.POINT: (re.compile(_WITH_POINT), ","), Mark.COMMA: (re.compile(_WITH_COMMA), ".")}
_ONLY = {
    Mark.POINT: re.compile(rf"^(?!{_WITH_COMMA}$){_WITH_POINT}$", re.MULTILINE),
    Mark.COMMA: re.compile(rf"^(?!{_WITH_POINT}$){_WITH_COMMA}$", re.MULTILINE),
}


def reads_two_ways(text: str) -> bool:
    """Whether the one mark in `text` could be a decimal mark or separate thousands, as in 1,234."""
    return _EITHER.fullmatch(_plain(text)) is not None


def marks_shown(cells: Iterable[str]) -> set[Mark]:
    """The decimal marks that some of these cells can only be read with."""
    column = _plain("\n".join(cells))
    return {mark for mark, only in _ONLY.items() if only.search(column)}


def parse(text: str, mark: Mark | None) -> float | None:
    """The finite number in `text`, or None. `mark` is needed only for what reads two ways."""
    text = _plain(text)
    for number, group in (_READINGS[mark],) if mark else _READINGS.values():
        if number.fullmatch(text):
            value = float(text.replace(" ", "").replace(group, "").replace(",", "."))
            return value if math.isfinite(value) else None
    return None


def _plain(text: str) -> str:
    return text.replace("'", " ") if text.isascii() else text.translate(_PLAIN_SIGNS)
