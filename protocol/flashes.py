"""How fast a timeline flashes.

Every step that looks unlike the one before counts as a change of luminance, and two changes make a flash. The limit is
on any run of three flashes, so a burst cannot hide in a slow cycle. A run follows the timeline from stage to stage as
it goes without input, and ends at the result.
"""

from collections.abc import Iterator
from itertools import chain
from math import inf

from .messages import MAX_FLASHES_PER_S, Stage, Step, Trial

_CHANGES = 2 * MAX_FLASHES_PER_S


def flash_runs(trial: Trial) -> set[tuple[float, ...]]:
    """The steps' durations in milliseconds, for each different run of three flashes."""
    runs = set()
    for stage in trial.stages:  # since input can lead to any
        views: list[list[float]] = []
        before = None
        for step, duration_ms in _steps_from(trial, stage):
            if step.fades or step.layers != before:
                views.append([])
            views[-1].append(duration_ms)
            before = step.layers
        runs |= {tuple(chain(*views[at : at + _CHANGES])) for at in range(len(views) - _CHANGES + 1)}
    return runs


def flash_rate(trial: Trial) -> float:
    """The most flashes a second; 0 if it has fewer than three."""
    return max((1000 * MAX_FLASHES_PER_S / sum(run) for run in flash_runs(trial)), default=0.0)


def _steps_from(trial: Trial, stage: Stage) -> Iterator[tuple[Step, float]]:
    timeout_ms, elapsed_ms = inf if stage.timeout_s is None else 1000 * stage.timeout_s, 0.0
    for step in stage.steps * (_CHANGES if stage.repeat else 1):
        if elapsed_ms < timeout_ms:
            yield step, (duration_ms := min(step.duration_ms or inf, timeout_ms))
            elapsed_ms += duration_ms
    if (following := trial.stage(stage.then)) and following.feedback == stage.feedback:
        yield from _steps_from(trial, following)
