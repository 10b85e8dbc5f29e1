"""What an eye tracker recorded of one person: screen pixels from the top left, and seconds on the tracker's clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .resampling import Floats, Integers

Size = tuple[int, int]  # width, height

MAX_SACCADE_S = 0.15


class Samples(NamedTuple):
    """In order of time. x and y are NaN where the eyes were lost."""

    time_s: Floats
    x: Floats
    y: Floats

    def between(self, start_s: float, end_s: float) -> "Samples":
        first, last = np.searchsorted(self.time_s, (start_s, end_s))
        return Samples(*(values[first:last] for values in self))


class TimedFixations(NamedTuple):
    """In order of time, and not overlapping."""

    start_s: Floats
    end_s: Floats
    x: Floats
    y: Floats

    def between(self, start_s: float, end_s: float) -> "TimedFixations":
        """Whole, all that overlap this time."""
        first, last = np.searchsorted(self.end_s, start_s, "right"), np.searchsorted(self.start_s, end_s)
        return TimedFixations(*(values[first:last] for values in self))

    def numbered(self) -> Integers:
        """From 0. A number is skipped where a blink or a loss lay between two, so that they make no saccade."""
        return np.cumsum(np.r_[0, 1 + (self.start_s[1:] - self.end_s[:-1] > MAX_SACCADE_S)])


class Message(NamedTuple):
    time_s: float
    text: str


class Placement(NamedTuple):
    """Where a picture lay on the screen. What is None was not recorded."""

    size: tuple[float, float] | None = None
    corner: tuple[float, float] | None = None  # the top left one
    centre: tuple[float, float] | None = None
    fills_screen: bool = False


class Viewing(NamedTuple):
    """One look at one picture. `image` is empty if the file does not name it."""

    image: str
    start_s: float
    end_s: float
    placement: Placement = Placement()


@dataclass(frozen=True, kw_only=True)
class Recording:
    """It has `samples`, `fixations` or both. The fixations are those of the tracker's own software."""

    observer: str
    samples: Samples | None = None
    fixations: TimedFixations | None = None
    messages: Sequence[Message] = ()
    viewings: Sequence[Viewing] = ()
    screen_px: Size | None = None
    timed: bool = True  # False if the export has no running clock: order and durations hold, but times are made up
    on_screen: bool = True  # False if it has positions on the picture alone; the viewings' placements then scale them
    age: float | None = None
    age_group: str = ""


def mean_of_eyes(eyes: Sequence[Floats]) -> Floats:
    """One position from one or two arrays of samples × (x, y), in which a lost eye is NaN.

    Where one eye is lost the other stands in, less the usual gap between them, which would look like a saccade.
    """
    first, second = (np.where(np.isfinite(eye).all(axis=1, keepdims=True), eye, np.nan) for eye in (eyes[0], eyes[-1]))
    both = (first + second) / 2
    seen = np.isfinite(both[:, 0])
    half_gap = np.median((second - first)[seen], axis=0) / 2 if seen.any() else 0
    return np.where(seen[:, None], both, np.where(np.isfinite(first), first + half_gap, second - half_gap))
