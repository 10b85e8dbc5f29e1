"""How long a scheduling decision and a refit take."""

from functools import partial

from benchmarks.schedule_worlds import random_order_trials
from benchmarks.tools import median_s, table, verdict
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.scheduling.policies import BUILT_IN
from flickerlab.controller.scheduling.scheduler import Exposure, Look, Scheduler
from flickerlab.controller.simulation import Observers, planted_world
from flickerlab.model.difficulty import prior, refit

TITLE = "Scheduling: speed"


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
    return f"""
{speed_section()}

Medians of wall time, on made-up pairs. A decision follows 50 trials, ten of them censored.
"""
