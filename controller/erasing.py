"""Taking a participant out of one store for good."""

from collections.abc import Collection

from ..model.difficulty import Fit
from .participants import id_at_site
from .records import ParticipantRecord, SessionRecord, TrialRecord
from .store import Erased, Store


def erase(store: Store, person: ParticipantRecord) -> int:
    """Delete their rows and the fits that may have learnt from them, leaving marks alone. Returns their trials."""
    with store.transaction():
        sessions = store.select(SessionRecord, participant=person.uid)
        trials = store.select(TrialRecord, participant=person.uid)
        store.mark_erased("uid", person.uid)
        store.mark_erased("id", person.key)
        for session in sessions:
            store.mark_erased("id at site", id_at_site(person.id.removeprefix(f"{session.site}/"), session.site))
        for trial in trials:
            store.mark_erased("trial", trial.id)
        store.query("DELETE FROM participants WHERE uid = ?", person.uid)
        store.query("DELETE FROM documents WHERE id NOT IN (SELECT id FROM documents_in_use)")
        if real := [session.started_at or "" for session in sessions if session.mode == "real"]:
            for (fit,) in store.query(
                "SELECT DISTINCT fit FROM sessions WHERE fit NOT NULL AND started_at > ?", min(real)
            ):
                if (body := store.document(fit)) and not Fit.from_json(body).is_prior:
                    store.query("UPDATE documents SET body = x'' WHERE id = ?", fit)
    return len(trials)


def compact(store: Store) -> None:
    """Leave no deleted page in the file or its log."""
    store.query("VACUUM")
    store.query("PRAGMA wal_checkpoint(TRUNCATE)")


def erase_withdrawn(store: Store, other: Store, *, marks: Collection[Erased]) -> int:
    """Take over the other store's `marks`, and erase whoever has withdrawn there. Returns how many that was."""
    with store.transaction():
        for mark, kind in other.query("SELECT mark, kind FROM erased WHERE kind != 'trial'"):
            if kind in marks:
                store.query("INSERT OR IGNORE INTO erased VALUES (?, ?)", mark, kind)
        gone = [person for person in store.select(ParticipantRecord) if store.is_erased("uid", person.uid)]
        for person in gone:
            erase(store, person)
    return len(gone)
