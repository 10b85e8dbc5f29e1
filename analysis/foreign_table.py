"""Reading a trial table, ours or another tool's, row by row."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from ..controller.participants import check_age, clean_id
from ..controller.records import CataloguedPair, FirstImage, Mode, Outcome
from ..controller.settings import Settings, Venue
from ..controller.settings_file import make_settings
from ..errors import UserError
from ..stimuli.measuring import Stimulus
from ..tables.reading import Row, read_table

T = TypeVar("T", bound=str)

REQUIRED = ("participant", "position", "pair", "outcome", "response_time_s")
NUMBERS = ("click_x", "click_y", "distance_px", "predicted_s", "selection_probability", "spoiled_at_s")
DURATIONS = ("image_ms_shown", "blank_ms_shown")
FLAGS = ("practice", "anticipation", "abandoned")
OPTIONAL = (
    *("age", "site", "session", "first_image", "timing_ok", "timing_notes", "mode", "venue", "excluded"),
    *("procedure", "policy", "stimulus", *NUMBERS, *DURATIONS, *FLAGS),
)
SECONDS_IN = {"s": 1.0, "ms": 0.001}
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
MISSING = ("", "na", "n/a", "nan", "none", "null")
ERRORS_SHOWN = 10
OVERRUN = 1.05  # another tool may stamp a click a little after its timeout
PROCEDURE = re.compile(r"([\d.]+)/([\d.]+) ms, ([\d.]+) s, grey (\d+), within ([\d.]+) deg")
CORRECTION = re.compile(r"corrected to gamma ([\d.]+), ([\d.]+) cd/m2, ([\d.]+) K")


@dataclass(frozen=True)
class Reading:
    """How to read another tool's table. `columns` maps our names to theirs, and `outcomes` their words to ours."""

    columns: Mapping[str, str] = field(default_factory=dict)
    outcomes: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None  # "s" or "ms"; unasked, what the column's name says
    first_position: int = 1
    site: str = ""
    mode: str = "real"
    policy: str | None = None  # that ordered the trials; unasked, adaptive only if the table shows it


@dataclass(frozen=True)
class ForeignTrial:
    row: Row
    participant: str
    site: str
    session: str
    age: float | None
    mode: Mode
    venue: Venue
    excluded: str | None
    settings: Settings
    pair: CataloguedPair
    fields: dict[str, Any]  # of its TrialRecord


class Mistakes:
    """Gathers rows' errors, so that one run names many."""

    def __init__(self) -> None:
        self._texts: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self._texts.append(str(error))

    def raise_any(self) -> None:
        if self._texts:
            more = [f"And {len(self._texts) - ERRORS_SHOWN} more rows."] * (len(self._texts) > ERRORS_SHOWN)
            raise UserError("\n".join([*self._texts[:ERRORS_SHOWN], *more, "Nothing was imported."]))


def read_trials(
    path: Path, reading: Reading, settings: Settings, stimuli: Sequence[Stimulus], catalogue: Sequence[CataloguedPair]
) -> list[ForeignTrial]:
    if unknown := set(reading.columns) - {*REQUIRED, *OPTIONAL}:
        raise UserError(f"--column {min(unknown)}=…: put our name first, such as {', '.join(REQUIRED)} or age.")
    if wrong := {word.casefold() for word in reading.outcomes.values()} - set(get_args(Outcome)):
        raise UserError(f"--outcome …={min(wrong)}: put ours second, one of {', '.join(get_args(Outcome))}.")
    if reading.time_unit not in (None, *SECONDS_IN):
        raise UserError(f"--time-unit {reading.time_unit}: choose s or ms.")
    names = {name: name for name in (*REQUIRED, *OPTIONAL)} | dict(reading.columns)
    # A column that has been given another meaning no longer has its own.
    taken = {theirs.casefold() for theirs in reading.columns.values()}
    known = {ours: theirs for ours, theirs in names.items() if ours in reading.columns or ours not in taken}
    required = [names[ours] for ours in (*REQUIRED, *reading.columns)]
    try:
        table = read_table(path, required=list(dict.fromkeys(required)), optional=list(known.values()))
    except UserError as error:
        hint = " Or say which of its columns that is, as in --column participant=subject."
        raise UserError(f"{error}{hint * ('no column called' in str(error))}") from None
    if not table.rows:
        raise UserError(f"{path} has no trials below its column names.")
    reader = _RowReader(reading, settings, known, _pairs_by_name(stimuli, catalogue))
    trials, mistakes = [], Mistakes()
    for row in table.rows:
        with mistakes.noted():
            trials.append(reader.read(row))
    mistakes.raise_any()
    return trials


def _pairs_by_name(stimuli: Sequence[Stimulus], catalogue: Sequence[CataloguedPair]) -> dict[str, CataloguedPair]:
    """Also by a picture's file name, and by a number that a spreadsheet took the zeros from, where only one fits."""
    fitting: dict[str, list[CataloguedPair]] = {}
    for stimulus, pair in zip(stimuli, catalogue, strict=True):
        files = (stimulus.pair.original, stimulus.pair.changed)
        others = {pair.name, *(each.name for each in files), *(each.stem for each in files)}
        for name in {each.casefold() for each in others} | ({pair.name.lstrip("0")} if pair.name.isdigit() else set()):
            fitting.setdefault(name, []).append(pair)
    loose = {name: pairs[0] for name, pairs in fitting.items() if len(pairs) == 1}
    return loose | {pair.name.casefold(): pair for pair in catalogue}


class _RowReader:
    def __init__(
        self, reading: Reading, settings: Settings, names: Mapping[str, str], pairs: Mapping[str, CataloguedPair]
    ) -> None:
        self._reading, self._names, self._pairs = reading, names, pairs
        self._outcomes = {theirs.casefold(): ours.casefold() for theirs, ours in reading.outcomes.items()}
        in_ms = re.search(r"(?<![a-z])(ms|msec|milliseconds)\W*$", names["response_time_s"].casefold())
        self._seconds = SECONDS_IN[reading.time_unit or ("ms" if in_ms else "s")]
        self._settings = cache(lambda procedure, policy, venue: _as_run(settings.at(venue), procedure, policy))

    def read(self, row: Row) -> ForeignTrial:
        def text(name: str) -> str:
            cell = row[self._names[name]] if name in self._names else ""
            return "" if name not in (*REQUIRED, "site") and cell.casefold() in MISSING else cell

        def number(name: str) -> float | None:
            return row.number(self._names[name]) if name in self._names else None

        def one_of(name: str, cell: str, possible: Sequence[T], hint: str = "") -> T:
            if found := [each for each in possible if each == cell.casefold()]:
                return found[0]
            raise row.error(f"{name} is {cell[:60]!r}, but must be one of {', '.join(possible)}.{hint}")

        def flag(name: str) -> bool | None:
            return TRUTH[one_of(name, text(name), list(TRUTH))] if text(name) else None

        age = number("age")
        try:
            participant = clean_id(text("participant"))
            check_age(age)
        except UserError as error:
            raise row.error(str(error)) from None
        pair = self._pair(row, text("pair"), text("stimulus"))
        word = text("outcome")
        hint = f" Say what it means, as in --outcome {word[:20] or 'WORD'}=hit."
        outcome: Outcome = one_of("outcome", self._outcomes.get(word.casefold(), word), get_args(Outcome), hint)
        venue: Venue = one_of("venue", text("venue") or "lab", get_args(Venue))
        numbers = {name: number(name) for name in (*NUMBERS, *DURATIONS)}
        adaptive = numbers["selection_probability"] is not None or numbers["predicted_s"] is not None
        policy = self._reading.policy or text("policy").casefold() or ("target" if adaptive else "fixed")
        try:
            settings = self._settings(text("procedure"), policy, venue)
        except UserError as error:
            raise row.error(str(error)) from None
        fields = {
            "position": self._position(row),
            "outcome": outcome,
            "response_time_s": self._time_s(row, outcome, settings.trial.timeout_s),
            "first_image": (text("first_image") and one_of("first_image", text("first_image"), get_args(FirstImage)))
            or None,
            "timing_ok": flag("timing_ok"),
            "timing_notes": text("timing_notes"),
            **{name: bool(flag(name)) for name in FLAGS},
            **numbers,
        }
        return ForeignTrial(
            row=row,
            participant=participant,
            site=text("site") or self._reading.site,
            session=text("session"),
            age=age,
            mode=one_of("mode", text("mode") or self._reading.mode, get_args(Mode)),
            venue=venue,
            excluded=text("excluded") if TRUTH.get(text("excluded").casefold(), bool(text("excluded"))) else None,
            settings=settings,
            pair=pair,
            fields=fields,
        )

    def _pair(self, row: Row, name: str, fingerprint: str) -> CataloguedPair:
        pair = self._pairs.get(name.casefold()) or self._pairs.get(re.split(r"[/\\]", name.casefold())[-1])
        if pair is None:
            raise row.error(f"the study has no pair {name[:60]!r}; use the names in its pairs.csv.")
        if re.fullmatch("[0-9a-f]{64}", fingerprint) and fingerprint != pair.fingerprint:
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
        if outcome not in ("hit", "miss"):
            return None
        time = row.number(self._names["response_time_s"])
        if time is None or time <= 0:
            raise row.error(f"a {outcome} needs a response time above 0; a trial without a click is a timeout.")
        if (time_s := time * self._seconds) > OVERRUN * timeout_s:
            raise row.error(
                f"the response time, {time_s:g} s, is past the timeout of {timeout_s:g} s. If it is in milliseconds, "
                "add --time-unit ms; if the timeout was longer, add --set trial.timeout_s=SECONDS."
            )
        return time_s


def _as_run(settings: Settings, procedure: str, policy: str) -> Settings:
    """The study's settings, but for what the table says of how its trials were run."""
    stated: dict[str, object] = {"schedule.policy": policy, "trial.allow_fast_flicker": True}
    names = ("image_ms", "blank_ms", "timeout_s", "grey", "hit_tolerance_deg")
    if match := PROCEDURE.match(procedure):
        stated |= {f"trial.{name}": value for name, value in zip(names, match.groups(), strict=True)}
    if corrected := CORRECTION.search(procedure):
        target = ("calibration.gamma", "calibration.luminance_cd_m2", "calibration.cct_k")
        stated |= dict(zip(target, corrected.groups(), strict=True)) | {"calibration.correct": True}
    checked = make_settings({}, written=(("the table", key, value) for key, value in stated.items()))
    trial = replace(settings.trial, **{name: getattr(checked.trial, name) for name in names if match})
    schedule = replace(settings.schedule, policy=checked.schedule.policy)
    return replace(settings, trial=trial, schedule=schedule, calibration=(checked if match else settings).calibration)
