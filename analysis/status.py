"""Who has taken part, and how each session went."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ..controller.storage.records import AlertRecord, Ending, Mode, Venue
from ..controller.storage.results import MODES
from ..controller.study import Study
from ..controller.study.cells import FilledCell, filled_cells
from ..controller.study.pairs import catalogued
from ..controller.study.record import read_results
from ..controller.study.withdrawal import find
from .tracking.missing import trials_missing_gaze


@dataclass(frozen=True)
class SessionStatus:
    participant: str
    session: str
    started_at: str | None
    site: str
    group: str
    mode: Mode
    venue: Venue
    ending: Ending | None
    trials: int
    outcomes: dict[str, int]
    timing_not_ok: int
    excluded: str | None
    notes: str
    events: list[str]


def cells(study: Study) -> tuple[Mode, list[FilledCell]]:
    """How full the design's cells are with real trials, or failing those with a try-out's, and which it is."""
    with study.store() as store:
        modes = {mode for (mode,) in store.query("SELECT DISTINCT mode FROM sessions")}
        mode: Mode = next((each for each in MODES if each in modes), MODES[0])
        pairs = list(map(catalogued, study.measure().stimuli)) if study.settings.has_design else []
        return mode, filled_cells(store, study.settings, pairs, mode=mode)


def status(study: Study, participant: str | None = None) -> list[SessionStatus]:
    """Every session, or those of the participant with this id or withdrawal code."""
    trials, events = defaultdict(list), defaultdict(list)
    with study.store() as store:
        results = read_results(study, store)
        if participant is not None:
            uid = find(store, participant).uid
            results = results.where(lambda session: session.participant == uid)
        for event in store.select(AlertRecord):
            events[event.session].append(f"{event.at} {event.text}")
        for trial in trials_missing_gaze(store, results):
            events[trial.session].append(f"Trial {trial.position} has no gaze.")
    for trial in results.trials:
        trials[trial.session].append(trial)
    return [
        SessionStatus(
            participant=results.participants[session.participant].id,
            session=session.id,
            started_at=session.started_at,
            site=session.site,
            group=session.group,
            mode=session.mode,
            venue=session.venue,
            ending=session.ending,
            trials=len(trials[session.id]),
            outcomes=dict(Counter(trial.outcome for trial in trials[session.id])),
            timing_not_ok=sum(trial.timing_ok is False for trial in trials[session.id]),
            excluded=results.participants[session.participant].excluded,
            notes=session.notes,
            events=events[session.id],
        )
        for session in results.sessions.values()
    ]
