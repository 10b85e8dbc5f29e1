"""Copying a lab's own pairs into a study."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from ...errors import UserError
from ...model.colour_space import ColourSpace
from ...progress import Progress, silent
from ..threads import in_threads
from .conditions import TableOptions, read_conditions
from .copying import Copier
from .pairing import match_files
from .pairs import MAX_NAME_LENGTH, MAX_PAIRS, Pair, unused, write_pairs
from .pictures import SUFFIXES

if TYPE_CHECKING:
    from .measuring import Problem

MAX_FOLDER_DEPTH = 3
MAX_FILES = 5 * MAX_PAIRS

_TABLE_NAMES = ("pairs.csv", "pairs.xlsx", "pairs.tsv")
_UNREAD_SUFFIXES = frozenset({".gif", ".heic", ".avif", ".psd", ".svg"})


class Imported(NamedTuple):
    """`left_over` has the pictures in the source that belong to no pair; `notes` says what was decided or altered."""

    pairs: list[Pair]
    left_over: list[Path]
    notes: list[str]
    sources: Mapping[Path, Path] = MappingProxyType({})  # of each copy

    def about_sources(self, problems: Iterable["Problem"]) -> list["Problem"]:
        """The problems, naming the user's own files in place of the copies."""

        def renamed(problem: "Problem") -> "Problem":
            names = {str(file): str(self.sources.get(file, file)) for file in problem.pair.files}
            pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
            return problem._replace(text=re.sub(pattern, lambda found: names[found[0]], problem.text))

        return [renamed(problem) for problem in problems]


def import_pairs(
    source: Path,
    study_folder: Path,
    *,
    fit: tuple[int, int] | None = None,
    options: TableOptions | None = None,
    space: ColourSpace | None = None,
    cache: Path | None = None,
    progress: Progress = silent,
) -> Imported:
    """Copy the pairs of a folder or table into `stimuli/`, and write `pairs.csv`.

    Files are copied untouched, unless they are larger than `fit` (width, height). A faulty pair is kept, so that
    `measure_pairs` can name all faults at once.
    """
    table = study_folder / "pairs.csv"
    if table.exists():
        raise UserError(f"{table} exists already. Import into a new folder.")
    if fit and min(fit) < 1:
        raise UserError(f"Pictures cannot be fitted to {fit[0]}×{fit[1]}. Give a width and a height in pixels.")
    found, left_over, notes, _ = find_pairs(source, options, skip=study_folder)
    copier = Copier(study_folder.absolute() / "stimuli", found, fit)
    try:
        list(in_threads(copier.copy, found, progress, "Copying pairs"))
    except OSError as error:
        raise UserError(f"Copying into {study_folder} failed: {error}. Check the permissions and free space.") from None
    if fit and copier.scaled:
        notes.append(f"{len(copier.scaled)} pictures were scaled down to fit {fit[0]}×{fit[1]}, and saved as PNG.")
    if copier.found_masks:
        notes.append(f"Pairs with compression noise got a mask, found before scaling: {len(copier.found_masks)}.")
    pairs = [copier.moved(pair) for pair in found]
    write_pairs(table, pairs)
    return Imported(pairs, left_over, notes, {copy: file for file, copy in copier.targets.items()})


def find_pairs(source: Path, options: TableOptions | None = None, *, skip: Path | None = None) -> Imported:
    """The pairs that a folder or table holds, where they are. The folder `skip` is not searched."""
    options = options or TableOptions()
    if not source.exists():
        raise UserError(f"There is no folder or table at {source}. Check the name.")
    if not source.is_dir():
        if source.suffix.lower() in SUFFIXES | _UNREAD_SUFFIXES:
            raise UserError(f"{source} is one picture. Name the folder that holds the pairs, or a table of them.")
        pairs, _, notes = read_conditions(source, options)
        return Imported(pairs, [], notes)
    source = source.absolute()
    files = _pictures_in(source, skip)
    tables = sorted(path for path in source.iterdir() if path.name.lower() in _TABLE_NAMES)
    if len(tables) > 1:
        raise UserError(f"{source} has both {tables[0].name} and {tables[1].name}. Name the one to import.")
    if tables:
        pairs, _, notes = read_conditions(tables[0], options)
        notes.insert(0, f"The pairs are those listed in {tables[0]}.")
    elif options != TableOptions():
        raise UserError(f"--column, --pictures and --encoding describe a table; name one in place of {source}.")
    else:
        pairs, notes = _matched(source, files), []
    used = {file.resolve() for pair in pairs for file in pair.files}
    return Imported(pairs, [file for file in files if file.resolve() not in used], notes)


def has_only_drawn_scenes(folder: Path) -> bool:
    suffixes = {path.suffix.lower() for path in folder.glob("*")}
    return ".svg" in suffixes and suffixes.isdisjoint({*SUFFIXES, ".csv", ".tsv", ".xlsx"})


def _matched(folder: Path, files: list[Path]) -> list[Pair]:
    matches, _ = match_files(file.relative_to(folder) for file in files if file.suffix.lower() in SUFFIXES)
    if not matches:
        raise UserError(
            f"No pairs were found among the {len(files)} pictures in {folder}. Name PNG, JPEG, TIFF, BMP or WebP files "
            "like Beach.jpg and Beach_changed.jpg, or list them in a pairs.csv with columns original and changed. "
            "If they are single scenes, add --scenes to have one object recoloured in each."
        )
    if len(matches) > MAX_PAIRS:
        raise UserError(f"{folder} is over the limit of {MAX_PAIRS:,} pairs. Split the study.")
    taken: set[str] = set()
    pairs = []
    for match in matches:
        printable = "".join(filter(str.isprintable, match.name or folder.name))
        name = unused(printable[: MAX_NAME_LENGTH - 10].strip() or "pair", taken)
        mask = folder / match.mask if match.mask else None
        pairs.append(Pair(name, name, folder / match.original, folder / match.changed, mask))
    return pairs


def _pictures_in(folder: Path, skip: Path | None) -> list[Path]:
    skipped = skip.resolve() if skip else None
    pictures, seen = [], 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        deeper = len(here.relative_to(folder).parts) < MAX_FOLDER_DEPTH
        folders[:] = [
            name
            for name in folders
            if deeper and not name.startswith((".", "__MACOSX")) and (here / name).resolve() != skipped
        ]
        seen += len(names) + len(folders)
        if seen > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES:,} files. Name the folder that has just the pairs.")
        files = (here / name for name in names if not name.startswith("."))
        pictures += [file for file in files if file.suffix.lower() in SUFFIXES | _UNREAD_SUFFIXES]
    return sorted(pictures)
