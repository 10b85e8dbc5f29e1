"""How the built-in colour table compares with the authors' LAB2000HL.

Both tables get the same 50,000 random steps. Hue scatter is the RMS angle of Hung and Berns's (1995) colours from the
mean of their locus. The loci and the judgements come from vsl_ial.
"""

import json

import colour
import numpy as np

from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.derive_colour_table import hue_loci, hue_scatter_deg, small_steps

from .tools import OUTSIDE_DATA, table

TITLE = "Colour space"

FOLDER = OUTSIDE_DATA / "colour"
JUDGEMENTS = {"Witt": "witt", "Leeds": "leeds", "RIT-DuPont": "rit-dupont"}


def distances(space, one, other):
    return np.linalg.norm(space.from_lab(one) - space.from_lab(other), axis=1)


def stress(computed, wanted) -> float:
    return 100 * float(colour.index_stress(computed, wanted))


def step_stress(space, one, other) -> float:
    return stress(distances(space, one, other), colour.delta_E(one, other, "CIE 2000"))


def judgements(path):
    stored = json.loads(path.read_text(encoding="utf-8"))
    lab = colour.XYZ_to_Lab(np.array(stored["xyz"]) / 100, colour.XYZ_to_xy(stored["reference_white"]))
    first, second = np.array(stored["pairs"]).T
    return lab[first], lab[second], np.array(stored["dv"])


def run() -> str:
    if not FOLDER.is_dir():
        return "Not run: the authors' table and the human judgements are not beside the checkout."
    spaces = load_colour_space(), load_colour_space(FOLDER / "LAB2000HL.mat")
    steps = small_steps(50_000, seed=1)  # the derivation took seed 0
    rows = [["STRESS against CIEDE2000, one-unit steps", *(f"{step_stress(s, *steps):.1f}" for s in spaces), "", ""]]
    for name, stem in JUDGEMENTS.items():
        one, other, seen = judgements(FOLDER / f"{stem}.json")
        measures = [distances(space, one, other) for space in spaces]
        measures += [colour.delta_E(one, other, method) for method in ("CIE 2000", "CIE 1976")]
        rows.append([f"STRESS against people, {name}", *(f"{stress(measure, seen):.1f}" for measure in measures)])
    for name, constant in (("constant lightness (fitted)", True), ("varied lightness", False)):
        loci = hue_loci(FOLDER / "hung_berns.json", constant_lightness=constant)
        rows.append([f"hue scatter, {name}", *(f"{hue_scatter_deg(space, loci):.2f}°" for space in spaces), "", ""])
    return (
        "Our derived table beside Lissner and Urban's (2012). STRESS runs from 0 (proportional) to 100. Ours was fitted"
        " to CIEDE2000 on other steps, and not to people's judgements of difference.\n\n"
        + table(["measure", "derived", "authors'", "CIEDE2000", "CIELAB"], rows)
    )
