"""Verified copies of the store, and putting one back."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from ..errors import UserError
from ..files import replacing
from .erasing import compact, erase, take_marks
from .store import Erased, Store
from .study import SNAPSHOT_FOLDER, STORE_FILE, Study

LOCK_FILE = ".snapshots.lock"


@dataclass(frozen=True)
class Restored:
    snapshot: Path
    trials: int
    replaced: Path | None  # where the store that was there has gone
    forgotten: int | None  # the trials that only that store has, if it can be read


def places(study: Study) -> list[Path]:
    also_to = study.settings.snapshots.also_to
    return [study.folder / SNAPSHOT_FOLDER, *([study.path(also_to)] if also_to else [])]


def snapshots_in(place: Path, store_id: str = "") -> list[Path]:
    """Oldest first. They are numbered, so that a step of the clock cannot make the newest look old."""
    return sorted(place.glob(f"results-{store_id[:8] or '*'}-{'[0-9]' * 6}-*.sqlite"), key=_number)


@contextmanager
def sole_keeper(study: Study) -> Iterator[None]:
    """Wait for a copy that is being made, which would otherwise escape a withdrawal."""
    from filelock import FileLock

    with FileLock(study.folder / LOCK_FILE):
        yield


def take_snapshot(study: Study) -> list[Path]:
    """Copy the store to each place, check each copy, and only then let older ones go.

    Copies of a study may share the second place, so only what is dropped from the study's own is dropped from there.
    """
    own, *second = places(study)
    with sole_keeper(study), study.store() as store:
        earlier = snapshots_in(own, store.id)
        name = f"results-{store.id[:8]}-{max(map(_number, earlier), default=0) + 1:06}-{_stamp()}.sqlite"
        for place in (own, *second):
            try:
                with replacing(place / name, durable=True) as draft:
                    if place == own:
                        store.query("VACUUM INTO ?", str(draft))
                    else:
                        shutil.copyfile(own / name, draft)
                    verify(draft)
                for old in earlier[::-1][study.settings.snapshots.keep - 1 :]:
                    (place / old.name).unlink(missing_ok=True)
                scrub(place, store, own=place == own)
            except (OSError, UserError) as error:
                raise UserError(f"No snapshot could be written to {place}: {error}") from error
    return [place / name for place in (own, *second)]


def snapshot_notes(study: Study) -> list[str]:
    """Take a snapshot of what is committed already, so that a failure is only a note."""
    try:
        take_snapshot(study)
    except UserError as error:
        return [str(error)]
    return []


def verify(path: Path) -> int:
    """How many trials a copy holds; raises unless every page and reference in it is sound."""
    with opened(path) as copy:
        if copy.value("PRAGMA integrity_check") != "ok" or copy.query("PRAGMA foreign_key_check"):
            raise UserError(f"{path} is damaged; use another snapshot.")
        return int(copy.value("SELECT count(*) FROM trials"))


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    """A store that is there already."""
    if not (path.is_file() and path.stat().st_size and path.suffix.lower() == ".sqlite"):
        raise UserError(
            f"{path} is not a study's {STORE_FILE}, nor a copy of one with a name that ends in .sqlite. "
            "A table of trials goes in with `flickerlab import`."
        )
    with closing(Store(path)) as copy:
        yield copy


def scrub(place: Path, store: Store, *, own: bool) -> list[Path]:
    """As `sole_keeper`, erase whoever has withdrawn from the copies in a place. Returns those where that failed."""
    drafts = list(place.glob(".draft-*.sqlite*"))
    if own:  # left by a crash; elsewhere one may be another study's, under way
        for draft in drafts:
            draft.unlink()
    if not store.query("SELECT 1 FROM erased WHERE kind = 'uid' LIMIT 1"):
        return []
    failed = [] if own else drafts
    for path in place.glob("*.sqlite") if own else snapshots_in(place, store.id):
        try:
            with opened(path) as copy:
                _catch_up(copy, store)
        except UserError:
            failed.append(path)
    return failed


def restore(study: Study, snapshot: Path | str | None = None) -> Restored:
    """Put a snapshot, unasked the newest sound one, in the store's place. The store that was there is set aside."""
    path = study.folder / STORE_FILE
    with study.sole_use(), sole_keeper(study):
        snapshot = Path(snapshot or _newest_sound(study))
        verify(snapshot)
        present_id, present_trials = _contents(path)
        with replacing(path, durable=True) as draft:
            with opened(snapshot) as source:
                if present_id not in (None, source.id):
                    raise UserError(f"{snapshot} is from another study; to add its trials, use `flickerlab merge`.")
                source.query("VACUUM INTO ?", str(draft))
            with opened(draft) as copy:
                for later in (path, *(each for place in places(study) for each in snapshots_in(place, copy.id))):
                    with suppress(UserError), opened(later) as other:
                        _catch_up(copy, other)
                copy.query("PRAGMA journal_mode = WAL")
            trials = verify(draft)
            forgotten = len(present_trials - _contents(draft)[1]) if present_id else None
            replaced = _set_aside(path, places(study)[0] / f"replaced-{_stamp()}.sqlite")
    return Restored(snapshot, trials, replaced, forgotten)


def _contents(path: Path) -> tuple[str | None, set[str]]:
    """A store's id and its trials' ids, if it can be read."""
    with suppress(UserError), opened(path) as store:
        return store.id, {trial for (trial,) in store.query("SELECT id FROM trials")}
    return None, set()


def _set_aside(path: Path, aside: Path) -> Path | None:
    """Copy the store, and take its log away so that it is never applied to another."""
    for suffix in ("", "-wal") if path.exists() else ():
        if (part := Path(f"{path}{suffix}")).exists():
            with replacing(Path(f"{aside}{suffix}"), durable=True) as draft:
                shutil.copyfile(part, draft)
    for suffix in ("-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    return aside if path.exists() else None


def _catch_up(copy: Store, later: Store) -> None:
    with copy.transaction():
        gone = take_marks(copy, later, get_args(Erased))
        for person in gone:
            erase(copy, person)
    if gone:
        compact(copy)


def _newest_sound(study: Study) -> Path:
    """Of the study's own, each with its copy in the second place; without any, of those in the second place."""
    own, *second = places(study)
    listed = snapshots_in(own) or [path for place in second for path in snapshots_in(place)]
    if len({path.name.split("-")[1] for path in listed}) > 1:
        raise UserError(f"There are snapshots of several studies in {listed[0].parent}; name the one to restore.")
    for path in (place / each.name for each in reversed(listed) for place in (own, *second)):
        with suppress(UserError):
            verify(path)
            return path
    raise UserError(f"There is no sound snapshot in {' or '.join(map(str, places(study)))}; name one.")


def _number(snapshot: Path) -> int:
    return int(snapshot.name.split("-")[2])


def _stamp() -> str:
    return datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
