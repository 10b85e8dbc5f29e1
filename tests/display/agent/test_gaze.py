import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.display.agent.test_markers import LOOPBACK_ONLY
from tests.rig.isolation import can_isolate, isolated


def test_the_agent_takes_only_the_stream_that_is_meant_and_finds_it_again(tmp_path):
    if not find_spec("pylsl") or not can_isolate():
        pytest.skip("needs pylsl, and a network namespace to keep its discovery in")
    (tmp_path / "lsl.cfg").write_text(LOOPBACK_ONLY)
    done = subprocess.run(
        isolated([sys.executable, "-m", "tests.display.agent.gaze_finding"]),
        cwd=Path(__file__).parents[3],
        env=os.environ | {"LSLAPICFG": str(tmp_path / "lsl.cfg")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    several, named, lost, back, other_clock = map(json.loads, done.stdout.splitlines())
    assert "several streams" in several and "left on" in several and named == back == "right"
    assert lost.startswith("The eye tracker") and "LSL's clock" in other_clock
