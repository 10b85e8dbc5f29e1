"""Where each part of a participant's screen goes. Lengths are in ems of the body text, which shrinks until all fits."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from ...protocol.messages import Screen
from .typesetting import Block, Style, reads_leftwards, typeset

COLUMN_EM = 34  # about 70 letters a line
GAP_EM = 1.1
LONGEST_CENTRED = 200  # characters; more than a few lines are easier to read with a straight edge
DENSEST_LINE_PX = 11
SMALLEST_EM_PX = 2
TOO_MUCH = "This page has more text than the screen can hold. Please tell the experimenter."


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def lowered(self, by: int) -> "Box":
        return self._replace(y=self.y + by)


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
        if part.notice and part.sign:
            self.notice, self.sign = part.notice.lowered(top), part.sign.lowered(top)
        if part.progress:
            self.progress = part.progress.lowered(top)


def lay_out(screen: Screen, area: Box) -> Layout:
    """Fit the whole of `screen` into `area`. Lines are run together only where they would be too small to read."""
    full_em = min(area.height / 29, area.width / 26)
    texts = {name: getattr(screen, name) for name in ("title", "body", "notice", "hint")}
    if sum(bool(line.strip()) for text in texts.values() for line in text.splitlines()) * DENSEST_LINE_PX > area.height:
        screen = replace(screen, **{name: " ".join(text.split()) for name, text in texts.items()})
    # A letter needs less than an em². Starting near the answer spares setting a long text at a huge size.
    letters = sum(map(len, texts.values())) + sum(len(button.label) for button in screen.buttons)
    em = min(full_em, 1.3 * math.sqrt(area.width * area.height / (letters + 1)))
    while (layout := _arrange(screen, area, em, full_em)).height > area.height:
        em *= min(0.95, math.sqrt(area.height / layout.height))
        if em < SMALLEST_EM_PX:
            return _arrange(Screen(id=screen.id, notice=TOO_MUCH), area, full_em, full_em)
    return layout


def _arrange(screen: Screen, area: Box, em: float, full_em: float) -> Layout:
    width = min(area.width, round(COLUMN_EM * full_em * math.sqrt(full_em / em)))  # small text gets a wider column
    column = area._replace(x=area.x + (area.width - width) // 2, width=width)
    labels = [button.label for button in screen.buttons]
    keypad = len(labels) > 6 and sum(len(label) <= 2 for label in labels) > len(labels) / 2
    leftwards = reads_leftwards(screen.title + screen.body + screen.notice + screen.hint + "".join(labels))

    words, controls, page = (Layout(em, leftwards) for _ in range(3))
    centred = len(screen.body) <= LONGEST_CENTRED
    words.write(screen.title, column, Style(1.7 * em, bold=True, centred=centred))
    words.write(screen.body, column, Style(em, centred=centred), gap_em=0.6)
    if screen.notice.strip():
        _add_notice(words, screen.notice, column)
    if screen.progress is not None:
        bar = min(width, round(18 * em)) if centred else width
        top = words.stack(thickness := max(2, round(0.4 * em)), gap_em=1.5)
        words.progress = Box(column.x + (width - bar) // 2, top, bar, thickness)
    if labels:
        # Buttons give up less of their size than text does: a finger stays as large.
        _add_buttons(controls, labels, screen.columns, column, keypad, math.sqrt(em * full_em))
    controls.write(screen.hint, column, Style(0.85 * em))

    gap = round(1.8 * em) if words.height and controls.height else 0
    page.height = words.height + gap + controls.height
    spare = max(0, area.height - page.height)
    above = round(0.45 * spare)  # the eye puts the middle a little high
    words_top, controls_top = above, above + words.height + gap
    if keypad:  # low on the screen, near the hand
        controls_top = max(words.height + gap, round(0.85 * (area.height - controls.height)))
        words_top = controls_top - gap - words.height
    page.take(words, area.y + words_top)
    page.take(controls, area.y + controls_top)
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


def _add_buttons(layout: Layout, labels: list[str], columns: int, column: Box, keypad: bool, em: float) -> None:
    longest = max(map(len, labels))
    columns = min(len(labels), columns or _choose_columns(labels, column.width / em, keypad))
    gap, padding = round(0.5 * em), round(0.45 * em)
    wanted = 5 * em if keypad else max(9, 0.65 * longest + 3) * em
    width = min(round(wanted), (column.width - gap * (columns - 1)) // columns)
    styles = [
        Style((1.5 if keypad and len(label) <= 2 else 0.9 if keypad else 1.05) * layout.em, bold=longest < 40)
        for label in labels
    ]
    blocks = [typeset(label, width - 2 * padding, style) for label, style in zip(labels, styles, strict=True)]
    height = max(round(3.1 * em), max(block.height for block in blocks) + 2 * padding)
    for start in range(0, len(blocks), columns):
        row = blocks[start : start + columns]
        top = layout.stack(height, gap / layout.em)
        left = column.x + (column.width - len(row) * (width + gap) + gap) // 2
        for index, block in enumerate(row):
            place = len(row) - 1 - index if layout.leftwards and not keypad else index  # digits always run rightwards
            x = left + place * (width + gap)
            layout.buttons.append(Box(x, top, width, height))
            layout.texts.append(PlacedText(block, x + padding, top + (height - block.height) // 2))


def _choose_columns(labels: list[str], width_em: float, keypad: bool) -> int:
    count, longest = len(labels), max(map(len, labels))
    if keypad:
        return 3 if count <= 12 else 6
    longest_word = max(map(len, " ".join(labels).split()), default=0)
    whole_words = int(width_em / (0.6 * longest_word + 1.5))
    most = max(min(1 if longest > 45 else 2 if longest > 24 else 3, whole_words), math.ceil(count / 6))
    return math.ceil(count / math.ceil(count / most))  # as even as the rows can be
