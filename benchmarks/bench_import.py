"""Importing pairs, recognising their scenes, and reading long tables."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import openpyxl

from flickerlab.controller.study.creating import create_study
from flickerlab.stimuli.making.cartoon.scenes import SETTINGS, draw_scene
from flickerlab.stimuli.making.svg import read_svg
from flickerlab.stimuli.reading.pictures import read_picture, write_picture
from flickerlab.tables.reading import read_table
from flickerlab.tables.writing import write_table

from .recognition import recognition
from .tools import median_s, table

TITLE = "Importing pairs and reading tables"

PAIRS, SIZE = 100, (1280, 800)
FIXATIONS = {"csv": 200_000, "xlsx": 20_000}


def _write_pairs(folder: Path) -> None:
    """A few cartoons, repeated in files that end in other bytes, so that the cache cannot answer for them."""
    width, height = SIZE
    for first, setting in enumerate(SETTINGS):
        pixels = read_svg(draw_scene(setting, seed="import", aspect=width / height, busyness=0.5)).render(SIZE)
        for ending in ("", "_changed"):
            write_picture(file := folder / f"p{first}{ending}.png", pixels)
            for number in range(first + len(SETTINGS), PAIRS, len(SETTINGS)):
                (folder / f"p{number}{ending}.png").write_bytes(file.read_bytes() + b"%d" % number)
            pixels[height // 2 :, width // 2 :][: height // 10, : width // 10, 0] ^= 32


def _pair_row(folder: Path) -> tuple[str, ...]:
    _write_pairs(source := folder / "source")
    ours_s = median_s(
        lambda: create_study(tempfile.mkdtemp(dir=folder), source=source, settings={"model.predictor": "prior"}), 1
    )
    peer_s = median_s(lambda: [read_picture(file).shape for file in source.iterdir()], 1)
    return f"`init`, {PAIRS} cartoon pairs, {SIZE[0]}×{SIZE[1]}", f"{ours_s:.1f} s", f"{peer_s:.1f} s (decoding)"


def _table_row(path: Path, count: int) -> tuple[str, ...]:
    columns = ["image", "observer", "fix_index", "x", "y"]
    points = np.random.default_rng(0).uniform(0, 800, (count, 2)).round(1).tolist()
    write_table(path, columns, ([f"{at // 300}.jpg", at // 20 % 15, at % 20, x, y] for at, (x, y) in enumerate(points)))
    peer, read = {
        ".csv": ("`csv`", lambda: list(csv.DictReader(path.read_text().splitlines()))),
        ".xlsx": ("openpyxl", lambda: list(openpyxl.load_workbook(path, read_only=True).active.values)),
    }[path.suffix]
    ours_s = median_s(lambda: [(r.number("x"), r.number("y")) for r in read_table(path, required=columns).rows], 1)
    return f"{count:,} fixations, {path.suffix}", f"{ours_s:.2f} s", f"{median_s(read, 1):.2f} s ({peer})"


def run() -> str:
    with tempfile.TemporaryDirectory() as name:
        rows = [_pair_row(Path(name)), *(_table_row(Path(name, f"t.{end}"), n) for end, n in FIXATIONS.items())]
    method = "Inputs are generated. `init` copies and measures every pair, here without a predictor."
    return "\n\n".join([table(["job", "flickerlab", "reading alone"], rows), method, recognition()])
