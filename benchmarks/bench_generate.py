"""How fast sets are made, how balanced they are, and how exact a recolouring is.

Memory is the resident size of all processes together. The clip art is from openclipart and GCompris, and the
photographs are from GitHub gapJ/change_blindness.
"""

import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import psutil

from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.generating import generate_pairs, pairs_from_scenes
from flickerlab.stimuli.reading.balance import balance_of
from flickerlab.stimuli.reading.measuring import measure_pair, measure_pairs
from flickerlab.stimuli.reading.pairs import Pair
from flickerlab.stimuli.recolour import Wish, recolour_scene

from .tools import OUTSIDE_DATA, table

TITLE = "Making stimuli"

COUNT = 100
MAGNITUDES = (1.2, 7, 22)


def run() -> str:
    space, seed = load_colour_space(), time.time_ns() % 1000
    scenes = sorted((OUTSIDE_DATA / "scenes").glob("*.svg"))
    photos = sorted((OUTSIDE_DATA / "photo-pairs").glob("*_changed.jpg"))[:9]
    sets = [_set("cartoons, 1280×800", lambda folder: generate_pairs(folder, COUNT, seed=seed, space=space))]
    if scenes:
        sets.append(
            _set("clip art", lambda folder: pairs_from_scenes(folder, scenes[0].parent, seed=seed, space=space))
        )
    parts = [
        f"Sets made and measured with seed {seed}, which is new in each run. The correlation is the largest among "
        "log magnitude, log size, eccentricity and clutter, in the written files.",
        table(["scenes", "pairs", "time", "peak memory", "on the left", "correlation", "warnings"], sets),
    ]
    if scenes and photos:
        parts.append(
            f"Single recolourings, at magnitudes of {', '.join(map(str, MAGNITUDES))} in turn: "
            f"{_singles('SVGs', scenes)}; {_singles('photographs', photos)}."
        )
    return "\n\n".join(parts)


def _set(label: str, make: Callable[[Path], list[Pair]]) -> list[object]:
    done, sizes = threading.Event(), [0]

    def watch() -> None:
        own = psutil.Process()
        while not done.wait(0.5):
            sizes.append(sum(process.memory_info().rss for process in (own, *own.children())))

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as name:
        started = time.perf_counter()
        stimuli, problems = measure_pairs(make(Path(name)), space=load_colour_space(), cache=Path(name, "cache"))
        took_s = time.perf_counter() - started
    done.set()
    balance = balance_of(stimuli, {})
    assert balance
    worst = max(abs(relation.r or 0) for relation in balance.relations)
    left = np.mean([x < 0.5 for x, _ in balance.centres])
    memory = f"{max(sizes) / 1e6:.0f} MB"
    return [label, len(stimuli), f"{took_s:.1f} s", memory, f"{left:.0%}", f"{worst:.2f}", len(problems)]


def _singles(label: str, scenes: Sequence[Path]) -> str:
    space, times_s, misses = load_colour_space(), [], []
    with tempfile.TemporaryDirectory() as name:
        for index, scene in enumerate(scenes):
            magnitude = MAGNITUDES[index % len(MAGNITUDES)]
            started = time.perf_counter()
            made = recolour_scene(scene, Path(name), Wish(magnitude=magnitude), space=space)
            times_s.append(time.perf_counter() - started)
            misses.append(abs(measure_pair(made.original, made.changed, space)[1].change_magnitude / magnitude - 1))
    return (
        f"{len(scenes)} {label} took a median of {np.median(times_s):.2f} s, and missed the magnitude by at most "
        f"{max(misses):.1%}"
    )
