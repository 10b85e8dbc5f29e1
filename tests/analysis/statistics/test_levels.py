"""In studies with nothing to find, tests keep to their level. The benchmark has more studies, and of more kinds."""

from collections import defaultdict

import numpy as np
import pytest

from flickerlab.analysis.statistics.findings import Findings
from tests.analysis.planted import WIDE, null_p_values, sample_with


@pytest.mark.parametrize("design", [{}, WIDE | {"pairs": 8}, WIDE | {"pairs": 32, "twins": True}], ids=str)
def test_features_that_do_nothing_are_seldom_significant(design):
    p_values = defaultdict(list)
    for seed in range(40):
        for name, values in null_p_values(seed, **design).items():
            p_values[name.partition(":")[0]] += values
    for table in ("Table 1, single times", "Table 1, pairs", "joint model"):
        assert 0.01 < np.mean(np.array(p_values[table]) < 0.05) < 0.075, table


def test_the_sign_test_against_the_mode_finds_nobody_slow_where_all_are_alike():
    signs = Findings(sample_with(0, pairs=100, people=60, person_sd=0)[0], "raw").consistency.usual
    assert signs.above.sum() > 1.3 * signs.below.sum() and signs.slower.sum() <= 1


def test_a_fixed_order_leaves_position_only_the_pairs_degrees_of_freedom():
    findings = Findings(sample_with(0, pairs=8, fixed_order=True)[0], "raw")
    effect = findings.effects["position"]
    assert (effect.high - effect.estimate) / effect.standard_error == pytest.approx(2.571, abs=0.01)  # t(5)
