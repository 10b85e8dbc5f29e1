"""One participant at one station: carries a procedure out, and keeps the record in step with the screen."""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from ...errors import UserError
from ...protocol.messages import TrialResult
from ...stimuli.reading.measuring import Stimulus
from ..events import Alert, Follower, SessionBegan, SessionEnded, SessionEvent, TrialBegan, TrialEnded
from ..monitor.colours import SessionColours
from ..paradigms.flicker import timeline
from ..paradigms.plan import TrialPlan
from ..paradigms.scoring import search_time
from ..procedures.steps import AskIfPresent, NextTrial, Page, Plan, Procedure, lab_procedure, page
from ..scheduling.sequence import Drawn, Sequencer
from ..storage.database import StoreUnavailable
from ..storage.records import Ending, ParticipantRecord, SessionRecord, TrialRecord, now
from ..study.settings import Settings
from .conductor import Conductor, SessionOver
from .history import Search
from .picture_cache import PictureCache, Preloader, Ready
from .readiness import require_ready

# The next trial is committed this long before the solution ends: early enough to follow without a gap, and late
# enough that a crash or a pause during the solution seldom finds a look already spent.
COMMIT_AHEAD_S = 0.4
# A solution this long leaves time to send the next pair. Under it, the likely next pair is sent during the search.
LOADING_S = 1.0
GOODBYE_S = 5.0


@dataclass(frozen=True)
class Equipment:
    """What the controller lends a session."""

    settings: Settings
    conductor: Conductor
    sequencer: Sequencer
    stimuli: Mapping[str, Stimulus]
    pictures: PictureCache
    colours: SessionColours
    afterwards: Callable[[], None]


class Session:
    """Made by `Controller.session`. `run` blocks; `pause`, `resume`, `skip` and `stop` may come from any thread."""

    def __init__(self, record: SessionRecord, participant: ParticipantRecord, plan: Plan, equipment: Equipment) -> None:
        self.record = record
        self.participant = participant
        self.plan = plan
        self.ending: Ending | None = None
        self.avoid: Collection[str] = ()  # scenes to use only if there are no others
        self._settings = equipment.settings
        self._equipment = equipment
        self._conductor = equipment.conductor
        self._store = equipment.conductor.store
        self._solution_ends_s = 0.0
        self._history: list[TrialRecord] = []
        self._searches: dict[int, Search] = {}
        self._recall()

    def follow(self, follower: Follower) -> None:
        """Have `follower` called with each event, on the thread that runs the session."""
        self._conductor.followers.append(follower)

    def pause(self) -> None:
        """Hold before the next trial. A running trial goes on, since its look is spent."""
        self._conductor.order(pause=True)

    def resume(self) -> None:
        self._conductor.order(pause=False)

    def skip(self) -> None:
        """Abort the running trial and go on to the next."""
        self._conductor.order(skip=True)

    def stop(self) -> None:
        """Abort the running trial and end the session."""
        self._conductor.order(stop=True)

    def trials(self) -> list[TrialRecord]:
        """This session's trials so far."""
        return self._store.select(TrialRecord, session=self.record.id)

    def run(self, procedure: Procedure | None = None, farewell: Callable[[], Page | None] | None = None) -> Ending:
        """Carry out the paper's procedure and say goodbye, or another procedure with another last page."""
        self.follow(self._log)
        self._conductor.tell(SessionBegan(self.record, self.participant.id))
        for warning in self._equipment.colours.warnings:
            self._conductor.tell(Alert(warning))
        ending: Ending = "interrupted"
        try:
            ending = self._carry_out(procedure or lab_procedure(self._settings, self.plan, time.monotonic))
        except SessionOver as over:
            ending = over.ending
        except UserError as error:
            self._log(Alert(str(error)))
            raise
        finally:
            self.ending = ending
            self._conductor.followers.remove(self._log)
            self._conductor.persist(lambda: self._store.end_session(self.record.id, ending))
            self._conductor.tell(SessionEnded(self.record, ending))
            self._equipment.afterwards()
        self._conductor.clear()
        if last := (farewell or self._goodbye)():
            shown_s = 1 if ending == "stopped" else last.fields["timeout_s"]
            give_up_s = max(self._solution_ends_s, time.monotonic()) + shown_s  # even if the link is lost
            with suppress(SessionOver, UserError):  # the session is over, even if the display is closed now
                self._conductor.show(last, until=lambda: time.monotonic() > give_up_s)
        return ending

    def _goodbye(self) -> Page:
        return page(title=self._settings.text.goodbye_title, body=self._settings.text.goodbye, timeout_s=GOODBYE_S)

    def _carry_out(self, procedure: Procedure) -> Ending:
        reply: Any = None
        while True:
            try:
                step = procedure.send(reply)
            except StopIteration as finished:
                ending: Ending = finished.value
                return ending
            match step:
                case Page():
                    reply = self._conductor.ask(step)
                    self._recall()
                case NextTrial():
                    reply = self._trial(step.practice)
                case AskIfPresent():
                    reply = self._ask_if_present(step)

    def _ask_if_present(self, step: AskIfPresent) -> bool:
        present = False
        try:
            present = self._conductor.ask(step.page).how != "timeout"
        except SessionOver as over:
            present = over.ending == "participant_stopped"
            raise
        finally:
            if present:
                self._conductor.persist(partial(self._store.confirm_presence, step.trial_id))
        self._recall()
        return present

    def _trial(self, practice: bool) -> TrialRecord | None:
        """Draw and run one trial; one that was never shown is drawn again."""
        sequencer = self._equipment.sequencer
        while True:
            self._conductor.hold_while_paused()
            if self._conductor.disturbed:
                self._ask_if_ready()
            if (drawn := sequencer.draw(self._history, self._searches, practice=practice, avoid=self.avoid)) is None:
                return None
            search = None
            try:
                if (trial := self._attempt(drawn, practice)) is None:
                    continue
                # A visitor's timeout keeps its place in the exposure while they are asked if they are still there.
                search = search_time(replace(trial, abandoned=False), self._settings.trial.timeout_s)
            finally:
                sequencer.shared.settle(drawn.trial_id, counts=search is not None)
            self._history.append(trial)
            self._searches[trial.position] = search
            self._conductor.tell(TrialEnded(trial))
            if trial.outcome in ("aborted", "interrupted"):
                self._conductor.check()  # a stop in the last trial is still a stop
            return trial

    def _attempt(self, drawn: Drawn, practice: bool) -> TrialRecord | None:
        conductor = self._conductor
        stimulus = self._equipment.stimuli[drawn.choice.entry.name]
        ready = self._fetch(stimulus.pair.name).result()
        ready.load_on(conductor.station)
        conductor.wait_until(self._solution_ends_s - COMMIT_AHEAD_S)
        if conductor.orders.pause or conductor.disturbed or not self._still_fit():
            return None
        try:
            started = self._commit(drawn, practice, stimulus, ready)
        except StoreUnavailable:
            conductor.persist(partial(self._store.log, self.record.id, "The store could not be written for a while."))
            conductor.disturbed = True
            return None
        result = self._play(started, stimulus, ready)
        if result and result.ending == "unshown" and result.detail not in ("", "stopped", "aborted"):
            raise UserError(f"The display refused to show {started.pair}: {result.detail}")
        if result and any(incident.kind == "colours_changed" for incident in result.incidents):
            conductor.tell(Alert(f"The monitor or its video LUT has changed during trial {started.position}."))
        if result and result.ending in ("click", "timeout"):
            self._solution_ends_s = time.monotonic() + self._settings.trial.solution_s
        else:
            conductor.disturbed = True
        return self._store.trial(started.id)

    def _fetch(self, pair: str) -> Future[Ready]:
        return self._equipment.pictures.fetch(self._equipment.stimuli[pair], self._equipment.colours.show)

    def _still_fit(self) -> bool:
        """If the station's colours have changed, hold the session until they are back."""
        station, colours = self._conductor.station, self._equipment.colours
        require_ready(station.info, colours.catalogue, self.record.mode)
        if not (disturbance := colours.disturbance(station)):
            return True
        if station.linked:
            self._conductor.tell(Alert(f"{disturbance} The session waits meanwhile."))
        self._conductor.hold(until=lambda: not colours.disturbance(station))
        return False

    def _commit(self, drawn: Drawn, practice: bool, stimulus: Stimulus, ready: Ready) -> TrialRecord:
        self._conductor.expect(drawn.trial_id)
        with self._store.transaction():
            self._store.keep_thumbnails([(stimulus.fingerprint, stimulus.thumbnail)])
            started = TrialRecord(
                id=drawn.trial_id,
                session=self.record.id,
                participant=self.record.participant,
                position=drawn.position,
                practice=practice,
                pair=stimulus.pair.name,
                scene=stimulus.scene,
                stimulus=stimulus.fingerprint,
                region=self._store.add_document(ready.region),
                first_image=drawn.choice.first_image,
                predicted_s=drawn.choice.predicted_s,
                selection_probability=drawn.choice.probability,
                started_at=now(),
            )
            self._store.start_trial(started, drawn.decision)
            return started

    def _play(self, started: TrialRecord, stimulus: Stimulus, ready: Ready) -> TrialResult | None:
        timing = self._settings.trial
        first, second = (ready.original, ready.changed)[:: 1 if started.first_image == "original" else -1]
        plan = TrialPlan(
            id=started.id,
            settings=timing,
            first=first.digest,
            second=second.digest,
            outline=ready.overlay,
            backdrop=self._equipment.colours.backdrop,
            banner=self._conductor.banner,
        )
        preloader = Preloader(self._conductor.station, partial(self._likely_next, started))

        def began() -> None:
            if timing.solution_s < LOADING_S:
                preloader.start()
            self._conductor.tell(TrialBegan(started, stimulus))

        return self._conductor.play(timeline(plan), began=began, meanwhile=preloader.step)

    def _likely_next(self, running: TrialRecord, search_s: float) -> Future[Ready] | None:
        """The pair that would follow if the running trial ended after `search_s`."""
        timing = self._settings.trial
        search_s = min(max(search_s, (timing.image_ms + timing.blank_ms) / 1000), timing.timeout_s)
        searches = self._searches | {running.position: (search_s, search_s < timing.timeout_s)}
        choice = self._equipment.sequencer.peek([*self._history, running], searches, practice=False, avoid=self.avoid)
        return self._fetch(choice.entry.name) if choice else None

    def _ask_if_ready(self) -> None:
        """Nobody is thrown into a trial straight from a pause or a fault."""
        text, kiosk = self._settings.text, self.record.venue == "kiosk"
        ready = page(
            title=text.ready_title,
            body=text.ready,
            hint=text.kiosk_go_on if kiosk else text.go_on,
            timeout_s=self._settings.kiosk.idle_s if kiosk else None,
        )
        if self._conductor.ask(ready).how == "timeout":
            raise SessionOver("abandoned")
        self._recall()

    def _recall(self) -> None:
        """Read the participant's trials, whose results may have come late."""
        self._history = self._store.select(TrialRecord, participant=self.record.participant)
        sessions = self._store.select(SessionRecord, participant=self.record.participant)
        # A pilot under this id has spent scenes, but says nothing of the participant's speed.
        limits_s = {each.id: each.settings.trial.timeout_s for each in sessions if each.mode == self.record.mode}
        self._searches = {
            trial.position: search_time(trial, limits_s[trial.session]) if trial.session in limits_s else None
            for trial in self._history
        }

    def _log(self, event: SessionEvent) -> None:
        if isinstance(event, Alert):
            with suppress(StoreUnavailable):  # the alert may be about that
                self._store.log(self.record.id, event.text)
