"""The gaze models on held-out OSIE pictures, with the comparisons of Le Meur et al. (2017)."""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.gaze.measures import RUNS, pooled_saccades, saccades_of, scanpaths_nss
from benchmarks.tools import OUTSIDE_DATA, table
from flickerlab.analysis.gaze import api as gaze
from flickerlab.analysis.gaze.shipping import HELD_OUT, MAPS_HELD_OUT, PX_PER_DEG, SIZE, read_osie
from flickerlab.model.gaze.ceiling import human_ceiling
from flickerlab.model.gaze.saliency import enlarged, saliency_grid
from flickerlab.stimuli.reading.pictures import read_picture

TITLE = "Gaze: how well it predicts"

DATA = OUTSIDE_DATA / "gaze"
VIEW = {"width": SIZE[0], "height": SIZE[1], "px_per_deg": PX_PER_DEG}
METRICS = ("CC", "SIM", "EMD ↓", "KL ↓", "AUC-Judd", "AUC-Borji", "NSS")
DIVERGENCES = ("amplitude KL ↓", "direction KL ↓", "joint KL ↓")
BIASES = {
    "adult": lambda: gaze.viewing_biases(),
    "uniform": lambda: gaze.viewing_biases().uniform(),
    "spatially invariant": lambda: gaze.viewing_biases().spatially_invariant(),
    "children's": lambda: gaze.viewing_biases(8),
}


class Variant(NamedTuple):
    saliency: str
    model: str | None = None
    candidates: int | None = None
    biases: str = "adult"

    def __str__(self):
        if not self.model:
            return f"{self.saliency} alone"
        extras = [f"Nc {self.candidates}"] * bool(self.candidates)
        extras += [f"{self.biases} biases"] * (self.biases != "adult")
        return ", ".join([f"{self.model} on {self.saliency}", *extras])


VARIANTS = [
    *(Variant(name) for name in ("gbvs", "rare2012", "combined", "learned")),
    *(Variant("learned", "fitted", biases=biases) for biases in BIASES),
    Variant("combined", "fitted"),
    *(Variant("gbvs", "lemeur2017", count) for count in (1, 4, 9)),
    Variant("gbvs", "lemeur2017", 4, "uniform"),
    Variant("rare2012", "lemeur2017", 4),
    Variant("learned", "lemeur2017", 4),
]


def picture(name):
    return read_picture(DATA / "osie" / "images" / f"{name}.jpg")


def evaluate(name, people):
    """Each variant's scores and saccades on one picture, the default scanpaths' NSS, and the human ceiling."""
    pixels = picture(name)
    grids = {model: saliency_grid(pixels, model) for model in gaze.Saliency}
    human = gaze.fixation_map(people.x, people.y, **VIEW)
    scores, saccades = [], {}
    for variant in VARIANTS:
        grid = grids[variant.saliency]
        if variant.model:
            options = {"model": variant.model, "candidates": variant.candidates, "biases": BIASES[variant.biases]()}
            points = gaze.generate_scanpaths(grid, **VIEW, **options, made_by=variant.saliency, seed=int(name))
            saccades[variant] = saccades_of(points, VIEW)
        values = gaze.scanpath_map(points, **VIEW) if variant.model else enlarged(grid, human.shape)
        scores.append(gaze.score_map(values, human, people.x, people.y))
    default_nss, _ = scanpaths_nss(grids["learned"], people, VIEW, name)
    return scores, saccades, default_nss, human_ceiling(people, px_per_deg=PX_PER_DEG, seed=int(name))


def ratio(ours, theirs):
    low, high = stats.bootstrap(
        (ours, theirs), lambda a, b, axis: a.mean(axis) / b.mean(axis), paired=True, rng=0
    ).confidence_interval
    return f"{ours.mean() / theirs.mean():.2f} ({low:.2f} to {high:.2f})"


def agreement_with_the_authors():
    with np.load(DATA / "reference" / "gbvs_maps.npz") as theirs:
        grids = {name: saliency_grid(picture(name), "gbvs") for name in theirs}
        alike = [np.corrcoef(grid.ravel(), theirs[name].ravel())[0, 1] for name, grid in grids.items()]
    return f"{np.mean(alike):.3f} with its authors' maps on {len(alike)} pictures (lowest {min(alike):.3f})"


def run():
    if not DATA.is_dir():
        return "Not measured: this needs the OSIE data in `shared/data/gaze`."
    osie = read_osie(DATA / "osie")
    chosen = osie.showing(MAPS_HELD_OUT) & (osie.fixations.index > 0)
    people = dict(osie.by_picture(chosen))
    results = Parallel(n_jobs=-1)(delayed(evaluate)(*each) for each in people.items())
    scores, saccades, default_nss, ceilings = zip(*results, strict=True)
    scores, theirs = np.array(scores), osie.fixations[chosen].saccades(PX_PER_DEG)

    def row(label, means, variant=None):
        divergences = [""] * 3
        if variant in saccades[0]:
            ours = pooled_saccades([each[variant] for each in saccades])
            divergences = [f"{each:.3f}" for each in gaze.saccade_divergences(theirs, ours)]
        return label, *(f"{mean:.3f}" for mean in means), *divergences

    rows = [row(variant, scores[:, at].mean(axis=0), variant) for at, variant in enumerate(VARIANTS)]
    gbvs, learned = (scores[:, VARIANTS.index(Variant(name)), -1] for name in ("gbvs", "learned"))
    strict = np.isin(list(people), HELD_OUT)
    ratios = [
        (label, ratio(nss, gbvs), ratio(nss[strict], gbvs[strict]))
        for label, nss in (
            ("the default map", learned),
            (f"20 default scanpaths, over {RUNS} runs", np.array(default_nss)),
        )
    ]
    return f"""\
Adults' fixations on {len(people)} OSIE pictures (Xu et al. 2014) that played no part in choosing or fitting any map or
weight; the observers are the same people as in fitting. All but {strict.sum()} of them are among the 600 whose saccades
make up the adults' viewing biases. As in Le Meur et al. (2017), each picture gets 20 simulated scanpaths of 15
fixations, first fixations are dropped, and maps are blurred by 1°. These are our figures, not the paper's.

{table(("NSS as a multiple of GBVS's (95% interval)", f"all {len(people)}", f"the {strict.sum()}"), ratios)}

{table(("", *METRICS, *DIVERGENCES), [row("people predicting each other", np.mean(ceilings, axis=0)), *rows])}

Our GBVS correlates {agreement_with_the_authors()}.
"""
