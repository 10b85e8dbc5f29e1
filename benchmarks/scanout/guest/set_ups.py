"""The set-ups of one X server, and the photodiode that watches them. PsychoPy's environment imports this too."""

import fcntl
import json
import struct
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

TRIALS, TRIAL_S, IMAGE_MS, BLANK_MS = 3, 2.5, 240, 80
BARE, LOADED, PICOM, MUTTER, LATE_PICOM = "bare Xorg", "bare, under load", "picom", "mutter", "picom, from trial 2"
NAMES = (BARE, LOADED, PICOM, MUTTER, LATE_PICOM)

_BUSY = ["sh", "-c", "while :; do :; done"]
_FORKING = ["sh", "-c", "while :; do ls -R /usr/lib; done"]
_PICOM = ["picom", "--config", "/dev/null", "--backend", "glx", "--vsync"]
_PROGRAMS = {LOADED: [_BUSY, _BUSY, _FORKING], PICOM: [_PICOM], MUTTER: [["mutter", "--x11", "--sm-disable"]]}
_SETTLE_S = {PICOM: 1, MUTTER: 5}
_CHECKSUMS = "/sys/kernel/debug/dri/0/crtc-0/crc/data"
_WAIT_VBLANK, _RELATIVE = 0xC018643A, 1  # drm.h


@contextmanager
def set_up(name):
    """Gives a function to call when the first trial is over."""
    with ExitStack() as stack:

        def start(command):
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(process.terminate)
            stack.callback(require_running, process)

        for command in _PROGRAMS.get(name, ()):
            start(command)
        time.sleep(_SETTLE_S.get(name, 0))
        yield lambda: start(_PICOM) if name == LATE_PICOM else None


def require_running(process):
    if process.poll() is not None:
        raise RuntimeError(f"{process.args} ended early")


@contextmanager
def scanned_out(record):
    """Adds the checksum of every frame to `record`, and the kernel's number and time for two refreshes."""
    with tempfile.TemporaryFile("w+", dir="/run") as log:
        with subprocess.Popen(["chrt", "--fifo", "1", "cat", _CHECKSUMS], stdout=log) as reader:
            try:
                first = _next_refresh()
                yield
                record["refreshes"] = [first, _next_refresh()]
                require_running(reader)
            finally:
                reader.terminate()
        log.seek(0)
        record["frames"] = [[int(word, 16) for word in line.strip("\0").split()] for line in log if "x" in line]


def save(program, records):
    Path("/mnt", f"{program}.json").write_text(json.dumps(records))


def _next_refresh():
    with Path("/dev/dri/card0").open("rb") as card:
        reply = fcntl.ioctl(card, _WAIT_VBLANK, struct.pack("IIll", _RELATIVE, 1, 0, 0))
    _, number, seconds, microseconds = struct.unpack("IIll", reply)
    return number, seconds + microseconds / 1e6
