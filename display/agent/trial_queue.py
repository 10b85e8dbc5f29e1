"""What the window is given, and when: the queue of trials, the screen that waits, and the journal's entries.

Nothing is handed over before a trial's result is safe, or while the controller is out of reach. So typesetting and
uploads keep away from the flips, and a look is spent only when the trial is about to appear.
"""

import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ...protocol.instruments import Probed
from ...protocol.messages import (
    Abort,
    Answered,
    Began,
    Ended,
    Image,
    Message,
    Screen,
    StationInfo,
    Trial,
    TrialResult,
)
from ...protocol.wire import Complaint
from ..pages.worker import PageWorker
from ..pipe_messages import Pixels, Play, Saved, Show
from ..window.colour_path import ColourPath
from ..window.frames import refusal
from .journal import Journal
from .picture_store import PictureStore

MAX_WAITING = 32
_MAX_OLD_PAGES = 8
_JOURNAL_FULL = (
    "The display holds too many results that no study has collected. Run their studies at this station, "
    "or move its journal aside."
)


@dataclass(frozen=True)
class _Booking:
    """A trial that can run, and the files it holds."""

    play: Play
    store: str


class _UnplayableError(Exception):
    pass


class TrialQueue:
    """`tell` reaches the window, and `report` the controller of the given store (or any, for None)."""

    def __init__(
        self,
        info: StationInfo,
        journal: Journal,
        pictures: PictureStore,
        pages: PageWorker,
        *,
        tell: Callable[[object], None],
        report: Callable[[Message, str | None], None],
    ) -> None:
        self.info = info
        self.own_page_id = uuid.uuid4().hex
        self._journal, self._pictures, self._tell, self._report = journal, pictures, tell, report
        self._pages = pages
        self._waiting: deque[_Booking] = deque()
        self._in_window: dict[str, _Booking] = {}  # until the end of the feedback
        self._unsaved: str | None = None  # the trial whose result is not safe yet
        self._screen: Screen | None = None  # the controller's latest, until it is answered or a trial follows it
        self._page: Screen | None = None  # what the window was last given, if not a trial
        self._page_files: deque[tuple[Pixels, int]] = deque()  # each with the beat at which it was handed over
        self._beats = 0
        self._colours: ColourPath | None = None  # as this controller was last told
        self._tried_letters: set[str] = set()  # for a font, on this controller's pages
        self._stood_by = False  # the participant was last told to wait, which the controller may not know

    @property
    def busy(self) -> bool:
        return self._unsaved is not None

    @property
    def in_trial(self) -> bool:
        """From a trial's opening blank to the end of its feedback."""
        return bool(self._in_window)

    @property
    def at_leisure(self) -> bool:
        """Whether a page is up, so that slow work delays no trial."""
        return self._page is not None and not self._waiting

    def book(self, trial: Trial, store: str) -> None:
        if trial.id in self._in_window or any(booking.play.trial.id == trial.id for booking in self._waiting):
            return
        if trial.id in self._journal:
            # Not `unshown`, which would tell the controller that the scene is still unseen.
            spent = TrialResult(trial_id=trial.id, ending="interrupted", detail="This trial's id was used before.")
            self._report(next((held for held in self._journal.held(store) if held.trial_id == trial.id), spent), store)
            return
        if self._journal.full:  # so not even this refusal goes into it
            self._report(TrialResult(trial_id=trial.id, ending="unshown", detail=_JOURNAL_FULL), store)
            return
        try:
            self._waiting.append(_Booking(self._prepare(trial), store))
            self._screen = None
        except _UnplayableError as error:
            self._finish(TrialResult(trial_id=trial.id, ending="unshown", detail=str(error)), store)

    def show(self, screen: Screen) -> None:
        self._screen = screen

    def lend_screen(self) -> None:
        """Something else than a trial or a page is about to replace the page."""
        self._screen = self._page = None

    def abort(self, trial_id: str) -> None:
        if trial_id in self._in_window:
            self._tell(Abort(trial_id=trial_id))
        for booking in [booking for booking in self._waiting if booking.play.trial.id == trial_id]:
            self._waiting.remove(booking)
            self._drop(booking)

    def abort_running(self) -> None:
        for trial_id in self._in_window:
            self._tell(Abort(trial_id=trial_id))

    def clear(self) -> None:
        """Drop all that waits. What the window has begun, it finishes."""
        self._screen, self._stood_by, self._tried_letters = None, False, set()
        self._colours = None
        while self._waiting:
            self._drop(self._waiting.popleft())

    def hear(self, report: Message) -> None:
        """Take a report from the window."""
        match report:
            case TrialResult():
                self._finish(report, self._in_window[report.trial_id].store)
                self.confirm_saved()
            case Began():
                while self._page_files:  # all from before this trial
                    self._pictures.release(self._page_files.popleft()[0])
                self._report(report, self._in_window[report.trial_id].store)
            case Ended():
                if booking := self._in_window.pop(report.trial_id, None):
                    self._pictures.release(*booking.play.files)
                    self._report(report, booking.store)
            case Answered():
                self._answer(report)
            case Probed():
                self._colours = ColourPath(report.monitor, report.lut)
                self._report(report, None)
            case _:
                self._report(report, None)
        if isinstance(report, TrialResult) and report.cut_short:
            self._pictures.release(*self._in_window.pop(report.trial_id).play.files)

    def beat(self) -> None:
        """The render loop has turned. After two turns outside a trial it has read every page sent before them."""
        if not self._in_window:
            self._beats += 1
        while len(self._page_files) > 1 and self._beats >= self._page_files[1][1] + 2:
            self._pictures.release(self._page_files.popleft()[0])

    def advance(self, standby: Screen | None) -> None:
        """Hand over whatever is due. `standby` takes the controller's place, and is None while that is in reach."""
        self.confirm_saved()
        if self._stood_by and self._waiting and standby is None:  # nobody is thrown from a pause into a trial
            self._stood_by = False
            while self._waiting:
                self._drop(self._waiting.popleft())
        while self._waiting and not self.busy and standby is None:
            self._play(self._waiting.popleft())
        if self.busy or len(self._page_files) > _MAX_OLD_PAGES:
            return
        if standby is not None:
            if not self._in_window:
                self._stood_by = True
                self._put_up(self._own(standby))
        elif self._screen is not None:
            self._stood_by = False
            self._put_up(self._screen)
        elif self._page is not None and self._page.id == self.own_page_id:
            self._put_up(self._own(Screen(id=self.own_page_id, grey=self._page.grey, banner=self._page.banner)))

    def _own(self, screen: Screen) -> Screen:
        return replace(screen, id=self.own_page_id, answerable=False, buttons=(), timeout_s=None)

    def _answer(self, answer: Answered) -> None:
        if self._page is not None and self._page.id == answer.screen_id:
            self._page = None
        if answer.screen_id == self.own_page_id:  # only Escape answers it, and it is meant for the page underneath
            if self._screen is None:
                return
            answer = replace(answer, screen_id=self._screen.id)
        if self._screen is not None and self._screen.id == answer.screen_id:
            self._screen = None
        self._report(answer, None)

    def _prepare(self, trial: Trial) -> Play:
        if len(self._waiting) >= MAX_WAITING:
            raise _UnplayableError(f"{MAX_WAITING} trials are waiting already.")
        pictures = {}
        for use in trial.pictures():
            pixels, mode = self._pictures.find(use.digest), "RGB" if isinstance(use, Image) else "RGBA"
            if pixels is None or pixels.mode != mode:
                raise _UnplayableError(f"The display does not have the {mode} picture {use.digest[:12]}.")
            pictures[use.digest] = pixels
        if reason := refusal(Play(trial, pictures, None), (self.info.width_px, self.info.height_px)):
            raise _UnplayableError(reason)
        banner = None
        try:
            if trial.banner:
                banner = self._pictures.write(*self._pages.render_banner(trial.banner, self.info.width_px))
        except OSError as error:
            raise _UnplayableError(f"The display could not make the banner: {error}.") from error
        self._pictures.hold(*pictures.values())
        return Play(trial, pictures, banner, self._colours)

    def _play(self, booking: _Booking) -> None:
        trial_id = booking.play.trial.id
        self._pages.rest()
        try:
            self._journal.start(trial_id, booking.store)
        except OSError as error:
            self._drop(booking, f"The display cannot write its journal: {error.strerror}. Free some space on its disk.")
            return
        self._in_window[trial_id], self._unsaved, self._page = booking, trial_id, None
        self._tell(booking.play)

    def _drop(self, booking: _Booking, why: str = "") -> None:
        self._pictures.release(*booking.play.files)
        self._finish(TrialResult(trial_id=booking.play.trial.id, ending="unshown", detail=why), booking.store)

    def _finish(self, result: TrialResult, store: str) -> None:
        self._journal.finish(result, store)
        self._report(result, store)

    def confirm_saved(self) -> None:
        if self._unsaved and self._journal.is_safe(self._unsaved):
            self._tell(Saved(self._unsaved))
            self._unsaved = None

    def _put_up(self, screen: Screen) -> None:
        if screen == self._page:
            return
        self._page = screen
        width, height = self.info.width_px, self.info.height_px
        data, targets = self._pages.render_screen(screen, width, height)
        page = self._pictures.write(data, width, height)
        self._page_files.append((page, self._beats))
        self._tell(Show(screen, page, targets))
        self._check_fonts(screen)

    def _check_fonts(self, screen: Screen) -> None:
        """Typst brings a font for ASCII."""
        texts = screen.title, screen.body, screen.notice, screen.hint, *(button.label for button in screen.buttons)
        letters = {letter for letter in "".join((*texts, screen.banner)) if not letter.isascii()} - self._tried_letters
        self._tried_letters |= letters
        if letters and (letter := self._pages.letter_without_font("".join(sorted(letters)))):
            remedy = "Install a font for that script there (on Debian, fonts-noto-core and fonts-noto-cjk)."
            text = f"The station has no font for {letter} (U+{ord(letter):04X}), and shows a box instead. {remedy}"
            self._report(Complaint(text=text), None)
