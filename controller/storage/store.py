"""The record: the rules by which sessions and trials enter results.sqlite.

A trial is committed as `interrupted` before it is shown, and its result replaces that whenever it arrives. The tables'
own constraints refuse a second look at a scene and a second open session.
"""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, cast

import msgspec
from msgspec.structs import asdict, replace

from ...errors import UserError
from ...model.region import Region
from ...protocol.messages import Ended, TrialResult
from ..paradigms.scoring import score
from .database import Database
from .participants import id_key
from .recorded import RecordedResult, RecordedSolution
from .records import (
    AlertRecord,
    CataloguedPair,
    Decision,
    Ending,
    ParticipantRecord,
    Score,
    SessionRecord,
    TrialRecord,
    now,
)

MAX_NOTES = 20_000
_SCORED = (*Score.__struct_fields__, "abandoned")

# "id at no site" is format 1's, which had no "first trials" to tell its bearer from another site's namesake.
Erased = Literal["trial", "uid", "id", "id at site", "id at no site", "first trials", "code"]


class Store(Database):
    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        super().__init__(path, read_only=read_only)
        self.id: str = self.value("SELECT id FROM store")

    # Documents are what many rows share (fits, regions, lists of pairs), stored once under their hash.

    def add_document(self, body: bytes) -> str:
        document = hashlib.sha256(body).hexdigest()
        self.query(
            "INSERT INTO documents VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body WHERE length(body) = 0",
            document,
            body,
        )
        return document

    def document(self, document: str) -> bytes:
        """Empty for a fit that a withdrawal erased."""
        return bytes(self.value("SELECT body FROM documents WHERE id = ?", document))

    def catalogue(self, document: str) -> list[CataloguedPair]:
        return CataloguedPair.list_from_json(self.document(document))

    # A thumbnail lets a scene be recognised after its pair has left the study.

    def keep_thumbnails(self, stimuli: Iterable[tuple[str, bytes]]) -> None:
        self.repeat("INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", stimuli)

    def thumbnail(self, fingerprint: str) -> bytes | None:
        return cast(bytes | None, self.value("SELECT picture FROM thumbnails WHERE stimulus = ?", fingerprint))

    # What was erased leaves a hash of its name, so that it cannot come back.

    def mark_erased(self, kind: Erased, *names: str) -> None:
        self.repeat("INSERT OR IGNORE INTO erased VALUES (?, ?)", ((_mark(kind, name), kind) for name in names))

    def is_erased(self, kind: Erased, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM erased WHERE mark = ?", _mark(kind, name)))

    def withdrawals(self) -> int:
        return int(self.value("SELECT count(*) FROM erased WHERE kind = 'uid'"))

    def participant(self, typed_id: str) -> ParticipantRecord | None:
        return next(iter(self.select(ParticipantRecord, key=id_key(typed_id))), None)

    def refuse_withdrawn(self, typed_id: str) -> None:
        if self.is_erased("id", id_key(typed_id)):
            raise UserError(f"{typed_id} withdrew from this study, and what they saw is erased; use another id.")

    def enrol(self, person: ParticipantRecord) -> ParticipantRecord:
        """The stored participant with this person's id, who is added if new."""
        with self.transaction():
            if known := self.participant(person.id):
                return known
            self.refuse_withdrawn(person.id)
            self.insert(person)
            return person

    def end_session(self, session: str, ending: Ending) -> None:
        self.update(SessionRecord, {"ending": ending, "ended_at": now()}, id=session)

    def close_stale_sessions(self, **where: str) -> None:
        """For the one controller, about sessions that it is not running: their end was never written."""
        self.update(SessionRecord, {"ending": "interrupted"}, ending=None, **where)

    def log(self, session: str, text: str) -> None:
        self.insert(AlertRecord(session=session, at=now(), text=text))

    def verify_timing(self, session: str, verdict: dict[str, Any]) -> None:
        """Keep with a session how a photodiode's trace compared with its flips."""
        self.update(SessionRecord, {"photodiode": verdict}, id=session)

    def set_notes(self, session: str, notes: str) -> None:
        if len(notes) > MAX_NOTES:
            raise UserError(f"A session's notes can have {MAX_NOTES:,} characters; shorten them.")
        self.update(SessionRecord, {"notes": notes}, id=session)

    def start_trial(self, trial: TrialRecord, decision: Decision) -> None:
        with self.transaction():
            self.insert(trial)
            packed = zlib.compress(msgspec.json.encode(decision), 1)
            self.query("INSERT INTO raw (trial, decision) VALUES (?, ?)", trial.id, packed)

    def finish_trial(self, result: TrialResult) -> bool:
        """Commit a result, however often it comes. True if it is this store's, so that the display may let it go."""
        with self.transaction():
            if (trial := self.trial(result.trial_id)) is None:
                return self.is_erased("trial", result.trial_id)
            if trial.outcome != "interrupted":
                return True
            if result.ending == "unshown":
                self.query("DELETE FROM trials WHERE id = ?", trial.id)
                self.mark_erased("trial", trial.id)
                self.log(trial.session, f"{trial.pair} was started but never shown, so its scene counts as unseen")
                return True
            if (scored := self.scored(trial, result)) is None:
                return False
            self.update(TrialRecord, {name: getattr(scored, name) for name in _SCORED}, id=trial.id)
            self.query("UPDATE raw SET result = ? WHERE trial = ?", msgspec.json.encode(result).decode(), trial.id)
            return True

    def scored(self, trial: TrialRecord, result: TrialResult) -> TrialRecord | None:
        """The trial with its result. None if it came by a table, from the study that started it."""
        (session,) = self.select(SessionRecord, id=trial.session)
        if not (session.station and (trial.region or trial.catch)):
            return None
        scored = score(
            RecordedResult.of(result),
            None if trial.catch or not trial.region else Region.from_bytes(self.document(trial.region)),
            station=session.station,
            settings=session.settings.trial_in(trial.condition),
        )
        silent = scored.outcome in ("timeout", "correct_rejection")
        return replace(trial, **asdict(scored), abandoned=session.venue == "kiosk" and silent)

    def confirm_presence(self, trial: str) -> None:
        """A visitor's timeout stands as abandoned until this, so that no crash or stop leaves it as real."""
        self.update(TrialRecord, {"abandoned": False}, id=trial)

    def add_solution(self, solution: Ended) -> None:
        text = msgspec.json.encode(solution).decode()
        self.query("UPDATE raw SET solution = ? WHERE trial = ?", text, solution.trial_id)

    def stimuli_with_data(self) -> set[tuple[str, str]]:
        """The name and fingerprint of each pair that real participants saw."""
        real = "SELECT id FROM sessions WHERE mode = 'real'"
        return set(self.query(f"SELECT DISTINCT pair, stimulus FROM trials WHERE session IN ({real})"))

    def pairs_with_trials(self) -> list[CataloguedPair]:
        """Under each name that they have had, the latest last."""
        shown = set(self.query("SELECT DISTINCT stimulus, pair FROM trials"))
        lists = self.query("SELECT catalogue FROM sessions GROUP BY catalogue ORDER BY max(rowid)")
        return [pair for (each,) in lists for pair in self.catalogue(each) if (pair.fingerprint, pair.name) in shown]

    def pairs_seen(self, trials: Sequence[TrialRecord]) -> list[tuple[CataloguedPair, list[CataloguedPair]]]:
        """The pair of each of these trials as it stood then, with all the pairs that then shared its scene."""
        seen, catalogue = [], cache(self.catalogue)  # sessions mostly share one
        for session in dict.fromkeys(trial.session for trial in trials):
            names = {trial.pair for trial in trials if trial.session == session}
            scenes = defaultdict(list)
            for pair in catalogue(self.value("SELECT catalogue FROM sessions WHERE id = ?", session)):
                scenes[pair.scene].append(pair)
            seen += [(pair, scene) for scene in scenes.values() for pair in scene if pair.name in names]
        return seen

    def trial(self, trial: str) -> TrialRecord | None:
        return next(iter(self.select(TrialRecord, id=trial)), None)

    def result(self, trial: str) -> RecordedResult | None:
        text = self.value("SELECT result FROM raw WHERE trial = ?", trial)
        return msgspec.json.decode(text, type=RecordedResult) if text else None

    def solution(self, trial: str) -> RecordedSolution | None:
        text = self.value("SELECT solution FROM raw WHERE trial = ?", trial)
        return msgspec.json.decode(text, type=RecordedSolution) if text else None

    def decision(self, trial: str) -> Decision | None:
        packed = self.value("SELECT decision FROM raw WHERE trial = ?", trial)
        return msgspec.json.decode(zlib.decompress(packed), type=Decision) if packed else None


def _mark(kind: Erased, name: str) -> str:
    return hashlib.sha256(f"{kind} {name}".encode()).hexdigest()
