"""What lives or lies in the sea."""

from .paints import CREAM, DARK, GLASS, GOLD, LEAF, ORANGE, PASTEL, PINK, RED, STEEL, STRAW, WHITE, WOOD
from .pen import Pen, ellipse, star

_CORAL = (PINK, ORANGE, "#b58ad6", "#ee7d72", GOLD)


def _big_eye(p: Pen, x: float, y: float, radius: float) -> None:
    p.shape(ellipse(x, y, radius, radius), WHITE, shaded=False)
    p.eye(x + radius * 0.2, y, radius * 0.55)


def fish(p: Pen) -> None:
    body, fins = p.paints(2)
    depth = p.between(24, 40)
    with p.at(0, 50, turn_deg=p.between(-12, 12)):
        p.shape("M-42 0 L-78 28 Q-66 0 -78 -28 Z", fins)
        p.shape(f"M-26 10 L-24 {depth + 12} Q6 {depth + 18} 22 14 Z M-14 -10 L-16 {-depth - 12} 16 -16 Z", fins)
        p.oval(4, 0, 54, depth, body)
        if p.chance(0.6):
            for x, reach in ((-22, depth * 0.72), (0, depth * 0.86)):
                p.line(f"M{x} {reach} Q{x - 8} 0 {x} {-reach}", CREAM, 7)
        p.shape("M20 -4 L2 2 Q-2 -10 4 -18 Z", fins)
        _big_eye(p, 35, 7, 8)
        p.line("M54 -7 Q48 -12 43 -8")


def angelfish(p: Pen) -> None:
    body, fins = p.paints(2)
    p.shape("M-22 50 L-50 68 Q-44 50 -50 32 Z", fins)
    p.shape("M20 70 Q0 98 -32 102 Q-12 50 -32 -2 Q0 2 20 30 Z", fins)
    p.shape("M44 48 C14 92 -18 84 -28 50 C-18 16 14 8 44 48 Z", body)
    p.line("M-8 74 Q-14 50 -8 26 M8 73 Q2 50 8 27", DARK, 4, 0.6)
    _big_eye(p, 24, 55, 5.5)


def shoal(p: Pen) -> None:
    scales = p.paint()
    for x, y in ((-50, 60), (0, 86), (-12, 44), (46, 58), (20, 14), (-44, 16)):
        with p.at(x + p.between(-5, 5), y + p.between(-5, 5)):
            p.shape("M20 0 Q4 18 -12 3 L-22 10 -22 -10 -12 -3 Q4 -18 20 0 Z", scales)
            p.dot(11, 2, 1.8)


def whale(p: Pen) -> None:
    skin = p.paint(("#5f86c0", "#7c8fb0", "#7a78bd"))
    p.shape(
        "M90 38 C92 96 10 96 -20 62 Q-56 30 -66 66 Q-48 76 -50 96 Q-68 94 -74 80 Q-86 92 -104 86 Q-98 68 -80 64 "
        "C-76 -10 84 -20 90 38 Z",
        skin,
    )
    p.wash("M87 30 Q50 18 -22 14 C20 -2 76 0 87 30 Z", WHITE, 0.6)
    p.shape("M22 26 Q16 0 -8 -4 Q-10 16 2 30 Z", skin)
    p.eye(52, 46, 4)
    p.line("M88 33 Q60 22 44 33")


def turtle(p: Pen) -> None:
    skin = p.paint(("#a6cf78",))
    p.oval(-46, 22, 22, 9, skin, 30)
    p.oval(66, 52, 23, 18, skin, 15)
    p.shape("M-58 38 C-50 112 44 112 52 38 Q0 20 -58 38 Z", p.paint((*WOOD, *LEAF)))
    p.line(
        "M-20 74 L14 74 24 52 -2 40 -30 52 Z M-20 74 L-28 84 M14 74 L22 85 M24 52 L48 52 M-30 52 L-54 52", opacity=0.4
    )
    p.oval(16, 18, 28, 11, skin, 42)
    p.eye(73, 58, 3.6)


def jellyfish(p: Pen) -> None:
    jelly = p.paint((PINK, "#c3a2e4", "#f6c08a"))
    for x in (-20, -7, 7, 20):
        p.limb(f"M{x} 60 C{x - 14} 40 {x + 14} 26 {x + p.between(-6, 6)} {p.between(0, 14)}", jelly, 3)
    p.shape("M-33 60 C-36 112 36 112 33 60 Q22 50 12 57 Q0 48 -12 57 Q-22 50 -33 60 Z", jelly)
    p.gleam("M-22 78 Q-18 90 -6 92")
    p.eye(-9, 71, 2.6)
    p.eye(11, 71, 2.6)


def octopus(p: Pen) -> None:
    skin = p.paint(_CORAL)
    for s in (-1, 1):
        p.limb(f"M{14 * s} 44 C{50 * s} 10 {66 * s} 34 {56 * s} {p.between(44, 58)}", skin, 9)
        p.limb(f"M{10 * s} 40 C{20 * s} 4 {46 * s} 0 {52 * s} 14", skin, 9)
        p.limb(f"M{4 * s} 40 Q{4 * s} 0 {20 * s} 3", skin, 9)
    p.shape("M-22 36 C-58 120 58 120 22 36 Q0 26 -22 36 Z", skin)
    _big_eye(p, -11, 60, 7)
    _big_eye(p, 11, 60, 7)
    p.line("M-7 46 Q0 39 7 46")


def crab(p: Pen) -> None:
    shell = p.paint((RED, ORANGE))
    for s in (-1, 1):
        p.limb(f"M{30 * s} 30 Q{62 * s} 32 {66 * s} 4 M{26 * s} 22 Q{46 * s} 20 {48 * s} 0", shell, 5)
        p.limb(f"M{34 * s} 44 Q{58 * s} 48 {60 * s} 68 M{13 * s} 54 L{15 * s} 72", shell, 5)
        p.shape(f"M{60 * s} 62 Q{32 * s} 76 {50 * s} 98 L{60 * s} 80 {70 * s} 98 Q{88 * s} 74 {60 * s} 62 Z", shell)
        _big_eye(p, 15 * s, 76, 9)
    p.oval(0, 36, 44, 26, shell)
    p.line("M-12 36 Q0 24 12 36")


def starfish(p: Pen) -> None:
    with p.at(0, 44, turn_deg=p.between(-20, 20)):
        p.shape(star(0, 0, 58, 26), p.paint(_CORAL))
        for x, y in ((0, 26), (-24, 8), (24, 8), (-15, -21), (15, -21)):
            p.dot(x, y, 3.6, CREAM)


def scallop(p: Pen) -> None:
    shell = p.paint(PASTEL)
    p.box(-22, 0, 22, 20, shell, 5)
    p.shape("M0 2 L-54 48 Q-58 76 -36 78 Q-30 98 -12 92 Q0 104 12 92 Q30 98 36 78 Q58 76 54 48 Z", shell)
    p.crease("M0 6 L-36 78 M0 6 L-12 92 M0 6 L12 92 M0 6 L36 78")


def seaweed(p: Pen) -> None:
    green = p.paint(LEAF)
    for x in (-11, 11, 0):
        with p.at(x * 0.6, 0, p.between(0.6, 0.85) if x else 1, -x * 1.2):
            p.shape("M-3 0 C-16 22 4 32 -6 54 C-14 74 2 84 0 100 C16 80 0 72 7 54 C18 30 -2 24 4 0 Z", green)


def coral(p: Pen) -> None:
    tips = [p.between(-7, 7) for _ in range(3)]
    p.limb(
        f"M0 4 Q-4 50 {tips[0]} 92 M0 20 Q-40 24 -38 {66 + tips[1]} M0 32 Q36 34 36 {76 + tips[2]} "
        "M-22 28 Q-18 44 -20 58 M0 56 Q18 62 18 82 M28 44 Q50 42 54 56",
        p.paint(_CORAL),
        10,
    )


def sponge(p: Pen) -> None:
    colour = p.paint(_CORAL)
    for turn, scale in ((22, 0.72), (-2, 1.0), (-26, 0.6)):
        with p.at(-turn / 2, 0, scale, turn):
            p.shape("M-9 0 Q-20 50 -15 92 L15 92 Q20 50 9 0 Z", colour)
            p.oval(0, 92, 15, 7, colour)
            p.wash(ellipse(0, 92, 9, 3.5), DARK, 0.7)


def chest(p: Pen) -> None:
    wood = p.paint(WOOD)
    p.box(-60, 0, 60, 56, wood, 3)
    p.shape("M-62 54 Q-62 98 -36 98 L36 98 Q62 98 62 54 Z", wood)
    p.crease("M-58 19 L58 19 M-58 37 L58 37 M-56 77 L56 77")
    for x in (-36, 36):
        p.box(x - 6, 0, x + 6, 98, STRAW)
    p.box(-11, 40, 11, 66, STRAW, 4)
    p.dot(0, 53, 3.5)


def anchor(p: Pen) -> None:
    iron = p.paint((STEEL, "#7c8798"))
    with p.at(0, 0, turn_deg=14):
        p.limb(ellipse(0, 88, 9, 9), iron, 4)
        p.limb("M0 78 L0 6 M-19 66 L19 66 M-34 32 C-28 -4 28 -4 34 32", iron, 7)
        p.shape("M-44 26 L-37 46 -23 30 Z M44 26 L37 46 23 30 Z", iron)


def submarine(p: Pen) -> None:
    hull, trim = p.paints(2)
    p.limb("M8 72 L8 96 22 96", STEEL, 5)
    p.box(-18, 54, 24, 80, trim, 6)
    p.shape("M-62 32 L-92 58 -86 32 -92 6 Z", trim)
    p.oval(0, 32, 78, 32, hull)
    for x in (-34, 0, 34):
        p.disc(x, 34, 12, STEEL)
        p.disc(x, 34, 8, GLASS)


def bubbles(p: Pen) -> None:
    for y, radius in ((6, 5), (30, 7), (58, 6), (88, 10)):
        x = p.between(-12, 12)
        p.dot(x, y, radius, WHITE, 0.25)
        p.line(ellipse(x, y, radius, radius), WHITE, opacity=0.7)
