"""Trial and phase markers over Lab Streaming Layer, stamped with the flips' own times.

Each goes out as it happens. Any that the window could not announce follows with the result or after the feedback, and a
recording places it by its stamp.
"""

import json
import time
from collections.abc import Callable
from itertools import dropwhile, groupby
from typing import NamedTuple

from ...errors import UserError
from ...protocol.messages import Began, Ended, Flip, Response, TrialResult
from ..pipe_messages import Happened, Play


class Marker(NamedTuple):
    time_s: float
    event: str
    details: dict[str, object] = {}  # noqa: RUF012


def markers_of(report: Began | Happened | TrialResult | Ended) -> list[Marker]:
    """In the order of their times."""
    match report:
        case Began():
            return [Marker(report.onset_s, "trial_start"), Marker(report.onset_s, report.phase)]
        case Happened():
            return [_marker(report.event, feedback=report.feedback)]
        case Ended():
            phases = [_marker(flip, feedback=True) for flip in _onsets(report.flips)]
            return [*phases, Marker(report.ended_s, f"{report.stage}_end")] if report.stage else []
    if report.ending == "unshown":
        return []
    flips = dropwhile(lambda flip: flip.phase == "blank", _onsets(report.flips))  # it may have been up before the trial
    markers = [*map(_marker, flips), *map(_marker, report.responses)]
    markers.append(Marker(report.ended_s, "trial_end", {"ending": report.ending}))
    return sorted(markers, key=lambda marker: marker.time_s)


def _marker(event: Flip | Response, *, feedback: bool = False) -> Marker:
    if isinstance(event, Flip):
        return Marker(event.shown_s, f"{event.stage}_{event.phase}" if feedback else event.phase)
    if event.input == "click":
        return Marker(event.time_s, "click", {"x": event.x, "y": event.y})
    return Marker(event.time_s, "key", {"key": event.input})


def _onsets(flips: tuple[Flip, ...]) -> list[Flip]:
    """One flip for each phase, though a fade has many."""
    return [next(same) for (stage, _), same in groupby(flips, lambda flip: (flip.stage, flip.phase)) if stage]


class MarkerOutlet:
    """A stream of type `Markers`, with one JSON string a sample."""

    def __init__(self, station: str) -> None:
        try:
            import pylsl
        except (ImportError, RuntimeError) as error:  # the latter if liblsl is missing
            raise UserError(
                "station.toml has lsl = true, but pylsl cannot be loaded. Install flickerlab's `lsl` extra."
            ) from error
        name = f"flickerlab {station}"
        # With a source id, a recorder finds the stream again after the display has restarted.
        info = pylsl.StreamInfo(name, "Markers", 1, pylsl.IRREGULAR_RATE, pylsl.cf_string, source_id=name)
        self._outlet = pylsl.StreamOutlet(info)
        self._lsl_clock = pylsl.local_clock
        self._labels: dict[str, dict[str, str]] = {}  # of the trials that the window has
        self._sent: dict[str, set[tuple[float, str]]] = {}

    def mark(self, message: object) -> None:
        """Takes anything that the window says or is told."""
        if isinstance(message, Play):
            self._labels[message.trial.id] = message.trial.labels
        if not isinstance(message, Began | Happened | TrialResult | Ended):
            return
        trial_id, ahead_s = message.trial_id, lsl_ahead_s(self._lsl_clock)
        sent = self._sent.setdefault(trial_id, set())
        for time_s, event, details in markers_of(message):
            opening_blank = event == "blank" and not sent
            if (time_s, event) not in sent and not opening_blank:
                sent.add((time_s, event))
                said = {"event": event, "trial": trial_id, "at": round(time_s, 5), **details}
                text = json.dumps(said | self._labels.get(trial_id, {}))  # a tracker may cut a long message short
                self._outlet.push_sample([text], time_s + ahead_s)
        if isinstance(message, Ended) or (isinstance(message, TrialResult) and message.cut_short):
            self._labels.pop(trial_id, None)
            del self._sent[trial_id]


def lsl_ahead_s(lsl_clock: Callable[[], float]) -> float:
    """From the flips' clock to LSL's, by the quickest of a few readings, since any one may be interrupted."""
    readings = [(time.perf_counter(), lsl_clock(), time.perf_counter()) for _ in range(3)]
    before_s, lsl_s, after_s = min(readings, key=lambda reading: reading[2] - reading[0])
    return float(lsl_s - (before_s + after_s) / 2)
