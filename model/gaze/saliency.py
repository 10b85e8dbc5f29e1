"""Saliency maps by name, and the checks on a map from elsewhere."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UserError
from .combined import combined_grid
from .gbvs import gbvs_grid
from .learned import chosen_saliency, learned_grid
from .names import Saliency
from .rare import WORKING_SIDE, rare_grid
from .resampling import Floats, Pixels, Shape, resize_map, shrink

SMALLEST_SIDE_PX = 16
MAX_VALUE = 1e30  # maps are resized in single precision

_MODELS: dict[Saliency, Callable[[Pixels], Floats]] = {
    Saliency.LEARNED: learned_grid,
    Saliency.COMBINED: combined_grid,
    Saliency.GBVS: gbvs_grid,
    Saliency.RARE2012: lambda pixels: rare_grid(shrink(pixels, WORKING_SIDE)),
}


def saliency_map(pixels: Pixels, model: Saliency | str | None = None) -> Floats:
    """A map from 0 to 1 at the picture's size, for H × W × 3 sRGB bytes. `chosen_saliency` tells the default model."""
    return enlarged(saliency_grid(pixels, model), (pixels.shape[0], pixels.shape[1]))


def saliency_grid(pixels: Pixels, model: Saliency | str | None = None) -> Floats:
    """The same map at the model's own small size, which is all that scanpaths need."""
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
        raise UserError(f"The picture is a {pixels.dtype} array of shape {pixels.shape}. Give H × W × 3 bytes.")
    if min(pixels.shape[:2]) < SMALLEST_SIDE_PX:
        raise UserError(f"The picture is under {SMALLEST_SIDE_PX} pixels on a side. Use a larger one.")
    if (pixels[0] == pixels[0, 0]).all() and (pixels == pixels[0]).all():
        raise UserError("The picture is blank, so nothing in it is salient. Leave it out.")
    model = chosen_saliency(model)
    grid = _MODELS[model](pixels)
    if not grid.any():
        raise UserError(f"The picture is as good as blank at the scales that {model} sees. Leave it out.")
    return grid


def enlarged(grid: Floats, shape: Shape) -> Floats:
    values = resize_map(grid, shape)
    np.maximum(values, 0, out=values)
    values /= values.max()
    return values


def checked_map(values: ArrayLike) -> Floats:
    """A two-dimensional array of finite numbers."""
    array = np.asarray(values)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "biuf":
        raise UserError(f"The map is a {array.dtype} array of shape {array.shape}. Give rows × columns of numbers.")
    if not (float(array.min()) >= -MAX_VALUE and float(array.max()) <= MAX_VALUE):
        raise UserError(f"The map holds NaN or infinity, or values beyond ±{MAX_VALUE:g}. Replace those.")
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)
