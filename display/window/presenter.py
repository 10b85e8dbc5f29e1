"""Decides what is drawn and when it is flipped. It has the trial or screen that is up, and at most one to follow.

It does no input or output of its own: it is handed a renderer, a clock and a way to report. After any input or message
the caller runs `step`, which does at most one slow thing, and then sleeps until the time that `step` returns.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Literal, Protocol

from msgspec.structs import replace

from ...protocol.messages import Abort, Answered, Ended, Overlay, Report, Response, TrialResult
from ..pipe_messages import Happened, Pixels, Play, Quit, Saved, Show
from .colour_path import ColourPath
from .colour_watch import ColourWatch
from .frames import Fill, Frame, Placed, Shade, Size, Texture, blank_look, image_origin, origin, refusal, trial_frame
from .inputs import Input, Key, Notice, Press, SpillGuard, Trouble, TroubleChange
from .pacing import RefreshRate
from .swaps import Swap, SwapLog
from .trial_run import Stop, TrialRun, TrialState, unshown
from .vsync import Vsync

OPENING_GREY = 128
UPLOAD_SLACK_S = 0.1
LINGER_S = 0.25  # an answered page or a trial's last blank stays this long, so that no grey flashes before the next
BACKDROP_LINGER_S = 3.0  # grey between two pages in colour would be a flash, and they take longer to draw
ESCAPE_MEMORY_S = 1.0  # an Escape between two trials stops the second
SAVE_TIMEOUT_S = 5.0  # when told to quit at once
AT_ONCE = -inf


class Renderer(Protocol):
    @property
    def size(self) -> Size: ...

    def load(self, pixels: Pixels) -> Texture:
        """Raises OSError if the pixels cannot be had."""

    def release(self, texture: Texture) -> None: ...

    def draw(self, frame: Frame) -> None:
        """Draw out of sight."""

    def flip(self) -> Swap:
        """Show what was drawn, and return once it has appeared."""

    def centre_pointer(self) -> None: ...

    def show_pointer(self, shown: bool) -> None: ...


@dataclass(eq=False)
class _Item:
    """A trial or screen, with those of its textures that are loaded."""

    order: Play | Show
    textures: dict[Pixels, Texture] = field(default_factory=dict)

    def missing(self) -> list[Pixels]:
        return [pixels for pixels in self.order.files if pixels not in self.textures]


class Presenter:
    def __init__(
        self,
        renderer: Renderer,
        vsync: Vsync,
        clock: Callable[[], float],
        report: Callable[[Report], None],
        read_colours: Callable[[], ColourPath],
        announce: Callable[[Happened], None] = lambda _: None,
    ) -> None:
        self._announce = announce
        self._renderer, self._clock, self._report, self._read_colours = renderer, clock, report, read_colours
        self.retime(vsync)
        self._swaps = SwapLog()
        self._item: _Item | None = None
        self._next: _Item | None = None  # loaded behind the feedback; the agent has the queue
        self._run: TrialRun | None = None  # while the item is a trial
        self._watch: ColourWatch | None = None  # until that trial has its result
        self._page_s = inf  # since when the item, if a screen, has been up
        self._grey: Shade = OPENING_GREY
        self._held: tuple[Placed | Fill, ...] = ()
        self.pressed = False  # Space or the mouse, since `hold`
        self._drawn: Frame | None = None
        self._visible: Frame | None = Frame(OPENING_GREY)
        self._blank: tuple[object, float] | None = None  # the last trial's, while it is visible: its look and onset
        self._guards: defaultdict[str, SpillGuard] = defaultdict(SpillGuard)  # by input
        self._troubles: dict[Trouble, float] = {}
        self._linger_until_s = self._idle_escape_s = -inf
        self._quitting = False
        self._give_up_s = inf

    @property
    def finished(self) -> bool:
        return self._quitting and (self._run is None or self._clock() >= self._give_up_s)

    @property
    def busy(self) -> bool:
        return self._run is not None or bool(self._next and isinstance(self._next.order, Play))

    @property
    def holding(self) -> bool:
        """Whether what was given to `hold` is still up."""
        return bool(self._held)

    def hold(self, *layers: Placed | Fill) -> None:
        """Put these up on grey now, in place of any screen, until an order or an Escape releases them."""
        self._drop_next("")
        self._clear()
        self._held, self._grey, self._visible, self.pressed = layers, OPENING_GREY, None, False
        self._renderer.show_pointer(True)
        self._show(Frame(self._grey, layers))

    def retime(self, vsync: Vsync) -> None:
        """Count the phases of later trials by a new measurement."""
        self._rate, self._flips_expected = RefreshRate(vsync), vsync.trusted

    def receive(self, message: Play | Show | Saved | Abort | Quit) -> None:
        now_s, run = self._clock(), self._run
        match message:
            case Play(trial=trial) if self._quitting:
                self._report(unshown(trial, "aborted", now_s))
            case Play(trial=trial) if now_s < self._idle_escape_s + ESCAPE_MEMORY_S:
                self._idle_escape_s = -inf
                self._report(unshown(trial, "stopped", now_s))
            case Play() | Show():
                self._drop_next("")
                self._next = _Item(message)
            case Saved(trial_id=trial_id) if run and run.trial.id == trial_id:
                run.saved(now_s)
            case Abort(trial_id=trial_id) if run and run.trial.id == trial_id:
                run.stop("aborted", now_s)
            case Abort(trial_id=trial_id):
                self._drop_trial("aborted", only=trial_id)
            case Quit():
                self._quitting = True
                self._drop_trial("aborted")
        self._retire_trial()

    def sense(self, event: Input) -> None:
        match event:
            case Press() | Key(name="space") if self._held:
                self.pressed = True
            case Press():
                self._press(event)
            case Key(name="escape"):
                self._stop("stopped")
            case Key():
                self._key(event)
            case TroubleChange():
                if event.present:
                    self._troubles.setdefault(event.kind, event.time_s)
                else:
                    self._troubles.pop(event.kind, None)
                if self._run:
                    self._run.trouble(event.kind, event.present, event.time_s)
            case Notice(what="exposed"):
                self._drawn = self._visible = self._blank = None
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
        if self._next and not self._quitting:
            self._take(self._next)
            return AT_ONCE
        if self._item and isinstance(self._item.order, Show):
            return self._step_page(self._item.order, self._item, read_s)
        if read_s < self._linger_until_s:
            return self._linger_until_s
        self._blank = None
        self._show(Frame(self._grey, self._held))
        return inf

    def _let_go(self) -> None:
        for layer in self._held:
            if isinstance(layer, Placed):
                self._renderer.release(layer.texture)
        self._held = ()

    def _step_trial(self, run: TrialRun, play: Play, item: _Item) -> float:
        frame = trial_frame(play, item.textures, self._renderer.size, run.upcoming)
        wake_s = min(run.swap_s, run.end_s)
        may_load = run.state is not TrialState.RUNNING and wake_s - self._clock() > UPLOAD_SLACK_S
        if run.swap_s < inf and frame != self._drawn:
            self._draw(frame)
            run.drawn(self._clock())
        elif self._clock() >= run.swap_s:
            run.flipped(self._flip())
            self._renderer.show_pointer(run.wants_pointer and not play.trial.touch)
            self._retire_trial()
        elif self._next and self._next.missing() and may_load:
            self._load_one(self._next)
        else:
            if self._watch:
                self._watch.use_slack(wake_s)
            return wake_s
        return AT_ONCE

    def _step_page(self, show: Show, item: _Item, read_s: float) -> float:
        self._renderer.show_pointer(not show.screen.touch)
        self._show(Frame(self._grey, (Placed(item.textures[show.page], *origin(show.page, self._renderer.size)),)))
        self._page_s = min(self._page_s, self._clock())
        deadline_s = self._page_s + (show.screen.timeout_s or inf)
        if read_s < deadline_s:
            return deadline_s
        self._answer(show, "timeout")
        return AT_ONCE

    def _take(self, item: _Item) -> None:
        order, size = item.order, self._renderer.size
        if isinstance(order, Play) and not item.missing() and (reason := refusal(order, size)):
            self._drop_next(reason)
        elif item.missing():
            self._load_one(item)
        else:
            self._clear()
            self._item, self._next, self._visible, self._linger_until_s = item, None, None, -inf
            if isinstance(order, Show):
                self._grey = order.screen.grey
            else:
                self._grey = order.trial.background
                self._watch = ColourWatch(self._read_colours, self._clock, order.colours)
                blank_s = self._blank[1] if self._blank and self._blank[0] == blank_look(order, size) else None
                self._run = TrialRun(order.trial, self._rate, self._report_trial, blank_s, self._announce)
                for kind, since_s in self._troubles.items():
                    self._run.trouble(kind, True, since_s)
                self._renderer.centre_pointer()

    def _report_trial(self, report: Report) -> None:
        if isinstance(report, TrialResult) and self._watch:
            watch, self._watch = self._watch, None
            if report.flips:
                report = replace(report, incidents=(*report.incidents, *watch.finish()))
                report = self._swaps.complete_result(report, flips_expected=self._flips_expected)
        elif isinstance(report, Ended):
            report = self._swaps.complete_ending(report)
        self._report(report)

    def _fresh(self, name: str, time_s: float, spot: tuple[int, int] = (0, 0), *, aimed: bool = False) -> bool:
        shown_s = self._run.stage_onset_s(time_s) if self._run else self._page_s
        return self._guards[name].admits(time_s, shown_s, spot, aimed=aimed)

    def _key(self, key: Key) -> None:
        if not self._fresh(key.name, key.time_s):
            return
        if self._run:
            self._run.respond(
                Response(input=key.name, time_s=key.time_s, clock=key.clock), lambda _: False, self._clock()
            )
        elif key.name == "space" and (show := self._page()) and show.screen.answerable and not show.screen.buttons:
            self._answer(show, "continued")

    def _press(self, press: Press) -> None:
        show = self._page()
        if not self._fresh("click", press.time_s, (press.x, press.y), aimed=bool(show and show.screen.buttons)):
            return
        if self._run and self._item and isinstance(play := self._item.order, Play):
            left, top = image_origin(play, self._renderer.size)
            click = Response(input="click", time_s=press.time_s, x=press.x - left, y=press.y - top, clock=press.clock)
            on_images = any(0 <= click.x < width and 0 <= click.y < height for width, height in play.image_sizes)
            if play.trial.touch and not on_images:  # a hand that rests on the margin must not use up the look
                return

            def hits(target: Overlay) -> bool:
                return play.pictures[target.digest].covers(click.x - target.x, click.y - target.y)

            self._run.respond(click, hits, self._clock())
        elif show and show.screen.answerable and not show.screen.buttons:
            self._answer(show, "continued")
        elif show and show.screen.answerable:
            left, top = origin(show.page, self._renderer.size)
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
        elif why == "stopped" and not self._next:
            self._idle_escape_s = self._clock()
        self._drop_trial(why)

    def _page(self) -> Show | None:
        return self._item.order if self._item and isinstance(self._item.order, Show) else None

    def _answer(self, show: Show, how: Literal["continued", "button", "stopped", "timeout"], value: str = "") -> None:
        self._report(Answered(screen_id=show.screen.id, how=how, value=value))
        self._clear()
        self._linger_until_s = self._clock() + (BACKDROP_LINGER_S if show.screen.backdrop else LINGER_S)

    def _retire_trial(self) -> None:
        if self._run and self._item and self._run.state is TrialState.OVER:
            if (blank := self._run.closing_blank) and self._visible and isinstance(self._item.order, Play):
                self._blank = blank_look(self._item.order, self._renderer.size), blank.shown_s
                self._linger_until_s = self._clock() + LINGER_S
            self._clear()

    def _clear(self) -> None:
        self._let_go()
        self._swaps.forget_earlier()
        if self._item:
            self._release(self._item)
        self._item, self._run, self._page_s, self._drawn = None, None, inf, None

    def _drop_trial(self, detail: str, only: str | None = None) -> None:
        if self._next and isinstance(self._next.order, Play) and only in (None, self._next.order.trial.id):
            self._drop_next(detail)

    def _drop_next(self, detail: str) -> None:
        if item := self._next:
            self._next = None
            self._release(item)
            if isinstance(item.order, Play):
                self._report(unshown(item.order.trial, detail, self._clock()))

    def _load_one(self, item: _Item) -> None:
        pixels = item.missing()[0]
        try:
            item.textures[pixels] = self._renderer.load(pixels)
        except OSError as error:
            self._drop_next(f"A picture could not be loaded: {error}")

    def _release(self, item: _Item) -> None:
        for texture in item.textures.values():
            self._renderer.release(texture)

    def _show(self, frame: Frame) -> None:
        if frame != self._visible:
            self._draw(frame)
            self._flip()

    def _draw(self, frame: Frame) -> None:
        self._renderer.draw(frame)
        self._drawn = frame

    def _flip(self) -> float:
        self._visible, self._drawn, self._blank = self._drawn, None, None
        self._swaps.add(swap := self._renderer.flip())
        return swap.shown_s
