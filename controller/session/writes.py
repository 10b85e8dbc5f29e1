"""Writes to the store, in order, each tried until the disk takes it. Pure."""

from collections import deque
from collections.abc import Iterator
from math import inf

from ...protocol.messages import TrialResult
from ..events import Alert
from .actions import Acknowledge, Action, Input, Save, Write, WriteFailed, Written

RETRY_S = 0.1


class WriteQueue:
    def __init__(self) -> None:
        self.failure = ""  # why the first write has not worked yet
        self.retry_s = inf
        self._writes: deque[Write] = deque()
        self._under_way = False

    def __bool__(self) -> bool:
        return bool(self._writes)

    def add(self, write: Write) -> None:
        self._writes.append(write)

    def withdraw(self, write: Write) -> None:
        """Give up one that is not under way."""
        self._writes.remove(write)
        if not self._writes:
            self.failure, self.retry_s = "", inf

    def hear(self, event: Input, now_s: float) -> Iterator[Action]:
        if isinstance(event, Written):
            written, self.failure, self._under_way = self._writes.popleft(), "", False
            if isinstance(written, Save) and isinstance(written.report, TrialResult) and event.ours:
                yield Acknowledge(written.report.trial_id)  # only now may the display let it go
        elif isinstance(event, WriteFailed):
            if not self.failure:
                yield Alert(f"{event.reason} Trying again until it works.")
            self.failure, self.retry_s, self._under_way = event.reason, now_s + RETRY_S, False

    def due(self, now_s: float) -> Iterator[Action]:
        if self._writes and not self._under_way and (self.retry_s == inf or now_s >= self.retry_s):
            self._under_way, self.retry_s = True, inf
            yield self._writes[0]
