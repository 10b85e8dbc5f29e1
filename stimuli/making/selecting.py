"""Selecting the object that a user points at.

A drawing's objects are known exactly, from its structure or its flat colours. A photograph's come from a segmentation
model.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import UserError
from ...model.region import Mask
from . import sam
from .objects import MAX_AREA_FRACTION, Coverage, Scene, SceneObject
from .objects_bitmap import BitmapScene, coverage_within
from .sam_files import FOLDER_VARIABLE, embedding_of, load_sam

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom

MAX_POINTS = 50
RIM = 2.3 / 1024  # of the longer side: the model's outline runs inside the pixels that an object's edge blurs into

_AS_GOOD = 0.05  # in expected overlap
_SPECK = 0.05  # of the largest part
_MISSED_BY_PX = 6  # on the map: a point on an outline means the object inside it
_FLAT_SHARE = 0.6
_IN_BOX_SHARE = 0.9
_NOT_FOUND = "No object was found there. Point well inside one, or give a box or a mask."


@dataclass(frozen=True)
class Prompt:
    """Points in the object, points `outside` it, and a box around it, in pixels from the top left."""

    points: Sequence[Point] = ()
    outside: Sequence[Point] = ()
    box: Box | None = None

    def check(self, width: int, height: int) -> None:
        if not (self.points or self.box):
            raise UserError("Give a point in the object, or a box around it.")
        if len(self.points) + len(self.outside) > MAX_POINTS:
            raise UserError(f"An object is chosen by at most {MAX_POINTS} points. Give fewer, or a mask.")
        for x, y in (*self.points, *self.outside):
            if not (0 <= x < width and 0 <= y < height):
                raise UserError(f"The point {x:g}, {y:g} is outside the picture of {width}×{height}. Give one inside.")
        if self.box and not (0 <= self.box[0] < self.box[2] <= width and 0 <= self.box[1] < self.box[3] <= height):
            raise UserError(f"A box is its left, top, right and bottom, within the picture of {width}×{height}.")


@dataclass(frozen=True)
class Selection:
    """`mask` has every pixel that the object has a part in, and `coverage` how large a part."""

    mask: Mask
    coverage: Coverage


class Selector:
    """`notes` gathers what the user should know of how objects were found."""

    def __init__(self, scene: Scene, model_folder: Path | None = None) -> None:
        self.scene = scene
        self.notes: list[str] = []
        self._folder = model_folder
        self._latest: tuple[Prompt, sam.Floats] | None = None  # so that each later click decodes once
        self._height, self._width, _ = scene.pixels.shape

    def prepare(self) -> None:
        """Do now the slow work that the first selection would."""
        if self._is_drawing(Prompt()) or not self._encoded:
            _ = self._objects

    def select(self, prompt: Prompt, *, whole: bool = False) -> Selection:
        """In a drawing an object is what has one paint, unless it is wanted `whole`, as it is for removing it."""
        prompt.check(self._width, self._height)
        if (whole or not self._is_drawing(prompt)) and self._encoded:
            core = self._by_model(prompt)
            mask = grown(core)
            return Selection(mask, coverage_within(self.scene.pixels, mask, core))
        coverage = self._by_colour(prompt)
        return Selection(coverage > 0, coverage)

    @cached_property
    def _encoded(self) -> tuple[sam.Sam, sam.Floats] | None:
        try:
            model = load_sam(self._folder)
        except UserError as error:
            if self._folder:
                raise
            self.notes.append(
                f"{error} The object was found by its colours alone, which often takes too much or too little. "
                f"Go online once, or name a folder with that model in {FOLDER_VARIABLE}."
            )
            return None
        return model, embedding_of(self.scene.pixels, model)

    @cached_property
    def _objects(self) -> list[SceneObject]:
        return self.scene.objects()

    @cached_property
    def _flat(self) -> Mask:
        pixels = self.scene.pixels
        return np.asarray((pixels == np.roll(pixels, 1, axis=1)).all(axis=2))

    def _is_drawing(self, prompt: Prompt) -> bool:
        """Whether colours are flat, also where the user points: a photograph on white paper is mostly flat too."""
        if not isinstance(self.scene, BitmapScene):
            return True
        boxes = [(0, 0, self._width, self._height), *((x - 8, y - 8, x + 8, y + 8) for x, y in prompt.points)]
        return all(self._flat[_window(box)].mean() >= _FLAT_SHARE for box in (*boxes, prompt.box) if box)

    def _by_model(self, prompt: Prompt) -> Mask:
        """The box, or else the first point, says which thing is meant. Further points refine that reading."""
        first = Prompt(box=prompt.box) if prompt.box else Prompt(prompt.points[:1])
        if self._latest is None or self._latest[0] != first:
            self._latest = first, self._first_reading(first)
        logits = self._latest[1]
        if len(prompt.points) + len(prompt.outside) + bool(prompt.box) > 1:
            logits = self._decoded(prompt, logits)[0][0]
        if not (mask := self._enlarged(logits)).any():
            raise UserError(_NOT_FOUND)
        return _without_specks(mask, _pixels_of(prompt.points))

    def _first_reading(self, prompt: Prompt) -> sam.Floats:
        """The largest that the model is about as sure of as of any: the whole thing, but not its background."""
        logits, expected = self._decoded(prompt)
        masks, (x, y) = list(map(self._enlarged, logits)), _pixels_of(prompt.points).T
        areas = [np.count_nonzero(mask) for mask in masks]
        merits = [
            (area > 0, bool(mask[y, x].all()), area <= MAX_AREA_FRACTION * mask.size)
            for mask, area in zip(masks, areas, strict=True)
        ]
        best = [at for at, merit in enumerate(merits) if merit == max(merits)]
        chosen = max((at for at in best if expected[at] >= expected[best].max() - _AS_GOOD), key=areas.__getitem__)
        return np.asarray(logits[chosen])

    def _decoded(self, prompt: Prompt, earlier: sam.Floats | None = None) -> tuple[sam.Floats, sam.Floats]:
        assert self._encoded
        model, embedding = self._encoded
        points = [*prompt.points, *prompt.outside]
        kinds = [sam.INSIDE] * len(prompt.points) + [sam.OUTSIDE] * len(prompt.outside)
        if prompt.box:
            points, kinds = [*points, prompt.box[:2], prompt.box[2:]], [*kinds, sam.TOP_LEFT, sam.BOTTOM_RIGHT]
        shares = (np.array(points, np.float32) + 0.5) / max(self._width, self._height)
        return model.decode(embedding, shares, kinds, earlier)

    def _enlarged(self, logits: sam.Floats) -> Mask:
        import cv2

        side = max(self._width, self._height)
        return np.asarray(cv2.resize(logits, (side, side))[: self._height, : self._width] > 0)

    def _by_colour(self, prompt: Prompt) -> Coverage:
        chosen = {self._at(*point) for point in prompt.points}
        if prompt.box:
            inside = np.zeros((self._height, self._width), bool)
            inside[_window(prompt.box)] = True
            chosen |= {each for each in self._objects if self._share_in(each, prompt.box) >= _IN_BOX_SHARE}
        chosen -= {self._at(*point) for point in prompt.outside}
        coverage = np.zeros((self._height, self._width), np.uint8)
        for each in filter(None, chosen):
            np.maximum(coverage, self.scene.coverage(each), out=coverage)
        if prompt.box:
            coverage *= inside
        if not coverage.any():
            raise UserError(_NOT_FOUND)
        return coverage

    def _share_in(self, target: SceneObject, box: Box) -> float:
        region = target.region
        rows, columns = np.nonzero(region.crop)
        x = (columns + region.left + 0.5) * self._width / region.width
        y = (rows + region.top + 0.5) * self._height / region.height
        return float(np.mean((box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3])))

    def _at(self, x: float, y: float) -> SceneObject | None:
        def distance(each: SceneObject) -> float:
            region = each.region
            across, down = (x + 0.5) * region.width / self._width, (y + 0.5) * region.height / self._height
            away = region.distance_px(across - 0.5, down - 0.5)
            return away if each.solid else away + _MISSED_BY_PX / 2

        nearest = min(self._objects, key=distance, default=None)
        return nearest if nearest and distance(nearest) <= _MISSED_BY_PX else None


def grown(mask: Mask) -> Mask:
    """With a rim of the width by which edges blur."""
    import cv2

    radius_px = max(RIM * max(mask.shape), 1.5)
    steps = np.arange(-int(radius_px), int(radius_px) + 1)
    disc = np.hypot(*np.meshgrid(steps, steps)) <= radius_px
    return np.asarray(cv2.dilate(mask.astype(np.uint8), disc.astype(np.uint8)) > 0)


def _pixels_of(points: Sequence[Point]) -> NDArray[np.intp]:
    return np.array(points, np.intp).reshape(-1, 2)


def _window(box: Box) -> tuple[slice, slice]:
    left, top, right, bottom = box
    return slice(max(int(top), 0), math.ceil(bottom)), slice(max(int(left), 0), math.ceil(right))


def _without_specks(mask: Mask, pointed_at: NDArray[np.intp]) -> Mask:
    """The model scatters a few cells over like things elsewhere, and each would be a second change."""
    import cv2

    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    kept = areas >= _SPECK * areas[1:].max()
    kept[parts[pointed_at[:, 1], pointed_at[:, 0]]] = True
    kept[0] = False
    return np.asarray(kept[parts])
