"""The pyglet window: a surface to draw on and a source of input. This much runs on every platform."""

import sys
import time
from dataclasses import dataclass
from math import inf
from multiprocessing.connection import Connection
from typing import Any, Literal

import pyglet
from pyglet import gl
from pyglet.window import key, mouse

from ...protocol.instruments import Desktop
from ..pipe_messages import Pixels
from . import clock
from .canvas import Canvas
from .colour_path import Ramp
from .frames import Frame, Placed, Size, Texture
from .inputs import Input, Key, Notice, Press, Trouble, TroubleChange
from .swaps import Swap

WINDOWED_SHARE = (0.92, 0.86)  # of the screen, leaving room for a title bar and panels
QUIT_CHORD = key.MOD_CTRL | key.MOD_ALT  # with Q
QUIT_HOLD_S = 2.0
INPUT_POLL_S = 0.001


@dataclass(frozen=True)
class Monitor:
    name: str
    width_px: int
    px_per_cm: float | None
    mode_hz: float | None
    virtual: bool


class Surface:
    def __init__(self, screen: Any, *, windowed: bool, kiosk: bool) -> None:
        self._screen, self._kiosk = screen, kiosk
        self._px_per_point = screen.get_scale() if sys.platform == "darwin" else 1  # macOS places things in points
        self.last_swap = Swap(-inf)
        self._pointer_shown = True
        self._inputs: list[Input] = []
        self._chord_s = inf
        minor = 2 if sys.platform == "darwin" else 1  # a Raspberry Pi has 3.1; macOS gives 2.1 unless asked for 3.2
        config = gl.Config(  # type: ignore[abstract]  # the name stands for the platform's own class
            double_buffer=True, red_size=8, green_size=8, blue_size=8, major_version=3, minor_version=minor
        )
        width, height = int(screen.width * WINDOWED_SHARE[0]), int(screen.height * WINDOWED_SHARE[1])
        self._window = self._window_class()(
            caption="flickerlab",
            display=screen.display,
            screen=screen,
            config=config,
            vsync=True,
            **({"width": width, "height": height} if windowed else {"fullscreen": True}),
        )
        if windowed:
            self._window.set_location(screen.x + (screen.width - width) // 2, screen.y + (screen.height - height) // 2)
        self._opening_size = self.size
        self._canvas = Canvas()
        self._window.push_handlers(self)
        self._claim_input()

    @property
    def size(self) -> Size:
        width, height = self._window.get_framebuffer_size()
        return width, height

    def monitor(self) -> Monitor:
        screen, mode = self._screen, self._screen.get_mode()
        width_px = round(screen.width * self._px_per_point)
        return Monitor(screen.get_monitor_name(), width_px, None, (mode and mode.rate) or None, virtual=False)

    def renderer(self) -> str:
        return f"pyglet {pyglet.version}, {self._window.context.get_info().get_renderer()}"

    def warm_up(self) -> None:
        self._canvas.warm_up(self.size)

    def load(self, pixels: Pixels) -> Texture:
        return self._canvas.load(pixels)

    def upload(self, rgb: bytes, width: int, height: int) -> Texture:
        return self._canvas.upload(rgb, width, height)

    def release(self, texture: Texture) -> None:
        self._canvas.release(texture)

    def draw(self, frame: Frame) -> None:
        self._canvas.draw(frame, self.size)

    def flip(self) -> Swap:
        asked_s = clock.now_s()
        self._window.flip()
        self.last_swap = self._await_swap(asked_s)
        return self.last_swap

    def centre_pointer(self) -> None:
        width, height = (round(side / self._px_per_point) for side in self._window.get_size())
        self._window.set_mouse_position(width // 2, height - height // 2)

    def show_pointer(self, shown: bool) -> None:
        if shown != self._pointer_shown:
            self._pointer_shown = shown
            self._set_pointer(shown)

    def wait(self, pipe: Connection, timeout_s: float) -> None:
        """Sleep until there may be input or a message, for at most this long."""
        if not pipe.poll():
            time.sleep(min(timeout_s, INPUT_POLL_S))

    def read_inputs(self) -> list[Input]:
        self._dispatch()
        if clock.now_s() >= self._chord_s + QUIT_HOLD_S:
            self._inputs.append(Notice("terminated"))
        inputs, self._inputs = self._inputs, []
        return inputs

    def keep_awake(self) -> None:
        """Called twice a second. pyglet has no portable way to hold off a screensaver."""

    def close(self) -> None:
        self._window.close()

    # What a platform may do better.

    def identity(self) -> tuple[str, bytes]:
        """The output's name and the monitor's EDID."""
        return self._screen.get_monitor_name(), b""

    def lut(self) -> list[Ramp]:
        return []

    def colour_matrix(self) -> list[float]:
        return []

    def desktop(self) -> Desktop | None:
        return None

    def reads_screen(self) -> bool:
        """Whether `read_back` sees the screen, and not just OpenGL's buffer."""
        return False

    def read_back(self, placed: Placed) -> bytes:
        """The RGB pixels where this was put up, from as far along their way as they can be had."""
        self.draw(Frame(0, (placed,)))
        return self._canvas.read(placed, self.size)

    def make_click(self) -> float | None:
        """Have the system click where the pointer is, and return when."""
        return None

    def _window_class(self) -> Any:
        class BareWindow(pyglet.window.Window):  # type: ignore[misc]
            """Without pyglet's own shader and projection, which nothing here uses and which slow the start."""

            def _create_projection(self) -> None:
                pass

            def _on_internal_resize(self, width: int, height: int) -> None:
                self.dispatch_event("on_resize", width, height)

            def _on_internal_scale(self, scale: float, dpi: int) -> None:
                self.dispatch_event("on_resize", *self.get_size())

        return BareWindow

    def _claim_input(self) -> None:
        self._window.set_exclusive_keyboard(self._kiosk)

    def _set_pointer(self, shown: bool) -> None:
        self._window.set_mouse_visible(shown)

    def _dispatch(self) -> None:
        self._window.dispatch_events()

    def _await_swap(self, asked_s: float) -> Swap:
        self._canvas.wait_for_swap()
        return Swap(clock.now_s(), obstacle="system")

    def _stamp(self) -> tuple[float, Literal["event", "dispatch"]]:
        """The time of the event being dispatched."""
        return clock.now_s(), "dispatch"

    def _key_symbol(self, typed: int) -> int:
        """What to call the key being dispatched."""
        return typed

    def _note(self, kind: Trouble, present: bool) -> None:
        self._inputs.append(TroubleChange(clock.now_s(), kind, present))

    # pyglet's events. Returning True keeps Escape and the close button from pyglet's own handlers.

    def on_mouse_press(self, x: float, y: float, button: int, modifiers: int) -> None:
        if button == mouse.LEFT:
            time_s, source = self._stamp()
            top_row = self.size[1] if sys.platform == "win32" else self.size[1] - 1  # as pyglet counts upwards
            self._inputs.append(Press(time_s, int(x), top_row - int(y), source))

    def on_key_press(self, symbol: int, modifiers: int) -> bool:
        time_s, source = self._stamp()
        self._inputs.append(Key(time_s, key.symbol_string(self._key_symbol(symbol)).lower().lstrip("_"), source))
        if symbol == key.Q and modifiers & QUIT_CHORD == QUIT_CHORD:
            self._chord_s = clock.now_s()
        return True

    def on_key_release(self, symbol: int, modifiers: int) -> None:
        self._chord_s = inf

    def on_close(self) -> bool:
        self._inputs.append(Notice("closed"))
        return True

    def on_expose(self) -> None:
        self._inputs.append(Notice("exposed"))

    def on_resize(self, width: int, height: int) -> None:
        self._note("resized", self.size != self._opening_size)
        self.on_expose()

    def on_activate(self) -> None:
        self._note("focus_lost", False)

    def on_deactivate(self) -> None:
        self._chord_s = inf  # the keys' release will go elsewhere
        self._note("focus_lost", True)

    def on_show(self) -> None:
        self._note("hidden", False)

    def on_hide(self) -> None:
        self._note("hidden", True)
