"""Resizing and blurring stacks of small maps. The last two axes are rows and columns."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Shape = tuple[int, int]  # rows, columns

FLAT = 1e-5  # a spread below this, in values of order one, is rounding


def fitted_shape(shape: tuple[int, ...], long_side: int, least: int = 1) -> Shape:
    scale = long_side / max(shape[:2])
    return max(int(shape[0] * scale + 0.5), least), max(int(shape[1] * scale + 0.5), least)


def shrink(pixels: Pixels, long_side: int) -> Floats:
    """The planes R, G and B, from 0 to 1, at a working size. Small pictures are enlarged to it."""
    from PIL import Image

    small = Image.fromarray(pixels).resize(
        fitted_shape(pixels.shape, long_side, least=16)[::-1], Image.Resampling.BILINEAR, reducing_gap=2
    )
    return np.ascontiguousarray(np.asarray(small).transpose(2, 0, 1), np.float32) / np.float32(255)


def resize_map(values: Floats, shape: Shape, *, average: bool = False) -> Floats:
    """One map of any size: bicubic, or the `average` over each new cell."""
    from PIL import Image

    kernel = Image.Resampling.BOX if average else Image.Resampling.BICUBIC
    return np.array(Image.fromarray(np.ascontiguousarray(values, np.float32)).resize(shape[::-1], kernel))


@lru_cache(maxsize=128)
def _resizing(old: int, new: int) -> Floats:
    return resize_map(np.eye(old, dtype=np.float32), (new, old))


def resize(maps: Floats, shape: Shape) -> Floats:
    """Bicubic, as two matrix products, which is far quicker for a stack than one map after another."""
    if maps.shape[-2:] == shape:
        return maps
    return _resizing(maps.shape[-2], shape[0]) @ maps @ _resizing(maps.shape[-1], shape[1]).T


def gaussians(centres: NDArray[Any], size: int, sigma: float, dtype: type[np.floating[Any]] = np.float32) -> Floats:
    """For each centre, a bell of height 1 over the positions 0 to `size` - 1."""
    exponent = np.arange(size, dtype=dtype) - centres.astype(dtype)[..., None]
    exponent *= exponent
    exponent *= dtype(-0.5 / sigma**2)
    least = 0.4 * np.log(np.finfo(dtype).tiny)  # products of smaller numbers are subnormal, and slow
    return np.asarray(np.exp(np.maximum(exponent, least, out=exponent), out=exponent))


@lru_cache(maxsize=128)
def _blurring(size: int, sigma: float) -> Floats:
    weights = gaussians(np.arange(size), size, sigma)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def blur(maps: Floats, sigma: float) -> Floats:
    return _blurring(maps.shape[-2], sigma) @ maps @ _blurring(maps.shape[-1], sigma).T


def stretch(maps: Floats) -> Floats:
    """Each map from 0 to 1; a flat one becomes 0."""
    low = maps.min(axis=(-2, -1), keepdims=True)
    spread = maps.max(axis=(-2, -1), keepdims=True) - low
    return np.asarray((maps - low) / np.where(spread > FLAT, spread, np.inf))


def fade_borders(maps: Floats, width: int) -> Floats:
    """Ramp down linearly over the outer `width` cells."""
    width = min(width, min(maps.shape[-2:]) // 2)

    def ramp(size: int) -> Floats:
        from_edge = np.minimum(np.arange(size), np.arange(size)[::-1]) + 1
        return np.asarray(np.minimum(from_edge / (width + 1), 1), np.float32)

    return maps * np.outer(ramp(maps.shape[-2]), ramp(maps.shape[-1]))
