"""Small things of the house: tableware, ornaments and toys."""

from . import plants
from .paints import CREAM, DARK, GLASS, GOLD, LEAF, ORANGE, PASTEL, PINK, RED, STEEL, WHITE, WOOD
from .pen import Pen, star
from .vehicles import wheel


def teapot(p: Pen) -> None:
    china = p.paint()
    p.limb("M-30 58 C-70 70 -66 18 -32 22", china, 7)
    p.shape("M30 16 Q58 22 64 66 L52 66 Q46 46 32 46 Z", china)
    p.disc(0, 82, 7, china)
    p.shape("M-24 0 C-62 36 -32 78 0 78 C32 78 62 36 24 0 Z", china)
    p.crease("M-24 66 Q0 58 24 66")
    for x in (-20, 0, 20):
        p.dot(x, 36, 5, WHITE)


def mug(p: Pen) -> None:
    china = p.paint()
    p.limb("M20 48 C52 54 52 10 20 14", china, 7)
    p.box(-28, 0, 24, 60, china, 8)
    p.gleam("M-24 40 L20 40", 7)


def fruit_bowl(p: Pen) -> None:
    for (x, y), fruit in zip(((0, 64), (-26, 48), (26, 48)), p.paints(3, (RED, ORANGE, GOLD, LEAF[1])), strict=True):
        p.disc(x, y, 21, fruit)
    p.shape("M-56 42 Q-50 10 -20 6 L-24 0 24 0 20 6 Q50 10 56 42 Z", p.paint())


def cake(p: Pen) -> None:
    p.box(-54, 0, 54, 8, WHITE, 4)
    p.box(-44, 8, 44, 60, p.paint(WOOD), 4)
    p.line("M-40 25 L40 25", CREAM, 5)
    p.shape(
        "M-46 46 Q-50 70 -30 70 L30 70 Q50 70 46 46 Q34 32 23 48 Q12 32 0 48 Q-12 32 -23 48 Q-34 32 -46 46 Z",
        p.paint(PASTEL),
    )
    p.disc(0, 78, 9, RED)


def jar(p: Pen) -> None:
    p.box(-28, 0, 28, 72, p.paint(), 11)
    p.box(-24, 70, 24, 85, p.paint((STEEL, GOLD, WHITE)), 3)
    p.oval(0, 35, 17, 14, CREAM)


def bottle(p: Pen) -> None:
    p.box(-6, 92, 6, 108, WOOD[2])
    p.shape("M-19 0 L-19 52 Q-19 66 -8 74 L-8 96 8 96 8 74 Q19 66 19 52 L19 0 Z", p.paint())
    p.box(-19, 16, 19, 42, CREAM)


def saucepan(p: Pen) -> None:
    enamel = p.paint()
    p.limb("M-58 44 L58 44", DARK, 7)
    p.box(-45, 0, 45, 56, enamel, 9)
    p.disc(0, 75, 6, DARK)
    p.shape("M-48 55 Q0 88 48 55 Z", enamel)


def vase(p: Pen) -> None:
    with p.at(0, 40, 0.75):
        plants.flowers(p)
    p.shape("M-13 0 C-34 24 -14 36 -10 42 L-14 52 14 52 10 42 C14 36 34 24 13 0 Z", p.paint())


def books(p: Pen) -> None:
    for level, cover in enumerate(p.paints(3)):
        with p.at(p.between(-7, 7), 21 * level):
            p.box(-44, 0, 44, 21, cover, 4)
            p.box(-28, 6, 44, 15, CREAM)


def table_lamp(p: Pen) -> None:
    foot, shade = p.paints(2)
    p.shape("M-15 0 Q-30 28 -5 46 L-5 60 5 60 5 46 Q30 28 15 0 Z", foot)
    p.shape("M-36 56 L-20 104 20 104 36 56 Z", shade)


def globe(p: Pen) -> None:
    p.shape("M-24 0 L-4 12 -4 26 4 26 4 12 24 0 Z", p.paint(WOOD))
    p.disc(0, 60, 36, p.paint(("#62aee0",)))
    p.wash(p.scallops(-11, 70, 15, 14, 5), LEAF[1])
    p.wash(p.scallops(14, 47, 11, 12, 5), LEAF[1])


def teddy(p: Pen) -> None:
    fur = p.paint((*WOOD, PINK))
    for side in (-1, 1):
        p.disc(19 * side, 90, 9, fur)
        p.oval(26 * side, 38, 9, 17, fur, 40 * side)
    p.oval(0, 29, 24, 27, fur)
    p.dot(0, 27, 14, CREAM)
    p.oval(0, 71, 25, 22, fur)
    p.oval(0, 64, 10, 8, CREAM)
    p.dot(0, 67, 3)
    for side in (-1, 1):
        p.eye(10 * side, 76, 2.6)
        p.disc(23 * side, 11, 12, fur)
        p.dot(23 * side, 11, 6, CREAM)
    p.shape("M-13 56 L13 44 13 56 -13 44 Z", p.paint())


def blocks(p: Pen) -> None:
    for (x, y), colour in zip(((-26, 0), (26, 0), (p.between(-9, 9), 48)), p.paints(3), strict=True):
        p.box(x - 24, y, x + 24, y + 48, colour, 4)
        p.wash(star(x, y + 24, 15, p.between(6, 11), p.rng.randint(4, 6)), WHITE, 0.85)


def toy_train(p: Pen) -> None:
    boiler, cab, trim = p.paints(3)
    p.shape("M34 56 L28 90 54 90 48 56 Z", trim)
    p.box(-14, 20, 66, 62, boiler, 14)
    p.box(-60, 20, -10, 88, cab, 2)
    p.box(-48, 54, -22, 78, GLASS, 3)
    p.box(-67, 86, -3, 98, trim, 4)
    for x, radius in ((-35, 21), (14, 14), (47, 14)):
        wheel(p, x, radius, trim)


def drum(p: Pen) -> None:
    shell, rim = p.paints(2)
    p.shape("M-52 74 L-52 12 Q0 -12 52 12 L52 74 Z", shell)
    p.line("M-50 62 L-32 10 -12 56 8 6 28 58 48 14", CREAM, 3)
    p.limb("M-52 12 Q0 -10 52 12", rim, 7)
    p.oval(0, 74, 55, 19, rim)
    p.oval(0, 76, 46, 13, CREAM)


def robot(p: Pen) -> None:
    tin, trim = p.paints(2)
    p.limb("M-11 26 L-11 4 M11 26 L11 4 M-20 54 L-33 46 -33 30 M20 54 L34 50 36 66 M0 84 L0 95", STEEL, 6)
    p.box(-22, 22, 22, 61, tin, 5)
    p.box(-17, 63, 17, 88, tin, 6)
    p.box(-12, 32, 12, 52, trim, 2)
    p.disc(0, 97, 4.5, trim)
    for side in (-1, 1):
        p.box(12 * side - 10, 0, 12 * side + 10, 8, trim, 3)
        p.dot(7.5 * side, 78, 5, WHITE)
        p.dot(7.5 * side, 78, 2.3)
    p.line("M-6 68 L6 68")


def toy_rocket(p: Pen) -> None:
    hull, fins = p.paints(2)
    p.shape("M-12 44 Q-36 30 -30 0 L-10 16 Z M12 44 Q36 30 30 0 L10 16 Z", fins)
    p.shape("M-12 12 C-26 50 -16 82 0 100 C16 82 26 50 12 12 Z", hull)
    p.disc(0, 60, 10, STEEL)
    p.disc(0, 60, 6.5, GLASS)


def present(p: Pen) -> None:
    paper, ribbon = p.paints(2)
    p.shape("M0 76 C-44 76 -30 116 0 76 C30 116 44 76 0 76 Z", ribbon)
    p.box(-40, 0, 40, 62, paper, 2)
    p.box(-45, 58, 45, 77, paper, 2)
    p.box(-7, 0, 7, 77, ribbon)


TABLEWARE = (teapot, mug, fruit_bowl, cake, jar, bottle, vase)
ORNAMENTS = (vase, books, table_lamp, globe, plants.pot_plant, jar)
TOYS = (teddy, blocks, toy_train, drum, robot, toy_rocket, present)
