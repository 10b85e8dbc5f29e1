"""The default saccadic model: one draw from saliency × viewing bias × turn × memory, with fitted weights.

It differs from the paper's in that the bias is a density over places, so no selection rule need undo long saccades;
a saccade depends on the last one; and memory may attract as well as inhibit.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from .biases import ViewingBiases
from .field import Field, bias_by_offset
from .fixations import direction_bin
from .resampling import Floats, Integers
from .weights import SaccadeWeights

LENGTH_EDGES_DEG = (1, 2, 3.5, 6, 10, 16)
LAST_LENGTH_EDGES_DEG = (2.5, 7)
SECTORS = 24
TURN_CLASSES = np.array([0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7])  # by sectors turned; finest ahead and straight back
TURNS_SHAPE = (len(LAST_LENGTH_EDGES_DEG) + 1, len(LENGTH_EDGES_DEG) + 1, int(TURN_CLASSES.max()) + 1)
TRACE_SIGMAS_DEG = (1.0, 4.0)
REMEMBERED = 7  # fixations before the present one


class FittedModel:
    """A `history` is an array of observers × fixations so far × (x, y)."""

    def __init__(self, field: Field, saliency: ArrayLike, biases: ViewingBiases, weights: SaccadeWeights) -> None:
        self._field = field
        self._saliency = field.saliency(saliency) ** weights.saliency_power
        self._bias = bias_by_offset(field, biases, per_area=True)
        self._turns = np.exp(np.array(weights.turns, np.float32))
        self._traces = np.array(weights.traces)

    def weights(self, history: Floats) -> Floats:
        """Proportional to each observer's chance of looking at each place next."""
        field = self._field
        weights: Floats = field.seen_from(self._bias, history[:, -1])
        weights *= self._saliency
        if history.shape[1] > 1:
            weights *= by_turn(field, history, self._turns)
            earlier = remembered(history)
            memory = sum(
                field.traces(earlier, heights[: earlier.shape[1]], sigma)
                for sigma, heights in zip(TRACE_SIGMAS_DEG, self._traces, strict=True)
            )
            weights *= np.exp(memory)
        return weights

    def step(self, history: Floats, rng: np.random.Generator) -> Floats:
        return self._field.draw(self.weights(history), 1, rng)[:, 0]


def remembered(history: Floats) -> Floats:
    """The fixations before the present one, latest first."""
    return history[:, -2::-1][:, :REMEMBERED]


def by_turn(field: Field, history: Floats, table: Floats) -> Floats:
    """For each observer and place, the entry of a table of `TURNS_SHAPE` for the saccade that goes there."""
    amplitude, direction = field.saccade(history[:, -2], history[:, -1])
    turned = (np.arange(SECTORS) - direction_bin(direction, SECTORS)[:, None]) % SECTORS
    turn = TURN_CLASSES[np.minimum(turned, SECTORS - turned)]
    last = np.digitize(amplitude, LAST_LENGTH_EDGES_DEG)
    own = table[last[:, None, None], np.arange(TURNS_SHAPE[1])[:, None], turn[:, None]]
    entries = field.seen_from(_length_and_sector(field), history[:, -1])
    entries += own[0].size * np.arange(len(own))[:, None, None]
    return np.asarray(own.take(entries))


@lru_cache(maxsize=16)
def _length_and_sector(field: Field) -> Integers:
    amplitude, direction = field.offsets()
    return np.asarray(np.digitize(amplitude, LENGTH_EDGES_DEG) * SECTORS + direction_bin(direction, SECTORS))
