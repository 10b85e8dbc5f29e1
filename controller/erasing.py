"""Taking a participant out of one store for good."""

from collections.abc import Collection

from ..model.difficulty import Fit
from .participants import id_at_site
from .records import ParticipantRecord, SessionRecord
from .store import Erased, Store


def erase(store: Store, person: ParticipantRecord) -> int:
    """Delete their rows and the fits that may have learnt from them, leaving marks alone. Returns their trials."""
    with store.transaction():
        trials = [trial for (trial,) in store.query("SELECT id FROM trials WHERE participant = ?", person.uid)]
        sites = {session.site for session in store.select(SessionRecord, participant=person.uid)}
        store.mark_erased("uid", person.uid)
        store.mark_erased("id", person.key)
        store.mark_erased("id at site", *(id_at_site(person.id, site) for site in sites if site))
        store.mark_erased("trial", *trials)
        if "" in sites:
            store.mark_erased("id at no site", person.key)
        if person.withdrawal_code:
            store.mark_erased("code", person.withdrawal_code)
        store.repeat("UPDATE documents SET body = x'' WHERE id = ?", zip(fits_taught_by(store, person.uid)))
        store.query("DELETE FROM participants WHERE uid = ?", person.uid)
        store.query("DELETE FROM documents WHERE id NOT IN (SELECT id FROM documents_in_use)")
    return len(trials)


def fits_taught_by(store: Store, uid: str) -> set[str]:
    """The stored fits that may have learnt from this person: all since their first real session began."""
    first = "SELECT min(coalesce(started_at, '')) FROM sessions WHERE participant = ? AND mode = 'real'"
    later = store.query(f"SELECT DISTINCT fit FROM sessions WHERE fit NOT NULL AND started_at > ({first})", uid)
    return {fit for (fit,) in later if (body := store.document(fit)) and not Fit.from_json(body).is_prior}


def compact(store: Store) -> bool:
    """Leave no deleted page in the file or its log. False if a reader still holds on to them."""
    store.query("VACUUM")
    return not store.value("PRAGMA wal_checkpoint(TRUNCATE)")


def take_marks(store: Store, other: Store, kinds: Collection[Erased]) -> list[ParticipantRecord]:
    """Learn what the other store has erased. Returns the people here who are to be erased in consequence."""
    marks = other.query("SELECT mark, kind FROM erased")
    store.repeat("INSERT OR IGNORE INTO erased VALUES (?, ?)", (row for row in marks if row[1] in kinds))
    for (trial,) in store.query("SELECT id FROM trials WHERE outcome = 'interrupted'"):
        if store.is_erased("trial", trial):  # it turned out never to have been shown
            store.query("DELETE FROM trials WHERE id = ?", trial)
    return [person for person in store.select(ParticipantRecord) if store.is_erased("uid", person.uid)]
