"""The objects of an SVG, from its own structure: an object is what one group paints with one paint.

The renderer does the geometry. A *stencil* of the drawing has a blank for every paint: filled with numbers it gives
the map of objects, and filled with white for one and black for the rest it gives that object's exact coverage.
Translucent and blurred shapes are shading, and are left out of it, so what lies under them is recoloured too.
"""

import re
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from ..reading.pictures import Pixels
from .objects import Coverage, SceneObject, edge_shares, join_shades, map_size, objects_on, shrunk
from .svg import SVG, Drawing, link_of
from .svg_styles import Style, styles

_SHAPES = {SVG + tag for tag in ("path", "rect", "circle", "ellipse", "polygon", "polyline", "line", "text", "tspan")}
_CONTAINERS = {SVG + tag for tag in ("svg", "g", "a", "switch", "defs", "symbol", "use")}
_INHERITED = ("fill", "stroke", "fill-opacity", "stroke-opacity", "data-recolour")
_DROPPED = (
    "style",
    "opacity",
    "filter",
    "shape-rendering",
    "mix-blend-mode",
    "marker-start",
    "marker-mid",
    "marker-end",
)
_BLANK = re.compile(r'(?<=(?:fill|roke)=")@(\d+)(?=")')
_SOLID_OPACITY = 0.75
_EDGE_LEVELS = 8
_MIN_EDGE_SHARE = 0.7  # a shape on its own colour would appear, not change

# A number's colour is scrambled, so that a blend of two at a clipped edge is almost never a third.
_SCRAMBLE, _COLOURS = 0x9E3779, 2**24

_GAP = 0.08  # just under the distance at which a study's check calls two parts separate changes
_LAYER_GAP = 0.012  # in a group that is a whole layer, one paint serves unrelated things
_LAYER_SHAPES = 150


class SvgScene:
    transparent = False  # it is drawn on white

    def __init__(self, drawing: Drawing, pixels: Pixels) -> None:
        """`pixels` is the drawing as rendered."""
        self.pixels = pixels
        self._drawing = drawing

    @cached_property
    def _stencil(self) -> "_Stencil":
        return _Stencil(self._drawing)

    def objects(self) -> list[SceneObject]:
        size = map_size(*self.pixels.shape[1::-1])
        markup = self._stencil.filled(size, lambda label: f"#{label * _SCRAMBLE % _COLOURS:06x}")
        colours = self._drawing.rasterise(markup, (0, 0, *size), paper="black", crisp=True).astype(np.int64)
        labels = (colours[..., 0] << 16 | colours[..., 1] << 8 | colours[..., 2]) * pow(_SCRAMBLE, -1, _COLOURS)
        labels %= _COLOURS
        groups, gaps = self._stencil.groups_and_gaps()
        labels[labels >= len(gaps)] = 0
        small = shrunk(self.pixels)
        whole = join_shades(labels, small, np.array(groups))
        clear = edge_shares(whole, _steps(small), np.full(len(gaps), _EDGE_LEVELS)) >= _MIN_EDGE_SHARE
        return objects_on(whole, labels, gaps=np.array(gaps), clear=clear)

    def coverage(self, target: SceneObject) -> Coverage:
        from scipy import ndimage

        height, width, _ = self.pixels.shape
        left, top, right, bottom = box = target.box(width, height, margin=8)
        markup = self._stencil.filled((width, height), lambda label: "#fff" if label in target.labels else "#000")
        painted = self._drawing.rasterise(markup, box, paper="black")[..., 0]
        # The same paint may reach into the box from another object.
        parts, _ = ndimage.label(painted, np.ones((3, 3)))
        own = np.isin(parts, np.unique(parts[target.mask(width, height)[top:bottom, left:right]]))
        coverage = np.zeros((height, width), np.uint8)
        coverage[top:bottom, left:right] = painted * own
        return coverage


class _Stencil:
    def __init__(self, drawing: Drawing) -> None:
        root = deepcopy(drawing.root)
        self._drawing = replace(drawing, root=root)
        self._labels: dict[tuple[Element, str], int] = {}
        self._shapes: Counter[Element] = Counter()
        for element, style in list(styles(root, drawing.name)):
            element.attrib |= style
        self._by_id = {element.get("id"): element for element in root.iter()}
        self._blank(root, root, {"fill": "black"}, 1)

    def groups_and_gaps(self) -> tuple[list[int], list[float]]:
        """For each label from 0: a number for its group, and how far apart its parts may lie."""
        groups = [group for group, _ in self._labels]
        gaps = [_LAYER_GAP if self._shapes[group] > _LAYER_SHAPES else _GAP for group in groups]
        return [0, *map(id, groups)], [0, *gaps]

    def filled(self, size: tuple[int, int], paint: Callable[[int], str]) -> str:
        return _BLANK.sub(lambda blank: paint(int(blank[1])), self._drawing.markup(size))

    def _blank(self, element: Element, group: Element, inherited: Style, opacity: float) -> bool:
        """Replace the paints of an element and all in it. Returns whether anything of it is left to draw."""
        own = {key: value for key in _INHERITED if (value := element.get(key, "inherit")) != "inherit"}
        style = inherited | own
        opacity *= _share(element.get("opacity"))
        if element.tag in _SHAPES and element.get("filter", "none") != "none":
            opacity = 0
        for key in _DROPPED:
            element.attrib.pop(key, None)
        if element.tag in _SHAPES:
            self._shapes[group] += 1
            for part in ("fill", "stroke"):
                paint = style.get(part, "none").strip().lower()
                solid = opacity * _share(style.get(f"{part}-opacity")) * self._paint_opacity(style.get(part, ""))
                if paint in ("none", "transparent") or solid < _SOLID_OPACITY:
                    blank = "none"
                elif style.get("data-recolour") == "no":
                    blank = "@0"
                else:
                    blank = f"@{self._labels.setdefault((group, paint), len(self._labels) + 1)}"
                element.attrib |= {part: blank, f"{part}-opacity": "1"}
        element[:] = [
            child
            for child in element
            if child.tag != SVG + "style"
            and (child.tag not in _SHAPES | _CONTAINERS or self._blank(child, element, style, opacity))
        ]
        if element.tag in _SHAPES:
            return (
                len(element) > 0
                or element.get("fill") != "none"
                or element.get("stroke") != "none"
                or "id" in element.attrib
            )
        return len(element) > 0 or (element.tag == SVG + "use" and opacity >= _SOLID_OPACITY)

    def _paint_opacity(self, paint: str) -> float:
        """The mean opacity of a gradient's stops, which it may take from another gradient."""
        if not (link := re.match(r"""\s*url\(['"]?#([^)'"]+)""", paint)):
            return 1
        name, seen = link[1], set()
        stops: list[Element] = []
        while not stops and name in self._by_id and name not in seen:
            seen.add(name)
            stops, name = self._by_id[name].findall(SVG + "stop"), link_of(self._by_id[name])[1:]
        return fmean(_share(stop.get("stop-opacity")) for stop in stops) if stops else 1


def _steps(small: Pixels) -> NDArray[np.float32]:
    """The greatest difference in any channel between each pixel's opposite neighbours."""
    planes = np.pad(np.moveaxis(small, 2, 0), ((0, 0), (1, 1), (1, 1)), mode="edge").astype(np.int16, order="C")
    across, down = planes[:, 1:-1, 2:] - planes[:, 1:-1, :-2], planes[:, 2:, 1:-1] - planes[:, :-2, 1:-1]
    return np.asarray(np.maximum(np.abs(across), np.abs(down)).max(axis=0), np.float32)


def _share(text: str | None) -> float:
    try:
        return 1 if text is None else float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return 1
