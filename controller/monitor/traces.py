"""Checking a session's timing against a photodiode, and keeping the verdict with it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from ...calibration.aligning import LoggedFlip, LoggedTrial
from ...calibration.photodiode import Verdict, compare
from ...calibration.trace import read_trace
from ...errors import UserError
from ..paradigms.plan import PHOTODIODE_LEVELS
from ..storage.recorded import RecordedFlip
from ..storage.records import SessionRecord, TrialRecord
from ..storage.store import Store
from ..study import Study
from ..study.record import collect


def verify_timing(
    study: Study,
    traces: Sequence[Path],
    *,
    session: str | None = None,
    offset_s: float = 0.0,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> tuple[SessionRecord, Verdict]:
    """`session` is the start of a session's id, or a participant for their latest; by default the study's latest."""
    with study.store(write=True) as store:
        collect(study, store)
        record = _find_session(store, study, session)
        if all(each.photodiode == "none" for each in record.settings.conditions.values() or [record.settings.trial]):
            raise UserError(
                f"Session {record.id[:8]} showed no photodiode patch. Run one with --set trial.photodiode=top-left."
            )
        logged = []
        for trial in sorted(store.select(TrialRecord, session=record.id), key=lambda trial: trial.position):
            if record.settings.trial_in(trial.condition).photodiode == "none":
                continue
            result, solution = store.result(trial.id), store.solution(trial.id)
            flips = (*(result.flips if result else ()), *(solution.flips if solution else ()))
            logged.append(LoggedTrial(trial.position, result.refresh_hz if result else 0.0, [*map(_logged, flips)]))
        verdict = compare(read_trace(traces, columns=columns, encoding=encoding), logged, offset_s=offset_s)
        store.verify_timing(record.id, msgspec.to_builtins(verdict))
    return record, verdict


def _logged(flip: RecordedFlip) -> LoggedFlip:
    """Release 0.1.0 had only the flicker, and did not record the patch's level."""
    level = PHOTODIODE_LEVELS[flip.phase] if flip.photodiode is None else flip.photodiode
    return LoggedFlip(flip.phase, flip.shown_s, level)


def _find_session(store: Store, study: Study, wanted: str | None) -> SessionRecord:
    sessions = [each for each in store.select(SessionRecord) if each.station and each.started_at]
    if wanted is not None and (person := store.participant(wanted)):
        sessions = [each for each in sessions if each.participant == person.uid]
    elif wanted is not None:
        sessions = [each for each in sessions if each.id.startswith(wanted)]
        if len(sessions) > 1:
            raise UserError(f"{len(sessions)} sessions have an id that starts with {wanted}. Give more of it.")
    if not sessions:
        which = "run at a station" if wanted is None else f"with the id or participant {wanted}"
        raise UserError(f"{study.folder} has no session {which}. `flickerlab export` lists each trial's session.")
    return max(sessions, key=lambda each: each.started_at or "")
