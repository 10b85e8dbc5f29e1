"""The names of conditions and groups in an import, and the columns that only share a name with ours."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import get_args

from ...controller.storage.records import Cue
from ...controller.study.settings_file import make_settings
from ...errors import UserError
from ...tables.reading import Row
from .foreign_table import OF_AN_EXPORT, Reading, Remarks
from .layouts import Layout
from .pair_names import PairNames


class Labels:
    """`Long`, `long ` and `LONG` are one condition, spelt as the study has it, or else as it came first."""

    def __init__(self, column: str, designed: Iterable[str], recorded: Iterable[str], remarks: Remarks) -> None:
        self._column, self._designed, self._remarks = column, list(designed), remarks
        self._spellings = {_key(name): name for name in (*recorded, *self._designed)}

    def of(self, layout: Layout, row: Row) -> str:
        cell = layout.cell(row, self._column)
        is_name = layout.program is None and (cell.casefold() == "none" or _key(cell) in self._spellings)
        if not (cell and (is_name or layout.text(row, self._column))):
            return ""
        name = self._spellings.setdefault(_key(cell), " ".join(cell.split()))
        if self._designed and name not in self._designed:
            self._remarks.say(f"The {self._column} {name[:60]!r} is none of the study's: {', '.join(self._designed)}.")
        return name


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".0").removesuffix(".")


def repeats_pairs_table(layout: Layout, column: str, rows: Sequence[Row], pairs: PairNames) -> bool:
    """Whether it is a column of pairs.csv, with the same cells."""
    of_pairs = {name for pair in pairs.by_content.values() for name in pair.extra}
    name = column if column in of_pairs else column.removeprefix("pair_")
    named = ((row, pairs.find(layout.cell(row, "pair"))) for row in rows)
    return name in of_pairs and all(pair and row[column] == pair.extra.get(name, "") for row, pair in named)


def drop_namesakes(layout: Layout, rows: Sequence[Row], reading: Reading, pairs: PairNames) -> None:
    """Labs have their own `response`, `cue` or `condition`. Such a column is kept, but not read as ours."""
    for ours, column in list(layout.names.items()):
        if ours in reading.columns:
            continue
        if ours in ("condition", "group", *OF_AN_EXPORT) and repeats_pairs_table(layout, column, rows, pairs):
            theirs = f"pair_{column}" not in layout.table.columns
        elif ours in _FITS:
            theirs = not all(_FITS[ours](cell) for cell in {layout.text(row, ours) for row in rows} - {""})
        else:
            theirs = ours in OF_AN_EXPORT and not layout.is_export
        if theirs:
            del layout.names[ours]


def _is_setting(name: str, cell: str) -> bool:
    try:
        make_settings({f"trial.{name}": cell, "trial.allow_fast_flicker": True})
    except UserError:
        return False
    return True


def _is_count(cell: str) -> bool:
    return cell.removesuffix(".0").isdecimal() and len(cell) < 8


_FITS: dict[str, Callable[[str], bool]] = {
    "cue": lambda cell: cell.casefold() in get_args(Cue),
    "confidence": lambda cell: _is_count(cell) and float(cell) >= 1,
    "wrong_clicks": _is_count,
    "paradigm": lambda cell: _is_setting("paradigm", cell),
    "response": lambda cell: _is_setting("response", cell),
}
