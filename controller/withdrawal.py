"""Leaving a participant out of the results, or erasing them."""

import shutil
from dataclasses import dataclass

from ..errors import UserError
from .erasing import compact, erase
from .participants import id_key, near_matches
from .records import ParticipantRecord, SessionRecord
from .snapshots import places, scrub
from .store import Store
from .study import REPORT_FILE, REPORT_FOLDER, Study


@dataclass(frozen=True)
class Withdrawn:
    participant: str
    trials: int
    notes: list[str]


def find(store: Store, id_or_code: str) -> ParticipantRecord:
    """By id, or by a visitor's withdrawal code however it is spaced."""
    letters = "".join(filter(str.isalnum, id_or_code)).upper()
    by_code = store.select(ParticipantRecord, withdrawal_code=f"{letters[:4]}-{letters[4:]}")
    if person := store.participant(id_or_code) or next(iter(by_code), None):
        return person
    if store.is_erased("id", id_key(id_or_code)):
        raise UserError(f"{id_or_code} has withdrawn, and is erased already.")
    similar = near_matches(id_or_code, (each.id for each in store.select(ParticipantRecord)))
    hint = f"did you mean {' or '.join(similar[:3])}?" if similar else "`flickerlab status` lists the ids."
    raise UserError(f"The study has no participant or withdrawal code {id_or_code!r}; {hint}")


def exclude(study: Study, participant: str, reason: str | None) -> str:
    """Keep their trials, but out of fits, exposure and the analysis. No reason takes them back in. Returns the id."""
    if reason is not None and not 0 < len(reason.strip()) <= 1000:
        raise UserError("Give the reason for the exclusion (--reason), in at most 1,000 characters.")
    with study.store() as store:
        person = find(store, participant)
        store.update(ParticipantRecord, {"excluded": reason and reason.strip()}, uid=person.uid)
        return person.id


def withdraw(study: Study, id_or_code: str) -> Withdrawn:
    """Erase a participant from the store, the display's journal, the snapshots, the stored fits and the report."""
    with study.store() as store:
        person = find(store, id_or_code)
        if store.select(SessionRecord, participant=person.uid, ending=None):
            with study.sole_use():  # raises while that session may be running
                store.close_stale_sessions()
        trials = erase(store, person)
        study.collect(store)
        compact(store)
        return Withdrawn(person.id, trials, clean_up(study, store))


def clean_up(study: Study, store: Store) -> list[str]:
    """Erase whoever has withdrawn from what was made of the store. Returns what is left to the experimenter."""
    (study.folder / REPORT_FILE).unlink(missing_ok=True)
    shutil.rmtree(study.folder / REPORT_FOLDER, ignore_errors=True)
    notes = ["Exports, reports and saved models that you keep elsewhere are not touched; make them again."]
    for place in places(study):
        if place.is_dir():
            notes += [f"{path} is too damaged to erase them from; delete it." for path in scrub(place, store)]
        elif place != places(study)[0]:
            notes.append(f"{place} is out of reach; its snapshots are cleaned when it gets its next one.")
    return notes
