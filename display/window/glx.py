"""Asks GLX when each swap completed, and how. Mesa answers both; other drivers may answer neither."""

from ctypes import Structure, byref, c_int, c_int64
from typing import Any

from pyglet.gl import glx, glxext_arb
from pyglet.libs.x11 import xlib

BUFFER_SWAP_COMPLETE, BUFFER_SWAP_COMPLETE_MASK = 1, 0x04000000


class _SwapComplete(Structure):
    """The start of glx.h's GLXBufferSwapComplete."""

    _fields_ = (("any", xlib.XAnyEvent), ("event_type", c_int))


class SwapCounter:
    """For a window whose driver has GLX_OML_sync_control."""

    def __init__(self, display: Any, window: Any) -> None:
        self._display, self._drawable = display, window.context.glx_window
        self._event_number = 0
        if window.config.glx_info.have_extension("GLX_INTEL_swap_event"):
            untyped: Any = glx
            untyped.glXQueryExtension(display, byref(c_int()), byref(event_base := c_int()))
            untyped.glXSelectEvent(display, self._drawable, BUFFER_SWAP_COMPLETE_MASK)
            self._event_number = event_base.value + BUFFER_SWAP_COMPLETE

    def wait(self) -> tuple[int, int, int]:
        """The last swap's time in microseconds, its refresh count, and its event's type or 0."""
        ust_us, msc = c_int64(), c_int64()
        # With a third buffer, drawing does not wait for the swap. A target of 0 means every swap asked for.
        glxext_arb.glXWaitForSbcOML(self._display, self._drawable, 0, byref(ust_us), byref(msc), byref(c_int64()))
        event = xlib.XEvent()  # each swap is waited for, so no earlier one's is queued
        if self._event_number and not xlib.XCheckTypedEvent(self._display, self._event_number, event):
            xlib.XSync(self._display, False)  # it is sent just after the word that ended the wait
            xlib.XCheckTypedEvent(self._display, self._event_number, event)
        return ust_us.value, msc.value, _SwapComplete.from_buffer(event).event_type
