"""The trials as arrays, and the rule on which of them count."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...controller.paradigms.outcomes import answer, search_time
from ...controller.storage.recorded import RecordedTrialSettings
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
        ("condition", np.intp),
        ("catch", bool),
        ("brief", bool),  # of a paradigm without a search, such as one-shot
        ("clicks", bool),  # the response includes one
        ("wrong_click", bool),  # a report of the change in a wrong place, or in none; anticipations too
        ("false_report", bool),  # a false alarm, or a wrong click that did not end the trial
        ("timeout", bool),  # on a trial with a change
        ("said_no", bool),  # likewise
        ("answered", bool),  # so that the next two mean something
        ("said_change", bool),
        ("correct", bool),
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
    "not located": "The key came but the click did not: a false positive, censored at the key",
    "no": "“No change” where there was one: a non-detection, censored at the answer",
    "anticipation": "A response before the change appeared: a false positive, and no time of any kind",
    "one-shot": "There was no search to time. It counts in accuracy and screening",
    "false alarm": "A change was reported on a catch trial. It counts in accuracy, and as a false positive",
    "correct rejection": "A catch trial without a report. It counts in accuracy and screening",
    "unanswered": "A catch trial on which neither yes nor no came. It counts in screening alone",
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
    group: str = ""


@dataclass(frozen=True)
class Sample:
    """The answered trials. A subset keeps every list, so that a number means the same person or pair throughout."""

    trials: NDArray[np.void]
    records: list[TrialRecord]
    people: list[Person]
    pairs: list[CataloguedPair]
    sites: list[str]
    timeout_s: float  # the longest, if procedures or conditions differ
    conditions: list[str] = field(default_factory=lambda: [""])
    catch_pairs: list[CataloguedPair] = field(default_factory=list)  # never shown changing; numbered after `pairs`
    forecasts: Floats | None = None  # by pair: the log time that the schedule expected before any trial

    def __len__(self) -> int:
        return len(self.trials)

    def where(self, keep: Flags) -> Self:
        return replace(self, trials=self.trials[keep])

    def of_people(self, keep: Flags) -> Self:
        """Unlike other subsets, it numbers its people anew."""
        trials = self.trials[keep[self.person]]
        trials["person"] = (np.cumsum(keep) - 1)[trials["person"]]
        return replace(self, trials=trials, people=[self.people[each] for each in np.flatnonzero(keep)])

    @cached_property
    def changes(self) -> Self:
        return self.where(~self.trials["catch"])

    @cached_property
    def searches(self) -> Self:
        """The trials on which a change was there to be searched for."""
        return self.changes.where(~self.changes.trials["brief"])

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
    def false_positive(self) -> Flags:
        return np.asarray(self.wrong_click | self.trials["false_report"])

    @property
    def non_detection(self) -> Flags:
        return np.asarray(self.timeout | self.trials["said_no"])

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
        return numbered([pair.scene for pair in self.pairs])

    def by_id(self, people: Iterable[int]) -> list[int]:
        """Those people's numbers, in the order for a table."""
        return sorted(map(int, people), key=lambda person: self.people[person].id)

    @cached_property
    def groups(self) -> NDArray[np.str_]:
        """By person."""
        return np.array([person.group for person in self.people], str)

    @property
    def is_mixed(self) -> bool:
        """Whether its times come from several conditions or groups, so that they are not alike as recorded."""
        return max(len(np.unique(each)) for each in (self.trials["condition"], self.groups[self.person])) > 1

    @cached_property
    def infos(self) -> list[PairInfo]:
        """The pairs for the joint model, which knows them, like the people, by their numbers."""
        return [replace(pair.info, key=str(number), scene=pair.scene) for number, pair in enumerate(self.pairs)]

    def observations(self) -> list[Observation]:
        rows = self.trials[["person", "pair", "position", "search_s", "found", "condition"]].tolist()
        people, conditions = self.people, self.conditions
        return [
            Observation(
                str(who), str(pair), position, people[who].age, time_s, found, conditions[at], people[who].group
            )
            for who, pair, position, time_s, found, at in rows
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


def numbered(labels: ArrayLike) -> Indices:
    """Each label's place among the distinct ones, in sorted order."""
    return np.unique(labels, return_inverse=True)[1]


def grouped(values: Floats, group: Indices, count: int) -> list[Floats]:
    ends = np.cumsum(np.bincount(group, minlength=count))
    return np.split(values[np.argsort(group, kind="stable")], ends)[:-1]


def means(values: NDArray[np.generic], group: Indices, count: int) -> Floats:
    """NaN for an empty group."""
    with np.errstate(invalid="ignore"):
        return np.bincount(group, values.astype(float), count) / np.bincount(group, minlength=count)


def fate_of(trial: TrialRecord, settings: RecordedTrialSettings) -> str:
    """Which of `FATES` a trial meets under its own settings."""
    if trial.practice:
        return "practice"
    if trial.abandoned:
        return "abandoned"
    if trial.outcome in ("aborted", "interrupted"):
        return trial.outcome
    if trial.anticipation:
        return "anticipation"
    if trial.catch:
        return "unanswered" if trial.outcome == "timeout" else trial.outcome.replace("_", " ")
    if not settings.searches:
        return "one-shot"
    if trial.outcome == "miss":
        return "no" if _said_no(trial, settings) else "wrong click"
    search = search_time(trial, settings)
    if trial.spoiled_at_s is not None and (search is None or search == (trial.spoiled_at_s, False)):
        return "disturbed"
    if _unlocated(trial, settings):
        return "not located"
    return trial.outcome if search else "no time"


def _said_no(trial: TrialRecord, settings: RecordedTrialSettings) -> bool:
    return trial.outcome == "miss" and settings.offers_no and trial.click_x is None and not trial.anticipation


def _unlocated(trial: TrialRecord, settings: RecordedTrialSettings) -> bool:
    return trial.outcome == "timeout" and settings.response == "key-click" and trial.response_time_s is not None


def is_adaptive(results: Results) -> bool:
    """Whether any trial was chosen in the light of earlier answers."""
    return any(results.sessions[each].adaptive for each in {trial.session for trial in results.trials})


def needs_model(results: Results, sample: Sample) -> bool:
    """Whether the times as recorded would mislead the paper's statistics."""
    return is_adaptive(results) or sample.searched.is_mixed


def sample_of(results: Results) -> tuple[Sample, Counter[str]]:
    """The sample, and how many trials met each fate."""
    fates: Counter[str] = Counter()
    kept = []
    for trial in _in_own_order(results.trials):
        fates[fate := fate_of(trial, settings := results.settings_of(trial))] += 1
        if fate not in _LEFT_OUT:
            kept.append((trial, settings, fate))
    records = [trial for trial, _, _ in kept]
    sessions = [results.sessions[each] for each in dict.fromkeys(trial.session for trial in records)]
    people: dict[str, Person] = {}
    for session in sessions:
        first = people.get(session.participant)
        if first is None or first.age is None or abs((session.age or first.age) - first.age) > 1:  # a correction
            site = first.site if first else session.site
            name = results.participants[session.participant].id
            people[session.participant] = Person(name, session.age, site, first.group if first else "")
        if session.group:
            people[session.participant] = replace(people[session.participant], group=session.group)
    shown = {(trial.stimulus, trial.pair) for trial in records}
    changing = {(trial.stimulus, trial.pair) for trial in records if not trial.catch}
    keys = sorted((key for key in results.pairs if key in shown), key=lambda key: key not in changing)
    pair_number = {key: number for number, key in enumerate(keys)}
    person_number = {uid: number for number, uid in enumerate(people)}
    sites = sorted({session.site for session in sessions})
    conditions = sorted({trial.condition for trial in records}) or [""]
    rows = [
        (
            number,
            person_number[trial.participant],
            pair_number[trial.stimulus, trial.pair],
            sites.index(results.sessions[trial.session].site),
            trial.position,
            conditions.index(trial.condition),
            *_outcome(trial, settings, fate),
        )
        for number, (trial, settings, fate) in enumerate(kept)
    ]
    limits_s = [settings.timeout_s for _, settings, _ in kept if settings.searches]
    timeout_s = max(limits_s or [session.settings.trial.timeout_s for session in results.sessions.values()])
    pairs, count = [results.pairs[key] for key in keys], len(changing)
    trials = np.array(rows, TRIAL)
    return Sample(
        trials, records, [*people.values()], pairs[:count], sites, timeout_s, conditions, pairs[count:]
    ), fates


def _in_own_order(trials: list[TrialRecord]) -> list[TrialRecord]:
    """By person and position. People are ordered by what they did, so no result hangs on their names or their turn."""
    by_person = defaultdict(list)
    for trial in sorted(trials, key=attrgetter("position")):
        by_person[trial.participant].append(trial)
    people = sorted(by_person.values(), key=lambda own: [(t.stimulus, t.outcome, t.response_time_s or 0) for t in own])
    return [trial for own in people for trial in own]


def _outcome(trial: TrialRecord, settings: RecordedTrialSettings, fate: str) -> tuple[float, ...]:
    """`TRIAL`'s fields from `catch` on."""
    search, said = search_time(trial, settings) or (np.nan, False), answer(trial, settings)
    said_no, unlocated = _said_no(trial, settings), _unlocated(trial, settings) and not trial.catch
    return (
        trial.catch,
        not settings.searches,
        settings.clicks,
        (trial.outcome == "miss" and not said_no) or unlocated,
        trial.outcome == "false_alarm" or trial.wrong_clicks > 0,
        trial.outcome == "timeout" and not (trial.catch or unlocated),
        said_no,
        said is not None,
        *(said or (False, False)),
        *search,
        search[0] if fate in ("hit", "timeout") else np.nan,
        settings.timeout_s,
    )
