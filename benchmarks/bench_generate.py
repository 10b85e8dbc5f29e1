"""How fast sets are made, how balanced they are, and how exact a recolouring is."""

import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import psutil
from joblib import cpu_count

from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.generating import generate_pairs, pairs_from_scenes
from flickerlab.stimuli.making.colour_step import TOLERANCE
from flickerlab.stimuli.reading.balance import CONFOUNDED_R, balance_of
from flickerlab.stimuli.reading.measuring import measure_pair, measure_pairs
from flickerlab.stimuli.reading.pairs import Pair
from flickerlab.stimuli.recolour import Wish, recolour_scene

from .tools import OUTSIDE_DATA, table, verdict

TITLE = "Making stimuli"

COUNT = 100
TARGET_S = 60
MAGNITUDES = (1.2, 7, 22)


def run() -> str:
    space, seed = load_colour_space(), time.time_ns() % 1000
    scenes = sorted((OUTSIDE_DATA / "scenes").glob("*.svg"))
    photos = sorted((OUTSIDE_DATA / "photo-pairs").glob("*_changed.jpg"))[:9]
    sets = [_set("Drawn, 1280×800", lambda folder: generate_pairs(folder, COUNT, seed=seed, space=space))]
    if scenes:
        sets.append(
            _set("Clip art", lambda folder: pairs_from_scenes(folder, scenes[0].parent, seed=seed, space=space))
        )
    header = [
        "Scenes",
        "Pairs",
        "Time",
        "Peak memory",
        "Magnitudes",
        "Sizes",
        "On the left",
        "Largest correlation",
        "Warnings",
    ]
    parts = [
        f"Sets made and measured on {cpu_count()} cores with seed {seed}, which is new in each run. Memory is the "
        "resident size of all processes together. The correlation is the largest absolute Pearson's r among magnitude, "
        f"log size, eccentricity and clutter, measured on the written files. Targets: {COUNT} pairs in {TARGET_S} s, "
        f"and correlations under {CONFOUNDED_R}.",
        table(header, sets),
    ]
    if scenes and photos:
        parts += [
            f"Single recolourings at magnitudes {', '.join(map(str, MAGNITUDES))} in turn, measured on the written "
            f"files. Target: within {TOLERANCE:.0%}. The clip art is from openclipart and GCompris, and the "
            "photographs from gapJ/change_blindness.",
            table(
                ["Scenes", "Pairs", "Median time", "Worst miss"],
                [_singles("Clip art (SVG)", scenes), _singles("Photographs (JPEG)", photos)],
            ),
        ]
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
    magnitudes = [each.features.change_magnitude for each in stimuli]
    areas = [each.features.area_fraction for each in stimuli]
    return [
        label,
        len(stimuli),
        f"{took_s:.1f} s" + f", {verdict(took_s <= TARGET_S)}" * (len(stimuli) == COUNT),
        f"{max(sizes) / 1e6:.0f} MB",
        f"{min(magnitudes):.2f} to {max(magnitudes):.1f}",
        f"{min(areas):.2%} to {max(areas):.1%}",
        f"{np.mean([x < 0.5 for x, _ in balance.centres]):.0%}",
        f"{worst:.2f}, {verdict(worst < CONFOUNDED_R)}",
        len(problems),
    ]


def _singles(label: str, scenes: Sequence[Path]) -> list[object]:
    space, times_s, misses = load_colour_space(), [], []
    with tempfile.TemporaryDirectory() as name:
        for index, scene in enumerate(scenes):
            magnitude = MAGNITUDES[index % len(MAGNITUDES)]
            started = time.perf_counter()
            made = recolour_scene(scene, Path(name), Wish(magnitude=magnitude), space=space)
            times_s.append(time.perf_counter() - started)
            misses.append(abs(measure_pair(made.original, made.changed, space)[1].change_magnitude / magnitude - 1))
    return [
        label,
        len(scenes),
        f"{np.median(times_s):.2f} s",
        f"{max(misses):.1%}, {verdict(max(misses) <= TOLERANCE)}",
    ]
