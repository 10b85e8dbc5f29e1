"""Taking in another site's results. A merge is whole or nothing, and a second one adds only what is new."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from msgspec.structs import asdict, replace

from ...controller.session.history import keep_thumbnails
from ...controller.storage.copies import STORE_FILE, opened
from ...controller.storage.erasing import fits_taught_by, take_marks
from ...controller.storage.gaze import keep_gaze, packed_gaze, trials_with_gaze
from ...controller.storage.participants import id_key, qualified_id
from ...controller.storage.records import AlertRecord, ParticipantRecord, SessionRecord, TrialRecord
from ...controller.storage.results import Results
from ...controller.storage.store import Store
from ...controller.study import Study
from ...controller.study.folder import SETTINGS_FILE, SNAPSHOT_FOLDER
from ...controller.study.record import collect
from ...controller.study.snapshots import snapshot_notes
from ...controller.study.withdrawal import clean_up, erase_if_idle
from ...errors import UserError
from ...words import counted
from .anonymous import OF_OUR_ARCHIVE, is_archived_from
from .comparing import differences

Source = Study | Path | str


@dataclass
class Merged:
    participants: int = 0
    sessions: int = 0
    trials: int = 0
    renamed: dict[str, str] = field(default_factory=dict)  # each new id, and what it was at its own site
    withdrawn: int = 0  # people erased here because they withdrew there
    gaze: int = 0  # trials that gained theirs
    notes: list[str] = field(default_factory=list)


def merge(study: Study, others: Source | Sequence[Source], *, accept_differences: bool = False) -> Merged:
    """Add to `study` the results of other studies' folders, or of their results.sqlite or snapshots."""
    merged = Merged()
    stimuli = study.stimuli()
    sources = [others] if isinstance(others, Study | Path | str) else others
    files = [_store_file(each.folder if isinstance(each, Study) else Path(each), study) for each in sources]
    with study.store(create=True) as store:
        with store.transaction():
            for path in files:
                with _collected(path) as other, other.transaction(write=False):
                    # An id without its site means someone else at each site, so those marks stay where they are.
                    for person in take_marks(store, other, ("uid", "id at site", "first trials", "code", "trial")):
                        erase_if_idle(study, store, person)
                        merged.withdrawn += 1
                    merger = _Merger(store, other, _site_after(path, study), merged)
                    known = {each.fingerprint for each in stimuli} | {each for _, each in store.stimuli_with_data()}
                    _require_same_stimuli(merger.theirs, known, path)
                    merger.add(accept_differences)
                    store.keep_thumbnails(other.query("SELECT stimulus, picture FROM thumbnails"))
            keep_thumbnails(store, stimuli)
        if merged.withdrawn:
            merged.notes += clean_up(study, store)
    if merged.trials or merged.sessions or merged.gaze or merged.notes:
        merged.notes += snapshot_notes(study)
    return merged


def _store_file(other: Path, study: Study) -> Path:
    path = other / STORE_FILE if other.is_dir() else other
    if path.resolve() == (study.folder / STORE_FILE).resolve():
        raise UserError(f"{other} is the study itself; name the one to merge into first, then the others.")
    if not path.exists():
        raise UserError(f"There is no {path}, so there is nothing to merge; name a study that has been run.")
    return path


@contextmanager
def _collected(path: Path) -> Iterator[Store]:
    with opened(path) as store:
        if path.name == STORE_FILE and path.with_name(SETTINGS_FILE).exists():
            collect(Study(path.parent), store)
        yield store


def _site_after(path: Path, study: Study) -> str:
    """For a site without a name: its study's folder, or a loose file. None is needed for this study's own copies."""
    path = path.absolute()
    if path.parent.name == SNAPSHOT_FOLDER:
        folder = path.parent.parent.resolve()
        return "" if folder == study.folder.resolve() else folder.name
    return path.parent.resolve().name if path.name == STORE_FILE else path.stem


def _require_same_stimuli(theirs: Results, fingerprints: set[str], path: Path) -> None:
    real = theirs.where(lambda session: session.mode == "real")
    if different := sorted({trial.pair for trial in real.trials if trial.stimulus not in fingerprints}):
        more = f" and {len(different) - 8} more" if len(different) > 8 else ""
        raise UserError(
            f"{path} used different stimuli, so nothing was merged: {', '.join(different[:8])}{more} have other "
            "pictures here, or are not in pairs.csv. Sites must run copies of one study."
        )


class _Merger:
    def __init__(self, store: Store, other: Store, unnamed_site: str, merged: Merged) -> None:
        self._store, self._other, self._unnamed_site, self._merged = store, other, unnamed_site, merged
        self._ours, everyone = Results.read(store), Results.read(other)
        withdrawn = {uid for uid in everyone.participants if store.is_erased("uid", uid)}
        archived = {uid for uid in everyone.participants if is_archived_from(store.id, uid)}
        if archived:
            merged.notes.append(f"Left out {counted(len(archived), 'participant')} {OF_OUR_ARCHIVE}.")
        left_out = withdrawn | archived
        self.theirs = everyone.where(lambda session: session.participant not in left_out)
        self._erased_fits = {fit for uid in withdrawn for fit in fits_taught_by(other, uid)}

    def add(self, accept_differences: bool) -> None:
        theirs = self.theirs
        if (differing := differences(self._ours, theirs.where(self._is_news))) and not accept_differences:
            advice = "To pool them all the same, add --accept-differences; each session then records this."
            raise UserError(
                "\n".join([f"{self._other.path} was run differently, so nothing was merged.", *differing, advice])
            )
        self._merged.notes += differing
        sites = {session.participant: session.site or self._unnamed_site for session in theirs.sessions.values()}
        groups = self._groups()
        for person in theirs.participants.values():
            self._add_person(person, sites[person.uid])
        for session in theirs.sessions.values():
            self._add_session(session, differing)
        self._store.repeat(
            "UPDATE sessions SET [group] = ? WHERE participant = ?", zip(groups.values(), groups, strict=True)
        )
        self._store.insert(*self._new_events())
        self._add_trials()
        lacking = {trial.id for trial in theirs.trials} - trials_with_gaze(self._store)
        self._merged.gaze += keep_gaze(self._store, packed_gaze(self._other, lacking & trials_with_gaze(self._other)))

    def _groups(self) -> dict[str, str]:
        """Of their participants, by uid, from whichever record names one, and in our spelling."""
        ours = {each.participant: each.group for each in self._ours.sessions.values() if each.group}
        spellings = {group.casefold(): group for group in ours.values()}
        groups = {uid: group for uid, group in ours.items() if uid in self.theirs.participants}
        for session in (each for each in self.theirs.sessions.values() if each.group):
            group = spellings.get(session.group.casefold(), session.group)
            if groups.setdefault(session.participant, group) != group:
                person = self.theirs.participants[session.participant]
                raise UserError(
                    f"{person.id} is in the group {groups[person.uid]!r} here and in {group!r} in {self._other.path}, "
                    "so nothing was merged. In the study that has it wrong, `export`, correct the group, `restore` a "
                    "snapshot from before their sessions, and `import` the table."
                )
        return groups

    def _is_news(self, session: SessionRecord) -> bool:
        """Whether it is not here, or only as much of it as a table carries."""
        known = self._ours.sessions.get(session.id)
        return known is None or (known.station is None and session.station is not None)

    def _add_person(self, person: ParticipantRecord, site: str) -> None:
        store = self._store
        if known := self._ours.participants.get(person.uid):
            if person.excluded and not known.excluded:
                store.update(ParticipantRecord, {"excluded": person.excluded}, uid=person.uid)
                self._merged.notes.append(f"{known.id} is now excluded here, as there: {person.excluded}")
            elif known.excluded and not person.excluded:
                self._merged.notes.append(f"{known.id} stays excluded here, though not there.")
            return
        bare, site = person.id.removeprefix(f"{site}/"), site or "restored"
        numbered = (qualified_id(f"{bare}/{number}", site) for number in count(2))
        names = chain([person.id, qualified_id(bare, site)], numbered)
        name = next(each for each in names if not (store.participant(each) or store.is_erased("id", id_key(each))))
        store.insert(replace(person, id=name, key=id_key(name)))
        self._merged.participants += 1
        if name != person.id:
            self._merged.renamed[name] = person.id

    def _add_session(self, session: SessionRecord, differing: list[str]) -> None:
        store, known = self._store, self._ours.sessions.get(session.id)
        if known and not self._is_news(session):
            later = {"notes": known.notes or session.notes, "photodiode": known.photodiode or session.photodiode}
            if known.ending == "interrupted" and session.ended_at:
                later |= {"ending": session.ending, "ended_at": session.ended_at}
            store.update(SessionRecord, later, id=session.id)
            return
        session = replace(session, ending=session.ending or "interrupted", site=session.site or self._unnamed_site)
        self._copy_documents(session.catalogue, session.fit)
        if known:
            store.update(SessionRecord, asdict(session), id=session.id)
        else:
            store.insert(session)
            self._merged.sessions += 1
        for text in differing:
            store.log(session.id, f"Merged despite a difference. {text}")

    def _new_events(self) -> list[AlertRecord]:
        known = set(self._store.select(AlertRecord))
        return [
            each
            for each in self._other.select(AlertRecord)
            if each.session in self.theirs.sessions and each not in known
        ]

    def _add_trials(self) -> None:
        store, known = self._store, {trial.id: trial for trial in self._ours.trials}
        by_session: dict[str, list[TrialRecord]] = defaultdict(list)
        our_gaze: list[tuple[str, bytes]] = []  # of the trials that theirs replace
        for trial in self.theirs.trials:
            if ours := known.get(trial.id):
                extra = (trial.extra or {}) | (ours.extra or {}) or None
                if not _says_more(trial, ours):
                    if extra != ours.extra:
                        store.update(TrialRecord, {"extra": extra}, id=trial.id)
                    continue
                trial = replace(trial, extra=extra)
                our_gaze += packed_gaze(store, [trial.id])
                store.query("DELETE FROM trials WHERE id = ?", trial.id)
            elif trial.outcome == "interrupted" and store.is_erased("trial", trial.id):
                continue  # it turned out never to have been shown
            by_session[trial.session].append(trial)
            self._merged.trials += trial.id not in known
        self._copy_documents(*{trial.region for trials in by_session.values() for trial in trials})
        for session, trials in by_session.items():
            try:
                store.insert(*trials)
            except sqlite3.IntegrityError:
                raise UserError(
                    f"{self.theirs.participants[trials[0].participant].id} went on both here and in {self._other.path} "
                    "after the study was copied, so their trials clash; nothing was merged. Export there, and "
                    "`import` the rows to keep."
                ) from None
            ids = {trial.id for trial in trials}
            raws = self._other.query("SELECT raw.* FROM raw JOIN trials ON id = trial WHERE session = ?", session)
            store.repeat("INSERT INTO raw VALUES (?, ?, ?, ?)", (raw for raw in raws if raw[0] in ids))
        keep_gaze(store, our_gaze)

    def _copy_documents(self, *documents: str | None) -> None:
        for document in filter(None, documents):
            if not self._store.query("SELECT 1 FROM documents WHERE id = ?", document):
                body = b"" if document in self._erased_fits else self._other.document(document)
                self._store.query("INSERT INTO documents VALUES (?, ?)", document, body)


def _says_more(theirs: TrialRecord, ours: TrialRecord) -> bool:
    """Whether their copy of a trial has all that ours has, and also its result, raw facts or visitor's answer."""

    def facts(trial: TrialRecord) -> set[str]:
        held = {"result": trial.outcome != "interrupted", "raw": trial.region}
        held["present"] = held["result"] and held["raw"] and not trial.abandoned
        return {name for name, there in held.items() if there}

    return theirs != ours and facts(theirs) > facts(ours)
