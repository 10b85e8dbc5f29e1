"""Another tool's trials: what the user says of its files, and what is read from them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

from ...controller.paradigms.settings import TrialSettings
from ...controller.storage.records import CataloguedPair, Mode, Outcome, Venue
from ...controller.study.settings import Settings
from ...errors import UserError
from ...tables.reading import Row
from ...words import counted

REQUIRED = ("participant", "position", "pair", "outcome", "response_time_s")
NUMBERS = ("click_x", "click_y", "distance_px", "predicted_s", "selection_probability", "spoiled_at_s", "locate_time_s")
DURATIONS = ("image_ms_shown", "blank_ms_shown")
FLAGS = ("practice", "anticipation", "abandoned", "catch")
COUNTS = ("confidence", "wrong_clicks")
TIMING = ("timeout_s", "image_ms", "blank_ms")
SETTINGS = TrialSettings.__struct_fields__
OF_THE_SITTING = ("age", "site", "session", "mode", "venue", "excluded", "procedure", "policy")
# In a lab's own table these names may mean anything.
OF_AN_EXPORT = ("response_phase", *(name for name in SETTINGS if name not in (*TIMING, "confidence_keys")))
OPTIONAL = (
    *(*OF_THE_SITTING, "participant_uid", "trial", "stimulus", "first_image", "timing_ok", "timing_notes"),
    *("condition", "group", "cue", *NUMBERS, *DURATIONS, *FLAGS, *COUNTS, *TIMING, *OF_AN_EXPORT),
)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
SECONDS_IN = {"s": 1.0, "ms": 0.001}
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
UNKNOWN_PAIRS, REPEATS = "unknown-pairs", "repeats"  # what `skip` takes besides COLUMN=VALUE
ERRORS_SHOWN = 10
OUR_ID = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class Reading:
    """How to read another tool's table. `columns` maps our names to theirs, and `outcomes` their words to ours."""

    columns: Mapping[str, str] = field(default_factory=dict)  # to "", where their column of that name is not ours
    outcomes: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None  # "s" or "ms"; by default what the column's name or its values say
    first_position: int = 1
    site: str = ""
    mode: str = "real"
    policy: str | None = None  # that ordered the trials; by default unknown, unless the table shows it
    only: Sequence[str] = ()  # COLUMN=VALUE, with * for any text: the rows to take
    skip: Sequence[str] = ()  # the same for rows to leave out; or "unknown-pairs", or "repeats"
    drop: Sequence[str] = ()  # the lab's columns that are not to be stored, with * for any text
    time_from: str = ""  # COLUMN=VALUE: which of a trial's several rows holds its response time
    renumber: bool | None = None  # by default unless the table's numbers count its trials
    encoding: str | None = None

    def check(self) -> None:
        if unknown := set(self.columns) - {*REQUIRED, *OPTIONAL}:
            raise UserError(f"--column {min(unknown)}=…: put our name first, such as {', '.join(REQUIRED)} or age.")
        if wrong := {word.casefold() for word in self.outcomes.values()} - set(OUTCOMES):
            raise UserError(f"--outcome …={min(wrong)}: put ours second, one of {', '.join(OUTCOMES)}.")
        if self.time_unit not in (None, *SECONDS_IN):
            raise UserError(f"--time-unit {self.time_unit}: choose s or ms.")
        if self.mode.casefold() not in get_args(Mode):
            raise UserError(f"--mode {self.mode}: choose from {', '.join(get_args(Mode))}.")
        if wrong := {rule for rule in (*self.only, self.time_from) if rule and "=" not in rule}:
            raise UserError(f"{min(wrong)}: --only and --time-from take COLUMN=VALUE.")
        if wrong := {rule for rule in self.skip if "=" not in rule} - {UNKNOWN_PAIRS, REPEATS}:
            raise UserError(f"--skip {min(wrong)}: give COLUMN=VALUE, {UNKNOWN_PAIRS} or {REPEATS}.")


@dataclass(frozen=True, eq=False)
class Sitting:
    """What the rows of one session share."""

    participant: str
    uid: str  # empty unless flickerlab wrote the table
    site: str
    session: str
    age: float | None
    mode: Mode
    venue: Venue
    excluded: str | None
    settings: Settings
    source: str  # the file's name


class ForeignTrial(NamedTuple):
    row: Row
    sitting: Sitting
    id: str  # empty unless flickerlab wrote the table
    pair: CataloguedPair
    fields: dict[str, Any]  # the rest of its TrialRecord
    as_written: tuple[str, float | None]  # its outcome and time before a miss at the limit became a timeout
    group: str
    position: int = 0
    renumbered: bool = False  # then `position` gives only the order, and the study gives the numbers

    @property
    def person(self) -> tuple[str, str]:
        return self.sitting.participant.casefold(), self.sitting.site.casefold()


class Remarks:
    """What an import assumed and left out. Each is said once, however many rows or files it holds for."""

    def __init__(self) -> None:
        self.skipped = 0
        self._first_rows: dict[str, Row | None] = {}
        self._counts: Counter[str] = Counter()

    def say(self, text: str) -> None:
        self._first_rows.setdefault(text)

    def count(self, text: str, row: Row) -> None:
        """`{}` in the text stands for the number of such rows."""
        self._first_rows.setdefault(text, row)
        self._counts[text] += 1

    def skip(self, why: str, row: Row) -> None:
        self.skipped += 1
        self.count(f"Skipped {{}} {why}", row)

    def lines(self) -> list[str]:
        return [
            f"{text.replace('{}', counted(self._counts[text], 'row'), 1)} (first: {row.place})." if row else text
            for text, row in self._first_rows.items()
        ]


def refuse(mistakes: Sequence[str]) -> None:
    """Raise the rows' errors together, if there are any, so that one run names many."""
    if mistakes:
        more = [f"And {counted(len(mistakes) - ERRORS_SHOWN, 'more row')}."] * (len(mistakes) > ERRORS_SHOWN)
        raise UserError("\n".join([*mistakes[:ERRORS_SHOWN], *more, "Nothing was imported."]))
