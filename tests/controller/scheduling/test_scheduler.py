from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flickerlab.controller.scheduling.exposure import Exposure
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.scheduling.policies import BUILT_IN
from flickerlab.controller.scheduling.policy import Entry, Look
from flickerlab.controller.scheduling.scheduler import Scheduler
from flickerlab.model.difficulty import prior
from tests.model.made_up_trials import pair


def entries(count=40, per_scene=1):
    """From the hardest to the easiest."""
    magnitudes = np.geomspace(0.5, 200, count).tolist()
    return [Entry(f"p{n}", f"s{n // per_scene}", pair(f"k{n}", size)) for n, size in enumerate(magnitudes)]


def scheduler(pairs=None, *, age=None, stream="session", custom=None, fit=None, **options):
    fixed = {"fit": fit or prior(), "timeout_s": 60, "overhead_s": 3, "policy": custom}
    return Scheduler(pairs or entries(), settings=ScheduleSettings(**options), age=age, stream=stream, **fixed)


def choose(schedule, looks=(), **options):
    return schedule.choose(
        looks, **{"position": len(looks) + 1, "exposure": Exposure(), "planned_trials": 10} | options
    )


def look(number, time_s, found=True):
    return Look(f"k{number}", f"s{number}", 1, time_s, found)


def ease(choice):
    return np.mean([int(name[1:]) for name in choice.candidates])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    policy=st.sampled_from(list(BUILT_IN)),
    seed=st.integers(0, 99),
    age=st.none() | st.integers(0, 110),
    trials=st.lists(st.tuples(st.none() | st.floats(0, 3600), st.booleans(), st.booleans()), min_size=6, max_size=6),
)
def test_every_scene_is_offered_once_whatever_happens(policy, seed, age, trials):
    schedule, looks = scheduler(entries(12, per_scene=2), policy=policy, seed=seed, age=age, precision=0), []
    for time_s, found, practice in trials:
        choice = choose(schedule, looks, practice=practice, avoid=["s2"])
        assert sum(choice.candidates.values()) == pytest.approx(1)
        assert choice.candidates[choice.entry.name] == choice.probability
        looks.append(Look(choice.entry.info.key, choice.entry.scene, len(looks) + 1, time_s, found))
    assert len({each.scene for each in looks}) == 6
    assert choose(schedule, looks) is None


def test_a_scene_stays_spent_when_it_is_renamed_or_its_pair_is_gone():
    looks = [Look("k0", "old name", 1, 5, True), Look("removed", "s1", 2, 5, True)]
    assert choose(scheduler(entries(4, per_scene=2)), looks) is None


def test_target_follows_the_participant():
    schedule = scheduler(target_s=15)
    first = choose(schedule)
    assert first.predicted_s == pytest.approx(15, rel=0.1)
    assert ease(choose(schedule, [look(20, 60, False)])) > ease(first) > ease(choose(schedule, [look(20, 3)]))
    assert ease(choose(scheduler(age=6, target_s=15))) > ease(first)


def test_censored_looks_only_ever_mean_slower():
    speed = scheduler().speed
    assert speed([look(20, 60, False)]).log_mean > speed([look(20, 60)]).log_mean
    assert 0 < speed([look(20, 1, False)]).log_mean < 0.02  # a quick wrong click says next to nothing
    assert speed([look(20, None, False)]) == speed([])


def test_draws_follow_the_logged_probabilities():
    choices = [choose(scheduler(entries(10), stream=str(number))) for number in range(600)]
    shares = {name: count / 600 for name, count in Counter(choice.entry.name for choice in choices).items()}
    assert shares == pytest.approx(choices[0].candidates, abs=0.06)
    assert np.mean([choice.first_image == "original" for choice in choices]) == pytest.approx(0.5, abs=0.06)


def test_a_choice_depends_on_its_arguments_alone():
    used = scheduler(policy="random")
    choose(used, [look(3, 9)])
    assert choose(used) == choose(scheduler(policy="random")) != choose(scheduler(policy="random", seed=1))


def test_practice_is_easy_and_avoidance_gives_way():
    assert set(choose(scheduler(), practice=True).candidates) == {"p37", "p38", "p39"}
    assert set(choose(scheduler(entries(3)), avoid=["s0", "s1"]).candidates) == {"p2"}
    assert len(choose(scheduler(entries(3)), avoid=["s0", "s1", "s2"]).candidates) == 3


def test_the_logged_candidates_stay_few_among_many_pairs():
    choice = choose(scheduler(entries(10_000), policy="random"))
    assert (len(choice.candidates), choice.candidate_count) == (100, 10_000)
    assert choice.candidates[choice.entry.name] == choice.probability == 1e-4


def test_exposure_can_be_undone_and_copied():
    exposure = Exposure()
    for key, position in [("a", 3), ("a", 5), ("b", 1)]:
        exposure.add(key, position)
    exposure.remove("b", 1)
    assert Exposure(exposure.snapshot()).snapshot() == {"a": (2, 8)}
