"""What the console must know after a restart, and the record does not say.

It holds stations' names, random ids, hashes and counts, so a withdrawal has nothing to erase here.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from ..controller.study.folder import CONSOLE_FILE, StudyFolder
from ..errors import UserError
from ..files import PRIVATE, replacing

log = logging.getLogger(__name__)


class WatchedSession(Struct, frozen=True, kw_only=True):
    station: str
    dismissed: dict[str, int] = {}  # by the hash of an alert's subject, how many of its occurrences


class ReportStamp(Struct, frozen=True, kw_only=True):
    made_at: str  # the page's time, which tells it from one that `analyse` has put in its place
    inputs: str  # a hash of what it was made from


class Saved(Struct, kw_only=True):
    format: Literal[1] = 1
    sessions: dict[str, WatchedSession] = {}  # by id, oldest first
    reports: dict[str, ReportStamp] = {}  # by the page's path in the study
    added: dict[str, str] = {}  # the stations that were added from the page, each with the venue that it served

    def latest_sessions(self) -> dict[str, str]:
        """By the station's name."""
        return {each.station: session for session, each in self.sessions.items()}


class SavedState:
    """Any thread may read `now`, which is replaced and never changed."""

    def __init__(self, study: StudyFolder) -> None:
        self._study, self._path, self._lock = study, study.folder / CONSOLE_FILE, threading.Lock()
        try:
            self.now = msgspec.json.decode(self._path.read_bytes(), type=Saved)
        except (OSError, UnicodeError, msgspec.DecodeError):  # the record has all that matters
            self.now = Saved()

    @contextmanager
    def changing(self) -> Iterator[Saved]:
        """A disk that fails must not fail a session, and the next change writes everything again."""
        with self._lock:
            yield (changed := Saved(**{name: copy(value) for name, value in asdict(self.now).items()}))
            self.now = changed
            try:
                self._study.require_in_place()
                with replacing(self._path, mode=PRIVATE) as draft:
                    draft.write_bytes(msgspec.json.encode(changed))
            except (OSError, UserError) as error:
                log.warning("%s cannot be written: %s", self._path, error)
