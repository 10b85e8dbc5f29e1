import numpy as np
import pytest

from flickerlab.calibration.photodiode import NOT_VERIFIED, compare
from flickerlab.calibration.trace import Trace, read_trace
from flickerlab.errors import UserError
from tests.calibration.traces import LIGHT, record, session

LOGGED, SHOWN = session()
AT = 10  # a first picture, in the first trial
CLOCKS = {"station's": lambda times_s: times_s, "own": lambda times_s: (times_s - times_s[0]) * 1.002}


@pytest.mark.parametrize("lag_s", [0.004, 0.045, 0.12])
def test_the_lag_is_found(lag_s):
    verdict = compare(record(SHOWN, lag_s), LOGGED)
    assert verdict.verified and verdict.trials_covered == 4
    assert verdict.lag_ms == pytest.approx(lag_s * 1000, abs=1.5)


@pytest.mark.parametrize(
    "change",
    [
        lambda trace: Trace(trace.times_s, 5 - trace.levels),
        lambda trace: Trace(trace.times_s, (trace.levels > 0.9) * 1.0),
        lambda trace: Trace(trace.times_s[::5], trace.levels[::5]),
        lambda _: record(SHOWN, rate_hz=5000, pwm_hz=240),
        lambda _: Trace(*np.array([(time_s + 0.012, LIGHT[phase]) for time_s, phase in SHOWN]).T),
    ],
    ids=["inverted", "on or off", "200 Hz", "dimmed backlight", "changes only"],
)
def test_other_recorders_agree(change):
    verdict = compare(change(record(SHOWN)), LOGGED)
    assert verdict.verified and verdict.lag_ms == pytest.approx(13, abs=3)


def test_another_clock_hides_only_the_lag():
    trace = record(SHOWN)
    verdict = compare(Trace(CLOCKS["own"](trace.times_s), trace.levels), LOGGED)
    assert verdict.verified and verdict.lag_ms is None and verdict.trials_covered == 4
    assert compare(Trace(trace.times_s - 4000, trace.levels), LOGGED, offset_s=4000).lag_ms == pytest.approx(
        12, abs=1.5
    )


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize(
    ("instead", "kinds"),
    [
        ([], ["missed"]),
        ([(SHOWN[AT][0] + 1 / 60, "first")], ["mistimed"]),
        ([(SHOWN[AT][0], "second")], ["wrong_picture"]),
        ([SHOWN[AT], (SHOWN[AT][0] + 0.2, "blank"), (SHOWN[AT][0] + 0.22, "first")], ["unlogged"]),
    ],
)
def test_a_planted_fault_is_found_at_its_place(clock, instead, kinds):
    trace = record([*SHOWN[:AT], *instead, *SHOWN[AT + 1 :]])
    verdict = compare(Trace(CLOCKS[clock](trace.times_s), trace.levels), LOGGED)
    assert [fault.kind for fault in verdict.faults] == kinds
    assert (verdict.faults[0].position, verdict.faults[0].time_s) == (1, SHOWN[AT][0])
    assert not verdict.verified and verdict.text.startswith(NOT_VERIFIED)


def test_a_long_trace_on_a_fast_clock_is_followed_to_its_ends():
    logged, shown = session(trials=40)
    times_s, levels = np.array([(time_s, LIGHT[phase]) for time_s, phase in shown]).T
    verdict = compare(Trace(times_s * 1.003, levels), logged)
    assert verdict.verified and verdict.trials_covered == 40


def test_a_part_of_the_session_is_called_a_part():
    verdict = compare(record(SHOWN[: len(LOGGED[0].flips) + 2]), LOGGED)
    assert verdict.verified and "1 of 4 trials" in verdict.text


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_another_sessions_trace_never_verifies(seed):
    trace = record(session(seed=seed)[1])
    try:
        assert not compare(Trace(trace.times_s + 900, trace.levels), LOGGED).verified
    except UserError as error:
        assert "does not follow" in str(error)


def test_reading_traces(tmp_path):
    (first := tmp_path / "a.csv").write_text("Time (ms);Ch1 (V)\n1000;0,5\n1001;2")
    (second := tmp_path / "b.csv").write_text("note,level,time\nx,3,1.5")
    trace = read_trace([first, second])
    assert (trace.times_s.tolist(), trace.levels.tolist()) == (pytest.approx([1, 1.001, 1.5]), [0.5, 2, 3])
    with pytest.raises(UserError, match=r"a.csv, row 2: time goes backwards"):
        read_trace([second, first])
    with pytest.raises(UserError, match="never changes"):
        read_trace([second])
