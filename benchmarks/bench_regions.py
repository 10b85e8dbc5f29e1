"""Found regions against people's drawn masks, and registration and pairing on the same photographs.

Thresholds were chosen on every second scene. Slips are tried on the other half, and an error is that of the worst
corner.
"""

import csv
import math
from itertools import combinations

import cv2
import numpy as np

from flickerlab.model.change import find_region
from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.region import Region
from flickerlab.stimuli.reading.matching import look_like_a_pair, signature_of
from flickerlab.stimuli.reading.pictures import read_mask, read_picture
from flickerlab.stimuli.reading.registration import find_alignment

from .tools import OUTSIDE_DATA, table

TITLE = "Finding regions, and registering pairs"

FOLDER = OUTSIDE_DATA / "timed-pairs"
# Model-labelled, from the pictures, their amplified difference and both outlines.
MASK_AT_FAULT = {
    "scene014": "leaves out the lamp's light and shadow, which go with it",
    "scene034": "a loose box round a handle",
    "scene042": "a margin of about 6 px round a thin tap",
    "scene047": "a loose polygon round a handle",
    "scene053": "a loose polygon round a thin handle",
    "scene103": "a loose polygon round a hook",
    "scene113": "leaves out a second edit, seen through the window",
}
SLIPS = {
    "1 px": [[1, 0, 1], [0, 1, 0]],
    "2 and 3 px": [[1, 0, -2], [0, 1, 3]],
    "0.5 and 1.4 px": [[1, 0, 0.5], [0, 1, 1.4]],
    "stretched by 0.2%": [[1.002, 0, 0], [0, 1.002, 0]],
    "turned by 0.3°": cv2.getRotationMatrix2D((512, 384), 0.3, 1),
}


def _pictures(row):
    return read_picture(FOLDER / row["original"]), read_picture(FOLDER / row["changed"])


def regions(rows) -> str:
    space, misses = load_colour_space(), set()
    for row in rows:
        found = find_region(*_pictures(row), space)
        drawn = Region.from_mask(read_mask(FOLDER / "drawn-masks" / f"{row['pair']}.png"))
        off_px, ratio = (
            (math.dist(found.centre, drawn.centre), found.area_px / drawn.area_px) if found else (math.inf, 0)
        )
        if off_px > 15 or not 0.5 <= ratio <= 2:
            misses.add(row["pair"])
    lines = []
    for label, part in (("tuned on", rows[::2]), ("the other half", rows[1::2]), ("all", rows)):
        names = {row["pair"] for row in part}
        agree, sound = len(names - misses), len(names - (misses & MASK_AT_FAULT.keys()))
        shares = (f"{agree} of {count} ({agree / count:.0%})" for count in (len(names), sound))
        lines.append([label, *shares])
    return (
        "A region agrees with the authors' mask if their centres are within 15 px and their areas within a factor of"
        " two (CB Database: Sareen, Ehinger and Wolfe 2016). Masks at fault are model-labelled. One rule was tightened"
        " after it failed on a scene of the other half.\n\n"
        + table(["scenes", "agree", "without masks at fault"], lines)
    )


def registration(rows) -> str:
    moved, errors_px, signatures = 0, [], []
    for at, row in enumerate(rows):
        original, changed = _pictures(row)
        moved += find_alignment(original, changed) is not None
        signatures.append((signature_of(original), signature_of(changed)))
        for slip in SLIPS.values() if at % 2 else ():
            matrix, size = np.array(slip, float), original.shape[1::-1]
            slipped = cv2.warpAffine(changed, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            found = find_alignment(original, slipped)
            error = found.displacements - found._replace(matrix=matrix).displacements if found else math.inf
            errors_px.append(np.abs(error).max())
    paired = sum(look_like_a_pair(*both) for both in signatures)
    strangers = [look_like_a_pair(one[0], other[0], named_alike=True) for one, other in combinations(signatures, 2)]
    return (
        f"Registration put back {np.less(errors_px, 0.25).sum()} of {len(errors_px)} simulated shifts, stretches and"
        f" turns to within 0.25 px, and moved {moved} of the published pairs. By content alone, {paired} are seen as"
        f" pairs, and {sum(strangers)} of {len(strangers):,} couples of different scenes."
    )


def run() -> str:
    if not FOLDER.is_dir():
        return "Not run: the photographs and their masks are not part of the project."
    rows = list(csv.DictReader((FOLDER / "pairs.csv").read_text(encoding="utf-8").splitlines()))
    return f"{regions(rows)}\n\n{registration(rows)}"
