"""Pictures to look at: a map as heat over its picture, with scanpaths."""

import textwrap
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ...model.gaze.resampling import Floats, Pixels, fitted_shape, resize_map
from ...stimuli.reading.pictures import write_picture

LONG_SIDE_PX = (640, 1600)
PATH_COLOURS = ("#56b4e9", "#ffffff", "#7be0a5")  # one for each scanpath drawn; more would hide the picture
CAPTION_PX = 14
HEAT_POWER = 0.7  # lifts the lesser peaks of a map that has one high one
_HEAT = ((0, 20, 10, 70), (0.25, 130, 30, 130), (0.5, 225, 70, 60), (0.75, 255, 170, 30), (1, 255, 255, 170))


def write_overlay(path: Path, pixels: Pixels, values: Floats, caption: str, scanpaths: Floats | None = None) -> None:
    """`values` runs from 0 to 1, at any size."""
    shape = fitted_shape(pixels.shape, int(np.clip(max(pixels.shape), *LONG_SIDE_PX)))
    grey = Image.fromarray(pixels).convert("L").resize(shape[::-1], reducing_gap=2).convert("RGB")
    heat = Image.fromarray((resize_map(values, shape).clip(0, 1) ** HEAT_POWER * 255).astype(np.uint8))
    stops, *channels = np.transpose(_HEAT)
    heat.putpalette(np.array([np.interp(np.arange(256) / 255, stops, each) for each in channels], np.uint8).T.tobytes())
    image = Image.blend(grey, heat.convert("RGB"), 0.6)
    if scanpaths is not None:
        for points, colour in zip(scanpaths * shape[1] / pixels.shape[1], PATH_COLOURS, strict=False):
            _draw_scanpath(ImageDraw.Draw(image), [(x, y) for x, y in points.tolist()], colour)
    write_picture(path, np.asarray(_captioned(image, caption)))


def _draw_scanpath(draw: ImageDraw.ImageDraw, points: list[tuple[float, float]], colour: str) -> None:
    font = ImageFont.load_default(11)
    draw.line(points, fill="black", width=4)
    draw.line(points, fill=colour, width=2)
    for index, point in enumerate(points):
        draw.circle(point, 8, fill=colour, outline="black")
        draw.text(point, str(index), fill="black", font=font, anchor="mm")


def _captioned(image: Image.Image, caption: str) -> Image.Image:
    lines = textwrap.wrap(caption, max(int(image.width / (0.52 * CAPTION_PX)), 8))
    framed = ImageOps.expand(image, (0, 0, 0, (CAPTION_PX + 4) * len(lines) + 10), fill="white")
    font = ImageFont.load_default(CAPTION_PX)
    ImageDraw.Draw(framed).multiline_text((6, image.height + 4), "\n".join(lines), fill="black", font=font)
    return framed
