"""Changing one object's colour by a given magnitude.

The whole object takes one step in LAB2000HL, so its shading stays. A pixel that it only partly covers gets that share
of the change in RGB, which is how it was blended. The step's length is then tuned on the rounded 8-bit result, measured
as equation 1 does. Where 8 bits have no colour at that distance, or the gamut ends, another direction is tried.
"""

import colorsys
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from random import Random
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.colour_space import ColourSpace, Floats
from ...model.region import bounds
from ..reading.pictures import Pixels
from .objects import Coverage

T = TypeVar("T")

TOLERANCE = 0.05
MAGNITUDES = (1.2, 22.0)  # the range in the change-blindness paper
MAGNITUDE_LIMITS = (0.5, 60)

_AIM = 0.02
_HUES = 16
_TILTS_DEG = (0, -15, 15, -35, 35, -60, 60, -85, 85)  # out of the plane of equal lightness
_MAX_CLIPPED = (0.002, 0.05, 0.25)  # share of the object that may meet the gamut's wall, tried in turn
_SAMPLE_PX = 1500
_SEARCH_STEPS = 9
_MAX_OBJECTS = 12
_HIDDEN = "Nothing of the object can be seen. Choose another."
_CLEAR_CHROMA = 14  # a duller object that is given a hue gets this much, so that the hue can be named


class OutOfReach(UserError):
    """No colour that the screen can show lies at this magnitude from the object's."""


def check_magnitude(magnitude: float) -> None:
    low, high = MAGNITUDE_LIMITS
    if not low <= magnitude <= high:
        raise UserError(f"A magnitude of {magnitude:g} is not possible. Give one from {low} to {high}.")


def recolour(
    pixels: Pixels, coverage: Coverage, magnitude: float, space: ColourSpace, rng: Random, hue_deg: float | None = None
) -> Pixels:
    """A copy that differs only where `coverage` is not 0, by `magnitude` on average. `rng` picks a hue not given."""
    check_magnitude(magnitude)
    if not coverage.any():
        raise OutOfReach(_HIDDEN)
    rows = _rows(pixels, coverage)
    whole, sample = (_Shades(each, space, turning=hue_deg is not None) for each in (rows, _sample(rows)))
    best_miss, best = math.inf, None
    length = 1.03 * magnitude / sample.dilution()
    steps = _any_hue(sample, length, rng) if hue_deg is None else _towards(sample, length, _tint_of(hue_deg, space))
    for direction in _in_gamut(sample, steps, length):
        length, miss = sample.tune(direction, magnitude, magnitude)
        if miss < TOLERANCE:
            length, miss = whole.tune(direction, magnitude, length)
            if miss < best_miss:
                best_miss, best = miss, direction * length
        if best_miss <= _AIM:
            break
    if best is None or best_miss > TOLERANCE:
        raise OutOfReach(
            f"The object cannot change by {magnitude:g} within the screen's colours. Try another object or magnitude."
        )
    changed = pixels.copy()
    changed[coverage > 0] = whole.moved(best)[whole.places]
    return changed


def first_in_reach(change: Callable[[Coverage], T], coverages: Iterable[Coverage]) -> T:
    """Change the first of several objects whose colour has room for it."""
    refusal = OutOfReach(_HIDDEN)
    for coverage in islice(coverages, _MAX_OBJECTS):
        try:
            return change(coverage)
        except OutOfReach as error:
            refusal = error
    raise refusal


def magnitude_to_hue(pixels: Pixels, coverage: Coverage, hue_deg: float, space: ColourSpace) -> float:
    """The magnitude at which the object has this hue, and is as colourful as before."""
    shades = _Shades(_sample(_rows(pixels, coverage)), space, turning=True)
    tint = shades.mean_colour()[1:]
    return float(np.linalg.norm(_goal(tint, _tint_of(hue_deg, space)) - tint)) * shades.dilution()


def _tint_of(hue_deg: float, space: ColourSpace) -> Floats:
    """The unit step from grey to a hue of the HSV colour wheel."""
    tint = space.from_srgb(np.rint(255 * np.array(colorsys.hsv_to_rgb(hue_deg / 360 % 1, 0.7, 0.8))).astype(np.uint8))
    return np.asarray(tint[1:] / np.linalg.norm(tint[1:]))


def _goal(tint: Floats, hue: Floats) -> Floats:
    return hue * max(float(np.linalg.norm(tint)), _CLEAR_CHROMA)


def _rows(pixels: Pixels, coverage: Coverage) -> NDArray[np.uint8]:
    """For `_Shades`, a row for each pixel of the object."""
    window = bounds(coverage)
    pixels, coverage = pixels[window], coverage[window]
    return np.dstack([pixels, _own_colours(pixels, coverage), coverage])[coverage > 0]


def _sample(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return rows[:: len(rows) // _SAMPLE_PX + 1]


def _own_colours(pixels: Pixels, coverage: Coverage) -> Pixels:
    """For each pixel, the colour of the nearest one that is the object's alone."""
    from scipy import ndimage

    blended = coverage < 0.97 * coverage.max()
    rows, columns = ndimage.distance_transform_edt(blended, return_distances=False, return_indices=True)
    own: Pixels = pixels[rows, columns]
    return own


class _Shades:
    """The distinct rows of: a pixel's RGB, the object's own RGB there, and the coverage."""

    def __init__(self, rows: NDArray[np.uint8], space: ColourSpace, *, turning: bool) -> None:
        keys = rows.astype(np.int64) @ 256 ** np.arange(7)
        _, firsts, self.places, self._counts = np.unique(keys, True, True, True)
        self._space = space
        self._rgb, self._own_rgb, self._share = rows[firsts, :3], rows[firsts, 3:6], rows[firsts, 6:] / 255
        self._hl, self._own_hl = space.from_srgb(self._rgb), space.from_srgb(self._own_rgb)
        # Deep shadows and highlights have little room for colour, so they move less than the body of the object.
        lightness = self._own_hl[:, :1]
        body = np.median(lightness[self.places])
        black, white = space.from_srgb([[0] * 3, [255] * 3])[:, 0] + (-5, 5)
        self._reach = np.minimum((lightness - black) / (body - black), (white - lightness) / (white - body))
        if turning:  # the way to another hue is long, and a pale rim that went all of it would overshoot
            tint = self.mean_colour()[1:]
            paler = (tint - self._own_hl[:, 1:]) @ tint / max(float(tint @ tint), _CLEAR_CHROMA**2)
            self._reach = (1 - paler[:, None]).clip(0, 1.5) * (self._reach if tint @ tint < _CLEAR_CHROMA**2 else 1)

    def _ideal(self, step: Floats) -> Floats:
        return self._space.to_srgb(self._own_hl + self._reach * step)

    def clipped(self, step: Floats) -> float:
        """The share of the object that a step would push out of the gamut."""
        return float(np.average((np.abs(self._ideal(step) - 127.5) > 128).any(axis=1), weights=self._counts))

    def mean_colour(self) -> Floats:
        mean: Floats = self._counts @ self._own_hl / self._counts.sum()
        return mean

    def moved(self, step: Floats) -> Pixels:
        change = self._ideal(step).clip(0, 255) - self._own_rgb
        return np.asarray(np.rint(self._rgb + self._share * change).clip(0, 255), np.uint8)

    def _magnitude(self, step: Floats) -> float:
        distances = np.linalg.norm(self._space.from_srgb(self.moved(step)) - self._hl, axis=1)
        return float(distances @ self._counts / max(self._counts[distances > 0].sum(), 1))

    def tune(self, direction: Floats, magnitude: float, length: float) -> tuple[float, float]:
        """The length of step that comes nearest the magnitude, and its relative miss."""
        low, high = 0.0, 2.5 * magnitude
        tried = []
        for _ in range(_SEARCH_STEPS):
            ratio = self._magnitude(direction * length) / magnitude
            tried.append((abs(ratio - 1), length))
            if abs(ratio - 1) < _AIM / 4:
                break
            low, high = (length, high) if ratio < 1 else (low, length)
            guess = length / max(ratio, 0.1)
            length = guess if low < guess < high else (low + high) / 2
        miss, length = min(tried)
        return length, miss

    def dilution(self) -> float:
        """About how much of a step shows in the mean, once edges and shadows have had their share."""
        return float(np.average((self._share * self._reach)[:, 0], weights=self._counts))


def _towards(shades: _Shades, length: float, hue: Floats) -> Floats:
    """Unit steps of this length that end on a hue or, if they are too short, head for it. The levellest come first."""
    tint, steps = shades.mean_colour()[1:], []
    goal = _goal(tint, hue)
    for tilt in np.radians(_TILTS_DEG[:-2]):
        end, across = goal, length * math.cos(tilt)
        if across > np.linalg.norm(goal - tint):
            end = hue * (tint @ hue + math.sqrt(across**2 - tint @ tint + (tint @ hue) ** 2))
        steps.append([math.sin(tilt), *(math.cos(tilt) * (end - tint) / np.linalg.norm(end - tint))])
    return np.array(steps)


def _any_hue(shades: _Shades, length: float, rng: Random) -> Floats:
    """Unit steps in all directions, best first.

    A change of hue is best. There is always room towards grey, but if changed objects were the dull ones, a
    participant could pick them out in one picture.
    """
    hue, tilt = np.meshgrid(rng.uniform(0, math.tau) + math.tau * np.arange(_HUES) / _HUES, np.radians(_TILTS_DEG))
    steps = np.stack([np.sin(tilt), np.cos(tilt) * np.cos(hue), np.cos(tilt) * np.sin(hue)], axis=-1).reshape(-1, 3)
    tint = shades.mean_colour()[1:]
    chroma_change = np.linalg.norm(tint + length * steps[:, 1:], axis=1) - np.linalg.norm(tint)
    costs = np.abs(steps[:, 0]) + np.abs(chroma_change) / length + [rng.uniform(0, 0.3) for _ in steps]
    return np.asarray(steps[costs.argsort()])


def _in_gamut(shades: _Shades, steps: Floats, length: float) -> Iterator[Floats]:
    """The steps that keep the object in the gamut, and then those that nearly do."""
    set_aside = []
    for step in steps:
        clipped = shades.clipped(step * length)
        if clipped <= _MAX_CLIPPED[0]:
            yield step
        else:
            set_aside.append((clipped, step))
    for least, most in pairwise(_MAX_CLIPPED):
        yield from (step for clipped, step in set_aside if least < clipped <= most)
