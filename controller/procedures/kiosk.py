"""The course of a walk-up visit, as pure state machines: mouse or touch alone, and every page times out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...protocol.messages import Trial
from ...stimuli.making.cartoon import animals, props
from ..paradigms.instructions import own_words
from ..storage.records import Ending
from ..study.languages import Language
from ..study.settings import Settings
from ..study.texts import Texts, fill
from . import artwork
from .artwork import icon
from .intake import CONSENTERS, ask_consent, ask_questions, buttons, needs_guardian
from .steps import AskIfPresent, Dialogue, NextTrial, Page, Plan, Procedure, ShowTargets, page

YOUNGEST, OLDEST_CHILD, OLDEST = 2, 12, 99
MAX_TEXT = 10_000  # that a page takes


@dataclass(frozen=True)
class Visitor:
    age: int
    intake: dict[str, str] | None  # none for one who plays with nothing kept


def attract_page(languages: Sequence[Language]) -> Page:
    """It is still. Choosing a language starts the visit, and so costs no page."""
    text, choice = languages[0].settings.text, len(languages) > 1
    return page(
        title=text.kiosk_attract_title,
        picture=artwork.two_scenes(solved=False),
        body=text.kiosk_attract,
        buttons=buttons({each.code: each.name for each in languages}) * choice,
        columns=3 if len(languages) in (3, 5, 6, 9) else 4,
        hint="" if choice else text.kiosk_start,
    )


def closed_page(languages: Sequence[Language]) -> Page:
    """In every language, since nobody can choose one."""
    first, *others = (each.settings.text for each in languages)
    body = "\n\n".join([first.kiosk_closed, *(each.kiosk_closed_title for each in others)])
    return page(title=first.kiosk_closed_title, picture=icon(animals.snail), body=body[:MAX_TEXT], answerable=False)


def admission(study: Settings, language: Language) -> Dialogue[Visitor | None]:
    """Age, consent and assent, up to the demonstration. Returns None if the visitor declines or walks away."""
    settings, text, idle_s = language.settings, language.settings.text, study.kiosk.idle_s
    if (age := (yield from _ask_age(settings))) is None:
        return None
    body, warning = _consent_words(study, settings, age)
    others = {"play": text.kiosk_play_only, "no": text.decline}
    guardian = needs_guardian(study.intake, age)
    consent = yield from ask_consent(
        settings,
        age,
        body=body,
        others=others,
        warning=warning,
        picture=icon(artwork.family) * guardian,
        timeout_s=3 * idle_s,
    )
    if consent not in (*CONSENTERS, "play"):
        return None
    facts = {"language": language.code, "consent_text": _in_one_line(body, warning)}
    if consent == "guardian":
        if (assent := (yield _assent_page(settings))).value not in ("yes", "play"):
            return None
        consent = "play" if assent.value == "play" else consent
        facts |= {"assent": "yes", "assent_text": _in_one_line(text.kiosk_assent_title, text.kiosk_assent)}
    elif study.kiosk.demonstration and (yield _demonstration_page(settings)).how == "timeout":
        return None
    if consent == "play":
        return Visitor(age, None)
    taken = {question.id.lower() for question in study.intake.questions}  # a study may ask for a `language` itself
    named = {f"kiosk.{name}" if name in taken else name: value for name, value in facts.items() if value}
    return Visitor(age, {"consent": consent, **named})


def _in_one_line(*texts: str) -> str:
    """For a table's cell."""
    return " ".join(" ".join(texts).split())


def _consent_words(study: Settings, worded: Settings, age: int) -> tuple[str, str]:
    """The page's body and its warning. A study's own words have had an ethics review, so they stay."""
    text, defaults = worded.text, Texts()
    body, warning = worded.intake.consent or text.kiosk_consent, text.flicker_warning
    if not needs_guardian(study.intake, age):
        return body, warning

    def reworded(name: str) -> bool:
        return bool(getattr(study.text, name) != getattr(defaults, name))

    if reworded("kiosk_guardian_consent") or not (worded.intake.consent or reworded("kiosk_consent")):
        body = text.kiosk_guardian_consent
    if reworded("kiosk_guardian_warning") or not reworded("flicker_warning"):
        warning = text.kiosk_guardian_warning
    opened = f"{fill(text.kiosk_guardian, age=age)}\n\n{body}".strip()
    return opened if len(opened) <= MAX_TEXT else body, warning


def _assent_page(settings: Settings) -> Page:
    """Its picture also shows how to play. A child who says no to the study can still have the game."""
    text = settings.text
    labels = {"yes": text.kiosk_assent_yes, "play": text.kiosk_assent_play, "no": text.decline}
    return page(
        title=text.kiosk_assent_title,
        picture=artwork.two_scenes(solved=True),
        body=text.kiosk_assent,
        buttons=buttons(labels, [icon(artwork.tick), icon(props.ball), icon(artwork.cross)]),
        timeout_s=settings.kiosk.idle_s,
    )


def demonstration(settings: Settings, load: Callable[[], Trial]) -> Procedure[bool]:
    """`load` sends the station a new trial's pictures. Returns False if the visitor walks away.

    No trial follows a pause or a silent link unasked, so the demonstration then waits behind its page.
    """
    while (yield ShowTargets(load())) is None:
        if (yield _demonstration_page(settings)).how == "timeout":
            return False
    return True


def _demonstration_page(settings: Settings) -> Page:
    text = settings.text
    return page(
        title=text.kiosk_demonstration_title,
        picture=artwork.two_scenes(solved=True),
        body=text.kiosk_task,
        hint=text.kiosk_go_on,
        timeout_s=settings.kiosk.idle_s,
    )


def _ask_age(settings: Settings) -> Dialogue[int | None]:
    """One press for a child and two for others, with nothing to type or to rub out."""
    text = settings.text
    spans = {f"{max(low, OLDEST_CHILD + 1)}-{low + 9}" for low in range(10, OLDEST, 10)}

    def choice(labels: dict[str, str], columns: int) -> Page:
        return page(title=text.kiosk_age, buttons=buttons(labels), columns=columns, timeout_s=settings.kiosk.idle_s)

    def years(low: int, high: int) -> dict[str, str]:
        return {str(each): str(each) for each in range(low, high + 1)}

    while True:
        answer = yield choice(
            years(YOUNGEST, OLDEST_CHILD) | {each: each.replace("-", "–") for each in sorted(spans)}, 5
        )
        if answer.value in spans:
            answer = yield choice(years(*map(int, answer.value.split("-"))) | {"back": text.kiosk_back}, 4)
        if answer.value != "back":
            return int(answer.value) if answer.how == "button" else None


def questions(study: Settings, language: Language, known: dict[str, str]) -> Dialogue[dict[str, str] | None]:
    """Returns `known` with the answers, or None if the visitor walks away."""
    text, worded, idle_s = language.settings.text, language.settings.intake.questions, study.kiosk.idle_s
    if (answers := (yield from ask_questions(study.intake, known, worded, timeout_s=idle_s))) is None:
        return None
    choices = {"no": text.kiosk_seen_no, "watched": text.kiosk_seen_watched, "played": text.kiosk_seen_played}
    pictures = [icon(artwork.closed_eyes), icon(artwork.eyes), icon(artwork.hand)]
    seen = yield page(title=text.kiosk_seen_before, buttons=buttons(choices, pictures), timeout_s=idle_s)
    return answers | {"seen_before": seen.value} if seen.how == "button" else None


def instructions(settings: Settings) -> str:
    """Whole sentences, so that each can be translated. They hold for any paradigm."""
    text, trials = settings.text, settings.trials.values()
    sentences = [
        text.kiosk_task,
        text.kiosk_task_catch * bool(settings.design.catch_share),
        text.kiosk_task_cross * any(trial.fixation_ms for trial in trials),
        text.kiosk_task_cue * any(trial.cue_ms for trial in trials),
        text.kiosk_task_one_try * all(trial.end_on_wrong_click for trial in trials),
    ]
    return own_words(text.kiosk_instructions) or "\n".join(filter(None, sentences))


def visit_procedure(settings: Settings, plan: Plan, code: str | None) -> Procedure[Ending]:
    """The withdrawal code is on the first page as well as the last, which a visit cut short never reaches."""
    text, kiosk = settings.text, settings.kiosk
    body = fill(instructions(settings), total=plan.trials, timeout_s=settings.trial.timeout_s)
    body += f"\n\n{fill(text.kiosk_code, code=code)}" if code else ""
    searching = icon(artwork.magnifier)
    read = yield page(
        title=text.instructions_title, picture=searching, body=body, hint=text.kiosk_go_on, timeout_s=kiosk.idle_s
    )
    if read.how == "timeout":
        return "abandoned"
    for _ in range(plan.trials):
        if (trial := (yield NextTrial())) is None:
            break
        if trial.abandoned:
            question = page(
                title=text.kiosk_still_there,
                picture=icon(artwork.eyes),
                hint=text.kiosk_go_on,
                timeout_s=kiosk.still_there_s,
            )
            if not (yield AskIfPresent(question, trial.id)):
                return "abandoned"
    return "completed"
