"""A study that one photodiode can read: a pixel beside the change has the scene's number as its colour.

The same pixel lies under the soft edge of the solution's outline, so it also tells when a solution is up. The design
mixes every paradigm and response, and has catch trials.
"""

from typing import NamedTuple

import numpy as np

from flickerlab.controller.study.creating import create_study
from tests.studies import write_pair

WIDTH, HEIGHT = 160, 120
CHANGE = (80, 60)
GREY = (128, 128, 128)
TIMEOUT_S = 1.2
SETTINGS = {
    "trial.image_ms": 100,
    "trial.blank_ms": 50,
    "trial.timeout_s": TIMEOUT_S,
    "trial.solution_s": 0.15,
    "trial.allow_fast_flicker": True,
    "trial.key": "y",
    "trial.answer_s": TIMEOUT_S,
    "session.block": 50,
    "model.predictor": "measures",
    "design.catch_share": 0.2,
}
CONDITIONS = {
    "flicker": {"response": "click"},
    "stilled": {"response": "key-click", "fixation_ms": 50},
    "once": {"paradigm": "one-shot", "response": "yes-no"},
    "mud": {"paradigm": "mudsplash", "splash_deg": 0.4, "response": "click"},
    "slow": {"paradigm": "gradual", "fade_ms": 500, "response": "key"},
}
SETTINGS |= {f"conditions.{name}.{key}": value for name, each in CONDITIONS.items() for key, value in each.items()}
_BLUE = 250


class Spot(NamedTuple):
    """The pixel, and the outline's colour there."""

    x: int
    y: int
    rgba: tuple[int, int, int, int]

    def shows_solution_of(self, scene, colour):
        alpha = self.rgba[3] / 255
        return np.allclose(colour, alpha * np.array(self.rgba[:3]) + (1 - alpha) * np.array(colour_of(scene)), atol=3)


def pair_name(scene):
    return f"s{scene:04}"


def colour_of(scene):
    return scene % 256, scene // 256, _BLUE


def scene_of(colour):
    return colour[0] + 256 * colour[1] if colour[2] == _BLUE and colour[1] < 16 else None


def make_study(folder, count, seed):
    """Returns the spot to watch."""
    random, (x, y) = np.random.default_rng(seed), CHANGE
    for scene in range(count):
        original = random.integers(0, 256, (HEIGHT // 5, WIDTH // 5, 3), np.uint8).repeat(5, 0).repeat(5, 1)
        original[y - 8 : y + 8, x - 8 : x + 28] = colour_of(scene)
        changed = original.copy()
        changed[y - 4 : y + 4, x - 4 : x + 4, 1] += 60 + scene % 100
        write_pair(folder.with_name("source"), pair_name(scene), original, changed)
    settings = SETTINGS | {"schedule.seed": seed}
    stimuli = create_study(folder, source=folder.with_name("source"), settings=settings).study.stimuli()
    ring, left, top = stimuli[0].region.outline()
    row = ring[y - top]
    column = min(range(x + 4 - left, len(row)), key=lambda column: abs(int(row[column, 3]) - 128))
    assert 20 < row[column, 3] < 235 and left + column < x + 28
    return Spot(left + column, y, tuple(map(int, row[column])))
