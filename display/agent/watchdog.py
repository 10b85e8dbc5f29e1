"""Telling systemd that the display is ready, and that it still lives (see sd_notify(3))."""

import contextlib
import os
import socket


def notify(state: str) -> None:
    """Does nothing outside a service, and never blocks."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
            sender.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
