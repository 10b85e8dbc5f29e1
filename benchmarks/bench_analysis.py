"""How long the report, `power` and one fit of the effects take."""

import shutil
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec.structs import replace as changed
from threadpoolctl import threadpool_limits

from flickerlab.controller.simulation import Observers
from flickerlab.controller.storage.results import Results
from flickerlab.controller.study import Study
from flickerlab.controller.study.creating import create_study
from tests.analysis.planted import results_of, store_in, world_of
from tests.studies import COMMAND

from .effects_in_r import in_r, lmer_cases
from .tools import median_s, table

TITLE = "Analysis"
PAIRS, PEOPLE = 100, 66
POWER = [
    *("--set=conditions.short.blank_ms=80", "--set=conditions.long.blank_ms=320", "--set=schedule.policy=balanced"),
    *('--set=design.groups=["control", "patient"]', "--effect=group=1.3", "--effect=condition=1.1"),
]


def tenfold(results: Results) -> Results:
    """Each participant ten times over, with times that differ a little, since simulating so many is slow."""
    generator, people, sessions, trials = np.random.default_rng(0), {}, {}, []
    for copy in range(10):
        for name, session in results.sessions.items():
            new = f"{name}-{copy}"
            people[new] = changed(results.participants[name], uid=new, id=new, key=new.lower())
            sessions[new] = changed(session, id=new, participant=new)
        for trial in results.trials:
            new = f"{trial.session}-{copy}"
            time_s = trial.response_time_s and trial.response_time_s * generator.uniform(0.8, 1)
            trials.append(changed(trial, id=f"{trial.id}-{copy}", session=new, participant=new, response_time_s=time_s))
    return replace(results, participants=people, sessions=sessions, trials=trials)


def timed(*arguments: object) -> str:
    started_s = time.perf_counter()
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return f"{time.perf_counter() - started_s:.1f} s"


def commands(empty: Study) -> list[tuple[str, str]]:
    people = Observers(ages=(18, 65), age_effect=0.3, guess_rate=0.1, quit_after=(22, PAIRS))
    world = world_of(empty, hard=20, median_s=10, observers=people)
    usual, adaptive = (
        results_of(world, policy, participants=PEOPLE, study=empty, sites=("north", "south"))
        for policy in ("random", "target")
    )
    rows = []
    for results, note in ((usual, ""), (adaptive, ", adaptive order"), (tenfold(usual), "")):
        study = Study(shutil.copytree(empty.folder, empty.folder.with_name(str(len(rows)))))
        store_in(study, results)
        name = f"`analyse`, {len(results.participants)} people, {len(results.trials):,} trials{note}"
        rows.append((name, timed("analyse", study.folder)))
    return [*rows, ("`power`, two groups and two conditions", timed("power", empty.folder, *POWER))]


def fits() -> list[tuple[str, str, str]]:
    cases = lmer_cases()[1:]
    with threadpool_limits(1):
        ours_s = [median_s(case.fit) for case in cases]
    theirs_s = [float(terms["interest"]["cpu_s"]) for terms in in_r(cases)]
    return [
        (case.name, *(f"{1000 * each:,.0f} ms" for each in times_s))
        for case, *times_s in zip(cases, ours_s, theirs_s, strict=True)
    ]


def run() -> str:
    with tempfile.TemporaryDirectory() as folder:
        rows = commands(create_study(Path(folder) / "empty", generate=PAIRS, settings={"schedule.seed": 1}).study)
    return f"""Each command is run once, on {PAIRS} generated pairs of 1280 × 800 pixels with simulated participants.
Every report is the study's first, so it also measures the pictures.

{table(("Command", "Time"), rows)}

One fit of the effects, with the same terms and variances on both sides, on one core:

{table(("Study", "flickerlab", "R's `lmer`"), fits())}
"""
