"""Furniture, and what hangs on walls."""

from collections.abc import Sequence

from . import household, plants
from .paints import CREAM, DARK, GLASS, GOLD, LAMPLIGHT, LEAF, PASTEL, STEEL, WHITE, WOOD
from .pen import Pen, Thing, rectangle


def _lay_out(p: Pen, things: Sequence[Thing], xs: Sequence[float], y: float, scale: float) -> None:
    for thing, x in zip(p.rng.sample(things, len(xs)), xs, strict=True):
        with p.at(x, y, scale * p.between(0.85, 1.05)):
            thing(p)


def _seat(p: Pen, places: int) -> None:
    cloth, cushion = p.paints(2)
    half = 32 * places
    p.limb(f"M{-half} 12 L{-half - 3} 2 M{half} 12 L{half + 3} 2", WOOD[1], 6)
    p.box(-half - 6, 30, half + 6, 98, cloth, 20)
    p.box(-half - 6, 10, half + 6, 32, cloth, 4)
    for left in range(-half, half, 64):
        p.box(left, 28, left + 64, 47, cloth, 8)
        p.dot(left + 32, 76, 1.8, opacity=0.4)
    with p.at(22 - half, 63, turn_deg=p.between(-18, -6)):
        p.shape("M-18 -17 Q0 -13 18 -17 Q14 0 18 17 Q0 13 -18 17 Q-14 0 -18 -17 Z", cushion)
    for x in (-half - 8, half + 8):
        p.box(x - 11, 10, x + 11, 64, cloth, 10)


def sofa(p: Pen) -> None:
    _seat(p, p.rng.choice((2, 2, 3)))


def armchair(p: Pen) -> None:
    _seat(p, 1)


def bookcase(p: Pen) -> None:
    wood = p.paint(WOOD)
    p.box(-29, 0, 29, 100, wood)
    for bottom in (6, 29, 52, 75):
        p.wash(rectangle(-25, bottom, 25, bottom + 20), DARK, 0.5)
        x, end = -24.0, p.between(2, 19)
        while x < end:
            width = p.between(3.5, 6)
            p.shape(rectangle(x, bottom, x + width, bottom + p.between(12, 18), 0.4), p.paint(), shaded=False)
            x += width
        if x < 12:
            _lay_out(p, household.ORNAMENTS, [18], bottom, 0.13)


def drawers(p: Pen) -> None:
    case, front = p.paint(WOOD), p.paint(PASTEL)
    p.limb("M-32 8 L-33 1 M32 8 L33 1", case, 4)
    p.box(-39, 6, 39, 66, case, 2)
    for bottom in (10, 28, 46):
        p.box(-34, bottom, 34, bottom + 15, front, 2)
        p.disc(0, bottom + 7.5, 2.2, GOLD)
    _lay_out(p, household.ORNAMENTS, (-19, 18), 66, 0.34)


def wardrobe(p: Pen) -> None:
    doors = p.paint(PASTEL)
    p.shape("M-28 0 L-28 92 Q0 106 28 92 L28 0 22 0 20 4 -20 4 -22 0 Z", p.paint(WOOD))
    for side in (-1, 1):
        p.box(12.5 * side - 11.5, 9, 12.5 * side + 11.5, 88, doors, 2)
        p.crease(rectangle(12.5 * side - 6, 56, 12.5 * side + 6, 82, 2))
        p.disc(4.5 * side, 48, 1.4, GOLD)


def bed(p: Pen) -> None:
    frame, quilt = p.paint(WOOD), p.paint()
    p.box(-92, 16, 92, 34, frame)
    p.box(-90, 32, 90, 54, WHITE, 8)
    p.oval(-64, 62, 25, 12, p.paint(PASTEL), -12)
    p.shape("M-44 62 Q20 72 90 60 L90 22 Q20 14 -44 22 Z", quilt)
    for x in range(-16, 84, 22):
        p.dot(x, 44 + p.between(-11, 11), 4.5, WHITE, 0.7)
    p.box(-48, 20, -30, 65, WHITE, 6)
    p.box(-101, 0, -89, 98, frame, 6)
    p.box(89, 0, 101, 72, frame, 6)


def floor_lamp(p: Pen) -> None:
    p.oval(0, 2, 11, 2.6, DARK)
    p.limb("M0 3 L0 80", p.paint(WOOD), 1.8)
    p.shape("M-17 76 L-9 100 9 100 17 76 Q0 72 -17 76 Z", p.paint())


def table(p: Pen) -> None:
    wood = p.paint(WOOD)
    p.limb("M-52 60 L-57 2 M52 60 L57 2", wood, 6)
    p.box(-70, 56, 70, 66, wood, 3)
    if p.chance(0.6):
        p.shape("M-62 67 L62 67 65 44 Q44 36 22 43 Q0 35 -22 43 Q-44 36 -65 44 Z", p.paint())
        p.gleam("M-60 51 L60 51", 2.5)
    _lay_out(p, household.TABLEWARE, (-42, 0, 42), 66, 0.3)


def chair(p: Pen) -> None:
    wood = p.paint((*WOOD, *PASTEL))
    p.limb("M-8 48 L-8 88 M8 48 L8 88 M-20 20 L20 20", wood, 3)
    p.limb("M-22 2 L-19 96 M22 2 L19 96", wood, 4.5)
    p.box(-23, 82, 23, 96, wood, 4)
    p.box(-26, 40, 26, 50, p.paint(), 4)


def pouffe(p: Pen) -> None:
    cloth = p.paint()
    p.shape("M-58 78 Q-72 40 -58 8 Q0 -10 58 8 Q72 40 58 78 Z", cloth)
    p.oval(0, 78, 58, 20, cloth)
    p.crease("M-26 58 L-28 4 M26 58 L28 4")


def fridge(p: Pen) -> None:
    enamel = p.paint(PASTEL)
    p.box(-24, 0, 24, 66, enamel, 4)
    p.box(-24, 66, 24, 100, enamel, 6)
    p.limb("M-17 58 L-17 42 M-17 73 L-17 84", STEEL, 2)
    p.box(0, 36, 14, 54, WHITE, 0.3)
    for x, y in ((7, 54), (10, 84), (-2, 78)):
        p.disc(x, y, 2.2, p.paint())


def cooker(p: Pen) -> None:
    """As wide as a `cupboard`."""
    p.box(-40, 0, 40, 100, p.paint((WHITE, STEEL, CREAM)), 2)
    p.box(-31, 14, 31, 70, DARK, 5)
    p.box(-23, 22, 23, 54, "#f3bf6b", 4)
    p.limb("M-24 63 L24 63", STEEL, 3)
    for x in (-24, -8, 8, 24):
        p.disc(x, 85, 4.2, DARK)
    with p.at(0, 100, 0.42):
        household.saucepan(p)


def cupboard(p: Pen, *, colour: str, worktop: str) -> None:
    """80 wide, so that a kitchen can be built of them."""
    p.box(-40, 0, 40, 94, colour)
    for left, bottom, right, top in ((-35, 74, 35, 89), (-35, 8, -2, 69), (2, 8, 35, 69)):
        p.shape(rectangle(left, bottom, right, top, 2), colour, shaded=False)
    for x, y in ((0, 81.5), (-8, 56), (8, 56)):
        p.disc(x, y, 2.3, CREAM)
    p.box(-41, 93, 41, 100, worktop)
    _lay_out(p, household.TABLEWARE, (-20, 20) if p.chance() else (0,), 100, 0.3)


def shelf(p: Pen, *, things: Sequence[Thing] = household.ORNAMENTS) -> None:
    wood = p.paint(WOOD)
    p.shape("M-86 22 L-86 0 -66 22 Z M86 22 L86 0 66 22 Z", wood)
    p.box(-116, 20, 116, 31, wood, 3)
    _lay_out(p, things, (-76, 0, 76), 31, 0.62)


def window(p: Pen) -> None:
    curtain = p.paint()
    p.box(-44, 6, 44, 92, WHITE)
    p.shape(rectangle(-39, 11, 39, 87), GLASS, shaded=False)
    p.wash(f"M-38.5 11.5 L-38.5 30 Q-14 {p.between(36, 56)} 8 32 Q24 42 38.5 36 L38.5 11.5 Z", p.paint(LEAF), 0.8)
    p.wash(p.scallops(p.between(-12, 12), 70, 14, 6, 6), WHITE)
    p.limb("M0 12 L0 86 M-38 50 L38 50", WHITE, 2.2)
    p.box(-49, 2, 49, 8, WHITE)
    p.limb("M-58 96 L58 96", WOOD[1], 2.2)
    for s in (-1, 1):
        p.shape(f"M{54 * s} 98 L{20 * s} 98 Q{24 * s} 56 {45 * s} 38 L{39 * s} 0 {56 * s} 0 Z", curtain)
        p.crease(f"M{33 * s} 94 Q{36 * s} 60 {48 * s} 40 M{45 * s} 94 L{50 * s} 42")
        p.limb(f"M{45 * s} 38 L{55 * s} 38", GOLD, 2.2)


def painting(p: Pen) -> None:
    half = p.rng.choice((42, 48, 64))
    p.box(-half, 0, half, 100, p.paint((*WOOD, GOLD, DARK)), 2)
    p.shape(rectangle(9 - half, 9, half - 9, 91), p.paint(PASTEL), shaded=False)
    if half > 50:
        p.dot(30, 70, 10, GOLD)
        p.shape("M-55 9 L-20 68 2 34 20 50 55 9 Z", p.paint())
    else:
        _lay_out(p, (plants.flowers, plants.tree, plants.cactus, plants.sunflower), [0], 17, 0.58)


def clock(p: Pen) -> None:
    p.disc(0, 50, 50, p.paint())
    p.shape(rectangle(-37, 13, 37, 87, 37), WHITE, shaded=False)
    for hour in range(12):
        with p.at(0, 50, turn_deg=30 * hour):
            p.dot(0, 31, 1.8)
    for length in (18, 26):
        with p.at(0, 50, turn_deg=p.between(0, 360)):
            p.line(f"M0 0 L0 {length}", width=3.5)


def hanging_lamp(p: Pen) -> None:
    p.line("M0 102 L0 36")
    p.disc(0, 9, 9, LAMPLIGHT)
    p.shape("M-36 10 C-32 50 32 50 36 10 Z", p.paint())
