"""Runs one trial's timeline. Pure: it is handed every time.

    RUNNING --last ending, stop--> SAVING --saved--> FEEDBACK --last ending, stop--> OVER

The stages before the result close with a blank, which stays until the result is saved. The feedback closes with one
too. A timeline or feedback that opens with a blank counts it from when that closing blank appeared. A trial stopped
before its first image goes straight to OVER, and one stopped later has no FEEDBACK.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ...protocol.messages import (
    Began,
    Ended,
    Flip,
    Image,
    Incident,
    LastImages,
    Layer,
    Overlay,
    Report,
    Response,
    Stage,
    Step,
    Trial,
    TrialEnding,
    TrialResult,
)
from ..pipe_messages import Happened
from .inputs import Trouble
from .pacing import Pacer, RefreshRate

Stop = Literal["stopped", "aborted"]

INPUT_TRANSIT_S = 0.01  # a response made just before the timeout may still be on its way
MAX_FLIPS = 600_000  # more would not fit in a report
BLANK = Step(phase="blank")


class TrialState(Enum):
    RUNNING = auto()
    SAVING = auto()
    FEEDBACK = auto()
    OVER = auto()


class _Position(NamedTuple):
    stage: Stage
    step: int = 0
    refresh: int = 0  # within a fade


@dataclass
class _Span:
    """When a stage took input."""

    stage: Stage
    from_s: float
    until_s: float


def unshown(trial: Trial, detail: str, now_s: float) -> TrialResult:
    return TrialResult(trial_id=trial.id, ending="unshown", detail=detail, ended_s=now_s)


def _takes_clicks(*stages: Stage) -> bool:
    return any(accept.input == "click" for stage in stages for accept in stage.accepts)


class TrialRun:
    """`blank_s` is since when this trial's blank has been on screen, if it is."""

    def __init__(
        self,
        trial: Trial,
        rate: RefreshRate,
        report: Callable[[Report], None],
        blank_s: float | None,
        announce: Callable[[Happened], None] = lambda _: None,
    ) -> None:
        self.trial = trial
        self.state = TrialState.RUNNING
        self.closing_blank: Flip | None = None  # while it is on screen
        self._rate, self._report, self._announce = rate, report, announce
        self._counts = rate.counts(trial)
        self._pacer = Pacer(rate)
        self._next: _Position | None = None  # None for the closing blank
        self._spans: list[_Span] = []
        self._deadline_s = inf  # of the stage on screen
        self._ending: TrialEnding = "timeout"  # of that stage, unless input comes
        self._images: tuple[Image, ...] = ()  # the last that appeared
        self._flips: list[Flip] = []
        self._responses: list[Response] = []
        self._incidents: list[Incident] = []
        self._troubles: dict[Trouble, float] = {}  # those that still last, and since when
        self._feedback: Stage | None = None
        self._saved_s: float | None = None
        self._cut_short = False
        self._stops: set[Stop] = set()  # that came after the result
        self._start(trial.stages[0], blank_s)

    @property
    def upcoming(self) -> Step:
        """What the next flip shows, with nothing left to work out."""
        if (at := self._next) is None:
            return BLANK
        step, layers = at.stage.steps[at.step], list[Layer]()
        for layer in step.layers:
            if isinstance(layer, Image) and layer.fade_to is not None and step.duration_ms:
                share = at.refresh / self._counts[step.duration_ms]
                opacity = (1 - share) * layer.opacity + share * layer.fade_to
                layers.append(replace(layer, opacity=opacity, fade_to=None))
            else:
                layers += self._images if isinstance(layer, LastImages) else [layer]
        return replace(step, layers=tuple(layers))

    @property
    def swap_s(self) -> float:
        return inf if self.closing_blank else self._pacer.swap_s

    @property
    def end_s(self) -> float:
        """When `tick` will end the stage, if no flip has."""
        return self._deadline_s + INPUT_TRANSIT_S

    @property
    def wants_pointer(self) -> bool:
        """It would cover a fixation mark, and distract from a picture that is answered by key."""
        stage = self._spans[-1].stage if self._spans else self.trial.stages[0]
        if stage.feedback or self.state is not TrialState.RUNNING or all(step.blank for step in stage.steps):
            return _takes_clicks(*self.trial.stages)
        return _takes_clicks(stage)

    def stage_onset_s(self, time_s: float) -> float:
        """Of the stage that was on screen at this time."""
        return max((span.from_s for span in self._spans if span.from_s <= time_s), default=inf)

    def drawn(self, now_s: float) -> None:
        self._pacer.ready(now_s)

    def flipped(self, shown_s: float) -> None:
        at, step = self._next, self.upcoming
        due_s = shown_s if self._pacer.due_s == -inf else self._pacer.due_s
        flip = Flip(phase=step.phase, due_s=due_s, shown_s=shown_s, photodiode=step.photodiode)
        if at is None:
            self._close(flip)
            return
        if images := tuple(layer for layer in step.layers if isinstance(layer, Image)):
            if not self._images and self.state is TrialState.RUNNING:
                self._report(Began(trial_id=self.trial.id, onset_s=shown_s, phase=step.phase))
            self._images = self._images or images if step.phase == "blank" else images
        if not self._spans or self._spans[-1].stage is not at.stage:
            self._enter(at.stage, shown_s)
        refreshes = self._advance(at, shown_s)
        last, flip = self._flips[-1] if self._flips else None, replace(flip, stage=at.stage.name, refreshes=refreshes)
        self._flips.append(flip)
        if last is None or (last.stage, last.phase) != (flip.stage, flip.phase):
            self._announce(Happened(self.trial.id, flip, at.stage.feedback))
        self._pacer.flipped(shown_s, refreshes, blank=not step.layers)
        if len(self._flips) >= MAX_FLIPS:
            self.stop("aborted", shown_s)

    def tick(self, now_s: float) -> None:
        if now_s >= self.end_s:
            self._leave(self._spans[-1].stage.then, self._ending, now_s)

    def respond(self, response: Response, hits: Callable[[Overlay], bool], now_s: float) -> None:
        """A response is judged by its own time, however late it is read. `hits` says whether it is on a target."""
        span = next((span for span in self._spans if span.from_s <= response.time_s < span.until_s), None)
        if span is None or self.state is not TrialState.RUNNING:
            return
        for accept in span.stage.accepts:
            if accept.input == response.input and (accept.within is None or hits(accept.within)):
                self._responses.append(replace(response, stage=span.stage.name))
                self._announce(Happened(self.trial.id, self._responses[-1]))
                if accept.ends:
                    span.until_s = response.time_s
                    ahead = self.trial.stages[self.trial.stages.index(self._spans[-1].stage) + 1 :]
                    if accept.then in (None, *(stage.name for stage in ahead)):
                        self._flips[-1] = replace(self._flips[-1], refreshes=0)
                        self._leave(accept.then, "click" if response.input == "click" else "key", now_s)
                return

    def stop(self, why: Stop, now_s: float) -> None:
        if self.state is not TrialState.RUNNING:
            self._stops.add(why)
            if self.state is TrialState.FEEDBACK:
                self._end(now_s)
        elif self._images:
            self._leave(None, why, now_s)
        else:
            self.state = TrialState.OVER
            self._report(unshown(self.trial, why, now_s))

    def saved(self, now_s: float) -> None:
        if self.state is not TrialState.SAVING:
            return
        self._saved_s = self._saved_s or now_s
        if self._cut_short:
            self.state = TrialState.OVER
        elif blank := self.closing_blank:  # or else this is called again when it is up
            if self._stops or not self._feedback or self._feedback.timeout_s == 0:
                self._flips.append(blank)
                self._end(now_s)
            else:
                self.state, self._spans = TrialState.FEEDBACK, []
                self._flips += [] if self._feedback.steps[0].blank else [blank]
                self._start(self._feedback, blank.shown_s)

    def trouble(self, kind: Trouble, present: bool, time_s: float) -> None:
        """Note that something which may spoil the look has begun or ended."""
        if present:
            self._troubles.setdefault(kind, time_s)
            return
        since_s, opened_s = self._troubles.pop(kind, None), self._flips[0].shown_s if self._flips else inf
        if since_s is not None and self.state is TrialState.RUNNING and time_s > opened_s:
            since_s = max(since_s, opened_s)
            self._incidents.append(Incident(kind=kind, time_s=since_s, duration_s=max(0.0, time_s - since_s)))

    def _start(self, stage: Stage, blank_s: float | None) -> None:
        self._next, self._pacer, self.closing_blank = _Position(stage), Pacer(self._rate), None
        if blank_s is not None and stage.steps[0].blank and stage.steps[0].duration_ms and not stage.accepts:
            self.flipped(blank_s)
            self._pacer.hold()

    def _enter(self, stage: Stage, shown_s: float) -> None:
        if self._spans:
            self._spans[-1].until_s = min(self._spans[-1].until_s, shown_s)
        from_s = self._saved_s if self._saved_s and not self._spans else shown_s
        self._deadline_s = inf if stage.timeout_s is None else from_s + stage.timeout_s
        self._spans.append(_Span(stage, shown_s, inf if self._opening_of(stage.then) else self._deadline_s))

    def _advance(self, at: _Position, shown_s: float) -> int:
        """Choose what follows the flip to `at`, and return after how many refreshes."""
        stage, step = at.stage, at.stage.steps[at.step]
        whole = self._counts[step.duration_ms] if step.duration_ms else inf
        refreshes, left = 1 if step.fades else whole, (self._deadline_s - shown_s) / self._rate.period_s
        self._ending = "timeout"
        if refreshes >= left - 0.5:
            self._next, refreshes = self._opening_of(stage.then), max(1, round(left))
        elif step.fades and at.refresh + 1 < whole:
            self._next = at._replace(refresh=at.refresh + 1)
        elif stage.repeat or at.step + 1 < len(stage.steps):
            self._next = _Position(stage, (at.step + 1) % len(stage.steps))
        else:
            self._next, self._ending = self._opening_of(stage.then), "finished"
        return int(refreshes)

    def _opening_of(self, name: str | None) -> _Position | None:
        """None if the closing blank comes first."""
        stage = self.trial.stage(name)
        return _Position(stage) if stage and stage.feedback == (self.state is TrialState.FEEDBACK) else None

    def _leave(self, then: str | None, ending: TrialEnding, now_s: float) -> None:
        """End the stage on screen at once."""
        self._next, self._pacer, self._deadline_s = self._opening_of(then), Pacer(self._rate), inf
        if self._next:
            self.closing_blank = None
        elif self.state is TrialState.RUNNING:
            self._send_result(ending, now_s)
            self._feedback = self.trial.stage(then)

    def _close(self, blank: Flip) -> None:
        self.closing_blank = blank
        if self.state is TrialState.FEEDBACK:
            self._flips.append(blank)
            self._end(blank.shown_s)
        elif self.state is TrialState.RUNNING and self._ending == "finished":
            self._deadline_s = self._spans[-1].until_s = blank.shown_s
        elif self._saved_s:
            self.saved(blank.shown_s)

    def _send_result(self, ending: TrialEnding, now_s: float) -> None:
        for kind in list(self._troubles):
            self.trouble(kind, False, now_s)
        result = TrialResult(
            trial_id=self.trial.id,
            ending=ending,
            refresh_hz=1 / self._rate.period_s,
            flips=tuple(self._flips),
            responses=tuple(self._responses),
            ended_s=now_s,
            incidents=tuple(self._incidents),
        )
        self._report(result)
        self.state, self._flips, self._cut_short = TrialState.SAVING, [], result.cut_short

    def _end(self, now_s: float) -> None:
        self.state, self._deadline_s = TrialState.OVER, inf
        stage, stopped = self._feedback.name if self._feedback else "", "stopped" in self._stops
        self._report(
            Ended(trial_id=self.trial.id, stage=stage, flips=tuple(self._flips), ended_s=now_s, stopped=stopped)
        )
