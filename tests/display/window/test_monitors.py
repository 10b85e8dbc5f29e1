import subprocess

import pytest

from flickerlab.controller.stations.local import local_station
from flickerlab.display.window import monitors
from flickerlab.display.window.monitors import NoMonitor, Output, choose
from flickerlab.errors import UserError

DESK = [Output("eDP-1"), Output("DP-1", "DELL U2412M"), Output("DP-2", "DELL U2412M"), Output("HDMI-1", "VG248")]


def test_a_monitor_is_named_by_its_number_output_or_model():
    assert [choose(DESK, wanted) for wanted in (1, "2", " hdmi-1", "vg248")] == [1, 2, 3, 3]
    for wanted, words in (("dell u2412m", "Several"), ("DP", "no screen DP"), (4, "no screen 4"), (" ", "no screen")):
        with pytest.raises(UserError, match=f"{words}.*0: eDP-1; 1: DP-1, DELL U2412M;"):
            choose(DESK, wanted)


@pytest.mark.parametrize(
    ("outputs", "wanted", "change"),
    [
        ([Output("A"), Output("B", connected=False, lit=False)], None, ""),
        ([Output("A"), Output("B")], "b", "--output B --pos 0x0 --output A --off"),
        ([Output("A", connected=False), Output("B", lit=False)], None, "--output B --auto --pos 0x0 --output A --off"),
        ([Output("A", connected=False)], None, None),
        ([Output("A"), Output("B", connected=False, lit=False)], "B", None),
    ],
)
def test_an_own_server_lights_one_monitor_or_waits_for_it(monkeypatch, outputs, wanted, change):
    commands, run = [], subprocess.run
    monkeypatch.setattr(monitors, "_x11_outputs", lambda: outputs)
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.extend(command[1:]) or run(["true"]))
    try:
        monitors._light_alone(wanted)
    except NoMonitor:
        assert change is None and not commands
    else:
        assert " ".join(commands) == change


def test_a_separate_x_screen_is_filled_with_opengl_3_1(tmp_path):
    options = "-displayfd 1 -screen 0 400x300x24 -screen 1 320x240x24 -nolisten tcp -noreset"
    with subprocess.Popen(["Xvfb", *options.split()], stdout=subprocess.PIPE, text=True) as xvfb:
        try:
            old = {"MESA_GL_VERSION_OVERRIDE": "3.1", "MESA_GLSL_VERSION_OVERRIDE": "140"}
            env = {"DISPLAY": f":{xvfb.stdout.readline().strip()}.1", **old}
            with local_station(tmp_path, store_id="store", screen="SCREEN", env=env) as station:
                assert (station.info.width_px, station.info.height_px) == (320, 240)
                assert "without waiting" in station.info.vsync_detail  # and not that there is a second monitor
        finally:
            xvfb.terminate()
