"""The timing logic, on swaps that benchmarks/scanout recorded from a kernel, bare and under compositors."""

import json
import math
import random
from itertools import count, pairwise
from pathlib import Path

import pytest

from benchmarks.scanout.judging import Phase, judge
from flickerlab.controller.paradigms.timing import judge_timing
from flickerlab.controller.storage.recorded import RecordedResult
from flickerlab.display.window.swaps import Stack, read_swap
from flickerlab.display.window.vsync import Vsync, measure_vsync
from flickerlab.protocol.messages import Ended, TrialResult
from tests.display.window.bench import Bench

RECORDED = json.loads(Path(__file__).with_name("swaps.json").read_text())
FLIP, COPY = (RECORDED[name]["swaps"][-1][-1] for name in ("bare Xorg", "picom"))


def replay(name, alter=lambda *swap: swap, **changes):
    """`alter` takes when a swap was asked for and returned, and the driver's time, count and kind."""
    stack, swaps = Stack(**RECORDED[name]["stack"])._replace(**changes), RECORDED[name]["swaps"]
    refreshes = swaps[-1][3] - swaps[0][3] + 1

    def again_and_again():
        for lap in range(100):
            shift_s = lap * refreshes / 60
            for asked_s, returned_s, ust_us, msc, kind in swaps:
                facts = asked_s + shift_s, returned_s + shift_s, ust_us + round(shift_s * 1e6), msc + lap * refreshes
                yield read_swap(stack, *alter(*facts, kind))

    return measure_vsync(again_and_again().__next__, lambda _: None, 60)


def silent(asked_s, returned_s, *_):
    return asked_s, returned_s, 0, 0, 0


@pytest.mark.parametrize("name", ["bare Xorg", "bare, under load"])
def test_page_flips_are_trusted_even_under_a_compositor_that_stands_aside(name):
    for vsync in (replay(name), replay(name, compositor=True)):
        assert vsync.trusted and vsync.exact and vsync.refresh_hz == pytest.approx(60, abs=0.01)
    assert replay(name, silent).trusted and not replay(name, silent).exact


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("picom", {}, "compositor"),
        ("mutter", {}, "compositor"),
        ("mutter", {"compositor": False}, "copies frames"),
        ("mutter", {"second_monitor": True}, "all of its monitors"),
        ("bare Xorg", {"xwayland": True}, "Xwayland"),
        ("bare Xorg", {"alter": silent, "compositor": True}, "nothing shows that it stands aside"),
        ("bare Xorg", {"alter": silent, "second_monitor": True}, "all of its monitors"),
    ],
)
def test_anything_else_is_not_and_gets_its_cause_and_remedy(name, changes, cause):
    vsync = replay(name, **changes)
    assert not vsync.trusted and cause in vsync.detail and "flickerlab bare" in vsync.detail


def test_a_compositor_is_given_time_to_stand_aside():
    swaps = count()
    assert replay("mutter", lambda *swap: (*swap[:-1], COPY if next(swaps) < 150 else FLIP)).trusted


def test_the_drivers_times_tell_a_busy_machine_from_variable_refresh():
    chance = random.Random(0)

    def busy(asked_s, returned_s, *driver):
        return asked_s, returned_s + chance.uniform(0, 0.015), *driver

    def varying(asked_s, returned_s, ust_us, *rest):
        late_s = chance.uniform(0, 0.015)
        return asked_s, returned_s + late_s, ust_us + round(late_s * 1e6), *rest

    assert replay("bare Xorg", busy).trusted
    assert not replay("bare Xorg", lambda *swap: silent(*busy(*swap))).locked
    assert not replay("bare Xorg", varying).locked


def test_a_time_from_before_the_swap_or_from_another_clock_is_not_taken():
    asked_s, returned_s, ust_us, msc, kind = RECORDED["bare Xorg"]["swaps"][5]
    for error_us, taken in ((0, True), (500, True), (-16_667, False), (10**9, False)):
        swap = read_swap(Stack(), asked_s + 0.005, returned_s, ust_us + error_us, msc, kind)
        assert swap[:2] == (((ust_us + error_us) / 1e6, msc) if taken else (returned_s, None))


class DriverBench(Bench):
    """Every swap returns up to 12 ms late, and is copied while `copying`."""

    def __init__(self, obstacle=None):
        super().__init__()
        self.presenter.retime(Vsync(60, "locked", "", obstacle, exact=True))
        self.copying, chance = bool(obstacle), random.Random(0)
        self.reading_delay = lambda: chance.uniform(0, 0.012)

    def swap(self, refresh_s):
        driver = round(refresh_s * 1e6), round(refresh_s * 60), COPY if self.copying else FLIP
        return read_swap(Stack(), -math.inf, self.now, *driver)

    def verdict(self):
        result = self.sent(TrialResult)[-1]
        return judge_timing(RecordedResult.of(result), result.flips[1].shown_s, locked=True)


def test_each_flip_is_logged_at_its_refresh_however_late_it_is_read():
    bench = DriverBench()
    for _ in range(2):  # the second opens with the blank that closed the first
        bench.play(timeout_s=3, solution_s=1)
        bench.run(3.3)
        bench.save()
        bench.run(1.1)
        result, shown_s = bench.sent(TrialResult)[-1], {round(at_s, 6) for at_s, _ in bench.seen}
        assert (result.flip_clock, result.swaps, bench.verdict().timing_ok) == ("driver", "flip", True)
        assert all(b.refresh_count - a.refresh_count == a.refreshes for a, b in pairwise(result.flips[1:]))
        for flip in (*result.flips, *bench.sent(Ended)[-1].flips):
            assert flip.shown_s in shown_s and flip.refresh_count == round(flip.shown_s * 60)


@pytest.mark.parametrize("known", [False, True])
def test_a_copy_in_a_trial_is_an_incident_unless_the_station_is_known_to_copy(known):
    bench = DriverBench("compositor" if known else None)
    bench.play(timeout_s=3)
    for copying in (known, True, known, known):
        bench.copying = copying
        bench.run(1)
    (result,) = bench.sent(TrialResult)
    assert result.swaps == "copy"
    assert [(each.kind, 101 < each.time_s < 102) for each in result.incidents] == [("swap_copied", True)] * (not known)
    assert not bench.verdict().timing_ok and (bench.verdict().spoiled_at_s is None) == known


def test_the_rig_sees_a_late_a_long_and_a_missing_phase():
    screen = "." * 5 + "a" * 14 + "." * 6 + "t" + "b" * 13 + "." * 40
    flips = [(False, 5 / 60, 14), (True, 19.8 / 60, 5), (False, 24 / 60, 14), (True, 38 / 60, 5), (False, 1, 14)]
    record = {"frames": list(enumerate(screen)), "refreshes": [(0, 0), (60, 1)]}
    phases = judge(record | {"trials": [{"good": True, "flips": flips}]})
    assert phases == [Phase(*each, True) for each in [(0, False), (0, True), (2, True), (1, True), (None, None)]]
