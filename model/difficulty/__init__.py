"""The detection-time model behind the scheduler, `predict` and the analysis. See docs/difficulty.md.

Method. Expectation propagation replaces each censored time by a normal observation, the linear system is solved
exactly, and the SDs move to their restricted maximum-likelihood values, until nothing changes. Effects have Student's t
intervals. Where pairs share a scene, a feature's standard error is the larger of the model's and the jackknife's over
scenes. Adaptive order does not bias the fit, because each choice depends only on data that the fit also sees; with
practice trials, which steer the schedule but are not fitted, that is approximate. A wrong click is taken to say nothing
of how near the person was to the change. A fit's time is linear in the trials, plus the cube of the number of pairs or
of participants, whichever is smaller.

Priors. The means and SDs of the slopes are judgements, listed in `terms`. The paper publishes no coefficients, and its
larger changes took longer, which goes against the weak negative slope used here. `prior` says where the three SDs come
from. Each condition and group has a shift with a prior SD of 1, and `predict` is for the average one. `estimate` gives
every slope a mean of 0 and an SD of 3, and uses neither the predictor's measures nor look-alike pairs.

Age and position have two terms each, so that both the young and the old can be slow, and practice can give way to
fatigue. Beyond the ages in the data the model adds doubt and the prior's curve, so a child starts easy in a study of
adults. A trial's own position is used, since the paper's mean position of a pair is circular under adaptive order.

A shipped fit's level is that of published means over a session, and stands uncorrected for a first trial's median. All
of a study's times may shift from it, or from another study's fit, with an SD of 0.25, and by 0.3 more for each doubling
or halving of either duration. For kinds of pair that it has never met, the residual's SD grows to that of all real
scenes, and by at least a quarter, and such pairs may shift together (SD 0.35). A stronger version of a change is not
predicted harder, unless it is an object added at another opacity, or a study's trials reverse a slope.
"""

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
