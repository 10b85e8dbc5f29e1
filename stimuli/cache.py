"""What has been worked out about a study's files, kept by their content. It may be deleted at any time."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import UserError
from .reading.pictures import check_file

_FILE_NAME = "measurements-1.sqlite"  # another layout takes another name
_SETTLED_NS = 2_000_000_000  # the coarsest tick of a file system's clock (FAT)


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str) -> bytes | None:
        row = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def put(self, key: str, value: bytes) -> None:
        self._database.execute("REPLACE INTO entries VALUES (?, ?)", (key, value))

    def file_hash(self, path: Path) -> str:
        """The hash of a file's bytes, which are read again only if the file has been touched."""
        check_file(path)
        status = path.stat()
        # The change time shows even an edit that restores the size and the modification time.
        key = (
            f"file {status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path!a}"
        )
        if known := self.get(key):
            return known.decode()
        # A second edit within one tick of the first would leave the times as they are.
        settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NS
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise UserError(f"{path} cannot be read ({error.strerror}). Check its permissions.") from None
        if settled:
            self.put(key, digest.encode())
        return digest


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    """Every entry is committed at once, so an interrupted job keeps its work. A read-only study gets no file."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            database = _connect(folder / _FILE_NAME)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise
            (folder / _FILE_NAME).unlink()
            database = _connect(folder / _FILE_NAME)
    except (OSError, sqlite3.DatabaseError):
        database = _connect(":memory:")
    with closing(database):
        try:
            yield Cache(database)
        except sqlite3.DatabaseError as error:
            raise UserError(f"The cache in {folder} cannot be used ({error}). Delete that folder.") from None


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=30, isolation_level=None)
    try:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA cache_size = 64")  # pages; each entry is read once
        database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)")
    except sqlite3.DatabaseError:
        database.close()
        raise
    return database
