"""The session machine's shell: it feeds the machine from a station's inbox, and carries out its actions."""

import time
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from ...protocol.messages import Command, Ended, GazeReport, Standby, TrialResult
from ..events import Follower, SessionEvent, tell
from ..procedures import pages
from ..procedures.steps import EndSession, Procedure, only
from ..stations.station import Station
from ..storage.database import StoreUnavailable
from ..storage.records import Mode, Venue, new_id
from ..storage.store import Store
from ..study.settings import Settings
from .actions import (
    Acknowledge,
    Action,
    Announce,
    ConfirmPresence,
    Finish,
    Input,
    Order,
    Play,
    Preload,
    Reply,
    Save,
    Tick,
    Write,
    WriteFailed,
    Written,
)
from .machine import SessionMachine
from .trials import TrialRunner
from .writes import WriteQueue

T = TypeVar("T")

MAX_WAIT_S = 1.0  # on Windows, Ctrl-C cannot end a wait


@dataclass(frozen=True)
class _Posted:
    """An earlier loop on the same station may have left some behind."""

    loop: "StationLoop"
    item: Input | Finish


class StationLoop:
    """One thread runs it. Any may `order` and `interrupt`."""

    def __init__(self, station: Station, record: Store, settings: Settings, venue: Venue, mode: Mode) -> None:
        self.station = station
        self.followers: list[Follower] = []
        self._record, self._settings, self._venue, self._writes = record, settings, venue, WriteQueue()
        self.open_sitting(mode)
        station.wait_ready()
        waiting = pages.waiting(settings).on_screen(new_id(), settings.trial.grey, pages.banner(settings, mode))
        station.send(Standby(screen=waiting))
        self.run(only())  # which stores the results that the display had kept

    def open_sitting(self, mode: Mode, settings: Settings | None = None, **look: object) -> None:
        """For the next participant, in whose language `settings` may be. No pause or stop carries over."""
        self.mode, settings = mode, settings or self._settings
        look["too_much"] = settings.text.too_much
        self._machine = SessionMachine(settings, mode, self._venue, self._writes, new_id, look)

    def order(self, order: Order) -> None:
        self._post(order)

    def interrupt(self, value: object) -> None:
        """Have `run` drop its procedure and return this."""
        self._post(Finish(value))

    def tell(self, event: SessionEvent) -> None:
        tell(self.followers, event)

    def run(self, procedure: Procedure[T], trials: TrialRunner | None = None) -> T:
        """What the procedure returns. Raises `Stopped` if somebody ends it first."""
        self._machine.begin(procedure)
        self._post(Tick())
        while True:
            item = self.station.receive(min(self._machine.wake_s - time.monotonic(), MAX_WAIT_S)) or Tick()
            if isinstance(item, _Posted):
                item = item.item if item.loop is self else Tick()
            if trials and trials.tracking:
                trials.tracking.hear(item, paused=item is Order.PAUSE)
            if isinstance(item, GazeReport):
                item = Tick()
            actions = [item] if isinstance(item, Finish) else self._machine.handle(cast(Input, item), time.monotonic())
            for action in actions:
                if isinstance(action, Finish):
                    if action.error:
                        raise action.error
                    return cast(T, action.value)
                if reply := self._attempt(action, trials):
                    self._post(reply)

    def _post(self, item: Input | Finish) -> None:
        self.station.post(_Posted(self, item))

    def _attempt(self, action: Action, trials: TrialRunner | None) -> Reply | None:
        try:
            return self._carry_out(action, trials)
        except Exception as error:
            if isinstance(action, Write) and isinstance(error, StoreUnavailable):
                return WriteFailed(str(error))
            if isinstance(action, Write):  # it will never work, and must not hold up the next sitting's
                self._post(Written(ours=False))
            raise

    def _carry_out(self, action: Any, trials: TrialRunner | None) -> Reply | None:
        # A late write may be an earlier visitor's, while this one plays off the record.
        stores = dict.fromkeys((trials.store, self._record) if trials else (self._record,))
        match action:
            case _ if isinstance(action, Command):
                self.station.send(action)
            case _ if isinstance(action, SessionEvent):
                self.tell(action)
            case Acknowledge(trial_id):
                self.station.acknowledge(trial_id)
            case Save(TrialResult() as result):
                return Written(ours=any(store.finish_trial(result) for store in stores))
            case Save() | ConfirmPresence() | EndSession():
                for store in stores:
                    _update(store, action)
                return Written()
            case Play(_, timeline) if timeline and not trials:  # a demonstration, before there is a session
                self.station.send(timeline)
            case Announce() | Preload() if not trials:
                pass
            case _:
                assert trials, "a procedure with trials needs their runner"
                return trials.carry_out(action, self.tell)
        return None


def _update(store: Store, write: Save | ConfirmPresence | EndSession) -> None:
    """A store that lacks the row stays as it is."""
    match write:
        case Save(Ended() as solution):
            store.add_solution(solution)
        case ConfirmPresence(trial_id):
            store.confirm_presence(trial_id)
        case EndSession(session, ending):
            store.end_session(session, ending)
