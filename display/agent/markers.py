"""Trial and phase markers over Lab Streaming Layer, stamped with the flips' own times.

The earliest image's marker goes out at once. The others follow with the result or after the feedback, so that nothing
is sent between flips. A recording places each by its stamp, whenever it arrives.
"""

import json
import time
from itertools import dropwhile, groupby
from typing import NamedTuple

from ...errors import UserError
from ...protocol.messages import Began, Ended, Flip, TrialResult
from ..pipe_messages import Play


class Marker(NamedTuple):
    time_s: float
    event: str
    details: dict[str, object] = {}  # noqa: RUF012


def markers_of(report: Began | TrialResult | Ended, onset_s: float | None = None) -> list[Marker]:
    """In the order of their times. `onset_s` is that of the trial's `Began`, which has had its marker."""
    match report:
        case Began():
            return [Marker(report.onset_s, "trial_start"), Marker(report.onset_s, report.phase)]
        case Ended():
            phases = [Marker(flip.shown_s, f"{flip.stage}_{flip.phase}") for flip in _onsets(report.flips)]
            return [*phases, Marker(report.ended_s, f"{report.stage}_end")] if report.stage else []
    if report.ending == "unshown":
        return []
    flips = dropwhile(lambda flip: flip.phase == "blank", _onsets(report.flips))  # it may have been up before the trial
    markers = [Marker(flip.shown_s, flip.phase) for flip in flips if flip.shown_s != onset_s]
    for response in report.responses:
        if response.input == "click":
            markers.append(Marker(response.time_s, "click", {"x": response.x, "y": response.y}))
        else:
            markers.append(Marker(response.time_s, "key", {"key": response.input}))
    markers.append(Marker(report.ended_s, "trial_end", {"ending": report.ending}))
    return sorted(markers, key=lambda marker: marker.time_s)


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
        self._onset_s: float | None = None
        self._labels: dict[str, dict[str, str]] = {}  # of the trials that the window has

    def mark(self, message: object) -> None:
        """Takes anything that the window says or is told."""
        if isinstance(message, Play):
            self._labels[message.trial.id] = message.trial.labels
        if isinstance(message, Began | TrialResult | Ended):
            offset_s = self._offset_s()
            if isinstance(message, Began):
                self._onset_s = message.onset_s
            for marker in markers_of(message, self._onset_s):
                labels = self._labels.get(message.trial_id, {})
                text = json.dumps({**labels, "event": marker.event, "trial": message.trial_id, **marker.details})
                self._outlet.push_sample([text], marker.time_s + offset_s)
            if isinstance(message, Ended) or (isinstance(message, TrialResult) and message.cut_short):
                self._labels.pop(message.trial_id, None)

    def _offset_s(self) -> float:
        """From our clock to LSL's, by the quickest of a few readings, since any one may be interrupted."""
        readings = [(time.perf_counter(), self._lsl_clock(), time.perf_counter()) for _ in range(3)]
        before_s, lsl_s, after_s = min(readings, key=lambda reading: reading[2] - reading[0])
        return float(lsl_s - (before_s + after_s) / 2)
