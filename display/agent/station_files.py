"""The profiles and verifications that a station keeps for its monitors, so that any controller finds them."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from ...files import replacing
from ...protocol.instruments import DiskTried, Failed, FileRequest, Keep, Recall, Recalled, Replies
from ..options import config_folder

RECALLED_VERIFICATIONS = 500
TRIAL_SYNCS = 5


def answer(request: FileRequest, state_folder: Path) -> Replies:
    try:
        if isinstance(request, Keep):
            _keep(request)
        if isinstance(request, Keep | Recall):
            return _recall(request)
        return _try_disk(request.id, state_folder)
    except OSError as error:
        return Failed(id=request.id, text=f"The station cannot use {error.filename or 'its disk'}: {error.strerror}.")


def _folder(monitor: str) -> Path:
    return config_folder() / "monitors" / monitor[:16]


def _verifications(folder: Path) -> list[Path]:
    return sorted(folder.glob("verification-" + "[0-9]" * 6 + ".json"))


def _keep(request: Keep) -> None:
    folder = _folder(request.monitor)
    path = folder / "profile.json"
    if request.kind == "verification":
        # Numbered, since a wrong date must not put an old pass after a new failure.
        last = max((int(each.stem[-6:]) for each in _verifications(folder)), default=0)
        path = folder / f"verification-{last + 1:06}.json"
    if not request.document:
        path.unlink(missing_ok=True)
        return
    with replacing(path, durable=True) as draft:
        draft.write_bytes(request.document)


def _recall(request: Keep | Recall) -> Recalled:
    folder = _folder(request.monitor)
    profile = folder / "profile.json"
    return Recalled(
        id=request.id,
        profile=profile.read_bytes() if profile.exists() else b"",
        verifications=tuple(path.read_bytes() for path in _verifications(folder)[-RECALLED_VERIFICATIONS:]),
        other_profiles=sum(path != profile for path in folder.parent.glob("*/profile.json")),
    )


def _try_disk(request_id: str, folder: Path) -> DiskTried:
    slowest_s = 0.0
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(TRIAL_SYNCS):
            started_s = time.monotonic()
            file.write(bytes(8192))
            os.fsync(file.fileno())
            slowest_s = max(slowest_s, time.monotonic() - started_s)
    return DiskTried(id=request_id, free_bytes=shutil.disk_usage(folder).free, slowest_sync_s=slowest_s)
