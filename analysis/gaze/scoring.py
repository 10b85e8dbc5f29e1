"""Scoring maps, models or simulated scanpaths against people's fixations."""

import math
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.gaze.ages import AgeGroup
from ...model.gaze.ceiling import human_ceiling
from ...model.gaze.distributions import Divergences, saccade_divergences
from ...model.gaze.fixations import Fixations, check_px_per_deg
from ...model.gaze.learned import chosen_saliency
from ...model.gaze.metrics import Scores, score_map
from ...model.gaze.names import Saliency
from ...model.gaze.resampling import Floats, resize_map
from ...model.gaze.saliency import saliency_map
from ...model.gaze.scanpaths import fixation_map
from ...progress import Progress, silent
from ...stimuli.reading.pictures import read_picture
from ...tables.writing import write_table
from ...words import counted
from .fixation_table import FixationTable, read_fixations
from .folders import Size, about, find_maps, find_pictures, on_all_cores, picture_sizes, read_map, size_of, sizes_of
from .groups import age_groups
from .intervals import Interval, jackknife_intervals, mean_intervals

_DIVERGENCES = [f"kl_{name}" for name in Divergences._fields]
_RANGES = {"cc": (-1, 1), "nss": (-math.inf, math.inf), "sim": (0, 1), "auc_judd": (0, 1), "auc_borji": (0, 1)}


@dataclass(frozen=True)
class Modelled:
    """A saliency model's map of a picture file."""

    image: Path
    model: Saliency


Prediction = Path | Modelled | Fixations  # a map file, a model, or simulated fixations


@dataclass(frozen=True)
class PictureScore:
    image: str
    fixations: int
    scores: Scores
    constant: bool
    ceiling: Scores | None  # None with one observer


@dataclass(frozen=True)
class Scoring:
    pictures: list[PictureScore]
    mean: Scores
    saccades: Divergences | None  # only scanpaths have saccades
    notes: list[str]
    problems: list[str]
    intervals: dict[str, Interval]  # 95%, by the names of `means`; none with one picture
    ceiling: dict[str, float]  # how well the people predict each other; empty if no picture has two
    ceiling_intervals: dict[str, Interval]

    def means(self) -> dict[str, float]:
        return self.mean._asdict() | dict(zip(_DIVERGENCES, self.saccades or (), strict=False))

    def rows(self) -> list[dict[str, object]]:
        return [{"image": each.image, "fixations": each.fixations, **each.scores._asdict()} for each in self.pictures]

    def save(self, path: Path) -> None:
        rows = self.rows()
        write_table(path, list(rows[0]), (list(row.values()) for row in rows))


def score_predictions(
    people: FixationTable,
    predictions: Mapping[str, Path | Modelled] | FixationTable,
    *,
    px_per_deg: float,
    ages: AgeGroup | None = None,
    keep_first: bool = False,
    emd_as_mit: bool = False,
    progress: Progress = silent,
) -> Scoring:
    """Score every picture that has both; `predictions` is by picture key, or a table of scanpaths.

    `keep_first` keeps people's first fixations. A simulated scanpath's is random, and always goes.
    """
    check_px_per_deg(px_per_deg)
    notes = list(people.notes)
    chosen = np.ones(len(people.fixations), bool) if keep_first else people.fixations.index > 0
    if ages:
        members, more = age_groups(people, [ages])
        chosen &= members[ages]
        notes += more
    seen = dict(people.by_picture(chosen))
    offered: Mapping[str, Prediction]
    if isinstance(predictions, FixationTable):
        offered = dict(predictions.by_picture(predictions.fixations.index > 0))
        notes += predictions.notes
        notes += [f"{predictions.path} was simulated with the biases of {each}." for each in predictions.simulated_with]
    else:
        offered = predictions
    shared = [key for key in seen if key in offered]
    if not shared:
        raise UserError(
            f"No picture has both a prediction and fixations to score in {people.path}. "
            "Check the pictures' names and the ages; first fixations do not count."
        )
    for left, lack in ((seen.keys() - shared, "prediction"), (offered.keys() - shared, "fixations")):
        if left:
            notes.append(f"Left out {counted(len(left), 'picture')} with no {lack}, such as {min(left)!r}.")
    jobs = [(key, seen[key], offered[key]) for key in shared]
    pictures, problems = on_all_cores(partial(_score, px_per_deg, emd_as_mit), jobs, progress, "Scoring")
    notes += [f"The map of {each.image} is blank, and scores as chance." for each in pictures if each.constant]
    saccades, intervals = None, _intervals([each.scores for each in pictures])
    if isinstance(predictions, FixationTable):

        def divergences(used: NDArray[np.bool_]) -> Divergences:
            keys = np.array(shared)[used].tolist()
            theirs = people.fixations[chosen & people.showing(keys)]
            ours = predictions.fixations[predictions.showing(keys)].without_first()
            return saccade_divergences(theirs.saccades(px_per_deg), ours.saccades(px_per_deg))

        try:
            saccades = divergences(np.ones(len(shared), bool))
            with suppress(UserError):  # too few saccades are left without one of the pictures
                intervals |= _named(_DIVERGENCES, jackknife_intervals(divergences, len(shared)))
        except UserError as error:
            notes.append(f"Amplitudes and directions were not compared. {error}")
    mean = Scores(*np.mean([each.scores for each in pictures], axis=0).tolist())
    ceilings = [each.ceiling for each in pictures if each.ceiling]
    if alone := len(pictures) - len(ceilings):
        notes.append(f"The human ceiling leaves out {counted(alone, 'picture')} with only one observer.")
    ceiling = Scores(*np.mean(ceilings, axis=0).tolist())._asdict() if ceilings else {}
    return Scoring(pictures, mean, saccades, notes, problems, intervals, ceiling, _intervals(ceilings))


def _intervals(scores: list[Scores]) -> dict[str, Interval]:
    return _named(Scores._fields, mean_intervals(scores)) if len(scores) > 1 else {}


def _named(names: Iterable[str], intervals: list[Interval]) -> dict[str, Interval]:
    """Cut to what each metric can be."""
    return {
        name: (max(low, least), min(high, most))
        for name, (low, high) in zip(names, intervals, strict=True)
        for least, most in [_RANGES.get(name, (0, math.inf))]
    }


def _score(px_per_deg: float, emd_as_mit: bool, job: tuple[str, Fixations, Prediction]) -> PictureScore:
    key, people, prediction = job
    width, height = int(people.width[0]), int(people.height[0])
    blurred = partial(fixation_map, width=width, height=height, px_per_deg=px_per_deg)
    values = blurred(prediction.x, prediction.y) if isinstance(prediction, Fixations) else _map_of(prediction)
    constant = bool(values.min() == values.max())
    if values.shape != (height, width):
        resized = resize_map(values, (height, width)).clip(values.min(), values.max())
        values = np.ones((height, width)) if constant else resized
    scores = score_map(values, blurred(people.x, people.y), people.x, people.y, emd_as_mit=emd_as_mit)
    seed = zlib.crc32(key.encode(errors="replace"))
    ceiling = human_ceiling(people, px_per_deg=px_per_deg, emd_as_mit=emd_as_mit, seed=seed)
    return PictureScore(key, len(people), scores, constant, ceiling)


def _map_of(prediction: Path | Modelled) -> Floats:
    if isinstance(prediction, Path):
        return read_map(prediction)
    pixels = read_picture(prediction.image)
    with about(prediction.image):
        return saliency_map(pixels, prediction.model)


def score_files(
    fixations: Path | Iterable[Path],
    *,
    px_per_deg: float,
    maps: Path | None = None,
    scanpaths: Path | None = None,
    model: Saliency | None = None,
    size: Size | None = None,
    images: Path | None = None,
    origin: int = 0,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    screen: Size | None = None,
    shown: str | None = None,
    ages: AgeGroup | None = None,
    keep_first: bool = False,
    emd_as_mit: bool = False,
    progress: Progress = silent,
) -> Scoring:
    """Score one of `maps`, `scanpaths` and `model`. Without `size` or `images`, maps have their pictures' size."""
    if sum(each is not None for each in (maps, scanpaths, model)) != 1:
        raise UserError("Say what to score: give one of --maps, --scanpaths and --model.")
    if model and not images:
        raise UserError(f"The model {model} needs the pictures. Give their folder with --images.")
    model = model and chosen_saliency(model)
    read = partial(
        read_fixations,
        fixations,
        origin=origin,
        columns=columns,
        encoding=encoding,
        screen=screen,
        shown=shown,
        px_per_deg=px_per_deg,
    )
    predictions: Mapping[str, Path | Modelled] | FixationTable
    if maps and not (size or images):
        predictions = found = find_maps(maps)
        sizes = size_of(read_map(maps)) if maps.is_file() else sizes_of(found, read_map)
        people = read(sizes)
    else:
        sizes = picture_sizes(size, images)
        people = read(sizes)
        if scanpaths:
            predictions = read_fixations(scanpaths, sizes)
        elif model and images:
            predictions = {key: Modelled(path, model) for key, path in find_pictures([images]).items()}
        elif maps:
            predictions = find_maps(maps)
    if maps and maps.is_file() and len(people.pictures) == 1:
        predictions = {people.pictures[0]: maps}
    return score_predictions(
        people,
        predictions,
        px_per_deg=px_per_deg,
        ages=ages,
        keep_first=keep_first,
        emd_as_mit=emd_as_mit,
        progress=progress,
    )
