"""Things found out of doors, and in the sky."""

from .paints import BLUE, CREAM, DARK, GOLD, LAMPLIGHT, LEAF, ORANGE, PURPLE, RED, STEEL, STONE, STRAW, WHITE, WOOD
from .pen import Pen, ellipse, rectangle, star


def cloud(p: Pen) -> None:
    first, second = p.between(58, 80), p.between(96, 124)
    edge = (
        f"M-96 4 C-136 6 -128 56 -88 48 C-90 {first + 14} -50 {first + 22} -36 {first} "
        f"C-26 {second} 46 {second} 50 60 C70 80 102 64 96 42 C134 44 136 4 100 4 Q0 -4 -96 4 Z"
    )
    p.wash(edge, "#ffffff", 0.95)
    p.wash("M-112 12 Q-70 30 -40 16 Q10 38 50 18 Q90 28 118 12 Q112 4 100 4 Q0 -4 -96 4 Z", "#9db8dc", 0.25)


def sun(p: Pen) -> None:
    p.dot(0, 50, 56, "#fff7c8", 0.35)
    if p.chance():
        p.wash(star(0, 50, 50, 34, 12), "#fbd66a")
    p.shape(ellipse(0, 50, 31, 31), p.paint(("#fcd956",)), shaded=False)


def kite(p: Pen) -> None:
    first, second = p.paints(2)
    p.line("M0 40 C-16 26 6 16 -22 0", opacity=0.7)
    for x, y in ((-5, 28), (-8, 12)):
        with p.at(x, y):
            p.shape("M-6 4 L6 -4 6 4 -6 -4 Z", second)
    with p.at(0, 40, turn_deg=-20):
        p.shape("M0 0 L-22 40 0 60 22 40 Z", first)
        p.shape("M0 0 L0 60 22 40 -22 40 Z", second, shaded=False)


def bench(p: Pen) -> None:
    slats = p.paint((*WOOD, RED, "#4f8b84", BLUE))
    p.limb("M-64 2 L-60 94 M64 2 L60 94", DARK, 6)
    for bottom in (56, 78):
        p.box(-78, bottom, 78, bottom + 16, slats, 4)
    p.box(-86, 32, 86, 46, slats, 4)


def street_lamp(p: Pen) -> None:
    iron = p.paint((DARK, "#3f6f68", "#4c5f8c"))
    p.shape("M-5 0 L-3 12 -1.3 15 -1.3 80 1.3 80 1.3 15 3 12 5 0 Z", iron)
    p.shape("M-4 80 L-7 92 7 92 4 80 Z", LAMPLIGHT, shaded=False)
    p.shape("M-9 92 L0 100 9 92 Z", iron)


def fence(p: Pen) -> None:
    wood = p.paint((*WOOD, WHITE))
    for bottom in (22, 58):
        p.box(-130, bottom, 130, bottom + 13, wood)
    for x in range(-110, 111, 44):
        with p.at(x, 0, p.between(0.92, 1.05), p.between(-3, 3)):
            p.shape("M-11 0 L-11 84 0 98 11 84 11 0 Z", wood)


def barrel(p: Pen) -> None:
    p.shape("M-30 2 Q-48 48 -30 92 L30 92 Q48 48 30 2 Q0 -6 -30 2 Z", p.paint(WOOD))
    p.crease("M-12 0 Q-20 48 -12 90 M12 0 Q20 48 12 90")
    p.limb("M-36 24 Q0 16 36 24 M-36 72 Q0 64 36 72", STEEL, 5)
    p.oval(0, 92, 30, 7, WOOD[2])


def haystack(p: Pen) -> None:
    p.shape("M-62 2 C-60 70 -24 98 0 98 C24 98 60 70 62 2 L40 -2 24 3 0 -3 -22 2 -40 -3 Z", p.paint((STRAW,)))
    p.crease("M-36 20 L-30 40 M-12 52 L-8 74 M14 16 L13 38 M26 54 L19 72 M42 14 L38 34 M-12 10 L-11 28")


def watering_can(p: Pen) -> None:
    tin = p.paint()
    p.limb("M-28 66 C-76 78 -70 20 -32 20 M30 22 L68 72", tin, 8)
    p.oval(71, 76, 15, 7, STEEL, -38)
    p.shape("M-36 0 L-30 78 Q0 88 30 78 L36 0 Q0 -6 -36 0 Z", tin)
    p.gleam("M-19 18 L-17 62", 5)


def bucket(p: Pen) -> None:
    tin = p.paint()
    p.limb("M-34 62 C-34 112 34 112 34 62", STEEL, 3)
    p.shape("M-36 62 L-27 2 Q0 -5 27 2 L36 62 Z", tin)
    p.box(-40, 56, 40, 68, tin, 5)
    p.gleam("M-22 44 L-18 14", 5)


def ball(p: Pen) -> None:
    skin, panel = p.paints(2)
    with p.at(0, 50, turn_deg=p.between(0, 180)):
        p.disc(0, 0, 50, skin)
        p.shape("M0 50 C-42 30 -42 -30 0 -50 C42 -30 42 30 0 50 Z", WHITE, shaded=False)
        p.shape("M0 50 C-15 30 -15 -30 0 -50 C15 -30 15 30 0 50 Z", panel, shaded=False)


def parasol(p: Pen) -> None:
    cloth = p.paint()
    p.shape("M-40 -6 L-28 7 46 7 38 -6 Z", p.paint(), shaded=False)
    p.line("M-30 -5 L-20 6 M28 -5 L36 6", WHITE, 2.5)
    with p.at(-6, 6, turn_deg=p.between(-14, 2)):
        p.limb("M0 0 L0 95", CREAM, 2)
        p.shape("M-50 62 C-40 102 40 102 50 62 Q38 68 28 61 L-28 61 Q-38 68 -50 62 Z", cloth)
        p.shape("M0 92 Q-24 86 -29 61 Q-19 66 -10 60 L10 60 Q19 66 29 61 Q24 86 0 92 Z", WHITE, shaded=False)
        p.shape("M0 92 Q-9 80 -10 60 Q0 65 10 60 Q9 80 0 92 Z", cloth, shaded=False)


def deckchair(p: Pen) -> None:
    p.limb("M-48 96 L40 0 M-50 0 L52 44 M-34 78 L-44 4", p.paint(WOOD), 4)
    p.shape("M-50 96 L-22 99 Q-4 42 60 48 L40 36 Q-34 12 -50 96 Z", p.paint())
    p.line("M-36 94 Q-18 30 44 41", WHITE, 5)


def sandcastle(p: Pen) -> None:
    sand = p.paint(("#dfb56e",))
    p.line("M0 70 L0 100")
    p.shape("M0 100 L22 92 0 85 Z", p.paint())
    for x, scale in ((0, 1.0), (-36, 0.68), (36, 0.68)):
        with p.at(x, 0, scale):
            p.shape("M-28 0 L-20 72 -11 72 -11 63 -4 63 -4 72 4 72 4 63 11 63 11 72 20 72 28 0 Z", sand)
    p.wash("M-9 0 C-10 32 10 32 9 0 Z", DARK, 0.6)


def surfboard(p: Pen) -> None:
    board, stripe = p.paints(2)
    with p.at(0, 0, turn_deg=p.between(-8, 8)):
        p.shape("M-10 0 C-20 40 -14 82 0 100 C14 82 20 40 10 0 Z", board)
        p.wash("M-3 1 L-3 92 0 97 3 92 3 1 Z", stripe)


def campfire(p: Pen) -> None:
    p.limb("M-44 8 L42 24 M44 8 L-42 24", p.paint(WOOD), 13)
    p.shape(
        "M0 18 C-46 20 -34 56 -24 70 L-16 56 Q-14 84 4 100 Q6 76 18 62 L26 72 C42 44 34 18 0 18 Z", p.paint((ORANGE,))
    )
    p.wash("M0 21 C-24 24 -12 46 0 64 C10 46 24 24 0 21 Z", GOLD)
    for x in (-50, -18, 18, 50):
        p.oval(x, 2 + abs(x) / 12, 15, 9, STONE[0])


def rucksack(p: Pen) -> None:
    cloth, flap = p.paints(2)
    p.limb("M-12 84 C-12 104 12 104 12 84", DARK, 4)
    p.box(-46, 8, 46, 46, flap, 9)
    p.box(-36, 0, 36, 86, cloth, 16)
    p.shape("M-36 62 C-40 98 40 98 36 62 Q0 44 -36 62 Z", flap)
    p.box(-20, 10, 20, 38, cloth, 6)
    p.box(-5, 46, 5, 60, GOLD)


def bin_(p: Pen) -> None:
    tin = p.paint((*LEAF, STEEL, BLUE))
    p.shape("M-32 80 L-26 0 26 0 32 80 Z", tin)
    p.crease("M-15 12 L-17 68 M0 12 L0 68 M15 12 L17 68")
    p.limb("M-10 88 C-10 102 10 102 10 88", tin, 3)
    p.box(-37, 78, 37, 90, tin, 5)


def traffic_cone(p: Pen) -> None:
    plastic = p.paint((ORANGE,))
    p.shape("M-30 8 L-7 98 7 98 30 8 Z", plastic)
    p.shape("M-21 42 L-15 66 15 66 21 42 Z", WHITE)
    p.box(-42, 0, 42, 11, plastic, 3)


def swing(p: Pen) -> None:
    frame, seat = p.paints(2)
    p.line("M-14 94 L-12 24 M14 94 L16 24")
    p.box(-17, 20, 21, 26, seat, 2)
    p.limb("M-58 0 L-42 96 -30 4 M58 0 L42 96 30 4 M-46 96 L46 96", frame, 4)


def slide(p: Pen) -> None:
    frame, chute = p.paints(2)
    p.limb("M-62 0 L-50 96 M-38 0 L-32 96 M-59 20 L-37 20 M-56 40 L-36 40 M-54 60 L-34 60 M-51 80 L-33 80", frame, 3.2)
    p.shape("M-36 86 C10 88 10 18 70 14 L70 2 C-2 2 0 72 -36 73 Z", chute)


def stall(p: Pen) -> None:
    awning = p.paint()
    p.limb("M-42 30 L-42 80 M42 30 L42 80", CREAM, 2.5)
    for x, fruit in zip((-26, 0, 26), p.paints(3, (RED, ORANGE, GOLD, LEAF[1], PURPLE)), strict=True):
        for dx, y in ((0, 44), (-5, 38), (5, 38)):
            p.disc(x + dx, y, 4.6, fruit)
    p.box(-46, 0, 46, 36, p.paint(WOOD))
    p.crease("M-45 12 L45 12 M-45 24 L45 24")
    for stripe in range(7):
        low, high = -52.5 + 15 * stripe, -42 + 12 * stripe
        edge = f"M{high} 98 L{high + 12} 98 {low + 15} 76 Q{low + 7.5} 65 {low} 76 Z"
        p.shape(edge, WHITE if stripe % 2 else awning, shaded=False)


def picnic(p: Pen) -> None:
    p.shape("M-150 0 L-104 56 140 56 116 0 Z", p.paint(), shaded=False)
    p.line("M-130 19 L120 19 M-114 38 L128 38 M-86 3 L-48 53 M-16 3 L16 53 M54 3 L80 53", WHITE, 6, 0.5)
    basket = p.paint(WOOD)
    p.limb("M14 66 C14 112 66 112 66 66", basket, 5)
    p.shape("M2 70 L10 26 70 26 78 70 Z", basket)
    p.crease("M6 56 L74 56 M8 41 L72 41")
    p.oval(-54, 26, 30, 11, WHITE)
    p.disc(-54, 37, 12, p.paint((RED, ORANGE)))


def bird_house(p: Pen) -> None:
    walls, roof = p.paints(2)
    p.shape(rectangle(-2, 0, 2, 68), p.paint(WOOD))
    p.shape("M-12 66 L-14 86 0 97 14 86 12 66 Z", walls)
    p.limb("M-17 84 L0 98 17 84", roof, 3.5)
    p.dot(0, 81, 4.5)


def jug(p: Pen) -> None:
    p.shape("M-16 0 C-56 34 -40 66 -14 76 L-20 98 20 98 14 76 C40 66 56 34 16 0 Z", p.paint())
    p.line("M-34 42 L-22 52 -11 40 0 52 11 40 22 52 34 42", CREAM, 4)
