"""The gaze models' speed, beside plain implementations and pysaliency."""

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
from benchmarks.gaze.plain import plain_gbvs, plain_rare, plain_scanpaths
from benchmarks.tools import median_s, table
from flickerlab.analysis.gaze import api as gaze
from flickerlab.controller.study.search_times import search_times
from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.gaze.field import Field
from flickerlab.stimuli.generating import generate_pairs
from flickerlab.stimuli.reading.measuring import measure_pairs

TITLE = "Gaze: speed"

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
    case = metric_case(pixels, view)
    scanpaths = partial(gaze.generate_scanpaths, gaze.saliency_map(pixels), **view)
    return {
        "GBVS": partial(gaze.saliency_map, pixels, "gbvs"),
        "RARE2012": partial(gaze.saliency_map, pixels, "rare2012"),
        "combined map": partial(gaze.saliency_map, pixels, "combined"),
        "learned map": partial(gaze.saliency_map, pixels, "learned"),
        "20 × 15 fixations, lemeur2017": partial(scanpaths, model="lemeur2017"),
        "20 × 15 fixations, fitted": scanpaths,
        "AUC-Judd, NSS, CC, SIM and KL": partial(five_metrics, **case),
        "all seven metrics": partial(gaze.score_map, **case),
    }


def pysaliency(case, folder):
    python = peer_python("pysaliency", PEER_PACKAGES)
    np.savez(folder / "case.npz", **case)
    done = subprocess.run(
        [python, "-P", HERE / "gaze" / "in_pysaliency.py", folder / "case.npz", str(REPEATS)],
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


def yardsticks(ours_ms, folder):
    pixels = photograph(SMALL)
    rows = []
    for name, plain in (("GBVS", plain_gbvs), ("RARE2012", plain_rare)):
        alike = np.corrcoef(plain(pixels).ravel(), gaze.saliency_map(pixels, name.lower()).ravel())[0, 1]
        rows.append((name, f"plain (maps correlate {alike:.3f})", cpu_ms(partial(plain, pixels), 3)))
    plain_ms = cpu_ms(partial(plain_scanpaths, gaze.saliency_map(pixels), Field(**SMALL), gaze.viewing_biases()), 3)
    rows += [(f"20 × 15 fixations, {model}", "plain lemeur2017", plain_ms) for model in ("lemeur2017", "fitted")]
    case = metric_case(pixels, SMALL)
    peer = pysaliency(case, folder)
    gap = max(abs(value - peer["scores"][name]) for name, value in five_metrics(**case).items())
    peer_ms = 1000 * peer["seconds"]
    label = f"pysaliency {peer['version']} (scores differ by {gap:.0e} at most)"
    rows.append(("AUC-Judd, NSS, CC, SIM and KL", label, peer_ms))
    return table(
        ("800 × 600", "ours (ms)", "yardstick", "its time (ms)", "ratio"),
        (
            (name, f"{ms:.1f}", label, f"{theirs:.0f}", f"{theirs / ms:.1f}×")
            for name, label, theirs in rows
            for ms in [ours_ms[name]]
        ),
    )


def station(folder):
    space = load_colour_space()
    pairs = generate_pairs(folder, 8, seed=3, space=space, size=(1720, 970))
    stimuli = measure_pairs(pairs, space=space, cache=folder / "cache").stimuli
    rows = []
    for name, age in (("nothing cached", 30), ("another age", 5), ("cached", 5)):
        started, cpu = time.perf_counter(), time.process_time()
        search_times(stimuli, age=age, px_per_deg=35, image_ms=800, blank_ms=80, cache=folder / "cache")
        spent = time.perf_counter() - started, time.process_time() - cpu
        rows.append((name, *(f"{1000 * seconds / len(stimuli):.1f}" for seconds in spent)))
    return table(("search time of a 1720 × 970 cartoon pair", "wall (ms)", "CPU (ms)"), rows)


def folder_of_pictures(folder, count=48):
    (folder / "in").mkdir()
    for number in range(count):
        Image.fromarray(np.roll(photograph(SMALL), 5 * number, axis=1)).save(folder / "in" / f"{number}.jpg")
    started = time.perf_counter()
    gaze.write_saliency_maps([folder / "in"], folder / "out")
    together_s = time.perf_counter() - started
    started = time.perf_counter()
    for number in range(count // 6):
        gaze.write_saliency_maps([folder / "in" / f"{number}.jpg"], folder / "out")
    alone_s = 6 * (time.perf_counter() - started)
    return (
        f"A folder of {count} JPEGs became learned maps and overlays in {together_s:.1f} s on {os.cpu_count()} cores, "
        f"the workers' start included; one after another would take {alone_s:.1f} s (from a sixth of them)."
    )


def run():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with threadpool_limits(1):
            small_ms = {name: cpu_ms(job) for name, job in jobs(SMALL).items()}
            large_ms = {name: cpu_ms(job, 3) for name, job in jobs(LARGE).items()}
            compared = yardsticks(small_ms, folder)
        wall_s = median_s(partial(gaze.saliency_map, photograph(SMALL), "learned"))
        more_pixels = LARGE["width"] * LARGE["height"] / (SMALL["width"] * SMALL["height"])
        growth = table(
            ("", "800 × 600 (ms)", "3840 × 2160 (ms)", f"growth (the pixels' is {more_pixels:.1f}×)"),
            (
                (name, f"{ms:.1f}", f"{large:.0f}", f"{large / ms:.1f}×")
                for (name, ms), large in zip(small_ms.items(), large_ms.values(), strict=True)
            ),
        )
        return f"""\
Median CPU time, on a photograph that nothing was tuned to (scikit-image's coffee cup). Maps come out at
the picture's size. The plain implementations (`benchmarks/gaze/plain.py`) compute the same models at the same working
sizes with scipy and scikit-image, one map or observer at a time. The authors' programs were not run.

{compared}

{growth}

A learned map uses several cores, and takes {wall_s:.2f} s of wall time at 800 × 600 once the model is loaded.
{folder_of_pictures(folder)}

{station(folder / "study")}
"""
