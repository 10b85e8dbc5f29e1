"""Reading fixations on pictures, from eye trackers' files, from a plain table or from `gaze scanpaths`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.gaze.fixations import Fixations, on_picture
from ...model.gaze.resampling import Floats, Integers
from ...tables.reading import Table
from .folders import Size, Sizes, picture_key
from .looks import FileLooks, Looks, is_plain, joined, looks_in_recordings, looks_in_table
from .placing import Layout, look_like_screen_pixels
from .trackers import read_file
from .trackers.exports import read_export

SUFFIXES = (".asc", ".csv", ".tsv", ".txt", ".xdf", ".xdfz", ".xls", ".xlsx")  # Data Viewer's .xls is text
UNNAMED = "unnamed"
_GIVE_SCREEN = "If x and y are screen pixels, give --screen WxH, and --shown if the pictures were scaled or off centre."


@dataclass(frozen=True)
class FixationTable:
    """The fixations that lie on their pictures; the arrays have an entry for each. `notes` tells what was left out."""

    path: Path  # of several files, the folder that they share
    fixations: Fixations
    picture: Integers  # an index into `pictures`
    pictures: list[str]
    age: Floats  # NaN where unknown
    age_group: NDArray[np.str_]
    simulated_with: list[str]  # the viewing biases, if `gaze scanpaths` wrote the table
    notes: list[str]

    def by_picture(self, chosen: NDArray[np.bool_] | None = None) -> Iterator[tuple[str, Fixations]]:
        kept = np.arange(len(self.picture)) if chosen is None else np.flatnonzero(chosen)
        for rows in np.split(kept, np.flatnonzero(np.diff(self.picture[kept])) + 1):
            if len(rows):
                yield self.pictures[self.picture[rows[0]]], self.fixations[rows]

    def showing(self, pictures: Sequence[str]) -> NDArray[np.bool_]:
        """Which fixations are on these pictures."""
        return np.isin(self.pictures, pictures)[self.picture]


def read_fixations(
    path: Path | Iterable[Path],
    size: Sizes,
    *,
    origin: int = 0,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    screen: Size | None = None,
    shown: str | None = None,
    px_per_deg: float | None = None,
) -> FixationTable:
    """From files, or folders of them. `origin` is the x and y of a plain table's top left pixel: 1 for MATLAB's.

    `screen` and `shown` say where the pictures lay, as the options do. Files of samples alone need `px_per_deg`.
    """
    given = [path] if isinstance(path, Path) else list(path)
    paths = find_recordings(given)
    path = given[0] if len(given) == 1 else given[0].resolve().parent
    layout = Layout(screen, shown)

    @cache
    def size_of(name: str) -> Size | None:
        return size(picture_key(name or UNNAMED)) if callable(size) else size

    def read(file: Path) -> FileLooks:
        found = read_file(file, screen_px=screen, columns=columns, encoding=encoding)
        if isinstance(found, Table) and is_plain(found):
            return looks_in_table(found, size_of, layout, origin)
        recordings = read_export(found, screen) if isinstance(found, Table) else found
        return looks_in_recordings(file, recordings, size_of, layout, px_per_deg)

    files = [read(file) for file in paths]
    looks = joined([each.looks for each in files])
    source = np.repeat(np.arange(len(files)), [len(each.looks.x) for each in files])
    places = _Places(path, paths, source, looks.row)
    notes = [note for each in files for note in each.notes]
    if "" in looks.image:
        unnamed = f"{paths[source[looks.image.index('')]]} does not name its pictures"
        remedy = "Name a table's column with --column image=NAME; a recording needs a message with the picture's file."
        if size_of("") is None:
            raise UserError(f"{unnamed}. {remedy}")
        notes.append(f"{unnamed}, so all of it counts as viewing one called {UNNAMED!r}. {remedy}")
    pictures, picture = _pictures(path, looks.image)
    scanpath, index = _scanpaths(looks, picture, source, places)
    sizes = np.array([(size(key) if callable(size) else size) or (0, 0) for key in pictures])
    observer = np.unique([name.casefold() for name in looks.observer], return_inverse=True)[1]
    width, height = sizes[picture].T
    every = Fixations(scanpath, index, looks.x, looks.y, width, height, looks.duration_ms, observer)
    usable, left_out = _usable(every, places, np.array([each.placed for each in files])[source])
    notes += left_out
    if unknown := [key for key, (width, _) in zip(pictures, sizes, strict=True) if not width]:
        if len(unknown) == len(pictures):
            raise UserError(f"No picture in {path}, such as {unknown[0]!r}, has a file of that name. Rename them.")
        notes.append(f"{path}: left out {len(unknown)} pictures that have no file or map, such as {unknown[0]!r}.")
    order = np.lexsort((index, scanpath))
    kept = order[usable[order]]
    groups = np.array([label[:100].casefold() for label in looks.age_group])
    labels = sorted({label for each in files for label in each.simulated_with})
    return FixationTable(path, every[kept], picture[kept], pictures, looks.age[kept], groups[kept], labels, notes)


def find_recordings(sources: Iterable[Path]) -> list[Path]:
    """The files named and those in the folders named, each once."""
    found: dict[Path, Path] = {}
    for source in sources:
        paths = [source]
        if source.is_dir():
            visible = (path for path in sorted(source.iterdir()) if not path.name.startswith((".", "~$")))
            paths = [path for path in visible if path.suffix.lower() in SUFFIXES]
        if not paths:
            raise UserError(f"{source} holds no file that ends in {', '.join(SUFFIXES)}. Name the recordings' folder.")
        found |= {path.resolve(): path for path in paths}
    if not found:
        raise UserError("There is no file of fixations. Name one.")
    return list(found.values())


@dataclass(frozen=True)
class _Places:
    """Where each fixation was read."""

    whole: Path
    paths: list[Path]
    source: Integers
    row: Integers

    def first(self, chosen: NDArray[np.bool_]) -> tuple[Path, int]:
        return self.paths[self.source[chosen.argmax()]], int(self.row[chosen.argmax()])


def _pictures(path: Path, names: Sequence[str]) -> tuple[list[str], Integers]:
    """Files of one name in two folders, or with two suffixes, may be two pictures, and so are refused."""
    keys = {name: picture_key(name or UNNAMED) for name in dict.fromkeys(names)}
    seen: dict[str, PureWindowsPath] = {}
    for name, key in keys.items():
        this = PureWindowsPath(name or UNNAMED)
        if this.name.casefold() != key and seen.setdefault(key, this) != this:
            raise UserError(f"{path} has the images {seen[key]} and {name}. Give each picture its own name.")
    numbers = {key: number for number, key in enumerate(sorted(set(keys.values())))}
    return list(numbers), np.array([numbers[keys[name]] for name in names])


def _scanpaths(looks: Looks, picture: Integers, source: Integers, places: _Places) -> tuple[Integers, Integers]:
    """Number the scanpaths, picture by picture, and each one's fixations from 0. Gaps in fix_index stay."""
    viewings: dict[tuple[int, str, str], int] = {}
    keys = zip(source.tolist(), map(str.casefold, looks.observer), looks.trial, strict=True)
    viewing = [viewings.setdefault(key, len(viewings)) for key in keys]
    scanpath = np.unique(picture * len(viewings) + viewing, return_inverse=True)[1]
    index = looks.fix_index
    order = np.lexsort((index, scanpath))
    repeated = np.zeros(len(index), bool)
    repeated[order[1:]] = (np.diff(scanpath[order]) == 0) & (np.diff(index[order]) == 0)
    if repeated.any():
        path, row = places.first(repeated)
        raise UserError(
            f"{path}, row {row}: this observer has that fix_index on that image already. Remove the row, tell two "
            "viewings apart with a column called trial, or, if rows are samples, give --column movement=NAME."
        )
    first = index[order][np.unique(scanpath[order], return_index=True)[1]]
    return scanpath, index - first[scanpath]


def _usable(fixations: Fixations, places: _Places, converted: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], list[str]]:
    path = places.whole
    wanted = fixations.width > 0
    placed = wanted & np.isfinite(fixations.x) & np.isfinite(fixations.y)
    usable = placed & on_picture(fixations.x, fixations.y, fixations.width, fixations.height)
    if wanted.any():
        if not placed.any():
            raise UserError(f"{path} has no fixation with both x and y. Fill them in.")
        off = f"{path} has {(placed & ~usable).sum()} of {placed.sum()} fixations off the picture"
        if usable.sum() <= placed.sum() / 2:
            raise UserError(f"{off}. Check the picture's size. {_GIVE_SCREEN}")
        unsure = fixations[placed & ~converted]
        if look_like_screen_pixels(unsure.x / unsure.width, unsure.y / unsure.height):
            raise UserError(
                f"{off}, nearly all to its right or below. {_GIVE_SCREEN} "
                "If they are picture pixels, give the picture's size as --screen."
            )
        if max(fixations.x[usable].max(), fixations.y[usable].max()) < 2:
            raise UserError(f"{path} has no x or y as large as 2, as if in fractions of a side. Give pixels.")
    notes = []
    for left, why in ((wanted & ~placed, "lack x or y"), (placed & ~usable, "are off the picture")):
        if left.any():
            file, row = places.first(left)
            where = [f"row {row}"] * bool(row) + [str(file)] * (file != path)
            first = f" (the first is in {' of '.join(where)})" if where else ""
            notes.append(f"{path}: left out {left.sum()} of {wanted.sum()} fixations that {why}{first}.")
    if np.count_nonzero(placed & ~usable & ~converted) > len(fixations) / 100:
        notes[-1] += f" {_GIVE_SCREEN}"
    return usable, notes
