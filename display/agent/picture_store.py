"""Pictures as files of raw pixels, in memory where the system offers that, for the window to read."""

import contextlib
import hashlib
import itertools
import os
import secrets
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Literal

from ...protocol.messages import Picture
from ...protocol.wire import PeerError
from ..pipe_messages import Pixels

# A controller says what to forget, and keeps far less. These hold against one that does not.
MAX_PICTURES = 64
MAX_BYTES = 2**31

_SHARED_MEMORY = Path("/dev/shm")


def new_pixel_folder(state_folder: Path) -> Path:
    """A path for one life of the display that owns `state_folder`. Nothing is created."""
    roomy = os.access(_SHARED_MEMORY, os.W_OK) and shutil.disk_usage(_SHARED_MEMORY).total > 2**29  # not in containers
    return (_SHARED_MEMORY if roomy else Path(tempfile.gettempdir())) / (_prefix(state_folder) + secrets.token_hex(8))


def remove_pixel_folders(state_folder: Path) -> None:
    """Clear up after lives of this display whose two processes were both killed."""
    for folder in new_pixel_folder(state_folder).parent.glob(_prefix(state_folder) + "*"):
        shutil.rmtree(folder, ignore_errors=True)


def _prefix(state_folder: Path) -> str:
    return f"flickerlab-{hashlib.sha256(bytes(state_folder.resolve())).hexdigest()[:12]}-"


class PictureStore:
    """A file lasts until all who hold it have released it. The cache of loaded pictures is one such holder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700)
        self._paths = (folder / str(number) for number in itertools.count())
        self._loaded: dict[str, Pixels] = {}
        self._holders: Counter[Pixels] = Counter()

    def load(self, picture: Picture) -> None:
        width, height, mode = picture.width, picture.height, picture.mode
        if len(picture.pixels) != width * height * len(mode):
            raise PeerError(f"picture {picture.digest[:12]} does not have {width}×{height} {mode} pixels")
        if Picture.of(picture.pixels, width=width, height=height, mode=mode).digest != picture.digest:
            raise PeerError(f"picture {picture.digest[:12]} does not match its digest")
        self.forget(picture.digest)
        self._loaded[picture.digest] = self.write(picture.pixels, width, height, mode)
        while len(self._loaded) > MAX_PICTURES or sum(map(_size_bytes, self._loaded.values())) > MAX_BYTES:
            self.forget(next(iter(self._loaded)))

    def find(self, digest: str) -> Pixels | None:
        return self._loaded.get(digest)

    def forget(self, digest: str) -> None:
        if pixels := self._loaded.pop(digest, None):
            self.release(pixels)

    def forget_all(self) -> None:
        for digest in list(self._loaded):
            self.forget(digest)

    def write(self, data: bytes, width: int, height: int, mode: Literal["RGB", "RGBA"] = "RGB") -> Pixels:
        """A file that the caller holds."""
        pixels = Pixels(next(self._paths), width, height, mode)
        try:
            pixels.path.write_bytes(data)
        except OSError:
            pixels.path.unlink(missing_ok=True)
            raise
        self.hold(pixels)
        return pixels

    def hold(self, *files: Pixels) -> None:
        self._holders.update(files)

    def release(self, *files: Pixels) -> None:
        for pixels in files:
            self._holders[pixels] -= 1
            if not self._holders[pixels]:
                del self._holders[pixels]
                with contextlib.suppress(OSError):  # Windows keeps a file that is open; it goes with the folder
                    pixels.path.unlink()


def _size_bytes(pixels: Pixels) -> int:
    return pixels.width * pixels.height * len(pixels.mode)
