"""Draws the participant's still screens: on the study's grey, so that the eyes stay adapted, or on a backdrop."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from PIL import Image, ImageDraw, ImageOps

from ...protocol.messages import Screen
from ..pipe_messages import Target
from .layout import Box, lay_out
from .pictures import decoded, paste_within
from .typesetting import Style, typeset

Colour = tuple[int, int, int]

BLACK, WHITE, AMBER = (0, 0, 0), (255, 255, 255), (250, 196, 64)
DARKEST_FOR_BLACK = 118  # here black and white both have a WCAG contrast of 4.5; elsewhere one of them has more
CARD = (255, 251, 240)
KEY_COLOURS = (255, 214, 102), (168, 224, 160), (160, 212, 248), (255, 184, 170), (212, 190, 244)
OVERSAMPLING = 4  # Pillow draws shapes with hard edges


@dataclass(frozen=True)
class Palette:
    ink: Colour
    panel: Colour
    button: Colour
    edge: Colour

    @classmethod
    def on(cls, grey: int) -> Self:
        """Panels and buttons move away from the ink where there is room, so their text gains contrast."""

        def towards(level: int, share: float) -> Colour:
            mixed = round(grey + share * (level - grey))
            return mixed, mixed, mixed

        if grey > 225:
            return cls(BLACK, panel=towards(0, 0.07), button=towards(0, 0.1), edge=towards(0, 0.5))
        if grey >= DARKEST_FOR_BLACK:
            return cls(BLACK, panel=towards(255, 0.35), button=towards(255, 0.65), edge=towards(0, 0.5))
        if grey > 50:
            return cls(WHITE, panel=towards(0, 0.3), button=towards(0, 0.5), edge=towards(255, 0.45))
        return cls(WHITE, panel=towards(255, 0.12), button=towards(255, 0.18), edge=towards(255, 0.45))


ON_CARD = Palette(ink=(44, 36, 84), panel=(255, 236, 200), button=(255, 226, 138), edge=(92, 76, 128))


def render_screen(screen: Screen, width: int, height: int) -> tuple[bytes, tuple[Target, ...]]:
    """The page as RGB bytes, top row first, and where its buttons are."""
    page = Image.new("RGB", (width, height), (screen.grey,) * 3)
    if backdrop := decoded(screen.backdrop):
        page.paste(ImageOps.fit(backdrop.convert("RGB"), page.size, Image.Resampling.BILINEAR))
    padding = round(0.035 * min(width, height)) if screen.backdrop else 0  # of the card
    top = margin = round(0.05 * min(width, height))
    if screen.banner.strip():
        banner = _banner(screen.banner, width)
        page.paste(banner, ((width - banner.width) // 2, 0))
        top = max(top, banner.height + margin // 2)
    layout = lay_out(screen, Box(margin, top, width - 2 * margin, height - top - margin).grown(-padding))
    palette, radius = ON_CARD if screen.backdrop else Palette.on(screen.grey), round(0.45 * layout.em)
    line = max(1, round(layout.em / 20))

    def raised(box: Box, radius: int, colour: Colour) -> None:
        _fill(page, box._replace(height=box.height + 2 * line * bool(screen.backdrop)), radius, palette.edge)
        _fill(page, box.grown(-line), radius - line, colour)

    if screen.backdrop and layout.height:
        raised(layout.bounds.grown(padding), padding, CARD)
    if layout.picture:
        paste_within(page, screen.picture, *layout.picture)
    if layout.hint:
        raised(layout.hint, layout.hint.height // 2, KEY_COLOURS[1])
    if layout.notice and layout.sign:
        _fill(page, layout.notice, radius, palette.panel)
        _warning_sign(page, layout.sign)
    if (bar := layout.progress) and screen.progress is not None:
        _fill(page, bar, radius, palette.button)
        done = round(bar.width * screen.progress)
        _fill(page, bar._replace(x=bar.x + (bar.width - done) * layout.leftwards, width=done), radius, palette.ink)
    for at, box in enumerate(layout.buttons):
        # Only a grid of keys is coloured: of the answers to a question, none should stand out.
        keys = screen.backdrop and screen.columns
        raised(box, radius, KEY_COLOURS[(at + at // screen.columns * 2) % len(KEY_COLOURS)] if keys else palette.button)
    for button, box in zip(screen.buttons, layout.icons, strict=False):
        paste_within(page, button.picture, *box)
    for block, x, y in layout.texts:
        block.paint(page, x, y, palette.ink)
    # A page that cannot be made to fit says so, and has no buttons.
    targets = tuple(Target(button.value, *box) for button, box in zip(screen.buttons, layout.buttons, strict=False))
    return page.tobytes(), targets


def render_card(picture: Image.Image, words: str, width: int) -> Image.Image:
    """A picture over a few words, as RGBA, to be shown within a trial."""
    padding, line = width // 16, max(1, width // 300)
    size_px = width / 13
    while (block := typeset(words or " ", width - 2 * padding, Style(size_px, bold=True))).height > width / 2:
        size_px *= 0.8
    box = Box(0, 0, width, picture.height + block.height + 5 * padding // 2)
    card, shape = Image.new("RGB", box[2:], ON_CARD.edge), Image.new("RGB", box[2:])
    _fill(shape, box, padding, WHITE)
    _fill(card, box.grown(-line), padding - line, CARD)
    card.paste(picture, ((width - picture.width) // 2, padding), picture)
    block.paint(card, padding, picture.height + 3 * padding // 2, ON_CARD.ink)
    card.putalpha(shape.getchannel(0))
    return card


def render_banner(text: str, width: int) -> tuple[bytes, int, int]:
    """The label that marks a pilot or demo on a screen `width` pixels wide, as RGB bytes with its width and height."""
    banner = _banner(text, width)
    return banner.tobytes(), banner.width, banner.height


@lru_cache(maxsize=1)
def _banner(text: str, screen_width: int) -> Image.Image:
    size_px, line_px = max(13, screen_width / 110), round(0.75 * screen_width)  # the corners are the photodiode's
    words = " ".join(text.split())
    while (block := typeset(words, line_px, Style(size_px, bold=True))).height > screen_width / 16 and size_px > 2:
        size_px *= 0.7
    left, _, right, _ = block.mask.getbbox() or (0, 0, 0, 0)
    padding = round(size_px)
    banner = Image.new("RGB", (right - left + 2 * padding, block.height + padding // 4 * 2), AMBER)
    block.paint(banner, padding - left + block.bleed, padding // 4, BLACK)
    return banner


def _fill(page: Image.Image, box: Box, radius: int, colour: Colour) -> None:
    """A rectangle with smooth round corners."""
    if min(box.width, box.height) < 1:
        return
    mask = Image.new("L", (box.width, box.height), 255)
    if (radius := min(radius, box.width // 2, box.height // 2)) > 0:
        disc = Image.new("L", (2 * radius * OVERSAMPLING,) * 2)
        ImageDraw.Draw(disc).ellipse((0, 0, disc.width - 1, disc.height - 1), 255)
        disc = disc.reduce(OVERSAMPLING)
        for right in (0, 1):
            for low in (0, 1):
                quarter = disc.crop((right * radius, low * radius, (right + 1) * radius, (low + 1) * radius))
                mask.paste(quarter, (right * (box.width - radius), low * (box.height - radius)))
    page.paste(colour, (box.x, box.y), mask)


def _warning_sign(page: Image.Image, box: Box) -> None:
    side = box.width * OVERSAMPLING
    sign = Image.new("RGBA", (side, side))
    draw = ImageDraw.Draw(sign)

    def at(*shares: float) -> list[float]:
        return [share * side for share in shares]

    corners = at(0.5, 0.1, 0.95, 0.88, 0.05, 0.88)
    draw.polygon(corners, AMBER)
    draw.line(corners * 2, BLACK, width=round(0.055 * side), joint="curve")
    draw.rounded_rectangle(at(0.46, 0.36, 0.54, 0.64), 0.04 * side, BLACK)
    draw.ellipse(at(0.45, 0.69, 0.55, 0.79), BLACK)
    sign = sign.reduce(OVERSAMPLING)
    page.paste(sign, (box.x, box.y), sign)
