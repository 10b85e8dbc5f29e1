"""Taking in another site's results. A merge is whole or nothing, and a second one adds only what is new."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from msgspec.structs import asdict, replace

from ..controller.erasing import compact, erase_withdrawn
from ..controller.participants import MAX_ID_LENGTH, id_key
from ..controller.records import Event, ParticipantRecord, SessionRecord
from ..controller.results import Results
from ..controller.snapshots import opened
from ..controller.store import Store
from ..controller.study import STORE_FILE, Study
from ..controller.withdrawal import clean_up
from ..errors import UserError
from .comparing import differences


@dataclass
class Merged:
    participants: int = 0
    sessions: int = 0
    trials: int = 0
    renamed: dict[str, str] = field(default_factory=dict)  # each new id, and what it was at its own site
    withdrawn: int = 0  # people erased here because they withdrew there
    notes: list[str] = field(default_factory=list)


def merge(study: Study, others: Sequence[Path | str], *, accept_differences: bool = False) -> Merged:
    """Add to `study` the results of other studies' folders, or of their results.sqlite or snapshots."""
    merged = Merged()
    fingerprints = {each.pair.name: each.fingerprint for each in study.stimuli()}
    with study.store(create=True) as store:
        with store.transaction():
            for path in map(Path, others):
                if study.folder.resolve() in (path.resolve(), path.resolve().parent):
                    raise UserError(f"{path} is the study itself; name the one to merge into first, then the others.")
                with _store_of(path) as other, other.transaction(write=False):
                    merged.withdrawn += erase_withdrawn(store, other, marks=("uid", "id at site"))
                    theirs = Results.read(other).where(lambda each: not store.is_erased("uid", each.participant))
                    _require_same_stimuli(theirs, fingerprints | store.stimuli_with_data(), path)
                    _Merger(store, other, path, merged).add(theirs, accept_differences)
        if merged.withdrawn:
            compact(store)
            merged.notes += clean_up(study, store)
    return merged


@contextmanager
def _store_of(path: Path) -> Iterator[Store]:
    if not path.is_dir():
        with opened(path) as store:
            yield store
    elif (path / STORE_FILE).exists():
        other = Study(path)
        with other.store() as store:
            other.collect(store)
            yield store
    else:
        raise UserError(f"{path} has no {STORE_FILE}, so there is nothing to merge; name a study that has been run.")


def _require_same_stimuli(theirs: Results, fingerprints: dict[str, str], path: Path) -> None:
    real = theirs.where(lambda session: session.mode == "real")
    if different := sorted({trial.pair for trial in real.trials if fingerprints.get(trial.pair) != trial.stimulus}):
        more = f" and {len(different) - 8} more" if len(different) > 8 else ""
        raise UserError(
            f"{path} used different stimuli, so nothing was merged: {', '.join(different[:8])}{more} have other "
            "pictures here, or are not in pairs.csv. Sites must run copies of one study."
        )


class _Merger:
    def __init__(self, store: Store, other: Store, path: Path, merged: Merged) -> None:
        self._store, self._other, self._path, self._merged = store, other, path, merged
        self._ours = Results.read(store)
        resolved = path.resolve()
        self._unnamed_site = resolved.parent.name if resolved.name == STORE_FILE else resolved.stem

    def add(self, theirs: Results, accept_differences: bool) -> None:
        ours, store = self._ours, self._store
        new = theirs.where(lambda session: session.id not in ours.sessions)
        if (differing := differences(ours, new)) and not accept_differences:
            advice = "To pool them all the same, add --accept-differences; each session then records this."
            raise UserError(
                "\n".join([f"{self._path} was run differently, so nothing was merged.", *differing, advice])
            )
        self._merged.notes += differing
        sites = {session.participant: session.site or self._unnamed_site for session in theirs.sessions.values()}
        for person in theirs.participants.values():
            self._add_person(person, sites[person.uid])
        for session in theirs.sessions.values():
            self._add_session(session, differing)
        known = {trial.id: trial for trial in ours.trials}
        for trial in theirs.trials:
            if trial.id in known and (known[trial.id].outcome != "interrupted" or trial == known[trial.id]):
                continue
            store.query("DELETE FROM trials WHERE id = ?", trial.id)  # its result has come since
            self._copy_documents(trial.region)
            try:
                store.insert(trial)
            except sqlite3.IntegrityError:
                raise UserError(
                    f"{theirs.participants[trial.participant].id} went on both here and in {self._path} after the "
                    "study was copied, so their trials clash; nothing was merged. `import` the rows to keep."
                ) from None
            for raw in self._other.query("SELECT * FROM raw WHERE trial = ?", trial.id):
                store.query("INSERT INTO raw VALUES (?, ?, ?, ?)", *raw)
            self._merged.trials += trial.id not in known
        for trial in known.values():
            if trial.outcome == "interrupted" and self._other.is_erased("trial", trial.id):
                store.query("DELETE FROM trials WHERE id = ?", trial.id)  # it turned out never to have been shown

    def _add_person(self, person: ParticipantRecord, site: str) -> None:
        store = self._store
        if known := self._ours.participants.get(person.uid):
            store.update(ParticipantRecord, {"excluded": known.excluded or person.excluded}, uid=person.uid)
            return
        qualified = f"{site[: MAX_ID_LENGTH // 2]}/{person.id}"[: MAX_ID_LENGTH - 4]
        names = (person.id if tries == 0 else qualified if tries == 1 else f"{qualified}/{tries}" for tries in count())
        name = next(each for each in names if not (store.participant(each) or store.is_erased("id", id_key(each))))
        store.insert(replace(person, id=name, key=id_key(name)))
        self._merged.participants += 1
        if name != person.id:
            self._merged.renamed[name] = person.id

    def _add_session(self, session: SessionRecord, differing: list[str]) -> None:
        store = self._store
        session = replace(session, ending=session.ending or "interrupted")
        if known := self._ours.sessions.get(session.id):
            later = {"notes": known.notes or session.notes, "photodiode": known.photodiode or session.photodiode}
            if known.ending == "interrupted":
                later |= {name: asdict(session)[name] for name in ("ending", "ended_at")}
            store.update(SessionRecord, later, id=session.id)
            return
        self._copy_documents(session.catalogue, session.fit)
        store.insert(replace(session, site=session.site or self._unnamed_site))
        for event in self._other.select(Event, session=session.id):
            store.insert(event)
        for text in differing:
            store.log(session.id, f"Merged despite a difference. {text}")
        self._merged.sessions += 1

    def _copy_documents(self, *documents: str | None) -> None:
        for document in filter(None, documents):
            if not self._store.query("SELECT 1 FROM documents WHERE id = ?", document):
                self._store.query("INSERT INTO documents VALUES (?, ?)", document, self._other.document(document))
