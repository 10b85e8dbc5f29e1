"""Where everything lies in a frame. Pure; pixels count from the window's top left."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..protocol.messages import MAX_FLASHES_PER_S, Corner, flashes_per_s
from .flicker import Phase
from .handoff import Pixels, Play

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


def refusal(play: Play, window: Size) -> str:
    """Why this trial cannot be shown as asked, or nothing."""
    first, second, trial = play.first, play.second, play.trial
    if (first.width, first.height) != (second.width, second.height):
        return "The two pictures differ in size."
    if first.width > window[0] or first.height > window[1]:
        return f"The pictures ({first.width}×{first.height}) do not fit the window ({window[0]}×{window[1]})."
    if flashes_per_s(trial.image_ms, trial.blank_ms) > MAX_FLASHES_PER_S and not trial.allow_fast_flicker:
        return f"More than {MAX_FLASHES_PER_S} flashes a second needs allow_fast_flicker."
    return ""


def trial_frame(play: Play, textures: Mapping[Pixels, Texture], window: Size, phase: Phase, outlined: bool) -> Frame:
    trial = play.trial
    left, top = origin(play.first, window)
    layers: list[Placed | Fill] = []
    if banner := play.banner:
        # In a narrow margin the banner's middle rows, which hold its text, are the ones to keep.
        layers.append(Placed(textures[banner], origin(banner, window)[0], min(0, (top - banner.height) // 2)))
        if banner.height > top:
            layers.append(Fill(trial.backdrop or trial.grey, left, top, play.first.width, play.first.height))
    if phase != "blank":
        layers.append(Placed(textures[play.first if phase == "first" else play.second], left, top))
        if outlined:
            layers.append(Placed(textures[play.outline], left + trial.outline.x, top + trial.outline.y, blended=True))
    if trial.photodiode != "none":
        layers.append(_patch(trial.photodiode, PATCH_LEVELS[phase], window, left, top))
    return Frame(trial.backdrop or trial.grey, tuple(layers))


def _patch(corner: Corner, level: int, window: Size, margin_x: int, margin_y: int) -> Fill:
    """The photodiode's patch, narrowed to keep off the picture where a margin leaves it a useful size."""
    width = height = PATCH_PX
    if SMALLEST_PATCH_PX <= max(margin_x, margin_y) < PATCH_PX:
        width, height = (margin_x, height) if margin_x > margin_y else (width, margin_y)
    x = 0 if corner.endswith("left") else window[0] - width
    y = 0 if corner.startswith("top") else window[1] - height
    return Fill(level, x, y, width, height)
