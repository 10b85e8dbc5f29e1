"""Takes trials and screens in order, and decides what is drawn and when it is flipped.

It does no input or output of its own: it is handed a stage, a clock and a way to report. After any input or message
the caller runs `step`, which does at most one slow thing, and then sleeps until the time that `step` returns.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Literal, Protocol

from msgspec.structs import replace

from ...protocol.messages import Abort, Answered, Click, Report, TrialResult
from ..handoff import Pixels, Play, Quit, Saved, Show
from .cadence import Cadence
from .colour_path import ColourPath
from .colour_watch import ColourWatch
from .flicker import Refresh
from .frames import Fill, Frame, Placed, Shade, Size, Texture, origin, refusal, trial_frame
from .inputs import Condition, Input, Key, Notice, Press, SpillGuard, Trouble
from .trial import State, Stop, TrialRun, unshown

OPENING_GREY = 128
UPLOAD_SLACK_S = 0.1
LINGER_S = 0.25  # an answered page stays this long, so that no grey flashes between two pages
ESCAPE_MEMORY_S = 1.0  # an Escape between two trials stops the second
SAVE_TIMEOUT_S = 5.0  # when told to quit at once
AT_ONCE = -inf


class Stage(Protocol):
    @property
    def size(self) -> Size: ...

    def load(self, pixels: Pixels) -> Texture:
        """Raises OSError if the pixels cannot be had."""

    def release(self, texture: Texture) -> None: ...

    def draw(self, frame: Frame) -> None:
        """Draw out of sight."""

    def flip(self) -> float:
        """Show what was drawn, and return the time at which it appeared."""

    def centre_pointer(self) -> None: ...


@dataclass(eq=False)
class _Item:
    """A trial or screen, with those of its textures that are loaded."""

    order: Play | Show
    textures: dict[Pixels, Texture] = field(default_factory=dict)

    def missing(self) -> list[Pixels]:
        order = self.order
        needed = (order.page,) if isinstance(order, Show) else (order.first, order.second, order.outline, order.banner)
        return [pixels for pixels in needed if pixels and pixels not in self.textures]


class Director:
    def __init__(
        self,
        stage: Stage,
        cadence: Cadence,
        clock: Callable[[], float],
        report: Callable[[Report], None],
        read_colours: Callable[[], ColourPath],
    ) -> None:
        self._stage, self._clock, self._report, self._read_colours = stage, clock, report, read_colours
        self._refresh = Refresh(cadence)
        self._queue: deque[_Item] = deque()
        self._item: _Item | None = None
        self._run: TrialRun | None = None  # while the item is a trial
        self._watch: ColourWatch | None = None  # until that trial has its result
        self._page_s = inf  # since when the item, if a screen, has been up
        self._grey: Shade = OPENING_GREY
        self._held: tuple[Placed | Fill, ...] = ()
        self.pressed = False  # Space or the mouse, since `hold`
        self._drawn: Frame | None = None
        self._visible: Frame | None = Frame(OPENING_GREY)
        self._clicks, self._spaces = SpillGuard(), SpillGuard()
        self._troubles: dict[Trouble, float] = {}
        self._linger_until_s = self._idle_escape_s = -inf
        self._quitting = False
        self._give_up_s = inf

    @property
    def finished(self) -> bool:
        return self._quitting and (self._run is None or self._clock() >= self._give_up_s)

    @property
    def busy(self) -> bool:
        return self._run is not None or any(isinstance(item.order, Play) for item in self._queue)

    @property
    def holding(self) -> bool:
        """Whether what was given to `hold` is still up."""
        return bool(self._held)

    def hold(self, *layers: Placed | Fill) -> None:
        """Put these up on grey now, in place of any screen, until an order or an Escape releases them."""
        for item in list(self._queue):
            self._discard(item, "")
        self._clear()
        self._held, self._grey, self._visible, self.pressed = layers, OPENING_GREY, None, False
        self._show(Frame(self._grey, layers))

    def retime(self, cadence: Cadence) -> None:
        """Count the phases of later trials by a new measurement."""
        self._refresh = Refresh(cadence)

    def receive(self, message: Play | Show | Saved | Abort | Quit) -> None:
        now_s, run = self._clock(), self._run
        match message:
            case Play(trial=trial) if self._quitting:
                self._report(unshown(trial, "aborted", now_s))
            case Play(trial=trial) if now_s < self._idle_escape_s + ESCAPE_MEMORY_S:
                self._idle_escape_s = -inf
                self._report(unshown(trial, "stopped", now_s))
            case Play() | Show():
                self._queue.append(_Item(message))
            case Saved(trial_id=trial_id) if run and run.trial.id == trial_id:
                run.saved(now_s)
            case Abort(trial_id=trial_id) if run and run.trial.id == trial_id:
                run.stop("aborted", now_s)
            case Abort(trial_id=trial_id):
                self._drop_trials("aborted", only=trial_id)
            case Quit():
                self._quitting = True
                self._drop_trials("aborted")
        self._retire_trial()

    def sense(self, event: Input) -> None:
        match event:
            case Press() | Key(name="space") if self._held:
                self.pressed = True
            case Press():
                self._press(event)
            case Key(name="space"):
                fresh = self._spaces.admits(event.time_s, self._page_s)
                if fresh and (show := self._page()) and show.screen.answerable and not show.screen.buttons:
                    self._answer(show, "continued")
            case Key(name="escape"):
                self._stop("stopped")
            case Condition():
                if event.present:
                    self._troubles.setdefault(event.kind, event.time_s)
                else:
                    self._troubles.pop(event.kind, None)
                if self._run:
                    self._run.trouble(event.kind, event.present, event.time_s)
            case Notice(what="exposed"):
                self._drawn = self._visible = None
            case Notice():
                self._stop("stopped" if event.what == "closed" else "aborted")
                self._quitting = True
                self._give_up_s = min(self._give_up_s, self._clock() + SAVE_TIMEOUT_S)
        self._retire_trial()

    def step(self, read_s: float) -> float:
        """Do what is due and return when to step next. All input from before `read_s` has been sensed."""
        if self._run:
            self._run.tick(read_s)
            self._retire_trial()
        if self._run and self._item and isinstance(self._item.order, Play):
            return self._step_trial(self._run, self._item.order, self._item)
        if self._queue and not self._quitting:
            self._take_next()
            return AT_ONCE
        if self._item and isinstance(self._item.order, Show):
            return self._step_page(self._item.order, self._item, read_s)
        if read_s < self._linger_until_s:
            return self._linger_until_s
        self._show(Frame(self._grey, self._held))
        return inf

    def _let_go(self) -> None:
        for layer in self._held:
            if isinstance(layer, Placed):
                self._stage.release(layer.texture)
        self._held = ()

    def _step_trial(self, run: TrialRun, play: Play, item: _Item) -> float:
        frame = trial_frame(play, item.textures, self._stage.size, run.next_phase, run.state is not State.SEARCH)
        wake_s = min(run.swap_s, run.end_s)
        if run.swap_s < inf and frame != self._drawn:
            self._draw(frame)
        elif self._clock() >= run.swap_s:
            run.flipped(self._flip())
        elif run.state is not State.SEARCH and wake_s - self._clock() > UPLOAD_SLACK_S and self._next_needs_loading():
            self._load_one(self._queue[0])
        else:
            if self._watch:
                self._watch.use_slack(wake_s)
            return wake_s
        return AT_ONCE

    def _step_page(self, show: Show, item: _Item, read_s: float) -> float:
        self._show(Frame(self._grey, (Placed(item.textures[show.page], *origin(show.page, self._stage.size)),)))
        self._page_s = min(self._page_s, self._clock())
        deadline_s = self._page_s + (show.screen.timeout_s or inf)
        if read_s < deadline_s:
            return deadline_s
        self._answer(show, "timeout")
        return AT_ONCE

    def _take_next(self) -> None:
        item = self._queue[0]
        order, size = item.order, self._stage.size
        if isinstance(order, Show) and len(self._queue) > 1:
            self._discard(item, "")  # replaced before it appeared
        elif isinstance(order, Play) and (reason := refusal(order.trial, order.first, order.second, size)):
            self._discard(item, reason)
        elif item.missing():
            self._load_one(item)
        else:
            self._clear()
            self._item, self._visible, self._linger_until_s = self._queue.popleft(), None, -inf
            if isinstance(order, Show):
                self._grey = order.screen.grey
            else:
                self._grey = order.trial.backdrop or order.trial.grey
                self._watch = ColourWatch(self._read_colours, self._clock, order.colours)
                self._run = TrialRun(order.trial, self._refresh, self._report_trial)
                for kind, since_s in self._troubles.items():
                    self._run.trouble(kind, True, since_s)
                self._stage.centre_pointer()

    def _report_trial(self, report: Report) -> None:
        if isinstance(report, TrialResult) and self._watch:
            watch, self._watch = self._watch, None
            if report.flips:
                report = replace(report, incidents=(*report.incidents, *watch.finish()))
        self._report(report)

    def _press(self, press: Press) -> None:
        show, spot = self._page(), (press.x, press.y)
        shown_s = self._run.onset_s if self._run else self._page_s
        if not self._clicks.admits(press.time_s, shown_s, spot, aimed=bool(show and show.screen.buttons)):
            return
        if self._run and self._item and isinstance(self._item.order, Play):
            left, top = origin(self._item.order.first, self._stage.size)
            self._run.click(
                Click(time_s=press.time_s, x=press.x - left, y=press.y - top, clock=press.clock), self._clock()
            )
        elif show and show.screen.answerable and not show.screen.buttons:
            self._answer(show, "continued")
        elif show and show.screen.answerable:
            left, top = origin(show.page, self._stage.size)
            for target in show.targets:
                if 0 <= press.x - left - target.x < target.width and 0 <= press.y - top - target.y < target.height:
                    self._answer(show, "button", target.value)
                    break

    def _stop(self, why: Stop) -> None:
        if self._run:
            self._run.stop(why, self._clock())
        elif self._held:
            self._let_go()
        elif why == "stopped" and (show := self._page()):
            self._answer(show, "stopped")
        elif why == "stopped" and not self._queue:
            self._idle_escape_s = self._clock()
        self._drop_trials(why)

    def _page(self) -> Show | None:
        return self._item.order if self._item and isinstance(self._item.order, Show) else None

    def _answer(self, show: Show, how: Literal["continued", "button", "stopped", "timeout"], value: str = "") -> None:
        self._report(Answered(screen_id=show.screen.id, how=how, value=value))
        self._clear()
        self._linger_until_s = self._clock() + LINGER_S

    def _retire_trial(self) -> None:
        if self._run and self._run.state is State.OVER:
            self._clear()

    def _clear(self) -> None:
        self._let_go()
        if self._item:
            self._release(self._item)
        self._item, self._run, self._page_s, self._drawn = None, None, inf, None

    def _drop_trials(self, detail: str, only: str | None = None) -> None:
        for item in list(self._queue):
            if isinstance(item.order, Play) and only in (None, item.order.trial.id):
                self._discard(item, detail)

    def _discard(self, item: _Item, detail: str) -> None:
        self._queue.remove(item)
        self._release(item)
        if isinstance(item.order, Play):
            self._report(unshown(item.order.trial, detail, self._clock()))

    def _next_needs_loading(self) -> bool:
        return bool(self._queue and self._queue[0].missing())

    def _load_one(self, item: _Item) -> None:
        pixels = item.missing()[0]
        try:
            item.textures[pixels] = self._stage.load(pixels)
        except OSError as error:
            self._discard(item, f"A picture could not be loaded: {error}")

    def _release(self, item: _Item) -> None:
        for texture in item.textures.values():
            self._stage.release(texture)

    def _show(self, frame: Frame) -> None:
        if frame != self._visible:
            self._draw(frame)
            self._flip()

    def _draw(self, frame: Frame) -> None:
        self._stage.draw(frame)
        self._drawn = frame

    def _flip(self) -> float:
        self._visible, self._drawn = self._drawn, None
        return self._stage.flip()
