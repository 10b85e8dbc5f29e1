"""A picture by which to judge a change before anyone is shown it."""

import numpy as np
from numpy.typing import NDArray

from ...model.region import RING_DARK, RING_LIGHT, Region
from ..reading.pictures import Pixels

_HEIGHT_PX = 800
_MAX_WIDTH_PX = 1400
_GAP_PX = 8


def preview(original: Pixels, changed: Pixels, region: Region) -> Pixels:
    """The scene with all that changes outlined, beside close-ups from before and after."""
    import cv2
    from PIL import Image

    scale = min(_HEIGHT_PX / region.height, _MAX_WIDTH_PX / region.width)
    size = max(round(region.width * scale), 1), max(round(region.height * scale), 1)
    whole = np.array(Image.fromarray(original).resize(size, Image.Resampling.LANCZOS))
    lines = [np.rint((line + 0.5) * scale - 0.5).astype(np.int32) for line in outlines(region)]
    for colour, width_px in ((RING_DARK, 4), (RING_LIGHT, 1)):
        cv2.polylines(whole, lines, True, colour, width_px, cv2.LINE_AA)
    side = (_HEIGHT_PX - _GAP_PX) // 2
    sheet = Image.new("RGB", (size[0] + _GAP_PX + side, _HEIGHT_PX), "white")
    sheet.paste(Image.fromarray(whole))
    for row, pixels in enumerate((original, changed)):
        sheet.paste(Image.fromarray(close_up(pixels, region, side)), (size[0] + _GAP_PX, row * (side + _GAP_PX)))
    return np.array(sheet)


def close_up(pixels: Pixels, region: Region, side_px: int) -> Pixels:
    from PIL import Image, ImageOps

    crop = Image.fromarray(pixels).crop(region.close_up_box(margin_px=60))
    return np.array(ImageOps.pad(crop, (side_px, side_px), color="white"))


def outlines(region: Region) -> list[NDArray[np.int32]]:
    """The x and y of the corners of each part and each hole, through the centres of their outermost pixels."""
    import cv2

    crop = region.crop.astype(np.uint8)
    found, _ = cv2.findContours(crop, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(region.left, region.top))
    return [np.asarray(line[:, 0], np.int32) for line in found]
