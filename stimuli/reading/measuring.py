"""Measuring a study's pairs, and naming all that is wrong with them."""

import hashlib
import logging
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.change import find_region, lies_apart, separate_changes
from ...model.colour_space import ColourSpace
from ...model.features import FEATURES_VERSION, Features, compute_features
from ...model.region import Region
from ...progress import Progress, silent
from ...protocol.messages import MAX_SIDE_PX
from ..cache import Cache, open_cache
from ..threads import in_threads
from .groups import first_of_group, sharing
from .likeness import keypoints_of, look_alikes, looking_like
from .pairs import Pair, folded
from .pictures import BACKDROP_GREY, Pixels, Reading, as_picture, decoder_version, read_fully, read_mask
from .registration import find_alignment, nearly_one_size
from .thumbnails import make_thumbnail

T = TypeVar("T")

_log = logging.getLogger(__name__)

MEASURING_VERSION = 7  # raise it when pictures are read, or thumbnails made, differently
FAINT_MAGNITUDE = 1.0  # about one just-noticeable difference
TINY_AREA_PX = 16
HUGE_AREA_FRACTION = 0.5
MAX_SHARE_OUTSIDE_MASK = 0.15
_MASK_MARGIN_PX = 2
_REGISTER = "flickerlab init NEW --from FOLDER registers and trims them, from a study or any other folder."


@dataclass(frozen=True)
class Stimulus:
    """A sound pair. `scene` is shared by all pairs of one scene; `fingerprint` changes with any pixel or the mask.

    `thumbnail` is a small WebP of the pair, which `scenes_like` recognises.
    """

    pair: Pair
    scene: str
    original_digest: str
    changed_digest: str
    fingerprint: str
    width: int
    height: int
    features: Features
    packed_region: bytes = field(repr=False)
    thumbnail: bytes = field(repr=False)

    @property
    def identical(self) -> bool:
        """Whether it is a catch row. Its region is then only a place for a cue, and its features say nothing."""
        return self.original_digest == self.changed_digest

    @property
    def region(self) -> Region:
        """Unpacked anew each time, so that a large study holds no masks."""
        return Region.from_bytes(self.packed_region)


class Problem(NamedTuple):
    """`text` does not repeat the pair's name. A pair with a fatal problem has no stimulus."""

    pair: Pair
    text: str
    fatal: bool


class Measured(NamedTuple):
    stimuli: list[Stimulus]
    problems: list[Problem]


class _Measurement(msgspec.Struct, frozen=True):
    """All that depends on the files' content alone."""

    original_digest: str
    changed_digest: str
    fingerprint: str
    width: int
    height: int
    features: Features
    packed_region: bytes
    changes: int
    changes_outside_mask: bool
    share_outside_mask: float
    misalignment: str
    transparent: bool
    frames: int
    gamma: float | None
    thumbnail: bytes


class _Examined(NamedTuple):
    """`region` is `found`, the change as the pixels show it, unless there is a mask. `marked` is its smaller part."""

    original: Reading
    changed: Reading
    region: Region
    found: Region | None
    marked: NDArray[np.bool_] | None
    misalignment: str  # empty if the pictures are in register


def measure_pair(
    original: Path, changed: Path, space: ColourSpace, mask: Path | None = None
) -> tuple[Region, Features]:
    """Where two pictures differ, or the user's mask, and the features of that change."""
    first, second, region, *_, misalignment = _examine(original, changed, mask, space)
    if np.array_equal(first.pixels, second.pixels):
        raise UserError(f"{original} and {changed} are identical, so there is no change to measure.")
    if misalignment:
        _log.warning(misalignment)
    return region, compute_features(first.pixels, second.pixels, region, space)


def measure_pairs(
    pairs: Sequence[Pair],
    *,
    space: ColourSpace,
    cache: Path,
    progress: Progress = silent,
    grey: int = BACKDROP_GREY,
    catch_rows: bool = False,
) -> Measured:
    """Measure every pair whose content is not yet in the folder `cache`. Both lists keep the order of `pairs`.

    `grey` is the level of the blank and the margins with which the pairs will be shown. Identical pictures are a fault
    unless `catch_rows`.
    """
    with open_cache(cache) as store:
        results = _results(pairs, space, store, progress)
        for at, (pair, got) in enumerate(zip(pairs, results, strict=True)):
            if isinstance(got, _Measurement) and got.original_digest == got.changed_digest and not catch_rows:
                results[at] = (
                    f"{pair.original} and {pair.changed} are identical. Replace one of them, or remove the pair; if it "
                    "is a catch trial, set design.catch_share."
                )
        sound = [(pair, got) for pair, got in zip(pairs, results, strict=True) if isinstance(got, _Measurement)]
        compared = [at for at, (pair, _) in enumerate(sound) if not pair.distinct]
        links = look_alikes([sound[at][1].thumbnail for at in compared], store)
    alike = [(compared[one], compared[other]) for one, other in links]
    declared = sharing([folded(pair.scene)] for pair, _ in sound)
    shared = sharing((got.original_digest, got.changed_digest) for _, got in sound)
    firsts = first_of_group(len(sound), declared + shared + alike)
    stimuli = [
        Stimulus(
            pair,
            sound[first][0].scene,
            got.original_digest,
            got.changed_digest,
            got.fingerprint,
            got.width,
            got.height,
            got.features,
            got.packed_region,
            got.thumbnail,
        )
        for (pair, got), first in zip(sound, firsts, strict=True)
    ]
    repeats = _duplicate_warnings(stimuli)
    problems = []
    for pair, got in zip(pairs, results, strict=True):
        if isinstance(got, str):
            problems.append(Problem(pair, got, fatal=True))
        else:
            warnings = *_change_warnings(got), *_file_warnings(got, grey), *repeats[pair.name]
            problems += [Problem(pair, text, fatal=False) for text in warnings]
    return Measured(stimuli, problems)


def faulty_pairs(pairs: Sequence[Pair], *, space: ColourSpace, cache: Path, progress: Progress = silent) -> list[Pair]:
    """The pairs that are out of register or cannot be measured. The others' measurements stay in the cache."""
    with open_cache(cache) as store:
        results = _results(pairs, space, store, progress)
    return [pair for pair, got in zip(pairs, results, strict=True) if isinstance(got, str) or got.misalignment]


def scenes_like(thumbnails: Sequence[bytes], stimuli: Sequence[Stimulus], cache: Path) -> list[set[str]]:
    """For each thumbnail, the `scene` of every stimulus that looks like it. A `distinct` pair looks like nothing."""
    compared = [stimulus for stimulus in stimuli if not stimulus.pair.distinct]
    with open_cache(cache) as store:
        found = looking_like(thumbnails, [stimulus.thumbnail for stimulus in compared], store)
    return [{compared[at].scene for at in places} for places in found]


def _results(pairs: Sequence[Pair], space: ColourSpace, store: Cache, progress: Progress) -> list[_Measurement | str]:
    """Each pair's measurement, or why it has none."""
    results: dict[int, _Measurement | str] = {}
    unknown = []
    for at, pair in enumerate(pairs):
        try:
            key = _key(pair, space, store)
        except UserError as error:
            results[at] = str(error)
            continue
        if (known := store.get(key)) is None:
            unknown.append((at, key))
        else:
            results[at] = msgspec.msgpack.decode(known, type=_Measurement)
    fresh = in_threads(lambda job: _measure(pairs[job[0]], space), unknown, progress, "Measuring pairs")
    for result, (at, key) in zip(fresh, unknown, strict=True):
        results[at] = result
        if isinstance(result, _Measurement):
            store.put(key, msgspec.msgpack.encode(result))
            keypoints_of(result.thumbnail, store)  # now, while progress is shown
    return [results[at] for at in range(len(pairs))]


def _key(pair: Pair, space: ColourSpace, store: Cache) -> str:
    hashes = _for_all(store.file_hash, pair.files)
    versions = MEASURING_VERSION, FEATURES_VERSION, decoder_version()
    return _digest(f"pair {versions} {space.key} {hashes}".encode())


def _for_all(read: Callable[[Path], T], files: Iterable[Path]) -> list[T]:
    """Read every file, or raise one error that names each that failed."""
    results, faults = [], []
    for file in files:
        try:
            results.append(read(file))
        except UserError as error:
            faults.append(str(error))
    if faults:
        raise UserError(" ".join(dict.fromkeys(faults)))
    return results


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _measure(pair: Pair, space: ColourSpace) -> _Measurement | str:
    try:
        one, other, region, found, marked, misalignment = _examine(pair.original, pair.changed, pair.mask, space)
    except UserError as error:
        return str(error)
    first, second = one.pixels, other.pixels
    digests = as_picture(first).digest, as_picture(second).digest
    mask = b"" if marked is None else np.packbits(marked).tobytes()
    return _Measurement(
        *digests,
        fingerprint=_digest(" ".join(digests).encode() + mask),
        width=region.width,
        height=region.height,
        features=compute_features(first, second, region, space),
        packed_region=region.to_bytes(),
        changes=separate_changes(region),
        changes_outside_mask=marked is not None and found is not None and lies_apart(found, region),
        share_outside_mask=0 if marked is None else _share_outside(first, second, found, region),
        misalignment=misalignment,
        transparent=one.transparent or other.transparent,
        frames=max(one.frames, other.frames),
        gamma=one.gamma or other.gamma,
        thumbnail=make_thumbnail(first, second),
    )


def _share_outside(first: Pixels, second: Pixels, found: Region | None, marked: Region) -> float:
    """How much of the change the mask leaves out. A pixel counts by its difference, so a faint shadow counts little."""
    from scipy import ndimage

    if found is None:
        return 0.0
    inside = ndimage.maximum_filter(marked.mask(), 2 * _MASK_MARGIN_PX + 1)[found.window][found.crop]
    before, after = (each[found.window][found.crop].astype(np.float32) for each in (first, second))
    return float(np.average(~inside, weights=np.linalg.norm(after - before, axis=1)))


def _is_inverted(changes: NDArray[np.bool_], marked: NDArray[np.bool_]) -> bool:
    """Whether the change fills most of the rest of the picture, and little of what is marked."""
    return bool(changes[marked].mean() < 0.5 < changes[~marked].mean())


def _examine(original: Path, changed: Path, mask: Path | None, space: ColourSpace) -> _Examined:
    one, other = _for_all(read_fully, (original, changed))
    first, second = one.pixels, other.pixels
    if first.shape != second.shape:
        near = nearly_one_size(first.shape, second.shape)
        raise UserError(
            f"The pictures differ in size: {original} is {_size(first.shape)} and {changed} is {_size(second.shape)}. "
            + (_REGISTER if near else "Save both at one size.")
        )
    if max(first.shape) > MAX_SIDE_PX:
        raise UserError(f"{original} is {_size(first.shape)}, over the limit of {MAX_SIDE_PX} a side. Scale it down.")
    if np.array_equal(first, second):
        return _Examined(one, other, _stand_in_region(first), None, None, "")
    found = find_region(first, second, space)
    misalignment = ""
    if alignment := find_alignment(first, second):
        misalignment = f"The pictures are out of register: {alignment.describe()}, so every edge moves. {_REGISTER}"
    if mask is None:
        if found is None and misalignment:
            raise UserError(misalignment)
        if found is None:
            raise UserError(
                f"{original} and {changed} differ only by faint noise, with no visible change. "
                "Replace one of them, or give a mask."
            )
        return _Examined(one, other, found, found, None, misalignment)
    marked = read_mask(mask)
    if marked.shape != first.shape[:2]:
        raise UserError(
            f"The mask {mask} is {_size(marked.shape)}, its pictures {_size(first.shape)}. Save it at their size."
        )
    meant = ~marked if found is not None and _is_inverted(found.mask(), marked) else marked
    if np.array_equal(first[meant], second[meant]):
        raise UserError(f"Nothing changes inside the mask {mask}. Paint the change in white on black.")
    return _Examined(one, other, Region.from_mask(meant), found, marked, misalignment)


def _stand_in_region(pixels: Pixels) -> Region:
    """A small square anywhere in the picture, since a cue in one fixed place would give a catch trial away."""
    height, width, _ = pixels.shape
    rng, side = random.Random(as_picture(pixels).digest), max(min(height, width) // 12, 1)
    top, left = (int((0.1 + 0.8 * rng.random()) * (length - side)) for length in (height, width))
    return Region(np.ones((side, side), bool), left, top, width, height)


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}×{shape[0]}"


def _change_warnings(got: _Measurement) -> Iterator[str]:
    features = got.features
    if got.original_digest == got.changed_digest:
        return
    if got.misalignment:
        yield got.misalignment
        return  # all else follows from it
    if features.change_magnitude < FAINT_MAGNITUDE:
        yield f"The change is probably invisible: its magnitude is {features.change_magnitude:.2f}. Make it stronger."
    elif features.area_px < TINY_AREA_PX:
        yield f"The change is probably invisible: it covers {features.area_px} px. Make it larger."
    if features.area_fraction > HUGE_AREA_FRACTION:
        yield f"The change covers {features.area_fraction:.0%} of the picture. Check the files, or give a mask."
    elif got.changes > 1:
        yield f"There are {got.changes} separate changes, and a click on any is a hit. If one is meant, undo the rest."
    if got.changes_outside_mask:
        yield "The pictures also differ far from the mask, where a click is a miss. Check that nothing shows there."
    elif got.share_outside_mask > MAX_SHARE_OUTSIDE_MASK:
        yield (
            f"{got.share_outside_mask:.0%} of the change lies outside the mask, where a click may count as a miss. "
            "Widen the mask, or remove it."
        )


def _file_warnings(got: _Measurement, grey: int) -> Iterator[str]:
    """Warnings of what the files hold that a participant will not see as it was meant."""
    if got.transparent and grey != BACKDROP_GREY:
        yield (
            f"Its transparent parts are shown in grey {BACKDROP_GREY}, and will flicker against the blank of "
            f"{grey}. Flatten the pictures onto grey {grey}, or set trial.grey to {BACKDROP_GREY}."
        )
    if got.frames > 1:
        yield f"A file has {got.frames} frames or pages, and only the first is shown. Save the one that is meant alone."
    if got.gamma:
        yield f"A file states a gamma of {got.gamma:.1f}, but is shown as sRGB, whose gamma is 2.2. Convert it to sRGB."


def _duplicate_warnings(stimuli: list[Stimulus]) -> dict[str, list[str]]:
    """Warnings, by pair, of duplicates that the user has not declared in the `scene` column."""
    warnings = defaultdict(list)
    by_pictures: dict[frozenset[str], Pair] = {}
    by_scene: dict[str, Pair] = {}
    for stimulus in stimuli:
        pair = stimulus.pair
        twin = by_pictures.setdefault(frozenset((stimulus.original_digest, stimulus.changed_digest)), pair)
        first = by_scene.setdefault(stimulus.scene, pair)
        if twin is not pair:
            warnings[pair.name].append(f"It is a duplicate of {twin.name}, with the same two pictures. Remove one.")
        elif folded(first.scene) != folded(pair.scene):
            warnings[pair.name].append(
                f"It shows the same scene as {first.name}, so each participant will see only one of them. "
                "If that is meant, give both one name in a scene column; if they only look alike, put yes in a "
                "distinct_scene column."
            )
    return warnings
