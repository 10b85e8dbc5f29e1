"""Reading a trial table, ours or another tool's, row by row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from msgspec.structs import replace

from ...controller.storage.participants import check_age, clean_id, without_zeros
from ...controller.storage.records import CataloguedPair, FirstImage, Mode, Outcome, Venue
from ...controller.study.settings import Settings
from ...controller.study.settings_file import make_settings
from ...errors import UserError
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pairs import folded
from ...tables.reading import Row, Table, read_table
from ...words import counted

T = TypeVar("T", bound=str)

REQUIRED = ("participant", "position", "pair", "outcome", "response_time_s")
NUMBERS = ("click_x", "click_y", "distance_px", "predicted_s", "selection_probability", "spoiled_at_s")
DURATIONS = ("image_ms_shown", "blank_ms_shown")
FLAGS = ("practice", "anticipation", "abandoned")
OF_THE_SITTING = ("age", "site", "session", "mode", "venue", "excluded", "procedure", "timeout_s", "policy")
OPTIONAL = (
    *(*OF_THE_SITTING, "participant_uid", "trial", "stimulus", "first_image", "timing_ok", "timing_notes"),
    *(*NUMBERS, *DURATIONS, *FLAGS),
)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
FIRST_IMAGES: tuple[FirstImage, ...] = get_args(FirstImage)
SECONDS_IN = {"s": 1.0, "ms": 0.001}
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
MISSING = ("", "na", "n/a", "nan", "none", "null")
ERRORS_SHOWN = 10
OVERRUN = 1.05  # another tool may stamp a click a little after its timeout
OUR_ID = re.compile("[0-9a-f]{32}")
FINGERPRINT = re.compile("[0-9a-f]{64}")
PROCEDURE = re.compile(r"([\d.]+)/([\d.]+) ms, ([\d.]+) s, grey (\d+), within ([\d.]+) deg")
CORRECTION = re.compile(r"corrected to gamma ([\d.]+), ([\d.]+) cd/m2, ([\d.]+) K")


@dataclass(frozen=True)
class Reading:
    """How to read another tool's table. `columns` maps our names to theirs, and `outcomes` their words to ours."""

    columns: Mapping[str, str] = field(default_factory=dict)
    outcomes: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None  # "s" or "ms"; by default what the column's name says
    first_position: int = 1
    site: str = ""
    mode: str = "real"
    policy: str | None = None  # that ordered the trials; by default adaptive only if the table shows it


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


class ForeignTrial(NamedTuple):
    row: Row
    sitting: Sitting
    id: str  # empty unless flickerlab wrote the table
    pair: CataloguedPair
    position: int
    fields: dict[str, Any]  # the rest of its TrialRecord


def refuse(mistakes: Sequence[str]) -> None:
    """Raise the rows' errors together, if there are any, so that one run names many."""
    if mistakes:
        more = [f"And {counted(len(mistakes) - ERRORS_SHOWN, 'more row')}."] * (len(mistakes) > ERRORS_SHOWN)
        raise UserError("\n".join([*mistakes[:ERRORS_SHOWN], *more, "Nothing was imported."]))


def read_trials(
    path: Path,
    reading: Reading,
    settings: Settings,
    stimuli: Sequence[Stimulus],
    catalogue: Sequence[CataloguedPair],
    former: Sequence[CataloguedPair],
) -> list[ForeignTrial]:
    """`former` is the pairs as earlier sessions listed them, whose names and pictures a table may still have."""
    _check(reading)
    table, names = _read(path, reading.columns)
    by_content = {pair.fingerprint: pair for pair in (*former, *reversed(catalogue))}
    by_name = {folded(pair.name): by_content[pair.fingerprint] for pair in former} | _pairs_by_name(stimuli, catalogue)
    reader = _RowReader(reading, settings, names, by_name, by_content, table.rows)
    trials, mistakes = [], []
    for row in table.rows:
        try:
            trials.append(reader.read(row))
        except UserError as error:
            mistakes.append(str(error))
    refuse(mistakes)
    return trials


def _check(reading: Reading) -> None:
    if unknown := set(reading.columns) - {*REQUIRED, *OPTIONAL}:
        raise UserError(f"--column {min(unknown)}=…: put our name first, such as {', '.join(REQUIRED)} or age.")
    if wrong := {word.casefold() for word in reading.outcomes.values()} - set(OUTCOMES):
        raise UserError(f"--outcome …={min(wrong)}: put ours second, one of {', '.join(OUTCOMES)}.")
    if reading.time_unit not in (None, *SECONDS_IN):
        raise UserError(f"--time-unit {reading.time_unit}: choose s or ms.")
    if reading.mode.casefold() not in get_args(Mode):
        raise UserError(f"--mode {reading.mode}: choose from {', '.join(get_args(Mode))}.")


def _read(path: Path, columns: Mapping[str, str]) -> tuple[Table, dict[str, str]]:
    """The table, and its name for each of our columns that it has."""
    taken = {theirs.casefold() for theirs in columns.values()}  # a column given another meaning loses its own
    names = {ours: ours for ours in (*REQUIRED, *OPTIONAL) if ours in REQUIRED or ours not in taken} | dict(columns)
    required = list(dict.fromkeys(names[ours] for ours in (*REQUIRED, *columns)))
    try:
        table = read_table(path, required=required, optional=list(names.values()))
    except UserError as error:
        hint = " Or say which of its columns that is, as in --column participant=subject."
        raise UserError(f"{error}{hint * ('no column called' in str(error))}") from None
    if not table.rows:
        raise UserError(f"{path} has no trials below its column names.")
    return table, {ours: theirs for ours, theirs in names.items() if theirs in (*table.columns, *required)}


def _pairs_by_name(stimuli: Sequence[Stimulus], catalogue: Sequence[CataloguedPair]) -> dict[str, CataloguedPair]:
    """Also by a picture's file name, and by a number that a spreadsheet took the zeros from, where only one fits."""
    fitting: dict[str, list[CataloguedPair]] = {}
    for stimulus, pair in zip(stimuli, catalogue, strict=True):
        files = (stimulus.pair.original, stimulus.pair.changed)
        others = {without_zeros(pair.name), *(each.name for each in files), *(each.stem for each in files)}
        for name in set(map(folded, others)):
            fitting.setdefault(name, []).append(pair)
    loose = {name: pairs[0] for name, pairs in fitting.items() if len(pairs) == 1}
    return loose | {folded(pair.name): pair for pair in catalogue}


def _one_of(row: Row, name: str, cell: str, possible: Iterable[T], hint: str = "") -> T:
    word = cell.casefold()
    for each in possible:
        if each == word:
            return each
    raise row.error(f"{name} is {cell[:60]!r}, but must be one of {', '.join(possible)}.{hint}")


class _RowReader:
    def __init__(
        self,
        reading: Reading,
        settings: Settings,
        names: Mapping[str, str],
        pairs: Mapping[str, CataloguedPair],
        by_content: Mapping[str, CataloguedPair],
        rows: Sequence[Row],
    ) -> None:
        self._reading, self._names, self._pairs, self._by_content = reading, names, pairs, by_content
        self._outcomes = {theirs.casefold(): ours for theirs, ours in reading.outcomes.items()}
        in_ms = re.search(r"(?<![a-z])(ms|msec|milliseconds)\W*$", names["response_time_s"].casefold())
        self._seconds = SECONDS_IN[reading.time_unit or ("ms" if in_ms else "s")]
        self._numbers = [name for name in (*NUMBERS, *DURATIONS) if name in names]
        self._flags = [name for name in FLAGS if name in names]
        self._shared = [names[name] for name in ("participant", "participant_uid", *OF_THE_SITTING) if name in names]
        self._sittings: dict[tuple[str, ...], Sitting] = {}
        self._settings = cache(lambda venue, *stated: _as_run(settings.at(venue), *stated))
        signs = [name for name in ("selection_probability", "predicted_s") if name in names]
        self._policy = "target" if any(self._text(row, name) for name in signs for row in rows) else "fixed"

    def read(self, row: Row) -> ForeignTrial:
        shared = tuple([row[name] for name in self._shared])
        if shared not in self._sittings:
            self._sittings[shared] = self._sitting(row)
        sitting, pair, outcome = self._sittings[shared], self._pair(row), self._outcome(row)
        first_image = self._text(row, "first_image")
        fields = {
            "outcome": outcome,
            "response_time_s": self._time_s(row, outcome, sitting.settings.trial.timeout_s),
            "first_image": _one_of(row, "first_image", first_image, FIRST_IMAGES) if first_image else None,
            "timing_ok": self._flag(row, "timing_ok"),
            "timing_notes": self._text(row, "timing_notes"),
        }
        for name in self._flags:
            fields[name] = bool(self._flag(row, name))
        for name in self._numbers:
            fields[name] = row.number(self._names[name])
        trial_id = sitting.uid and self._our_id(row, "trial")
        return ForeignTrial(row, sitting, trial_id, pair, self._position(row), fields)

    def _cell(self, row: Row, name: str) -> str:
        return row[self._names[name]] if name in self._names else ""

    def _text(self, row: Row, name: str) -> str:
        """Empty where the cell says NA or the like."""
        cell = self._cell(row, name)
        return cell if cell and cell.casefold() not in MISSING else ""

    def _number(self, row: Row, name: str) -> float | None:
        return row.number(self._names[name]) if name in self._names else None

    def _flag(self, row: Row, name: str) -> bool | None:
        word = self._text(row, name)
        return TRUTH[_one_of(row, name, word, TRUTH)] if word else None

    def _our_id(self, row: Row, name: str) -> str:
        cell = self._cell(row, name)
        return cell if OUR_ID.fullmatch(cell) else ""

    def _sitting(self, row: Row) -> Sitting:
        age, timeout_s, excluded = self._number(row, "age"), self._number(row, "timeout_s"), self._text(row, "excluded")
        venue: Venue = _one_of(row, "venue", self._text(row, "venue") or "lab", get_args(Venue))
        policy = self._reading.policy or self._text(row, "policy") or self._policy
        try:
            participant = clean_id(self._cell(row, "participant"))
            check_age(age)
            settings = self._settings(venue, self._text(row, "procedure"), timeout_s, policy)
        except UserError as error:
            raise row.error(str(error)) from None
        return Sitting(
            participant=participant,
            uid=self._our_id(row, "participant_uid"),
            site=" ".join((self._cell(row, "site") or self._reading.site).split()),
            session=self._text(row, "session"),
            age=age,
            mode=_one_of(row, "mode", self._text(row, "mode") or self._reading.mode, get_args(Mode)),
            venue=venue,
            excluded=excluded if TRUTH.get(excluded.casefold(), bool(excluded)) else None,
            settings=settings,
        )

    def _outcome(self, row: Row) -> Outcome:
        word = self._cell(row, "outcome")
        hint = f" Say what it means, as in --outcome {word[:20] if word[:20].isalnum() else 'WORD'}=hit."
        return _one_of(row, "outcome", self._outcomes.get(word.casefold(), word), OUTCOMES, hint)

    def _pair(self, row: Row) -> CataloguedPair:
        cell, fingerprint = self._cell(row, "pair"), self._cell(row, "stimulus")
        name = folded(cell)
        pair = self._pairs.get(name) or self._pairs.get(last := re.split(r"[/\\]", name)[-1])
        pair = pair or self._pairs.get(without_zeros(last))
        if pair is None or pair.fingerprint != fingerprint:
            pair = self._by_content.get(fingerprint, pair)
        if pair is None:
            raise row.error(f"the study has no pair {cell[:60]!r}; use the names in its pairs.csv.")
        if fingerprint != pair.fingerprint and FINGERPRINT.fullmatch(fingerprint):
            raise row.error(
                f"{pair.name} had other pictures in this trial than it has in the study, so they do not pool."
            )
        return pair

    def _position(self, row: Row) -> int:
        position, first = row.integer(self._names["position"]), self._reading.first_position
        if position is None or position < first:
            hint = (
                "If the table counts from 0, add --first-position 0." if position == 0 else "Give each trial's place."
            )
            raise row.error(f"position is {'empty' if position is None else position}, and counts from {first}. {hint}")
        return position - first + 1

    def _time_s(self, row: Row, outcome: Outcome, timeout_s: float) -> float | None:
        if outcome == "timeout":
            self._require_whole(row, timeout_s)
        if outcome not in ("hit", "miss"):
            return None
        time = self._number(row, "response_time_s")
        if time is None or time <= 0:
            raise row.error(f"a {outcome} needs a response time above 0; a trial without a click is a timeout.")
        if (time_s := time * self._seconds) > OVERRUN * timeout_s:
            raise row.error(
                f"the response time, {time_s:g} s, is past the timeout of {timeout_s:g} s. If it is in milliseconds, "
                "add --time-unit ms; if the timeout was longer, add --set trial.timeout_s=SECONDS."
            )
        return time_s

    def _require_whole(self, row: Row, timeout_s: float) -> None:
        """A timeout counts as a search for the whole limit, so one that came sooner must not pass for it."""
        try:
            time_s = (self._number(row, "response_time_s") or 0) * self._seconds
        except UserError:  # a word in place of the time
            return
        if 0 < time_s < timeout_s / OVERRUN:
            raise row.error(
                f"a timeout came at {time_s:g} s, before the limit of {timeout_s:g} s. If that was the limit, add "
                f"--set trial.timeout_s={time_s:.3g}; if the trial was given up, call it aborted."
            )


def _as_run(settings: Settings, procedure: str, timeout_s: float | None, policy: str) -> Settings:
    """The study's settings, but for what the table says of how its trials were run."""
    of_trial: dict[str, object] = {} if timeout_s is None else {"timeout_s": timeout_s}
    if match := PROCEDURE.match(procedure):
        names = ("image_ms", "blank_ms", "timeout_s", "grey", "hit_tolerance_deg")
        of_trial |= zip(names, match.groups(), strict=True)
    stated = {f"trial.{name}": value for name, value in of_trial.items()}
    stated |= {"schedule.policy": policy if ":" in policy else policy.casefold(), "trial.allow_fast_flicker": True}
    if corrected := CORRECTION.search(procedure):
        target = ("calibration.gamma", "calibration.luminance_cd_m2", "calibration.cct_k")
        stated |= dict(zip(target, corrected.groups(), strict=True)) | {"calibration.correct": True}
    checked = make_settings({}, written=(("as run", key, value) for key, value in stated.items()))
    trial = replace(settings.trial, **{name: getattr(checked.trial, name) for name in of_trial})
    schedule = replace(settings.schedule, policy=checked.schedule.policy)
    return replace(settings, trial=trial, schedule=schedule, calibration=(checked if match else settings).calibration)
