"""Turning a lab's pairs into ones that can be shown: two pictures in register, and a mask for any target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import UserError
from ...model.change import find_region, lies_apart
from ...model.colour_space import ColourSpace
from ...model.region import Mask, Region
from ...progress import Progress
from ..threads import in_threads
from .groups import first_of_group, sharing
from .pairs import Pair, folded
from .pictures import Pixels, count_frames, is_svg, read_fully, read_mask, read_picture, write_picture
from .registration import find_alignment, solid_change
from .targets import Coordinates, Target, find_coordinates
from .unpacking import flicker_frames, have_two_palettes

_EXAMPLES = 12  # pairs that show how a table's targets are meant


class _Outcome(NamedTuple):
    pair: Pair | None
    note: str = ""


class Preparer:
    """Writes what it makes into `folder`, and never touches a source. `sources` has the source of each file made."""

    def __init__(self, folder: Path, space: ColourSpace, progress: Progress) -> None:
        self.sources: dict[Path, Path] = {}
        self.notes: list[str] = []
        self._folder = folder
        self._space = space
        self._progress = progress

    def unpack(self, pairs: Sequence[Pair], fit: tuple[int, int] | None) -> list[Pair]:
        """Take the pictures out of animations and drawings. One that holds no pair is left out, with a note."""

        def unpacked(pair: Pair, folder: Path) -> _Outcome:
            try:
                if pair.original == pair.changed:
                    frames = flicker_frames(pair.original, self._space)
                    note = f"Pair {pair.name}: the first picture of {pair.original.name} is the original."
                    saved = self._saved(pair, folder, *frames)
                    if not pair.mask and have_two_palettes(*frames) and (mask := self._own_mask(*frames)) is not None:
                        saved = replace(saved, mask=self._saved_mask(saved, folder, mask))
                        note += " Their palettes differ, so the change got a mask."
                    return _Outcome(saved, note)
                files = pair.original, pair.changed
                first, second = (_picture_of(file, fit) for file in files)
                return _Outcome(self._saved(pair, folder, first, second))
            except UserError as error:
                return _Outcome(None, f"Pair {pair.name} is left out: {error}")

        packed = [
            pair
            for pair in pairs
            if any(map(is_svg, pair.files[:2])) or (pair.original == pair.changed and count_frames(pair.original) > 1)
        ]
        return self._each(unpacked, packed, pairs, "Unpacking")

    def mark(self, pairs: Sequence[Pair], targets: Mapping[str, Target]) -> list[Pair]:
        """Draw each target as a mask on its original."""
        targeted = [pair for pair in pairs if pair.name in targets]
        if not targeted:
            return list(pairs)
        sample = targeted[:: -(-len(targeted) // _EXAMPLES)]
        changes = in_threads(self._change_in, sample, self._progress, "Placing targets")
        examples = [(targets[pair.name], change) for change, pair in zip(changes, sample, strict=True) if change]
        if (coordinates := find_coordinates(examples)) is None:
            self.notes.append(
                "The table's targets do not lie on the changes, in pixels or in shares of the picture, so each change "
                "is found from its pictures. To use them, give them in pixels from the picture's top left corner."
            )
            return list(pairs)
        self.notes.append(f"The targets were read as {coordinates.describe(examples[0][0])}, and saved as masks.")
        return self._each(
            lambda pair, folder: self._marked(pair, folder, targets[pair.name], coordinates), targeted, pairs, "Marking"
        )

    def register(self, pairs: Sequence[Pair], suspects: Sequence[Pair]) -> list[Pair]:
        return self._each(self._registered, suspects, pairs, "Registering")

    def _each(
        self, job: Callable[[Pair, Path], _Outcome], chosen: Sequence[Pair], pairs: Sequence[Pair], description: str
    ) -> list[Pair]:
        """All pairs, with the chosen ones as the job leaves them."""
        jobs = [(pair, self._folder / description / str(at)) for at, pair in enumerate(chosen)]
        done = in_threads(lambda each: job(*each), jobs, self._progress, f"{description} pairs")
        outcomes = {pair.name: outcome for outcome, pair in zip(done, chosen, strict=True)}
        self.notes += [outcome.note for outcome in outcomes.values() if outcome.note]
        results = [outcomes.get(pair.name, _Outcome(pair)).pair for pair in pairs]
        # Pairs that shared a picture are one scene, and stay so when each has its own version of it.
        labels = ([folded(pair.scene), *pair.files[:2]] for pair in pairs)
        firsts = first_of_group(len(pairs), sharing(labels))
        remade = {
            first
            for first, old, new in zip(firsts, pairs, results, strict=True)
            if new and new.original != old.original
        }
        return [
            replace(pair, scene=pairs[first].scene) if first in remade else pair
            for pair, first in zip(results, firsts, strict=True)
            if pair
        ]

    def _change_in(self, pair: Pair) -> Region | None:
        """Where the change is in the original as it stands, which is what a target refers to."""
        try:
            first, second = map(read_picture, pair.files[:2])
        except UserError:
            return None
        if (alignment := find_alignment(first, second)) is None:
            return find_region(first, second, self._space) if first.shape == second.shape else None
        change = np.zeros(first.shape[:2], bool)
        first, second = alignment.of_original(first), alignment.of_changed(second)
        if alignment.whole_pixels or (found := self._own_mask(first, second)) is None:
            if (region := find_region(first, second, self._space)) is None:
                return None
            found = region.mask()
        change[alignment.window] = found
        return Region.from_mask(change)

    def _marked(self, pair: Pair, folder: Path, target: Target, coordinates: Coordinates) -> _Outcome:
        try:
            first, second = map(read_picture, pair.files[:2])
        except UserError:  # measuring names the fault
            return _Outcome(pair)
        mask = coordinates.mask(target, first.shape[1], first.shape[0])
        if mask.all() or not mask.any() or (first.shape == second.shape and np.array_equal(first[mask], second[mask])):
            return _Outcome(pair, f"Pair {pair.name}: its target marks no change, and is not used.")
        return _Outcome(replace(pair, mask=self._saved_mask(pair, folder, mask)))

    def _registered(self, pair: Pair, folder: Path) -> _Outcome:
        try:
            one, other = read_fully(pair.original), read_fully(pair.changed)
            marked = read_mask(pair.mask) if pair.mask else None
        except UserError:  # measuring names the fault
            return _Outcome(pair)
        if (alignment := find_alignment(one.pixels, other.pixels)) is None:
            return _Outcome(pair)
        first, second = alignment.of_original(one.pixels), alignment.of_changed(other.pixels)
        if marked is None:
            marked = None if alignment.whole_pixels else self._own_mask(first, second)
        elif marked.shape == one.pixels.shape[:2]:
            marked = marked[alignment.window]
        elif marked.shape == other.pixels.shape[:2]:
            marked = alignment.of_changed(marked * np.uint8(255)) > 127
        saved = self._saved(pair, folder, first, second, transparent=one.transparent or other.transparent)
        done = "trimmed" if not alignment.displacements.any() else "registered and trimmed"
        note = f"Pair {pair.name}: {alignment.describe()}. It was {done} to {first.shape[1]}×{first.shape[0]}"
        if not alignment.whole_pixels:
            note += ", which resampled the changed picture; look at its outline on the contact sheet"
        mask = None if marked is None else self._saved_mask(pair, folder, marked)
        return _Outcome(replace(saved, mask=mask), f"{note}.")

    def _own_mask(self, first: Pixels, second: Pixels) -> Mask | None:
        """A mask, if the traces of resampling or of a palette would pass for a part of the change."""
        if (change := solid_change(first, second)) is None:
            return None
        region = find_region(first, second, self._space)
        if region is None:
            return change
        apart = lies_apart(region, Region.from_mask(change))
        scattered = region.area_px > 2.5 * change.sum() and region.area_px < 0.3 * region.crop.size
        return change if apart or scattered or region.area_px < 0.5 * change.sum() else None

    def _saved(self, pair: Pair, folder: Path, first: Pixels, second: Pixels, *, transparent: bool = False) -> Pair:
        stems = (
            pair.original.stem,
            pair.changed.stem + "_changed" * (folded(pair.changed.stem) == folded(pair.original.stem)),
        )
        original, changed = (folder / str(at) / f"{stem[:100]}.png" for at, stem in enumerate(stems))
        for file, source, pixels in ((original, pair.original, first), (changed, pair.changed, second)):
            write_picture(file, pixels, transparent=transparent)
            self.sources[file] = self.sources.get(source, source)
        return replace(pair, original=original, changed=changed)

    def _saved_mask(self, pair: Pair, folder: Path, mask: Mask) -> Path:
        file = folder / "mask" / f"{pair.mask.stem if pair.mask else pair.changed.stem[:100] + '_mask'}.png"
        write_picture(file, mask * np.uint8(255))
        if pair.mask and not (source := self.sources.get(pair.mask, pair.mask)).is_relative_to(self._folder):
            self.sources[file] = source
        return file


def _picture_of(file: Path, fit: tuple[int, int] | None) -> Pixels:
    from ..making.svg import read_svg

    return read_svg(file).picture(fit) if is_svg(file) else read_picture(file)
