"""Results out, as a table with its column dictionary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from ...controller.storage.results import Results
from ...controller.study import Study
from ...controller.study.folder import PAIRS_FILE
from ...controller.study.withdrawal import Guard, without_withdrawn
from ...errors import UserError
from ...files import PRIVATE
from ...progress import Progress, silent
from ...stimuli.reading.pairs import Pair, read_pairs
from ...tables.writing import write_table
from ..tracking.missing import missing_gaze_notes
from ..tracking.writing import write_gaze_tables
from .bids import TASK, write_bids
from .trial_table import Row, cells_of, columns_for, rows_of


@dataclass(frozen=True)
class Exported:
    path: Path
    dictionary: Path
    trials: int
    participants: int
    notes: list[str]


def export(
    study: Study,
    out: Path | str,
    *,
    results: Results | None = None,
    format: str = "csv",
    stimuli: bool = True,
    gaze: bool = True,
    progress: Progress = silent,
) -> Exported:
    """Write `results`, or else the study's real trials, to a .csv, .tsv or .xlsx file or into a folder, or as BIDS.

    Only BIDS holds `stimuli`. Beside a table, any `gaze` gets files of its own.
    """
    if format.lower() not in ("csv", "bids"):
        raise UserError(f"--format {format}: choose csv or bids. For a workbook, end --out with .xlsx.")
    results = _with_present_columns(results or study.results().select(), study)
    if gaze:
        with study.store() as store:
            results = results.noting(*missing_gaze_notes(store, results))
    write = partial(_write_bids, stimuli=stimuli, progress=progress) if format.lower() == "bids" else _write_table
    return without_withdrawn(study, results, partial(write, study, Path(out), gaze=gaze))


def _write_bids(
    study: Study, out: Path, results: Results, guard: Guard, *, stimuli: bool, gaze: bool, progress: Progress
) -> Exported:
    notes = write_bids(study, out, results, _rows(results, study), guard, stimuli=stimuli, gaze=gaze, progress=progress)
    return _exported(out, out / f"{TASK}_beh.json", results.noting(*notes))


def _write_table(study: Study, out: Path, results: Results, guard: Guard, *, gaze: bool) -> Exported:
    if out.is_dir() or not out.suffix:
        out /= "trials.csv"
    if out.resolve() == (study.folder / PAIRS_FILE).resolve():
        raise UserError(f"{out} is the study's table of pairs; export to another file.")
    columns, rows = columns_for(results), _rows(results, study)
    with guard():
        write_table(out, [each.name for each in columns], cells_of(rows, columns), mode=PRIVATE)
        with study.store() as store:
            paths = write_gaze_tables(store, results, out, study.settings.tracking.on_change_deg) if gaze else []
    if paths:
        results = results.noting(f"Gaze is in {', '.join(each.name for each in paths)}.")
    dictionary = out.with_name(f"{out.stem}.columns{out.suffix}")
    write_table(dictionary, ["column", "meaning", "units"], ([each.name, each.meaning, each.units] for each in columns))
    return _exported(out, dictionary, results)


def _rows(results: Results, study: Study) -> list[Row]:
    if (rule := study.settings.analysis.screening) == "none" or not results.trials:
        return list(rows_of(results, ()))

    from threadpoolctl import threadpool_limits

    from ..statistics.screening import screened_sessions  # which loads scipy

    with threadpool_limits(1):  # the matrices are small
        return list(rows_of(results, screened_sessions(results, rule)))


def _with_present_columns(results: Results, study: Study) -> Results:
    try:
        return with_columns_of(results, read_pairs(study.folder / PAIRS_FILE))
    except UserError as error:
        note = f"Your own columns are as the sessions recorded them, because {PAIRS_FILE} cannot be read: {error}"
        return results.noting(note)


def with_columns_of(results: Results, present: Sequence[Pair]) -> Results:
    """The user's own columns as pairs.csv has them now, since pairs are often labelled after the sessions."""
    extras = {pair.name: pair.extra for pair in present}
    pairs = {
        key: msgspec.structs.replace(pair, extra={**pair.extra, **extras.get(pair.name, {})})
        for key, pair in results.pairs.items()
    }
    return replace(results, pairs=pairs)


def _exported(path: Path, dictionary: Path, results: Results) -> Exported:
    people = {trial.participant for trial in results.trials}
    return Exported(path, dictionary, len(results.trials), len(people), notes_on(results))


def notes_on(results: Results) -> list[str]:
    """What whoever opens these trials should know first."""
    sessions = [results.sessions[each] for each in {trial.session for trial in results.trials}]
    notes = list(results.left_out)
    notes += [f"These are {mode} trials, not real data." for mode in {each.mode for each in sessions} - {"real"}]
    if len(procedures := {session.procedure for session in sessions}) > 1:
        notes.append(f"The trials come from {len(procedures)} procedures; keep them apart by the `procedure` column.")
    return notes
