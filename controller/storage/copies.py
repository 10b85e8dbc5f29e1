"""Opening a record that is not this study's own: a snapshot, or another site's."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...errors import UserError
from .disks import is_on_network
from .store import Store

STORE_FILE = "results.sqlite"


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    """A store that is there already. Snapshots have no write-ahead log, so they are safe on a network."""
    if not (path.is_file() and path.stat().st_size and path.suffix.lower() == ".sqlite"):
        raise UserError(
            f"{path} is not a study's {STORE_FILE}, nor a copy of one with a name that ends in .sqlite. "
            "A table of trials goes in with `flickerlab import`."
        )
    with closing(Store(path, read_only=path.name == STORE_FILE and is_on_network(path))) as copy:
        yield copy


def keep_cache_small(store: Store) -> None:
    """A connection that writes little or reads each page once gains nothing from one that grows with the file."""
    store.query("PRAGMA cache_size = -1000")


def verify(path: Path) -> int:
    """How many trials a copy holds; raises unless every page and reference in it is sound."""
    with opened(path) as copy:
        keep_cache_small(copy)
        if copy.value("PRAGMA integrity_check") != "ok" or copy.query("PRAGMA foreign_key_check"):
            raise UserError(f"{path} is damaged; use another snapshot.")
        return int(copy.value("SELECT count(*) FROM trials"))
