import pytest
from msgspec.structs import replace

from tests.faults.fault_run import Lane, fault_run
from tests.faults.judge import Look, Row, judge
from tests.faults.lab import ANYWHERE, REMOTE_ONLY
from tests.faults.scenes import CONDITIONS
from tests.rig.isolation import can_isolate

LOCAL = ["kill controller", "kill agent", "fill the store's disk", "tear the journal", "second controller, same study"]


def test_every_kind_of_fault_leaves_the_record_true(tmp_path):
    if not can_isolate():
        pytest.skip("this machine allows no new namespaces")
    remote = [kind for kind in ANYWHERE + REMOTE_ONLY if kind not in LOCAL[1:]]
    lanes = [Lane(True, remote[::2], 6, seed=1), Lane(True, remote[1::2], 6, seed=2), Lane(False, LOCAL, 6, seed=3)]
    found = fault_run(tmp_path, lanes)
    rows = [row for evidence in found for row in evidence.rows]
    assert {row.condition for row in rows if row.outcome == "hit"} == set(CONDITIONS)
    assert "false_alarm" in {row.outcome for row in rows}
    for lane, evidence in zip(lanes, found, strict=True):
        verdict = judge(evidence.looks, evidence.rows, tolerance_s=0.1)  # a busy machine's; past it a stall is logged
        assert verdict.lost == verdict.doubled == verdict.repeated == verdict.altered == []
        assert verdict.finished >= lane.trials and verdict.errors_s
        assert evidence.tracebacks == []


LOOK = Look(scene=1, onset_s=10.0, blind_s=0.0, click_s=10.5, solution_s=10.6)
ROW = Row(pair="s0001", outcome="hit", response_time_s=0.5, timing_ok=True)


@pytest.mark.parametrize(
    ("looks", "rows", "charge"),
    [
        ([LOOK], [ROW], None),
        ([LOOK], [], "lost"),
        ([replace(LOOK, solution_s=None)], [], "lost"),
        ([LOOK], [replace(ROW, outcome="interrupted")], "lost"),
        ([LOOK], [ROW, ROW], "doubled"),
        ([], [ROW], "doubled"),
        ([LOOK, LOOK], [ROW], "repeated"),
        ([LOOK], [replace(ROW, response_time_s=0.52)], "altered"),
        ([LOOK], [replace(ROW, outcome="timeout", response_time_s=None)], "altered"),
        ([replace(LOOK, click_s=None)], [ROW], "altered"),
        ([replace(LOOK, key_s=10.7, again_s=10.2)], [replace(ROW, condition="once")], None),
        ([replace(LOOK, key_s=10.5, again_s=10.2)], [replace(ROW, condition="once")], "altered"),
    ],
)
def test_the_judge_can_convict(looks, rows, charge):
    verdict = judge(looks, rows, tolerance_s=0.01)
    assert {name for name in ("lost", "doubled", "repeated", "altered") if getattr(verdict, name)} == {charge} - {None}
