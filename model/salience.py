"""Salience imbalance (equation 3): the share of DCT coefficients whose sign a change alters.

The DCT is linear, so the second picture's coefficients are the first's plus those of the change, which is mostly small.
Rows are transformed in double precision. Single precision then settles the signs of most columns, and the few that
have a coefficient within its rounding error of zero are done again in double, so the count is that of double precision.
"""

import numpy as np
from numpy.typing import NDArray

from .colour_space import ColourSpace, Floats, Pixels
from .region import Region

Reals = NDArray[np.floating]

# Flat, grey and symmetric pictures have coefficients that are zero but for rounding (about 1e-12), whose sign means
# nothing. An orthonormal coefficient no larger than this has sign 0.
DCT_ZERO = 1e-9

_SINGLE_ERROR = 4e-6  # of a column's RMS: over twenty times the usual error in single precision
_DRAWN_RUN_PX = 4  # With runs this long, colours recur often enough to be worth sorting.
_STRIP_COLUMNS = 256  # Strips stay in the processor's cache.
_MAX_PRODUCT_ROWS = 200  # Past this many changed rows, a whole transform is quicker than a matrix product.


def salience_imbalance(original: Pixels, region: Region, steps: Floats, space: ColourSpace) -> float:
    """`steps` is 3 × N: how far each pixel of the region moves in the colour space."""
    from scipy.fft import dct

    rows = np.flatnonzero(region.crop.any(axis=1))
    down = _ColumnTransform(region.top + rows, region.height)
    colours, lengths = colour_runs(original, space)

    def altered(channel: Floats, step: Floats) -> int:
        plane, change = channel.repeat(lengths).reshape(original.shape[:2]), np.zeros((len(rows), region.width))
        change[:, region.window[1]][region.crop[rows]] = step
        plane, change = (dct(each, norm="ortho", overwrite_x=True, workers=-1) for each in (plane, change))
        strips = (np.s_[:, left : left + _STRIP_COLUMNS] for left in range(0, region.width, _STRIP_COLUMNS))
        return sum(_altered_signs(plane[strip], change[strip], down) for strip in strips)

    return sum(map(altered, colours, steps)) / original.size


def colour_runs(pixels: Pixels, space: ColourSpace) -> tuple[Floats, NDArray[np.intp]]:
    """The runs of equal pixels: 3 × N colours and N lengths."""
    levels = pixels.reshape(-1)
    unequal = levels[3:] != levels[:-3]
    either = unequal[:-2] | unequal[1:-1] | unequal[2:]
    starts = np.flatnonzero(np.concatenate([[True], either[::3]]))
    rgb, lengths = levels.reshape(-1, 3).take(starts, axis=0), np.diff(starts, append=len(levels) // 3)
    if lengths.mean() < _DRAWN_RUN_PX:
        return space.planes(rgb.T), lengths
    distinct, places = np.unique(np.pad(rgb, ((0, 0), (0, 1))).view(np.uint32).ravel(), return_inverse=True)
    return space.planes(distinct.view(np.uint8).reshape(-1, 4).T[:3]).take(places, axis=1), lengths


class _ColumnTransform:
    """The DCT down the columns of a plane, without and with a change that is given by its non-zero `rows` alone."""

    def __init__(self, rows: NDArray[np.intp], height: int) -> None:
        from scipy.fft import dct

        self._rows = rows
        self._bases: dict[np.dtype[np.floating], Reals] = {}
        if len(rows) <= _MAX_PRODUCT_ROWS:
            basis = dct((np.arange(height)[:, None] == rows).astype(float), axis=0, norm="ortho")
            self._bases = {each.dtype: each for each in (basis, basis.astype(np.float32))}

    def __call__(self, plane: Reals, change: Reals) -> tuple[Reals, Reals]:
        from scipy.fft import dct

        before = dct(plane, axis=0, norm="ortho")
        if self._bases:
            after = self._bases[plane.dtype] @ change
        else:
            after = np.zeros_like(plane)
            after[self._rows] = change
            after = dct(after, axis=0, norm="ortho", overwrite_x=True)
        after += before
        return before, after


def _altered_signs(plane: Floats, change: Floats, down: _ColumnTransform) -> int:
    singles = plane.astype(np.float32), change.astype(np.float32)
    rms = np.sqrt(sum(np.einsum("ij,ij->j", each, each) for each in singles) / len(plane))
    before, after = down(*singles)
    differs = (before > 0) != (after > 0)
    nearest = np.minimum(np.abs(before, out=before), np.abs(after, out=after), out=before).min(axis=0)
    doubtful = np.flatnonzero(nearest <= _SINGLE_ERROR * rms + 2 * DCT_ZERO)
    if doubtful.size:
        before, after = down(plane[:, doubtful], change[:, doubtful])
        rises, falls = (before > DCT_ZERO) != (after > DCT_ZERO), (before < -DCT_ZERO) != (after < -DCT_ZERO)
        differs[:, doubtful] = rises | falls
    return int(np.count_nonzero(differs))
