"""Which scene can go to which cell, if the rest of the session is to be dealt as well as it can be."""

from importlib import import_module

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
Flags = NDArray[np.bool_]

HORIZON = 200  # trials; a longer session is looked at in proportion, and exactly from there on


def load_solver() -> None:
    """It takes a fifth of a second, which should fall neither between two trials nor into a restart."""
    import_module("scipy.optimize")


def cheapest_way(costs: Counts, wanted: Counts) -> Counts:
    """Each scene's cell, so that every cell has its `wanted` scenes; for an unused scene, the number of cells."""
    from scipy.optimize import linear_sum_assignment

    slots = np.repeat(np.arange(len(wanted)), wanted)
    slot, scene = linear_sum_assignment(costs.T[slots])
    place = np.full(len(costs), len(wanted))
    place[scene] = slots[slot]
    return place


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
    scenes, cells = costs.shape
    padded = np.zeros((max(scenes, wanted.sum()), cells + 1), np.int64)  # the last cell is for unused scenes
    padded[:scenes, :cells] = costs
    place = cheapest_way(padded[:, :cells], wanted)

    # A scene can move if a chain of other moves, from its new cell back to its old one, makes up for the cost.
    moves = padded - padded[np.arange(len(padded)), place][:, None]
    chains = np.where(np.eye(cells + 1), 0, np.inf)
    np.minimum.at(chains, place, moves)
    for via in range(cells + 1):
        chains = np.minimum(chains, chains[:, via, None] + chains[via])
    return np.asarray(moves + chains.T[place] <= 0)[:scenes, :cells]
