"""A study's gaze out: beside an exported table, and in a BIDS dataset."""

import gzip
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...controller.storage.gaze import TrialGaze
from ...controller.storage.records import TrialRecord
from ...controller.storage.results import Results
from ...controller.storage.store import Store
from ...files import PRIVATE, replacing
from ...tables.writing import write_table
from .measures import GazeMeasures, measure_gaze, recorded

NAMES = ("trial", "participant", "pair", "mode")
SAMPLES_HEADER = b"trial,time_s,x,y\n"
PHYSIO = "_recording-eye1_physio"
MEASURES: Mapping[str, Callable[[GazeMeasures], object]] = {
    "tracked_share": lambda each: round(each.tracked, 4),
    "accuracy_deg": lambda each: each.accuracy_deg and round(each.accuracy_deg, 3),
    "drift_deg": lambda each: each.drift_deg and round(each.drift_deg, 3),
    "fixations": lambda each: len(each.on_change),
    "first_fixation_on_change_s": lambda each: each.first_fixation_s and round(each.first_fixation_s, 4),
    "looks_at_change": lambda each: None if each.trial.catch else each.looks,
    "looks_without_seeing": lambda each: None if each.trial.catch else each.unseeing_looks,
}


def write_gaze_tables(store: Store, results: Results, table: Path, on_change_deg: float) -> list[Path]:
    """Beside `table`. Those of an earlier export go, even if nobody with gaze is left."""
    suffix = ".csv" if table.suffix.lower() == ".xlsx" else table.suffix  # fixations outgrow a sheet
    paths = [
        table.with_name(f"{table.stem}.{name}") for name in (f"gaze{suffix}", f"fixations{suffix}", "samples.csv.gz")
    ]
    if next(recorded(store, results), None) is None:
        for path in paths if _is_our_samples(paths[2]) else ():
            path.unlink(missing_ok=True)
        return []
    with replacing(paths[2], mode=PRIVATE) as draft, draft.open("wb") as raw, _gzipped(raw) as file:
        file.write(SAMPLES_HEADER)

        def written() -> Iterator[tuple[TrialRecord, TrialGaze]]:
            for trial, gaze in recorded(store, results):
                file.write(_lines(gaze, f"{trial.id},%.6f,%.2f,%.2f\n", missing=""))
                yield trial, gaze

        measures = list(measure_gaze(store, results, written(), on_change_deg))
    rows = ([*_names(results, each), *(value(each) for value in MEASURES.values())] for each in measures)
    write_table(paths[0], [*NAMES, *MEASURES], rows, mode=PRIVATE)
    columns = [*NAMES, "fix_index", "start_s", "duration_ms", "x", "y", "on_change"]
    write_table(paths[1], columns, (row for each in measures for row in _fixations(results, each)), mode=PRIVATE)
    return paths


def _is_our_samples(path: Path) -> bool:
    """A lab may have its own `trials.fixations.csv` there."""
    try:
        with gzip.open(path) as file:
            return file.read(len(SAMPLES_HEADER)) == SAMPLES_HEADER
    except (OSError, EOFError):
        return False


def _names(results: Results, measures: GazeMeasures) -> tuple[str, ...]:
    trial = measures.trial
    return trial.id, results.participants[trial.participant].id, trial.pair, results.sessions[trial.session].mode


def _fixations(results: Results, measures: GazeMeasures) -> Iterator[list[object]]:
    start_s, end_s, x, y = measures.fixations
    numbers = np.column_stack([start_s.round(4), (1000 * (end_s - start_s)).round(1), x.round(1), y.round(1)]).tolist()
    for index, (row, on_change) in enumerate(zip(numbers, measures.on_change.tolist(), strict=True)):
        yield [*_names(results, measures), index, *row, on_change]


def write_physio(store: Store, results: Results, stems: Mapping[str, Path]) -> None:
    """A run for each trial, since BIDS takes a recording to be unbroken. `stems` start each session's file names."""
    for trial, gaze in recorded(store, results):
        if len(time_s := gaze.samples.time_s) < 2 or time_s[-1] == time_s[0]:
            continue
        stem, pair = f"{stems[trial.session]}_run-{trial.position:03}{PHYSIO}", results.pair(trial)
        steps_s = np.diff(time_s)
        period_s = float(steps_s[steps_s < 1.5 * max(np.median(steps_s), steps_s.mean())].mean())
        with Path(f"{stem}.tsv.gz").open("wb") as raw, _gzipped(raw) as file:
            file.write(_lines(gaze, "%.6f\t%.2f\t%.2f\n", missing="n/a"))
        sidecar = {
            "TaskName": "flicker",
            "PhysioType": "eyetrack",
            "RecordedEye": "cyclopean",
            "SamplingFrequency": round(1 / (period_s or float(steps_s.mean())), 2),
            "StartTime": round(float(time_s[0]) - gaze.zero_s, 6),
            "SampleCoordinateSystem": "custom",
            "SampleCoordinateSystemDescription": f"Pixels from the top left of a {pair.width} × {pair.height} picture",
            "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
            "timestamp": {"Description": "From the zero of the trial's response time", "Units": "s"},
            "x_coordinate": {"Description": "Rightwards from the picture's left edge", "Units": "pixel"},
            "y_coordinate": {"Description": "Downwards from the picture's top edge", "Units": "pixel"},
            "Trial": trial.id,
        }
        Path(f"{stem}.json").write_text(json.dumps(sidecar, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _gzipped(file: BinaryIO) -> gzip.GzipFile:
    """Without a name or a date in its header."""
    return gzip.GzipFile("", "wb", 1, file, 0)


def _lines(gaze: TrialGaze, line: str, *, missing: str) -> bytes:
    time_s, x, y = gaze.samples
    numbers = np.column_stack([time_s - gaze.zero_s, x, y]).ravel().tolist()
    return (line * len(time_s) % tuple(numbers)).replace("nan", missing).encode()
