"""Graph-based visual saliency (Harel, Koch and Perona 2006), with the settings of its authors' program."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .gabor import GaborBank
from .resampling import Floats, Pixels, Shape, blur, fade_borders, fitted_shape, resize, stretch

GRID_SIDE = 32
LEVELS = 3  # a quarter, an eighth and a sixteenth of the picture's size
GABORS = GaborBank(orientations=4, period=math.pi, sigma_across=2, sigma_along=4)
REACH_OF_GRID_SIDE = 0.15
SHARPENING = 1.5
BORDER_CELLS = 4
BLUR_OF_LONG_SIDE = 0.02

# Linear sRGB to Smith and Pokorny's cone excitations, scaled so that L + M is luminance.
_TO_CONES = np.array([[0.17886, 0.43997, 0.03597], [0.03380, 0.27515, 0.03621], [0.00031, 0.00192, 0.01528]])


def gbvs_grid(pixels: Pixels) -> Floats:
    """The map from 0 to 1 on the model's own grid, 32 cells on the long side."""
    red, green, blue = pixels.transpose(2, 0, 1)
    planes = [_quarter(plane) for plane in (red, green, blue, np.maximum(np.maximum(red, green), blue))]
    return gbvs_of_quarter(np.array(planes) / np.float32(255), fitted_shape(pixels.shape, GRID_SIDE))


def gbvs_of_quarter(planes: Floats, shape: Shape) -> Floats:
    """From the planes R, G, B and max(R, G, B) at the first pyramid level that the model uses."""
    activations = stretch(equilibria(feature_maps(planes, shape))) ** SHARPENING
    activations /= np.maximum(activations.sum(axis=(-2, -1), keepdims=True), 1)  # so a map with few peaks counts more
    faded = fade_borders(activations.sum(axis=(0, 1)), BORDER_CELLS)
    return stretch(blur(faded, BLUR_OF_LONG_SIDE * max(shape)))


def feature_maps(planes: Floats, shape: Shape) -> Floats:
    """Levels × (three DKL axes, intensity, four orientations) × the grid."""
    levels = []
    for _ in range(LEVELS):
        responses = GABORS.respond(planes[3])
        edges = fade_borders(np.abs(responses.real) + np.abs(responses.imag), GABORS.reach)
        levels.append(np.concatenate([resize(maps, shape) for maps in (dkl(planes[:3]), planes[3:], edges)]))
        planes = _halve(_halve(planes, -2), -1)
    return np.array(levels)


def equilibria(maps: Floats) -> Floats:
    """Where a random walk over each map's cells settles, up to a factor.

    An edge weighs |Mi - Mj| × nearness. That is symmetric, so the equilibrium is each cell's sum of weights,
    and no chain need be run.
    """
    nearness = _nearness(maps.shape[-2], maps.shape[-1])
    differences = np.empty_like(nearness)
    sums = []
    for cells in stretch(maps).reshape(-1, len(nearness)):
        np.abs(np.subtract(cells[:, None], cells, out=differences), out=differences)
        sums.append(np.vecdot(differences, nearness))
    return np.reshape(sums, maps.shape)


@lru_cache(maxsize=8)
def _nearness(rows: int, columns: int) -> Floats:
    sigma = REACH_OF_GRID_SIDE * (rows + columns) / 2
    y, x = np.divmod(np.arange(rows * columns), columns)
    squared = (y[:, None] - y) ** 2 + (x[:, None] - x) ** 2
    return np.asarray(np.exp(-squared / (2 * sigma**2)), np.float32)


def dkl(rgb: Floats) -> Floats:
    """Luminance, red-green and blue-yellow, as cone contrasts against grey."""
    cones = _TO_CONES / _TO_CONES.sum(axis=1, keepdims=True)
    luminance = _TO_CONES[0] + _TO_CONES[1]
    axes = np.array([luminance, cones[0] - cones[1], cones[2] - luminance], np.float32)
    return np.tensordot(axes, rgb**2.2, 1)


def _quarter(plane: Pixels) -> Floats:
    """Rows go first, since they are contiguous and leave a quarter of the work for the columns."""
    return _halve(_halve(_halve(_halve(plane, -2), -2), -1), -1)


def _halve(maps: NDArray[Any], axis: int) -> Floats:
    """Smooth with the binomial kernel 1 5 10 10 5 1 and keep every second line."""
    lines = maps.swapaxes(axis, 0)
    if len(lines) < 2:
        return maps.astype(np.float32)
    padded = np.pad(lines, [(2, 2)] + [(0, 0)] * (maps.ndim - 1), mode="edge")
    taps = [padded[start::2][: len(lines) // 2] for start in range(6)]
    total = np.add(taps[2], taps[3], dtype=np.float32)
    total *= 2
    total += taps[1]
    total += taps[4]
    total *= 5
    total += taps[0]
    total += taps[5]
    total /= 32
    return np.asarray(total.swapaxes(0, axis))
