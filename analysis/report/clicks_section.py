"""Each pair with its change outlined, every click on it, and its own survival curve."""

import base64
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image

from ...controller.storage.records import CataloguedPair
from ...model.region import Region
from ...words import counted
from ..statistics.sample import Sample
from ..statistics.survival import survival_curve
from .blocks import Blocks, Card, Gallery
from .drawing import BLUE, GREY, INK, ORANGE
from .pair_results import easiest_first
from .pictures import PairPicture
from .subject import Subject
from .words import file_name

WIDTH, PICTURE_HEIGHT, CURVE_HEIGHT = 400, 260, 62
_MARGIN = 5  # where clicks beside the picture are drawn


def clicks_section(subject: Subject) -> Blocks:
    sample, pairs = subject.findings.kept.changes, subject.pairs
    if not pairs:
        yield "No trial was answered."
        return
    text = "Pairs from the easiest to the hardest. Pictures are faded, and the change is ringed in yellow. "
    if clicked := any(trial.click_x is not None for trial in sample.records):
        text += "Blue dots are hits and red crosses wrong clicks; a click beside the picture is drawn on its edge. "
    else:
        text += "No click positions were recorded. "
    yield text + "Under each picture is the share of participants still searching." * bool(len(sample.searched))
    could_click = clicked or any(subject.results.settings_of(trial).clicks for trial in sample.records)
    cards = []
    for at in easiest_first(pairs):
        pair, own = pairs[at], sample.where(sample.pair == at)
        facts = [f"median {pair.median_s:.1f} s"] if pair.median_s else []
        facts += [f"mode {pair.mode_s:.1f} s"] if pair.mode_s and not subject.modelled else []
        facts += [counted(pair.hits, "hit"), *[f"{pair.wrong_clicks} wrong"] * could_click]
        facts += [*[f"{pair.said_no} denied"] * bool(pair.said_no), counted(pair.timeouts, "timeout")]
        bound = "" if subject.pictures[at].with_tolerance else "≥ "
        facts += [f"lucky hit {bound}{pair.lucky_hit_chance:.1%}"] * could_click
        facts = [fact.replace(" ", "\N{NO-BREAK SPACE}") for fact in facts]
        name = file_name("clicks", at + 1, pair.pair)
        cards.append(Card(name, pair.pair, " · ".join(facts), _card(own, at, subject.pictures[at], subject.mark)))
    yield Gallery(cards)


def _card(own: Sample, at: int, picture: PairPicture, mark: str) -> str:
    return framed(own.pairs[at], picture, mark, partial(_clicks, own), _curve(own.searched) * bool(len(own.searches)))


def _clicks(own: Sample, scale: float, width: float, height: float) -> str:
    hits, misses = [], []
    for trial in (own.records[each] for each in own.trials["record"].tolist()):
        if trial.click_x is not None and trial.click_y is not None:
            x, y = min(max((trial.click_x + 0.5) * scale, 0), width), min(max((trial.click_y + 0.5) * scale, 0), height)
            if trial.outcome == "hit":
                hits.append(f"M{x:.1f} {y:.1f}h0")
            else:
                misses.append(f"M{x - 4:.1f} {y - 4:.1f}l8 8m0-8l-8 8")
    dots, crosses = "".join(hits), "".join(misses)
    strokes = (dots, "white", 8), (dots, BLUE, 5.5), (crosses, "white", 5.5), (crosses, "#d81b1b", 3)
    return "".join(path(*each) for each in strokes)


def framed(
    pair: CataloguedPair, picture: PairPicture, mark: str, over: Callable[[float, float, float], str], under: str = ""
) -> str:
    """The faded picture with its change ringed. `over` draws on it, given its scale, width and height."""
    scale = min((WIDTH - 2 * _MARGIN) / pair.width, (PICTURE_HEIGHT - 2 * _MARGIN) / pair.height)
    width, height = pair.width * scale, pair.height * scale
    size = f'width="{width:.1f}" height="{height:.1f}"'
    if picture.seen:
        data = base64.b64encode(picture.seen.jpeg).decode()
        parts = [f'<image {size} opacity="0.55" preserveAspectRatio="none" href="data:image/jpeg;base64,{data}"/>']
    else:
        parts = [f'<rect {size} fill="#e4e7eb"/><text x="8" y="18">The picture is no longer in the study</text>']
    if picture.region:
        ring = _ring(picture.region, scale)
        parts += [path(ring, "black", 4.4), path(ring, "#ffeb3c", 2.4)]
    parts.append(over(scale, width, height))
    if mark:
        style = f'fill="{ORANGE}" stroke="white" stroke-width="3" paint-order="stroke" font-weight="bold"'
        parts.append(f'<text x="{width - 5:.0f}" y="{height - 6:.0f}" text-anchor="end" {style}>{mark}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {PICTURE_HEIGHT + CURVE_HEIGHT * bool(under)}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}" stroke-linecap="round" stroke-linejoin="round">'
        f'<g transform="translate({(WIDTH - width) / 2:.1f} {(PICTURE_HEIGHT - height) / 2:.1f})">{"".join(parts)}</g>'
        f'<g transform="translate(42 {PICTURE_HEIGHT + 6})">{under}</g></svg>'
    )


def path(steps: str, colour: str, width: float) -> str:
    return f'<path d="{steps}" fill="none" stroke="{colour}" stroke-width="{width}"/>' if steps else ""


def _ring(region: Region, scale: float) -> str:
    """A contour a few units outside the change, so that even a speck can be found."""
    from contourpy import contour_generator
    from scipy.ndimage import distance_transform_edt

    size, gap = [max(round(side * scale), 1) for side in region.crop.shape[::-1]], 5
    small = np.asarray(Image.fromarray(region.crop).convert("F").resize((size[0], size[1]), Image.Resampling.BOX)) > 0
    distance = distance_transform_edt(~np.pad(small, gap + 2))
    corner = np.array([region.left, region.top]) * scale - gap - 1.5
    lines = (np.asarray(line)[::3] + corner for line in contour_generator(z=distance).lines(gap))
    return "".join("M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in line) + "z" for line in lines)


def _curve(searched: Sample) -> str:
    width, height = WIDTH - 50, CURVE_HEIGHT - 24
    parts = [
        path(f"M0 0V{height}H{width}", GREY, 1),
        f'<g text-anchor="end"><text x="-5" y="7">100%</text><text x="-5" y="{height + 3}">0</text>',
        f'<text x="{width}" y="{height + 14}">{searched.timeout_s:g} s</text></g>',
    ]
    if len(searched):
        curve = survival_curve(searched)
        known = np.isfinite(curve.unfound)
        x, y = curve.time_s[known] / searched.timeout_s * width, (1 - curve.unfound[known]) * height
        drops = np.flatnonzero(np.diff(y, prepend=0))
        parts.append(path("M0 0" + "".join(f"H{x[at]:.1f}V{y[at]:.1f}" for at in drops) + f"H{x[-1]:.1f}", BLUE, 1.6))
    return "".join(parts)
