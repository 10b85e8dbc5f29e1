"""Making a pair from one scene of the user's."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from ..errors import UserError
from ..model.colour_space import ColourSpace
from ..model.difficulty import Fit, PairInfo, Prediction, prior
from ..model.features import Features, compute_features
from ..model.region import Region
from .making.changes import Changed, recoloured, removed
from .making.colour_step import MAGNITUDES, OutOfReach, check_magnitude, first_in_reach
from .making.objects import Coverage, Scene, SceneObject
from .making.objects_bitmap import coverage_within
from .making.preview import preview
from .making.scene_files import open_scene
from .making.selecting import Box, Point, Prompt, Selection, Selector, grown
from .reading.pictures import BACKDROP_GREY, read_mask, write_picture

DEFAULT_AREA_FRACTION = 0.005
TIME_TOLERANCE = 0.1

_OBJECTS_TIMED = 8
_HALVINGS = 5


@dataclass(frozen=True, kw_only=True)
class Wish:
    """Which object to change, and how. What is left out is chosen.

    `more_points` are in the object as `point` is, and `outside` are not. `hue_deg` is on the HSV colour wheel.
    """

    magnitude: float | None = None
    hue_deg: float | None = None
    remove: bool = False
    point: Point | None = None
    more_points: Sequence[Point] = ()
    outside: Sequence[Point] = ()
    box: Box | None = None
    mask: Path | None = None
    area_fraction: float | None = None
    eccentricity: float | None = None
    time_s: float | None = None

    @property
    def prompt(self) -> Prompt | None:
        points = [*filter(None, [self.point]), *self.more_points]
        return Prompt(points, self.outside, self.box) if points or self.outside or self.box else None

    def __post_init__(self) -> None:
        automatic = self.area_fraction is not None or self.eccentricity is not None
        if (self.prompt is not None) + (self.mask is not None) + automatic > 1:
            raise UserError("Choose the object in one way: by points or a box, by a mask, or by size and eccentricity.")
        if self.remove and not (self.prompt or self.mask):
            raise UserError("Say which object to remove: give a point in it, a box around it, or a mask.")
        if self.remove and (self.magnitude, self.hue_deg, self.time_s) != (None, None, None):
            raise UserError("A removal has no magnitude, hue or time to choose. Leave them out.")
        if self.magnitude is not None:
            check_magnitude(self.magnitude)
        if self.hue_deg is not None and not 0 <= self.hue_deg <= 360:
            raise UserError("A hue runs from 0 (red) through 120 (green) and 240 (blue) to 360. Give one of those.")
        if self.area_fraction is not None and not 0 < self.area_fraction <= 1:
            raise UserError("An object's size is a share of the picture. Give one above 0 and up to 100%.")
        if self.eccentricity is not None and not 0 <= self.eccentricity <= 1:
            raise UserError("Eccentricity runs from 0 in the middle to 1 in a corner. Give one in that range.")
        if self.time_s is not None and not 0 < self.time_s < math.inf:
            raise UserError("A detection time is a number of seconds above 0.")


@dataclass(frozen=True)
class Recoloured:
    """`features` are measured on the result. `is_prior`: no trial of a study's own is behind the prediction."""

    original: Path
    changed: Path
    features: Features
    prediction: Prediction
    is_prior: bool
    preview: Path
    warnings: list[str]
    fill_may_show: bool


@dataclass(frozen=True)
class _Attempt:
    changed: Changed
    region: Region
    features: Features
    prediction: Prediction


_Maker = Callable[[Coverage, float | None], _Attempt]


def recolour_scene(
    image: Path,
    out: Path,
    wish: Wish,
    *,
    space: ColourSpace,
    fit: Fit | None = None,
    within: tuple[int, int] | None = None,
    seed: int = 0,
    replace: bool = False,
    selection_model: Path | None = None,
    predict: Callable[[Path, Path], Prediction] | None = None,
) -> Recoloured:
    """Write `<stem>.png`, `<stem>_changed.png` and `<stem>_preview.png` in the folder `out`.

    The pair is fitted `within` a size if one is given. `selection_model` is a folder, in place of the published model.
    `fit` sees a change's features alone. A fit that needs the pictures comes with a way to `predict` from their files.
    """
    fit = fit or prior()
    files = original, changed, outlined = [out / f"{image.stem}{end}.png" for end in ("", "_changed", "_preview")]
    scene = open_scene(image, within)
    _check_free(image, files, replace)

    def measured(change: Changed) -> _Attempt:
        region = Region.from_mask((change.pixels != scene.pixels).any(axis=2))
        features = compute_features(scene.pixels, change.pixels, region, space)
        if predict is None:
            return _Attempt(change, region, features, fit.predict([PairInfo("", features)])[0])
        with TemporaryDirectory() as scratch:
            write_picture(before := Path(scratch, original.name), scene.pixels)
            write_picture(after := Path(scratch, changed.name), change.pixels)
            return _Attempt(change, region, features, predict(before, after))

    def attempt(coverage: Coverage, magnitude: float | None) -> _Attempt:
        return measured(recoloured(scene.pixels, coverage, magnitude, wish.hue_deg, space, seed))

    selector = Selector(scene, selection_model)
    chosen = _chosen(selector, wish)
    if chosen and wish.remove:
        made = measured(removed(scene.pixels, chosen.mask if wish.mask else grown(chosen.mask), seed))
    else:
        coverages = iter([chosen.coverage]) if chosen else _suitable(scene, image, wish, Random(seed))
        if wish.time_s is None:
            made = first_in_reach(lambda coverage: attempt(coverage, wish.magnitude), coverages)
        else:
            made = _timed(attempt, coverages, wish.time_s, wish.magnitude, fit)
    try:
        write_picture(original, scene.pixels, transparent=scene.transparent)
        write_picture(changed, made.changed.pixels, transparent=scene.transparent)
        write_picture(outlined, preview(scene.pixels, made.changed.pixels, made.region))
    except OSError as error:
        raise UserError(f"The pair cannot be written in {out} ({error.strerror}). Choose another folder.") from None
    clear = f"{image} has transparent parts. They stay so, and are shown and measured as grey {BACKDROP_GREY}."
    warnings = [*selector.notes, *made.changed.warnings, *[clear] * scene.transparent]
    return Recoloured(
        original, changed, made.features, made.prediction, fit.is_prior, outlined, warnings, made.changed.fill_may_show
    )


def _check_free(image: Path, files: Sequence[Path], replace: bool) -> None:
    taken = [file for file in files if file.exists()]
    if any(file.samefile(image) for file in taken):
        raise UserError(f"{image} would be overwritten. Write the pair to another folder.")
    if taken and not replace:
        raise UserError(
            f"{taken[0]} exists already. Write the pair to another folder, or ask to replace it (--replace)."
        )


def _chosen(selector: Selector, wish: Wish) -> Selection | None:
    """The object that the user named, if any."""
    if wish.prompt:
        return selector.select(wish.prompt, whole=wish.remove)
    if not wish.mask:
        return None
    pixels, mask = selector.scene.pixels, read_mask(wish.mask)
    if mask.shape != pixels.shape[:2]:
        raise UserError(
            f"The mask {wish.mask} is {mask.shape[1]}×{mask.shape[0]}, the scene {pixels.shape[1]}×{pixels.shape[0]}. "
            "Save it at the scene's size."
        )
    return Selection(mask, coverage_within(pixels, mask))


def _suitable(scene: Scene, image: Path, wish: Wish, rng: Random) -> Iterator[Coverage]:
    """The objects that suit the wish, best first."""
    objects = [each for each in scene.objects() if each.distinct]
    if not objects:
        raise UserError(f"No distinct object was found in {image}. Choose one by a point or a mask.")
    return map(scene.coverage, _ranked(objects, wish, rng))


def _ranked(objects: Sequence[SceneObject], wish: Wish, rng: Random) -> list[SceneObject]:
    """A factor of two in size weighs about as much as 0.15 in eccentricity. The seed decides what the wish does not."""
    if wish.time_s is not None and wish.area_fraction is None and wish.eccentricity is None:
        by_size = sorted(objects, key=lambda each: each.area_fraction)
        spread = np.unique(np.linspace(0, len(by_size) - 1, _OBJECTS_TIMED).round().astype(int))
        objects = [by_size[at] for at in spread]

    def mismatch(each: SceneObject) -> float:
        size = abs(math.log2(each.area_fraction / (wish.area_fraction or DEFAULT_AREA_FRACTION)))
        if wish.area_fraction is None:
            size = (size + rng.uniform(0, 1.5)) / 8
        return math.hypot(size, 0 if wish.eccentricity is None else (each.eccentricity - wish.eccentricity) / 0.15)

    return sorted(objects, key=mismatch)


def _timed(
    attempt: _Maker, coverages: Iterator[Coverage], time_s: float, magnitude: float | None, fit: Fit
) -> _Attempt:
    """The first change predicted to take the wanted time. Only the object varies if the magnitude is given."""
    times_s: list[float] = []
    for coverage in islice(coverages, _OBJECTS_TIMED):
        with suppress(OutOfReach):
            tried = [attempt(coverage, magnitude)] if magnitude else _bisection(attempt, coverage, time_s)
            times_s += [each.prediction.predicted_s for each in tried]
            best = min(tried, key=lambda each: abs(each.prediction.predicted_s - time_s))
            if abs(best.prediction.predicted_s / time_s - 1) <= TIME_TOLERANCE:
                return best
    if not times_s:
        raise OutOfReach("No object tried can change that much within the screen's colours. Ask for another magnitude.")
    raise UserError(
        f"No change tried is predicted to take {time_s:g} s: they take {min(times_s):.1f} to {max(times_s):.1f} s, "
        f"going by {fit.label}. Ask for such a time, or leave more to be chosen."
    )


def _bisection(attempt: _Maker, coverage: Coverage, time_s: float) -> list[_Attempt]:
    """Both ends of the range of magnitudes and, if the wanted time lies between theirs, steps towards it."""
    low, high = MAGNITUDES
    tried = [attempt(coverage, low), attempt(coverage, high)]
    slower_at_low, slower_at_high = (each.prediction.predicted_s > time_s for each in tried)
    for _ in range(_HALVINGS if slower_at_low != slower_at_high else 0):
        middle = math.sqrt(low * high)
        tried.append(attempt(coverage, middle))
        low, high = (middle, high) if (tried[-1].prediction.predicted_s > time_s) == slower_at_low else (low, middle)
    return tried
