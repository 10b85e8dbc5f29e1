"""What rolls, sails or flies."""

from .paints import CREAM, DARK, GLASS, GOLD, LAMPLIGHT, PASTEL, RED, STEEL, WHITE, WOOD
from .pen import Pen, ellipse, rectangle


def wheel(p: Pen, x: float, radius: float, hub: str = STEEL) -> None:
    p.disc(x, radius, radius, DARK)
    p.disc(x, radius, radius * 0.52, hub)
    p.dot(x, radius, radius * 0.14)


def car(p: Pen) -> None:
    paint = p.paint()
    if p.chance():
        p.shape("M-96 18 Q-102 58 -72 62 C-58 112 30 112 50 62 Q102 58 100 18 Z", paint)
        p.shape("M-56 62 Q-48 88 -16 90 L-16 62 Z M-6 62 L-6 90 Q26 88 36 62 Z", GLASS, shaded=False)
    else:
        p.shape("M-100 18 L-98 62 -88 94 Q-86 98 -76 98 L22 98 52 62 Q104 58 102 18 Z", paint)
        p.shape("M-82 63 L-76 89 -30 89 -30 63 Z M-20 63 L-20 89 17 89 38 63 Z", GLASS, shaded=False)
    p.crease("M-12 58 L-12 24 M-2 51 L10 51")
    p.oval(91, 44, 6, 7, LAMPLIGHT)
    p.box(-105, 15, 107, 26, STEEL, 5)
    wheel(p, -56, 21)
    wheel(p, 58, 21)


def bus(p: Pen) -> None:
    p.box(-108, 12, 108, 98, p.paint(), 13)
    p.line("M-104 42 L104 42", CREAM, 6)
    for x in (-98, -62, -26, 10):
        p.shape(rectangle(x, 54, x + 29, 86, 4), GLASS, shaded=False)
    p.box(46, 18, 72, 86, GLASS, 3)
    p.line("M59 18 L59 86")
    p.box(79, 50, 103, 86, GLASS, 6)
    p.oval(103, 29, 4, 6, LAMPLIGHT)
    wheel(p, -64, 16)
    wheel(p, 22, 16)


def lorry(p: Pen) -> None:
    cab, load = p.paint(), p.paint(PASTEL)
    p.box(-88, 14, 70, 26, DARK)
    p.box(-90, 26, 28, 98, load, 4)
    p.crease("M-66 30 L-66 94 M-42 30 L-42 94 M-18 30 L-18 94 M6 30 L6 94")
    p.shape("M32 16 L32 80 64 80 Q72 78 82 52 Q92 48 90 16 Z", cab)
    p.shape("M42 52 L42 72 63 72 73 52 Z", GLASS)
    p.oval(86, 34, 4, 5, LAMPLIGHT)
    wheel(p, -56, 16)
    wheel(p, 58, 16)


def tractor(p: Pen) -> None:
    paint = p.paint()
    p.limb("M40 56 L40 82 45 86", DARK, 4)
    p.shape("M-44 24 L-40 92 6 92 12 60 56 58 Q64 56 64 22 Z", paint)
    p.shape("M-32 62 L-31 85 0 85 4 62 Z", GLASS)
    p.box(-48, 91, 14, 99, CREAM, 3)
    p.crease("M44 50 L58 50 M44 43 L58 43 M26 50 L36 50")
    wheel(p, -30, 29, GOLD)
    wheel(p, 46, 17, GOLD)


def caravan(p: Pen) -> None:
    trim = p.paint()
    p.limb("M60 20 L96 20 M90 20 L90 2", STEEL, 3)
    p.shape("M-70 14 C-86 80 -62 98 -30 98 L26 98 C62 98 78 70 70 14 Z", CREAM)
    p.shape("M-70 14 L-74 44 72 44 70 14 Z", trim)
    p.box(-54, 54, -4, 80, GLASS, 7)
    p.box(16, 16, 46, 82, p.paint(), 6)
    p.disc(31, 65, 7, GLASS)
    wheel(p, -24, 16)


def bicycle(p: Pen) -> None:
    for x in (-48, 48):
        p.limb(ellipse(x, 30, 28, 28), DARK, 3)
        with p.at(x, 30):
            p.crease("M-27 0 L27 0 M-14 -24 L14 24 M-14 24 L14 -24")
    p.limb("M-48 30 L-22 68 34 70 -6 28 Z M-6 28 L-25 78 M48 30 L30 90", p.paint(), 4.5)
    p.limb("M30 90 Q26 98 14 95", STEEL, 3.5)
    p.oval(-25, 82, 13, 4.5, WOOD[1])


def _ripples(p: Pen) -> None:
    p.line("M-56 0 Q-42 -5 -28 0 Q-14 -5 0 0 Q14 -5 28 0 Q42 -5 56 0", WHITE, 2.5, 0.8)


def sailing_boat(p: Pen) -> None:
    hull, jib = p.paints(2)
    p.limb("M0 14 L0 98", WOOD[1], 2)
    p.shape("M-3 92 Q-30 62 -38 24 L-3 24 Z", p.paint((WHITE, CREAM)))
    p.shape("M3 86 Q32 58 38 24 Q18 28 3 24 Z", jib)
    p.shape("M-44 18 L48 18 Q42 4 30 0 L-32 0 Q-42 6 -44 18 Z", hull)
    _ripples(p)


def steamer(p: Pen) -> None:
    hull, funnel = p.paints(2)
    p.box(-18, 60, 2, 92, funnel)
    p.box(-44, 28, 32, 66, WHITE, 5)
    for x in (-28, -6, 16):
        p.disc(x, 50, 6, GLASS)
    p.shape("M-72 32 Q10 28 80 44 Q72 12 54 0 L-58 0 Q-70 12 -72 32 Z", hull)
    _ripples(p)


def hot_air_balloon(p: Pen) -> None:
    silk, stripe = p.paints(2)
    p.line("M-9 26 L-6 10 M9 26 L6 10")
    p.box(-8, 0, 8, 12, p.paint(WOOD), 2)
    p.shape("M-9 24 C-56 62 -36 100 0 100 C36 100 56 62 9 24 Z", silk)
    p.shape("M-5 24 C-30 62 -22 100 0 100 C22 100 30 62 5 24 Z", CREAM, shaded=False)
    p.shape("M-2 24 C-11 62 -9 100 0 100 C9 100 11 62 2 24 Z", stripe, shaded=False)


def aeroplane(p: Pen) -> None:
    body, wings = p.paints(2)
    p.shape("M-88 52 L-98 96 -78 94 -54 58 Z", wings)
    p.oval(26, 68, 24, 16, GLASS)
    p.shape("M-92 58 L50 68 C96 66 96 20 50 18 Q-30 14 -92 58 Z", body)
    p.shape("M34 42 L0 0 -24 0 -6 42 Z", wings)
    p.oval(90, 43, 4, 32, STEEL)
    p.disc(90, 43, 6, RED)


def sledge(p: Pen) -> None:
    p.limb("M-90 4 L70 4 C116 8 112 70 78 60 M-54 6 L-54 50 M40 6 L40 50", p.paint(WOOD), 9)
    p.box(-88, 46, 68, 68, p.paint(), 8)


def wheelbarrow(p: Pen) -> None:
    p.limb("M-92 70 L-44 40 52 22 M-34 38 L-42 2", p.paint(WOOD), 6)
    p.puff(8, 76, 50, 22, p.paint(p.leaves))
    p.shape("M-54 74 L72 76 40 32 -34 34 Z", p.paint())
    wheel(p, 52, 22)
