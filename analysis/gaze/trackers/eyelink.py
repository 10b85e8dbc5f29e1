"""EyeLink's ASC files, as edf2asc writes them: with samples, events or both, of one eye or two."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ....errors import UserError
from ....model.gaze.recording import Message, Recording, Samples, Size, mean_of_eyes
from .events import Event, one_eye, viewings_of

_OFFSET = re.compile(r"(-?\d{1,5})\s+(\D.*)")  # how many milliseconds before its message the event was
_SCREEN = re.compile(r"(?:DISPLAY|GAZE)_COORDS[\s=]+" + r"[\s,]+".join([r"(-?\d+(?:\.\d*)?)"] * 4))


def read_asc(path: Path, lines: Sequence[str], screen_px: Size | None) -> Recording:
    values = array("d")  # of each sample: the time, and x and y of the first eye and of the last
    fixations: dict[str, list[Event]] = defaultdict(list)
    messages: list[Message] = []
    starts_s: list[float] = []
    second_eye = 1  # the column of its x
    recording = False  # outside a recording, lines that start with a digit belong to a calibration's report
    for number, line in enumerate(lines, 1):
        try:
            if line[:1].isdigit():
                if recording or not (starts_s or messages):
                    words = line.split(None, 6)
                    cells = words[0], words[1], words[2], words[second_eye], words[second_eye + 1]
                    values.extend([math.nan if cell == "." else float(cell) for cell in cells])
                continue
            kind, *words = line.split() or [""]
            if kind == "EFIX":
                start_ms, end_ms, duration_ms, x, y = (math.nan if word == "." else float(word) for word in words[1:6])
                if math.isfinite(start_ms + end_ms):  # the end is the last sample's time, and the duration includes it
                    fixations[words[0]].append((start_ms / 1000, max(end_ms, start_ms + duration_ms) / 1000, x, y))
            elif kind == "MSG":
                text = " ".join(words[1:])
                early_ms, text = match.groups() if (match := _OFFSET.fullmatch(text)) else (0, text)
                messages.append(Message((float(words[0]) - float(early_ms)) / 1000, text))
            elif kind in ("START", "END"):
                recording = kind == "START"
                starts_s += [float(words[0]) / 1000] * recording
                second_eye = 4 if {"LEFT", "RIGHT"} <= set(words) else 1
            elif kind in ("SAMPLES", "EVENTS") and words[:1] in (["HREF"], ["PUPIL"]):
                raise UserError(f"{path} has {words[0]} positions, not gaze on the screen. Run edf2asc with -sg -eg.")
        except (ValueError, IndexError):
            if number < len(lines):  # a last line may have been cut short
                raise UserError(
                    f"{path}, line {number} is not as EyeLink writes it: {line[:60]!r}. Convert the EDF file again."
                ) from None
    found, samples = one_eye(fixations), _samples(np.array(values).reshape(-1, 5))
    if found is None and samples is None:
        raise UserError(f"{path} has neither fixations nor samples. Convert the EDF file again, with its events.")
    messages.sort(key=lambda message: message.time_s)
    trials_s = [time_s for time_s, text in messages if "TRIALID" in text]
    if not trials_s and starts_s and any("IMGLOAD" in text and time_s < starts_s[0] for time_s, text in messages):
        trials_s = [time_s for time_s, text in messages if "IMGLOAD" in text]  # each comes before its recording
    return Recording(
        observer=path.stem,
        samples=samples,
        fixations=found,
        messages=messages,
        viewings=viewings_of(messages, trials_s or starts_s, found),
        screen_px=_screen(messages) or screen_px,
    )


def _samples(rows: np.ndarray) -> Samples | None:
    if not len(rows):
        return None
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    time_ms = rows[:, 0] + 0.5 * np.r_[False, np.diff(rows[:, 0]) == 0]  # at 2 kHz, two share each whole millisecond
    rows[:, 1:][np.abs(rows[:, 1:]) >= 1e7] = np.nan  # older converters write a lost eye as 1e8
    return Samples(time_ms / 1000, *mean_of_eyes([rows[:, 1:3], rows[:, 3:5]]).T)


def _screen(messages: Sequence[Message]) -> Size | None:
    """GAZE_COORDS, which sets the positions' scale, comes with each recording and so after DISPLAY_COORDS."""
    for _, text in reversed(messages):
        if match := _SCREEN.match(text):
            left, top, right, bottom = (round(float(each)) for each in match.groups())
            # Scripts give the last pixel, as they should, or the size. Screens' sides are even.
            width, height = (side + side % 2 for side in (right - left, bottom - top))
            return (width, height) if min(width, height) > 0 else None
    return None
