"""The trials that every program is given. PsychoPy's environment imports this too."""

import random
from functools import cache
from typing import NamedTuple

WIDTH, HEIGHT = 1720, 970
GREY = 128
TITLE, BODY = "Find the change", "Two pictures will alternate. Click on what differs between them."


class Job(NamedTuple):
    number: int
    kind: str
    image_ms: float
    blank_ms: float
    click_after_s: float | None  # None for a trial that times out after its first picture
    solution_s: float = 0.0

    def colour(self, second: bool) -> tuple[int, int, int]:
        """Of a picture's top rows, by which the photodiode tells it from every other."""
        return self.number % 256, self.number // 256, 250 if second else 50

    def pixels(self, second: bool) -> bytes:
        return bytes(self.colour(second)) * (8 * WIDTH) + noise()[3 * 8 * WIDTH :]


@cache
def noise() -> bytes:
    return random.Random(0).randbytes(3 * WIDTH * HEIGHT)
