"""Which scene can go to which cell, if the rest of the session is to be dealt as well as it can be."""

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
Flags = NDArray[np.bool_]

HORIZON = 200  # trials; a longer session is looked at in proportion, and exactly from there on


def best_places(costs: Counts, wanted: Counts) -> Flags:
    """Scenes x cells: whether any cheapest way to give each cell its `wanted` scenes puts that scene there.

    Taking the cheapest scene each time would leave the last ones only cells that they have been in too often. The
    answer is the same whichever of the cheapest ways the solver finds, so it replays under any version of it.
    """
    if wanted.sum() > HORIZON:
        wanted = -(-wanted * HORIZON // wanted.sum())
    cheapest = costs == costs.min(axis=0)
    if (cheapest.sum(axis=0) >= wanted.sum()).all():  # no cell can run short
        return np.asarray(cheapest)
    from scipy.optimize import linear_sum_assignment

    scenes, cells = costs.shape
    slots = np.repeat(np.arange(cells), wanted)
    padded = np.zeros((max(scenes, len(slots)), cells + 1))  # the last cell is for scenes that go unused
    padded[:scenes, :cells] = costs
    slot, scene = linear_sum_assignment(padded.T[slots])
    place = np.full(len(padded), cells)
    place[scene] = slots[slot]

    # A scene can move if a chain of other moves, from its new cell back to its old one, makes up for the cost.
    moves = padded - padded[np.arange(len(padded)), place][:, None]
    chains = np.where(np.eye(cells + 1), 0, np.inf)
    np.minimum.at(chains, place, moves)
    for via in range(cells + 1):
        chains = np.minimum(chains, chains[:, via, None] + chains[via])
    return np.asarray(moves + chains.T[place] <= 0)[:scenes, :cells]
