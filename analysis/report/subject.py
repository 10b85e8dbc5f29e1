"""All that a report is written from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import attrgetter

import numpy as np

from ...controller.storage.records import SessionRecord
from ...controller.storage.results import Results
from ...controller.study import Study
from ...controller.study.predicting import with_gaze
from ...controller.study.search_times import LABEL
from ...errors import UserError
from ...progress import Progress
from ...words import counted
from ..exchange.comparing import differences
from ..statistics.findings import Findings
from ..statistics.joint import MIN_PEOPLE
from ..statistics.sample import Floats, Sample, is_adaptive, sample_of
from .ma_terms import with_ma_terms
from .pair_results import PairResult, pair_results
from .pictures import PairPicture, measuring_pictures
from .words import site_name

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
    pictures: list[PairPicture]
    further: dict[str, Floats]  # features beyond equation 5's, by pair
    findings: Findings

    @cached_property
    def sessions(self) -> list[SessionRecord]:
        return _with_trials(self.results)

    @property
    def mode(self) -> str:
        return self.sessions[0].mode

    @property
    def modelled(self) -> bool:
        return self.findings.modelled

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
                "The order was adaptive, yet the raw times were asked for. Who met which pair, and when, depended on "
                "their speed, so every statistic outside the joint model is biased."
            )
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

    @property
    def notes(self) -> list[str]:
        notes = list(self.results.left_out)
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


def examine(study: Study, chosen: Results, *, basis: str, splits: int, progress: Progress) -> Subject:
    results = chosen.without_excluded()
    sample, fates = sample_of(results)
    adaptive = is_adaptive(results)
    modelled = basis == "model" or (basis == "auto" and adaptive)
    with measuring_pictures(study, results, sample, progress) as wait:
        sample = with_ma_terms(study, _with_gaze(study, sample, progress), progress)
        pictures = cache(wait)
        further = cache(lambda: _further_features(sample, pictures()))
        findings = Findings(
            sample, "model" if modelled else "raw", further, splits, progress, study.settings.analysis.screening
        )
        findings.work_out()
        further()
    return Subject(
        name=study.folder.resolve().name,
        results=results,
        set_aside={each.id: each.excluded for each in chosen.participants.values() if each.excluded is not None},
        fates=fates,
        adaptive=adaptive,
        pictures=pictures(),
        further=further(),
        findings=findings,
    )


def _with_gaze(study: Study, sample: Sample, progress: Progress) -> Sample:
    """Sessions record the simulated search only once it has a weight, and imported ones never do."""
    if len(sample.people) < MIN_PEOPLE:
        return sample
    try:
        fresh = with_gaze(study, study.measure(progress).stimuli, sample.pairs, None, progress)
    except UserError:  # the pictures have gone, and what was recorded stands
        return sample
    return replace(sample, pairs=[new if new.search_s else old for new, old in zip(fresh, sample.pairs, strict=True)])


def _with_trials(results: Results) -> list[SessionRecord]:
    used = {trial.session for trial in results.trials}
    return [session for key, session in results.sessions.items() if key in used]


def _further_features(sample: Sample, pictures: Sequence[PairPicture]) -> dict[str, Floats]:
    further = {
        label: np.array([each.seen and attrgetter(name)(each.seen.clutter) for each in pictures], float)
        for label, name in _CLUTTER.items()
    }
    if any(pair.search_s for pair in sample.pairs):
        further[GAZE_SEARCH] = np.array([pair.search_s for pair in sample.pairs], float)
    return further
