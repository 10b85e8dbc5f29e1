"""All that a report is written from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from operator import attrgetter

import msgspec
import numpy as np

from ...controller.storage.records import UNKNOWN_POLICY, SessionRecord
from ...controller.storage.results import Results
from ...controller.study import Study
from ...controller.study.predicting import with_gaze
from ...controller.study.search_times import LABEL
from ...controller.tracking.settings import TrackingSettings
from ...errors import UserError
from ...model.difficulty import Fit
from ...model.ma import TERMS
from ...progress import Progress
from ...words import counted
from ..exchange.comparing import differences
from ..statistics.design import CONDITION, design_of
from ..statistics.findings import Findings
from ..statistics.joint import MIN_PEOPLE
from ..statistics.sample import Floats, Sample, is_adaptive, needs_model
from ..tracking.measures import GazeMeasures, measure_gaze, recorded
from ..tracking.missing import missing_gaze_notes
from .pair_results import PairResult, pair_results
from .pictures import PairPicture
from .words import listed, site_name, where

GAZE_SEARCH = f"Simulated gaze search ({LABEL})"
_CLUTTER = {
    "Subband entropy (global)": "subband_entropy",
    "Subband entropy (local)": "local_subband_entropy",
    "Edge density (global)": "edge_density",
    "Edge density (local)": "local_edge_density",
}


@dataclass(frozen=True)
class Subject:
    name: str
    results: Results  # without those whom the experimenter excluded
    set_aside: dict[str, str]  # their ids, and the reasons
    fates: Counter[str]
    adaptive: bool
    elsewhere: int  # people of this mode whom the choice of venue or procedure left out
    withdrawn: int
    pictures: list[PairPicture]
    further: dict[str, Floats]  # features beyond equation 5's, by pair
    findings: Findings
    gaze: dict[str, GazeMeasures] = field(default_factory=dict)  # by trial
    tracking: TrackingSettings = field(default_factory=TrackingSettings)

    @cached_property
    def sessions(self) -> list[SessionRecord]:
        used = {trial.session for trial in self.results.trials}
        return [session for key, session in self.results.sessions.items() if key in used]

    @property
    def mode(self) -> str:
        return self.sessions[0].mode

    @property
    def modelled(self) -> bool:
        return self.findings.modelled

    @property
    def order(self) -> str:
        """Why the order counts as adaptive, to open a sentence."""
        known = any(each.adaptive and each.settings.schedule.policy != UNKNOWN_POLICY for each in self.sessions)
        return (
            "The order was adaptive" if known else "The order of imported trials is unknown and may have been adaptive"
        )

    @property
    def difficulty(self) -> str:
        """What a pair's difficulty is called."""
        return "model median" if self.modelled else "mode"

    @cached_property
    def pairs(self) -> list[PairResult]:
        return pair_results(self.findings, self.pictures)

    @property
    def mark(self) -> str:
        """What every page, table and figure carries unless the data is real."""
        return "" if self.mode == "real" else f"{self.mode.upper()} DATA"

    @cached_property
    def warnings(self) -> list[str]:
        return list(self._warnings())

    def _warnings(self) -> Iterator[str]:
        if self.mark:
            yield f"These are {self.mode} trials. They are not the study's results."
        if self.adaptive and not self.modelled:
            yield (
                f"{self.order}, yet the raw times were asked for. Where who met which pair, and when, depends on "
                "their speed, every statistic outside the models is biased."
            )
        if self.findings.sample.searched.is_mixed and not self.modelled:
            yield "The raw times were asked for, so the paper's statistics pool different conditions or groups."
        if len(procedures := {session.procedure for session in self.sessions}) > 1:
            yield f"{len(procedures)} different procedures are pooled: {'; '.join(sorted(procedures))}."
        if len({session.venue for session in self.sessions}) > 1:
            yield "Lab and kiosk sessions are pooled."
        if len({session.colour_table for session in self.sessions}) > 1:
            yield "The sessions used different colour tables; each pair's features are those of the latest."
        home = Counter(session.site for session in self.sessions).most_common(1)[0][0]
        here = self.results.where(lambda session: session.site == home)
        if differing := differences(here, self.results.where(lambda session: session.site != home)):
            yield f"Sites that differ are pooled; “here” is {site_name(home)}. {' '.join(differing)}"

    @cached_property
    def unequal_starts(self) -> list[str]:
        """A caution, if the conditions compared differ in how long the clock runs before there is a change to see."""
        records = self.findings.sample.records
        examples = {records[at].condition: records[at] for at in self.findings.sample.trials["record"].tolist()}
        waits_s = {
            name: wait_s
            for name in self.findings.design.levels.get(CONDITION, ())
            if name in examples and self.results.sessions[examples[name].session].station
            if (wait_s := self.results.settings_of(examples[name]).before_change_s) is not None
        }
        if len(set(waits_s.values())) < 2:
            return []
        waits = listed(f"{wait_s:.2f} s {where(CONDITION, name)}" for name, wait_s in waits_s.items())
        return [
            f"The change first appeared after {waits}, and that wait is part of every time and so of the effect of "
            "condition. With trial.max_onset_cycles set, time is counted from the change."
        ]

    def in_design_order(self, factor: str, levels: Iterable[str]) -> list[str]:
        """The distinct ones, with any that the design lacks last."""
        own = set(levels)
        ordered = [each for each in self.findings.design.levels.get(factor, ()) if each in own]
        return [*ordered, *sorted(own - set(ordered))]

    @property
    def notes(self) -> list[str]:
        notes = [*self.results.left_out, *self.findings.design.notes, *self.unequal_starts]
        kept = self.findings.kept.changes
        for name, labels in self.findings.design.labels.items():
            if blank := int((labels[kept.trials["record"]] == "").sum()):
                notes.append(f"Left out of the effects: {counted(blank, 'trial')} with no level of {name}.")
        if self.set_aside:
            notes.append(f"Left out: {counted(len(self.set_aside), 'participant')} whom the experimenter excluded.")
        if gone := sum(picture.seen is None for picture in self.pictures):
            notes.append(
                f"The pictures of {counted(gone, 'pair')} are no longer in the study as they were shown. Their trials "
                "count, but they have no clutter measures."
            )
        if running := sum(session.ending is None for session in self.sessions):
            notes.append(f"{counted(running, 'session')} had not ended; the trials so far are included.")
        return notes


def examine(
    study: Study,
    chosen: Results,
    sample: Sample,
    fates: Counter[str],
    wait: Callable[[], list[PairPicture]],
    *,
    by: Sequence[str] | None,
    basis: str,
    splits: int,
    progress: Progress,
) -> Subject:
    """`sample` and `fates` are of those in `chosen` who are not excluded, and `wait` gives that sample's pictures."""
    results = chosen.without_excluded()
    sample = _with_present_columns(study, sample)
    design = design_of(results, sample, by, factors=study.settings.design.factors)
    adaptive = is_adaptive(results)
    modelled = basis == "model" or (basis == "auto" and needs_model(results, sample))
    with study.store() as store:
        mode = results.sessions[results.trials[0].session].mode
        elsewhere = {each.participant for each in store.select(SessionRecord, mode=mode)} - chosen.participants.keys()
        withdrawn = store.withdrawals()
        results = results.noting(*missing_gaze_notes(store, results))
        first = next((each.fit for each in results.sessions.values() if each.adaptive and each.fit), None)
        start = store.document(first) if first else None
        on_change_deg = study.settings.tracking.on_change_deg
        gaze = {each.trial.id: each for each in measure_gaze(store, results, recorded(store, results), on_change_deg)}
    if start:
        sample = replace(sample, forecasts=Fit.from_json(start).from_features(sample.infos)[0])
    if len(sample.searches):
        sample = _with_gaze(study, sample, progress)
    pictures, rule = cache(wait), study.settings.analysis.screening
    further = cache(lambda: _further_features(sample, pictures()))
    findings = Findings(
        sample, "model" if modelled else "raw", further, splits, progress, rule, design, lambda: _ma_terms(pictures())
    )
    findings.work_out()
    return Subject(
        name=study.folder.resolve().name,
        results=results,
        set_aside={each.id: each.excluded for each in chosen.participants.values() if each.excluded is not None},
        fates=fates,
        adaptive=adaptive,
        elsewhere=len(elsewhere),
        withdrawn=withdrawn,
        pictures=pictures(),
        further=further(),
        findings=findings,
        gaze=gaze,
        tracking=study.settings.tracking,
    )


def _with_present_columns(study: Study, sample: Sample) -> Sample:
    """A factor may be added to pairs.csv, or put right there, after the sessions."""
    try:
        now = {(pair.fingerprint, pair.name): pair.extra for pair in study.catalogue()}
    except UserError:  # the pictures have gone, and what was recorded stands
        return sample
    pairs, catch_pairs = (
        [msgspec.structs.replace(p, extra=p.extra | now.get((p.fingerprint, p.name), {})) for p in each]
        for each in (sample.pairs, sample.catch_pairs)
    )
    return replace(sample, pairs=pairs, catch_pairs=catch_pairs)


def _with_gaze(study: Study, sample: Sample, progress: Progress) -> Sample:
    """Sessions record the simulated search only once it has a weight, and imported ones never do."""
    if len(sample.people) < MIN_PEOPLE:
        return sample
    try:
        fresh = with_gaze(study, study.measure(progress).stimuli, sample.pairs, None, progress)
    except UserError:  # the pictures have gone, and what was recorded stands
        return sample
    return replace(sample, pairs=[new if new.search_s else old for new, old in zip(fresh, sample.pairs, strict=True)])


def _ma_terms(pictures: Sequence[PairPicture]) -> Floats | None:
    """None if the pictures of any pair have gone."""
    rows = [[each.seen.ma_terms[name] for name in TERMS] for each in pictures if each.seen]
    return np.array(rows) if len(rows) == len(pictures) else None


def _further_features(sample: Sample, pictures: Sequence[PairPicture]) -> dict[str, Floats]:
    further = {
        label: np.array([each.seen and attrgetter(name)(each.seen.clutter) for each in pictures], float)
        for label, name in _CLUTTER.items()
    }
    if any(pair.search_s for pair in sample.pairs):
        further[GAZE_SEARCH] = np.array([pair.search_s for pair in sample.pairs], float)
    return further
