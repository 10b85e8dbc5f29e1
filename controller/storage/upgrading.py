"""Bringing a study's record to today's format, with a way back."""

import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...errors import UserError
from ...files import replacing
from .copies import verify
from .migrations import FORMAT
from .store import Store

# What the usual umasks gave format 1's files. Any other mode was somebody's choice.
_PRIVATE_MODES = {0o644: 0o600, 0o664: 0o660}


def upgrade(store: Store, snapshots: Path, made_from_it: Iterable[Path]) -> None:
    """Keep a checked copy in the earlier format, which the earlier release can still open, and then migrate."""
    assert store.path
    if store.format == 1:
        for path in (*store.path.parent.glob(f"{store.path.name}*"), *made_from_it):
            with suppress(OSError, KeyError):
                path.chmod(_PRIVATE_MODES[stat.S_IMODE(path.stat().st_mode)])
    try:
        with replacing(snapshots / f"before-format-{FORMAT}.sqlite", durable=True, like=store.path) as draft:
            store.copy_to(draft)
            verify(draft)
    except (OSError, UserError) as error:
        raise UserError(f"{store.path} was not upgraded, since no snapshot could be made first: {error}") from error
    store.upgrade()
