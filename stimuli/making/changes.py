"""The changes that can be made to a chosen object, with what the user should know of each."""

from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from ...errors import UserError
from ...model.colour_space import ColourSpace
from ...model.region import Mask
from ..reading.pictures import Pixels
from .colour_step import MAGNITUDE_LIMITS, OutOfReach, check_magnitude, magnitude_to_hue, recolour
from .inpainting import fill
from .objects import MAX_AREA_FRACTION, Coverage

DEFAULT_MAGNITUDE = 7  # the mean in the change-blindness paper

# Degrees on the colour wheel of a paint program.
HUES = {"red": 0, "orange": 30, "yellow": 55, "green": 120, "cyan": 180, "blue": 225, "purple": 275, "pink": 320}


@dataclass(frozen=True)
class Changed:
    pixels: Pixels
    warnings: list[str] = field(default_factory=list)
    fill_may_show: bool = False


def recoloured(
    pixels: Pixels, coverage: Coverage, magnitude: float | None, hue_deg: float | None, space: ColourSpace, seed: int
) -> Changed:
    """With a hue and no magnitude, the object goes all the way to that hue, or as far as the screen allows."""
    if magnitude is not None:
        check_magnitude(magnitude)
    if hue_deg is None or not coverage.any():
        return Changed(recolour(pixels, coverage, magnitude or DEFAULT_MAGNITUDE, space, Random(seed)))
    needed = magnitude_to_hue(pixels, coverage, hue_deg, space)
    whole_way = min(max(needed, DEFAULT_MAGNITUDE), MAGNITUDE_LIMITS[1])
    for tried in [magnitude] if magnitude else [whole_way * 0.8**step for step in range(6)]:
        with suppress(OutOfReach):
            short = f"A magnitude of {tried:.1f} takes the object only towards that hue, which lies {needed:.0f} away."
            changed = recolour(pixels, coverage, tried, space, Random(seed), hue_deg)
            return Changed(changed, [short] * (tried < 0.75 * needed))
    raise OutOfReach("The object cannot go that far towards this hue within the screen's colours. Try another.")


def removed(pixels: Pixels, hole: Mask, seed: int) -> Changed:
    if hole.mean() > MAX_AREA_FRACTION:
        raise UserError(
            f"The selection is {hole.mean():.0%} of the picture, and at most {MAX_AREA_FRACTION:.0%} can be removed. "
            "Select less."
        )
    made = fill(pixels, hole, seed)
    if (made.pixels == pixels).all():
        raise UserError("The selection is just like its surroundings, so removing it changes nothing. Choose another.")
    doubt = (
        "The fill may show: the surroundings do not settle what lies behind the object. "
        "Look closely, and try another seed or object."
    )
    return Changed(made.pixels, [doubt] * made.may_show, made.may_show)
