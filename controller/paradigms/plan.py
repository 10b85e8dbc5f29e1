"""What a paradigm is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ...model.region import Region
from ...protocol.messages import Colour, Image, Layer, Overlay, Picture, Step
from ..storage.recorded import RecordedTrialSettings

Pixels = NDArray[np.uint8]

PHOTODIODE_LEVELS = {"blank": 0, "first": 255, "second": 160}
SOLUTION_MS = 500


@dataclass(frozen=True, kw_only=True)
class TrialPlan:
    """One trial's material. It does not say whether the trial is a catch, so no paradigm can give that away."""

    id: str
    settings: RecordedTrialSettings
    first: Image
    second: Image
    region: Region  # where they differ
    px_per_deg: float
    differing: tuple[int, int, int, int] | None = None  # the box outside which not even their noise differs
    blank: Image | None = None  # the study's picture for the blank
    correct: Callable[[Pixels], Pixels] | None = None  # for the monitor's colours
    pictures: dict[str, Picture] = field(default_factory=dict)  # those made for this trial, by digest

    def random(self, purpose: str) -> np.random.Generator:
        """The same numbers whenever this trial is built, and others for another purpose."""
        return np.random.default_rng([int(self.id, 16), crc32(purpose.encode())])

    def image(self, rgb: Pixels) -> Image:
        """A layer from pixels of the pair's size."""
        return Image(digest=self._keep(rgb))

    def overlay(self, rgba: Pixels, x: float, y: float) -> Overlay:
        """A layer with its middle at these pixels of the pair."""
        height, width, _ = rgba.shape
        return Overlay(digest=self._keep(rgba), x=round(x - (width - 1) / 2), y=round(y - (height - 1) / 2))

    def _keep(self, pixels: Pixels) -> str:
        height, width, channels = pixels.shape
        if self.correct:
            pixels = np.dstack([self.correct(np.ascontiguousarray(pixels[..., :3])), pixels[..., 3:]])
        picture = Picture.of(pixels.tobytes(), width=width, height=height, mode="RGBA" if channels == 4 else "RGB")
        self.pictures[picture.digest] = picture
        return picture.digest


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """The time counts from the first step of `search` that is no blank. Its last picture stays unless it repeats."""

    search: Sequence[Step]
    repeat: bool = False
    before: Sequence[Step] = ()


def step(phase: str, duration_ms: float | None, *layers: Layer) -> Step:
    """The photodiode's patch is lit in the phases `first` and `second`. `blank` is for steps that hide the scene."""
    return Step(phase=phase, duration_ms=duration_ms, layers=layers, photodiode=PHOTODIODE_LEVELS.get(phase, 0))


def corrected_grey(level: int, correct: Callable[[Pixels], Pixels] | None) -> Colour:
    """What to send the monitor for it to show this grey."""
    grey = np.full((1, 1, 3), level, np.uint8)
    red, green, blue = (correct(grey) if correct else grey).ravel().tolist()
    return red, green, blue


class Paradigm(ABC):
    """How the two pictures are shown. Fixation, cues, responses, catch trials and scoring are added to any."""

    task = "You will see a picture that changes in one place."  # opens the default instructions

    @abstractmethod
    def present(self, plan: TrialPlan) -> Presentation: ...

    def solution(self, plan: TrialPlan, outline: Overlay) -> Sequence[Step]:
        """Repeated after the trial, to show the change."""
        return step("first", SOLUTION_MS, plan.first, outline), step("second", SOLUTION_MS, plan.second, outline)
