"""Stored results as the page lists them. SQLite does the counting, which leaves Python to the running sessions."""

import json
import statistics
import unicodedata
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

# Letters whose marks Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})

_LATEST_FIRST = """
SELECT uid, key, withdrawal_code FROM participants JOIN sessions ON participant = uid
GROUP BY uid ORDER BY max(sessions.rowid) DESC
"""

_PARTICIPANTS = """
WITH listed AS (
    SELECT uid, participants.id, excluded, group_concat(DISTINCT mode) AS modes, count(*) AS sessions,
        max(started_at) AS last_started_at, wanted.key AS place
    FROM json_each(?) AS wanted JOIN participants ON uid = wanted.value JOIN sessions ON participant = uid GROUP BY uid
)
SELECT listed.id, excluded, modes, sessions, last_started_at, count(trials.id), total(outcome = 'hit'),
    total(NOT timing_ok AND outcome != 'interrupted')
FROM listed LEFT JOIN trials ON participant = uid GROUP BY uid ORDER BY place
"""

_EXPOSURE = """
SELECT stimulus, count(*), total(outcome = 'hit'), total(outcome = 'miss'),
    total(outcome = 'timeout' AND NOT abandoned AND NOT catch), avg(position), total(catch),
    json_group_array(response_time_s) FILTER (WHERE outcome = 'hit' AND response_time_s NOT NULL)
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
        group=session.group,
        timeouts_s={name: each.timeout_s for name, each in session.settings.conditions.items()},
    )


def stored_session(store: Store, session: str) -> SessionView | None:
    for record in store.select(SessionRecord, id=session):
        name = store.value("SELECT id FROM participants WHERE uid = ?", record.participant)
        trials, incidents = store.select(TrialRecord, session=session), store.select(AlertRecord, session=session)
        return session_view(record, name, trials, incidents)
    return None


def participants(store: Store, search: str = "") -> Participants:
    """Those whose id or withdrawal code has `search` in it, whatever the accents: an exact id, then the latest."""
    typed = " ".join(unicodedata.normalize("NFC", search).split()).casefold()
    plain, letters = _unaccented(typed), typed.replace("-", "").replace(" ", "").upper()
    with store.transaction(write=False):
        found = [
            (key != typed, bare != plain, uid)
            for uid, key, code in store.query(_LATEST_FIRST)
            if plain in (bare := _unaccented(key)) or (code and letters and letters in code.replace("-", ""))
        ]
        listed = [uid for *_, uid in sorted(found, key=lambda each: each[:2])[:LISTED_PARTICIPANTS]]
        return Participants(
            total=len(found), rows=_rows(ParticipantRow, store.query(_PARTICIPANTS, json.dumps(listed)))
        )


def _unaccented(key: str) -> str:
    if key.isascii():
        return key
    letters = (each for each in unicodedata.normalize("NFKD", key) if not unicodedata.combining(each))
    return "".join(letters).translate(_PLAIN_LETTERS)


def participant(store: Store, id_or_code: str) -> ParticipantView:
    with store.transaction(write=False):
        person = find(store, id_or_code)
        ids = store.query("SELECT id FROM sessions WHERE participant = ? ORDER BY rowid", person.uid)
        sessions = [view for (each,) in ids if (view := stored_session(store, each))]
    return ParticipantView(id=person.id, excluded=person.excluded, sessions=sessions)


def exposure(store: Store, stimuli: Mapping[str, Stimulus], *, mode: str, venue: str) -> list[Exposure]:
    """Every look that was started at each pair, but for practice and excluded participants."""
    rows = []
    for stimulus, shown, hits, misses, timeouts, position, catch, times in store.query(_EXPOSURE, mode, venue):
        answered, times_s = hits + misses + timeouts, json.loads(times)
        found = hits / answered if answered else None, statistics.median(times_s) if times_s else None
        rows.append((stimulus, shown, hits, misses, timeouts, position, catch, *found))
    counted, unseen = {each.pair: each for each in _rows(Exposure, rows)}, Exposure(pair="")
    return [replace(counted.get(each.fingerprint, unseen), pair=name) for name, each in stimuli.items()]


def holdings(store: Store) -> list[Holding]:
    return _rows(Holding, store.query(_HOLDINGS))


def _rows(kind: type[V], rows: Sequence[tuple[Any, ...]]) -> list[V]:
    return [msgspec.convert(dict(zip(kind.__struct_fields__, row, strict=True)), kind, strict=False) for row in rows]
