"""People, and a figure of snow."""

from .paints import DARK, HAIR, INK, ORANGE, RED, STRAW, WHITE, WOOD
from .pen import Pen

_TROUSERS = ("#4c6a9c", "#5c5870", "#8a6a50", "#4f8478")
_ARMS = ((17, 34, 15, 46), (25, 68, 22, 54), (22, 42, 17, 45))  # hand and elbow: down, waving, held out


def person(p: Pen, *, wrapped_up: bool = False, summery: bool = False) -> None:
    skin, hair, trousers = p.skin(), p.paint(HAIR), p.paint(_TROUSERS)
    top, extra = p.paints(2)
    dress, stride = not wrapped_up and p.chance(0.4), p.between(5, 10)
    if dress or p.chance(0.2):
        p.shape("M-13 86 Q-20 66 -14 62 L14 62 Q20 66 13 86 Z", hair)
    for side in (-1, 1):
        p.limb(f"M{4.5 * side} 34 L{stride * side} 5", skin if dress or summery else trousers, 5.5)
        p.oval(stride * side + 2, 2.5, 5.5, 3, skin if summery else DARK)
        hand_x, hand_y, elbow_x, elbow_y = p.rng.choice(_ARMS if side > 0 else _ARMS[::2])
        arm = f"M{8 * side} 59 Q{elbow_x * side} {elbow_y} {hand_x * side} {hand_y}"
        p.limb(arm, skin if summery else top, 4.6)
        p.disc(hand_x * side, hand_y, 3.2, extra if wrapped_up else skin)
    if dress:
        p.shape("M-8 63 Q0 67 8 63 L9 48 17 24 Q0 19 -17 24 L-9 48 Z", top)
        p.line("M-8 47 L8 47", extra, 2.5)
    else:
        if summery:
            p.shape("M-11 36 L-12 22 -2 22 0 28 2 22 12 22 11 36 Z", extra)
        p.shape("M-9 63 Q0 67 9 63 Q12 48 12 32 Q0 29 -12 32 Q-12 48 -9 63 Z", top)
        if p.chance(0.4):
            p.gleam("M-9 51 L9 51 M-10 42 L10 42")
    if wrapped_up:
        p.limb("M-8 63 Q0 59 8 63 M-5 61 L-7 48", extra, 4.5)
    _head(p, skin, hair)
    if wrapped_up:
        p.disc(0, 101, 4, WHITE)
        p.shape("M-14 86 C-13 103 13 103 14 86 Q0 89 -14 86 Z", extra)
    elif p.chance(0.3):
        p.oval(0, 89, 20, 3.5, STRAW)
        p.shape("M-11 90 C-11 104 11 104 11 90 Q0 88 -11 90 Z", STRAW)
        p.line("M-10 92 Q0 90 10 92", extra, 2.2)


def _head(p: Pen, skin: str, hair: str) -> None:
    curly = p.chance(0.3)
    if curly:
        p.puff(0, 85, 18, 15, hair, 10)
    p.oval(0, 78, 13.5, 14, skin)
    if curly:
        p.puff(0, 91, 12, 6, hair, 7)
    else:
        p.shape("M-14 76 C-20 101 19 101 14 80 Q8 83 5 88 Q-2 82 -10 83 Z", hair)
    for x in (-3, 7):
        p.eye(x, 78, 1.6)
        p.dot(x * 1.6 - 1, 73.5, 2.3, RED, 0.25)
    p.line("M-1.5 72 Q2 68.5 5.5 72")


def snowman(p: Pen) -> None:
    scarf, hat = p.paints(2)
    p.limb("M-14 50 L-36 64 M-29 60 L-30 69 M14 50 L37 60 M30 57 L37 52", WOOD[1], 1.5)
    for y, radius in ((21, 25), (48, 18), (72, 13.5)):
        p.oval(0, y, radius, radius * 0.9, WHITE)
    p.limb("M-11 62 Q0 56 11 62 M-7 59 L-11 43", scarf, 5)
    p.box(-9, 82, 9, 99, hat, 2)
    p.box(-15, 80, 15, 84, hat, 2)
    p.shape("M1 73 L17 69 1 68 Z", ORANGE)
    for x, y in ((-4, 75), (6, 75), (2, 49), (2, 41), (2, 26)):
        p.dot(x, y, 1.7, INK)
