"""A machine's own keys and the peers it trusts, as files that only their owner can read."""

import os
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from filelock import FileLock
from msgspec import Struct

from ..errors import UserError
from ..files import replacing
from .keys import Key, KeyPair

FORMAT = 1

T = TypeVar("T")


class Peer(Struct, frozen=True, kw_only=True):
    """As stored. Its name was checked as a `Name` at pairing, so that a stricter rule for new ones unpairs nobody."""

    name: str
    key: Key
    paired_at: str = ""
    address: str = ""  # a station's


class _Stored(Struct):
    format: int
    content: msgspec.Raw = msgspec.Raw(b"null")  # a newer format may have none, and must not pass for damage


class Keyring:
    """A machine has one as a station, whose peers are controllers, and another as a controller."""

    def __init__(self, folder: Path, role: Literal["station", "controller"]) -> None:
        self._folder = folder
        self._own_path = folder / f"{role}.key"
        self._peers_path = folder / ("controllers.json" if role == "station" else "stations.json")

    def own(self) -> KeyPair:
        """Made at first use."""
        if not self._own_path.exists():
            with self._lock():
                if not self._own_path.exists():
                    _write(self._own_path, KeyPair.generate())
        if os.name == "posix" and self._own_path.stat().st_mode & 0o077:
            raise UserError(f"Other users can read or change {self._own_path}. Run `chmod 600` on it.")
        return _read(self._own_path, KeyPair)

    def peers(self) -> list[Peer]:
        return _read(self._peers_path, list[Peer]) if self._peers_path.exists() else []

    def add(self, peer: Peer) -> None:
        """Replaces a peer with the same key. A name that another has gets no second owner."""
        with self._lock():
            others = [other for other in self.peers() if other.key != peer.key]
            if any(other.name == peer.name for other in others):
                raise UserError(f"Another machine is already paired as {peer.name}. Remove it, or use another name.")
            _write(self._peers_path, [*others, peer])

    def remove(self, name: str) -> bool:
        """Whether there was such a peer."""
        with self._lock():
            peers = self.peers()
            kept = [peer for peer in peers if peer.name != name]
            _write(self._peers_path, kept)
        return len(kept) < len(peers)

    def _lock(self) -> FileLock:
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        return FileLock(self._folder / "keys.lock", mode=0o600)


def _write(path: Path, content: object) -> None:
    with replacing(path, durable=True, mode=0o600) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode({"format": FORMAT, "content": content})))


def _read(path: Path, kind: type[T]) -> T:
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
        if stored.format > FORMAT:
            raise UserError(f"{path} was written by a newer flickerlab. Upgrade flickerlab.")
        return msgspec.json.decode(stored.content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is damaged ({error}). Delete it and pair again.") from error
