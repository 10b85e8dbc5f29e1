"""Finding the change between the two pictures of a pair."""

import numpy as np

from .colour_space import ColourSpace, Pixels
from .region import Region


def find_region(original: Pixels, changed: Pixels, space: ColourSpace) -> Region | None:
    from scipy import ndimage

    differs = (original != changed).any(axis=2)
    if differs.mean() > 0.15:
        difference = ndimage.uniform_filter(space.from_srgb(changed) - space.from_srgb(original), (7, 7, 1))
        strength = np.linalg.norm(difference, axis=2)
        differs &= strength > 0.3 * strength.max()
    return Region.from_mask(differs) if differs.any() else None


def separate_changes(region: Region, gap_px: float | None = None) -> int:
    """How many groups the region's parts form, when parts within about `gap_px` of each other count as one.

    The gap is by default a tenth of the picture's diagonal: an object seen on both sides of another is one change.
    """
    from scipy import ndimage

    if gap_px is None:
        gap_px = np.hypot(region.width, region.height) / 10
    joined = ndimage.maximum_filter(region.crop, max(1, round(gap_px)))
    return int(ndimage.label(joined, np.ones((3, 3)))[1])
