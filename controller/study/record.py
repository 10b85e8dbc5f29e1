"""A study's results.sqlite: opening it, its locks, and the results that a local display still holds for it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from ...errors import UserError
from ..storage.copies import STORE_FILE, keep_cache_small
from ..storage.disks import is_on_network
from ..storage.results import Results
from ..storage.store import Store
from ..storage.upgrading import upgrade
from .folder import JOURNAL_FOLDER, REPORT_FILE, REPORT_FOLDER, SNAPSHOT_FOLDER, StudyFolder


def require_local_disk(study: StudyFolder) -> None:
    if is_on_network(study.folder / STORE_FILE):
        raise UserError(
            f"{study.folder} is on a network folder, where its record can be read but not safely written. Move the "
            "study to a local disk; snapshots.also_to can keep copies on the network."
        )


@contextmanager
def open_store(study: StudyFolder, *, write: bool = False, create: bool = False) -> Iterator[Store]:
    """To `write` to a record of an earlier format upgrades it first.

    The file appears with `create`, at the first session, so that a study copied before then shares nothing with its
    copy.
    """
    path, snapshots = study.folder / STORE_FILE, study.folder / SNAPSHOT_FOLDER
    study.require_in_place()
    if write := write or create:
        require_local_disk(study)
    if not (path.exists() and path.stat().st_size) and any(snapshots.glob("results-*")):
        raise UserError(
            f"{path} is missing or empty, though sessions have been run. Put it back with `flickerlab restore`, "
            f"or to start afresh, remove the {SNAPSHOT_FOLDER} folder too."
        )
    file = path if create or path.exists() else None
    with closing(Store(file, read_only=bool(file) and not write and is_on_network(path))) as store:
        if write and store.outdated:
            with controller_lock(study):  # an earlier release's controller must not go on writing
                also_to = study.path(study.settings.snapshots.also_to).glob(f"results-{store.id[:8]}-*")
                report = study.folder / REPORT_FILE, *(study.folder / REPORT_FOLDER).glob("*.*")
                upgrade(store, snapshots, [*snapshots.glob("*.sqlite*"), *also_to, *report])
        yield store


@contextmanager
def controller_lock(study: StudyFolder) -> Iterator[None]:
    """Be the study's one controller."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(study.folder / ".controller.lock", blocking=False, thread_local=False))
        except Timeout:
            raise UserError(
                f"{study.folder} has a controller running already (`run` or `serve`); stop that one first."
            ) from None
        yield


@contextmanager
def copy_lock(study: StudyFolder) -> Iterator[None]:
    """Held while a snapshot, report or export is written, which would otherwise escape a withdrawal."""
    from filelock import FileLock

    study.require_in_place()
    with ExitStack() as stack:
        if os.access(study.folder, os.W_OK):  # else nobody withdraws from here
            stack.enter_context(FileLock(study.folder / ".snapshots.lock"))
        yield


def read_results(study: StudyFolder, store: Store) -> Results:
    """With what a local display saved after its controller had died. Nothing is written."""
    held = []
    if (path := study.folder / JOURNAL_FOLDER / "journal").parent.is_dir() and os.access(path, os.R_OK):
        from ...display.agent.journal import Journal

        held = Journal(path, read_only=True).held(store.id)
    keep_cache_small(store)
    return Results.read(store, held)


def collect(study: StudyFolder, store: Store) -> None:
    """Commit what a local display saved after its controller had died, unless a display is running."""
    folder = study.folder / JOURNAL_FOLDER
    if not folder.is_dir() or store.read_only:
        return
    from filelock import FileLock, Timeout

    from ...display.agent.journal import Journal

    with suppress(Timeout, PermissionError), FileLock(folder / "lock", blocking=False):
        journal = Journal(folder / "journal")
        if store.outdated:  # only its copy in memory takes them, so the journal keeps them
            store.query("PRAGMA query_only = OFF")
        for result in journal.held(store.id):
            if store.finish_trial(result) and not store.outdated:
                journal.acknowledge(result.trial_id, store.id)
        journal.maintain(at_leisure=True)
