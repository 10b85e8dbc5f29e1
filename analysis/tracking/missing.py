"""Trials that should have gaze and have none. Samples are not journalled, so a crash can leave a result without any."""

from ...controller.paradigms.scoring import time_zero_s
from ...controller.storage.gaze import trials_with_gaze
from ...controller.storage.records import TrialRecord
from ...controller.storage.results import Results
from ...controller.storage.store import Store
from ...words import counted

NAMED = 5


def trials_missing_gaze(store: Store, results: Results) -> list[TrialRecord]:
    """Those whose search was run to its end at a station, with `tracking.record` on."""
    tracked = {
        session.id
        for session in results.sessions.values()
        if session.station and session.settings.written.get("tracking", {}).get("record")
    }
    having = trials_with_gaze(store) if tracked else set()
    return [
        trial
        for trial in results.trials
        if trial.session in tracked and trial.id not in having and trial.outcome not in ("aborted", "interrupted")
        if (result := store.result(trial.id)) and time_zero_s(result) is not None
    ]


def missing_gaze_notes(store: Store, results: Results) -> list[str]:
    if not (trials := trials_missing_gaze(store, results)):
        return []
    names = [f"trial {each.position} of {results.participants[each.participant].id}" for each in trials[:NAMED]]
    return [
        f"Gaze is missing for {counted(len(trials), 'trial')}, as after a crash or a lost tracker: "
        f"{', '.join(names)}{' and more' * (len(trials) > NAMED)}. `gaze join` can add it from the tracker's own files."
    ]
