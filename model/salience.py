"""Salience imbalance (equation 3): the share of DCT coefficients whose sign a change alters.

The DCT is linear, so the second picture's coefficients are the first's plus those of the change, which is mostly small.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .colour_space import ColourSpace, Floats, Pixels
from .region import Region

# Flat, grey and symmetric pictures have coefficients that are zero but for rounding (about 1e-12), whose sign means
# nothing. An orthonormal coefficient no larger than this has sign 0.
DCT_ZERO = 1e-9

_STRIP_ROWS = 64  # Strips stay in the processor's cache.
_MAX_PRODUCT_ROWS = 300  # Past this many changed rows, a whole transform is quicker than a matrix product.


def salience_imbalance(original: Pixels, region: Region, steps: Floats, space: ColourSpace) -> float:
    """`steps` is 3 × N: how far each pixel of the region moves in the colour space."""
    from scipy.fft import dctn

    altered = 0
    colours, lengths = colour_runs(original, space)
    for channel, step in zip(colours, steps, strict=True):
        plane = channel.repeat(lengths).reshape(original.shape[:2])
        before = dctn(plane, norm="ortho", overwrite_x=True, workers=-1)
        for top, after in zip(range(0, region.height, _STRIP_ROWS), _change_strips(region, step), strict=True):
            strip = before[top : top + _STRIP_ROWS]
            after += strip
            differs = ((strip > DCT_ZERO) != (after > DCT_ZERO)) | ((strip < -DCT_ZERO) != (after < -DCT_ZERO))
            altered += int(np.count_nonzero(differs))
    return altered / original.size


def colour_runs(pixels: Pixels, space: ColourSpace) -> tuple[Floats, NDArray[np.intp]]:
    """Each run of equal pixels, converted once: 3 × N colours and N lengths."""
    levels = pixels.reshape(-1)
    unequal = levels[3:] != levels[:-3]
    either = unequal[:-2] | unequal[1:-1] | unequal[2:]
    starts = np.flatnonzero(np.concatenate([[True], either[::3]]))
    return space.planes(levels.reshape(-1, 3).take(starts, axis=0).T), np.diff(starts, append=len(levels) // 3)


def _change_strips(region: Region, step: Floats) -> Iterator[Floats]:
    """The DCT of one channel of the change, a few rows at a time."""
    from scipy.fft import dct

    rows = np.flatnonzero(region.crop.any(axis=1))
    changed = np.zeros((len(rows), region.width))
    changed[:, region.window[1]][region.crop[rows]] = step
    across = dct(changed, norm="ortho", overwrite_x=True)
    tops = range(0, region.height, _STRIP_ROWS)
    if len(rows) <= _MAX_PRODUCT_ROWS:
        impulses = np.zeros((region.height, len(rows)))
        impulses[region.top + rows, np.arange(len(rows))] = 1
        basis = dct(impulses, axis=0, norm="ortho")
        return (basis[top : top + _STRIP_ROWS] @ across for top in tops)
    whole = np.zeros((region.height, region.width))
    whole[region.top + rows] = across
    whole = dct(whole, axis=0, norm="ortho", overwrite_x=True)
    return (whole[top : top + _STRIP_ROWS] for top in tops)
