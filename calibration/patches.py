"""Which colours to measure."""

import random
from itertools import product

Rgb = tuple[int, int, int]

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
PRIMARIES: list[Rgb] = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
SECONDARIES: list[Rgb] = [(0, 255, 255), (255, 0, 255), (255, 255, 0)]
# Closer at the ends, where monitors crush and clip.
RAMP = (8, 16, 24, 36, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 236, 246)
SHORT_RAMP = (16, 32, 64, 96, 128, 160, 192, 224)
# Between the short ramps' levels: at both ends, and in each channel apart from the others.
SHORT_GAPS: list[Rgb] = [(246, 246, 246), (32, 96, 224), (8, 8, 8), (96, 224, 32), (236, 236, 236), (224, 32, 96)]


def profile_patches(*, colour: bool, short: bool) -> list[Rgb]:
    """In a fixed but mixed order, so that a monitor's drift looks like noise and not like a curve."""
    patches = _greys(SHORT_RAMP if short else RAMP) + PRIMARIES
    if colour and short:
        patches += _ramps((64, 128, 192)) + SECONDARIES
    elif colour:
        mixed = [(r, g, b) for r, g, b in product((40, 112, 176, 232), repeat=3) if not r == g == b]
        patches += _ramps(RAMP) + PRIMARIES + SECONDARIES + mixed + [WHITE, WHITE, BLACK]
    # Not `shuffle`, whose order Python does not promise to keep: an interrupted run must find the same one.
    chance = random.Random(0)
    return [
        WHITE,
        BLACK,
        *sorted(patches, key=lambda _: chance.random()),
        WHITE,
        *(SHORT_GAPS if colour and short else ()),
    ]


def verification_patches(*, colour: bool, short: bool) -> list[Rgb]:
    if short or not colour:
        return [WHITE, *_greys((192, 128, 64)), BLACK, *(PRIMARIES if colour else ()), WHITE]
    muted = [(200, 150, 120), (90, 130, 190), (100, 160, 80)]
    return [WHITE, *_greys((224, 192, 160, 128, 96, 64, 32)), BLACK, WHITE, *PRIMARIES, *SECONDARIES, *muted, WHITE]


def _greys(levels: tuple[int, ...]) -> list[Rgb]:
    return [(level, level, level) for level in levels]


def _ramps(levels: tuple[int, ...]) -> list[Rgb]:
    return [rgb for level in levels for rgb in ((level, 0, 0), (0, level, 0), (0, 0, level))]
