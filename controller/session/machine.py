"""One sitting at one station, as a pure machine: an input and the time go in, and actions come out.

A procedure says what comes next. The machine sees that page or trial through, whatever the link, the disk, the
experimenter and the participant do meanwhile. Each input first updates the facts that hold in any state (`_note`), and
then resumes the flow, a generator that waits with a bare `yield`. A trial goes:

    Draw, wait for the last solution, any prelude, CheckStation, Commit, Play, the result, Save, Acknowledge, Settle

Up to `Play`, a pause, a stop or a disturbance calls it off and spends nothing.
"""

from collections.abc import Callable, Generator, Mapping
from math import inf
from typing import Any, TypeVar, cast

from ...errors import UserError
from ...protocol.messages import Abort, Answered, Began, Ended, Screen, Standby, Trial, TrialResult
from ...protocol.wire import Complaint
from ..events import Alert, ScreenShown, TrialEnded
from ..procedures import pages
from ..procedures.steps import (
    AskIfPresent,
    EndSession,
    Farewell,
    Idle,
    NextTrial,
    Page,
    Procedure,
    ShowTargets,
    Step,
    Wait,
)
from ..stations.connection import LinkLost, LinkRestored
from ..storage.records import Ending, Mode, TrialRecord, Venue
from ..study.settings import Settings
from .actions import (
    Action,
    Announce,
    CheckStation,
    Commit,
    ConfirmPresence,
    Draw,
    Drawn,
    Finish,
    Input,
    Order,
    Play,
    Preload,
    Save,
    Settle,
    Settled,
    StationChecked,
    Tick,
    Write,
    WriteFailed,
)
from .writes import WriteQueue

T = TypeVar("T")
Flow = Generator[None, Input, T]

# The next trial is committed this long before the solution ends: early enough to follow without a gap, and late
# enough that a crash or a pause during the solution seldom finds a look already spent.
COMMIT_AHEAD_S = 0.4
# A solution this long leaves time to send the next pair. Under it, the likely next pair is sent during the search.
LOADING_S = 1.0
PRELOAD_EVERY_S = 0.125
RECHECK_S = 0.1
ABORT_WAIT_S = 2.0  # for the result of a stopped trial; one that comes later is still kept


class Stopped(Exception):
    """The participant or the experimenter has ended the procedure, or nobody is there."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class SessionMachine:
    """`writes` belongs to the station, since a late result may outlast a sitting. `look` is fields for every page."""

    def __init__(
        self,
        settings: Settings,
        mode: Mode,
        venue: Venue,
        writes: WriteQueue,
        new_id: Callable[[], str],
        look: Mapping[str, object] | None = None,
    ) -> None:
        self._look = look or {}
        self._settings, self._mode, self._venue, self._writes, self._new_id = settings, mode, venue, writes, new_id
        self._flow: Flow[Any] | None = None
        self._actions: list[Action] = []
        self._now_s, self._alarm_s, self._solution_ends_s = 0.0, inf, 0.0
        self._awaited = ""  # the id of the page or trial that was sent last
        self._paused = False
        self._stop: Ending | None = None  # until it has ended a procedure
        self._hurried = False  # the experimenter has stopped, so nothing waits for the link or the disk any more
        self._disturbed = False  # since the participant last answered a page

    @property
    def wake_s(self) -> float:
        """When a `Tick` is due."""
        return min(self._alarm_s, self._writes.retry_s)

    def begin(self, procedure: Procedure[Any]) -> None:
        """It starts at the next `Tick`, so that all that came before is known. `Finish` ends it."""
        self._flow = self._run(procedure)
        next(self._flow)

    def handle(self, event: Input, now_s: float) -> list[Action]:
        self._now_s, self._alarm_s, self._actions = now_s, inf, list(self._writes.hear(event, now_s))
        self._note(event)
        if self._flow:
            try:
                self._flow.send(event)
            except StopIteration as ended:
                self._flow = None
                self._act(ended.value)
        return [*self._writes.due(now_s), *self._actions]

    def _note(self, event: Input) -> None:
        match event:
            case Order.PAUSE | Order.RESUME:
                self._paused = event is Order.PAUSE
            case Order.STOP:
                self._stop, self._hurried = self._stop or "stopped", True
            case TrialResult() | Ended():
                self._writes.add(Save(event))
            case Complaint(text=text):
                self._act(Alert(f"The display reports: {text}"))
            case LinkLost(reason):
                self._act(Alert(f"{reason} Waiting for the link.".strip()))
            case LinkRestored(restarted):
                self._act(Alert("The display has restarted." if restarted else "The link is back."))
                if restarted:
                    self._stand_by()
        if _is_escape(event, self._awaited):
            self._stop = "participant_stopped"
        answered = isinstance(event, Answered) and event.screen_id == self._awaited
        self._disturbed = not answered and (self._disturbed or _disturbs(event, self._awaited))

    def _run(self, procedure: Procedure[Any]) -> Flow[Finish]:
        while not isinstance((yield), Tick):
            pass
        try:
            finish = Finish((yield from self._follow(procedure)))
        except (Stopped, UserError) as error:
            finish = Finish(error=error)
        while self._writes and not self._writes.failure:
            yield
        return finish

    def _follow(self, procedure: Procedure[T]) -> Flow[T]:
        reply: object = None
        while True:
            try:
                step = procedure.send(reply)
            except StopIteration as ended:
                return cast(T, ended.value)
            reply = yield from self._take(step)

    def _take(self, step: Step) -> Flow[object]:
        match step:
            case Page():
                return (yield from self._ask(step))
            case NextTrial():
                return (yield from self._trial(step))
            case ShowTargets(timeline) if self._may_start:
                result = yield from self._play(timeline.id, 0, timeline)
                _raise_if_refused(result)
                return result if result and not result.cut_short else None
            case Wait(until, timeout_s):
                until_s = self._now_s + timeout_s
                while not until() and self._now_s < until_s:
                    yield from self._wait(until_s)
            case AskIfPresent(page, trial_id):
                yield from self._hold_while_paused()
                answer = yield from self._show(page)
                if present := bool(answer and answer.how != "timeout"):  # Escape shows that someone is there too
                    yield from self._write(ConfirmPresence(trial_id))
                self._obey_stop()
                return present
            case Idle(page):
                return (yield from self._show(page))
            case Farewell(page, shown_s):
                return (yield from self._show(page, until_s=max(self._solution_ends_s, self._now_s) + shown_s))
            case EndSession():
                yield from self._write(step)
        return None

    # Pages

    def _ask(self, page: Page) -> Flow[Answered | None]:
        yield from self._hold_while_paused()
        answer = yield from self._show(page)
        self._obey_stop()
        return answer

    def _hold_while_paused(self) -> Flow[None]:
        if self._paused:
            yield from self._show(pages.paused(self._settings), while_=lambda: self._paused)
        self._obey_stop()

    def _show(
        self, page: Page, *, until_s: float = inf, while_: Callable[[], bool] = lambda: True
    ) -> Flow[Answered | None]:
        """The answer, or None if a stop or either limit came first."""
        if not self._stop:
            self._send(page)
        while not self._stop and while_() and self._now_s < until_s:
            event = yield from self._wait(until_s)
            if isinstance(event, Answered) and event.screen_id == self._awaited:
                return event
            if event == LinkRestored(restarted=True):
                self._send(page)
        return None

    def _send(self, page: Page) -> None:
        screen = self._screen(page)
        self._act(screen, ScreenShown(screen))
        if not self._awaited:  # until the first page there is nothing to be paused
            self._stand_by()
        self._awaited = screen.id
        self._disturbed |= not screen.answerable

    def _stand_by(self) -> None:
        self._act(Standby(screen=self._screen(pages.paused(self._settings))))

    def _screen(self, page: Page) -> Screen:
        page = Page({**self._look, **page.fields})
        return page.on_screen(self._new_id(), self._settings.trial.grey, pages.banner(self._settings, self._mode))

    # Trials

    def _trial(self, step: NextTrial) -> Flow[TrialRecord | None]:
        """One that was never shown is drawn again."""
        while True:
            yield from self._flush()  # late results count for the draw
            yield from self._hold_while_paused()
            if asked := self._disturbed:  # nobody is thrown into a trial straight from a pause or a fault
                yield from self._await_start(pages.ready(self._settings, self._venue))
                self._obey_stop()
            drawn = yield from self._request(Draw(step.practice), Drawn)
            if (trial_id := drawn.trial_id) is None:
                return None
            if drawn.self_paced and not asked and self._may_start:  # on a page, where waiting spends nothing
                yield from self._await_start(pages.ready(self._settings, self._venue, titled=False))
            if step.prelude:
                yield from self._await_solution()
                if self._may_start:
                    yield from self._follow(step.prelude())
            result = yield from self._attempt(trial_id, drawn.feedback_s)
            yield from self._flush()
            trial = (yield from self._request(Settle(trial_id), Settled)).trial
            _raise_if_refused(result)
            if trial is None:
                continue
            if result and any(incident.kind == "colours_changed" for incident in result.incidents):
                self._act(Alert(f"The monitor or its video LUT has changed during trial {trial.position}."))
            self._act(TrialEnded(trial))
            if trial.outcome in ("aborted", "interrupted"):
                self._obey_stop()  # a stop in the last trial is still a stop
            return trial

    def _await_start(self, page: Page) -> Flow[None]:
        answer = yield from self._show(page)
        if answer and answer.how == "timeout":
            self._stop = self._stop or "abandoned"

    @property
    def _may_start(self) -> bool:
        return not (self._stop or self._paused or self._disturbed)

    def _await_solution(self) -> Flow[None]:
        while self._may_start and self._now_s < self._solution_ends_s - COMMIT_AHEAD_S:
            yield from self._wait(self._solution_ends_s - COMMIT_AHEAD_S)

    def _attempt(self, trial_id: str, solution_s: float) -> Flow[TrialResult | None]:
        yield from self._await_solution()
        if self._may_start:
            yield from self._hold_until_ready()
        if not self._may_start:
            return None
        yield from self._write(Commit(trial_id))
        if not self._may_start:
            self._writes.add(Save(TrialResult(trial_id=trial_id, ending="unshown")))
            return None
        return (yield from self._play(trial_id, solution_s))

    def _hold_until_ready(self) -> Flow[None]:
        """If the station's colours have changed, wait until they are back."""
        problem = (yield from self._request(CheckStation(), StationChecked)).problem
        if problem and self._may_start:  # else the link is lost, which has had its alert
            self._act(Alert(f"{problem} The session waits meanwhile."))
            self._send(pages.paused(self._settings))
            while problem and not self._stop:
                recheck_s = self._now_s + RECHECK_S
                while self._now_s < recheck_s:
                    yield from self._wait(recheck_s)
                problem = (yield from self._request(CheckStation(), StationChecked)).problem

    def _play(self, trial_id: str, solution_s: float, targets: Trial | None = None) -> Flow[TrialResult | None]:
        """None if the display lost the trial, or a stop could not wait for its result."""
        self._awaited = trial_id
        self._act(Play(trial_id, targets))
        onset_s = preload_s = give_up_s = inf
        aborted = False
        while self._now_s < give_up_s:
            event = yield from self._wait(min(preload_s, give_up_s))
            if isinstance(event, TrialResult) and event.trial_id == trial_id:
                self._solution_ends_s = self._now_s + solution_s * (not event.cut_short)
                return event
            if event == LinkRestored(restarted=True):
                break
            if isinstance(event, Began) and event.trial_id == trial_id:
                self._act(Announce(trial_id))
                onset_s, preload_s = self._now_s, self._now_s if solution_s < LOADING_S else inf
            if (self._stop or event is Order.SKIP) and not aborted:
                self._act(Abort(trial_id=trial_id))
                aborted = True
            if self._stop and self._hurried:
                give_up_s = min(give_up_s, self._now_s + ABORT_WAIT_S)
            if self._now_s >= preload_s:
                preload_s = self._now_s + PRELOAD_EVERY_S
                self._act(Preload(preload_s - onset_s))
        return None

    # Waiting

    def _act(self, *actions: Action) -> None:
        self._actions += actions

    def _wait(self, until_s: float) -> Flow[Input]:
        self._alarm_s = until_s
        return (yield)

    def _request(self, action: Action, kind: type[T]) -> Flow[T]:
        self._act(action)
        while not isinstance(reply := (yield), kind):
            pass
        return reply

    def _write(self, write: Write) -> Flow[None]:
        self._writes.add(write)
        try:
            yield from self._flush()
        except UserError:
            if isinstance(write, Commit):  # or it would spend a look when the disk has room again
                self._writes.withdraw(write)
            raise

    def _flush(self) -> Flow[None]:
        """Nothing goes on unrecorded."""
        while self._writes:
            if isinstance((yield), WriteFailed) and self._hurried:
                raise UserError(self._writes.failure)

    def _obey_stop(self) -> None:
        ending, self._stop = self._stop, None
        if ending:
            raise Stopped(ending)


def _raise_if_refused(result: TrialResult | None) -> None:
    if result and result.ending == "unshown" and result.detail not in ("", "stopped", "aborted"):
        raise UserError(f"The display refused to show the trial: {result.detail}")


def _is_escape(event: Input, awaited: str) -> bool:
    match event:
        case Answered():
            return event.screen_id == awaited and event.how == "stopped"
        case TrialResult():
            return event.trial_id == awaited and "stopped" in (event.ending, event.detail)
        case Ended():
            return event.stopped
    return False


def _disturbs(event: Input, awaited: str) -> bool:
    """Whether the participant has been left looking at something else than the procedure."""
    if isinstance(event, TrialResult):
        return event.trial_id == awaited and event.cut_short
    return isinstance(event, LinkLost | LinkRestored | WriteFailed)
