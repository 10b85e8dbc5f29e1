"""Recording gaze over real LSL, from a simulated tracker that replays people's fixations."""

import csv
import statistics
import tempfile
from itertools import groupby, islice
from pathlib import Path

from benchmarks.tools import OUTSIDE_DATA, table
from benchmarks.tracking.session import AHEAD_S, record

TITLE = "Recording gaze"
TRIALS, TIMEOUT_S = 15, 4


def scanpaths() -> list[list[list[float]]]:
    """x, y and duration of one observer's fixations on each of the first pictures, a different observer each time."""
    with next((OUTSIDE_DATA / "gaze" / "osie").glob("*.csv")).open(newline="") as file:
        viewings = groupby(csv.DictReader(file), lambda row: (row["image"], row["observer"]))
        chosen = islice((list(rows) for _, rows in viewings), 0, 16 * TRIALS, 16)
        return [[[float(row[name]) for row in rows] for name in ("x", "y", "duration_ms")] for rows in chosen]


def run() -> str:
    plan = {"screen": (1024, 768), "picture": (800, 600), "scanpaths": scanpaths()}
    settings = {"trial.timeout_s": TIMEOUT_S, "trial.solution_s": 0.5}
    with tempfile.TemporaryDirectory() as folder:
        tracked = record(Path(folder, "tracked"), settings=settings, **plan)
        plain = record(Path(folder, "plain"), settings=settings | {"tracking.record": False}, **plan)
    rows = [
        (name, f"{way['lost']:,} of {way['samples']:,}", f"{way['worst_error_ms']:.2f} ms", f"{share:.1%}")
        for name, way in (("Live", tracked["live"]), ("Joined from ASC", tracked["joined"]))
        for share in [way["recovered"] / way["fixations"]]
    ]
    return f"""\
A simulated 1 kHz tracker replays OSIE scanpaths in {TRIALS} trials at a paired station with simulated vsync. It
streams over real LSL from a network namespace whose clock is {AHEAD_S:,} s ahead, without drift, and stamps markers
into a file as they arrive.

{table(("Gaze", "Samples lost", "Worst time error", "Fixations recovered"), rows)}

By the flips' log, {tracked["mistimed"]} of {tracked["phases"]} phases had a wrong length with the tracker, and \
{plain["mistimed"]} of {plain["phases"]} without. The median marker arrived
{statistics.median(tracked["marker_delays_ms"]):.1f} ms after its flip.
"""
