"""Visual clutter, after the two measures that Rosenholtz, Li and Nakano (2007) compare. See docs/features.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .colour_space import Pixels
from .region import Mask, Region

LOCAL_PX = 20  # The change-blindness paper's reach for local clutter.

_EDGE_LEVELS = 20  # the weakest step in luma that counts as an edge
_SCALES = 3
_CHANNEL_WEIGHTS = (0.84, 0.08, 0.08)


@dataclass(frozen=True)
class Clutter:
    """Both measures, over the whole picture and near the change."""

    edge_density: float
    local_edge_density: float
    subband_entropy: float
    local_subband_entropy: float


def measure_clutter(pixels: Pixels, region: Region) -> Clutter:
    """Global and local clutter from one decomposition."""
    near = surroundings(region)
    edges = _edges(pixels)
    entropy, local_entropy = _entropies(pixels, [None, near])
    return Clutter(_share(edges, None), _share(edges, near), entropy, local_entropy)


def surroundings(region: Region, reach_px: int = LOCAL_PX) -> Mask:
    """The region and every pixel within `reach_px` of it."""
    from scipy.ndimage import distance_transform_edt

    mask = region.mask()
    window = tuple(slice(max(span.start - reach_px, 0), span.stop + reach_px) for span in region.window)
    mask[window] = distance_transform_edt(~mask[window]) <= reach_px
    return mask


def edge_density(pixels: Pixels) -> float:
    """The share of pixels that lie on a luma edge, thinned to one pixel."""
    return _share(_edges(pixels), None)


def _share(edges: Mask, mask: Mask | None) -> float:
    counted = edges if mask is None else edges[mask]
    return int(np.count_nonzero(counted)) / counted.size


def _edges(pixels: Pixels) -> Mask:
    """Canny's smoothing, gradient and thinning, in whole numbers: scikit-image's is too slow for every pair."""
    luma = np.pad(np.asarray(Image.fromarray(pixels).convert("L")), 3, mode="edge")
    edges = np.empty(pixels.shape[:2], bool)
    strip_px = 64  # Strips stay in the processor's cache.
    for top in range(0, len(edges), strip_px):
        smooth = luma[top : top + strip_px + 6].astype(np.int16)
        for _ in range(2):
            smooth = smooth[1:] + smooth[:-1]
            smooth = smooth[:, 1:] + smooth[:, :-1]
        across = np.abs(smooth[2:-2, 2:] - smooth[2:-2, :-2])
        down = np.abs(smooth[2:, 2:-2] - smooth[:-2, 2:-2])
        x, y = across[:, 1:-1], down[1:-1]
        crest = (x >= y) & (x > across[:, :-2]) & (x >= across[:, 2:]) | (y > x) & (y > down[:-2]) & (y >= down[2:])
        # The smoothing's weights add up to 16, and 12 of them lie across a step.
        edges[top : top + strip_px] = crest & (np.maximum(x, y) >= 12 * _EDGE_LEVELS)
    return edges


def _entropies(pixels: Pixels, masks: Sequence[Mask | None]) -> list[float]:
    """The mean bits needed for a coefficient of the picture's oriented subbands, within each mask."""
    totals = np.zeros(len(masks))
    channels = Image.fromarray(pixels).convert("YCbCr").split()
    for scale in range(_SCALES):
        stencils = [None if mask is None else _stencil(mask, 2**scale) for mask in masks]
        for channel, weight in zip(channels, _CHANNEL_WEIGHTS, strict=True):
            bands = list(_subbands(channel.reduce(2**scale)))
            totals += [weight * np.mean([band.entropy(stencil) for band in bands]) for stencil in stencils]
    return [abs(float(total)) / _SCALES for total in totals]


def _stencil(mask: Mask, factor: int) -> Image.Image:
    """Non-zero wherever a reduced pixel holds any of the mask."""
    return Image.fromarray(mask.view(np.uint8) * np.uint8(255)).reduce(factor)


def _subbands(channel: Image.Image) -> Iterator[Image.Image]:
    """The slope in four directions, in whole levels a pixel, with 128 for none."""
    padded: NDArray[np.int16] = np.pad(np.asarray(channel), 1, mode="edge").astype(np.int16)
    width, height = channel.size
    for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
        ahead, behind = (padded[1 + way * down :, 1 + way * across :][:height, :width] for way in (1, -1))
        slope = ahead - behind
        slope += 256 + (slope < 0)  # Halving then rounds towards zero, whichever way the slope runs.
        slope >>= 1
        yield Image.fromarray(slope.astype(np.uint8))
