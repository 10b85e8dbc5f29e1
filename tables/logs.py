"""Experiment programs' files that are no grid: JSON, as from jsPsych and OSWeb, and E-Prime's text log."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..errors import UserError

Record = tuple[int, dict[str, str]]  # where it stands in the file, and its cells by name

EPRIME_START = "*** Header Start ***"

_JSON_START = re.compile(r'\s*(\[\s*)*\{\s*"')
_BETWEEN_VALUES = re.compile(r"[\s,]*")
_LISTS_OF_TRIALS = ("trials", "data")  # jsPsych's DataCollection, and OSWeb's results


def records_in(path: Path, text: str) -> list[Record] | None:
    """None for text of neither kind."""
    if text.lstrip().startswith(EPRIME_START):
        return _eprime_records(text)
    if _JSON_START.match(text):
        try:
            return list(enumerate((row for value in _json_values(text) for row in _json_rows(value, {})), 1))
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path} is not whole JSON ({error}). Download or copy it again.") from None
    return None


def _json_values(text: str) -> Iterator[object]:
    """Servers such as JATOS put one participant's value after another's."""
    decoder, at = json.JSONDecoder(), 0
    while (gap := _BETWEEN_VALUES.match(text, at)) and gap.end() < len(text):
        value, at = decoder.raw_decode(text, gap.end())
        yield value


def _json_rows(value: object, shared: dict[str, str]) -> Iterator[dict[str, str]]:
    if isinstance(value, list):
        for each in value:
            yield from _json_rows(each, shared)
    elif isinstance(value, dict):
        inner = next((key for key in _LISTS_OF_TRIALS if _is_list_of_objects(value.get(key))), None)
        if "trial_type" in value:  # a trial's own lists are its cells
            inner = None
        cells = shared | {key: _json_cell(each) for key, each in value.items() if key != inner}
        yield from _json_rows(value[inner], cells) if inner else [cells]
    else:
        raise ValueError(f"{str(value)[:20]!r} stands where a trial should")


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def _json_cell(value: object) -> str:
    """As jsPsych writes it into a CSV file."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _eprime_records(text: str) -> list[Record]:
    """A row for each innermost frame, with the attributes of the frames around it, as E-DataAid lays them out.

    A frame is written when it ends, so a block follows its trials, and a run that crashed has the header alone.
    """
    header: dict[str, str] = {}
    level_names: list[str] = []
    rows: list[Record] = []
    outermost: list[int] = []  # for each row, the level of the last frame that it was given
    counts: Counter[int] = Counter()
    frame, level, start = header, 0, 0
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if line == "*** LogFrame Start ***":
            frame, start = {}, number
        elif line == "*** Header End ***":
            start = -1
        elif line == "*** LogFrame End ***":
            level_name = level_names[level - 1] if 0 < level <= len(level_names) else f"Level{level}"
            counts = Counter({each: count for each, count in counts.items() if each <= level}) + Counter([level])
            if level > 1:
                frame.setdefault(level_name, str(counts[level]))
            at = len(rows)
            while at and outermost[at - 1] > level:
                at -= 1
                outermost[at], cells = level, rows[at][1]
                cells |= {f"{key}[{level_name}]" if key in cells else key: each for key, each in frame.items()}
            if at == len(rows) and level > 1:
                rows.append((start, frame))
                outermost.append(level)
            start = -1
        elif start < 0:
            level = int(value) if name == "Level" and value.isdecimal() else level
        elif name == "LevelName":
            level_names.append(value)
        elif colon:
            frame[name] = value
    return [(number, header | cells) for number, cells in rows]
