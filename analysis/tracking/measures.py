"""What each trial's gaze says of the search for its change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...controller.paradigms.scoring import px_per_deg
from ...controller.storage.gaze import TrialGaze, read_gaze, trials_with_gaze
from ...controller.storage.records import TrialRecord
from ...controller.storage.results import Results
from ...controller.storage.store import Store
from ...controller.tracking.targets import error_deg
from ...model.gaze.detection import MAX_GAP_S, detect_fixations
from ...model.gaze.recording import Samples, TimedFixations
from ...model.region import Region

MIN_TRACKED = 0.7  # of a search; with less, a look at the change may well have gone unrecorded
UNUSABLE = f"with the eyes seen for under {MIN_TRACKED:.0%} of the search, without a fixation, or after a failed check"


@dataclass(frozen=True)
class GazeMeasures:
    """Of the search: from the zero of the response time to the response, or to the trial's end."""

    trial: TrialRecord
    px_per_deg: float
    fixations: TimedFixations  # in seconds from that zero
    on_change: NDArray[np.bool_]  # by fixation
    search_s: float
    tracked: float  # the share of the search in which the eyes were seen
    accuracy_deg: float | None
    drift_deg: float | None

    def usable(self, max_error_deg: float) -> bool:
        """By the latest check, if there was one."""
        error_deg = self.accuracy_deg if self.drift_deg is None else self.drift_deg
        return self.tracked >= MIN_TRACKED and len(self.on_change) > 0 and (error_deg or 0) <= max_error_deg

    @property
    def first_fixation_s(self) -> float | None:
        """On the change. 0 if gaze was there already."""
        return max(0.0, float(self.fixations.start_s[self.on_change][0])) if self.on_change.any() else None

    @property
    def looks(self) -> int:
        """At the change. Fixations on it that follow each other are one look."""
        return int(np.count_nonzero(np.diff(self.on_change.astype(int), prepend=0) == 1))

    @property
    def unseeing_looks(self) -> int:
        """All but a hit's last."""
        return max(0, self.looks - (self.trial.outcome == "hit"))


def recorded(store: Store, results: Results) -> Iterator[tuple[TrialRecord, TrialGaze]]:
    """One at a time, since a study's samples may not fit in memory."""
    having = trials_with_gaze(store)
    for trial in results.trials:
        if trial.id in having and results.sessions[trial.session].station and (gaze := read_gaze(store, trial.id)):
            yield trial, gaze


def measure_gaze(
    store: Store, results: Results, trials: Iterable[tuple[TrialRecord, TrialGaze]], on_change_deg: float
) -> Iterator[GazeMeasures]:
    region_of = lru_cache(256)(lambda document: Region.from_bytes(store.document(document)))
    for trial, gaze in trials:
        station = results.sessions[trial.session].station
        assert station
        scale = px_per_deg(station)
        end_s = max(gaze.end_s, gaze.zero_s) if trial.response_time_s is None else gaze.zero_s + trial.response_time_s
        found = gaze.fixations or detect_fixations(gaze.samples, px_per_deg=scale)
        start_s, last_s, x, y = found.between(gaze.zero_s, end_s)
        on_change = np.zeros(len(x), bool)
        if trial.region and not trial.catch:
            region, reach_px = region_of(trial.region), on_change_deg * scale
            left, top, right, bottom = region.box
            near = (x >= left - reach_px - 1) & (x <= right + reach_px) & (y >= top - reach_px - 1)
            for at in np.flatnonzero(near & (y <= bottom + reach_px)):
                on_change[at] = region.distance_px(x[at], y[at]) <= reach_px
        yield GazeMeasures(
            trial=trial,
            px_per_deg=scale,
            fixations=TimedFixations(start_s - gaze.zero_s, last_s - gaze.zero_s, x, y),
            on_change=on_change,
            search_s=end_s - gaze.zero_s,
            tracked=_tracked(gaze, end_s),
            accuracy_deg=error_deg(gaze.accuracy, scale),
            drift_deg=error_deg(gaze.drift, scale),
        )


def _tracked(gaze: TrialGaze, end_s: float) -> float:
    """All but the losses longer than a saccade, whether their samples are empty or absent."""
    if end_s <= gaze.zero_s:
        return 0.0
    if gaze.fixations:
        start_s, last_s, _, _ = gaze.fixations.between(gaze.zero_s, end_s)
    else:
        samples: Samples = gaze.samples.between(gaze.zero_s, end_s)
        start_s = last_s = samples.time_s[np.isfinite(samples.x)]
    gaps_s = np.r_[start_s, end_s] - np.r_[gaze.zero_s, last_s]
    return float(1 - gaps_s[gaps_s > MAX_GAP_S].sum() / (end_s - gaze.zero_s))
