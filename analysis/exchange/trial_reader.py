"""From the files of an import to each person's trials."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from ...controller.storage.participants import check_age, clean_id
from ...controller.storage.procedure import read_procedure
from ...controller.storage.records import UNKNOWN_POLICY, CataloguedPair, Cue, FirstImage, Mode, Venue
from ...controller.study.settings import Settings
from ...errors import UserError
from ...tables.reading import Row
from ...words import counted
from .as_run import ByCondition, Statement, as_run, by_condition
from .foreign_table import (
    COUNTS,
    DURATIONS,
    FLAGS,
    NUMBERS,
    OF_THE_SITTING,
    OUR_ID,
    SETTINGS,
    TIMING,
    TRUTH,
    UNKNOWN_PAIRS,
    ForeignTrial,
    Reading,
    Remarks,
    Sitting,
    refuse,
)
from .labels import Labels, drop_namesakes, repeats_pairs_table
from .layouts import Layout, open_layouts
from .pair_names import PairNames, pictures_in
from .positions import positioned
from .responses import ResponseReader, look_for_a_shorter_limit
from .trial_rows import check_rules, matches, trial_rows
from .trial_table import COLUMNS

T = TypeVar("T", bound=str)

FIRST_IMAGES: tuple[FirstImage, ...] = get_args(FirstImage)
COLUMNS_NAMED = 12
FINGERPRINT = re.compile("[0-9a-f]{64}")


class Known(NamedTuple):
    """What the names in a table may refer to."""

    pairs: PairNames
    conditions: Labels
    groups: Labels


def read_people(
    paths: Sequence[Path], reading: Reading, settings: Settings, known: Known, remarks: Remarks
) -> list[list[ForeignTrial]]:
    """Each person's trials, in order."""
    reading.check()
    pairs = known.pairs
    layouts = open_layouts(paths, reading, pairs, settings.trial.timeout_s, remarks)
    check_rules(layouts, reading)
    stated, read, mistakes = [], [], []
    assumed = cache(partial(_assumed, settings, remarks))
    for layout in layouts:
        rows = trial_rows(layout, reading, pairs, remarks)
        if not rows:
            remarks.say(f"{layout.table.path} has no trials.")
        reader = _RowReader(layout, [each.row for each in rows], reading, assumed, known, remarks)
        for each in rows:
            try:
                stated.append((layout, reader, each, reader.statement(each.row)))
            except UserError as error:
                mistakes.append(str(error))
    sessions = by_condition((statement for *_, statement in stated), settings.conditions)
    for layout, reader, each, statement in stated:
        try:
            read.append((layout, reader.read(*each, statement, sessions[statement])))
        except UserError as error:
            mistakes.append(str(error))
    refuse(mistakes)
    if not read:
        refuse(["No row is a trial of one of the study's pairs."])
    people = positioned(read, reading, remarks)
    trials = [trial for _, trial in read]
    look_for_a_shorter_limit(trials, remarks)
    if kept := list(dict.fromkeys(name for trial in trials for name in trial.fields["extra"] or ())):
        more = f" and {len(kept) - COLUMNS_NAMED} more" * (len(kept) > COLUMNS_NAMED)
        names = ", ".join(kept[:COLUMNS_NAMED]) + more
        remarks.say(f"Kept {counted(len(kept), 'column')} for the export: {names}. --drop leaves one out.")
    return people


def _assumed(
    study: Settings, remarks: Remarks, venue: Venue, procedure: str, conditions: ByCondition, policy: str
) -> Settings:
    settings = as_run(study.at(venue), procedure, conditions, policy)
    if not read_procedure(procedure):
        remarks.say(f"Took the procedure to be {settings.procedure}; --set trial.KEY=VALUE gives another.")
    if settings.schedule.policy == UNKNOWN_POLICY:
        remarks.say(
            "What ordered the trials is unknown, so the analysis allows for an adaptive order. If it was not, "
            "import again with --policy random or fixed."
        )
    return settings


def _one_of(row: Row, name: str, cell: str, possible: Iterable[T]) -> T:
    word = cell.casefold()
    for each in possible:
        if each == word:
            return each
    raise row.error(
        f"{name} is {cell[:60]!r}, but must be one of {', '.join(possible)}. If the column means something else, add "
        f"--column {name}= with nothing after it."
    )


class _RowReader:
    def __init__(
        self,
        layout: Layout,
        rows: Sequence[Row],
        reading: Reading,
        assumed: Callable[[Venue, str, ByCondition, str], Settings],
        known: Known,
        remarks: Remarks,
    ) -> None:
        self._layout, self._reading, self._assumed, self._remarks = layout, reading, assumed, remarks
        self._pairs, self._conditions, self._groups = known
        drop_namesakes(layout, rows, reading, self._pairs)
        names, self._text = layout.names, layout.text
        self._responses = ResponseReader(layout, reading, remarks)
        self._numbers = [name for name in (*NUMBERS, *DURATIONS) if name in names]
        self._flags = [name for name in FLAGS if name in names]
        self._counts = [name for name in COUNTS if name in names]
        self._shared = [names[name] for name in ("participant", "participant_uid", *OF_THE_SITTING) if name in names]
        self._stating = self._shared + [names[name] for name in ("condition", *SETTINGS) if name in names]
        self._statements: dict[tuple[str, ...], Statement] = {}
        self._sittings: dict[tuple[Hashable, ByCondition], Sitting] = {}
        signs = [name for name in ("selection_probability", "predicted_s") if name in names]
        self._policy = "target" if any(self._text(row, name) for name in signs for row in rows) else UNKNOWN_POLICY
        self._kept = self._kept_columns(rows)

    def statement(self, row: Row) -> Statement:
        layout = self._layout
        cells = tuple([row[name] for name in self._stating])
        if cells not in self._statements:
            stated = {name: self._setting(row, name) for name in SETTINGS if self._text(row, name)}
            sitting = layout.participant, *cells[: len(self._shared)]
            condition = self._conditions.of(layout, row)
            self._statements[cells] = Statement(
                sitting, self._text(row, "procedure"), condition, frozenset(stated.items())
            )
        return self._statements[cells]

    def read(self, row: Row, timed: Sequence[Row], statement: Statement, conditions: ByCondition) -> ForeignTrial:
        if (key := (statement.sitting, conditions)) not in self._sittings:
            self._sittings[key] = self._sitting(row, conditions)
        sitting, pair = self._sittings[key], self._pair(row)
        response = self._responses.read(
            row, timed, sitting.settings.trial_in(statement.condition), catch=self._flag(row, "catch")
        )
        fields: dict[str, Any] = {
            "outcome": response.outcome,
            "response_time_s": response.time_s,
            "condition": statement.condition,
            "first_image": self._first_image(row, pair),
            "timing_ok": self._flag(row, "timing_ok"),
            "timing_notes": self._text(row, "timing_notes"),
            "extra": {name: row[column] for name, column in self._kept.items() if row[column]} or None,
        }
        for name in self._flags:
            fields[name] = bool(self._flag(row, name))
        for name in self._numbers:
            fields[name] = self._layout.number(row, name)
        for name in self._counts:
            if self._text(row, name):
                fields[name] = row.integer(self._layout.names[name])
        if cue := self._text(row, "cue"):
            fields["cue"] = _one_of(row, "cue", cue, get_args(Cue))
        fields |= {"catch": response.catch, "response_phase": self._text(row, "response_phase") or None}
        trial_id = sitting.uid and self._our_id(row, "trial")
        return ForeignTrial(
            row, sitting, trial_id, pair, fields, response.as_written, self._groups.of(self._layout, row)
        )

    def _kept_columns(self, rows: Sequence[Row]) -> dict[str, str]:
        """By the names that they are stored under: all that the export would not otherwise give back as they are."""
        layout, table = self._layout, self._layout.table
        given_back = {
            column for ours, column in layout.names.items() if ours == column or ours in (*OF_THE_SITTING, *SETTINGS)
        }
        given_back.add(layout.names.get("participant", ""))
        if layout.is_export:
            given_back |= {column.name for column in COLUMNS}
        else:
            given_back -= {"trial", "stimulus", "procedure", layout.names.get("session")}
            given_back -= {"position"} if self._reading.renumber or layout.program else set()
            if any(self._text(row, "first_image").casefold() not in ("", *FIRST_IMAGES) for row in rows):
                given_back.discard("first_image")
        kept: dict[str, str] = {}
        for column in table.columns:
            name = table.written[column]
            dropped = any(matches(name, pattern) for pattern in self._reading.drop)
            if not (dropped or column in given_back or repeats_pairs_table(layout, column, rows, self._pairs)):
                kept[column if name in kept else name] = column
        return kept

    def _flag(self, row: Row, name: str) -> bool | None:
        word = self._text(row, name).removesuffix(".0")
        return TRUTH[_one_of(row, name, word, TRUTH)] if word else None

    def _setting(self, row: Row, name: str) -> object:
        return self._layout.number(row, name) if name in TIMING else self._layout.cell(row, name)

    def _our_id(self, row: Row, name: str) -> str:
        cell = self._layout.cell(row, name)
        return cell if OUR_ID.fullmatch(cell) else ""

    def _sitting(self, row: Row, conditions: ByCondition) -> Sitting:
        layout, excluded, procedure = self._layout, self._text(row, "excluded"), self._text(row, "procedure")
        age = layout.number(row, "age")
        if layout.program and not age:  # E-Prime offers 0 when it asks
            age = None
        venue: Venue = _one_of(row, "venue", self._text(row, "venue") or "lab", get_args(Venue))
        policy = self._reading.policy or self._text(row, "policy") or self._policy
        typed_id = self._text(row, "participant") if layout.program else layout.cell(row, "participant")
        try:
            participant = clean_id(typed_id or layout.participant)
            check_age(age)
            settings = self._assumed(venue, procedure, conditions, policy)
        except UserError as error:
            raise row.error(str(error)) from None
        return Sitting(
            participant=participant,
            uid=self._our_id(row, "participant_uid"),
            site=" ".join((layout.cell(row, "site") or self._reading.site).split()),
            session=self._text(row, "session"),
            age=age,
            mode=_one_of(row, "mode", self._text(row, "mode") or self._reading.mode, get_args(Mode)),
            venue=venue,
            excluded=excluded if TRUTH.get(excluded.casefold(), bool(excluded)) else None,
            settings=settings,
            source=layout.table.path.name,
        )

    def _pair(self, row: Row) -> CataloguedPair:
        cell, fingerprint = self._layout.cell(row, "pair"), self._layout.cell(row, "stimulus")
        pair = self._pairs.find(cell)
        if pair is None or pair.fingerprint != fingerprint:
            pair = self._pairs.by_content.get(fingerprint, pair)
        if pair is None:
            raise row.error(
                f"the study has no pair {cell[:60]!r}; use the names in its pairs.csv, or leave such rows out with "
                f"--skip {UNKNOWN_PAIRS}."
            )
        if fingerprint != pair.fingerprint and FINGERPRINT.fullmatch(fingerprint):
            raise row.error(
                f"{pair.name} had other pictures in this trial than it has in the study, so they do not pool."
            )
        return pair

    def _first_image(self, row: Row, pair: CataloguedPair) -> FirstImage | None:
        if not (cell := self._text(row, "first_image")):
            return None
        if cell.casefold() not in FIRST_IMAGES:
            if side := self._pairs.side(pair, cell):
                return side
            if pictures_in(cell) or self._layout.names["first_image"] == self._layout.names.get("pair"):
                self._remarks.count("Left first_image empty in {}, where it names neither picture of the pair", row)
                return None
        return _one_of(row, "first_image", cell, FIRST_IMAGES)
