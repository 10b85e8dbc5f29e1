"""Scenes, and copies of them as a lab might make, for measuring how well a scene is recognised."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from flickerlab.stimuli.making.cartoon.scenes import SETTINGS, draw_scene
from flickerlab.stimuli.making.svg import read_svg
from flickerlab.stimuli.reading.thumbnails import make_thumbnail

ARRAYS = ("coloured discs", "six colours", "grey discs", "bars", "filled places", "ring of six")

_TONES = (
    lambda image: image,
    lambda image: image.convert("L").convert("RGB"),
    lambda image: ImageOps.colorize(image.convert("L"), "#210", "#fec"),
    lambda image: ImageEnhance.Brightness(image).enhance(0.6),
    lambda image: image.point(lambda level: 255 * (level / 255) ** 0.7),
)
_COLOURS = ("red", "green", "blue", "yellow", "black", "white", "cyan", "magenta", "orange")


def cartoons(count: int, seed: str) -> Iterator[Image.Image]:
    random, settings = np.random.default_rng(list(seed.encode())), list(SETTINGS)
    for number in range(count):
        svg = draw_scene(settings[number % len(settings)], seed=f"{seed}{number}", aspect=1.6, busyness=random.random())
        yield Image.fromarray(read_svg(svg).render((448, 280)))


def array(kind: str, random: np.random.Generator) -> Image.Image:
    """Six items on a ring, or a display of 6 × 4 places."""
    image = Image.new("RGB", (320, 240), (150, 150, 150))
    draw = ImageDraw.Draw(image)
    if kind == "ring of six":
        for place in 160 + 120j + 85 * np.exp(1j * np.pi * np.arange(6) / 3):
            draw.circle((place.real, place.imag), 18, _COLOURS[random.integers(len(_COLOURS))])
        return image
    for at in range(24):
        x, y = 35 + 50 * (at % 6), 40 + 54 * (at // 6)
        if kind == "bars":
            step = 18 * np.exp(1j * np.pi * random.integers(4) / 4)
            draw.line((x - step.real, y - step.imag, x + step.real, y + step.imag), "black", 7)
        elif kind == "filled places":
            draw.circle((x, y), 14, "black" if random.random() < 0.5 else (150, 150, 150))
        elif kind == "six colours":
            draw.rectangle((x - 14, y - 14, x + 14, y + 14), _COLOURS[random.integers(6)])
        else:
            colour = random.integers(0, 256, 3).tolist()
            draw.circle((x, y), 14, tuple(colour[:1] * 3 if kind == "grey discs" else colour))
    return image


def with_object(image: Image.Image, random: np.random.Generator) -> Image.Image:
    """With a patch of one colour over 2% of the picture."""
    image = image.copy()
    x, y = random.uniform(0, 0.84, 2)
    box = x * image.width, y * image.height, (x + 0.16) * image.width, (y + 0.16) * image.height
    ImageDraw.Draw(image).ellipse(box, tuple(random.integers(0, 256, 3).tolist()))
    return image


def copy_of(image: Image.Image, cut: tuple[float, float], random: np.random.Generator) -> Image.Image:
    """Cut these shares from the width and the height, on any sides, and alter the rest in every other way."""
    corner = cut * random.choice([0, 1, random.random(), random.random()], 2)
    copy = with_object(image, random).crop(tuple(np.rint(np.r_[corner, corner + 1 - cut] * (image.size * 2))))
    shape = image.size if random.random() < 0.25 else copy.size  # stretched back to the old shape
    copy = copy.resize(tuple(np.rint(np.array(shape) * random.uniform(0.6, 1.2)).astype(int)))
    copy = _TONES[random.integers(len(_TONES))](ImageOps.mirror(copy) if random.random() < 0.5 else copy)
    copy.save(file := io.BytesIO(), "JPEG", quality=int(random.integers(40, 90)))
    return Image.open(file)


def thumbnail_of(image: Image.Image, random: np.random.Generator) -> bytes:
    return make_thumbnail(np.array(image), np.array(with_object(image, random)))
