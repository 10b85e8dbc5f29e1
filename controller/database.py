"""results.sqlite as a file: its tables, its version, and records to and from rows."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from ..errors import UserError
from ..protocol.messages import StationInfo
from .records import Event, ParticipantRecord, SessionRecord, TrialRecord, new_id
from .settings import Settings

R = TypeVar("R", bound=Struct)

FORMAT = 1
APPLICATION_ID = 0x464C4B52  # "FLKR"
BUSY_S = 10  # how long to wait for another connection

TABLES: dict[type[Struct], str] = {
    ParticipantRecord: "participants",
    SessionRecord: "sessions",
    TrialRecord: "trials",
    Event: "events",
}
JSON_COLUMNS: dict[str, Any] = {
    "settings": Settings,
    "station": StationInfo,
    "calibration": dict,
    "photodiode": dict,
    "intake": dict,
}

SCHEMA = """
CREATE TABLE store (id TEXT NOT NULL);
CREATE TABLE documents (id TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE participants (
    uid TEXT PRIMARY KEY, id TEXT NOT NULL, key TEXT NOT NULL UNIQUE, excluded TEXT, withdrawal_code TEXT UNIQUE
);
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, participant TEXT NOT NULL REFERENCES participants ON DELETE CASCADE,
    mode TEXT NOT NULL, venue TEXT NOT NULL, age REAL, site TEXT NOT NULL, settings TEXT NOT NULL,
    catalogue TEXT NOT NULL REFERENCES documents, colour_table TEXT NOT NULL, software TEXT NOT NULL, station TEXT,
    fit TEXT REFERENCES documents, calibration TEXT, photodiode TEXT, planned_trials INTEGER NOT NULL,
    intake TEXT NOT NULL, notes TEXT NOT NULL, started_at TEXT, ended_at TEXT, ending TEXT
);
CREATE INDEX sessions_of_participant ON sessions (participant);
CREATE UNIQUE INDEX one_open_session ON sessions (participant) WHERE ending IS NULL;
CREATE TABLE trials (
    id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    participant TEXT NOT NULL, position INTEGER NOT NULL, practice INTEGER NOT NULL,
    pair TEXT NOT NULL, scene TEXT NOT NULL, stimulus TEXT NOT NULL, region TEXT REFERENCES documents,
    first_image TEXT, predicted_s REAL, selection_probability REAL, abandoned INTEGER NOT NULL, started_at TEXT,
    outcome TEXT NOT NULL, response_time_s REAL, click_x REAL, click_y REAL, distance_px REAL,
    anticipation INTEGER NOT NULL, spoiled_at_s REAL, timing_ok INTEGER, timing_notes TEXT NOT NULL,
    image_ms_shown REAL, blank_ms_shown REAL,
    UNIQUE (participant, scene), UNIQUE (participant, position)
);
CREATE INDEX trials_of_session ON trials (session);
CREATE TABLE raw (
    trial TEXT PRIMARY KEY REFERENCES trials ON DELETE CASCADE, decision BLOB, result TEXT, solution TEXT
);
CREATE TABLE events (session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, at TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX events_of_session ON events (session);
CREATE VIEW documents_in_use AS
    SELECT catalogue AS id FROM sessions UNION SELECT fit FROM sessions WHERE fit NOT NULL
    UNION SELECT region FROM trials WHERE region NOT NULL;
CREATE TABLE erased (mark TEXT PRIMARY KEY, kind TEXT NOT NULL) WITHOUT ROWID
"""


class StoreUnavailable(UserError):
    """A failure that may pass, such as a full disk."""


class Database:
    """One connection that threads take turns on. Without a path it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._explained(), ExitStack() as unless_sound:
            self._connection = sqlite3.connect(
                _uri(path), uri=True, timeout=BUSY_S, isolation_level=None, check_same_thread=False
            )
            unless_sound.callback(self.close)
            for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON", "cache_size = -32000"):
                self._connection.execute(f"PRAGMA {pragma}")
            if self._is_blank():
                self._create()
            if self.value("PRAGMA application_id") != APPLICATION_ID:
                raise UserError(f"{path} is another program's database, not a flickerlab store; put it elsewhere.")
            if (version := self.value("PRAGMA user_version")) != FORMAT:
                raise UserError(f"{path} has format {version} and this flickerlab reads format {FORMAT}; upgrade it.")
            unless_sound.pop_all()

    def _is_blank(self) -> bool:
        return not self.value("SELECT count(*) FROM sqlite_schema")

    def _create(self) -> None:
        self.query("PRAGMA journal_mode = WAL")
        with self.transaction():
            if self._is_blank():  # another process may have been quicker
                for statement in (
                    *SCHEMA.split(";"),
                    f"PRAGMA application_id = {APPLICATION_ID}",
                    f"PRAGMA user_version = {FORMAT}",
                ):
                    self.query(statement)
                self.query("INSERT INTO store VALUES (?)", new_id())

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise UserError(f"{error.object[:60]!r} is not valid text; type it again in a UTF-8 terminal.") from None
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
                raise
            if isinstance(error, sqlite3.OperationalError):
                remedy = "check that its disk has room and can be written to"
                raise StoreUnavailable(f"{self.path} cannot be used ({error}); {remedy}.") from error
            remedy = "put a snapshot in its place with `flickerlab restore`"
            raise UserError(f"{self.path} is damaged ({error}); {remedy}.") from error

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Everything inside is on disk when the block ends, or none of it is. Reads see one moment."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._lock, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.query(sql, *parameters)
        return rows[0][0] if rows else None

    def insert(self, *records: Struct) -> None:
        """Records of one kind."""
        if not records:
            return
        table, names = TABLES[type(records[0])], records[0].__struct_fields__
        columns = zip(names, zip(*map(msgspec.structs.astuple, records), strict=True), strict=True)
        # Binding None takes sqlite3 several times as long as a number, and imported trials are half empty.
        filled = {name: cells for name, cells in columns if cells.count(None) < len(cells)}
        encoded = (map(_as_json, cells) if name in JSON_COLUMNS else cells for name, cells in filled.items())
        sql = f"INSERT INTO {table} ({', '.join(filled)}) VALUES ({', '.join('?' * len(filled))})"
        self.repeat(sql, zip(*encoded, strict=True))

    def repeat(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._lock, self._explained():
            self._connection.executemany(sql, rows)

    def update(self, kind: type[Struct], changes: Mapping[str, object], /, **where: object) -> None:
        self.query(
            f"UPDATE {TABLES[kind]} SET {', '.join(f'{name} = ?' for name in changes)} {_where(where)}",
            *(_as_json(value) if name in JSON_COLUMNS else value for name, value in changes.items()),
            *where.values(),
        )

    def select(self, kind: type[R], /, **where: object) -> list[R]:
        """Records in the order that they were stored."""
        names = kind.__struct_fields__
        rows = self.query(
            f"SELECT {', '.join(names)} FROM {TABLES[kind]} {_where(where)} ORDER BY rowid", *where.values()
        )
        cells = [dict(zip(names, row, strict=True)) for row in rows]
        try:
            for name in JSON_COLUMNS.keys() & names:
                decode = cache(msgspec.json.Decoder(JSON_COLUMNS[name]).decode)  # sessions mostly repeat them
                for row in cells:
                    row[name] = row[name] and decode(row[name])
            return msgspec.convert(cells, list[kind], strict=False)  # type: ignore[valid-type]
        except msgspec.DecodeError as error:
            raise UserError(
                f"{self.path} has a row in {TABLES[kind]} that this flickerlab cannot read ({error}); upgrade "
                "flickerlab, or if the file was edited, put a snapshot in its place with `flickerlab restore`."
            ) from None


def is_read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))


def _uri(path: Path | None) -> str:
    """To read a write-ahead database SQLite makes files beside it, unless it is told that nothing will change."""
    if path is None:
        return ":memory:"
    uri = path.resolve().as_uri()
    if not is_read_only(path):
        return uri
    return f"{uri}?mode=ro" if Path(f"{path.resolve()}-wal").exists() else f"{uri}?immutable=1"


def _as_json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def _where(columns: Mapping[str, object]) -> str:
    return f"WHERE {' AND '.join(f'{name} IS ?' for name in columns)}" if columns else ""
