"""Results in, from a trial table. An import is whole or nothing, and a second one adds nothing."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import msgspec

from ..controller.participants import id_at_site, id_key, qualified_id
from ..controller.records import ParticipantRecord, SessionRecord, TrialRecord, new_id, software
from ..controller.snapshots import snapshot_notes
from ..controller.store import Store
from ..controller.study import Study
from ..errors import UserError
from ..progress import Progress, silent
from .foreign_table import OUR_ID, ForeignTrial, Reading, Sitting, read_trials, refuse, without_zeros

SAME_TIME_S = 0.001  # an export rounds


@dataclass
class Imported:
    added: int = 0
    already_there: int = 0
    withdrawn: int = 0  # trials of people who have withdrawn, which stay out
    new_participants: int = 0
    notes: list[str] = field(default_factory=list)


def import_trials(
    study: Study, table: Path | str, reading: Reading | None = None, progress: Progress = silent
) -> Imported:
    stimuli, catalogue = study.stimuli(progress), study.catalogue()
    people: dict[tuple[str, str], list[ForeignTrial]] = defaultdict(list)
    for trial in read_trials(Path(table), reading or Reading(), study.settings, stimuli, catalogue):
        people[trial.sitting.participant.casefold(), trial.sitting.site.casefold()].append(trial)
    with study.store(create=True) as store, store.transaction():
        importer = _Importer(store, msgspec.json.encode(catalogue), study.space.label, Path(table).name)
        for trials in progress(people.values(), total=len(people), description="Importing"):
            importer.add(sorted(trials, key=lambda trial: trial.position))
        refuse(importer.mistakes)
    if importer.counts.added:
        importer.counts.notes += snapshot_notes(study)
    return importer.counts


class _Importer:
    """Rows that flickerlab exported keep their ids, so that a merge or a withdrawal knows them for the same."""

    def __init__(self, store: Store, catalogue: bytes, colour_table: str, source: str) -> None:
        self.counts = Imported()
        self.mistakes: list[str] = []
        self._store, self._colour_table, self._source = store, colour_table, source
        self._catalogue = cache(lambda: store.add_document(catalogue))
        self._people = {person.uid: person for person in store.select(ParticipantRecord)}
        self._numbered = {without_zeros(each.id): each for each in self._people.values()}
        self._trial_ids = {trial for (trial,) in store.query("SELECT id FROM trials")}
        self._sessions: dict[Sitting, str] = {}

    def add(self, trials: Sequence[ForeignTrial]) -> None:
        """One person's trials, in order."""
        try:
            person = self._identify(trials)
        except UserError as error:
            self.mistakes.append(str(trials[0].row.error(str(error))))
            return
        if person is None:
            self.counts.withdrawn += len(trials)
            return
        stored = self._looks_of(person)
        by_position, by_scene = dict(stored), {trial.scene: trial for trial in stored.values()}
        for foreign in trials:
            try:
                if self._is_new(person, foreign, by_position, by_scene, stored):
                    by_position[foreign.position] = by_scene[foreign.pair.scene] = self._record(person, foreign)
            except UserError as error:
                self.mistakes.append(str(foreign.row.error(str(error))))
        new = [trial for position, trial in by_position.items() if position not in stored]
        self._store.insert(*new)
        self.counts.added += len(new)
        self.counts.already_there += len(trials) - len(new)

    def _is_new(
        self,
        person: ParticipantRecord,
        foreign: ForeignTrial,
        by_position: Mapping[int, TrialRecord],
        by_scene: Mapping[str, TrialRecord],
        stored: Mapping[int, TrialRecord],
    ) -> bool:
        """Raises if it contradicts another trial."""
        if foreign.fields["outcome"] == "interrupted" and self._store.is_erased("trial", foreign.id):
            return False  # it turned out never to have been shown
        if there := by_position.get(foreign.position):
            if _same(there, foreign):
                return False
            where = "in the study" if there.position in stored else "in this table"
            raise UserError(
                f"{person.id} has another trial at position {there.position} {where} ({there.pair}, {there.outcome}). "
                "Positions count through all of a participant's sessions; for another person, give --site or "
                "another id."
            )
        if seen := by_scene.get(foreign.pair.scene):
            raise UserError(
                f"{person.id} saw the scene of {foreign.pair.name} at position {seen.position} too ({seen.pair}); "
                "keep the first look only."
            )
        return True

    def _record(self, person: ParticipantRecord, foreign: ForeignTrial) -> TrialRecord:
        sitting, pair = foreign.sitting, foreign.pair
        if sitting not in self._sessions:
            self._sessions[sitting] = self._session(person, sitting)
        kept = foreign.id and sitting.uid == person.uid and foreign.id not in self._trial_ids
        self._trial_ids.add(foreign.id)
        return TrialRecord(
            id=foreign.id if kept else new_id(),
            session=self._sessions[sitting],
            participant=person.uid,
            position=foreign.position,
            pair=pair.name,
            scene=pair.scene,
            stimulus=pair.fingerprint,
            **foreign.fields,
        )

    def _looks_of(self, person: ParticipantRecord) -> dict[int, TrialRecord]:
        return {trial.position: trial for trial in self._store.select(TrialRecord, participant=person.uid)}

    def _identify(self, trials: Sequence[ForeignTrial]) -> ParticipantRecord | None:
        """One id at two sites is two people, the later one called site/id. None for one who has withdrawn."""
        store, first = self._store, trials[0].sitting
        name, site = first.participant, first.site
        if store.is_erased("uid", first.uid):
            return None
        if (known := self._people.get(first.uid)) and _bare(known.id) == _bare(name):
            return known
        if site and (qualified := store.participant(qualified_id(name, site))):
            return qualified
        if (namesake := store.participant(name)) and self._is_theirs(namesake, trials):
            return namesake
        twin = self._numbered.get(without_zeros(name))
        if twin and not namesake and self._is_theirs(twin, trials) and any(self._agreement(twin, trials)):
            return twin
        id_erased = store.is_erased("id", id_key(name))
        if site and (
            store.is_erased("id at site", id_at_site(name, site)) or store.is_erased("id at no site", id_key(name))
        ):
            return None
        if id_erased and not site:
            return None
        excluded = next(filter(None, (trial.sitting.excluded for trial in trials)), None)
        person = ParticipantRecord.new(qualified_id(name, site) if namesake or id_erased else name, excluded=excluded)
        if first.uid and not known:
            person = msgspec.structs.replace(person, uid=first.uid)
        self._people[person.uid] = store.enrol(person)
        self.counts.new_participants += 1
        return person

    def _is_theirs(self, person: ParticipantRecord, trials: Sequence[ForeignTrial]) -> bool:
        """By site. Where only the table names one, it is someone else if each shared position differs."""
        site = trials[0].sitting.site.casefold()
        sites = {
            each.casefold()
            for (each,) in self._store.query("SELECT site FROM sessions WHERE participant = ?", person.uid)
        }
        if not site or site in sites:
            return True
        agreement = self._agreement(person, trials)
        return "" in sites and (any(agreement) or not agreement)

    def _agreement(self, person: ParticipantRecord, trials: Sequence[ForeignTrial]) -> list[bool]:
        stored = self._looks_of(person)
        return [_same(stored[each.position], each) for each in trials if each.position in stored]

    def _session(self, person: ParticipantRecord, sitting: Sitting) -> str:
        """The id of the stored session for these rows, which is added if need be."""
        store, facts = self._store, (person.uid, sitting.mode, sitting.venue, sitting.settings.procedure)
        made_up = hashlib.sha256(repr((sitting.session, sitting.site.casefold(), *facts)).encode()).hexdigest()[:32]
        kept = [sitting.session] if sitting.uid == person.uid and OUR_ID.fullmatch(sitting.session) else []
        for session_id in (*kept, made_up):
            known = next(iter(store.select(SessionRecord, id=session_id)), None)
            if known is None or (known.participant, known.mode, known.venue, known.procedure) == facts:
                break
        if known is None:
            store.insert(
                SessionRecord(
                    id=session_id,
                    participant=person.uid,
                    mode=sitting.mode,
                    venue=sitting.venue,
                    age=sitting.age,
                    site=sitting.site,
                    settings=sitting.settings,
                    catalogue=self._catalogue(),
                    colour_table=self._colour_table,
                    software=f"imported by {software()}",
                    notes=f"Imported from {self._source}",
                    ending="completed",
                )
            )
        elif known.age is None:
            store.update(SessionRecord, {"age": sitting.age}, id=session_id)
        elif sitting.age not in (None, known.age):
            raise UserError(f"{person.id} is {sitting.age:g} here and {known.age:g} earlier in the same session.")
        return session_id


def _bare(participant: str) -> str:
    return without_zeros(participant.casefold().rpartition("/")[2])


def _same(stored: TrialRecord, foreign: ForeignTrial) -> bool:
    """An export made before a late result has the trial as interrupted."""
    outcome, time_s = foreign.fields["outcome"], foreign.fields["response_time_s"] or 0
    same_result = stored.outcome == outcome and math.isclose(stored.response_time_s or 0, time_s, abs_tol=SAME_TIME_S)
    return stored.pair == foreign.pair.name and (same_result or outcome == "interrupted")
