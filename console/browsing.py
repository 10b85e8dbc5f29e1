"""Stored results as the page lists them. SQLite does the counting, which leaves Python to the running sessions."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from ..controller.storage.records import AlertRecord, SessionRecord, TrialRecord
from ..controller.storage.store import Store
from ..controller.study.withdrawal import find
from ..stimuli.reading.measuring import Stimulus
from .views import (
    CalibrationView,
    Exposure,
    Holding,
    ParticipantRow,
    Participants,
    ParticipantView,
    SessionView,
    TrialView,
    View,
)

V = TypeVar("V", bound=View)

LISTED_PARTICIPANTS = 200

_MATCHING = "instr(key, ?1) OR instr(lower(replace(withdrawal_code, '-', '')), replace(replace(?1, '-', ''), ' ', ''))"

_PARTICIPANTS = f"""
WITH listed AS (
    SELECT uid, participants.id, excluded, group_concat(DISTINCT mode) AS modes, count(*) AS sessions,
        max(started_at) AS last_started_at, max(sessions.rowid) AS latest
    FROM participants JOIN sessions ON participant = uid WHERE {_MATCHING}
    GROUP BY uid ORDER BY key = ?1 DESC, latest DESC LIMIT {LISTED_PARTICIPANTS}
)
SELECT listed.id, excluded, modes, sessions, last_started_at, count(trials.id), total(outcome = 'hit'),
    total(NOT timing_ok AND outcome != 'interrupted')
FROM listed LEFT JOIN trials ON participant = uid GROUP BY uid ORDER BY latest DESC
"""

_EXPOSURE = """
SELECT stimulus, count(*), total(outcome = 'hit'), total(outcome = 'miss'),
    total(outcome = 'timeout' AND NOT abandoned), avg(position)
FROM trials WHERE NOT practice AND session IN (
    SELECT sessions.id FROM sessions JOIN participants ON participant = uid
    WHERE mode = ? AND venue = ? AND excluded IS NULL
) GROUP BY stimulus
"""

_HOLDINGS = """
SELECT mode, venue, count(DISTINCT participant), sum(trials) AS held
FROM (SELECT *, (SELECT count(*) FROM trials WHERE session = sessions.id) AS trials FROM sessions) WHERE trials
GROUP BY mode, venue ORDER BY mode != 'real', mode, venue != 'lab'
"""


def trial_view(trial: TrialRecord) -> TrialView:
    return msgspec.convert(trial, TrialView, from_attributes=True)


def session_view(
    session: SessionRecord, participant: str, trials: Sequence[TrialRecord], incidents: Sequence[AlertRecord] = ()
) -> SessionView:
    return SessionView(
        id=session.id,
        participant=participant,
        mode=session.mode,
        venue=session.venue,
        age=session.age,
        planned_trials=session.planned_trials,
        timeout_s=session.settings.trial.timeout_s,
        intake=session.intake,
        calibration=msgspec.convert(session.calibration, CalibrationView | None),
        notes=session.notes,
        started_at=session.started_at,
        ending=session.ending,
        trials=[trial_view(trial) for trial in trials],
        incidents=[each.text for each in incidents],
    )


def participants(store: Store, search: str = "") -> Participants:
    """The latest of those whose id or withdrawal code has `search` in it."""
    key = " ".join(search.split()).casefold()
    with store.transaction(write=False):
        total = store.value(f"SELECT count(*) FROM participants WHERE {_MATCHING}", key)
        return Participants(total=total, rows=_rows(ParticipantRow, store.query(_PARTICIPANTS, key)))


def participant(store: Store, id_or_code: str) -> ParticipantView:
    with store.transaction(write=False):
        person = find(store, id_or_code)
        sessions = [
            session_view(
                each, person.id, store.select(TrialRecord, session=each.id), store.select(AlertRecord, session=each.id)
            )
            for each in store.select(SessionRecord, participant=person.uid)
        ]
    return ParticipantView(id=person.id, excluded=person.excluded, sessions=sessions)


def exposure(store: Store, stimuli: Mapping[str, Stimulus], *, mode: str, venue: str) -> list[Exposure]:
    """Every look that was started at each pair, but for practice and excluded participants."""
    counted = {each.pair: each for each in _rows(Exposure, store.query(_EXPOSURE, mode, venue))}
    unseen = Exposure(pair="")
    return [replace(counted.get(each.fingerprint, unseen), pair=name) for name, each in stimuli.items()]


def holdings(store: Store) -> list[Holding]:
    return _rows(Holding, store.query(_HOLDINGS))


def _rows(kind: type[V], rows: Sequence[tuple[Any, ...]]) -> list[V]:
    return [msgspec.convert(dict(zip(kind.__struct_fields__, row, strict=True)), kind, strict=False) for row in rows]
