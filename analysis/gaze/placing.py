"""From positions on the screen to positions on the picture."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...errors import UserError
from ...model.gaze.recording import Placement, Size
from ...model.gaze.resampling import Floats

_SHOWN = re.compile(r"([1-9]\d{0,4})\s*[x×,]\s*([1-9]\d{0,4})(?:([+-]\d{1,5})([+-]\d{1,5}))?")
MIN_STRAYS = 10
SHIFTED_SHARE = 0.03
ENLARGED_SHARE = 0.1


class Box(NamedTuple):
    """A picture's rectangle on the screen, and what had to be assumed to find it."""

    left: float
    top: float
    width: float
    height: float
    assumed: str = ""

    def to_picture(self, x: Floats, y: Floats, size: Size) -> tuple[Floats, Floats]:
        return (x - self.left) * (size[0] / self.width), (y - self.top) * (size[1] / self.height)


@dataclass(frozen=True)
class Layout:
    """The user's word on how pictures were shown. `shown` is `fit`, `fill`, `WxH` or `WxH+LEFT+TOP`."""

    screen: Size | None = None
    shown: str | None = None

    def box(self, size: Size, screen: Size | None = None, recorded: Placement | None = None) -> Box:
        """`screen` and `recorded` are what the file says. The user's word comes first."""
        screen = self.screen or screen
        placement = self._placement(size, screen) or recorded or Placement()
        width, height = placement.size or size
        assumed = ""
        if not self.shown and width > 1 and not math.isclose(width * size[1], height * size[0], rel_tol=0.02):
            assumed = (
                f"a picture of {size[0]} × {size[1]} is recorded as shown at {width:g} × {height:g}, which is another "
                "shape. It is taken to have been stretched; check the picture's size."
            )
        if placement.corner:
            return Box(*placement.corner, width, height, assumed)
        if placement.centre:
            return Box(placement.centre[0] - width / 2, placement.centre[1] - height / 2, width, height, assumed)
        if screen is None:
            if self.shown:
                raise UserError(f"--shown {self.shown} needs the screen's size. Give it like --screen 1920x1080.")
            assumed = (
                "positions are screen pixels, and the screen's size is not given. The screen is taken to be as large "
                "as the picture; if it was not, give --screen WxH."
            )
            return Box(0, 0, *size, assumed)
        if placement.fills_screen:
            return Box(0, 0, *screen)
        if not placement.size and size != screen:
            if width > screen[0] or height > screen[1]:
                raise UserError(
                    f"A picture of {width} × {height} is larger than the screen of {screen[0]} × {screen[1]}. "
                    "Say how it was shown: --shown fit, --shown fill, or a size like --shown 800x600."
                )
            assumed = (
                f"pictures are taken to have been centred on the {screen[0]} × {screen[1]} screen at their own size. "
                "If they were not, give --shown."
            )
        return Box((screen[0] - width) / 2, (screen[1] - height) / 2, width, height, assumed)

    def _placement(self, size: Size, screen: Size | None) -> Placement | None:
        if self.shown is None:
            return None
        shown = self.shown.strip().casefold()
        if shown == "fit" and screen:
            scale = min(screen[0] / size[0], screen[1] / size[1])
            return Placement((size[0] * scale, size[1] * scale))
        if shown in ("fit", "fill"):
            return Placement(fills_screen=True)
        if not (match := _SHOWN.fullmatch(shown)):
            raise UserError(f"--shown {self.shown[:40]}: give fit, fill, a size like 800x600, or 800x600+LEFT+TOP.")
        return Placement((int(match[1]), int(match[2])), (int(match[3]), int(match[4])) if match[3] else None)


def look_like_screen_pixels(x: Floats, y: Floats) -> bool:
    """For positions in fractions of their pictures' sides.

    Gaze strays over every edge. Screen pixels stray only right and down, and either leave a margin as wide at the left
    and the top, if the picture was centred, or stray in great numbers, if it was enlarged.
    """
    beyond, before = int(np.sum((x >= 1) | (y >= 1))), int(np.sum((x < 0) | (y < 0)))
    if beyond < max(MIN_STRAYS, SHIFTED_SHARE * len(x), 5 * before):
        return False
    left, top = np.maximum(np.quantile([x, y], 0.01, axis=1), 0)
    after_shift = np.count_nonzero((x - left >= 1) | (y - top >= 1))
    return bool(after_shift < beyond / 3 or beyond > ENLARGED_SHARE * len(x))
