"""Stands between a peer's TCP connection and libzmq, and bounds what libzmq can be made to hold.

libzmq's high-water mark counts whole messages (`pipe_t::write`), and it hands over no frame of a message until the
last has come. So one endless message fills the memory unseen, on every kind of socket. CURVE hides which frames belong
together, but not where each begins. The relay therefore counts frames, and lets in only a few more than the application
has taken. It changes no byte and has no key.
"""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from math import inf

from .wire import MAX_FRAME_BYTES, PeerError

MAX_UNTAKEN_FRAMES = 16  # the two of the handshake are never taken

# ZMTP 3 (RFC 23): a greeting, then frames of a byte of flags, a length of one or eight bytes, and a body.
_GREETING_BYTES = 64
_LONG_FLAG = 2

_SETTLE_S = 1.0  # for libzmq to make messages of the frames that it was given
_NEWCOMER_SILENCE_S = 5.0  # so that a new connection ranks below one in use, and above one that is dead
_RETRY_S = 0.1
_LOG_EVERY_S = 10

log = logging.getLogger(__name__)


class Relay:
    """One connection. Connect a ZeroMQ socket to `address`, once; `reach_peer` is called until it raises no OSError."""

    def __init__(self, reach_peer: Callable[[], socket.socket], peer_name: str) -> None:
        self.active_s = time.monotonic() - _NEWCOMER_SILENCE_S
        self._peer_name = peer_name
        self._door = socket.create_server(("127.0.0.1", 0))
        self._door.settimeout(_RETRY_S)
        self.address = f"tcp://127.0.0.1:{self._door.getsockname()[1]}"
        self._changed = threading.Condition()  # guards the rest
        self._ends: list[socket.socket] = []
        self._untaken = 0
        self._full_s = self._ended_s = inf
        self._closed = False
        self._sent_all = threading.Event()
        threading.Thread(target=self._run, args=(reach_peer,), name="relay", daemon=True).start()

    def taken(self, frames: int) -> None:
        """The application has received so many frames of this connection."""
        with self._changed:
            self._untaken -= frames
            self.active_s, self._full_s = time.monotonic(), inf
            self._changed.notify()

    def close_if_spent(self) -> bool:
        """Whether it is closed, since no more messages can come. Call it only when the ZeroMQ socket has none."""
        settled_s = time.monotonic() - _SETTLE_S
        if not self._closed and min(self._full_s, self._ended_s) < settled_s:
            if self._full_s < settled_s:
                self._complain("it sent a message of many frames")
            self.close()
        return self._closed

    def close(self, flush_s: float = 0.0) -> None:
        """`flush_s` is for the last words of a ZeroMQ socket that has been closed."""
        if len(self._ends) == 2:
            self._sent_all.wait(flush_s)
        with self._changed:
            self._closed = True
            self._changed.notify()
            for end in self._ends:
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)  # wakes the threads, which close it

    def _run(self, reach_peer: Callable[[], socket.socket]) -> None:
        if (peer := self._open(reach_peer)) and (inner := self._open(self._accept)):
            sender = threading.Thread(target=self._pass_out, args=(inner, peer), name="relay", daemon=True)
            sender.start()
            try:
                self._pass_in(peer, inner)
            except PeerError as error:
                self._complain(str(error))
                self.close()
            except (OSError, EOFError):
                with suppress(OSError):
                    inner.shutdown(socket.SHUT_WR)  # libzmq reads what is left, and then hangs up
            self._ended_s = time.monotonic()
            sender.join()
        with self._changed:
            for end in (self._door, *self._ends):
                end.close()

    def _accept(self) -> socket.socket:
        inner, _ = self._door.accept()
        self._door.close()
        return inner

    def _open(self, connect: Callable[[], socket.socket]) -> socket.socket | None:
        """None if the relay was closed first."""
        while not self._closed:
            with suppress(OSError):
                end = connect()
                end.settimeout(None)
                with suppress(OSError):  # macOS refuses options once the peer has hung up
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with self._changed:
                    self._ends.append(end)
                    return None if self._closed else end
            time.sleep(_RETRY_S)
        return None

    def _pass_out(self, inner: socket.socket, peer: socket.socket) -> None:
        with suppress(OSError):
            while data := inner.recv(MAX_FRAME_BYTES):
                peer.sendall(data)
        with suppress(OSError):
            peer.shutdown(socket.SHUT_RDWR)
        self._sent_all.set()

    def _pass_in(self, peer: socket.socket, inner: socket.socket) -> None:
        with peer.makefile("rb") as stream:

            def read(count: int) -> bytes:
                if len(data := stream.read(count)) < count:
                    raise EOFError
                return data

            greeting = b""
            while len(greeting) < _GREETING_BYTES:  # piece by piece, since each end waits for the other's first bytes
                if not (piece := stream.read1(_GREETING_BYTES - len(greeting))):
                    raise EOFError
                greeting += piece
                inner.sendall(piece)
            # libzmq refuses CURVE to the older versions of ZMTP, which are framed otherwise.
            while True:
                flags = read(1)
                length = read(8 if flags[0] & _LONG_FLAG else 1)
                if (size := int.from_bytes(length)) > MAX_FRAME_BYTES:
                    raise PeerError(f"it sent a frame of {size:,} bytes, and the limit is {MAX_FRAME_BYTES:,}")
                self._await_room()
                inner.sendall(flags + length + read(size))

    def _await_room(self) -> None:
        with self._changed:
            while self._untaken >= MAX_UNTAKEN_FRAMES and not self._closed:
                self._full_s = time.monotonic()
                self._changed.wait()
            if self._closed:
                raise EOFError
            self._untaken += 1

    def _complain(self, fault: str) -> None:
        _log_once(f"The connection with {self._peer_name} was dropped: {fault}.", time.monotonic() // _LOG_EVERY_S)


@lru_cache(maxsize=32)
def _log_once(sentence: str, _period: float) -> None:
    """A peer that dials again and again must not fill the log."""
    log.warning("%s", sentence)
