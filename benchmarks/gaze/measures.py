"""What the benchmarks of gaze share."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from flickerlab.analysis.gaze import api as gaze

RUNS = 4


def scores_of(values, people, view):
    """A map's NSS, CC and AUC-Judd."""
    comparison = gaze.Comparison(values, gaze.fixation_map(people.x, people.y, **view), people.x, people.y)
    return comparison.nss(), comparison.cc(), comparison.auc_judd()


def scanpath_scores(grid, people, view, name, **options):
    """Twenty scanpaths make a noisy map, so these are the mean scores of several runs; and all their saccades."""
    runs = [gaze.generate_scanpaths(grid, **view, seed=(int(name), run), **options) for run in range(RUNS)]
    scores = np.mean([scores_of(gaze.scanpath_map(points, **view), people, view) for points in runs], axis=0)
    fixations = gaze.Fixations.from_scanpaths(np.concatenate(runs), view["width"], view["height"])
    return scores, fixations.without_first().saccades(view["px_per_deg"])


def pooled_saccades(sets):
    return gaze.Saccades(*map(np.concatenate, zip(*sets, strict=True)))


def peer_python(name, packages):
    """The interpreter of a peer's own environment, which is made once."""
    folder = Path(__file__).parents[2] / f".venv-{name}"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages], check=True)
        (folder / "installed").touch()
    return folder / "bin" / "python"
