"""What holds from a person's earlier sessions: their age, their consent and their answers."""

from collections.abc import Sequence
from datetime import UTC, datetime

from ...errors import UserError
from ..procedures.intake import needs_guardian
from ..storage.records import SessionRecord
from ..study.settings import IntakeSettings

DAYS_A_YEAR = 365.25


class AgeConflict(UserError):
    """An id has returned with an age that its earlier sessions rule out. Only the experimenter can say why."""

    question = "Is this the same person, and is today's age right?"


def age_fits(age: float | None, session: SessionRecord) -> bool:
    """Ages are mostly given in whole years, so a birthday may add one at any time."""
    if age is None or session.age is None:
        return True
    began = datetime.fromisoformat(session.started_at) if session.started_at else datetime.now(UTC)
    years = max((datetime.now(UTC) - began).days, 0) / DAYS_A_YEAR
    return session.age + years - 1 < age <= session.age + years + 1


def age_conflict(participant: str, age: float | None, earlier: Sequence[SessionRecord]) -> str | None:
    """The latest age counts, since it has been confirmed against those before it."""
    latest = next((each for each in reversed(earlier) if each.age is not None), None)
    if latest is None or age_fits(age, latest):
        return None
    when = f"on {latest.started_at[:10]}" if latest.started_at else "in an imported session"
    return f"{participant} is given as {age:g} years old, but was {latest.age:g} {when}."


def carried_over(
    intake: IntakeSettings, earlier: Sequence[SessionRecord], age: float | None
) -> tuple[float | None, dict[str, str]]:
    """The age, and what need not be asked again, from sessions of the same mode."""
    age = age or next((each.age for each in reversed(earlier) if each.age), None)
    known: dict[str, str] = {}
    for session in earlier:
        known = known | session.intake if age_fits(age, session) or session.age == age else {}
        if "consent" in session.intake and not _consent_holds(intake, session, age):
            known.pop("consent", None)
    return age, known


def _consent_holds(intake: IntakeSettings, session: SessionRecord, age: float | None) -> bool:
    """It must have been given to today's words, and by whoever has to give it today."""
    then = session.settings.intake
    if then.consent != intake.consent:
        return False
    if needs_guardian(intake, age):
        return session.intake["consent"] == "guardian"
    return session.age is None or session.age >= then.consent_age
