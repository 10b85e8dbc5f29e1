"""The ZeroMQ sockets under the link. They always use CURVE, never block, and drop what they cannot send."""

import contextlib
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import cast

import zmq
from zmq.utils import z85

from .keys import KeyPair
from .link import WINDOW_SEGMENTS
from .wire import MAX_FRAME_BYTES

Socket = zmq.Socket[bytes]

_STUCK_AFTER_S = 1.5
_REDIAL_S = 0.5
_MAX_DIALS = 10
_LAST_WORDS_MS = 300


def _new_socket(context: zmq.Context[Socket], kind: int, keys: KeyPair, address: str) -> Socket:
    socket = context.socket(kind)
    socket.curve_publickey, socket.curve_secretkey = keys.public.encode(), keys.secret.encode()
    socket.linger = 0
    socket.ipv6 = "[" in address
    socket.maxmsgsize = MAX_FRAME_BYTES
    socket.sndhwm, socket.rcvhwm = 8 * WINDOW_SEGMENTS, 8
    return socket


@dataclass(frozen=True)
class Arrival:
    route: bytes  # the connection to answer on
    key: str
    frame: bytes


class Listener:
    """The display's socket. Only the keys in `allowed`, which may change, get through."""

    def __init__(self, address: str, keys: KeyPair, allowed: Container[str]) -> None:
        self.allowed = allowed
        self._context: zmq.Context[Socket] = zmq.Context()
        self.authenticator = self._context.socket(zmq.REP)
        self.authenticator.bind("inproc://zeromq.zap.01")
        self.socket = _new_socket(self._context, zmq.ROUTER, keys, address)
        self.socket.curve_server = True
        # Without both of these, libzmq lets everyone in when no authenticator answers.
        self.socket.zap_domain = b"flickerlab"
        self.socket.zap_enforce_domain = 1
        self.socket.tcp_keepalive = 1  # frees the connections of controllers that vanished
        try:
            self.socket.bind(address)
        except zmq.ZMQError as error:
            self.close()
            raise OSError(error.errno, zmq.strerror(error.errno or 0)) from error
        self.address = self.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def authenticate(self) -> None:
        """Answer the handshakes that wait, by ZeroMQ's RFC 27. Until then they get no further."""
        while self.authenticator.poll(0):
            version, request, _domain, _address, _identity, mechanism, *credentials = (
                self.authenticator.recv_multipart()
            )
            key = z85.encode(credentials[0]) if mechanism == b"CURVE" else b""
            verdict = [b"200", b"OK", key] if key.decode() in self.allowed else [b"400", b"Not paired", b""]
            self.authenticator.send_multipart([version, request, *verdict, b""])

    def receive(self) -> Iterator[Arrival | None]:
        """What has arrived. None stands for a frame under a key that was revoked after its handshake."""
        while self.socket.poll(0):
            route, frame, *surplus = self.socket.recv_multipart(copy=False)
            key = cast(str, frame.get("User-Id"))
            yield Arrival(route.bytes, key, b"" if surplus else frame.bytes) if key in self.allowed else None

    def send(self, route: bytes, frame: bytes) -> None:
        self.socket.send_multipart([route, frame])  # a ROUTER drops rather than blocks

    def close(self) -> None:
        self._context.destroy(linger=_LAST_WORDS_MS)


class Dialler:
    """The controller's socket.

    Unless it is told that its frames arrive, it dials afresh twice a second: TCP backs off for minutes after a cut,
    even one in a single direction, and libzmq never reconnects after an oversize frame. The last few dials stay open,
    so that a slow handshake can finish.
    """

    def __init__(self, address: str, *, server_key: str, keys: KeyPair, now: float) -> None:
        self._address, self._server_key, self._keys = address, server_key, keys
        self._context: zmq.Context[Socket] = zmq.Context()
        self._redial_s = now + _REDIAL_S
        try:
            self.sockets = [self._new_dial()]
            self._first = self._latest = self.sockets[0]
            self._monitor = self._first.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
            self._first.connect(address)
        except zmq.ZMQError as error:
            self._context.destroy(linger=0)
            raise OSError(error.errno, zmq.strerror(error.errno or 0)) from error

    def turned_away(self) -> bool:
        """Whether the display refused this key at the first handshake."""
        return not self._monitor.closed and bool(self._monitor.poll(0))

    def receive(self, now: float) -> Iterator[bytes]:
        for socket in self.sockets:
            while not socket.closed and socket.poll(0):
                self._latest = socket
                yield socket.recv()
        if now >= self._redial_s:
            self._redial_s = now + _REDIAL_S
            self._keep([*self.sockets[1 - _MAX_DIALS :], self._new_dial()])
            self.sockets[-1].connect(self._address)

    def confirm(self, now: float) -> None:
        """The last frame received shows that the other end hears this one, so keep its dial alone."""
        self._stop_monitor()  # left unread, it would in the end block the context's I/O thread
        self._keep([self._latest])
        self._redial_s = now + _STUCK_AFTER_S

    def send(self, frame: bytes) -> None:
        # Only beats are worth sending down every dial: a lost segment is sent again once one of them is answered.
        for socket in self.sockets if len(frame) < 1024 else self.sockets[:1]:
            with contextlib.suppress(zmq.Again):
                socket.send(frame, zmq.NOBLOCK)

    def close(self, *, linger_ms: int = 0) -> None:
        self._stop_monitor()
        self._context.destroy(linger=linger_ms)

    def _new_dial(self) -> Socket:
        socket = _new_socket(self._context, zmq.DEALER, self._keys, self._address)
        socket.curve_serverkey = self._server_key.encode()
        return socket

    def _stop_monitor(self) -> None:
        if not self._monitor.closed:
            self._first.disable_monitor()
            self._monitor.close()

    def _keep(self, sockets: list[Socket]) -> None:
        for socket in self.sockets:
            if socket not in sockets:
                if socket is self._first:
                    self._stop_monitor()
                socket.close()
        self.sockets = sockets
