"""Whose trials a table holds: someone the study knows, someone who has withdrawn, or someone new."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from ...controller.storage.erasing import MARKED_TRIALS, first_trials
from ...controller.storage.participants import bare_id, id_at_site, id_key, qualified_id, spellings, without_zeros
from ...controller.storage.records import ParticipantRecord, SessionRecord, TrialRecord
from ...controller.storage.store import Store
from ...errors import UserError
from .foreign_table import ForeignTrial

SAME_TIME_S = 0.001  # an export rounds
SAME_AGE_YEARS = 2  # a table has no dates to tell how much older someone should be


def looks_of(store: Store, person: ParticipantRecord) -> dict[int, TrialRecord]:
    return {trial.position: trial for trial in store.select(TrialRecord, participant=person.uid)}


def same_trial(stored: TrialRecord, foreign: ForeignTrial) -> bool:
    """An export made before a late result has the trial as interrupted."""
    return stored.stimulus == foreign.pair.fingerprint and any(
        outcome == "interrupted"
        or (stored.outcome == outcome and math.isclose(stored.response_time_s or 0, time_s or 0, abs_tol=SAME_TIME_S))
        for outcome, time_s in _results(foreign)
    )


def _results(foreign: ForeignTrial) -> tuple[tuple[str, float | None], ...]:
    """As it is read, and as the table has it: a record may hold a miss at the limit as a miss."""
    return (foreign.fields["outcome"], foreign.fields["response_time_s"]), foreign.as_written


class Identities:
    """One id at two sites is two people, unless their trials show that it is one. A site without a name is a site."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._people = {person.uid: person for person in store.select(ParticipantRecord)}
        self._numbered = {without_zeros(each.id): each for each in self._people.values()}

    def whose(self, trials: Sequence[ForeignTrial]) -> ParticipantRecord | None:
        """A stored participant, a new one to store, or None for one who has withdrawn. `trials` are in order."""
        store, first = self._store, trials[0].sitting
        name, site = first.participant, first.site
        if store.is_erased("uid", first.uid):
            return None
        if (known := self._people.get(first.uid)) and bare_id(known.id) == bare_id(name):
            return known
        if person := self._stored(trials):
            self._require_same_age(person, trials)
            return person
        if self._has_withdrawn(trials):
            return None
        taken = store.participant(name) or store.is_erased("id", id_key(name))
        person = ParticipantRecord.new(qualified_id(name, site) if taken else name)
        if first.uid and not known:
            person = replace(person, uid=first.uid)
        self._people[person.uid] = person
        return person

    def _stored(self, trials: Sequence[ForeignTrial]) -> ParticipantRecord | None:
        store, name, site = self._store, trials[0].sitting.participant, trials[0].sitting.site
        if site and (qualified := store.participant(qualified_id(name, site))):
            return qualified
        if namesake := store.participant(name):
            sites = {each.site.casefold() for each in store.select(SessionRecord, participant=namesake.uid)}
            if not site or site.casefold() in sites or ("" in sites and self._shares_trials(namesake, trials)):
                return namesake
        twins = [self._numbered.get(without_zeros(name))]
        twins += [self._store.participant(qualified_id(each, site)) for each in spellings(name)[1:] if site]
        return next((each for each in twins if each and each != namesake and self._shares_trials(each, trials)), None)

    def _shares_trials(self, person: ParticipantRecord, trials: Sequence[ForeignTrial]) -> bool:
        """Two people can time out on the same pair, so it takes a shared time, or the very same trials."""
        stored = looks_of(self._store, person)
        by_stimulus = {trial.stimulus: trial for trial in stored.values()}
        twins = (by_stimulus.get(t.pair.fingerprint) if t.renumbered else stored.get(t.position) for t in trials)
        shared = [each for each, twin in zip(trials, twins, strict=True) if twin and same_trial(twin, each)]
        return any(each.fields["response_time_s"] for each in shared) or len(shared) == len(trials) == len(stored)

    def _has_withdrawn(self, trials: Sequence[ForeignTrial]) -> bool:
        store, name, site = self._store, trials[0].sitting.participant, trials[0].sitting.site
        answered = [each for each in trials if each.fields["outcome"] != "interrupted"][:MARKED_TRIALS]
        for results in set(zip(*map(_results, answered), strict=True)) or {()}:
            facts = [(t.pair.fingerprint, how, time_s) for t, (how, time_s) in zip(answered, results, strict=True)]
            counts = range(1, MARKED_TRIALS + 1)  # the study may have had fewer of their trials than the table
            if any(store.is_erased("first trials", first_trials(name, facts[:count])) for count in counts):
                return True
        if not site:
            return any(store.is_erased("id", id_key(each)) for each in spellings(name))
        if any(store.is_erased("id at site", id_at_site(each, site)) for each in spellings(name)):
            return True
        if any(store.is_erased("id at no site", id_key(each)) for each in spellings(name)):
            raise UserError(
                f"somebody called {name}, of no named site, has withdrawn, and this may be them. If it is, delete "
                f"their rows; if not, write this id as {qualified_id(name, site)}."
            )
        return False

    def _require_same_age(self, person: ParticipantRecord, trials: Sequence[ForeignTrial]) -> None:
        sessions = self._store.select(SessionRecord, participant=person.uid)
        ours = [(each.mode, each.age) for each in sessions if each.age]
        for sitting in dict.fromkeys(trial.sitting for trial in trials):
            ages = [age for mode, age in ours if mode == sitting.mode]
            if sitting.age and ages and min(abs(sitting.age - age) for age in ages) > SAME_AGE_YEARS:
                raise UserError(
                    f"{person.id} is {sitting.age:g} here and {ages[-1]:g} in the study. For another person, give "
                    "--site or another id; else correct the age."
                )
