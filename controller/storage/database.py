"""results.sqlite as a file: its tables, its version, and records to and from rows."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from ...errors import UserError
from ...files import PRIVATE
from .migrations import FORMAT, migrate
from .recorded import RecordedSettings, RecordedStation
from .records import AlertRecord, ParticipantRecord, SessionRecord, TrialRecord, new_id

R = TypeVar("R", bound=Struct)

APPLICATION_ID = 0x464C4B52  # "FLKR"
BUSY_S = 10  # how long to wait for another connection

TABLES: dict[type[Struct], str] = {
    ParticipantRecord: "participants",
    SessionRecord: "sessions",
    TrialRecord: "trials",
    AlertRecord: "events",
}
JSON_COLUMNS: dict[str, Callable[[str], object]] = {
    "settings": RecordedSettings.from_json,
    "station": msgspec.json.Decoder(RecordedStation).decode,
    "calibration": msgspec.json.decode,
    "photodiode": msgspec.json.decode,
    "condition_order": msgspec.json.decode,
    "intake": msgspec.json.decode,
    "extra": msgspec.json.decode,
}
PASSING_FAULTS = {
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM),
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
    intake TEXT NOT NULL, notes TEXT NOT NULL, started_at TEXT, ended_at TEXT, ending TEXT,
    [group] TEXT NOT NULL DEFAULT '', condition_order TEXT NOT NULL DEFAULT '[]'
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
    image_ms_shown REAL, blank_ms_shown REAL, extra TEXT, condition TEXT NOT NULL DEFAULT '',
    catch INTEGER NOT NULL DEFAULT 0, cue TEXT, locate_time_s REAL, response_phase TEXT, confidence INTEGER,
    wrong_clicks INTEGER NOT NULL DEFAULT 0,
    UNIQUE (participant, scene), UNIQUE (participant, position)
);
CREATE INDEX trials_of_session ON trials (session);
CREATE TABLE raw (
    trial TEXT PRIMARY KEY REFERENCES trials ON DELETE CASCADE, decision BLOB, result TEXT, solution TEXT
);
CREATE TABLE gaze (trial TEXT PRIMARY KEY REFERENCES trials ON DELETE CASCADE, recording BLOB NOT NULL);
CREATE TABLE events (session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, at TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX events_of_session ON events (session);
CREATE VIEW documents_in_use AS
    SELECT catalogue AS id FROM sessions UNION SELECT fit FROM sessions WHERE fit NOT NULL
    UNION SELECT region FROM trials WHERE region NOT NULL;
CREATE TABLE erased (mark TEXT PRIMARY KEY, kind TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE thumbnails (stimulus TEXT PRIMARY KEY, picture BLOB NOT NULL)
"""


class StoreUnavailable(UserError):
    """A failure that may pass, such as a full disk."""


class Database:
    """One connection that threads take turns on. Without a path it lives in memory.

    A file of an earlier format is `outdated`. It is read through an upgraded copy, and left alone until `upgrade`.
    """

    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        self.path = path
        self.read_only = path is not None and (read_only or is_read_only(path))
        self._lock = threading.RLock()
        if path and path.exists() and not os.access(path, os.R_OK):
            raise UserError(f"{path} is private to another account; use that one, or have it share the file.")
        if path and not path.exists():
            with suppress(OSError):  # SQLite then says what is wrong
                path.touch(mode=PRIVATE)  # it gives its log the same mode
        with self._explained(), ExitStack() as unless_sound:
            self._connection = _connect(_uri(path, read_only=self.read_only))
            unless_sound.callback(self.close)
            self._opened = path and path.stat()
            if self._is_blank():
                self._create()
            if self.value("PRAGMA application_id") != APPLICATION_ID:
                raise UserError(f"{path} is another program's database, not a flickerlab store; put it elsewhere.")
            self.format: int = self.value("PRAGMA user_version")
            if not 1 <= self.format <= FORMAT:
                raise UserError(
                    f"{path} has format {self.format} and this flickerlab reads up to {FORMAT}; upgrade flickerlab."
                )
            if self.outdated:
                with closing(self._connection) as file:
                    self._connection = _connect(":memory:")
                    file.backup(self._connection)
                migrate(self._connection)
                self.query("PRAGMA query_only = ON")
            unless_sound.pop_all()

    @property
    def outdated(self) -> bool:
        return self.format < FORMAT

    @property
    def moved(self) -> bool:
        """Whether the path no longer leads to the file that is open."""
        if not (self.path and self._opened):
            return False
        return not (self.path.exists() and os.path.samestat(self._opened, self.path.stat()))

    def upgrade(self) -> None:
        """Bring the file itself to today's format, wholly or not at all."""
        with self._lock, self._explained():
            if self.outdated:
                self._connection.close()
                self._connection = _connect(_uri(self.path, read_only=self.read_only))
                with self.transaction():
                    migrate(self._connection)
                self.format = FORMAT

    def copy_to(self, draft: Path) -> None:
        """Write the file as it is, in its own format, without the pages that are not in use."""
        with self._explained(), ExitStack() as stack:
            if self.outdated:
                file = stack.enter_context(closing(_connect(_uri(self.path, read_only=self.read_only))))
            else:
                stack.enter_context(self._lock)
                file = self._connection
            file.execute("VACUUM INTO ?", (str(draft),))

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
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in PASSING_FAULTS:  # the rest of the code is detail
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
        sql = f"INSERT INTO {table} ({_listed(filled)}) VALUES ({', '.join('?' * len(filled))})"
        self.repeat(sql, zip(*encoded, strict=True))

    def repeat(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._lock, self._explained():
            self._connection.executemany(sql, rows)

    def update(self, kind: type[Struct], changes: Mapping[str, object], /, **where: object) -> None:
        self.query(
            f"UPDATE {TABLES[kind]} SET {', '.join(f'[{name}] = ?' for name in changes)} {_where(where)}",
            *(_as_json(value) if name in JSON_COLUMNS else value for name, value in changes.items()),
            *where.values(),
        )

    def select(self, kind: type[R], /, **where: object) -> list[R]:
        """Records in the order that they were stored."""
        names = kind.__struct_fields__
        sql = f"SELECT {_listed(names)} FROM {TABLES[kind]} {_where(where)} ORDER BY rowid"
        decoders = {name: cache(JSON_COLUMNS[name]) for name in JSON_COLUMNS.keys() & names}  # sessions repeat them
        records: list[R] = []
        try:
            with self._lock, self._explained(), closing(self._connection.execute(sql, (*where.values(),))) as cursor:
                while rows := cursor.fetchmany(100):  # all at once, they take more memory than their records
                    cells = [dict(zip(names, row, strict=True)) for row in rows]
                    for name, decode in decoders.items():
                        for row in cells:
                            row[name] = row[name] and decode(row[name])
                    records += msgspec.convert(cells, list[kind], strict=False)  # type: ignore[valid-type]
            return records
        except msgspec.DecodeError as error:
            raise UserError(
                f"{self.path} has a row in {TABLES[kind]} that this flickerlab cannot read ({error}); upgrade "
                "flickerlab, or if the file was edited, put a snapshot in its place with `flickerlab restore`."
            ) from None


def is_read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, timeout=BUSY_S, isolation_level=None, check_same_thread=False)
    with ExitStack() as unless_sound:
        unless_sound.callback(connection.close)
        # On macOS only `fullfsync` reaches the disk itself.
        for pragma in ("synchronous = FULL", "fullfsync = ON", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA cache_size = -32000")
        unless_sound.pop_all()
    return connection


def _uri(path: Path | None, *, read_only: bool) -> str:
    """To read a write-ahead database SQLite makes files beside it, unless it is told that nothing will change."""
    if path is None:
        return ":memory:"
    uri = path.resolve().as_uri()
    if not read_only:
        return uri
    return f"{uri}?mode=ro" if Path(f"{path.resolve()}-wal").exists() else f"{uri}?immutable=1"


def _as_json(value: object) -> str | None:
    if isinstance(value, RecordedSettings):
        value = value.written
    return None if value is None else msgspec.json.encode(value).decode()


def _listed(columns: Iterable[str]) -> str:
    """In brackets, since `group` is a word of SQL."""
    return ", ".join(f"[{name}]" for name in columns)


def _where(columns: Mapping[str, object]) -> str:
    return f"WHERE {' AND '.join(f'[{name}] IS ?' for name in columns)}" if columns else ""
