"""How likely an honest participant is to click wrongly, or to time out, as often as each one did.

An event's probability is Φ(the trial's own level + the participant's shift). Honest participants' shifts are normal.
Their mean and SD are learned from the other participants, of whom some may be outliers themselves.
"""

import numpy as np
from scipy.special import bdtrc, log_ndtr, ndtr, ndtri, softmax, xlog1py, xlogy

from ...model.difficulty.terms import SHORTEST_S
from .joint import Joint, cell_shifts
from .sample import Flags, Floats, Sample, means

LAPSE_RATE = 0.02  # no trial is taken as safer than this
MIN_SPEED_SD = 0.5  # of log time: wide enough for a lone patient, whom the others' spread says nothing about
OUTLIER_SHARE = 0.1
PAIR_PRIOR_TRIALS = 10  # how far a pair's rate of wrong clicks is drawn towards that of all pairs
_SHIFTS = np.linspace(-5, 7, 61)
_MEANS, _MEAN_PRIOR_SD = np.linspace(-1.6, 1, 14), 0.5
# Priors, by SD. People who happen to look alike do not show that all honest people are, so no SD is 0.
_WRONG_CLICK_SDS = {0.45: 0.25, 0.6: 0.35, 0.8: 0.3, 1.0: 0.1}
_TIMEOUT_SDS = {0.15: 0.85, 0.3: 0.13, 0.5: 0.02}  # what the speed of one's hits leaves unexplained
_SPEEDS = np.linspace(-5, 5, 41)  # in SDs of participants' speeds


def error_p(sample: Sample, wrong: Flags) -> Floats:
    """By person, given how often the others erred so on the same pairs, in the same kind of trial."""
    kind = 2 * sample.trials["condition"] + sample.trials["catch"]
    pair = sample.pair * (kinds := 2 * len(sample.conditions)) + kind
    of_others = np.bincount(pair, wrong)[pair] - wrong + PAIR_PRIOR_TRIALS * means(wrong, kind, kinds)[kind]
    rate = of_others / (np.bincount(pair)[pair] - 1 + PAIR_PRIOR_TRIALS)
    return _tail_p(sample, wrong, rate, np.zeros(len(sample.people)), _WRONG_CLICK_SDS)


def timeout_p(sample: Sample, joint: Joint | None) -> Floats:
    """By person, given their pairs' difficulty and the speed of their own hits: being slow explains a timeout."""
    if joint is None:
        rate = np.full(len(sample), np.nanmedian(sample.person_means(sample.timeout)))
        return _tail_p(sample, sample.timeout, rate, np.ones(len(sample.people)), _TIMEOUT_SDS)
    trial_sd, speeds = joint.estimates.fit.trial_sd, joint.people[:, 0]
    usual = np.nanmedian(speeds)
    speed_sd = max(np.nanmedian(np.abs(speeds - usual)) / ndtri(0.75), MIN_SPEED_SD)
    expected = joint.log_times[sample.pair] + joint.position_effects(sample.position) + usual
    expected += cell_shifts(joint.estimates.fit, sample)
    limit = (np.log(sample.limit_s) - expected) / trial_sd

    # The hits' likelihood is that of a time known to be under the limit, so the timeouts do not explain themselves.
    hit, grid = sample.found, _SPEEDS * speed_sd / trial_sd
    time = (np.log(np.maximum(sample.search_s[hit], SHORTEST_S)) - expected[hit]) / trial_sd
    misfit = [
        np.bincount(sample.person[hit], (time - each) ** 2 / 2 + log_ndtr(limit[hit] - each), len(speeds))
        for each in grid
    ]
    weights = softmax(-np.transpose(misfit) - _SPEEDS**2 / 2, axis=1)
    speed = weights @ grid
    doubt = np.sqrt(np.maximum(weights @ grid**2 - speed**2, 0))
    return _tail_p(sample, sample.timeout, ndtr(speed[sample.person] - limit), doubt, _TIMEOUT_SDS)


def _tail_p(sample: Sample, happened: Flags, rate: Floats, doubt: Floats, sds: dict[float, float]) -> Floats:
    """`rate` is each trial's expected one, and `doubt` the SD of the error that one person's trials share in it."""
    level = ndtri(np.clip(rate, LAPSE_RATE, 1 - LAPSE_RATE))
    trials = np.bincount(sample.person)[:, None]
    count = np.bincount(sample.person, happened).astype(int)[:, None]
    # A binomial at the mean rate has wider tails than the sum of unequal trials, so it errs towards keeping people.
    rates = np.column_stack([sample.person_means(ndtr(level + each)) for each in _SHIFTS]).clip(1e-12, 1 - 1e-12)
    likelihood = softmax(xlogy(count, rates) + xlog1py(trials - count, -rates), axis=1)
    tail = np.where(count > 0, bdtrc(np.maximum(count - 1, 0), trials, rates), 1)
    tail[(count == trials).ravel()] = _of_all(sample, level, (count == trials).ravel())
    for person in np.flatnonzero(doubt):
        blur = _normals(_SHIFTS, doubt[person])
        likelihood[person], tail[person] = blur @ likelihood[person], blur @ tail[person]

    populations = np.vstack([_normals(_MEANS, sd) for sd in sds])
    log_prior = (np.log(list(sds.values()))[:, None] - (_MEANS / _MEAN_PRIOR_SD) ** 2 / 2).ravel()
    as_outlier = likelihood[:, _SHIFTS > 0].mean(axis=1, keepdims=True)
    evidence = np.log((1 - OUTLIER_SHARE) * likelihood @ populations.T + OUTLIER_SHARE * as_outlier + 1e-300)
    from_others = softmax(log_prior + evidence.sum(axis=0) - evidence, axis=1)
    return np.asarray(np.minimum((from_others @ populations * tail).sum(axis=1), 1))


def _of_all(sample: Sample, level: Floats, people: Flags) -> Floats:
    """The exact chance of an event on every trial, where the binomial is furthest off: a row for each of `people`."""
    rows = [log_ndtr(level[sample.person == each, None] + _SHIFTS).sum(axis=0) for each in np.flatnonzero(people)]
    return np.exp(np.reshape(rows, (-1, len(_SHIFTS))))


def _normals(means: Floats, sd: float) -> Floats:
    """A row of weights on `_SHIFTS` for each mean."""
    return np.asarray(softmax(-(((_SHIFTS - means[:, None]) / sd) ** 2) / 2, axis=1))
