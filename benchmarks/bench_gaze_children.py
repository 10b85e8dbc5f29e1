"""Real children: how the shipped model fits them, and whether age-matched biases predict them better than adults'."""

from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from benchmarks.gaze.measures import pooled_saccades, scanpath_scores, scores_of
from benchmarks.tools import OUTSIDE_DATA, table
from flickerlab.analysis.gaze import api as gaze
from flickerlab.analysis.gaze.intervals import mean_intervals
from flickerlab.analysis.gaze.shipping import CHILDREN_PX_PER_DEG, children_held_out, read_children
from flickerlab.model.gaze.biases import AMPLITUDE_BINS, AMPLITUDE_STEP_DEG, DIRECTION_BINS
from flickerlab.model.gaze.ceiling import human_ceiling
from flickerlab.model.gaze.fixations import direction_bin
from flickerlab.model.gaze.saliency import enlarged, saliency_grid
from flickerlab.stimuli.reading.pictures import read_picture

TITLE = "Predicting children's gaze"

CHILDREN = OUTSIDE_DATA / "gaze" / "children"
MAPS = {"fitted": "learned", "lemeur2017": "gbvs"}
BIASES = {
    "adults'": gaze.viewing_biases,
    "children's": lambda: replace(gaze.viewing_biases(8), saccades=None),
    "children's, with their weights (default)": lambda: gaze.viewing_biases(8),
}
VARIANTS = [*(("lemeur2017", biases) for biases in list(BIASES)[:2]), *(("fitted", biases) for biases in BIASES)]
NEMO_PX_PER_DEG = 44.8


def estimate(values):
    ((low, high),) = mean_intervals(np.reshape(values, (-1, 1)))
    return f"{np.mean(values):+.2f} ± {(high - low) / 2:.2f}"


def evaluate(name, people):
    pixels = read_picture(CHILDREN / "images" / f"{name}.jpg")
    view = {"width": pixels.shape[1], "height": pixels.shape[0], "px_per_deg": CHILDREN_PX_PER_DEG}
    grids = {model: saliency_grid(pixels, on) for model, on in MAPS.items()}
    maps = [scores_of(enlarged(grid, pixels.shape[:2]), people, view)[0] for grid in grids.values()]
    runs = [
        scanpath_scores(grids[model], people, view, name, model=model, biases=BIASES[of]()) for model, of in VARIANTS
    ]
    return [*maps, human_ceiling(people, px_per_deg=CHILDREN_PX_PER_DEG).nss], *zip(*runs, strict=True)


def gain_bits(units, px_per_deg):
    """How much likelier the children's biases make a saccade than the adults' do. `units` are pictures, or people."""
    # A hundredth of uniform chance keeps a saccade that neither has seen from deciding the mean.
    children, adults = (0.99 * each + 0.01 / each.size for age in (8, 30) for each in [gaze.viewing_biases(age).pooled])
    gains = []
    for amplitude_deg, direction_deg, _ in (unit.saccades(px_per_deg) for unit in units):
        amplitude = np.minimum(amplitude_deg / AMPLITUDE_STEP_DEG, AMPLITUDE_BINS - 1).astype(int)
        gains.append(np.log2(children / adults)[amplitude, direction_bin(direction_deg, DIRECTION_BINS)])
    return estimate([each.mean() for each in gains if len(each)])


def run():
    if not CHILDREN.is_dir():
        return "Not measured: this needs the Saliency4ASD and NEMO data in `shared/data/gaze`."
    data = read_children(CHILDREN)
    people = dict(data.by_picture(data.showing(children_held_out(CHILDREN)) & (data.fixations.index > 0)))
    maps, scores, saccades = zip(*Parallel(n_jobs=-1)(delayed(evaluate)(*each) for each in people.items()), strict=True)
    (learned, gbvs, ceiling), nss = np.mean(maps, axis=0), np.array(scores)[..., 0]
    theirs = pooled_saccades([each.saccades(CHILDREN_PX_PER_DEG) for each in people.values()])
    rows = []
    for at, (model, biases) in enumerate(VARIANTS):
        adults = VARIANTS.index((model, "adults'"))
        gain = estimate(nss[:, at] - nss[:, adults]) if at != adults else ""
        divergence = gaze.saccade_divergences(theirs, pooled_saccades([each[at] for each in saccades])).amplitude
        rows.append((f"`{model}`", biases, f"{nss[:, at].mean():.2f}", gain, f"{divergence:.3f}"))
    nemo = gaze.read_fixations(OUTSIDE_DATA / "gaze" / "nemo" / "fixations.csv", (1920, 1080))
    young = nemo.fixations[nemo.age <= 12].without_first().by_observer()
    return f"""\
Fourteen children aged 5-12 (Saliency4ASD), the same as in fitting, looked at {len(people)} pictures that nothing was
fitted to. These pictures were scored twice: the children's own saccade weights were added, and chosen on other
pictures, after the first scoring showed adults' to fit less well. The `learned` map has an NSS of {learned:.2f}, GBVS
{gbvs:.2f} and the other children {ceiling:.2f}. Scanpaths are scored as for adults, and ± gives 95% intervals.

{table(("Model", "Biases", "NSS", "Gain", "KL"), rows)}

The gain need not be due to age, as the adults come from another lab. The children's biases make a saccade likelier than
adults' do by {gain_bits(people.values(), CHILDREN_PX_PER_DEG)} bits at the assumed {CHILDREN_PX_PER_DEG} pixels a
degree, \
but by {gain_bits(people.values(), 30)} at 30, and by {gain_bits(young, NEMO_PX_PER_DEG)} for
the {len(young)} children under 13 in NEMO (Strauch et al. 2023).
"""
