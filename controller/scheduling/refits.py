"""Keeping the fit and the exposure up to date between sessions, so that a new one need not wait for them."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from ...model.difficulty import Fit
from ...model.features import Features
from ...progress import Progress
from ..storage.records import CataloguedPair, Venue
from ..storage.results import Results
from ..storage.store import Store
from ..study import Study
from ..study.predicting import Model, comparable, with_gaze
from ..study.predictor import open_predictor
from .sequence import SharedExposure

TIMEOUT_S = 0.6  # for a refit; past it, a session takes the fit from before the latest sessions ended
KIOSK_GROWTH = 0.05  # a refit reads every visit, so one after each would cost ever more; it waits for this share more


@dataclass
class _CachedFit:
    """The fits for one way of showing the pairs."""

    outside_writes: int
    sessions_ended: int
    latest: Future[Fit]
    before: Fit | None = None


class Refitter:
    def __init__(self, study: Study, store: Store, venue: Venue, progress: Progress) -> None:
        self.exposure = SharedExposure()
        self._study, self._store, self._venue, self._progress = study, store, venue, progress
        self._sessions_ended = self._sessions_learnt = self._sessions_waiting = 0
        self._fits: dict[tuple[Features, ...], _CachedFit] = {}
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="refit")

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def model(self, pairs: Sequence[CataloguedPair], age: float | None) -> Model:
        cached = self._cached_fit(pairs)
        late = cached.before and not wait([cached.latest], TIMEOUT_S).done
        fit = cached.before if cached.before and late else cached.latest.result()
        stimuli = self._study.stimuli()
        if not fit.is_prior:
            pairs = with_gaze(self._study, stimuli, pairs, age, self._progress)
        pairs = open_predictor(self._study, stimuli, self._progress).measured(pairs)
        return Model(fit, pairs, age, self._study.settings.trial.timeout_s)

    def session_ended(self, pairs: Sequence[CataloguedPair], *, refit_now: bool) -> None:
        with self._lock:
            self._sessions_waiting += 1
            if self._venue == "kiosk" and self._sessions_waiting < KIOSK_GROWTH * self._sessions_learnt:
                return
            self._sessions_ended, self._sessions_waiting = self._sessions_ended + self._sessions_waiting, 0
        if refit_now:
            self._cached_fit(pairs)

    def _cached_fit(self, pairs: Sequence[CataloguedPair]) -> _CachedFit:
        """Start a refit if anything has happened since the last. No old fit outlives a write by another connection,
        since that may be an exclusion or a withdrawal."""
        key = tuple(pair.features for pair in pairs)
        outside_writes = self._store.value("PRAGMA data_version")
        with self._lock:
            old, before = self._fits.get(key), None
            if old and old.outside_writes == outside_writes and not (old.latest.done() and old.latest.exception()):
                if old.sessions_ended == self._sessions_ended or not (old.latest.running() or old.latest.done()):
                    return old  # it is current, or has yet to read the store
                before = old.latest.result() if old.latest.done() else old.before
            latest = self._worker.submit(self._learn, pairs)
            self._fits[key] = _CachedFit(outside_writes, self._sessions_ended, latest, before)
            return self._fits[key]

    def _learn(self, pairs: Sequence[CataloguedPair]) -> Fit:
        training = self.exposure.recount(self._comparable).where(lambda session: session.mode == "real")
        self._sessions_learnt = len(training.sessions)
        return self._study.model(training=training, pairs=pairs, progress=self._progress).fit

    def _comparable(self) -> Results:
        return comparable(self._study.settings, self._study.results().where(lambda each: each.venue == self._venue))
