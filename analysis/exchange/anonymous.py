"""A record that says what people did, and not who they were.

It is written afresh, so that no page of the old file goes along. Numbers and flags are copied. Text is copied only from
the fields named here, so a field that the record gains stays behind until somebody adds it.
"""

import hashlib
import math
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import NODEFAULT, Struct
from msgspec.structs import fields, replace

from ...controller.storage.gaze import read_gaze, save_gaze
from ...controller.storage.recorded import RecordedSettings
from ...controller.storage.records import ParticipantRecord, SessionRecord, TrialRecord, new_id
from ...controller.storage.results import Results
from ...controller.storage.store import Store
from ...model.difficulty import Fit
from .materials import MODEL_FILES, Tables

S = TypeVar("S", bound=Struct)

EXCLUDED = "excluded by the experimenter"
OF_OUR_ARCHIVE = "from this study's own archive, who would count twice"
ADULT_AGE, OLDEST_AGE = 18, 89
SESSION_TEXTS = ("mode", "venue", "software", "group", "condition_order", "ending")
TRIAL_TEXTS = ("outcome", "response_phase", "condition", "cue", "pair", "scene", "stimulus", "region", "first_image")
CALIBRATION_FACTS = ("gamma", "luminance_cd_m2", "cct_k", "within_tolerance", "corrected", "simulated", "target")


def coarse_age(age: float | None) -> float | None:
    """An exact age is a date of birth, and a great one is rare."""
    if age is None:
        return None
    return max(round(age, 1), 0.1) if age < ADULT_AGE else min(math.floor(age), OLDEST_AGE)


def anonymous_uid(store_id: str) -> str:
    """Random, with a tag by which the study alone knows it for one of its own people, though not for which."""
    return _tagged(store_id, new_id()[:16])


def is_archived_from(store_id: str, uid: str) -> bool:
    return uid == _tagged(store_id, uid[:16])


def _tagged(store_id: str, start: str) -> str:
    return start + hashlib.sha256(f"archive {store_id} {start}".encode()).hexdigest()[:16]


def write_anonymous(
    results: Results, source: Store, copy: Store, *, portable: Callable[[Tables], Tables], keep: Collection[str]
) -> None:
    """`keep` names the answers at intake and the imported columns that go along. People come in a random order."""
    shuffled = random.SystemRandom().sample(list(results.participants.values()), len(results.participants))
    people = {}
    for number, person in enumerate(shuffled, 1):
        name = f"anon-{number:0{max(3, len(str(len(shuffled))))}}"
        excluded = None if person.excluded is None else EXCLUDED
        people[person.uid] = ParticipantRecord(uid=anonymous_uid(source.id), id=name, key=name, excluded=excluded)
    order = {uid: number for number, uid in enumerate(people)}
    with copy.transaction():
        pairs = [replace(pair, age_search_s=None) for pair in results.pairs.values()]
        anonymise = _Sessions(results.sessions.values(), portable, keep)
        catalogue = copy.add_document(msgspec.json.encode(pairs)) if pairs else ""
        sessions = {
            each.id: replace(anonymise(each), participant=people[each.participant].uid, catalogue=catalogue)
            for each in sorted(results.sessions.values(), key=lambda each: order[each.participant])
        }
        for start, alike in _starting_fits(results, source):
            document = copy.add_document(start)
            sessions |= {each: replace(sessions[each], fit=document) for each in alike}
        for region in sorted({trial.region for trial in results.trials if trial.region}):
            copy.add_document(source.document(region))
        trials = sorted(results.trials, key=lambda trial: (order[trial.participant], trial.position))
        copy.insert(*people.values())
        copy.insert(*sessions.values())
        renamed = [_trial(trial, sessions[trial.session], keep) for trial in trials]
        copy.insert(*renamed)
        for trial, anonymous in zip(trials, renamed, strict=True):
            if gaze := read_gaze(source, trial.id):
                save_gaze(copy, anonymous.id, gaze.anonymous())
        copy.mark_erased("uid", *(new_id() for _ in range(source.withdrawals())))  # the report counts them


def _starting_fits(results: Results, source: Store) -> Iterator[tuple[bytes, list[str]]]:
    """The fit that the first adaptive session of each procedure had, which the report allows for, and their ids.

    All of them name it, since any later fit would tell how many people had come before.
    """
    alike: dict[tuple[str, str], list[SessionRecord]] = defaultdict(list)
    for session in results.without_excluded().sessions.values():
        if session.adaptive and session.fit:
            alike[session.venue, session.procedure].append(session)
    for sessions in alike.values():
        if body := source.document(sessions[0].fit or ""):
            yield replace(Fit.from_json(body), trial_marks=()).to_json(), [each.id for each in sessions]


def _trial(trial: TrialRecord, session: SessionRecord, keep: Collection[str]) -> TrialRecord:
    run_here = session.station and (trial.region or trial.catch)  # else its notes are whatever a table had
    return _without_text(
        trial,
        TRIAL_TEXTS,
        id=new_id(),
        session=session.id,
        participant=session.participant,
        timing_notes=trial.timing_notes if run_here else "",
        extra=only(trial.extra or {}, keep) or None,
    )


class _Sessions:
    """Sites, stations and monitors are told apart by numbers."""

    def __init__(
        self, sessions: Iterable[SessionRecord], portable: Callable[[Tables], Tables], keep: Collection[str]
    ) -> None:
        self._portable, self._keep = portable, keep
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)
        for site in sorted({session.site for session in sessions}):  # the report lists them in this order
            self._alias("site", site)

    def __call__(self, session: SessionRecord) -> SessionRecord:
        site, station, calibration = self._alias("site", session.site), session.station, session.calibration
        if station:
            name, monitor = self._alias("station", station.name), self._alias("monitor", station.monitor)
            station = _without_text(station, (), name=name, monitor=monitor, site=site)
        if calibration:
            calibration = only(calibration, (*CALIBRATION_FACTS, "verification_passed")) | {
                "profile_id": self._alias("profile", calibration["profile_id"]),
                "monitor": self._alias("monitor", calibration["monitor"]),
                "verified_at": None,
            }
        return _without_text(
            session,
            SESSION_TEXTS,
            id=new_id(),
            age=coarse_age(session.age),
            site=site,
            settings=RecordedSettings(self._portable(session.settings.written)),
            colour_table=_colour_table(session.colour_table),
            station=station,
            calibration=calibration,
            photodiode=session.photodiode and session.photodiode | {"faults": []},
            intake=only(session.intake, self._keep),
            ending=session.ending or "interrupted",
        )

    def _alias(self, kind: str, name: str) -> str:
        numbers = self._numbers[kind]
        return name and f"{kind} {numbers.setdefault(name, len(numbers) + 1)}"


def _colour_table(label: str) -> str:
    """The label of the authors' table ends with the name that the lab gave its file."""
    start, comma, _ = label.partition(", ")
    return f"{start}, {MODEL_FILES['colour_table']})" if comma else label


def only(cells: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: cell for name, cell in cells.items() if name in names}


def _without_text(record: S, texts: Collection[str], /, **changes: object) -> S:
    for name, empty in _empty_values(type(record)).items():
        if name not in texts and name not in changes and not isinstance(getattr(record, name), int | float):
            changes[name] = getattr(record, name) and empty
    return replace(record, **changes)


@cache
def _empty_values(kind: type[Struct]) -> dict[str, object]:
    return {
        each.name: each.default_factory()
        if each.default_factory is not NODEFAULT
        else ""
        if each.default is NODEFAULT
        else each.default
        for each in fields(kind)
    }
