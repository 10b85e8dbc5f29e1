"""Whether the detection-time model stays right under adaptive order and odd participants, and how fast it is."""

from functools import partial

import numpy as np
from scipy import stats

from benchmarks.schedule_worlds import CORRELATIONS, calibrated, noisy_verdict, on_all_cores, random_order_trials
from benchmarks.tools import median_s, table, verdict
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.scheduling.policies import BUILT_IN
from flickerlab.controller.scheduling.scheduler import Exposure, Look, Scheduler
from flickerlab.controller.simulation import Observers, planted_world, simulate_study
from flickerlab.controller.simulation.judging import SpeedTracks
from flickerlab.controller.simulation.world import MISBEHAVIOUR
from flickerlab.model.difficulty import estimate, prior, refit, terms

TITLE = "The detection-time model (simulated participants)"
STUDIES, ODD_STUDIES, PEOPLE, TRIALS = 100, 24, 16, 25


def slopes(policy, kind, seed):
    """The planted slopes; those of the model, of an oracle and of per-pair means; and which intervals cover."""
    observers = Observers(**MISBEHAVIOUR.get(kind, {}))
    world = planted_world(correlation=CORRELATIONS[seed % 4], observers=observers, seed=seed)
    study = simulate_study(world, policy, participants=PEOPLE, trials=TRIALS, refit_every=4, seed=seed)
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
    for (policy, _), studies in on_all_cores(slopes, [(name, "") for name in BUILT_IN], STUDIES).items():
        planted, fitted, oracle, naive, covered = np.transpose(studies, (1, 0, 2))
        share, spread = bias(planted, fitted - oracle)
        rate, rate_spread = covered.mean(), stats.sem(covered.mean(axis=1))
        by_features = [covered[number::4].mean() for number in range(4)]
        rows.append(
            [
                f"`{policy}`",
                f"{share:+.1%} ± {spread:.1%}: {noisy_verdict(abs(share), spread, 0.05)}",
                f"{rate:.1%} ± {rate_spread:.1%}: {noisy_verdict(abs(rate - 0.9), rate_spread, 0.03)}",
                ", ".join(f"{each:.0%}" for each in by_features),
                f"{bias(planted, naive - oracle)[0]:+.0%}",
            ]
        )
    header = ["policy", "bias < 5%", "90% intervals cover 87-93%", "at 0, 0.3, 0.45, 0.63", "bias of per-pair means"]
    return table(header, rows)


def sessions(kind, seed):
    world = planted_world(observers=Observers(**MISBEHAVIOUR.get(kind, {})), seed=seed)
    run = partial(simulate_study, world, participants=6, start=calibrated(world, seed), refit_every=None, seed=seed)
    endless = ScheduleSettings(precision=0, seed=seed)
    plain, measure = (run(policy, max_minutes=6, settings=endless) for policy in ("random", "measure"))
    target = run("target", trials=20)
    timeouts = [np.mean([trial.outcome == "timeout" for trial in each.trials]) for each in (plain, target)]
    return SpeedTracks.of(plain), SpeedTracks.of(measure), timeouts


def odd_section():
    kinds, rows = ["as assumed", *MISBEHAVIOUR], []
    fits = on_all_cores(slopes, [("target", kind) for kind in kinds], ODD_STUDIES)
    for (kind,), worlds in on_all_cores(sessions, [(kind,) for kind in kinds], 14).items():
        plain, measure, timeouts = zip(*worlds, strict=True)
        planted, fitted, oracle, _, covered = np.transpose(fits["target", kind], (1, 0, 2))
        errors = [SpeedTracks.joined(each).curve()[1][-1] for each in (plain, measure)]
        rows.append(
            [
                kind,
                "{:.2f} / {:.2f}".format(*errors),
                "{:.1%} / {:.1%}".format(*np.mean(timeouts, axis=0)),
                "{:+.0%} ± {:.0%}".format(*bias(planted, fitted - oracle)),
                f"{covered.mean():.0%}",
            ]
        )
    header = ["observers", "speed error at 6 min: random / `measure`", "timeouts: random / `target`"]
    return table([*header, "slopes' bias under `target`", "90% intervals cover"], rows)


def speed_section():
    rows = []
    for count, target_ms in ((100, 2), (10_000, 50)):
        world, exposure = planted_world(count), Exposure()
        for number, pair in enumerate(world.pairs):
            exposure.add(pair.key, number % 50 + 1)
        looks = [Look(e.info.key, e.scene, n + 1, 5 + n, n % 5 > 0) for n, e in enumerate(world.entries[:50])]
        times_ms = {}
        for name in BUILT_IN:
            settings = ScheduleSettings(policy=name, precision=0)
            options = {"timeout_s": 60, "overhead_s": 3, "age": 30, "stream": "timing"}
            choose = Scheduler(world.entries, fit=prior(), settings=settings, **options).choose
            times_ms[name] = 1000 * median_s(
                partial(choose, looks, position=51, exposure=exposure, planned_trials=99), 9
            )
        slowest = max(times_ms, key=times_ms.get)
        judged = f"≤ {target_ms} ms: {verdict(times_ms[slowest] <= target_ms)}"
        rows.append([f"a decision among {count:,} pairs (slowest: `{slowest}`)", f"{times_ms[slowest]:.2f} ms", judged])
    times_s = []
    for pairs, people in ((100, 40), (100, 400), (1000, 400)):
        world = planted_world(pairs, observers=Observers(quit_after=(100, 100)))
        trials = random_order_trials(world, people, 0)
        times_s.append(median_s(partial(refit, world.pairs, trials, start=prior()), 3))
        growth = times_s[-1] / times_s[0]
        judged = f"≤ 0.5 s: {verdict(times_s[0] <= 0.5)}" if people == 40 else f"{growth:.1f} times as long"
        rows.append([f"a refit: {len(trials):,} trials, {pairs:,} pairs", f"{1000 * times_s[-1]:.0f} ms", judged])
    return table(["job", "time", "target"], rows)


def run() -> str:
    speed = speed_section()  # before other processes start
    return f"""
### Feature slopes under each policy

{bias_section()}

{STUDIES} studies a row in the reference world, a quarter at each feature correlation, with {PEOPLE} people of
{TRIALS} trials. The schedule starts from the prior and learns after every fourth participant; `estimate` then fits with
neutral priors. Bias is measured along the planted slopes, against an oracle that regresses the true difficulties on
the features. Coverage is of the planted values of all five slopes. ± is a standard error, and
"within noise" is within two of them of the target's edge.

### Observers who break the assumptions

{odd_section()}

Heavy tails: Student's t noise with 3 degrees of freedom. Fatigue: times double in an hour. Guessing: a blind click
at a random moment in a fifth of trials. Quitting: a one-in-five chance of leaving after each timeout. The first two
columns are 84 people on pairs calibrated by observers of the same kind; the last two are {ODD_STUDIES} studies as
above. Features that predict nothing are the rows at 0 in the scheduling benchmark.

### Speed

{speed}

Medians of wall time. A decision follows 50 trials, ten of them censored.
"""
