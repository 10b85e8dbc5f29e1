"""Alerts. A session's are read from the record, so that they outlive a restart and go with a withdrawal."""

import hashlib
import json
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from ..controller.storage.records import now
from ..controller.storage.store import Store
from .saved_state import SavedState, WatchedSession
from .views import AlertView

KEPT_ALERTS = 50

_WATCHED = "sessions.id IN (SELECT value FROM json_each(?))"
_SESSIONS = f"""
SELECT sessions.id, participants.id, ending, coalesce(max(trials.started_at), sessions.started_at), max(position)
FROM sessions JOIN participants ON sessions.participant = uid LEFT JOIN trials ON session = sessions.id
WHERE {_WATCHED} GROUP BY sessions.id
"""
_FAULTY_TRIALS = f"""
SELECT session, trials.id, trials.started_at, position, pair, outcome, timing_notes
FROM sessions JOIN trials ON session = sessions.id WHERE {_WATCHED} AND NOT timing_ok ORDER BY position
"""
_LOGGED = f"""
SELECT session, text, max(at), count(*) FROM sessions JOIN events ON session = sessions.id WHERE {_WATCHED}
GROUP BY session, text
"""


class Subject(NamedTuple):
    """Alerts on one subject are counted under the latest, so that one fault does not bury the others."""

    station: str
    session: str  # empty for what is not in the record
    participant: str
    topic: str  # a hash


class Occurrences(NamedTuple):
    at: str
    text: str
    times: int


Found = dict[Subject, Occurrences]


def trial_fault(position: int, pair: str, outcome: str, timing_notes: str) -> tuple[str, str]:
    """The topic and the text of the alert on a trial whose timing is not known to be good."""
    if outcome == "interrupted":
        return f"trial {position}", f"Trial {position} ({pair}) was interrupted, and has no result."
    return "timing", f"Bad timing in trial {position} ({pair}): {timing_notes}."


def recorded_alerts(store: Store, watched: Mapping[str, WatchedSession], ended_trials: Collection[str]) -> Found:
    """An open session's last trial stands as interrupted while it runs, and is so only if among `ended_trials`."""
    ids, found = json.dumps(list(watched)), Found()
    sessions = {session: rest for session, *rest in store.query(_SESSIONS, ids)}

    def subject(session: str, topic: str) -> Subject:
        return Subject(watched[session].station, session, sessions[session][0], _hash(topic))

    for session, trial, at, position, pair, outcome, notes in store.query(_FAULTY_TRIALS, ids):
        _, ending, _, last = sessions[session]
        if outcome != "interrupted" or ending or position < last or trial in ended_trials:
            topic, text = trial_fault(position, pair, outcome, notes)
            _count(found, subject(session, topic), at, text)
    for session, text, at, times in store.query(_LOGGED, ids):
        if _hash(text) in watched[session].dismissed:  # the rest of the log was never an alert
            found[subject(session, text)] = Occurrences(at, text, times)
    for session, (_, ending, at, _) in sessions.items():
        if ending == "interrupted":
            _count(found, subject(session, "cut"), at, "The session was cut short.")
    return found


class Alerts:
    """Each is also kept in memory as it comes, since it may be about a store that cannot be written."""

    def __init__(self, saved: SavedState) -> None:
        self._saved, self._lock, self._heard = saved, threading.Lock(), Found()

    def add(self, station: str, session: str, participant: str, topic: str, text: str) -> None:
        subject = Subject(station, session, participant, _hash(topic))
        with self._lock:
            _count(self._heard, subject, now(), text)
            if len(self._heard) > KEPT_ALERTS:
                del self._heard[next(iter(self._heard))]
        watched = self._saved.now.sessions.get(session)
        if watched and subject.topic not in watched.dismissed and len(watched.dismissed) < KEPT_ALERTS:
            self._set_dismissed(subject, 0)

    def open(self, recorded: Found) -> list[AlertView]:
        """The latest first."""
        latest_first = sorted(self._open(recorded), key=lambda each: each[2].at)[::-1]
        return [view for _, _, view in latest_first[:KEPT_ALERTS]]

    def dismiss(self, number: int, recorded: Found) -> None:
        """A number stands for the occurrences so far, so one that has come meanwhile is not dismissed unseen."""
        for subject, times, view in self._open(recorded):
            if view.number == number and subject.session in self._saved.now.sessions:
                self._set_dismissed(subject, times)
            elif view.number == number:
                with self._lock:
                    self._heard.pop(subject, None)

    def participants(self) -> set[str]:
        with self._lock:
            return {subject.participant for subject in self._heard}

    def forget(self, participants: Iterable[str]) -> None:
        gone = set(participants)
        with self._lock:
            self._heard = {subject: each for subject, each in self._heard.items() if subject.participant not in gone}

    def _open(self, recorded: Found) -> Iterator[tuple[Subject, int, AlertView]]:
        with self._lock:
            heard = dict(self._heard)
        newer = {key: each for key, each in heard.items() if key not in recorded or each.times >= recorded[key].times}
        for subject, (at, text, times) in (recorded | newer).items():
            watched = self._saved.now.sessions.get(subject.session)
            if (count := times - (watched.dismissed.get(subject.topic, 0) if watched else 0)) > 0:
                number, who = int(_hash(repr((subject, times))), 16), subject.participant
                view = AlertView(number=number, at=at, station=subject.station, text=text, count=count, participant=who)
                yield subject, times, view

    def _set_dismissed(self, subject: Subject, times: int) -> None:
        with self._saved.changing() as saved:
            if watched := saved.sessions.get(subject.session):
                saved.sessions[subject.session] = replace(watched, dismissed=watched.dismissed | {subject.topic: times})


def _count(found: Found, subject: Subject, at: str, text: str) -> None:
    earlier = found.pop(subject, None)
    found[subject] = Occurrences(at, text, earlier.times + 1 if earlier else 1)


def _hash(text: str) -> str:
    """Short enough to be exact as a number in JavaScript."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
