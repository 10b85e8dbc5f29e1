"""What a session tells whoever follows it."""

from collections.abc import Callable
from dataclasses import dataclass

from ..protocol.messages import Screen
from ..stimuli.measuring import Stimulus
from .records import Ending, SessionRecord, TrialRecord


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


SessionEvent = SessionBegan | SessionEnded | ScreenShown | TrialBegan | TrialEnded | Alert
Follower = Callable[[SessionEvent], None]
