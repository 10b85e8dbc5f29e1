"""Visual clutter, after the two measures that Rosenholtz, Li and Nakano (2007) compare, read for speed.

Edge density has one threshold, where Canny's detector has two. Subband entropy uses Y'CbCr and a box pyramid in place
of CIELAB and a steerable pyramid, and its bins are one level wide, so that areas of different size compare. Both rank
pictures; neither gives the values of the authors' code.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .colour_space import Pixels
from .region import Mask, Region, widened

LOCAL_PX = 20  # The change-blindness paper's reach for local clutter.

_EDGE_LEVELS = 20  # the weakest step in luma that counts as an edge
_SCALES = 3
_DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))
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
    entropy, local_entropy = _entropies(pixels, near)
    return Clutter(_share(edges, None), _share(edges, near), entropy, local_entropy)


def surroundings(region: Region) -> Mask:
    """The region and every pixel within `LOCAL_PX` of it."""
    from scipy.ndimage import distance_transform_edt

    mask = region.mask()
    window = widened(region.window, LOCAL_PX)
    mask[window] = distance_transform_edt(~mask[window]) <= LOCAL_PX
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


def _entropies(pixels: Pixels, near: Mask) -> tuple[float, float]:
    """The mean bits needed for a coefficient of the picture's oriented subbands: everywhere, and within `near`."""
    import cv2

    totals = np.zeros(2)
    channels = Image.fromarray(pixels).convert("YCbCr").split()
    for scale in range(_SCALES):
        # Non-zero wherever a reduced pixel holds any of the mask.
        stencil = np.asarray(Image.fromarray(near.view(np.uint8) * np.uint8(255)).reduce(2**scale))
        left, top, width, height = cv2.boundingRect(stencil)
        window = np.s_[top : top + height, left : left + width]
        inside = stencil[window] > 0
        for channel, weight in zip(channels, _CHANNEL_WEIGHTS, strict=True):
            for band in _subbands(np.asarray(channel.reduce(2**scale))):
                counts = _histogram(band), np.bincount(band[window][inside])
                totals += [weight * _bits(each[each > 0].astype(float)) / len(_DIRECTIONS) for each in counts]
    everywhere, within = (abs(float(total)) / _SCALES for total in totals)
    return everywhere, within


def _histogram(levels: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Counted as four interleaved channels, since equal neighbours would all wait on one counter."""
    rest, fours = np.split(levels.ravel(), [levels.size % 4])
    counts = np.reshape(Image.frombuffer("RGBA", (len(fours) // 4, 1), fours, "raw", "RGBA", 0, 1).histogram(), (4, -1))
    return np.asarray(counts.sum(axis=0) + np.bincount(rest, minlength=256))


def _bits(counts: NDArray[np.float64]) -> float:
    shares = counts / counts.sum()
    return float(-shares @ np.log2(shares))


def _subbands(channel: NDArray[np.uint8]) -> Iterator[NDArray[np.uint8]]:
    """The slope in four directions, in whole levels a pixel, with 128 for none."""
    import cv2

    padded, (height, width) = np.pad(channel, 1, mode="edge"), channel.shape
    for down, across in _DIRECTIONS:
        ahead, behind = (padded[1 + way * down :, 1 + way * across :][:height, :width] for way in (1, -1))
        # Just under a half, so that an odd difference rounds towards zero whichever way the slope runs.
        yield np.asarray(cv2.addWeighted(ahead, 0.499, behind, -0.499, 128), np.uint8)
