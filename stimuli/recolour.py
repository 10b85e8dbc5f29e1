"""Making a pair from one scene of the user's."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np

from ..errors import UserError
from ..model.colour_space import ColourSpace
from ..model.difficulty import Fit, PairInfo, Prediction, prior
from ..model.features import Features, compute_features
from ..model.region import Region
from .making.colour_step import MAGNITUDES, OutOfReach, check_magnitude, recolour_one
from .making.objects import Coverage, Scene, SceneObject
from .making.objects_bitmap import coverage_within
from .making.scene_files import open_scene
from .reading.pictures import Pixels, read_mask, write_picture

DEFAULT_MAGNITUDE = 7  # the mean in the change-blindness paper
DEFAULT_AREA_FRACTION = 0.005
TIME_TOLERANCE = 0.1

_MISSED_BY_PX = 6  # on the map: a point on an outline means the object inside it
_OBJECTS_TIMED = 8
_HALVINGS = 5


@dataclass(frozen=True, kw_only=True)
class Wish:
    """Which object to change, and by how much. What is left out is chosen."""

    magnitude: float | None = None
    point: tuple[float, float] | None = None
    mask: Path | None = None
    area_fraction: float | None = None
    eccentricity: float | None = None
    time_s: float | None = None

    def __post_init__(self) -> None:
        automatic = self.area_fraction is not None or self.eccentricity is not None
        if (self.point is not None) + (self.mask is not None) + automatic > 1:
            raise UserError("Choose the object in one way: by a point, by a mask, or by size and eccentricity.")
        if self.magnitude is not None:
            check_magnitude(self.magnitude)
        if self.area_fraction is not None and not 0 < self.area_fraction <= 1:
            raise UserError("An object's size is a share of the picture. Give one above 0 and up to 100%.")
        if self.eccentricity is not None and not 0 <= self.eccentricity <= 1:
            raise UserError("Eccentricity runs from 0 in the middle to 1 in a corner. Give one in that range.")
        if self.time_s is not None and not 0 < self.time_s < math.inf:
            raise UserError("A detection time is a number of seconds above 0.")


@dataclass(frozen=True)
class Recoloured:
    """`features` are measured on the result. `is_prior`: the prediction rests on assumptions, not on data."""

    original: Path
    changed: Path
    features: Features
    prediction: Prediction
    is_prior: bool


@dataclass(frozen=True)
class _Attempt:
    pixels: Pixels
    features: Features
    prediction: Prediction


_Maker = Callable[[Iterable[Coverage], float], _Attempt]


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
) -> Recoloured:
    """Write `<stem>.png` and `<stem>_changed.png` in the folder `out`, fitted `within` a size if one is given."""
    fit = fit or prior()
    original, changed = out / f"{image.stem}.png", out / f"{image.stem}_changed.png"
    scene = open_scene(image, within)
    _check_free(image, original, changed, replace)

    def attempt(coverages: Iterable[Coverage], magnitude: float) -> _Attempt:
        pixels = recolour_one(scene.pixels, coverages, magnitude, space, Random(seed))
        region = Region.from_mask((pixels != scene.pixels).any(axis=2))
        features = compute_features(scene.pixels, pixels, region, space)
        return _Attempt(pixels, features, fit.predict([PairInfo("", features)])[0])

    coverages = _coverages(scene, image, wish, Random(seed))
    if wish.time_s is None:
        made = attempt(coverages, wish.magnitude or DEFAULT_MAGNITUDE)
    else:
        made = _timed(attempt, coverages, wish.time_s, wish.magnitude, fit)
    try:
        write_picture(original, scene.pixels)
        write_picture(changed, made.pixels)
    except OSError as error:
        raise UserError(f"The pair cannot be written in {out} ({error.strerror}). Choose another folder.") from None
    return Recoloured(original, changed, made.features, made.prediction, fit.is_prior)


def _check_free(image: Path, original: Path, changed: Path, replace: bool) -> None:
    if original.exists() and original.samefile(image):
        raise UserError(f"{image} would be overwritten. Write the pair to another folder.")
    if not replace and (taken := next((file for file in (original, changed) if file.exists()), None)):
        raise UserError(f"{taken} exists already. Write the pair to another folder, or ask to replace it (--replace).")


def _coverages(scene: Scene, image: Path, wish: Wish, rng: Random) -> Iterator[Coverage]:
    """The objects that suit the wish, best first."""
    height, width, _ = scene.pixels.shape
    if wish.mask:
        mask = read_mask(wish.mask)
        if mask.shape != (height, width):
            raise UserError(
                f"The mask {wish.mask} is {mask.shape[1]}×{mask.shape[0]}, the scene {width}×{height}. "
                "Save it at the scene's size."
            )
        return iter([coverage_within(scene.pixels, mask)])
    if wish.point:
        x, y = wish.point
        if not (0 <= x < width and 0 <= y < height):
            raise UserError(f"The point {x:g}, {y:g} is outside {image}, which is {width}×{height}. Give one inside.")
        target = _at(scene.objects(), (x + 0.5) / width, (y + 0.5) / height)
        if target is None:
            raise UserError(f"No object was found at {x:g}, {y:g} in {image}. Point well inside one, or give a mask.")
        return iter([scene.coverage(target)])
    objects = [each for each in scene.objects() if each.distinct]
    if not objects:
        raise UserError(f"No distinct object was found in {image}. Choose one by a point or a mask.")
    return map(scene.coverage, _ranked(objects, wish, rng))


def _at(objects: Sequence[SceneObject], across: float, down: float) -> SceneObject | None:
    def distance(each: SceneObject) -> float:
        region = each.region
        away = region.distance_px(across * region.width - 0.5, down * region.height - 0.5)
        return away if each.solid else away + _MISSED_BY_PX / 2

    nearest = min(objects, key=distance, default=None)
    return nearest if nearest and distance(nearest) <= _MISSED_BY_PX else None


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
            tried = [attempt([coverage], magnitude)] if magnitude else _bisection(attempt, coverage, time_s)
            times_s += [each.prediction.predicted_s for each in tried]
            best = min(tried, key=lambda each: abs(each.prediction.predicted_s - time_s))
            if abs(best.prediction.predicted_s / time_s - 1) <= TIME_TOLERANCE:
                return best
    if not times_s:
        raise OutOfReach("No object tried can change that much within the screen's colours. Ask for another magnitude.")
    raise UserError(
        f"No change tried is predicted to take {time_s:g} s: the {'prior' if fit.is_prior else 'fitted model'} gives "
        f"{min(times_s):.1f} to {max(times_s):.1f} s. Ask for such a time, or leave more to be chosen."
    )


def _bisection(attempt: _Maker, coverage: Coverage, time_s: float) -> list[_Attempt]:
    """Both ends of the range of magnitudes and, if the wanted time lies between theirs, steps towards it."""
    low, high = MAGNITUDES
    tried = [attempt([coverage], low), attempt([coverage], high)]
    slower_at_low, slower_at_high = (each.prediction.predicted_s > time_s for each in tried)
    for _ in range(_HALVINGS if slower_at_low != slower_at_high else 0):
        middle = math.sqrt(low * high)
        tried.append(attempt([coverage], middle))
        low, high = (middle, high) if (tried[-1].prediction.predicted_s > time_s) == slower_at_low else (low, middle)
    return tried
