"""SMI's event files, from BeGaze or the IDF Event Detector: a header for each kind of event, then the events."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ....errors import UserError
from ....model.gaze.recording import Message, Recording, Size
from ....tables.numbers import Mark, parse
from ....tables.reading import squashed
from .events import Event, one_eye, viewings_of

_FIELDS = ("start", "end", "locationx", "locationy")
_SETTING = re.compile(r"([A-Za-z ]+):[\t,; ]+(.*)")
_MICROSECOND = 1e-6


def read_smi_events(path: Path, lines: Sequence[str], screen_px: Size | None) -> Recording:
    settings: dict[str, str] = {}
    fixations: dict[str, list[Event]] = defaultdict(list)
    messages: list[Message] = []
    trial_starts_s: dict[str, float] = {}
    names: list[str] = []
    separator = "\t"
    for number, line in enumerate(lines, 1):
        if not names and "locationx" in squashed(line):
            separator = max("\t,;", key=line.count)
            names = [squashed(name) for name in line.split(separator)]
        elif not names and (setting := _SETTING.match(line)):
            settings[squashed(setting[1])] = setting[2].strip("\t,; ")
        cells = [cell.strip(' "') for cell in line.split(separator)]
        kind = squashed(cells[0])
        try:
            if re.fullmatch("fixation[lrb]?", kind):
                start, end, x, y = (_number(cells[names.index(name)]) for name in _FIELDS)
                start_s = start * _MICROSECOND
                lost = x == y == 0
                fixations[kind].append((start_s, end * _MICROSECOND, *((math.nan, math.nan) if lost else (x, y))))
            elif kind == "userevent":
                start_s = _number(cells[3]) * _MICROSECOND
                text = separator.join(cells[4:]).strip(separator).removeprefix("# Message:").strip()
                messages.append(Message(start_s, text))
            else:
                continue
        except (ValueError, IndexError):
            raise UserError(
                f"{path}, line {number} is not as SMI writes it: {line[:60]!r}. Export the events again, "
                "with each fixation's start, end and location."
            ) from None
        trial_starts_s[cells[1]] = min(start_s, trial_starts_s.get(cells[1], math.inf))
    if (found := one_eye(fixations)) is None:
        raise UserError(f"{path} has no fixations. Export the events again, with fixations among them.")
    messages.sort(key=lambda message: message.time_s)
    # A picture's onset is a message of its name alone, which may hold spaces.
    named = [Message(time_s, f'"{text}"' if " " in text and ":" not in text else text) for time_s, text in messages]
    viewings = viewings_of(named, trial_starts_s.values(), found)
    stimulus = settings.get("stimulus", "")
    area = [int(side) for side in re.findall(r"[1-9]\d{1,4}", settings.get("calibrationarea", ""))]
    return Recording(
        observer=settings.get("subject") or path.stem,
        fixations=found,
        messages=messages,
        viewings=[each._replace(image=each.image or stimulus) for each in viewings],
        screen_px=(area[0], area[1]) if len(area) == 2 else screen_px,
    )


def _number(text: str) -> float:
    if (value := parse(text, Mark.COMMA if "," in text else Mark.POINT)) is None:
        raise ValueError(text)
    return value
