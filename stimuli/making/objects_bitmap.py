"""The objects of a bitmap, from its colours alone.

The picture is cut into patches that its edges close. A patch that is a shade of the one around it joins that, and
nearby patches of one flat colour are taken for parts of one object, seen on both sides of something else.
"""

import numpy as np
from numpy.typing import NDArray

from ...model.region import bounds, widened
from ..reading.pictures import BACKDROP_GREY, Pixels
from .objects import Coverage, Labels, SceneObject, edge_shares, join_shades, joined, objects_on, shrunk
from .objects_tree import edge_strength, stable_regions

_EDGE_LEVELS = 2.5
_EDGE_TO_GRAIN = 0.9
_MIN_EDGE_SHARE = 0.88
_GAP = 0.02
_NOISE_LEVELS = 10


class BitmapScene:
    def __init__(self, pixels: Pixels, *, transparent: bool = False) -> None:
        self.pixels, self.transparent = pixels, transparent

    def objects(self) -> list[SceneObject]:
        from scipy import ndimage

        small = shrunk(self.pixels)
        strength = edge_strength(small)
        patches = _join_flat(stable_regions(strength), small)
        count = patches.max() + 1
        labels = join_shades(patches, small, groups=np.zeros(count, np.intp))
        if self.transparent:  # a hole is no object
            clear_px = np.bincount(labels[(small == BACKDROP_GREY).all(axis=2)], minlength=count)
            labels[(clear_px > np.bincount(labels.ravel(), minlength=count) / 2)[labels]] = 0
        grain = np.zeros(count)
        present = np.unique(labels)
        grain[present] = ndimage.median(strength, labels, present)
        shares = edge_shares(labels, strength, _EDGE_LEVELS + _EDGE_TO_GRAIN * grain)
        clear = (shares >= _MIN_EDGE_SHARE) & ~_backgrounds(labels, small, count)
        return objects_on(labels, patches, gaps=np.full(count, _GAP), clear=clear)

    def coverage(self, target: SceneObject) -> Coverage:
        from scipy import ndimage

        height, width, _ = self.pixels.shape
        left, top, right, bottom = target.box(width, height, margin=5)
        window = np.s_[top:bottom, left:right]
        rough = target.mask(width, height)[window]
        doubt_px = 1 + round(width / target.region.width)
        coverage = np.zeros((height, width), np.uint8)
        near = ndimage.distance_transform_edt(~rough) <= 1.5 * doubt_px
        coverage[window] = _matte(self.pixels[window], rough, doubt_px) * near
        return coverage


def coverage_within(pixels: Pixels, mask: NDArray[np.bool_], core: NDArray[np.bool_] | None = None) -> Coverage:
    """A mask, softened where its rim is a blend with what lies beyond, and 0 outside it.

    `core` is the object's own outline, where the mask was drawn wider than that.
    """
    window = widened(bounds(mask), 3)
    coverage = np.zeros(mask.shape, np.uint8)
    coverage[window] = _matte(pixels[window], (mask if core is None else core)[window], 1) * mask[window]
    return coverage


def _matte(pixels: Pixels, rough: NDArray[np.bool_], doubt_px: int) -> Coverage:
    """Coverage near a rough mask. A blend lies between the object's colour and the most unlike one beside it."""
    from scipy import ndimage

    depth = ndimage.distance_transform_edt(rough)
    # Thin parts have no inside that deep, so their middle line stands in.
    sure = (depth > doubt_px) | (rough & (depth >= ndimage.maximum_filter(depth, 2 * doubt_px + 3)))
    rows, columns = ndimage.distance_transform_edt(~sure, return_distances=False, return_indices=True)
    unlike = np.linalg.norm(pixels.astype(np.float32) - pixels[rows, columns], axis=2)
    unlike = np.maximum(unlike - _NOISE_LEVELS, 0)
    share = 1 - unlike / np.maximum(ndimage.maximum_filter(unlike, 3), 1)
    share[share < 0.1] = 0
    share[sure] = 1
    # A like colour beyond the object's outline is something else.
    parts, _ = ndimage.label(share > 0.5)
    near = ndimage.maximum_filter(np.isin(parts, np.unique(parts[sure])), 3)
    return np.asarray(np.rint(255 * share * near), np.uint8)


def _backgrounds(labels: Labels, small: Pixels, count: int) -> NDArray[np.bool_]:
    """Which labels are bare paper, burnt-out sky or black shadow, or run far along the picture's frame."""
    areas = np.maximum(np.bincount(labels.ravel(), minlength=count), 1)
    lightest, darkest = (
        np.bincount(labels.ravel(), end.ravel(), count) / areas for end in (small.max(2), small.min(2))
    )
    on_frame = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=count)
    backgrounds: NDArray[np.bool_] = (darkest > 242) | (lightest < 40) | (on_frame > 1.2 * np.sqrt(areas))
    return backgrounds


def _join_flat(patches: Labels, small: Pixels) -> Labels:
    """Give one label to the patches that are mostly of one and the same exact colour."""
    colours = small.astype(np.int64) @ (1 << 16, 1 << 8, 1)
    both, counts = np.unique(patches << 24 | colours, return_counts=True)
    flat = both[counts > 0.4 * np.bincount(patches.ravel())[both >> 24]]
    _, firsts, places = np.unique(flat & 0xFFFFFF, return_index=True, return_inverse=True)
    return joined(patches, flat >> 24, flat[firsts][places] >> 24)
