"""A fit to people's times for other pictures, with what it needs to measure new ones."""

import math
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...errors import UserError
from ..difficulty import Fit
from ..difficulty.terms import UNFAMILIAR
from .measures import Appearance, unit

Name = Literal["vision", "measures"]

# A study keeps its predictor for good. So a change to measures.py needs a new version, and the old must stay readable.
PREDICTOR_VERSION = 1
USUAL_TIMING_MS = (800, 80)
TIMING_SD = 0.3  # a judgement: the doubt of the level for each doubling or halving of the picture's or the blank's time
# What the fits have never met, by the measure that marks it.
NOVELTIES = {"drawing": "a drawing", "recoloured": "a colour change", "other_scene": "not a room"}


class Readout(Struct, frozen=True):
    """The linear map from an embedding to `context`, in log time, and the scenes for which it holds."""

    centre: tuple[float, ...]
    weights: tuple[float, ...]
    min_likeness: float  # of a scene's token to the centre's

    def measures(self, appearance: Appearance) -> dict[str, float]:
        assert appearance.embedding is not None
        embedding = appearance.embedding.astype(np.float32)
        centre = np.array(self.centre, np.float32).reshape(embedding.shape)
        if appearance.measures["drawing"]:
            return {"context": 0.0}
        if unit(embedding[-1]) @ unit(centre[-1]) < self.min_likeness:
            return {"context": 0.0, "other_scene": 1.0}
        return {"context": round(float((embedding - centre).ravel() @ self.weights), 4)}


class _Header(Struct):
    version: int


class Predictor(Struct, frozen=True, kw_only=True):
    version: int = PREDICTOR_VERSION
    credit: str
    fit: Fit
    readout: Readout | None = None

    @classmethod
    def read(cls, path: Path) -> "Predictor":
        try:
            stored = path.read_bytes()
            if msgspec.json.decode(stored, type=_Header).version > PREDICTOR_VERSION:
                raise UserError(f"{path} is from a newer flickerlab; upgrade flickerlab.")
            predictor = msgspec.json.decode(stored, type=cls)
        except (OSError, msgspec.DecodeError) as error:
            raise UserError(f"{path} cannot be read as a predictor ({error}); put it back from a copy.") from None
        return replace(predictor, fit=Fit.from_json(predictor.fit.to_json(), source=str(path)))

    def measures(self, appearance: Appearance) -> dict[str, float]:
        """For `PairInfo.measures`."""
        measures = appearance.measures | (self.readout.measures(appearance) if self.readout else {})
        measures[UNFAMILIAR] = max(measures.get(name, 0.0) for name in NOVELTIES)
        return {name: value for name, value in measures.items() if value or name not in NOVELTIES}

    def fit_at(self, image_ms: float, blank_ms: float) -> Fit:
        """Less sure of the level of all times, the further the timing is from the usual."""
        added = timing_sd(image_ms, blank_ms) ** 2
        first, *rest = self.fit.covariance
        covariance = (first[0] + added, *first[1:]), *rest
        return replace(self.fit, covariance=covariance, level_sd=math.sqrt(self.fit.level_sd**2 + added))


def timing_sd(image_ms: float, blank_ms: float) -> float:
    return TIMING_SD * math.dist(np.log2([image_ms, blank_ms]), np.log2(USUAL_TIMING_MS))


def shipped_file(name: Name) -> Path:
    return Path(__file__).with_name(f"{name}.json")
