"""Reading patches with ArgyllCMS's `dispread`, while the station shows them.

`dispread -d dummy -C COMMAND` opens no window, and runs the command whenever it wants a colour up. That command leaves
the colour in a file and waits until this module has shown it. `dispread` gives out its readings only when it ends, so
it is run on a few patches at a time. What it asks of the user is shown on the station, whose window hides the terminal.

This was tested with dispread 2.3.1. Its fake instrument never calls `-C`, so `-M`, which makes the same call, stood in.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ..errors import UserError
from .argyll_types import listed, named, offered
from .meters import PatchScreen, last_line
from .patches import WHITE, Rgb
from .profile import Triple
from .reading_files import read_readings

FIRST_BATCH, BATCH = 2, 10  # white and black come first, and show whether the meter sees the screen
TIMEOUT_S = 120.0  # between two patches or prompts
SHOW_WITHIN_S = 60  # after this dispread goes on regardless, so that it ends even if we were killed
_LOOK_EVERY_S = 0.005
# Its prompts offer to "abort" the instrument's own calibration, which is made off the screen, or "give up" a reading.
_PROMPT = re.compile(r"Q to (abort|give up)[^\n]*:\s*\Z")
_CORRECTION = re.compile(r"(?i).+\.cc(ss|mx)\b")
_KEYS = re.compile(r"(?i)(,?\s*(and then |then |or )?hit (any key|esc or q)[^\n]*)+")

_CALLOUT = """
import os, sys, time
with open("draft", "w") as file:
    file.write(" ".join(sys.argv[1:4]))
os.replace("draft", "wanted")
give_up = time.monotonic() + {within_s}
while os.path.exists("wanted"):
    if time.monotonic() >= give_up:
        open("late", "w").close()
        break
    time.sleep(0.005)
"""


class ArgyllMeter:
    """`options` go to `dispread`. `fake` uses its made-up instrument, which sees nothing of the screen."""

    colour = True
    slow = False

    def __init__(
        self, options: Sequence[str] = (), *, display_type: str = "", fake: bool = False, timeout_s: float = TIMEOUT_S
    ) -> None:
        if (program := shutil.which("dispread")) is None:
            raise UserError("ArgyllCMS's dispread is not installed. On Debian, run `sudo apt install argyll`.")
        self.name, self.simulated = "argyll-fake" if fake else "argyll", fake
        self._program, self._timeout_s = program, timeout_s
        # It runs in a folder of its own, where a relative path to a correction file would lead nowhere.
        self._options = [str(Path(word).resolve()) if Path(word).is_file() else word for word in options]
        self._display_type = display_type or _value_of("-y", options)

    def settle_display_type(self, earlier: str, choose: Callable[[list[str]], str] | None) -> str:
        """Its name, for the record. Unless one was given it is the `earlier` one, or else `choose` picks a name."""
        if correction := _value_of("-X", self._options):
            return " ".join(filter(None, [Path(correction).name, self._display_type]))
        if self.simulated or not (types := offered(self._usage())):
            return self._display_type
        if not self._display_type and (used := _CORRECTION.match(earlier)):  # another would look like a drift
            raise UserError(f"The profile was measured with {used[0]}. Give it again: --argyll='-X {used[0]}'.")
        names = [each.name for each in types]
        if not (wanted := self._display_type or (earlier if earlier in names else choose and choose(names))):
            raise UserError(f"A colorimeter misreads colours unless it knows the display's type. {listed(types)}")
        chosen = named(types, wanted)
        self._display_type = chosen.letters[0]
        return chosen.name

    def read(self, patches: Sequence[Rgb], screen: PatchScreen) -> Iterator[Triple]:
        callout = (subprocess.list2cmdline if os.name == "nt" else shlex.join)([sys.executable, "-IS", "show.py"])
        command = [self._program, "-dfake" if self.simulated else "-ddummy", "-C", callout, "-w", *self._options]
        command += ["-y", self._display_type] if self._display_type else []
        for start, end in pairwise([0, *range(FIRST_BATCH, len(patches), BATCH), len(patches)]):
            batch = patches[start:end]
            with tempfile.TemporaryDirectory(prefix="flickerlab-") as name:
                folder = Path(name)
                (folder / "show.py").write_text(_CALLOUT.format(within_s=SHOW_WITHIN_S))
                (folder / "patches.ti1").write_text(_ti1(batch))
                self._run([*command, *(["-N"] if start else []), "patches"], folder, screen)
                readings = read_readings(folder / "patches.ti3")
            # It adds a white patch at the end of a list that has none.
            if readings.rgb[: len(batch)].round().tolist() != [list(rgb) for rgb in batch]:
                raise UserError("dispread read other patches than it was given. Check the options passed to it.")
            yield from ((x, y, z) for x, y, z in readings.xyz[: len(batch)].tolist())

    def _usage(self) -> str:
        try:
            done = subprocess.run(
                [self._program, "-?"], stdin=subprocess.DEVNULL, capture_output=True, timeout=self._timeout_s
            )
        except subprocess.TimeoutExpired:
            raise self._hung() from None
        return done.stderr.decode(errors="replace")

    def _run(self, command: list[str], folder: Path, screen: PatchScreen) -> None:
        env = os.environ | {"ARGYLL_NOT_INTERACTIVE": "1"}  # it then takes its keys from a pipe
        with (
            (folder / "said").open("wb") as said,
            (folder / "log").open("wb") as errors,
            subprocess.Popen(
                command, bufsize=0, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=said, stderr=errors
            ) as process,
        ):
            try:
                self._attend(process, folder, screen)
            finally:
                process.kill()
        if (folder / "late").exists():
            raise UserError(f"dispread read on before its patch was up. Place the meter within {SHOW_WITHIN_S} s.")
        if process.returncode or not (folder / "patches.ti3").exists():
            reason = last_line((folder / "log").read_bytes().partition(b"\nusage:")[0])
            raise UserError(
                f"dispread failed ({reason or f'status {process.returncode}'}). Check that the meter is plugged into "
                "this machine, that you may use it, and any --argyll options."
            )

    def _attend(self, process: "subprocess.Popen[bytes]", folder: Path, screen: PatchScreen) -> None:
        """Show each colour and each prompt, until it ends."""
        assert process.stdin
        wanted, answered, heard_s = folder / "wanted", 0, time.monotonic()
        colour, is_up = WHITE, False
        while process.poll() is None:
            said = (folder / "said").read_bytes()[answered:]
            if prompt := _PROMPT.search(text := said.decode(errors="replace")):
                if "test window" not in text:
                    screen.ask(_in_our_words(text))
                if is_up := prompt[1] == "give up":
                    screen.show(colour)
                answered += len(said)
                with suppress(OSError):  # it has ended meanwhile, and its log says why
                    process.stdin.write(b" \n")
            elif wanted.exists():
                if is_up:
                    screen.confirm()
                red, green, blue = map(int, wanted.read_text().split())
                colour, is_up = (red, green, blue), True
                screen.show(colour)
                wanted.unlink()
            elif time.monotonic() - heard_s > self._timeout_s:
                raise self._hung()
            else:
                time.sleep(_LOOK_EVERY_S)
                continue
            heard_s = time.monotonic()
        if is_up:
            screen.confirm()

    def _hung(self) -> UserError:
        return UserError(
            f"dispread has done nothing for {self._timeout_s:g} s. Plug the meter in again, and unplug other serial "
            "devices, on which it can hang."
        )


def _in_our_words(prompt: str) -> str:
    """Without its keys, since the station's page has its own."""
    return " ".join(_KEYS.sub("", prompt).split()).rstrip(".") + "."


def _value_of(flag: str, options: Sequence[str]) -> str:
    """Argyll takes a value with or without a space before it."""
    values = [word.removeprefix(flag) or after for word, after in pairwise([*options, ""]) if word.startswith(flag)]
    return values[-1] if values else ""


def _ti1(patches: Sequence[Rgb]) -> str:
    rows = [f"{number} " + " ".join(f"{level / 2.55:.5f}" for level in rgb) for number, rgb in enumerate(patches, 1)]
    heading = (
        'CTI1\nCOLOR_REP "RGB"\nNUMBER_OF_FIELDS 4\nBEGIN_DATA_FORMAT\nSAMPLE_ID RGB_R RGB_G RGB_B\nEND_DATA_FORMAT'
    )
    return "\n".join([heading, f"NUMBER_OF_SETS {len(rows)}", "BEGIN_DATA", *rows, "END_DATA\n"])
