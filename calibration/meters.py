"""Ways of reading a patch, other than through ArgyllCMS."""

import math
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, Protocol

from ..errors import UserError
from ..tables.numbers import Mark, parse
from .patches import Rgb
from .profile import Triple
from .readings import from_xyy

Form = Literal["XYZ", "xyY", "Y"]

SETTLE_S = 0.3  # for a monitor's lag and its liquid crystals
COMMAND_TIMEOUT_S = 120
_WANTED = {"XYZ": "X Y Z in cd/m²", "xyY": "x y Y, with Y in cd/m²", "Y": "Luminance in cd/m²"}


class PatchScreen(Protocol):
    def show(self, rgb: Rgb) -> None:
        """Return once the patch is up, and the meter on it."""

    def ask(self, request: str) -> None:
        """Return once someone has done this. The meter may then be off the screen."""

    def confirm(self) -> None:
        """Raise UserError unless the latest patch has been up ever since it was shown."""


class Meter(Protocol):
    name: str
    simulated: bool
    colour: bool  # false for luminance alone
    slow: bool  # a person reads it, so there should be few patches

    def read(self, patches: Sequence[Rgb], screen: PatchScreen) -> Iterator[Triple]:
        """Show each patch and yield its XYZ in cd/m², with NaN for what is not measured."""


def parse_reading(text: str, form: Form) -> Triple:
    """Raises ValueError, with a phrase. A comma is a decimal mark unless it is all that parts the numbers."""
    words = [word.strip(",") for word in text.replace(";", " ").split()]
    if len(words) == 1 and len(form) > 1:
        words = words[0].split(",")
    numbers = [number for word in words if (number := parse(word.replace(",", "."), Mark.POINT)) is not None]
    if not len(numbers) == len(words) == len(form):
        raise ValueError(f"{text.strip()[:60]!r} is not {'one number' if form == 'Y' else ' '.join(form)}")
    if form == "Y":
        return math.nan, numbers[0], math.nan
    return (numbers[0], numbers[1], numbers[2]) if form == "XYZ" else from_xyy(*numbers)


class TypedMeter:
    """Any meter with a read-out. `ask` puts a question and returns the answer, and `tell` says something."""

    simulated = False
    slow = True

    def __init__(self, form: Form, ask: Callable[[str], str], tell: Callable[[str], None]) -> None:
        self.name, self.colour = "typed", form != "Y"
        self._form, self._ask, self._tell = form, ask, tell

    def read(self, patches: Sequence[Rgb], screen: PatchScreen) -> Iterator[Triple]:
        for done, rgb in enumerate(patches):
            screen.show(rgb)
            reading = self._take(f"{len(patches) - done} to go. RGB {rgb[0]} {rgb[1]} {rgb[2]}.")
            screen.confirm()
            yield reading

    def _take(self, heading: str) -> Triple:
        while True:
            try:
                reading = parse_reading(self._ask(f"{heading} {_WANTED[self._form]}: "), self._form)
            except ValueError as error:
                self._tell(f"That cannot be: {error}. Type it again.")
                continue
            if not any(value < 0 for value in reading):
                return reading
            self._tell("Light cannot be negative. Type it again, with 0 for a reading below zero.")


class CommandMeter:
    """Any meter with a program that takes one reading and prints it on its last line. No shell is involved."""

    simulated = False
    slow = False

    def __init__(self, command: str, form: Form, *, settle_s: float = SETTLE_S) -> None:
        self._command = split_command(command)
        if not self._command:
            raise UserError("The meter's command is empty. Name a program that prints a reading.")
        self.name, self.colour = "a program", form != "Y"
        self._form, self._settle_s = form, settle_s

    def read(self, patches: Sequence[Rgb], screen: PatchScreen) -> Iterator[Triple]:
        for rgb in patches:
            screen.show(rgb)
            time.sleep(self._settle_s)
            reading = self._take()
            screen.confirm()
            yield reading

    def _take(self) -> Triple:
        program = f"The meter's program {self._command[0]}"
        try:
            done = subprocess.run(
                self._command, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_TIMEOUT_S, check=True
            )
            return parse_reading(last_line(done.stdout), self._form)
        except OSError as error:
            raise UserError(f"{program} cannot be run: {error.strerror}. Check its path.") from None
        except subprocess.TimeoutExpired:
            raise UserError(f"{program} gave no reading in {COMMAND_TIMEOUT_S} s. Check the meter.") from None
        except subprocess.CalledProcessError as error:
            said = last_line(error.stderr) or f"status {error.returncode}"
            raise UserError(f"{program} failed ({said}). Check the meter.") from None
        except ValueError as error:
            raise UserError(f"{program} printed no reading: {error}. Say what it prints with --meter.") from None


def split_command(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UserError(f"{text!r} cannot be split into words: {error}. Quote it as for a shell.") from None


def last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2].strip()[:300]
