"""From the files of an import to each person's trials."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from ...controller.storage.participants import check_age, clean_id
from ...controller.storage.recorded import RecordedSettings
from ...controller.storage.records import UNKNOWN_POLICY, CataloguedPair, FirstImage, Mode, Venue
from ...controller.study.settings import Settings
from ...controller.study.settings_file import make_settings
from ...errors import UserError
from ...tables.reading import Row
from ...words import counted
from .foreign_table import (
    DURATIONS,
    FLAGS,
    NUMBERS,
    OF_THE_SITTING,
    OUR_ID,
    TIMING,
    TRUTH,
    UNKNOWN_PAIRS,
    ForeignTrial,
    Reading,
    Remarks,
    Sitting,
    refuse,
)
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
PROCEDURE = re.compile(r"([\d.]+)/([\d.]+) ms, ([\d.]+) s, grey (\d+), within ([\d.]+) deg")
CORRECTION = re.compile(r"corrected to gamma ([\d.]+), ([\d.]+) cd/m2, ([\d.]+) K")


def read_people(
    paths: Sequence[Path], reading: Reading, settings: Settings, pairs: PairNames, remarks: Remarks
) -> list[list[ForeignTrial]]:
    """Each person's trials, in order."""
    reading.check()
    layouts = open_layouts(paths, reading, pairs, settings.trial.timeout_s, remarks)
    check_rules(layouts, reading)
    read, mistakes = [], []
    for layout in layouts:
        rows = trial_rows(layout, reading, pairs, remarks)
        if not rows:
            remarks.say(f"{layout.table.path} has no trials.")
        reader = _RowReader(layout, [each.row for each in rows], reading, settings, pairs, remarks)
        for each in rows:
            try:
                read.append((layout, reader.read(*each)))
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
        settings: Settings,
        pairs: PairNames,
        remarks: Remarks,
    ) -> None:
        self._layout, self._reading, self._pairs, self._remarks = layout, reading, pairs, remarks
        names, self._text = layout.names, layout.text
        self._responses = ResponseReader(layout, reading, remarks)
        self._numbers = [name for name in (*NUMBERS, *DURATIONS) if name in names]
        self._flags = [name for name in FLAGS if name in names]
        self._shared = [names[name] for name in ("participant", "participant_uid", *OF_THE_SITTING) if name in names]
        self._sittings: dict[tuple[str, ...], Sitting] = {}
        self._settings = cache(partial(self._assumed, settings))
        signs = [name for name in ("selection_probability", "predicted_s") if name in names]
        self._policy = "target" if any(self._text(row, name) for name in signs for row in rows) else UNKNOWN_POLICY
        self._kept = self._kept_columns(rows)

    def read(self, row: Row, timed: Sequence[Row]) -> ForeignTrial:
        shared = tuple([row[name] for name in self._shared])
        if shared not in self._sittings:
            self._sittings[shared] = self._sitting(row)
        sitting, pair = self._sittings[shared], self._pair(row)
        response = self._responses.read(row, timed, sitting.settings.trial.timeout_s)
        fields: dict[str, Any] = {
            "outcome": response.outcome,
            "response_time_s": response.time_s,
            "first_image": self._first_image(row, pair),
            "timing_ok": self._flag(row, "timing_ok"),
            "timing_notes": self._text(row, "timing_notes"),
            "extra": {name: row[column] for name, column in self._kept.items() if row[column]} or None,
        }
        for name in self._flags:
            fields[name] = bool(self._flag(row, name))
        for name in self._numbers:
            fields[name] = self._layout.number(row, name)
        trial_id = sitting.uid and self._our_id(row, "trial")
        return ForeignTrial(row, sitting, trial_id, pair, fields, response.as_written)

    def _kept_columns(self, rows: Sequence[Row]) -> dict[str, str]:
        """By the names that they are stored under: all that the export would not otherwise give back as they are."""
        layout, table = self._layout, self._layout.table
        given_back = {column for ours, column in layout.names.items() if ours == column or ours in OF_THE_SITTING}
        given_back.add(layout.names.get("participant", ""))
        if layout.is_export:
            given_back |= {column.name for column in COLUMNS}
        else:
            given_back -= {"trial", "stimulus", "procedure", layout.names.get("session")}
            given_back -= {"position"} if self._reading.renumber or layout.program else set()
            if any(self._text(row, "first_image").casefold() not in ("", *FIRST_IMAGES) for row in rows):
                given_back.discard("first_image")
        of_pairs = {name for pair in self._pairs.by_content.values() for name in pair.extra}

        def repeats_pairs_table(column: str) -> bool:
            name = column if column in of_pairs else column.removeprefix("pair_")
            named = ((row, self._pairs.find(layout.cell(row, "pair"))) for row in rows)
            return name in of_pairs and all(pair and row[column] == pair.extra.get(name, "") for row, pair in named)

        kept: dict[str, str] = {}
        for column in table.columns:
            name = table.written[column]
            dropped = any(matches(name, pattern) for pattern in self._reading.drop)
            if not (dropped or column in given_back or repeats_pairs_table(column)):
                kept[column if name in kept else name] = column
        return kept

    def _flag(self, row: Row, name: str) -> bool | None:
        word = self._text(row, name).removesuffix(".0")
        return TRUTH[_one_of(row, name, word, TRUTH)] if word else None

    def _our_id(self, row: Row, name: str) -> str:
        cell = self._layout.cell(row, name)
        return cell if OUR_ID.fullmatch(cell) else ""

    def _sitting(self, row: Row) -> Sitting:
        layout, excluded, procedure = self._layout, self._text(row, "excluded"), self._text(row, "procedure")
        age, timing = layout.number(row, "age"), tuple(layout.number(row, name) for name in TIMING)
        if layout.program and not age:  # E-Prime offers 0 when it asks
            age = None
        venue: Venue = _one_of(row, "venue", self._text(row, "venue") or "lab", get_args(Venue))
        policy = self._reading.policy or self._text(row, "policy") or self._policy
        typed_id = self._text(row, "participant") if layout.program else layout.cell(row, "participant")
        try:
            participant = clean_id(typed_id or layout.participant)
            check_age(age)
            settings = self._settings(venue, procedure, timing, policy)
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

    def _assumed(
        self, study: Settings, venue: Venue, procedure: str, timing: Sequence[float | None], policy: str
    ) -> Settings:
        settings = _as_run(study.at(venue), procedure, timing, policy)
        if not PROCEDURE.match(procedure):
            as_run = RecordedSettings.of(settings).procedure
            self._remarks.say(f"Took the procedure to be {as_run}; --set trial.KEY=VALUE gives another.")
        if settings.schedule.policy == UNKNOWN_POLICY:
            self._remarks.say(
                "What ordered the trials is unknown, so the analysis allows for an adaptive order. If it was not, "
                "import again with --policy random or fixed."
            )
        return settings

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


def _as_run(settings: Settings, procedure: str, timing: Sequence[float | None], policy: str) -> Settings:
    """The study's settings, but for what the table says of how its trials were run. No limit on flashes applies."""
    of_trial: dict[str, object] = {name: each for name, each in zip(TIMING, timing, strict=True) if each is not None}
    if match := PROCEDURE.match(procedure):
        names = ("image_ms", "blank_ms", "timeout_s", "grey", "hit_tolerance_deg")
        of_trial |= zip(names, match.groups(), strict=True)
    policy = policy if ":" in policy else policy.casefold()
    stated = {f"trial.{name}": value for name, value in of_trial.items()} | {"trial.allow_fast_flicker": True}
    if policy != UNKNOWN_POLICY:  # which no study can be set to
        stated["schedule.policy"] = policy
    if corrected := CORRECTION.search(procedure):
        target = ("calibration.gamma", "calibration.luminance_cd_m2", "calibration.cct_k")
        stated |= dict(zip(target, corrected.groups(), strict=True)) | {"calibration.correct": True}
    checked = make_settings({}, written=(("as run", key, value) for key, value in stated.items()))
    trial = replace(settings.trial, **{name: getattr(checked.trial, name) for name in of_trial})
    return replace(
        settings,
        trial=replace(trial, allow_fast_flicker=trial.fast),
        schedule=replace(settings.schedule, policy=policy),
        calibration=(checked if match else settings).calibration,
    )
