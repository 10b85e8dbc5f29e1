"""How a link begins and ends, as each side sees it. No I/O, and no clock.

The display names each link afresh and obeys only the latest. So a command meant for an earlier life of the display,
or sent by a controller that it has left, can never run: its link is refused as stale, and its sender must say hello
again and start from nothing.
"""

import uuid
from dataclasses import dataclass

from .link import BEAT_S, Link
from .wire import (
    MAX_TO_CONTROLLER_BYTES,
    MAX_TO_DISPLAY_BYTES,
    Beat,
    Hello,
    Leave,
    Packet,
    PeerError,
    Refused,
    Welcome,
)

# How long a controller must have been silent before another may have its station. A study has one controller, so a
# second one with the same store is the first one restarted; a stranger must not profit from a hiccup of the network.
SAME_STORE_WAIT_S = 1.0
OTHER_STORE_WAIT_S = 10.0


@dataclass(frozen=True)
class Lease:
    """The controller that a display obeys."""

    hello: Hello
    key: str
    link_id: str
    link: Link


class DisplayEnd:
    def __init__(self) -> None:
        self.lease: Lease | None = None

    def receive(self, packet: Packet, key: str, now: float) -> bytes | Welcome | Refused | None:
        """A whole message from the controller, or the answer for whoever sent this packet under `key`."""
        if isinstance(packet, Hello):
            return self._admit(packet, key, now)
        if not isinstance(packet, Beat | Leave):
            return Refused(reason="malformed", text=f"only a display sends {type(packet).__name__}")
        if self.lease is None or (packet.link, key) != (self.lease.link_id, self.lease.key):
            return Refused(reason="stale", text="it has restarted, or left this controller", link=packet.link)
        if isinstance(packet, Leave):
            self.lease = None
            return None
        try:
            return self.lease.link.receive(packet, now)
        except PeerError as error:
            self.lease = None
            return Refused(reason="malformed", text=str(error), link=packet.link)

    def outgoing(self, now: float, *, well: bool) -> list[Beat]:
        return self.lease.link.outgoing(self.lease.link_id, now, well=well) if self.lease else []

    def _admit(self, hello: Hello, key: str, now: float) -> Welcome | Refused | None:
        if held := self.lease:
            if (hello.controller, key) != (held.hello.controller, held.key):
                wait_s = SAME_STORE_WAIT_S if hello.store == held.hello.store else OTHER_STORE_WAIT_S
                if now - held.link.heard_s < wait_s:
                    return Refused(reason="busy", text=f"it obeys another controller, on {held.hello.name}")
            elif hello.attempt < held.hello.attempt:
                return None
            elif hello.attempt == held.hello.attempt:
                return Welcome(controller=hello.controller, attempt=hello.attempt, link=held.link_id)
        link = Link(now=now, max_message_bytes=MAX_TO_DISPLAY_BYTES)
        self.lease = Lease(hello, key, uuid.uuid4().hex, link)
        return Welcome(controller=hello.controller, attempt=hello.attempt, link=self.lease.link_id)


class ControllerEnd:
    """`attempt` goes up whenever a link is over, taking with it whatever had not been delivered."""

    def __init__(self, *, store_id: str, name: str, now: float) -> None:
        self.attempt = 0
        self.refusal: Refused | None = None
        self._id, self._store_id, self._name = uuid.uuid4().hex, store_id, name
        self.start_over(now)

    def start_over(self, now: float) -> None:
        self.attempt += 1
        self.link_id: str | None = None
        self.link = Link(now=now, max_message_bytes=MAX_TO_CONTROLLER_BYTES)
        self._hello_due_s = now

    def receive(self, packet: Packet, now: float) -> bytes | None:
        """A whole message from the display, if this packet completes one."""
        match packet:
            case Welcome() if self.link_id is None and (packet.controller, packet.attempt) == (self._id, self.attempt):
                self.link_id, self.link.heard_s, self.refusal = packet.link, now, None
            case Refused() if packet.link in (None, self.link_id):
                self.refusal = packet
                if packet.link:
                    self.start_over(now)
            case Beat() if packet.link == self.link_id:
                try:
                    return self.link.receive(packet, now)
                except PeerError:
                    self.start_over(now)
                    raise
        return None

    def outgoing(self, now: float) -> list[Packet]:
        if self.link_id:
            return list(self.link.outgoing(self.link_id, now))
        if now < self._hello_due_s:
            return []
        self._hello_due_s = now + BEAT_S
        return [Hello(controller=self._id, attempt=self.attempt, store=self._store_id, name=self._name)]
