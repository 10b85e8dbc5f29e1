"""How the built-in colour table compares with the authors' LAB2000HL."""

import json

import colour
import numpy as np

from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.derive_colour_table import hue_loci, hue_scatter_deg, small_steps

from .tools import OUTSIDE_DATA, table, verdict

TITLE = "Colour space"

FOLDER = OUTSIDE_DATA / "colour"
JUDGEMENTS = {"Witt": "witt", "Leeds": "leeds", "RIT-DuPont": "rit-dupont"}


def distances(space, one, other):
    return np.linalg.norm(space.from_lab(one) - space.from_lab(other), axis=1)


def stress(computed, wanted) -> float:
    return 100 * float(colour.index_stress(computed, wanted))


def step_stress(space, one, other) -> float:
    return stress(distances(space, one, other), colour.delta_E(one, other, "CIE 2000"))


def unseen_steps(count=50_000):
    """Steps that the derivation never saw: its seed is 0, and it trains on none with a lightness part."""
    one, other = small_steps(count, seed=1)
    dull = one * [1, 0.2, 0.2]
    return {
        "1-unit steps over the sRGB cube": (one, other),
        "5-unit steps": (one, one + 5 * (other - one)),
        "1-unit steps among dull colours": (dull, dull + other - one),
    }


def judgements(path):
    stored = json.loads(path.read_text(encoding="utf-8"))
    lab = colour.XYZ_to_Lab(np.array(stored["xyz"]) / 100, colour.XYZ_to_xy(stored["reference_white"]))
    first, second = np.array(stored["pairs"]).T
    return lab[first], lab[second], np.array(stored["dv"])


def run() -> str:
    if not FOLDER.is_dir():
        return "Not run: the authors' table and the human judgements are not beside the checkout."
    spaces = derived, authors = load_colour_space(), load_colour_space(FOLDER / "LAB2000HL.mat")
    rows = []
    for name, steps in unseen_steps().items():
        ours, theirs = (step_stress(space, *steps) for space in spaces)
        rows.append(
            [f"STRESS against CIEDE2000, {name}", f"{ours:.1f}", f"{theirs:.1f}", "no worse", verdict(ours <= theirs)]
        )
    ours, theirs = (hue_scatter_deg(space, hue_loci(FOLDER / "hung_berns.json")) for space in spaces)
    rows.append(
        ["hue scatter, constant lightness (fitted)", f"{ours:.2f}°", f"{theirs:.2f}°", "≤ 1°", verdict(ours <= 1)]
    )
    varied = hue_loci(FOLDER / "hung_berns.json", constant_lightness=False)
    rows.append(
        ["hue scatter, varied lightness (not fitted)", *(f"{hue_scatter_deg(s, varied):.2f}°" for s in spaces), "", ""]
    )
    levels = np.stack(np.meshgrid(*[np.arange(0, 256, 5, dtype=np.uint8)] * 3), axis=-1)
    ours, theirs = (np.abs(space.to_srgb(space.from_srgb(levels)) - levels).max() for space in spaces)
    rows.append(["worst round trip, in 8-bit levels", f"{ours:.0e}", f"{theirs:.0e}", "< 0.5", verdict(ours < 0.5)])
    triples = np.loadtxt(FOLDER / "reference_triples.csv", delimiter=",", skiprows=1)
    error = np.abs(authors.from_srgb(triples[:, :3].astype(np.uint8)) - triples[:, 6:]).max()
    rows.append(
        [f"worst error on {len(triples):,} reference triples", "", f"{error:.4f}", "≤ 0.03", verdict(error <= 0.03)]
    )

    human = []
    for name, stem in JUDGEMENTS.items():
        one, other, seen = judgements(FOLDER / f"{stem}.json")
        measures = [distances(derived, one, other), distances(authors, one, other)]
        measures += [colour.delta_E(one, other, method) for method in ("CIE 2000", "CIE 1976")]
        human.append([name, len(seen), *(f"{stress(measure, seen):.1f}" for measure in measures)])
    return "\n\n".join(
        [
            table(["measure", "derived", "authors'", "target", ""], rows),
            "STRESS runs from 0 (proportional) to 100. Both tables get the same 50,000 random steps, none of them used"
            " in the derivation. Hue scatter is the RMS angle of Hung and Berns's (1995) colours from the mean of"
            " their locus.",
            "STRESS against human judgements of colour difference, to which the derived table was not fitted:",
            table(["data set", "pairs", "derived", "authors'", "CIEDE2000", "CIELAB"], human),
            "The authors' table is Lissner and Urban's (2012). The loci and judgements come from vsl_ial.",
        ]
    )
