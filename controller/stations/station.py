"""A controller's hold on one display."""

import threading
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from queue import Empty
from typing import Self

from msgspec.structs import replace

from ...display.agent.picture_store import hand_over
from ...protocol import wire
from ...protocol.instruments import Replies, Requests
from ...protocol.keys import KeyPair
from ...protocol.messages import Command, Picture, StationInfo
from .connection import Connection, LinkRestored, Outgoing, PairedConnection

# The display keeps the pictures loaded last: as many as fit, within these counts.
CACHE_BYTES = 22_000_000
MIN_CACHED, MAX_CACHED = 3, 32  # a trial needs three; the display holds those of a trial that it has been sent


class Station:
    """Use it from one thread; any may `post`. A thread of its own keeps the link alive, however slow the caller is.

    Its inbox has the display's reports, beginning with the results that it had kept, and `LinkLost` and `LinkRestored`.
    Whatever the caller sends before it has received a restart was meant for the earlier life, and is dropped.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._life = connection.first_life
        self._cached: dict[str, int] = {}  # sizes in bytes, least recently used first
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=connection.run, name="link", daemon=True)
        self._thread.start()

    @classmethod
    def connect(
        cls, address: str, *, server_key: str, keys: KeyPair, store_id: str, timeout_s: float = 5, name: str = ""
    ) -> Self:
        connection = PairedConnection(
            address, server_key=server_key, keys=keys, store_id=store_id, timeout_s=timeout_s, name=name
        )
        with ExitStack() as unless_greeted:
            unless_greeted.enter_context(station := cls(connection))
            station.wait_ready()
            unless_greeted.pop_all()
        return station

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def info(self) -> StationInfo:
        self.wait_ready()
        assert self._connection.info
        return self._connection.info

    @property
    def linked(self) -> bool:
        """Whether the display is in reach, and its window alive."""
        return self._connection.linked

    def wait_ready(self) -> None:
        """Block until `info` is known, and the results that the display had kept are in the inbox."""
        self._connection.greeted.result()

    def load(self, *pictures: Picture) -> None:
        """Have these at the display together. Call it again just before a trial that needs them: that costs nothing."""
        wanted = {picture.digest: picture for picture in pictures}
        missing = [picture for digest, picture in wanted.items() if self._cached.pop(digest, None) is None]
        self._cached |= {digest: len(picture.pixels) for digest, picture in wanted.items()}
        while len(self._cached) > max(MIN_CACHED, len(wanted)) and (
            len(self._cached) > MAX_CACHED or sum(self._cached.values()) > CACHE_BYTES
        ):
            oldest = next(iter(self._cached))
            del self._cached[oldest]
            self._send(Outgoing(wire.encode(wire.Forget(digest=oldest)), self._life))
        for picture in missing:
            self._send(Outgoing(wire.encode(self._loading(picture)), self._life))

    def send(self, command: Command | Requests) -> None:
        """Deliver a command once, after all that was loaded or sent before it, unless the display restarts first.

        Raises ValueError for a command outside the protocol's limits.
        """
        self._send(Outgoing(_checked(command), self._life))

    def ask(self, request: Requests, timeout_s: float) -> Replies | None:
        """The reply, or None if it is late or the link is lost first. Whatever else happens waits in the inbox."""
        self.wait_ready()
        reply: Future[Replies | None] = Future()
        self._send(Outgoing(_checked(request), self._life, (request.id, reply)))
        with suppress(TimeoutError):
            return reply.result(timeout_s if self._thread.is_alive() else 0)
        return None

    def acknowledge(self, trial_id: str) -> None:
        """Let the display drop a result. Call it only once the store has committed it."""
        self._send(Outgoing(wire.encode(wire.Acknowledge(trial_id=trial_id)), None))

    def post(self, item: object) -> None:
        """Put something of the caller's own in the inbox. A signal handler may call it too."""
        self._connection.inbox.put(item)

    def receive(self, timeout_s: float) -> object:
        """The inbox's next item, or None if none comes. Once it is empty, a display that cannot be had raises why."""
        try:
            item = self._connection.inbox.get(block=self._failure is None, timeout=max(timeout_s, 0))
        except Empty:
            if self._failure:
                raise self._failure from None
            return None
        if isinstance(item, Exception):
            self._failure = item
            return self.receive(0)
        if isinstance(item, LinkRestored) and item.restarted:
            self._life, self._cached = item.life, {}
        return item

    def poll(self, timeout_s: float) -> list[object]:
        """`receive`, as a list to loop over."""
        return [] if (item := self.receive(timeout_s)) is None else [item]

    def close(self) -> None:
        """Deliver what is left, if that is quick, and free the station."""
        self._send(None)
        self._thread.join()

    def _loading(self, picture: Picture) -> wire.Load:
        if folder := self._connection.pixel_folder:
            with suppress(OSError):  # the display is not up, or will say that it has no room
                return wire.Load(picture=replace(picture, pixels=b""), file=hand_over(picture, folder))
        return wire.Load(picture=picture)

    def _send(self, outgoing: Outgoing | None) -> None:
        self._connection.outbox.put(outgoing)
        self._connection.wake()


def _checked(command: Command | Requests) -> bytes:
    message = wire.encode(command)
    try:
        wire.decode_to_display(message)
    except wire.PeerError as error:
        raise ValueError(f"The display would refuse this {type(command).__name__}: {error}.") from None
    return message
