"""One participant's session, as its caller sees it."""

import time
from collections.abc import Callable
from contextlib import suppress

from ...errors import UserError
from ..events import Alert, Follower, ScreenShown, SessionBegan, SessionEnded, SessionEvent
from ..procedures.lab import goodbye_page, lab_procedure
from ..procedures.steps import EndSession, Farewell, Page, Plan, Procedure, only
from ..scheduling.matching import load_solver
from ..storage.database import StoreUnavailable
from ..storage.records import Ending, ParticipantRecord, TrialRecord
from .actions import Order
from .loop import StationLoop
from .machine import Stopped
from .trials import TrialRunner


class Session:
    """Made by `Controller.session`. `run` blocks; `pause`, `resume`, `skip` and `stop` may come from any thread."""

    def __init__(
        self,
        participant: ParticipantRecord,
        plan: Plan,
        loop: StationLoop,
        trials: TrialRunner,
        afterwards: Callable[[], None],
    ) -> None:
        self.record = trials.session
        self.participant = participant
        self.plan = plan
        self.ending: Ending | None = None
        self._loop, self._trials, self._afterwards = loop, trials, afterwards

    def follow(self, follower: Follower) -> None:
        """Have `follower` called with each event, on the thread that runs the session."""
        self._loop.followers.append(follower)

    def pause(self) -> None:
        """Hold before the next trial. A running trial goes on, since its scene counts as seen."""
        self._loop.order(Order.PAUSE)

    def resume(self) -> None:
        self._loop.order(Order.RESUME)

    def skip(self) -> None:
        """Abort the running trial and go on to the next."""
        self._loop.order(Order.SKIP)

    def stop(self) -> None:
        """Abort the running trial and end the session."""
        self._loop.order(Order.STOP)

    def trials(self) -> list[TrialRecord]:
        """This session's trials so far."""
        return self._trials.store.select(TrialRecord, session=self.record.id)

    def run(
        self, procedure: Procedure[Ending] | None = None, farewell: Callable[[], Page | None] | None = None
    ) -> Ending:
        """Carry out the lab's procedure and say goodbye, or another procedure with another last page."""
        loop, settings, ending = self._loop, self._trials.settings, None
        tracking = self._trials.tracking
        self.follow(self._hear)
        try:
            loop.tell(SessionBegan(self.record, self.participant.id))
            for warning in self._trials.colours.warnings:
                loop.tell(Alert(warning))
            procedure = procedure or lab_procedure(settings, self.plan, time.monotonic)
            if tracking:
                tracking.recorder.start()
            ending = self._carry_out(tracking.around(procedure) if tracking else procedure)
        finally:
            if tracking:
                tracking.recorder.stop()
            self._trials.settle()
            self.ending = ending = ending or "interrupted"
            loop.followers.remove(self._hear)
            self._afterwards()
            loop.tell(SessionEnded(self.record, ending))
        if last := farewell() if farewell else goodbye_page(settings):
            with suppress(UserError):  # the session is over, even if the display is closed now
                loop.run(only(Farewell(last, 1 if ending == "stopped" else last.fields["timeout_s"])), self._trials)
        return ending

    def _carry_out(self, procedure: Procedure[Ending]) -> Ending:
        try:
            ending = self._loop.run(procedure, self._trials)
        except Stopped as stop:
            ending = stop.ending
        except BaseException as error:
            if isinstance(error, UserError):
                self._hear(Alert(str(error)))
            with suppress(UserError):  # else the next controller does it
                self._trials.store.end_session(self.record.id, "interrupted")
            raise
        if tracking := self._trials.tracking:
            self._loop.run(only(tracking.last_samples()), self._trials)
        self._loop.run(only(EndSession(self.record.id, ending)), self._trials)
        return ending

    def _hear(self, event: SessionEvent) -> None:
        if isinstance(event, ScreenShown) and self._trials.sequencer.scheduler.dealer.needed:
            load_solver()  # while they read the first page
        if isinstance(event, Alert):
            with suppress(StoreUnavailable):  # the alert may be about that
                self._trials.store.log(self.record.id, event.text)
