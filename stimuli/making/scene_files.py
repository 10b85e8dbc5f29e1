"""Opening the user's own single scenes."""

from pathlib import Path

import numpy as np

from ...errors import UserError
from ..reading.pairs import HIDDEN_PREFIXES, MAX_NAME_LENGTH, MAX_PAIRS, folded, is_study
from ..reading.pictures import SUFFIXES, Pixels, check_not_blank, is_svg, read_fully
from .objects import Scene
from .objects_bitmap import BitmapScene
from .objects_svg import SvgScene
from .svg import read_svg

SIZE = (1280, 800)


def open_scene(path: Path, within: tuple[int, int] | None = None, pixels: Pixels | None = None) -> Scene:
    """An SVG is drawn to fit `within`, or `SIZE`, unless its `pixels` are given. A bitmap is only scaled down."""
    if not is_svg(path):
        return _bitmap(path, within)
    drawing = read_svg(path)
    if pixels is None:
        pixels = drawing.picture(within or SIZE)
    return BitmapScene(pixels) if drawing.has_bitmaps else SvgScene(drawing, pixels)


def scene_files(folder: Path) -> dict[str, Path]:
    """The scenes in a folder and those under it, by names whose pairs' files cannot collide."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give a folder of SVG or bitmap scenes.")
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in SUFFIXES | {".svg"}
        and file.is_file()
        and not any(part.startswith(HIDDEN_PREFIXES) for part in file.relative_to(folder).parts)
        and not any(is_study(folder / above) for above in file.relative_to(folder).parents[:-1])
    ]
    if not 1 <= len(files) <= MAX_PAIRS:
        raise UserError(f"{folder} holds {len(files):,} SVG or bitmap scenes. Give a folder of 1 to {MAX_PAIRS:,}.")
    named: dict[str, Path] = {}
    taken: set[str] = set()
    for file in files:
        name = stem = " ".join(file.stem.split())[: MAX_NAME_LENGTH // 2] or "scene"
        copies = 1
        while taken & (own := {folded(name), folded(f"{name}_changed")}):
            copies += 1
            name = f"{stem}-{copies}"
        taken |= own
        named[name] = file
    return named


def _bitmap(path: Path, within: tuple[int, int] | None) -> BitmapScene:
    from PIL import Image

    reading = read_fully(path)
    image = Image.fromarray(reading.pixels)
    if within:
        image.thumbnail(within, Image.Resampling.LANCZOS, reducing_gap=None)
    check_not_blank(pixels := np.array(image), path, "Use another picture.")
    return BitmapScene(pixels, transparent=reading.transparent)
