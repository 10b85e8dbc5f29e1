"""Swapping public keys under a one-time code.

Both ends derive the same two CURVE key pairs from the code. So only someone who has read it off the station's terminal
can finish the handshake, on either side, and no lasting secret ever travels. The code has 60 bits and goes through
scrypt, so it cannot be guessed from a recorded handshake within the minutes that it lasts.
"""

import hashlib
import re
import secrets
import time
from collections.abc import Callable
from contextlib import closing

import msgspec
import zmq
from zmq.utils import z85

from ..errors import UserError
from .keys import Key, KeyPair
from .messages import Message, Name, Text
from .sockets import Dialler, Listener

CODE_LIFE_S = 600

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's: no I, L, O or U
_LOOKALIKES = str.maketrans("ILO", "110", " -")
_REPEAT_S = 0.1


class Introduction(Message, frozen=True, kw_only=True):
    name: Name
    key: Key


class Declined(Message, frozen=True, kw_only=True):
    text: Text


def new_code() -> str:
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))


class Invitation:
    """The station's side. It listens from its creation until it is closed."""

    def __init__(self, address: str, code: str) -> None:
        station, controller = _keys_of(code)
        try:
            self._listener = Listener(address, station, {controller.public})
        except OSError as error:
            raise UserError(
                f"Pairing cannot listen on {address}: {error.strerror}. Give --listen one of this machine's addresses, "
                "and end any other pairing."
            ) from error

    def close(self) -> None:
        self._listener.close()

    def accept(self, own: Introduction, trust: Callable[[Introduction], None], timeout_s: float) -> Introduction:
        """Pair with the first controller that knows the code. `trust` stores it, or declines by raising UserError."""
        deadline_s = time.monotonic() + timeout_s
        while time.monotonic() < deadline_s:
            zmq.select([self._listener.socket, self._listener.authenticator], [], [], _REPEAT_S)
            self._listener.authenticate()
            for arrival in filter(None, self._listener.receive()):
                if not isinstance(controller := _decode(arrival.frame), Introduction):
                    continue
                try:
                    trust(controller)
                except UserError as error:
                    self._answer(arrival.route, Declined(text=str(error)))
                    raise
                self._answer(arrival.route, own)
                return controller
        raise UserError("Nobody used the code in time. Run this again for a new one.")

    def _answer(self, route: bytes, message: Message) -> None:
        self._listener.send(route, msgspec.msgpack.encode(message))


def introduce(address: str, code: str, own: Introduction, timeout_s: float) -> Introduction:
    """The controller's side: the station's name and key, once the station has stored ours."""
    station, controller = _keys_of(code)
    deadline_s = time.monotonic() + timeout_s
    with closing(Dialler(address, server_key=station.public, keys=controller, now=time.monotonic())) as dialler:
        while time.monotonic() < deadline_s:
            dialler.send(msgspec.msgpack.encode(own))
            zmq.select(dialler.sockets, [], [], _REPEAT_S)
            for frame in dialler.receive(time.monotonic()):
                match _decode(frame):
                    case Introduction() as answer:
                        return answer
                    case Declined(text=text):
                        raise UserError(f"The station declined: {text}")
    raise UserError(
        f"No station at {address} took this code. Check the code and the host's name, that `flickerlab station pair` "
        "still waits there with --listen, and that no firewall is in the way."
    )


def _decode(frame: bytes) -> object:
    try:
        return msgspec.msgpack.decode(frame, type=Introduction | Declined)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _keys_of(code: str) -> tuple[KeyPair, KeyPair]:
    plain = code.upper().translate(_LOOKALIKES)
    if not re.fullmatch(f"[{_ALPHABET}]{{12}}", plain):
        raise UserError(f"{code} is not a pairing code, which has twelve letters and digits, as in 7G2K-9QXD-41MB.")
    seed = hashlib.scrypt(plain.encode(), salt=b"flickerlab pairing 1", n=2**14, r=8, p=1, dklen=64)
    station, controller = (
        KeyPair(public=zmq.curve_public(secret).decode(), secret=secret.decode())
        for secret in (z85.encode(seed[:32]), z85.encode(seed[32:]))
    )
    return station, controller
