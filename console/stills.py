"""A pair's pictures for the page: still, small, and with the change ringed."""

import io

from PIL import Image

from ..stimuli.reading.measuring import Stimulus
from ..stimuli.reading.pictures import read_picture

LONG_SIDE_PX = 1280


def still(stimulus: Stimulus, *, changed: bool) -> bytes:
    """A JPEG of one picture, under the outline that the participant sees as the solution."""
    picture = Image.fromarray(read_picture(stimulus.pair.changed if changed else stimulus.pair.original))
    pixels, x, y = stimulus.region.outline()
    ring = Image.fromarray(pixels)
    picture.paste(ring, (x, y), ring)
    picture.thumbnail((LONG_SIDE_PX, LONG_SIDE_PX), Image.Resampling.HAMMING)
    picture.save(buffer := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return buffer.getvalue()
