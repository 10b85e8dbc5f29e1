"""Plain text in any script, set as a mask of ink.

Typst does the shaping, the order of mixed directions, the choice among the station's fonts and the line breaks. It
comes as a wheel for every platform. Text reaches it as data, never as markup.
"""

import io
import json
import re
import unicodedata
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, lru_cache

import typst
from PIL import Image

LINE_HEIGHT = 1.45  # in ems; leaves room for stacked Thai and Devanagari marks
INKLESS = ("Cc", "Cf", "Zs", "Zl", "Zp", "Mn")  # Unicode's categories; a variation selector is an Mn

# Linux, Windows, macOS. A character that none of these has is looked for in every other font.
SANS = ("Noto Sans", "Noto Sans Arabic", "Noto Sans Hebrew", "Segoe UI", "Helvetica Neue")
LAST_RESORT = ("Noto Sans Thai", "Noto Sans Lao", "DejaVu Sans")
# These languages draw the same characters differently. Kana or hangul tell which is meant.
HAN = {
    "ja": ("Noto Sans CJK JP", "Yu Gothic UI", "Hiragino Sans"),
    "ko": ("Noto Sans CJK KR", "Malgun Gothic", "Apple SD Gothic Neo"),
    "zh": ("Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC"),
}

TEMPLATE = rb"""
#let job = json(bytes(sys.inputs.job))
#let (size, width, bleed) = (job.size * 1pt, job.width * 1pt, job.bleed * 1pt)
#set page(width: width + 2 * bleed, height: auto, margin: bleed, fill: black)
#set text(font: job.fonts, size: size, weight: job.weight, fill: white, overhang: false)
#set text(top-edge: job.line * 0.75em, bottom-edge: job.line * -0.25em)
#set par(leading: 0pt, spacing: 0.7em)
#set align(if job.centred { center } else { start })

// Slightly smaller words read better than broken ones.
#let squeezed(words) = context {
  let word = regex("\S+")
  let widest = calc.max(width, ..words.matches(word).map(found => measure(found.text).width + 1pt))
  set text(size: if width / widest > 0.65 { size * (width / widest) } else { size })
  context par(words.replace(word, found => {
    if measure(found.text).width > width { found.text.clusters().join("\u{200b}") } else { found.text }
  }))
}

#for (words, rightwards) in job.paragraphs {
  set text(dir: if rightwards { ltr } else { rtl })
  if job.squeeze { squeezed(words) } else { par(words) }
}
"""


@dataclass(frozen=True)
class Style:
    size_px: float
    bold: bool = False
    centred: bool = True  # or else flush with the side where reading starts


@dataclass(frozen=True)
class Block:
    """Set text. Its ink may reach `bleed` pixels beyond its box on every side, and the mask includes that."""

    mask: Image.Image
    bleed: int

    @property
    def height(self) -> int:
        return self.mask.height - 2 * self.bleed

    def paint(self, page: Image.Image, x: int, y: int, colour: tuple[int, int, int]) -> None:
        page.paste(colour, (x - self.bleed, y - self.bleed), self.mask)


def reads_leftwards(text: str, *, otherwise: bool = False) -> bool:
    """The first letter that has a direction decides (Unicode's bidirectional algorithm, rule P2)."""
    kinds = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return next((kind != "L" for kind in kinds), otherwise)


@lru_cache(maxsize=32)  # the same labels and hints come back page after page
def typeset(text: str, width: int, style: Style) -> Block:
    """Set `text` in lines of `width` pixels. A blank line starts a paragraph, and other line ends are kept."""
    paragraphs = re.split(r"\n\s*\n", "\n".join(text.strip().expandtabs(1).splitlines()))
    leftwards = reads_leftwards(text)
    han = "ja" if re.search("[ぁ-ヺ]", text) else "ko" if re.search("[가-힣]", text) else "zh"
    bleed = round(style.size_px / 2) + 1
    job = {
        "paragraphs": [(words, not reads_leftwards(words, otherwise=leftwards)) for words in paragraphs],
        "fonts": (*SANS, *LAST_RESORT, *HAN[han]),
        "size": style.size_px,
        "weight": "bold" if style.bold else "regular",
        "centred": style.centred,
        "line": LINE_HEIGHT,
        "width": width,
        "bleed": bleed,
    }
    mask = _compile(job | {"squeeze": False})
    left, _, right, _ = mask.getbbox() or (bleed, 0, bleed, 0)
    if min(left, mask.width - right) < bleed / 2:  # Typst lets a word that is wider than the line run off the page
        mask = _compile(job | {"squeeze": True})
    return Block(mask, bleed)


def letter_without_font(text: str) -> str | None:
    """The first letter of `text` that would be shown as a box."""
    letters = [letter for letter in text if unicodedata.category(letter) not in INKLESS]
    if not _lacks_font(letters):
        return None
    return letters[bisect_left(range(len(letters)), True, key=lambda last: _lacks_font(letters[: last + 1]))]


def _lacks_font(letters: list[str]) -> bool:
    """Typst tells of that only by refusing to make a PDF/A."""
    try:
        compiler().compile(b"#sys.inputs.text", pdf_standards="a-2b", sys_inputs={"text": " ".join(letters)})
    except typst.TypstError as error:
        return "could not be displayed" in str(error)
    return False


def _compile(job: dict[str, object]) -> Image.Image:
    png = compiler().compile(TEMPLATE, format="png", ppi=72, sys_inputs={"job": json.dumps(job)})
    assert isinstance(png, bytes)  # one page, as tall as it needs
    return Image.open(io.BytesIO(png), formats=["PNG"]).getchannel(0)


@cache
def compiler() -> typst.Compiler:
    return typst.Compiler(font_paths=typst.Fonts())
