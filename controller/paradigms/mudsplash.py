"""The picture stays up, and changes just as a few patches are splashed on other parts of it."""

import numpy as np
from msgspec.structs import replace

from ...protocol.messages import Overlay
from .marks import splash
from .plan import Paradigm, Presentation, TrialPlan, step

CLEARANCE_DEG = 0.5
TRIES = 50  # for each splash


class Mudsplash(Paradigm):
    task = "You will see a picture on which patches flash now and then. As they do, one thing in the picture changes."

    def present(self, plan: TrialPlan) -> Presentation:
        settings, mud = plan.settings, splashes(plan)
        first, second = step("first", settings.image_ms, plan.first), step("second", settings.image_ms, plan.second)
        on_first, on_second = (step("splash", settings.blank_ms, each, *mud) for each in (plan.first, plan.second))
        firsts, seconds = [on_first, first] * settings.repeats, [on_second, second] * settings.repeats
        return Presentation(search=[*firsts[1:], *seconds, on_first], repeat=True)


def splashes(plan: TrialPlan) -> list[Overlay]:
    """They keep their places through a trial: the gap that many layouts left would point at the change.

    They lie on the picture, clear of the change and of each other. In a crowded picture they overlap each other, and
    where the change leaves no room at all they lie around the picture.
    """
    region, count, random = plan.region, plan.settings.splashes, plan.random("splashes")
    side = max(2, round(plan.settings.splash_deg * plan.px_per_deg))
    gap = max(1, round(CLEARANCE_DEG * plan.px_per_deg))

    def clear(x: int, y: int) -> bool:
        left, top = x - gap - region.left, y - gap - region.top
        rows, columns = (slice(max(0, start), max(0, start + side + 2 * gap)) for start in (top, left))
        return not region.crop[rows, columns].any()

    room = np.array([region.width, region.height]) - side
    places: list[tuple[int, int]] = []
    for apart, beyond in ((side, 0), (1, 0), (1, side + gap), (0, 2 * (side + gap) + max(room))):
        for x, y in random.integers(-beyond, np.maximum(room, 0) + beyond + 1, (TRIES * count, 2)).tolist():
            if len(places) < count and all(max(abs(x - u), abs(y - v)) >= apart for u, v in places) and clear(x, y):
                places.append((x, y))
    patch = plan.overlay(splash(side), 0, 0)
    return [replace(patch, x=x, y=y) for x, y in places]
