"""Repeats the comparisons of Le Meur et al. (2017) on held-out OSIE pictures, and looks for age trends in NEMO."""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.tools import OUTSIDE_DATA, table, verdict
from flickerlab.analysis.gaze import api as gaze
from flickerlab.analysis.gaze.shipping import HELD_OUT, PX_PER_DEG, SIZE, read_osie
from flickerlab.model.gaze.saliency import saliency_grid
from flickerlab.stimuli.reading.pictures import read_picture

TITLE = "Gaze: how well it predicts"

DATA = OUTSIDE_DATA / "gaze"
VIEW = {"width": SIZE[0], "height": SIZE[1], "px_per_deg": PX_PER_DEG}
HEADER = (
    "CC",
    "SIM",
    "EMD ↓",
    "KL ↓",
    "AUC-Judd",
    "AUC-Borji",
    "NSS",
    "amplitude KL ↓",
    "direction KL ↓",
    "joint KL ↓",
)
RUNS = 8
PAPERS_MAPS = ("gbvs", "rare2012")
BIASES = {
    "adult": lambda: gaze.viewing_biases(),
    "uniform": lambda: gaze.viewing_biases().uniform(),
    "spatially invariant": lambda: gaze.viewing_biases().spatially_invariant(),
    "2 years (approximation)": lambda: gaze.viewing_biases(2),
}


class Variant(NamedTuple):
    saliency: str
    model: str | None = None
    candidates: int | None = None
    biases: str = "adult"

    def __str__(self):
        if not self.model:
            return f"{self.saliency} alone"
        extras = [f"Nc {self.candidates}"] * bool(self.candidates) + [f"{self.biases} biases"] * (
            self.biases != "adult"
        )
        return ", ".join([f"{self.model} on {self.saliency}", *extras])


DEFAULT = Variant("combined", "fitted")
OURS = [
    Variant("gbvs"),
    Variant("rare2012"),
    Variant("combined"),
    Variant("gbvs", "lemeur2017", 4),
    Variant("combined", "lemeur2017", 4),
    Variant("gbvs", "fitted"),
    DEFAULT,
]
BY_CANDIDATES = {name: [Variant(name, "lemeur2017", count) for count in range(1, 10)] for name in PAPERS_MAPS}
BY_BIASES = [
    [base._replace(biases=biases) for biases in BIASES]
    for base in (Variant("gbvs", "lemeur2017", 4), Variant("rare2012", "lemeur2017", 4), DEFAULT)
]
VARIANTS = list(dict.fromkeys(each for group in (OURS, *BY_CANDIDATES.values(), *BY_BIASES) for each in group))


def evaluate(name, people):
    """Each variant's scores and scanpaths on one picture."""
    pixels = read_picture(DATA / "osie" / "images" / f"{name}.jpg")
    maps = {model: gaze.saliency_map(pixels, model) for model in gaze.Saliency}
    human = gaze.fixation_map(people.x, people.y, **VIEW)
    biases = {label: make() for label, make in BIASES.items()}
    results = []
    for variant in VARIANTS:
        values, points = maps[variant.saliency], None
        if variant.model:
            points = gaze.generate_scanpaths(
                values,
                **VIEW,
                model=variant.model,
                candidates=variant.candidates,
                biases=biases[variant.biases],
                seed=int(name),
            )
            values = gaze.scanpath_map(points, **VIEW)
        results.append((gaze.score_map(values, human, people.x, people.y), points))
    return results


def default_nss(name, people):
    """Twenty scanpaths make a noisy map, so the target is judged on the mean NSS of several runs."""
    grid = saliency_grid(read_picture(DATA / "osie" / "images" / f"{name}.jpg"))
    runs = (gaze.generate_scanpaths(grid, **VIEW, seed=(int(name), run)) for run in range(1, RUNS + 1))
    maps = (gaze.scanpath_map(points, **VIEW) for points in runs)
    return np.mean([gaze.Comparison(values, values, people.x, people.y).nss() for values in maps])


def later_fixations(scanpaths):
    return gaze.Fixations.from_scanpaths(np.concatenate(scanpaths), *SIZE).without_first()


class Results:
    def __init__(self):
        osie = read_osie(DATA / "osie")
        chosen = osie.showing(HELD_OUT) & (osie.fixations.index > 0)
        self.people = osie.fixations[chosen]
        by_picture = Parallel(n_jobs=-1)(delayed(evaluate)(*each) for each in osie.by_picture(chosen))
        self.default_nss = np.array(
            Parallel(n_jobs=-1)(delayed(default_nss)(*each) for each in osie.by_picture(chosen))
        )
        self.scores, self.divergences = {}, {}
        for variant, results in zip(VARIANTS, zip(*by_picture, strict=True), strict=True):
            scores, scanpaths = zip(*results, strict=True)
            self.scores[variant] = np.array(scores)
            if variant.model:
                ours = later_fixations(scanpaths).saccades(PX_PER_DEG)
                self.divergences[variant] = gaze.saccade_divergences(self.people.saccades(PX_PER_DEG), ours)

    def row(self, variant, against):
        means = self.scores[variant].mean(axis=0)
        p = (
            np.ones(len(means))
            if variant == against
            else stats.ttest_rel(self.scores[variant], self.scores[against]).pvalue
        )
        cells = [f"{mean:.3f}{' †' if each < 0.05 else ''}" for mean, each in zip(means, p, strict=True)]
        return (variant, *cells, *([f"{each:.3f}" for each in self.divergences.get(variant, ())] or [""] * 3))

    def compared(self, groups):
        """Each group's first row is what its others are tested against."""
        return table(("", *HEADER), (self.row(variant, group[0]) for group in groups for variant in group))

    def nss_target(self, label, ours):
        theirs = self.scores[Variant("gbvs")][:, -1]
        ratio = ours.mean() / theirs.mean()
        low, high = stats.bootstrap(
            (ours, theirs), lambda a, b, axis: a.mean(axis) / b.mean(axis), paired=True, rng=0
        ).confidence_interval
        return label, f"{ratio:.2f} (95% interval {low:.2f} to {high:.2f})", "≥ 1.15", verdict(ratio >= 1.15)


def agreement_with_the_authors():
    with np.load(DATA / "reference" / "gbvs_maps.npz") as theirs:
        grids = {name: saliency_grid(read_picture(DATA / "osie" / "images" / f"{name}.jpg"), "gbvs") for name in theirs}
        alike = [np.corrcoef(grid.ravel(), theirs[name].ravel())[0, 1] for name, grid in grids.items()]
    mean = np.mean(alike)
    label = f"GBVS's correlation with its authors' maps, {len(alike)} pictures"
    return label, f"{mean:.3f} (lowest {min(alike):.3f})", "≥ 0.97", verdict(mean >= 0.97)


def describe(fixations, px_per_deg):
    amplitude, direction, _ = fixations.saccades(px_per_deg)
    sectors = np.round(direction / 45) % 8
    shares = np.mean(sectors % 4 == 0), np.mean(sectors == 2), fixations.crowns()[-4:].sum()
    return (len(amplitude), f"{np.median(amplitude):.1f}°", *(f"{share:.1%}" for share in shares))


TRAITS = ("saccades", "median amplitude", "horizontal", "upward", "in the outer four crowns")


def simulated_ages(people):
    grids = [saliency_grid(read_picture(DATA / "osie" / "images" / f"{name}.jpg")) for name in HELD_OUT]
    rows = []
    for group in gaze.AGE_GROUPS:
        biases = gaze.viewing_biases(group.oldest)
        paths = [gaze.generate_scanpaths(grid, **VIEW, biases=biases, seed=seed) for seed, grid in enumerate(grids)]
        label = f"simulated, {group.name}{' (approximation)' if biases.approximate else ''}"
        rows.append((label, *describe(later_fixations(paths), PX_PER_DEG)))
    return table(("", *TRAITS), [*rows, ("real adults", *describe(people, PX_PER_DEG))])


def nemo():
    px_per_deg = 44.8
    data = gaze.read_fixations(DATA / "nemo" / "fixations.csv", (1920, 1080))
    later = data.fixations.index > 0
    fixations, age = data.fixations[later], data.age[later]
    adults = fixations[(age >= 18) & (age <= 35)]
    rows = []
    for youngest, oldest in ((5, 8), (9, 11), (12, 17), (18, 35), (36, 59)):
        group = fixations[(age >= youngest) & (age <= oldest)]
        p = "" if youngest == 18 else f"{gaze.compare_groups(group, adults, px_per_deg=px_per_deg).p_value:.2f}"
        rows.append((f"{youngest}-{oldest}", len(set(group.scanpath)), *describe(group, px_per_deg), p))
    people = []
    for scanpath in np.unique(fixations.scanpath):
        own = fixations.scanpath == scanpath
        if len(amplitudes := fixations[own].saccades(px_per_deg).amplitude_deg) >= 5:
            people.append((age[own][0], np.median(amplitudes)))
    ages, amplitudes = np.transpose(people)
    trends = [
        f"{trend.statistic:+.2f} among {chosen.sum():,} {who} (p = {trend.pvalue:.2g})"
        for who, chosen in (("people under 18", ages < 18), ("people of all ages", ages > 0))
        for trend in [stats.spearmanr(ages[chosen], amplitudes[chosen])]
    ]
    return (
        table(("ages", "people", *TRAITS, "2D KS p against 18-35"), rows)
        + f"\n\nSpearman's correlation of age with a person's median amplitude is {' and '.join(trends)}. "
        "The paper's trend would make it positive."
    )


def run():
    if not DATA.is_dir():
        return f"Not measured: this needs the OSIE and NEMO data in `{DATA.relative_to(OUTSIDE_DATA.parents[1])}`."
    results = Results()
    amplitude_kl = results.divergences[DEFAULT].amplitude
    targets = [
        agreement_with_the_authors(),
        results.nss_target(
            f"NSS of 20 default scanpaths (mean of {RUNS} runs), as a multiple of GBVS's", results.default_nss
        ),
        results.nss_target(
            "NSS of the default saliency map, as a multiple of GBVS's", results.scores[Variant("combined")][:, -1]
        ),
        ("KL of the default scanpaths' amplitudes", f"{amplitude_kl:.3f}", "≤ 0.05", verdict(amplitude_kl <= 0.05)),
    ]
    return f"""\
Adults' fixations on OSIE pictures {HELD_OUT[0]}-{HELD_OUT[-1]} (Xu et al. 2014), from which no viewing bias was learned
and no weight fitted; the observers are the same people as in learning. As in the paper, each picture gets 20 simulated
scanpaths of 15 fixations, first fixations are dropped, and maps are blurred by 1°. These are our figures, on other
pictures than the paper's. † marks p < 0.05 in a paired t-test over pictures, uncorrected.

{table(("", "measured", "target", ""), targets)}

### The models (†: against GBVS alone)

{results.compared([OURS])}

### The number of candidates (†: against that map alone)

{results.compared([[Variant(name), *variants] for name, variants in BY_CANDIDATES.items()])}

### Other viewing biases (†: against the same model with the adults' 3 × 3 biases)

{results.compared(BY_BIASES)}

### What the shipped priors do under the default model

The children's rows show only that the approximations bend the way they were meant to.

{simulated_ages(results.people)}

### Real ages: NEMO

People looking at one picture (Strauch et al. 2023). Nothing was learned from it.

{nemo()}
"""
