"""The course of a walk-up visit, as pure state machines: mouse or touch alone, and every page times out."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..paradigms.instructions import kiosk_instructions
from ..storage.recorded import RecordedSettings
from ..storage.records import Ending, TrialRecord
from ..study.settings import Settings
from ..study.texts import fill
from .intake import CONSENTERS, ask_consent, ask_questions, buttons
from .steps import AskIfPresent, Dialogue, NextTrial, Page, Plan, Procedure, page

YOUNGEST, OLDEST = 2, 99


@dataclass(frozen=True)
class Visitor:
    age: int
    intake: dict[str, str] | None  # none for one who plays with nothing kept


def attract_page(settings: Settings) -> Page:
    text = settings.text
    return page(title=text.kiosk_attract_title, body=text.kiosk_attract, hint=text.kiosk_start)


def admission(settings: Settings) -> Dialogue[Visitor | None]:
    """Age, consent and questions. Returns None if the visitor declines or walks away."""
    text, idle_s = settings.text, settings.kiosk.idle_s
    if (age := (yield from _ask_age(settings))) is None:
        return None
    others = {"play": text.kiosk_play_only, "no": text.decline}
    body = settings.intake.consent or text.kiosk_consent
    consent = yield from ask_consent(settings, age, body=body, others=others, timeout_s=3 * idle_s)  # it is long
    if consent not in CONSENTERS:
        return Visitor(age, None) if consent == "play" else None
    if (answers := (yield from ask_questions(settings.intake, {"consent": consent}, timeout_s=idle_s))) is None:
        return None
    choices = {"no": text.kiosk_seen_no, "watched": text.kiosk_seen_watched, "played": text.kiosk_seen_played}
    seen = yield page(title=text.kiosk_seen_before, buttons=buttons(choices), timeout_s=idle_s)
    return Visitor(age, answers | {"seen_before": seen.value}) if seen.how == "button" else None


def _ask_age(settings: Settings) -> Dialogue[int | None]:
    """The decade and then the year: two presses, with nothing to type or to rub out."""
    text = settings.text

    def choice(labels: dict[str, str]) -> Page:
        return page(title=text.kiosk_age, buttons=buttons(labels), columns=5, timeout_s=settings.kiosk.idle_s)

    while True:
        decade = yield choice({str(low): f"{max(low, YOUNGEST)}–{low + 9}" for low in range(0, OLDEST, 10)})
        if decade.how != "button":
            return None
        years = range(max(int(decade.value), YOUNGEST), int(decade.value) + 10)
        year = yield choice({**{str(each): str(each) for each in years}, "back": text.kiosk_back})
        if year.value != "back":
            return int(year.value) if year.how == "button" else None


def visit_procedure(settings: Settings, plan: Plan, code: str | None) -> Procedure[Ending]:
    """The withdrawal code is on the first page as well as the last, which a visit cut short never reaches."""
    text, kiosk = settings.text, settings.kiosk
    told = kiosk_instructions(RecordedSettings.of(settings), text.kiosk_instructions)
    body = fill(told, total=plan.trials, timeout_s=settings.trial.timeout_s)
    body += f"\n\n{fill(text.kiosk_code, code=code)}" if code else ""
    read = yield page(title=text.instructions_title, body=body, hint=text.kiosk_go_on, timeout_s=kiosk.idle_s)
    if read.how == "timeout":
        return "abandoned"
    for _ in range(plan.trials):
        if (trial := (yield NextTrial())) is None:
            break
        if trial.abandoned:
            question = page(title=text.kiosk_still_there, hint=text.kiosk_go_on, timeout_s=kiosk.still_there_s)
            if not (yield AskIfPresent(question, trial.id)):
                return "abandoned"
    return "completed"


def result_page(settings: Settings, trials: Sequence[TrialRecord], code: str | None) -> Page:
    text = settings.text
    found_s = [trial.response_time_s for trial in trials if trial.outcome == "hit" and trial.response_time_s]
    best = [fill(text.kiosk_result, best_s=round(min(found_s), 1))] if found_s else []
    return page(
        title=fill(text.kiosk_result_title, done=len(found_s), total=sum(not trial.catch for trial in trials)),
        body="\n\n".join([*best, fill(text.kiosk_code, code=code) if code else text.kiosk_nothing_kept]),
        hint=text.kiosk_go_on,
        timeout_s=settings.kiosk.idle_s,
    )
