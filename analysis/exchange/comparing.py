"""Whether two sites showed the same thing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from ...controller.paradigms.scoring import px_per_deg
from ...controller.storage.records import SessionRecord, TrialRecord
from ...controller.storage.results import Results


@dataclass(frozen=True)
class Aspect:
    name: str
    unit: str
    tolerance: float
    value: Callable[[SessionRecord, TrialRecord], float | None]
    relative: bool = False


def _calibrated(key: str) -> Callable[[SessionRecord, TrialRecord], float | None]:
    return lambda session, _: session.calibration.get(key) if session.calibration else None


Trials = list[tuple[SessionRecord, TrialRecord]]

DURATIONS = (
    Aspect("pictures were shown for", " ms", 10, lambda _, trial: trial.image_ms_shown),
    Aspect("blanks were shown for", " ms", 10, lambda _, trial: trial.blank_ms_shown),
)
ASPECTS = (
    Aspect("a degree was", " px", 0.1, lambda each, _: px_per_deg(each.station) if each.station else None, True),
    Aspect("gamma was", "", 0.1, _calibrated("gamma")),
    Aspect("white was", " cd/m²", 0.1, _calibrated("luminance_cd_m2"), True),
    Aspect("the colour temperature was", " K", 300, _calibrated("cct_k")),
)


def differences(ours: Results, theirs: Results) -> list[str]:
    """How each of their stations' real sessions differ from ours at the same venue, by medians, beyond tolerance."""
    found: list[str] = []
    stations, our_trials = defaultdict(list), _real(ours) if theirs.trials else []
    for session, trial in _real(theirs):
        stations[session.venue, _place(session)].append((session, trial))
    for (venue, station), there in stations.items():
        if here := [(session, trial) for session, trial in our_trials if session.venue == venue]:
            found += [f"At {station}, {text}" for text in _compare(here, there)]
    return found


def _place(session: SessionRecord) -> str:
    station = f"station {session.station.name}" if session.station else "their imported data"
    return f"{session.site} ({station})" if session.site else station


def _real(results: Results) -> Trials:
    return [(session, trial) for trial in results.trials if (session := results.sessions[trial.session]).mode == "real"]


def _compare(here: Trials, there: Trials) -> Iterator[str]:
    def calibration(session: SessionRecord) -> str | None:
        return "calibrated" if session.calibration else "not calibrated" if session.station else None

    labels: dict[str, Callable[[SessionRecord], str | None]] = {
        "the procedure was": lambda session: session.procedure,
        "the colour table was": lambda session: session.colour_table,
        "the monitor was": calibration,
    }
    sessions = [{session.id: session for session, _ in side}.values() for side in (here, there)]
    for name, label in labels.items():
        ours, theirs = ({text for session in side if (text := label(session))} for side in sessions)
        if ours and theirs - ours:
            yield f"{name} {' or '.join(sorted(theirs - ours))}; here, {' or '.join(sorted(ours))}."
    yield from _compare_conditions(here, there)
    yield from _beyond_tolerance(ASPECTS, here, there)


def _compare_conditions(here: Trials, there: Trials) -> Iterator[str]:
    """Like with like: a site that has had more of one condition does not differ for that."""
    for condition in dict.fromkeys(trial.condition for _, trial in there):
        ours, theirs = ([each for each in side if each[1].condition == condition] for side in (here, there))
        texts = list(_beyond_tolerance(DURATIONS, ours, theirs))
        if condition and ours:
            texts = [*_other_settings(condition, ours, theirs), *texts]
        yield from (f"in the condition {condition}, {text}" if condition else text for text in texts)


def _other_settings(condition: str, here: Trials, there: Trials) -> Iterator[str]:
    sides = [{session.id: session.settings for session, _ in side}.values() for side in (here, there)]
    for name in sorted({name for side in sides for each in side for name in each.changed_in(condition)}):
        values = ({getattr(each.trial_in(condition), name) for each in side} for side in sides)
        ours, theirs = ({f"{each:g}" if isinstance(each, float) else str(each) for each in side} for side in values)
        if theirs - ours:
            yield f"{name} was {' or '.join(sorted(theirs - ours))}; here, {' or '.join(sorted(ours))}."


def _beyond_tolerance(aspects: Iterable[Aspect], here: Trials, there: Trials) -> Iterator[str]:
    for aspect in aspects:
        values = [[value for each in side if (value := aspect.value(*each)) is not None] for side in (here, there)]
        if all(values):
            our, their = map(median, values)
            if abs(their - our) > aspect.tolerance * (our if aspect.relative else 1):
                limit = f"{aspect.tolerance:.0%}" if aspect.relative else f"{aspect.tolerance:g}{aspect.unit}"
                yield f"{aspect.name} {their:.4g}{aspect.unit}; here, {our:.4g}{aspect.unit} (tolerance {limit})."
