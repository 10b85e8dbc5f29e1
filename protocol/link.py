"""Messages delivered once and in order over packets that may be lost, doubled or reordered. No I/O, and no clock.

A message is cut into numbered segments, so that a large picture never holds up the signs of life. The receiver takes
only the next segment, and says in every packet how many it has and the latest packet it has heard. When it has heard
a packet later than a segment that it still lacks, that segment was lost, and the sender goes back to it. No timer
resends anything, so a slow network is never buried under copies.
"""

import io
from collections import deque
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import cast

from .wire import SEGMENT_BYTES, Beat, PeerError, Segment

BEAT_S = 0.25
LOST_AFTER_S = 2.0
WINDOW_SEGMENTS = 64
MAX_BACKLOG_SEGMENTS = 10_000  # beyond which a peer talks but never listens, and its link is given up


@dataclass
class _Unconfirmed:
    data: memoryview
    last: bool
    serial: int = 0  # of the packet that last carried it


class Link:
    """One end of a link."""

    def __init__(self, *, now: float, max_message_bytes: int) -> None:
        self.heard_s = now
        self.peer_well = True
        self.backlog_bytes = 0
        self.echoed = 0  # the latest of our packets that the peer has heard
        self._max_message_bytes = max_message_bytes
        self._outbox: deque[_Unconfirmed] = deque()
        self._confirmed = 0
        self._in_flight = 0  # the first so many of the outbox
        self._serial = 0
        self._echo = 0
        self._received = 0
        self._partial = io.BytesIO()  # whose `getvalue` makes no copy
        self._beat_due_s = now
        self._unheard_s = inf  # when we first sent anything after the peer last showed that it hears us

    @property
    def backlog(self) -> int:
        """The segments that the peer has yet to confirm."""
        return len(self._outbox)

    def silent(self, now: float) -> bool:
        return now - self.heard_s > LOST_AFTER_S

    def unheard(self, now: float) -> bool:
        """Whether our packets have stopped arriving, which can happen while the peer's still do."""
        return now - self._unheard_s > LOST_AFTER_S

    def send(self, message: bytes) -> None:
        view = memoryview(message)
        self.backlog_bytes += len(view)
        for start in range(0, max(len(view), 1), SEGMENT_BYTES):
            end = start + SEGMENT_BYTES
            self._outbox.append(_Unconfirmed(view[start:end], last=end >= len(view)))

    def receive(self, packet: Beat, now: float) -> bytes | None:
        """The message that this packet completes, if any. After a `PeerError` the link is of no more use."""
        if packet.received > self._confirmed + len(self._outbox) or packet.echo > self._serial:
            raise PeerError("it confirmed something that was never sent")
        if packet.serial > self._echo:
            self._echo, self.heard_s, self.peer_well = packet.serial, now, packet.well
        if packet.echo > self.echoed:
            self.echoed, self._unheard_s = packet.echo, inf
        while self._confirmed < packet.received:
            self.backlog_bytes -= len(self._outbox.popleft().data)
            self._confirmed += 1
            self._in_flight = max(self._in_flight - 1, 0)
        if self._in_flight and packet.echo >= self._outbox[0].serial:
            self._in_flight = 0
        if not isinstance(packet, Segment):
            return None
        self._beat_due_s = now
        return self._take(packet) if packet.index == self._received else None

    def outgoing(self, link_id: str, now: float, *, well: bool = True) -> list[Beat]:
        """The packets to send now. Call it after each `send` or `receive`, and at least every `BEAT_S`."""
        packets: list[Beat] = []
        for waiting in islice(self._outbox, self._in_flight, WINDOW_SEGMENTS):
            self._serial += 1
            waiting.serial = self._serial
            packets.append(
                Segment(
                    link=link_id,
                    serial=self._serial,
                    echo=self._echo,
                    received=self._received,
                    well=well,
                    index=self._confirmed + self._in_flight,
                    last=waiting.last,
                    data=cast(bytes, waiting.data),  # msgpack takes the view, which saves a copy
                )
            )
            self._in_flight += 1
        if not packets and now >= self._beat_due_s:
            self._serial += 1
            packets.append(Beat(link=link_id, serial=self._serial, echo=self._echo, received=self._received, well=well))
        if packets:
            self._beat_due_s, self._unheard_s = now + BEAT_S, min(self._unheard_s, now)
        return packets

    def _take(self, segment: Segment) -> bytes | None:
        if self._partial.tell() + len(segment.data) > self._max_message_bytes:
            raise PeerError(f"a message may have at most {self._max_message_bytes:,} bytes")
        if not segment.last and len(segment.data) < SEGMENT_BYTES:
            raise PeerError("only the last segment of a message may be short")
        self._received += 1
        self._partial.write(segment.data)
        if not segment.last:
            return None
        message, self._partial = self._partial.getvalue(), io.BytesIO()
        return message
