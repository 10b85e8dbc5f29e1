import math
import random

import pytest

from flickerlab.display.window.swaps import Swap
from flickerlab.display.window.vsync import measure_vsync


def measure(returns_at, mode_hz=None, busy=0.0, seed=0):
    """`returns_at(now, last)` is the driver. A `busy` share of wake-ups comes up to 6 ms late."""
    generator, now, last = random.Random(seed), 100.0, 0.0

    def delay():
        return generator.uniform(0, 0.006 if generator.random() < busy else 0.0002)

    def flip():
        nonlocal now, last
        last = returns_at(now, last)
        now = last + delay()
        return Swap(now)

    def sleep_until(at_s):
        nonlocal now
        now = max(now, at_s) + delay()

    return measure_vsync(flip, sleep_until, mode_hz), now - 100


def fixed(hz):
    return lambda now, last: (math.floor(now * hz) + 1) / hz


def limited(hz):
    return lambda now, last: max(now, last + 1 / hz)


@pytest.mark.parametrize("hz", [30, 59.94, 75, 120, 144, 240, 360])
def test_a_fixed_refresh_is_measured_within_a_second(hz):
    vsync, took_s = measure(fixed(hz), mode_hz=hz)
    assert vsync.locked
    assert vsync.refresh_hz == pytest.approx(hz, rel=5e-4)
    assert took_s < 1


@pytest.mark.parametrize("hz", [60, 144])
def test_load_neither_hides_a_lock_nor_fakes_one(hz):
    for seed in range(30):
        vsync, _ = measure(fixed(hz), busy=0.3, seed=seed)
        assert vsync.locked
        assert vsync.refresh_hz == pytest.approx(hz, rel=3e-3)
        assert not measure(limited(hz), busy=0.3, seed=seed)[0].locked


@pytest.mark.parametrize(
    ("driver", "mode_hz", "remedy"),
    [
        (lambda now, last: now + 0.0005, None, "vertical sync"),
        (lambda now, last: now + 1 / 60, None, "vertical sync"),
        (lambda now, last: now + 0.2, None, "longer than any"),
        (limited(144), 144, "variable refresh"),
        (fixed(30), 60, "frame limiter"),
    ],
)
def test_an_unlocked_screen_gets_its_remedy_and_a_nominal_rate(driver, mode_hz, remedy):
    vsync, _ = measure(driver, mode_hz)
    assert not vsync.locked
    assert remedy in vsync.detail
    assert vsync.refresh_hz == (mode_hz or 60)
