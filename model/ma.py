"""Our reading of Ma, Xu, Wong, Jiang and Hu (2013), "Change Blindness Images": the paper's other baseline.

It follows their outline, blindness = exp(-saliency × amount of change), and not their equations, which we could not
consult. The amount is a weighted sum of differences in colour, texture and shape. The saliency is the region's
contrast with the picture, lessened by the complexity of its surroundings.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .colour_space import Pixels
from .region import Region

Floats = NDArray[np.float64]

MA_VERSION = 1  # raise it when `ma_terms` would come out differently: caches depend on it
TERMS = ("ma_colour", "ma_texture", "ma_shape")
_PIXELS = 320 * 240  # the lengths below are for a picture of about this size
_NEAR_PX, _FAR_PX = 15, 80
_EDGE = 4.0  # CIELAB units a pixel


def ma_terms(original: Pixels, changed: Pixels, region: Region) -> dict[str, float]:
    """Saliency times each of the three differences, which are summed over the region as a share of the picture."""
    import cv2

    scale = (_PIXELS / (region.width * region.height)) ** 0.5
    size = max(round(region.width * scale), 1), max(round(region.height * scale), 1)
    inside = cv2.resize(region.mask().astype(np.float32), size, interpolation=cv2.INTER_AREA) + 1e-12
    resized = [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (original, changed)]
    labs = [cv2.cvtColor(each.astype(np.float32) / 255, cv2.COLOR_RGB2Lab) for each in resized]
    slopes = [np.dstack([cv2.Sobel(lab[..., 0], -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)]) for lab in labs]
    textures = [cv2.GaussianBlur(np.abs(each), (0, 0), 2) for each in slopes]
    edges = [_lengths(each) > _EDGE for each in slopes]

    rows, columns = np.indices(inside.shape)
    squared_px = (columns - region.centre[0] * scale) ** 2 + (rows - region.centre[1] * scale) ** 2
    far = np.exp(-squared_px / (2 * _FAR_PX**2)) * (1 - inside.clip(0, 1)) + 1e-12
    near = cv2.GaussianBlur(inside, (0, 0), _NEAR_PX) * (1 - inside.clip(0, 1)) + 1e-12
    contrast = max(np.average(_lengths(lab - np.tensordot(inside, lab, 2) / inside.sum()), weights=far) for lab in labs)
    complexity = np.average(_lengths(textures[0] + textures[1]) / 2, weights=near)
    differences = *(_lengths(after - before) for before, after in (labs, textures)), edges[0] != edges[1]
    saliency = contrast / (1 + complexity)
    return {name: float(saliency * (each * inside).mean()) for name, each in zip(TERMS, differences, strict=True)}


def _lengths(vectors: NDArray[Any]) -> Floats:
    """Along the last axis, over which `np.linalg.norm` is slow when it is this short."""
    return np.asarray(np.sqrt(np.einsum("ijk,ijk->ij", vectors, vectors)))


def ma_regression(terms: Floats, time_s: Floats, new: Floats) -> Floats:
    """Time is blindness times a longest time. Least squares fits that and the three weights, none negative."""
    from scipy.optimize import least_squares

    scale = np.where(terms.any(axis=0), terms.mean(axis=0), 1)

    def predicted_s(parameters: Floats, rows: Floats) -> Floats:
        return np.asarray(parameters[0] * np.exp(-(rows / scale) @ parameters[1:]))

    start = np.append(time_s.mean() + 1e-6, np.full(len(scale), 0.05))
    fitted = least_squares(lambda each: predicted_s(each, terms) - time_s, start, bounds=(0, np.inf), ftol=1e-4)
    return predicted_s(fitted.x, new)
