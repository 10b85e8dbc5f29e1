"""The targets of a check: their timeline, and how far from them gaze lay."""

import math
from collections.abc import Sequence

import numpy as np

from ...model.gaze.recording import Samples, Size
from ...protocol.messages import Colour, Overlay, Picture, Stage, Step, Trial, TrialResult, centred
from ..paradigms import marks
from ..storage.gaze import Target

CROSS_DEG = 0.6
REACH = 0.8  # of the way from the middle to the pictures' edges
MEASURED = (0.5, 0.9)  # the part of a target's time: after the saccade to it, and before the eyes anticipate the next
MIN_SAMPLES = 3
_PLACES = ((0, 0), (-1, -1), (1, 1), (1, -1), (-1, 1), (0, -1), (1, 0), (0, 1), (-1, 0))


def places(count: int, picture_px: Size) -> list[Target]:
    """The middle, the corners and then the sides of where the pictures will be."""
    across, down = (round(REACH * side / 2) for side in picture_px)
    return [Target(x * across, y * down) for x, y in _PLACES[:count]]


def cross(px_per_deg: float) -> Picture:
    rgba = marks.cross(max(9, round(CROSS_DEG * px_per_deg)))
    return Picture.of(rgba.tobytes(), width=rgba.shape[1], height=rgba.shape[0], mode="RGBA")


def timeline(
    trial_id: str, name: str, targets: Sequence[Target], mark: Picture, shown_ms: float, grey: Colour, banner: str
) -> Trial:
    """Without an image, the display counts positions from the middle of the screen."""
    steps = tuple(
        Step(
            phase=f"target_{number}",
            duration_ms=shown_ms,
            layers=(Overlay(digest=mark.digest, x=int(each.x) - mark.width // 2, y=int(each.y) - mark.height // 2),),
        )
        for number, each in enumerate(targets, 1)
    )
    stages = (Stage(name="check", steps=steps),)
    return Trial(id=trial_id, stages=stages, background=grey, banner=banner, labels={"check": name})


def windows_s(result: TrialResult, shown_ms: float) -> list[tuple[float, float]]:
    """When each target is taken to be fixated."""
    onsets_s = [flip.shown_s for flip in result.flips if flip.stage == "check"]
    return [(each + MEASURED[0] * shown_ms / 1000, each + MEASURED[1] * shown_ms / 1000) for each in onsets_s]


def measured(target: Target, samples: Samples, screen_px: Size) -> Target:
    """By the median, which a blink or a late saccade does not move."""
    seen = np.isfinite(samples.x) & np.isfinite(samples.y)
    if seen.sum() < max(MIN_SAMPLES, len(seen) / 3):
        return target
    x, y = np.median([samples.x[seen], samples.y[seen]], axis=1) - centred((0, 0), screen_px)
    return Target(target.x, target.y, float(x), float(y))


def error_deg(targets: Sequence[Target], px_per_deg: float) -> float | None:
    """The mean distance. None unless the eyes were seen on over half of the targets."""
    errors_px = [
        math.hypot(each.gaze_x - each.x, each.gaze_y - each.y)
        for each in targets
        if each.gaze_x is not None and each.gaze_y is not None
    ]
    return sum(errors_px) / len(errors_px) / px_per_deg if 2 * len(errors_px) > len(targets) else None
