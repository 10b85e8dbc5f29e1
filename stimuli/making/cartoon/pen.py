"""The pen that things are drawn with.

A thing stands on the origin, faces right and is about 100 units high, with y upwards. Outlines are written like SVG
paths, with the absolute commands M, L, Q, C and Z. Points are complex numbers.
"""

import cmath
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from random import Random

from .paints import BRIGHT, INK, SKIN, WHITE, nudge

Outline = Sequence[tuple[str, tuple[complex, ...]]]
Thing = Callable[["Pen"], None]

_POINTS_PER_COMMAND = {"M": 1, "L": 1, "Q": 2, "C": 3}
_QUARTER_CIRCLE = 0.5523  # how far a cubic's handles reach


@dataclass(frozen=True, slots=True)
class Mark:
    """A filled shape or, given a `width`, a stroke. Width 0 is as thin as the ink line."""

    outline: Outline
    colour: str
    width: float | None = None
    inked: bool = True
    shaded: bool = False
    opacity: float = 1
    fade_to: str | None = None
    convex: bool = False
    fixed: bool = False  # never recoloured: skin would look wrong, and a backdrop is no object


@lru_cache(maxsize=2048)
def _parse(path: str) -> Outline:
    outline: list[tuple[str, tuple[complex, ...]]] = []
    for command, text in re.findall(r"([MLQCZ])([^MLQCZ]*)", path):
        numbers = [float(number) for number in text.split()]
        points = [complex(x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
        if command == "Z":
            outline.append(("Z", ()))
            continue
        step = _POINTS_PER_COMMAND[command]
        for at in range(0, len(points), step):
            outline.append(("L" if command == "M" and at else command, tuple(points[at : at + step])))
    return outline


class Pen:
    """Collects the marks of one thing."""

    def __init__(self, rng: Random, leaves: Sequence[str]) -> None:
        self.rng = rng
        self.leaves = leaves
        self.marks: list[Mark] = []
        self._skins: set[str] = set()
        self._origin, self._turn = 0j, 1 + 0j

    def paint(self, palette: Sequence[str] = BRIGHT) -> str:
        """A colour of the palette, freshly mixed and so never quite the same."""
        return nudge(self.rng.choice(palette), self.between(-0.012, 0.012), self.between(-0.03, 0.03))

    def paints(self, count: int, palette: Sequence[str] = BRIGHT) -> list[str]:
        return [self.paint([colour]) for colour in self.rng.sample(palette, count)]

    def skin(self) -> str:
        colour = self.paint(SKIN)
        self._skins.add(colour)
        return colour

    def between(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def chance(self, probability: float = 0.5) -> bool:
        return self.rng.random() < probability

    @contextmanager
    def at(self, x: float, y: float, scale: float = 1, turn_deg: float = 0) -> Iterator[None]:
        """Draw with the origin moved."""
        before = self._origin, self._turn
        self._origin += complex(x, y) * self._turn
        self._turn *= cmath.rect(scale, math.radians(turn_deg))
        yield
        self._origin, self._turn = before

    def _placed(self, outline: str | Outline) -> Outline:
        steps = _parse(outline) if isinstance(outline, str) else outline
        return [(command, tuple(self._origin + p * self._turn for p in points)) for command, points in steps]

    def shape(self, outline: str | Outline, colour: str, *, shaded: bool = True, convex: bool = False) -> None:
        """A solid shape with an ink line around it."""
        self.marks.append(
            Mark(self._placed(outline), colour, shaded=shaded, convex=convex, fixed=colour in self._skins)
        )

    def wash(self, outline: str | Outline, colour: str, opacity: float = 1, *, fade_to: str | None = None) -> None:
        """Colour without an ink line, perhaps fading to another towards the bottom."""
        self.marks.append(Mark(self._placed(outline), colour, inked=False, opacity=opacity, fade_to=fade_to))

    def line(self, outline: str | Outline, colour: str = INK, width: float = 0, opacity: float = 1) -> None:
        self.marks.append(Mark(self._placed(outline), colour, width * abs(self._turn), inked=False, opacity=opacity))

    def crease(self, outline: str | Outline) -> None:
        """A faint line: grain, a fold, a joint."""
        self.line(outline, opacity=0.3)

    def limb(self, outline: str | Outline, colour: str, width: float) -> None:
        """A thick stroke with an ink line around it."""
        self.marks.append(Mark(self._placed(outline), colour, width * abs(self._turn), fixed=colour in self._skins))

    def box(self, left: float, bottom: float, right: float, top: float, colour: str, corner: float = 1) -> None:
        self.shape(rectangle(left, bottom, right, top, corner), colour, convex=True)

    def oval(self, x: float, y: float, rx: float, ry: float, colour: str, turn_deg: float = 0) -> None:
        self.shape(ellipse(x, y, rx, ry, turn_deg), colour, convex=True)

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self.oval(x, y, radius, radius, colour)

    def dot(self, x: float, y: float, radius: float, colour: str = INK, opacity: float = 1) -> None:
        self.wash(ellipse(x, y, radius, radius), colour, opacity)

    def eye(self, x: float, y: float, radius: float) -> None:
        self.dot(x, y, radius)
        self.dot(x + radius * 0.3, y + radius * 0.35, radius * 0.36, WHITE)

    def gleam(self, outline: str, width: float = 3) -> None:
        self.line(outline, "#ffffff", width, 0.5)

    def scallops(self, x: float, y: float, rx: float, ry: float, lobes: int = 9) -> Outline:
        """The edge of foliage, wool or smoke."""
        phase = self.between(0, math.tau)
        angles = [phase + math.tau * (lobe + self.between(-0.22, 0.22)) / lobes for lobe in range(lobes)]
        corners = [complex(x + 0.86 * rx * math.cos(a), y + 0.86 * ry * math.sin(a)) for a in angles]
        outline: list[tuple[str, tuple[complex, ...]]] = [("M", (corners[-1],))]
        for start, end in pairwise([corners[-1], *corners]):
            bulge = (end - start) * -0.42j
            outline.append(("C", (start + bulge, end + bulge, end)))
        return [*outline, ("Z", ())]

    def puff(self, x: float, y: float, rx: float, ry: float, colour: str, lobes: int = 9) -> None:
        self.shape(self.scallops(x, y, rx, ry, lobes), colour)


def ellipse(x: float, y: float, rx: float, ry: float, turn_deg: float = 0) -> Outline:
    turn = cmath.rect(1, math.radians(turn_deg))

    def place(point: complex) -> complex:
        return complex(x, y) + complex(point.real * rx, point.imag * ry) * turn

    quarter = (1 + _QUARTER_CIRCLE * 1j, _QUARTER_CIRCLE + 1j, 1j)
    arcs = [("C", tuple(place(point * side) for point in quarter)) for side in (1, 1j, -1, -1j)]
    return [("M", (place(1),)), *arcs, ("Z", ())]


def rectangle(left: float, bottom: float, right: float, top: float, corner: float = 0) -> Outline:
    corners = [complex(left, bottom), complex(right, bottom), complex(right, top), complex(left, top)]
    corner = min(corner, abs(right - left) / 2, abs(top - bottom) / 2)
    outline: list[tuple[str, tuple[complex, ...]]] = []
    for point, heading in zip(corners, (-1j, 1, 1j, -1), strict=True):
        outline.append(("L" if outline else "M", (point - heading * corner,)))
        outline.append(("Q", (point, point + heading * 1j * corner)))
    return [*outline, ("Z", ())]


def star(x: float, y: float, outer: float, inner: float, points: int = 5) -> Outline:
    tips = [
        complex(x, y) + cmath.rect(inner if tip % 2 else outer, math.pi * (0.5 + tip / points))
        for tip in range(2 * points)
    ]
    return [("M", (tips[0],)), *(("L", (tip,)) for tip in tips[1:]), ("Z", ())]


def wave(points: Sequence[complex]) -> Outline:
    """A smooth open curve from the first point to the last, drawn towards those between."""
    bends = [("Q", (point, (point + after) / 2)) for point, after in pairwise(points[1:])]
    return [("M", (points[0],)), *bends, ("L", (points[-1],))]
