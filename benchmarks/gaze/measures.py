"""What the benchmarks of gaze share."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from flickerlab.analysis.gaze import api as gaze
from flickerlab.analysis.gaze.intervals import mean_intervals

RUNS = 4


def scanpaths_nss(grid, people, view, name, **options):
    """Twenty scanpaths make a noisy map, so this is the mean NSS of several runs; and all their saccades."""
    runs = [gaze.generate_scanpaths(grid, **view, seed=(int(name), run), **options) for run in range(RUNS)]
    maps = (gaze.scanpath_map(points, **view) for points in runs)
    nss = np.mean([gaze.Comparison(values, values, people.x, people.y).nss() for values in maps])
    return nss, saccades_of(np.concatenate(runs), view)


def saccades_of(points, view):
    fixations = gaze.Fixations.from_scanpaths(points, view["width"], view["height"])
    return fixations.without_first().saccades(view["px_per_deg"])


def pooled_saccades(sets):
    return gaze.Saccades(*map(np.concatenate, zip(*sets, strict=True)))


def estimate(values, style=".2f"):
    ((low, high),) = mean_intervals(np.reshape(values, (-1, 1)))
    return f"{np.mean(values):{style}} ({low:{style}} to {high:{style}})"


def peer_python(name, packages):
    """The interpreter of a peer's own environment, which is made once."""
    folder = Path(__file__).parents[2] / f".venv-{name}"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages], check=True)
        (folder / "installed").touch()
    return folder / "bin" / "python"
