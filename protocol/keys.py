"""CURVE keys, as the 40 characters of Z85 text that ZeroMQ uses."""

from typing import Annotated, Self

import zmq
from msgspec import Meta, Struct

Key = Annotated[str, Meta(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]


class KeyPair(Struct, frozen=True, kw_only=True):
    public: Key
    secret: Key

    @classmethod
    def generate(cls) -> Self:
        public, secret = zmq.curve_keypair()
        return cls(public=public.decode(), secret=secret.decode())

    def __repr__(self) -> str:
        """The secret stays out of logs and tracebacks."""
        return f"KeyPair(public={self.public!r})"
