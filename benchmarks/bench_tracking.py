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
        (
            name,
            f"{way['lost']:,} of {way['samples']:,}",
            f"{way['median_error_ms']:.3f} ms",
            f"{way['worst_error_ms']:.3f} ms",
            f"{way['recovered']} of {way['fixations']}",
        )
        for name, way in (("live", tracked["live"]), ("joined afterwards, from an ASC file", tracked["joined"]))
    ]
    delays_ms = tracked["marker_delays_ms"]
    header = ["", "samples lost", "median time error", "worst", "fixations recovered"]
    return f"""{table(header, rows)}

Phases of a wrong length: {tracked["mistimed"]} of {tracked["phases"]} with the tracker and markers, and \
{plain["mistimed"]} of {plain["phases"]} without.
A marker reached the tracker {statistics.median(delays_ms):.1f} ms after its flip \
(median; at worst {max(delays_ms):.1f}).

A simulated 1 kHz tracker replays {TRIALS} adults' scanpaths from OSIE (Xu et al. 2014), with made-up saccades and 0.03°
of noise, in {TRIALS} trials of {TIMEOUT_S} s at a paired station with simulated vsync. It streams over real LSL from a
network namespace of its own, whose clock is {AHEAD_S:,} s ahead but does not drift. Samples are matched by value.
The ASC file stamps markers as they arrive. A fixation is recovered if one is found within 0.5° that shares half of both
their times; the simulation stretches each scanpath's first and last, so they do not count.
Phase lengths are from the flips' log.
"""
