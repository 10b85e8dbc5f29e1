"""Real children: how the shipped model fits them, and whether age-matched biases predict them better than adults'."""

from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks.gaze.measures import estimate, pooled_saccades, scanpaths_nss
from benchmarks.tools import OUTSIDE_DATA, table
from flickerlab.analysis.gaze import api as gaze
from flickerlab.analysis.gaze.shipping import CHILDREN_PX_PER_DEG, children_held_out, read_children
from flickerlab.model.gaze.biases import AMPLITUDE_BINS, AMPLITUDE_STEP_DEG, DIRECTION_BINS
from flickerlab.model.gaze.ceiling import human_ceiling
from flickerlab.model.gaze.fixations import direction_bin
from flickerlab.model.gaze.saliency import enlarged, saliency_grid
from flickerlab.stimuli.reading.pictures import read_picture

TITLE = "Gaze: real children"

CHILDREN = OUTSIDE_DATA / "gaze" / "children"
MAPS = ("gbvs", "combined", "learned")
SHIPPED = "children's, with their saccade weights (the default)"
BIASES = {
    "adults'": gaze.viewing_biases,
    "approximated": partial(gaze.viewing_biases, 8, from_adults=True),
    "children's": lambda: replace(gaze.viewing_biases(8), saccades=None),
    SHIPPED: partial(gaze.viewing_biases, 8),
}
MODELS = {"fitted": "learned", "lemeur2017": "gbvs"}
VARIANTS = [(model, biases) for model in MODELS for biases in BIASES if model == "fitted" or biases != SHIPPED]
NEMO_PX_PER_DEG = 44.8


def evaluate(name, people):
    pixels = read_picture(CHILDREN / "images" / f"{name}.jpg")
    view = {"width": pixels.shape[1], "height": pixels.shape[0], "px_per_deg": CHILDREN_PX_PER_DEG}
    grids = {model: saliency_grid(pixels, model) for model in MAPS}
    maps = [gaze.score_map(*pair, people.x, people.y) for pair in pairs_of_maps(grids, people, view)]
    runs = [
        scanpaths_nss(grids[MODELS[model]], people, view, name, model=model, biases=BIASES[biases]())
        for model, biases in VARIANTS
    ]
    return maps, *zip(*runs, strict=True), human_ceiling(people, px_per_deg=CHILDREN_PX_PER_DEG).nss


def pairs_of_maps(grids, people, view):
    human = gaze.fixation_map(people.x, people.y, **view)
    return [(enlarged(grid, human.shape), human) for grid in grids.values()]


def gain_bits(saccades):
    """How much likelier the children's biases make these saccades than the adults' do, on average."""
    amplitude = np.minimum(saccades.amplitude_deg / AMPLITUDE_STEP_DEG, AMPLITUDE_BINS - 1).astype(int)
    bins = amplitude, direction_bin(saccades.direction_deg, DIRECTION_BINS)
    # A hundredth of uniform chance keeps a saccade that neither has seen from deciding the mean.
    children, adults = (
        0.99 * each + 0.01 / each.size for each in (BIASES[name]().pooled for name in ("children's", "adults'"))
    )
    return np.mean(np.log2(children[bins] / adults[bins]))


def describe(label, units, px_per_deg):
    """`units` are the independent sets of fixations: pictures, or people."""
    each = [saccades for unit in units if len((saccades := unit.saccades(px_per_deg)).cell)]
    amplitude, direction, _ = pooled_saccades(each)
    horizontal = np.mean(direction_bin(direction, 8) % 4 == 0)
    gain = estimate([gain_bits(saccades) for saccades in each], "+.2f")
    return label, f"{len(amplitude):,}", f"{np.median(amplitude):.1f}°", f"{horizontal:.0%}", gain


def nemo():
    data = gaze.read_fixations(OUTSIDE_DATA / "gaze" / "nemo" / "fixations.csv", (1920, 1080))
    for youngest, oldest in ((5, 8), (9, 12), (13, 17), (18, 59)):
        people = data.fixations[(data.age >= youngest) & (data.age <= oldest)].without_first().by_observer()
        yield describe(f"NEMO, {len(people):,} people aged {youngest}-{oldest}", people, NEMO_PX_PER_DEG)


def run():
    if not CHILDREN.is_dir():
        return "Not measured: this needs the Saliency4ASD and NEMO data in `shared/data/gaze`."
    data = read_children(CHILDREN)
    people = dict(data.by_picture(data.showing(children_held_out(CHILDREN)) & (data.fixations.index > 0)))
    results = Parallel(n_jobs=-1)(delayed(evaluate)(*each) for each in people.items())
    maps, nss, saccades, ceilings = zip(*results, strict=True)
    maps, nss = np.array(maps), np.array(nss)
    theirs = pooled_saccades([each.saccades(CHILDREN_PX_PER_DEG) for each in people.values()])
    by_map = [
        (model, estimate(maps[:, at, -1]), f"{maps[:, at, 0].mean():.3f}", f"{maps[:, at, 4].mean():.3f}")
        for at, model in enumerate(MAPS)
    ]
    by_variant = []
    for at, (model, biases) in enumerate(VARIANTS):
        adults = VARIANTS.index((model, "adults'"))
        gain = estimate(nss[:, at] - nss[:, adults], "+.2f") if at != adults else ""
        divergences = gaze.saccade_divergences(theirs, pooled_saccades([each[at] for each in saccades]))
        cells = (f"{each:.3f}" for each in divergences)
        by_variant.append((f"{model} on {MODELS[model]}", biases, f"{nss[:, at].mean():.2f}", gain, *cells))
    groups = [
        describe(f"these children, at {px_per_deg} pixels a degree", people.values(), px_per_deg)
        for px_per_deg in (CHILDREN_PX_PER_DEG, 30)
    ]
    return f"""\
Fixations of 14 typically developing children aged 5-12 (Saliency4ASD) on {len(people)} pictures that nothing was fitted
to; the children are the same as in learning. {CHILDREN_PX_PER_DEG} pixels a degree is assumed. First
fixations are dropped. Brackets hold 95% intervals over pictures. These pictures were scored twice: the children's own
saccade weights were added, and chosen on other pictures, after the first scoring showed adults' to fit them less well.

{table(("map", "NSS", "CC", "AUC-Judd"), [*by_map, ("the other children", estimate(ceilings), "", "")])}

Le Meur et al. (2017) claim that age-matched biases predict children better than adults' do. Each row is 20 scanpaths of
15 fixations, over several runs. The approximated biases are the adults' bent along published trends.

{table(("model", "biases", "NSS", "gain over adults'", "amplitude KL ↓", "direction KL ↓", "joint KL ↓"), by_variant)}

The adults' biases come from another lab, tracker and set of pictures, so a gain need not be due to age. NEMO (Strauch
et al. 2023) has all ages on one tracker and one picture, and nothing was learned from it. The last column is how much
likelier a saccade is under the children's biases than under the adults'; in NEMO its interval is over people.

{table(("", "saccades", "median amplitude", "horizontal", "gain (bits a saccade)"), [*groups, *nemo()])}
"""
