"""What adaptive order gains over random order on real scenes' times, judged by true error."""

import csv
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.schedule_worlds import PEOPLE, RandomUntilPrecise, real_times
from benchmarks.timed_pairs import times_s
from benchmarks.tools import OUTSIDE_DATA, table
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.simulation import planted_world, simulate_study
from flickerlab.controller.simulation.judging import SpeedTracks, pair_error
from flickerlab.controller.simulation.world import with_useless_features
from flickerlab.model.difficulty import Observation, PairInfo, estimate, refit

TITLE = "Policies beside random order (simulated participants)"
GOAL, TARGET_S = ScheduleSettings().precision, ScheduleSettings().target_s
SEEDS = range(10_000, 10_020)  # lower ones were used in choosing the policies and their defaults
EARLIER, MINUTES = 30, 5
POLICIES = "random", "target", "measure", "balanced", "calibrate"
Z90 = stats.norm.ppf(0.95)


def spreads():
    lines = (OUTSIDE_DATA / "real-trials" / "trials.csv").read_text("utf-8").splitlines()
    trials = [
        Observation(row["participant"], row["pair"], int(row["position"]), None, float(row["response_time_s"]), True)
        for row in csv.DictReader(lines)
        if row["outcome"] == "hit"
    ]
    unused = planted_world(1).pairs[0].features
    found = estimate([PairInfo(key, unused) for key in sorted({t.pair for t in trials})], trials, features=[])
    people, between, position = found.sds["participant"], found.sds["trial"], found.effects["position"]
    return f"""\
The spreads of log time come from {len(trials)} quick finds by {found.fit.participants} people (Alan Lu, GitHub \
AlanZhihaoLu/changeBlindness): an SD of
{people.estimate:.2f} between people (95% interval {people.low:.2f} to {people.high:.2f}) and {between.estimate:.2f} \
between trials, and {position.estimate:.2f} a doubling of position. The SD that
the scenes share with their mirror images is {np.cov(np.log(times_s()).T)[0, 1] ** 0.5:.2f}."""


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


def first_on_shuffled_times(policy, seed):
    world, start = real_times(seed)
    return newcomers(with_useless_features(world, start, seed=seed), policy, start, None, 8, 34, seed)


def after_short_sessions(policy, seed):
    world, start = real_times(seed)
    earlier = simulate_study(world, policy, participants=EARLIER, start=start, seed=seed)
    fit = refit(world.pairs, earlier.observations, start=start)
    return newcomers(world, policy, fit, earlier.exposure, 30, 18, seed)


CASES = {
    "first participant": first,
    f"after {EARLIER} people": after_short_sessions,
    "first, without the vision model": first_without_vision,
    "first, worthless predictions": first_on_shuffled_times,
}


def at_the_stop(studies):
    """The mean minutes, true error and coverage when the stated error reaches the goal."""
    tracks = SpeedTracks.joined(studies)
    reached = tracks.stated <= GOAL
    assert reached[:, -1].all(), "the simulated sessions are too short"
    stop = np.arange(len(reached)), reached.argmax(axis=1)
    error = tracks.error[stop]
    return tracks.minutes[stop].mean(), np.sqrt(np.mean(error**2)), np.mean(np.abs(error) <= Z90 * tracks.stated[stop])


def measure_table():
    rows = []
    for name, case in CASES.items():
        orders = ([case(each, seed) for seed in SEEDS] for each in (RandomUntilPrecise(), "measure"))
        forms = "{:.1f}/{:.1f}", "{:.2f}/{:.2f}", "{:.0%}/{:.0%}"
        columns = zip(forms, np.transpose([at_the_stop(each) for each in orders]), strict=True)
        rows.append([name, *(form.format(*both) for form, both in columns)])
    return table(
        ["random/`measure`", f"minutes to a stated error of {GOAL}", "true error", "90% intervals cover"], rows
    )


def whole_study(policy, seed):
    world, start = real_times(seed)
    study = simulate_study(
        world, policy, participants=EARLIER, max_minutes=MINUTES, start=start, refit_every=3, seed=seed
    )
    return study, refit(world.pairs, study.observations, start=start)


def studies_table(results):
    def figures(study, fit):
        world, found = study.world, estimate(study.world.pairs, study.observations, confidence=0.9)
        # The analysis places pairs at the study's typical position.
        truth = world.log_time + np.mean([world.position_shift(trial.position) for trial in study.trials])
        pairs = [found.difficulties[pair.key] for pair in world.pairs]
        return (
            pair_error(world, fit),
            found.effects["position"].estimate,
            np.mean([each.low <= true <= each.high for each, true in zip(pairs, truth, strict=True)]),
            np.mean([each.low <= study.speeds[name] <= each.high for name, each in found.speeds.items()]),
        )

    rows = []
    for policy, studies in results.items():
        error, position, pairs, speeds = np.mean([figures(*each) for each in studies], axis=0)
        rows.append([f"`{policy}`", f"{error:.3f}", f"{position:+.3f}", f"{pairs:.0%}/{speeds:.0%}"])
    position = f"position effect (truly {PEOPLE.position_effect})"
    return table(["policy", "error of pairs' difficulties", position, "90% intervals cover pairs/speeds"], rows)


def aim(policy, studies):
    """How far trials' true medians lie from the target, and the timeouts, for five people after each study."""
    off, timeouts = [], []
    for seed, (study, fit) in zip(SEEDS, studies, strict=True):
        world = study.world
        run = partial(simulate_study, world, policy, participants=1, max_minutes=MINUTES, start=fit)
        for session in (run(exposure=study.exposure, seed=100 * seed + n).sessions[0] for n in range(5)):
            off += [
                world.log_time[t.pair] + session.person.speed + world.position_shift(t.position) for t in session.trials
            ]
            timeouts += [trial.outcome == "timeout" for trial in session.trials]
    return np.sqrt(np.mean((np.array(off) - np.log(TARGET_S)) ** 2)), np.mean(timeouts)


def run() -> str:
    results = {policy: [whole_study(policy, seed) for seed in SEEDS] for policy in POLICIES}
    (plain_off, plain_timeouts), (off, timeouts) = (aim(policy, results[policy]) for policy in ("random", "target"))
    return f"""
The real scheduler orders {len(times_s())} scenes of the CB Database (Sareen, Ehinger and Wolfe 2016), starting from \
held-out predictions.
The scenes' mean times are real; **the individuals are simulated** around them. Policies were tuned on made-up pairs and
other seeds. Errors are root mean squares in log time.

{measure_table()}

Those errors are of one person's speed, and a first participant's is against the predicted typical person. The next
table averages {len(SEEDS)} studies of {EARLIER} people, with sessions of up to {MINUTES} minutes.

{studies_table(results)}

After such a study, `target` left trials' true medians {off:.2f} from its aim (RMS), with {timeouts:.1%} timeouts.
Random order gave {plain_off:.2f} and {plain_timeouts:.1%}.

{spreads()}
"""
