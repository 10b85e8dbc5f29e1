"""Trees, flowers and stones."""

from .paints import CLAY, CREAM, GOLD, LEAF, ORANGE, PINK, PURPLE, RED, STONE, STRAW, WHITE, WOOD, mix
from .pen import Pen, ellipse

_EVERGREEN = ("#37866a", "#44935f", "#2f7d70")


def _leaf_marks(p: Pen, x: float, y: float, rx: float, ry: float, count: int) -> None:
    for _ in range(count):
        with p.at(x + p.between(-rx, rx), y + p.between(-ry, ry), turn_deg=p.between(-25, 25)):
            p.crease("M-4 1 Q-2 -2 0 0 Q2 -2 4 1")


def tree(p: Pen) -> None:
    leaf, spread = p.paint(p.leaves), p.between(0.85, 1.15)
    p.shape("M-10 0 Q-4 6 -5 28 L-17 48 -12 51 -1 38 10 53 15 49 5 28 Q4 6 10 0 Q0 -2 -10 0 Z", p.paint(WOOD))
    p.crease("M-1 6 Q1 14 -1 22")
    if p.chance():
        p.puff(0, 71, 36 * spread, 29, leaf, 11)
    else:
        p.puff(-19 * spread, 60, 21, 17, leaf, 8)
        p.puff(20 * spread, 62, 21, 18, leaf, 8)
        p.puff(0, 78, 27 * spread, 22, leaf, 9)
    p.wash(p.scallops(-6, 82, 14, 9, 7), "#ffffd0", 0.2)
    _leaf_marks(p, 0, 69, 20, 12, 4)
    if p.chance(0.35):
        fruit = p.paint((RED, ORANGE, GOLD, PINK))
        for x, y in ((-22, 62), (-10, 80), (4, 64), (14, 83), (23, 66)):
            p.disc(x + p.between(-3, 3), y + p.between(-3, 3), 3, fruit)


def poplar(p: Pen) -> None:
    bark = p.paint(WOOD)
    p.shape("M0 100 C14 96 27 50 17 30 Q0 12 -17 30 C-27 50 -14 96 0 100 Z", p.paint(p.leaves))
    p.shape("M-4 0 L-2 36 -10 48 -1 41 0 66 2 48 9 56 2 42 4 0 Z", bark)
    _leaf_marks(p, 0, 74, 6, 9, 2)


def fir(p: Pen, *, snowy: bool = False) -> None:
    needles = p.paint(_EVERGREEN)
    p.box(-4, 0, 4, 18, p.paint(WOOD))
    for y, scale in ((12, 1.0), (37, 0.8), (62, 0.62)):
        with p.at(p.between(-1, 1), y, scale):
            p.shape("M0 62 Q12 26 33 6 Q24 0 16 4 Q8 -3 0 2 Q-8 -3 -16 4 Q-24 0 -33 6 Q-12 26 0 62 Z", needles)
            if snowy:
                p.shape("M0 62 Q8 38 19 23 Q12 16 7 23 Q0 13 -6 23 Q-13 16 -19 23 Q-8 38 0 62 Z", WHITE)


def palm(p: Pen) -> None:
    leaf = p.paint(LEAF)
    p.shape("M-5 0 Q-4 44 10 78 L15 77 Q5 42 6 0 Q0 -2 -5 0 Z", p.paint(WOOD))
    p.crease("M-4 12 L5 11 M-3 25 L6 23 M-1 38 L7 36 M2 51 L9 49 M5 63 L11 61")
    for turn, side in ((-28, 1), (28, -1), (6, 1), (-4, -1), (44, 1), (-42, -1)):
        with p.at(12, 78, p.between(0.85, 1.05), turn):
            xs = [side * x for x in (20, 40, 32, 29, 22, 19, 10)]
            p.shape("M0 0 Q{} 22 {} -3 L{} 0 {} 4 {} 1 {} 5 {} 0 Z".format(*xs), leaf)
    for x, y in ((8, 74), (16, 73)):
        p.disc(x, y, 3.6, WOOD[1])


def bush(p: Pen) -> None:
    leaf = p.paint(p.leaves)
    p.puff(4, 52, 52, 44, leaf, 9)
    p.puff(-44, 29, 38, 28, leaf, 8)
    p.puff(38, 27, 44, 27, leaf, 8)
    if p.chance(0.6):
        berry = p.paint((RED, PINK, WHITE, GOLD, PURPLE))
        for x, y in ((-50, 32), (-16, 66), (18, 74), (24, 28), (54, 34)):
            p.disc(x + p.between(-6, 6), y + p.between(-6, 6), 6, berry)


def bloom(p: Pen, petal: str, *, tulip: bool) -> None:
    """A flower's head, around the origin."""
    if tulip:
        p.shape("M-13 15 L-6 8 0 17 6 8 13 15 C17 -16 -17 -16 -13 15 Z", petal)
    else:
        p.puff(0, 0, 15, 15, petal, 6)
        p.disc(0, 0, 5.5, CREAM)


def flowers(p: Pen) -> None:
    petal, leaf, tulip = p.paint((RED, PINK, GOLD, ORANGE, PURPLE, "#6f9fe0")), p.paint(LEAF), p.chance()
    for x, y in ((-30, p.between(50, 68)), (30, p.between(52, 72)), (0, 84)):
        p.limb(f"M{x / 4} 0 Q{x / 2} {y / 2} {x} {y}", leaf, 3)
        with p.at(x, y, turn_deg=-x / 2):
            bloom(p, petal, tulip=tulip)
    p.shape("M0 0 Q-28 2 -34 28 Q-10 26 0 0 Q10 28 34 26 Q28 2 0 0 Z", leaf)


def sunflower(p: Pen) -> None:
    leaf = p.paint(LEAF)
    p.limb("M0 0 Q-4 40 2 80", leaf, 2.5)
    p.shape("M-1 28 Q-18 26 -22 42 Q-6 44 -1 28 Z M-1 42 Q16 38 21 54 Q4 58 -1 42 Z", leaf)
    p.puff(2, 82, 18, 18, p.paint((GOLD,)), 12)
    p.disc(2, 82, 8.5, WOOD[1])


def toadstool(p: Pen) -> None:
    p.shape("M-15 2 Q-17 26 -10 52 L10 52 Q17 26 15 2 Q0 -4 -15 2 Z", CREAM)
    p.shape("M-50 52 C-46 114 46 114 50 52 Q0 36 -50 52 Z", p.paint((RED, ORANGE, CLAY, PURPLE)))
    for x, y, radius in ((-26, 64, 7), (0, 82, 9), (26, 63, 8)):
        p.dot(x, y, radius, WHITE)


def rock(p: Pen) -> None:
    stone, peak = p.paint(STONE), p.between(-25, 15)
    p.shape(f"M-70 3 Q-72 44 -46 72 L{peak} 96 Q40 92 56 58 Q72 30 68 3 Q0 -8 -70 3 Z", stone)
    p.crease(f"M{peak} 94 L14 58 4 34 M14 58 L40 50")
    if p.chance():
        p.shape("M40 -3 Q42 36 70 38 Q98 30 98 -2 Q70 -8 40 -3 Z", stone)


def stump(p: Pen) -> None:
    p.shape("M-66 2 Q-42 18 -42 80 L42 80 Q42 18 66 2 L30 4 16 -6 -8 2 -30 -4 Z", p.paint(WOOD))
    p.oval(0, 80, 42, 15, mix(STRAW, CREAM, 0.5))
    p.crease(ellipse(0, 80, 22, 7))
    p.crease("M-22 56 L-26 18 M6 50 L6 22 M26 56 L30 26")


def reeds(p: Pen) -> None:
    leaf, head = p.paint(LEAF), p.paint(WOOD)
    for x, y in ((-18, 78), (2, 98), (22, 84)):
        p.limb(f"M{x / 3} 0 L{x} {y}", leaf, 1.5)
        p.limb(f"M{x * 0.84} {y - 22} L{x * 0.96} {y - 6}", head, 7)
    p.shape("M-10 0 Q-16 30 -36 48 Q-10 38 0 8 Q12 40 36 52 Q18 30 12 0 Z", leaf)


def cactus(p: Pen) -> None:
    green = p.paint(("#5fa672", "#6fae62", "#4f9c80"))
    left, right = p.between(30, 48), p.between(36, 56)
    p.limb(f"M0 {left} Q-25 {left - 4} -24 {left + 26} M0 {right} Q25 {right - 4} 24 {right + 28}", green, 12)
    p.shape("M-10 0 L-11 86 C-11 104 11 104 11 86 L10 0 Q0 -3 -10 0 Z", green)
    p.crease("M-4 6 L-4 88 M4 6 L4 88")
    if p.chance():
        p.puff(3, 99, 6, 5, p.paint((PINK, GOLD, RED)), 6)


def pot_plant(p: Pen) -> None:
    leaf, pot = p.paint(LEAF), p.paint()
    for turn in (-52, 50, -26, 24, 0):
        with p.at(0, 30, p.between(0.85, 1.05) - abs(turn) / 250, turn):
            p.shape("M0 0 C-4 26 -24 44 0 70 C24 44 4 26 0 0 Z", leaf)
            p.crease("M0 10 L0 56")
    p.shape("M-18 30 L-13 0 13 0 18 30 Z", pot)
    p.box(-21, 27, 21, 36, pot, 2)


def pumpkin(p: Pen) -> None:
    skin = p.paint((ORANGE,))
    p.limb("M0 76 Q0 92 12 96", LEAF[2], 9)
    for x, rx in ((-28, 30), (28, 30), (0, 25)):
        p.oval(x, 40, rx, 40, skin)
