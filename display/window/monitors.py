"""Finds the monitor that was asked for and, on an X server of flickerlab's own, lights it alone."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import pyglet

from ...errors import UserError
from .colour_path import EDID_BLOCK_BYTES, edid_names


class NoMonitor(UserError):
    """One may yet be plugged in."""


class Output(NamedTuple):
    name: str
    model: str = ""
    connected: bool = True
    lit: bool = True
    size: str = ""


def open_display() -> Any:
    try:
        if sys.platform != "linux":
            return pyglet.display.get_display()
        x_screen = os.environ.get("DISPLAY", "").rpartition(":")[2].partition(".")[2]  # pyglet would always take 0
        return pyglet.display.Display(x_screen=int(x_screen or 0))  # type: ignore[attr-defined]
    except Exception as error:  # each platform has a class of its own
        raise UserError(
            "No window can be opened, because no screen answers. Run this on the station's desktop, or set DISPLAY."
        ) from error


def find_screen(display: Any, wanted: int | str | None, *, own_server: bool) -> Any:
    if own_server:
        _light_alone(wanted)
        wanted = None
    screens = display.get_screens()
    if sys.platform == "linux" and not hasattr(screens[0], "output_id"):  # pyglet then makes a screen up
        if _x11_outputs():
            raise NoMonitor("No monitor is connected and switched on.")
    elif wanted is None:
        return display.get_default_screen()
    models = {each.name: each.model for each in _x11_outputs()} if sys.platform == "linux" else {}
    outputs = [
        Output(name := s.get_monitor_name(), models.get(name, ""), size=f"{s.width}×{s.height}") for s in screens
    ]
    return screens[choose(outputs, wanted or 0)]


def choose(outputs: Sequence[Output], wanted: int | str) -> int:
    """By its number, its output's name or its model."""
    word = str(wanted).strip().casefold()
    found = [at for at, each in enumerate(outputs) if word in (str(at), each.name.casefold(), each.model.casefold())]
    if word and len(found) == 1:
        return found[0]
    listed = "; ".join(f"{at}: {', '.join(filter(None, (o.name, o.model, o.size)))}" for at, o in enumerate(outputs))
    fault = f"Several screens are called {wanted}" if word and found else f"There is no screen {wanted}"
    raise UserError(f"{fault}. Choose one of these by its number or name: {listed}.")


def _light_alone(wanted: int | str | None) -> None:
    """X flips only a window that covers all its monitors. And with no desktop, nothing lights one plugged in later."""
    outputs = _x11_outputs()
    if not (connected := [each for each in outputs if each.connected]):
        raise NoMonitor("No monitor is connected and switched on.")
    try:
        chosen = connected[choose(connected, wanted or 0)]
    except UserError as error:
        raise NoMonitor(str(error)) from None
    others = [word for each in outputs if each.lit and each != chosen for word in ("--output", each.name, "--off")]
    if others or not chosen.lit:
        mode = [] if chosen.lit else ["--auto"]  # or else it keeps the mode that xorg.conf gave it
        command = ["xrandr", "--output", chosen.name, *mode, "--pos", "0x0", *others]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise NoMonitor(f"{chosen.name} cannot be switched on alone: {done.stderr.strip()}")


def _x11_outputs() -> list[Output]:
    """The primary one first. The server looks afresh for monitors."""
    from Xlib.display import Display

    with closing(Display()) as server:
        if not server.has_extension("RANDR"):
            return []
        root, edid = server.screen().root, server.intern_atom("EDID")
        resources, primary, outputs = root.xrandr_get_screen_resources(), root.xrandr_get_output_primary().output, []
        for number in sorted(resources.outputs, key=lambda number: number != primary):
            info = server.xrandr_get_output_info(number, resources.config_timestamp)
            block = server.xrandr_get_output_property(number, edid, 0, 0, EDID_BLOCK_BYTES // 4).value
            outputs.append(Output(info.name, edid_names(bytes(block))[0], info.connection == 0, bool(info.crtc)))
        return outputs
