"""Seeing one page or trial through on a station, whatever happens to the link or the disk meanwhile."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ...protocol.messages import Abort, Answered, Began, Screen, SolutionShown, Standby, Trial, TrialResult
from ..events import Alert, Follower, ScreenShown, SessionEvent, tell
from ..procedures.steps import Dialogue, Page, page
from ..stations.station import Event, LinkLost, LinkRestored, Station
from ..storage.database import StoreUnavailable
from ..storage.records import Ending, Mode, new_id
from ..storage.store import Store
from ..study.settings import Settings

T = TypeVar("T")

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


class Conductor:
    """Its waits raise `SessionOver` when the participant or the experimenter stops."""

    def __init__(self, station: Station, store: Store, settings: Settings, mode: Mode) -> None:
        self.station = station
        self.store = store
        self._record = store
        self.mode = mode
        self.orders = Orders()
        self.followers: list[Follower] = []
        self.disturbed = False  # the participant has been looking at something else than the procedure
        text = settings.text
        pilot, simulated = text.pilot_banner.strip() or "PILOT", text.simulated_banner.strip() or "SIMULATED"
        self._banners = {"real": "", "pilot": pilot, "simulated": simulated}
        self._grey = settings.trial.grey
        self._paused = page(title=text.paused_title, body=text.paused, answerable=False)
        # Until the first page there is nothing to be paused.
        self._standby = page(title=text.waiting_title, body=text.waiting, answerable=False)
        self._escaped = False
        self._unread: list[Event] = []

    @property
    def banner(self) -> str:
        return self._banners[self.mode]

    def order(self, **orders: bool) -> None:
        vars(self.orders).update(orders)
        self.station.wake()

    def tell(self, event: SessionEvent) -> None:
        tell(self.followers, event)

    def take_over(self) -> None:
        """Collect the results that the display has kept, and give it the page for when the controller is away."""
        self.station.wait_ready()
        for result in self.station.pending:
            self._collect(result)
        self.station.send(Standby(screen=self._screen(self._standby)))

    @contextmanager
    def off_the_record(self) -> Iterator[None]:
        """Sessions opened meanwhile are kept in memory alone."""
        with closing(Store(None)) as self.store:
            try:
                yield
            finally:
                self.store = self._record

    def expect(self, trial_id: str) -> None:
        """Have the result of a trial off the record dropped whenever it comes, also after a crash."""
        if self.store is not self._record:
            self._record.mark_erased("trial", trial_id)

    def converse(self, dialogue: Dialogue[T]) -> T:
        answer: Any = None
        try:
            while True:
                answer = self.ask(dialogue.send(answer))
        except StopIteration as finished:
            outcome: T = finished.value
            return outcome

    def ask(self, page: Page) -> Answered:
        self.hold_while_paused()
        answer = self.show(page, until=lambda: False)
        assert answer
        return answer

    def hold_while_paused(self) -> None:
        if self.orders.pause:
            self.hold(until=lambda: not self.orders.pause)

    def hold(self, *, until: Callable[[], bool]) -> None:
        self.show(self._paused, until=until)
        self.disturbed = True

    def show(self, page: Page, *, until: Callable[[], bool]) -> Answered | None:
        """Show a page until it is answered; None if `until` came true first."""
        self.check()
        screen = self._send(page)
        while not until():
            for report in self._poll(POLL_S):
                if isinstance(report, Answered) and report.screen_id == screen.id:
                    self.disturbed = False
                    self._escaped |= report.how == "stopped"
                    self.check()
                    return report
                if isinstance(report, LinkRestored) and report.restarted:
                    screen = self._send(page)
            self.check()
        return None

    def wait_until(self, time_s: float) -> None:
        """Attend to the link until the monotonic clock reads `time_s`, and at least once."""
        while True:
            left_s = time_s - time.monotonic()
            self._poll(min(max(left_s, 0), POLL_S))
            self.check()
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

    def persist(self, write: Callable[[], T]) -> T:
        """Try a write until the disk takes it or the experimenter stops. Nothing goes on unrecorded meanwhile."""
        alerted = False
        while True:
            try:
                return write()
            except StoreUnavailable as error:
                if self.orders.stop:
                    raise
                if not alerted:
                    self.tell(Alert(f"{error} Trying again until it works."))
                alerted = self.disturbed = True
                self._unread += self.station.poll(POLL_S)

    def clear(self) -> None:
        """Forget a stop or a pause, so that other pages can follow."""
        self._escaped = False
        self.orders.stop = self.orders.pause = False

    def _screen(self, page: Page) -> Screen:
        return Screen(id=new_id(), grey=self._grey, banner=self.banner, **page.fields)

    def _send(self, page: Page) -> Screen:
        self.station.send(screen := self._screen(page))
        if self._standby is not self._paused:
            self._standby = self._paused
            self.station.send(Standby(screen=self._screen(self._paused)))
        self.tell(ScreenShown(screen))
        return screen

    def check(self) -> None:
        if self._escaped:
            raise SessionOver("participant_stopped")
        if self.orders.stop:
            raise SessionOver("stopped")

    def _collect(self, result: TrialResult) -> None:
        """The display lets a result go only after the store has committed it."""
        stores = dict.fromkeys((self.store, self._record))  # a late result may be an earlier visitor's
        if self.persist(lambda: any(each.finish_trial(result) for each in stores)):
            self.station.acknowledge(result.trial_id)

    def _poll(self, timeout_s: float) -> list[Event]:
        reports, self._unread = self._unread or self.station.poll(timeout_s), []
        for report in reports:
            self._deal_with(report)
        return reports

    def _deal_with(self, report: Event) -> None:
        match report:
            case TrialResult():
                self._collect(report)
            case SolutionShown():
                self._escaped |= report.stopped
                self.persist(lambda: self.store.add_solution(report))
            case LinkLost():
                self.disturbed = True
                self.tell(Alert(f"{report.reason} Waiting for the link.".strip()))
            case LinkRestored():
                self.disturbed = True
                if report.restarted:
                    self.take_over()
                self.tell(Alert("The display has restarted." if report.restarted else "The link is back."))
