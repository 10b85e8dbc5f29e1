"""Verified copies of the store, and putting one back."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ...errors import UserError
from ...files import PRIVATE, replacing
from ...words import counted
from ..storage.copies import STORE_FILE, keep_cache_small, opened, verify
from ..storage.erasing import catch_up, take_marks
from ..storage.records import SessionRecord, TrialRecord
from ..storage.store import Store
from . import Study
from .folder import SNAPSHOT_FOLDER
from .record import controller_lock, copy_lock, require_local_disk

DRAFTS = ".draft-*.sqlite*"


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


def take_snapshot(study: Study) -> list[Path]:
    """Copy the store to each place, check each copy, and only then let older ones go.

    Copies of a study may share the second place, so only what is dropped from the study's own is dropped from there.
    """
    own, *second = places(study)
    with copy_lock(study), study.store() as store:
        keep_cache_small(store)
        _remove_drafts(own)
        earlier = snapshots_in(own, store.id)
        name = f"results-{store.id[:8]}-{max(map(_number, earlier), default=0) + 1:06}-{_stamp()}.sqlite"
        for place in (own, *second):
            try:
                with replacing(place / name, durable=True, like=store.path) as draft:
                    if place == own:
                        store.copy_to(draft)
                    else:
                        shutil.copyfile(own / name, draft)
                    verify(draft)
                for old in earlier[::-1][study.settings.snapshots.keep - 1 :]:
                    (place / old.name).unlink(missing_ok=True)
                if store.withdrawals():  # a place may have been out of reach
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


def scrub(place: Path, store: Store, *, own: bool) -> list[Path]:
    """As `copy_lock`, carry withdrawals and exclusions into a place's copies. Returns those where that failed."""
    if own:
        _remove_drafts(place)
    failed = list(place.glob(DRAFTS))  # in a second place, one may be another study's and under way
    for path in place.glob("*.sqlite") if own else snapshots_in(place, store.id):
        try:
            with opened(path) as copy:
                catch_up(copy, store)
        except UserError:
            failed.append(path)
    return failed


def restore(study: Study, snapshot: Path | str | None = None) -> Restored:
    """Put a snapshot, by default the newest sound one, in the store's place. The store that was there is set aside.

    Withdrawals, exclusions and notes that came after the snapshot are kept, as far as any copy has them.
    """
    path = study.folder / STORE_FILE
    require_local_disk(study)
    with controller_lock(study), copy_lock(study):
        snapshot = Path(snapshot or _newest_sound(study))
        verify(snapshot)
        present_id, present_trials = _contents(path)
        with replacing(path, durable=True, like=snapshot) as draft:
            with opened(snapshot) as source:
                if present_id not in (None, source.id):
                    raise UserError(f"{snapshot} is from another study; to add its trials, use `flickerlab merge`.")
                source.copy_to(draft)
            with opened(draft) as copy:
                copy.upgrade()
                # The last to be read prevails: the second place, then the study's own snapshots, then the store.
                copies = [each for place in reversed(places(study)) for each in snapshots_in(place, copy.id)]
                for later in (*copies, path):
                    with suppress(UserError), opened(later) as other:
                        catch_up(copy, other)
                        take_marks(copy, other, ["trial"])
                        _take_notes(copy, other)
                copy.query("PRAGMA journal_mode = WAL")
            trials = verify(draft)
            forgotten = len(present_trials - _contents(draft)[1]) if present_id else None
            replaced = _set_aside(path, places(study)[0] / f"replaced-{_stamp()}.sqlite")
    return Restored(snapshot, trials, replaced, forgotten)


def refuse_forgotten_looks(study: Study, store: Store, participant: str) -> None:
    """Somebody who sat after the snapshot that was restored would be shown their scenes again."""
    for path in (study.folder / SNAPSHOT_FOLDER).glob("replaced-*.sqlite"):
        lost = 0
        with suppress(UserError), opened(path) as replaced:
            if person := replaced.participant(participant):
                run = {each.id for each in replaced.select(SessionRecord, participant=person.uid) if each.station}
                looks = [each.id for session in run for each in replaced.select(TrialRecord, session=session)]
                lost = sum(not (store.trial(each) or store.is_erased("trial", each)) for each in looks)
        if lost:
            raise UserError(
                f"{participant} has {counted(lost, 'trial')} that a restore took out of the record, and would see "
                f"those scenes again. Run `flickerlab merge {study.folder} {path}` first, or if that was someone else, "
                "use another id."
            )


def _remove_drafts(place: Path) -> None:
    """Those that a crash has left."""
    for draft in place.glob(DRAFTS):
        draft.unlink()


def _take_notes(copy: Store, later: Store) -> None:
    with copy.transaction():
        copy.repeat("UPDATE sessions SET notes = ? WHERE id = ?", later.query("SELECT notes, id FROM sessions"))


def _contents(path: Path) -> tuple[str | None, set[str]]:
    """A store's id and its trials' ids, if it can be read."""
    with suppress(UserError), opened(path) as store:
        return store.id, {trial for (trial,) in store.query("SELECT id FROM trials")}
    return None, set()


def _set_aside(path: Path, aside: Path) -> Path | None:
    """Copy the store, and take its log away so that it is never applied to another."""
    for suffix in ("", "-wal") if path.exists() else ():
        if (part := Path(f"{path}{suffix}")).exists():
            with replacing(Path(f"{aside}{suffix}"), durable=True, mode=PRIVATE, like=path) as draft:
                shutil.copyfile(part, draft)
    for suffix in ("-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    return aside if path.exists() else None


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
