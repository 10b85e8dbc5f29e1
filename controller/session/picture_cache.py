"""Pairs decoded and ready to send, a few at a time."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ...errors import UserError
from ...model.region import Region, bounds
from ...protocol.messages import Overlay, Picture
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pictures import Pixels, as_picture, read_picture

KEPT_PAIRS = 4

Correction = Callable[[Pixels], Pixels] | None


@dataclass(frozen=True)
class Decoded:
    original: Picture
    changed: Picture
    outline: Picture
    overlay: Overlay
    region: Region
    twinned: bool = False  # `changed` was made up, and is never shown

    @classmethod
    def of(cls, original: Picture, changed: Picture, region: Region, *, twinned: bool = False) -> Self:
        ring, x, y = region.outline()
        outline = as_picture(ring)
        return cls(original, changed, outline, Overlay(digest=outline.digest, x=x, y=y), region, twinned)

    @cached_property
    def differing(self) -> tuple[int, int, int, int]:
        """The box of every pixel that differs at all."""
        one, other = (np.frombuffer(each.pixels, np.uint8) for each in (self.original, self.changed))
        rows, columns = bounds((one != other).reshape(self.original.height, -1))
        return columns.start // 3, rows.start, -(-columns.stop // 3), rows.stop


class PictureCache:
    def __init__(self) -> None:
        self._pairs: OrderedDict[tuple[str, object], Future[Decoded]] = OrderedDict()
        self._lock = threading.Lock()
        self._workers = ThreadPoolExecutor(2, thread_name_prefix="decode")

    def fetch(self, stimulus: Stimulus, show: Correction = None) -> Future[Decoded]:
        """Start decoding a pair, unless it is at hand. `show` corrects its colours for a monitor."""
        key = stimulus.fingerprint, show
        with self._lock:
            known = self._pairs.get(key)
            if known is None or (known.done() and known.exception()):  # the file may have been put back since
                # The pool takes work in order, so the first picture is under way before the job that waits for it.
                original = self._workers.submit(_read, stimulus.pair.original, stimulus.original_digest, show)
                self._pairs[key] = self._workers.submit(_complete, stimulus, original, show)
            self._pairs.move_to_end(key)
            if len(self._pairs) > KEPT_PAIRS:
                self._pairs.popitem(last=False)
            return self._pairs[key]

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)
        self._pairs.clear()


def _read(path: Path, digest: str, show: Correction) -> Picture:
    picture = as_picture(pixels := read_picture(path))
    if picture.digest != digest:
        raise UserError(f"{path} was edited after the study was checked; put it back, or start again.")
    return as_picture(show(pixels)) if show else picture


def _complete(stimulus: Stimulus, original: Future[Picture], show: Correction) -> Decoded:
    changed = _read(stimulus.pair.changed, stimulus.changed_digest, show)
    twinned = changed.digest == original.result().digest
    if twinned:  # one picture would load sooner than two, and so give the catch trial away
        pixels = np.frombuffer(changed.pixels, np.uint8).reshape(changed.height, changed.width, 3).copy()
        pixels[stimulus.region.window] ^= 1
        changed = as_picture(pixels)
    return Decoded.of(original.result(), changed, stimulus.region, twinned=twinned)
