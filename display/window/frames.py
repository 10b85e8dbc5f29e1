"""Where everything lies in a frame. Pure; pixels count from the window's top left."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...protocol.messages import MAX_FLASHES_PER_S, Corner, Trial, flashes_per_s
from ..handoff import Pixels, Play
from .flicker import Phase

Size = tuple[int, int]
Shade = int | tuple[int, int, int]  # a grey level, or one for each channel

PATCH_PX = 64
SMALLEST_PATCH_PX = 20
PATCH_LEVELS: dict[Phase, int] = {"blank": 0, "first": 255, "second": 160}


@dataclass(frozen=True)
class Texture:
    """Pixels that the canvas holds."""

    number: int
    width: int
    height: int


@dataclass(frozen=True)
class Placed:
    texture: Texture
    x: int
    y: int
    blended: bool = False


@dataclass(frozen=True)
class Fill:
    level: Shade
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Frame:
    grey: Shade
    layers: tuple[Placed | Fill, ...] = ()


def origin(picture: Pixels, window: Size) -> tuple[int, int]:
    """The top left of a centred picture. An odd margin's spare pixel goes to the right and the bottom."""
    return (window[0] - picture.width) // 2, (window[1] - picture.height) // 2


def refusal(trial: Trial, first: Pixels, second: Pixels, window: Size) -> str:
    """Why this trial cannot be shown as asked, or nothing."""
    if (first.width, first.height) != (second.width, second.height):
        return "The two pictures differ in size."
    if first.width > window[0] or first.height > window[1]:
        return f"The pictures are {first.width}×{first.height}, too large for a {window[0]}×{window[1]} window."
    flashes = flashes_per_s(trial.image_ms, trial.blank_ms)
    if flashes > MAX_FLASHES_PER_S and not trial.allow_fast_flicker:
        return f"{flashes:.2f} flashes a second are over {MAX_FLASHES_PER_S}, which needs allow_fast_flicker."
    return ""


def trial_frame(play: Play, textures: Mapping[Pixels, Texture], window: Size, phase: Phase, outlined: bool) -> Frame:
    trial = play.trial
    left, top = origin(play.first, window)
    layers: list[Placed | Fill] = []
    if phase != "blank":
        layers.append(Placed(textures[play.first if phase == "first" else play.second], left, top))
        if outlined:
            layers.append(Placed(textures[play.outline], left + trial.outline.x, top + trial.outline.y, blended=True))
    if play.banner:
        layers.append(Placed(textures[play.banner], *_banner_origin(play.banner, window, left, top)))
    if trial.photodiode != "none":
        layers.append(_patch(trial.photodiode, PATCH_LEVELS[phase], window, left, top))
    return Frame(trial.backdrop or trial.grey, tuple(layers))


def _banner_origin(banner: Pixels, window: Size, margin_x: int, margin_y: int) -> tuple[int, int]:
    """Above the picture, or else beside it. With room for neither, marking a pilot matters more than its top edge."""
    x, y = origin(banner, window)
    if banner.height <= margin_y or banner.width > margin_x:
        # Its padding may run off the top of the screen, to cover less.
        return x, max(min(0, margin_y - banner.height), -(banner.height // 5))
    return 0, y


def _patch(corner: Corner, level: int, window: Size, margin_x: int, margin_y: int) -> Fill:
    """The photodiode's patch, narrowed to keep off the picture where a margin leaves it a useful size."""
    width = height = PATCH_PX
    if SMALLEST_PATCH_PX <= max(margin_x, margin_y) < PATCH_PX:
        width, height = (margin_x, height) if margin_x > margin_y else (width, margin_y)
    x = 0 if corner.endswith("left") else window[0] - width
    y = 0 if corner.startswith("top") else window[1] - height
    return Fill(level, x, y, width, height)
