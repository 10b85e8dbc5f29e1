"""What adaptive order gains over random order, judged by true error."""

from functools import partial

import numpy as np
from msgspec import structs
from scipy import optimize, stats

from benchmarks.schedule_worlds import (
    CORRELATIONS,
    Oracle,
    calibrated,
    from_another_study,
    judged,
    knowing_pairs,
    knowing_slopes,
    on_all_cores,
)
from benchmarks.tools import table, verdict
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.simulation import Observers, planted_world, simulate_study
from flickerlab.controller.simulation.judging import SpeedTracks, first_reached, pair_error
from flickerlab.model.difficulty import prior, refit
from flickerlab.model.difficulty.normal import information_share, mean_duration_s
from flickerlab.model.difficulty.speed import SpeedModel

TITLE = "Scheduling policies (simulated participants)"
WORLDS, PEOPLE, GOAL = 60, 2, 0.15
CALIBRATE_WORLDS, BOUND_WORLDS = 6, 6
ALL_FOUR = "all four"
# What the model has: the correlations to try, and enough trials to reach the goal.
KNOWLEDGE = {
    "calibrated pairs": (CORRELATIONS, 40),
    "oracle: true difficulties": ((0,), 28),
    "another study's slopes": (CORRELATIONS, 68),
    "oracle: true slopes": (CORRELATIONS, 52),
    "the prior": ((0, 0.63), 58),
}


def speed_tracks(knowledge, correlation, seed):
    seed += 1000 * CORRELATIONS.index(correlation)
    world = planted_world(correlation=correlation, seed=seed)
    learn = {
        "calibrated pairs": partial(calibrated, world, seed),
        "oracle: true difficulties": partial(knowing_pairs, world),
        "another study's slopes": partial(from_another_study, correlation, seed),
        "oracle: true slopes": partial(knowing_slopes, world),
        "the prior": prior,
    }[knowledge]
    fit, settings = learn(), ScheduleSettings(precision=0, seed=seed)
    if world.pairs[0].key not in fit.pairs:
        # Features are all there is only for a study's first participant, whom the floor does not affect.
        settings = ScheduleSettings(precision=0, exposure_floor=0, seed=seed)
    run = partial(simulate_study, world, participants=PEOPLE, trials=KNOWLEDGE[knowledge][1], start=fit, seed=seed)
    return [SpeedTracks.of(run(each, settings=settings, refit_every=None)) for each in ("random", "measure")]


def minutes_to_goal(worlds):
    """For random order and for measure. NaN if the goal is not reached."""
    curves = (SpeedTracks.joined(tracks).curve() for tracks in zip(*worlds, strict=True))
    return np.array([first_reached(*curve, GOAL) for curve in curves], float)


def measure_section():
    results = on_all_cores(speed_tracks, [(known, r) for known, (some, _) in KNOWLEDGE.items() for r in some], WORLDS)
    results["calibrated pairs", ALL_FOUR] = [each for r in CORRELATIONS for each in results["calibrated pairs", r]]
    generator, rows = np.random.default_rng(0), []
    for known, correlation in sorted(results, key=lambda case: list(KNOWLEDGE).index(case[0])):
        worlds = results[known, correlation]
        plain, adaptive = minutes_to_goal(worlds)
        draws = generator.integers(len(worlds), size=(20, len(worlds)))
        spread = np.nanstd([np.divide(*minutes_to_goal([worlds[n] for n in draw])[::-1]) for draw in draws])
        target = 0.5 if known in list(KNOWLEDGE)[:2] else {0: 1, 0.63: 0.7}.get(correlation)
        cells = f"{plain:.1f}", f"{adaptive:.1f}", f"{adaptive / plain:.2f} ± {spread:.2f}"
        features = "any" if len(KNOWLEDGE[known][0]) == 1 else correlation
        rows.append([known, features, *cells, judged(adaptive / plain, spread, target) if target else ""])
    return table(["the model has", "features", "random, min", "`measure`, min", "ratio", "target"], rows)


def best_ratio(world, fit):
    """The least expected time to the goal over all choices of pairs, fractions included, against random order's."""
    model, count = SpeedModel(fit, world.pairs, None), len(world.pairs)
    log_sd = np.sqrt(model.noise_variance + fit.participant_sd**2)
    cost = mean_duration_s(model.log_time, log_sd, world.timeout_s) + world.overhead_s
    information = information_share((np.log(world.timeout_s) - model.log_time) / log_sd) / model.noise_variance

    def with_speed(shown):
        return np.linalg.inv(model.prior_precision + model.loadings.T * (shown * information) @ model.loadings)[0]

    def slack(shown):
        return 1 - with_speed(shown)[0] / GOAL**2

    plain = np.full(count, optimize.brentq(lambda share: slack(np.full(count, share)), 0, 1))
    cost /= plain @ cost
    reaches = {
        "type": "ineq",
        "fun": slack,
        "jac": lambda shown: (model.loadings @ with_speed(shown) / GOAL) ** 2 * information,
    }
    best = optimize.minimize(
        lambda shown: (100 * shown @ cost, 100 * cost),
        plain,
        jac=True,
        bounds=[(0, 1)] * count,
        constraints=reaches,
        tol=0.01,
    )
    assert best.success, best.message
    return best.x @ cost


def best_ratios(seed):
    world, fit = planted_world(seed=seed), from_another_study(0.63, seed)
    surer = structs.replace(fit, covariance=(fit.arrays[1] / 10).tolist())
    return [best_ratio(world, each) for each in (prior(), fit, surer, knowing_slopes(world))]


def bound_section():
    ratios = on_all_cores(best_ratios, [()], BOUND_WORLDS)[()]
    names = "the prior", "another study's slopes", "the same, with a tenth of their variance", "oracle: true slopes"
    rows = zip(names, np.mean(ratios, axis=0), stats.sem(ratios), strict=True)
    return table(
        ["the model has", "the best order's ratio", "target"],
        [(name, f"{ratio:.2f} ± {spread:.2f}", judged(ratio, spread, 0.7)) for name, ratio, spread in rows],
    )


def timeout_rates(correlation, seed):
    world = planted_world(correlation=correlation, seed=seed)
    run = partial(simulate_study, world, participants=10, trials=20, refit_every=None, seed=seed)
    fit = calibrated(world, seed)
    studies = run("random", start=fit), run("target", start=fit), run(partial(Oracle, "target", world), start=fit)
    return [np.mean([trial.outcome == "timeout" for trial in study.trials]) for study in studies]


def target_section():
    rows = []
    for (correlation,), rates in on_all_cores(timeout_rates, [(r,) for r in CORRELATIONS], 10).items():
        plain, adaptive, oracle = np.mean(rates, axis=0)
        ratio = f"{adaptive / plain:.2f}: {verdict(adaptive <= plain / 2)}"
        rows.append([correlation, f"{plain:.1%}", f"{adaptive:.1%}", f"{oracle:.1%}", ratio])
    return table(["features", "random", "`target`", "its oracle", "ratio ≤ 0.5"], rows)


def pair_errors(correlation, seed):
    seed += 100 * CORRELATIONS.index(correlation)
    world, errors = planted_world(correlation=correlation, seed=seed), []
    for policy in ("balanced", "calibrate", partial(Oracle, "calibrate", world)):
        study = simulate_study(world, policy, participants=20, max_minutes=15, refit_every=2, seed=seed)
        errors.append(pair_error(world, refit(world.pairs, study.observations, start=prior())))
    return errors


def calibrate_section():
    results = {
        r: each for (r,), each in on_all_cores(pair_errors, [(r,) for r in CORRELATIONS], CALIBRATE_WORLDS).items()
    }
    results[ALL_FOUR] = [errors for each in results.values() for errors in each]
    rows = []
    for correlation, errors in results.items():
        balanced, adaptive, oracle = np.sqrt(np.mean(np.square(errors), axis=0))
        spread = stats.sem([b / a for a, b, _ in errors])
        rows.append(
            [
                correlation,
                *(f"{error:.3f}" for error in (balanced, adaptive, oracle)),
                f"{adaptive / balanced:.2f} ± {spread:.2f}; {judged(adaptive / balanced, spread, 1)}",
                f"{adaptive / oracle:.2f}; {judged(adaptive / oracle, stats.sem([b / c for _, b, c in errors]), 1.1)}",
            ]
        )
    return table(["features", "`balanced`", "`calibrate`", "its oracle", "to `balanced`", "to oracle"], rows)


def exposures(policy, seed):
    world = planted_world(observers=Observers(quit_after=(10, 100)), seed=seed)
    exposure = simulate_study(world, policy, participants=66, refit_every=None, seed=seed).exposure
    counts, sums = np.transpose(list(exposure.snapshot().values()))
    return counts, sums / counts


def balanced_section():
    rows = []
    for (policy,), studies in on_all_cores(exposures, [("balanced",), ("random",)], 3).items():
        widest = max((counts for counts, _ in studies), key=np.ptp)
        places = np.mean([np.percentile(means, [0, 25, 50, 75, 100]) for _, means in studies], axis=0)
        within = verdict(np.ptp(widest) <= 2) if policy == "balanced" else ""
        rows.append([f"`{policy}`", f"{widest.min()}-{widest.max()}", within, ", ".join(f"{p:.0f}" for p in places)])
    return table(["policy", "exposures, worst study", "within 2", "mean positions: least, quartiles, most"], rows)


def run() -> str:
    return f"""
The real scheduler runs on simulated participants. The reference world has 100 pairs, a median of 18 s, log-time SDs
of 0.8 between pairs, 0.45 between people and 0.7 between trials, a 60 s timeout and 3 s between trials. "Features" is
their correlation with the pairs' true difficulty. All errors are against the truth; ± is a standard error.

### `measure`: minutes until the error of log speed is {GOAL}

{measure_section()}

Each row is {WORLDS} worlds of {PEOPLE} people, with the same model behind both orders. Calibrated pairs were all seen
by 30 earlier participants. The last three models have features alone, as for a study's first participant. Their
slopes were fitted to 30 people on 100
other pairs, or are the true ones, or are the prior's guess. The prior cannot know whether the features work, so
`measure` must mix easy pairs with hard ones. The error after each number of trials is a root mean square, steadied by
control variates (the noise of the trials and of unseen pairs), and the minutes are the mean for that many trials.
"Within noise" is within two standard errors of the target.

### The best that any order can do from features alone, at 0.63

{bound_section()}

Quick pairs lie at one end of the features, where an error in a slope passes for speed, and the error of the overall
level leaves less room for any other. The table gives the cheapest choice of pairs that reaches {GOAL}, found by convex
optimisation in {BOUND_WORLDS} worlds for a participant of unknown speed. Unlike the rows above it goes by the model's
own variance, so it does not credit the prior for guessing the slopes' signs rightly.

### `target`: timeouts in 20 trials on calibrated pairs

{target_section()}

10 worlds of 10 people a row, with the default exposure floor at work. The oracle chooses knowing the pairs' true
difficulties and the participant's true speed, and keeps the same floor.

### `calibrate`: error of the pairs' log difficulties after 20 people of 15 minutes

{calibrate_section()}

{CALIBRATE_WORLDS} worlds a row, starting from the prior and fitted again after every second participant.

### `balanced`: 66 people who leave after 10 to 100 trials

{balanced_section()}

Three studies each; neither policy uses features. The paper's exposures were 21-41, after screening.
"""
