from importlib.util import find_spec

import pytest

from benchmarks.tracking.session import record
from tests.rig.isolation import can_isolate


def test_a_tracker_on_another_machine_is_recorded_whole_and_its_loss_costs_no_trial(tmp_path):
    if not find_spec("pylsl") or not can_isolate():
        pytest.skip("needs pylsl, and a network namespace to keep its discovery in")
    scanpath = [[20, 120, 40, 140, 75], [20, 30, 100, 90, 55], [100, 200, 150, 200, 900]]
    settings = {"trial.timeout_s": 1.2, "trial.solution_s": 0.2, "tracking.target_ms": 500}
    figures = record(
        tmp_path, screen=(320, 240), picture=(161, 121), scanpaths=[scanpath] * 3, settings=settings, lose_after=2
    )
    assert (figures["ending"], figures["outcomes"]) == ("completed", ["timeout"] * 3)
    assert any("No gaze is being recorded" in alert for alert in figures["alerts"]) and figures["live_points"]
    for way in (figures["live"], figures["joined"]):
        assert way["samples"] > 1000 and way["lost"] == 0 and way["worst_error_ms"] < 1000
    assert figures["live"]["recovered"] == figures["live"]["fixations"] > 0
    assert figures["live"]["worst_error_ms"] < 20  # the clocks are over an hour apart
    assert len(figures["live"]["checks_deg"]) == 2 and max(figures["live"]["checks_deg"]) < 0.1
