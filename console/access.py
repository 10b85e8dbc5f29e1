"""Who may use the console: the token on disk, and the logins that it has opened."""

import hashlib
import os
import secrets
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from ..errors import UserError
from ..files import replacing
from .refusals import NotLoggedIn, TooManyTries

MIN_TOKEN_LENGTH = 20
TICKET_S = 600
IDLE_S = 12 * 3600
MAX_LOGINS = 1000
MAX_FAILURES = 10  # from one address in FAILURE_S
FAILURE_S = 60


def secret_file(path: Path, make: Callable[[], bytes]) -> bytes:
    """The content of a file that only its owner may read, made at first use."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(path, durable=True, mode=0o600) as draft:
            draft.write_bytes(make())
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise UserError(f"Other users can read or change {path}. Delete it to get a new one, or run `chmod 600` on it.")
    return path.read_bytes()


def load_token(path: Path) -> str:
    token = secret_file(path, lambda: f"{secrets.token_hex(16)}\n".encode()).decode("utf-8-sig", "replace").strip()
    if len(token) < MIN_TOKEN_LENGTH:
        raise UserError(f"The token in {path} has under {MIN_TOKEN_LENGTH} characters; delete it to get a new one.")
    return token


class Access:
    """Logins live in memory, under their hashes, so looking one up says nothing of the others."""

    def __init__(self, token: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._token = _digest(token)
        self._clock = clock
        self._tickets: dict[bytes, float] = {}
        self._logins: dict[bytes, float] = {}
        self._failures: deque[tuple[float, str]] = deque(maxlen=10_000)

    def ticket(self) -> str:
        """A stand-in for the token that works once and briefly, and so can be put in a link."""
        ticket = secrets.token_urlsafe(16)
        self._tickets[_digest(ticket)] = self._clock() + TICKET_S
        return ticket

    def log_in(self, offered: str, address: str) -> str:
        now_s, digest = self._clock(), _digest(offered.strip())
        if sum(source == address and now_s - at_s < FAILURE_S for at_s, source in self._failures) >= MAX_FAILURES:
            raise TooManyTries("Too many wrong tokens; wait a minute.")
        if not secrets.compare_digest(digest, self._token) and self._tickets.pop(digest, now_s) <= now_s:
            self._failures.append((now_s, address))
            raise NotLoggedIn("That is not the token, or it is a link that has been used or has expired.")
        if len(self._logins) >= MAX_LOGINS:
            del self._logins[min(self._logins, key=self._logins.__getitem__)]
        login = secrets.token_urlsafe(32)
        self._logins[_digest(login)] = now_s
        return login

    def admits(self, login: str) -> bool:
        digest, now_s = _digest(login), self._clock()
        if admitted := digest in self._logins and now_s - self._logins[digest] < IDLE_S:
            self._logins[digest] = now_s
        return admitted

    def log_out(self, login: str) -> None:
        self._logins.pop(_digest(login), None)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
