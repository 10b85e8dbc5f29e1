"""Animals of the land and the air."""

from .paints import CREAM, DARK, FUR, GOLD, INK, ORANGE, PINK, RED, STRAW, WHITE, WOOD, mix
from .pen import Pen, ellipse


def _legs(p: Pen, xs: tuple[float, ...], top: float, colour: str, width: float, hoof: str | None = None) -> None:
    for x in xs:
        p.box(x - width / 2, 0, x + width / 2, top, colour, 3)
        if hoof:
            p.box(x - width / 2, 0, x + width / 2, 6, hoof, 2)


def cow(p: Pen) -> None:
    hide, patch = (WHITE, p.paint((DARK, WOOD[1]))) if p.chance(0.6) else (p.paint(WOOD), CREAM)
    p.limb("M-50 66 Q-64 60 -62 36", hide, 2.5)
    p.oval(-62, 32, 4, 7, patch)
    _legs(p, (-26, 28, -41, 14), 40, hide, 11, DARK)
    p.box(-54, 26, 40, 78, hide, 22)
    p.wash("M-36 76 Q-42 54 -24 52 Q-8 54 -12 77 Z M-2 40 Q-8 56 8 58 Q22 54 18 40 Q8 32 -2 40 Z", patch)
    p.shape("M34 90 Q28 98 32 104 L42 93 Z M56 90 Q64 98 60 104 L50 93 Z", STRAW)
    p.oval(24, 85, 9, 5, patch, -15)
    p.oval(68, 85, 9, 5, patch, 15)
    p.oval(46, 76, 18, 20, hide)
    p.oval(48, 62, 19, 12, p.paint((PINK,)))
    for x in (40, 54):
        p.eye(x, 81, 2.6)
        p.dot(x + 1, 63, 1.8, INK, 0.6)


def horse(p: Pen) -> None:
    hide, mane = p.paint(FUR), p.paint((DARK, CREAM, WOOD[1]))
    p.shape("M-34 58 Q-54 60 -52 22 Q-40 30 -34 50 Z", mane)
    _legs(p, (-18, 22, -29, 12), 42, hide, 7, DARK)
    p.shape("M8 60 Q10 90 34 98 L36 86 Z", mane)
    p.shape(
        "M-22 62 L12 62 Q20 80 28 90 L29 101 36 93 Q46 90 57 74 Q58 64 48 65 L36 71 Q34 30 14 31 L-22 31 "
        "C-44 32 -42 62 -22 62 Z",
        hide,
    )
    p.eye(40, 83, 2)
    p.dot(52, 72, 1.2)
    p.shape("M-14 63 L-14 48 Q-3 42 8 48 L8 63 Z", p.paint())


def sheep(p: Pen) -> None:
    wool, face = p.paint((WHITE, CREAM)), p.paint((DARK, "#8a7468"))
    _legs(p, (-32, -16, 12, 27), 34, face, 8)
    p.puff(-4, 56, 54, 36, wool, 12)
    p.crease("M-30 60 Q-24 52 -16 58 M-4 44 Q2 38 10 44 M0 72 Q6 66 14 70")
    p.oval(29, 76, 10, 5, face, 25)
    p.oval(66, 76, 10, 5, face, -25)
    p.oval(48, 68, 16, 20, face)
    p.puff(47, 88, 16, 10, wool, 6)
    for x in (43, 55):
        p.dot(x, 71, 4, WHITE)
        p.dot(x + 1, 71, 2.2)


def pig(p: Pen) -> None:
    skin = p.paint((PINK,))
    p.limb("M-54 58 C-76 56 -68 78 -62 68 Q-62 62 -72 74", skin, 2.5)
    _legs(p, (-22, 30, -36, 14), 34, skin, 13)
    p.oval(-2, 52, 55, 37, skin)
    p.shape("M24 82 L20 102 40 90 Z M52 90 L68 100 66 78 Z", skin)
    p.oval(44, 64, 28, 27, skin)
    p.oval(52, 57, 13, 9, mix(skin, RED, 0.3))
    for x in (38, 57):
        p.eye(x, 73, 3)
    p.line("M48 59 L48 55 M56 59 L56 55")


def hen(p: Pen) -> None:
    feathers = p.paint((WHITE, "#c9763f", STRAW))
    p.limb("M-8 22 L-8 1 0 0 M8 22 L8 1 16 0", GOLD, 3)
    p.puff(26, 93, 13, 9, RED, 5)
    p.shape("M38 80 L53 73 38 67 Z", GOLD)
    p.shape(
        "M10 62 C6 98 44 98 41 68 C52 6 -36 2 -42 52 L-52 72 -40 70 -40 82 -28 72 Q-12 50 10 62 Z",
        feathers,
    )
    p.shape("M14 48 Q10 22 -22 44 Q-4 54 14 48 Z", feathers)
    p.oval(39, 61, 4, 6, RED)
    p.eye(30, 78, 3)


def duck(p: Pen) -> None:
    feathers = p.paint((WHITE, GOLD, "#b9926a"))
    p.shape("M44 78 Q70 76 70 66 Q56 60 42 64 Z", ORANGE)
    p.shape("M-58 52 Q-26 36 14 50 L34 54 C66 30 46 0 20 0 L-20 0 Q-54 6 -58 52 Z", feathers)
    p.disc(26, 73, 24, feathers if p.chance() else p.paint(("#3f9470",)))
    p.shape("M16 32 Q2 0 -32 32 Q-6 42 16 32 Z", feathers)
    p.eye(34, 79, 4)


def rabbit(p: Pen) -> None:
    fur = p.paint((*FUR, WHITE))
    p.puff(-33, 15, 10, 10, WHITE, 6)
    p.oval(-4, 24, 28, 24, fur)
    for x, turn in ((8, 16), (23, -8)):
        p.oval(x, 79, 7, 22, fur, turn)
        p.wash(ellipse(x, 80, 3, 14, turn), PINK)
    p.oval(19, 48, 20, 17, fur)
    p.oval(-4, 4, 15, 5, fur)
    p.oval(20, 4, 8, 5, fur)
    p.eye(25, 52, 2.8)
    p.dot(38, 46, 2.6, PINK)


def _sitting_body(p: Pen, fur: str) -> None:
    p.shape("M-12 58 C-34 26 -30 0 -14 0 L16 0 C30 0 30 26 14 58 Z", fur)
    p.wash(ellipse(2, 34, 10, 17), WHITE, 0.8)
    p.oval(-7, 3, 8, 5, fur)
    p.oval(11, 3, 8, 5, fur)
    p.shape("M-21 74 L-21 100 -2 86 Z M25 74 L25 100 6 86 Z", fur)
    p.oval(2, 69, 26, 21, fur)


def _sitting_face(p: Pen, nose: str) -> None:
    p.eye(-7, 72, 3)
    p.eye(12, 72, 3)
    p.dot(2.5, 63, 2.6, nose)
    p.line("M-3 58 Q1 55 2.5 60 Q4 55 8 58")


def cat(p: Pen) -> None:
    fur = p.paint(FUR)
    p.limb("M-18 6 C-50 4 -30 36 -44 48", fur, 7)
    _sitting_body(p, fur)
    p.line("M-12 63 L-30 65 M-12 60 L-29 56 M16 63 L34 65 M16 60 L33 56", opacity=0.6)
    _sitting_face(p, PINK)


def fox(p: Pen) -> None:
    fur = p.paint(("#e07f3c",))
    p.shape("M-14 4 C-58 -4 -68 34 -52 60 C-32 50 -36 26 -14 22 Z", fur)
    p.shape("M-52 60 Q-60 46 -58 34 L-50 39 -46 33 -37 43 Q-42 54 -52 60 Z", WHITE)
    _sitting_body(p, fur)
    p.wash("M-22 66 Q-6 68 2 58 Q10 68 26 66 Q20 49 2 49 Q-16 49 -22 66 Z", WHITE)
    _sitting_face(p, INK)


def dog(p: Pen) -> None:
    fur, ear = p.paints(2, FUR)
    p.limb("M-40 48 Q-56 54 -54 74", fur, 6)
    _legs(p, (-22, 24, -36, 10), 36, fur, 11)
    p.box(-46, 22, 32, 60, fur, 18)
    p.wash(ellipse(-18, 48, 13, 9), ear)
    p.limb("M14 60 L36 50", p.paint(), 6)
    p.shape("M12 78 C12 102 46 104 50 82 L64 78 C70 58 44 54 32 56 Q12 58 12 78 Z", fur)
    p.oval(17, 76, 9, 18, ear, -14)
    p.eye(39, 83, 3)
    p.dot(64, 76, 4.5)
    p.line("M44 67 Q50 62 57 65")


def hedgehog(p: Pen) -> None:
    _legs(p, (-30, 20), 16, STRAW, 14)
    p.shape("M20 62 Q50 54 82 28 Q60 6 10 10 Z", CREAM)
    p.shape(
        "M-56 10 L-74 24 -60 32 -72 52 -54 54 -56 78 -38 72 -30 96 -14 82 2 100 10 80 30 88 28 68 44 64 "
        "Q20 40 28 10 Q-14 2 -56 10 Z",
        p.paint(WOOD),
    )
    p.crease("M-36 36 L-46 46 M-16 52 L-24 66 M4 50 L2 66 M-8 24 L-18 36")
    p.eye(50, 38, 4.5)
    p.dot(81, 29, 6)


def snail(p: Pen) -> None:
    p.limb("M46 56 L40 84 M56 56 L66 82", STRAW, 3)
    p.shape("M-66 0 Q-40 24 30 22 C30 74 72 74 66 30 Q64 0 40 0 Z", STRAW)
    p.disc(-8, 52, 42, p.paint())
    p.line("M-8 52 C8 46 8 72 -10 72 C-38 70 -34 28 -6 28 Q24 30 28 66", opacity=0.5)
    p.eye(54, 46, 4)


def camel(p: Pen) -> None:
    hide = p.paint(("#d6a15f", "#c48c55"))
    p.limb("M-36 56 Q-44 48 -42 34", hide, 2)
    _legs(p, (-20, 18, -30, 8), 44, hide, 6)
    p.shape(
        "M-36 58 Q-28 62 -22 72 C-12 90 4 84 12 66 Q28 54 30 86 C30 102 50 98 58 88 Q60 80 44 81 C44 50 34 36 12 35 "
        "L-24 35 Q-42 38 -36 58 Z",
        hide,
    )
    p.shape("M-21 74 C-12 89 2 85 9 72 L9 52 -21 52 Z", p.paint())
    p.line("M-20 57 L8 57", CREAM, 2)
    p.eye(42, 90, 1.7)


def penguin(p: Pen) -> None:
    coat = p.paint((DARK, "#445575"))
    p.oval(-30, 44, 7, 23, coat, -24)
    p.oval(30, 44, 7, 23, coat, 24)
    p.shape("M0 100 C34 100 44 2 10 3 L-10 3 C-44 2 -34 100 0 100 Z", coat)
    p.wash("M1 78 C10 98 22 80 18 62 C34 -8 -30 -8 -16 62 C-20 80 -8 98 1 78 Z", WHITE)
    for x in (-1, 1):
        p.oval(13 * x, 3, 11, 4.5, ORANGE)
        p.eye(1 + 8 * x, 76, 2.6)
    p.shape("M-5 70 L8 70 2 61 Z", ORANGE)
    if p.chance():
        p.limb("M-25 58 Q0 46 25 58 M14 52 L17 34", p.paint(), 7)


def bird(p: Pen) -> None:
    feathers = p.paint()
    p.shape("M-30 38 L-72 52 -62 36 -70 22 -30 24 Z", feathers)
    p.shape("M52 52 L72 43 52 36 Z", GOLD)
    p.shape("M-42 32 Q-10 50 16 52 C30 76 62 62 54 36 C42 -4 -16 -2 -42 32 Z", feathers)
    p.wash("M46 30 Q26 2 -10 12 Q20 34 46 30 Z", WHITE, 0.7)
    p.shape("M14 42 Q12 86 -36 100 L-30 82 -38 74 -26 62 -30 52 Q-14 30 14 42 Z", feathers)
    p.eye(40, 49, 4)


def butterfly(p: Pen) -> None:
    wing = p.paint()
    with p.at(0, 46, turn_deg=p.between(-30, 30)):
        for side in (-1, 1):
            p.oval(22 * side, -22, 19, 24, wing, 35 * side)
            p.oval(29 * side, 16, 24, 32, wing, -40 * side)
            p.dot(33 * side, 20, 9, CREAM)
        p.line("M0 22 L-10 48 M0 22 L10 48")
        p.oval(0, -2, 6, 28, DARK)
