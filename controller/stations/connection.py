"""The link to one display, as the thread that keeps it alive sees it."""

import errno
import logging
import math
import platform
import socket
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import zmq

from ...errors import UserError
from ...protocol import wire
from ...protocol.handshake import SAME_STORE_WAIT_S, ControllerEnd
from ...protocol.instruments import Replies
from ...protocol.keys import KeyPair
from ...protocol.link import BEAT_S, MAX_BACKLOG_SEGMENTS
from ...protocol.messages import StationInfo, TrialResult
from ...protocol.sockets import Dialler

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
    life: int = field(default=0, compare=False)


class Outgoing(NamedTuple):
    message: bytes
    life: int | None  # of the display that it is meant for; None for any
    reply: tuple[str, Future[Replies | None]] | None = None  # a request's id, and where its answer goes


class Connection:
    """Other threads use the two queues, `wake` and `greeted`, and read the plain fields. `run` does the rest."""

    def __init__(self, store_id: str) -> None:
        self.inbox: SimpleQueue[object] = SimpleQueue()  # ends with a UserError if the display cannot be had
        self.outbox: SimpleQueue[Outgoing | None] = SimpleQueue()  # None closes the link
        self.greeted: Future[None] = Future()
        self.info: StationInfo | None = None
        self.linked = False
        self.pixel_folder: Path | None = None  # the display's, if this process may write there
        self._end = ControllerEnd(store_id=store_id, name=platform.node(), now=time.monotonic())
        self.first_life = self._life = self._end.attempt
        self._dialler: Dialler | None = None
        self._greeting: list[TrialResult] | None = []  # None once the display has said Ready
        self._waiting_bytes = 0  # of the greeting and the inbox
        self._mismatch = ""
        self._asked: tuple[str, Future[Replies | None]] | None = None
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)

    def wake(self) -> None:
        with suppress(OSError):
            self._bell.send(b"!")

    def run(self) -> None:
        try:
            while self._take_outbox():
                self._turn()
                self._supervise()
                self._wait(BEAT_S / 2)
            deadline_s = time.monotonic() + _FLUSH_S
            while self._end.link_id and self._end.link.backlog and time.monotonic() < deadline_s:
                self._turn()
                self._wait(0.02)
            failure: Exception = UserError("The station has been closed.")
        except Exception as error:
            failure = error
        self.linked = False
        self._answer(None)
        try:
            self._shut()
        finally:
            self.inbox.put(failure)
            if not self.greeted.done():
                self.greeted.set_exception(failure)

    def _supervise(self) -> None:
        """Raise UserError if there is no hope of a link."""

    def _shut(self) -> None:
        if self._dialler:
            if self._end.link_id:
                self._dialler.send(wire.encode_packet(wire.Leave(link=self._end.link_id)))
            self._dialler.close(linger_ms=200 if self._end.link_id else 0)
        self._alarm.close()
        self._bell.close()

    def _take_outbox(self) -> bool:
        while not self.outbox.empty():
            if (outgoing := self.outbox.get()) is None:
                return False
            if current := outgoing.life in (None, self._life):
                self._end.link.send(outgoing.message)
            if outgoing.reply:
                self._asked = outgoing.reply
                if not (current and self.linked):
                    self._answer(None)
        return True

    def _answer(self, reply: Replies | None) -> None:
        if self._asked and (reply is None or reply.id == self._asked[0]):
            self._asked[1].set_result(reply)
            self._asked = None

    def _listening(self) -> bool:
        """Reports that nobody takes stay with the display."""
        if self.inbox.empty() and not self._greeting:
            self._waiting_bytes = 0
        return self._waiting_bytes <= wire.MAX_WAITING_BYTES

    def _wait(self, timeout_s: float) -> None:
        poller = zmq.Poller()
        for each in (self._alarm, *(self._dialler.sockets if self._dialler and self._listening() else ())):
            poller.register(each, zmq.POLLIN)
        if self._alarm.fileno() in dict(poller.poll(math.ceil(timeout_s * 1000))):
            self._alarm.recv(4096)

    def _turn(self) -> None:
        if self._dialler is None:
            return
        for frame in islice(self._dialler.receive(time.monotonic()), 1000 * self._listening()):
            self._receive(self._dialler, frame)
            if not self._listening():
                break
        link, now = self._end.link, time.monotonic()
        if self._greeting is None:
            if link.silent(now):
                self._lose("The display does not answer.")
            elif link.unheard(now):
                self._lose("The display does not hear this controller.")
            elif not link.peer_well:
                self._lose("The display's window has stalled.")
            elif not self.linked:
                self.linked = True
                self.inbox.put(LinkRestored(restarted=False))
        for packet in self._end.outgoing(now):
            self._dialler.send(wire.encode_packet(packet))

    def _receive(self, dialler: Dialler, frame: bytes) -> None:
        now, echoed = time.monotonic(), self._end.link.echoed
        try:
            message = self._end.receive(packet := wire.decode_packet(frame), now)
            if self._end.link.echoed > echoed or not isinstance(packet, wire.Beat):
                dialler.confirm(now)
            if message is not None:
                self._hear(wire.decode_to_controller(message), len(message))
        except wire.VersionError as error:
            self._mismatch = str(error)
        except wire.PeerError as error:
            log.warning("A message from the display was dropped: %s.", error)
        if (self._greeting and not self._listening()) or self._end.link.backlog > MAX_BACKLOG_SEGMENTS:
            log.warning("The link begins again: the display sends without end, or takes nothing that it is sent.")
            self._end.start_over(now)
        if self._end.attempt != self._life:
            self._forget_link("The display has restarted, or left this controller.")

    def _hear(self, message: wire.ToController, size_bytes: int) -> None:
        if isinstance(message, wire.Complaint):
            log.warning("%s", message.text)
        if isinstance(message, Replies):
            self._answer(message)
        elif isinstance(message, wire.Ready):
            if self._greeting is not None:
                self._greet(message.info, self._greeting)
            else:
                self.info = message.info
        else:
            self._waiting_bytes += size_bytes + _REPORT_OVERHEAD_BYTES
            if self._greeting is not None and isinstance(message, TrialResult):
                self._greeting.append(message)
            else:
                self.inbox.put(message)

    def _greet(self, info: StationInfo, held: list[TrialResult]) -> None:
        self.info, self.linked, self._greeting = info, True, None
        for result in held:
            self.inbox.put(result)
        if self._life != self.first_life:
            self.inbox.put(LinkRestored(restarted=True, life=self._life))
        if not self.greeted.done():
            self.greeted.set_result(None)

    def _forget_link(self, reason: str) -> None:
        self._life, self._greeting = self._end.attempt, []
        self._lose(reason)

    def _lose(self, reason: str) -> None:
        self._answer(None)
        if self.linked:
            self.linked = False
            self.inbox.put(LinkLost(reason))


class PairedConnection(Connection):
    """It gives up only if the station has not greeted it within `timeout_s`."""

    def __init__(self, address: str, *, server_key: str, keys: KeyPair, store_id: str, timeout_s: float, name: str):
        try:
            dialler = Dialler(address, server_key=server_key, keys=keys, now=time.monotonic())
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            raise UserError(f"{address} is not a station's address, such as tcp://lab-3:7520.") from error
        super().__init__(store_id)
        self._dialler, self._timeout_s, self._started_s = dialler, timeout_s, time.monotonic()
        self._station = " ".join(filter(None, ("The station", name, "at", address)))

    def _supervise(self) -> None:
        if self.greeted.done():
            return
        station, timeout_s, waited_s = self._station, self._timeout_s, time.monotonic() - self._started_s
        if self._mismatch:
            raise UserError(f"{station} cannot be used: {self._mismatch}. Install the same flickerlab on both.")
        if (refusal := self._end.refusal) and waited_s > min(2 * SAME_STORE_WAIT_S, timeout_s):
            raise UserError(f"{station} refused: {refusal.text}. Stop that controller, or use another station.")
        if self._dialler and self._dialler.turned_away():
            raise UserError(f"{station} is not paired with this machine. Pair them with `flickerlab station`.")
        if waited_s > timeout_s + (_MEASURING_S if self._end.link_id else 0):
            raise UserError(
                f"{station} did not answer within {timeout_s:g} s. Check that `flickerlab display` runs there and "
                "listens on that address, and pair again if its keys have changed."
            )
