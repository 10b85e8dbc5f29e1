"""RARE2012 (Riche, Mancas, Duvinage, Mibulumukini, Gosselin and Dutoit 2013): what is rare in a picture is salient.

This follows the published outline; the working size, the bins and the filters' shape are ours. It has not been compared
with the authors' program, which has no readable source.
"""

import numpy as np

from .gabor import GaborBank
from .resampling import FLAT, Floats, Shape, blur, resize, stretch

WORKING_SIDE = 200
GABORS = GaborBank(orientations=8, period=4, sigma_across=1.6, sigma_along=1.6)
GABOR_SCALES = 3
RARITY_LEVELS = 4
BINS = 16
FUSION_THRESHOLD = 0.3
BLUR_CELLS = 2.0


def rare_grid(rgb: Floats) -> Floats:
    """The map from 0 to 1, at half the size of the planes `rgb`."""
    return fuse_channels(*rare_channels(rgb))


def rare_channels(rgb: Floats) -> tuple[Floats, Floats]:
    """The rarity of colour and of texture, for each principal component."""
    planes = _principal_components(rgb)
    shape = _halved(planes)
    colour = stretch(rarity(resize(planes, shape)))
    scales = []
    for _ in range(GABOR_SCALES):
        # Energy varies more slowly than the filter's stripes, so half the size holds it.
        energy = np.array([resize(np.abs(GABORS.respond(plane)), _halved(planes)) for plane in planes])
        scales.append(resize(np.array([_select(maps) for maps in stretch(rarity(energy))]), shape))
        planes = resize(planes, _halved(planes))
    return colour, stretch(np.sum(scales, axis=0))


def fuse_channels(colour: Floats, texture: Floats) -> Floats:
    channels = stretch(_efficiency(colour) * colour + _efficiency(texture) * texture)
    return stretch(blur(_select(channels), BLUR_CELLS))


def rarity(maps: Floats) -> Floats:
    """The self-information of each value in its own map's histogram, averaged over a pyramid."""
    total = np.zeros_like(maps)
    level = maps
    for _ in range(RARITY_LEVELS):
        cells = level.shape[-2] * level.shape[-1]
        bins = (stretch(level) * (BINS - 1e-3)).astype(np.intp).reshape(-1, cells)
        bins += BINS * np.arange(len(bins))[:, None]
        information = -np.log(np.maximum(np.bincount(bins.ravel()), 1) / cells).astype(np.float32)
        total += resize(information[bins].reshape(level.shape), (maps.shape[-2], maps.shape[-1]))
        level = resize(level, _halved(level))
    return total / RARITY_LEVELS


def _halved(maps: Floats) -> Shape:
    return (maps.shape[-2] + 1) // 2, (maps.shape[-1] + 1) // 2


def _principal_components(rgb: Floats) -> Floats:
    """A component without variance, as in a grey picture, is exactly zero."""
    centred = (rgb - rgb.mean(axis=(1, 2), keepdims=True)).reshape(3, -1).astype(np.float64)
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    axes = axes * (variances > FLAT**2)
    return np.asarray((axes.T[::-1] @ centred).reshape(rgb.shape), np.float32)


def _efficiency(maps: Floats) -> Floats:
    """High for a map with a few peaks over a low mean."""
    return np.asarray((maps.max(axis=(-2, -1), keepdims=True) - maps.mean(axis=(-2, -1), keepdims=True)) ** 2)


def _select(maps: Floats) -> Floats:
    """Weigh the maps by their rank in efficiency, and leave out those whose weight is under the threshold."""
    efficiency = _efficiency(maps).ravel()
    weights = (efficiency[:, None] >= efficiency).mean(axis=1, dtype=np.float32)
    return stretch(np.tensordot(np.where(weights >= FUSION_THRESHOLD, weights, 0), maps, 1))
