"""Finding how one picture lies on another, by points that survive cropping and scaling.

A keypoint is a peak of the determinant of the Hessian over place and scale: a blob or a saddle. Its descriptor holds
the Hermite coefficients of a wide patch around it, so it tells of several objects and not only of one, which many
drawn scenes may share. Mirroring a picture only changes the sign of those that are odd in x.

Nine more points stand on a fixed grid, with patches that stretch with the picture. They match an uncropped copy of any
shape, and a picture that has few peaks.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .pictures import Pixels

Keypoints = NDArray[np.void]
Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the picture

_ORDER = 7
_Y_ORDER, _X_ORDER = np.array([(y, x) for y in range(_ORDER + 1) for x in range(_ORDER + 1 - y)][1:]).T
_MIRROR = ((-1) ** _X_ORDER).astype(np.int8)

# Descriptors are stored with their first coefficient positive, and `turned` if that took mirroring.
KEYPOINT = np.dtype([("place", "<f2", 2), ("turned", "?"), ("descriptor", "i1", len(_MIRROR))])

_COUNT = 56
_AREA_PX = 112 * 84
_SIGMAS_PX = 1.1 * 1.3 ** np.arange(8)
_MIN_RESPONSE = 1.0  # in squared grey levels
_WINDOW = 1.8  # of a keypoint's sigma
_GRID = np.array([(x, y) for x in (0.25, 0.5, 0.75) for y in (0.25, 0.5, 0.75)])
_GRID_WINDOW = 0.06  # of the picture's side
_MIN_CONTRAST = 0.5  # in grey levels
_MIN_MATCH = 0.7  # the cosine of two descriptors
_MATCHES = 16
_FIRST, _SECOND = np.triu_indices(_MATCHES, 1)
_TOLERANCE = 0.02  # of the picture's side
_MIN_INLIERS = 6
_MIN_OVERLAP = 0.3  # of each picture's area


class Overlap(NamedTuple):
    """The part that two pictures have in common, in each."""

    first: Box
    second: Box
    mirrored: bool


def find_keypoints(pixels: Pixels) -> Keypoints:
    from PIL import Image

    height, width = pixels.shape[:2]
    size = np.rint(np.array([width, height]) * (_AREA_PX / (width * height)) ** 0.5).clip(16, 400).astype(int)
    grey = np.asarray(Image.fromarray(pixels).convert("F").resize(tuple(size), Image.Resampling.BICUBIC))
    sigmas, y, x = _peaks(grey)
    places = np.vstack([(np.stack([x, y], axis=1) + 0.5) / size, _GRID])
    widths = np.vstack([np.outer(sigmas, [_WINDOW] * 2), np.tile(_GRID_WINDOW * size, (len(_GRID), 1))])
    across, down = (_hermite(places[:, axis] * size[axis] - 0.5, widths[:, axis], size[axis]) for axis in (0, 1))
    jets = down @ grey @ across.transpose(0, 2, 1)
    flat = down.sum(axis=2)[:, :, None] * across.sum(axis=2)[:, None, :]
    jets -= flat * (jets[:, :1, :1] / flat[:, :1, :1])  # the patch's mean
    # Fine detail is weaker in pictures, and would otherwise have no say.
    descriptors = jets[:, _Y_ORDER, _X_ORDER] * (_Y_ORDER + _X_ORDER) ** 0.75
    lengths = np.linalg.norm(descriptors, axis=1)
    telling = lengths > flat[:, 0, 0] * _MIN_CONTRAST
    descriptors = descriptors[telling] * 127 / lengths[telling, None]
    points = np.zeros(len(descriptors), KEYPOINT)
    points["place"] = places[telling]
    points["turned"] = descriptors[:, 0] < 0
    points["descriptor"] = np.rint(np.where(points["turned"][:, None], descriptors * _MIRROR, descriptors))
    return points


@lru_cache(maxsize=16)
def _blurs(length: int) -> NDArray[np.float32]:
    """A matrix for each scale. Its product with a picture this small is quicker than a filter."""
    steps = (np.arange(length)[:, None] - np.arange(length)) / _SIGMAS_PX[:, None, None]
    weights = np.exp(-(steps**2) / 2) * (np.abs(steps) < 5)
    return np.asarray(weights / weights.sum(axis=2, keepdims=True), np.float32)


def _peaks(grey: NDArray[np.float32]) -> NDArray[np.float64]:
    """The sigmas, rows and columns of the strongest keypoints."""
    smooth = _blurs(grey.shape[0]) @ grey @ _blurs(grey.shape[1]).transpose(0, 2, 1)
    slope = smooth[:, 2:] - smooth[:, :-2]
    xx, yy = np.diff(smooth[:, 1:-1], 2, axis=2), np.diff(smooth[:, :, 1:-1], 2, axis=1)
    xy = (slope[:, :, 2:] - slope[:, :, :-2]) / 4
    response = np.abs(xx * yy - xy**2) * (_SIGMAS_PX[:, None, None] ** 4).astype(np.float32)
    highest = response
    for _ in range(3):
        highest = np.moveaxis(np.maximum(np.maximum(highest[2:], highest[:-2]), highest[1:-1]), 0, 2)
    peaks = np.argwhere(response[1:-1, 1:-1, 1:-1] >= np.maximum(highest, _MIN_RESPONSE)) + 1
    # Points near a side are the first to be cropped, and their patches are cut short.
    margin = np.minimum(peaks[:, 1:], response.shape[1:] - peaks[:, 1:]) / response.shape[1:]
    worth = response[tuple(peaks.T)] ** 0.5 * np.minimum(margin, 0.2).prod(axis=1) * _SIGMAS_PX[peaks[:, 0]] ** 0.5
    peaks = peaks[np.argsort(-worth, kind="stable")[:_COUNT]]
    exact = peaks.T.astype(float)
    for axis, step in enumerate(np.eye(3, dtype=int)):
        before, at, after = (response[tuple((peaks + way * step).T)] for way in (-1, 0, 1))
        exact[axis] += (after - before) / np.maximum(2 * (2 * at - before - after), 1e-6)
    return np.stack([_SIGMAS_PX[0] * (_SIGMAS_PX[1] / _SIGMAS_PX[0]) ** exact[0], exact[1] + 1, exact[2] + 1])


def _hermite(centres: NDArray[np.float64], widths: NDArray[np.float64], length: int) -> NDArray[np.float32]:
    """The orthogonal Hermite functions about each centre: keypoint × order × pixel."""
    t = ((np.arange(length) - centres[:, None]) / widths[:, None]).astype(np.float32)
    functions = [0 * t, np.exp(-np.minimum(t**2, 50) / 2) * (t**2 < 50)]
    for order in range(1, _ORDER + 1):
        functions.append(math.sqrt(2 / order) * t * functions[-1] - math.sqrt(1 - 1 / order) * functions[-2])
    return np.stack(functions[1:], axis=1)


def find_overlap(first: Keypoints, second: Keypoints, *, mirrored: bool) -> Overlap | None:
    """The shift, and the scale along each axis, on which most matching keypoints agree."""
    if min(len(first), len(second)) < _MIN_INLIERS:
        return None
    ours = np.where(first["turned"][:, None], _MIRROR, 1) * first["descriptor"].astype(np.float32)
    theirs = np.where(second["turned"][:, None] != mirrored, _MIRROR, 1) * second["descriptor"].astype(np.float32)
    cosines = ours @ theirs.T / 127**2
    best = cosines.max(axis=1)
    matched = np.argsort(-best, kind="stable")[: np.count_nonzero(best > _MIN_MATCH)]
    if len(matched) < _MIN_INLIERS:
        return None
    here, there = (
        points["place"].T.astype(np.float32) for points in (first[matched], second[cosines[matched].argmax(axis=1)])
    )
    if mirrored:
        there[0] = 1 - there[0]
    # Every two of the best matches propose a scale and a shift.
    one, other = _FIRST[len(matched) > _SECOND], _SECOND[len(matched) > _SECOND]
    spans = here[:, one] - here[:, other]
    scales = ((there[:, one] - there[:, other]) * spans + 1e-4) / (spans**2 + 1e-4)
    misses = scales[..., None] * (here[:, None] - here[:, one, None]) - (there[:, None] - there[:, one, None])
    agree = (np.abs(misses) < _TOLERANCE).all(axis=0) & ((scales > 0.4) & (scales < 2.5)).all(axis=0)[:, None]
    inliers = agree[agree.sum(axis=1).argmax()]
    if inliers.sum() < _MIN_INLIERS:
        return None
    here, there = here[:, inliers], there[:, inliers]
    offsets = here - here.mean(axis=1, keepdims=True)
    scale = ((offsets * there).sum(axis=1) + 1e-4) / ((offsets**2).sum(axis=1) + 1e-4)
    shift = there.mean(axis=1) - scale * here.mean(axis=1)
    inner = np.stack([shift, shift + scale]).clip(0, 1)
    sides = inner[1] - inner[0]
    if sides.min() <= 0 or min(sides.prod(), (sides / scale).prod()) < _MIN_OVERLAP:
        return None
    outer = ((inner - shift) / scale).clip(0, 1)
    if mirrored:
        inner[:, 0] = 1 - inner[::-1, 0]
    return Overlap(tuple(outer.ravel().tolist()), tuple(inner.ravel().tolist()), mirrored)
