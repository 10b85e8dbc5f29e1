"""A real window on a virtual screen. The log must agree with what was seen; no test demands that a frame be on time."""

import signal
import subprocess
import time
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace
from Xlib import XK, X
from Xlib.protocol.event import ClientMessage

from flickerlab.display.pipe_messages import Measure, Measured, Saved, Target
from flickerlab.display.window.inputs import DOUBLE_PRESS_S
from flickerlab.protocol.messages import Abort, Answered, Ended, Overlay, TrialResult
from tests.display.window.driver import TIMEOUT_S, flat, open_window, start
from tests.rig.screen import rig
from tests.waiting import until

WIDTH, HEIGHT = 800, 600
CENTRE = (WIDTH // 2, HEIGHT // 2)
GREY = (128, 128, 128)


@pytest.fixture
def screen():
    with rig(width=WIDTH, height=HEIGHT) as screen:
        yield screen


@pytest.fixture
def window(screen, tmp_path):
    with open_window(screen, tmp_path) as window:
        yield window


def noise(seed, width, height):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def laid(*layers):
    expected = flat(128, WIDTH, HEIGHT)
    for pixels, x, y in layers:
        expected[y : y + pixels.shape[0], x : x + pixels.shape[1]] = pixels
    return expected


def sees(screen, expected):
    until(lambda: np.array_equal(screen.screenshot(), expected))


def x_window(screen):
    return next(child for child in screen.server.screen().root.query_tree().children if child.get_wm_name())


def hold(screen, kind, *keys):
    for key in keys:
        screen.server.xtest_fake_input(kind, screen.server.keysym_to_keycode(XK.string_to_keysym(key)))
    screen.server.sync()


def test_the_station_is_described(screen, tmp_path):
    with open_window(screen, tmp_path, screen_width_cm=40, site="Leeds") as window:
        info = window.info
        window.show(10)
        window.pipe.send(Measure())
        again = window.expect(Measured).info
        sees(screen, laid())
    assert replace(again, refresh_hz=info.refresh_hz, vsync_detail=info.vsync_detail) == info
    assert (info.width_px, info.height_px, info.px_per_cm, info.site) == (WIDTH, HEIGHT, 20, "Leeds")
    assert info.fullscreen and info.simulated and info.vsync_locked
    assert info.refresh_hz == pytest.approx(60, rel=0.01)


def test_pixels_are_exact_and_centred_in_the_search_and_the_solution(screen, window):
    first, second, banner = noise(1, 333, 201), noise(2, 333, 201), noise(3, WIDTH, 30)
    ring = np.dstack([noise(4, 21, 15), flat(255, 21, 15, 1)])
    ring[3:-2, 4:-2, 3] = 0
    outline = Overlay(digest="c" * 64, x=-5, y=7)
    began = window.begin(first, second, ring, banner, outline=outline, solution_s=60, photodiode="bottom-right")
    frames = [
        laid((banner, 0, 0), (picture, 233, 199), (flat(level, 64, 64), WIDTH - 64, HEIGHT - 64))
        for picture, level in [(first, 255), (second, 160), (flat(128), 0)]
    ]
    for frame in frames:
        sees(screen, frame)
    screen.click(233, 199)
    (click,) = window.expect(TrialResult).responses
    assert (click.x, click.y) == (0, 0)
    sees(screen, frames[2])
    with screen.photodiode(*CENTRE) as diode:
        window.keeps_quiet(beats=2)
    assert not diode.changes  # no solution before the result is saved
    window.pipe.send(Saved(began.trial_id))
    for frame in frames[:2]:
        np.copyto(frame[206:221, 228:249], ring[..., :3], where=ring[..., 3:] > 0)
        sees(screen, frame)
    screen.press("Escape")
    assert window.expect(Ended).stopped
    sees(screen, laid())


def test_the_patch_narrows_and_a_banner_stays_in_view_as_the_picture_fills_the_screen(screen, window):
    banner = noise(2, 100, 30)
    for left, top, banner_layer in [
        (25, 26, (banner[4:], 350, 0)),
        (100, 0, (banner, 0, 285)),
        (25, 5, (banner[6:], 350, 0)),  # only now over the picture
    ]:
        picture = noise(1, WIDTH - 2 * left, HEIGHT - 2 * top)
        patch = flat(255, *{26: (64, 26), 0: (64, 64), 5: (25, 64)}[top])
        began = window.begin(picture, picture, None, banner, photodiode="bottom-left")
        sees(screen, laid((picture, left, top), banner_layer, (patch, 0, HEIGHT - len(patch))))
        window.pipe.send(Abort(trial_id=began.trial_id))
        window.finish()


@pytest.mark.parametrize(("hz", "vsync"), [(60, True), (144, True), (60, False)])
def test_the_log_agrees_with_the_photodiode(hz, vsync, tmp_path):
    with rig(hz, WIDTH, HEIGHT, vsync) as screen, open_window(screen, tmp_path) as window:
        with screen.photodiode(*CENTRE) as diode:
            began = window.begin(timeout_s=1.4, solution_s=0.7)
            result = window.expect(TrialResult)
            window.pipe.send(Saved(began.trial_id))
            solution = window.expect(Ended)
            window.keeps_quiet(beats=1)
        assert (window.info.vsync_locked, "vertical sync" in window.info.vsync_detail) == (vsync, not vsync)
    levels = {"blank": 128, "first": 40, "second": 220}
    flips = result.flips + solution.flips
    changes = [later for earlier, later in pairwise(flips) if later.phase != earlier.phase]
    seen = diode.changes
    assert result.ending == "timeout" and len(changes) >= 6
    assert [change.colour[0] for change in seen] == [levels[flip.phase] for flip in changes]
    errors_s = [
        abs(change.time_s - flip.shown_s) - blind_s
        for change, flip, blind_s in zip(seen, changes, diode.blind_s, strict=False)
    ]
    assert np.median(errors_s) < 0.5 / hz


def test_a_click_in_the_blank_counts_and_keeps_its_time_through_a_stall(screen, window):
    screen.move(5, 5)
    with screen.photodiode(*CENTRE) as diode:
        began = window.begin(blank_ms=700)
        assert screen.pointer() == CENTRE
        diode.wait_for(GREY, after_s=began.onset_s)
    screen.click(10, 10, button=3)
    window.process.send_signal(signal.SIGSTOP)
    before_s = screen.click(299, 251)
    after_s = time.monotonic()
    until(lambda: time.monotonic() > after_s + 0.4)  # the stall
    window.process.send_signal(signal.SIGCONT)
    result = window.finish()
    (click,) = result.responses
    assert (click.x, click.y, click.clock) == (-1, 1, "event")
    assert before_s - 0.001 <= click.time_s <= after_s + 0.001
    assert result.flips[-1].phase == "blank"
    assert any(incident.kind == "stall" and incident.duration_s > 0.3 for incident in result.incidents)


def put_up(screen, window, level, targets=()):
    page = window.show(level, targets)
    until(lambda: screen.pixel(0, 0)[0] == level)
    window.keeps_quiet(beats=1)  # so the window knows that the page is up
    return page


def test_a_double_click_answers_one_screen(screen, window):
    def double_click():
        """Whether it was one: the clicks quick enough, with the next page up between them."""
        page = put_up(screen, window, 10)
        window.keeps_quiet(beats=2)  # the last attempt's burst is over
        clicked_s = screen.click(100, 100)
        assert window.expect(Answered) == Answered(screen_id=page.id, how="continued")
        window.show(20)
        until(lambda: screen.pixel(0, 0)[0] == 20)
        window.probe()
        if time.monotonic() - clicked_s > DOUBLE_PRESS_S / 2:
            return False
        screen.click(100, 100)
        if time.monotonic() - clicked_s < DOUBLE_PRESS_S - 0.002:
            return True
        window.next(1)  # it may have answered, and rightly
        return False

    until(double_click)
    window.keeps_quiet(beats=2)


def test_a_held_key_answers_one_screen(screen, window):
    page = put_up(screen, window, 10)
    hold(screen, X.KeyPress, "space")
    assert window.expect(Answered).screen_id == page.id
    put_up(screen, window, 20)
    window.keeps_quiet(beats=3)  # the key repeats, for longer than any burst


def test_a_button_can_be_pressed_twice(screen, window):
    keys = (Target("1", 100, 100, 80, 80), Target("2", 200, 100, 80, 80))
    clicked_s = 0
    for level in (10, 20):
        page = put_up(screen, window, level, keys)
        screen.press("space")
        until(lambda: time.monotonic() > clicked_s + DOUBLE_PRESS_S + 0.05)  # noqa: B023
        screen.click(280, 179)
        clicked_s = screen.click(279, 179)
        assert window.expect(Answered) == Answered(screen_id=page.id, how="button", value="2")


def test_lost_focus_a_covering_window_and_a_resize_are_incidents(screen, window):
    began = window.begin()
    ours = x_window(screen)
    other = screen.server.screen().root.create_window(0, 0, 50, 50, 0, X.CopyFromParent)
    other.map()
    other.set_input_focus(X.RevertToParent, X.CurrentTime)
    ours.configure(width=WIDTH - 10)
    screen.server.sync()
    window.keeps_quiet(beats=2)
    other.destroy()
    ours.configure(width=WIDTH)
    screen.click(*CENTRE)
    kinds = {incident.kind for incident in window.finish().incidents} - {"stall"}
    assert kinds == {"focus_lost", "hidden", "resized"}

    began = window.begin()  # the click brought the keyboard back
    screen.press("Escape")
    result = window.finish()
    assert (result.trial_id, result.ending) == (began.trial_id, "stopped")
    assert {incident.kind for incident in result.incidents} <= {"stall"}
    window.pipe.send(Abort(trial_id=window.begin().trial_id))  # and Escape left the window open
    assert window.finish().ending == "aborted"


def test_sigterm_aborts_the_trial_and_quits_once_it_is_saved(window):
    began = window.begin()
    window.process.terminate()
    assert window.expect(TrialResult).ending == "aborted"
    window.keeps_quiet(beats=2)
    window.pipe.send(Saved(began.trial_id))
    assert window.process.wait(TIMEOUT_S) == 0


def test_a_window_fits_the_screen_and_closing_it_stops_the_trial(screen, tmp_path):
    with open_window(screen, tmp_path, windowed=True) as window:
        ours = x_window(screen)
        place = ours.get_geometry()
        assert (place.width, place.height) == (window.info.width_px, window.info.height_px)
        assert 0 < place.x < WIDTH - place.width and 0 < place.y < HEIGHT - place.height
        window.begin()
        screen.click(*CENTRE)
        (click,) = window.finish().responses
        assert (click.x, click.y) == (100, 50)
        window.begin()
        atom = screen.server.intern_atom
        data = (32, [atom("WM_DELETE_WINDOW"), 0, 0, 0, 0])
        ours.send_event(ClientMessage(window=ours, client_type=atom("WM_PROTOCOLS"), data=data))
        screen.server.sync()
        assert window.finish().ending == "stopped"
        assert window.process.wait(TIMEOUT_S) == 0


def test_a_kiosk_holds_the_input_stays_awake_and_yields_only_to_the_held_chord(screen, tmp_path):
    with open_window(screen, tmp_path, kiosk=True) as window:
        root, at_once = screen.server.screen().root, (X.GrabModeAsync, X.GrabModeAsync)
        assert root.grab_keyboard(False, *at_once, X.CurrentTime) == X.AlreadyGrabbed
        assert root.grab_pointer(False, 0, *at_once, 0, 0, X.CurrentTime) == X.AlreadyGrabbed
        window.begin()
        screen.press("Control_L+Alt_L+q")
        window.keeps_quiet(beats=6)  # longer than the chord has to be held
        assert root.screensaver_query_info().idle < 2000
        screen.click(*CENTRE)
        result = window.finish()
        assert (result.responses[0].x, result.responses[0].y) == (100, 50)
        assert {incident.kind for incident in result.incidents} <= {"stall"}
        hold(screen, X.KeyPress, "Control_L", "Alt_L", "q")
        assert window.process.wait(TIMEOUT_S) == 0


def test_the_window_ends_with_its_pipe(window):
    window.begin()
    window.pipe.close()
    assert window.process.wait(TIMEOUT_S) == 0


@pytest.mark.parametrize(
    ("options", "has_screen", "message"), [({"screen": 3}, True, "0: screen, 800×600"), ({}, False, "set DISPLAY")]
)
def test_a_missing_screen_is_explained(screen, options, has_screen, message):
    env = {name: value for name, value in screen.env.items() if has_screen or name != "DISPLAY"}
    _, errors = start(env, 1, options, stderr=subprocess.PIPE, text=True).communicate(timeout=TIMEOUT_S)
    assert "UserError" in errors.splitlines()[-1] and message in errors.splitlines()[-1]
