"""Taking a participant out of one store for good, and carrying that into its copies."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import get_args

from ...model.difficulty import Fit
from .participants import bare_id, id_at_site
from .records import ParticipantRecord, SessionRecord
from .store import Erased, Store

MARKED_TRIALS = 3  # enough that two people do not share them, and that their hash does not give them away


def erase(store: Store, person: ParticipantRecord) -> int:
    """Delete their rows and the fits that may have learnt from them, leaving marks alone. Returns their trials."""
    with store.transaction():
        trials = [trial for (trial,) in store.query("SELECT id FROM trials WHERE participant = ?", person.uid)]
        sites = {session.site for session in store.select(SessionRecord, participant=person.uid)}
        store.mark_erased("uid", person.uid)
        store.mark_erased("id", person.key)
        store.mark_erased("id at site", *(id_at_site(person.id, site) for site in sites if site))
        store.mark_erased("trial", *trials)
        first = "SELECT stimulus, outcome, response_time_s FROM trials WHERE participant = ? ORDER BY position"
        store.mark_erased("first trials", first_trials(person.id, store.query(first, person.uid)))
        if person.withdrawal_code:
            store.mark_erased("code", person.withdrawal_code)
        store.repeat("UPDATE documents SET body = x'' WHERE id = ?", zip(fits_taught_by(store, person.uid)))
        store.query("DELETE FROM participants WHERE uid = ?", person.uid)
        store.query("DELETE FROM documents WHERE id NOT IN (SELECT id FROM documents_in_use)")
    return len(trials)


def first_trials(participant: str, trials: Iterable[tuple[str, str, float | None]]) -> str:
    """What tells a person's rows in a table, under whatever site, from those of a namesake."""
    answered = ((stimulus, time_s) for stimulus, outcome, time_s in trials if outcome != "interrupted")
    described = (f"{stimulus} {time_s or 0:.1f}" for stimulus, time_s in islice(answered, MARKED_TRIALS))
    return " ".join([bare_id(participant), *described])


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


def catch_up(copy: Store, later: Store) -> None:
    """Give a copy the withdrawals and exclusions of a later state of its store. If it has them, it is not touched."""
    marks, reasons = "SELECT mark FROM erased WHERE kind = 'uid'", "SELECT excluded, uid FROM participants"
    now = {uid: reason for reason, uid in later.query(reasons)}
    changed = [(now[uid], uid) for reason, uid in copy.query(reasons) if now.get(uid, reason) != reason]
    if not changed and set(later.query(marks)) <= set(copy.query(marks)):
        return
    copy.upgrade()
    with copy.transaction():
        copy.repeat("UPDATE participants SET excluded = ? WHERE uid = ?", changed)
        gone = take_marks(copy, later, get_args(Erased))
        for person in gone:
            erase(copy, person)
    if gone:
        compact(copy)
