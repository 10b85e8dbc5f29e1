"""Reading patches with ArgyllCMS's `dispread`, while the station shows them.

`dispread -d dummy -C COMMAND` opens no window, and runs the command whenever it wants a colour up. That command leaves
the colour in a file and waits until this module has shown it. `dispread` gives out its readings only when it ends, so
it is run on a few patches at a time.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import UserError
from .meters import PatchScreen, last_line
from .patches import WHITE, Rgb
from .profile import Triple
from .reading_files import read_readings

BATCH = 10
TIMEOUT_S = 120.0  # between two patches, which leaves time to answer an instrument's prompt
_LOOK_EVERY_S = 0.005
_STDERR = 2

_CALLOUT = """
import os, sys, time
with open("draft", "w") as file:
    file.write(" ".join(sys.argv[1:4]))
os.replace("draft", "wanted")
give_up = time.monotonic() + 60
while os.path.exists("wanted") and time.monotonic() < give_up:
    time.sleep(0.005)
"""


class ArgyllMeter:
    """`options` go to `dispread`. `fake` uses its made-up instrument, which sees nothing of the screen."""

    colour = True
    slow = False

    def __init__(self, options: Sequence[str] = (), *, fake: bool = False, timeout_s: float = TIMEOUT_S) -> None:
        if (program := shutil.which("dispread")) is None:
            raise UserError("ArgyllCMS's dispread is not installed. On Debian, run `sudo apt install argyll`.")
        self.name, self.simulated = "argyll-fake" if fake else "argyll", fake
        self._timeout_s = timeout_s
        callout = (subprocess.list2cmdline if os.name == "nt" else shlex.join)([sys.executable, "-IS", "show.py"])
        # It runs in a folder of its own, where a relative path to a correction file would lead nowhere.
        options = [str(Path(word).resolve()) if Path(word).is_file() else word for word in options]
        self._command = [program, "-dfake" if fake else "-ddummy", "-C", callout, "-Yp", "-w", *options]

    def read(self, patches: Sequence[Rgb], screen: PatchScreen) -> Iterator[Triple]:
        screen.show(WHITE)
        for start in range(0, len(patches), BATCH):
            batch = patches[start : start + BATCH]
            with tempfile.TemporaryDirectory(prefix="flickerlab-") as name:
                folder = Path(name)
                (folder / "show.py").write_text(_CALLOUT)
                (folder / "patches.ti1").write_text(_ti1(batch))
                self._run([*self._command, *(["-N"] if start else []), "patches"], folder, screen)
                readings = read_readings(folder / "patches.ti3")
            # It adds a white patch at the end of a list that has none.
            if readings.rgb[: len(batch)].round().tolist() != [list(rgb) for rgb in batch]:
                raise UserError("dispread read other patches than it was given. Check the options passed to it.")
            yield from ((x, y, z) for x, y, z in readings.xyz[: len(batch)].tolist())

    def _run(self, command: list[str], folder: Path, screen: PatchScreen) -> None:
        wanted, log = folder / "wanted", folder / "log"
        # It keeps the terminal, since some instruments ask to be put on their cap first.
        with log.open("wb") as errors, subprocess.Popen(command, cwd=folder, stdout=_STDERR, stderr=errors) as process:
            try:
                heard_s = time.monotonic()
                while process.poll() is None:
                    if wanted.exists():
                        screen.confirm()
                        red, green, blue = map(int, wanted.read_text().split())
                        screen.show((red, green, blue))
                        wanted.unlink()
                        heard_s = time.monotonic()
                    elif time.monotonic() - heard_s > self._timeout_s:
                        raise UserError(
                            f"dispread has done nothing for {self._timeout_s:g} s. Plug the meter in again, and "
                            "unplug other serial devices, on which it can hang."
                        )
                    time.sleep(_LOOK_EVERY_S)
            finally:
                process.kill()
        if process.returncode or not (folder / "patches.ti3").exists():
            said = log.read_bytes()
            reason = last_line(said.partition(b"\nusage:")[0]) or f"status {process.returncode}"
            raise UserError(
                f"dispread failed ({reason}). Check that the meter is plugged into this machine, that you may use "
                "it, and any --argyll options."
            )
        screen.confirm()


def _ti1(patches: Sequence[Rgb]) -> str:
    rows = [f"{number} " + " ".join(f"{level / 2.55:.5f}" for level in rgb) for number, rgb in enumerate(patches, 1)]
    heading = (
        'CTI1\nCOLOR_REP "RGB"\nNUMBER_OF_FIELDS 4\nBEGIN_DATA_FORMAT\nSAMPLE_ID RGB_R RGB_G RGB_B\nEND_DATA_FORMAT'
    )
    return "\n".join([heading, f"NUMBER_OF_SETS {len(rows)}", "BEGIN_DATA", *rows, "END_DATA\n"])
