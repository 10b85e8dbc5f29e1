"""Telling a clean pair from one with compression noise, by how its difference looks in JPEG's 8 × 8 blocks.

A change pushes neighbouring pixels the same way, or a long way. Noise is *speckle*: faint, and up in one pixel and down
in the next. Speckle alone proves nothing, since grass cloned over grass looks the same; it has to be all over the
picture, or to end exactly on the block grid. A codec spares no detail, so speckle that stops short of some is an edit.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .colour_space import Pixels
from .region import Mask, bounds

BLOCK_PX = 8

_FAINT_LEVELS = 16  # RMS over a block's differing pixels and channels
_MAX_COHERENCE = 0.4  # the share of a block's energy that is in its mean
_MIN_SPECKLE_PX = 12
_MAX_FINE_ALTERED = 0.75
_LUMA = (0.299, 0.587, 0.114)
_ZONES = 8  # along each side of the picture
_SPARED_BLOCKS = 4  # the side of the smallest square that counts as spared
_MIN_SPARED_SHARE = 0.1
_MAX_ROUNDING_LEVELS = 1.5
_MIN_GAUSSIAN_RATIO = 0.7  # mean size to RMS: 0.8 for grain, and far less where most values are zero


@dataclass(frozen=True)
class _Blocks:
    differs: Mask  # block row, row, block column, column
    touched: Mask  # away from the block's outermost pixels, into which a decoder blends its neighbours' colour
    levels: NDArray[np.float32]
    speckle: Mask


@dataclass(frozen=True)
class Noise:
    levels: float  # RMS of a channel in the noisier blocks
    only_near_change: bool


def find_noise(
    difference: NDArray[np.int16], differs: Mask, original: Pixels, window: tuple[slice, slice]
) -> Noise | None:
    """The noise in a 3 × H × W difference, or None on a clean pair.

    The difference covers the `window` of the original, which has whole blocks and all that differs.
    """
    if not difference[1].any():  # green depends on all three of a codec's channels
        return None
    blocks = _measure(difference, differs)
    if not blocks.speckle.any():
        return None
    if _all_over(blocks, original.shape):
        if not _spares_a_part(blocks, difference, original, window):
            return Noise(float(np.quantile(blocks.levels[blocks.speckle], 0.9)), only_near_change=False)
        if _is_grain(blocks, difference):
            return None
    rim = _rim_on_grid(blocks)
    if rim is None or not _quantised(blocks, difference):
        return None
    levels = float(np.median(blocks.levels[rim & blocks.speckle]))
    if _stray_patches(blocks) >= 3:
        return Noise(levels, only_near_change=False)
    faint_rim = np.quantile(blocks.levels[rim], 0.25) < 0.5 * blocks.levels.max()
    return Noise(levels, only_near_change=True) if faint_rim and not _is_selection(blocks, difference) else None


def rounding_patches(difference: NDArray[np.int16], differs: Mask) -> Mask | None:
    """Patches of a level or so, up and down, apart from a strong change: an editor's invisible slip, saved as JPEG."""
    from scipy import ndimage

    energy, count = block_energy(difference, BLOCK_PX), block_sums(differs, BLOCK_PX)
    patches, number = ndimage.label(ndimage.binary_dilation(count > 0))
    if number < 2 or not (energy > 3 * count * _FAINT_LEVELS**2).any():
        return None
    drift, energies, counts = (
        np.bincount(patches.ravel(), values.ravel())
        for values in ((block_sums(difference, BLOCK_PX) ** 2).sum(axis=0) / np.maximum(count, 1), energy, count)
    )
    faint = (energies <= 3 * counts * _MAX_ROUNDING_LEVELS**2) & (drift < _MAX_COHERENCE * energies)
    found: Mask = faint[patches].repeat(BLOCK_PX, axis=0).repeat(BLOCK_PX, axis=1)
    return found if faint.any() else None


def block_sums(values: NDArray[np.generic], size: int) -> NDArray[np.float32]:
    """Sums over size × size squares of the last two axes, whose lengths `size` divides."""
    *leading, height, width = values.shape
    rows = values.reshape(*leading, height // size, size, width).sum(axis=-2, dtype=np.float32)
    sums: NDArray[np.float32] = (rows.reshape(-1, size) @ np.ones(size, np.float32)).reshape(*rows.shape[:-1], -1)
    return sums


def block_energy(difference: NDArray[np.int16], size: int) -> NDArray[np.float32]:
    """The sum of squares of all three channels in each square."""
    squares = (difference * difference).view(np.uint16)  # 255² overflows the sign bit, and no further
    energy: NDArray[np.float32] = block_sums(squares, size).sum(axis=0)
    return energy


def _measure(difference: NDArray[np.int16], differs: Mask) -> _Blocks:
    count = block_sums(differs, BLOCK_PX)
    energy = block_energy(difference, BLOCK_PX)
    energy_in_mean = (block_sums(difference, BLOCK_PX) ** 2).sum(axis=0) / np.maximum(count, 1)
    levels = np.sqrt(energy / (3 * np.maximum(count, 1)))
    speckle = (count >= _MIN_SPECKLE_PX) & (levels <= _FAINT_LEVELS) & (energy_in_mean < _MAX_COHERENCE * energy)
    pixels = differs.reshape(len(count), BLOCK_PX, -1, BLOCK_PX)
    inner_rows = np.asarray(pixels[:, 1:-1].any(axis=1))
    return _Blocks(pixels, np.asarray(inner_rows[..., 1:-1].any(axis=-1)), levels, speckle)


def _all_over(blocks: _Blocks, picture_shape: tuple[int, ...]) -> bool:
    """Pictures that were compressed differently, or a different number of times."""
    rows, columns = (
        index * BLOCK_PX * _ZONES // size for index, size in zip(blocks.speckle.nonzero(), picture_shape, strict=False)
    )
    spread = len(np.unique(rows * _ZONES + columns)) / _ZONES**2
    speckled, strong = blocks.speckle.sum(), (blocks.levels > _FAINT_LEVELS).sum()
    return bool(spread >= 0.4 and speckled >= 0.1 * blocks.touched.sum() and speckled >= 0.5 * strong)


def _spares_a_part(
    blocks: _Blocks, difference: NDArray[np.int16], original: Pixels, window: tuple[slice, slice]
) -> bool:
    """Whether a solid part of the picture is exactly equal, for a better reason than that it is smooth."""
    from scipy import ndimage

    rows, columns = (-(-size // BLOCK_PX) for size in original.shape[:2])
    top, left = (span.start // BLOCK_PX for span in window)
    place = np.s_[top : top + len(blocks.levels), left : left + blocks.levels.shape[1]]
    equal = np.ones((rows, columns), bool)
    equal[place] = blocks.levels == 0
    spared = ndimage.binary_opening(equal, np.ones((_SPARED_BLOCKS,) * 2, bool))
    # The lightest compression also spares smooth parts, but raggedly, and leaves many pixels equal elsewhere.
    ragged = (equal & ~spared).sum() > 0.05 * (~equal).sum()
    if spared.mean() < _MIN_SPARED_SHARE or ragged or blocks.differs.mean(axis=(1, 3))[blocks.speckle].mean() < 0.6:
        return False
    green = np.pad(original[..., 1], [(0, -size % BLOCK_PX) for size in original.shape[:2]], "edge").astype(np.float32)
    detail = _fine_detail(green)
    before = detail[place]
    if (detail[spared] > np.quantile(before[blocks.speckle], 0.25)).mean() > 0.25:
        return True
    # All that is spared is smooth. Still, a codec keeps fine detail or smooths it, and never swaps it for another.
    inside = green[top * BLOCK_PX :, left * BLOCK_PX :][: difference.shape[1], : difference.shape[2]]
    after, moved = _fine_detail(inside + difference[1]), _fine_detail(difference[1])
    swapped = (moved > 0.4 * (before + after)) & (np.minimum(before, after) > 0.4 * np.maximum(before, after))
    return bool((swapped & (blocks.levels > _MAX_ROUNDING_LEVELS))[blocks.speckle].mean() > 0.4)


def _fine_detail(levels: NDArray[np.generic]) -> NDArray[np.float32]:
    from scipy import ndimage

    return block_sums(ndimage.laplace(levels.astype(np.float32)) ** 2, BLOCK_PX)


def _is_grain(blocks: _Blocks, difference: NDArray[np.int16]) -> bool:
    """Grain alters each frequency in every block. Between two like JPEGs, most stay and a few jump."""
    sizes = np.abs(_frequencies(blocks, difference)).reshape(-1, BLOCK_PX**2)[:, 1:]
    rms = np.sqrt((sizes**2).mean(axis=0))
    return bool(sizes.mean(axis=0) @ rms > _MIN_GAUSSIAN_RATIO * (rms @ rms))


def _rim_on_grid(blocks: _Blocks) -> Mask | None:
    """Pictures that were compressed alike: every block that the change touches is filled to its edges with noise."""
    rim = np.zeros_like(blocks.touched)
    filled = []
    for pixels, touched, marks in (
        (blocks.differs, blocks.touched, rim),
        (blocks.differs.transpose(2, 3, 0, 1), blocks.touched.T, rim.T),
    ):
        for way in (1, -1):
            rows, columns = (touched[::way][:-1] & ~touched[::way][1:]).nonzero()
            marks[::way][rows, columns] = True
            filled.append(pixels[::way, ::way][rows, -2:, columns, 1:-1].mean(axis=(1, 2)) >= 0.25)
    if rim.sum() < 2 or np.concatenate(filled).mean() < 0.7 or blocks.speckle[rim].mean() < 0.1:
        return None
    return rim


def _quantised(blocks: _Blocks, difference: NDArray[np.int16]) -> bool:
    """JPEG rounds most fine detail of two like blocks to the same values. One texture for another alters all of it."""
    fine = _frequencies(blocks, difference)[:, np.add.outer(range(BLOCK_PX), range(BLOCK_PX)) >= 5]
    return bool((np.abs(fine) > 1).mean() < _MAX_FINE_ALTERED)


def _frequencies(blocks: _Blocks, difference: NDArray[np.int16]) -> NDArray[np.float64]:
    """The DCT of the difference in luma, for each block of speckle."""
    from scipy.fft import dctn

    rows, columns = blocks.speckle.nonzero()
    luma = difference.reshape(3, *blocks.differs.shape)[:, rows, :, columns].transpose(0, 2, 3, 1) @ _LUMA
    return np.asarray(dctn(luma, axes=(1, 2), norm="ortho"))


def _is_selection(blocks: _Blocks, difference: NDArray[np.int16]) -> bool:
    """A rectangular edit that happens to lie on the grid: as strong along its outermost pixels as within."""
    if blocks.levels[~blocks.touched].any():
        return False
    rows, columns = bounds(blocks.touched)
    if not blocks.touched[rows, columns].all():
        return False
    edit = difference[:, *(slice(span.start * BLOCK_PX, span.stop * BLOCK_PX) for span in (rows, columns))]
    outermost = np.hstack([edit[:, 0], edit[:, -1], edit[..., 0], edit[..., -1]])
    return bool(np.abs(outermost).mean() > 0.5 * np.abs(edit).mean())


def _stray_patches(blocks: _Blocks) -> int:
    """Patches of little but speckle, which saving a JPEG again at the same quality scatters over it."""
    from scipy import ndimage

    patches, _ = ndimage.label(blocks.touched)
    speckled, sizes = (np.bincount(patches.ravel(), weights)[1:] for weights in (blocks.speckle.ravel(), None))
    return int(np.count_nonzero(speckled >= 0.8 * sizes))
