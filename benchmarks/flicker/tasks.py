"""A trial of each paradigm, as both programs are given it. PsychoPy's environment imports this too."""

from typing import NamedTuple

from .plan import WIDTH, noise

CHANGE = (0, 0, 200, 150)  # left, top, right, bottom
FIRST_BLUE, SECOND_BLUE = 0, 255  # over any shorter range, two refreshes of a fade could round to one level
PATCH_LEVELS = {"first": 255, "second": 160}
SPLASHES, SPLASH_PX = 6, 76


class Task(NamedTuple):
    number: int
    paradigm: str
    image_ms: float
    between_ms: float  # the blank, the splash or the fade
    key_after_s: float  # from the first picture

    def pixels(self, second: bool) -> bytes:
        """Noise, but for a plain patch whose blue changes."""
        row = bytes((self.number, 0, SECOND_BLUE if second else FIRST_BLUE)) * CHANGE[2]
        pixels = bytearray(noise())
        for start in range(0, 3 * WIDTH * CHANGE[3], 3 * WIDTH):
            pixels[start : start + len(row)] = row
        return bytes(pixels)

    def phases(self, hz: int) -> list[tuple[str, int | None]]:
        """With their refreshes. They repeat, unless the last stays up."""
        image, between = (round(ms * hz / 1000) for ms in (self.image_ms, self.between_ms))
        middle = {"mudsplash": "splash", "gradual": "fade"}.get(self.paradigm, "blank")
        if self.paradigm in ("one-shot", "gradual"):
            return [("first", image), (middle, between), ("second", None)]
        return [("first", image), (middle, between), ("second", image), (middle, between)]
