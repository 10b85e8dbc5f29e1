"""The table of pairs."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath

from ...errors import UserError
from ...tables.reading import read_table
from ...tables.writing import write_table

MAX_PAIRS = 20_000
MAX_NAME_LENGTH = 200

_OWN_COLUMNS = ("pair", "original", "changed", "mask", "scene", "distinct_scene")
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0", ""), False)
_ALIASES = {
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


def read_pairs(table: Path) -> list[Pair]:
    """Read the pairs, naming every faulty row at once. Whether their files exist is left to `measure_pairs`."""
    read = read_table(
        table, required=("original", "changed"), optional=_OWN_COLUMNS, aliases=_ALIASES, max_rows=MAX_PAIRS
    )
    if not read.rows:
        raise UserError(f"{table} lists no pairs. Add a row for each.")
    extra_columns = [name for name in read.columns if name not in _OWN_COLUMNS]
    locate = _Locator(table.absolute().parent)
    pairs, mistakes = [], []
    first_rows: dict[str, int] = {}
    for row in read.rows:
        name = row["pair"] or PureWindowsPath(row["changed"]).stem.removesuffix("_changed")
        empty = [column for column in ("original", "changed") if not row[column]]
        if empty:
            mistakes.append(row.error(f"no file is given for {' or '.join(empty)}. Fill it in, or delete the row."))
        elif len(name) > MAX_NAME_LENGTH:
            mistakes.append(row.error(f"the pair's name has more than {MAX_NAME_LENGTH} letters. Shorten it."))
        elif any(ord(letter) < 32 for letter in name):
            mistakes.append(row.error(f"the name {name!r} has a tab, line break or control character. Remove it."))
        elif (distinct := _ANSWERS.get(row["distinct_scene"].lower())) is None:
            mistakes.append(row.error(f"distinct_scene is {row['distinct_scene']!r}. Write yes or no."))
        elif (first := first_rows.setdefault(folded(name), row.line)) != row.line:
            mistakes.append(row.error(f"the name {name} is used in row {first} too. Give each pair its own."))
        else:
            mask = locate(row["mask"]) if row["mask"] else None
            extra = {column: row[column] for column in extra_columns}
            files = locate(row["original"]), locate(row["changed"]), mask
            pairs.append(Pair(name, row["scene"] or name, *files, extra, distinct))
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
    columns += dict.fromkeys(column for pair in pairs for column in pair.extra if column not in _OWN_COLUMNS)
    rows = (
        pair.extra
        | {"pair": pair.name, "scene": pair.scene, "distinct_scene": "yes" if pair.distinct else ""}
        | {"original": relative(pair.original), "changed": relative(pair.changed), "mask": relative(pair.mask)}
        for pair in pairs
    )
    write_table(table, columns, ([row.get(column) for column in columns] for row in rows))


class _Locator:
    """Finds files as the system a table was typed on would: with either slash, and in any letter case."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listing = cache(_listing)

    def __call__(self, cell: str) -> Path:
        written = self._folder / cell.replace("\\", "/").replace("\0", "")
        if os.path.exists(written):  # noqa: PTH110 - Path.exists raises for an overlong name
            return written
        found = Path(written.anchor)
        for part in written.parts[1:]:
            matches = self._listing(found).get(folded(part), [])
            found /= matches[0] if len(matches) == 1 else part
        return found


def _listing(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for _, folders, files in os.walk(folder):  # empty for a folder that cannot be listed
        for name in folders + files:
            names.setdefault(folded(name), []).append(name)
        break
    return names
