"""Verified copies of the store, and putting one back."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ..errors import UserError
from ..files import replacing
from .erasing import compact, erase_withdrawn
from .store import Store
from .study import STORE_FILE, Study

FOLDER = "snapshots"


@dataclass(frozen=True)
class Restored:
    snapshot: Path
    trials: int
    replaced: Path | None  # where the store that was there has gone


def places(study: Study) -> list[Path]:
    also_to = study.settings.snapshots.also_to
    return [study.folder / FOLDER, *([study.folder / Path(also_to).expanduser()] if also_to else [])]


def snapshots_in(place: Path, store_id: str = "") -> list[Path]:
    """Oldest first. They are numbered, so that a step of the clock cannot make the newest look old."""
    found = place.glob(f"results-{store_id[:8] or '*'}-{'[0-9]' * 6}-*.sqlite")
    return sorted(found, key=lambda path: path.name.split("-")[2])


def take_snapshot(study: Study) -> list[Path]:
    """Copy the store to each place, check each copy, and only then let older ones go."""
    own, *second = places(study)
    with study.store() as store:
        earlier = [path for place in (own, *second) for path in snapshots_in(place, store.id)]
        number = max((int(path.name.split("-")[2]) for path in earlier), default=0) + 1
        name = f"results-{store.id[:8]}-{number:06}-{_stamp()}.sqlite"
        for place in (own, *second):
            try:
                with replacing(place / name, durable=True) as draft:
                    if place == own:
                        store.query("VACUUM INTO ?", str(draft))
                    else:
                        shutil.copyfile(own / name, draft)
                    verify(draft)
                for old in snapshots_in(place, store.id)[: -study.settings.snapshots.keep]:
                    old.unlink()
                scrub(place, store)
            except (OSError, UserError) as error:
                raise UserError(f"No snapshot could be written to {place}: {error}") from error
    return [place / name for place in (own, *second)]


def verify(path: Path) -> int:
    """How many trials a copy holds; raises unless every page and reference in it is sound."""
    with opened(path) as copy:
        if copy.value("PRAGMA integrity_check") != "ok" or copy.query("PRAGMA foreign_key_check"):
            raise UserError(f"{path} is damaged; use another snapshot.")
        return int(copy.value("SELECT count(*) FROM trials"))


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    if not (path.is_file() and path.stat().st_size):
        raise UserError(f"{path} is not a snapshot; they are the .sqlite files in a study's {FOLDER} folder.")
    with closing(Store(path)) as copy:
        yield copy


def scrub(place: Path, store: Store) -> list[Path]:
    """Erase from the copies in a place whoever has withdrawn from the store. Returns those too damaged for that."""
    if not store.query("SELECT 1 FROM erased WHERE kind = 'uid'"):
        return []
    damaged = []
    for path in (*snapshots_in(place, store.id), *place.glob("replaced-*.sqlite")):
        try:
            with opened(path) as copy:
                _catch_up(copy, store)
        except UserError:
            damaged.append(path)
    return damaged


def restore(study: Study, snapshot: Path | None = None) -> Restored:
    """Put a snapshot, unasked the newest sound one, in the store's place. The store that was there is set aside."""
    path = study.folder / STORE_FILE
    with study.sole_use():
        snapshot = snapshot or _newest_sound(study)
        verify(snapshot)
        replaced = places(study)[0] / f"replaced-{_stamp()}.sqlite" if path.exists() else None
        with replacing(path, durable=True) as draft:
            shutil.copyfile(snapshot, draft)
            with opened(draft) as copy:
                for source in (path, *(each for place in places(study) for each in snapshots_in(place, copy.id))):
                    with suppress(UserError), opened(source) as other:
                        _catch_up(copy, other)
            trials = verify(draft)
            with closing(sqlite3.connect(draft)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            if replaced:
                replaced.parent.mkdir(exist_ok=True)
                shutil.copyfile(path, replaced)
            for suffix in ("-wal", "-shm"):
                if (log := path.with_name(path.name + suffix)).exists():
                    log.replace(replaced.with_name(replaced.name + suffix)) if replaced else log.unlink()
    return Restored(snapshot, trials, replaced)


def _catch_up(copy: Store, later: Store) -> None:
    if erase_withdrawn(copy, later, marks=("uid", "id", "id at site")):
        compact(copy)


def _newest_sound(study: Study) -> Path:
    own, *second = places(study)
    ours = {path.name.split("-")[1] for path in snapshots_in(own)}
    found = [path for place in (own, *second) for path in snapshots_in(place, next(iter(ours), ""))]
    if len(ours | {path.name.split("-")[1] for path in found}) > 1:
        raise UserError(f"There are snapshots of several studies in {found[0].parent}; name the one to restore.")
    for path in sorted(found, key=lambda path: path.name, reverse=True):
        with suppress(UserError):
            verify(path)
            return path
    raise UserError(f"There is no sound snapshot in {' or '.join(map(str, places(study)))}; name one.")


def _stamp() -> str:
    return datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
