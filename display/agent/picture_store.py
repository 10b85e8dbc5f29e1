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


def hand_over(picture: Picture, folder: Path) -> str:
    """For a controller that started the display: write the pixels where they will be read, and return the file's name.

    Encrypting, sending and copying them would take most of a short trial's processor time.
    """
    _write_whole(folder / (name := secrets.token_hex(16)), picture.pixels)
    return name


def _prefix(state_folder: Path) -> str:
    return f"flickerlab-{hashlib.sha256(bytes(state_folder.resolve())).hexdigest()[:12]}-"


class PictureStore:
    """A file lasts until all who hold it have released it. The cache of loaded pictures is one such holder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700)
        self._paths = (folder / str(number) for number in itertools.count())
        self._loaded: dict[str, Pixels] = {}
        self._holders: Counter[Pixels] = Counter()

    def load(self, picture: Picture, file: str | None = None) -> None:
        """A `file` from `hand_over` stands for the pixels."""
        pixels = self._adopt(picture, file) if file else self._write_checked(picture)
        self.forget(picture.digest)
        self._loaded[picture.digest] = pixels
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
        _write_whole(pixels.path, data)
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

    def _write_checked(self, picture: Picture) -> Pixels:
        width, height, mode = picture.width, picture.height, picture.mode
        _check_size(picture, len(picture.pixels))
        if Picture.of(picture.pixels, width=width, height=height, mode=mode).digest != picture.digest:
            raise PeerError(f"picture {picture.digest[:12]} does not match its digest")
        return self.write(picture.pixels, width, height, mode)

    def _adopt(self, picture: Picture, file: str) -> Pixels:
        """Only this account can have written it, and it has crossed no network, so it is not hashed again."""
        pixels = Pixels(next(self._paths), picture.width, picture.height, picture.mode)
        if not (handed := pixels.path.with_name(file)).is_file():
            raise PeerError(f"picture {picture.digest[:12]} has no file")
        _check_size(picture, handed.stat().st_size)
        handed.rename(pixels.path)
        self.hold(pixels)
        return pixels


def _write_whole(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def _check_size(picture: Picture, size_bytes: int) -> None:
    if size_bytes != _size_bytes(picture):
        size = f"{picture.width}×{picture.height}"
        raise PeerError(f"picture {picture.digest[:12]} does not have {size} {picture.mode} pixels")


def _size_bytes(pixels: Pixels | Picture) -> int:
    return pixels.width * pixels.height * len(pixels.mode)
