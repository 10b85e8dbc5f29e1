"""A pair in a few kilobytes, by which its scene can be recognised when its files are gone.

A thumbnail is an animated WebP: the original, then the changed picture, which costs only the part that differs. It has
one frame if the change vanishes at this size. Records keep thumbnails, so `read_thumbnail` must always open these.
"""

import io

import numpy as np

from .pictures import Pixels

_AREA_PX = 192 * 144
_QUALITY = 60
_FRAME_MS = 500


def make_thumbnail(original: Pixels, changed: Pixels) -> bytes:
    from PIL import Image

    height, width = original.shape[:2]
    scale = min((_AREA_PX / (width * height)) ** 0.5, 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    first, second = (
        Image.fromarray(pixels).resize(size, Image.Resampling.HAMMING, reducing_gap=2) for pixels in (original, changed)
    )
    file = io.BytesIO()
    first.save(file, "WEBP", save_all=True, append_images=[second], duration=_FRAME_MS, quality=_QUALITY, method=2)
    return file.getvalue()


def read_thumbnail(thumbnail: bytes) -> list[Pixels]:
    """The original, and the changed picture if it differs."""
    from PIL import Image, ImageSequence

    with Image.open(io.BytesIO(thumbnail), formats=["WEBP"]) as image:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]
