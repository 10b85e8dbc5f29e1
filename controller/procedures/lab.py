"""The course of a session in the lab."""

from collections.abc import Callable
from typing import Any

from ..storage.records import Ending
from ..study.settings import Settings
from ..study.texts import fill
from .steps import NextTrial, Page, Plan, Procedure, page

GOODBYE_S = 5.0


def lab_procedure(settings: Settings, plan: Plan, clock: Callable[[], float]) -> Procedure[Ending]:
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


def goodbye_page(settings: Settings) -> Page:
    return page(title=settings.text.goodbye_title, body=settings.text.goodbye, timeout_s=GOODBYE_S)
