"""Writing a file so that a crash leaves either the old one or the new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, *, durable: bool = False, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty draft beside `path`, with its suffix, that becomes `path` if the block ends without error.

    `durable` also makes the new file survive a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{secrets.token_hex(6)}{path.suffix}")
    draft.touch(mode=mode, exist_ok=False)
    try:
        yield draft
        if durable:
            _sync(draft, os.O_RDWR)
        draft.replace(path)
        if durable and os.name == "posix":  # Windows cannot open a folder
            _sync(path.parent, os.O_RDONLY)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
