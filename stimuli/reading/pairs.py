"""The table of pairs."""

import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath

from ...errors import UserError
from ...tables.reading import Row, Table, read_table
from ...tables.writing import write_table
from .pictures import SUFFIXES

MAX_PAIRS = 20_000
MAX_NAME_LENGTH = 200
HIDDEN_PREFIXES = (".", "__MACOSX")

OWN_COLUMNS = ("pair", "original", "changed", "mask", "scene", "distinct_scene")
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0", ""), False)
COLUMN_ALIASES = {
    **dict.fromkeys(("pair name", "pair id"), "pair"),
    **dict.fromkeys(("original image", "original file", "image a", "image 1", "before"), "original"),
    **dict.fromkeys(("changed image", "changed file", "image b", "image 2", "after", "modified"), "changed"),
}


@dataclass(frozen=True)
class Pair:
    """`scene` is the pair's own name unless the user gave one; `extra` holds the user's own columns.

    A `distinct` pair is never taken for another's scene just because it looks alike.
    """

    name: str
    scene: str
    original: Path
    changed: Path
    mask: Path | None = None
    extra: dict[str, str] = field(default_factory=dict, hash=False)
    distinct: bool = False

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.original, self.changed, self.mask) if self.mask else (self.original, self.changed)


def folded(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def unused(name: str, taken: set[str]) -> str:
    """Take `name`, numbered if need be."""
    candidate, number = name, 1
    while folded(candidate) in taken:
        number += 1
        candidate = f"{name}-{number}"
    taken.add(folded(candidate))
    return candidate


def is_study(folder: Path) -> bool:
    """A search for a lab's pictures passes over studies, which hold only copies of them."""
    return os.path.isfile(folder / "study.toml")  # noqa: PTH113 - never raises


def default_name(changed: str) -> str:
    return PureWindowsPath(changed).stem.removesuffix("_changed")


def read_pairs(table: Path) -> list[Pair]:
    """Read the pairs, naming every faulty row at once. Whether their files exist is left to `measure_pairs`."""
    read = read_table(
        table, required=("original", "changed"), optional=OWN_COLUMNS, aliases=COLUMN_ALIASES, max_rows=MAX_PAIRS
    )
    rows = [(row, row["pair"] or default_name(row["changed"])) for row in read.rows]
    return pairs_in(read, {name: name for name in OWN_COLUMNS}, Locator(table.absolute().parent), rows)


def pairs_in(table: Table, names: Mapping[str, str], locate: "Locator", rows: Sequence[tuple[Row, str]]) -> list[Pair]:
    """A pair for each row and its name. `names` has the table's name for each of our columns that it has."""
    if not rows:
        raise UserError(f"{table.path} lists no pairs. Add a row for each.")
    used = {names[ours] for ours in OWN_COLUMNS if ours in names}
    # A column that has one of our names with another meaning must not take ours back when the study is read.
    extra_columns = {
        column: f"source {column}" if folded(column) in OWN_COLUMNS else column
        for column in table.columns
        if column not in used
    }
    pairs, mistakes = [], []
    first_rows: dict[str, int] = {}
    for row, name in rows:
        cells = {ours: row[names[ours]] if ours in names else "" for ours in OWN_COLUMNS}
        empty = [names[column] for column in ("original", "changed") if not cells[column]]
        if empty:
            mistakes.append(row.error(f"no file is given for {' or '.join(empty)}. Fill it in, or delete the row."))
        elif len(name) > MAX_NAME_LENGTH:
            mistakes.append(row.error(f"the pair's name has more than {MAX_NAME_LENGTH} letters. Shorten it."))
        elif any(ord(letter) < 32 for letter in name):
            mistakes.append(row.error(f"the name {name!r} has a tab, line break or control character. Remove it."))
        elif (distinct := _ANSWERS.get(cells["distinct_scene"].lower())) is None:
            mistakes.append(row.error(f"distinct_scene is {cells['distinct_scene']!r}. Write yes or no."))
        elif (first := first_rows.setdefault(folded(name), row.line)) != row.line:
            mistakes.append(row.error(f"the name {name} is used in row {first} too. Give each pair its own."))
        else:
            mask = locate(cells["mask"]) if cells["mask"] else None
            extra = {kept: row[column] for column, kept in extra_columns.items()}
            files = locate(cells["original"]), locate(cells["changed"]), mask
            pairs.append(Pair(name, cells["scene"] or name, *files, extra, distinct))
    if mistakes:
        raise UserError("\n".join(map(str, mistakes)))
    return pairs


def write_pairs(table: Path, pairs: Iterable[Pair]) -> None:
    """Write paths relative to the table, and each optional column only if some pair has one."""
    pairs = list(pairs)

    def relative(path: Path | None) -> str:
        return Path(os.path.relpath(path, table.parent)).as_posix() if path else ""

    columns = ["pair", "original", "changed"]
    columns += ["mask"] * any(pair.mask for pair in pairs)
    columns += ["scene"] * any(pair.scene != pair.name for pair in pairs)
    columns += ["distinct_scene"] * any(pair.distinct for pair in pairs)
    columns += dict.fromkeys(column for pair in pairs for column in pair.extra if column not in OWN_COLUMNS)
    rows = (
        pair.extra
        | {"pair": pair.name, "scene": pair.scene, "distinct_scene": "yes" if pair.distinct else ""}
        | {"original": relative(pair.original), "changed": relative(pair.changed), "mask": relative(pair.mask)}
        for pair in pairs
    )
    write_table(table, columns, ([row.get(column) for column in columns] for row in rows))


class Locator:
    """Finds files as the program a table was typed for would: with either slash, in any case, and without a suffix."""

    def __init__(self, folder: Path, *, names_only: bool = False) -> None:
        self.folder = folder
        self._names_only = names_only
        self._listing = cache(_listing)

    def __call__(self, cell: str) -> Path:
        cell = PureWindowsPath(cell).name if self._names_only else cell
        written = self.folder / cell.replace("\\", "/").replace("\0", "")
        if os.path.isfile(written):  # noqa: PTH113 - Path.is_file raises for an overlong name
            return written
        found = Path(written.anchor)
        for part in written.parts[1:-1]:
            if not os.path.isdir(found / part):  # noqa: PTH112
                part = _only(self._listing(found).get(folded(part), []), part)
            found /= part
        listing, name = self._listing(found), folded(written.name)
        files = [file for file in listing.get(name, []) if (found / file).is_file()]
        files = files or [file for suffix in SUFFIXES for file in listing.get(name + suffix, [])]
        return found / _only(files, written.name)


def _only(matches: list[str], otherwise: str) -> str:
    return matches[0] if len(matches) == 1 else otherwise


def _listing(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for _, folders, files in os.walk(folder):  # empty for a folder that cannot be listed
        for name in folders + files:
            names.setdefault(folded(name), []).append(name)
        break
    return names
