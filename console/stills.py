"""A pair's pictures for the page: still, small, and with the change ringed."""

import io
from typing import Literal

from PIL import Image

from ..stimuli.reading.measuring import Stimulus
from ..stimuli.reading.pictures import read_picture
from ..stimuli.reading.thumbnails import read_thumbnail

LONG_SIDE_PX = 1280

Still = Literal["original", "changed", "plain", "thumbnail"]


def still(stimulus: Stimulus, kind: Still) -> bytes:
    """A JPEG. The first two kinds are under the outline that the participant sees as the solution."""
    if kind == "thumbnail":
        picture = Image.fromarray(read_thumbnail(stimulus.thumbnail)[0])
    else:
        picture = Image.fromarray(read_picture(stimulus.pair.changed if kind == "changed" else stimulus.pair.original))
    if kind in ("original", "changed"):
        pixels, x, y = stimulus.region.outline()
        ring = Image.fromarray(pixels)
        picture.paste(ring, (x, y), ring)
    picture.thumbnail((LONG_SIDE_PX, LONG_SIDE_PX), Image.Resampling.HAMMING)
    picture.save(buffer := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return buffer.getvalue()
