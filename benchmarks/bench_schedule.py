"""What adaptive order gains over random order on real scenes' times, judged by true error."""

import csv
from functools import partial

import numpy as np
from scipy import optimize, stats

from benchmarks.schedule_worlds import (
    FOLDINGS,
    PEOPLE,
    Oracle,
    RandomUntilPrecise,
    calibrated,
    knowing_pairs,
    noisy_verdict,
    real_times,
)
from benchmarks.timed_pairs import times_s
from benchmarks.tools import OUTSIDE_DATA, table
from flickerlab.controller.scheduling.exposure import Exposure
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.simulation import planted_world, simulate_study
from flickerlab.controller.simulation.judging import SpeedTracks, first_reached, pair_error
from flickerlab.controller.simulation.world import with_useless_features
from flickerlab.model.difficulty import Observation, PairInfo, estimate, refit
from flickerlab.model.difficulty.normal import information_share, mean_duration_s
from flickerlab.model.difficulty.speed import SpeedModel

TITLE = "Scheduling policies (real scenes' times, simulated participants)"
GOAL, TARGET_S = ScheduleSettings().precision, ScheduleSettings().target_s
FIRST_SEED = 10_000  # lower ones were used in choosing the policies and their defaults
STUDIES, EARLIER, MINUTES = 20, 30, 5
FIRST, ORACLE = "first participant", "`target`, oracle"
Z90 = stats.norm.ppf(0.95)


def spreads_section():
    lines = (OUTSIDE_DATA / "real-trials" / "trials.csv").read_text("utf-8").splitlines()
    trials = [
        Observation(row["participant"], row["pair"], int(row["position"]), None, float(row["response_time_s"]), True)
        for row in csv.DictReader(lines)
        if row["outcome"] == "hit"
    ]
    unused = planted_world(1).pairs[0].features
    found = estimate([PairInfo(key, unused) for key in sorted({t.pair for t in trials})], trials, features=[])
    times = np.log(times_s())
    source = f"{len(trials)} hits of {found.fit.participants} people on {len(found.fit.pairs)} pairs"
    measured = {
        "SD between people": found.sds["participant"],
        "SD between trials": found.sds["trial"],
        "a doubling of position": found.effects["position"],
        "SD between that lab's pairs": found.sds["pair"],
    }
    rows = [[name, f"{x.estimate:.2f} ({x.low:.2f} to {x.high:.2f})", source] for name, x in measured.items()]
    scenes = f"{len(times)} scenes"
    rows += [
        ["SD between scenes", f"{times.mean(axis=1).std(ddof=1):.2f}", f"{scenes}, each with its mirror image"],
        ["the part that both images share", f"{np.cov(times.T)[0, 1] ** 0.5:.2f}", "the root of their covariance"],
        ["the typical scene's mean time", f"{np.exp(times.mean()):.1f} s", f"{scenes}, geometric mean"],
    ]
    return table(["of log time", "measured (95% interval)", "from"], rows)


def newcomers(world, policy, fit, exposure, count, trials, seed):
    """So many people, each of whom is the next to come."""
    run = partial(simulate_study, world, policy, participants=1, trials=trials, start=fit, exposure=exposure)
    settings = ScheduleSettings(precision=0)
    tracks = SpeedTracks.joined([SpeedTracks.of(run(settings=settings, seed=100 * seed + n)) for n in range(count)])
    return tracks if exposure else tracks.against_the_fit()


def first(policy, seed):
    world, start = real_times(seed)
    return newcomers(world, policy, start, None, 40, 28, seed)


def first_without_vision(policy, seed):
    world, start = real_times(seed, vision=False)
    return newcomers(world, policy, start, None, 12, 36, seed)


def first_with_oracle(policy, seed):
    world, start = real_times(seed)
    return newcomers(world, policy, knowing_pairs(world, start), None, 15, 20, seed)


def first_on_shuffled_times(policy, seed):
    world, start = real_times(seed)
    return newcomers(with_useless_features(world, start, seed=seed), policy, start, None, 8, 34, seed)


def after_short_sessions(policy, seed):
    world, start = real_times(seed)
    earlier = simulate_study(world, policy, participants=EARLIER, start=start, seed=seed)
    fit = refit(world.pairs, earlier.observations, start=start)
    return newcomers(world, policy, fit, earlier.exposure, 30, 18, seed)


def after_whole_sessions(policy, seed):
    world, start = real_times(seed)
    exposure = Exposure({pair.key: (EARLIER, 0) for pair in world.pairs})
    return newcomers(world, policy, calibrated(world, start, seed), exposure, 20, 16, seed)


CASES = {
    FIRST: first,
    f"after {EARLIER} people under the same rule": after_short_sessions,
    f"after {EARLIER} who saw every pair": after_whole_sessions,
    "first, without the vision model": first_without_vision,
    "first, oracle: true difficulties": first_with_oracle,
    "first, times shuffled among scenes": first_on_shuffled_times,
}


def minutes_to_goal(studies):
    """Until the true error is the goal, or NaN if it never is."""
    return np.array(first_reached(*SpeedTracks.joined(studies).curve(), GOAL), float)


def at_the_stop(studies):
    """Each person's minutes, true error and stated error when the stated one reaches the goal."""
    tracks = SpeedTracks.joined(studies)
    reached = tracks.stated <= GOAL
    assert reached[:, -1].all(), "the simulated sessions are too short"
    stop = np.arange(len(reached)), reached.argmax(axis=1)
    return tracks.minutes[stop], tracks.error[stop], tracks.stated[stop]


def compared(minutes_of, orders, most):
    """Both orders' minutes, and their ratio with a standard error from resampling the studies."""
    plain, adaptive = map(minutes_of, orders)
    if np.isnan(adaptive / plain):
        return [" / ".join("never" if np.isnan(each) else f"{each:.1f}" for each in (plain, adaptive)), ""]
    draws = np.random.default_rng(0).integers(STUDIES, size=(40, STUDIES))
    spread = np.nanstd([np.divide(*(minutes_of([each[n] for n in draw]) for each in orders[::-1])) for draw in draws])
    judged = f"; ≤ {most}: {noisy_verdict(adaptive / plain, spread, most)}" if most else ""
    return [f"{plain:.1f} / {adaptive:.1f}", f"{adaptive / plain:.2f} ± {spread:.2f}{judged}"]


def measure_section():
    gains, honesty = [], []
    for name, case in CASES.items():
        orders = [[case(each, FIRST_SEED + n) for n in range(STUDIES)] for each in (RandomUntilPrecise(), "measure")]
        most = 0.8 if name == FIRST else None
        by_stop = compared(lambda studies: at_the_stop(studies)[0].mean(), orders, most)
        gains.append([name, *by_stop, *compared(minutes_to_goal, orders, most)])
        _, error, stated = np.transpose([at_the_stop(each) for each in orders], (1, 0, 2))
        honesty.append(
            [
                name,
                error.shape[1],
                "{:.3f} / {:.3f}".format(*np.sqrt(np.mean(stated**2, axis=1))),
                "{:.3f} / {:.3f}".format(*np.sqrt(np.mean(error**2, axis=1))),
                "{:+.2f} / {:+.2f}".format(*error.mean(axis=1)),
                "{:.0%} / {:.0%}".format(*np.mean(np.abs(error) <= Z90 * stated, axis=1)),
            ]
        )
    return (
        table(["random / `measure`", "minutes to the stop", "ratio", f"minutes to a true {GOAL}", "ratio"], gains),
        table(["at the stop", "people", "stated error", "true error", "bias", "90% intervals cover"], honesty),
    )


def best_minutes(world, fit, *, doubt=True):
    """The true time of the pairs that `fit` expects to reach the goal soonest, fractions of pairs allowed."""
    model, count = SpeedModel(fit, world.pairs, None), len(world.pairs)
    loadings = model.loadings * (doubt or np.arange(model.loadings.shape[1]) == 0)
    log_time, log_sd = model.log_time, np.sqrt(model.noise_variance + fit.participant_sd**2)
    cost = mean_duration_s(log_time, log_sd, world.timeout_s) + world.overhead_s
    information = information_share((np.log(world.timeout_s) - log_time) / log_sd) / model.noise_variance

    def with_speed(shown):
        return np.linalg.inv(model.prior_precision + loadings.T * (shown * information) @ loadings)[0]

    def slack(shown):
        return 1 - with_speed(shown)[0] / GOAL**2

    plain = np.full(count, optimize.brentq(lambda share: slack(np.full(count, share)), 0, 1))
    cost /= plain @ cost
    best = optimize.minimize(
        lambda shown: (100 * shown @ cost, 100 * cost),
        plain,
        jac=True,
        bounds=[(0, 1)] * count,
        constraints={
            "type": "ineq",
            "fun": slack,
            "jac": lambda x: (loadings @ with_speed(x) / GOAL) ** 2 * information,
        },
        tol=0.01,
    )
    assert best.success, best.message
    true_log_time = world.log_time + np.mean([world.position_shift(n + 1) for n in range(round(plain.sum()))])
    true_sd = np.full(count, np.hypot(PEOPLE.participant_sd, PEOPLE.trial_sd))
    true_cost = mean_duration_s(true_log_time, true_sd, world.timeout_s) + world.overhead_s
    return best.x @ true_cost / 60


def whole_study(policy, seed):
    world, start = real_times(seed)
    study = simulate_study(
        world, policy, participants=EARLIER, max_minutes=MINUTES, start=start, refit_every=3, seed=seed
    )
    found = estimate(world.pairs, study.observations, confidence=0.9)
    fit = refit(world.pairs, study.observations, start=start)
    # The analysis places pairs at the study's typical position.
    truth = world.log_time + np.mean([world.position_shift(trial.position) for trial in study.trials])
    pairs = [found.difficulties[pair.key] for pair in world.pairs]
    return {
        "minutes": sum(trial.time_s + world.overhead_s for trial in study.trials) / 60 / EARLIER,
        "shown": np.percentile(study.exposure.counts([pair.key for pair in world.pairs]), [0, 100]),
        "pair error": pair_error(world, fit),
        "pair bias": np.mean([each.estimate for each in pairs] - truth),
        "position": found.effects["position"].estimate,
        "pairs": np.mean([each.low <= true <= each.high for each, true in zip(pairs, truth, strict=True)]),
        "speeds": np.mean([each.low <= study.speeds[name] <= each.high for name, each in found.speeds.items()]),
        "fit": fit,
        "exposure": study.exposure,
    }


def studies_section(results):
    rows = []
    for name, studies in results.items():
        values = {
            key: np.array([each[key] for each in studies]) for key in studies[0] if key not in ("fit", "exposure")
        }
        mean = {key: each.mean(axis=0) for key, each in values.items()}
        rows.append(
            [
                name,
                f"{mean['minutes']:.1f}",
                "{:.0f}-{:.0f}".format(*mean["shown"]),
                f"{mean['pair error']:.3f} ± {stats.sem(values['pair error']):.3f}",
                f"{mean['pair bias']:+.2f} ± {stats.sem(values['pair bias']):.2f}",
                f"{mean['position']:+.3f} ± {stats.sem(values['position']):.3f}",
                f"{mean['pairs']:.0%} / {mean['speeds']:.0%}",
            ]
        )
    header = ["policy", "minutes each", "times shown", "pair error", "pairs' bias", "position effect"]
    return table([*header, "90% intervals cover: pairs / speeds"], rows)


def one_session(policy, study, **options):
    return simulate_study(real_times(study)[0], policy, participants=1, max_minutes=MINUTES, **options)


def target_section(policies, results):
    rows = []
    for name, policy in policies.items():
        firsts = [one_session(policy, n, start=real_times(n)[1], seed=n) for n in range(FIRST_SEED, FIRST_SEED + 100)]
        laters = [
            one_session(policy, n, start=each["fit"], exposure=each["exposure"], seed=100 * n + m)
            for n, each in enumerate(results[name], FIRST_SEED)
            for m in range(5)
        ]
        rows.append([name, *(cell for some in (firsts, laters) for cell in aim(some))])
    return table(["policy", "first: off target", "timeouts", f"after {EARLIER}: off target", "timeouts"], rows)


def aim(studies):
    world = studies[0].world
    trials = [(each.sessions[0].person.speed, trial) for each in studies for trial in each.trials]
    medians = np.array([world.log_time[t.pair] + speed + world.position_shift(t.position) for speed, t in trials])
    timeouts = np.mean([trial.outcome == "timeout" for _, trial in trials])
    return f"{np.sqrt(np.mean((medians - np.log(TARGET_S)) ** 2)):.2f}", f"{timeouts:.1%}"


def run() -> str:
    world, start = real_times()
    predicted = start.pair_log_times(world.pairs)[0]
    foldings = [real_times(n) for n in range(FOLDINGS)]
    rho = np.mean([stats.spearmanr(fit.pair_log_times(w.pairs)[0], w.log_time).statistic for w, fit in foldings])
    best, sure = (np.mean([best_minutes(*each, doubt=doubt) for each in foldings]) for doubt in (True, False))
    level_error = np.mean([start.position_effect(n)[0] - world.position_shift(n) for n in range(1, 21)])
    level_error += np.mean(predicted - world.log_time)
    gains, honesty = measure_section()
    aiming = {
        "`random`": "random",
        "`target`": "target",
        ORACLE: partial(Oracle, "target", world),
    }
    others = {f"`{name}`": name for name in ("measure", "balanced", "calibrate")}
    results = {
        name: [whole_study(policy, FIRST_SEED + n) for n in range(STUDIES)]
        for name, policy in (aiming | others).items()
    }
    return f"""
### Measured spreads

{spreads_section()}

The hits are from one lab's flicker trials (Alan Lu, GitHub AlanZhihaoLu/changeBlindness), fitted with `estimate`. Their
median is 1 s, so it is an assumption that the spreads hold for longer searches. The scenes are from the CB Database
(Sareen, Ehinger and Wolfe 2016).

### The real-times world

The real scheduler orders those {len(world.pairs)} scenes. It starts from predictions that were made without the scene
in question, and that correlate {rho:.2f} with its time (Spearman; {FOLDINGS} dealings of the folds). The
times are means over people, so **the individuals are simulated**: log-normal around each scene's time, with SDs of
{PEOPLE.participant_sd} between people and {PEOPLE.trial_sd} between trials, and {PEOPLE.position_effect} a doubling of
position. Each scene's mean is the real one over a session of all the scenes, and nobody has a knack for one kind of
scene. The timeout is {world.timeout_s} s, with {world.overhead_s} s between trials. Policies and defaults were chosen
on made-up pairs and other seeds. ± is a standard error over simulated people, and leaves out the luck of these scenes.

### `measure`: a person's log speed to within {GOAL}

{gains}

{honesty}

Both orders stop when the stated error is {GOAL}. The true error is a root mean square; the minutes to a true {GOAL} are
read from its curve over sessions that do not stop, steadied by control variates. After {EARLIER} people it is against
the population. A first participant's is against the typical person as predicted, since one person's trials cannot tell
their speed from an error in the overall level, which is {level_error:+.2f} here. The shuffled row shows the cost of
trusting predictions that prove worthless.

For a first participant, the best plan that the predictions allow (by convex optimisation) takes {best:.1f} minutes to
the stop. It would take {sure:.1f} if their errors were known to be independent. The ratio to a true {GOAL} depends
much on how well these few easiest scenes happen to be predicted; the ratio to the stop is the more cautious figure.

### `target`: {MINUTES}-minute sessions aimed at {TARGET_S:g} s

{target_section(aiming, results)}

"Off target" is the root-mean-square distance in log time between the target and each trial's true median, for 100
people a cell. The oracle knows each pair's difficulty and the person's speed, and keeps the same exposure floor.

### What a study of {EARLIER} people then finds

{studies_section({name: each for name, each in results.items() if name != ORACLE})}

Means of {STUDIES} studies, whose sessions last {MINUTES} minutes unless `measure` ends them, with a refit after every
third. The pair error is that of the study's own fit. The last three columns are from `estimate` with neutral priors, as
in the analysis; the true position effect is {PEOPLE.position_effect}. `estimate` is not given the predictions that
`target` chose by, which can leave a small bias in that effect and in the speeds.
"""
