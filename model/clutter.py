"""Visual clutter."""

import numpy as np

from .colour_space import Pixels
from .region import Mask


def edge_density(pixels: Pixels, mask: Mask | None = None) -> float:
    """The share of pixels on an edge."""
    rows, columns = np.gradient(pixels[..., 1].astype(np.float32))
    edges = rows**2 + columns**2 > 144
    return float((edges if mask is None else edges[mask]).mean())
