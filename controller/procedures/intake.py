"""Consent and the study's questions: as pages for the participant, or as answers that the experimenter enters."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import UserError
from ...protocol.messages import Button
from ..study.settings import IntakeSettings, Question, Settings
from .steps import Dialogue, page

CONSENTERS = ("participant", "guardian")


def buttons(labels: Mapping[str, str], pictures: Sequence[bytes] = ()) -> tuple[Button, ...]:
    rows = zip(labels, pictures or [b""] * len(labels), strict=True)
    return tuple(Button(value=value, label=labels[value], picture=picture) for value, picture in rows)


def needs_guardian(intake: IntakeSettings, age: float | None) -> bool:
    return age is not None and age < intake.consent_age


def check_answers(intake: IntakeSettings, answers: Mapping[str, str], age: float | None) -> dict[str, str]:
    """The experimenter's answers in the study's own spelling. `consent` says who gave it."""
    allowed = {"consent": CONSENTERS} | {question.id: question.answers for question in intake.questions}
    checked = {}
    for key, answer in answers.items():
        if key not in allowed:
            raise UserError(f"The study asks no question {key!r}; it has {', '.join(allowed)}.")
        if not (matches := [each for each in allowed[key] if each.casefold() == answer.strip().casefold()]):
            raise UserError(f"{answer!r} is not an answer to {key}; choose from {', '.join(allowed[key])}.")
        checked[key] = matches[0]
    if checked.get("consent") == "participant" and needs_guardian(intake, age):
        raise UserError(f"Below the age of {intake.consent_age} (intake.consent_age) a guardian must consent.")
    return checked


def ask_consent(
    settings: Settings,
    age: float | None,
    *,
    body: str,
    others: Mapping[str, str],
    warning: str | None = None,
    **more: Any,
) -> Dialogue[str]:
    """Returns who consented, one of `others`, or "" if the page timed out."""
    text, guardian = settings.text, needs_guardian(settings.intake, age)
    agreeing = {"guardian": text.guardian_agrees} if guardian else {"participant": text.agree}
    answer = yield page(
        title=text.guardian_title if guardian else text.consent_title,
        body=body,
        notice=text.flicker_warning if warning is None else warning,
        buttons=buttons({**agreeing, **others}),
        **more,
    )
    return answer.value


def ask_questions(
    intake: IntakeSettings, known: Mapping[str, str], worded: Sequence[Question] = (), **more: Any
) -> Dialogue[dict[str, str] | None]:
    """Returns `known` with the rest of the answers, or None if a page timed out.

    However the questions are `worded` in a translation, the answers are the study's own.
    """
    answers = dict(known)
    for question, shown in zip(intake.questions, worded or intake.questions, strict=True):
        if question.id not in answers:
            labels = dict(zip(question.answers, shown.answers, strict=True))
            answer = yield page(title=shown.text, buttons=buttons(labels), **more)
            if answer.how != "button":
                return None
            answers[question.id] = answer.value
    return answers


def lab_intake(settings: Settings, age: float | None, known: Mapping[str, str]) -> Dialogue[dict[str, str] | None]:
    """Ask what is not known yet. Returns None if consent is declined."""
    if settings.intake.consent and "consent" not in known:
        consent = yield from ask_consent(
            settings, age, body=settings.intake.consent, others={"no": settings.text.decline}
        )
        if consent not in CONSENTERS:
            return None
        known = {"consent": consent, **known}
    return (yield from ask_questions(settings.intake, known))
