"""Copying a lab's own pairs into a study."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from ...errors import UserError
from ...model.colour_space import ColourSpace, load_colour_space
from ...progress import Progress, silent
from ..threads import in_threads
from .conditions import TableOptions, read_conditions
from .contact_sheet import THUMBNAIL_FOLDER
from .copying import Copier, keep_sources
from .matching import match_pictures, shared_name
from .measuring import Problem, faulty_pairs
from .pairing import Match, is_named_mask, match_files, words_of
from .pairs import HIDDEN_PREFIXES, MAX_NAME_LENGTH, MAX_PAIRS, Pair, is_study, unused, write_pairs
from .pictures import SUFFIXES, count_frames, is_svg
from .preparing import Preparer
from .targets import Target

SOURCES_FOLDER = "sources"
MAX_FOLDER_DEPTH = 3
MAX_FILES = 5 * MAX_PAIRS

_TABLE_NAMES = ("pairs.csv", "pairs.xlsx", "pairs.tsv")
_PICTURE_SUFFIXES = SUFFIXES | {".svg", ".heic", ".avif", ".psd"}  # the last three are only named as left over


class Found(NamedTuple):
    """An animation is both the original and the changed file of its pair. `targets` are by the pair's name."""

    pairs: list[Pair]
    left_over: list[Path]
    notes: list[str]
    targets: Mapping[str, Target]


class Imported(NamedTuple):
    """`left_over` has the pictures in the source that belong to no pair; `notes` says what was decided or altered."""

    pairs: list[Pair]
    left_over: list[Path]
    notes: list[str]
    sources: Mapping[Path, Path] = MappingProxyType({})  # of each copy

    def about_sources(self, problems: Iterable[Problem]) -> list[Problem]:
        """The problems, naming the user's own files in place of the copies."""

        def renamed(problem: Problem) -> Problem:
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

    Files are copied untouched, unless they must be unpacked or registered, or are larger than `fit` (width, height).
    A faulty pair is kept, so that `measure_pairs` can name all faults at once. With the `space` and the `cache` that it
    will be given, a sound pair is decoded only once.
    """
    table = study_folder / "pairs.csv"
    if table.exists():
        raise UserError(f"{table} exists already. Import into a new folder.")
    if fit and min(fit) < 1:
        raise UserError(f"Pictures cannot be fitted to {fit[0]}×{fit[1]}. Give a width and a height in pixels.")
    found = find_pairs(source, options, skip=study_folder, progress=progress)
    space, folder = space or load_colour_space(), study_folder.absolute() / "stimuli"
    try:
        study_folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".preparing-") as scratch:
            preparer = Preparer(Path(scratch), space, progress)
            pairs = preparer.mark(preparer.unpack(found.pairs, fit), found.targets)
            if not pairs:
                raise UserError("\n".join(preparer.notes))
            suspects = pairs if fit or not cache else faulty_pairs(pairs, space=space, cache=cache, progress=progress)
            pairs = preparer.register(pairs, suspects)
            copier = Copier(folder, pairs, fit)
            list(in_threads(copier.copy, pairs, progress, "Copying pairs"))
        keep_sources(folder / SOURCES_FOLDER, sorted(set(preparer.sources.values())))
    except OSError as error:
        raise UserError(f"Copying into {study_folder} failed: {error}. Check the permissions and free space.") from None
    notes = [*found.notes, *preparer.notes]
    if preparer.sources:
        notes.append(f"The source files of altered pairs are kept in the study, in stimuli/{SOURCES_FOLDER}.")
    if fit and copier.scaled:
        notes.append(f"{len(copier.scaled)} pictures were scaled down to fit {fit[0]}×{fit[1]}, and saved as PNG.")
    if copier.found_masks:
        notes.append(f"Pairs with compression noise got a mask, found before scaling: {len(copier.found_masks)}.")
    pairs = [copier.moved(pair) for pair in pairs]
    write_pairs(table, pairs)
    sources = {copy: preparer.sources.get(file, file) for file, copy in copier.targets.items()}
    sources |= {copy: Path(copy.name) for copy, file in sources.items() if file.is_relative_to(scratch)}  # drawn masks
    return Imported(pairs, found.left_over, notes, sources)


def find_pairs(
    source: Path, options: TableOptions | None = None, *, skip: Path | None = None, progress: Progress = silent
) -> Found:
    """The pairs that a folder or table holds, where they are. The folder `skip` is not searched."""
    options = options or TableOptions()
    if not source.exists():
        raise UserError(f"There is no folder or table at {source}. Check the name.")
    if not source.is_dir():
        if count_frames(source) > 1:
            return Found([Pair(source.stem, source.stem, source.absolute(), source.absolute())], [], [], {})
        if source.suffix.lower() in _PICTURE_SUFFIXES:
            raise UserError(f"{source} is one picture. Name the folder that holds the pairs, or a table of them.")
        pairs, targets, notes = read_conditions(source, options)
        return Found(pairs, [], notes, targets)
    source = source.absolute()
    files = _pictures_in(source, skip)
    tables = sorted(path for path in source.iterdir() if path.name.lower() in _TABLE_NAMES)
    if len(tables) > 1:
        raise UserError(f"{source} has both {tables[0].name} and {tables[1].name}. Name the one to import.")
    if tables:
        pairs, targets, notes = read_conditions(tables[0], options)
        notes.insert(0, f"The pairs are those listed in {tables[0]}.")
    elif options != TableOptions():
        raise UserError(f"--column, --pictures and --encoding describe a table; name one in place of {source}.")
    else:
        files = _without_previews(files)
        (pairs, notes), targets = _matched(source, files, progress), {}
    if is_study(source):  # what a study made for itself is not left over
        files = [
            file
            for file in files
            if file.parent not in (source / THUMBNAIL_FOLDER, source / "stimuli" / SOURCES_FOLDER)
        ]
    used = {file.resolve() for pair in pairs for file in pair.files}
    return Found(pairs, [file for file in files if file.resolve() not in used], notes, targets)


def has_only_drawn_scenes(folder: Path) -> bool:
    """Whether a folder's pictures are all SVGs, and their names do not make pairs of most of them."""
    files = [Path(path.name) for path in folder.glob("*")]
    drawings = list(filter(is_svg, files))
    if not drawings or any(file.suffix.lower() in {*SUFFIXES, ".csv", ".tsv", ".xlsx"} - {".gif"} for file in files):
        return False
    return 2 * len(match_files(drawings, numbers=False)[1]) >= len(drawings)


def _without_previews(files: list[Path]) -> list[Path]:
    """`recolour` writes NAME_preview.png beside NAME.png. A scene that is merely called so has a partner of its own."""
    stems = {file.with_suffix("") for file in files}
    previews = {Path(f"{stem}_preview.png") for stem in stems if Path(f"{stem}_preview_changed") not in stems}
    return [file for file in files if file not in previews]


def _matched(folder: Path, files: list[Path], progress: Progress) -> tuple[list[Pair], list[str]]:
    """Animations are pairs by themselves. The rest are paired by their names, and failing that by their content."""
    names = [file.relative_to(folder) for file in files]
    animations = [name for name in names if name.suffix.lower() == ".gif" and count_frames(folder / name) > 1]
    stills = sorted({name for name in names if name.suffix.lower() in SUFFIXES}.difference(animations))
    matches, rest = match_files(stills)
    loose = [folder / name for name in rest if not is_named_mask(name)]
    couples, unclear = match_pictures(loose, [folder / match.original for match in matches], progress)
    single = set(loose).difference(*couples)
    animations += [file.relative_to(folder) for file in loose if file in single and count_frames(file) > 1]
    known = [Match(shared_name(a, b, folder), a.relative_to(folder), b.relative_to(folder)) for a, b in couples]
    notes = [
        f"Paired by content: {match.original} is taken for the original of {match.changed}." for match in known
    ] + ["To swap an original and its changed picture, edit the study's pairs.csv."] * bool(known)
    notes += [
        f"These look alike, and it is unclear which are pairs: {', '.join(file.name for file in group[:8])}"
        f"{', …' * (len(group) > 8)}. List them in a pairs.csv."
        for group in unclear
    ]
    # Beside a pair of the same name, an animation is only its preview.
    named = {words_of(match.name) for match in (*matches, *known)}
    flickers = [Match(name.with_suffix("").as_posix().replace("/", "_"), name, name) for name in animations]
    known += [match for match in flickers if words_of(match.name) not in named]
    matches = match_files(stills, known)[0] or match_files(filter(is_svg, names))[0]
    if not matches:
        advice = (
            f"No pairs were found among the {len(files)} pictures in {folder}, by name or by content. Name PNG, JPEG, "
            "TIFF, BMP, WebP or GIF files like Beach.jpg and Beach_changed.jpg, or list them in a pairs.csv with "
            "columns original and changed."
        )
        scenes = " If they are single scenes, add --scenes to have one object recoloured in each."
        raise UserError("\n".join([advice + scenes * (not unclear), *notes]))
    if len(matches) > MAX_PAIRS:
        raise UserError(f"{folder} is over the limit of {MAX_PAIRS:,} pairs. Split the study.")
    taken: set[str] = set()
    pairs = []
    for match in matches:
        printable = "".join(filter(str.isprintable, match.name or folder.name))
        name = unused(printable[: MAX_NAME_LENGTH - 10].strip() or "pair", taken)
        mask = folder / match.mask if match.mask else None
        pairs.append(Pair(name, name, folder / match.original, folder / match.changed, mask))
    return pairs, notes


def _pictures_in(folder: Path, skip: Path | None) -> list[Path]:
    skipped = skip.resolve() if skip else None
    pictures, seen = [], 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        deeper = len(here.relative_to(folder).parts) < MAX_FOLDER_DEPTH
        below = (here / name for name in folders if deeper and not name.startswith(HIDDEN_PREFIXES))
        folders[:] = [each.name for each in below if each.resolve() != skipped and not is_study(each)]
        seen += len(names) + len(folders)
        if seen > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES:,} files. Name the folder that has just the pairs.")
        files = (here / name for name in names if not name.startswith(HIDDEN_PREFIXES))
        pictures += [file for file in files if file.suffix.lower() in _PICTURE_SUFFIXES]
    return sorted(pictures)
