"""Which of a lab's own columns an archive may hold. Those on people stay behind, and those on pairs go along."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...controller.storage.results import Results
from ...errors import UserError
from ...tables.reading import squashed

MIN_ID_LENGTH = 4  # a shorter id, or a plain number, is as likely to be the name of anything else

_REMARK = re.compile(r"(?<![a-z])(note|comment|remark)s?(?![a-z])", re.IGNORECASE)
_PATH_DATE_OR_ADDRESS = re.compile(
    r"(^|\s)(~|\.\.|[a-z]:|\\)?[/\\]\w|[/\\][^/\\]*\.[a-z]{3,4}$|\d{4}-\d\d-\d\d|\d\d?([./-])\d\d?\3\d\d|\w@\w|://",
    re.IGNORECASE,
)


class OwnColumns(NamedTuple):
    of_people: set[str]  # answers at intake, and columns of imported tables
    of_pairs: set[str]
    left_out: list[str]


def choose_columns(
    results: Results, extras: Iterable[Mapping[str, str]], *, factors: Sequence[str], keep: Sequence[str]
) -> OwnColumns:
    """`extras` has each pair's own cells. A column of them stays behind if it holds remarks, paths, dates or ids."""
    of_people = {name for session in results.sessions.values() for name in session.intake}
    of_people |= {name for trial in results.trials for name in trial.extra or ()}
    cells = defaultdict(set)
    for extra in extras:
        for name, cell in extra.items():
            cells[name].add(cell)
    names = sorted(of_people | cells.keys())
    if unknown := [name for name in keep if squashed(name) not in map(squashed, names)]:
        raise UserError(f"--keep {unknown[0]}: there is no such column. The study's are: {', '.join(names) or 'none'}.")
    needed = set(map(squashed, (*keep, *factors)))

    def is_private(name: str) -> bool:
        telling = _REMARK.search(name) or any(map(_PATH_DATE_OR_ADDRESS.search, cells[name]))
        return bool(telling or ids_in(cells[name], results))

    on_people = {name for name in of_people if squashed(name) in needed}
    on_pairs = {name for name in cells if squashed(name) in needed or not is_private(name)}
    return OwnColumns(on_people, on_pairs, sorted((of_people - on_people) | (cells.keys() - on_pairs)))


def ids_in(texts: Iterable[str], results: Results) -> list[str]:
    """The participants whose ids stand in these texts as whole words."""
    joined = " | ".join(map(_words, texts))
    ids = ((each.id, _words(each.id.rpartition("/")[2])) for each in results.participants.values())
    return [
        name
        for name, words in ids
        if len(words.strip()) >= MIN_ID_LENGTH and not words.strip().isdecimal() and words in joined
    ]


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold()), ""])
