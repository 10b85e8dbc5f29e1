"""The detection-time model behind the scheduler, `predict` and the analysis. See docs/difficulty.md."""

from .estimates import Effect, Estimates, Interval, estimate
from .fit import Fit, Prediction, prior
from .learning import refit
from .speed import Speed
from .terms import Observation, PairInfo

__all__ = [
    "Effect",
    "Estimates",
    "Fit",
    "Interval",
    "Observation",
    "PairInfo",
    "Prediction",
    "Speed",
    "estimate",
    "prior",
    "refit",
]
