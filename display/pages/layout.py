"""Where each part of a participant's screen goes. Lengths are in ems of the body text, which shrinks until all fits."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from ...protocol.messages import Screen
from .pictures import decoded
from .typesetting import Block, Style, reads_leftwards, typeset

COLUMN_EM = 34  # about 70 letters a line
GAP_EM = 1.1
LONGEST_CENTRED = 200  # characters; more than a few lines are easier to read with a straight edge
DENSEST_LINE_PX = 11
SMALLEST_EM_PX = 2
PICTURE_EM, ICON_EM = 8.5, 3.2  # heights
PICTURE_PX_PER_EM = 52  # so a picture of few pixels stays small
LONGEST_SCALE = 12
TOO_MUCH = "This page has more text than the screen can hold. Please tell the experimenter."


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def lowered(self, by: int) -> "Box":
        return self._replace(y=self.y + by)

    def grown(self, by: int) -> "Box":
        return Box(self.x - by, self.y - by, self.width + 2 * by, self.height + 2 * by)


class PlacedText(NamedTuple):
    block: Block
    x: int
    y: int


@dataclass
class Layout:
    em: float
    leftwards: bool
    height: int = 0  # that the parts need, which may be more than there is
    texts: list[PlacedText] = field(default_factory=list)
    buttons: list[Box] = field(default_factory=list)
    notice: Box | None = None
    sign: Box | None = None  # the warning triangle
    progress: Box | None = None
    picture: Box | None = None
    icons: list[Box] = field(default_factory=list)  # one for each button, if any has a picture
    hint: Box | None = None  # on a backdrop, where it looks like a button
    bounds: Box = field(default=Box(0, 0, 0, 0))  # of all the parts

    def stack(self, height: float, gap_em: float = GAP_EM) -> int:
        """Make room below what is there already, and return its top."""
        top = self.height + (round(gap_em * self.em) if self.height else 0)
        self.height = top + round(height)
        return top

    def write(self, text: str, column: Box, style: Style, gap_em: float = GAP_EM) -> None:
        if text.strip():
            block = typeset(text, column.width, style)
            self.texts.append(PlacedText(block, column.x, self.stack(block.height, gap_em)))

    def take(self, part: "Layout", top: int) -> None:
        self.texts += [text._replace(y=text.y + top) for text in part.texts]
        self.buttons += [button.lowered(top) for button in part.buttons]
        self.icons += [icon.lowered(top) for icon in part.icons]
        for name in ("notice", "sign", "progress", "picture", "hint"):
            if box := getattr(part, name):
                setattr(self, name, box.lowered(top))


def lay_out(screen: Screen, area: Box) -> Layout:
    """Fit the whole of `screen` into `area`. Lines are run together only where they would be too small to read."""
    full_em = min(area.height / 20, area.width / 21) if screen.backdrop else min(area.height / 29, area.width / 26)
    texts = {name: getattr(screen, name) for name in ("title", "body", "notice", "hint")}
    if sum(bool(line.strip()) for text in texts.values() for line in text.splitlines()) * DENSEST_LINE_PX > area.height:
        screen = replace(screen, **{name: " ".join(text.split()) for name, text in texts.items()})
    # A letter needs less than an em². Starting near the answer spares setting a long text at a huge size.
    letters = sum(map(len, texts.values())) + sum(len(button.label) for button in screen.buttons)
    em = min(full_em, 1.3 * math.sqrt(area.width * area.height / (letters + 1)))
    while (layout := _arrange(screen, area, em, full_em)).height > area.height:
        em *= min(0.95, math.sqrt(area.height / layout.height))
        if em < SMALLEST_EM_PX:
            return _arrange(Screen(id=screen.id, notice=screen.too_much[:200] or TOO_MUCH), area, full_em, full_em)
    return layout


def _arrange(screen: Screen, area: Box, em: float, full_em: float) -> Layout:
    width = min(area.width, round(COLUMN_EM * full_em * math.sqrt(full_em / em)))  # small text gets a wider column
    if screen.backdrop:  # which should stay in sight
        width = min(width, round(1.55 * area.height))
    column = area._replace(x=area.x + (area.width - width) // 2, width=width)
    labels = [button.label for button in screen.buttons]
    leftwards = reads_leftwards(screen.title + screen.body + screen.notice + screen.hint + "".join(labels))

    words, controls, page = (Layout(em, leftwards) for _ in range(3))
    centred = len(screen.body) <= LONGEST_CENTRED * (2 if screen.picture and not screen.notice else 1)
    words.write(screen.title, column, Style(1.7 * em, bold=True, centred=centred or bool(screen.backdrop)))
    if picture := decoded(screen.picture):
        height = min(min(PICTURE_EM, picture.height / PICTURE_PX_PER_EM) * em, width * picture.height / picture.width)
        across = max(1, round(height * picture.width / picture.height))
        words.picture = Box(column.x + (width - across) // 2, words.stack(height, 0.6), across, max(1, round(height)))
    words.write(screen.body, column, Style((0.9 if screen.backdrop else 1) * em, centred=centred), gap_em=0.6)
    if screen.notice.strip():
        _add_notice(words, screen.notice, column)
    if screen.progress is not None:
        bar = min(width, round(18 * em)) if centred else width
        top = words.stack(thickness := max(2, round(0.4 * em)), gap_em=1.5)
        words.progress = Box(column.x + (width - bar) // 2, top, bar, thickness)
    if labels:
        # Buttons give up less of their size than text does: a finger stays as large.
        _add_buttons(controls, screen, column, math.sqrt(em * full_em))
    if screen.backdrop and screen.hint.strip() and not labels:
        _add_prompt(controls, screen.hint, column)
    else:
        controls.write(screen.hint, column, Style(0.85 * em))

    gap = round((0.9 if screen.backdrop else 1.8) * em) if words.height and controls.height else 0
    page.height = words.height + gap + controls.height
    spare = max(0, area.height - page.height)
    above = round(0.45 * spare)  # the eye puts the middle a little high
    page.take(words, area.y + above)
    page.take(controls, area.y + above + words.height + gap)
    page.bounds = column._replace(y=area.y + above, height=page.height)
    return page


def _add_notice(layout: Layout, text: str, column: Box) -> None:
    padding, sign = round(0.8 * layout.em), round(1.7 * layout.em)
    indent = sign + 2 * padding
    block = typeset(text, column.width - indent - padding, Style(0.9 * layout.em, centred=False))
    height = max(block.height, sign) + 2 * padding
    top = layout.stack(height)
    leftwards = reads_leftwards(text)
    layout.notice = column._replace(y=top, height=height)
    sign_x = column.width - padding - sign if leftwards else padding
    layout.sign = Box(column.x + sign_x, top + (height - sign) // 2, sign, sign)
    layout.texts.append(
        PlacedText(block, column.x + (padding if leftwards else indent), top + (height - block.height) // 2)
    )


def _add_prompt(layout: Layout, text: str, column: Box) -> None:
    """A press anywhere answers, but people look for something to press."""
    padding = round(0.45 * layout.em)
    block = typeset(text, column.width - 6 * padding, Style(1.1 * layout.em, bold=True))
    left, _, right, _ = block.mask.getbbox() or (0, 0, 0, 0)
    width, height = min(column.width, right - left + 6 * padding), block.height + 2 * padding
    layout.hint = Box(column.x + (column.width - width) // 2, layout.stack(height), width, height)
    layout.texts.append(PlacedText(block, column.x + 3 * padding, layout.hint.y + padding))


def _add_buttons(layout: Layout, screen: Screen, column: Box, em: float) -> None:
    labels = [button.label for button in screen.buttons]
    longest, numbers = max(map(len, labels)), _are_numbers(labels)
    icon = round(ICON_EM * layout.em) * any(button.picture for button in screen.buttons)
    columns = min(
        len(labels), screen.columns or _choose_columns(labels, column.width / em, on_card=bool(screen.backdrop))
    )
    gap, padding = round((0.25 if numbers and columns > 6 else 0.5) * em), round((0.2 if numbers else 0.45) * em)
    wanted = (5 if numbers else max(9, 0.65 * longest + 3)) * em
    width = min(round(wanted), (column.width - gap * (columns - 1)) // columns)

    def style(label: str) -> Style:
        size = (1.5 if len(label) <= 2 else 0.9 if _is_number(label) else 0.7) if numbers else 0.9 if icon else 1.05
        return Style(size * layout.em, bold=longest < (60 if screen.backdrop else 40))

    blocks = [typeset(label, width - 2 * padding, style(label)) for label in labels]
    height = max(
        round((2.6 if screen.backdrop else 3.1) * em), max(each.height for each in blocks) + icon + 2 * padding
    )
    for start in range(0, len(blocks), columns):
        row = blocks[start : start + columns]
        top = layout.stack(height, gap / layout.em)
        left = column.x + (column.width - len(row) * (width + gap) + gap) // 2
        for index, block in enumerate(row):
            place = len(row) - 1 - index if layout.leftwards and not numbers else index  # digits always run rightwards
            x = left + place * (width + gap)
            layout.buttons.append(Box(x, top, width, height))
            layout.icons += [Box(x + padding, top + padding, width - 2 * padding, icon)] * bool(icon)
            layout.texts.append(PlacedText(block, x + padding, top + (height + icon - block.height) // 2))


def _is_number(label: str) -> bool:
    return len(label) <= 7 and not any(map(str.isalpha, label))


def _are_numbers(labels: list[str]) -> bool:
    """The ends and the middle of a scale may be named."""
    counted = all(re.match(rf"{number}\b", label) for number, label in enumerate(labels, 1))
    return sum(map(_is_number, labels)) > len(labels) / 2 or (counted and len(labels) > 2)


def _choose_columns(labels: list[str], width_em: float, *, on_card: bool) -> int:
    count, longest = len(labels), max(map(len, labels))
    if _are_numbers(labels):  # a scale reads as one only in a row
        return count if count <= LONGEST_SCALE else 6
    longest_word = max(map(len, " ".join(labels).split()), default=0)
    whole_words = width_em / (0.6 * longest_word + 1.5)  # the most columns that keep it at about its size
    if on_card and count <= 3 and longest < 60:
        return count if count <= round(whole_words) else 1  # no answer should have smaller words than the others
    most = max(min(1 if longest > 45 else 2 if longest > 24 else 3, int(whole_words)), math.ceil(count / 6))
    return math.ceil(count / math.ceil(count / most))  # as even as the rows can be
