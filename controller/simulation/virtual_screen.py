"""A screen for a machine that has none: an Xvfb server, with a mouse and keyboard that send real X events.

Times are `time.monotonic()` seconds. Pixels count from the top left.
"""

import mmap
import os
import re
import shutil
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ...errors import UserError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_X_NAMES = {
    "enter": "Return",
    "backspace": "BackSpace",
    "pageup": "Prior",
    "pagedown": "Next",
    "lshift": "Shift_L",
    "rshift": "Shift_R",
    "lctrl": "Control_L",
    "rctrl": "Control_R",
    "num_enter": "KP_Enter",
} | {name: name.title() for name in ("tab", "left", "right", "up", "down", "home", "end", "insert", "delete")}


def _x_name(key: str) -> str:
    return _X_NAMES.get(key) or re.sub(r"^f(?=\d)", "F", key.replace("num_", "KP_"))


class VirtualScreen:
    """A running Xvfb. Programs started with `env` open their windows on it. Use it from one thread at a time."""

    def __init__(self, name: str, framebuffer: BinaryIO, pid: int) -> None:
        from Xlib.display import Display  # installed on Linux only

        self.env = {key: value for key, value in os.environ.items() if key != "WAYLAND_DISPLAY"} | {"DISPLAY": name}
        self.server = Display(name)
        self.pid = pid
        self.framebuffer = framebuffer
        self._memory = mmap.mmap(framebuffer.fileno(), 0, access=mmap.ACCESS_READ)
        # An XWD file: a header, a colour map of 12 bytes an entry, then rows of blue, green, red and a spare byte.
        header: tuple[int, ...] = struct.unpack_from(">25I", self._memory)
        self.width, self.height = header[4:6]
        self._start = header[0] + 12 * header[19]

    def offset(self, x: int, y: int) -> int:
        """Where a pixel lies in `framebuffer`."""
        if not (0 <= x < self.width and 0 <= y < self.height):
            raise ValueError(f"({x}, {y}) is off the {self.width}×{self.height} screen")
        return self._start + 4 * (y * self.width + x)

    def pixel(self, x: int, y: int) -> tuple[int, int, int]:
        blue, green, red = struct.unpack_from("3B", self._memory, self.offset(x, y))
        return red, green, blue

    def screenshot(self) -> "NDArray[np.uint8]":
        import numpy as np

        self.server.sync()  # the server finishes the drawing that it has begun
        raw = self._memory[self._start : self._start + 4 * self.width * self.height]
        return np.frombuffer(raw, np.uint8).reshape(self.height, self.width, 4)[..., 2::-1].copy()

    def pointer(self) -> tuple[int, int]:
        place = self.server.screen().root.query_pointer()
        return place.root_x, place.root_y

    def move(self, x: int, y: int) -> None:
        from Xlib import X

        self.server.xtest_fake_input(X.MotionNotify, x=int(x), y=int(y))
        self.server.sync()

    def click(self, x: int, y: int, *, button: int = 1, hold_s: float = 0.0) -> float:
        """Press and release a mouse button, and return the time of the press."""
        from Xlib import X

        self.move(x, y)
        return self._tap(X.ButtonPress, X.ButtonRelease, button, hold_s)

    def press(self, key: str) -> float:
        """Press and release the key of this name, X's or a study's, such as `space`; `Control_L+q` holds one down."""
        from Xlib import XK, X

        codes = [self.server.keysym_to_keycode(XK.string_to_keysym(_x_name(name)) or -1) for name in key.split("+")]
        if not all(codes):
            raise ValueError(f"the keyboard has no key called {key!r}")
        *held, last = codes
        for code in held:
            self.server.xtest_fake_input(X.KeyPress, code)
        pressed_s = self._tap(X.KeyPress, X.KeyRelease, last, 0.0)
        for code in reversed(held):
            self.server.xtest_fake_input(X.KeyRelease, code)
        self.server.sync()
        return pressed_s

    def _tap(self, down: int, up: int, code: int, hold_s: float) -> float:
        self.server.xtest_fake_input(down, code)
        pressed_s = time.monotonic()  # the request is packed, and leaves with the next line
        self.server.sync()
        time.sleep(hold_s)
        self.server.xtest_fake_input(up, code)
        self.server.sync()
        return pressed_s

    def close(self) -> None:
        from Xlib.error import ConnectionClosedError

        self._memory.close()
        with suppress(ConnectionClosedError):
            self.server.close()


@contextmanager
def virtual_screen(width: int = 1920, height: int = 1200, *, hz: int = 60) -> Iterator[VirtualScreen]:
    """Run Xvfb for the length of the block. Its swaps are not locked to `hz`, and it draws no pointer.

    If this process is killed, the server ends as soon as the last program on it has.
    """
    if shutil.which("Xvfb") is None:
        raise UserError("There is no screen, and no Xvfb to stand in for one: install it (`sudo apt install xvfb`).")
    with ExitStack() as stack:
        # The folder goes as soon as its one file is open, so that a kill leaves nothing behind.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, Path(folder, "log").open("w+") as log:
            options = f"-displayfd 1 -screen 0 {width}x{height}x24 -fakescreenfps {hz} -s 0 -nocursor -nolisten tcp"
            xvfb = subprocess.Popen(
                ["Xvfb", *options.split(), "-terminate", "-fbdir", folder],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,  # Ctrl-C must not take the screen from a display that is still saving
            )
            stack.enter_context(xvfb)
            stack.callback(xvfb.terminate)
            assert xvfb.stdout is not None
            if not (number := xvfb.stdout.readline().strip()):
                log.seek(0)
                raise UserError(f"Xvfb did not start. It said: {' '.join(log.read().split())[-300:]}")
            framebuffer = stack.enter_context(Path(folder, "Xvfb_screen0").open("rb"))
            screen = VirtualScreen(f":{number}", framebuffer, xvfb.pid)
            stack.callback(screen.close)
        yield screen
