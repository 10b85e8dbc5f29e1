"""Saliency maps and scanpaths for picture files."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import UserError
from ...files import replacing
from ...model.gaze.ages import usual_candidates
from ...model.gaze.biases import ViewingBiases
from ...model.gaze.fixations import check_px_per_deg
from ...model.gaze.learned import chosen_saliency
from ...model.gaze.names import Bias, Saccadic, Saliency
from ...model.gaze.priors import Priors, viewing_biases
from ...model.gaze.resampling import Floats, Pixels
from ...model.gaze.saliency import enlarged, saliency_grid
from ...model.gaze.scanpaths import check_request, generate_scanpaths, scanpath_map
from ...progress import Progress, silent
from ...stimuli.reading.pictures import read_picture
from ...tables.writing import write_table
from .folders import OVERLAY_ENDING, about, find_maps, find_pictures, on_all_cores, picture_key, read_map, size_of
from .overlays import PATH_COLOURS, write_overlay

COLUMNS = ("image", "observer", "fix_index", "x", "y", "biases")


@dataclass(frozen=True)
class WrittenMap:
    image: Path
    map: Path
    overlay: Path


@dataclass(frozen=True)
class SaliencyRun:
    model: Saliency
    maps: list[WrittenMap]
    problems: list[str]  # one for each picture that was left out


@dataclass(frozen=True)
class ScanpathRun:
    out: Path
    images: list[Path]
    model: Saccadic
    saliency: str
    candidates: int | None
    age_group: str
    biases: str
    approximate: bool
    maps: list[WrittenMap]
    problems: list[str]


@dataclass(frozen=True, kw_only=True)
class ScanpathOptions:
    px_per_deg: float
    age: float | None = None
    count: int = 20
    fixations: int = 15
    model: Saccadic = Saccadic.FITTED
    saliency: Saliency | None = None  # the model's usual one if None
    maps: Path | None = None  # the user's own instead: a folder, or one file for one picture
    candidates: int | None = None
    priors: Path | None = None
    bias: Bias = Bias.SPATIAL
    seed: int = 0
    overlays: Path | None = None  # a folder for the scanpath-based maps and their overlays


class _Simulated(NamedTuple):
    image: Path
    points: Floats
    written: WrittenMap | None


def write_saliency_maps(
    images: Iterable[Path], out: Path, *, model: Saliency | None = None, progress: Progress = silent
) -> SaliencyRun:
    """Write `<stem>.npy`, at the picture's size, and an overlay for each picture or each picture of a folder."""
    pictures = list(find_pictures(images).values())
    model = chosen_saliency(model)
    return SaliencyRun(model, *on_all_cores(partial(_map_picture, model, out), pictures, progress, "Saliency"))


def write_scanpaths(
    images: Iterable[Path], out: Path, options: ScanpathOptions, *, progress: Progress = silent
) -> ScanpathRun:
    """Write a table of simulated fixations. A picture's depend on the seed and its name, not on the other pictures."""
    _check(options)
    pictures = find_pictures(images)
    maps = find_maps(options.maps) if options.maps else {}
    if options.maps and options.maps.is_file() and len(pictures) == 1:
        maps = dict.fromkeys(pictures, options.maps)
    biases = viewing_biases(options.age, Priors.read(options.priors) if options.priors else None)
    if options.bias is not Bias.SPATIAL:
        biases = biases.uniform() if options.bias is Bias.UNIFORM else biases.spatially_invariant()
    if not options.maps:
        options = replace(options, saliency=chosen_saliency(options.saliency or options.model.usual_saliency))
    jobs = [(path, maps.get(key)) for key, path in pictures.items()]
    results, problems = on_all_cores(partial(_simulate, options, biases), jobs, progress, "Scanpaths")
    label = f"{biases.group.name}{' (approximation)' if biases.approximate else ''}"
    rows = (
        (result.image.name, observer, index, x, y, label if options.bias is not Bias.UNIFORM else "none")
        for result in results
        for observer, points in enumerate(result.points.round(1).tolist(), 1)
        for index, (x, y) in enumerate(points)
    )
    write_table(out, COLUMNS, rows)
    return ScanpathRun(
        out=out,
        images=[result.image for result in results],
        model=options.model,
        saliency=str(options.maps or options.saliency),
        candidates=None if options.model is Saccadic.FITTED else options.candidates or usual_candidates(options.age),
        age_group=biases.group.name,
        biases=biases.label,
        approximate=biases.approximate,
        maps=[result.written for result in results if result.written],
        problems=problems,
    )


def _check(options: ScanpathOptions) -> None:
    check_px_per_deg(options.px_per_deg)
    check_request(options.model, options.count, options.fixations, options.candidates)
    if options.seed < 0:
        raise UserError(f"The seed is {options.seed}. Give a number from 0 up.")
    if options.maps and options.saliency:
        raise UserError("There are both maps of your own and a saliency model. Give one of the two.")
    if options.maps and options.overlays:
        folder = options.maps if options.maps.is_dir() else options.maps.parent
        if folder.resolve() == options.overlays.resolve():
            raise UserError(f"The new maps would replace yours in {folder}. Put the overlays in another folder.")


def _map_picture(model: Saliency, out: Path, image: Path) -> WrittenMap:
    pixels = read_picture(image)
    with about(image):
        grid = saliency_grid(pixels, model)
    return _write(out, image, pixels, enlarged(grid, size_of(pixels)[::-1]), f"Saliency: {model}.")


def _simulate(options: ScanpathOptions, biases: ViewingBiases, job: tuple[Path, Path | None]) -> _Simulated:
    image, own_map = job
    if options.maps and not own_map:
        raise UserError(f"{image} has no map in {options.maps}. Add one called {image.stem}.npy or {image.stem}.png.")
    pixels = read_picture(image)
    width, height = size_of(pixels)
    own = read_map(own_map) if own_map else None
    with about(own_map or image):
        points = generate_scanpaths(
            saliency_grid(pixels, options.saliency) if own is None else own,
            width=width,
            height=height,
            px_per_deg=options.px_per_deg,
            age=options.age,
            count=options.count,
            fixations=options.fixations,
            model=options.model,
            candidates=options.candidates,
            biases=biases,
            made_by=options.saliency or Saliency.LEARNED,
            seed=(options.seed, zlib.crc32(picture_key(image.name).encode(errors="replace"))),
        )
    if not options.overlays:
        return _Simulated(image, points, None)
    values = scanpath_map(points, width=width, height=height, px_per_deg=options.px_per_deg)
    caption = (
        f"Heat: {options.count} simulated scanpaths ({options.model}); {min(options.count, len(PATH_COLOURS))} drawn, "
        f"from a random start at 0. Viewing biases for {biases.label}."
    )
    return _Simulated(image, points, _write(options.overlays, image, pixels, values, caption, points))


def _write(
    out: Path, image: Path, pixels: Pixels, values: Floats, caption: str, scanpaths: Floats | None = None
) -> WrittenMap:
    written = WrittenMap(image, out / f"{image.stem}.npy", out / f"{image.stem}{OVERLAY_ENDING}")
    with replacing(written.map) as draft:
        np.save(draft, values.astype(np.float32, copy=False))
    write_overlay(written.overlay, pixels, values, caption, scanpaths)
    return written
