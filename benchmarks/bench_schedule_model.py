"""Whether the detection-time model stays right under adaptive order, and with odd participants."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.schedule_worlds import PEOPLE, RandomUntilPrecise, calibrated, noisy_verdict, real_times
from benchmarks.tools import table
from flickerlab.controller.scheduling.policies import BUILT_IN
from flickerlab.controller.simulation import planted_world, simulate_study
from flickerlab.controller.simulation.judging import SpeedTracks
from flickerlab.controller.simulation.world import MISBEHAVIOUR
from flickerlab.model.difficulty import estimate, terms

TITLE = "The detection-time model (simulated participants)"
STUDIES, PARTICIPANTS, TRIALS = 80, 16, 20
ODD_STUDIES, ODD_PARTICIPANTS = 10, 20
CORRELATIONS = 0, 0.3, 0.45, 0.63


def slopes(policy, seed):
    """The planted slopes; those of the model, of an oracle and of per-pair means; and which intervals cover."""
    world = planted_world(correlation=CORRELATIONS[seed % len(CORRELATIONS)], observers=PEOPLE, seed=seed)
    study = simulate_study(world, policy, participants=PARTICIPANTS, trials=TRIALS, refit_every=4, seed=seed)
    effects = estimate(world.pairs, study.observations, confidence=0.9).effects
    rows = terms.pair_rows(world.pairs, {})
    rows = np.hstack([rows[:, :1], rows[:, terms.FEATURES]])
    pair, log_time = np.transpose([(trial.pair, np.log(trial.time_s)) for trial in study.trials])
    seen, which = np.unique(pair.astype(int), return_inverse=True)
    means = np.bincount(which, log_time) / np.bincount(which)
    return (
        list(world.slopes.values()),
        [effects[name].estimate for name in world.slopes],
        np.linalg.lstsq(rows, world.log_time)[0][1:],
        np.linalg.lstsq(rows[seen], means)[0][1:],
        [effects[name].low <= slope <= effects[name].high for name, slope in world.slopes.items()],
    )


def bias(planted, error):
    """The errors' share of the planted slopes, by least squares over all studies, and its standard error."""
    along, size = (error * planted).sum(axis=1), (planted**2).sum(axis=1)
    share = along.sum() / size.sum()
    return share, np.linalg.norm(along - share * size) / size.sum()


def bias_section():
    rows = []
    for policy in BUILT_IN:
        studies = [slopes(policy, seed) for seed in range(STUDIES)]
        planted, fitted, oracle, naive, covered = np.transpose(studies, (1, 0, 2))
        share, spread = bias(planted, fitted - oracle)
        rate, rate_spread = covered.mean(), stats.sem(covered.mean(axis=1))
        rows.append(
            [
                f"`{policy}`",
                f"{share:+.1%} ± {spread:.1%}: {noisy_verdict(abs(share), spread, 0.05)}",
                f"{rate:.1%} ± {rate_spread:.1%}: {noisy_verdict(abs(rate - 0.9), rate_spread, 0.03)}",
                f"{bias(planted, naive - oracle)[0]:+.0%}",
            ]
        )
    header = ["policy", "bias < 5%", "90% intervals cover 87-93%", "bias of per-pair means"]
    return table(header, rows)


def sessions(kind, seed):
    """Under random order and `measure`: each person's minutes, true error and stated error. Then the timeouts."""
    world, start = real_times(seed)
    world = replace(world, observers=replace(PEOPLE, **MISBEHAVIOUR.get(kind, {})))
    fit = calibrated(world, start, seed)
    run = partial(simulate_study, world, participants=ODD_PARTICIPANTS, start=fit, refit_every=None, seed=seed)
    tracks = [SpeedTracks.of(run(policy)) for policy in (RandomUntilPrecise(), "measure")]
    studies = [run(policy, trials=TRIALS) for policy in ("random", "target")]
    return (
        [[each.minutes[:, -1], each.error[:, -1], each.stated[:, -1]] for each in tracks],
        [np.mean([trial.outcome == "timeout" for trial in each.trials]) for each in studies],
    )


def odd_section():
    rows = []
    for kind in ("as assumed", *(each for each in MISBEHAVIOUR if each != "practice")):  # which all have here
        ends, timeouts = zip(*(sessions(kind, seed) for seed in range(ODD_STUDIES)), strict=True)
        minutes, error, stated = np.concatenate(ends, axis=-1).transpose(1, 0, 2)
        rows.append(
            [
                kind,
                "{:.1f} / {:.1f}".format(*minutes.mean(axis=1)),
                *("{:.2f} / {:.2f}".format(*np.sqrt(np.mean(each**2, axis=1))) for each in (stated, error)),
                "{:.1%} / {:.1%}".format(*np.mean(timeouts, axis=0)),
            ]
        )
    header = ["observers", "minutes: random / `measure`", "stated error", "true error", "timeouts: random / `target`"]
    return table(header, rows)


def run() -> str:
    return f"""
### Feature slopes under each policy

{bias_section()}

{STUDIES} studies a row, of up to {TRIALS} trials from each of {PARTICIPANTS} people, on 100 made-up pairs with the
measured spreads. The features correlate {", ".join(map(str, CORRELATIONS))} with difficulty, in equal shares. The
schedule starts from the prior and learns after every fourth participant; `estimate` then fits with neutral priors. Bias
is measured along the planted slopes, against an oracle that regresses the true difficulties on the features. ± is a
standard error, and "within noise" is within two of them of the target's edge.

### Observers who break the assumptions

{odd_section()}

{ODD_STUDIES * ODD_PARTICIPANTS} people a cell in the real-times world, after 30 of the same kind saw every pair. Both
orders stop at the default precision, and timeouts are of {TRIALS} trials. [Scheduling](scheduling.md#a-dry-run) defines
the observers.
"""
