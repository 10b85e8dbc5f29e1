"""The trial table: one row a trial, and what each column means."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

from ...controller.paradigms.scoring import px_per_deg
from ...controller.storage.recorded import RecordedTrialSettings
from ...controller.storage.records import CataloguedPair, ParticipantRecord, SessionRecord, TrialRecord
from ...controller.storage.results import Results
from ...tables.reading import squashed

BIDS_OWN = ("response_time", "onset", "duration", "stim_file", "HED")  # columns whose meaning BIDS fixes


class Row(NamedTuple):
    participant: ParticipantRecord
    session: SessionRecord
    trial: TrialRecord
    pair: CataloguedPair
    settings: RecordedTrialSettings  # of the trial's condition
    screened_out: bool


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    value: Callable[[Row], object]
    units: str = ""
    source: str = "session"  # the field of `Row` that decides it


def _column(path: str, meaning: str, units: str = "", *, name: str = "", digits: int | None = None) -> Column:
    """A column that is an attribute of `Row`; empty where an imported session has no station."""
    get = attrgetter(path)
    needs_station = path.startswith("session.station.")

    def value(row: Row) -> object:
        found = None if needs_station and row.session.station is None else get(row)
        if isinstance(found, float):
            found = found if digits is None else round(found, digits)
            return int(found) if found.is_integer() else found
        return found

    return Column(name or path.rpartition(".")[2], meaning, value, units, path.partition(".")[0])


def _of_the_change(column: Column) -> Column:
    """Empty for a pair whose pictures are identical, which has stand-ins for these."""
    return replace(column, value=lambda row: None if row.pair.identical else column.value(row))


def _centre(name: str, axis: int, edge: str) -> Column:
    meaning = f"The change's centre, from the picture's {edge} edge"
    return Column(name, meaning, lambda row: round(row.pair.features.centre[axis], 1), "px", "pair")


COLUMNS = (
    _column("participant.id", "The participant's id", name="participant"),
    _column("session.age", "The participant's age", "years"),
    _column("session.site", "The station's site"),
    _column("session.id", "The session's id", name="session"),
    _column("trial.position", "Place among all of this participant's trials, practice included, from 1"),
    _column("trial.pair", "The pair's name"),
    _column("trial.first_image", "The picture shown first: original or changed"),
    _column(
        "trial.outcome",
        "hit, miss or timeout; false_alarm or correct_rejection in a catch trial; aborted (stopped or skipped) or "
        "interrupted (no result came)",
    ),
    _column(
        "trial.response_time_s",
        "From the first picture's onset (the change's, where that varies) to the key or click; empty without one",
        "s",
        digits=4,
    ),
    _column("trial.click_x", "The click, from the picture's left edge", "px"),
    _column("trial.click_y", "The click, from the picture's top edge", "px"),
    _column("trial.distance_px", "From the click to the nearest changed pixel; 0 on the change", "px", digits=2),
    _column("trial.predicted_s", "The time predicted for this participant when the pair was drawn", "s", digits=3),
    _column("trial.selection_probability", "The chance that the schedule gave this pair"),
    _column("trial.timing_ok", "Swaps were locked, each phase lasted its refreshes and nothing disturbed the window"),
    _column("trial.timing_notes", "Why timing_ok is false"),
    _column("trial.spoiled_at_s", "When the window first stalled, was hidden or lost focus", "s", digits=3),
    _column("trial.practice", "A practice trial"),
    _column("trial.anticipation", "The click came before the second picture, so it cannot be a hit"),
    _column("trial.abandoned", "A timeout at a kiosk after which nobody answered"),
    _column("session.mode", "real, pilot or simulated"),
    _column("session.venue", "lab or kiosk"),
    _column("participant.excluded", "The experimenter's reason for excluding the participant; else empty"),
    Column(
        "screened_out",
        "Screening leaves the participant out of the report on this procedure; see analysis.screening",
        attrgetter("screened_out"),
    ),
    _column("trial.scene", "The scene that the pair was made from"),
    _of_the_change(
        _column("pair.features.change_magnitude", "Mean colour difference over the change, in LAB2000HL", digits=4)
    ),
    _of_the_change(
        _column("pair.features.salience_imbalance", "Share of DCT coefficients whose sign the change flips", digits=6)
    ),
    _of_the_change(_column("pair.features.area_px", "Area of the change", "px")),
    _column("trial.image_ms_shown", "Mean time that a picture really stayed up", "ms", digits=2),
    _column("trial.blank_ms_shown", "Mean time that a blank really stayed up", "ms", digits=2),
    _column("settings.timeout_s", "The time allowed", "s"),
    _column("session.procedure", "The settings that change what a time or a hit means; pool equal ones only"),
    _column("session.settings.schedule.policy", "The policy that ordered the trials; unknown if an import did not say"),
    _column("session.fit", "Hash of the difficulty model that chose the trial"),
    _column("session.station.name", "The station's name", name="station"),
    _column("session.station.refresh_hz", "The screen's refresh rate: measured if swaps were locked", "Hz", digits=3),
    _column("session.station.simulated", "The screen was a virtual one", name="virtual_screen"),
    Column(
        "px_per_deg",
        "Pixels in a degree of visual angle, at the middle of the screen",
        lambda row: row.session.station and round(px_per_deg(row.session.station), 2),
    ),
    _column("trial.started_at", "When the trial was committed, in UTC"),
    _column("trial.id", "The trial's id", name="trial"),
    _column("participant.uid", "A random id, the same wherever the participant is merged", name="participant_uid"),
    _column("trial.stimulus", "Hash of the pair's pixels and mask"),
    _column("session.group", "The participant's group"),
    _column("trial.condition", "The trial's condition"),
    _column("trial.catch", "A catch trial: nothing changed, and the columns on the change describe the pair alone"),
    _column("trial.cue", "valid if a cue was at the change, invalid if it was elsewhere; empty without one"),
    _column("trial.locate_time_s", "From the key to the click that located the change", "s", digits=4),
    _column("trial.response_phase", "What was on the screen at the response, such as original, changed or blank"),
    _column("trial.confidence", "The participant's rating, from 1 for the least sure"),
    _column("trial.wrong_clicks", "Clicks off the change that did not end the trial"),
    _column("settings.paradigm", "How the change was shown"),
    _column("settings.response", "How the participant answered"),
    _column("settings.image_ms", "How long a picture was set to stay up", "ms"),
    _column("settings.blank_ms", "How long a blank was set to stay up", "ms"),
    _of_the_change(_centre("change_x", 0, "left")),
    _of_the_change(_centre("change_y", 1, "top")),
    _of_the_change(
        _column(
            "pair.features.eccentricity", "Of the change's centre: 0 in the picture's middle, 1 in a corner", digits=4
        )
    ),
    _column("pair.features.clutter", "Share of the original picture's pixels that lie on an edge", digits=4),
    _column("pair.width", "The picture's width", "px", name="width_px"),
    _column("pair.height", "The picture's height", "px", name="height_px"),
)


def columns_for(results: Results, *more: Column) -> list[Column]:
    """The fixed columns, then other settings that conditions change, intake, pairs.csv and imported tables."""
    own = [*COLUMNS, *_settings_of_conditions(results), *more]
    columns = list(own)

    def add(name: str, prefix: str, meaning: str, value: Callable[[Row], object], source: str) -> None:
        while name.casefold() in {column.name.casefold() for column in columns}:
            name = f"{prefix}_{name}"
        columns.append(Column(name, meaning, value, source=source))

    def answer(key: str) -> Callable[[Row], object]:
        """An export that was imported has the answers among its other columns."""
        return lambda row: row.session.intake.get(key) or imported(key)(row)

    def imported(key: str) -> Callable[[Row], object]:
        return lambda row: row.trial.extra and row.trial.extra.get(key)

    def extra(key: str) -> Callable[[Row], object]:
        return lambda row: row.pair.extra.get(key)

    answers = dict.fromkeys(key for session in results.sessions.values() for key in session.intake)
    for key in answers:
        add(key, "intake", "Recorded at intake", answer(key), "trial")
    for key in dict.fromkeys(key for pair in results.pairs.values() for key in pair.extra):
        name = f"pair_{key}" if key.casefold() in RecordedTrialSettings.__struct_fields__ else key  # it never applied
        add(name, "pair", "From pairs.csv", extra(key), "pair")
    reserved = {squashed(name) for name in (*(column.name for column in own), *BIDS_OWN)}
    for key in dict.fromkeys(key for trial in results.trials for key in trial.extra or ()):
        if key not in answers:
            name = f"imported_{key}" if squashed(key) in reserved else key
            add(name, "imported", f"The column {key} of an imported table", imported(key), "trial")
    return columns


def _settings_of_conditions(results: Results) -> list[Column]:
    settings = (session.settings for session in results.sessions.values())
    changed = {name for each in settings for condition in each.conditions for name in each.changed_in(condition)}
    changed -= {"confidence_keys", *(column.name for column in COLUMNS)}
    names = (name for name in RecordedTrialSettings.__struct_fields__ if name in changed)
    return list(map(_setting, names))


def _setting(name: str) -> Column:
    column = _column(f"settings.{name}", f"The setting trial.{name} in this trial's condition, if it applies")
    return replace(column, value=lambda row: None if name in row.settings.unused else column.value(row))


def cells_of(rows: Sequence[Row], columns: Sequence[Column]) -> Iterator[tuple[object, ...]]:
    """What many rows share is worked out once for each session or pair."""

    def cells(column: Column) -> Iterator[object]:
        if column.source == "trial":
            return map(column.value, rows)
        keys, examples = shared[column.source]
        return map({key: column.value(row) for key, row in examples.items()}.__getitem__, keys)

    shared = {}
    for source in {column.source for column in columns} - {"trial"}:
        keys = list(map(id, map(attrgetter(source), rows)))
        shared[source] = keys, dict(zip(keys, rows, strict=True))
    return zip(*map(cells, columns), strict=True)


def rows_of(results: Results, screened_sessions: Container[str]) -> Iterator[Row]:
    """By participant, in the order that they enrolled, then by position."""
    order = {uid: index for index, uid in enumerate(results.participants)}
    for trial in sorted(results.trials, key=lambda trial: (order[trial.participant], trial.position)):
        person, session = results.participants[trial.participant], results.sessions[trial.session]
        yield Row(
            person, session, trial, results.pair(trial), results.settings_of(trial), session.id in screened_sessions
        )
