"""What a study's results make of the difficulty model, and what it then predicts."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from msgspec.structs import replace

from ...model.difficulty import Fit, PairInfo, Prediction, prior, refit
from ...model.difficulty.fit import MAX_FILE_BYTES, first_prior
from ...model.predictor.reasons import novelties, reasons
from ...model.predictor.shipped import USUAL_TIMING_MS
from ...progress import Progress
from ...stimuli.reading.measuring import Stimulus
from ...words import counted
from ..storage.participants import check_age
from ..storage.records import CataloguedPair, Venue
from ..storage.results import VENUES, Results
from .folder import StudyFolder
from .pairs import catalogued
from .predictor import StudyPredictor, open_predictor
from .settings import Settings

# Searches are simulated for one geometry, so that a pair has one value at every station: 24 inches, 1920 px, 50 cm.
GAZE_PX_PER_DEG = 32.3


@dataclass(frozen=True)
class Model:
    fit: Fit
    pairs: list[CataloguedPair]
    age: float | None
    timeout_s: float

    @property
    def changes(self) -> list[CataloguedPair]:
        """The pairs that have something to find."""
        return [pair for pair in self.pairs if not pair.identical]

    def predictions(self) -> dict[str, Prediction]:
        predicted = self.fit.predict(infos_at_age(self.changes), age=self.age, timeout_s=self.timeout_s)
        return {pair.name: each for pair, each in zip(self.changes, predicted, strict=True)}

    def reasons(self) -> dict[str, str]:
        """By pair, a few words on why it should be harder or easier than the study's others."""
        found = reasons(self.fit, infos_at_age(self.changes))
        return {pair.name: each for pair, each in zip(self.changes, found, strict=True)}

    def novelties(self) -> dict[str, list[str]]:
        """By pair, why its intervals are wider, if they are."""
        return {pair.name: novelties(self.fit, pair.info) for pair in self.changes}

    def notes(self, settings: Settings) -> list[str]:
        """What the predictions rest on, and where that is thin."""
        notes = [f"Predictions come from {self.fit.label}."]
        if kinds := Counter(kind for each in self.novelties().values() for kind in each):
            named = "; ".join(f"{kind} ({counted(count, 'pair')})" for kind, count in kinds.items())
            notes.append(f"The shipped fit knows only objects removed from rooms, so intervals are wider for: {named}.")
        timing_ms = settings.trial.image_ms, settings.trial.blank_ms
        if self.fit.origin and not self.fit.trials and timing_ms != USUAL_TIMING_MS:
            notes.append(
                "All intervals are wider, since nothing shows how the shipped fit carries over to a timing of "
                "{:g}/{:g} ms.".format(*timing_ms)
            )
        if "context" in self.fit.extras and not any("context" in pair.measures for pair in self.pairs):
            notes.append(
                'It needs model.predictor = "vision"; without that it is less accurate than its intervals say.'
            )
        return notes


def training_data(settings: Settings, results: Results, venue: Venue | None = None) -> Results:
    """The results that count for fits: the real ones among those that are comparable."""
    return comparable(settings, results.select(mode="real", venue=venue))


def comparable(settings: Settings, results: Results) -> Results:
    """Those of this procedure, from people not excluded."""
    procedures = {each: settings.at(each).procedure for each in VENUES}
    return results.without_excluded().where(lambda session: session.procedure == procedures[session.venue])


def fit_model(
    study: StudyFolder,
    stimuli: Sequence[Stimulus],
    training: Results,
    pairs: Sequence[CataloguedPair] | None,
    age: float | None,
    progress: Progress,
) -> Model:
    """`pairs` is the stimuli as a monitor shows them; by default, as the latest session's did."""
    check_age(age)
    predictor = open_predictor(study, stimuli, progress)
    start = starting_fit(study, predictor)
    if pairs is None:
        pairs = as_last_shown(list(map(catalogued, stimuli)), training)
    if training.trials or not start.is_prior:  # only trials give the simulated search a weight
        pairs = with_gaze(study, stimuli, pairs, age, progress)
    return Model(
        learn(start, training, pairs, predictor), predictor.measured(pairs), age, study.settings.trial.timeout_s
    )


def starting_fit(study: StudyFolder, own: StudyPredictor) -> Fit:
    path = study.path_in("model.start_from", study.settings.model.start_from)
    if path is None and own.predictor:
        return own.predictor.fit_at(study.settings.trial.image_ms, study.settings.trial.blank_ms)
    if path is None:
        return prior() if study.settings.model.predictor == "prior" else first_prior()
    with path.open("rb") as file:
        return Fit.from_json(file.read(MAX_FILE_BYTES + 1), source=str(path))


def as_last_shown(pairs: Sequence[CataloguedPair], training: Results) -> list[CataloguedPair]:
    """With the features of the measured monitor, if the latest session had one."""
    latest = next(reversed(training.sessions.values()), None)
    if latest is None or latest.calibration is None:
        return list(pairs)
    return [replace(pair, features=training.pairs.get((pair.fingerprint, pair.name), pair).features) for pair in pairs]


def with_gaze(
    study: StudyFolder,
    stimuli: Sequence[Stimulus],
    pairs: Sequence[CataloguedPair],
    age: float | None,
    progress: Progress,
) -> list[CataloguedPair]:
    """With the simulated search times of adults and of this age, where the study still has the pictures."""
    model, trial = study.settings.model, study.settings.trial
    if not model.gaze_search:
        return list(pairs)
    from .search_times import search_times

    wanted = {pair.fingerprint for pair in pairs if not pair.identical}
    stimuli = [each for each in stimuli if each.fingerprint in wanted]
    adults, own = (
        search_times(
            stimuli,
            age=each,
            px_per_deg=GAZE_PX_PER_DEG,
            image_ms=trial.image_ms,
            blank_ms=trial.blank_ms,
            cache=study.cache,
            progress=progress,
            priors=study.path_in("model.gaze_priors", model.gaze_priors),
        )
        for each in (None, age)
    )
    return [
        replace(each, search_s=adults.get(each.fingerprint), age_search_s=own.get(each.fingerprint)) for each in pairs
    ]


def infos_at_age(pairs: Sequence[CataloguedPair]) -> list[PairInfo]:
    """Age reorders the pairs' search times. How much slower it is on average is the age term's to learn."""
    ratios = [math.log(pair.age_search_s / pair.search_s) for pair in pairs if pair.search_s and pair.age_search_s]
    slower = math.exp(fmean(ratios)) if ratios else 1
    return [(replace(pair, search_s=pair.age_search_s / slower) if pair.age_search_s else pair).info for pair in pairs]


def learn(start: Fit, training: Results, pairs: Sequence[CataloguedPair], predictor: StudyPredictor) -> Fit:
    """`start`, taught by every finished session. `pairs` takes precedence over how those sessions listed them."""
    finished = training.where(lambda session: session.ending is not None)
    if not (observations := finished.observations()):
        return start
    infos = {
        pair.fingerprint: predictor.info(pair) for pair in (*finished.pairs.values(), *pairs) if not pair.identical
    }
    return refit(list(infos.values()), observations, start=start)
