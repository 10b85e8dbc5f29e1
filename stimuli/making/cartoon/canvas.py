"""A scene under construction: a backdrop, and things placed on it in perspective."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from random import Random

from .inking import Inker, Pose
from .paints import INK, LEAF
from .pen import Mark, Outline, Pen, Thing, ellipse

Span = tuple[float, float]
Cast = Sequence[tuple[Thing, float]]  # each thing with its height at the front of the scene

_AREA = 1280 * 800  # scene units, whatever the picture's size and shape
_TRIES = 30


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    bottom: float
    right: float
    top: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.top - self.bottom)

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that lies in the other."""
        across = min(self.right, other.right) - max(self.left, other.left)
        up = min(self.top, other.top) - max(self.bottom, other.bottom)
        return max(across, 0) * max(up, 0) / min(self.area, other.area)


class Canvas:
    """Scene units have y upwards. `busyness`, from 0 to 1, scales how many things are scattered."""

    def __init__(self, rng: Random, aspect: float, busyness: float) -> None:
        self.rng = rng
        self.width, self.height = math.sqrt(_AREA * aspect), math.sqrt(_AREA / aspect)
        self.busyness = busyness
        self.horizon = 0.0
        self.far_scale = 1.0
        self.leaves: Sequence[str] = LEAF
        self.inker = Inker(rng, self.height)
        self._backdrop: list[str] = []
        self._things: list[tuple[float, str]] = []
        self._standing: list[Box] = []
        self._behind: list[Box] = []
        self._kept_clear: list[Box] = []

    def pen(self) -> Pen:
        return Pen(self.rng, self.leaves)

    @contextmanager
    def backdrop(self) -> Iterator[Pen]:
        """Draw in scene units, over the backdrop so far and behind all that stands on the ground."""
        pen = self.pen()
        yield pen
        self._backdrop.append(self.inker.group([replace(mark, fixed=True) for mark in pen.marks], Pose()))

    def keep_clear(self, box: Box) -> None:
        """Nothing is scattered with its feet in here."""
        self._kept_clear.append(box)

    def is_clear(self, box: Box) -> bool:
        return all(box.overlap(clear) < 0.05 for clear in self._kept_clear)

    def chance(self, probability: float = 0.5) -> bool:
        return self.rng.random() < probability

    def count(self, sparse: float, busy: float) -> int:
        """A number between the two, by the scene's busyness, and rounded at random."""
        return int(sparse + (busy - sparse) * self.busyness + self.rng.random())

    def nearness(self, y: float) -> float:
        """How large something standing at `y` looks, against the front of the scene."""
        return 1 + (self.far_scale - 1) * min(y / self.horizon, 1) if self.horizon else 1

    def put(self, thing: Thing, x: float, y: float, height: float, *, behind: bool = False, haze: float = 0) -> Box:
        """Place a thing exactly; `behind` makes it part of the backdrop."""
        marks, extent = self._sketch(thing)
        return self._add(marks, extent, self._pose(x, y, height / 100, haze), behind=behind, shadow=not behind)

    def scatter(
        self,
        cast: Cast,
        count: int,
        ys: Span,
        xs: Span | None = None,
        *,
        overlap: float = 0.3,
        shadow: bool = True,
        aloft: bool = False,
        haze: float = 0,
    ) -> None:
        """Place up to `count` things where there is room, using every kind before any comes again.

        Things `aloft` (in the sky, on a wall) are part of the backdrop, and have no perspective.
        """
        kinds = self.rng.sample(cast, len(cast))
        for index in range(count):
            thing, height = kinds[index % len(kinds)]
            marks, extent = self._sketch(thing)
            for _ in range(_TRIES):
                x, y = self.rng.uniform(*(xs or (0.02 * self.width, 0.98 * self.width))), self.rng.uniform(*ys)
                scale = height / 100 * self.rng.uniform(0.88, 1.12) * (1 if aloft else self.nearness(y))
                pose = self._pose(x, y, scale, haze)
                if self._has_room(_box_in_scene(extent, pose), overlap, aloft):
                    self._add(marks, extent, pose, behind=aloft, shadow=shadow and not aloft)
                    break

    def _pose(self, x: float, y: float, scale: float, haze: float) -> Pose:
        return Pose(x, y, scale, mirrored=self.chance(), wobble=self.rng.uniform(0.7, 1.5), haze=haze)

    def _sketch(self, thing: Thing) -> tuple[list[Mark], Box]:
        pen = self.pen()
        thing(pen)
        points = [point for mark in pen.marks for point in _points_on(mark.outline)]
        xs, ys = [point.real for point in points], [point.imag for point in points]
        return pen.marks, Box(min(xs), min(ys), max(xs), max(ys))

    def _has_room(self, box: Box, overlap: float, aloft: bool) -> bool:
        if box.overlap(Box(0, -self.height, self.width, self.height + 20)) < 0.8:
            return False
        if aloft:
            return all(box.overlap(other) <= overlap for other in self._standing + self._behind)
        feet = Box(box.left, box.bottom, box.right, box.bottom + 6)
        return self.is_clear(feet) and not any(self._clash(box, other, overlap) for other in self._standing)

    def _clash(self, first: Box, second: Box, overlap: float) -> bool:
        near, far = (first, second) if first.bottom < second.bottom else (second, first)
        if near.right < far.left or far.right < near.left:
            return False
        in_each_other = far.bottom - near.bottom < 22 * self.nearness(near.bottom)
        perched = -0.3 * (near.top - near.bottom) < far.bottom - near.top < 12 and far.area < 3 * near.area
        hidden = near.overlap(far) > overlap and near.area > 0.25 * far.area
        return in_each_other or perched or hidden

    def _add(self, marks: list[Mark], extent: Box, pose: Pose, *, behind: bool, shadow: bool) -> Box:
        if shadow:
            feet = [p[-1].real for mark in marks for _, p in mark.outline if p and p[-1].imag < 22]
            reach = max((max(feet) - min(feet)) * 0.6, (extent.right - extent.left) * 0.36)
            patch = ellipse((max(feet) + min(feet)) / 2, 0, reach, min(reach * 0.17, 9))
            marks = [Mark(patch, INK, inked=False, opacity=0.16), *marks]
        group = self.inker.group(marks, pose)
        if behind:
            self._backdrop.append(group)
        else:
            self._things.append((pose.y, group))
        box = _box_in_scene(extent, pose)
        (self._behind if behind else self._standing).append(box)
        return box

    def svg(self) -> str:
        far_to_near = [group for _, group in sorted(self._things, key=lambda thing: -thing[0])]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {self.width:.2f} {self.height:.2f}" '
            f'stroke-linecap="round" stroke-linejoin="round">{"".join(self._backdrop + far_to_near)}</svg>'
        )


def _points_on(outline: Outline) -> Iterator[complex]:
    """The ends and middles of an outline's steps: enough to know its extent."""
    last = 0j
    for command, points in outline:
        if command in "QC":
            yield (last + points[-1] + sum(points[:-1]) * (2 if command == "Q" else 3)) / (4 if command == "Q" else 8)
        if points:
            last = points[-1]
            yield last


def _box_in_scene(extent: Box, pose: Pose) -> Box:
    left, right = (-extent.right, -extent.left) if pose.mirrored else (extent.left, extent.right)
    x, y, scale = pose.x, pose.y, pose.scale
    return Box(x + left * scale, y + extent.bottom * scale, x + right * scale, y + extent.top * scale)
