"""How well objects in photographs are selected and removed. The first run encodes each picture, at 10 s or so each.

The middle is the point deepest in the drawn mask, and a correction is the point deepest in the error. The drawn masks
are a little wider than their objects. A removal is compared with the authors' within that mask.
"""

import csv
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from flickerlab.errors import UserError
from flickerlab.model.region import Mask, Region
from flickerlab.stimuli.making.inpainting import fill
from flickerlab.stimuli.making.objects_bitmap import BitmapScene
from flickerlab.stimuli.making.preview import close_up
from flickerlab.stimuli.making.selecting import Point, Prompt, Selector, grown
from flickerlab.stimuli.reading.pictures import Pixels, read_mask, read_picture, write_picture

from .tools import OUTSIDE_DATA, table

TITLE = "Selecting and removing in photographs"

FOLDER = OUTSIDE_DATA / "timed-pairs"
TUNED_ON = 28
REMOVALS = 30
ONE_CLICK = "one click in the middle"
# From the contact sheets that this writes. Look at them again whenever selecting or filling changes.
MODEL_LABELLED = "Looked at once, 12 were fit to show (model-labelled), and none of those was flagged."


def held_out() -> list[dict[str, str]]:
    with (FOLDER / "pairs.csv").open() as file:
        rows = list(csv.DictReader(file))
    Random(0).shuffle(rows)
    return rows[TUNED_ON:]


def _depth(mask: Mask) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1], np.float32)


def deepest(mask: Mask) -> Point:
    y, x = divmod(int(_depth(mask).argmax()), mask.shape[1])
    return x, y


def run() -> str:
    overlaps, gaps, strips, flagged = defaultdict(list), [], [], []
    for index, row in enumerate(held_out()):
        pixels, drawn = read_picture(FOLDER / row["original"]), read_mask(FOLDER / f"drawn-masks/{row['pair']}.png")
        masks = _selections(pixels, drawn, np.random.default_rng(index))
        for label, mask in masks.items():
            overlaps[label].append((mask & drawn).sum() / (mask | drawn).sum())
        if index < REMOVALS:
            theirs, hole = read_picture(FOLDER / row["changed"]), grown(masks[ONE_CLICK])
            made, telea = fill(pixels, hole), cv2.inpaint(pixels, hole.astype(np.uint8), 5, cv2.INPAINT_TELEA)
            gaps.append([np.abs(each[drawn] - theirs[drawn].astype(int)).mean() for each in (made.pixels, telea)])
            flagged.append(made.may_show)
            strip = np.hstack([close_up(each, Region.from_mask(drawn), 250) for each in (pixels, theirs, made.pixels)])
            cv2.putText(strip, row["pair"], (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 0, 0), 2)
            strips.append(strip)
            print(row["pair"], "flagged" * made.may_show, file=sys.stderr)
    _write_sheets(strips)
    ours, peer = np.median(gaps, axis=0)
    rows = [
        [label, f"{np.median(each):.2f}", f"{np.mean(np.array(each) >= 0.5):.0%}"] for label, each in overlaps.items()
    ]
    return "\n\n".join(
        [
            f"Overlap (intersection over union) of simulated selections with the authors' masks, in {len(held_out())} "
            f"scenes of the CB Database. Another {TUNED_ON} served to choose the rules.",
            table(["selection", "median overlap", "at least 0.5"], rows),
            f"Of {REMOVALS} one-click removals, the median differs from the authors' own by {ours:.1f} levels, against "
            f"{peer:.1f} for OpenCV's Telea method, and {sum(flagged)} were flagged. {MODEL_LABELLED}",
        ]
    )


def _selections(pixels: Pixels, drawn: Mask, rng: np.random.Generator) -> dict[str, Mask]:
    selector, middle = Selector(BitmapScene(pixels)), deepest(drawn)
    first = selector.select(Prompt([middle]))
    assert not selector.notes, selector.notes
    masks = {ONE_CLICK: first.mask, "the same, only the recoloured pixels": first.coverage > 0}
    depth = _depth(drawn)
    for label, allowed in (("well inside", depth >= depth.max() / 2), ("anywhere in it", drawn)):
        y, x = rng.choice(np.argwhere(allowed)).tolist()
        masks[f"one click {label}"] = selector.select(Prompt([(x, y)])).mask
    points, mask = [middle], first.mask
    for _ in range(2):
        points.append(deepest(mask ^ drawn))
        inside, outside = ([at for at in points if drawn[int(at[1]), int(at[0])] == wanted] for wanted in (True, False))
        mask = selector.select(Prompt(inside, outside)).mask
    masks["the middle and two corrections"] = mask
    masks["a box"] = selector.select(Prompt(box=Region.from_mask(drawn).box)).mask
    try:
        by_colour = selector._by_colour(Prompt([middle])) > 0
    except UserError:
        by_colour = np.zeros_like(drawn)
    return masks | {"the middle, without the model": by_colour}


def _write_sheets(strips: list[Pixels]) -> None:
    """Each strip has the original, the authors' removal and ours."""
    folder = Path(tempfile.mkdtemp(prefix="removals-"))
    for start in range(0, len(strips), 10):
        write_picture(folder / f"{start}.png", np.hstack([np.vstack(strips[at : at + 5]) for at in (start, start + 5)]))
    print(f"Contact sheets are in {folder}.", file=sys.stderr)
