"""Removing an object, by filling its place with patches from around it.

The method is that of Wexler, Shechtman and Irani (2007): from coarse to fine, each patch over the hole is matched to
one outside it, and each pixel becomes the mean of the matches that cover it. Matches are found by PatchMatch (Barnes
et al. 2009), and compare texture as well as colour (Newson et al. 2014). Nothing here knows what things are, so a fill
cannot invent what the object hid.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.region import Mask, bounds, widened
from ..reading.pictures import Pixels

Planes = NDArray[np.float32]
Places = NDArray[np.intp]

MAX_DISAGREEMENT = 15

_TRIES = 4
_MAX_LIGHTING_STEP = 20
_RADIUS = 3  # of a patch
_COARSEST_DEPTH_PX = 4  # the hole is halved until no pixel lies deeper in it, so that a patch sees across
_ROUNDS = 6
_MAX_SEARCHED = 30_000  # patches; finer levels keep the matches of the coarser
_TEXTURE_WEIGHT = 3


@dataclass(frozen=True)
class Fill:
    """`disagreement` is how far other tries came out from this one, in levels, over the worst tenth of the hole.

    Where the surroundings settle what belongs in the hole, all tries find it. Where they do not, each makes something
    up, and that is what shows.
    """

    pixels: Pixels
    disagreement: float

    @property
    def may_show(self) -> bool:
        return self.disagreement > MAX_DISAGREEMENT


def fill(pixels: Pixels, hole: Mask, seed: int = 0) -> Fill:
    """A copy that differs only in the hole: of a few tries, the one whose patches are most like real ones."""
    import cv2

    rng = np.random.default_rng(seed)
    reach_px = 60 + round(1.5 * math.sqrt(hole.sum()))
    window = widened(bounds(hole), reach_px)
    hole = np.ascontiguousarray(hole[window])
    planes = _with_texture(pixels[window], hole)
    tries = sorted((_try(planes, hole, rng) for _ in range(_TRIES)), key=lambda each: each[0])
    best, *others = (made for _, made in tries)
    gaps = np.mean([np.abs(cv2.blur(best - other, (5, 5))[hole]).max(axis=1) for other in others], axis=0)
    out = pixels.copy()
    out[window][hole] = np.rint(best[hole]).clip(0, 255)
    return Fill(out, float(np.percentile(gaps, 90)))


def _try(planes: Planes, hole: Mask, rng: np.random.Generator) -> tuple[float, Planes]:
    """How unlike real patches a fill is, and its RGB."""
    import cv2

    levels = [_Level(planes, hole)]
    if not levels[0].sources.size:
        raise UserError("Too little of the picture is left to fill the object's place from. Select less.")
    while levels[-1].depth_px > _COARSEST_DEPTH_PX and (coarser := levels[-1].halved()).sources.size > 50:
        levels.append(coarser)
    coarsest = levels[-1]
    coarsest.planes[:] = _membrane(coarsest.planes, ~coarsest.hole)
    coarsest.matches = rng.choice(coarsest.sources, coarsest.targets.size)
    mismatch = coarsest.refine(rng, 2 * _ROUNDS)
    for coarse, fine in zip(levels[::-1], levels[-2::-1], strict=False):
        fine.inherit(coarse, rng)
        if fine.targets.size <= _MAX_SEARCHED:
            mismatch = fine.refine(rng, _ROUNDS if fine is not levels[0] else _ROUNDS // 2)
    finest = levels[0]
    # A mean of many patches has lost the picture's grain, so the last vote is among few.
    made = finest.voted(1)[..., :3]
    rim = cv2.dilate(finest.hole.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & ~finest.hole
    # A small step at the seam is lighting, and is spread over the fill. A large one is an edge, and would be a smear.
    made += _membrane((planes[..., :3] - made).clip(-_MAX_LIGHTING_STEP, _MAX_LIGHTING_STEP), rim)
    return mismatch, np.where(hole[..., None], made, planes[..., :3])


def _with_texture(pixels: Pixels, hole: Mask) -> Planes:
    """RGB, and the mean size of the steps across and down nearby. Nothing of the object is in them."""
    import cv2

    colours = _membrane(pixels.astype(np.float32), ~hole)
    steps = np.abs(np.stack(np.gradient(colours.mean(axis=2)), axis=-1))
    texture = _membrane(np.asarray(cv2.blur(steps, (5, 5)), np.float32), ~hole)
    return np.dstack([colours, _TEXTURE_WEIGHT * texture])


def _membrane(values: Planes, known: Mask) -> Planes:
    """The values where they are known, and a smooth surface between them elsewhere."""
    import cv2

    if known.all() or not known.any():
        return values
    weight = known[..., None].astype(np.float32)
    share = _halved(weight)
    coarse = _membrane(_halved(values * weight) / (share + 1e-9), share[..., 0] > 0)
    smooth = cv2.resize(coarse, None, fx=2, fy=2)[: known.shape[0], : known.shape[1]]
    for _ in range(6):
        smooth[known] = values[known]
        smooth = cv2.blur(smooth, (3, 3))
    smooth[known] = values[known]
    return np.asarray(smooth, np.float32)


def _halved(planes: Planes) -> Planes:
    even = np.pad(planes, [(0, planes.shape[0] % 2), (0, planes.shape[1] % 2), (0, 0)], mode="edge")
    return np.asarray((even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4, np.float32)


class _Level:
    """One scale. Places are flat indices of patches' centres, in planes padded so that every patch is whole."""

    def __init__(self, planes: Planes, hole: Mask) -> None:
        import cv2

        self._padded = np.pad(planes, [(_RADIUS, _RADIUS)] * 2 + [(0, 0)], mode="edge")
        self.planes, self.hole = self._padded[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS], hole
        self.depth_px = float(cv2.distanceTransform(hole.view(np.uint8), cv2.DIST_L2, 3).max())
        self._width, self._flat = self._padded.shape[1], self._padded.reshape(-1, planes.shape[2])
        touching = cv2.dilate(hole.view(np.uint8), np.ones((2 * _RADIUS + 1,) * 2, np.uint8)).view(bool)
        usable = np.pad(~touching, _RADIUS)
        usable[: 2 * _RADIUS] = usable[-2 * _RADIUS :] = usable[:, : 2 * _RADIUS] = usable[:, -2 * _RADIUS :] = False
        self._usable, self._unknown = usable.ravel(), np.pad(hole, _RADIUS, mode="edge").ravel()
        self.sources, self.targets = np.flatnonzero(usable), np.flatnonzero(np.pad(touching, _RADIUS))
        self.matches: Places = self.targets
        self._trust = np.ones(self.targets.size, np.float32)

    def halved(self) -> "_Level":
        return _Level(_halved(self.planes), _halved(self.hole[..., None].astype(np.float32))[..., 0] > 0)

    def inherit(self, coarse: "_Level", rng: np.random.Generator) -> None:
        rows, columns = ((each - _RADIUS) // 2 + _RADIUS for each in np.divmod(self.targets, self._width))
        parents = rows * coarse._width + columns
        down, across = np.divmod(coarse._match_map()[parents], coarse._width)
        moved = self.targets + 2 * ((down - rows) * self._width + across - columns)
        self.matches = self._or_else(moved, rng.choice(self.sources, moved.size))
        self._repaint()

    def refine(self, rng: np.random.Generator, rounds: int) -> float:
        """Match and repaint in turn. Returns the mean squared difference between the patches and their matches."""
        offsets = self._offsets(_RADIUS)
        for _ in range(rounds):
            covered = self.targets[:, None] + offsets
            # What is known counts for more than what was guessed.
            weights = np.where(self._unknown[covered], np.float32(0.4), np.float32(1))
            weights = np.repeat(weights / weights.sum(axis=1, keepdims=True), self._flat.shape[1], axis=1)
            wanted = self._flat.take(covered, axis=0).reshape(weights.shape)
            costs = np.full(self.targets.size, np.inf, np.float32)
            for proposal in self._proposals(rng):
                at = np.flatnonzero(np.isinf(costs) | (proposal != self.matches))
                gaps = self._flat.take(proposal[at, None] + offsets, axis=0).reshape(-1, weights.shape[1])
                gaps -= wanted[at]
                cost = np.einsum("ij,ij,ij->i", gaps, gaps, weights[at])
                better = cost < costs[at]
                self.matches[at[better]], costs[at[better]] = proposal[at[better]], cost[better]
            self._trust = np.exp(-costs / (2 * np.percentile(costs, 75) + 1)) + np.float32(1e-6)
            self._repaint()
        return float(costs.mean())

    def voted(self, radius: int) -> Planes:
        """The planes as the middles of the matches, out to this radius, paint them."""
        sums, votes = np.zeros_like(self._flat), np.zeros(len(self._flat), np.float32)
        for offset in self._offsets(radius):
            sums[self.targets + offset] += self._trust[:, None] * self._flat[self.matches + offset]
            votes[self.targets + offset] += self._trust
        means = (sums / np.maximum(votes, 1e-12)[:, None]).reshape(self._padded.shape)
        return np.asarray(means[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS], np.float32)

    def _repaint(self) -> None:
        self.planes[self.hole] = self.voted(_RADIUS)[self.hole]
        self._padded[:] = np.pad(self.planes, [(_RADIUS, _RADIUS)] * 2 + [(0, 0)], mode="edge")

    def _proposals(self, rng: np.random.Generator) -> Iterator[Places]:
        """The present matches, those that continue a neighbour's, and random ones ever nearer."""
        yield self.matches.copy()
        for step in (4, 1):
            for shift in (step, -step, step * self._width, -step * self._width):
                yield self._or_else(self._match_map().take(self.targets + shift, mode="clip") - shift, self.matches)
        yield rng.choice(self.sources, self.targets.size)
        for around, reach in ((self.targets, 24), (self.matches, 16), (self.matches, 4), (self.matches, 1)):
            down, across = rng.integers(-reach, reach + 1, (2, self.targets.size))
            yield self._or_else(around + down * self._width + across, self.matches)

    def _or_else(self, places: Places, others: Places) -> Places:
        return np.where(self._usable.take(places, mode="clip"), places, others)

    def _match_map(self) -> Places:
        matched = np.arange(len(self._flat))
        matched[self.targets] = self.matches
        return matched

    def _offsets(self, radius: int) -> Places:
        steps = np.arange(-radius, radius + 1)
        return np.asarray(np.add.outer(steps * self._width, steps).ravel())
