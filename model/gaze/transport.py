"""The cheapest way to move mass from sources to sinks, exactly.

OpenCV's `EMD` gives up after 500 steps without a word, and is then up to 9% too high on grids of a map's size. The
whole linear program takes seconds, so it is solved over a few routes, which are added to until no other would help.
"""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

_ROUTES = 10  # added at a time, for each source and each sink
_TOLERANCE = 1e-6


def transport_cost(supply: Values, demand: Values, costs: Values) -> float:
    """`supply` and `demand` each sum to 1, and `costs` has a row for each source and a column for each sink."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    sources, sinks = costs.shape
    routes = _cheapest(_guessed_losses(supply, demand, costs))
    # Filling the sinks in order from the sources in order makes sure that there is a solution.
    given, taken = np.cumsum(supply)[:-1], np.cumsum(demand)[:-1]
    to_next_source = np.argsort(np.r_[given, taken], kind="stable") < len(given)
    routes[np.r_[0, np.cumsum(to_next_source)], np.r_[0, np.cumsum(~to_next_source)]] = True
    scale = sources + sinks  # the solver's tolerances are absolute
    while True:
        source, sink = np.nonzero(routes)
        ends = np.r_[source, sources + sink], np.tile(np.arange(len(source)), 2)
        sums = coo_array((np.ones(2 * len(source)), ends))
        best = linprog(costs[routes], A_eq=sums, b_eq=np.r_[supply, demand] * scale, options={"presolve": False})
        prices = best.eqlin.marginals
        losses = costs - prices[:sources, None] - prices[sources:]
        losses[routes] = np.inf
        if losses.min() > -_TOLERANCE:
            return float(best.fun / scale)
        routes |= _cheapest(losses) & (losses < 0)


def _guessed_losses(supply: Values, demand: Values, costs: Values) -> Values:
    """What using each route would add to the cost, roughly, by Sinkhorn's iteration at falling temperatures."""
    losses = costs.copy()
    for temperature in (costs.max() + _TOLERANCE) / 3.0 ** np.arange(2, 8):
        losses -= losses.min(axis=0)
        kernel, by_sink = np.exp(-np.minimum(losses / temperature, 200)), np.ones(len(demand))
        for _ in range(40):
            by_source = supply / (kernel @ by_sink)
            by_sink = demand / (by_source @ kernel)
        losses -= temperature * (np.log(by_source / supply)[:, None] + np.log(by_sink / demand))
    return losses


def _cheapest(losses: Values) -> NDArray[np.bool_]:
    chosen = np.zeros(losses.shape, bool)
    for axis, length in enumerate(losses.shape):
        count = min(_ROUTES, length)
        np.put_along_axis(chosen, np.argpartition(losses, count - 1, axis).take(range(count), axis), True, axis)
    return chosen
