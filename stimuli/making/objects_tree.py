"""Cutting a bitmap into the regions that its edges close best.

Small basins of the edge map are merged, weakest border first, until one is left. That gives a tree of regions. A good
region is one that formed early and then held out long: weak edges inside, strong ones all round.
"""

import heapq
import math

import numpy as np
from numpy.typing import NDArray

from ..reading.pictures import Pixels
from .objects import MAX_AREA_FRACTION, Labels, borders

Strength = NDArray[np.float32]

_CHROMA_WEIGHT = 2.5  # light and shade vary within an object far more than its colour does
_GRAINY_LEVELS = 1.5
_SIZE_POWER = 1.25  # over 1, so that a whole is worth more than its pieces


def edge_strength(small: Pixels) -> Strength:
    """The slope of colour, in levels a pixel. A grainy picture is smoothed more."""
    from PIL import Image
    from scipy import ndimage

    planes = np.asarray(Image.fromarray(small).convert("YCbCr"), np.float32) * (1, _CHROMA_WEIGHT, _CHROMA_WEIGHT)

    def slope(blur_px: float) -> Strength:
        slopes = ndimage.gaussian_gradient_magnitude(planes, blur_px, axes=(0, 1))
        return np.asarray(np.linalg.norm(slopes, axis=2), np.float32)

    sharp = slope(0.6)
    return slope(1.3) if np.median(sharp) > _GRAINY_LEVELS else sharp


def stable_regions(strength: Strength) -> Labels:
    """A map of the regions, none inside another, that together hold out longest."""
    basins = watershed(np.rint(strength))
    areas = np.bincount(basins.ravel()).tolist()
    leaves, merges = len(areas), _merges(basins, strength)
    formed = (np.bincount(basins.ravel(), strength.ravel()) / np.maximum(areas, 1)).tolist()
    worth = [0.0] * len(areas)  # of the best choice of regions within each
    whole, max_area = [True] * len(areas), MAX_AREA_FRACTION * basins.size
    for first, second, level in merges:
        for region in (first, second):
            own = math.log((level + 2) / (formed[region] + 2)) * areas[region] ** _SIZE_POWER
            whole[region] = (own >= worth[region] or region < leaves) and areas[region] <= max_area
            worth[region] = max(own, 0) if whole[region] else worth[region]
        areas.append(areas[first] + areas[second])
        # Taking in a speck hardly makes a region a new one.
        lesser, greater = sorted((first, second), key=areas.__getitem__)
        novelty = min(3 * areas[lesser] / areas[-1], 1)
        formed.append(formed[greater] + novelty * (level - formed[greater]))
        worth.append(worth[first] + worth[second])
        whole.append(False)
    chosen = np.zeros(len(areas), np.intp)
    for parent, (first, second, _) in reversed(list(enumerate(merges, leaves))):
        for region in (first, second):
            chosen[region] = chosen[parent] or (region if whole[region] else 0)
    renumbered: Labels = np.unique(chosen, return_inverse=True)[1][basins]  # the root keeps 0
    return renumbered


def watershed(levels: Strength) -> Labels:
    """Number each pixel, from 1, by the minimum that it drains to. A plateau drains by its nearest way down.

    OpenCV's floods by differences of colour instead, and finds a third fewer objects in photographs.
    """
    from scipy import ndimage

    padded = np.pad(levels, 1, constant_values=np.inf)
    level, steps = padded.ravel(), np.array([-padded.shape[1], -1, 1, padded.shape[1]])
    inner = np.flatnonzero(level < np.inf)
    lowest = inner + steps[level[inner[:, None] + steps].argmin(axis=1)]
    drains = level[lowest] < level[inner]
    target, front = np.arange(level.size), inner[drains]
    target[front] = lowest[drains]
    stuck = np.zeros(level.size, bool)
    stuck[inner[~drains]] = True
    while front.size:
        reached = []
        for step in steps:
            outlets = front[stuck[front + step] & (level[front + step] == level[front])]
            target[outlets + step], stuck[outlets + step] = outlets, False
            reached.append(outlets + step)
        front = np.concatenate(reached)
    while ((further := target[target]) != target).any():
        target = further
    minima = ndimage.label(stuck.reshape(padded.shape))[0].ravel()
    return np.asarray(minima[target[inner]].reshape(levels.shape), np.intp)


def _merges(basins: Labels, strength: Strength) -> list[tuple[int, int, float]]:
    """Each merge's two regions and their border's mean strength. The result takes the next free number."""
    count = int(basins.max()) + 1
    edges = borders(basins, strength)
    both, places, lengths = np.unique(edges.inside * count + edges.outside, return_inverse=True, return_counts=True)
    sides: list[dict[int, tuple[float, int]]] = [{} for _ in range(count)]
    queue = []
    for key, total, length in zip(
        both.tolist(), np.bincount(places, edges.values).tolist(), lengths.tolist(), strict=True
    ):
        first, second = divmod(key, count)
        sides[first][second] = total, length
        if first < second:
            queue.append((total / length, first, second))
    heapq.heapify(queue)
    # The region with more neighbours keeps its slot, so that a merge costs only the other's.
    numbers = list(range(count))
    merges: list[tuple[int, int, float]] = []
    while queue:
        level, first, second = heapq.heappop(queue)
        border = sides[first].get(second)
        if border is None or border[0] / border[1] != level:
            continue
        kept, gone = (first, second) if len(sides[first]) >= len(sides[second]) else (second, first)
        del sides[kept][gone], sides[gone][kept]
        while sides[gone]:
            other, (total, length) = sides[gone].popitem()
            del sides[other][gone]
            shared_total, shared_length = sides[kept].get(other, (0, 0))
            sides[kept][other] = sides[other][kept] = border = total + shared_total, length + shared_length
            heapq.heappush(queue, (border[0] / border[1], kept, other))
        merges.append((numbers[kept], numbers[gone], level))
        numbers[kept] = count + len(merges) - 1
    return merges
