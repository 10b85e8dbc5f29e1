"""The course of a session in the lab."""

from collections.abc import Callable
from typing import Any

from ..paradigms.instructions import flickers, instructions
from ..scheduling.design import INSTRUCTIONS
from ..storage.recorded import RecordedSettings
from ..storage.records import Ending
from ..study.settings import Settings
from ..study.texts import fill
from .steps import NextTrial, Page, Plan, Procedure, page

GOODBYE_S = 5.0


def lab_procedure(settings: Settings, plan: Plan, clock: Callable[[], float]) -> Procedure[Ending]:
    """Instructions, practice, and trials with self-paced breaks. A condition's block opens with its instructions."""
    text, session, recorded = settings.text, settings.session, RecordedSettings.of(settings)
    blocks = plan.blocks or (("", plan.trials),)
    condition = blocks[0][0]

    def own_instructions() -> str:
        return str(settings.conditions.get(condition, {}).get(INSTRUCTIONS, ""))

    def waiting(title: str, body: str, done: int = 0, **more: Any) -> Page:
        timeout_s = max(
            settings.trial_in(each).timeout_s for each in ([condition] if condition else settings.conditions or [""])
        )
        values = {"timeout_s": timeout_s, "block": session.block, "done": done, "total": plan.trials}
        return page(title=fill(title, **values), body=fill(body, **values), hint=text.go_on, **more)

    general = instructions(recorded, [condition] if condition else None)
    yield waiting(text.instructions_title, general, notice=text.flicker_warning * flickers(recorded))
    if own_instructions():
        yield waiting(text.instructions_title, own_instructions())
    deadline_s = clock() + 60 * session.max_minutes
    if plan.practice:
        yield waiting(text.practice_title, text.practice)
        for _ in range(plan.practice):
            if (yield NextTrial(practice=True)) is None:
                return "completed"
        yield waiting(text.practice_over_title, text.practice_over)
    done = 0
    for condition, trials in blocks:
        for in_block in range(trials):
            if done and in_block % session.block == 0 and clock() < deadline_s:
                yield waiting(text.break_title, text.break_body, done, progress=done / plan.trials)
                if not in_block:
                    yield waiting(
                        text.instructions_title, own_instructions() or instructions(recorded, [condition]), done
                    )
            if clock() >= deadline_s:
                return "time_limit"
            if (yield NextTrial()) is None:
                return "completed"
            done += 1
    return "completed"


def goodbye_page(settings: Settings) -> Page:
    return page(title=settings.text.goodbye_title, body=settings.text.goodbye, timeout_s=GOODBYE_S)
