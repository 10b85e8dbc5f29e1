"""The objects of a scene, from a small map of it in which each has a number. 0 is no object."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..model.region import Region
from .pictures import Pixels

Labels = NDArray[np.intp]
Coverage = NDArray[np.uint8]  # how much of each pixel an object fills, 0 to 255

MAP_AREA_PX = 640 * 400

_MIN_MAP_PX = 12
_MIN_THICKNESS = 1.6  # map pixels: an outline is no object
_MAX_AREA_FRACTION = 0.25  # nor is the sky
_EDGE_LEVELS = 14


@dataclass(frozen=True, slots=True)
class SceneObject:
    """Something that can be recoloured. It may have several parts, and its figures are estimates from the map."""

    label: int
    packed_region: bytes
    area_fraction: float
    eccentricity: float
    distinct: bool  # solid, and seen to end where the map says: fit to be chosen automatically

    @property
    def region(self) -> Region:
        """Where it is on the map."""
        return Region.from_bytes(self.packed_region)

    def box(self, width: int, height: int, margin: int) -> tuple[int, int, int, int]:
        """Its box in a picture of this size, with a margin in map pixels."""
        region = self.region
        left, top, right, bottom = region.box
        across, down = width / region.width, height / region.height
        return (
            max(math.floor((left - margin) * across), 0),
            max(math.floor((top - margin) * down), 0),
            min(math.ceil((right + margin) * across), width),
            min(math.ceil((bottom + margin) * down), height),
        )

    def mask(self, width: int, height: int) -> NDArray[np.bool_]:
        """Its place on the map, enlarged to a picture of this size."""
        from PIL import Image

        small = Image.fromarray(self.region.mask().view(np.uint8) * np.uint8(255))
        return np.asarray(small.resize((width, height), Image.Resampling.BILINEAR)) > 127


class Scene(Protocol):
    """A picture that knows its objects."""

    @property
    def pixels(self) -> Pixels: ...

    def objects(self) -> list[SceneObject]: ...

    def coverage(self, target: SceneObject) -> Coverage: ...


@dataclass(frozen=True)
class Borders:
    """One entry for each side of each step between two labels."""

    inside: Labels
    outside: Labels
    visible: NDArray[np.bool_]


def map_size(width: int, height: int) -> tuple[int, int]:
    scale = min(math.sqrt(MAP_AREA_PX / (width * height)), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def shrunk(pixels: Pixels) -> Pixels:
    """The picture at the size of its map."""
    from PIL import Image

    image = Image.fromarray(pixels)
    return np.asarray(image.resize(map_size(*image.size), Image.Resampling.BOX))


def borders(labels: Labels, small: Pixels) -> Borders:
    sides = []
    for plane, colours in ((labels, small), (labels.T, small.swapaxes(0, 1))):
        rows, columns = np.nonzero(plane[1:] != plane[:-1])
        # The two pixels at a step are both blends, so look one further each way as well.
        across = np.stack([colours[np.clip(rows + offset, 0, len(plane) - 1), columns] for offset in (-1, 0, 1, 2)])
        visible = np.ptp(across, axis=0).max(axis=1) > _EDGE_LEVELS
        first, second = plane[rows, columns], plane[rows + 1, columns]
        sides += [(first, second, visible), (second, first, visible)]
    return Borders(*map(np.concatenate, zip(*sides, strict=True)))


def mean_colours(labels: Labels, small: Pixels) -> Pixels:
    flat = labels.ravel()
    sums = np.stack([np.bincount(flat, channel) for channel in small.reshape(-1, 3).T], axis=1)
    return np.asarray(np.rint(sums / np.maximum(np.bincount(flat), 1)[:, None]), np.uint8)


def objects_on(labels: Labels, small: Pixels, gaps: NDArray[np.float64], min_visible: float) -> list[SceneObject]:
    """The objects of a map. Parts of a label are one object if they lie within its gap, a share of the diagonal.

    A distinct object has an edge in the picture along at least `min_visible` of its border.
    """
    from scipy import ndimage

    height, width = labels.shape
    edges = borders(labels, small)
    areas = np.bincount(labels.ravel())
    lengths = np.maximum(np.bincount(edges.inside, minlength=len(areas)), 1)
    visible = np.bincount(edges.inside, edges.visible, len(areas)) / lengths
    distinct = (2 * areas / lengths >= _MIN_THICKNESS) & (visible >= min_visible)
    found = []
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        if areas[label] < _MIN_MAP_PX:
            continue
        own = labels[window] == label
        parts, count = ndimage.label(
            ndimage.maximum_filter(own, max(round(gaps[label] * math.hypot(width, height)), 1))
        )
        for part, inner in enumerate(ndimage.find_objects(parts * own, count), 1):
            crop = own[inner] & (parts[inner] == part)
            region = Region(crop, window[1].start + inner[1].start, window[0].start + inner[0].start, width, height)
            if region.area_px >= _MIN_MAP_PX:
                share = region.area_px / labels.size
                eccentricity = math.dist(region.centre, (width / 2, height / 2)) / math.hypot(width / 2, height / 2)
                fit = bool(distinct[label]) and share <= _MAX_AREA_FRACTION
                found.append(SceneObject(label, region.to_bytes(), share, eccentricity, fit))
    return found
