"""Saliency without the vision model: GBVS, RARE2012, more cues and a centre bias, weighted to fit adults' gaze."""

import numpy as np

from .gbvs import GRID_SIDE, gbvs_of_quarter
from .rare import WORKING_SIDE, rare_grid
from .resampling import FLAT, Floats, Pixels, blur, fitted_shape, resize, shrink
from .weights import shipped_weights

MAP_SIDE = 64
CUES = (
    *("gbvs", "rare2012", "skin", "contrast", "corners", "corners_around", "edges", "diagonals"),
    *("across_squared", "down_squared", "down"),
)
MAX_Z = 5  # one object on a plain ground would otherwise get all of the map


def combined_grid(pixels: Pixels) -> Floats:
    """Proportional to the chance of a fixation, with a peak of 1. A blank picture leaves the centre bias."""
    weights = shipped_weights().cues
    logs = np.tensordot(np.array([weights[name] for name in CUES], np.float32), cues(pixels), 1)
    return np.asarray(np.exp(logs - logs.max()))


def cues(pixels: Pixels) -> Floats:
    """One map for each of `CUES`. Those that come from the picture are z-scores within it."""
    rgb = shrink(pixels, WORKING_SIDE)
    shape = fitted_shape(rgb.shape[1:], MAP_SIDE)
    red, green, blue = rgb
    grey = rgb.mean(axis=0)
    gbvs = gbvs_of_quarter(np.concatenate([rgb, rgb.max(axis=0)[None]]), fitted_shape(shape, GRID_SIDE))

    # Skin of most tones lies near one chromaticity; a patch that stands out from its surround is often a face.
    total = 3 * grey + 0.05
    remoteness = ((red / total - 0.44) / 0.045) ** 2 + ((green / total - 0.305) / 0.018) ** 2
    skin = blur(resize(np.exp(-0.5 * np.minimum(remoteness, 30)), shape), 1)

    opponents = resize(np.array([grey, red - green, (red + green) / 2 - blue]), shape)
    contrast = blur(np.linalg.norm(opponents - blur(opponents, 6), axis=0), 1)

    # The structure tensor tells plain edges, which draw few looks, from corners and curves.
    down, across = np.gradient(grey)
    xx, yy, xy = blur(resize(np.array([across * across, down * down, across * down]), shape), 0.8)
    oriented = np.hypot(xx - yy, 2 * xy)
    corners = _root(xx + yy - oriented)
    diagonals = blur(resize(np.sqrt(np.abs(across * down)), shape), 1)

    strengths = np.array([resize(gbvs, shape), resize(rare_grid(rgb), shape), skin - blur(skin, 5), contrast])
    maps = np.array([*_root(strengths - FLAT), corners, blur(corners, 5), np.sqrt(oriented), diagonals])
    scores = (maps - maps.mean(axis=(1, 2), keepdims=True)) / (maps.std(axis=(1, 2), keepdims=True) + FLAT)
    y, x = np.meshgrid(*((2 * np.arange(size) + 1) / size - 1 for size in shape), indexing="ij")
    return np.array([*np.clip(scores, -MAX_Z, MAX_Z), x * x, y * y, y], np.float32)


def _root(values: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(values, 0)))
