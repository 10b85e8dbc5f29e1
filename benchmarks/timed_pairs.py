"""The CB Database's scenes, with people's times and what a predictor that never saw each scene expects of it."""

import csv
import dataclasses
import hashlib
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from benchmarks.tools import OUTSIDE_DATA
from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.difficulty import Fit, PairInfo, terms
from flickerlab.model.predictor import measures
from flickerlab.model.predictor.shipped import Predictor
from flickerlab.model.predictor.training import TimedPair, sampling_variance, train
from flickerlab.model.vision import Network, find_weights
from flickerlab.progress import silent
from flickerlab.stimuli.cache import open_cache
from flickerlab.stimuli.reading.measuring import Stimulus, measure_pairs
from flickerlab.stimuli.reading.pairs import read_pairs
from flickerlab.stimuli.reading.pictures import read_picture
from flickerlab.stimuli.threads import in_threads

TABLE = OUTSIDE_DATA / "timed-pairs" / "pairs.csv"
CACHE = Path(tempfile.gettempdir()) / "flickerlab-timed-pairs"
FOLDS = 11


@dataclass(frozen=True)
class TimedScene:
    """`times_s` are people's means for the pair and its mirror image. `log_sd` is the doubt of the scene's true log
    time about `log_mean`, without the sampling noise of `times_s` or the doubt of another study's level."""

    name: str
    times_s: tuple[float, float]
    log_mean: float
    log_sd: float
    info: PairInfo

    @property
    def log_time(self) -> float:
        return float(np.log(self.times_s).mean())


@cache
def stimuli() -> list[Stimulus]:
    """From the pictures alone, with the regions that flickerlab finds."""
    found, problems = measure_pairs(read_pairs(TABLE), space=load_colour_space(), cache=CACHE)
    assert not any(problem.fatal for problem in problems), problems
    return found


@cache
def times_s() -> list[tuple[float, float]]:
    with TABLE.open(encoding="cp1252") as file:
        return [(float(row["time_s"]), float(row["mirrored_time_s"])) for row in csv.DictReader(file)]


@cache
def timed_pairs() -> list[TimedPair]:
    code = Path(measures.__file__).read_bytes()
    keys = [hashlib.sha256(code + each.fingerprint.encode() + each.packed_region).hexdigest() for each in stimuli()]
    with open_cache(CACHE) as store:
        if missing := {key: each for key, each in zip(keys, stimuli(), strict=True) if not store.get(key)}:
            network = Network(find_weights(), measures.LAYERS)

            def measure(each: Stimulus) -> measures.Appearance:
                pictures = map(read_picture, (each.pair.original, each.pair.changed))
                return measures.measure_appearance(*pictures, each.region, network)

            for key, got in zip(missing, in_threads(measure, list(missing.values()), silent, ""), strict=True):
                store.put(key, msgspec.msgpack.encode((got.measures, got.embedding.tobytes())))
        stored = [msgspec.msgpack.decode(store.get(key)) for key in keys]
    return [
        TimedPair(
            each.features, measures.Appearance(values, np.frombuffer(raw, np.float16).reshape(3, -1)), np.log(times)
        )
        for each, (values, raw), times in zip(stimuli(), stored, times_s(), strict=True)
    ]


def sampling_sd() -> float:
    """Of a scene's `log_time`, from how its two mirror images differ."""
    return sampling_variance(np.log(times_s())) ** 0.5


def folds(seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The scenes to train on and to test. A row of the table holds both mirror images, so they stay together."""
    order = np.random.default_rng(seed).permutation(len(times_s()))
    return [(np.setdiff1d(order, tested), tested) for tested in np.array_split(order, FOLDS)]


def info_of(predictor: Predictor, at: int) -> PairInfo:
    stimulus, appearance = stimuli()[at], timed_pairs()[at].appearance
    embedding = appearance.embedding if predictor.readout else None
    measured = predictor.measures(appearance)
    return PairInfo(stimulus.pair.name, stimulus.features, {}, stimulus.scene, measured, embedding)


@cache
def held_out_scenes(*, vision: bool = True, seed: int = 0) -> list[TimedScene]:
    """Each scene as predicted by a fit to the other folds."""
    pairs, scenes = timed_pairs(), {}
    for taught, tested in folds(seed):
        predictor = train([pairs[at] for at in taught], vision=vision)
        infos = [info_of(predictor, at) for at in tested]
        for at, info, mean, variance in zip(tested, infos, *predictor.fit.from_features(infos), strict=True):
            sd = float(variance - predictor.fit.level_sd**2) ** 0.5
            scenes[at] = TimedScene(info.key, times_s()[at], float(mean), sd, info)
    return [scenes[at] for at in range(len(pairs))]


def held_out_fit(*, vision: bool = True, seed: int = 0) -> tuple[Fit, list[PairInfo]]:
    """A fit and pairs that give a `Scheduler` the held-out predictions, and that `refit` can start from.

    The fit has the spreads and the doubts of the shipped one. Its slopes are 0, since they have seen every scene, and
    each pair's prediction is a measure of its own. Keys are the scenes' names.
    """
    scenes, whole = held_out_scenes(vision=vision, seed=seed), train(timed_pairs(), vision=vision).fit
    level = float(np.mean([scene.log_mean for scene in scenes]))
    coefficients = np.zeros(len(whole.coefficients) + 1)
    coefficients[[0, -1]] = level, 1
    coefficients[terms.CONTEXT] = whole.coefficients[terms.CONTEXT]
    covariance = np.pad(whole.covariance, (0, 1))
    covariance[-1, -1] = 1e-6
    fit = replace(
        whole,
        origin="cross-validated predictions of people's times",
        coefficients=tuple(coefficients.tolist()),
        covariance=tuple(map(tuple, covariance.tolist())),
        extras=whole.extras | {"held_out": (0.0, 1.0)},
    )
    return fit, [
        dataclasses.replace(each.info, measures={**each.info.measures, "held_out": each.log_mean - level})
        for each in scenes
    ]
