"""Taking a pair out of an animation that flickers between its two pictures."""

from itertools import combinations
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...model.change import find_region
from ...model.colour_space import ColourSpace
from .matching import look_like_a_pair, signature_of
from .pictures import Pixels, read_frames

MAX_FRAMES = 300
_MAX_PICTURES = 6
_BLANK_LEVELS = 4
_MAX_DRAWN_COLOURS = 32


def flicker_frames(path: Path, space: ColourSpace) -> tuple[Pixels, Pixels]:
    """The two pictures of an animation, in their order. Blanks, repeats and a title or a mask are passed over."""
    remedy = "Save the original and the changed picture as two PNG files."
    pictures: list[Pixels] = []
    for number, frame in enumerate(read_frames(path)):
        if number == MAX_FRAMES:
            raise UserError(f"{path} has more than {MAX_FRAMES} frames. {remedy}")
        # A GIF's palette or dither may differ each time that a picture comes round.
        if not _is_blank(frame) and all(
            seen.shape != frame.shape or find_region(seen, frame, space) is not None for seen in pictures
        ):
            pictures.append(frame)
        if len(pictures) > _MAX_PICTURES:
            raise UserError(f"{path} shows many different pictures, not a flicker between two. {remedy}")
    couples = list(combinations(pictures, 2))
    if len(couples) > 1:
        couples = [couple for couple in couples if look_like_a_pair(*map(signature_of, couple))]
    if len(couples) != 1:
        raise UserError(
            f"{path} is no flicker between two pictures: apart from blanks it has {len(pictures)}. {remedy}"
        )
    return couples[0]


def have_two_palettes(first: Pixels, second: Pixels) -> bool:
    """Whether pictures of many colours were each reduced to a palette of their own, which moves unchanged parts."""
    from PIL import Image

    one, other = ({colour for _, colour in Image.fromarray(each).getcolors(256) or ()} for each in (first, second))
    return min(len(one), len(other)) > _MAX_DRAWN_COLOURS and one != other


def _is_blank(frame: Pixels) -> bool:
    """Averaged over small squares, since a palette may dither its grey."""
    from PIL import Image

    return bool(np.ptp(np.asarray(Image.fromarray(frame).reduce(8)), axis=(0, 1)).max() <= _BLANK_LEVELS)
