import json
import subprocess
import sys
from itertools import pairwise

import pytest

from tests.rig.isolation import can_isolate, isolated
from tests.rig.screen import rig

COUNT_IN_RED = """
import time
from pyglet import gl, window
shown = window.Window(fullscreen=True)
shown.dispatch_events()
for red in range(1, 41):
    gl.glClearColor(red / 255, 0, 1, 1)
    shown.clear()
    before_s = time.monotonic()
    shown.flip()
    gl.glFinish()
    print(before_s)
time.sleep(0.1)
"""


@pytest.mark.parametrize("hz", [30, 144])
def test_no_frame_appears_before_the_refresh_that_follows_its_swap(hz):
    with rig(hz, 320, 240) as screen, screen.photodiode(5, 5) as diode:
        printed = subprocess.check_output([sys.executable, "-c", COUNT_IN_RED], env=screen.env, timeout=60)
        assert diode.wait_for((40, 0, 255)) > 0
    swaps_s = [float(line) for line in printed.split()]
    seen = [(colour[0], time_s) for time_s, colour in diode if colour[1:] == (0, 255)]
    assert len(seen) > 20
    assert all(int(time_s * hz) > int(swaps_s[red - 1] * hz) for red, time_s in seen)
    assert all(int(later * hz) > int(earlier * hz) for earlier, later in pairwise(swaps_s))


def test_a_colour_that_never_comes_is_an_error():
    with rig(60, 320, 240, vsync=False) as screen, screen.photodiode(5, 5) as diode:
        assert diode.initial == (0, 0, 0)
        with pytest.raises(TimeoutError):
            diode.wait_for((1, 2, 3), timeout_s=0.05)


def test_an_isolated_command_has_loopback_alone_and_no_ports():
    if not can_isolate():
        pytest.skip("this machine allows no new namespaces")
    look = """
import json, os, socket
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
print(json.dumps([[name for _, name in socket.if_nameindex()], sorted(os.listdir("/dev"))]))
"""
    interfaces, devices = json.loads(subprocess.check_output(isolated([sys.executable, "-c", look])))
    assert interfaces == ["lo"]
    assert devices == ["fd", "null", "random", "shm", "urandom", "zero"]
