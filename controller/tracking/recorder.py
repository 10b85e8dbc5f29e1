"""A session's gaze: it listens beside the session machine, and stores each trial's samples once they have all come."""

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence

from ...errors import UserError
from ...model.gaze.recording import Size
from ...protocol.messages import GazeChunk, Track, Tracker, TrialResult
from ..events import Alert, GazeSeen, SessionEvent
from ..paradigms.scoring import px_per_deg
from ..stations.connection import LinkRestored
from ..stations.station import Station
from ..storage.gaze import Target, save_gaze
from ..storage.recorded import RecordedResult, RecordedStation
from ..storage.store import Store
from .cutting import cut, span_s
from .stream import GazeStream
from .targets import error_deg

log = logging.getLogger(__name__)


@dataclasses.dataclass
class _Pending:
    result: TrialResult
    accuracy: tuple[Target, ...]
    drift: tuple[Target, ...]
    stored_to_s: float | None = None  # while the tracker is silent; the rest may yet come


class GazeRecorder:
    """Used by the thread that runs the session. Nothing that goes wrong here reaches a trial."""

    def __init__(
        self,
        station: Station,
        store: Store,
        session: str,
        sizes_px: Mapping[str, Size],
        tell: Callable[[SessionEvent], None],
    ) -> None:
        self.screen = RecordedStation.of(station.info)
        self.stream = GazeStream((self.screen.width_px, self.screen.height_px))
        self.accuracy: tuple[Target, ...] = ()
        self.drift: tuple[Target, ...] = ()
        self.answered = False  # whether the station has said anything of its tracker
        self.interruptions = 0  # after each, the tracker may have been set up anew
        self._station, self._store, self._sizes_px, self._tell = station, store, sizes_px, tell
        self._session = session
        self._pending: dict[str, _Pending] = {}
        self._heard: set[str] = set()  # a restarted display may send a result again, whose samples are gone by then
        self._on = False

    @property
    def settled(self) -> bool:
        return not self._pending

    def error_deg(self, seen: Sequence[Target]) -> float | None:
        return error_deg(seen, px_per_deg(self.screen))

    def start(self) -> None:
        self._on = True
        self._station.send(Track(on=True))

    def stop(self) -> None:
        self._store_pending(last_chance=True)
        self._on = False
        self._station.send(Track(on=False))

    def hear(self, event: object) -> None:
        """Takes everything in the station's inbox."""
        if not self._on:
            return
        match event:
            case Tracker():
                self._describe(event)
            case GazeChunk():
                self._show(self.stream.add(event))
            case TrialResult() if event.flips and event.flips[0].stage != "check" and event.trial_id not in self._heard:
                self._heard.add(event.trial_id)
                self._pending[event.trial_id] = _Pending(event, self.accuracy, self.drift)
                self.drift = ()
                return  # the trial itself is stored first
            case LinkRestored(restarted=True):
                self._store_pending(last_chance=True)
                self.stream = GazeStream((self.screen.width_px, self.screen.height_px))  # its clock may be another
                self.answered = False
                self.interruptions += 1
                self.start()
        self._store_pending()

    def _describe(self, tracker: Tracker) -> None:
        before = self.stream.problem if self.answered else None
        self.stream.describe(tracker)
        self.answered = True
        if self.stream.problem and self.stream.problem != before:
            self._tell(Alert(f"No gaze is being recorded. {self.stream.problem}"))
            self._show(None)
        elif before and not self.stream.problem:
            self._tell(Alert("The eye tracker is back."))
            self.interruptions += 1

    def _show(self, point: tuple[float, float] | None) -> None:
        self._tell(GazeSeen(point, self.error_deg(self.accuracy)))

    def _store_pending(self, *, last_chance: bool = False) -> None:
        latest_s = self.stream.latest_s
        for trial_id, pending in list(self._pending.items()):
            done = last_chance or latest_s >= pending.result.ended_s
            if (done or self.stream.problem) and pending.stored_to_s != latest_s:
                pending.stored_to_s = latest_s
                try:
                    self._save(trial_id, pending)
                except Exception as error:
                    if not isinstance(error, UserError):
                        log.exception("A trial's gaze was not stored.")
                    self._tell(Alert(f"A trial's gaze could not be stored: {error}"))
            if done:
                del self._pending[trial_id]
                if not self._pending:
                    self.stream.forget_before(pending.result.ended_s)

    def _save(self, trial_id: str, pending: _Pending) -> None:
        if (trial := self._store.trial(trial_id)) is None or trial.session != self._session:
            return
        result = RecordedResult.of(pending.result)
        samples = self.stream.between(*span_s(result))
        if gaze := cut(result, self.screen, self._sizes_px[trial.pair], self.stream.name, samples):
            save_gaze(self._store, trial_id, dataclasses.replace(gaze, accuracy=pending.accuracy, drift=pending.drift))
        elif not (len(samples.x) or pending.result.cut_short or (self.answered and self.stream.problem)):
            self._tell(Alert(f"Trial {trial.position} has no gaze: none of the tracker's samples fell within it."))
