"""Each person's own value in a mixed model, and how reliably the task tells people apart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtrit

from .factorial import Layout, Term
from .mixed import MixedFit
from .needs import need, need_count
from .sample import Floats

MIN_PEOPLE, MIN_ERROR_DF = 3, 5
GOOD_RELIABILITY = 0.8


@dataclass(frozen=True)
class Reliability:
    """The share of the variance of people's scores, within groups, that is not noise; with its 95% interval."""

    estimate: float
    low: float
    high: float
    trials: float  # a person's, on average

    @property
    def trials_needed(self) -> float:
        """For `GOOD_RELIABILITY`, by Spearman and Brown."""
        odds = GOOD_RELIABILITY / (1 - GOOD_RELIABILITY)
        return max(self.trials * odds * (1 - self.estimate) / self.estimate, 1) if self.estimate > 0.01 else np.inf


def own_values(
    layout: Layout, fit: MixedFit, weights: Callable[[Mapping[str, int]], Floats], term: Term = (), scale: float = 1
) -> Floats:
    """Rows of estimate, low and high: `weights` at each person's groups, plus `scale` times their own effect of `term`.

    The estimates are drawn towards the group's mean as far as the person's trials leave doubt.
    """
    column, effects = _columns(layout, term)[0], fit.posterior.effects[0]
    cells = layout.cells_of_people
    distinct = {key: weights(dict(key)) for key in {tuple(cell.items()) for cell in cells}}
    rows = np.array([distinct[tuple(cell.items())] for cell in cells])
    mean = rows @ fit.posterior.coefficients + scale * effects.mean[:, column]
    shared = ((rows @ fit.posterior.covariance + 2 * scale * effects.with_coefficients[:, column]) * rows).sum(axis=1)
    reach = stdtrit(max(_error_df(layout, fit), 1), 0.975) * np.sqrt(
        np.maximum(shared + scale**2 * effects.variance[:, column], 0)
    )
    return np.column_stack([mean, mean - reach, mean + reach])


def reliability(layout: Layout, fit: MixedFit, term: Term = ()) -> Reliability:
    """Of people's own level, or of their own effect of `term`. The interval is Feldt's, as for Cronbach's alpha."""
    columns, effects, units = _columns(layout, term), fit.posterior.effects[0], layout.units[0]
    true = fit.variances[units.component[:, columns]]
    people, trials, error_df = len(true), len(units.unit), _error_df(layout, fit)
    need(error_df >= MIN_ERROR_DF, "more trials, to tell how people differ from noise")
    free = max(people - len({tuple(cell.values()) for cell in layout.cells_of_people}), 1)
    # The doubt about each group's mean is no part of how its people differ.
    shares = np.minimum((1 - effects.variance[:, columns] / true) * people / free, 1)
    informed = shares > 1e-6  # not so somebody who met only one level
    need(informed.any(), "participants who each met several levels")
    noise = true[informed] * (1 / shares[informed] - 1)
    value, df = float(true[informed].mean() / (true[informed].mean() + noise.mean())), free * len(columns)
    low, high = (max(1 - (1 - value) * float(fdtri(df, error_df, q)), 0) for q in (0.975, 0.025))
    return Reliability(value, low, high, trials / people)


def _error_df(layout: Layout, fit: MixedFit) -> float:
    """The trials that the fit leaves over, to measure the noise by."""
    return len(layout.rows) - fit.posterior.parameters


def _columns(layout: Layout, term: Term) -> list[int]:
    component = layout.units[0].component
    need_count(len(component), MIN_PEOPLE, "participants")
    columns = [at for at, number in enumerate(component[0]) if layout.components[number].term == term]
    need(columns, "several trials of each participant at each level")
    return columns
