"""The pictures of a kiosk's pages. They are composed here, so none can be a scene of a study."""

import io
from collections.abc import Iterable
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING

from ...stimuli.making.cartoon import animals, buildings, landscape, people, plants, props, vehicles
from ...stimuli.making.cartoon.canvas import Canvas
from ...stimuli.making.cartoon.inking import Inker, Pose
from ...stimuli.making.cartoon.paints import CREAM, GLASS, GOLD, INK, ORANGE, PINK, RED, WHITE, WOOD
from ...stimuli.making.cartoon.pen import Pen, Thing, ellipse, rectangle, star
from ...stimuli.making.svg_renderer import draw

if TYPE_CHECKING:
    from PIL.Image import Image

SCENE_ASPECT = 1.6
MAX_BACKDROP_PX = 2560  # the display enlarges it
MAX_STARS = 10
GREEN, BLUE = "#4fae62", "#4a90d0"
BALLOON = 0.72, 0.6, 0.33  # of the demonstration: its foot's x and y and its height, as shares of the scene's


def _face(p: Pen, y: float) -> None:
    for side in (-1, 1):
        p.eye(9 * side, y + 5, 3.4)
        p.dot(16 * side, y - 3, 4, PINK, 0.9)
    p.line(f"M-8 {y - 4} Q0 {y - 14} 8 {y - 4}", INK, 2.2)


def happy_star(p: Pen) -> None:
    p.shape(star(0, 46, 54, 28), GOLD)
    _face(p, 46)


def magnifier(p: Pen) -> None:
    p.limb("M16 36 L42 8", WOOD[0], 11)
    p.disc(-8, 60, 38, ORANGE)
    p.disc(-8, 60, 31, GLASS)
    p.gleam("M-31 68 Q-27 81 -15 84")
    with p.at(-8, 0):
        _face(p, 58)


def tick(p: Pen) -> None:
    p.disc(0, 50, 47, GREEN)
    p.line("M-22 50 L-7 33 23 68", WHITE, 12)


def cross(p: Pen) -> None:
    p.disc(0, 50, 47, RED)
    p.line("M-18 32 L18 68 M-18 68 L18 32", WHITE, 12)


def eyes(p: Pen) -> None:
    for x in (-25, 25):
        p.oval(x, 50, 24, 33, WHITE)
        p.disc(x + 7, 45, 13, BLUE)
        p.eye(x + 8, 45, 7)


def closed_eyes(p: Pen) -> None:
    for x in (-27, 27):
        with p.at(x, 56):
            p.line("M-22 0 Q0 -22 22 0 M-14 -7 L-19 -17 M0 -11 L0 -23 M14 -7 L19 -17", INK, 4)


def hand(p: Pen) -> None:
    """It points up, with the fingertip at the top."""
    p.limb("M-8 30 L-26 48", CREAM, 14)
    for x, top in ((15, 58), (28, 54), (40, 48)):
        p.limb(f"M{x} 30 L{x} {top}", CREAM, 12)
    p.shape("M-7 94 Q0 105 7 94 L7 46 46 40 Q48 14 36 6 L2 6 Q-16 22 -7 44 Z", CREAM)
    p.box(-2, -6, 40, 8, BLUE, 3)


def family(p: Pen) -> None:
    with p.at(-20, 0):
        people.person(p)
    with p.at(24, 0, 0.68):
        people.person(p)


def _markup(things: Iterable[tuple[Thing, Pose]], width: float, height: float) -> str:
    rng = Random(3)
    inker, groups = Inker(rng, height), []
    for thing, pose in things:
        thing(pen := Pen(rng, ("#58a552",)))
        groups.append(inker.group(pen.marks, pose))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" stroke-linecap="round" '
        f'stroke-linejoin="round">{"".join(groups)}</svg>'
    )


def _png(image: "Image") -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()


def figure(*things: Thing, height_px: int) -> "Image":
    """Side by side, on nothing."""
    placed = [(thing, Pose(60 + 120 * at, 12, 0.9)) for at, thing in enumerate(things)]
    return draw(_markup(placed, 120 * len(things), 116), None, height=height_px).convert("RGBA")


@lru_cache(maxsize=32)
def icon(*things: Thing) -> bytes:
    return _png(figure(*things, height_px=232))


def prize(found: int) -> bytes:
    """A star for each find, and no gap for the others."""
    return icon(*[happy_star] * min(found, MAX_STARS) or [magnifier])


def _meadow(aspect: float, horizon: float) -> Canvas:
    canvas = Canvas(Random("kiosk"), aspect, 0.3)
    canvas.horizon, canvas.far_scale, canvas.inker.air = canvas.height * horizon, 0.5, "#e2f4fb"
    with canvas.backdrop() as p:
        p.wash(rectangle(-9, 0, canvas.width + 9, canvas.height + 9), "#5db4ee", fade_to="#ffffff")
    landscape.hills(canvas, "#7fba6a", 90)
    landscape.grass(canvas)
    return canvas


@lru_cache(maxsize=8)
def backdrop(width_px: int, height_px: int) -> bytes:
    """Its things keep to the edges, since a page covers the middle."""
    canvas = _meadow(width_px / height_px, 0.3)
    width, height = canvas.width, canvas.height
    aloft: list[tuple[Thing, float, float, float]] = [
        (props.sun, 75, 160, 150),
        (props.cloud, 0.33 * width, 85, 60),
        (props.cloud, 0.7 * width, 70, 50),
        (vehicles.hot_air_balloon, width - 80, 240, 190),
        (animals.bird, 80, 270, 50),
        (animals.butterfly, width - 60, 340, 44),
    ]
    for thing, x, below_top, size in aloft:
        canvas.put(thing, x, height - below_top, size, behind=True)
    standing: list[tuple[Thing, float, float, float]] = [
        (plants.tree, 50, 150, 290),
        (buildings.windmill, width - 70, 180, 220),
        (animals.rabbit, 90, 25, 120),
        (animals.dog, width - 100, 25, 110),
        (plants.flowers, 0.26 * width, 8, 64),
        (animals.hedgehog, 0.42 * width, 10, 44),
        (animals.sheep, 0.57 * width, 8, 56),
        (plants.flowers, 0.72 * width, 8, 60),
    ]
    for thing, x, y, size in standing:
        canvas.put(thing, x, y, size)
    scale = min(1, MAX_BACKDROP_PX / max(width_px, height_px))
    return _png(draw(canvas.svg(), None, width=round(scale * width_px)).convert("RGB"))


def scene(width_px: int, *, balloon: bool = True, pig: bool = True) -> "Image":
    """The demonstration's: few things, and large."""
    canvas = _meadow(SCENE_ASPECT, 0.46)
    canvas.put(props.sun, 150, 610, 160, behind=True)
    canvas.put(props.cloud, 520, 640, 90, behind=True)
    canvas.put(buildings.cottage, 560, 300, 270)
    canvas.put(plants.tree, 170, 220, 380)
    canvas.put(plants.sunflower, 1170, 70, 250)
    canvas.put(animals.cat, 390, 50, 210)
    # Last, so that leaving one out changes nothing that was drawn before it.
    if pig:
        canvas.put(animals.pig, 840, 70, 200)
    if balloon:
        canvas.rng.seed(5)
        x, y, size = BALLOON
        canvas.put(vehicles.hot_air_balloon, x * canvas.width, y * canvas.height, size * canvas.height, behind=True)
    return draw(canvas.svg(), None, width=width_px).convert("RGB")


@lru_cache(maxsize=2)
def two_scenes(*, solved: bool) -> bytes:
    """A puzzle for passers-by, or the demonstration's pair with a finger on its change."""
    from PIL import Image, ImageDraw

    width, gap = 720, 32
    pair = scene(width, balloon=not solved, pig=solved), scene(width)
    height = pair[0].height
    corners = Image.new("L", (2 * width, 2 * height))
    ImageDraw.Draw(corners).rounded_rectangle((0, 0, 2 * width - 1, 2 * height - 1), 56, 255)
    sheet = Image.new("RGBA", (2 * width + gap, height))
    for at, each in enumerate(pair):
        sheet.paste(each.convert("RGBA"), (at * (width + gap), 0), corners.reduce(2))
    if solved:
        x, y, size = BALLOON[0] * width, (BALLOON[1] + BALLOON[2] / 2) * height, 0.62 * BALLOON[2] * height

        def ring(p: Pen) -> None:
            p.line(ellipse(x, y, size, size), WHITE, 16)
            p.line(ellipse(x, y, size, size), RED, 9)

        marks = [(ring, Pose()), (hand, Pose(x + size / 3, y - 190, 1.6))]
        sheet.alpha_composite(draw(_markup(marks, width, height), None, width=width).convert("RGBA"), (width + gap, 0))
    return _png(sheet)
