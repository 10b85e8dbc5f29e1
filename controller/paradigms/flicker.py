"""Two pictures take turns, with a blank between them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ...protocol.messages import Overlay, Step
from .plan import PHOTODIODE_LEVELS, Paradigm, Presentation, TrialPlan, step

NOISE_GRAIN_DEG = 0.15


def blank(plan: TrialPlan) -> list[Step]:
    """The step between two pictures, if the study has one."""
    settings, region = plan.settings, plan.region
    if not settings.blank_ms:
        return []
    if settings.blank != "noise":
        return [step("blank", settings.blank_ms, *filter(None, [plan.blank]))]
    grain_px = max(1, round(NOISE_GRAIN_DEG * plan.px_per_deg))
    cells = plan.random("noise").integers(256, size=(-(-region.height // grain_px), -(-region.width // grain_px), 1))
    noise = cells.astype(np.uint8).repeat(3, axis=2).repeat(grain_px, axis=1).repeat(grain_px, axis=0)
    return [step("blank", settings.blank_ms, plan.image(noise[: region.height, : region.width]))]


class Flicker(Paradigm):
    task = "Two versions of a picture will take turns on the screen. They differ in one place."

    def present(self, plan: TrialPlan) -> Presentation:
        image_ms, repeats, between = plan.settings.image_ms, plan.settings.repeats, blank(plan)
        first, second = step("first", image_ms, plan.first), step("second", image_ms, plan.second)
        if not between:  # or a photodiode would see no edge
            second = replace(second, photodiode=PHOTODIODE_LEVELS["blank"])
        return Presentation(search=[first, *between] * repeats + [second, *between] * repeats, repeat=True)

    def solution(self, plan: TrialPlan, outline: Overlay) -> Sequence[Step]:
        if not plan.settings.blank_ms:
            return super().solution(plan, outline)
        grey, image_ms = step("blank", plan.settings.blank_ms), plan.settings.image_ms
        return grey, step("first", image_ms, plan.first, outline), grey, step("second", image_ms, plan.second, outline)
