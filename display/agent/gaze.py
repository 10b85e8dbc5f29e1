"""The station's eye tracker, read over Lab Streaming Layer by a thread of the agent and put on the flips' clock."""

import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from ...protocol.messages import MAX_GAZE_CHANNELS, GazeChunk, GazeReport, Tracker
from .markers import lsl_ahead_s

PULL_EVERY_S = 0.05
SILENT_S = 2.0  # longer than a blink, in which some trackers send nothing
FINDING_S = 3.0
SETTLING_S = 1.5  # after one stream has answered, for any that might be mistaken for it
ANSWER_S = 5.0
MAX_AGE_S = 30.0  # of a stream's first samples; more means that they are stamped by another clock than LSL's
MAX_WAITING = 12_000  # ten minutes without a link
_CHUNK_SAMPLES = 1024

log = logging.getLogger(__name__)


class _Unusable(Exception):
    pass


class GazeInlet:
    """`wanted` is a stream's name, source id or host. Without one, only this machine's streams count, since another
    machine's may be watching somebody else."""

    def __init__(self, wanted: str) -> None:
        self._wanted = wanted
        self._reports: deque[GazeReport] = deque()
        self._closed = threading.Event()
        self._said: Tracker | None = None
        threading.Thread(target=self._run, name="gaze", daemon=True).start()

    def take(self) -> Iterator[GazeReport]:
        while self._reports:
            yield self._reports.popleft()

    def close(self) -> None:
        self._closed.set()

    def _say(self, tracker: Tracker) -> None:
        if tracker != self._said:
            self._reports.append(tracker)
            self._said = tracker

    def _run(self) -> None:
        try:
            import pylsl
        except (ImportError, RuntimeError):  # the latter if liblsl is missing
            self._say(Tracker(problem="The station cannot load pylsl. Install flickerlab's `lsl` extra there."))
            return
        while not self._closed.is_set():
            try:
                self._follow(pylsl, self._find(pylsl))
            except _Unusable as error:
                self._say(Tracker(problem=str(error)[:1000]))
                self._closed.wait(1)
            except Exception:  # pylsl's own, for a stream that is lost or does not answer
                log.debug("The gaze stream failed.", exc_info=True)
                self._say(Tracker(problem="The eye tracker's stream has stopped."))
                self._closed.wait(0.2)

    def _find(self, pylsl: Any) -> Any:
        resolver, deadline_s = pylsl.ContinuousResolver(), time.monotonic() + FINDING_S
        while not self._closed.wait(0.1):
            streams = [each for each in resolver.results() if each.channel_format() != pylsl.cf_string]
            ours = [each for each in streams if self._is_ours(each)]
            deadline_s = min(deadline_s, time.monotonic() + SETTLING_S) if ours else deadline_s
            if time.monotonic() > deadline_s:
                break
        else:
            raise _Unusable("The recording has ended.")
        if len(ours) == 1:
            return ours[0]
        if not ours and self._said:  # it was lost, or has been missed before
            raise _Unusable(self._said.problem)
        listed = ", ".join(sorted(f"{each.name()} on {each.hostname()}" for each in ours or streams)[:10])
        which = f"called {self._wanted}" if self._wanted else "of type Gaze on the station's machine"
        remedy = "Name one" if ours else "Start the tracker's LSL app, or name its stream"
        raise _Unusable(
            f"There {'are several streams' if ours else 'is no stream'} {which}{f' (found: {listed})' * bool(listed)}. "
            f"{remedy} as `tracker` in station.toml."
        )

    def _is_ours(self, stream: Any) -> bool:
        wanted = self._wanted.strip().casefold()
        if wanted and wanted in (stream.name().casefold(), stream.source_id().casefold()):
            return True
        host = wanted or socket.gethostname().casefold()
        return bool(stream.type().casefold() == "gaze" and stream.hostname().casefold() == host)

    def _follow(self, pylsl: Any, stream: Any) -> None:
        import numpy as np

        if stream.channel_count() > MAX_GAZE_CHANNELS:
            raise _Unusable(f"The stream {stream.name()} has over {MAX_GAZE_CHANNELS} channels.")
        inlet = pylsl.StreamInlet(stream, recover=False)  # recovering would block, and may find other channels
        tracker = _described(inlet.info(ANSWER_S))
        inlet.time_correction(ANSWER_S)
        inlet.open_stream(ANSWER_S)
        heard_s, times_s = time.monotonic(), list[float]()
        while len(times_s) == _CHUNK_SAMPLES or not self._closed.wait(PULL_EVERY_S):
            values, times_s = inlet.pull_chunk(max_samples=_CHUNK_SAMPLES)
            if not len(times_s):
                if time.monotonic() - heard_s > SILENT_S:
                    self._say(Tracker(problem="The eye tracker sends no samples."))
                continue
            heard_s = time.monotonic()
            ours_s = np.array(times_s, "<f8") + (inlet.time_correction(ANSWER_S) - lsl_ahead_s(pylsl.local_clock))
            if self._said is not tracker and abs(ours_s[-1] - time.perf_counter()) > MAX_AGE_S:
                raise _Unusable(f"The stream {tracker.name} does not stamp its samples with LSL's clock.")
            self._say(tracker)
            self._said = tracker
            if len(self._reports) < MAX_WAITING:
                self._reports.append(GazeChunk(times_s=ours_s.tobytes(), values=np.array(values, "<f4").tobytes()))


def _described(info: Any) -> Tracker:
    channels = ElementTree.fromstring(info.as_xml()).findall("desc/channels/channel")[: info.channel_count()]
    fields = ("label", "type", "eye", "unit")
    return Tracker(
        name=info.name()[:200],
        channels=tuple({name: (each.findtext(name) or "")[:200] for name in fields} for each in channels),
        channel_count=info.channel_count(),
    )
