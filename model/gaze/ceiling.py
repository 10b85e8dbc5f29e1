"""How well people's fixations on a picture predict other people's: what a model's scores are set against."""

import numpy as np
from numpy.typing import NDArray

from .fixations import Fixations
from .metrics import Comparison, Scores
from .resampling import Floats
from .scanpaths import fixation_map

MAX_FOLDS = 16
CELLS_PER_DEG = 5  # maps blurred by 1° have no finer detail


def human_ceiling(people: Fixations, *, px_per_deg: float, emd_as_mit: bool = False, seed: int = 0) -> Scores | None:
    """None with under two observers.

    For NSS and the AUCs, all others predict each observer. The other metrics compare two maps, so for them a random
    half of the observers predicts the other half.
    """
    observers, observer = np.unique(people.observer, return_inverse=True)
    if len(observers) < 2:
        return None
    rank = np.random.default_rng(seed).permutation(len(observers))[observer]
    width, height = int(people.width[0]), int(people.height[0])

    one, other = (
        fixation_map(half.x, half.y, width=width, height=height, px_per_deg=px_per_deg)
        for half in (people[rank % 2 == 0], people[rank % 2 == 1])
    )
    halves = Comparison(one, other, people.x, people.y)

    scale = min(CELLS_PER_DEG / px_per_deg, 1)
    columns, rows = max(round(width * scale), 1), max(round(height * scale), 1)
    x, y = (people.x + 0.5) * columns / width - 0.5, (people.y + 0.5) * rows / height - 0.5

    def predicted(left_out: NDArray[np.bool_]) -> Floats:
        rest = fixation_map(x[~left_out], y[~left_out], width=columns, height=rows, px_per_deg=px_per_deg * scale)
        of = Comparison(rest, rest, x[left_out], y[left_out])
        return np.array([of.auc_judd(), of.auc_borji(), of.nss()])

    fold = rank % MAX_FOLDS
    by_fold = [predicted(fold == each) for each in range(fold.max() + 1)]
    by_place = np.average(by_fold, axis=0, weights=np.bincount(fold)).tolist()
    return Scores(halves.cc(), halves.sim(), halves.emd(as_mit=emd_as_mit), halves.kl(), *by_place)
