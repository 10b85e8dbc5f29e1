"""One participant at one station: carries a procedure out, and keeps the record in step with the screen."""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from ..errors import UserError
from ..protocol.messages import Screen, Trial, TrialResult
from ..stimuli.measuring import Stimulus
from .conductor import Conductor, Orders, SessionOver
from .events import Alert, Follower, SessionEvent, TrialBegan, TrialEnded
from .history import Search
from .procedure import NextTrial, Page, Plan, Procedure, lab_procedure
from .records import Ending, ParticipantRecord, SessionRecord, TrialRecord, new_id, now
from .scoring import search_time
from .sequence import Drawn, Sequencer
from .shelf import Ready, Shelf
from .station import Station
from .store import Store

# The next trial is committed this long before the solution ends: early enough to follow without a gap, and late
# enough that a crash or a pause during the solution seldom finds a look already spent.
COMMIT_AHEAD_S = 0.4
# A solution this long leaves time to send the next pair. Under it, the likely next pair is sent during the search.
LOADING_S = 1.0
GUESS_EVERY_S = 0.25
GOODBYE_S = 5.0


class Session:
    """Made by `Controller.session`. `run` blocks; `pause`, `resume`, `skip` and `stop` may come from any thread."""

    def __init__(
        self,
        record: SessionRecord,
        participant: ParticipantRecord,
        plan: Plan,
        *,
        store: Store,
        station: Station,
        sequencer: Sequencer,
        stimuli: Mapping[str, Stimulus],
        shelf: Shelf,
        require_fit: Callable[[], None],
    ) -> None:
        self.record = record
        self.participant = participant
        self.plan = plan
        self.store = store
        self.orders = Orders()
        self.ending: Ending | None = None
        self.avoid: Collection[str] = ()
        self._settings = record.settings
        self._station = station
        self._sequencer = sequencer
        self._stimuli = stimuli
        self._shelf = shelf
        self._require_fit = require_fit
        self._followers: list[Follower] = []
        self._conductor = Conductor(station, store, self.orders, self._tell)
        self._solution_ends_s = 0.0
        self._history: list[TrialRecord] = []
        self._searches: dict[int, Search] = {}
        self._recall()
        self.earlier_trials = len(self._history)

    def follow(self, follower: Follower) -> None:
        """Have `follower` called with each event, on the thread that runs the session."""
        self._followers.append(follower)

    def pause(self) -> None:
        """Hold before the next trial. A running trial goes on, since its look is spent."""
        self._order(pause=True)

    def resume(self) -> None:
        self._order(pause=False)

    def skip(self) -> None:
        """Abort the running trial and go on to the next."""
        self._order(skip=True)

    def stop(self) -> None:
        """Abort the running trial and end the session."""
        self._order(stop=True)

    def trials(self) -> list[TrialRecord]:
        """This session's trials so far."""
        return self.store.select(TrialRecord, session=self.record.id)

    def run(self, procedure: Procedure | None = None) -> Ending:
        """Carry out the paper's procedure to its goodbye, or another one."""
        ending: Ending = "interrupted"
        try:
            self._conductor.stand_by_with(self._paused_screen())
            ending = self._carry_out(procedure or lab_procedure(self._settings, self.plan, time.monotonic))
        except SessionOver as over:
            ending = over.ending
        finally:
            self.ending = ending
            self.store.end_session(self.record.id, ending)
        if procedure is None:
            self._say_goodbye()
        return ending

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
                    self._hold_while_paused()
                    reply = self._conductor.ask(self._screen(**step.fields))
                    self._recall()
                case NextTrial():
                    reply = self._trial(step.practice)

    def _say_goodbye(self) -> None:
        text = self._settings.text
        shown_s = 1.0 if self.ending == "stopped" else GOODBYE_S
        give_up_s = max(self._solution_ends_s, time.monotonic()) + shown_s
        self._conductor.forget_stop()
        with suppress(SessionOver):
            goodbye = self._screen(title=text.goodbye_title, body=text.goodbye)
            self._conductor.ask(goodbye, until=lambda: time.monotonic() > give_up_s)

    def _trial(self, practice: bool) -> TrialRecord | None:
        """Draw and run one trial; one that was never shown is drawn again."""
        while True:
            if self._hold_while_paused() or self._conductor.disturbed:
                self._ask_if_ready()
            drawn = self._sequencer.draw(self._history, self._searches, practice=practice, avoid=self.avoid)
            if drawn is None:
                return None
            trial = None
            try:
                trial = self._attempt(drawn, practice)
            finally:
                self._sequencer.shared.settle(drawn.trial_id, counts=bool(trial and self._search(trial)))
            if trial is not None:
                self._history.append(trial)
                self._searches[trial.position] = self._search(trial)
                self._tell(TrialEnded(trial))
                return trial

    def _attempt(self, drawn: Drawn, practice: bool) -> TrialRecord | None:
        stimulus = self._stimuli[drawn.choice.entry.name]
        ready = self._shelf.fetch(stimulus).result()
        self._load(ready)
        self._conductor.wait_until(self._solution_ends_s - COMMIT_AHEAD_S)
        if self.orders.pause or self._conductor.disturbed:
            return None
        self._require_fit()
        self._load(ready)
        with self.store.transaction():
            started = TrialRecord(
                id=drawn.trial_id,
                session=self.record.id,
                participant=self.record.participant,
                position=drawn.position,
                practice=practice,
                pair=stimulus.pair.name,
                scene=stimulus.scene,
                stimulus=stimulus.fingerprint,
                region=self.store.add_document(ready.region),
                first_image=drawn.choice.first_image,
                predicted_s=drawn.choice.predicted_s,
                selection_probability=drawn.choice.probability,
                started_at=now(),
            )
            self.store.start_trial(started, drawn.decision)
        result = self._play(started, stimulus, ready)
        if result and result.ending == "unshown" and result.detail not in ("", "stopped", "aborted"):
            raise UserError(f"The display refused to show {started.pair}: {result.detail}")
        if result and result.ending in ("click", "timeout"):
            self._solution_ends_s = time.monotonic() + self._settings.trial.solution_s
        else:
            self._conductor.disturbed = True
        return self.store.trial(started.id)

    def _play(self, started: TrialRecord, stimulus: Stimulus, ready: Ready) -> TrialResult | None:
        timing = self._settings.trial
        first, second = (ready.original, ready.changed)[:: 1 if started.first_image == "original" else -1]
        trial = Trial(
            id=started.id,
            first=first.digest,
            second=second.digest,
            outline=ready.overlay,
            image_ms=timing.image_ms,
            blank_ms=timing.blank_ms,
            timeout_s=timing.timeout_s,
            solution_s=timing.solution_s,
            grey=timing.grey,
            photodiode=timing.photodiode,
            allow_fast_flicker=timing.allow_fast_flicker,
            banner=self._banner(),
        )
        onset_s = guessed_s = 0.0
        guess = None

        def began() -> None:
            nonlocal onset_s
            onset_s = time.monotonic()
            self._tell(TrialBegan(started, stimulus))

        def load_the_likely_next() -> None:
            nonlocal guessed_s, guess
            if guess and guess.done():
                self._load(guess.result())
                guess = None
            now_s = time.monotonic()
            if onset_s and timing.solution_s < LOADING_S and not guess and now_s > guessed_s + GUESS_EVERY_S:
                guessed_s = now_s
                search_s = max(now_s - onset_s + GUESS_EVERY_S, (timing.image_ms + timing.blank_ms) / 1000)
                searches = self._searches | {started.position: (search_s, search_s < timing.timeout_s)}
                if likely := self._sequencer.peek(
                    [*self._history, started], searches, practice=False, avoid=self.avoid
                ):
                    guess = self._shelf.fetch(self._stimuli[likely.entry.name])

        return self._conductor.play(trial, began=began, meanwhile=load_the_likely_next)

    def _load(self, ready: Ready) -> None:
        for picture in (ready.original, ready.changed, ready.outline):
            self._station.load(picture)

    def _hold_while_paused(self) -> bool:
        if not self.orders.pause:
            return False
        self._conductor.ask(self._paused_screen(), until=lambda: not self.orders.pause)
        return True

    def _paused_screen(self) -> Screen:
        text = self._settings.text
        return self._screen(title=text.paused_title, body=text.paused, answerable=False)

    def _ask_if_ready(self) -> None:
        """Nobody is thrown into a trial straight from a pause or a fault."""
        text = self._settings.text
        self._conductor.ask(self._screen(title=text.ready_title, body=text.ready, hint=text.go_on))
        self._recall()

    def _recall(self) -> None:
        """Read the participant's trials, whose results may have come late."""
        self._history = self.store.select(TrialRecord, participant=self.record.participant)
        sessions = self.store.select(SessionRecord, participant=self.record.participant)
        timeouts_s = {session.id: session.settings.trial.timeout_s for session in sessions}
        self._searches = {trial.position: search_time(trial, timeouts_s[trial.session]) for trial in self._history}

    def _search(self, trial: TrialRecord) -> Search:
        return search_time(trial, self._settings.trial.timeout_s)

    def _screen(self, **fields: Any) -> Screen:
        return Screen(id=new_id(), grey=self._settings.trial.grey, banner=self._banner(), **fields)

    def _banner(self) -> str:
        text = self._settings.text
        return {"real": "", "pilot": text.pilot_banner or "PILOT", "simulated": text.simulated_banner}[self.record.mode]

    def _order(self, **orders: bool) -> None:
        vars(self.orders).update(orders)
        self._station.wake()

    def _tell(self, event: SessionEvent) -> None:
        if isinstance(event, Alert):
            self.store.log(self.record.id, event.text)
        for follower in self._followers:
            follower(event)
