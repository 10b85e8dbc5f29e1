"""Holds the store against what was seen from outside."""

from collections import Counter

from msgspec import Struct

from tests.faults.scenes import CONDITIONS, TIMEOUT_S, pair_name

ANSWERED = ("hit", "miss", "timeout", "false_alarm", "correct_rejection")


class Look(Struct):
    """One showing of a scene. A trial is finished if its outline appeared, which a catch trial lacks."""

    scene: int
    onset_s: float
    blind_s: float  # how far the rig itself may be out on this look's response time
    click_s: float | None = None
    solution_s: float | None = None
    key_s: float | None = None
    again_s: float | None = None  # when the scene first came back after a blank


class Row(Struct):
    pair: str
    outcome: str
    response_time_s: float | None
    timing_ok: bool
    condition: str = "flicker"


class Fault(Struct):
    kind: str
    recovery_s: float  # from its end to the first picture of the next trial that the controller sent


class Evidence(Struct):
    looks: list[Look]
    rows: list[Row]
    faults: list[Fault]
    tracebacks: list[str]


class Verdict(Struct):
    """Each list names pairs."""

    finished: int
    lost: list[str]  # finished or at least shown, but not so in the store
    doubled: list[str]  # in the store twice, or answered there and never shown
    repeated: list[str]
    altered: list[str]  # another response than the participant's, and called well timed
    flagged: list[str]  # the same, but marked as badly timed
    interrupted: list[str]  # shown, and cut short by a fault
    wasted: list[str]  # spent in the store, and never shown
    errors_s: list[float]  # of the response times


def judge(looks, rows, tolerance_s):
    shown = Counter(pair_name(look.scene) for look in looks)
    stored, row_of = Counter(row.pair for row in rows), {row.pair: row for row in rows}
    verdict = Verdict(
        finished=sum(look.solution_s is not None for look in looks),
        lost=[],
        doubled=[
            pair for pair, row in row_of.items() if stored[pair] > 1 or (row.outcome in ANSWERED and not shown[pair])
        ],
        repeated=[pair for pair, count in shown.items() if count > 1],
        altered=[],
        flagged=[],
        interrupted=[],
        wasted=[pair for pair, row in row_of.items() if row.outcome not in ANSWERED and not shown[pair]],
        errors_s=[],
    )
    for look in looks:
        row = row_of.get(pair := pair_name(look.scene))
        if row is None or row.outcome not in ANSWERED:
            (verdict.lost if row is None or look.solution_s else verdict.interrupted).append(pair)
            continue
        condition = CONDITIONS[row.condition]
        pressed_s = look.click_s if condition["response"] == "click" else look.key_s
        zero_s = look.again_s if (once := condition.get("paradigm") == "one-shot") else look.onset_s
        true_s, slack_s = pressed_s and zero_s and pressed_s - zero_s, tolerance_s + look.blind_s
        if row.response_time_s is None:
            agrees = true_s is None or true_s > TIMEOUT_S - slack_s or (once and true_s < slack_s)
        elif true_s is None:
            agrees = False
        else:
            verdict.errors_s.append(row.response_time_s - true_s)
            agrees = abs(row.response_time_s - true_s) <= slack_s
        if not agrees:
            (verdict.altered if row.timing_ok else verdict.flagged).append(pair)
    return verdict
