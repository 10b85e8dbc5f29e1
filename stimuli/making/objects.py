"""The objects of a scene, from a small map of it in which each has a number. 0 is no object."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...model.region import Region
from ..reading.groups import first_of_group
from ..reading.pictures import Pixels

Labels = NDArray[np.intp]
Coverage = NDArray[np.uint8]  # how much of each pixel an object fills, 0 to 255

MAP_AREA_PX = 640 * 400

_MIN_MAP_PX = 12
_MIN_THICKNESS = 1.6  # map pixels: an outline is no object
MAX_AREA_FRACTION = 0.25  # nor is the sky
_MAX_SPAN = 0.5  # of the diagonal: nor is a frame
_MIN_BOX_FILL = 0.15  # nor a scatter of highlights
_GREY_LEVELS = 12
_SHADE_LEVELS = 50
_SHADE_COSINE = math.cos(math.radians(14))
_SHADE_BORDER = 0.35


@dataclass(frozen=True, slots=True)
class SceneObject:
    """Something that can be recoloured. It may have several parts, and its figures are estimates from the map."""

    labels: frozenset[int]  # as first found, before shades were joined
    packed_region: bytes
    area_fraction: float
    eccentricity: float
    on_left: bool
    solid: bool  # not just a line
    distinct: bool  # solid, compact, and seen to end where the map says: fit to be chosen automatically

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

    @property
    def transparent(self) -> bool:
        """Whether the backdrop's grey in `pixels` stands for clear parts of the file."""

    def objects(self) -> list[SceneObject]: ...

    def coverage(self, target: SceneObject) -> Coverage: ...


@dataclass(frozen=True)
class Borders:
    """One entry for each side of each step between two labels."""

    inside: Labels
    outside: Labels
    values: NDArray[np.float32]


def map_size(width: int, height: int) -> tuple[int, int]:
    scale = min(math.sqrt(MAP_AREA_PX / (width * height)), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def shrunk(pixels: Pixels) -> Pixels:
    """The picture at the size of its map."""
    from PIL import Image

    image = Image.fromarray(pixels)
    return np.asarray(image.resize(map_size(*image.size), Image.Resampling.BOX))


def borders(labels: Labels, field: NDArray[np.float32] | None = None) -> Borders:
    """`values` has the greater of the field's two values at each step."""
    field = np.zeros(labels.shape, np.float32) if field is None else field
    sides = []
    for plane, values in ((labels, field), (labels.T, field.T)):
        step = plane[1:] != plane[:-1]
        first, second, value = plane[1:][step], plane[:-1][step], np.maximum(values[1:][step], values[:-1][step])
        sides += [(first, second, value), (second, first, value)]
    return Borders(*map(np.concatenate, zip(*sides, strict=True)))


def edge_shares(
    labels: Labels, strength: NDArray[np.float32], min_strength: NDArray[np.float64]
) -> NDArray[np.float64]:
    """For each label, the share of its border along which the picture has an edge of its `min_strength`."""
    edges = borders(labels, strength)
    strong = np.bincount(edges.inside, edges.values >= min_strength[edges.inside], len(min_strength))
    return strong / np.maximum(np.bincount(edges.inside, minlength=len(min_strength)), 1)


def _mean_colours(labels: Labels, small: Pixels) -> Pixels:
    flat = labels.ravel()
    sums = np.stack([np.bincount(flat, channel) for channel in small.reshape(-1, 3).T], axis=1)
    return np.asarray(np.rint(sums / np.maximum(np.bincount(flat), 1)[:, None]), np.uint8)


def joined(labels: Labels, firsts: Labels, seconds: Labels) -> Labels:
    """The map with each first label and its second made one: the lowest of all that are linked."""
    lowest = first_of_group(int(labels.max()) + 1, zip(firsts.tolist(), seconds.tolist(), strict=True))
    return np.array(lowest)[labels]


def join_shades(labels: Labels, small: Pixels, groups: Labels) -> Labels:
    """Join each patch to the larger one of its group that makes most of its border, if it is a shade of that."""
    edges, areas = borders(labels), np.bincount(labels.ravel())
    both, shared = np.unique(edges.inside * len(areas) + edges.outside, return_counts=True)
    patch, host = np.divmod(both, len(areas))
    colours = _mean_colours(labels, small).astype(float)
    lightness = colours.mean(axis=1)
    tint = colours - lightness[:, None]
    chroma = np.linalg.norm(tint, axis=1)
    same_hue = (tint[patch] * tint[host]).sum(axis=1) > _SHADE_COSINE * chroma[patch] * chroma[host]
    alike = (
        (groups[patch] == groups[host])
        & (same_hue | (np.maximum(chroma[patch], chroma[host]) < _GREY_LEVELS))
        & (np.abs(chroma[patch] - chroma[host]) < _GREY_LEVELS + 0.3 * chroma[host])
        & (np.abs(lightness[patch] - lightness[host]) < _SHADE_LEVELS)
    )
    enclosed = (shared >= _SHADE_BORDER * np.bincount(edges.inside)[patch]) & (areas[patch] < areas[host])
    links = alike & enclosed & (patch > 0) & (host > 0) & (areas[host] <= MAX_AREA_FRACTION * labels.size)
    return joined(labels, patch[links], host[links])


def objects_on(
    labels: Labels, patches: Labels, *, gaps: NDArray[np.float64], clear: NDArray[np.bool_]
) -> list[SceneObject]:
    """The objects of a map; `patches` is the same map before shades were joined.

    Parts of a label are one object if they lie within its gap, a share of the diagonal. `clear` says which labels are
    seen in the picture to end where the map has it.
    """
    from scipy import ndimage

    height, width = labels.shape
    areas = np.bincount(labels.ravel())
    lengths = np.bincount(borders(labels).inside, minlength=len(areas))
    solid = 2 * areas >= _MIN_THICKNESS * lengths
    diagonal = math.hypot(width, height)
    found = []
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        if areas[label] < _MIN_MAP_PX:
            continue
        for crop, left, top in _clusters(labels[window] == label, max(round(gaps[label] * diagonal), 1)):
            region = Region(crop, window[1].start + left, window[0].start + top, width, height)
            if region.area_px < _MIN_MAP_PX:
                continue
            share = region.area_px / labels.size
            compact = region.area_px >= _MIN_BOX_FILL * crop.size and math.hypot(*crop.shape) <= _MAX_SPAN * diagonal
            found.append(
                SceneObject(
                    labels=frozenset(np.flatnonzero(np.bincount(patches[region.window][crop])).tolist()),
                    packed_region=region.to_bytes(),
                    area_fraction=share,
                    eccentricity=math.dist(region.centre, (width / 2, height / 2)) / (diagonal / 2),
                    on_left=region.centre[0] < (width - 1) / 2,
                    solid=bool(solid[label]),
                    distinct=bool(solid[label] and clear[label] and compact and share <= MAX_AREA_FRACTION),
                )
            )
    return found


def _clusters(own: NDArray[np.bool_], gap_px: int) -> Iterator[tuple[NDArray[np.bool_], int, int]]:
    """Each group of parts within the gap of each other, cropped, with its left and top."""
    from scipy import ndimage

    if max(own.shape) <= gap_px:
        yield own, 0, 0
        return
    groups = ndimage.label(ndimage.maximum_filter(own, gap_px))[0] * own
    for number, (rows, columns) in enumerate(ndimage.find_objects(groups), 1):
        yield groups[rows, columns] == number, columns.start, rows.start
