import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.stats import wasserstein_distance_nd

from flickerlab.model.gaze.transport import transport_cost


@pytest.mark.parametrize("seed", range(12))
def test_the_cost_is_that_of_the_whole_linear_program(seed):
    rng = np.random.default_rng(seed)
    sources, sinks = (rng.integers(0, 30, (rng.integers(1, 50), 2)) for _ in range(2))
    supply, demand = (rng.dirichlet(np.full(len(each), 0.3)) + 1e-15 for each in (sources, sinks))
    cost = transport_cost(supply, demand, np.linalg.norm(sources[:, None] - sinks, axis=-1))
    assert cost == pytest.approx(wasserstein_distance_nd(sources, sinks, supply, demand), rel=1e-5)


def test_it_is_exact_at_the_size_of_a_map():
    sources, sinks = np.random.default_rng(0).uniform(0, 30, (2, 400, 2))
    costs, even = np.linalg.norm(sources[:, None] - sinks, axis=-1), np.full(400, 1 / 400)
    assert transport_cost(even, even, costs) == pytest.approx(costs[linear_sum_assignment(costs)].mean(), rel=1e-9)
