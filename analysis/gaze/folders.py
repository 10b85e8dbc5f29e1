"""Finding pictures and maps, and working through them on all cores."""

import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.gaze.recording import Size as Size
from ...model.gaze.resampling import Floats
from ...model.gaze.saliency import checked_map
from ...progress import Progress
from ...stimuli.reading.pictures import MAX_PIXELS, SUFFIXES, read_picture
from ...stimuli.threads import MAX_THREADS, in_processes, in_threads

T = TypeVar("T")
R = TypeVar("R")
Sizes = Size | Callable[[str], Size | None]  # of all pictures, or by key with None for a picture to leave out

OVERLAY_ENDING = "_overlay.jpg"
WORTH_PROCESSES = 10 * MAX_THREADS  # jobs; fewer go to threads, which start at once but share the interpreter


def picture_key(name: str) -> str:
    """What stays the same in `Images\\Beach.JPG`, `beach` and `beach.npy`."""
    path = PureWindowsPath(unicodedata.normalize("NFC", name).casefold())
    return path.stem if path.suffix in SUFFIXES or path.suffix == ".npy" else path.name


def find_pictures(sources: Iterable[Path]) -> dict[str, Path]:
    """The files named and the pictures in the folders named, by key."""
    return _find(sources, SUFFIXES, "pictures")


def find_maps(source: Path) -> dict[str, Path]:
    """In a folder with .npy files, pictures are taken for illustrations."""
    return _find([source], {".npy"} if any(source.glob("*.npy")) else SUFFIXES, "maps (.npy files or grey pictures)")


def _find(sources: Iterable[Path], suffixes: Container[str], kind: str) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for source in sources:
        if not source.exists():
            raise UserError(f"{source} is missing. Check the name.")
        paths = [source]
        if source.is_dir():
            paths = [
                path
                for path in sorted(source.iterdir())
                if path.suffix.lower() in suffixes
                and not (path.name.startswith(".") or path.name.endswith(OVERLAY_ENDING))
            ]
        if not paths:
            raise UserError(f"{source} holds no {kind}. Name the folder that they are in.")
        for path in paths:
            first = found.setdefault(picture_key(path.name), path)
            if first.resolve() != path.resolve():
                raise UserError(f"{first} and {path} have the same name, so their results would mix. Rename one.")
    return found


def picture_sizes(size: Size | None, images: Path | None) -> Sizes:
    """From one size for all pictures, or else from their files."""
    if size and size[0] * size[1] > MAX_PIXELS:
        raise UserError(f"The size {size[0]} × {size[1]} is over the limit of {MAX_PIXELS // 10**6} million pixels.")
    if size:
        return size
    if images:
        return sizes_of(find_pictures([images]), read_picture)
    raise UserError("The pictures' size is unknown. Give it like --size 800x600, or their folder with --images.")


def sizes_of(files: Mapping[str, Path], read: Callable[[Path], NDArray[Any]]) -> Sizes:
    return cache(lambda key: size_of(read(files[key])) if key in files else None)


def size_of(array: NDArray[Any]) -> Size:
    return array.shape[1], array.shape[0]


def read_map(path: Path) -> Floats:
    """A .npy array of rows × columns, or a grey picture in which light is salient."""
    values: NDArray[Any]
    if path.suffix.lower() == ".npy":
        try:
            values = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, OSError) as error:
            raise UserError(f"{path} is not an array of numbers ({error}). Write it with numpy.save.") from None
        if values.size > MAX_PIXELS:
            raise UserError(f"{path} is over the limit of {MAX_PIXELS // 10**6} million values. Scale it down.")
    else:
        pixels = read_picture(path)
        if np.ptp(pixels, axis=2).mean() > 2:
            raise UserError(f"{path} is in colour, so it is no saliency map. Give the map in grey, or as .npy.")
        values = pixels[..., 1]
    with about(path):
        return checked_map(np.array(values))


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Name the file in what the models, which see only arrays, have to say."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{subject}: {error}") from None


def on_all_cores(
    job: Callable[[T], R], items: Sequence[T], progress: Progress, description: str
) -> tuple[list[R], list[str]]:
    """The results in order, and what was wrong with the other items. One bad file does not stop a folder."""
    if len(items) < WORTH_PROCESSES:
        outcomes = list(in_threads(partial(_attempt, job), items, progress, description))
    else:
        running = in_processes(partial(_attempt, job), [(item,) for item in items], len(items))
        outcomes = list(progress(running, total=len(items), description=description))
    results = [outcome for outcome in outcomes if not isinstance(outcome, UserError)]
    problems = [str(outcome) for outcome in outcomes if isinstance(outcome, UserError)]
    if not results:
        raise UserError("\n".join(problems))
    return results, problems


def _attempt(job: Callable[[T], R], item: T) -> R | UserError:
    try:
        return job(item)
    except UserError as error:
        return error
