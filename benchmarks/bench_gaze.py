"""The gaze models on held-out OSIE pictures, by the procedure of Le Meur et al. (2017)."""

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.gaze.measures import RUNS, pooled_saccades, scanpath_scores, scores_of
from benchmarks.tools import OUTSIDE_DATA, table
from flickerlab.analysis.gaze import api as gaze
from flickerlab.analysis.gaze.shipping import HELD_OUT, MAPS_HELD_OUT, PX_PER_DEG, SIZE, read_osie
from flickerlab.model.gaze.ceiling import human_ceiling
from flickerlab.model.gaze.saliency import enlarged, saliency_grid
from flickerlab.stimuli.reading.pictures import read_picture

TITLE = "Predicting adults' gaze"

DATA = OUTSIDE_DATA / "gaze"
VIEW = {"width": SIZE[0], "height": SIZE[1], "px_per_deg": PX_PER_DEG}
MAPS = ("gbvs", "rare2012", "combined", "learned")
SCANPATHS = (("lemeur2017", "gbvs"), ("lemeur2017", "learned"), ("fitted", "combined"), ("fitted", "learned"))


def picture(name):
    return read_picture(DATA / "osie" / "images" / f"{name}.jpg")


def evaluate(name, people):
    """The scores of the people, each map and each kind of scanpath on one picture, and the scanpaths' saccades."""
    grids = {model: saliency_grid(picture(name), model) for model in MAPS}
    ceiling = human_ceiling(people, px_per_deg=PX_PER_DEG, seed=int(name))
    maps = [scores_of(enlarged(grid, SIZE[::-1]), people, VIEW) for grid in grids.values()]
    runs = (scanpath_scores(grids[on], people, VIEW, name, model=model, made_by=on) for model, on in SCANPATHS)
    scores, saccades = zip(*runs, strict=True)
    return [(ceiling.nss, ceiling.cc, ceiling.auc_judd), *maps, *scores], saccades


def ratio(ours, theirs):
    low, high = stats.bootstrap(
        (ours, theirs), lambda a, b, axis: a.mean(axis) / b.mean(axis), paired=True, rng=0
    ).confidence_interval
    return f"{ours.mean() / theirs.mean():.2f} ({low:.2f}-{high:.2f})"


def run():
    if not DATA.is_dir():
        return "Not measured: this needs the OSIE data in `shared/data/gaze`."
    osie = read_osie(DATA / "osie")
    chosen = osie.showing(MAPS_HELD_OUT) & (osie.fixations.index > 0)
    people = dict(osie.by_picture(chosen))
    scores, saccades = zip(*Parallel(n_jobs=-1)(delayed(evaluate)(*each) for each in people.items()), strict=True)
    scores, theirs = np.array(scores), osie.fixations[chosen].saccades(PX_PER_DEG)
    labels = ["other people", *(f"`{name}` map" for name in MAPS), *(f"`{a}` on `{b}`" for a, b in SCANPATHS)]
    divergences = [gaze.saccade_divergences(theirs, pooled_saccades(each)) for each in zip(*saccades, strict=True)]
    lengths = [""] * (1 + len(MAPS)) + [f"{each.amplitude:.3f}" for each in divergences]
    rows = [
        (label, *(f"{mean:.2f}" for mean in means), length)
        for label, means, length in zip(labels, scores.mean(axis=0), lengths, strict=True)
    ]
    gbvs, learned, default = scores[:, [1, len(MAPS), -1], 0].T
    strict = np.isin(list(people), HELD_OUT)
    with np.load(DATA / "reference" / "gbvs_maps.npz") as maps:
        alike = [np.corrcoef(saliency_grid(picture(name), "gbvs").ravel(), maps[name].ravel())[0, 1] for name in maps]
    return f"""\
Fifteen adults looked at {len(people)} OSIE pictures (Xu et al. 2014) on which no map or weight was chosen or fitted.
They are the same people as in fitting, and all but {strict.sum()} pictures went into the viewing biases. A scanpath
model is scored by the blurred map of 20 scanpaths of 15 fixations, over {RUNS} runs. KL compares saccade lengths, and
lower is better.

{table(("Predictor", "NSS", "CC", "AUC-Judd", "KL"), rows)}

The default map has {ratio(learned, gbvs)} times the NSS of GBVS, with the 95% interval in brackets. The default
scanpaths, in the last row, have {ratio(default, gbvs)}, and {ratio(default[strict], gbvs[strict])} on those
{strict.sum()}. \
Our GBVS correlates {np.mean(alike):.3f} with its authors' maps of {len(alike)} pictures.
"""
