"""Fitting the default model's weights to people's fixations, by penalised maximum likelihood."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .biases import ViewingBiases
from .field import CELL_DEG, Field, bias_by_offset
from .fitted import REMEMBERED, TRACE_SIGMAS_DEG, TURNS_SHAPE, by_turn, remembered
from .fixations import Fixations, nearest_cell
from .resampling import Floats
from .weights import SaccadeWeights

ALTERNATIVES = 100
CUE_PRIOR_SD = 0.3
SACCADE_PRIOR_SD = 0.4


def fit_cues(cues: Sequence[Floats], fixations: Sequence[Fixations]) -> Floats:
    """The weights under which exp(Σ weight × cue) best predicts the fixations, on pictures of one shape."""
    counts = np.zeros((len(cues), *cues[0].shape[1:]))
    for count, looks in zip(counts, fixations, strict=True):
        rows, columns = count.shape
        np.add.at(count, (nearest_cell(looks.y, looks.height, rows), nearest_cell(looks.x, looks.width, columns)), 1)
    design = np.moveaxis(np.array(cues, float), 1, -1).reshape(counts.size, -1)
    return _fit_choices(design, counts.reshape(len(cues), -1), CUE_PRIOR_SD)


def fit_saccades(
    px_per_deg: float,
    maps: Sequence[Floats],
    fixations: Sequence[Fixations],
    biases: ViewingBiases,
    cell_deg: float = CELL_DEG,
) -> SaccadeWeights:
    """Each real saccade is set against alternatives drawn from saliency × bias; the weights say what that lacks."""
    from scipy import sparse

    rng = np.random.default_rng(0)
    parts = [
        _choices(field, field.saliency(values), biases, paths, rng)
        for values, looks in zip(maps, fixations, strict=True)
        for field in [Field(int(looks.width[0]), int(looks.height[0]), px_per_deg, cell_deg)]
        for paths in _beginnings(looks)
    ]
    numbers = np.concatenate(parts)
    # A turn's weight is a sum of ever finer terms, so that rare combinations borrow from common ones.
    last, length, turn = np.indices(TURNS_SHAPE).reshape(3, -1)
    levels = (length, last * TURNS_SHAPE[1] + length, length * TURNS_SHAPE[2] + turn, np.arange(len(turn)))
    terms = sparse.csr_array(np.hstack([np.eye(level.max() + 1)[level] for level in levels]))
    design = sparse.hstack([sparse.csr_array(numbers[:, 1:]), terms[numbers[:, 0].astype(int)]], format="csr")
    chosen = np.zeros((len(numbers) // (1 + ALTERNATIVES), 1 + ALTERNATIVES))
    chosen[:, 0] = 1
    power, traces, turns = np.split(_fit_choices(design, chosen, SACCADE_PRIOR_SD), [1, numbers.shape[1] - 1])
    return SaccadeWeights(
        saliency_power=round(1 + float(power[0]), 3),
        turns=(terms @ turns).reshape(TURNS_SHAPE).round(3).tolist(),
        traces=traces.reshape(-1, REMEMBERED).round(3).tolist(),
    )


def _beginnings(looks: Fixations) -> list[Floats]:
    """For each length from three up, the beginnings of that length of all unbroken runs of fixations."""
    runs = np.split(np.column_stack([looks.x, looks.y]), np.flatnonzero(~looks.follows()) + 1)
    lengths = range(3, max(map(len, runs)) + 1)
    return [np.array([run[:length] for run in runs if len(run) >= length]) for length in lengths]


def _choices(field: Field, saliency: Floats, biases: ViewingBiases, paths: Floats, rng: np.random.Generator) -> Floats:
    """For each path's last fixation and then its alternatives, a row of: turn, log saliency, traces."""
    history = paths[:, :-1]
    proposal = field.seen_from(bias_by_offset(field, biases, per_area=True), history[:, -1]) * saliency
    cells = field.cells(np.concatenate([paths[:, -1:], field.draw(proposal, ALTERNATIVES, rng)], axis=1))
    places = np.arange(len(paths))[:, None], *cells
    turns = by_turn(field, history, np.arange(np.prod(TURNS_SHAPE), dtype=float).reshape(TURNS_SHAPE))
    earlier = remembered(history)
    traces = [
        field.traces(earlier, one_lag[: earlier.shape[1]], sigma)[places]
        for sigma in TRACE_SIGMAS_DEG
        for one_lag in np.eye(REMEMBERED)
    ]
    return np.stack([turns[places], np.log(saliency[cells]), *traces], axis=-1).reshape(places[1].size, -1)


def _fit_choices(design: Any, counts: Floats, prior_sd: float) -> Floats:
    """A conditional logit. `counts` is situations × options, and `design`, dense or sparse, has a row for each."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax((design @ weights).reshape(counts.shape), axis=1)
        surplus = np.exp(logs) * counts.sum(axis=1, keepdims=True) - counts
        penalty = weights / prior_sd**2
        return float(weights @ penalty / 2 - np.vdot(counts, logs)), design.T @ surplus.ravel() + penalty

    return np.asarray(minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", tol=1e-7).x)
