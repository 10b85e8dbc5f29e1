"""The record: the rules by which sessions and trials enter results.sqlite.

A trial is committed as `interrupted` before it is shown, and its result replaces that whenever it arrives. The tables'
own constraints refuse a second look at a scene and a second open session.
"""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from ..errors import UserError
from ..model.region import Region
from ..protocol.messages import SolutionShown, TrialResult
from .database import Database
from .participants import clean_id, id_key
from .records import (
    CataloguedPair,
    Decision,
    Ending,
    Event,
    ParticipantRecord,
    SessionRecord,
    TrialRecord,
    new_id,
    now,
)
from .scoring import score


class Store(Database):
    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self.id: str = self.value("SELECT id FROM store")

    # Documents are what many rows share (fits, regions, lists of pairs), stored once under their hash.

    def add_document(self, body: bytes) -> str:
        document = hashlib.sha256(body).hexdigest()
        self.query("INSERT OR IGNORE INTO documents VALUES (?, ?)", document, body)
        return document

    def document(self, document: str) -> bytes:
        return bytes(self.value("SELECT body FROM documents WHERE id = ?", document))

    def catalogue(self, document: str) -> list[CataloguedPair]:
        return msgspec.json.decode(self.document(document), type=list[CataloguedPair])

    # What was erased leaves a mark, so that it cannot come back: a random id, or the hash of a typed one.

    def mark_erased(self, name: str) -> None:
        self.query("INSERT OR IGNORE INTO erased VALUES (?)", _mark(name))

    def is_erased(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM erased WHERE mark = ?", _mark(name)))

    def participant(self, typed_id: str) -> ParticipantRecord | None:
        return next(iter(self.select(ParticipantRecord, key=id_key(typed_id))), None)

    def refuse_withdrawn(self, typed_id: str) -> None:
        if self.is_erased(f"id {id_key(typed_id)}"):
            raise UserError(f"{typed_id} withdrew from this study, and what they saw is erased; use another id.")

    def enrol(self, typed_id: str) -> ParticipantRecord:
        """The participant with this id, who is added if new."""
        with self.transaction():
            if known := self.participant(typed_id):
                return known
            self.refuse_withdrawn(typed_id)
            self.insert(added := ParticipantRecord(uid=new_id(), id=clean_id(typed_id), key=id_key(typed_id)))
            return added

    def end_session(self, session: str, ending: Ending) -> None:
        self.update(SessionRecord, {"ending": ending, "ended_at": now()}, id=session)

    def close_stale_sessions(self) -> None:
        """For the one controller at its start: whatever is still open, the last one died with."""
        self.update(SessionRecord, {"ending": "interrupted"}, ending=None)

    def log(self, session: str, text: str) -> None:
        self.insert(Event(session=session, at=now(), text=text))

    def start_trial(self, trial: TrialRecord, decision: Decision) -> None:
        with self.transaction():
            self.insert(trial)
            packed = zlib.compress(msgspec.json.encode(decision), 1)
            self.query("INSERT INTO raw (trial, decision) VALUES (?, ?)", trial.id, packed)

    def finish_trial(self, result: TrialResult) -> bool:
        """Commit a result, however often it comes. True if it is this store's, so that the display may let it go."""
        with self.transaction():
            if (trial := self.trial(result.trial_id)) is None:
                return self.is_erased(result.trial_id)
            if trial.outcome != "interrupted":
                return True
            if result.ending == "unshown":
                self.query("DELETE FROM trials WHERE id = ?", trial.id)
                self.mark_erased(trial.id)
                self.log(trial.session, f"{trial.pair} was started but never shown, so its scene is not spent")
                return True
            (session,) = self.select(SessionRecord, id=trial.session)
            assert session.station and trial.region, "only a station's own trials get results"
            scored = score(
                result,
                Region.from_bytes(self.document(trial.region)),
                station=session.station,
                tolerance_deg=session.settings.trial.hit_tolerance_deg,
            )
            self.update(TrialRecord, asdict(scored), id=trial.id)
            self.query("UPDATE raw SET result = ? WHERE trial = ?", msgspec.json.encode(result).decode(), trial.id)
            return True

    def add_solution(self, solution: SolutionShown) -> None:
        text = msgspec.json.encode(solution).decode()
        self.query("UPDATE raw SET solution = ? WHERE trial = ?", text, solution.trial_id)

    def stimuli_with_data(self) -> dict[str, str]:
        """The fingerprint that each pair had when real participants saw it."""
        real = "SELECT id FROM sessions WHERE mode = 'real'"
        return dict(self.query(f"SELECT DISTINCT pair, stimulus FROM trials WHERE session IN ({real})"))

    def pairs_seen(self, trials: Sequence[TrialRecord]) -> list[CataloguedPair]:
        """The pairs of these trials, as they stood then."""
        seen = []
        for session in dict.fromkeys(trial.session for trial in trials):
            names = {trial.pair for trial in trials if trial.session == session}
            catalogue = self.catalogue(self.value("SELECT catalogue FROM sessions WHERE id = ?", session))
            seen += [pair for pair in catalogue if pair.name in names]
        return seen

    def trial(self, trial: str) -> TrialRecord | None:
        return next(iter(self.select(TrialRecord, id=trial)), None)

    def result(self, trial: str) -> TrialResult | None:
        text = self.value("SELECT result FROM raw WHERE trial = ?", trial)
        return msgspec.json.decode(text, type=TrialResult) if text else None

    def solution(self, trial: str) -> SolutionShown | None:
        text = self.value("SELECT solution FROM raw WHERE trial = ?", trial)
        return msgspec.json.decode(text, type=SolutionShown) if text else None

    def decision(self, trial: str) -> Decision | None:
        packed = self.value("SELECT decision FROM raw WHERE trial = ?", trial)
        return msgspec.json.decode(zlib.decompress(packed), type=Decision) if packed else None


def _mark(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()
