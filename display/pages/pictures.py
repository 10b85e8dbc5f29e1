"""The pictures that a page carries."""

import io
from contextlib import suppress
from functools import lru_cache

from PIL import Image

MAX_PIXELS = 2560 * 2560


@lru_cache(maxsize=8)
def decoded(png: bytes) -> Image.Image | None:
    """None for one that is absent, damaged or too large: the page's words matter more."""
    with (
        suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError),
        Image.open(io.BytesIO(png), formats=["PNG"]) as image,
    ):
        return image.convert("RGBA") if image.width * image.height <= MAX_PIXELS else None
    return None


def paste_within(page: Image.Image, png: bytes, x: int, y: int, width: int, height: int) -> None:
    """As large as fits, in the middle of the box."""
    if (picture := decoded(png)) and (scale := min(width / picture.width, height / picture.height)) > 0:
        size = max(1, round(scale * picture.width)), max(1, round(scale * picture.height))
        picture = picture.resize(size, Image.Resampling.LANCZOS)
        page.paste(picture, (x + (width - picture.width) // 2, y + (height - picture.height) // 2), picture)
