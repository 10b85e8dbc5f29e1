"""One trial, from its opening blank to the end of its solution. Pure: it is handed every time.

    SEARCH --click, timeout, stop--> SAVING --saved--> SOLUTION --solution_s--> OVER

A trial stopped before its first picture goes straight to OVER, and one stopped later has no SOLUTION. While SAVING
the screen holds a blank, which is also the blank before the solution's first picture.
"""

from collections.abc import Callable
from enum import Enum, auto
from math import inf
from typing import Literal

from ...protocol.messages import Began, Click, Incident, Report, SolutionShown, Trial, TrialResult
from .flicker import Flicker, Phase, Refresh
from .inputs import Trouble

Stop = Literal["stopped", "aborted"]

CLICK_TRANSIT_S = 0.01  # a click made just before the timeout may still be on its way
DRAWING_S = 0.02


class State(Enum):
    SEARCH = auto()
    SAVING = auto()
    SOLUTION = auto()
    OVER = auto()


def unshown(trial: Trial, detail: str, now_s: float) -> TrialResult:
    return TrialResult(trial_id=trial.id, ending="unshown", detail=detail, ended_s=now_s)


class TrialRun:
    def __init__(self, trial: Trial, refresh: Refresh, report: Callable[[Report], None]) -> None:
        self.trial = trial
        self.state = State.SEARCH
        self.onset_s = inf
        self._refresh = refresh
        self._report = report
        self._flicker = Flicker(refresh, trial)
        self._deadline_s = inf
        self._incidents: list[Incident] = []
        self._troubles: dict[Trouble, float] = {}  # those that still last, and since when
        self._has_solution = False
        self._cut: set[Stop] = set()  # stops that came after the search had ended

    @property
    def next_phase(self) -> Phase:
        return self._flicker.next_phase

    @property
    def swap_s(self) -> float:
        """When to swap to the next phase; never, if this part of the trial ends first."""
        holding = self.state is State.SAVING and self._flicker.flips
        if holding or self._flicker.due_s > self._deadline_s - self._refresh.period_s / 2:
            return inf
        return self._flicker.swap_s

    @property
    def end_s(self) -> float:
        """When `tick` will end the search or the solution."""
        return self._deadline_s + (CLICK_TRANSIT_S if self.state is State.SEARCH else 0.0)

    def flipped(self, shown_s: float) -> None:
        if self.onset_s == inf and self.state is State.SEARCH and self.next_phase == "first":
            self.onset_s, self._deadline_s = shown_s, shown_s + self.trial.timeout_s
            self._report(Began(trial_id=self.trial.id, onset_s=shown_s))
        self._flicker.flipped(shown_s)

    def tick(self, now_s: float) -> None:
        if now_s >= self.end_s:
            if self.state is State.SEARCH:
                self._end_search("timeout", now_s)
            else:
                self._end_solution(now_s)

    def click(self, click: Click, now_s: float) -> None:
        """A click is judged by its own time, however late it is read."""
        if self.state is State.SEARCH and self.onset_s <= click.time_s < self._deadline_s:
            self._end_search("click", now_s, click)

    def stop(self, why: Stop, now_s: float) -> None:
        if self.state is not State.SEARCH:
            self._cut.add(why)
            if self.state is State.SOLUTION:
                self._end_solution(now_s)
        elif self.onset_s == inf:
            self.state = State.OVER
            self._report(unshown(self.trial, why, now_s))
        else:
            self._end_search(why, now_s)

    def saved(self, now_s: float) -> None:
        if self.state is not State.SAVING:
            return
        if not self._has_solution:
            self.state = State.OVER
        elif self._cut or not self.trial.solution_s:
            self._end_solution(now_s)
        else:
            self.state, self._deadline_s = State.SOLUTION, now_s + self.trial.solution_s
            self._flicker.postpone(now_s + DRAWING_S)

    def trouble(self, kind: Trouble, present: bool, time_s: float) -> None:
        """Note that something which may spoil the look has begun or ended."""
        if present:
            self._troubles.setdefault(kind, time_s)
        elif (since_s := self._troubles.pop(kind, None)) is not None and self.state is State.SEARCH:
            flips = self._flicker.flips
            if flips and time_s > flips[0].shown_s:
                since_s = max(since_s, flips[0].shown_s)
                self._incidents.append(Incident(kind=kind, time_s=since_s, duration_s=max(0.0, time_s - since_s)))

    def _end_search(self, ending: Literal["click", "timeout"] | Stop, now_s: float, click: Click | None = None) -> None:
        for kind in list(self._troubles):
            self.trouble(kind, False, now_s)
        self._report(
            TrialResult(
                trial_id=self.trial.id,
                ending=ending,
                refresh_hz=1 / self._refresh.period_s,
                image_refreshes=self._flicker.image_refreshes,
                blank_refreshes=self._flicker.blank_refreshes,
                flips=tuple(self._flicker.flips),
                click=click,
                ended_s=now_s,
                incidents=tuple(self._incidents),
            )
        )
        self.state, self._deadline_s = State.SAVING, inf
        self._has_solution = ending in ("click", "timeout")
        self._flicker = Flicker(self._refresh, self.trial)

    def _end_solution(self, now_s: float) -> None:
        flips = tuple(self._flicker.flips) if self.state is State.SOLUTION else ()
        self.state, self._deadline_s = State.OVER, inf
        self._report(SolutionShown(trial_id=self.trial.id, flips=flips, ended_s=now_s, stopped="stopped" in self._cut))
