"""How well a saliency map predicts fixations.

The two references, pysaliency and the MIT saliency benchmark's code, differ in places. As in pysaliency, a constant map
has a CC and an NSS of 0 (MIT: NaN), SIM only divides by the sum (MIT first subtracts the minimum), and ties in AUC-Judd
count half (MIT adds jitter). KL is MIT's, since pysaliency's default punishes zeros more. AUC-Borji's coarse thresholds
underrate peaked maps such as `learned`.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UserError
from .resampling import Floats, fitted_shape, resize_map
from .saliency import checked_map
from .scanpaths import fixated_pixels
from .transport import transport_cost

EPSILON = float(np.finfo(float).eps)
EMD_CELL_PX = 32
EMD_MAX_CELLS = 40  # on the long side; the cost grows with its sixth power
_BLOCK = 16_384  # pixels; temporaries of this size stay in the processor's cache


class Scores(NamedTuple):
    cc: float
    sim: float
    emd: float
    kl: float
    auc_judd: float
    auc_borji: float
    nss: float


def score_map(saliency: ArrayLike, human: ArrayLike, x: ArrayLike, y: ArrayLike, *, emd_as_mit: bool = False) -> Scores:
    """`human` is the blurred map of the fixations (x, y), which are in pixels from 0."""
    of = Comparison(saliency, human, x, y)
    return Scores(of.cc(), of.sim(), of.emd(as_mit=emd_as_mit), of.kl(), of.auc_judd(), of.auc_borji(), of.nss())


class Comparison:
    """The metrics one by one, for those who need only some. What they have in common is worked out once."""

    def __init__(self, saliency: ArrayLike, human: ArrayLike, x: ArrayLike, y: ArrayLike) -> None:
        self._model, self._human = _Map(saliency), _Map(human)
        height, width = self._shape = self._model.shape
        if self._human.shape != self._shape:
            raise UserError(f"The two maps have the shapes {self._shape} and {self._human.shape}. Make them the same.")
        row, column = fixated_pixels(x, y, width, height)
        self._fixated = self._model.values[row * width + column]

    def cc(self) -> float:
        """Pearson's correlation; 0 if a map is constant."""
        model, human = self._model, self._human
        if not (model.sd and human.sd):
            return 0.0
        products = sum((model.values[at] - model.mean) @ (human.values[at] - human.mean) for at in model.blocks)
        return float(products / model.values.size / model.sd / human.sd)

    def sim(self) -> float:
        return float(sum(np.minimum(self._model.shares(at), self._human.shares(at)).sum() for at in self._model.blocks))

    def kl(self) -> float:
        """The divergence of the map from the human one in nats, with the MIT benchmark's epsilon."""
        total = 0.0
        for at in self._model.blocks:
            human = self._human.shares(at)
            total += float(human @ np.log(EPSILON + human / (self._model.shares(at) + EPSILON)))
        return total

    def nss(self) -> float:
        """0 if the map is constant."""
        return float((self._fixated.mean() - self._model.mean) / self._model.sd) if self._model.sd else 0.0

    def auc_judd(self) -> float:
        """Each fixated value is a threshold."""
        return self._area(np.unique(self._fixated))

    def auc_borji(self) -> float:
        """Thresholds at tenths of the map's range. This is the mean that Borji's random splits estimate."""
        return self._area(self._model.tenths)

    def emd(self, *, as_mit: bool = False) -> float:
        """The earth mover's distance, in units of 32 pixels, between the maps shrunk to cells of about that size.

        The MIT benchmark shrinks the human map by exactly 32 and the other to fit it. `as_mit` does so too, though
        a map then differs from itself unless its sides are multiples of 32.
        """
        natural = -(-self._shape[0] // EMD_CELL_PX), -(-self._shape[1] // EMD_CELL_PX)
        shape = fitted_shape(natural, min(max(natural), EMD_MAX_CELLS))
        model, human = (each.shares(slice(None)).reshape(self._shape) for each in (self._model, self._human))
        if as_mit:
            human = np.pad(human, [(0, -side % EMD_CELL_PX) for side in self._shape], mode="symmetric")
        model, human = (resize_map(each, shape).astype(float) for each in (model, human))
        # Mass that both maps have in a cell need not move, which leaves a quarter of the problem.
        surplus = model / model.sum() - human / human.sum()
        sources, sinks = surplus > EPSILON, surplus < -EPSILON
        if not (sources.any() and sinks.any()):
            return 0.0
        distances = np.linalg.norm(np.argwhere(sources)[:, None] - np.argwhere(sinks), axis=-1)
        moved = surplus[sources].sum()
        cost = transport_cost(surplus[sources] / moved, surplus[sinks] / surplus[sinks].sum(), distances)
        return float(cost * moved * max(natural) / max(shape))

    @cached_property
    def _roc(self) -> tuple[Floats, Floats]:
        """The thresholds of both AUCs, and the share of all pixels that reach each.

        Sorting block by block keeps the cost linear in the pixels.
        """
        model = self._model
        thresholds = np.union1d(self._fixated, model.tenths)
        below = sum(np.searchsorted(np.sort(model.values[at]), thresholds) for at in model.blocks)
        return thresholds, np.asarray(1 - below / model.values.size)

    def _area(self, thresholds: Floats) -> float:
        """Under the ROC curve, with all pixels as the negatives."""
        known, reaching = self._roc
        hits = 1 - np.searchsorted(np.sort(self._fixated), thresholds[::-1]) / len(self._fixated)
        false_alarms = reaching[np.searchsorted(known, thresholds[::-1])]
        return float(np.trapezoid(np.r_[0, hits, 1], np.r_[0, false_alarms, 1]))


class _Map:
    def __init__(self, values: ArrayLike) -> None:
        array = checked_map(values)
        self.shape = array.shape
        self.values = array.astype(float, copy=False).ravel()
        self.blocks = [slice(start, start + _BLOCK) for start in range(0, array.size, _BLOCK)]
        parts = (self.values[at] for at in self.blocks)
        lows, highs, sums = np.transpose([(part.min(), part.max(), part.sum()) for part in parts])
        self.low, self.high, self.mean = float(lows.min()), float(highs.max()), float(sums.sum() / array.size)
        self.tenths = self.low + (self.high - self.low) * (np.arange(11) / 10)
        squares = sum(np.vdot(centred := self.values[at] - self.mean, centred) for at in self.blocks)
        self.sd = float(np.sqrt(squares / array.size)) if self.high > self.low else 0.0

    def shares(self, at: slice) -> Floats:
        """The map as a distribution. One that goes below 0 is raised to it, and a constant one is uniform."""
        part: Floats = self.values[at]
        if not self.sd:
            return np.full(len(part), 1 / self.values.size)
        if self.low < 0:
            return np.asarray((part - self.low) / ((self.mean - self.low) * self.values.size))
        return np.asarray(part * (1 / (self.mean * self.values.size)))
