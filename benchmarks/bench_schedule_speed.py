"""How long a scheduling decision and a refit take."""

from functools import partial

from benchmarks.schedule_worlds import random_order_trials
from benchmarks.tools import median_s, table
from flickerlab.controller.scheduling.exposure import Exposure
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.scheduling.policies import BUILT_IN
from flickerlab.controller.scheduling.policy import Look
from flickerlab.controller.scheduling.scheduler import Scheduler
from flickerlab.controller.simulation import Observers, planted_world
from flickerlab.model.difficulty import prior, refit

TITLE = "Scheduling: speed"


def decision_ms(pairs):
    """Under the slowest policy."""
    world, exposure = planted_world(pairs), Exposure()
    for number, pair in enumerate(world.pairs):
        exposure.add(pair.key, number % 50 + 1)
    looks = [Look(e.info.key, e.scene, n + 1, 5 + n, n % 5 > 0) for n, e in enumerate(world.entries[:50])]
    options = {"fit": prior(), "timeout_s": 60, "overhead_s": 3, "age": 30, "stream": "timing"}
    schedulers = (
        Scheduler(world.entries, settings=ScheduleSettings(policy=n, precision=0), **options) for n in BUILT_IN
    )
    jobs = (partial(each.choose, looks, position=51, exposure=exposure, planned_trials=99) for each in schedulers)
    return 1000 * max(median_s(job, 9) for job in jobs)


def refit_ms(pairs, people):
    world = planted_world(pairs, observers=Observers(quit_after=(100, 100)))
    return 1000 * median_s(partial(refit, world.pairs, random_order_trials(world, people, 0), start=prior()), 3)


def run() -> str:
    rows = [[f"a choice among {pairs:,} pairs", f"{decision_ms(pairs):.1f}"] for pairs in (100, 10_000)]
    for pairs, people in ((100, 40), (1000, 400)):
        rows.append([f"a fit to {100 * people:,} trials of {pairs:,} pairs", f"{refit_ms(pairs, people):.0f}"])
    return f"""
{table(["job", "ms"], rows)}

Median wall times on made-up pairs. A choice is the slowest policy's, after 50 trials.
"""
