"""What the readers share: one eye's fixations out of two, and the pictures that messages name."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from ....model.gaze.recording import Message, Placement, TimedFixations, Viewing
from ....stimuli.reading.pictures import SUFFIXES

Event = tuple[float, float, float, float]  # a fixation's start, end, x and y

_ENDING = rf"(?:{'|'.join(map(re.escape, sorted(SUFFIXES)))})\b"
PICTURE_FILE = re.compile(rf"(?<![^\s\"'=,;|])[^\s\"'=,;|]+{_ENDING}", re.IGNORECASE)
_WHOLE_NAME = re.compile(rf'(?:^!V TRIAL_VAR \S+ "?|")([^"]+{_ENDING})(?:"|$)', re.IGNORECASE)
_IMGLOAD = re.compile(r"!V\s+IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(\S.*)", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d{1,6}(\.\d*)?")
_ONSET = re.compile(r"SYNCTIME|DISPLAY[ _]ON|(image|stim|stimulus)_onset", re.IGNORECASE)
_OFFSET = re.compile(r"TRIAL_RESULT|blank_screen", re.IGNORECASE)
TOGETHER_S = 0.05  # pictures named within this time are on the screen at once


def one_eye(by_eye: Mapping[str, Sequence[Event]]) -> TimedFixations | None:
    """The fixations of the eye that was tracked for longest, and the other's where that one was lost."""
    eyes = [np.unique(np.array(events, float), axis=0) for events in by_eye.values() if events]
    if not eyes:
        return None
    best, *others = sorted(eyes, key=lambda rows: -np.sum(rows[:, 1] - rows[:, 0]))
    for other in others:
        alone = np.searchsorted(best[:, 1], other[:, 0], "right") == np.searchsorted(best[:, 0], other[:, 1])
        best = np.unique(np.concatenate([best, other[alone]]), axis=0)
    start_s, end_s, x, y = best.T
    return TimedFixations(start_s, np.minimum(end_s, np.r_[start_s[1:], np.inf]), x, y)


def viewings_of(
    messages: Sequence[Message], trial_starts_s: Iterable[float], fixations: TimedFixations | None
) -> list[Viewing]:
    """The pictures that each trial's messages name. If none does, each trial is a viewing without a name.

    A picture lasts from its message, or from one that marks an onset, to the next picture, an offset or the next trial.
    """
    times_s = [message.time_s for message in messages]
    edges_s = [*(sorted(trial_starts_s) or [-math.inf]), math.inf]
    viewings = []
    for start_s, end_s in pairwise(edges_s):
        own = messages[bisect_left(times_s, start_s) : bisect_left(times_s, end_s)]
        viewings += _in_trial(own, start_s, end_s, fixations)
    return [viewing for viewing in viewings if viewing.image] or viewings


def _in_trial(
    messages: Sequence[Message], start_s: float, end_s: float, fixations: TimedFixations | None
) -> list[Viewing]:
    named = [each for message in messages if (each := _loaded(message))]
    named = named or [each for message in messages if (each := _mentioned(message))]
    named = [each for at, each in enumerate(named) if not at or each.image != named[at - 1].image]
    onsets_s, offsets_s = ([time_s for time_s, text in messages if kind.match(text)] for kind in (_ONSET, _OFFSET))
    starts_s = [each.start_s for each in named]
    if not named or starts_s[-1] - starts_s[0] < TOGETHER_S:
        # Scripts name a trial's picture before it, at its onset, or when it is over.
        during = fixations.between(start_s, end_s).start_s if fixations else np.empty(0)
        late = not named or (len(during) > 0 and starts_s[0] > np.median(during))
        onset_s = onsets_s[0] if onsets_s else start_s if late else starts_s[0]
        named = [each._replace(start_s=onset_s) for each in named or [Viewing("", 0, 0)]]
        starts_s = [onset_s]
    ends_s = sorted([*starts_s, *offsets_s])
    return [
        each._replace(end_s=ends_s[at] if at < len(ends_s) else end_s)
        for each in named
        for at in [bisect_left(ends_s, each.start_s + TOGETHER_S)]
    ]


def _loaded(message: Message) -> Viewing | None:
    """Data Viewer's `!V IMGLOAD FILL file`, and `CENTER` or `TOP_LEFT` with `file [x y [width height]]`."""
    if not (match := _IMGLOAD.match(message.text)):
        return None
    how, words = match[1].upper(), match[2].split()
    numbers: list[float] = []
    while len(words) > 1 and len(numbers) < 4 and _NUMBER.fullmatch(words[-1]):
        numbers.insert(0, float(words.pop()))
    point = (numbers[0], numbers[1]) if len(numbers) >= 2 else None
    size = (numbers[2], numbers[3]) if len(numbers) == 4 and min(numbers[2:]) > 0 else None
    placement = {
        "FILL": Placement(fills_screen=True),
        "CENTER": Placement(size, centre=point),
        "TOP_LEFT": Placement(size, corner=point or (0, 0)),
    }[how]
    return Viewing(" ".join(words).strip('"'), message.time_s, math.inf, placement)


def _mentioned(message: Message) -> Viewing | None:
    """A name may hold spaces only in quotation marks or as a trial variable, since messages put words before it."""
    whole = _WHOLE_NAME.search(message.text)
    if match := whole or PICTURE_FILE.search(message.text):
        return Viewing(match[1] if whole else match[0], message.time_s, math.inf)
    return None
