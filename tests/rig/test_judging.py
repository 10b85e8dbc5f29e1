from benchmarks.flicker.plan import GREY, Job
from benchmarks.flicker.watching import exact_phases

JOB = Job(1, "paper", image_ms=800, blank_ms=80, click_after_s=5)
FIRST, SECOND, BLANK = JOB.colour(second=False), JOB.colour(second=True), (GREY,) * 3


def judged(*changes):
    return exact_phases(JOB, [(refresh / 60, colour) for refresh, colour in changes], 60)


def test_the_benchmark_counts_a_phase_that_is_one_refresh_out():
    assert judged((0, FIRST), (48.2, BLANK), (54, SECOND), (101, BLANK), (106, FIRST)) == [True, False, False, True]


def test_the_benchmark_counts_a_missing_blank_and_a_repeated_picture():
    assert judged((0, FIRST), (48, SECOND), (96, BLANK), (101, SECOND)) == [False, True, False]
