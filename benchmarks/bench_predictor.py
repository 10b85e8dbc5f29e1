"""How well the shipped fits predict people's times for scenes that they have not seen.

A scene's time is the mean log time of its two mirror images, whose agreement gives the ceiling. Regions are those that
flickerlab finds. All that a fit estimates stays inside its folds. Equation 5 has a constant for experience.

`predict`'s interval for the median allows for another study's level, which these scenes do not need, and not for their
sampling noise. The second figure for coverage swaps the two. A weaker change is a removal faded within its region.
"""

import numpy as np
from scipy.stats import norm, spearmanr

from flickerlab.analysis.statistics.regressors import equation_5
from flickerlab.controller.study.predicting import GAZE_PX_PER_DEG
from flickerlab.controller.study.search_times import search_times
from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.difficulty import PairInfo, prior
from flickerlab.model.features import compute_features
from flickerlab.model.ma import ma_regression, ma_terms
from flickerlab.model.predictor.measures import LAYERS, measure_appearance
from flickerlab.model.predictor.shipped import Predictor, shipped_file
from flickerlab.model.predictor.training import train
from flickerlab.model.vision import Network, find_weights
from flickerlab.stimuli.reading.pictures import read_picture

from .timed_pairs import CACHE, FOLDS, folds, info_of, sampling_sd, stimuli, timed_pairs, times_s
from .tools import table

TITLE = "Predicting people's times"

REPEATS = 10
STRENGTHS = 0.25, 0.5, 0.75, 1
FADED_EVERY = 4


def _pictures(stimulus):
    return read_picture(stimulus.pair.original), read_picture(stimulus.pair.changed)


def _held_out(predict) -> np.ndarray:
    """Repeats × scenes × whatever `predict(taught, tested)` gives for each tested scene."""
    repeats = []
    for seed in range(REPEATS):
        order = np.concatenate([tested for _, tested in folds(seed)])
        repeats.append(np.concatenate([predict(*fold) for fold in folds(seed)])[np.argsort(order)])
    return np.array(repeats)


def _ours(vision: bool) -> np.ndarray:
    """The log of `predicted_s`, `median_low_s` and `median_high_s`, and the SD without the level's doubt."""

    def predict(taught, tested):
        predictor = train([timed_pairs()[at] for at in taught], vision=vision)
        fit, infos = predictor.fit, [info_of(predictor, at) for at in tested]
        ends = np.log([(each.predicted_s, each.median_low_s, each.median_high_s) for each in fit.predict(infos)])
        return np.column_stack([ends, np.sqrt(fit.from_features(infos)[1] - fit.level_sd**2)])

    return _held_out(predict)


def _spearman(predicted: np.ndarray, actual: np.ndarray) -> str:
    """The mean over repeats, with a bootstrap interval over scenes."""
    predicted, generator = np.atleast_2d(predicted), np.random.default_rng(0)
    mean = float(np.mean([spearmanr(each, actual)[0] for each in predicted]))
    draws = generator.integers(len(actual), size=(2000, len(actual)))
    resampled = [spearmanr(predicted[n % len(predicted), at], actual[at])[0] for n, at in enumerate(draws)]
    return "{:.2f} ({:.2f} to {:.2f})".format(mean, *np.quantile(resampled, [0.025, 0.975]))


def _baselines(time_s: np.ndarray) -> dict[str, np.ndarray]:
    features = [each.features for each in stimuli()]
    paper = np.array([(each.change_magnitude, each.salience_imbalance, 1) for each in features])
    ma = np.array([list(ma_terms(*_pictures(each), each.region).values()) for each in stimuli()])
    search_s = search_times(stimuli(), age=None, px_per_deg=GAZE_PX_PER_DEG, image_ms=800, blank_ms=80, cache=CACHE)

    def fitted(regression, rows):
        return _held_out(lambda taught, tested: regression(rows[taught], time_s[taught], rows[tested]))

    return {
        "the paper's equation 5": fitted(equation_5, paper),
        "Hou et al., not fitted": -paper[:, 1],
        "Ma et al., our reading": fitted(ma_regression, ma),
        "the prior, not fitted": prior().from_features([PairInfo("", each) for each in features])[0],
        "gaze search, not fitted": np.array([search_s[each.fingerprint] for each in stimuli()]),
    }


def _harder_when_stronger() -> str:
    predictor, space = Predictor.read(shipped_file("vision")), load_colour_space()
    network, steps = Network(find_weights(), LAYERS), []
    for stimulus in stimuli()[::FADED_EVERY]:
        (original, changed), region, infos = _pictures(stimulus), stimulus.region, []
        for strength in STRENGTHS:
            faded = np.rint(original + strength * (changed - original.astype(np.float32))).astype(np.uint8)
            measures = predictor.measures(measure_appearance(original, faded, region, network))
            infos.append(PairInfo("", compute_features(original, faded, region, space), measures=measures))
        steps += np.diff(predictor.fit.from_features(infos)[0]).tolist()
    return f"{sum(step > 0 for step in steps)} of {len(steps)}"


def run() -> str:
    log_times = np.log(times_s())
    actual, rows, coverage = log_times.mean(axis=1), [], []
    for name, vision in (("`vision`", True), ("`measures`", False)):
        mean, low, high, sd = _ours(vision).transpose(2, 0, 1)
        explained = 1 - np.mean((mean - actual) ** 2) / actual.var()
        rows.append((name, f"{_spearman(mean, actual)}; {explained:.0%} of the variance"))
        covered = np.mean((low < actual) & (actual < high))
        own = np.mean(np.abs(mean - actual) < norm.ppf(0.95) * np.hypot(sd, sampling_sd()))
        coverage.append(f"{covered:.1%} ({own:.1%}) for {name}")
    rows += [(name, _spearman(each, actual)) for name, each in _baselines(np.exp(actual)).items()]
    agreement = np.corrcoef(log_times.T)[0, 1]
    ceiling = (2 * agreement / (1 + agreement)) ** 0.5
    return f"""People's mean log times for {len(actual)} removals from indoor photographs (the CB Database), predicted
from the pictures alone. A perfect model could expect about {ceiling:.2f}. Fits are cross-validated by scene in {FOLDS}
folds, {REPEATS} times over. **Our two figures are optimistic, as their measures were chosen on these same scenes.**

{table(["model", "Spearman (95% interval)"], rows)}

The 90% intervals cover {" and ".join(coverage)}; in brackets, with these people's level known and their sampling
noise allowed for. A stronger version of a change was predicted harder in {_harder_when_stronger()} steps.
"""
