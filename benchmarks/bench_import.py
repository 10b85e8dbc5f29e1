"""Importing pairs, checking them again, recognising their scenes, and reading long tables."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import openpyxl

from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.making.cartoon.scenes import SETTINGS, draw_scene
from flickerlab.stimuli.making.svg import read_svg
from flickerlab.stimuli.reading.measuring import measure_pairs
from flickerlab.stimuli.reading.pairs import read_pairs
from flickerlab.stimuli.reading.pictures import write_picture
from flickerlab.tables.reading import read_table
from flickerlab.tables.writing import write_table

from .recognition import recognition
from .tools import OUTSIDE_DATA, median_s, table, verdict

TITLE = "Importing pairs and reading tables"

TARGET_S = 15
MEMORY_MARGIN = 1.1

# The peak is the process's own: getrusage would report its parent's, if that was higher.
_INIT = """
import sys, time
from pathlib import Path
from flickerlab.controller.study.creating import create_study
create_study(sys.argv[2], source=sys.argv[1])
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0], time.process_time())
"""


def _timed_s(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def _copies(originals: list[tuple[Path, Path]], folder: Path, count: int) -> Path:
    """Each copy ends in other bytes, so that the cache cannot answer for it."""
    folder.mkdir()
    for number in range(count):
        for file, ending in zip(originals[number % len(originals)], ("", "_changed"), strict=True):
            (folder / f"p{number}{ending}{file.suffix}").write_bytes(file.read_bytes() + b"%d" % number)
    return folder


def _cartoons(folder: Path, width: int, height: int) -> list[tuple[Path, Path]]:
    pairs = []
    for setting in SETTINGS:
        drawing = read_svg(draw_scene(setting, seed="import", aspect=width / height, busyness=0.5))
        pixels = drawing.render((width, height))
        pairs.append((folder / f"{setting}{width}.png", folder / f"{setting}{width}_changed.png"))
        write_picture(pairs[-1][0], pixels)
        pixels[height // 2 :, width // 2 :][: height // 10, : width // 10, 0] ^= 32
        write_picture(pairs[-1][1], pixels)
    return pairs


def _init(originals: list[tuple[Path, Path]], folder: Path, count: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes of a new process that makes the study `folder / "study"`."""
    for name in ("source", "study"):
        shutil.rmtree(folder / name, ignore_errors=True)
    command = [sys.executable, "-c", _INIT, _copies(originals, folder / "source", count), folder / "study"]
    started = time.perf_counter()
    peak_kb, cpu_s = map(float, subprocess.check_output(command).split())
    return time.perf_counter() - started, cpu_s, peak_kb / 1000


def _pair_rows(folder: Path) -> list[tuple[str, str, str, str]]:
    sets = {f"{w}×{h} PNG cartoons": _cartoons(folder, w, h) for w, h in ((1280, 800), (1720, 970))}
    if changed := sorted((OUTSIDE_DATA / "photo-pairs").glob("*_changed.jpg")):
        sets["700×500 JPEG photographs"] = [(f.with_name(f.name.replace("_changed", "")), f) for f in changed]
    small = _cartoons(folder, 240, 150)
    few_mb, many_mb = (_init(small, folder, count)[2] for count in (100, 1000))
    rows = []
    for label, originals in sets.items():
        took_s, cpu_s, peak_mb = _init(originals, folder, 100)
        measured = f"{took_s:.1f} s ({cpu_s:.1f} s of CPU, {peak_mb:.0f} MB)"
        rows.append((f"import 100 pairs, {label}", measured, f"≤ {TARGET_S} s", verdict(took_s <= TARGET_S)))
    memory = f"{many_mb:.0f} MB against {few_mb:.0f} MB"
    flat = verdict(many_mb <= MEMORY_MARGIN * few_mb)
    rows.append(("peak memory, 1,000 against 100 pairs of 240×150", memory, "the same, within 10%", flat))

    study, space = folder / "study", load_colour_space()
    warm_s = median_s(lambda: measure_pairs(read_pairs(study / "pairs.csv"), space=space, cache=study / ".cache"))
    rows.append(("read and check 100 pairs again, from the cache", f"{1000 * warm_s:.0f} ms", "", ""))
    return rows


def _table_rows(folder: Path) -> list[tuple[str, str, str, str]]:
    columns = ["image", "observer", "fix_index", "x", "y"]
    points = np.random.default_rng(0).uniform(0, 800, (200_000, 2)).round(1).tolist()
    fixations = [[f"{at // 300}.jpg", at // 20 % 15, at % 20, x, y] for at, (x, y) in enumerate(points)]
    write_table(folder / "t.csv", columns, fixations)
    write_table(folder / "t.xlsx", columns, fixations[:20_000])

    def read_s(name: str) -> float:
        return _timed_s(
            lambda: [(r.number("x"), r.number("y")) for r in read_table(folder / name, required=columns).rows]
        )

    peer_s = _timed_s(lambda: list(openpyxl.load_workbook(folder / "t.xlsx", read_only=True).active.values))
    return [
        ("read 200,000 fixations, CSV", f"{read_s('t.csv'):.2f} s", "", ""),
        ("read 20,000 fixations, xlsx", f"{read_s('t.xlsx'):.2f} s (openpyxl alone: {peer_s:.2f} s)", "", ""),
    ]


def run() -> str:
    with tempfile.TemporaryDirectory() as name:
        rows = _pair_rows(Path(name)) + _table_rows(Path(name))
    return (
        table(["job", "measured", "target", "verdict"], rows) + "\n\n"
        "An import is one run of `create_study` in a new process: starting Python, pairing, copying, and measuring "
        "every pair with an empty cache. The sets repeat a few scenes, in files whose bytes differ so that each is "
        "measured anew; a cartoon's change is a rectangle of 1% of the picture. The photographs are from GitHub "
        "gapJ/change_blindness. Only a record of a few kilobytes is kept for each pair, so the small pictures of the "
        "memory test show growth at its worst.\n\n" + recognition()
    )
