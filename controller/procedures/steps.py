"""What a procedure can ask for.

A procedure is a generator, and pure. It yields the next step and is sent what came of it. The session machine does the
rest: the store, the station, faults and the experimenter's orders.
"""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ...protocol.messages import Answered, Screen, Trial
from ..storage.records import Ending


@dataclass(frozen=True)
class Page:
    """Fields of a `Screen`. The reply is its `Answered`."""

    fields: Mapping[str, Any]

    def on_screen(self, screen_id: str, grey: int, banner: str) -> Screen:
        return Screen(id=screen_id, grey=grey, banner=banner, **self.fields)


@dataclass(frozen=True)
class NextTrial:
    """The reply is the trial's record, or None if the schedule has no more."""

    practice: bool = False
    prelude: Callable[[], "Procedure[None]"] | None = None  # runs once the pair is drawn, while nothing is spent yet


@dataclass(frozen=True)
class ShowTargets:
    """A timeline without a scene. The reply is its result, or None if it was not shown to its end."""

    timeline: Trial


@dataclass(frozen=True)
class Wait:
    """Until this is so, or for so long, whatever else happens."""

    until: Callable[[], bool]
    timeout_s: float


@dataclass(frozen=True)
class AskIfPresent:
    """A page after a visitor's timeout, which counts as a real one only if the page is answered. The reply says so."""

    page: Page
    trial_id: str


@dataclass(frozen=True)
class Idle:
    """A page between participants, which no pause holds up. The reply is its `Answered`, or None after a stop."""

    page: Page


@dataclass(frozen=True)
class Farewell:
    """The last page. It is left after so long even if the link is lost."""

    page: Page
    shown_s: float


@dataclass(frozen=True)
class EndSession:
    session: str
    ending: Ending


T = TypeVar("T")
Step = Page | NextTrial | ShowTargets | Wait | AskIfPresent | Idle | Farewell | EndSession
Procedure = Generator[Step, Any, T]
Dialogue = Generator[Page, Answered, T]  # pages alone


@dataclass(frozen=True)
class Plan:
    practice: int
    trials: int
    blocks: tuple[tuple[str, int], ...] = ()  # where conditions come in blocks: each, with its number of trials


def page(**fields: Any) -> Page:
    return Page(fields)


def only(step: Step | None = None) -> Procedure[Any]:
    """A procedure of one step or none, which returns the reply."""
    return step and (yield step)
