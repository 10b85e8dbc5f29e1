import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from flickerlab.display.agent.markers import MarkerOutlet, markers_of
from flickerlab.errors import UserError
from flickerlab.protocol.messages import TrialResult
from tests.protocol.samples import new_id
from tests.rig.isolation import can_isolate, isolated

LOOPBACK_ONLY = "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\n[lab]\nKnownPeers = {127.0.0.1}\n"


def test_a_real_inlet_gets_every_flip_with_its_own_time(tmp_path):
    if not find_spec("pylsl") or not can_isolate():
        pytest.skip("needs pylsl, and a network namespace to keep its discovery in")
    (tmp_path / "lsl.cfg").write_text(LOOPBACK_ONLY)
    done = subprocess.run(
        isolated([sys.executable, "-m", "tests.display.agent.marker_recording", tmp_path]),
        cwd=Path(__file__).parents[3],
        env=os.environ | {"LSLAPICFG": str(tmp_path / "lsl.cfg")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    recording = json.loads(done.stdout)
    result, solution = recording["reports"]
    expected = [
        (result["flips"][1]["shown_s"], "trial_start"),
        *((flip["shown_s"], flip["phase"]) for flip in result["flips"][1:]),
        (result["responses"][0]["time_s"], "click"),
        (result["ended_s"], "trial_end"),
        *((flip["shown_s"], f"solution_{flip['phase']}") for flip in solution["flips"] if flip["stage"]),
        (solution["ended_s"], "solution_end"),
    ]
    times_s, events = zip(*sorted(expected, key=lambda each: each[0]), strict=True)
    assert recording["type"] == "Markers" and "second" in events
    assert tuple(marker["event"] for marker in recording["markers"]) == events
    assert [marker["time_s"] for marker in recording["markers"]] == pytest.approx(times_s, abs=1e-4, rel=0)
    named = {(marker["trial"], marker["pair"], marker["condition"]) for marker in recording["markers"]}
    assert named == {(result["trial_id"], "beach", "long")}


def test_a_trial_that_never_appeared_leaves_no_marker():
    assert markers_of(TrialResult(trial_id=new_id(), ending="unshown")) == []


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    with pytest.raises(UserError, match="`lsl` extra"):
        MarkerOutlet("bench")
