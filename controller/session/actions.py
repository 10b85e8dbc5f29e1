"""What the session machine is told, and what it asks its shell to do."""

from dataclasses import dataclass
from enum import Enum, auto

from ...protocol.messages import Command, Ended, Report, Trial, TrialResult
from ...protocol.wire import Complaint
from ..events import SessionEvent
from ..procedures.steps import EndSession
from ..stations.connection import LinkLost, LinkRestored
from ..storage.records import TrialRecord


class Order(Enum):
    """The experimenter's."""

    PAUSE = auto()
    RESUME = auto()
    SKIP = auto()
    STOP = auto()


@dataclass(frozen=True)
class Tick:
    """Time has passed, and nothing else."""


# Actions that need no reply. A `Command` goes to the display, and a `SessionEvent` to the followers.


@dataclass(frozen=True)
class Acknowledge:
    trial_id: str


@dataclass(frozen=True)
class Play:
    """Send the committed trial, or the targets that go before it."""

    trial_id: str
    targets: Trial | None = None


@dataclass(frozen=True)
class Announce:
    """Tell the followers that the trial has begun."""

    trial_id: str


@dataclass(frozen=True)
class Preload:
    """Send the pair that would come next if the running trial ended after so long."""

    search_s: float


@dataclass(frozen=True)
class Finish:
    """The procedure has returned this value, or raised this error."""

    value: object = None
    error: Exception | None = None


# Actions, each followed by its reply.


@dataclass(frozen=True)
class Draw:
    """Choose the next pair, reserve its exposure and send its pictures. Nothing is spent."""

    practice: bool


@dataclass(frozen=True)
class Drawn:
    trial_id: str | None  # none if the schedule has no more
    feedback_s: float = 0
    self_paced: bool = False


@dataclass(frozen=True)
class CheckStation:
    pass


@dataclass(frozen=True)
class StationChecked:
    problem: str | None  # why the next trial would not look as the session's first did


@dataclass(frozen=True)
class Settle:
    """The drawn trial is over, or will not be shown."""

    trial_id: str


@dataclass(frozen=True)
class Settled:
    trial: TrialRecord | None  # as stored; none if it was never shown


# Writes, each followed by `Written` or `WriteFailed`.


@dataclass(frozen=True)
class Commit:
    """Store the drawn trial as interrupted, which spends its scene."""

    trial_id: str


@dataclass(frozen=True)
class Save:
    report: TrialResult | Ended


@dataclass(frozen=True)
class ConfirmPresence:
    trial_id: str


@dataclass(frozen=True)
class Written:
    ours: bool = True  # false for the result of a trial that the store does not know


@dataclass(frozen=True)
class WriteFailed:
    """For a reason that may pass, such as a full disk."""

    reason: str


Write = Commit | Save | ConfirmPresence | EndSession
TrialAction = Draw | CheckStation | Commit | Play | Announce | Preload | Settle
Action = Command | SessionEvent | Acknowledge | Finish | Write | TrialAction
Reply = Drawn | StationChecked | Settled | Written | WriteFailed
Input = Report | Complaint | LinkLost | LinkRestored | Order | Tick | Reply
