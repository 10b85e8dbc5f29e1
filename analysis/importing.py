"""Results in, from a trial table. An import is whole or nothing, and a second one adds nothing."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..controller.participants import id_at_site, id_key
from ..controller.records import ParticipantRecord, SessionRecord, TrialRecord, new_id, software
from ..controller.results import Results
from ..controller.store import Store
from ..controller.study import Study
from ..progress import Progress, silent
from .foreign_table import ForeignTrial, Mistakes, Reading, read_trials

SAME_TIME_S = 0.001  # an export rounds


@dataclass
class Imported:
    added: int = 0
    already_there: int = 0
    withdrawn: int = 0  # trials of people who have withdrawn, which stay out
    new_participants: int = 0


def import_trials(
    study: Study, table: Path | str, reading: Reading | None = None, progress: Progress = silent
) -> Imported:
    stimuli, catalogue = study.stimuli(progress), study.catalogue()
    trials = read_trials(Path(table), reading or Reading(), study.settings, stimuli, catalogue)
    with study.store(create=True) as store, store.transaction():
        importer = _Importer(store, msgspec.json.encode(catalogue), study.space.label, Path(table).name)
        mistakes = Mistakes()
        for trial in progress(trials, total=len(trials), description="Importing"):
            with mistakes.noted():
                importer.add(trial)
        mistakes.raise_any()
        return importer.counts


class _Importer:
    def __init__(self, store: Store, catalogue: bytes, colour_table: str, source: str) -> None:
        self.counts = Imported()
        self._store, self._catalogue, self._colour_table, self._source = store, catalogue, colour_table, source
        results = Results.read(store)
        self._sessions = dict(results.sessions)
        self._by_position = {(trial.participant, trial.position): trial for trial in results.trials}
        self._by_scene = {(trial.participant, trial.scene): trial for trial in results.trials}
        self._added: set[str] = set()
        self._people: dict[tuple[str, str], ParticipantRecord | None] = {}

    def add(self, foreign: ForeignTrial) -> None:
        who = (foreign.participant, foreign.site)
        if who not in self._people:
            self._people[who] = self._identify(foreign)
        if (person := self._people[who]) is None:
            self.counts.withdrawn += 1
            return
        pair, position = foreign.pair, foreign.fields["position"]
        if there := self._by_position.get((person.uid, position)):
            if not _same(there, foreign):
                where = "in this table" if there.id in self._added else "in the study"
                raise foreign.row.error(
                    f"{person.id} has another trial at position {position} {where} ({there.pair}, {there.outcome}). "
                    "Positions count through all of a participant's sessions; for another person, give --site or "
                    "another id."
                )
            self.counts.already_there += 1
            return
        if seen := self._by_scene.get((person.uid, pair.scene)):
            raise foreign.row.error(
                f"{person.id} saw the scene of {pair.name} at position {seen.position} too; keep the first look only."
            )
        trial = TrialRecord(
            id=new_id(),
            session=self._session(person, foreign),
            participant=person.uid,
            pair=pair.name,
            scene=pair.scene,
            stimulus=pair.fingerprint,
            **foreign.fields,
        )
        self._store.insert(trial)
        self._by_position[person.uid, position] = self._by_scene[person.uid, pair.scene] = trial
        self._added.add(trial.id)
        self.counts.added += 1

    def _identify(self, foreign: ForeignTrial) -> ParticipantRecord | None:
        """One id at two named sites is two people, the later one called site/id. None for one who has withdrawn."""
        store, name, site = self._store, foreign.participant, foreign.site
        bare = name.removeprefix(f"{site}/")
        if any(store.is_erased("id at site", id_at_site(bare, each)) for each in (site, "")):
            return None
        if not site and store.is_erased("id", id_key(name)):
            return None
        qualified = store.participant(f"{site}/{name}") if site else None
        if known := qualified or store.participant(name):
            sites = {each.site.casefold() for each in store.select(SessionRecord, participant=known.uid)}
            if qualified or not site or not sites.isdisjoint({"", site.casefold()}):
                return known
        if known or store.is_erased("id", id_key(name)):
            name = f"{site}/{name}"
        self.counts.new_participants += 1
        return store.enrol(ParticipantRecord.new(name, excluded=foreign.excluded))

    def _session(self, person: ParticipantRecord, foreign: ForeignTrial) -> str:
        facts = (foreign.session, foreign.site, foreign.mode, foreign.venue, foreign.settings.procedure)
        session = hashlib.sha256(repr((person.uid, *facts)).encode()).hexdigest()[:32]
        if session not in self._sessions:
            self._sessions[session] = SessionRecord(
                id=session,
                participant=person.uid,
                mode=foreign.mode,
                venue=foreign.venue,
                age=foreign.age,
                site=foreign.site,
                settings=foreign.settings,
                catalogue=self._store.add_document(self._catalogue),
                colour_table=self._colour_table,
                software=f"imported by {software()}",
                notes=f"Imported from {self._source}",
                ending="completed",
            )
            self._store.insert(self._sessions[session])
        age = self._sessions[session].age
        if foreign.age is not None and foreign.age != age:
            if age is not None:
                raise foreign.row.error(f"{person.id} is {foreign.age:g} here and {age:g} earlier in the same session.")
            self._store.update(SessionRecord, {"age": foreign.age}, id=session)
            self._sessions[session] = msgspec.structs.replace(self._sessions[session], age=foreign.age)
        return session


def _same(stored: TrialRecord, foreign: ForeignTrial) -> bool:
    times_s = (stored.response_time_s or 0, foreign.fields["response_time_s"] or 0)
    same_look = (stored.pair, stored.outcome) == (foreign.pair.name, foreign.fields["outcome"])
    return same_look and math.isclose(*times_s, abs_tol=SAME_TIME_S)
