"""From a pen's marks to SVG: the unsteady hand, the ink line and the shading."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from .paints import INK, SHADE, mix
from .pen import Mark, Outline

_POINT = re.compile(r"[-\d.]+ [-\d.]+ ")
_MAX_SHADED_HAZE = 0.25
_MIN_SHADED_SIZE = 11  # scene units; on anything smaller the ink line would hide the shade


@dataclass(frozen=True, slots=True)
class Pose:
    """Where a thing's origin is in the scene (y upwards), and how it is drawn there."""

    x: float = 0
    y: float = 0
    scale: float = 1
    mirrored: bool = False
    wobble: float = 0
    haze: float = 0


class Inker:
    """Draws all things of a scene in one style and one light."""

    def __init__(self, rng: Random, height: float) -> None:
        self._rng = rng
        self._height = height
        self._line_width = rng.uniform(1.7, 2.5)
        self._line_darkness = rng.uniform(0.6, 0.85)
        self._light_from = rng.choice((-1, 1))
        self._ids = 0
        self.air = "#dcecf4"

    def group(self, marks: Sequence[Mark], pose: Pose) -> str:
        phases = self._rng.uniform(0, math.tau), self._rng.uniform(0, math.tau)
        line_width = self._line_width * min(1.0, 0.5 + 0.45 * pose.scale)
        elements = (element for mark in marks for element in self._elements(mark, pose, phases, line_width))
        return f"<g>{''.join(elements)}</g>"

    def _trace(self, outline: Outline, pose: Pose, phases: tuple[float, float]) -> tuple[str, list[complex]]:
        """Path data, and its points. One smooth warp bends the whole thing, so that its parts stay joined."""
        across = -pose.scale if pose.mirrored else pose.scale
        words, traced = [], []
        last = 0j
        for command, points in outline:
            if command == "L" and pose.wobble and abs(points[0] - last) > 20:
                command, points = "Q", ((last + points[0]) / 2, points[0])
            words.append(command)
            for last in points:
                x = last.real + pose.wobble * math.sin(last.imag / 21 + last.real / 47 + phases[0])
                y = last.imag + pose.wobble * 0.7 * math.sin(last.real / 24 + phases[1])
                point = complex(pose.x + x * across, self._height - pose.y - y * pose.scale)
                traced.append(point)
                words.append(_svg_point(point))
        return "".join(words), traced

    def _elements(self, mark: Mark, pose: Pose, phases: tuple[float, float], line_width: float) -> Iterator[str]:
        path, points = self._trace(mark.outline, pose, phases)
        colour = mix(mark.colour, self.air, pose.haze)
        ink = mix(mix(mark.colour, INK, self._line_darkness), self.air, 1.12 * pose.haze)
        # An element's own `opacity` would cost the renderer a layer.
        attributes = f' {"fill" if mark.width is None else "stroke"}-opacity="{mark.opacity}"' * (mark.opacity < 1)
        attributes += ' data-recolour="no"' * mark.fixed
        if mark.width is not None:
            width = mark.width * pose.scale or line_width * 0.8
            if mark.inked:
                yield f'<path d="{path}" fill="none" {_stroke(ink, width + 2 * line_width)} data-recolour="no"/>'
            yield f'<path d="{path}" fill="none" {_stroke(colour, width)}{attributes}/>'
            return
        if mark.fade_to:
            self._ids += 1
            yield (
                f'<linearGradient id="i{self._ids}" x2="0" y2="1"><stop stop-color="{colour}"/>'
                f'<stop offset="1" stop-color="{mark.fade_to}"/></linearGradient>'
            )
            colour = f"url(#i{self._ids})"
        outline = _stroke(ink, line_width) if mark.inked else ""
        yield f'<path d="{path}" fill="{colour}" {outline}{attributes}/>'
        if mark.shaded and pose.haze < _MAX_SHADED_HAZE:
            yield self._shading(path, points, convex=mark.convex)

    def _shading(self, path: str, points: list[complex], *, convex: bool) -> str:
        """A crescent on the side away from the light: what the shape does not cover when moved towards it."""
        xs, ys = [point.real for point in points], [point.imag for point in points]
        size = min(max(xs) - min(xs), max(ys) - min(ys))
        if size < _MIN_SHADED_SIZE:
            return ""
        depth = min(0.15 * size, 13)
        shift = depth * complex(0.8 * self._light_from, -1)
        shade = f'fill-rule="evenodd" fill="{SHADE}" fill-opacity=".16"'
        if convex:
            # Clipping is most of the renderer's work, and a convex shape shrunk towards its own edge needs none.
            lit = max(points, key=lambda point: (point / shift).real)
            across, down = 1 - abs(shift.real) / (max(xs) - min(xs)), 1 - depth / (max(ys) - min(ys))
            shrunk = (lit + complex((point - lit).real * across, (point - lit).imag * down) for point in points)
            return f'<path d="{path}{_POINT.sub(lambda _: _svg_point(next(shrunk)), path)}" {shade}/>'
        left, top, right, bottom = min(xs) - depth, min(ys) - depth, max(xs) + depth, max(ys) + depth
        self._ids += 1
        return (
            f'<clipPath id="i{self._ids}"><path d="{path}"/></clipPath><g clip-path="url(#i{self._ids})">'
            f'<path d="M{left:.0f} {top:.0f}H{right:.0f}V{bottom:.0f}H{left:.0f}Z{path}" {shade} '
            f'transform="translate({_svg_point(shift)})"/></g>'
        )


def _svg_point(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f} "


def _stroke(colour: str, width: float) -> str:
    return f'stroke="{colour}" stroke-width="{width:.1f}"'
