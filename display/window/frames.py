"""Where everything lies in a frame. Pure; pixels count from the window's top left."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...protocol.flashes import flash_rate
from ...protocol.messages import MAX_FLASHES_PER_S, Corner, Image, Overlay, Step, centred
from ..pipe_messages import Pixels, Play

Size = tuple[int, int]
Shade = int | tuple[int, int, int]  # a grey level, or one for each channel

PATCH_PX = 64
SMALLEST_PATCH_PX = 20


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
    opacity: float | None = None  # None copies the pixels; a number blends them, by their own alpha too
    part: tuple[int, int, int, int] | None = None  # of the texture, if only that is blended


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
    return centred((picture.width, picture.height), window)


def image_origin(play: Play, window: Size) -> tuple[int, int]:
    return centred(max(play.image_sizes, default=(0, 0)), window)


def refusal(play: Play, window: Size) -> str:
    """Why this trial cannot be shown as asked, or nothing."""
    if len(play.image_sizes) > 1:
        return "The pictures differ in size."
    for width, height in play.image_sizes:
        if width > window[0] or height > window[1]:
            return f"The pictures are {width}×{height}, too large for a {window[0]}×{window[1]} window."
    if not play.trial.allow_fast_flashes and (flashes := flash_rate(play.trial)) > MAX_FLASHES_PER_S:
        return f"{flashes:.2f} flashes a second are over {MAX_FLASHES_PER_S}, which this trial does not allow."
    return ""


def trial_frame(play: Play, textures: Mapping[Pixels, Texture], window: Size, step: Step) -> Frame:
    left, top = image_origin(play, window)
    layers: list[Placed | Fill] = []
    for layer in step.layers:
        if isinstance(layer, Image):
            opacity = layer.opacity if layer.opacity < 1 else None
            layers.append(Placed(textures[play.pictures[layer.digest]], left, top, opacity, layer.part))
        elif isinstance(layer, Overlay):
            layers.append(Placed(textures[play.pictures[layer.digest]], left + layer.x, top + layer.y, opacity=1.0))
    if play.banner:
        layers.append(Placed(textures[play.banner], *_banner_origin(play.banner, window, left, top)))
    if play.trial.photodiode != "none":
        layers.append(_patch(play.trial.photodiode, step.photodiode, window, left, top))
    return Frame(play.trial.background, tuple(layers))


def blank_look(play: Play, window: Size) -> object:
    """Equal for two trials whose blanks have the same pixels."""
    trial = play.trial
    marked = trial.banner or trial.photodiode != "none"
    return trial.background, trial.banner, trial.photodiode, image_origin(play, window) if marked else None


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
