"""Making a balanced set of pairs.

Every scene is surveyed, the changes are planned together, and then each is made. Large sets go in batches that are
each balanced, so that memory does not grow with the count.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Protocol, TypeVar

from ..errors import UserError
from ..model.clutter import edge_density
from ..model.colour_space import ColourSpace
from ..progress import Progress, silent
from .making.cartoon.scenes import SETTINGS, draw_scene
from .making.colour_step import MAGNITUDES, OutOfReach, check_magnitude, first_in_reach, recolour
from .making.objects import Scene
from .making.objects_svg import SvgScene
from .making.planning import AREAS, Change, Range, Survey, plan_changes
from .making.scene_files import SIZE, open_scene, scene_files
from .making.svg import read_svg
from .reading.pairs import MAX_PAIRS, Pair, write_pairs
from .reading.pictures import Pixels, read_picture, write_picture
from .threads import in_processes

T = TypeVar("T")

MIN_SIDE_PX = 120
MAX_ASPECT = 4

_BATCH = 100
_MAX_WORKERS = 8


class _Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def origin(self) -> dict[str, str]:
        """Columns for the table of pairs."""

    def open(self, pixels: Pixels | None = None) -> Scene:
        """The scene; given its pixels from an earlier time, it need not be rendered again."""


@dataclass(frozen=True)
class _Cartoon:
    name: str
    setting: str
    seed: str
    size: tuple[int, int]
    busyness: float

    @property
    def origin(self) -> dict[str, str]:
        return {"setting": self.setting}

    def open(self, pixels: Pixels | None = None) -> Scene:
        aspect = self.size[0] / self.size[1]
        drawing = read_svg(draw_scene(self.setting, seed=self.seed, aspect=aspect, busyness=self.busyness))
        return SvgScene(drawing, drawing.render(self.size) if pixels is None else pixels)


@dataclass(frozen=True)
class _File:
    name: str
    path: Path
    within: tuple[int, int] | None

    @property
    def origin(self) -> dict[str, str]:
        return {"source": self.path.name}

    def open(self, pixels: Pixels | None = None) -> Scene:
        return open_scene(self.path, self.within, pixels)


def generate_pairs(
    study_folder: Path,
    count: int,
    *,
    seed: int,
    space: ColourSpace,
    size: tuple[int, int] = SIZE,
    magnitudes: Range = MAGNITUDES,
    areas: Range = AREAS,
    progress: Progress = silent,
) -> list[Pair]:
    """Draw `count` scenes, recolour one object in each, and write stimuli/ and pairs.csv.

    `areas` is the range of the changes' sizes, as shares of the picture.
    """
    if not 1 <= count <= MAX_PAIRS:
        raise UserError(f"{count} pairs cannot be generated. Ask for 1 to {MAX_PAIRS:,}.")
    if min(size) < MIN_SIDE_PX or max(size) > MAX_ASPECT * min(size):
        raise UserError(
            f"Scenes cannot be drawn at {size[0]}×{size[1]}. "
            f"Ask for sides of at least {MIN_SIDE_PX} pixels, neither over {MAX_ASPECT} times the other."
        )
    rng = Random(seed)
    settings = rng.sample(list(SETTINGS), len(SETTINGS))
    start, digits = rng.random(), max(len(str(count)), 3)
    cartoons = []
    for index in range(count):
        setting = settings[index % len(settings)]
        busyness = (start + index * 0.618034) % 1  # golden steps spread evenly over any stretch, and in each setting
        cartoons.append(_Cartoon(f"{index + 1:0{digits}}-{setting}", setting, f"{seed}/{index}", size, busyness))
    return _make_set(study_folder, cartoons, seed, space, magnitudes, areas, progress)


def pairs_from_scenes(
    study_folder: Path,
    scenes_folder: Path,
    *,
    count: int | None = None,
    seed: int,
    space: ColourSpace,
    fit: tuple[int, int] | None = None,
    magnitudes: Range = MAGNITUDES,
    areas: Range = AREAS,
    progress: Progress = silent,
) -> list[Pair]:
    """Make one pair from each SVG or bitmap in a folder, or from `count` of them, as `generate_pairs` does.

    With `fit`, SVGs are drawn to fit that size and larger bitmaps are scaled down to it.
    """
    files = scene_files(scenes_folder)
    if count is not None:
        if not 1 <= count <= len(files):
            raise UserError(
                f"{scenes_folder} has {len(files)} scenes, and each gives one pair since nobody may see a scene twice. "
                f"Ask for 1 to {len(files)} pairs, or add scenes."
            )
        files = {name: files[name] for name in sorted(Random(seed).sample(list(files), count))}
    sources = [_File(name, path, fit) for name, path in files.items()]
    return _make_set(study_folder, sources, seed, space, magnitudes, areas, progress)


def _make_set(
    folder: Path,
    sources: Sequence[_Source],
    seed: int,
    space: ColourSpace,
    magnitudes: Range,
    areas: Range,
    progress: Progress,
) -> list[Pair]:
    for magnitude in magnitudes:
        check_magnitude(magnitude)
    if not 0 < areas[0] <= areas[1] <= 1:
        raise UserError(
            f"Changes cannot cover {areas[0]:g} to {areas[1]:g} of a picture. Give shares above 0, up to 1."
        )
    stimuli, table = folder / "stimuli", folder / "pairs.csv"
    pairs = [
        Pair(s.name, s.name, stimuli / f"{s.name}.png", stimuli / f"{s.name}_changed.png", extra=s.origin)
        for s in sources
    ]
    files = [table, *(file for pair in pairs for file in pair.files)]
    if taken := next((file for file in files if file.exists()), None):
        raise UserError(f"{taken} exists already. Make the set in a new folder.")

    def steps() -> Generator[None, None, None]:
        batches = -(-len(sources) // _BATCH)
        for batch in range(batches):
            jobs = list(zip(sources, pairs, strict=True))[batch::batches]
            surveys = []
            for survey in _in_processes(_survey, jobs):
                surveys.append(survey)
                yield
            changes = plan_changes(surveys, magnitudes, areas, Random(f"{seed}/plan/{batch}"))
            yield from _in_processes(_change, [(*job, c, space, seed) for job, c in zip(jobs, changes, strict=True)])

    try:
        with closing(steps()) as work:  # so that the workers have stopped before any clearing up
            for _ in progress(work, total=2 * len(pairs), description="Making pairs"):
                pass
        write_pairs(table, pairs)
    except BaseException:
        for file in files:
            file.unlink(missing_ok=True)
        raise
    return pairs


def _in_processes(job: Callable[..., T], arguments: Sequence[tuple[object, ...]]) -> Iterator[T]:
    """The SVG renderer holds the GIL, so threads would not help."""
    return in_processes(job, arguments, min(_MAX_WORKERS, len(arguments) // 3 or 1))


def _survey(source: _Source, pair: Pair) -> Survey:
    scene = source.open()
    objects = [each for each in scene.objects() if each.distinct]
    if not objects:
        raise UserError(f"No distinct object was found in the scene {source.name}. Take it out of the folder.")
    write_picture(pair.original, scene.pixels, transparent=scene.transparent)
    return Survey(edge_density(scene.pixels), objects)


def _change(source: _Source, pair: Pair, change: Change, space: ColourSpace, seed: int) -> None:
    scene = source.open(read_picture(pair.original))
    coverages, rng = map(scene.coverage, change.objects), Random(f"{seed}/{pair.name}")
    try:
        changed = first_in_reach(lambda each: recolour(scene.pixels, each, change.magnitude, space, rng), coverages)
    except OutOfReach as error:
        raise UserError(f"Scene {source.name}: {error}") from None
    write_picture(pair.changed, changed, transparent=scene.transparent)
