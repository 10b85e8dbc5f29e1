"""What a scored trial tells the schedule, the difficulty model and the analysis."""

from typing import NamedTuple

from ..storage.recorded import RecordedTrialSettings
from ..storage.records import TrialRecord


class Answer(NamedTuple):
    change: bool  # one was reported, in the right place or not
    correct: bool


def was_seen_through(trial: TrialRecord) -> bool:
    """Whether the participant had a fair look, so that the trial counts towards its pair's and its cell's share."""
    unfinished = trial.outcome in ("aborted", "interrupted")
    return not (unfinished or trial.anticipation or trial.abandoned or trial.spoiled_at_s == 0)


def search_time(trial: TrialRecord, settings: RecordedTrialSettings) -> tuple[float, bool] | None:
    """How long the participant searched and whether they found the change, or None if the trial says nothing of that.

    A timeout is censored at the limit, a wrong click or a "no" at the response, and a disturbed trial at the
    disturbance. Dropping disturbed trials instead would drop long ones more often than short ones.
    """
    if trial.catch or not settings.searches or not was_seen_through(trial) or not (time_s := _ended_s(trial, settings)):
        return None
    if trial.spoiled_at_s is not None and trial.spoiled_at_s < time_s:
        return trial.spoiled_at_s, False
    return time_s, trial.outcome == "hit"


def answer(trial: TrialRecord, settings: RecordedTrialSettings) -> Answer | None:
    """None if the trial was disturbed first, or a yes or no was due and none came. Else silence means no change."""
    disturbed = trial.spoiled_at_s is not None and trial.spoiled_at_s < (_ended_s(trial, settings) or 0)
    if disturbed or not was_seen_through(trial) or (trial.outcome == "timeout" and settings.response == "yes-no"):
        return None
    reported = {
        "miss": trial.click_x is not None or not settings.offers_no,
        "timeout": _unlocated(trial, settings),
        "correct_rejection": False,
    }.get(trial.outcome, True)
    return Answer(reported or trial.wrong_clicks > 0, trial.outcome in ("hit", "correct_rejection"))


def _unlocated(trial: TrialRecord, settings: RecordedTrialSettings) -> bool:
    """The key came, and it was the click that timed out."""
    return settings.response == "key-click" and trial.response_time_s is not None


def _ended_s(trial: TrialRecord, settings: RecordedTrialSettings) -> float | None:
    silent = trial.outcome == "correct_rejection" and trial.response_time_s is None
    ran_out = trial.outcome == "timeout" and not _unlocated(trial, settings)
    return settings.timeout_s if silent or ran_out else trial.response_time_s
