"""The window on X11, with everything that reaches into pyglet's X11 window."""

import re
import select
import time
from array import array
from contextlib import closing, suppress
from ctypes import POINTER, Structure, byref, c_int, c_long, c_ulong, c_ushort, c_void_p, string_at
from multiprocessing.connection import Connection
from typing import Any, Literal

from pyglet.libs.x11 import cursorfont, xlib
from pyglet.window import key

from ...protocol.instruments import Desktop
from . import clock
from .colour_path import CTM_BYTES, EDID_BLOCK_BYTES, Ramp, colour_matrix
from .frames import Placed
from .glx import SwapCounter
from .inputs import event_time_s
from .surface import Monitor, Surface
from .swaps import Stack, Swap, read_swap

# The outputs of Xvfb, Xvnc, xrdp, the dummy driver and virtual machines.
VIRTUAL_OUTPUT = re.compile(r"screen$|VNC|rdp|DUMMY|Virtual")
MONITOR_EXTENSIONS = (b"DPMS", b"XFree86-VidModeExtension")
PLAUSIBLE_WIDTH_MM = range(100, 5000)  # projectors report nothing, or their aspect ratio
DIGIT_KEYS = (*range(key._0, key._9 + 1), *range(key.NUM_0, key.NUM_9 + 1))  # pyglet's symbols are X's

CLOCK_MONOTONIC_COARSE = 6

# Pointer motion is left out: a gaming mouse would wake the loop a thousand times a second.
EVENT_MASK = (
    xlib.KeyPressMask
    | xlib.KeyReleaseMask
    | xlib.ButtonPressMask
    | xlib.ExposureMask
    | xlib.VisibilityChangeMask
    | xlib.StructureNotifyMask
    | xlib.FocusChangeMask
)


class _Gamma(Structure):
    """Xrandr.h's XRRCrtcGamma, which pyglet does not bind."""

    _fields_ = (("size", c_int), *((name, POINTER(c_ushort)) for name in ("red", "green", "blue")))


class X11Surface(Surface):
    def __init__(self, screen: Any, *, windowed: bool, kiosk: bool) -> None:
        self._keycode = 0
        self._display = screen.display._display
        self._server_ms: int | None = None  # of the event being dispatched
        self._last_read_s = clock.now_s()
        self._compositor_atom = xlib.XInternAtom(self._display, b"_NET_WM_CM_S%d" % screen.display.x_screen, False)
        self._stack = Stack(fullscreen=not windowed)
        super().__init__(screen, windowed=windowed, kiosk=kiosk)
        self._stack = self._stack._replace(xwayland=self._is_xwayland())
        counts = self._window.config.glx_info.have_extension("GLX_OML_sync_control")
        self._counter = SwapCounter(self._display, self._window) if counts else None
        # Mesa's software swap returns only once the server has the frame, and waiting more would blur its time.
        self._swaps_in_software = "llvmpipe" in self.renderer()

    def monitor(self) -> Monitor:
        screen = self._screen
        name = screen.get_monitor_name()
        virtual = bool(VIRTUAL_OUTPUT.match(name)) or not any(map(self._has_extension, MONITOR_EXTENSIONS))
        if not hasattr(screen, "output_id"):  # a server without RandR
            return Monitor(name, screen.width, None, None, virtual)
        mode, long_side_mm = screen.get_mode(), self._long_side_mm()
        return Monitor(
            name,
            screen.width,
            max(screen.width, screen.height) / long_side_mm * 10 if long_side_mm in PLAUSIBLE_WIDTH_MM else None,
            mode.rate if mode and mode.rate and not virtual else None,
            virtual,
        )

    def centre_pointer(self) -> None:
        super().centre_pointer()
        xlib.XFlush(self._display)

    def wait(self, pipe: Connection, timeout_s: float) -> None:
        if not xlib.XPending(self._display):  # a swap may have read events off the socket already
            select.select([xlib.XConnectionNumber(self._display), pipe], [], [], timeout_s)

    def keep_awake(self) -> None:
        # This restarts the idle time behind both the screensaver and DPMS, and leaves no setting to restore.
        xlib.XResetScreenSaver(self._display)
        stack = self._stack._replace(compositor=self._has_compositor(), second_monitor=self._is_shared())
        if stack != self._stack:
            self._stack = stack
            self.on_expose()  # only a swap shows whether frames are still flipped
        if self._kiosk:
            self._grab()  # again, since a grab fails while another program holds one

    def identity(self) -> tuple[str, bytes]:
        return self._screen.get_monitor_name(), self._output_property(b"EDID", EDID_BLOCK_BYTES)

    def lut(self) -> list[Ramp]:
        if not hasattr(self._screen, "crtc_id"):
            return []
        lib = _xrandr()
        lib.XRRGetCrtcGamma.restype = POINTER(_Gamma)
        if not (gamma := lib.XRRGetCrtcGamma(self._display, c_ulong(self._screen.crtc_id))):
            return []
        ramps = [getattr(gamma.contents, name)[: gamma.contents.size] for name in ("red", "green", "blue")]
        lib.XRRFreeGamma(gamma)
        return ramps

    def colour_matrix(self) -> list[float]:
        return colour_matrix(self._output_property(b"CTM", CTM_BYTES))

    def reads_screen(self) -> bool:
        return not self._is_xwayland()

    # No session needs these three, so they can afford python-xlib and a connection of their own.

    def desktop(self) -> Desktop:
        with _connection() as server:
            root, dpms_s = server.screen().root, 0
            if server.has_extension("DPMS") and server.dpms_info().state:
                timeouts = server.dpms_get_timeouts()
                stages_s = timeouts.standby_timeout, timeouts.suspend_timeout, timeouts.off_timeout
                dpms_s = min(filter(None, stages_s), default=0)
            mode_px, native_px, transformed = None, None, False
            if hasattr(self._screen, "crtc_id"):
                resources = root.xrandr_get_screen_resources_current()
                sizes = {mode.id: (mode.width, mode.height) for mode in resources.modes}
                crtc = server.xrandr_get_crtc_info(self._screen.crtc_id, resources.config_timestamp)
                output = server.xrandr_get_output_info(self._screen.output_id, resources.config_timestamp)
                mode_px, native_px = sizes.get(crtc.mode), sizes[output.modes[0]] if output.num_preferred else None
                transformed = mode_px is not None and sorted(mode_px) != sorted((crtc.width, crtc.height))
            xscreensaver = server.intern_atom("_SCREENSAVER_STATUS")
            return Desktop(
                compositor=self._has_compositor(),
                xwayland=self._is_xwayland(),
                vrr_capable=any(self._output_property(b"vrr_capable", 4)),
                mode_px=mode_px,
                native_px=native_px,
                transformed=transformed,
                screensaver_s=server.get_screen_saver().timeout,
                dpms_s=dpms_s,
                locker=xscreensaver in root.list_properties(),
                broadcast_rgb=self._output_choice(b"Broadcast RGB"),
                output=self._screen.get_monitor_name(),
                coarse_clock_s=time.clock_getres(CLOCK_MONOTONIC_COARSE),
            )

    def read_back(self, placed: Placed) -> bytes:
        from Xlib import X
        from Xlib.error import BadMatch

        if not self.reads_screen():
            return super().read_back(placed)
        width, height = placed.texture.width, placed.texture.height
        rgb = bytearray(3 * width * height)
        with _connection() as server, suppress(BadMatch):  # a place off the screen reads as black
            root = server.screen().root
            at = root.translate_coords(self._window._view, placed.x, placed.y)
            bgrx = root.get_image(at.x, at.y, width, height, X.ZPixmap, 0xFFFFFFFF).data
            rgb[0::3], rgb[1::3], rgb[2::3] = bgrx[2::4], bgrx[1::4], bgrx[0::4]
        return bytes(rgb)

    def make_click(self) -> float | None:
        from Xlib import X

        with _connection() as server:
            if not server.has_extension("XTEST"):
                return None
            left = server.get_pointer_mapping().index(1) + 1  # a left-handed mouse swaps the buttons
            server.xtest_fake_input(X.ButtonPress, left)
            server.xtest_fake_input(X.ButtonRelease, left)
            sent_s = clock.now_s()
            server.sync()
        return sent_s

    def _is_xwayland(self) -> bool:
        return self._has_extension(b"XWAYLAND") or self._screen.get_monitor_name().startswith("XWAYLAND")

    def _has_compositor(self) -> bool:
        return bool(xlib.XGetSelectionOwner(self._display, self._compositor_atom))

    def _is_shared(self) -> bool:
        """Whether the X screen is larger than the monitor. Xlib's own figure dates from when it connected."""
        root = xlib.XWindowAttributes()
        xlib.XGetWindowAttributes(self._display, xlib.XDefaultRootWindow(self._display), byref(root))
        return (root.width, root.height) != (self._screen.width, self._screen.height)

    def _output_choice(self, name: bytes) -> str:
        """An output's property that is one of a list of words, or nothing."""
        if not (atom := self._output_property(name, 4)):
            return ""
        with _connection() as server:
            return str(server.get_atom_name(array("I", atom)[0]))

    def _output_property(self, name: bytes, max_bytes: int) -> bytes:
        """A RandR output's property, or nothing."""
        if not hasattr(self._screen, "output_id") or not (atom := xlib.XInternAtom(self._display, name, True)):
            return b""
        lib = _xrandr()
        kind, bits, count, left, data = c_ulong(), c_int(), c_ulong(), c_ulong(), c_void_p()
        asked = c_ulong(self._screen.output_id), c_ulong(atom), c_long(0), c_long(max_bytes // 4), 0, 0, c_ulong(0)
        lib.XRRGetOutputProperty(self._display, *asked, *map(byref, (kind, bits, count, left, data)))
        if not data:
            return b""
        if bits.value == 32:  # which Xlib widens to longs
            longs = array("L", string_at(data, count.value * array("L").itemsize))
            value = array("I", [each % 2**32 for each in longs]).tobytes()
        else:
            value = string_at(data, count.value * bits.value // 8)
        xlib.XFree(data)
        return value

    def _window_class(self) -> Any:
        class X11Window(super()._window_class()):  # type: ignore[misc]
            _default_event_mask = EVENT_MASK

            def _update_exclusivity(self) -> None:
                """pyglet would move the pointer to a corner, and undo the kiosk's grabs, at each change of focus."""

        return X11Window

    def _claim_input(self) -> None:
        window = self._window
        window._enable_event_queue = False  # so that handlers run while their X event is at hand
        # Without a window manager nobody else gives the window a pointer or the keyboard.
        self._arrow = xlib.XCreateFontCursor(self._display, cursorfont.XC_left_ptr)
        self._set_pointer(True)
        window.activate()
        focus = xlib.Window()
        xlib.XGetInputFocus(self._display, byref(focus), byref(c_int()))
        self._note("focus_lost", focus.value != window._window)
        self.keep_awake()

    def _set_pointer(self, shown: bool) -> None:
        super()._set_pointer(shown)  # of the view's parent, which a view without a cursor takes after
        xlib.XDefineCursor(self._display, self._window._view, self._arrow if shown else 0)
        xlib.XFlush(self._display)

    def _grab(self) -> None:
        window, at_once = self._window, (xlib.GrabModeAsync, xlib.GrabModeAsync)
        window.activate()
        xlib.XGrabKeyboard(self._display, window._window, False, *at_once, xlib.CurrentTime)
        xlib.XGrabPointer(
            self._display, window._view, False, xlib.ButtonPressMask, *at_once, window._view, 0, xlib.CurrentTime
        )

    def _dispatch(self) -> None:
        window, event, started_s = self._window, xlib.XEvent(), clock.now_s()
        while xlib.XPending(self._display):
            xlib.XNextEvent(self._display, event)
            self._server_ms = event.xkey.time if event.type in (xlib.KeyPress, xlib.ButtonPress) else None
            self._keycode = event.xkey.keycode if event.type == xlib.KeyPress else 0
            if event.xany.window == window._view:
                self._watch_view(event)
                window.dispatch_platform_event_view(event)
            elif event.xany.window == window._window and not _stays_within(event):
                window.dispatch_platform_event(event)
                self._watch_frame(event)
        self._last_read_s = started_s

    def _watch_view(self, event: Any) -> None:
        if event.type == xlib.VisibilityNotify:
            self._note("hidden", event.xvisibility.state != xlib.VisibilityUnobscured)
        elif event.type == xlib.ButtonPress:
            self._window.activate()  # click to focus, with no window manager to do it

    def _watch_frame(self, event: Any) -> None:
        if event.type == xlib.ConfigureNotify:  # which pyglet ignores in fullscreen
            self._note("resized", (event.xconfigure.width, event.xconfigure.height) != self._opening_size)
        elif event.type == xlib.FocusOut:
            self._window.pressed_keys.clear()  # or pyglet takes the next press of a key released elsewhere for a repeat

    def _stamp(self) -> tuple[float, Literal["event", "dispatch"]]:
        if self._server_ms is not None:
            time_s = event_time_s(self._server_ms, self._last_read_s, clock.now_s())
            if time_s is not None:
                return time_s, "event"
        return super()._stamp()

    def _key_symbol(self, typed: int) -> int:
        """A key that bears a digit gives it whatever Num Lock and Shift say, so a button box also works on AZERTY."""
        symbols = (xlib.XKeycodeToKeysym(self._display, self._keycode, level) for level in (0, 1))
        return next((int(symbol) for symbol in symbols if symbol in DIGIT_KEYS), typed)

    def _await_swap(self, asked_s: float) -> Swap:
        if not (self._counter or self._swaps_in_software):
            self._canvas.wait_for_swap()
        from_driver = self._counter.wait() if self._counter else (0, 0, 0)
        return read_swap(self._stack, asked_s, clock.now_s(), *from_driver)

    def _has_extension(self, name: bytes) -> bool:
        return bool(xlib.XQueryExtension(self._display, name, byref(c_int()), byref(c_int()), byref(c_int())))

    def _long_side_mm(self) -> int:
        """The longer side, because RandR's millimetres do not turn with a rotated monitor."""
        from pyglet.libs.x11 import xrandr

        resources = xrandr.XRRGetScreenResourcesCurrent(self._display, xlib.XDefaultRootWindow(self._display))
        output = xrandr.XRRGetOutputInfo(self._display, resources, self._screen.output_id)
        long_side_mm = int(max(output.contents.mm_width, output.contents.mm_height))
        xrandr.XRRFreeOutputInfo(output)
        xrandr.XRRFreeScreenResources(resources)
        return long_side_mm


def _xrandr() -> Any:
    """pyglet's handle on libXrandr, for the calls that it does not bind. Without the library no screen has a CRTC."""
    from pyglet.libs.x11 import xrandr

    return xrandr.lib


def _connection() -> "closing[Any]":
    from Xlib.display import Display

    return closing(Display())


def _stays_within(event: Any) -> bool:
    """Whether this is a focus event that neither gives the window the keyboard nor takes it away."""
    is_focus = event.type in (xlib.FocusIn, xlib.FocusOut)
    return is_focus and event.xfocus.detail in (xlib.NotifyInferior, xlib.NotifyPointer)
