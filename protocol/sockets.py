"""The ZeroMQ sockets under the link. They always use CURVE, never block, and drop what they cannot send.

Each connection passes through a relay, which bounds the memory that its peer can take. `local` leaves that out, and its
copying, between a controller and the display that it started itself: nobody else has their keys.
"""

import contextlib
import errno
import itertools
import os
import socket as tcp
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import cast
from urllib.parse import urlsplit

import zmq
from zmq.utils import z85

from .keys import KeyPair
from .link import WINDOW_SEGMENTS
from .relay import Relay
from .wire import MAX_FRAME_BYTES

Socket = zmq.Socket[bytes]

MAX_CONNECTIONS = 16

_CONNECT_TIMEOUT_S = 5.0
_STUCK_AFTER_S = 1.5
_REDIAL_S = 0.5
_MAX_DIALS = 10
_LAST_WORDS_MS = 300


def _new_socket(context: zmq.Context[Socket], kind: int, keys: KeyPair, *, local: bool) -> Socket:
    socket = context.socket(kind)
    socket.curve_publickey, socket.curve_secretkey = keys.public.encode(), keys.secret.encode()
    socket.linger = 0
    if not local:  # a relay's port is good for one connection; -1, for never, would discard the unread messages
        socket.reconnect_ivl = 86_400_000
    socket.maxmsgsize = MAX_FRAME_BYTES
    socket.sndhwm, socket.rcvhwm = 8 * WINDOW_SEGMENTS, 8
    return socket


def _host_and_port(address: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme == "tcp" and parts.hostname and parts.port is not None and " " not in address:
            parts.hostname.encode("idna")  # as the resolver will
            return parts.hostname, parts.port
    raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))


def _open_door(address: str) -> tcp.socket:
    ipv6 = "[" in address
    door = tcp.create_server(_host_and_port(address), family=tcp.AF_INET6 if ipv6 else tcp.AF_INET, dualstack_ipv6=ipv6)
    door.setblocking(False)
    return door


@dataclass(frozen=True)
class Arrival:
    route: bytes  # the connection to answer on
    key: str
    frame: bytes


class Listener:
    """The display's socket. Only the keys in `allowed`, which may change, get through."""

    def __init__(self, address: str, keys: KeyPair, allowed: Container[str], *, local: bool = False) -> None:
        self.allowed = allowed
        self.door: tcp.socket | None = None  # readable when a connection waits for `accept`
        self._relays: dict[bytes, tuple[Relay, tcp.socket]] = {}  # by route, oldest first
        self._routes = (b"%d" % number for number in itertools.count())
        self._context: zmq.Context[Socket] = zmq.Context()
        self.authenticator = self._context.socket(zmq.REP)
        self.authenticator.bind("inproc://zeromq.zap.01")
        self.socket = _new_socket(self._context, zmq.ROUTER, keys, local=local)
        self.socket.curve_server = True
        # Without both of these, libzmq lets everyone in when no authenticator answers.
        self.socket.zap_domain = b"flickerlab"
        self.socket.zap_enforce_domain = 1
        try:
            if local:
                self.socket.bind(address)
                self.address = self.socket.getsockopt_string(zmq.LAST_ENDPOINT)
            else:
                self.door = _open_door(address)
                self.address = f"{address.rpartition(':')[0]}:{self.door.getsockname()[1]}"
        except (zmq.ZMQError, OSError) as error:
            self.close()
            raise OSError(error.errno, zmq.strerror(error.errno or 0)) from error

    def accept(self) -> None:
        """Take a connection that waits. If need be, the one that has been silent for longest makes room."""
        if self.door is None:
            return
        try:
            peer, (host, *_) = self.door.accept()
            peer.setsockopt(tcp.SOL_SOCKET, tcp.SO_KEEPALIVE, 1)  # frees those of controllers that vanished
        except OSError:  # none waits, or it has hung up again
            return
        if len(self._relays) >= MAX_CONNECTIONS:
            self._drop(min(self._relays, key=lambda route: self._relays[route][0].active_s))
        relay, route = Relay(peer.dup, host), next(self._routes)
        self._relays[route] = relay, peer
        self.socket.connect_routing_id = route
        self.socket.connect(relay.address)

    def authenticate(self) -> None:
        """Answer the handshakes that wait, by ZeroMQ's RFC 27. Until then they get no further."""
        self.accept()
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
            if route.bytes in self._relays:
                self._relays[route.bytes][0].taken(1 + len(surplus))
            key = cast(str, frame.get("User-Id"))
            yield Arrival(route.bytes, key, b"" if surplus else frame.bytes) if key in self.allowed else None
        for spent in [route for route, (relay, _) in self._relays.items() if relay.close_if_spent()]:
            self._drop(spent)

    def send(self, route: bytes, frame: bytes) -> None:
        self.socket.send_multipart([route, frame])  # a ROUTER drops rather than blocks

    def close(self) -> None:
        self._context.destroy(linger=_LAST_WORDS_MS)
        for relay, peer in self._relays.values():
            relay.close(_LAST_WORDS_MS / 1000)
            peer.close()
        if self.door:
            self.door.close()

    def _drop(self, route: bytes) -> None:
        relay, peer = self._relays.pop(route)
        with contextlib.suppress(zmq.ZMQError):  # libzmq has let go of a connection that broke its rules
            self.socket.disconnect(relay.address)
        relay.close()
        peer.close()


class Dialler:
    """The controller's socket.

    Unless it is told that its frames arrive, it dials afresh twice a second: TCP backs off for minutes after a cut,
    even one in a single direction, and a relay serves one connection only. The last few dials stay open, so
    that a slow handshake can finish.
    """

    def __init__(self, address: str, *, server_key: str, keys: KeyPair, now: float, local: bool = False) -> None:
        self._address, self._server_key, self._keys = address, server_key, keys
        self._peer = None if local else _host_and_port(address)
        self._relays: dict[Socket, Relay] = {}
        self._context: zmq.Context[Socket] = zmq.Context()
        self._redial_s = now + _REDIAL_S
        try:
            self.sockets = [self._new_dial()]
            self._first = self._latest = self.sockets[0]
            self._monitor = self._first.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
            self._connect(self._first)
        except (zmq.ZMQError, OSError) as error:
            self._context.destroy(linger=0)
            raise OSError(error.errno, zmq.strerror(error.errno or 0)) from error

    def turned_away(self) -> bool:
        """Whether the display refused this key at the first handshake."""
        return not self._monitor.closed and bool(self._monitor.poll(0))

    def receive(self, now: float) -> Iterator[bytes]:
        for socket in self.sockets:
            while not socket.closed and socket.poll(0):
                self._latest = socket
                if socket in self._relays:
                    self._relays[socket].taken(1)
                yield socket.recv()
            if socket in self._relays:
                self._relays[socket].close_if_spent()
        if now >= self._redial_s:
            self._redial_s = now + _REDIAL_S
            self._keep([*self.sockets[1 - _MAX_DIALS :], self._new_dial()])
            self._connect(self.sockets[-1])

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
        for relay in self._relays.values():
            relay.close(linger_ms / 1000)

    def _new_dial(self) -> Socket:
        socket = _new_socket(self._context, zmq.DEALER, self._keys, local=self._peer is None)
        socket.curve_serverkey = self._server_key.encode()
        return socket

    def _connect(self, socket: Socket) -> None:
        if peer := self._peer:
            self._relays[socket] = Relay(lambda: tcp.create_connection(peer, _CONNECT_TIMEOUT_S), self._address)
        socket.connect(self._relays[socket].address if peer else self._address)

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
                if relay := self._relays.pop(socket, None):
                    relay.close()
        self.sockets = sockets
