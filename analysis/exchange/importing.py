"""Results in, from trial tables. An import is whole or nothing, and a second one adds nothing."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import msgspec

from ...controller.session.history import keep_thumbnails
from ...controller.storage.recorded import RecordedSettings
from ...controller.storage.records import (
    UNKNOWN_POLICY,
    CataloguedPair,
    ParticipantRecord,
    SessionRecord,
    TrialRecord,
    new_id,
    software,
)
from ...controller.storage.store import Store
from ...controller.study import Study
from ...controller.study.record import collect
from ...controller.study.snapshots import snapshot_notes
from ...errors import UserError
from ...progress import Progress, silent
from ...words import counted
from .anonymous import OF_OUR_ARCHIVE, is_archived_from
from .foreign_table import OUR_ID, REPEATS, ForeignTrial, Reading, Remarks, Sitting, refuse
from .identities import Identities, looks_of, same_trial
from .labels import Labels
from .pair_names import PairNames
from .trial_reader import Known, read_people


@dataclass
class Imported:
    added: int = 0
    already_there: int = 0
    withdrawn: int = 0  # trials of people who have withdrawn, which stay out
    new_participants: int = 0
    skipped: int = 0  # rows that are no trials, or were asked to be left out
    notes: list[str] = field(default_factory=list)


class _RolledBack(Exception):
    """Ends a dry run's transaction."""


def import_trials(
    study: Study,
    table: Path | str | Sequence[Path | str],
    reading: Reading | None = None,
    progress: Progress = silent,
    *,
    dry_run: bool = False,
) -> Imported:
    """`table` is a file, a folder of files, or several of either. A dry run stores nothing."""
    paths = [Path(each) for each in ([table] if isinstance(table, str | os.PathLike) else table)]
    reading, remarks = reading or Reading(), Remarks()
    stimuli, catalogue = study.stimuli(progress), study.catalogue()
    with study.store(write=True) as store:
        collect(study, store)
        conditions = (name for (name,) in store.query("SELECT DISTINCT condition FROM trials"))
        groups = (name for (name,) in store.query("SELECT DISTINCT [group] FROM sessions"))
        known = Known(
            PairNames(stimuli, catalogue, store.pairs_with_trials()),
            Labels("condition", study.settings.conditions, conditions, remarks),
            Labels("group", study.settings.design.groups, groups, remarks),
        )
    people = read_people(paths, reading, study.settings, known, remarks)
    present = {pair.fingerprint for pair in catalogue}
    removed = {each.pair.fingerprint: each.pair for own in people for each in own}
    catalogue += [pair for fingerprint, pair in removed.items() if fingerprint not in present]
    with study.store(create=True) as store, suppress(_RolledBack), store.transaction():
        importer = _Importer(store, catalogue, study.space.label, remarks, skip_repeats=REPEATS in reading.skip)
        for trials in progress(people, total=len(people), description="Importing"):
            importer.add(trials)
        refuse(importer.mistakes)
        if dry_run:
            raise _RolledBack
        keep_thumbnails(store, stimuli)
    importer.counts.skipped = remarks.skipped
    importer.counts.notes += remarks.lines()
    if not dry_run and (importer.counts.added or importer.amended):
        importer.counts.notes += snapshot_notes(study)
    return importer.counts


class _Importer:
    """Rows that flickerlab exported keep their ids, so that a merge or a withdrawal knows them for the same."""

    def __init__(
        self,
        store: Store,
        catalogue: Sequence[CataloguedPair],
        colour_table: str,
        remarks: Remarks,
        *,
        skip_repeats: bool,
    ) -> None:
        self.counts = Imported()
        self.mistakes: list[str] = []
        self.amended = False  # whether something that was here already has changed
        self._store, self._colour_table, self._remarks = store, colour_table, remarks
        self._skip_repeats = skip_repeats
        self._catalogue = cache(lambda: store.add_document(msgspec.json.encode(catalogue)))
        self._scenes = {pair.fingerprint: pair.scene for pair in catalogue}
        self._identities = Identities(store)
        self._trial_ids = {trial for (trial,) in store.query("SELECT id FROM trials")}
        self._sessions: dict[Sitting, str] = {}
        unknown = "SELECT id FROM sessions WHERE json_extract(settings, '$.schedule.policy') = ?"
        self._of_unknown_order = {session for (session,) in store.query(unknown, UNKNOWN_POLICY)}

    def add(self, trials: Sequence[ForeignTrial]) -> None:
        """One person's trials, in order."""
        if is_archived_from(self._store.id, trials[0].sitting.uid):
            for trial in trials:
                self._remarks.skip(f"of participants {OF_OUR_ARCHIVE}", trial.row)
            return
        try:
            person = self._enrol(trials)
        except UserError as error:
            self.mistakes.append(str(trials[0].row.error(str(error))))
            return
        if person is None:
            self.counts.withdrawn += len(trials)
            return
        try:
            group = self._group(person, trials)
        except UserError as error:
            self.mistakes.append(str(error))
            return
        stored = looks_of(self._store, person)
        by_position = dict(stored)
        by_scene = {trial.scene: trial for trial in stored.values()}
        by_scene |= {self._scenes.get(trial.stimulus, trial.scene): trial for trial in stored.values()}
        for foreign in trials:
            seen = by_scene.get(foreign.pair.scene)
            if seen and same_trial(seen, foreign) and (foreign.renumbered or seen.position in stored):
                self.counts.already_there += 1  # however it was numbered then
                self._learn_policy(seen.session, foreign.sitting.settings.schedule.policy)
                self._learn_condition(seen, foreign)
                continue
            if seen and self._skip_repeats:
                self._remarks.skip("with a second look at a scene", foreign.row)
                continue
            if foreign.renumbered:
                foreign = foreign._replace(position=max(by_position, default=0) + 1)
            try:
                if self._is_new(person, foreign, by_position, by_scene, stored):
                    by_position[foreign.position] = by_scene[foreign.pair.scene] = self._record(person, group, foreign)
                else:
                    self.counts.already_there += 1
            except UserError as error:
                self.mistakes.append(str(foreign.row.error(str(error))))
        new = [trial for position, trial in by_position.items() if position not in stored]
        self._store.insert(*new)
        self.counts.added += len(new)
        if new and stored and trials[0].renumbered:
            self.counts.notes.append(
                f"{person.id} had {counted(len(stored), 'trial')} here already, and the new ones follow them. If this "
                "is someone else, `restore` the snapshot before this import, and import with --site."
            )

    def _group(self, person: ParticipantRecord, trials: Sequence[ForeignTrial]) -> str:
        """One row that names it is enough, and sessions that were here without one are given it."""
        stored = [
            name for (name,) in self._store.query("SELECT [group] FROM sessions WHERE participant = ?", person.uid)
        ]
        group, where = max(stored, default=""), "in the study"
        for trial in (each for each in trials if each.group):
            if not group:
                group, where = trial.group, f"in row {trial.row.line}"
            elif trial.group != group:
                raise trial.row.error(
                    f"{person.id} is in the group {trial.group[:60]!r} here and in {group[:60]!r} {where}, but a "
                    "person has one group. For another person, give --site or another id. If the column changes from "
                    "trial to trial, add --column condition=group, or if it means something else, --column group=."
                )
        if group and "" in stored:
            self._store.update(SessionRecord, {"group": group}, participant=person.uid)
            self._remarks.say("Participants who were here already, without a group, now have the table's.")
            self.amended = True
        return group

    def _learn_condition(self, trial: TrialRecord, foreign: ForeignTrial) -> None:
        """An earlier import may not have read it. A trial that was run here knows its own."""
        if (condition := foreign.fields["condition"]) and not trial.condition and trial.region is None:
            self._store.update(TrialRecord, {"condition": condition}, id=trial.id)
            self._remarks.count("Gave the condition of {} to a trial that was here already without one", foreign.row)
            self.amended = True

    def _learn_policy(self, session: str, policy: str) -> None:
        """The order that an earlier import left unknown can be stated by importing again."""
        if session in self._of_unknown_order and policy != UNKNOWN_POLICY:
            self._of_unknown_order.remove(session)
            written = self._store.select(SessionRecord, id=session)[0].settings.written
            settings = RecordedSettings({**written, "schedule": {**written["schedule"], "policy": policy}})
            self._store.update(SessionRecord, {"settings": settings}, id=session)
            self._remarks.say(f"The order of trials that were here already, unknown so far, is now {policy}.")
            self.amended = True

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
            if same_trial(there, foreign):
                return False
            where = "in the study" if there.position in stored else "in this import"
            raise UserError(
                f"{person.id} has another trial at position {there.position} {where} ({there.pair}, {there.outcome}). "
                "Positions count through all of a participant's sessions: add --renumber if these start again. For "
                "another person, give --site or another id."
            )
        if seen := by_scene.get(foreign.pair.scene):
            raise UserError(
                f"{person.id} saw the scene of {foreign.pair.name} at position {seen.position} too ({seen.pair}); "
                f"keep the first look only, with --skip {REPEATS}. For another person, give --site or another id."
            )
        return True

    def _record(self, person: ParticipantRecord, group: str, foreign: ForeignTrial) -> TrialRecord:
        sitting, pair = foreign.sitting, foreign.pair
        if sitting not in self._sessions:
            self._sessions[sitting] = self._session(person, group, sitting)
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

    def _enrol(self, trials: Sequence[ForeignTrial]) -> ParticipantRecord | None:
        """The stored participant whose trials these are, added if new. None for one who has withdrawn."""
        name, notes = trials[0].sitting.participant, self.counts.notes
        if (person := self._identities.whose(trials)) is None:
            notes.append(f"{name} has withdrawn, and is left out. If this is someone else, give them another id.")
            return None
        excluded = next(filter(None, (trial.sitting.excluded for trial in trials)), None)
        if not self._store.participant(person.id):
            self.counts.new_participants += 1
            notes += [f"Their {name} is {person.id} here, as the id is taken."] * (person.id != name)
            return self._store.enrol(msgspec.structs.replace(person, excluded=excluded))
        if excluded and not person.excluded:
            self._store.update(ParticipantRecord, {"excluded": excluded}, uid=person.uid)
            notes.append(f"{person.id} is now excluded here, as in the table: {excluded}")
            self.amended = True
        return person

    def _session(self, person: ParticipantRecord, group: str, sitting: Sitting) -> str:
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
                    group=group,
                    site=sitting.site,
                    settings=RecordedSettings.of(sitting.settings),
                    catalogue=self._catalogue(),
                    colour_table=self._colour_table,
                    software=f"imported by {software()}",
                    notes=f"Imported from {sitting.source}",
                    ending="completed",
                )
            )
        elif known.age is None:
            store.update(SessionRecord, {"age": sitting.age}, id=session_id)
        elif sitting.age not in (None, known.age):
            raise UserError(f"{person.id} is {sitting.age:g} here and {known.age:g} earlier in the same session.")
        return session_id
