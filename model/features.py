"""A pair's features: equations 1 to 4 of the change-blindness model, and where and how large the change is."""

import math
from collections.abc import Iterable
from statistics import fmean

import msgspec
import numpy as np

from .clutter import edge_density
from .colour_space import ColourSpace, Pixels
from .region import Region
from .salience import colour_runs, salience_imbalance

FEATURES_VERSION = 6  # Raise it whenever a region or a feature would come out differently: caches depend on it.


class Features(msgspec.Struct, frozen=True):
    change_magnitude: float  # mean colour difference over the region (equation 1)
    salience_imbalance: float  # share of DCT coefficients whose sign the change alters (equation 3)
    area_px: int
    centre: tuple[float, float]
    area_fraction: float
    eccentricity: float  # of the centre: 0 in the middle of the picture, 1 in a corner
    clutter: float  # edge density of the original


def compute_features(original: Pixels, changed: Pixels, region: Region, space: ColourSpace) -> Features:
    """Only the region counts: outside it the changed picture is taken to equal the original, so noise adds nothing."""
    if not original.shape == changed.shape == (region.height, region.width, 3):
        raise ValueError("Both pictures must be RGB and have the size that the region was made for.")
    before, after = (
        np.repeat(*colour_runs(picture[region.window][region.crop], space), axis=1) for picture in (original, changed)
    )
    steps = after - before
    middle = (region.width - 1) / 2, (region.height - 1) / 2
    return Features(
        change_magnitude=float(np.linalg.norm(steps, axis=0).mean()),
        salience_imbalance=salience_imbalance(original, region, steps, space),
        area_px=region.area_px,
        centre=region.centre,
        area_fraction=region.area_px / (region.width * region.height),
        eccentricity=math.dist(region.centre, middle) / (math.hypot(*middle) or 1),
        clutter=edge_density(original),
    )


def experience(positions: Iterable[float]) -> float:
    """Equation 4: the square of the mean position (from 1) at which those who saw a pair saw it."""
    return fmean(positions) ** 2
