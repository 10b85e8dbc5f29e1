"""Fitting a predictor to scenes' mean times, by Bayesian linear regression.

log time = level + slopes × a few measures + weights × embedding + residual + sampling noise. The weights have one prior
SD, which makes their part a Gaussian process. That SD and the residual's are averaged over by their evidence, so
nothing is tuned, and cross-validating `train` is nested.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from msgspec.structs import replace

from ..difficulty import PairInfo, prior, terms
from ..difficulty.learning import NEW_STUDY_SD
from ..difficulty.normal import Floats
from ..features import Features
from .measures import Appearance, unit
from .shipped import Predictor, Readout

# The prior mean and SD of each slope: per unit of a built-in term, and per standard deviation of a measure.
SLOPES = {
    "change_magnitude": (-0.1, 0.05),
    "salience_imbalance": (-0.05, 0.04),
    "area": (-0.05, 0.04),
    "eccentricity": (0, 0.02),
    "clutter": (0, 0.02),
    "faintness": (0.2, 0.1),
    "local_clutter": (0.05, 0.05),
    "distinctness": (-0.05, 0.05),
    "lowness": (0, 0.05),
    "oddness": (-0.05, 0.1),
}
# Judgements, as the same: how far a study may rescale the embedding's part, and shift pairs of kinds never met.
CONTEXT, UNFAMILIAR_SHIFT = (1, 0.25), (0, 0.35)
_EMBEDDING_SDS, _RESIDUAL_SDS = np.linspace(0.1, 0.7, 7), np.linspace(0.05, 0.55, 6)
_LIKENESS_MARGIN = 0.75  # of the least typical training scene's


@dataclass(frozen=True)
class TimedPair:
    """`log_times` has two or more independent means of the scene's time, whose scatter gives the sampling noise."""

    features: Features
    appearance: Appearance
    log_times: Sequence[float]


def train(pairs: Sequence[TimedPair], *, vision: bool, credit: str = "") -> Predictor:
    log_times = np.array([pair.log_times for pair in pairs])
    target, noise = log_times.mean(axis=1), sampling_variance(log_times)
    extras = {"faintness": (0.0, 1.0)}
    for name in ("local_clutter", "distinctness", "lowness", *["oddness"] * vision):
        values = [pair.appearance.measures[name] for pair in pairs]
        extras[name] = round(float(np.mean(values)), 5), round(float(np.std(values)), 5)
    infos = [PairInfo("", pair.features, measures=pair.appearance.measures) for pair in pairs]
    rows = terms.pair_rows(infos, extras)
    start = SLOPES | {"level": (terms.LEVEL.prior_mean, 3.0)}
    start |= {term.name: (term.prior_mean, term.prior_sd) for term in terms.CONTEXT_TERMS}
    mean, sd = np.transpose([start[name] for name in (*(term.name for term in terms.TERMS), *extras)])
    embeddings = np.array([pair.appearance.embedding if vision else [[0]] for pair in pairs], np.float32)
    centre = embeddings.mean(axis=0)
    # The object, its place and the scene count alike.
    scale = np.sqrt(np.square(embeddings - centre).sum(axis=2).mean(axis=0) * len(centre))[:, None] if vision else 1
    inputs = ((embeddings - centre) / scale).reshape(len(pairs), -1).astype(float)

    slopes, covariance, weights, left_out = _regress(rows * sd, inputs, target - rows @ mean, noise)
    mean, covariance = mean + slopes * sd, covariance * np.outer(sd, sd)
    # What the slopes' own doubt does not account for, of the errors on scenes left out one at a time. That is a small
    # difference of two estimates, and intervals cover too little unless its standard error is added.
    squared, doubt = np.mean(left_out**2), ((rows @ covariance) * rows).sum(axis=1).mean()
    error = np.hypot(squared, noise) * np.sqrt(2 / len(pairs))
    pair_sd = float(np.sqrt(max(squared - noise - doubt, 0) + error))
    covariance[0, 0] += NEW_STUDY_SD**2

    judged, readout = {terms.UNFAMILIAR: UNFAMILIAR_SHIFT}, None
    if vision:
        judged["context"] = CONTEXT
        scenes = embeddings[:, -1]
        likeness = (unit(scenes) * unit(scenes.sum(axis=0) - scenes)).sum(axis=1)
        weights = weights.reshape(centre.shape) / scale
        readout = Readout(_rounded(centre), _rounded(weights), round(_LIKENESS_MARGIN * float(likeness.min()), 3))
    judged_mean, judged_sd = np.transpose(list(judged.values()))
    covariance = np.pad(covariance, (0, len(judged))) + np.diag(np.pad(judged_sd**2, (len(mean), 0)))
    basis = "a vision model" if vision else "the built-in measures, without a vision model"
    fit = replace(
        prior(),
        origin=f"the shipped fit to people's times for {len(pairs)} photographs, on {basis}",
        pair_sd=round(pair_sd, 3),
        unfamiliar_ratio=round(max(prior().pair_sd / pair_sd, 1.25), 3),
        level_sd=NEW_STUDY_SD,
        coefficients=_rounded(np.append(mean, judged_mean)),
        covariance=tuple(map(tuple, ((covariance + covariance.T) / 2).round(9).tolist())),
        extras=extras | dict.fromkeys(judged, (0.0, 1.0)),
    )
    return Predictor(credit=credit, fit=fit, readout=readout)


def sampling_variance(log_times: Floats) -> float:
    """Of a scene's mean over its columns, less any shift of a whole column."""
    return float((log_times - log_times.mean(axis=0)).var(axis=1, ddof=1).mean() / log_times.shape[1])


def _regress(rows: Floats, inputs: Floats, target: Floats, noise: float) -> tuple[Floats, Floats, Floats, Floats]:
    """The slopes of `rows` (prior: standard normal) and their covariance, the weights, and the leave-one-out errors."""
    linear, similar, identity = rows @ rows.T, inputs @ inputs.T, np.eye(len(target))
    grid = np.array(list(product(_EMBEDDING_SDS**2, _RESIDUAL_SDS**2 + noise)))
    covariances = np.array([linear + share * similar + rest * identity for share, rest in grid])
    inverses = np.linalg.inv(covariances)
    duals = inverses @ target
    log_evidence = -(duals @ target + np.linalg.slogdet(covariances)[1]) / 2
    chances = np.exp(log_evidence - log_evidence.max())
    chances /= chances.sum()
    slopes = duals @ rows
    covariance = np.eye(rows.shape[1]) - rows.T @ np.tensordot(chances, inverses, 1) @ rows
    covariance += np.cov(slopes.T, aweights=chances, ddof=0)
    left_out = chances @ (duals / inverses.diagonal(axis1=1, axis2=2))
    return chances @ slopes, covariance, (chances * grid[:, 0]) @ duals @ inputs, left_out


def _rounded(values: Floats | np.ndarray) -> tuple[float, ...]:
    return tuple(values.astype(float).ravel().round(5).tolist())
