"""Small pictures and pairs for the tests."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from flickerlab.stimuli.cache import open_cache
from flickerlab.stimuli.making.svg import read_svg
from flickerlab.stimuli.reading.groups import first_of_group
from flickerlab.stimuli.reading.likeness import look_alikes
from flickerlab.stimuli.reading.pairs import Pair
from flickerlab.stimuli.reading.pictures import write_picture
from flickerlab.stimuli.reading.thumbnails import make_thumbnail

BOX = (40, 30, 60, 50)


def scene(seed, size=(160, 120)):
    """Coloured blobs on a sky and a ground that all seeds share."""
    random = np.random.default_rng(seed)
    width, height = size
    image = Image.new("RGB", size, (150, 200, 240))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, height // 2, width, height), (90, 160, 80))
    for _ in range(14):
        x, y, radius = random.uniform((0, 0, width / 30), (width, height, width / 12))
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), tuple(random.integers(0, 256, 3).tolist()))
    return np.array(image)


def altered(pixels, box=BOX, step=60):
    left, top, right, bottom = box
    changed = pixels.copy()
    red = changed[top:bottom, left:right, 0]
    red[:] = np.where(red > 127, red - step, red + step)
    return changed


def render_svg(source, *, width=None, height=None):
    drawing = read_svg(source)
    return drawing.render((width, height) if width and height else drawing.fitted(width, height))


def mask_of(box, size=(160, 120)):
    mask = np.zeros(size[::-1], np.uint8)
    mask[box[1] : box[3], box[0] : box[2]] = 255
    return mask


def save_pair(folder, name, original, changed=None, *, mask=None, scene_name=None):
    files = [folder / f"{name}{ending}.png" for ending in ("", "_changed", "_mask")]
    for file, pixels in zip(files, (original, altered(original) if changed is None else changed, mask), strict=True):
        if pixels is not None:
            write_picture(file, pixels)
    return Pair(name, scene_name or name, files[0], files[1], None if mask is None else files[2])


def groups(pictures, changed=None):
    """For each picture, the place of the first that shows its scene."""
    thumbnails = [make_thumbnail(*map(np.array, both)) for both in zip(pictures, changed or pictures, strict=True)]
    with tempfile.TemporaryDirectory() as folder, open_cache(Path(folder)) as store:
        return first_of_group(len(pictures), look_alikes(thumbnails, store))
