"""Seeing one screen or trial through on a station, whatever happens to the link meanwhile."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from ..protocol.messages import Abort, Answered, Began, Report, Screen, SolutionShown, Standby, Trial, TrialResult
from .events import Alert, Follower, ScreenShown
from .records import Ending, new_id
from .station import LinkLost, LinkRestored, Station
from .store import Store

POLL_S = 0.1
ABORT_WAIT_S = 2.0  # for the result of an aborted trial; one that comes later is still kept


class SessionOver(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


@dataclass
class Orders:
    """The experimenter's wishes, set from any thread."""

    stop: bool = False
    skip: bool = False
    pause: bool = False


def collect(station: Station, store: Store, result: TrialResult) -> None:
    """The display lets a result go only after the store has committed it."""
    if store.finish_trial(result):
        station.acknowledge(result.trial_id)


class Conductor:
    def __init__(self, station: Station, store: Store, orders: Orders, tell: Follower) -> None:
        self.station = station
        self.store = store
        self.orders = orders
        self.disturbed = False  # the participant has been looking at something else than the procedure
        self._tell = tell
        self._escaped = False
        self._standby: Standby | None = None

    def stand_by_with(self, screen: Screen) -> None:
        """What the display shows whenever it cannot reach the controller."""
        self._standby = Standby(screen=screen)
        self.station.send(self._standby)

    def ask(self, screen: Screen, *, until: Callable[[], bool] = lambda: False) -> Answered | None:
        """Show a screen until it is answered; None if `until` came true first."""
        self._check()
        self.show(screen)
        while not until():
            for report in self._poll(POLL_S):
                if isinstance(report, Answered) and report.screen_id == screen.id:
                    self.disturbed = False
                    self._escaped |= report.how == "stopped"
                    self._check()
                    return report
                if isinstance(report, LinkRestored) and report.restarted:
                    self.show(screen := replace(screen, id=new_id()))
            self._check()
        return None

    def show(self, screen: Screen) -> None:
        self.station.send(screen)
        self._tell(ScreenShown(screen))

    def wait_until(self, time_s: float) -> None:
        """Attend to the link until the monotonic clock reads `time_s`, and at least once."""
        while True:
            left_s = time_s - time.monotonic()
            for _ in self._poll(min(max(left_s, 0), POLL_S)):
                pass
            self._check()
            if left_s <= 0:
                return

    def play(self, trial: Trial, *, began: Callable[[], None], meanwhile: Callable[[], None]) -> TrialResult | None:
        """Run a committed trial and commit its result. None if the display lost it, or a stop could not wait."""
        self.orders.skip = False
        self.station.send(trial)
        give_up_s = math.inf
        aborted = False
        while time.monotonic() < give_up_s:
            result, lost = None, False
            for report in self._poll(POLL_S):
                if isinstance(report, Began) and report.trial_id == trial.id:
                    began()
                elif isinstance(report, TrialResult) and report.trial_id == trial.id:
                    result = report
                    self._escaped |= "stopped" in (report.ending, report.detail)
                lost |= isinstance(report, LinkRestored) and report.restarted
            if result or lost:
                return result
            if (self.orders.stop or self.orders.skip or self._escaped) and not aborted:
                self.station.send(Abort(trial_id=trial.id))
                aborted = True
            if self.orders.stop:
                give_up_s = min(give_up_s, time.monotonic() + ABORT_WAIT_S)
            meanwhile()
        return None

    def forget_stop(self) -> None:
        """So that a last screen can follow a stop."""
        self._escaped = self.orders.stop = False

    def _check(self) -> None:
        if self._escaped:
            raise SessionOver("participant_stopped")
        if self.orders.stop:
            raise SessionOver("stopped")

    def _poll(self, timeout_s: float) -> Iterator[Report | LinkLost | LinkRestored]:
        """Deal with all that came before handing any of it on, since a caller may stop reading."""
        reports = self.station.poll(timeout_s)
        for report in reports:
            match report:
                case TrialResult():
                    collect(self.station, self.store, report)
                case SolutionShown():
                    self.store.add_solution(report)
                    self._escaped |= report.stopped
                case LinkLost():
                    self.disturbed = True
                    self._tell(Alert(f"{report.reason} Waiting for the link.".strip()))
                case LinkRestored():
                    self.disturbed = True
                    if report.restarted and self._standby:
                        self.station.send(self._standby)
                    self._tell(Alert("The display has restarted." if report.restarted else "The link is back."))
        return iter(reports)
