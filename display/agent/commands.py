"""The agent's decisions: whom it obeys, what each message means, and when it ends. No sockets, and no clock."""

import logging
import uuid
from collections.abc import Callable, Container
from itertools import islice
from typing import TYPE_CHECKING

from ...protocol import wire
from ...protocol.handshake import DisplayEnd, Lease
from ...protocol.instruments import FileRequest, Keep, Patch, Recall, Survey, TryDisk
from ...protocol.link import LOST_AFTER_S, MAX_BACKLOG_SEGMENTS, WINDOW_SEGMENTS
from ...protocol.messages import Abort, Answered, Message, Screen, Standby, Track, Trial
from ...protocol.sockets import Arrival
from ..pages.worker import PageWorker
from ..pipe_messages import Alive, Measure, Measured, Opened, Quit
from .journal import Journal
from .picture_store import PictureStore
from .trial_queue import TrialQueue

if TYPE_CHECKING:
    from .gaze import GazeInlet

_FRESH_S = 2.0  # a measurement of the swaps this recent is not worth the wait for another
_PAUSED = Screen(id=uuid.uuid4().hex, title="One moment, please", body="The study will go on shortly.")

log = logging.getLogger(__name__)


class Agent:
    """`idle` is the page for when no controller has the station. `tell` reaches the window, `send` a connection."""

    def __init__(
        self,
        journal: Journal,
        pictures: PictureStore,
        pages: PageWorker,
        *,
        idle: Screen | None,
        escape_quits: bool,
        tell: Callable[[object], None],
        send: Callable[[bytes, bytes], None],
        answer: Callable[[FileRequest], Message],
        now: float,
        tracker: str = "",
        waiting_text: str = "",
    ) -> None:
        self.ending = False
        self.window_heard_s = now
        self._journal, self._pictures, self._tell, self._send = journal, pictures, tell, send
        self._pages, self._idle, self._escape_quits = pages, idle, escape_quits
        self._answer = answer
        self._tracker = tracker
        self._gaze: GazeInlet | None = None
        self._end = DisplayEnd()
        self._lease: Lease | None = None
        self._route = b""
        self._queue: TrialQueue | None = None  # once the window is open
        self._early_hello: Arrival | None = None  # answered then
        self._standby = self._own_standby = Screen(id=_PAUSED.id, body=waiting_text) if waiting_text else _PAUSED
        self._measured_s: float | None = None  # None while the window is at it
        self._told_to_quit = False

    def from_network(self, arrival: Arrival, now: float) -> bool:
        """False if the packet, or the message that it completed, was refused."""
        try:
            packet = wire.decode_packet(arrival.frame)
        except wire.PeerError as error:
            refusal = wire.Refused(
                reason="version" if isinstance(error, wire.VersionError) else "malformed", text=str(error)
            )
            self._send(arrival.route, wire.encode_packet(refusal))
            return False
        if isinstance(packet, wire.Hello) and (self._queue is None or self.ending):
            self._early_hello = arrival
            return True
        self._leave_if_deaf()
        outcome = self._end.receive(packet, arrival.key, now)
        if self._follow_lease() and self._lease:
            self._greet(now)
        if isinstance(outcome, wire.Welcome | wire.Refused):
            self._send(arrival.route, wire.encode_packet(outcome))
        if isinstance(outcome, wire.Welcome) or (isinstance(packet, wire.Beat) and not isinstance(outcome, Message)):
            self._route = arrival.route
        if isinstance(outcome, bytes):
            try:
                self._obey(wire.decode_to_display(outcome))
            except (wire.PeerError, OSError) as error:
                self._report(wire.Complaint(text=f"The display dropped a message: {error}."), None)
                return False
        return not isinstance(outcome, wire.Refused)

    def from_window(self, message: object, now: float) -> None:
        self.window_heard_s = now
        if isinstance(message, Opened):
            self._queue = TrialQueue(
                message.info, self._journal, self._pictures, self._pages, tell=self._tell, report=self._report
            )
            self._measured_s = now
            if self._early_hello:
                self.from_network(self._early_hello, now)
            return
        if self._queue is None:
            return
        if isinstance(message, Alive):
            self._queue.beat()
        elif isinstance(message, Measured):
            asked, self._queue.info, self._measured_s = self._measured_s is None, message.info, now
            if asked:
                self._greet(now)
            else:  # swaps have turned into copies, or back
                self._report(wire.Ready(info=message.info), None)
        elif isinstance(message, Message):
            self._queue.hear(message)
        if isinstance(message, Answered) and message.screen_id == self._queue.own_page_id and self._escape_quits:
            self.end(abort=False)

    def keep_only(self, keys: Container[str]) -> None:
        """Leave a controller whose key is not among these."""
        if self._lease and self._lease.key not in keys:
            self._end.lease = None
            self._follow_lease()

    def end(self, *, abort: bool) -> None:
        """Take no more trials, and close the window after the running one, or cut that short."""
        self.ending = True
        if self._queue:
            self._queue.clear()
            if abort:
                self._queue.abort_running()

    def turn(self, now: float) -> None:
        """Do whatever is due. Call it after each batch of input, and several times a second."""
        well = now - self.window_heard_s < LOST_AFTER_S
        self._leave_if_deaf()
        if self._gaze and self._lease and not self._lease.link.silent(now):  # else it waits for the link
            for report in islice(self._gaze.take(), max(0, WINDOW_SEGMENTS - self._lease.link.backlog)):
                self._report(report, None)
        self._transmit(now, well)  # first, so that the controller works on a result while a page is typeset
        if self._queue is None:
            return
        self._journal.maintain(at_leisure=self._queue.at_leisure or self._lease is None)
        if self.ending:
            self._queue.clear()
            self._queue.confirm_saved()
            if not self._told_to_quit and not self._queue.busy:
                self._told_to_quit = True
                self._tell(Quit())
        elif well:
            if self._lease is None:
                self._queue.advance(self._idle)
            else:
                self._queue.advance(self._standby if self._lease.link.silent(now) else None)
        self._transmit(now, well)

    def _leave_if_deaf(self) -> None:
        """Replies must not pile up for a controller that asks, but confirms none. Results are in the journal."""
        link = self._lease.link if self._lease else None
        if link and (link.backlog > MAX_BACKLOG_SEGMENTS or link.backlog_bytes > wire.MAX_WAITING_BYTES):
            log.warning("The controller does not take what it is sent.")
            self._end.lease = None
            self._follow_lease()

    def _transmit(self, now: float, well: bool) -> None:
        for packet in self._end.outgoing(now, well=well):
            self._send(self._route, wire.encode_packet(packet))

    def _follow_lease(self) -> bool:
        """Whether it has changed."""
        lease = self._end.lease
        if lease is self._lease or self._queue is None:
            return False
        self._lease, self._standby = None, self._own_standby
        self._queue.clear()
        self._pictures.forget_all()
        self._track(False)
        self._lease = lease
        if lease is None:
            log.info("The controller has left.")
        else:
            log.info("Obeying the controller on %r.", lease.hello.name)
        return True

    def _greet(self, now: float) -> None:
        """An unlocked screen is measured again first: the machine may only have been busy, or the monitor off."""
        queue = self._queue
        if queue is None or self._lease is None or self._measured_s is None:
            return
        if not queue.info.vsync_locked and not queue.in_trial and now - self._measured_s > _FRESH_S:
            self._measured_s = None
            queue.lend_screen()
            self._tell(Measure())
            return
        store = self._lease.hello.store
        for result in self._journal.held(store):
            self._report(result, None)
        self._report(wire.Ready(info=queue.info), None)

    def _obey(self, message: wire.ToDisplay) -> None:
        assert self._lease and self._queue  # a link needs both
        store = self._lease.hello.store
        match message:
            case wire.Load():
                self._pictures.load(message.picture, message.file)
            case wire.Forget():
                self._pictures.forget(message.digest)
            case wire.Acknowledge():
                self._journal.acknowledge(message.trial_id, store)
            case Trial():
                self._queue.book(message, store)
            case Screen():
                self._queue.show(message)
            case Abort():
                self._queue.abort(message.trial_id)
            case Standby():
                self._standby = message.screen
            case Track():
                self._track(message.on)
            case Recall() | Keep() | TryDisk():
                self._report(self._answer(message), None)
            case Patch() | Survey():
                self._queue.lend_screen()
                self._tell(message)
            case _:
                self._tell(message)

    def _track(self, on: bool) -> None:
        if self._gaze:
            self._gaze.close()
            self._gaze = None
        if on:
            from .gaze import GazeInlet

            self._gaze = GazeInlet(self._tracker)

    def _report(self, message: Message, store: str | None) -> None:
        if self._lease and store in (None, self._lease.hello.store):
            self._lease.link.send(wire.encode(message))
