"""Finding the change between the two pictures of a pair.

On a clean pair it is every pixel that differs. On a noisy pair it is what stands out from the noise once the
difference is blurred, which noise does not survive. The work is done in RGB levels, in which a codec's error is about
as large for one colour as for another. Raise `FEATURES_VERSION` whenever a region would come out differently.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .colour_space import ColourSpace, Pixels
from .noise import BLOCK_PX, Noise, block_energy, block_sums, find_noise, rounding_patches
from .region import Mask, Region, bounds, widened

Singles = NDArray[np.float32]

_BIN_PX = 4  # The search for the change runs on squares of this size.
# Each blur (in bins), how many times the noise's usual peak a change must reach in it, and the share of the change's
# energy that must survive it. A thin change shows best in the first, and a faint one in the last.
_SCALES = ((0.6, 4.0, 0.25), (1.5, 3.0, 0.35), (3.0, 2.2, 0.2))
_CELL_BINS = 8  # Noise is judged by its peak in each square of this size.
_MIN_NOISE_LEVELS = 0.7  # Rounding to 8 bits leaves this much.
_MAX_NOISE_LEVELS = 7.0  # No usable JPEG moves a whole cell further.
_MAX_BLEED_LEVELS = 30.0  # Noise never leaves more than this after a blur, however small a share that is.
_MIN_MAGNITUDE = 0.8  # Under noise, a smaller colour difference cannot be told from a codec's rounding.
_MAX_HOLE_PX = 64
_SMEAR = 0.3
_GAP_PX = 6  # Gaps up to twice as wide, as between a chair's rails, belong to the object.
_REACH_PX = 24  # How far a thin part is followed beyond what the search found.
# A glow or a shadow ends at this share of the change's ninth decile, unless that cuts more levels or energy.
_TAIL_SHARE, _MAX_TAIL_LEVELS, _MAX_TAIL_ENERGY = 0.15, 16.0, 0.05
_MIN_PART_PX = 12
_NEIGHBOURS = np.ones((3, 3), bool)


def find_region(original: Pixels, changed: Pixels, space: ColourSpace) -> Region | None:
    """The change, or None if the pictures are equal or differ only by compression noise."""
    if original.shape != changed.shape or original.shape[2:] != (3,):
        raise ValueError(f"A pair is two RGB pictures of one size, not {original.shape} and {changed.shape}.")
    height, width, _ = original.shape
    unequal = (original != changed).reshape(height, -1)
    if not unequal.any():
        return None
    rows, channels = bounds(unequal)
    window = _whole_blocks(rows.start, rows.stop), _whole_blocks(channels.start // 3, -(-channels.stop // 3))
    before, after = original[window], changed[window]
    inside = np.s_[: before.shape[0], : before.shape[1]]
    difference = np.zeros((3, *(size + -size % BLOCK_PX for size in before.shape[:2])), np.int16)
    for plane, channel in zip(difference, np.moveaxis(np.subtract(after, before, dtype=np.int16), 2, 0), strict=True):
        plane[inside] = channel
    found = (difference[0] | difference[1] | difference[2]) != 0
    noise = find_noise(difference, found, original, window)
    if noise is None and (slips := rounding_patches(difference, found)) is not None:
        difference[:, slips], found[slips] = 0, False
        noise = find_noise(difference, found, original, window)
    if noise:
        found &= _above_noise(difference, noise)
        if not found.any() or _magnitude(before, after, found[inside], space) < _MIN_MAGNITUDE:
            return None
    mask = np.zeros((height, width), bool)
    mask[window] = found[inside]
    return Region.from_mask(mask)


def separate_changes(region: Region) -> int:
    """How many groups the region's parts form, when parts within a tenth of the picture's diagonal count as one.

    An object that is seen on both sides of another is one change.
    """
    from scipy import ndimage

    gap_px = np.hypot(region.width, region.height) / 10
    joined = ndimage.maximum_filter(region.crop, max(1, round(gap_px)))
    return int(ndimage.label(joined, _NEIGHBOURS)[1])


def lies_apart(found: Region, marked: Region) -> bool:
    """Whether some of `found` would count as a change separate from those of `marked`."""
    return separate_changes(Region.from_mask(found.mask() | marked.mask())) > separate_changes(marked)


def _whole_blocks(start: int, stop: int) -> slice:
    """The blocks that hold a span, and one more on each side."""
    return slice(max(start // BLOCK_PX - 1, 0) * BLOCK_PX, (-(-stop // BLOCK_PX) + 1) * BLOCK_PX)


def _magnitude(before: Pixels, after: Pixels, found: Mask, space: ColourSpace) -> float:
    rows, columns = np.divmod(np.flatnonzero(found)[:: found.sum() // 2000 + 1], found.shape[1])
    steps = space.from_srgb(after[rows, columns]) - space.from_srgb(before[rows, columns])
    return float(np.linalg.norm(steps, axis=1).mean())


@dataclass(frozen=True)
class _Scale:
    blur_bins: float
    strength: Singles  # the length of the blurred difference, in levels
    evidence: Singles  # the same, but zero where noise could have made it
    noise_peak: float
    needed: float  # the evidence that proves a change

    @property
    def margin(self) -> float:
        return float(self.evidence.max()) / self.needed


def _above_noise(difference: NDArray[np.int16], noise: Noise) -> Mask:
    from scipy import ndimage

    scale = _clearest_scale(difference, noise)
    found = np.zeros(difference.shape[1:], bool)
    if scale.margin < 1:
        return found
    strength, top = scale.strength, float(scale.evidence.max())
    parts, _ = ndimage.label(
        strength > max(1.3 * scale.noise_peak, min(0.1 * top, 2 * scale.noise_peak + 1.5)), _NEIGHBOURS
    )
    # Beside a strong change, a part that barely clears the noise is a slip of the editor's brush.
    kept = np.isin(parts, parts[scale.evidence >= np.clip(0.25 * top, scale.needed, 3 * scale.needed)])
    near = ndimage.binary_dilation(kept, _NEIGHBOURS)
    bins = bounds(near)
    window = tuple(slice(span.start * _BIN_PX, span.stop * _BIN_PX) for span in bins)
    typical = float(np.median(strength[kept & (strength > min(0.4 * top, 2 * scale.noise_peak))]))
    # A weak stretch of an uneven change may show only at this scale. Erosion takes off what the blur added.
    core = kept[bins] & (strength[bins] > 0.2 * ndimage.maximum_filter(strength[bins], 3))
    core = ndimage.binary_erosion(core, _NEIGHBOURS, iterations=round(scale.blur_bins))
    planes = difference[:, *window].astype(np.float32)
    found[window] = _trace(planes, _unbinned(core), _unbinned(near[bins]), typical, scale, noise)
    wider = widened(window, _REACH_PX)
    planes = difference[:, *wider].astype(np.float32)
    found[wider] = _closed(_with_limbs(found[wider], planes, max(12 * noise.levels, 0.25 * typical)))
    return found


def _unbinned(bins: Mask) -> Mask:
    return bins.repeat(_BIN_PX, axis=0).repeat(_BIN_PX, axis=1)


def _clearest_scale(difference: NDArray[np.int16], noise: Noise) -> _Scale:
    from scipy import ndimage

    bin_area = np.float32(_BIN_PX**2)
    binned = block_sums(difference, _BIN_PX) / bin_area
    energy = block_energy(difference, _BIN_PX) / bin_area
    energy -= 2 * np.median(energy[::2, ::2])  # Noise as strong as it is everywhere is allowed for by its peak.
    scales = []
    for blur_bins, contrast, coherence in _SCALES:
        strength = _blurred_length(binned, blur_bins)
        peak = _MIN_NOISE_LEVELS if noise.only_near_change else _noise_peak(strength)
        # Along sharp, saturated edges noise is so strong that blurring leaves some, but only a small share of it.
        one_way = strength**2 > coherence * ndimage.gaussian_filter(energy, max(blur_bins, 1.0), truncate=2.5)
        evidence = strength * (one_way | (strength > _MAX_BLEED_LEVELS) | noise.only_near_change)
        scales.append(_Scale(blur_bins, strength, evidence, peak, contrast * peak))
        if scales[-1].margin >= 2:
            break
    return max(scales, key=lambda scale: scale.margin)


def _noise_peak(strength: Singles) -> float:
    """How high noise usually reaches. The quantile passes over a small change, and the limit over a large one."""
    from scipy import ndimage

    rows, columns = (np.arange(0, size, _CELL_BINS) for size in strength.shape)
    peaks, sums = (op.reduceat(op.reduceat(strength, rows, axis=0), columns, axis=1) for op in (np.maximum, np.add))
    quiet = peaks[~ndimage.binary_dilation(sums > _MAX_NOISE_LEVELS * _CELL_BINS**2, _NEIGHBOURS)]
    return max(float(np.quantile(quiet, 0.9)) if quiet.size else 0, _MIN_NOISE_LEVELS)


def _trace(difference: Singles, core: Mask, near: Mask, typical: float, scale: _Scale, noise: Noise) -> Mask:
    """The change's own pixels, blurred no more than the noise demands."""
    from scipy import ndimage

    widest_px = scale.blur_bins * _BIN_PX
    blur_px = np.clip(2.5 * widest_px * scale.noise_peak / typical, 0.6, widest_px)
    strength, unblurred = _blurred_length(difference, blur_px), _blurred_length(difference, 0)
    # A codec smears each edge in proportion to its height, so the cut rises beside a strong difference.
    smear = _SMEAR * ndimage.maximum_filter(strength, BLOCK_PX + 1)
    floor = min(max(2 * scale.noise_peak, 3 * noise.levels), 0.65 * typical)
    cut = np.maximum(smear, floor)
    found: Mask = core | (strength > cut)
    # One texture in place of another blurs away as noise does, but most of its pixels differ by far more.
    beyond_noise = unblurred > max(6 * noise.levels, floor)
    found |= ndimage.uniform_filter(beyond_noise.astype(np.float32), 5) > 0.5
    found &= near
    if not found.any():
        return found
    found &= np.maximum(strength, _blurred_length(difference, 1.5)) >= _tail_levels(strength[found])
    gaps, _ = ndimage.label(~found)
    found |= (np.bincount(gaps.ravel()) <= _MAX_HOLE_PX)[gaps]
    # Blurring spread the change outwards: take back the rim's pixels that hardly differ themselves.
    found &= ndimage.minimum_filter(found, 3) | (unblurred > cut) | beyond_noise
    specks, _ = ndimage.label(found, _NEIGHBOURS)
    sizes = np.bincount(specks.ravel())
    sizes[0] = 0
    found &= (sizes >= min(_MIN_PART_PX, sizes.max()))[specks]
    return found


def _with_limbs(found: Mask, difference: Singles, min_levels: float) -> Mask:
    """A leg or a stalk is too thin to show in the search, but each of its pixels is far beyond the noise."""
    from scipy import ndimage

    length = _blurred_length(difference, 0)
    thin = length > np.maximum(_SMEAR * ndimage.maximum_filter(length, BLOCK_PX + 1), min_levels)
    limbs, _ = ndimage.label(ndimage.maximum_filter(found | thin, 3), _NEIGHBOURS)
    return np.asarray(found | (thin & np.isin(limbs, limbs[found])))


def _tail_levels(strengths: Singles) -> float:
    ordered = np.sort(strengths[:: len(strengths) // 20_000 + 1])
    energy = np.cumsum(ordered**2)
    slight = ordered[energy.searchsorted(_MAX_TAIL_ENERGY * energy[-1])]
    return min(_TAIL_SHARE * float(np.quantile(ordered, 0.9)), _MAX_TAIL_LEVELS, float(slight))


def _closed(mask: Mask) -> Mask:
    import cv2

    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _GAP_PX + 1,) * 2)
    closed = cv2.morphologyEx(np.pad(mask, _GAP_PX).view(np.uint8), cv2.MORPH_CLOSE, disc)
    return closed[_GAP_PX:-_GAP_PX, _GAP_PX:-_GAP_PX] > 0


def _blurred_length(planes: Singles, blur: float) -> Singles:
    from scipy import ndimage

    blurred = ndimage.gaussian_filter(planes, (0, blur, blur), truncate=2.5)
    length: Singles = np.sqrt(np.einsum("kij,kij->ij", blurred, blurred))
    return length
