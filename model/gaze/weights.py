"""The fitted numbers that ship."""

from functools import cache
from pathlib import Path

import msgspec

ADULTS_FILE = Path(__file__).with_name("adults.json")
CHILDREN_FILE = Path(__file__).with_name("children.json")
WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # of `combined`, and of saccades on its maps
READOUT_FILE = Path(__file__).with_name("readout.npz")
SACCADES_FILE = Path(__file__).with_name("saccades.json")  # on `learned` maps


class SaccadeWeights(msgspec.Struct, frozen=True):
    """All act on the log of a place's chance of being fixated next."""

    saliency_power: float
    turns: list[list[list[float]]]  # by the last saccade's length, this one's length, and the angle between them
    traces: list[list[float]]  # by the width of the trace that a fixation leaves, and how long ago it was


class Weights(msgspec.Struct, frozen=True):
    source: str
    cues: dict[str, float]
    saccades: SaccadeWeights


@cache
def shipped_weights() -> Weights:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=Weights)


class LearnedSaccades(msgspec.Struct, frozen=True):
    """A map that misses objects needs a memory that returns to them, so `learned` maps have weights of their own."""

    adults: SaccadeWeights
    children: SaccadeWeights


@cache
def learned_saccades() -> LearnedSaccades:
    return msgspec.json.decode(SACCADES_FILE.read_bytes(), type=LearnedSaccades)
