import subprocess
import sys
import time
from itertools import islice

import psutil
import pytest
from Xlib import XK, X

from flickerlab.controller.simulation.virtual_screen import virtual_screen
from flickerlab.errors import UserError


def test_a_window_gets_clicks_and_keys_and_shows_in_a_screenshot():
    with virtual_screen(321, 240) as screen:
        window = screen.server.screen().root.create_window(
            11, 20, 100, 50, 0, 24, background_pixel=0x102030, event_mask=X.ButtonPressMask | X.KeyPressMask
        )
        window.map()
        before_s = time.monotonic()
        pressed_s = screen.click(41, 30)
        screen.press("Control_L+space")
        events = (screen.server.next_event() for _ in range(20))
        click, _, key = islice((event for event in events if event.type != X.MappingNotify), 3)
        assert before_s <= pressed_s <= time.monotonic()
        assert (click.type, click.event_x, click.event_y, click.send_event) == (X.ButtonPress, 30, 10, False)
        assert (screen.server.keycode_to_keysym(key.detail, 0), key.state) == (XK.XK_space, X.ControlMask)
        assert screen.pointer() == (41, 30)
        shot = screen.screenshot()
        assert screen.pixel(11, 20) == (16, 32, 48)
        with pytest.raises(ValueError, match="no key"):
            screen.press("Spacebar")
    assert shot.shape == (240, 321, 3)
    assert (shot[20:70, 11:111] == (16, 32, 48)).all()
    assert shot.any(axis=2).sum() == 100 * 50


def test_the_server_ends_when_its_owner_is_killed():
    script = """
from flickerlab.controller.simulation.virtual_screen import virtual_screen
with virtual_screen(320, 240):
    input("ready\\n")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        (xvfb,) = psutil.Process(owner.pid).children()
        owner.kill()
    deadline_s = time.monotonic() + 20
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline_s:
            if xvfb.status() == psutil.STATUS_ZOMBIE:  # ended, in a container where nothing reaps orphans
                raise psutil.NoSuchProcess(xvfb.pid)
            time.sleep(0.02)


def test_a_missing_server_names_its_package(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="apt install xvfb"), virtual_screen():
        pass


def test_a_server_that_fails_is_quoted():
    with pytest.raises(UserError, match=r"Xvfb did not start\. It said: .+"), virtual_screen(hz=0):
        pass
