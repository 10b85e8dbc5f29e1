"""Buildings and shelters."""

from .paints import BLUE, CREAM, DARK, GLASS, GOLD, LAMPLIGHT, PASTEL, RED, ROOF, STEEL, STONE, TEAL, WHITE, WOOD, mix
from .pen import Pen, rectangle


def _window(p: Pen, x: float, y: float, width: float, height: float, glass: str, shutters: str | None = None) -> None:
    with p.at(x, y):
        if shutters:
            p.box(-width * 0.85, 0, width * 0.85, height, shutters, 0.5)
        p.shape(rectangle(-width / 2, 0, width / 2, height, 0.5), glass, shaded=False)
        p.line(f"M0 0.5 L0 {height - 0.5} M{0.5 - width / 2} {height / 2} L{width / 2 - 0.5} {height / 2}", WHITE, 1)
        p.box(-width / 2 - 1, -1.6, width / 2 + 1, 0.2, WHITE, 0.5)


def _door(p: Pen, x: float, width: float, height: float, colour: str) -> None:
    half = width / 2
    with p.at(x, 0):
        arch = f"C{-half} {height * 1.1} {half} {height * 1.1} {half} {height * 0.7}"
        p.shape(f"M{-half} 0 L{-half} {height * 0.7} {arch} L{half} 0 Z", colour)
        p.dot(half * 0.55, height * 0.42, width * 0.07, GOLD)


def cottage(p: Pen, *, snowy: bool = False) -> None:
    wall, roof, trim = p.paint((*PASTEL, *WOOD) if snowy else PASTEL), p.paint(ROOF), p.paint()
    glass, shutters = LAMPLIGHT if snowy else GLASS, trim if p.chance() else None
    p.box(20, 64, 31, 96, p.paint(STONE))
    if p.chance():
        p.shape("M-42 0 L-42 52 0 90 42 52 42 0 Z", wall)
        p.shape("M-52 48 L0 100 52 48 45 43 0 87 -45 43 Z", roof)
        p.disc(0, 63, 7, glass)
        if snowy:
            p.limb("M-49 52 L0 100 49 52", WHITE, 5)
    else:
        p.box(-50, 0, 50, 52, wall)
        p.shape("M-59 48 L-42 86 42 86 59 48 Z", roof)
        p.crease(
            "M-52 60 L52 60 M-46 73 L46 73 M-30 49 L-28 60 M4 49 L4 60 M34 49 L32 60 M-12 60 L-11 73 M20 60 L19 73"
        )
        if snowy:
            p.shape("M-52 68 L-43 89 43 89 52 68 Q40 58 28 68 Q14 58 0 67 Q-14 58 -28 68 Q-40 58 -52 68 Z", WHITE)
    _door(p, 0, 17, 35, trim)
    for x in (-26, 26):
        _window(p, x, 18, 14, 17, glass, shutters)


def townhouse(p: Pen) -> None:
    """Always 56 wide, so that a street can be built of them."""
    wall, roof, trim = p.paint((*PASTEL, "#dd8f72", "#e9b56a")), p.paint(ROOF), p.paint()
    floors = p.rng.choice((1, 2, 2))
    eaves = 36 + 22 * floors
    p.box(12, eaves, 19, eaves + 19, p.paint(ROOF))
    p.box(-28, 0, 28, eaves, wall, 0.3)
    style = p.rng.randrange(3)
    with p.at(0, eaves):
        if style == 0:
            p.shape("M-30 0 L0 24 30 0 Z", roof)
            p.disc(0, 9, 4, GLASS)
        elif style == 1:
            p.shape("M-30 0 L-23 16 23 16 30 0 Z", roof)
            _window(p, 0, 4, 8, 8, GLASS)
        else:
            p.box(-30, -1, 30, 5, roof)
    columns, shutters = ((-13, 13), trim) if p.chance() else ((-17, 0, 17), None)
    for floor in range(floors):
        for x in columns:
            _window(p, x, 38 + 22 * floor, 9.5, 13, GLASS, shutters)
    _door(p, -17, 11, 22, p.paint())
    if p.chance(0.35):
        _window(p, 10, 9, 18, 13, GLASS)
        return
    p.box(-6, 5, 24, 24, GLASS)
    goods = p.paint()
    for x in (0, 9, 18):
        p.oval(x, 8.5, 3, 3.2, goods)
    for stripe in range(7):
        with p.at(-8.5 + 5 * stripe, 0):
            p.shape("M0 30 L5 30 5 22 Q2.5 18 0 22 Z", WHITE if stripe % 2 else trim, shaded=False)


def barn(p: Pen) -> None:
    boards = p.paint((RED, "#b9534a", "#c9764a", "#6f8fb0"))
    if p.chance(0.6):
        p.box(44, 0, 72, 82, p.paint((STEEL, CREAM)))
        p.crease("M46 20 L72 20 M46 40 L72 40 M46 60 L72 60")
        p.shape("M42 82 C44 104 72 104 74 82 Z", p.paint(ROOF))
    p.shape("M-48 0 L-48 52 -32 80 0 96 32 80 48 52 48 0 Z", boards)
    p.crease("M-38 2 L-38 66 M-28 2 L-28 78 M28 2 L28 78 M38 2 L38 66 M-16 46 L-16 86 M16 46 L16 86")
    p.limb("M-52 48 L-33 81 0 97 33 81 52 48", p.paint(ROOF), 5)
    p.box(-21, 0, 21, 42, boards)
    p.limb("M-21 1 L-21 42 21 42 21 1 M0 1 L0 42 M-21 1 L0 42 21 1", WHITE, 2)
    _window(p, 0, 58, 15, 16, DARK)


def windmill(p: Pen) -> None:
    sail = p.paint((WHITE, CREAM))
    p.shape("M-20 0 L-12 58 12 58 20 0 Z", p.paint(PASTEL))
    p.shape("M-15 57 C-12 78 12 78 15 57 Z", p.paint(ROOF))
    _door(p, 0, 10, 17, p.paint())
    start = p.between(20, 70)
    for arm in range(4):
        with p.at(0, 63, turn_deg=start + 90 * arm):
            p.box(9, 0, 40, 10, sail, 0.3)
            p.crease("M17 0 L17 10 M25 0 L25 10 M33 0 L33 10")
            p.limb("M0 0 L41 0", WOOD[1], 1.2)
    p.disc(0, 63, 3, WOOD[1])


def lighthouse(p: Pen) -> None:
    band = p.paint((RED, BLUE, TEAL))
    p.shape("M-34 0 Q-30 14 -14 14 L16 14 Q32 12 38 0 Z", p.paint(STONE))
    for storey in range(4):
        low, high = 14 - 1.4 * storey, 12.6 - 1.4 * storey
        with p.at(0, 11 + 15 * storey):
            p.shape(f"M{-low} 0 L{-high} 15 {high} 15 {low} 0 Z", band if storey % 2 else WHITE)
    p.box(-7, 72, 7, 87, LAMPLIGHT)
    p.box(-12, 70, 12, 74, DARK)
    p.shape("M-11 86 L0 100 11 86 Z", band)


def beach_hut(p: Pen) -> None:
    boards, door = p.paints(2)
    p.shape("M-34 0 L-34 68 0 95 34 68 34 0 Z", boards)
    p.line("M-23 3 L-23 72 M-8 3 L-8 84 M8 3 L8 84 M23 3 L23 72", WHITE, 6, 0.85)
    p.limb("M-40 65 L0 97 40 65", p.paint(ROOF), 6)
    p.box(-14, 0, 14, 56, door)
    p.disc(0, 41, 6, GLASS)
    p.box(-38, -3, 38, 3, p.paint(WOOD))


def adobe(p: Pen) -> None:
    wall, trim = p.paint(("#ecc596", "#e3a87c", "#f2dab4")), p.paint()
    p.box(-44, 40, 12, 98, wall, 6)
    p.box(-58, 0, 58, 60, wall, 5)
    for x in range(-44, 50, 22):
        p.disc(x, 51, 2.4, WOOD[1])
    _door(p, 22, 20, 40, trim)
    _window(p, -26, 20, 15, 16, DARK, trim)
    _window(p, -16, 70, 13, 14, DARK)


def tent(p: Pen) -> None:
    canvas = p.paint()
    p.line("M-30 96 L-104 0 M54 90 L122 4")
    p.shape("M-30 96 Q14 86 54 90 Q72 40 102 6 L24 0 Z", canvas)
    p.shape("M-30 96 Q-50 40 -84 0 L24 0 Q-10 40 -30 96 Z", canvas)
    p.wash("M-30 96 Q-50 40 -84 0 L24 0 Q-10 40 -30 96 Z", WHITE, 0.22)
    p.shape("M-30 74 Q-36 28 -54 0 L-6 0 Q-24 28 -30 74 Z", mix(canvas, DARK, 0.8))
    p.limb("M-30 94 L-30 104", WOOD[1], 2.5)


def well(p: Pen) -> None:
    wood = p.paint(WOOD)
    p.limb("M-24 30 L-24 76 M24 30 L24 76 M-24 62 L32 62 32 54", wood, 4)
    p.line("M0 62 L0 50")
    p.shape("M-7 51 L-5 40 5 40 7 51 Z", p.paint())
    p.box(-30, 0, 30, 32, p.paint(STONE), 4)
    p.crease("M-29 11 L29 11 M-29 22 L29 22 M-10 1 L-10 11 M12 1 L12 11 M0 11 L0 22 M-16 22 L-16 31 M16 22 L16 31")
    p.shape("M-39 72 L-24 99 24 99 39 72 Z", p.paint(ROOF))
