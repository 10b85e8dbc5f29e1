"""A session's progress in the terminal."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ..controller.events import Alert, ScreenShown, SessionEvent, TrialBegan, TrialEnded
from ..controller.session.session import Session
from ..controller.storage.records import TrialRecord
from ..words import counted
from .common import console

STYLES = {"hit": "green", "correct_rejection": "green", "aborted": "red", "interrupted": "red"}


@contextmanager
def watching(session: Session) -> Iterator[None]:
    """Print each trial as it ends, under a live bar. Ctrl-C stops the session in good order."""
    terminal = console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=terminal, transient=True, refresh_per_second=2, disable=not sys.stderr.isatty())
    task = bar.add_task("", total=session.plan.practice + session.plan.trials)

    def follow(event: SessionEvent) -> None:
        match event:
            case ScreenShown(screen):
                bar.update(task, description=f"On screen: {screen.title}")
            case TrialBegan(trial):
                bar.update(task, description=f"Searching {trial.pair}")
            case TrialEnded(trial):
                bar.update(task, advance=1, description="")
                line = describe_trial(trial, timing=has_refresh(session))
                terminal.print(line, style=STYLES.get(trial.outcome, "yellow"), soft_wrap=True)
            case Alert(text):
                terminal.print(text, style="bold red", soft_wrap=True)

    session.follow(follow)
    before = {each: signal.signal(each, lambda *_: session.stop()) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        with bar:
            yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def has_refresh(session: Session) -> bool:
    """A virtual screen mostly has none, and then there is no timing to judge."""
    station = session.record.station
    return not (station and station.simulated and not station.vsync_locked)


def describe_trial(trial: TrialRecord, *, timing: bool = True) -> str:
    time = "" if trial.response_time_s is None else f"{trial.response_time_s:.2f} s"
    remarks = [
        trial.condition,
        "catch" if trial.catch else f"predicted {trial.predicted_s:.1f} s" if trial.predicted_s else "",
        f"{trial.cue} cue" if trial.cue else "",
        f"confidence {trial.confidence}" if trial.confidence else "",
        counted(trial.wrong_clicks, "wrong click") if trial.wrong_clicks else "",
        "practice" * trial.practice,
        "anticipation" * trial.anticipation,
        f"timing: {trial.timing_notes}" if timing and trial.timing_notes else "",
    ]
    return f"{trial.position:3}  {trial.pair:20} {trial.outcome:17} {time:>8}  {'; '.join(filter(None, remarks))}"
