"""The gaze models' speed, beside pysaliency."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data
from threadpoolctl import threadpool_limits

from benchmarks.gaze.measures import peer_python
from benchmarks.tools import median_s, table
from flickerlab.analysis.gaze import api as gaze

TITLE = "The gaze models' speed"

HERE = Path(__file__).parent
PEER_PACKAGES = ("torch==2.13.0", "setuptools<81", "pysaliency==0.2.22")  # it imports torch and pkg_resources
SMALL = {"width": 800, "height": 600, "px_per_deg": 24}
LARGE = {"width": 3840, "height": 2160, "px_per_deg": 80}
METRICS = ("auc_judd", "nss", "cc", "sim", "kl")
REPEATS = 15


def cpu_ms(job, repeats=REPEATS):
    job()
    times = []
    for _ in range(repeats):
        started = time.process_time()
        job()
        times.append(time.process_time() - started)
    return 1000 * statistics.median(times)


def photograph(view):
    return np.asarray(Image.fromarray(data.coffee()).resize((view["width"], view["height"])))


def five_metrics(saliency, human, x, y):
    comparison = gaze.Comparison(saliency, human, x, y)
    return {name: getattr(comparison, name)() for name in METRICS}


def metric_case(pixels, view):
    saliency = gaze.saliency_map(pixels, "gbvs").astype(float)
    x, y = gaze.generate_scanpaths(saliency, **view, count=15, fixations=9).reshape(-1, 2).round().astype(int).T
    return {"saliency": saliency, "human": gaze.fixation_map(x, y, **view), "x": x, "y": y}


def jobs(view):
    pixels = photograph(view)
    return {
        "`learned` map": partial(gaze.saliency_map, pixels, "learned"),
        "`combined` map": partial(gaze.saliency_map, pixels, "combined"),
        "`gbvs` map": partial(gaze.saliency_map, pixels, "gbvs"),
        "`rare2012` map": partial(gaze.saliency_map, pixels, "rare2012"),
        "20 `fitted` scanpaths": partial(gaze.generate_scanpaths, gaze.saliency_map(pixels, "combined"), **view),
        "Five metrics": partial(five_metrics, **metric_case(pixels, view)),
    }


def pysaliency(case):
    python = peer_python("pysaliency", PEER_PACKAGES)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "case.npz"), **case)
        done = subprocess.run(
            [python, "-P", HERE / "gaze" / "in_pysaliency.py", path, str(REPEATS)],
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"},
            stdout=subprocess.PIPE,
            check=True,
        )
    return json.loads(done.stdout)


def run():
    with threadpool_limits(1):
        small, large = jobs(SMALL), jobs(LARGE)
        rows = [(name, f"{cpu_ms(small[name]):.0f}", f"{cpu_ms(large[name], 3):.0f}") for name in small]
    wall_s = median_s(small["`learned` map"])
    peer = pysaliency(case := metric_case(photograph(SMALL), SMALL))
    gap = max(abs(value - peer["scores"][name]) for name, value in five_metrics(**case).items())
    return f"""\
These are median CPU times in milliseconds, on one photograph.

{table(("Job", "800×600", "3840×2160"), rows)}

The `learned` map uses several cores, and takes {wall_s:.2f} s of wall time at the smaller size. There, pysaliency
{peer["version"]} takes {1000 * peer["seconds"]:.0f} ms for the five metrics (AUC-Judd, NSS, CC, SIM and KL), and
agrees within {gap:.0e}.
"""
