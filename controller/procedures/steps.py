"""The course of a session, as a pure state machine.

A procedure is a generator. It yields what should happen next, a `Page` or a `NextTrial`, and is sent what came of it.
It returns why the session ended. `Session` does the rest: the store, the station, faults and the experimenter's orders.
"""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...protocol.messages import Answered
from ..storage.records import Ending
from ..study.settings import Settings
from ..study.texts import fill


@dataclass(frozen=True)
class Page:
    """Fields of a `Screen`. The reply is its `Answered`."""

    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class NextTrial:
    """The reply is the trial's record, or None if the schedule has no more."""

    practice: bool = False


@dataclass(frozen=True)
class AskIfPresent:
    """A page after a visitor's timeout, which counts as a real one only if the page is answered. The reply says so."""

    page: Page
    trial_id: str


T = TypeVar("T")
Procedure = Generator[Page | NextTrial | AskIfPresent, Any, Ending]
Dialogue = Generator[Page, Answered, T]  # pages alone


@dataclass(frozen=True)
class Plan:
    practice: int
    trials: int


def page(**fields: Any) -> Page:
    return Page(fields)


def lab_procedure(settings: Settings, plan: Plan, clock: Callable[[], float]) -> Procedure:
    """Instructions, practice, and trials in blocks with a self-paced break between them."""
    text, session = settings.text, settings.session

    def waiting(title: str, body: str, done: int = 0, **more: Any) -> Page:
        values = {"timeout_s": settings.trial.timeout_s, "block": session.block, "done": done, "total": plan.trials}
        return page(title=fill(title, **values), body=fill(body, **values), hint=text.go_on, **more)

    yield waiting(text.instructions_title, text.instructions, notice=text.flicker_warning)
    deadline_s = clock() + 60 * session.max_minutes
    if plan.practice:
        yield waiting(text.practice_title, text.practice)
        for _ in range(plan.practice):
            if (yield NextTrial(practice=True)) is None:
                return "completed"
        yield waiting(text.practice_over_title, text.practice_over)
    for done in range(plan.trials):
        if done and done % session.block == 0 and clock() < deadline_s:
            yield waiting(text.break_title, text.break_body, done, progress=done / plan.trials)
        if clock() >= deadline_s:
            return "time_limit"
        if (yield NextTrial()) is None:
            break
    return "completed"
