"""Pairs and trials drawn straight from the detection-time model, with no scheduler in between."""

from dataclasses import replace

import numpy as np

from flickerlab.model.difficulty import Observation, PairInfo
from flickerlab.model.features import Features


def pair(key, magnitude=8.0, **extra):
    return PairInfo(key, Features(magnitude, 0.02, 100, (5.0, 5.0), 0.01, 0.45, 0.08), extra)


def made_up(seed=0, *, pairs=40, people=30, each=None, slope=-0.4, pair_sd=0.6, timeout_s=60, age=None, position=0):
    """(pairs, observations, true log difficulties, true speeds). `age` maps an age from 8 to 70 to log time."""
    generator = np.random.default_rng(seed)
    doublings = generator.standard_normal(pairs)
    infos = [pair(f"{seed}-{index}", 8 * 2**value) for index, value in enumerate(doublings.tolist())]
    difficulty = np.log(18) + slope * doublings + pair_sd * generator.standard_normal(pairs)
    observations, speeds = [], {}
    for name in (f"person-{number}" for number in range(people)):
        years = int(generator.integers(8, 71)) if age else None
        speeds[name] = 0.45 * generator.standard_normal() + (age(years) if age else 0)
        for place, index in enumerate(generator.permutation(pairs)[:each], 1):
            time_s = np.exp(difficulty[index] + speeds[name] + position * np.log2(place) + generator.normal(0, 0.7))
            ending = float(min(time_s, timeout_s)), bool(time_s < timeout_s)
            observations.append(Observation(name, infos[index].key, place, years, *ending))
    return infos, observations, difficulty, speeds


def of_scenes(seed, *, scenes=12, versions=3, people=45, slope=0.0, scene_sd=0.6):
    """(pairs, observations) where a scene's pairs are alike, in their features and beyond. Each person sees one."""
    generator = np.random.default_rng(seed)
    doublings = generator.standard_normal((scenes, 1)) + generator.normal(0, 0.2, (scenes, versions))
    difficulty = 2.5 + slope * doublings + generator.normal(0, scene_sd, (scenes, 1))
    difficulty += generator.normal(0, 0.2, difficulty.shape)
    infos = {at: replace(pair(str(at), 8 * 2**value), scene=str(at[0])) for at, value in np.ndenumerate(doublings)}
    observations = []
    for person in range(people):
        speed = generator.normal(0, 0.45)
        for place, scene in enumerate(generator.permutation(scenes).tolist(), 1):
            at = scene, int(generator.integers(versions))
            time_s = float(np.exp(difficulty[at] + speed + generator.normal(0, 0.7)))
            observations.append(Observation(str(person), infos[at].key, place, None, min(time_s, 60), time_s < 60))
    return list(infos.values()), observations
