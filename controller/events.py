"""What a session tells whoever follows it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..protocol.messages import Screen
from ..stimuli.reading.measuring import Stimulus
from .storage.records import Ending, SessionRecord, TrialRecord

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SessionBegan:
    session: SessionRecord
    participant: str


@dataclass(frozen=True)
class SessionEnded:
    session: SessionRecord
    ending: Ending


@dataclass(frozen=True)
class ScreenShown:
    screen: Screen


@dataclass(frozen=True)
class TrialBegan:
    """The first picture is on the screen."""

    trial: TrialRecord
    stimulus: Stimulus


@dataclass(frozen=True)
class TrialEnded:
    """The outcome is committed."""

    trial: TrialRecord


@dataclass(frozen=True)
class Alert:
    text: str


@dataclass(frozen=True)
class GazeSeen:
    """Where the eye tracker has them looking, many times a second, in pixels from the screen's top left."""

    point: tuple[float, float] | None  # none while the eyes or the tracker are lost
    accuracy_deg: float | None  # at the latest check


SessionEvent = SessionBegan | SessionEnded | ScreenShown | TrialBegan | TrialEnded | GazeSeen | Alert
Follower = Callable[[SessionEvent], None]


def tell(followers: Iterable[Follower], event: SessionEvent) -> None:
    """A follower's fault is an alert to the others, and never reaches the trial."""
    followers, failed = tuple(followers), {}
    for at, follower in enumerate(followers):
        try:
            follower(event)
        except Exception as error:
            log.exception("A follower failed on %s.", type(event).__name__)
            failed[at] = error
    if failed:
        sound = [follower for at, follower in enumerate(followers) if at not in failed]
        tell(sound, Alert(f"A follower of the session failed: {next(iter(failed.values()))!r}"))
