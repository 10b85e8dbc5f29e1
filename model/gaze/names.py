"""The models' names. The command line reads this without loading numpy."""

from enum import StrEnum


class Saliency(StrEnum):
    LEARNED = "learned"
    COMBINED = "combined"
    GBVS = "gbvs"
    RARE2012 = "rare2012"


class Bias(StrEnum):
    SPATIAL = "spatial"
    INVARIANT = "invariant"
    UNIFORM = "uniform"


class Saccadic(StrEnum):
    FITTED = "fitted"
    LEMEUR2017 = "lemeur2017"

    @property
    def usual_saliency(self) -> Saliency | None:
        """None stands for the default saliency model."""
        return None if self is Saccadic.FITTED else Saliency.GBVS
