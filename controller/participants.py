"""Participants' ids, and the slips that make one person look like two."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from ..errors import UserError

MAX_ID_LENGTH = 64
MAX_AGE = 120


def clean_id(typed: str) -> str:
    participant = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(participant) <= MAX_ID_LENGTH or not participant.isprintable():
        raise UserError(f"The participant id {typed[:80]!r} must have 1 to {MAX_ID_LENGTH} printable characters.")
    return participant


def id_key(participant: str) -> str:
    """Ids that differ only in case or spacing are one id."""
    return clean_id(participant).casefold()


def id_at_site(participant: str, site: str) -> str:
    """One name for a person whose id may be another's at another site."""
    return f"{site.strip().casefold()}/{id_key(participant)}"


def check_age(age: float | None) -> None:
    if age is not None and not 0 < age <= MAX_AGE:
        raise UserError(f"An age of {age:g} is not possible; give it in years, up to {MAX_AGE}.")


def near_matches(participant: str, known: Iterable[str]) -> list[str]:
    """Other ids that this one may be a slip for: P7 for p-007 or PO7, but not for P8."""
    letters, numbers = _skeleton(participant)
    matches = []
    for other in known:
        other_letters, other_numbers = _skeleton(other)
        if other_numbers == numbers and id_key(other) != id_key(participant):
            prefix_dropped = bool(numbers) and not (letters and other_letters)
            if prefix_dropped or difflib.SequenceMatcher(None, letters, other_letters).ratio() >= 0.8:
                matches.append(other)
    return matches


def _skeleton(participant: str) -> tuple[str, list[int]]:
    text = re.sub(r"o(?=o*\d)|(?<=\d)o", "0", unicodedata.normalize("NFKD", id_key(participant)))
    return "".join(filter(str.isalpha, text)), [int(digits) for digits in re.findall(r"\d+", text)]
