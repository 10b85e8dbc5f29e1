"""The trials as arrays, and the rule on which of them count."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...controller.storage.records import CataloguedPair, TrialRecord
from ...controller.storage.results import Results
from ...model.difficulty import Observation, PairInfo

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

MIN_TIMES = 3  # for a pair to have a difficulty
MAX_SITES = 6  # that are compared

TRIAL = np.dtype(
    [
        ("record", np.intp),  # into Sample.records
        ("person", np.intp),
        ("pair", np.intp),
        ("site", np.intp),
        ("position", np.intp),
        ("wrong_click", bool),  # anticipations too
        ("timeout", bool),
        ("search_s", float),  # how long an undisturbed search is known to have lasted; NaN if the trial does not say
        ("found", bool),
        ("time_s", float),  # the paper's detection time: a hit's, or the limit for a timeout; else NaN
        ("limit_s", float),
    ]
)

FATES = {
    "hit": "A detection time",
    "timeout": "A non-detection. The paper's statistics count it as the time limit; the joint model as censored there",
    "wrong click": "A false positive. No detection time; the joint model takes it as censored at the click",
    "anticipation": "A click before the second picture appeared: a false positive, and no time of any kind",
    "disturbed": "The window stalled, was hidden or lost focus first. No detection time; censored at the disturbance",
    "no time": "A hit whose time was not recorded. It counts in screening alone",
    "practice": "Left out, though it counts towards the positions of later trials",
    "abandoned": "Left out: a timeout with nobody there",
    "aborted": "Left out: stopped or skipped",
    "interrupted": "Left out: no result came",
}
_LEFT_OUT = ("practice", "abandoned", "aborted", "interrupted")


@dataclass(frozen=True)
class Person:
    id: str
    age: float | None
    site: str


@dataclass(frozen=True)
class Sample:
    """The answered trials. A subset keeps every list, so that a number means the same person or pair throughout."""

    trials: NDArray[np.void]
    records: list[TrialRecord]
    people: list[Person]
    pairs: list[CataloguedPair]
    sites: list[str]
    timeout_s: float  # the longest, if procedures were pooled

    def __len__(self) -> int:
        return len(self.trials)

    def where(self, keep: Flags) -> Self:
        return replace(self, trials=self.trials[keep])

    @cached_property
    def timed(self) -> Self:
        """The trials that have a detection time in the paper's sense."""
        return self.where(np.isfinite(self.time_s))

    @cached_property
    def searched(self) -> Self:
        """The trials that the joint model learns from."""
        return self.where(np.isfinite(self.search_s))

    @property
    def person(self) -> Indices:
        return self.trials["person"]

    @property
    def pair(self) -> Indices:
        return self.trials["pair"]

    @property
    def site(self) -> Indices:
        return self.trials["site"]

    @property
    def position(self) -> Indices:
        return self.trials["position"]

    @property
    def wrong_click(self) -> Flags:
        return self.trials["wrong_click"]

    @property
    def timeout(self) -> Flags:
        return self.trials["timeout"]

    @property
    def search_s(self) -> Floats:
        return self.trials["search_s"]

    @property
    def found(self) -> Flags:
        return self.trials["found"]

    @property
    def time_s(self) -> Floats:
        return self.trials["time_s"]

    @property
    def limit_s(self) -> Floats:
        return self.trials["limit_s"]

    @cached_property
    def ages(self) -> Floats:
        """By person; NaN where unknown."""
        return np.array([person.age for person in self.people], float)

    @cached_property
    def scenes(self) -> Indices:
        """By pair."""
        return np.unique([pair.scene for pair in self.pairs], return_inverse=True)[1]

    @cached_property
    def infos(self) -> list[PairInfo]:
        """The pairs for the joint model, which knows them, like the people, by their numbers."""
        return [replace(pair.info, key=str(number), scene=pair.scene) for number, pair in enumerate(self.pairs)]

    def observations(self) -> list[Observation]:
        columns = self.trials[["person", "pair", "position", "search_s", "found"]].tolist()
        return [
            Observation(str(person), str(pair), position, self.people[person].age, search_s, found)
            for person, pair, position, search_s, found in columns
        ]

    @property
    def people_present(self) -> int:
        return len(np.unique(self.person))

    def largest_sites(self) -> list[int]:
        counts = Counter(self.site.tolist())
        return sorted(site for site, _ in counts.most_common(MAX_SITES))

    def by_pair(self, values: Floats) -> list[Floats]:
        return grouped(values, self.pair, len(self.pairs))

    def pair_means(self, values: NDArray[np.generic]) -> Floats:
        return means(values, self.pair, len(self.pairs))

    def person_means(self, values: NDArray[np.generic]) -> Floats:
        return means(values, self.person, len(self.people))


def grouped(values: Floats, group: Indices, count: int) -> list[Floats]:
    ends = np.cumsum(np.bincount(group, minlength=count))
    return np.split(values[np.argsort(group, kind="stable")], ends)[:-1]


def means(values: NDArray[np.generic], group: Indices, count: int) -> Floats:
    """NaN for an empty group."""
    with np.errstate(invalid="ignore"):
        return np.bincount(group, values.astype(float), count) / np.bincount(group, minlength=count)


def fate_of(trial: TrialRecord, search: tuple[float, bool] | None) -> str:
    """Which of `FATES` a trial meets, given `Results.search_time`."""
    if trial.practice:
        return "practice"
    if trial.abandoned:
        return "abandoned"
    if trial.outcome in ("aborted", "interrupted"):
        return trial.outcome
    if trial.outcome == "miss":
        return "anticipation" if trial.anticipation else "wrong click"
    if trial.spoiled_at_s is not None and (search is None or search == (trial.spoiled_at_s, False)):
        return "disturbed"
    return trial.outcome if search else "no time"


def is_adaptive(results: Results) -> bool:
    """Whether any trial was chosen in the light of earlier answers."""
    return any(results.sessions[each].adaptive for each in {trial.session for trial in results.trials})


def sample_of(results: Results) -> tuple[Sample, Counter[str]]:
    """The sample, and how many trials met each fate."""
    fates: Counter[str] = Counter()
    kept = []
    for trial in results.trials:
        search = results.search_time(trial)
        fates[fate := fate_of(trial, search)] += 1
        if fate not in _LEFT_OUT:
            kept.append((trial, fate, search or (np.nan, False)))
    records = [trial for trial, _, _ in kept]
    sessions = [results.sessions[each] for each in dict.fromkeys(trial.session for trial in records)]
    people: dict[str, Person] = {}
    for session in sessions:
        first = people.get(session.participant)
        if first is None or first.age is None or abs((session.age or first.age) - first.age) > 1:  # a correction
            site = first.site if first else session.site
            people[session.participant] = Person(results.participants[session.participant].id, session.age, site)
    shown = {(trial.stimulus, trial.pair) for trial in records}
    pair_number = {key: number for number, key in enumerate(key for key in results.pairs if key in shown)}
    person_number = {uid: number for number, uid in enumerate(people)}
    sites = sorted({session.site for session in sessions})
    rows = [
        (
            number,
            person_number[trial.participant],
            pair_number[trial.stimulus, trial.pair],
            sites.index(results.sessions[trial.session].site),
            trial.position,
            trial.outcome == "miss",
            trial.outcome == "timeout",
            *search,
            search[0] if fate in ("hit", "timeout") else np.nan,
            results.sessions[trial.session].settings.trial.timeout_s,
        )
        for number, (trial, fate, search) in enumerate(kept)
    ]
    timeout_s = max(session.settings.trial.timeout_s for session in sessions or results.sessions.values())
    pairs = [results.pairs[key] for key in pair_number]
    return Sample(np.array(rows, TRIAL), records, list(people.values()), pairs, sites, timeout_s), fates
