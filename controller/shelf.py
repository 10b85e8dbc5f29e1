"""Pairs decoded and ready to send, a few at a time."""

import threading
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..protocol.messages import Overlay, Picture
from ..stimuli.measuring import Stimulus
from ..stimuli.pictures import as_picture, read_picture

KEPT_PAIRS = 4


@dataclass(frozen=True)
class Ready:
    original: Picture
    changed: Picture
    outline: Picture
    overlay: Overlay
    region: bytes


class Shelf:
    def __init__(self) -> None:
        self._pairs: OrderedDict[str, Future[Ready]] = OrderedDict()
        self._lock = threading.Lock()
        self._workers = ThreadPoolExecutor(2, thread_name_prefix="decode")

    def fetch(self, stimulus: Stimulus) -> Future[Ready]:
        """Start decoding a pair, unless it is at hand."""
        with self._lock:
            if stimulus.fingerprint not in self._pairs:
                # The pool takes work in order, so the first picture is under way before the job that waits for it.
                original = self._workers.submit(_read, stimulus.pair.original, stimulus.original_digest)
                self._pairs[stimulus.fingerprint] = self._workers.submit(_complete, stimulus, original)
            self._pairs.move_to_end(stimulus.fingerprint)
            if len(self._pairs) > KEPT_PAIRS:
                self._pairs.popitem(last=False)
            return self._pairs[stimulus.fingerprint]

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)
        self._pairs.clear()


def _read(path: Path, digest: str) -> Picture:
    picture = as_picture(read_picture(path))
    if picture.digest != digest:
        raise UserError(f"{path} was edited after the study was checked; put it back, or start again.")
    return picture


def _complete(stimulus: Stimulus, original: Future[Picture]) -> Ready:
    changed = _read(stimulus.pair.changed, stimulus.changed_digest)
    region = stimulus.region
    ring, x, y = region.outline()
    outline = as_picture(ring)
    return Ready(original.result(), changed, outline, Overlay(digest=outline.digest, x=x, y=y), region.to_bytes())
