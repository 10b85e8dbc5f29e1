"""The window process: opens the window, measures the screen, and turns the render loop.

It has no network socket, journal or busy thread, so nothing but the operating system can delay a flip.
"""

import gc
import os
import platform
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

import pyglet

from ...errors import UserError
from ...protocol.instruments import Patch, Probe, Survey
from ...protocol.messages import StationInfo
from ..agent.watchdog import notify
from ..options import DisplayOptions
from ..own_server import OWNED
from ..pipe_messages import Alive, Happened, Measure, Measured, Opened
from . import clock
from .diagnostics import Diagnostics, read_colour_path
from .frames import Frame
from .inputs import Notice, TroubleChange
from .monitors import NoMonitor, find_screen, open_display
from .presenter import OPENING_GREY, Presenter
from .vsync import Vsync, measure_vsync

if TYPE_CHECKING:
    from .surface import Surface

LONGEST_SLEEP_S = 0.05  # so that a stall is seen even when it moves no flip, and the video LUT is read often
STALL_S = 0.1
ALIVE_EVERY_S = 0.5
NICENESS = -10
LOOK_FOR_MONITOR_EVERY_S = 2.0
ASSUMED_PX_PER_CM = 96 / 2.54


def run_window(options: DisplayOptions, pipe: Connection, *, await_monitor: bool = False) -> None:
    """Show what the agent sends until it says to quit, the pipe closes, or the window is closed."""
    _raise_priority()
    with _stop_signals() as signals:
        surface = _open_surface(options, (lambda: not (signals or pipe.poll())) if await_monitor else None)
        if surface is None:
            return
        with closing(surface), suppress(EOFError, ConnectionError):  # the agent has gone
            for _ in range(2):  # both buffers, since measuring swaps them without drawing
                surface.draw(Frame(OPENING_GREY))
                surface.flip()
            vsync = measure_vsync(surface.flip, clock.sleep_until, surface.monitor().mode_hz)
            pipe.send(Opened(_describe(options, surface, vsync)))
            surface.warm_up()
            gc.freeze()  # a full collection of all that was imported would outlast a refresh
            _turn_loop(options, surface, vsync, pipe, signals)


def _turn_loop(options: DisplayOptions, surface: "Surface", vsync: Vsync, pipe: Connection, signals: list[int]) -> None:
    def tell_markers(event: Happened) -> None:
        if options.lsl and _has_room(pipe):
            pipe.send(event)

    colours = partial(read_colour_path, options.name, surface)
    presenter = Presenter(surface, vsync, clock.now_s, pipe.send, colours, tell_markers)
    announced = vsync
    wake_s = alive_s = clock.now_s()

    def beat(slack_s: float = 0.0) -> None:
        nonlocal alive_s
        if (now_s := clock.now_s()) >= alive_s + slack_s:
            alive_s = now_s + ALIVE_EVERY_S
            surface.keep_awake()
            if vsync.trusted and announced.obstacle and not presenter.busy:
                presenter.sense(Notice("exposed"))  # only another swap can show that flips are back
            if _has_room(pipe):
                pipe.send(Alive())

    diagnostics = Diagnostics(options.name, surface, presenter, beat)
    while not presenter.finished:
        surface.wait(pipe, max(0.0, wake_s - clock.now_s()))
        read_s = clock.now_s()
        events = surface.read_inputs()
        if (now_s := clock.now_s()) - wake_s > STALL_S:  # judged after reading, since a response may end the trial
            presenter.sense(TroubleChange(wake_s, "stall", True))
            presenter.sense(TroubleChange(now_s, "stall", False))
        for event in events:
            presenter.sense(event)
        if signals:
            presenter.sense(Notice("terminated"))
        while pipe.poll():
            if isinstance(message := pipe.recv(), Probe | Patch | Survey):
                pipe.send(diagnostics.answer(message))
            elif isinstance(message, Measure):
                announced = vsync = diagnostics.measure_vsync()
                presenter.retime(vsync)
                pipe.send(Measured(_describe(options, surface, vsync)))
            else:
                presenter.receive(message)
        wake_s = min(max(presenter.step(read_s), read_s), read_s + LONGEST_SLEEP_S)
        if vsync.trusted and (obstacle := surface.last_swap.obstacle) != announced.obstacle:
            announced = replace(vsync, obstacle=obstacle)  # by which the next session is accepted or refused
            pipe.send(Measured(_describe(options, surface, announced)))
        # Waking the agent can cost this process the processor, so not just before a flip unless it is overdue.
        beat(0.0 if wake_s == read_s + LONGEST_SLEEP_S else ALIVE_EVERY_S)


def _raise_priority() -> None:
    """Where the user may, so that a busy neighbour does not delay a wake-up. The driver's threads inherit it."""
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.nice(NICENESS)


def _has_room(pipe: Connection) -> bool:
    """Heartbeats to a frozen agent must not fill the pipe and block the loop."""
    return sys.platform == "win32" or bool(select.select([], [pipe], [], 0)[1])


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Collect SIGTERM and Ctrl-C, so that the loop can end its trial properly."""
    caught: list[int] = []
    heeded = [number for number in (signal.SIGTERM, signal.SIGINT) if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in heeded}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _open_surface(options: DisplayOptions, go_on_waiting: Callable[[], bool] | None) -> "Surface | None":
    """None if it was stopped while it waited for a monitor."""
    # pyglet reads these as its modules are imported, and importing them needs the system's OpenGL libraries.
    pyglet.options.shadow_window = False
    pyglet.options.debug_gl = False
    if sys.platform != "darwin":  # where it would halve the window on a Retina screen, and the default is unscaled too
        pyglet.options.dpi_scaling = "real"
    try:
        if sys.platform == "linux":
            from .x11 import X11Surface as PlatformSurface
        else:
            from .surface import Surface as PlatformSurface
    except ImportError as error:
        raise UserError(f"No window can be opened: {error} On Debian, install libgl1 and libgl1-mesa-dri.") from error
    if (screen := _await_screen(options, go_on_waiting)) is None:
        return None
    try:
        return PlatformSurface(screen, windowed=options.windowed, kiosk=options.kiosk)
    except (pyglet.window.WindowException, pyglet.gl.ContextException, pyglet.gl.ConfigException) as error:
        raise UserError(
            f"No window with OpenGL 3.1 and 8 bits a colour can be opened ({error!r}). Install the graphics driver "
            "(on Debian, libgl1-mesa-dri) and set the screen to 24-bit colour."
        ) from error


def _await_screen(options: DisplayOptions, go_on_waiting: Callable[[], bool] | None) -> Any:
    display, said = open_display(), ""
    while True:
        try:
            screen = find_screen(display, options.screen, own_server=bool(os.environ.get(OWNED)))
        except NoMonitor as reason:
            if go_on_waiting is None:
                raise
            if said != (said := f"{reason} The display waits for it."):
                print(said, file=sys.stderr, flush=True)
            notify(f"READY=1\nWATCHDOG=1\nSTATUS={said}")
            time.sleep(LOOK_FOR_MONITOR_EVERY_S)
            if not go_on_waiting():
                return None
        else:
            if said:
                notify("WATCHDOG=1\nSTATUS=")
            return screen


def _describe(options: DisplayOptions, surface: "Surface", vsync: Vsync) -> StationInfo:
    monitor = surface.monitor()
    px_per_cm = monitor.width_px / options.screen_width_cm if options.screen_width_cm else monitor.px_per_cm
    return StationInfo(
        name=options.name,
        site=options.site,
        monitor=monitor.name if px_per_cm else f"{monitor.name} (size unknown, 96 dpi assumed: set screen_width_cm)",
        width_px=surface.size[0],
        height_px=surface.size[1],
        px_per_cm=px_per_cm or ASSUMED_PX_PER_CM,
        viewing_distance_cm=options.viewing_distance_cm,
        fullscreen=not options.windowed,
        refresh_hz=vsync.refresh_hz,
        vsync_locked=vsync.trusted,
        vsync_detail=vsync.detail,
        simulated=monitor.virtual,
        software=f"Python {platform.python_version()}, {surface.renderer()}, {platform.system()} {platform.release()}",
    )
