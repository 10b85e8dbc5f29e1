"""One station in walk-up mode."""

import dataclasses
import secrets
import time
from contextlib import closing
from functools import partial
from string import digits
from typing import cast

from ...protocol.messages import Answered, Trial
from ..controller import Controller
from ..events import SessionEvent, TrialBegan
from ..monitor.colours import SessionColours
from ..procedures import artwork, kiosk
from ..procedures.closing import comparison, judged, result_page, time_to_find
from ..procedures.pages import banner
from ..procedures.steps import Farewell, Idle, Page, only
from ..storage.copies import keep_cache_small
from ..storage.records import ParticipantRecord, new_id
from ..storage.store import Store
from ..study.languages import Language, languages
from .admission import Applicant
from .loop import StationLoop
from .peers import Peers
from .picture_cache import Correction
from .session import Session
from .visitor_trials import VisitorTrials

CODE_LETTERS = "ACDEFHJKMNPRTWXY34679"  # none that is easily taken for another
PLAYED_BEFORE = "had played before, so may have seen a scene twice"


class Kiosk:
    """Stations of one controller share their `peers`."""

    def __init__(self, controller: Controller, loop: StationLoop, peers: Peers | None = None) -> None:
        self._controller = controller
        self._loop = loop
        self._peers = peers or Peers(controller.store, controller.settings.procedure)
        self._languages = languages(controller.settings)
        self._rehearsed = False
        self._shown_s: dict[str, float] = {}  # when each scene was last on this screen
        loop.followers.append(self._note)
        keep_cache_small(controller.store)

    def require_ready(self) -> SessionColours:
        """Raise whatever would stop a visit, so that nobody consents in vain."""
        colours, store = self._controller.require_ready(self._loop), self._controller.store
        store.query(f"PRAGMA user_version = {store.format}")  # it changes nothing, but the disk has to take it
        self._peers.refresh()
        if self._controller.settings.kiosk.demonstration and not self._rehearsed:  # it is slow the first time, too
            self._trials(self._languages[0], colours.show).demonstration(new_id(), "")
            self._rehearsed = True
        return colours

    def stay_closed(self, for_s: float) -> None:
        self._speak(self._languages[0])
        self._loop.run(only(Farewell(kiosk.closed_page(self._languages), for_s)))

    def attract(self) -> Answered | None:
        """Wait for a visitor. The answer's value is their language."""
        self._speak(self._languages[0])
        return cast(Answered | None, self._loop.run(only(Idle(kiosk.attract_page(self._languages)))))

    def visit(self, language_code: str = "") -> None:
        """See one visitor through, from the age to the result."""
        controller, loop, study = self._controller, self._loop, self._controller.settings
        language = next((each for each in self._languages if each.code == language_code), self._languages[0])
        self._speak(language)
        correct = self.require_ready().show  # the attract page may have been up for hours
        if (visitor := loop.run(kiosk.admission(study, language))) is None:
            return
        load = partial(self._load_demonstration, language, correct)
        if study.kiosk.demonstration and not loop.run(kiosk.demonstration(language.settings, load)):
            return
        if visitor.intake is None:
            with closing(Store(None)) as store:
                self._play(language, visitor.age, {}, store)
        elif intake := loop.run(kiosk.questions(study, language, visitor.intake)):
            self._play(language, visitor.age, intake, controller.store)

    def _speak(self, language: Language) -> None:
        """Every page from here on is in this language, and in the kiosk's look."""
        loop, info = self._loop, self._loop.station.info
        backdrop, touch = artwork.backdrop(info.width_px, info.height_px), language.settings.kiosk.input == "touch"
        loop.open_sitting(loop.mode, language.settings, backdrop=backdrop, touch=touch)

    def _trials(self, language: Language, correct: Correction) -> VisitorTrials:
        return VisitorTrials(language.settings, self._controller.study, self._loop.station.info, correct)

    def _load_demonstration(self, language: Language, correct: Correction) -> Trial:
        loop = self._loop
        trial, pictures = self._trials(language, correct).demonstration(new_id(), banner(language.settings, loop.mode))
        self._controller.store.mark_erased("trial", trial.id)  # so that its result is dropped whenever it comes
        loop.station.load(*pictures)
        return trial

    def _play(self, language: Language, age: int, intake: dict[str, str], store: Store) -> None:
        controller, loop, settings = self._controller, self._loop, language.settings
        # Right-to-left text would turn round the halves of a code that began with a digit.
        code = f"{_letters(1, CODE_LETTERS.rstrip(digits))}{_letters(3)}-{_letters(4)}" if intake else None
        person = ParticipantRecord.new(
            f"visitor-{_letters(7)}",
            withdrawal_code=code,
            excluded=PLAYED_BEFORE if intake.get("seen_before") == "played" else None,
        )
        colours = controller.require_ready(loop)
        session = controller.open_session(
            loop,
            Applicant(person, age, intake),
            store,
            avoid=self._watched(),
            settings=settings,
            colours=dataclasses.replace(colours, builder=self._trials(language, colours.show)),
        )
        session.run(
            kiosk.visit_procedure(settings, session.plan, code),
            farewell=lambda: self._result(session, language, age, code),
        )

    def _result(self, session: Session, language: Language, age: int, code: str | None) -> Page | None:
        trials = session.trials()
        looks = judged(trials)
        others = self._peers.meet(session.record, looks)
        if session.ending == "abandoned":
            return None
        whole = len(looks) == sum(not trial.catch for trial in trials)  # or the page's two counts would not agree
        times = list(zip(map(time_to_find, looks), others, strict=True))
        return result_page(language.settings, trials, comparison(language.settings.text, age, times * whole), code)

    def _note(self, event: SessionEvent) -> None:
        if isinstance(event, TrialBegan):
            self._shown_s[event.trial.scene] = time.monotonic()

    def _watched(self) -> list[str]:
        """The scenes that the queue has just seen; in a small study, only as many as leave a whole visit free."""
        settings = self._controller.settings
        since_s = time.monotonic() - 60 * settings.kiosk.avoid_minutes
        latest_first = sorted(self._shown_s, key=self._shown_s.__getitem__, reverse=True)
        spare = len({each.scene for each in self._controller.study.stimuli()}) - settings.kiosk.trials
        return [scene for scene in latest_first if self._shown_s[scene] > since_s][: max(spare, 0)]


def _letters(count: int, letters: str = CODE_LETTERS) -> str:
    return "".join(secrets.choice(letters) for _ in range(count))
