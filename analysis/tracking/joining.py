"""Joining an eye tracker's own files to a study's trials, by the markers in them."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...controller.storage.gaze import TrialGaze, keep_gaze, read_gaze, trials_with_gaze
from ...controller.storage.recorded import RecordedResult, RecordedStation
from ...controller.storage.results import Results
from ...controller.storage.store import Store
from ...controller.study import Study
from ...controller.study.record import collect
from ...controller.study.snapshots import snapshot_notes
from ...controller.tracking.cutting import cut, span_s
from ...errors import UserError
from ...model.gaze.recording import Message, Recording, Samples, Size, TimedFixations
from ...progress import Progress, silent
from ...words import counted
from ..gaze.fixation_table import find_recordings
from ..gaze.trackers import read_recordings

# Not parsed as JSON, since trackers cut messages short, put words before them and drop or double their quotes.
_TRIAL = re.compile(r"\btrial\W{1,8}([0-9a-f]{32})\b")
_AT = re.compile(r"\bat\"*: *(\d{1,12}\.\d+)[,}]")
ON_TIME_S = 0.01  # a marker this much later than the earliest was held up on its way
MAX_DRIFT = 1e-3  # between two clocks; a quartz is within a tenth of it
DRIFT_SHOWS_S = 5.0


@dataclass
class Joined:
    trials: int = 0
    participants: int = 0
    had_gaze: int = 0  # trials that were left as they were
    marker_spread_ms: float = 0  # the median over trials of how far their markers disagree
    notes: list[str] = field(default_factory=list)


def join_gaze(
    study: Study,
    files: Path | str | Iterable[Path | str],
    *,
    replace: bool = False,
    screen_px: Size | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Joined:
    """Store the gaze of each trial that the files' markers name. A trial that has gaze keeps it, unless `replace`.

    `screen_px` is the tracker's idea of the screen, where that is not the station's and the file does not say.
    """
    paths = find_recordings(map(Path, [files] if isinstance(files, Path | str) else files))
    with study.store(write=True) as store:
        collect(study, store)
        joiner = _Joiner(store, replace)
        for path in progress(paths, total=len(paths), description="Joining recordings"):
            joiner.read(path, screen_px, columns, encoding)
        joined = joiner.save()
    if joined.trials:
        joined.notes += snapshot_notes(study)
    return joined


class _Joiner:
    """Nothing is written until every file has been read."""

    def __init__(self, store: Store, replace: bool) -> None:
        self._store, self._results = store, Results.read(store)
        self._trials = {trial.id: trial for trial in self._results.trials}
        self._had = set() if replace else trials_with_gaze(store)
        self._found: dict[str, tuple[int, bytes]] = {}  # each with its number of samples
        self._left: set[str] = set()
        self._spreads_s: list[float] = []
        self._notes: list[str] = []

    def read(self, path: Path, screen_px: Size | None, columns: Mapping[str, str] | None, encoding: str | None) -> None:
        # For a file that does not give its screen's size.
        stations = [session.station for session in self._results.sessions.values() if session.station]
        usual_px = (stations[-1].width_px, stations[-1].height_px) if stations else None
        if not screen_px and len({(each.width_px, each.height_px) for each in stations}) > 1:
            usual_px = None
        ours = marked = empty = 0
        for recording in read_recordings(path, screen_px=screen_px or usual_px, columns=columns, encoding=encoding):
            markers = _markers(recording.messages)
            marked += len(markers)
            if markers and not (recording.timed and recording.on_screen):
                raise UserError(f"{path} lacks time stamps, or positions on the screen. Export it again with both.")
            markers = {trial_id: own for trial_id, own in markers.items() if trial_id in self._trials}
            self._require_one_station(path, markers)
            for trial_id in markers:
                ours += 1
                if trial_id in self._had:
                    self._left.add(trial_id)
                elif gaze := self._gaze(trial_id, markers[trial_id], recording, path.suffix.lower()):
                    found = len(gaze.samples.time_s), gaze.to_bytes()
                    self._found[trial_id] = max(found, self._found.get(trial_id, found))
                else:
                    empty += 1
        if not marked:
            self._notes.append(
                f"{path} has none of flickerlab's markers. If they were recorded, export it again with its messages "
                "(from Data Viewer, the sample report with SAMPLE_MESSAGE). To send them, set lsl = true in "
                "station.toml."
            )
        elif not ours:
            self._notes.append(
                f"{path} has markers, but of no trial in this study; its participant may have withdrawn."
            )
        elif empty:
            self._notes.append(f"{path}: left out {counted(empty, 'trial')} without gaze, a result or a full screen.")

    def _require_one_station(self, path: Path, markers: Mapping[str, Sequence[Message]]) -> None:
        """LabRecorder offers every station's markers, and this gaze must not go to somebody at another."""
        spans = sorted((own[0].time_s, own[-1].time_s, self._trials[key].participant) for key, own in markers.items())
        for (_, end_s, one), (start_s, _, other) in pairwise(spans):
            if start_s < end_s and one != other:
                names = " and ".join(self._results.participants[each].id for each in (one, other))
                raise UserError(
                    f"{path} has markers of {names} at the same time, so whose gaze it holds is unknown. Keep only "
                    "the markers of the station that has this tracker."
                )

    def _gaze(self, trial_id: str, markers: Sequence[Message], recording: Recording, suffix: str) -> TrialGaze | None:
        trial, result = self._trials[trial_id], self._store.result(trial_id)
        station, pair = self._results.sessions[trial.session].station, self._results.pair(trial)
        if not (result and result.flips and station and station.fullscreen and (clock := _Clock.of(markers, result))):
            return None
        self._spreads_s.append(clock.spread_s)
        samples, fixations = _on_station(recording, clock, span_s(result), station)
        gaze = cut(result, station, (pair.width, pair.height), f"a {suffix} file", samples, fixations)
        live = gaze and read_gaze(self._store, trial_id)  # a file has no checks
        return dataclasses.replace(gaze, accuracy=live.accuracy, drift=live.drift) if gaze and live else gaze

    def save(self) -> Joined:
        if not (self._found or self._left):
            raise UserError("\n".join(["No gaze was joined.", *self._notes]))
        with self._store.transaction():
            self._store.repeat("DELETE FROM gaze WHERE trial = ?", zip(self._found))
            trials = keep_gaze(self._store, ((trial, packed) for trial, (_, packed) in self._found.items()))
        people = {self._trials[trial].participant for trial in self._found}
        spread_ms = 1000 * float(np.median(self._spreads_s or [0]))
        if self._left:
            self._notes.append(f"{counted(len(self._left), 'trial')} had gaze already; --replace takes the files'.")
        return Joined(trials, len(people), len(self._left), round(spread_ms, 2), self._notes)


def _markers(messages: Iterable[Message]) -> dict[str, list[Message]]:
    by_trial = defaultdict(list)
    for message in messages:
        if trial := _TRIAL.search(message.text):
            by_trial[trial[1]].append(message)
    return by_trial


@dataclass(frozen=True)
class _Clock:
    """The tracker's time is `tracker_s` when the flips' is `flips_s`, and runs `pace` times as fast."""

    flips_s: float
    tracker_s: float
    pace: float
    spread_s: float

    @classmethod
    def of(cls, markers: Sequence[Message], result: RecordedResult) -> "_Clock | None":
        """A marker can be stamped late but never early, so the earliest ones count."""
        from scipy.stats import siegelslopes

        pairs = [(float(at[1]), time_s) for time_s, text in markers if (at := _AT.search(text))]
        if not pairs:  # as release 0.1.0 sent them
            onsets_s = [flip.shown_s for flip in result.flips if flip.stage != "opening" and flip.phase != "blank"]
            starts_s = [time_s for time_s, text in markers if "trial_start" in text]
            pairs = list(zip(onsets_s[:1], starts_s, strict=False))
        if not pairs:
            return None
        flips_s, tracker_s = np.transpose(pairs)
        since_s, lag_s = flips_s - flips_s[0], tracker_s - flips_s
        prompt = lag_s <= lag_s.min() + ON_TIME_S + MAX_DRIFT * since_s.max() / 10
        since_s, lag_s, drift = since_s[prompt], lag_s[prompt], 0.0
        if np.ptp(since_s) > DRIFT_SHOWS_S:
            some = slice(None, None, -(-len(since_s) // 200))
            drift = float(np.clip(siegelslopes(lag_s[some], since_s[some]).slope, -MAX_DRIFT, MAX_DRIFT))
        lag_s = lag_s - drift * since_s
        return cls(flips_s[0], flips_s[0] + float(lag_s.min()), 1 + drift, float(np.ptp(lag_s)))


def _on_station(
    recording: Recording, clock: _Clock, span: tuple[float, float], station: RecordedStation
) -> tuple[Samples, TimedFixations | None]:
    """On its clock, and in its pixels."""
    start_s, end_s = (clock.tracker_s + (each - clock.flips_s) * clock.pace for each in span)
    width, height = recording.screen_px or (station.width_px, station.height_px)

    def converted(columns: Sequence[np.ndarray]) -> list[np.ndarray]:
        *times_s, x, y = columns
        times_s = [clock.flips_s + (each - clock.tracker_s) / clock.pace for each in times_s]
        return [*times_s, x * (station.width_px / width), y * (station.height_px / height)]

    samples = recording.samples.between(start_s, end_s) if recording.samples else Samples(*np.empty((3, 0)))
    fixations = recording.fixations and TimedFixations(*converted(recording.fixations.between(start_s, end_s)))
    return Samples(*converted(samples)), fixations
