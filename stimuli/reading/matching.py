"""Which files belong together, told from their pictures, for names that follow no known convention."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.change import find_region
from ...model.colour_space import load_colour_space
from ...progress import Progress
from ..threads import in_threads
from .groups import first_of_group
from .pairing import natural_key, words_of
from .pictures import Pixels, read_picture
from .registration import nearly_one_size

_GRID = (32, 24)
_EQUAL_LEVELS = 8
_MAX_CHANGED_DETAIL = 0.3  # of the cells that have detail
_MAX_CHANGED_AREA = 0.15  # of all cells, which is enough where the names agree too
_CANDIDATES = 8
_CHUNK = 512


class Signature(NamedTuple):
    size: tuple[int, int]
    cells: Pixels


class Couples(NamedTuple):
    """`couples` have the original first. Each of `unclear` is a set of pictures that are all alike."""

    couples: list[tuple[Path, Path]]
    unclear: list[list[Path]]


def signature_of(pixels: Pixels) -> Signature:
    from PIL import Image

    image = Image.fromarray(pixels)
    return Signature(image.size, np.asarray(image.resize(_GRID, Image.Resampling.BOX)))


def look_like_a_pair(one: Signature, other: Signature, *, named_alike: bool = False) -> bool:
    if not nearly_one_size(one.size, other.size):
        return False
    first, second = one.cells.astype(np.float32), other.cells.astype(np.float32)
    slopes = [np.hypot(*np.gradient(each, axis=(0, 1))).max(axis=2) for each in (first, second)]
    # An edge that both have may lie a little to one side.
    differs = np.abs(first - second).max(axis=2) > _EQUAL_LEVELS + 0.5 * np.minimum(*slopes)
    detail = (np.maximum(*slopes) > _EQUAL_LEVELS / 2) | differs
    if min(slope.max() for slope in slopes) < 1:  # a blank
        return False
    return bool(
        differs.sum() < _MAX_CHANGED_DETAIL * detail.sum() or (named_alike and differs.mean() < _MAX_CHANGED_AREA)
    )


def match_pictures(files: Sequence[Path], paired: Sequence[Path], progress: Progress) -> Couples:
    """The pairs among `files`. One that looks like any of `paired` is a preview or a solution, and no pair."""
    known = _signatures(sorted(files, key=lambda file: natural_key(str(file))), progress)
    couples, unclear = [], []
    free = set(known)
    for group in _alike_groups(known):
        found = [(group[0], group[1])] if len(group) == 2 else _by_names(group, known)
        couples += found
        free -= set(group)
        coupled = set().union(*found)
        if rest := [file for file in group if file not in coupled]:
            unclear.append(rest)
    couples += _by_names([file for file in known if file in free], known)
    if couples and paired:
        taken = list(_signatures(paired, progress).values())
        previews = {a for a, b in _alike([*(known[one] for one, _ in couples), *taken]) if a < len(couples) <= b}
        couples = [couple for at, couple in enumerate(couples) if at not in previews]
    ordered = [(b, a) if set(words_of(b.stem)) < set(words_of(a.stem)) else (a, b) for a, b in couples]
    differing = [(a, b) for a, b in ordered if not _are_copies(a, b, known)]
    return Couples(sorted(differing, key=lambda couple: natural_key(str(couple[0]))), unclear)


def shared_name(original: Path, changed: Path, folder: Path) -> str:
    """What both names have at their start and end, as Room1 for Room1_TYP and Room1_ODD."""
    parts = [
        re.findall(r"\d+|[^\W\d_]+|.", file.relative_to(folder).with_suffix("").as_posix())
        for file in (original, changed)
    ]
    start = next((at for at, (a, b) in enumerate(zip(*parts, strict=False)) if a != b), min(map(len, parts)))
    rests = [part[start:][::-1] for part in parts]
    end = next((at for at, (a, b) in enumerate(zip(*rests, strict=False)) if a != b), min(map(len, rests)))
    # In IMG_0041 and IMG_0042 it is the number that tells one pair from the next.
    numbered = all("".join(rest[end:]).isdigit() for rest in rests) and not any(map(str.isdigit, parts[0][:start]))
    halves = "".join(parts[0][:start]), "".join(rests[0][:end][::-1])
    name = "_".join(filter(None, (half.strip(" _-./()") for half in halves))).replace("/", "_")
    return original.stem if numbered or not name else name


def _signatures(files: Sequence[Path], progress: Progress) -> dict[Path, Signature]:
    def read(file: Path) -> Signature | None:
        try:
            return signature_of(read_picture(file))
        except UserError:  # it is listed as left over
            return None

    found = in_threads(read, files, progress, "Comparing pictures")
    return {file: signature for signature, file in zip(found, files, strict=True) if signature}


def _alike_groups(known: dict[Path, Signature]) -> list[list[Path]]:
    groups = defaultdict(list)
    for file, first in zip(known, first_of_group(len(known), _alike(list(known.values()))), strict=True):
        groups[first].append(file)
    return [group for group in groups.values() if len(group) > 1]


def _alike(signatures: Sequence[Signature]) -> list[tuple[int, int]]:
    """The places, lower first, of pictures that look like a pair. Each is compared only with the few nearest to it."""
    if len(signatures) < 2:
        return []
    points: NDArray[np.float32] = np.array([each.cells[::2, ::2].ravel() for each in signatures], np.float32) - 128
    lengths, found = (points**2).sum(axis=1), set()
    for start in range(0, len(points), _CHUNK):
        distances = lengths - 2 * points[start : start + _CHUNK] @ points.T
        nearest = np.argpartition(distances, min(_CANDIDATES, len(points) - 1))[:, : _CANDIDATES + 1]
        found |= {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist(), start) for b in row if a != b}
    return [(a, b) for a, b in found if look_like_a_pair(signatures[a], signatures[b])]


def _by_names(files: list[Path], known: dict[Path, Signature]) -> list[tuple[Path, Path]]:
    """The couples that are alone in sharing a stem or a folder, by whichever of these gives the most."""

    def couples(key: Callable[[Path], Hashable]) -> Iterator[tuple[Path, Path]]:
        groups = defaultdict(list)
        for file in files:
            groups[key(file)].append(file)
        for group in groups.values():
            if len(group) == 2 and look_like_a_pair(known[group[0]], known[group[1]], named_alike=True):
                yield group[0], group[1]

    keys: list[Callable[[Path], Hashable]] = [
        lambda file: (file.parent, words_of(file.stem)[:-1] or file),
        lambda file: (file.parent, words_of(file.stem)[1:] or file),
        lambda file: (file.parent, tuple(filter(str.isdigit, words_of(file.stem))) or file),
        lambda file: file.parent if len({each.parent for each in files[:3]}) > 1 else file,
    ]
    return max((list(couples(key)) for key in keys), key=len)


def _are_copies(one: Path, other: Path, known: dict[Path, Signature]) -> bool:
    first, second = known[one], known[other]
    if first.size != second.size or np.abs(first.cells.astype(int) - second.cells).max() > _EQUAL_LEVELS:
        return False
    return find_region(read_picture(one), read_picture(other), load_colour_space()) is None
