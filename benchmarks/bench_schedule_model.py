"""Whether the detection-time model stays right under adaptive order, and with odd participants."""

from dataclasses import replace

import numpy as np

from benchmarks.schedule_worlds import PEOPLE, calibrated, real_times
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
        plain, _ = bias(planted, naive - oracle)
        rows.append([f"`{policy}`", f"{100 * share:+.1f}±{spread:.1%}", f"{plain:+.0%}", f"{covered.mean():.0%}"])
    return table(["policy", "slopes' bias", "from plain means", "90% intervals cover"], rows)


def speed_errors(kind):
    """The stated and the true error when `measure` stops."""
    ends = []
    for seed in range(ODD_STUDIES):
        world, start = real_times(seed)
        world = replace(world, observers=replace(PEOPLE, **MISBEHAVIOUR[kind]))
        fit = calibrated(world, start, seed)
        study = simulate_study(world, "measure", participants=ODD_PARTICIPANTS, start=fit, refit_every=None, seed=seed)
        ends.append(SpeedTracks.of(study))
    tracks = SpeedTracks.joined(ends)
    return [np.sqrt(np.mean(each[:, -1] ** 2)) for each in (tracks.stated, tracks.error)]


def run() -> str:
    stated, true = np.transpose([speed_errors(kind) for kind in ("heavy tails", "fatigue", "guessing", "quitting")])
    return f"""
{bias_section()}

Each row is {STUDIES} studies of {PARTICIPANTS} people with up to {TRIALS} trials, on 100 made-up pairs. The bias is \
a share of the planted
feature slopes, ± a standard error: that of `estimate`, and that of regressing the pairs' mean times.

With [heavy tails, fatigue, guessing or quitting](scheduling.md#a-dry-run), `measure` stopped at a stated error of \
{stated.mean():.2f}
and a true one of {true.min():.2f} to {true.max():.2f} \
({ODD_STUDIES * ODD_PARTICIPANTS} people each, on calibrated pairs).
"""
