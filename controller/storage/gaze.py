"""A trial's gaze as the record holds it: one MessagePack map in the table `gaze`.

`time_us` (int64 steps from `zero_s`), `x` and `y` (float32, to 1/32 pixel, NaN where the eyes were lost) are
little-endian, transposed into planes of bytes, and compressed with zlib.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...errors import UserError
from ...model.gaze.recording import Samples, TimedFixations
from .store import Store

GAZE_FORMAT = 1
STEPS_PER_PX = 32  # far finer than any tracker; rounding to it halves the size


class Target(Struct, frozen=True):
    """A target of a check and where gaze lay on it, if the eyes were seen, in pixels from the middle of the screen."""

    x: float
    y: float
    gaze_x: float | None = None
    gaze_y: float | None = None


class _Stored(Struct, frozen=True, kw_only=True):
    format: int
    source: str
    zero_s: float
    end_s: float
    time_us: bytes  # steps from `zero_s` on
    x: bytes
    y: bytes
    fixations: list[tuple[float, float, float, float]]
    accuracy: tuple[Target, ...]
    drift: tuple[Target, ...]


class _Versioned(Struct):
    format: int


@dataclass(frozen=True, kw_only=True)
class TrialGaze:
    """Seconds on the flips' clock, and pixels from the picture's top left."""

    source: str  # the stream's name, or the kind of file
    zero_s: float  # the flip that response times count from
    end_s: float
    samples: Samples
    fixations: TimedFixations | None = None  # the tracker's own, from a file without samples
    accuracy: tuple[Target, ...] = ()  # the latest check
    drift: tuple[Target, ...] = ()

    def anonymous(self) -> "TrialGaze":
        """Without the tracker's name, or the station's clock, which tells who came after whom."""
        zero_s, fixations = self.zero_s, self.fixations
        return replace(
            self,
            source="",
            zero_s=0.0,
            end_s=self.end_s - zero_s,
            samples=self.samples._replace(time_s=self.samples.time_s - zero_s),
            fixations=fixations and fixations._replace(start_s=fixations[0] - zero_s, end_s=fixations[1] - zero_s),
        )

    def to_bytes(self) -> bytes:
        time_us = np.diff(np.rint((self.samples.time_s - self.zero_s) * 1e6), prepend=0).astype("<i8")
        x, y = ((np.rint(each * STEPS_PER_PX) / STEPS_PER_PX).astype("<f4") for each in self.samples[1:])
        stored = _Stored(
            format=GAZE_FORMAT,
            source=self.source,
            zero_s=self.zero_s,
            end_s=self.end_s,
            time_us=_packed(time_us),
            x=_packed(x),
            y=_packed(y),
            fixations=np.transpose(self.fixations).tolist() if self.fixations else [],
            accuracy=self.accuracy,
            drift=self.drift,
        )
        return msgspec.msgpack.encode(stored)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        try:
            if msgspec.msgpack.decode(packed, type=_Versioned).format > GAZE_FORMAT:
                raise UserError("A trial's gaze was stored by a newer flickerlab. Upgrade flickerlab.")
            stored = msgspec.msgpack.decode(packed, type=_Stored)
            time_s = stored.zero_s + np.cumsum(_unpacked(stored.time_us, "<i8")) / 1e6
            x, y = (_unpacked(each, "<f4").astype(float) for each in (stored.x, stored.y))
        except (msgspec.DecodeError, zlib.error) as error:
            remedy = "put a snapshot in place of the record with `flickerlab restore`"
            raise UserError(f"A trial's gaze is damaged ({error}); {remedy}.") from None
        return cls(
            source=stored.source,
            zero_s=stored.zero_s,
            end_s=stored.end_s,
            samples=Samples(time_s, x, y),
            fixations=TimedFixations(*np.transpose(stored.fixations)) if stored.fixations else None,
            accuracy=stored.accuracy,
            drift=stored.drift,
        )


def save_gaze(store: Store, trial: str, gaze: TrialGaze) -> None:
    """Nothing is kept of a trial that the store lacks, as after a withdrawal."""
    store.query("INSERT OR REPLACE INTO gaze SELECT id, ? FROM trials WHERE id = ?", gaze.to_bytes(), trial)


def trials_with_gaze(store: Store) -> set[str]:
    return {trial for (trial,) in store.query("SELECT trial FROM gaze")}


def read_gaze(store: Store, trial: str) -> TrialGaze | None:
    packed = store.value("SELECT recording FROM gaze WHERE trial = ?", trial)
    return TrialGaze.from_bytes(packed) if packed else None


def packed_gaze(store: Store, trials: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """One trial at a time, since a study's samples may not fit in memory."""
    for trial in trials:
        yield from store.query("SELECT trial, recording FROM gaze WHERE trial = ?", trial)


def keep_gaze(store: Store, rows: Iterable[tuple[str, bytes]]) -> int:
    """Add `packed_gaze` to the trials here that have none. Returns how many those were."""
    sql = "INSERT OR IGNORE INTO gaze SELECT id, ? FROM trials WHERE id = ? RETURNING trial"
    return sum(len(store.query(sql, packed, trial)) for trial, packed in rows)


def _packed(numbers: NDArray[Any]) -> bytes:
    """All first bytes, then all second ones and so on, since neighbours differ in few of them."""
    return zlib.compress(numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes(), 1)


def _unpacked(packed: bytes, kind: str) -> NDArray[Any]:
    planes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(np.dtype(kind).itemsize, -1)
    return np.frombuffer(planes.T.tobytes(), kind)
