"""Designs dealt to simulated people by the real scheduler."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flickerlab.controller.scheduling.matching import best_places
from flickerlab.controller.scheduling.orders import counterbalanced_orders
from flickerlab.controller.simulation import Observers, planted_world, simulate_design
from flickerlab.controller.study.settings_file import make_settings
from flickerlab.model.difficulty import prior, refit

POLICIES = st.sampled_from(["target", "measure", "calibrate", "balanced", "random"])


def world_of(pairs, levels=1, per_scene=1, identical=0, seed=0, effects=None, **observers):
    world = planted_world(pairs, observers=Observers(**observers), seed=seed)
    entries = [
        replace(each, scene=f"s{at // per_scene}", levels={"f": "abc"[at % levels]}, identical=at < identical)
        for at, each in enumerate(world.entries)
    ]
    return replace(world, entries=entries, effects=effects or {})


def dealt(world, people, conditions="", policy="random", seed=0, refit_every=None, **more):
    chosen = {"conditions": {name: {} for name in conditions}, "schedule.policy": policy, "schedule.precision": 0}
    chosen = make_settings(chosen | {key.replace("__", "."): value for key, value in more.items()})
    return simulate_design(chosen, world, participants=people, seed=seed, refit_every=refit_every)


def gap(values, among):
    counts = Counter(values)
    return np.ptp([counts[each] for each in among])


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(2, 4), st.integers(1, 2), st.booleans(), POLICIES | st.just("fixed"), st.integers(0, 99))
def test_whole_sessions_make_a_latin_square_in_each_group(count, levels, blocked, policy, seed):
    conditions, pairs = "wxyz"[:count], 2 * count * levels
    options = {"design__blocked": blocked, "design__groups": ["g", "h"]}
    study = dealt(world_of(pairs, levels), 2 * count, conditions, policy, seed, **options)
    assert Counter((t.group, t.pair, t.condition) for t in study.trials) == Counter(
        product("gh", range(pairs), conditions)
    )
    for session in study.sessions:
        assert gap(((t.condition, t.pair % levels) for t in session.trials), product(conditions, range(levels))) == 0
        assert not blocked or sum(a.condition != b.condition for a, b in pairwise(session.trials)) == count - 1


@settings(max_examples=14, deadline=None, derandomize=True)
@given(
    st.integers(2, 3),
    st.integers(1, 2),
    st.sampled_from([0, 0.2, 0.5]),
    st.integers(5, 18),
    POLICIES,
    st.integers(0, 99),
)
def test_cells_stay_even_whoever_quits(count, levels, share, trials, policy, seed):
    conditions, world = "xyz"[:count], world_of(18, levels, seed=seed, quit_after=(1, 24))
    study = dealt(world, 9, conditions, policy, seed, design__catch_share=share, session__trials=trials)
    for session in study.sessions:
        assert len({t.pair for t in session.trials}) == len(session.trials) == min(trials, session.person.patience)
        assert gap((t.condition for t in session.trials), conditions) <= 1
        for condition in conditions:
            own = [t for t in session.trials if t.condition == condition]
            assert abs(sum(t.catch for t in own) - share * len(own)) < 3
            assert gap((t.pair % levels for t in own if not t.catch), range(levels)) <= 2
        assert len(session.trials) < trials or abs(sum(t.catch for t in session.trials) - share * trials) < 1
    gaps = [gap((t.condition for t in study.trials if t.pair == at and not t.catch), conditions) for at in range(18)]
    assert max(gaps) <= 2 and sum(each > 1 for each in gaps) <= 2


def test_a_scenes_versions_take_turns_across_people():
    study = dealt(world_of(16, levels=2, per_scene=2), 4, "xy", "target")
    assert Counter((t.pair, t.condition) for t in study.trials) == Counter(product(range(16), "xy"))


def test_a_scarce_level_is_spread_over_the_whole_session():
    world = world_of(20)
    entries = [replace(each, levels={"f": "rare" if at < 5 else "usual"}) for at, each in enumerate(world.entries)]
    study = dealt(replace(world, entries=entries), 20)
    assert np.mean([t.position for t in study.trials if t.pair < 5]) == pytest.approx(10.5, abs=1)


def test_counting_the_last_trials_hardly_helps_to_foresee_a_catch_trial():
    study, after = dealt(world_of(32), 40, design__catch_share=0.25), defaultdict(list)
    orders = [tuple(t.catch for t in session.trials) for session in study.sessions]
    for order, at in product(orders, range(3, 32)):
        after[order[at - 3 : at]].append(order[at])
    assert {sum(order) for order in orders} == {8} and len(set(orders)) == 40
    assert all(0.05 < np.mean(each) < 0.45 for each in after.values() if len(each) > 40)
    assert all(0.05 < share < 0.5 for share in np.mean(orders, axis=0))


def test_a_small_share_is_right_on_average_in_short_sessions():
    study = dealt(world_of(10), 100, design__catch_share=0.1, session__trials=3)
    assert np.mean([t.catch for t in study.trials]) == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(("rows", "trials", "from_rows"), [(4, 16, 4), (1, 16, 1), (7, 12, 3)])
def test_catch_trials_take_identical_rows_first_and_no_more_than_their_share(rows, trials, from_rows):
    for session in dealt(world_of(16, identical=rows), 3, "xy", "target", design__catch_share=0.25).sessions:
        assert (len(session.trials), sum(t.catch for t in session.trials)) == (trials, trials // 4)
        assert [t.catch for t in session.trials if t.pair < rows] == [True] * from_rows


def test_cues_are_valid_at_their_share_with_and_without_a_change():
    options = {"conditions__x__cue_ms": 100, "design__catch_share": 1 / 3}
    for session in dealt(world_of(24), 3, "xy", **options).sessions:
        assert Counter((t.condition, t.catch, t.choice.cue) for t in session.trials) == {
            **{
                ("x", False, "valid"): 6,
                ("x", False, "invalid"): 2,
                ("x", True, "valid"): 3,
                ("x", True, "invalid"): 1,
            },
            **{("y", False, None): 8, ("y", True, None): 4},
        }


@pytest.mark.parametrize("aspect", ["condition", "group", "f"])
def test_the_target_policy_does_not_make_up_for_an_effect(aspect):
    """Level b takes twice as long. A policy that evened that out would give it pairs easier by 0.69."""
    options = {"condition": {"conditions": "ab"}, "group": {"design__groups": ["a", "b"]}}.get(aspect, {})
    biases = []
    for seed in range(3):
        world = world_of(40, 2 if aspect == "f" else 1, seed=seed, effects={(aspect, "b"): math.log(2)})
        trials = dealt(world, 12, policy="target", seed=seed, refit_every=2, session__trials=12, **options).trials
        own = world.log_time - np.tile(world.log_time.reshape(-1, 2).mean(axis=0), 20) * (aspect == "f")
        at_b = np.array([t.pair % 2 if aspect == "f" else getattr(t, aspect) == "b" for t in trials], bool)
        shown = own[[t.pair for t in trials]]
        biases.append(shown[at_b].mean() - shown[~at_b].mean())
    assert abs(np.mean(biases)) < 0.08


def test_the_model_keeps_conditions_and_groups_apart_from_pairs_and_people():
    world = world_of(40, effects={("condition", "y"): 1.0, ("group", "h"): 0.6})
    world = replace(world, log_time=world.log_time - 1.5)
    # Each pair is shown only a few times, so most have met one condition more than the other.
    trials = dealt(world, 16, "xy", design__groups=["g", "h"], session__trials=8).observations
    fit = refit(world.pairs, trials, start=prior())
    blind = refit(world.pairs, [replace(each, condition="", group="") for each in trials], start=prior())
    assert fit.cell_shift("y", "") - fit.cell_shift("x", "") == pytest.approx(1.0, abs=0.2)
    assert fit.cell_shift("", "h") - fit.cell_shift("", "g") == pytest.approx(0.6, abs=0.25)
    assert fit.trial_sd < 0.63 < blind.trial_sd and fit.participant_sd < blind.participant_sd
    errors = [np.std(each.pair_log_times(world.pairs)[0] - world.log_time) for each in (fit, blind)]
    assert errors[0] < errors[1]


@pytest.mark.parametrize("count", range(2, 8))
def test_each_condition_comes_at_each_place_and_after_each_other_equally_often(count):
    orders = counterbalanced_orders(range(count))
    assert gap((each for order in orders[:count] for each in enumerate(order)), product(range(count), repeat=2)) == 0
    assert gap((each for order in orders for each in pairwise(order)), permutations(range(count), 2)) == 0


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 2), min_size=15, max_size=15), st.sampled_from([(1, 1, 1), (2, 1, 1), (2, 2, 1)]))
def test_the_best_places_are_those_that_trying_every_way_finds(costs, wanted):
    costs, slots = np.reshape(costs, (5, 3)), np.repeat(range(3), wanted)
    totals = {way: costs[way, slots].sum() for way in permutations(range(5), len(slots))}
    expected = np.zeros((5, 3), bool)
    for way in (way for way, total in totals.items() if total == min(totals.values())):
        expected[way, slots] = True
    assert (best_places(costs, np.array(wanted)) == expected).all()
