"""An X server of flickerlab's own, on a console beside the desktop's, for as long as a display needs it.

It runs as the user, in a login session that systemd opens for it: that is what lets it have the screen and the input
devices. It ends with its last client, so the desktop comes back even if this process is killed.
"""

import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from ..errors import UserError

WANTED = "FLICKERLAB_BARE"  # in the environment: a local display is to get such a server
OWNED = "FLICKERLAB_OWN_X"  # in a display's environment: its server is such a one, or the installed station's
UNIT = "flickerlab-bare.service"
CONSOLE = 11
START_TIMEOUT_S = 60.0
STOP_TIMEOUT_S = 15.0
DEBIAN_PACKAGES = {"Xorg": "xserver-xorg", "xrandr": "x11-xserver-utils", "xauth": "xauth", "chvt": "kbd"}

_FIRST_DISPLAY = 20  # clear of desktops, and of ssh's
_COOKIE_KIND = b"MIT-MAGIC-COOKIE-1"


def obstacles() -> list[str]:
    """What keeps this machine from starting an X server through systemd."""
    if sys.platform != "linux":
        return ["Only Linux can give flickerlab an X server of its own."]
    found = [] if Path("/run/systemd/system").is_dir() else ["This machine does not run systemd."]
    if missing := [package for program, package in DEBIAN_PACKAGES.items() if not shutil.which(program)]:
        found.append(f"Programs are missing. On Debian: apt install {' '.join(missing)} libpam-systemd.")
    return found


@contextmanager
def server_if_wanted() -> Iterator[dict[str, str]]:
    """What to lay over a display's environment, which is nothing unless `flickerlab bare` asked for a server."""
    if not os.environ.get(WANTED):
        yield {}
        return
    if found := obstacles():
        raise UserError("\n".join(found))
    if _is_running():
        raise UserError(f"Another `flickerlab bare` has the screen, on console {CONSOLE}. Let it finish first.")
    number = next(each for each in count(_FIRST_DISPLAY) if not Path(f"/tmp/.X{each}-lock").exists())
    with tempfile.TemporaryDirectory(prefix="flickerlab-x-") as folder:
        cookie, authority = secrets.token_bytes(16), Path(folder, "cookie")
        authority.touch()
        subprocess.run(["xauth", "-q", "-f", authority], input=f"add :{number} . {cookie.hex()}\n".encode(), check=True)
        with ExitStack() as unless_started:
            desktop_console = Path("/sys/class/tty/tty0/active").read_text().strip().removeprefix("tty")
            if subprocess.run(_as_root(start_command(number, authority, desktop_console))).returncode:
                raise UserError("No X server was started. That needs sudo, and a console that the desktop leaves free.")
            unless_started.callback(subprocess.run, _as_root(["systemctl", "stop", UNIT]), capture_output=True)
            client = _connect(number, cookie)
            unless_started.pop_all()
        try:
            with client:
                drivers = {"vblank_mode": "3", "__GL_SYNC_TO_VBLANK": "1"}
                yield {"DISPLAY": f":{number}", "XAUTHORITY": str(authority), OWNED: "1", **drivers}
        finally:
            deadline_s = time.monotonic() + STOP_TIMEOUT_S
            while _is_running() and time.monotonic() < deadline_s:  # so that what is printed next is seen
                time.sleep(0.05)


def start_command(number: int, authority: Path, desktop_console: str) -> list[str]:
    properties = [
        "PAMName=login",
        f"TTYPath=/dev/tty{CONSOLE}",
        "StandardInput=tty",
        "StandardOutput=journal",
        "TTYReset=yes",
        "TTYVHangup=yes",
        "Environment=XDG_SESSION_TYPE=x11",
        f"ExecStartPre=+/usr/bin/env chvt {CONSOLE}",
        f"ExecStopPost=+/usr/bin/env chvt {desktop_console}",
    ]
    unit = [f"--unit={UNIT}", f"--uid={os.getuid()}", "--quiet", "--collect", *(f"-p{each}" for each in properties)]
    options = f":{number} vt{CONSOLE} -keeptty -terminate -nolisten tcp -s 0 -dpms -auth"
    return ["systemd-run", *unit, "Xorg", *options.split(), str(authority)]


def _connect(number: int, cookie: bytes) -> socket.socket:
    """A client that only holds the server open. X libraries would take the cookie from this process's environment."""
    greeting = struct.pack("<cxHHHHxx20s16s", b"l", 11, 0, len(_COOKIE_KIND), len(cookie), _COOKIE_KIND, cookie)
    deadline_s = time.monotonic() + START_TIMEOUT_S
    while _is_running() and time.monotonic() < deadline_s:
        client = socket.socket(socket.AF_UNIX)
        with suppress(OSError):
            client.settimeout(START_TIMEOUT_S)
            client.connect(f"/tmp/.X11-unix/X{number}")
            client.sendall(greeting)
            if client.recv(1) == b"\x01":
                return client
        client.close()
        time.sleep(0.05)
    raise UserError(f"The X server did not start. Its log is ~/.local/share/xorg/Xorg.{number}.log, or in /var/log.")


def _is_running() -> bool:
    state = subprocess.run(["systemctl", "is-active", UNIT], capture_output=True, text=True).stdout.strip()
    return state in ("activating", "active", "deactivating")


def _as_root(command: list[str]) -> list[str]:
    return (
        ["sudo", "--prompt=flickerlab needs sudo to start an X server. Password for %p: ", *command]
        if os.geteuid()
        else command
    )
