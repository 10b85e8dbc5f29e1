"""Each pair with the scanpaths over it."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from ...figures import COLOURS
from ...words import counted
from ..statistics.sample import Sample
from ..tracking.measures import GazeMeasures
from .blocks import Blocks, Card, Gallery
from .clicks_section import framed, path
from .subject import Subject
from .words import file_name

MAX_SCANPATHS, MAX_FIXATIONS = 12, 40  # on one card, and of one search
MAX_UNFOLDED = 6  # cards


def scanpath_gallery(subject: Subject, sample: Sample, measures: Sequence[GazeMeasures]) -> Blocks:
    """A card for each pair and each level of the first factor that varies within pairs."""
    design = subject.findings.design
    labels, levels = np.full(len(sample), ""), tuple[str, ...]([""])
    for name in design.levels:
        own = design.labels[name][sample.trials["record"]]
        if len(set(zip(sample.pair.tolist(), own.tolist(), strict=True))) > len(set(sample.pair.tolist())):
            labels, levels = own, (*design.levels[name], "")
            break
    cards: list[Card] = []
    for at in np.unique(sample.pair).tolist():
        pair = sample.pairs[at]
        for number, level in enumerate(levels):
            if searches := list(compress(measures, (sample.pair == at) & (labels == level))):
                colour, shown = COLOURS[number % len(COLOURS)], searches[:: -(-len(searches) // MAX_SCANPATHS)]
                svg = framed(pair, subject.pictures[at], subject.mark, partial(_scanpaths, shown, colour))
                facts = counted(len(searches), "scanpath") + f", {len(shown)} drawn" * (len(shown) < len(searches))
                facts += f" · {sum(each.looks > 0 for each in searches)} reached the change"
                title = ", ".join(filter(None, (pair.name, level)))
                cards.append(Card(file_name("scanpaths", len(cards) + 1, title), title, facts, svg))
    yield (
        f"Scanpaths over each pair, up to the response or the first {MAX_FIXATIONS} fixations. A circle's area is the "
        "fixation's length. Black ones are on the change, which is ringed in yellow."
    )
    yield Gallery(cards, "Scanpaths" * (len(cards) > MAX_UNFOLDED))


def _scanpaths(searches: Sequence[GazeMeasures], colour: str, scale: float, width: float, height: float) -> str:
    parts = []
    for each in searches:
        start_s, end_s, x, y = (values[:MAX_FIXATIONS] for values in each.fixations)
        x, y = np.clip(x * scale, 0, width), np.clip(y * scale, 0, height)
        parts.append(path("M" + " ".join(f"{a:.0f} {b:.0f}" for a, b in zip(x, y, strict=True)), colour, 1.3))
        radii = np.minimum(10 * np.sqrt(end_s - start_s), 14)
        for a, b, radius, on in zip(x, y, radii, each.on_change, strict=False):
            fill = ' fill="black"' if on else ""
            parts.append(f'<circle cx="{a:.0f}" cy="{b:.0f}" r="{radius:.1f}"{fill}/>')
    return f'<g fill="{colour}" stroke="white" stroke-width="0.6" opacity="0.8">{"".join(parts)}</g>'
