import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from flickerlab.cli.simulate import simulate
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.simulation import Observers, Person, planted_world, simulate_design, simulate_study
from flickerlab.controller.simulation.comparing import compare_policies, participants_needed
from flickerlab.controller.simulation.judging import SpeedTracks
from flickerlab.controller.simulation.world import MISBEHAVIOUR, believed_world
from flickerlab.controller.study.settings_file import make_settings
from flickerlab.errors import UserError
from flickerlab.model.difficulty import estimate, prior, refit
from tests.controller.scheduling.test_policies import Hardest
from tests.studies import flickerlab, make_study, reopen, sit


@pytest.mark.parametrize("correlation", [0, 0.63])
def test_the_reference_world_is_as_stated(correlation):
    world = planted_world(3000, correlation=correlation)
    predicted = prior().pair_log_times(world.pairs)[0]
    assert (np.exp(world.log_time.mean()), world.log_time.std()) == pytest.approx((10, 0.48), rel=0.03)
    assert np.corrcoef(predicted, world.log_time)[0, 1] == pytest.approx(correlation, abs=0.04)


def test_observers_misbehave_as_stated():
    def looks(kind, elapsed_s=0):
        world = replace(
            planted_world(4000, median_s=18, pair_sd=0), observers=Observers(participant_sd=0, **MISBEHAVIOUR[kind])
        )
        person = Person(world, "x", np.random.default_rng(0))
        return person, *map(np.array, zip(*(person.look(pair, 1, elapsed_s) for pair in range(3999)), strict=True))

    assert np.mean(np.abs(looks("heavy tails")[0].noise) > 4 * 0.56) > 0.002
    assert np.median(looks("fatigue", 3600)[1]) == pytest.approx(36, rel=0.05)
    assert 0.05 < np.mean(looks("guessing")[2] == "miss") < 0.2
    _, _, outcome, leaves = looks("quitting")
    assert leaves[outcome == "timeout"].mean() == pytest.approx(0.2, abs=0.08) and not leaves[outcome == "hit"].any()


def test_planted_effects_survive_an_adaptive_ramp_that_misleads_raw_times():
    observers = Observers(ages=(10, 70), age_effect=0.4)
    world = planted_world(60, slopes={"change_magnitude": -0.5}, pair_sd=0.4, observers=observers)
    settings = ScheduleSettings(ramp_from_s=7, target_s=30)
    study = simulate_study(world, participants=60, trials=20, settings=settings, refit_every=10)
    assert np.corrcoef([(trial.position, trial.time_s) for trial in study.trials], rowvar=False)[0, 1] > 0.2
    effects = estimate(world.pairs, study.observations, confidence=0.99).effects
    for name, planted in {"change_magnitude": -0.5, "position": 0}.items():
        assert effects[name].low < planted < effects[name].high
    # These 60 people's true speeds have a trend with age of their own, around the planted one.
    doublings = [np.log2(session.person.age) for session in study.sessions]
    assert effects["age"].estimate == pytest.approx(np.polyfit(doublings, list(study.speeds.values()), 1)[0], abs=0.07)


def test_sessions_keep_their_limits_and_policies_meet_the_same_people():
    world = planted_world(30)
    timed = simulate_study(world, "random", participants=3, practice=2, max_minutes=4)
    assert timed.speeds == simulate_study(world, "fixed", participants=3, trials=1).speeds
    assert all(session.trials[0].position == 3 and len(session.trials) < 28 for session in timed.sessions)
    assert sum(count for count, _ in timed.exposure.snapshot().values()) == len(timed.trials)
    assert [session.fit.participants for session in timed.sessions] == [0, 1, 2]


def test_one_shot_trials_have_no_prediction_and_teach_nothing():
    settings = make_settings({"conditions": {"once": {"paradigm": "one-shot"}, "flicker": {}}})
    study = simulate_design(settings, planted_world(8), participants=1)
    assert {(each.condition, each.choice.predicted_s is None) for each in study.trials} == {
        ("once", True),
        ("flicker", False),
    }
    assert [each.condition for each in study.observations] == ["flicker"] * 4
    speeds = [each.choice.speed for each in study.trials] + [study.sessions[0].speed]
    assert [before == after for before, after in pairwise(speeds)] == [t.condition == "once" for t in study.trials]


def test_the_steadied_error_is_the_plain_one_on_average():
    worlds = [planted_world(12, correlation=0, seed=seed) for seed in range(300)]
    studies = [simulate_study(world, participants=1, trials=6, seed=seed) for seed, world in enumerate(worlds)]
    tracks = SpeedTracks.joined([SpeedTracks.of(each) for each in studies])
    luck = tracks.luck[:, -1]
    assert (np.abs(luck.mean(axis=0)) < 3 * luck.std(axis=0) / 300**0.5).all()
    assert tracks.curve()[1] == pytest.approx(np.sqrt((tracks.error**2).mean(axis=0)), rel=0.08)


@pytest.fixture(scope="module")
def practised():
    world = planted_world(40, observers=Observers(position_effect=-0.2))
    earlier = simulate_study(world, "random", participants=20, refit_every=None)
    return world, refit(world.pairs, earlier.observations, start=prior())


def test_an_error_of_level_is_told_apart_from_one_of_speed(practised):
    world, fit = practised
    slower = replace(world, log_time=world.log_time + 0.5)
    tracks = SpeedTracks.of(simulate_study(slower, "random", participants=20, start=fit, refit_every=None, seed=1))
    assert tracks.level_error[:, -1].mean() == pytest.approx(-0.5, abs=0.12)
    assert tracks.error[:, -1].mean() > 0.3 and abs(tracks.against_the_fit().error[:, -1].mean()) < 0.15


def test_a_believed_world_has_the_practice_effect_that_its_fit_found(practised):
    world, fit = practised
    believed = believed_world(world.entries, fit, seed=0)
    trials = simulate_study(believed, "random", participants=100, trials=3, start=fit, refit_every=None).trials
    assert abs(np.mean([np.log(trial.time_s / trial.choice.predicted_s) for trial in trials])) < 0.1


def test_participants_needed_is_read_off_or_extrapolated():
    counts = np.array([0, 5, 10, 20.0])
    errors = (2 + 1.5 * counts) ** -0.5
    assert [participants_needed(counts, errors, wanted) for wanted in (1, 0.2, 0.1, 0.02)] == [0, 16, 66, None]
    assert participants_needed(counts, np.array([0.8, 0.5, 0.5, 0.6]), 0.2) is None


def test_the_command_compares_policies_and_records_nothing(tmp_path):
    study = make_study(tmp_path, 8, schedule__policy="balanced", session__trials=4)
    done = flickerlab("simulate", study.folder, "--participants", 4, "--repeats", 2, "--age", 8, "--json")
    result = json.loads(done.stdout)
    assert result["simulated"] and "prior" in result["basis"]
    assert [each["policy"] for each in result["policies"]] == ["balanced", "target", "measure", "calibrate", "random"]
    assert [each["observers"] for each in result["robustness"]] == ["as assumed", *MISBEHAVIOUR, "useless features"]
    assert all(each["trials"] == 4 and sum(each["exposures"]) == 16 for each in result["policies"])
    assert all(0 < each["stated_speed_error"] < 0.5 for each in result["policies"])
    assert Image.open(result["figure"]).width > 1000
    assert not (study.folder / "results.sqlite").exists()


def test_the_command_prints_a_table_and_says_that_it_is_simulated(tmp_path, capsys):
    simulate(make_study(tmp_path, 3).folder, 2, policy=["fixed", "random"], repeats=1, out=tmp_path / "figure.svg")
    printed = capsys.readouterr().out
    assert printed.startswith("Simulated from the prior") and "\nrandom " in printed and "nearly every pair" in printed
    assert "Simulated, not measured" in (tmp_path / "figure.svg").read_text()


def test_a_dry_run_goes_on_from_the_real_sessions(tmp_path):
    study = make_study(tmp_path, trial__solution_s=0)
    sit(study, "real")
    sit(study, "pilot", mode="pilot")
    before = study.results()
    result = compare_policies(reopen(study, session__trials=2), 1, policies={"ours": Hardest()}, repeats=1)
    assert result.basis == "a fit to 6 trials of 1 participant"
    assert result.policies[0].exposures == [1, 1, 1, 1, 2, 2]
    assert study.results() == before
    for wrong in ({"participants": 0}, {"repeats": 0}, {"pair_error": float("nan")}, {"policies": ["quick"]}):
        with pytest.raises(UserError):
            compare_policies(study, **{"participants": 2} | wrong)
    with pytest.raises(UserError, match="search times"):
        compare_policies(reopen(study, trial__paradigm="one-shot"), 2)
