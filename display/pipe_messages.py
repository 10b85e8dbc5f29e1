"""What passes between the display's two processes, over a `multiprocessing` pipe.

The window process only draws, flips and reads input. The agent process has everything that can block: sockets, the
journal, and typesetting. Pixels travel as files of raw bytes, so every message here is small.

The window sends `Opened` once, then the protocol's reports, `Measured` when asked or when swaps change their kind,
`Happened` if markers are wanted, and `Alive` about twice a second from its render loop. The agent sends the rest, and
passes on the protocol's `Abort`. Either process ends when the pipe closes.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..protocol.messages import Flip, Response, Screen, StationInfo, Trial
from .window.colour_path import ColourPath

# What the window process says on a second pipe, the lifeline. The agent's only word on it is why it could not start.
STOP = b"stop"
ORPHANED = b"orphaned"


@dataclass(frozen=True)
class Pixels:
    """A file of eight-bit pixels, top row first, which the agent keeps until its trial or screen is over."""

    path: Path
    width: int
    height: int
    mode: Literal["RGB", "RGBA"]

    def covers(self, x: int, y: int) -> bool:
        """Whether an RGBA picture has a pixel here that is not transparent."""
        if not (0 <= x < self.width and 0 <= y < self.height):
            return False
        with self.path.open("rb") as file:
            file.seek(4 * (y * self.width + x) + 3)
            return any(file.read(1))


@dataclass(frozen=True)
class Target:
    """A button's rectangle on the screen."""

    value: str
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Play:
    trial: Trial
    pictures: dict[str, Pixels]  # by digest
    banner: Pixels | None
    colours: ColourPath | None = None  # what the controller had last been told when it sent the trial

    @property
    def files(self) -> list[Pixels]:
        return [*self.pictures.values(), *([self.banner] if self.banner else [])]

    @property
    def image_sizes(self) -> set[tuple[int, int]]:
        return {(pixels.width, pixels.height) for pixels in self.pictures.values() if pixels.mode == "RGB"}


@dataclass(frozen=True)
class Show:
    screen: Screen
    page: Pixels  # as large as the window
    targets: tuple[Target, ...]

    @property
    def files(self) -> list[Pixels]:
        return [self.page]


@dataclass(frozen=True)
class Saved:
    """The result is on disk, so the feedback may appear."""

    trial_id: str


@dataclass(frozen=True)
class Quit:
    """Close the window once no trial is running."""


@dataclass(frozen=True)
class Measure:
    """Time the swaps again, on grey. Only between trials."""


@dataclass(frozen=True)
class Opened:
    info: StationInfo


@dataclass(frozen=True)
class Measured:
    info: StationInfo


@dataclass(frozen=True)
class Happened:
    """A phase has appeared, or a response has counted. Only for markers; the result has it too."""

    trial_id: str
    event: Flip | Response
    feedback: bool = False


@dataclass(frozen=True)
class Alive:
    """The render loop is turning."""
