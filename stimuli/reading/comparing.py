"""Whether two pictures show the same in the part where they overlap.

Their corners must agree, and one's light and shade must follow from the other's colours nearly everywhere. That lets
through any toning and a changed object, but not one layout filled in differently.

An array, which is separate items on a plain ground, says so little that a part of it often equals a part of another by
chance. So most of all its items must be in the overlap and agree, in colour too.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .keypoints import Box, Overlap
from .pictures import Pixels

Values = NDArray[np.float32]

WHOLE = Overlap((0, 0, 1, 1), (0, 0, 1, 1), mirrored=False)

_MIN_CORNER_CORRELATION = 0.55
_MIN_AGREEMENT = 0.75  # the share of the detail
_MIN_ARRAY_AGREEMENT = 0.85
_MAX_LITTLE_CHANGE = 0.08  # of the detail

_CORNER_SIDE = 33
_SIDE = 48
_CLIP_LEVELS = 12  # so that every object has a like vote, and one changed object cannot outweigh the rest
_GROUND_LEVELS = 16
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_GREY_TINT = 0.1
_OTHER_TINT = 0.35  # of the two tints' strengths together


class View:
    """One picture of a thumbnail."""

    def __init__(self, pixels: Pixels) -> None:
        from PIL import Image

        self._image = Image.fromarray(pixels)

    def part(self, box: Box, side: int, mirrored: bool = False) -> Values:
        from PIL import Image

        left, top, right, bottom = np.multiply(box, self._image.size * 2)
        part = self._image.resize((side, side), Image.Resampling.BILINEAR, (left, top, right, bottom))
        return np.asarray(part, np.float32)[:, :: -1 if mirrored else 1]

    @cached_property
    def _items(self) -> NDArray[np.bool_] | None:
        """Where the items are, if this is an array."""
        from scipy import ndimage

        pixels = self.part(WHOLE.first, 2 * _SIDE)
        items = np.abs(pixels - np.median(pixels[::4, ::4], axis=(0, 1))).max(axis=2) > _GROUND_LEVELS
        areas = np.bincount(ndimage.label(items)[0].ravel())[1:]
        return items if len(areas) > 2 and items.mean() < 0.5 and areas.max() < 0.4 * areas.sum() else None

    def items_in(self, box: Box) -> float | None:
        """The share of an array's items that the box holds. None for any other picture."""
        if self._items is None:
            return None
        left, top, right, bottom = np.rint(np.multiply(box, len(self._items))).astype(int)
        return float(self._items[top:bottom, left:right].sum() / self._items.sum())


def show_the_same(first: View, second: View, overlap: Overlap) -> bool:
    if _corner_correlation(*_parts(first, second, overlap, _CORNER_SIDE)) < _MIN_CORNER_CORRELATION:
        return False
    one, other = _parts(first, second, overlap, _SIDE)
    lumas = one @ _LUMA, other @ _LUMA
    weights = _detail(one, other)
    held = [share for share in (first.items_in(overlap.first), second.items_in(overlap.second)) if share is not None]
    if not held:
        ways = _follows(_with_ranks(one), lumas[1], weights), _follows(_with_ranks(other), lumas[0], weights)
        return any(np.average(agree, weights=weights) > _MIN_AGREEMENT for agree in ways)
    # A curve of several channels would fit any few items, so only a curve of luma is allowed.
    agree = _follows(lumas[0], lumas[1], weights) & _follows(lumas[1], lumas[0], weights)
    if not _is_toned(one, weights) and not _is_toned(other, weights):
        agree &= _tinted_alike(one, other)
    return bool(np.average(agree, weights=weights) * min(held) > _MIN_ARRAY_AGREEMENT)


def differ_little(original: Pixels, changed: Pixels) -> bool:
    """Whether whatever shows the one picture of a pair will be taken for the other too."""
    one, other = _parts(View(original), View(changed), WHOLE, _SIDE)
    moved = np.abs(one - other).max(axis=2) > _GROUND_LEVELS
    return bool(np.average(moved, weights=_detail(one, other)) < _MAX_LITTLE_CHANGE)


def _parts(first: View, second: View, overlap: Overlap, side: int) -> tuple[Values, Values]:
    return first.part(overlap.first, side), second.part(overlap.second, side, overlap.mirrored)


def _corner_correlation(one: Values, other: Values) -> float:
    """Corners are mixed second differences: zero on flat or shaded ground, and along horizons that scenes share."""
    vectors = []
    for part in (one, other):
        corners = (np.diff(np.diff(part @ _LUMA, axis=0), axis=1) / _CLIP_LEVELS).clip(-1, 1).ravel()
        # The floor keeps nearly blank pictures, whose corners are rounding noise, from matching anything.
        vectors.append(corners / max(float(np.linalg.norm(corners)), 1))
    return float(vectors[0] @ vectors[1])


def _slope(values: Values) -> Values:
    return np.asarray(np.hypot(*np.gradient(values)))


def _detail(one: Values, other: Values) -> Values:
    """From nearly 0 where both are flat to 1 at an edge in either."""
    slope = np.maximum(_slope(one @ _LUMA), _slope(other @ _LUMA))
    return np.asarray(np.minimum(slope / _CLIP_LEVELS, 1) + 1e-3)


def _with_ranks(part: Values) -> Values:
    """With a fourth channel, the luma after histogram equalisation, which no simple curve gives."""
    luma = part @ _LUMA
    return np.dstack([part, np.sort(luma, axis=None).searchsorted(luma) * 255 / luma.size]).astype(np.float32)


def _follows(source: Values, target: Values, weights: Values) -> NDArray[np.bool_]:
    """Where `target` is what one smooth curve of the source's channels gives. The fit sets the rest aside."""
    channels = source.reshape(target.size, -1) / 128 - 1
    terms = np.column_stack([np.ones(target.size), channels, channels.mean(axis=1) ** 2])
    spread = np.average(np.abs(target - np.average(target, weights=weights)), weights=weights)
    # Allow for rounding, for a curve that is not quite ours, and for an edge that lies a little to one side.
    tolerance = (2 + 0.2 * spread + 0.3 * _slope(target)).ravel()
    trust = weights.ravel()
    for _ in range(4):
        weighted = terms.T * trust
        curve = np.linalg.solve(weighted @ terms + 1e-3 * np.eye(len(weighted)), weighted @ target.ravel())
        errors = np.abs(terms @ curve - target.ravel()) / tolerance
        trust = weights.ravel() / (1 + errors**2)
    return np.asarray(errors < 1).reshape(target.shape)


def _is_toned(part: Values, weights: Values) -> bool:
    """Whether colour says no more than luma does, as in grey or sepia."""
    luma = part @ _LUMA
    red, blue = (_follows(luma, part[..., channel] - luma, weights) for channel in (0, 2))
    return bool(np.average(red & blue, weights=weights) > _MIN_ARRAY_AGREEMENT)


def _tinted_alike(one: Values, other: Values) -> NDArray[np.bool_]:
    tints = []
    for part in (one, other):
        luma = part @ _LUMA
        # Dividing by luma undoes a darkening, and taking off the median undoes a colour cast.
        tint = (part[..., 2] - luma + 1j * (part[..., 0] - luma)) / (luma + 16)
        tints.append(tint - np.median(tint.real) - 1j * np.median(tint.imag))
    return np.asarray(np.abs(tints[0] - tints[1]) < _GREY_TINT + _OTHER_TINT * np.abs(tints).sum(axis=0))
