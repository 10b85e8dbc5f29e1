import json
import shutil

import pytest
from msgspec.structs import replace

from flickerlab.analysis.exchange.merging import merge
from flickerlab.controller.controller import Controller
from flickerlab.controller.replay import replay
from flickerlab.controller.scheduling.policies import BUILT_IN
from flickerlab.controller.stations.connection import LinkLost, LinkRestored
from flickerlab.controller.storage.records import TrialRecord
from flickerlab.controller.study import Study
from flickerlab.errors import UserError
from tests.controller.scheduling.test_policies import Hardest
from tests.scripted import INFO, ScriptedStation
from tests.studies import flickerlab, make_study, reopen, sit
from tests.trials import result_of


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 12, trial__solution_s=0, session__trials=5)


def test_every_policy_replays_from_the_record_alone(study):
    for policy in BUILT_IN:
        station = ScriptedStation(
            lambda trial: [result_of(trial, "timeout")],
            lambda trial: [result_of(trial, at=(1, 1), after_s=9)],
            lambda trial: [LinkLost(), LinkRestored(restarted=True)],
        )
        sit(reopen(study, schedule__policy=policy, session__practice=1), policy, station, age=9)
    sit(reopen(study, schedule__seed=7), "target")  # a returning participant
    sit(study, "pilot", mode="pilot")
    with study.store() as store:  # judgements may change afterwards
        store.update(TrialRecord, {"outcome": "hit", "response_time_s": 4.0}, outcome="interrupted")
    shutil.rmtree(study.folder / "stimuli")
    done = replay(reopen(study, schedule__policy="random", trial__timeout_s=10))
    assert len(done.trials) == len(study.results().trials) > 40 and not done.differing
    assert len({trial.fit for trial in done.trials}) == 8
    assert {trial.participant for trial in replay(study, participant="Pilot").trials} == {"pilot"}
    with pytest.raises(UserError, match="no participant nobody"):
        replay(study, participant="nobody")


def test_kiosk_resumed_and_merged_sessions_replay_with_the_gaze_feature(tmp_path):
    study = make_study(tmp_path, 8, trial__solution_s=0, session__trials=3, model__gaze_search=True)
    other = Study(shutil.copytree(study.folder, tmp_path / "other"))
    sit(study, "P1")
    sit(study, "P2", ScriptedStation(lambda trial: [result_of(trial, "aborted")]), age=5)
    sit(study, "P2", age=5)
    with Controller(study, venue="kiosk") as controller:
        session = controller.session(ScriptedStation(), "visitor")
        session.avoid = {pair.scene for pair in study.catalogue()[:6]}
        session.run()
    sit(other, "P1", ScriptedStation(info=replace(INFO, site="elsewhere")))
    merge(study, [other.folder])
    done = replay(study)
    assert "gaze_search" in study.fit().extras
    assert len(done.trials) == len(study.results().trials) >= 12 and not done.differing


def test_a_policy_given_as_an_object_replays_with_that_object(study):
    class Ours(Hardest):
        pass

    sit(study, "P1", policy=Ours())
    sit(study, "P2")
    done = replay(study, policy=Ours())
    assert len(done.trials) == 10 and not done.differing and not done.left_out
    ((reason, count),) = replay(study).left_out.items()
    assert "Ours" in reason and count == 5


def test_sessions_whose_fit_was_erased_are_left_out(study):
    sit(study, "P1")
    (trial, *_) = sit(study, "P2")
    with study.store() as store:
        store.query("UPDATE documents SET body = ? WHERE id = ?", b"", study.results().sessions[trial.session].fit)
    done = replay(study)
    assert len(done.trials) == 5 and done.left_out == {"Their fit was erased by a withdrawal.": 5}


def test_the_command_finds_a_record_that_does_not_follow(study):
    assert "no choices" in flickerlab("replay", study.folder).stdout
    first, second, *_ = sit(study)
    assert flickerlab("replay", study.folder).stdout == "5 of 5 choices replay exactly.\n"
    with study.store() as store:
        other = {"original": "changed", "changed": "original"}[first.first_image]
        store.update(TrialRecord, {"first_image": other}, id=first.id)
        store.update(TrialRecord, {"selection_probability": 0.123}, id=second.id)
    done = flickerlab("replay", study.folder, "--json", expect=1)
    assert json.loads(done.stdout)["differing"] == 2
    assert "P1, trial 1" in done.stderr and "selection_probability" in done.stderr
