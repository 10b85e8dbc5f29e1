"""Reading and rendering an SVG, which may use nothing outside itself.

The renderer would open any file that an SVG names. So it never sees the user's text: only a tree that was parsed and
checked here, and written out again without its DTD.
"""

import base64
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...errors import UserError
from ...protocol.messages import MAX_SIDE_PX
from ..reading.pictures import MAX_PIXELS, Pixels, check_file, check_not_blank
from .svg_renderer import draw
from .svg_styles import styles

MAX_SVG_BYTES = 20_000_000
MAX_DEPTH = 128
MAX_ELEMENTS = 200_000  # counting an element again each time it is used
MAX_FILTER_STEPS = 2000

SVG = "{http://www.w3.org/2000/svg}"

_HREFS = ("href", "{http://www.w3.org/1999/xlink}href")
_LOCAL_URL = re.compile(r"""url\(\s*['"]?#([^)'"\s]+)""")
_EMBEDDED = re.compile(r"\s*data:image/(?:png|jpe?g|gif|webp);base64,(.*)", re.DOTALL)
_LENGTH = re.compile(r"\s*([\d.]+(?:e[+-]?\d+)?)\s*(px|pt|pc|mm|cm|in|)\s*")
_CLIP_ATTRIBUTES = ("clip-rule", "clip-path", "visibility", "font-size", "font-weight", "text-anchor")
_PX_PER_UNIT = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96}

ElementTree.register_namespace("", SVG[1:-1])
ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")


@dataclass(frozen=True)
class Drawing:
    """A checked SVG. `size` is its own, in pixels; `file` is None for a drawing that was made here."""

    root: Element
    size: tuple[float, float]
    file: Path | None

    @property
    def name(self) -> str:
        return _name_of(self.file)

    @property
    def has_bitmaps(self) -> bool:
        return self.root.find(f".//{SVG}image") is not None

    def fitted(self, width: int | None, height: int | None) -> tuple[int, int]:
        """The size with the drawing's own proportions that just fits in the sides given."""
        scale = min((side / own for side, own in zip((width, height), self.size, strict=True) if side), default=1)
        return max(round(self.size[0] * scale), 1), max(round(self.size[1] * scale), 1)

    def markup(self, size: tuple[int, int]) -> str:
        """The drawing as one element of this size, to be shown by `rasterise`."""
        root = copy(self.root)
        root.attrib = root.attrib | {"width": str(size[0]), "height": str(size[1]), "overflow": "visible"}
        return ElementTree.tostring(root, encoding="unicode")

    def render(self, size: tuple[int, int]) -> Pixels:
        if min(size) < 1 or max(size) > MAX_SIDE_PX or size[0] * size[1] > MAX_PIXELS:
            raise UserError(
                f"{self.name} would be {size[0]}×{size[1]} pixels; the limits are {MAX_SIDE_PX} a side "
                f"and {MAX_PIXELS // 10**6} million in all. Ask for another size."
            )
        return self.rasterise(self.markup(size), (0, 0, *size), paper="white")

    def picture(self, within: tuple[int, int] | None) -> Pixels:
        """Drawn to fit a size, or at its own. What the renderer cannot read comes out blank, and is refused."""
        pixels = self.render(self.fitted(*(within or (None, None))))
        check_not_blank(pixels, self.name, "Export it as a PNG from the program that made it.")
        return pixels

    def rasterise(self, markup: str, box: tuple[int, int, int, int], *, paper: str, crisp: bool = False) -> Pixels:
        """The pixels from left, top to right, bottom of a `markup`. `crisp` turns anti-aliasing off."""
        left, top, right, bottom = box
        width, height = right - left, bottom - top
        window = f'viewBox="{left} {top} {width} {height}" width="{width}" height="{height}"'
        image = draw(
            f'<svg xmlns="{SVG[1:-1]}" {window}>{markup}</svg>',
            self.file,
            background=paper,
            shape_rendering="crisp_edges" if crisp else "geometric_precision",
        )
        return np.array(image.convert("RGB"))


def read_svg(source: Path | str) -> Drawing:
    """A user's file, or the text of a drawing that was made here."""
    file = source if isinstance(source, Path) else None
    name = _name_of(file)
    if file:
        check_file(file)
    if (source.stat().st_size if isinstance(source, Path) else len(source)) > MAX_SVG_BYTES:
        raise UserError(f"{name} is over the limit of {MAX_SVG_BYTES // 10**6} MB for an SVG. Export it as a PNG.")
    try:
        root = ElementTree.fromstring(source.read_bytes() if isinstance(source, Path) else source)
    except OSError as error:
        raise UserError(f"{name} cannot be read ({error.strerror}). Check its permissions.") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        # Expat fetches no external entity, and stops entities that multiply; both end up here.
        raise UserError(f"{name} is not a self-contained SVG ({error}). Save it again as plain SVG.") from None
    if root.tag not in ("svg", SVG + "svg"):
        raise UserError(f"{name} is XML, but not SVG. Save it again as plain SVG.")
    for element in root.iter():
        if not element.tag.startswith("{"):
            element.tag = SVG + element.tag
        _check_links(element, name)
    _check_work(root, name, {})  # first without styles, since matching selectors is itself work
    styled: dict[Element, str] = defaultdict(str)
    for element, style in styles(root, name):
        styled[element] += " ".join(style.values())
    if styled:
        _check_work(root, name, styled)
    _ungroup_clips(root, name)
    return Drawing(root, _settle_size(root, name, file), file)


def link_of(element: Element) -> str:
    return next((element.attrib[key].strip() for key in _HREFS if key in element.attrib), "")


def _name_of(file: Path | None) -> str:
    return str(file or "The SVG")


def _check_links(element: Element, name: str) -> None:
    kind = element.tag.rpartition("}")[2]
    for key, link in element.attrib.items():
        if key.rpartition("}")[2] != "href" or kind not in ("image", "feImage", "use"):
            continue
        if embedded := _EMBEDDED.fullmatch(link):
            _check_embedded(embedded[1], name)
        elif kind != "use" or not link.startswith("#"):  # the renderer takes an image's unknown #id for a file name
            raise UserError(
                f"{name} refers to {link[:80]!r}, but an SVG may hold only its own shapes and embedded bitmaps. "
                "Embed it as a PNG or JPEG, or remove it."
            )


def _check_embedded(encoded: str, name: str) -> None:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
            sound = image.width * image.height <= MAX_PIXELS
    except (OSError, ValueError, Image.DecompressionBombError):
        sound = False
    if not sound:
        raise UserError(
            f"{name} embeds a bitmap that is damaged or over {MAX_PIXELS // 10**6} million pixels. Embed it again."
        )


def _check_work(root: Element, name: str, styled: Mapping[Element, str]) -> None:
    """Follow every reference as the renderer will, since a few lines can ask for a billion shapes."""
    by_id: dict[str, list[Element]] = {}
    for element in root.iter():
        if "id" in element.attrib and not element.tag.endswith("Gradient"):
            by_id.setdefault(element.attrib["id"], []).append(element)
    elements = filter_steps = 0
    waiting = [(root, 1)]
    while waiting:
        element, depth = waiting.pop()
        urls = _LOCAL_URL.findall(" ".join([*element.attrib.values(), styled.get(element, "")]))
        used = [link_of(element)[1:], *dict.fromkeys(urls)]
        inner = [*element, *(target for key in used for target in by_id.get(key, ()))]
        elements += len(inner)
        filter_steps += element.tag.startswith(SVG + "fe")
        if depth > MAX_DEPTH or elements > MAX_ELEMENTS or filter_steps > MAX_FILTER_STEPS:
            raise UserError(
                f"{name} is over the limits for an SVG: {MAX_DEPTH} levels of nesting, {MAX_ELEMENTS:,} elements and "
                f"{MAX_FILTER_STEPS:,} filter steps, counting every reuse. Simplify it, or export it as a PNG."
            )
        waiting += [(each, depth + 1) for each in inner]


def _ungroup_clips(root: Element, name: str) -> None:
    """Inkscape puts groups in a clipPath. The standard allows only shapes, and the renderer would clip all away."""
    if not (clips := list(root.iter(SVG + "clipPath"))):
        return
    by_id = {element.get("id"): element for element in root.iter()}
    styled: dict[Element, dict[str, str]] = defaultdict(dict)
    for element, style in styles(root, name):
        styled[element] |= style

    def shapes(element: Element, above: dict[str, str]) -> Iterator[Element]:
        own = element.attrib | styled[element]
        if own.get("display") == "none":
            return
        passed = above | {key: own[key] for key in _CLIP_ATTRIBUTES if key in own}
        passed["transform"] = f"{above.get('transform', '')} {own.get('transform', '')}".strip()
        used = by_id.get(link_of(element)[1:]) if element.tag == SVG + "use" else None
        if used is not None and used.tag in (SVG + "g", SVG + "use"):
            passed["transform"] += f" translate({own.get('x', 0)} {own.get('y', 0)})"
            yield from shapes(used, passed)
        elif element.tag == SVG + "g":
            for child in element:
                yield from shapes(child, passed)
        elif above:
            shape = copy(element)
            shape.attrib = {key: value for key, value in (element.attrib | passed).items() if key != "id" and value}
            yield shape
        else:
            yield element

    for clip, ungrouped in [(clip, [shape for child in clip for shape in shapes(child, {})]) for clip in clips]:
        # What was in the groups may be used from elsewhere too.
        ElementTree.SubElement(root, SVG + "defs").extend(clip.findall(SVG + "g"))
        clip[:] = ungrouped


def _settle_size(root: Element, name: str, file: Path | None) -> tuple[float, float]:
    """The drawing's own size. It is given a viewBox, so that it can be drawn at any other."""
    lengths = [_LENGTH.fullmatch(root.get(side, "")) for side in ("width", "height")]
    try:
        stated = [float(length[1]) * _PX_PER_UNIT[length[2]] for length in lengths if length]
        view = [float(number) for number in root.get("viewBox", "").replace(",", " ").split()]
    except ValueError:
        stated, view = [], [math.nan]
    if not view:
        view = [0, 0, *(stated if len(stated) == 2 else _extent(root, file))]
    if len(view) != 4 or not all(0 < side < math.inf for side in view[2:] + stated):
        raise UserError(f"{name} has no usable size. Give its svg element a viewBox, or a width and a height.")
    root.set("viewBox", " ".join(map(str, view)))
    for ignored_at_the_root in ("x", "y"):
        root.attrib.pop(ignored_at_the_root, None)
    width, height = stated if len(stated) == 2 else view[2:]
    return width, height


def _extent(root: Element, file: Path | None) -> tuple[int, int]:
    """How far the shapes reach, which the renderer takes for an unstated size. It must draw them to say, so the first
    looks are small ones, with a clear square that keeps them from coming to no pixel at all.
    """
    for factor in (64**3, 64**2, 64, 1):
        padded = copy(root)
        padded.append(Element(SVG + "rect", {"width": str(factor), "height": str(factor), "fill-opacity": "0"}))
        look = draw(ElementTree.tostring(padded, encoding="unicode"), file, zoom=1 / factor)
        if max(look.size) > MAX_SIDE_PX // 64:
            break
    return look.width * factor, look.height * factor
