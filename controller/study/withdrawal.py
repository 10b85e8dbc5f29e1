"""Leaving a participant out of the results, or erasing them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ...errors import UserError
from ..storage.erasing import compact, erase
from ..storage.participants import id_key, near_matches
from ..storage.records import ParticipantRecord, SessionRecord
from ..storage.results import Results
from ..storage.store import Store
from . import Study
from .folder import OTHER_REPORTS, REPORT_CONTENTS, REPORT_FILE, REPORT_FOLDER
from .record import collect, controller_lock, copy_lock
from .snapshots import places, scrub

T = TypeVar("T")
Guard = Callable[[], AbstractContextManager[None]]


@dataclass(frozen=True)
class Withdrawn:
    participant: str
    trials: int
    notes: list[str]


class ErasedAlready(UserError):
    pass


def find(store: Store, id_or_code: str) -> ParticipantRecord:
    """By id, or by a visitor's withdrawal code however it is spaced."""
    letters = "".join(filter(str.isalnum, id_or_code)).upper()
    code = f"{letters[:4]}-{letters[4:]}"
    if person := store.participant(id_or_code) or next(
        iter(store.select(ParticipantRecord, withdrawal_code=code)), None
    ):
        return person
    if store.is_erased("id", id_key(id_or_code)) or store.is_erased("code", code):
        raise ErasedAlready(f"{id_or_code} has withdrawn, and is erased already.")
    similar = near_matches(id_or_code, (each.id for each in store.select(ParticipantRecord)))
    hint = f"did you mean {' or '.join(similar[:3])}?" if similar else "`flickerlab status` lists the ids."
    raise UserError(f"The study has no participant or withdrawal code {id_or_code!r}; {hint}")


def exclude(study: Study, participant: str, reason: str | None) -> str:
    """Keep their trials, but out of fits, exposure and the analysis. No reason takes them back in. Returns the id."""
    if reason is not None and not 0 < len(reason.strip()) <= 1000:
        raise UserError("Give the reason for the exclusion (--reason), in at most 1,000 characters.")
    with study.store(write=True) as store:
        person = find(store, participant)
        store.update(ParticipantRecord, {"excluded": reason and reason.strip()}, uid=person.uid)
        with copy_lock(study):
            _update_snapshots(study, store)
        return person.id


def withdraw(study: Study, id_or_code: str) -> Withdrawn:
    """Erase a participant from the store, the display's journal, the snapshots, the stored fits and the reports."""
    with study.store(write=True) as store:
        try:
            with store.transaction():
                person = find(store, id_or_code)
                trials = erase_if_idle(study, store, person)
        except ErasedAlready as again:  # the first time may have been cut short
            raise ErasedAlready("\n".join([str(again), *clean_up(study, store)])) from None
        return Withdrawn(person.id, trials, clean_up(study, store))


def erase_if_idle(study: Study, store: Store, person: ParticipantRecord) -> int:
    """Within a transaction, so that no session of theirs begins meanwhile. Returns how many trials they had."""
    if store.select(SessionRecord, participant=person.uid, ending=None):
        try:
            with controller_lock(study):
                store.close_stale_sessions()
        except UserError:
            raise UserError(
                f"{person.id} is in a session, and cannot be erased until it ends; stop it first."
            ) from None
    return erase(store, person)


def clean_up(study: Study, store: Store) -> list[str]:
    """Erase whoever has withdrawn from what was made of the store. Returns what is left to the experimenter."""
    collect(study, store)
    exports = sorted(str(path).replace(".columns.", ".") for path in study.folder.glob("*.columns.*"))
    such_as = f", such as {exports[0]}," if exports else ""
    notes = [f"Exports{such_as} and archives, reports or models saved elsewhere are not touched; make them again."]
    others = f"{OTHER_REPORTS}/*/{REPORT_FOLDER}/{REPORT_CONTENTS}"
    with copy_lock(study):
        for place in (study.folder, *(each.parent.parent for each in study.folder.glob(others))):
            _delete_report(place)
        failed = _update_snapshots(study, store)
        if not compact(store):
            notes.append(
                f"Another program is reading {store.path}, so traces remain; close it and withdraw them again."
            )
    notes += [f"They could not be erased from {path}, which is damaged or read-only; delete it." for path in failed]
    return notes + [
        f"{place} is out of reach; its snapshots are cleaned when it gets its next one."
        for place in places(study)[1:]
        if not place.is_dir()
    ]


class Withdrew(Exception):
    """Somebody withdrew after the results were read; `results` are the rest."""

    def __init__(self, results: Results) -> None:
        self.results = results


def without_withdrawn(study: Study, results: Results, write: Callable[[Results, Guard], T]) -> T:
    """Make files of `results`, starting again without anyone who withdraws meanwhile.

    `write` does the slow work first, and touches the disk only inside its guard, which a withdrawal waits for.
    """

    @contextmanager
    def guard() -> Iterator[None]:
        with copy_lock(study):
            with study.store() as store:
                gone = {uid for uid in results.participants if store.is_erased("uid", uid)}
            if gone:
                raise Withdrew(results.where(lambda session: session.participant not in gone))
            yield

    while True:
        try:
            return write(results, guard)
        except Withdrew as withdrew:
            results = withdrew.results


def _update_snapshots(study: Study, store: Store) -> list[Path]:
    own, *second = places(study)
    return [path for place in (own, *second) for path in scrub(place, store, own=place == own)]


def _delete_report(place: Path) -> None:
    """What the report wrote, and nothing that the experimenter keeps beside it."""
    (place / REPORT_FILE).unlink(missing_ok=True)
    folder = place / REPORT_FOLDER
    if (contents := folder / REPORT_CONTENTS).exists():
        written = set(contents.read_text("utf-8", "replace").splitlines())
        for path in [each for each in folder.iterdir() if each.name in written or each.match(".draft-*")]:
            path.unlink()
        contents.unlink()
        with suppress(OSError):
            folder.rmdir()
