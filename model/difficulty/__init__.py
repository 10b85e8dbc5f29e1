"""The detection-time model behind the scheduler, `predict` and the analysis. See docs/difficulty.md."""

from .fit import Fit, Prediction, Speed, prior
from .terms import Observation, PairInfo

__all__ = ["Fit", "Observation", "PairInfo", "Prediction", "Speed", "prior"]
