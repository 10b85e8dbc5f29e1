"""The saccadic model of Le Meur, Coutrot, Liu, Le Roch, Helo and Rama (2017), as we read its text."""

import numpy as np
from numpy.typing import ArrayLike

from .biases import ViewingBiases
from .field import FLOOR, Field, bias_at, bias_by_offset
from .resampling import Floats

RECOVERY_FIXATIONS = 8  # the paper's T
INHIBITION_SIGMA_DEG = 1.0  # the paper gives no shape; ours is a Gaussian of the fovea's size that fades linearly


class LeMeurModel:
    """A `history` is an array of observers × fixations so far × (x, y)."""

    def __init__(self, field: Field, saliency: ArrayLike, biases: ViewingBiases, candidates: int) -> None:
        self._field = field
        self._saliency = field.saliency(saliency)
        self._biases = biases
        self._bias = bias_by_offset(field, biases, per_area=False)
        self._candidates = candidates

    def memory(self, history: Floats) -> Floats:
        """0 at the present fixation, and 1 again where the last was T fixations ago."""
        latest_first = history[:, ::-1][:, :RECOVERY_FIXATIONS]
        depths = 1 - np.arange(latest_first.shape[1]) / RECOVERY_FIXATIONS
        return np.asarray(np.maximum(1 - self._field.traces(latest_first, depths, INHIBITION_SIGMA_DEG), FLOOR))

    def weights(self, history: Floats) -> Floats:
        """Equation 1: saliency × viewing bias × memory."""
        weights: Floats = self._field.seen_from(self._bias, history[:, -1])
        weights *= self._saliency
        weights *= self.memory(history)
        return weights

    def select(self, here: Floats, candidates: Floats) -> Floats:
        """Equation 3: of each observer's candidates, the one with the highest saliency × viewing bias / distance."""
        amplitude, direction = self._field.saccade(here[:, None], candidates)
        bias = bias_at(self._biases, self._field.grid_cell(here)[:, None], amplitude, direction)
        merit = self._saliency[self._field.cells(candidates)] * bias / np.maximum(amplitude, FLOOR)
        return np.asarray(candidates[np.arange(len(here)), merit.argmax(axis=1)])

    def step(self, history: Floats, rng: np.random.Generator) -> Floats:
        return self.select(history[:, -1], self._field.draw(self.weights(history), self._candidates, rng))
