"""The palettes. Colours are `#rrggbb`."""

import colorsys
from functools import lru_cache

INK = "#33283a"
WHITE = "#fbf8f1"
CREAM = "#f6e7c4"
DARK = "#4a4658"
STEEL = "#aab4c0"
GLASS = "#bfe5f2"
GOLD = "#f4c542"
RED = "#de5449"
ORANGE = "#f0913a"
PINK = "#f3a3b3"
STRAW = "#e8c66a"
CLAY = "#cf7650"
BLUE = "#4a90d0"
TEAL = "#38aaa5"
PURPLE = "#9a6fc2"
LAMPLIGHT = "#fbe7a1"
SHADE = "#2b1d52"

BRIGHT = (RED, ORANGE, GOLD, "#62b36b", TEAL, BLUE, "#5f6fc0", PURPLE, "#e2729f", "#ee7d62")
PASTEL = ("#f5d9a4", "#f2b8a6", "#b9dcc0", "#aed3e6", "#d3c1e4", "#f4e6a6", "#f1c5d0", "#c9d8a2", "#a9d8d4")
ROOF = ("#b9534a", "#5a7396", "#8a5c4c", "#4f8b84", "#cf7b48", "#7b6390")
WOOD = ("#b57d4e", "#9b6844", "#cc9a62", "#a8714f")
LEAF = ("#58a552", "#72b650", "#3f9461", "#8bbd4e", "#4fa06f")
AUTUMN = ("#e39a3b", "#d4683d", "#e6bd47", "#b9ad48")
STONE = ("#a4a6b0", "#b3aca2", "#939caa")
FUR = ("#d99550", "#a9744e", "#9a9aa6", "#e9d3ab", "#6f6470")
SKIN = ("#f7d0b0", "#eab890", "#cf9668", "#a56e48", "#80543a")
HAIR = ("#4a3630", "#7d4e2e", "#d9a441", "#b8562f", "#35303c", "#c9c6cc")


def _channels(colour: str) -> list[float]:
    return [level / 255 for level in bytes.fromhex(colour[1:])]


def _colour(*channels: float) -> str:
    return "#" + bytes(round(255 * min(max(channel, 0), 1)) for channel in channels).hex()


@lru_cache(maxsize=4096)
def mix(first: str, second: str, share: float) -> str:
    """`first`, moved `share` of the way to `second`."""
    return _colour(*(a + (b - a) * share for a, b in zip(_channels(first), _channels(second), strict=True)))


def nudge(colour: str, hue: float, lightness: float) -> str:
    """A neighbouring colour; both steps are shares of the whole range."""
    h, light, saturation = colorsys.rgb_to_hls(*_channels(colour))
    return _colour(*colorsys.hls_to_rgb((h + hue) % 1, min(max(light + lightness, 0), 1), saturation))
