import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flickerlab.errors import UserError
from flickerlab.model.gaze.ages import ADULTS, AgeGroup, age_group, usual_candidates
from flickerlab.model.gaze.biases import AMPLITUDES_DEG, DIRECTIONS_DEG, learn_biases
from flickerlab.model.gaze.distributions import compare_groups, saccade_divergences
from flickerlab.model.gaze.fixations import Fixations
from flickerlab.model.gaze.priors import Priors, biases_by_age, viewing_biases
from tests.model.gaze.made_up_gaze import steps


def rightwards(count, seed=0, amplitude_px=60, start=(200, 150)):
    rng = np.random.default_rng(seed)
    return steps(rng.normal(amplitude_px, 12, count), rng.normal(0, 15, count), start)


def learn(fixations, group=ADULTS):
    return learn_biases(fixations, px_per_deg=12, group=group, source="made up")


def test_directions_run_anticlockwise_and_cells_row_by_row():
    saccades = Fixations.from_scanpaths(np.array([[[390, 10], [366, 10], [366, 250], [366, 238]]]), 400, 300).saccades(
        12
    )
    assert np.array(saccades).tolist() == [[2, 20, 1], [180, 270, 90], [2, 2, 8]]


def test_a_gap_in_the_numbering_makes_no_saccade():
    fixations = Fixations.from_scanpaths(np.arange(20.0).reshape(2, 5, 2), 400, 300)
    assert len(fixations.saccades(12).cell) == 8
    assert len(fixations[np.arange(10) != 2].saccades(12).cell) == 6


def test_crowns_are_tenths_of_the_way_to_a_corner():
    points = np.array([[[200, 150], [200 + 63, 150], [0, 0], [399, 299]]])
    assert Fixations.from_scanpaths(points, 400, 300).crowns().tolist() == [0.25, 0, 0.25, 0, 0, 0, 0, 0, 0, 0.5]


def test_the_estimate_recovers_a_known_distribution_across_the_wrap():
    learned = learn(rightwards(4000))
    table = learned.biases().pooled
    truth = np.outer(
        np.exp(-0.5 * (AMPLITUDES_DEG - 5) ** 2), np.exp(-0.5 * (((DIRECTIONS_DEG + 180) % 360 - 180) / 15) ** 2)
    )
    assert np.minimum(table, truth / truth.sum()).sum() > 0.94
    # For a normal distribution the best bandwidth is known: sigma × n^(-1/6).
    assert learned.bandwidths == pytest.approx(np.array([1, 15]) * 4000 ** (-1 / 6), rel=0.25)


def test_the_kernel_wraps():
    table = learn(steps(np.random.default_rng(0).normal(60, 9, 300), np.tile([0.0, 1.0, 0.5], 100))).biases().pooled
    assert table[:, -1].sum() == pytest.approx(table[:, 1].sum()) and table[:, -1].sum() > 0.05


def test_each_cell_learns_its_own_and_a_sparse_one_borrows():
    parts = [rightwards(300, 1, 36, (10, 10)), rightwards(300, 2, 108), rightwards(10, 3, 60, (10, 290))]
    points = np.concatenate([np.column_stack([part.x, part.y]).reshape(-1, 2, 2) for part in parts])
    biases = learn(Fixations.from_scanpaths(points, 400, 300)).biases()
    assert (biases.cells.sum(axis=2) @ AMPLITUDES_DEG)[[0, 4]] == pytest.approx([3, 9], abs=0.2)
    assert (biases.cells[6] == biases.pooled).all()


def test_identical_saccades_still_give_a_distribution():
    assert learn(steps(np.full(250, 60), np.zeros(250))).biases().cells.sum() == pytest.approx(9)


def test_too_little_data_and_a_wrong_scale_are_refused():
    with pytest.raises(UserError, match="has 30 saccades, and needs 200"):
        learn(rightwards(30))
    with pytest.raises(UserError, match="pixels a degree"):
        learn_biases(rightwards(300), px_per_deg=1, group=ADULTS, source="")


@given(st.floats(0, 120))
def test_every_age_has_a_group_and_only_those_without_data_are_approximate(age):
    biases = viewing_biases(age)
    assert biases.group == age_group(age) and biases.group.holds(age)
    assert biases.approximate == (age < 7) == ("approximation" in biases.label)
    assert usual_candidates(age) == (5 if age < 7 else 4)


@pytest.mark.parametrize("age", [-1, 121, float("nan")])
def test_impossible_ages_are_refused(age):
    with pytest.raises(UserError, match="age"):
        viewing_biases(age)


def test_the_approximations_follow_the_stated_trends():
    groups = [viewing_biases(age, from_adults=True) for age in (2, 5, 8, 30)]
    drawn = [each.sample(20_000, np.random.default_rng(0)).T for each in groups]
    assert (np.diff([amplitude.mean() for amplitude, _ in drawn]) > 0).all()
    assert (np.diff([np.abs(np.cos(np.radians(direction))).mean() for _, direction in drawn]) > 0).all()
    assert (np.diff([each.durations_ms.mean() for each in groups]) < 0).all()
    upward = [np.sin(np.radians(direction)).mean() for _, direction in drawn]
    assert upward[0] > max(upward[1:]) + 0.05
    assert "OSIE" in groups[-1].label


def test_a_labs_priors_replace_only_the_ages_they_cover(tmp_path):
    path = tmp_path / "own.json"
    path.write_bytes(Priors.of([learn(rightwards(300), AgeGroup("5-8 years", 5, 8))]).to_json())
    priors = Priors.read(path)
    spans = [(first, last, biases.approximate) for first, last, biases in biases_by_age(priors)]
    assert spans == [(0, 3, True), (4, 4, True), (5, 8, False), (9, 12, False), (13, 120, False)]
    assert viewing_biases(8.9, priors).pooled.sum(axis=1) @ AMPLITUDES_DEG == pytest.approx(5, abs=0.2)
    assert len(viewing_biases(5, priors).durations_ms)

    stored = json.loads(path.read_bytes())
    path.write_text(json.dumps(stored | {"gaze_priors_version": 2, "groups": "new"}))
    with pytest.raises(UserError, match="newer"):
        Priors.read(path)
    changes = {"packed_counts": "AAAA"}, {"group": ["backwards", 9, 3]}, {"durations_ms": [1e308]}
    edited = [json.dumps(stored | {"groups": [stored["groups"][0] | change]}) for change in changes]
    for damaged in (*edited, "x,y\n", "{}", '{"a":' * 100_000, json.dumps(stored) + " " * 20_000_000):
        path.write_text(damaged)
        with pytest.raises(UserError, match="holds no gaze priors"):
            Priors.read(path)


def people(seed, count=10, amplitude_px=60):
    """Each makes 40 saccades, about an amplitude of their own."""
    rng = np.random.default_rng(seed)
    own_px = np.repeat(rng.normal(amplitude_px, 8, count), 40)
    fixations = steps(rng.normal(own_px, 12), rng.normal(0, 15, len(own_px)))
    return replace(fixations, observer=fixations.scanpath // 40)


def test_groups_of_people_who_differ_are_compared_at_the_right_level():
    def rejections(amplitude_px, seeds):
        tests = (compare_groups(people(s), people(s + 500, 6, amplitude_px), px_per_deg=12) for s in range(seeds))
        return sum(test.p_value < 0.05 for test in tests)

    assert rejections(60, 40) <= 5
    assert rejections(80, 10) >= 9


def test_the_distance_between_groups_is_the_ks_statistic_and_two_people_prove_nothing():
    first, second = people(0, 1), people(1, 1, 90)
    found = compare_groups(first, second, px_per_deg=12)
    ours, theirs = (np.c_[a, (d + 45) % 360] for a, d, _ in (first.saccades(12), second.saccades(12)))

    def shares(points, origin):
        return np.bincount((points > origin) @ [1, 2], minlength=4) / len(points)

    gap = max(np.abs(shares(ours, at) - shares(theirs, at)).max() for at in [*ours, *theirs])
    assert found.statistic == pytest.approx(gap, abs=0.05)
    assert found.p_value == 1


def test_divergences_tell_amplitude_from_direction():
    usual, longer = rightwards(3000).saccades(12), rightwards(3000, 1, 72).saccades(12)
    assert saccade_divergences(usual, usual) == (0, 0, 0)
    found = saccade_divergences(usual, longer)
    assert found.amplitude == pytest.approx(0.5, abs=0.1) and found.direction < 0.01  # normals one sigma apart
    with pytest.raises(UserError, match="5 saccades"):
        saccade_divergences(usual, rightwards(5).saccades(12))
