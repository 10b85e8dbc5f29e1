"""A controller's hold on one display."""

import contextlib
import errno
import logging
import math
import platform
import socket
import time
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Self

import zmq

from ...errors import UserError
from ...protocol import wire
from ...protocol.ends import SAME_STORE_WAIT_S, ControllerEnd
from ...protocol.instruments import Replies, Requests
from ...protocol.keys import KeyPair
from ...protocol.link import BEAT_S, MAX_BACKLOG_SEGMENTS
from ...protocol.messages import Command, Picture, Report, StationInfo, TrialResult
from ...protocol.sockets import Dialler

# The display keeps the pictures loaded last: as many as fit, within these counts.
CACHE_BYTES = 22_000_000
MIN_CACHED, MAX_CACHED = 3, 32  # a trial needs three; the display holds those of a trial that it has been sent

_FLUSH_S = 1.0
_REPORT_OVERHEAD_BYTES = 1000  # so that tiny ones count too
_MEASURING_S = 10.0  # a display that has answered may time its screen again before it greets

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LinkLost:
    reason: str = ""


@dataclass(frozen=True)
class LinkRestored:
    """Unless `restarted`, nothing was lost either way.

    A restarted display has forgotten pictures and commands, and the results it held have come before this event.
    """

    restarted: bool


Event = Report | LinkLost | LinkRestored


class Station:
    """Use it from one thread, and keep calling `poll`: after two silent seconds the display shows its standby page.

    `pending` is the results that the display held when the link began; `poll` delivers them as well. `running` is a
    trial of this store that was still on the screen then, and whose result will follow.
    """

    def __init__(self, *, store_id: str) -> None:
        self.pending: list[TrialResult] = []
        self.running: str | None = None
        self._end = ControllerEnd(store_id=store_id, name=platform.node(), now=time.monotonic())
        self._dialler: Dialler | None = None
        self._info: StationInfo | None = None
        self._events: deque[Event] = deque()
        self._greeting: list[TrialResult] | None = []  # None once the display has said Ready
        self._cached: dict[str, int] = {}  # sizes in bytes, least recently used first
        self._waiting_bytes = 0  # of the greeting and the events
        self._lost = False
        self._caller_attempt = self._attempt = self._end.attempt  # the link that the caller knows of, and the latest
        self._mismatch = ""
        self._reply: Replies | None = None
        self._asked: str | None = None
        self._closed = self._wake_asked = False
        self._alarm, self._bell = socket.socketpair()
        self._alarm.setblocking(False)
        self._bell.setblocking(False)

    @classmethod
    def connect(
        cls, address: str, *, server_key: str, keys: KeyPair, store_id: str, timeout_s: float = 5, name: str = ""
    ) -> Self:
        station = cls(store_id=store_id)
        try:
            station._dial(address, server_key, keys)
            station._await_greeting(" ".join(filter(None, ("The station", name, "at", address))), timeout_s)
        except BaseException:
            station.close()
            raise
        return station

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def info(self) -> StationInfo:
        self.wait_ready()
        assert self._info
        return self._info

    @property
    def linked(self) -> bool:
        """Whether the display was in reach, and its window alive, at the last `poll`."""
        return self._info is not None and not self._lost

    def wait_ready(self) -> None:
        """Block until `info` is known."""
        while self._info is None:
            self._turn()
            if self._info is None:
                self._wait(BEAT_S)

    def load(self, picture: Picture) -> None:
        """Have a picture at the display. Call it again just before a trial that needs it: that costs nothing."""
        if self._caller_attempt != self._attempt:
            return
        had = self._cached.pop(picture.digest, None) is not None
        self._cached[picture.digest] = len(picture.pixels)
        while len(self._cached) > MAX_CACHED or (
            len(self._cached) > MIN_CACHED and sum(self._cached.values()) > CACHE_BYTES
        ):
            oldest = next(iter(self._cached))
            del self._cached[oldest]
            self._post(wire.encode(wire.Forget(digest=oldest)))
        if not had:
            self._post(wire.encode(wire.Load(picture=picture)))

    def send(self, command: Command | Requests) -> None:
        """Deliver a command once, after all that was loaded or sent before it, unless the display restarts first.

        Raises ValueError for a command outside the protocol's limits.
        """
        message = wire.encode(command)
        try:
            wire.decode_to_display(message)
        except wire.PeerError as error:
            raise ValueError(f"The display would refuse this {type(command).__name__}: {error}.") from None
        if self._caller_attempt == self._attempt:
            self._post(message)

    def ask(self, request: Requests, timeout_s: float) -> Replies | None:
        """The reply, or None if it is late or the link is lost first. Whatever else happens waits for `poll`."""
        self.wait_ready()
        deadline_s = time.monotonic() + timeout_s
        self._asked, self._reply = request.id, None
        self.send(request)
        while True:
            self._turn()
            left_s = deadline_s - time.monotonic()
            if self._reply or left_s <= 0 or self._lost or self._caller_attempt != self._attempt:
                return self._reply
            self._wait(left_s)

    def acknowledge(self, trial_id: str) -> None:
        """Let the display drop a result. Call it only once the store has committed it."""
        self.pending = [result for result in self.pending if result.trial_id != trial_id]
        self._events = deque(
            event for event in self._events if not (isinstance(event, TrialResult) and event.trial_id == trial_id)
        )
        self._post(wire.encode(wire.Acknowledge(trial_id=trial_id)))

    def poll(self, timeout_s: float) -> list[Event]:
        """Whatever has happened, as soon as anything has. A restart comes in a list of its own."""
        deadline_s = time.monotonic() + timeout_s
        while True:
            self._turn()
            left_s = deadline_s - time.monotonic()
            if self._wake_asked or self._events or left_s <= 0:
                self._wake_asked = False
                return self._take_events()
            self._wait(left_s)

    def wake(self) -> None:
        """End the current or the next `poll` early. Any thread or signal handler may call it."""
        self._wake_asked = True
        self._nudge()

    def close(self) -> None:
        """Deliver what is left, if that is quick, and free the station."""
        if self._closed:
            return
        self._closed = True
        deadline_s = time.monotonic() + _FLUSH_S
        while self._end.link_id and self._end.link.backlog and time.monotonic() < deadline_s:
            self._wait(0.02)
            self._turn()
        if self._dialler:
            if self._end.link_id:
                self._dialler.send(wire.encode_packet(wire.Leave(link=self._end.link_id)))
            self._dialler.close(linger_ms=200 if self._end.link_id else 0)
            self._dialler = None
        self._alarm.close()
        self._bell.close()

    def _dial(self, address: str, server_key: str, keys: KeyPair, *, local: bool = False) -> None:
        try:
            self._dialler = Dialler(address, server_key=server_key, keys=keys, now=time.monotonic(), local=local)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            raise UserError(f"{address} is not a station's address, such as tcp://lab-3:7520.") from error

    def _await_greeting(self, station: str, timeout_s: float) -> None:
        assert self._dialler
        started_s = time.monotonic()
        while True:
            self._turn()
            if self._info:
                return
            waited_s, refusal = time.monotonic() - started_s, self._end.refusal
            if self._mismatch:
                raise UserError(f"{station} cannot be used: {self._mismatch}. Install the same flickerlab on both.")
            if refusal and waited_s > min(2 * SAME_STORE_WAIT_S, timeout_s):
                raise UserError(f"{station} refused: {refusal.text}. Stop that controller, or use another station.")
            if self._dialler.turned_away():
                raise UserError(f"{station} is not paired with this machine. Pair them with `flickerlab station`.")
            if waited_s > timeout_s + (_MEASURING_S if self._end.link_id else 0):
                raise UserError(
                    f"{station} did not answer within {timeout_s:g} s. Check that `flickerlab display` runs there and "
                    "listens on that address, and pair again if its keys have changed."
                )
            self._wait(0.05)

    def _post(self, message: bytes) -> None:
        self._end.link.send(message)
        self._transmit()

    def _transmit(self) -> None:
        if self._dialler:
            for packet in self._end.outgoing(time.monotonic()):
                self._dialler.send(wire.encode_packet(packet))

    def _wait(self, timeout_s: float) -> None:
        poller = zmq.Poller()
        poller.register(self._alarm, zmq.POLLIN)
        for dial in self._dialler.sockets if self._dialler else ():
            poller.register(dial, zmq.POLLIN)
        if self._alarm.fileno() in dict(poller.poll(math.ceil(min(timeout_s, BEAT_S / 2) * 1000))):
            self._alarm.recv(4096)

    def _nudge(self) -> None:
        """End a `_wait`, from any thread."""
        with contextlib.suppress(OSError):
            self._bell.send(b"!")

    def _turn(self) -> None:
        for frame in islice(self._dialler.receive(time.monotonic()), 1000) if self._dialler else ():
            try:
                self._take(wire.decode_packet(frame))
            except wire.VersionError as error:
                self._mismatch = str(error)
            except wire.PeerError as error:
                log.warning("A message from the display was dropped: %s.", error)
            if self._waiting_bytes > wire.MAX_WAITING_BYTES or self._end.link.backlog > MAX_BACKLOG_SEGMENTS:
                log.warning("The link begins again: the display sends without end, or takes nothing that it is sent.")
                self._events.clear()  # the display still has every result among them
                self._waiting_bytes, self._lost = 0, False
                self._end.start_over(time.monotonic())
            if self._end.attempt != self._attempt:
                self._forget_link("The display has restarted, or left this controller.")
        if self._greeting is None:
            link, now = self._end.link, time.monotonic()
            if link.silent(now):
                self._lose("The display does not answer.")
            elif link.unheard(now):
                self._lose("The display does not hear this controller.")
            elif not link.peer_well:
                self._lose("The display's window has stalled.")
            elif self._lost:
                self._lost = False
                self._events.append(LinkRestored(restarted=False))
        self._transmit()

    def _take(self, packet: wire.Packet) -> None:
        assert self._dialler
        now, echoed = time.monotonic(), self._end.link.echoed
        message = self._end.receive(packet, now)
        if self._end.link.echoed > echoed or not isinstance(packet, wire.Beat):
            self._dialler.confirm(now)
        if message is not None:
            self._hear(wire.decode_to_controller(message), len(message))

    def _hear(self, message: wire.ToController, size_bytes: int) -> None:
        if not (self._events or self._greeting):
            self._waiting_bytes = 0
        if not isinstance(message, wire.Complaint | Replies):
            self._waiting_bytes += size_bytes + _REPORT_OVERHEAD_BYTES
        if isinstance(message, wire.Complaint):
            log.warning("%s", message.text)
        elif isinstance(message, Replies):
            if message.id == self._asked:
                self._reply = message
        elif isinstance(message, wire.Ready):
            self._info, self.running = message.info, message.running
            self.pending, self._greeting, self._lost = self._greeting or [], None, False
            self._events.extend(self.pending)
            if self._caller_attempt != self._attempt:
                self._events.append(LinkRestored(restarted=True))
        elif self._greeting is not None and isinstance(message, TrialResult):
            self._greeting.append(message)
        else:
            self._events.append(message)

    def _forget_link(self, reason: str) -> None:
        self._attempt, self._greeting = self._end.attempt, []
        self._cached.clear()
        self._events = deque(event for event in self._events if event != LinkRestored(restarted=True))
        self._lose(reason)

    def _lose(self, reason: str) -> None:
        if not self._lost:
            self._lost = True
            self._events.append(LinkLost(reason))

    def _take_events(self) -> list[Event]:
        """Whatever the caller sends before it has seen a restart was meant for the earlier life, and is dropped."""
        restart, events = LinkRestored(restarted=True), list[Event]()
        if self._events and self._events[0] == restart:
            self._caller_attempt = self._attempt
            return [self._events.popleft()]
        while self._events and self._events[0] != restart:
            events.append(self._events.popleft())
        return events
