import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from flickerlab.display.window.inputs import SpillGuard, event_time_s


@given(st.floats(10, 3e7), st.floats(0, 100))
@example(2**32 / 1000 - 0.004, 0.01)
def test_an_event_keeps_its_time_however_late_it_is_read(pressed_s, wait_s):
    server_ms = int(pressed_s * 1000) % 2**32
    assert event_time_s(server_ms, pressed_s - 0.05, pressed_s + wait_s) == pytest.approx(pressed_s, abs=0.000501)


@pytest.mark.parametrize("server_ms", [0, 4_990_000, 5_000_020])
def test_a_server_on_another_clock_is_not_believed(server_ms):
    assert event_time_s(server_ms, 4999.99, 5000.0) is None


def test_a_burst_from_before_the_screen_is_ignored_until_it_pauses():
    guard = SpillGuard()
    assert [guard.admits(at_s, shown_s=10) for at_s in (9.9, 10.1, 10.3, 10.8)] == [False, False, False, True]


def test_endless_clicking_gets_through_after_a_second():
    guard = SpillGuard()
    assert [guard.admits(9.9 + 0.3 * n, shown_s=10) for n in range(5)] == [False] * 4 + [True]


def test_another_button_may_be_pressed_at_once():
    guard = SpillGuard()
    assert guard.admits(10.0, 9, (100, 100), aimed=True)
    assert not guard.admits(10.1, 10.05, (103, 98), aimed=True)
    assert guard.admits(10.3, 10.05, (250, 100), aimed=True)
