"""The display types that a colorimeter offers. Its filters are not the eye's, so it must be told the backlight."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import UserError

_SECTION = re.compile(r"^ -y (.*(?:\n {3,}.*)*)", re.MULTILINE)
_ENTRY = re.compile(r"^ *(\S+) +(\S[^:\n]*: .*?)(?: \[[^]\n]*\])?$", re.MULTILINE)


class DisplayType(NamedTuple):
    letters: list[str]  # any of them selects it
    name: str  # such as "SpyderX: Standard LED"


def offered(usage: str) -> list[DisplayType]:
    """From `dispread -?`, which lists those of the meters that are plugged in. A spectrometer needs none."""
    section = _SECTION.search(usage.replace("\r", ""))
    entries = _ENTRY.findall(section[1]) if section else []
    return [DisplayType(letters.split("|"), name) for letters, name in entries if not name.startswith("Other:")]


def named(types: Sequence[DisplayType], wanted: str) -> DisplayType:
    """By its letter, its name, or a part of that which no other has."""
    exact = [each for each in types if wanted in each.letters or wanted.casefold() == each.name.casefold()]
    found = exact or [each for each in types if len(wanted) > 1 and wanted.casefold() in each.name.casefold()]
    if len(found) != 1:
        raise UserError(f"The meter has {'several' if found else 'no'} such display types: {wanted}. {listed(types)}")
    return found[0]


def listed(types: Sequence[DisplayType]) -> str:
    lines = (f"  {each.letters[0]}  {each.name}" for each in types)
    return "\n".join(["Give the monitor's backlight with --display-type, by one of these letters:", *lines])
