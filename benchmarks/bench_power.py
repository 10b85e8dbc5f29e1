"""Whether `power` foretells how often the real analysis finds an effect in studies that the real scheduler runs."""

import csv
import math
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.tools import table
from flickerlab.analysis.power.planning import power
from flickerlab.analysis.statistics.accuracy import D_PRIME, fit_accuracy
from flickerlab.analysis.statistics.effects import fit_effects
from flickerlab.controller.scheduling.sequence import entries_of
from flickerlab.controller.simulation.running import SimulatedTrial, simulate_design
from flickerlab.controller.simulation.world import Observers, Person, World
from flickerlab.controller.study import Study
from flickerlab.controller.study.named_designs import named_design
from flickerlab.stimuli.threads import in_processes
from tests.studies import make_study

TITLE = "Power"
STUDIES = 400
BATCH = 50
STUDIES_A_DEAL = 25  # where the schedule does not depend on the answers
CONDITIONS = {"conditions.short.blank_ms": 80, "conditions.long.blank_ms": 320}
GROUPS = {"design.groups": ["control", "patient"]}
KINDS = {"design.factors": ["kind"]}
ONE_SHOT = named_design("one-shot")


@dataclass(frozen=True)
class Case:
    name: str
    pairs: int
    settings: dict[str, object]
    factor: str
    size: float  # a ratio of times, or a difference in d′
    participants: int | None = None  # by default, as many as `power` asks for
    observers: Observers = field(default_factory=Observers)
    median_s: float = 10
    d_prime: bool = False


CASES = (
    Case("Two conditions", 20, CONDITIONS, "condition", 1.25),
    Case("Two groups", 12, GROUPS, "group", 1.45),
    Case("Two kinds of pair", 24, KINDS, "kind", 2),
    Case("Too few pairs", 10, KINDS, "kind", 1.8, participants=16),
    Case(
        "Adaptive order",
        30,
        CONDITIONS | {"schedule.policy": "target", "session.trials": 10},
        "condition",
        1.3,
    ),
    Case(
        "Catch trials, many timeouts",
        16,
        CONDITIONS | {"design.catch_share": 0.25, "trial.timeout_s": 10},
        "condition",
        1.3,
        14,
    ),
    Case(
        "Unforeseen heavy tails, quitting",
        16,
        GROUPS,
        "group",
        1.4,
        14,
        Observers(tail_df=4, quit_after_timeout=0.2),
    ),
    Case("One-shot, d′ of two conditions", 60, ONE_SHOT | CONDITIONS, "condition", 0.4, d_prime=True),
    Case("One-shot, d′ of two kinds of pair", 80, ONE_SHOT | KINDS, "kind", 0.55, d_prime=True),
)


def labelled(root: Path, pairs: int) -> Path:
    """A study whose pairs are of two kinds."""
    if not (root / str(pairs)).exists():
        path = make_study(root, pairs, str(pairs)).folder / "pairs.csv"
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([[*header, "kind"], *([*row, "ab"[at % 2]] for at, row in enumerate(rows))])
    return root / str(pairs)


def with_new_people(trials: list[SimulatedTrial], world: World, seed: int) -> list[SimulatedTrial]:
    generator, groups = np.random.default_rng(seed), {trial.participant: trial.group for trial in trials}
    people = {name: Person(world, name, generator, group) for name, group in groups.items()}
    looks = (people[each.participant].look(each.pair, each.position, 0, each.condition) for each in trials)
    return [
        replace(each, time_s=time_s, outcome=outcome) for each, (time_s, outcome, _) in zip(trials, looks, strict=True)
    ]


def finds_d_prime(trials: list[SimulatedTrial], labels: list[str], level: str, difference: float, seed: int) -> bool:
    """New people and pairs answer these trials. The difference is in the unit of `analyse`, where pairs are noise."""
    generator = np.random.default_rng([seed, 10])
    person = np.unique([each.participant for each in trials], return_inverse=True)[1]
    pair, changed = np.array([(each.pair, not each.catch) for each in trials]).T
    at_level = np.array(labels) == level
    d_prime, criterion = generator.normal([1.5, 0.3], [0.4, 0.3], (person.max() + 1, 2))[person].T
    pair_d_prime, pair_criterion = generator.normal(0, [0.8, 0.69], (pair.max() + 1, 2))[pair].T
    across_pairs = d_prime * (changed - 0.5) - criterion + difference * (at_level - 0.5) * changed
    z = across_pairs * math.hypot(1, 0.8) + pair_d_prime * (changed - 0.5) - pair_criterion
    fit = fit_accuracy(generator.normal(z) > 0, changed, person, pair, {"factor": at_level})
    return any(each.p < 0.05 and each.difference > 0 for each in fit.compared(D_PRIME, ("factor",)))


def findings(study: Study, case: Case, level: str, reference: str, participants: int, first_seed: int) -> int:
    """In how many of a batch of studies the effect is found. Each has pairs and people of its own."""
    model, found = study.model(), 0
    entries = entries_of(model.pairs, study.settings.design.factors)
    half = 0 if case.d_prime else math.log(case.size) / 2
    with threadpool_limits(1):
        for seed in range(first_seed, first_seed + BATCH):
            world = World(
                entries=entries,
                log_time=np.random.default_rng([seed, 9]).normal(math.log(case.median_s), 0.48, len(entries)),
                observers=case.observers,
                effects={(case.factor, level): half, (case.factor, reference): -half},
            )
            adaptive = study.settings.schedule.policy == "target"
            if adaptive or case.observers.quit_after_timeout or seed % STUDIES_A_DEAL == 0:
                options = {"start": model.fit, "refit_every": 4 if adaptive else None, "seed": seed}
                run = simulate_design(study.settings, world, participants=participants, **options)
                trials = [trial for trial in run.trials if case.d_prime or not trial.catch]
            elif not case.d_prime:
                trials = with_new_people(trials, replace(run.world, log_time=world.log_time), seed)
            labels = [getattr(each, case.factor, None) or entries[each.pair].levels[case.factor] for each in trials]
            if case.d_prime:
                found += finds_d_prime(trials, labels, level, case.size, seed)
                continue
            fit = fit_effects(
                [each.time_s for each in trials],
                [each.outcome == "hit" for each in trials],
                [each.participant for each in trials],
                [each.pair for each in trials],
                {case.factor: labels},
                position=[each.position for each in trials],
                levels={case.factor: [reference, level]},
            )
            found += any(each.p < 0.05 and each.ratio > 1 for each in fit.effects)
    return found


def compared(root: Path, case: Case) -> list[object]:
    study = Study(labelled(root, case.pairs), {"schedule.policy": "balanced"} | case.settings)
    assume = {"effect_spread": 0} | ({} if case.d_prime else {"median_s": case.median_s})
    asked = {"d_prime_differences" if case.d_prime else "effects": {case.factor: case.size}}
    answer = power(study, **asked, participants=case.participants, assume=assume)
    (effect,) = answer.effects
    batches = [
        (study, case, effect.level, effect.reference, answer.participants, seed)
        for seed in range(1000, 1000 + STUDIES, BATCH)
    ]
    share = sum(in_processes(findings, batches, len(batches))) / STUDIES
    return [case.name, case.pairs, answer.participants, f"{answer.power:.0%}", f"{share:.1%}"]


def run() -> str:
    with tempfile.TemporaryDirectory() as name:
        rows = [compared(Path(name), case) for case in CASES]
    return f"""`power` gives its forecast. Then {STUDIES} studies of new simulated people and pairs, with the spreads
that it assumed, are dealt by the real scheduler and fitted by the model of `analyse`. Found is the share with p < 0.05
in the right direction; its standard error is about 2 points. The spreads of d′ are assumed, not measured.

{table(["Design", "Pairs", "People", "Forecast", "Found"], rows)}
"""
