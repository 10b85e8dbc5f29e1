"""The same models written the obvious way, one map and one observer at a time, to check ours against."""

from functools import cache

import numpy as np
from scipy import ndimage, signal
from skimage.transform import resize

from flickerlab.model.gaze import gbvs, lemeur, rare
from flickerlab.model.gaze.biases import AMPLITUDE_BINS, AMPLITUDE_STEP_DEG, DIRECTION_BINS, DIRECTION_STEP_DEG
from flickerlab.model.gaze.resampling import fitted_shape


def _unit(values):
    return (values - values.min()) / max(np.ptp(values), 1e-12)


def _filtered(plane, kernel):
    return signal.fftconvolve(np.pad(plane, len(kernel) // 2, mode="symmetric"), kernel, mode="valid")


def markov_equilibrium(feature):
    """Runs the chain, as the GBVS paper describes it."""
    weights = np.abs(feature.ravel()[:, None] - feature.ravel()) * _nearness(feature.shape) + 1e-12
    transitions = weights / weights.sum(axis=0)
    state = np.full(feature.size, 1 / feature.size)
    for _ in range(1000):
        state, before = transitions @ state, state
        if np.abs(state - before).max() < 1e-5:
            break
    return state.reshape(feature.shape)


@cache
def _nearness(shape):
    places = np.argwhere(np.ones(shape))
    return np.exp(
        -((places[:, None] - places) ** 2).sum(axis=2) / (2 * (gbvs.REACH_OF_GRID_SIDE * np.mean(shape)) ** 2)
    )


def _rarity(values):
    total, level = np.zeros(values.shape), values
    for _ in range(rare.RARITY_LEVELS):
        counts, edges = np.histogram(level, rare.BINS)
        total += resize(-np.log(counts[np.digitize(level, edges[1:-1])] / level.size), values.shape, order=3)
        level = resize(level, (np.array(level.shape) + 1) // 2, order=3)
    return _unit(total)


def _efficiency(values):
    return (values.max() - values.mean()) ** 2


def _selected(maps):
    weighted = [((rank + 1) / len(maps), each) for rank, each in enumerate(sorted(maps, key=_efficiency))]
    return _unit(sum(weight * each for weight, each in weighted if weight >= rare.FUSION_THRESHOLD))


def plain_rare(pixels):
    small = resize(pixels, fitted_shape(pixels.shape, rare.WORKING_SIDE))
    centred = small - small.mean(axis=(0, 1))
    axes = np.linalg.eigh(np.cov(centred.reshape(-1, 3).T))[1]
    shape = (np.array(small.shape[:2]) + 1) // 2
    channels = []
    for plane in np.moveaxis(centred @ axes, 2, 0):
        colour, texture = _rarity(resize(plane, shape, order=3)), np.zeros(shape)
        for _ in range(rare.GABOR_SCALES):
            half = (np.array(plane.shape) + 1) // 2
            energies = [resize(np.abs(_filtered(plane, kernel)), half, order=3) for kernel in rare.GABORS.kernels()]
            texture += resize(_selected([_rarity(energy) for energy in energies]), shape, order=3)
            plane = resize(plane, half, order=3)
        channels.append(_unit(sum(_efficiency(each) * each for each in (colour, _unit(texture)))))
    return _unit(resize(ndimage.gaussian_filter(_selected(channels), rare.BLUR_CELLS), pixels.shape[:2], order=3))


def plain_scanpaths(saliency, field, biases, *, count=20, fixations=15, candidates=4, seed=0):
    """The paper's model on the field's cells."""
    rng = np.random.default_rng(seed)
    saliency = resize(saliency, field.shape).ravel()
    places = (np.argwhere(np.ones(field.shape))[:, ::-1] + 0.5) * field.cell_px - 0.5
    scanpaths = []
    for _ in range(count):
        path = [places[rng.integers(len(places))]]
        while len(path) < fixations:
            right, down = ((places - path[-1]) / field.px_per_deg).T
            amplitude, direction = np.hypot(right, down), np.degrees(np.arctan2(-down, right))
            table = biases.cells[3 * int(3 * path[-1][1] / field.height) + int(3 * path[-1][0] / field.width)]
            bias = table[
                np.minimum(amplitude / AMPLITUDE_STEP_DEG, AMPLITUDE_BINS - 1).astype(int),
                np.round(direction / DIRECTION_STEP_DEG).astype(int) % DIRECTION_BINS,
            ]
            memory = np.ones(len(places))
            for ago, point in enumerate(path[::-1][: lemeur.RECOVERY_FIXATIONS]):
                squared = ((places - point) ** 2).sum(axis=1) / (lemeur.INHIBITION_SIGMA_DEG * field.px_per_deg) ** 2
                memory -= (1 - ago / lemeur.RECOVERY_FIXATIONS) * np.exp(-squared / 2)
            chances = saliency * bias * np.maximum(memory, 0)
            drawn = rng.choice(len(places), candidates, p=chances / chances.sum())
            path.append(places[drawn[np.argmax(saliency[drawn] * bias[drawn] / amplitude[drawn])]])
        scanpaths.append(path)
    return np.array(scanpaths)
