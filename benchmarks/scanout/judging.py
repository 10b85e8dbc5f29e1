"""Compares a program's log with the checksums of the frames that were scanned out. Pure."""

from collections import Counter
from itertools import groupby
from math import floor
from typing import NamedTuple

EARLIEST, LATEST = -4, 14  # refreshes from a logged onset, within which a cycle of 19 has one onset of its kind
PICTURE_REFRESHES = 7  # a picture stays at least this long at some time, and a torn frame never does
EARLY_SLACK = 0.1  # of a refresh; a time names the latest refresh before it, however late it was read


class Run(NamedTuple):
    start: int
    length: int
    checksum: int


class Phase(NamedTuple):
    lag: int | None  # refreshes from the one that the log names to the one that showed it; None if none did
    wrong: bool | None  # its length; None for a trial's last phase, whose end is not logged
    good: bool  # its trial, by the program's own verdict


def runs_of(frames):
    numbers = [number for number, _ in frames]
    if numbers != list(range(numbers[0], numbers[-1] + 1)):
        raise ValueError("a frame has no checksum")
    groups = (list(group) for _, group in groupby(frames, lambda frame: frame[1]))
    return [Run(group[0][0], len(group), group[0][1]) for group in groups]


def judge(record):
    """Each logged phase. The blank is the frame that comes back most often, and a torn frame belongs to no phase."""
    runs = runs_of(record["frames"])
    ((blank, _),) = Counter(run.checksum for run in runs).most_common(1)
    intact = {blank} | {run.checksum for run in runs if run.length >= PICTURE_REFRESHES}
    whole = [run for run in runs if run.checksum in intact]
    (first, first_s), (last, last_s) = record["refreshes"]
    phases = []
    for trial in record["trials"]:
        for place, (is_blank, shown_s, refreshes) in enumerate(trial["flips"], 1):
            named = first + floor((shown_s - first_s) / (last_s - first_s) * (last - first) + EARLY_SLACK)
            near = (run for run in whole if EARLIEST <= run.start - named <= LATEST)
            run = next((run for run in near if (run.checksum == blank) == is_blank), None)
            wrong = None if place == len(trial["flips"]) else run is None or run.length != refreshes
            phases.append(Phase(run and run.start - named, wrong, trial["good"]))
    return phases
