"""The display's durable memory: the trial ids it has taken, and the results that no store has acknowledged yet.

The file is a heading and then one line a record: a CRC-32 and JSON. A record begins with its newline, so a write torn
by a crash or a full disk spoils no other. A damaged record is skipped, which can turn a result into `interrupted` or
deliver one again, but never alters one.

A record with a sound checksum is never dropped for being unintelligible. A result stays as the JSON that it was written
in, and becomes a message only when it is delivered, so the file does not depend on what the wire accepts today.
"""

import contextlib
import json
import logging
import os
import re
import time
import zlib
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import msgspec

from ...errors import UserError
from ...files import replacing
from ...protocol.messages import TrialResult

FORMAT = 2
MAX_HELD = 1000
MAX_HELD_BYTES = 64 * 1024 * 1024
_HEADING = b"flickerlab journal %d" % FORMAT
_SLACK_BYTES = 1_000_000
_DAMAGED_KEPT_S = 7 * 86_400

log = logging.getLogger(__name__)


class Started(msgspec.Struct, frozen=True, tag="Started"):
    trial_id: str
    store: str


class _OfTrial(msgspec.Struct):
    trial_id: str


class Finished(msgspec.Struct, frozen=True, tag="Finished", dict=True):
    store: str
    result: msgspec.Raw

    @classmethod
    def of(cls, result: TrialResult, store: str) -> "Finished":
        finished = cls(store, msgspec.Raw(msgspec.json.encode(result)))
        vars(finished)["message"] = result  # so that the agent does not parse a long trial's flips again
        return finished

    @cached_property
    def trial_id(self) -> str:
        return msgspec.json.decode(self.result, type=_OfTrial).trial_id

    @cached_property
    def message(self) -> TrialResult | None:
        """None if this version cannot make sense of it."""
        try:
            # The wire refuses a mapping with a field that it does not know, but passes over an object's attribute.
            fields = json.loads(bytes(self.result), object_hook=lambda fields: SimpleNamespace(**fields))
            if hasattr(fields, "image_refreshes"):
                _upgrade_format_1(fields)
            return msgspec.convert(fields, TrialResult, from_attributes=True)
        except (ValueError, AttributeError, TypeError, msgspec.ValidationError) as error:
            log.error("The result of trial %s stays in the journal until an upgrade (%s).", self.trial_id, error)
            return None


def _upgrade_format_1(result: SimpleNamespace) -> None:
    """It had at most one response, a click, and one length for all blanks and one for all pictures."""
    result.responses = [SimpleNamespace(input="click", **vars(result.click))] if result.click else []
    for flip in result.flips:
        flip.refreshes = result.blank_refreshes if flip.phase == "blank" else result.image_refreshes


class Settled(msgspec.Struct, frozen=True, tag="Settled"):
    """Trials whose results are in their stores. Only their ids are kept."""

    trial_ids: tuple[str, ...]


Entry = Started | Finished | Settled
_decoder: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)


class Journal:
    """Only one process may have a journal open. Opening it turns the trials left running into `interrupted`.

    Others may open it `read_only`, to see what it holds.
    """

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self._path, self._read_only = path, read_only
        self._running: dict[str, Started] = {}
        self._held: dict[str, Finished] = {}
        self._settled: set[str] = set()
        self._unsaved: set[str] = set()
        self._unknown: list[bytes] = []  # sound records that this version cannot read
        self._grown_bytes = 0
        self._holds_settled = False  # whether the file still has a result that was acknowledged
        self._damaged_path = path.with_suffix(".damaged")
        if path.exists():
            self._read()
        if read_only:
            return
        for started in list(self._running.values()):
            detail = "The display stopped with this trial in hand."
            result = TrialResult(trial_id=started.trial_id, ending="interrupted", detail=detail)
            self._apply(Finished.of(result, started.store))
        with contextlib.suppress(OSError):  # on a full disk the old file still says the same
            self._rewrite()

    def __contains__(self, trial_id: str) -> bool:
        return trial_id in self._running or trial_id in self._held or trial_id in self._settled

    @property
    def full(self) -> bool:
        """Whether so many results are unacknowledged that no trial may add to them."""
        return len(self._held) >= MAX_HELD or sum(len(each.result) for each in self._held.values()) >= MAX_HELD_BYTES

    def held(self, store: str) -> list[TrialResult]:
        return [each.message for each in self._held.values() if each.store == store and each.message]

    def is_safe(self, trial_id: str) -> bool:
        """Whether this trial's result would survive a power cut, here or in its store."""
        return trial_id in self._settled or (trial_id in self._held and trial_id not in self._unsaved)

    def start(self, trial_id: str, store: str) -> None:
        """Raises OSError if the id could not be made durable; the trial must then not be shown."""
        started = Started(trial_id=trial_id, store=store)
        self._append(started, durable=True)
        self._apply(started)

    def finish(self, result: TrialResult, store: str) -> None:
        """Hold a result. If the disk fails it is held in memory, and not safe, until `maintain` can write it."""
        self._apply(Finished.of(result, store))
        self._unsaved.add(result.trial_id)
        if error := self._save():
            log.error("The result of trial %s could not be written to %s: %s.", result.trial_id, self._path, error)

    def acknowledge(self, trial_id: str, store: str) -> None:
        if (held := self._held.get(trial_id)) and held.store == store and held.message:
            settled = Settled(trial_ids=(trial_id,))
            self._apply(settled)
            self._holds_settled = True
            with contextlib.suppress(OSError):  # at worst the result is delivered again
                self._append(settled, durable=False)

    def maintain(self, *, at_leisure: bool = False) -> None:
        """Write what the disk refused before, and drop acknowledged results: at leisure, or once they pile up."""
        self._save()
        if self._holds_settled and not self._running and (at_leisure or self._grown_bytes > _SLACK_BYTES):
            self._grown_bytes = 0
            with contextlib.suppress(OSError):
                self._rewrite()

    def _save(self) -> OSError | None:
        for trial_id in list(self._unsaved):
            try:
                self._append(self._held[trial_id], durable=True)
            except OSError as error:
                return error
            self._unsaved.remove(trial_id)
        return None

    def _apply(self, entry: Entry) -> None:
        match entry:
            case Started() if entry.trial_id not in self:
                self._running[entry.trial_id] = entry
            case Finished() if entry.trial_id not in self._settled:
                self._running.pop(entry.trial_id, None)
                self._held[entry.trial_id] = entry
            case Settled():
                self._settled.update(entry.trial_ids)
                self._unsaved.difference_update(entry.trial_ids)
                for trial_id in entry.trial_ids:
                    self._running.pop(trial_id, None)
                    self._held.pop(trial_id, None)

    def _read(self) -> None:
        heading, *lines = self._path.read_bytes().split(b"\n")
        if (found := re.fullmatch(rb"flickerlab journal (\d{1,9})", heading)) and int(found[1]) > FORMAT:
            raise UserError(f"{self._path} was written by a newer flickerlab. Upgrade flickerlab on this station.")
        damaged = []
        for line in filter(None, lines if found else [heading, *lines]):
            checksum, _, body = line.partition(b" ")
            if checksum != b"%08x" % zlib.crc32(body) or not body:
                damaged.append(line)
                continue
            try:
                self._apply(_decoder.decode(body))
            except (msgspec.DecodeError, UnicodeDecodeError):
                self._unknown.append(body)
        if self._unknown:
            log.error("%s keeps %d records that only another flickerlab can read.", self._path, len(self._unknown))
        if damaged and not self._read_only:
            log.warning("%d damaged records were set aside, for a week, in %s.", len(damaged), self._damaged_path)
            with contextlib.suppress(OSError), replacing(self._damaged_path, mode=0o600) as draft:
                draft.write_bytes(b"\n".join(damaged))

    def _append(self, entry: Entry, *, durable: bool) -> None:
        if not self._path.exists():
            self._rewrite()
        line = _line(msgspec.json.encode(entry))
        with self._path.open("ab") as file:
            file.write(line)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        self._grown_bytes += len(line)

    def _rewrite(self) -> None:
        ids = sorted(self._settled)
        # In short lines, so that one damaged byte forgets few ids.
        settled = [Settled(trial_ids=tuple(ids[start : start + 100])) for start in range(0, len(ids), 100)]
        entries: list[Entry] = [*settled, *self._running.values(), *self._held.values()]
        bodies = [*map(msgspec.json.encode, entries), *self._unknown]
        with replacing(self._path, durable=True, mode=0o600) as draft:
            draft.write_bytes(_HEADING + b"".join(map(_line, bodies)))
        self._holds_settled = False
        if self._damaged_path.exists() and time.time() - self._damaged_path.stat().st_mtime > _DAMAGED_KEPT_S:
            self._damaged_path.unlink()


def _line(body: bytes) -> bytes:
    return b"\n%08x %s" % (zlib.crc32(body), body)
