"""What a session tells whoever follows it."""

from collections.abc import Callable
from dataclasses import dataclass

from ..protocol.messages import Screen
from ..stimuli.measuring import Stimulus
from .records import TrialRecord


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


SessionEvent = ScreenShown | TrialBegan | TrialEnded | Alert
Follower = Callable[[SessionEvent], None]
