"""Which channels of a Lab Streaming Layer stream hold gaze on the screen, and in what unit."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import UserError
from .recording import Samples, Size, mean_of_eyes
from .resampling import Floats

# Without the types ScreenX and ScreenY, a label must hold one axis and otherwise only such words.
_FILLER = re.compile(
    "left|right|both|average|avg|combined|eye|gaze|point|position|pos|screen|display|area|on|por|normalized|norm"
    r"|pixels|px|[\W_]"
)
_FRACTIONS = ("normalized", "normalised", "screencoords")


class GazeChannels(NamedTuple):
    eyes: list[tuple[int, int]]  # the channels of x and y: of each eye, or once for both
    unit: str

    def samples(self, time_s: Floats, values: Floats, screen_px: Size | None) -> Samples:
        """From samples × channels. Without a stated unit, values that lie about 0 to 1 are fractions of the screen."""
        eyes = [values[:, list(channels)].astype(float) for channels in self.eyes]
        for eye in eyes:  # how trackers write a lost eye, if not as NaN
            eye[(eye == 0).all(axis=1) | (eye == -1).all(axis=1) | (np.abs(eye) >= 32767).any(axis=1)] = np.nan
        points = mean_of_eyes(eyes)
        known = np.abs(points[np.isfinite(points)])
        if self.unit in _FRACTIONS or (not self.unit.startswith(("px", "pix")) and len(known) and np.median(known) < 2):
            if screen_px is None:
                raise UserError("Gaze is in fractions of the screen. Give the screen's size, like --screen 1920x1080.")
            points = points * screen_px
        return Samples(time_s, *points.T)


def gaze_channels(described: Sequence[Mapping[str, str]], count: int) -> GazeChannels | None:
    """From each channel's `label`, `type`, `eye` and `unit`. A stream of two channels needs no description."""
    axes = [{"screenx": "x", "screeny": "y"}.get(each.get("type", "").casefold()) for each in described]
    if not any(axes):
        axes = [re.sub("^[lr](?=[xy]$)", "", _FILLER.sub("", each.get("label", "").casefold())) for each in described]
    across, down = ([at for at, axis in enumerate(axes[:count]) if axis == name] for name in "xy")
    eyes = list(zip(across, down, strict=False))
    if not eyes:
        return GazeChannels([(0, 1)], "") if count == 2 and not described else None
    unit = described[eyes[0][0]].get("unit", "").casefold()
    if unit.startswith(("deg", "rad", "mm", "milli", "cm", "met")):
        raise UserError(f"Gaze is in {unit}. Stream it in screen pixels, or in fractions of the screen.")
    eyes = [eye for eye in eyes if described[eye[0]].get("unit", "").casefold() == unit]
    both = [eye for eye in eyes if described[eye[0]].get("eye", "").casefold() == "both"]
    return GazeChannels(both[:1] or eyes[:2], unit)
