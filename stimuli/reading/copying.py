"""Putting pairs' files into a study, under names that are safe there, and scaled down if need be."""

import os
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import UserError
from ...files import replacing
from ...model.change import find_region
from ...model.colour_space import load_colour_space
from .pairs import Pair, folded, unused
from .pictures import Pixels, check_file, read_fully, read_mask, write_picture

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class _Scaled(NamedTuple):
    files: dict[Path, Pixels]
    found_mask: Pixels | None = None
    transparent: bool = False


class Copier:
    """Gives each file one name of its own in the study, however many pairs use it. Threads may copy different pairs."""

    def __init__(self, folder: Path, pairs: Sequence[Pair], fit: tuple[int, int] | None) -> None:
        self.targets: dict[Path, Path] = {}
        self.scaled: set[Path] = set()
        self.found_masks: dict[str, Path] = {}
        self._fit = fit
        self._own_files: dict[str, list[Path]] = {}
        self._mask_names: dict[str, Path] = {}
        # Stems are unique, not just names, because scaling turns any suffix into .png.
        taken = {folded(path.stem) for path in folder.glob("*")}
        stems = Counter(folded(file.stem) for file in {file for pair in pairs for file in pair.files})
        for pair in pairs:
            self._own_files[pair.name] = [file for file in dict.fromkeys(pair.files) if file not in self.targets]
            alike = folded(pair.original.stem) == folded(pair.changed.stem)
            for file in self._own_files[pair.name]:
                prefix = file.parent.name if alike else pair.name
                stem = f"{prefix}_{file.stem}" if stems[folded(file.stem)] > 1 else file.stem
                self.targets[file] = folder / (unused(_safe(stem), taken) + _suffix(file))
            if fit and not pair.mask:
                self._mask_names[pair.name] = folder / f"{unused(_safe(pair.name) + '_mask', taken)}.png"

    def copy(self, pair: Pair) -> None:
        """Copy the files that this pair is the first to use."""
        scaled = _scaled(pair, self._fit) if self._fit else _Scaled({})
        if scaled.found_mask is not None:
            self.found_masks[pair.name] = self._mask_names[pair.name]
            write_picture(self._mask_names[pair.name], scaled.found_mask)
        for file in self._own_files[pair.name]:
            if file in scaled.files:
                self.scaled.add(file)
                self.targets[file] = self.targets[file].with_suffix(".png")
                transparent = scaled.transparent and file != pair.mask
                write_picture(self.targets[file], scaled.files[file], transparent=transparent)
            elif os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises for an overlong name
                check_file(file)
                with replacing(self.targets[file]) as draft:
                    shutil.copyfile(file, draft)  # the content alone: a read-only source gives a writable copy

    def moved(self, pair: Pair) -> Pair:
        """The pair with the paths of its copies, once all have been made."""
        mask = self.targets[pair.mask] if pair.mask else self.found_masks.get(pair.name)
        return replace(pair, original=self.targets[pair.original], changed=self.targets[pair.changed], mask=mask)


def keep_sources(folder: Path, files: Iterable[Path]) -> None:
    taken = {folded(path.stem) for path in folder.glob("*")}
    for file in files:
        with replacing(folder / (unused(_safe(file.stem), taken) + _suffix(file))) as draft:
            shutil.copyfile(file, draft)


def _suffix(file: Path) -> str:
    return file.suffix if re.fullmatch(r"\.\w{1,5}", file.suffix) else ""


def _safe(text: str) -> str:
    """Text that every system takes as a file's name, in the normal form in which tables are read."""
    text = re.sub(r"[^\w.\- ]", "_", unicodedata.normalize("NFC", text))[:60].strip(". ") or "picture"
    return f"_{text}" if _WINDOWS_DEVICE.fullmatch(text) else text


def _scaled(pair: Pair, fit: tuple[int, int]) -> _Scaled:
    """The files of an oversize pair, scaled alike. A faulty pair is left as it is, so that its fault is reported."""
    try:
        readings = read_fully(pair.original), read_fully(pair.changed)
        marked = read_mask(pair.mask) if pair.mask else None
    except UserError:
        return _Scaled({})
    original, changed = (reading.pixels for reading in readings)
    transparent = any(reading.transparent for reading in readings)
    height, width, _ = original.shape
    scale = min(fit[0] / width, fit[1] / height)
    if scale >= 1 or changed.shape != original.shape or (marked is not None and marked.shape != (height, width)):
        return _Scaled({})
    if marked is None and not np.array_equal(original, changed):
        # Compression noise is known by its grid of blocks, which scaling destroys, so the change is found first.
        region = find_region(original, changed, load_colour_space())
        if region is None:
            return _Scaled({})
        if region.area_px < np.count_nonzero((original != changed).any(axis=2)):
            marked = region.mask()
    size = max(1, round(width * scale)), max(1, round(height * scale))
    files = {pair.original: _resized(original, size), pair.changed: _resized(changed, size)}
    if marked is None:
        return _Scaled(files, None, transparent)
    cover = _resized(marked * np.uint8(255), size)
    mask = (cover > cover.max() // 2) * np.uint8(255)
    return _Scaled(files | {pair.mask: mask}, None, transparent) if pair.mask else _Scaled(files, mask, transparent)


def _resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    from PIL import Image

    # Lanczos would ring, and spread the change three pixels beyond its object.
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.HAMMING))
