"""The latest samples of a station's eye tracker, in pixels of the screen."""

import math
from collections import deque

import numpy as np

from ...errors import UserError
from ...model.gaze.channels import GazeChannels, gaze_channels
from ...model.gaze.recording import Samples, Size
from ...model.gaze.resampling import Floats
from ...protocol.messages import GazeChunk, Tracker

MAX_SAMPLES = 8_000_000  # the longest trial at 2 kHz


class GazeStream:
    """Channels stay as they came until they are asked for, since the gap between two eyes is judged over a trial."""

    def __init__(self, screen_px: Size) -> None:
        self.name = ""
        self.problem: str | None = "It has not answered yet."  # none while it streams
        self.latest_s = -math.inf
        self._screen_px = screen_px
        self._channels: GazeChannels | None = None
        self._columns: list[int] = []
        self._count = self._held = 0
        self._chunks: deque[tuple[GazeChannels, Floats, Floats]] = deque()

    def describe(self, tracker: Tracker) -> None:
        self._channels, self.problem = None, tracker.problem or None
        if self.problem:
            return
        self.name, self._count = tracker.name, tracker.channel_count
        try:
            if (channels := gaze_channels(tracker.channels, self._count)) is None:
                raise UserError("It has no gaze on a screen. Give two channels the types ScreenX and ScreenY.")
        except UserError as error:
            self.problem = f"The stream {tracker.name} cannot be used. {error}"
            return
        self._columns = [column for eye in channels.eyes for column in eye]
        self._channels = GazeChannels([(0, 1), (2, 3)][: len(channels.eyes)], channels.unit)

    def add(self, chunk: GazeChunk) -> tuple[float, float] | None:
        """Returns where gaze is now, if the eyes are seen."""
        count = len(chunk.times_s) // 8
        whole = (len(chunk.times_s), len(chunk.values)) == (8 * count, 4 * count * self._count)
        if not (self._channels and count and whole):
            return None
        time_s = np.frombuffer(chunk.times_s, "<f8")
        values = np.frombuffer(chunk.values, "<f4").reshape(count, self._count)[:, self._columns]
        if not np.isfinite(time_s).all():
            return None
        self._chunks.append((self._channels, time_s, values))
        self.latest_s, self._held = float(time_s[-1]), self._held + count
        while self._held > MAX_SAMPLES:
            self._held -= len(self._chunks.popleft()[1])
        _, x, y = self._channels.samples(time_s, values, self._screen_px)
        return (float(x[-1]), float(y[-1])) if np.isfinite(x[-1] + y[-1]) else None

    def between(self, start_s: float, end_s: float) -> Samples:
        alike: dict[tuple[int, str], list[tuple[GazeChannels, Floats, Floats]]] = {}
        for chunk in self._chunks:
            if chunk[1].max() >= start_s and chunk[1].min() < end_s:
                alike.setdefault((len(chunk[0].eyes), chunk[0].unit), []).append(chunk)
        parts = [np.empty((3, 0))]
        for chunks in alike.values():  # a tracker may come back with other channels
            channels, times_s, values = zip(*chunks, strict=True)
            parts.append(np.array(channels[0].samples(np.concatenate(times_s), np.vstack(values), self._screen_px)))
        columns = np.hstack(parts)
        return Samples(*columns[:, np.argsort(columns[0], kind="stable")]).between(start_s, end_s)

    def forget_before(self, time_s: float) -> None:
        while self._chunks and self._chunks[0][1][-1] < time_s:
            self._held -= len(self._chunks.popleft()[1])
