"""The joint model's effects, set against the design: what is independent in it, and what range it tested."""

import numpy as np
from msgspec.structs import replace
from scipy.special import stdtr, stdtrit

from ...model.difficulty import Effect, Estimates, Fit, terms
from .sample import Floats, Sample


def effects_of(estimates: Estimates, sample: Sample) -> dict[str, Effect]:
    """The model tests position as if it varied within pairs. As far as it does not, the pairs are all the evidence."""
    trials, effects = sample.searched, dict(estimates.effects)
    if position := effects.get("position"):
        share = _share_between_pairs(estimates.fit, trials)
        slopes = len(effects.keys() & _feature_values(estimates.fit, trials).keys())
        between_df = max(len(np.unique(trials.scenes[trials.pair])) - slopes - 3, 1)
        df = 1 / (share**2 / between_df + (1 - share) ** 2 / len(trials))  # Satterthwaite's
        effects["position"] = _retested(position, df)
    return effects


def ranges_tested(fit: Fit, sample: Sample) -> dict[str, float]:
    """By effect, how many of its units lie between the least and the greatest value in the data."""
    trials = sample.searched
    values = _feature_values(fit, trials) | {"position": terms.position_terms(trials.position)[:, 0]}
    ages = trials.ages[np.unique(trials.person)]
    if len(ages := ages[np.isfinite(ages)]):
        # A parabola leaves the chord between its ends by a quarter of the squared distance between them.
        values["age"] = terms.age_terms(ages)[:, 0]
        values["age_curve"] = np.array([0, np.ptp(values["age"]) ** 2 / 4])
    return {name: float(np.ptp(each)) for name, each in values.items()}


def _feature_values(fit: Fit, trials: Sample) -> dict[str, Floats]:
    rows = terms.pair_rows([trials.infos[each] for each in np.unique(trials.pair)], fit.extras)[:, terms.FEATURES]
    return dict(zip([*(term.name for term in terms.FEATURE_TERMS), *fit.extras], rows.T, strict=True))


def _share_between_pairs(fit: Fit, trials: Sample) -> float:
    """How much of what is known of position comes from comparing pairs: all of it, if the order was fixed."""
    position = terms.position_terms(trials.position)[:, 0]
    of_pair, count = trials.pair_means(position)[trials.pair], np.bincount(trials.pair)[trials.pair]
    between = ((of_pair - position.mean()) ** 2 / (count * fit.pair_sd**2 + fit.trial_sd**2)).sum()
    return float(between / (between + ((position - of_pair) ** 2).sum() / fit.trial_sd**2))


def _retested(effect: Effect, df: float) -> Effect:
    """Never narrower than the model's own."""
    value, error = effect.estimate, effect.standard_error
    reach = error * float(stdtrit(df, 0.975))
    if reach <= effect.high - value:
        return effect
    p_value = 2 * float(stdtr(df, -abs(value) / error))
    return replace(effect, low=value - reach, high=value + reach, p_value=p_value)
