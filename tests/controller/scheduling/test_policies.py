from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.scheduling.policy import Look, Policy
from flickerlab.controller.simulation import Observers, planted_world, simulate_study
from flickerlab.controller.simulation.judging import SpeedTracks
from flickerlab.errors import UserError
from flickerlab.model.difficulty import prior, refit
from tests.controller.scheduling.test_scheduler import choose, entries, look, scheduler

WORLD = planted_world(60)
WIDE = planted_world(60, median_s=18, pair_sd=0.8)  # with room for a ramp, and timeouts to avoid


class Hardest(Policy):
    def weights(self, situation):
        return situation.best(situation.log_time, 1)


class Answers(Policy):
    def __init__(self, answer):
        self.answer = answer

    def weights(self, situation):
        situation.allowed[:] = True
        return self.answer


def fitted(world):
    earlier = simulate_study(world, "random", participants=25, refit_every=None, seed=99)
    return refit(world.pairs, earlier.observations, start=prior())


@pytest.fixture(scope="module")
def calibrated():
    return fitted(WORLD)


@pytest.fixture(scope="module")
def wide():
    return fitted(WIDE)


def run(policy, fit, participants=20, trials=15, world=WORLD, **settings):
    options = {"start": fit, "refit_every": None, "settings": ScheduleSettings(**settings)}
    return simulate_study(world, policy, participants=participants, trials=trials, **options)


def counts(study):
    return study.exposure.counts([pair.key for pair in study.world.pairs])


def test_target_keeps_times_near_the_target_and_halves_timeouts(wide):
    aimed, plain = (run(policy, wide, world=WIDE, target_s=12).trials for policy in ("target", "random"))
    assert np.median([trial.time_s for trial in aimed]) == pytest.approx(12, rel=0.2)
    assert sum(t.outcome == "timeout" for t in aimed) < sum(t.outcome == "timeout" for t in plain) / 2


def test_the_default_target_does_not_make_sessions_longer_than_random_order(calibrated):
    aimed, plain = (sum(trial.time_s for trial in run(policy, calibrated).trials) for policy in ("target", "random"))
    assert aimed < plain


def test_a_ramp_runs_from_easy_to_hard(wide):
    trials = run("target", wide, world=WIDE, ramp_from_s=6, target_s=30, exposure_floor=0).trials
    medians = [np.median([t.choice.predicted_s for t in trials if t.position == place]) for place in (1, 8, 15)]
    assert medians == pytest.approx([6, (6 * 30) ** 0.5, 30], rel=0.2)


def test_the_floor_keeps_every_pair_in_use(calibrated):
    without, floored = (counts(run("target", calibrated, 40, exposure_floor=floor)) for floor in (0, 0.3))
    assert without.min() == 0 and floored.min() >= 0.3 * floored.mean() - 1


def test_measure_stops_at_its_precision_and_sooner_than_random_order(calibrated):
    measured = run("measure", calibrated, trials=None, precision=0.15)
    for session in measured.sessions:
        assert session.speed.log_sd <= 0.15 < session.trials[-1].choice.speed.log_sd
    plain = run("random", calibrated, trials=round(len(measured.trials) / 20))
    assert sum(t.time_s + 3 for t in measured.trials) < 0.65 * sum(t.time_s + 3 for t in plain.trials)


def test_the_precision_that_measure_states_is_the_real_one(calibrated):
    tracks = SpeedTracks.of(run("measure", calibrated, 150, None))
    assert tracks.curve()[1][-1] == pytest.approx(tracks.stated[:, -1].mean(), rel=0.15)


def test_measure_gives_every_pair_a_look_unless_it_is_calibrated(calibrated):
    assert counts(simulate_study(WORLD, "measure", participants=20, trials=15, refit_every=4)).min() >= 1
    assert np.count_nonzero(counts(run("measure", calibrated))) < 30


def test_measure_is_not_misled_by_features_that_predict_nothing():
    errors = []
    for seed in range(30):
        world = planted_world(correlation=0, seed=seed)
        study = simulate_study(world, "measure", participants=1, trials=25, seed=seed)
        errors.append(SpeedTracks.of(study).against_the_fit().error[0, -1])
    assert abs(np.mean(errors)) < 0.1


def test_calibrate_goes_for_the_pairs_that_are_least_known():
    known = replace(WORLD, entries=WORLD.entries[:50], log_time=WORLD.log_time[:50])
    fit = refit(known.pairs, run("random", prior(), 12, None, known).observations, start=prior())
    first = run("calibrate", fit, 1, 5)
    assert all(trial.pair >= 50 for trial in first.trials)
    # Another station, with the same fit, takes other pairs.
    schedule = scheduler(WORLD.entries, fit=fit, policy="calibrate")
    assert choose(schedule, exposure=first.exposure).entry not in [trial.choice.entry for trial in first.trials]


def test_balanced_stays_within_two_at_every_moment_whoever_quits():
    world = replace(WORLD, observers=Observers(quit_after=(6, 60)))
    shown = np.zeros(60)
    for trial in run("balanced", prior(), 30, None, world).trials:
        shown[trial.pair] += 1
        assert np.ptp(shown) <= 2


def test_balanced_spreads_mean_positions_evenly():
    study = run("balanced", prior(), 20, 30)
    means = study.exposure.position_sums([pair.key for pair in WORLD.pairs]) / counts(study)
    assert stats.kstest(means, "uniform", (1, 29)).statistic < 0.1


def test_fixed_follows_its_list_past_spent_scenes_and_is_spared_by_practice():
    schedule = scheduler(policy="fixed", order=("p39", "p3", "p38"))
    assert set(choose(schedule, practice=True).candidates) == {"p35", "p36", "p37"}
    assert choose(schedule, avoid=["s39"]).candidates == {"p39": 1}
    assert choose(schedule, [look(39, 5), look(3, None)]).entry.name == "p38"
    assert choose(schedule, [look(39, 5), look(3, 5), look(38, 5)]) is None
    assert choose(scheduler(policy="fixed"), [look(0, 5)]).entry.name == "p1"
    with pytest.raises(UserError, match=r"schedule\.order names 'p99'"):
        scheduler(policy="fixed", order=("p99",))


def test_a_labs_policy_works_by_name_or_as_an_object(tmp_path, monkeypatch):
    (tmp_path / "our_lab.py").write_text("from tests.controller.scheduling.test_policies import Hardest")
    monkeypatch.syspath_prepend(tmp_path)
    assert choose(scheduler(policy="our_lab:Hardest")) == choose(scheduler(custom=Hardest()))
    assert choose(scheduler(custom=Hardest()), [look(0, 5)]).entry.name == "p1"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("quickest", "use one of target"),
        ("no_such_lab:Policy", "PYTHONPATH"),
        ("json:loads", "subclass of Policy"),
        ("flickerlab.controller.scheduling.policy:Policy", "defines weights"),
        ("tests.controller.scheduling.test_policies:Answers", "without arguments"),
    ],
)
def test_a_wrong_policy_is_explained(name, message):
    with pytest.raises(UserError, match=message):
        scheduler(policy=name)


@pytest.mark.parametrize("answer", [[1, 1], [1, -1, 1], [1, np.nan, 1], [1, np.inf, 1], 1, "p1", {"p1": 1}])
def test_wrong_weights_are_explained(answer):
    with pytest.raises(UserError, match="Answers must return"):
        choose(scheduler(entries(3), custom=Answers(answer)))


def test_no_policy_can_show_a_spent_scene():
    spent = [Look("k0", "s0", 1, None, False)]
    assert choose(scheduler(entries(3), custom=Answers([9, 1, 3])), spent).candidates == {"p1": 0.25, "p2": 0.75}
    assert choose(scheduler(entries(3), custom=Answers([9, 0, 0])), spent) is None
