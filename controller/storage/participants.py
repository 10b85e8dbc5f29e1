"""Participants' ids, and the slips that make one person look like two."""

import difflib
import hashlib
import re
import unicodedata
from collections.abc import Iterable

from ...errors import UserError

MAX_ID_LENGTH = 64
MAX_AGE = 120
MAX_PADDED_DIGITS = 16


def clean_id(typed: str) -> str:
    """Without stray spaces, or the invisible marks that come with pasted or right-to-left text."""
    visible = typed if typed.isascii() else "".join(each for each in typed if unicodedata.category(each) != "Cf")
    participant = " ".join(unicodedata.normalize("NFC", visible).split())
    if not 0 < len(participant) <= MAX_ID_LENGTH or not participant.isprintable():
        raise UserError(f"The participant id {typed[:80]!r} must have 1 to {MAX_ID_LENGTH} printable characters.")
    return participant


def id_key(participant: str) -> str:
    """Ids that differ only in case or spacing are one id."""
    return clean_id(participant).casefold()


def qualified_id(participant: str, site: str) -> str:
    """What a person is called where their id is another's: site/id, shortened if need be without two becoming one."""
    name = " ".join(f"{site}/{participant}".split())
    if len(name) <= MAX_ID_LENGTH:
        return name
    return f"{name[: MAX_ID_LENGTH - 9]}~{hashlib.sha256(name.casefold().encode()).hexdigest()[:8]}"


def id_at_site(participant: str, site: str) -> str:
    """One key for a person, whether or not their id has been qualified by their site."""
    qualified = participant.casefold().startswith(f"{site}/"[: MAX_ID_LENGTH - 9].casefold())
    return (participant if qualified else qualified_id(participant, site)).casefold()


def without_zeros(name: str) -> str:
    """A name as a spreadsheet that took it for a number leaves it: 007 and 7.0 are 7."""
    number = re.fullmatch(r"0*([0-9]+?)(\.0+)?", name)
    return number[1] if number else name


def spellings(participant: str) -> list[str]:
    """The id first, then each that a spreadsheet could have made it from, or made from it."""
    number = without_zeros(participant)
    if not re.fullmatch("[0-9]+", number):
        return [participant]
    padded = (number.zfill(width) for width in range(len(number), MAX_PADDED_DIGITS + 1))
    return list(dict.fromkeys([participant, number, f"{number}.0", f"{number}.00", *padded]))


def bare_id(participant: str) -> str:
    """Without its site, its case and its zeros."""
    return without_zeros(participant.casefold().rpartition("/")[2])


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
