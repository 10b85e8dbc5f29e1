"""Pictures and viewers whose right answers are known."""

import numpy as np

from flickerlab.model.gaze.fixations import Fixations

VIEW = {"width": 400, "height": 300, "px_per_deg": 12}


def scene(x=280, y=110, width=400, height=300, seed=0):
    """A red disc on a mottled green ground."""
    rows, columns = np.indices((height, width))
    blocks = np.random.default_rng(seed).normal(0, 4, (height // 8 + 1, width // 8 + 1, 3))
    pixels = blocks[rows // 8, columns // 8] + (90, 130, 90)
    pixels[np.hypot(columns - x, rows - y) < 16] = (230, 40, 30)
    return pixels.astype(np.uint8)


def spot(x, y, sigma=20, floor=0.01):
    rows, columns = np.indices((VIEW["height"], VIEW["width"]))
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2)) + floor


def steps(amplitude_px, direction_deg, start=(200, 150)):
    """A scanpath of one saccade for each amplitude and direction."""
    angle = np.radians(direction_deg)
    ends = np.column_stack([amplitude_px * np.cos(angle), -amplitude_px * np.sin(angle)]) + start
    return Fixations.from_scanpaths(np.stack([np.broadcast_to(start, ends.shape), ends], axis=1), 400, 300)


def saccades_in(points):
    return Fixations.from_scanpaths(points, 400, 300).without_first().saccades(VIEW["px_per_deg"])
