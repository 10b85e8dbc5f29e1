"""Drawing one scene of a set."""

from random import Random

from . import indoors, outdoors
from .canvas import Canvas

SETTINGS = {
    setting.__name__: setting
    for setting in (
        outdoors.farm,
        outdoors.park,
        outdoors.campsite,
        outdoors.winter,
        outdoors.beach,
        outdoors.desert,
        outdoors.street,
        outdoors.reef,
        indoors.living_room,
        indoors.kitchen,
        indoors.playroom,
    )
}


def draw_scene(setting: str, *, seed: str, aspect: float, busyness: float) -> str:
    """SVG text with one group for each thing. `busyness` runs from 0 (sparse) to 1 (crowded)."""
    canvas = Canvas(Random(seed), aspect, busyness)
    SETTINGS[setting](canvas)
    return canvas.svg()
