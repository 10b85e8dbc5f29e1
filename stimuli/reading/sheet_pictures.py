"""The contact sheet's pictures of one pair."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...files import replacing
from ...model.region import Mask
from .measuring import Stimulus
from .pictures import Pixels, read_picture

if TYPE_CHECKING:
    from PIL.Image import Image

VERSION = b"2"  # raise it when they are drawn differently
ENDINGS = (".jpg", "-original.jpg", "-changed.jpg")

_OVERVIEW_PX = (480, 320)
_CLOSE_UP_PX = 160
_FLICKER_PX = (1024, 768)
_MIN_GAIN, _MAX_GAIN = 8, 128
_GREY = (128, 128, 128)
_OUTSIDE_TINT = (1, 0.2, 0.65)


def draw_pictures(stimulus: Stimulus, stem: Path) -> None:
    """A strip of the ringed original, the difference and two close-ups; and both pictures, to flicker."""
    from PIL import Image, ImageOps

    pixels = [read_picture(file) for file in stimulus.pair.files[:2]]
    pictures = [Image.fromarray(each) for each in pixels]
    region = stimulus.region
    width, height = _OVERVIEW_PX
    strip = Image.new("RGB", (2 * width + _CLOSE_UP_PX, height), _GREY)
    overview = ImageOps.contain(pictures[0], _OVERVIEW_PX, Image.Resampling.HAMMING)
    inside = _scaled(region.mask(), overview.size) > 0
    difference = _difference(pixels[0], pixels[1], inside)
    # At the strip's own scale, where the participant's outline would be too thin to see.
    _outline(overview, inside, 6, {"black": 2.6, "yellow": 1.3})
    _outline(difference, inside, 1.5, {"yellow": 0.5})
    for column, panel in enumerate((overview, difference)):
        strip.paste(panel, (column * width + (width - panel.width) // 2, (height - panel.height) // 2))
    for row, picture in enumerate(pictures):
        close_up = ImageOps.pad(picture.crop(region.close_up_box()), (_CLOSE_UP_PX - 2,) * 2, color=_GREY)
        strip.paste(ImageOps.expand(close_up, 1, "white"), (2 * width, row * _CLOSE_UP_PX))
        picture.thumbnail(_FLICKER_PX, Image.Resampling.HAMMING)
    for image, ending in zip((strip, *pictures), ENDINGS, strict=True):
        with replacing(stem.with_name(stem.name + ending)) as draft:
            image.save(draft, quality=85, subsampling=0)


def _scaled(values: Mask | Pixels, size: tuple[int, int]) -> NDArray[np.float32]:
    from PIL import Image

    return np.asarray(Image.fromarray(values).convert("F").resize(size, Image.Resampling.BOX))


def _difference(original: Pixels, changed: Pixels, inside: Mask) -> "Image":
    """Each pixel's largest difference in any channel, amplified, and tinted outside the region."""
    from PIL import Image, ImageDraw

    steps = np.maximum(original, changed) - np.minimum(original, changed)
    levels = _scaled(
        np.maximum(np.maximum(steps[..., 0], steps[..., 1]), steps[..., 2]), (inside.shape[1], inside.shape[0])
    )
    # A faint change is made bright, as far as the noise around it stays dim.
    change, noise = np.median(levels[inside]), np.quantile(np.where(inside, 0, levels)[::3, ::3], 0.9)
    gain = int(np.clip(255 / max(float(change), 4 * float(noise), 1), _MIN_GAIN, _MAX_GAIN))
    shades = np.minimum(levels * gain, 255)[..., None] * np.where(inside[..., None], 1, _OUTSIDE_TINT)
    image = Image.fromarray(shades.astype(np.uint8))
    # In the corner that is farther from the change.
    top = 4 if np.argwhere(inside)[:, 0].mean() > len(inside) / 2 else image.height - 22
    ImageDraw.Draw(image).text((6, top), f"difference x{gain}", "silver", font_size=15)
    return image


def _outline(panel: "Image", inside: Mask, away_px: float, half_widths_px: dict[str, float]) -> None:
    from PIL import Image
    from scipy.ndimage import distance_transform_edt

    distance_px = distance_transform_edt(~inside)
    for colour, half_width_px in half_widths_px.items():
        cover = np.clip(half_width_px + 0.5 - np.abs(distance_px - away_px), 0, 1)
        panel.paste(colour, mask=Image.fromarray((cover * 255).astype(np.uint8)))
