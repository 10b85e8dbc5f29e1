"""What is drawn besides the pair, and where a cue goes. Shapes are RGBA, black and white so as to show on any grey."""

import math

import numpy as np
from numpy.typing import NDArray

from ...model.region import Region
from .plan import Pixels

CHECKS = 6  # across a splash


def cross(side_px: int) -> Pixels:
    x, y = np.abs(_offsets(side_px | 1))
    return _edged(np.minimum(side_px / 12 + 1.5 - np.minimum(x, y), side_px / 2 + 1 - np.maximum(x, y)))


def ring(side_px: int) -> Pixels:
    half_width_px = side_px / 30 + 1.5
    return _edged(half_width_px - np.abs(np.hypot(*_offsets(side_px)) - (side_px / 2 - half_width_px)))


def splash(side_px: int) -> Pixels:
    x, y = _offsets(side_px)
    checks = (np.floor(x * CHECKS / side_px) + np.floor(y * CHECKS / side_px)) % 2
    return _rgba(checks, side_px / 2 - np.hypot(x, y))


def target(region: Region, tolerance_px: float) -> tuple[Pixels, float, float]:
    """Opaque wherever a click hits, with the place of its middle."""
    import cv2

    unchanged = np.pad(~region.crop, math.floor(tolerance_px), constant_values=True).astype(np.uint8)
    squared = np.rint(cv2.distanceTransform(unchanged, cv2.DIST_L2, cv2.DIST_MASK_PRECISE).astype(float) ** 2)
    rgba = np.zeros((*squared.shape, 4), np.uint8)
    rgba[np.sqrt(squared) <= tolerance_px, 3] = 255
    left, top, right, bottom = region.box
    return rgba, (left + right - 1) / 2, (top + bottom - 1) / 2


def on_change(region: Region) -> tuple[float, float]:
    """The changed pixel nearest to the centroid, which itself may lie between two parts."""
    rows, columns = np.nonzero(region.crop)
    x, y = columns + region.left, rows + region.top
    nearest = np.argmin(np.hypot(x - region.centre[0], y - region.centre[1]))
    return float(x[nearest]), float(y[nearest])


def off_change(region: Region, clear_px: float, random: np.random.Generator) -> tuple[float, float]:
    """At least `clear_px` from the change, or else as far as can be.

    Where there is room it is as far out from the middle as the change, so that an invalid cue looks like a valid one.
    """
    half = (np.array([region.width, region.height]) - 1) / 2
    turned = complex(*(on_change(region) / half - 1)) * np.exp(2j * np.pi * random.random(32))
    tried = np.vstack([np.c_[turned.real, turned.imag], random.uniform(-0.9, 0.9, (32, 2))])
    places = [(x, y) for x, y in ((tried[np.abs(tried).max(axis=1) <= 1] + 1) * half).tolist()]
    clear = next((place for place in places if region.distance_px(*place) >= clear_px), None)
    return clear or max(places, key=lambda place: region.distance_px(*place))


def _offsets(side_px: int) -> NDArray[np.float64]:
    """Each pixel's x and y from the middle."""
    return np.asarray(np.indices((side_px, side_px))[::-1] - (side_px - 1) / 2)


def _edged(depth_px: NDArray[np.float64]) -> Pixels:
    return _rgba(np.clip(depth_px - 1.5, 0, 1), depth_px)


def _rgba(light: NDArray[np.float64], depth_px: NDArray[np.float64]) -> Pixels:
    return np.asarray(np.rint(255 * np.dstack([light, light, light, np.clip(depth_px, 0, 1)])), np.uint8)
