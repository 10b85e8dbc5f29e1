"""Writing a file so that a crash leaves either the old one or the new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE = 0o600  # for participants' data and secrets


@contextmanager
def replacing(path: Path, *, durable: bool = False, mode: int = 0o666, like: Path | None = None) -> Iterator[Path]:
    """Yield an empty draft beside `path`, with its suffix, that becomes `path` if the block ends without error.

    A file that is replaced keeps its mode, owner and group. A new one takes those of `like`, or else has `mode`.
    `durable` also makes the new file survive a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{secrets.token_hex(6)}{path.suffix}")
    pattern = next((each for each in (path, like) if each and each.is_file()), None)
    draft.touch(mode=PRIVATE if pattern else mode, exist_ok=False)
    try:
        yield draft
        if durable:
            _sync(draft, os.O_RDWR)
        if pattern:
            _copy_access(pattern, draft)
        draft.replace(path)
        if durable and os.name == "posix":  # Windows cannot open a folder
            _sync(path.parent, os.O_RDONLY)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(source: Path, target: Path) -> None:
    """As far as this account and this disk allow: only root gives a file away, and FAT has no modes."""
    if os.name != "posix" or not source.exists():
        return
    status = source.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.chown(target, owner, group)
    with suppress(OSError):
        shutil.copymode(source, target)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
