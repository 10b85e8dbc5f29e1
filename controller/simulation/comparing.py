"""A dry run of one study under each policy, and under participants who break the model's assumptions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct

from ...errors import UserError
from ...model.difficulty import Fit, refit
from ...model.difficulty.normal import Floats
from ...progress import Progress, silent
from ..scheduling.exposure import Exposure
from ..scheduling.policies import BUILT_IN, find_policy
from ..scheduling.policy import Entry, Policy
from ..scheduling.sequence import SharedExposure, entries_of
from ..study import Study
from ..study.design_checks import require_sound_design
from ..study.predicting import training_data
from ..study.settings import Settings
from .judging import SpeedTracks, first_reached, pair_error
from .running import simulate_design
from .world import MISBEHAVIOUR, believed_world, with_useless_features

AS_ASSUMED, USELESS_FEATURES = "as assumed", "useless features"
MAX_PARTICIPANTS, MAX_REPEATS = 5000, 200
ENOUGH_TRIALS, ENOUGH_PEOPLE = 2500, 150  # a policy's study is repeated until it has had either
ALONE_BELOW_TRIALS = 10_000  # starting other processes would take longer than the work
MAX_REFITS = 15
FURTHEST_GUESS = 10  # times the participants simulated


class Summary(Struct, frozen=True, kw_only=True):
    """One policy with one kind of participant, averaged over the repeats. Errors are true ones, in log time."""

    policy: str
    observers: str
    trials: float  # a participant
    minutes: float  # a participant, breaks aside
    timeout_rate: float
    speed_error: float  # at a session's end
    stated_speed_error: float  # what the scheduler took it to be
    minutes_to_precision: float | None  # until the speed error is schedule.precision
    pair_error: float
    participants_needed: int | None  # for the wanted pair error; none if it is out of sight
    extrapolated: bool
    exposures: list[float]  # from the least shown pair to the most
    speed_curve: list[tuple[float, float]]  # minutes into a session, error
    pair_curve: list[tuple[int, float, float]]  # participants, their minutes together, error


class Comparison(Struct, frozen=True, kw_only=True):
    basis: str  # the model that the simulated worlds were drawn from
    pairs: int
    participants: int
    repeats: int
    wanted_speed_error: float
    wanted_pair_error: float
    policies: list[Summary]
    robustness: list[Summary]  # the first policy, with each kind of participant


@dataclass(frozen=True)
class _Setting:
    entries: list[Entry]
    fit: Fit
    exposure: dict[str, Exposure]  # by group
    settings: Settings
    participants: int
    age: int | None

    @property
    def checkpoints(self) -> list[int]:
        return sorted({0, *(round(self.participants * (step / 10) ** 2) for step in range(1, 11))})


@dataclass(frozen=True)
class _Run:
    tracks: SpeedTracks
    trials: int
    timeouts: int
    exposures: Floats
    pair_errors: list[float]  # at the checkpoints


def compare_policies(
    study: Study,
    participants: int,
    *,
    policies: Sequence[str] | Mapping[str, Policy] = (),
    age: float | None = None,
    pair_error: float = 0.2,
    repeats: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Simulate `participants` more people, from where the study stands, in worlds that its model thinks likely.

    Without `policies`, the study's own comes first and the built-in ones follow. Nothing is recorded.
    """
    from joblib import Parallel, delayed

    if not 1 <= participants <= MAX_PARTICIPANTS:
        raise UserError(f"--participants {participants}: simulate from 1 to {MAX_PARTICIPANTS:,} participants.")
    if repeats is not None and not 1 <= repeats <= MAX_REPEATS:
        raise UserError(f"--repeats {repeats}: ask for 1 to {MAX_REPEATS} repeats.")
    if not 0.01 <= pair_error <= 2:
        raise UserError(f"--pair-error {pair_error:g}: give an error in log time from 0.01 to 2; 0.2 is about 20%.")
    settings = study.settings
    if not isinstance(policies, Mapping):
        usual = [settings.schedule.policy, *(name for name in BUILT_IN if name != "fixed" or settings.schedule.order)]
        policies = {name: find_policy(name) for name in policies or usual}

    require_sound_design(settings, study.catalogue())
    if not settings.has_searches:
        raise UserError(
            "simulate compares policies by search times, and this study's trials are not timed searches. Its order "
            'has nothing to adapt to, so use schedule.policy = "balanced", and `run --pilot` to try a session.'
        )
    shared = SharedExposure()
    training = shared.recount(lambda: training_data(study.settings, study.results()))
    exposure = {group: each for (_, group), each in shared.of.items()}
    model = study.model(age, training=training, progress=progress)
    entries = entries_of(model.pairs, settings.design.factors)
    setting = _Setting(entries, model.fit, exposure, settings, participants, math.ceil(age) if age else None)

    trials = participants * min(len(entries), 100 if settings.session.trials == "all" else settings.session.trials)
    repeats = repeats or min(math.ceil(ENOUGH_TRIALS / trials), math.ceil(ENOUGH_PEOPLE / participants), 20)
    first = next(iter(policies))
    cases = [(name, AS_ASSUMED) for name in policies] + [(first, kind) for kind in (*MISBEHAVIOUR, USELESS_FEATURES)]
    jobs = [delayed(_run)(setting, policies[name], kind, repeat) for name, kind in cases for repeat in range(repeats)]
    pool = Parallel(n_jobs=1 if trials * len(jobs) < ALONE_BELOW_TRIALS else -1, return_as="generator")
    runs = list(progress(pool(jobs), total=len(jobs), description="Simulating studies"))
    summaries = [
        _summarise(*case, runs[number * repeats : (number + 1) * repeats], setting, pair_error)
        for number, case in enumerate(cases)
    ]
    return Comparison(
        basis=setting.fit.label,
        pairs=len(entries),
        participants=participants,
        repeats=repeats,
        wanted_speed_error=settings.schedule.precision,
        wanted_pair_error=pair_error,
        policies=summaries[: len(policies)],
        robustness=[summaries[0], *summaries[len(policies) :]],
    )


def _run(setting: _Setting, policy: Policy, kind: str, repeat: int) -> _Run:
    settings, fit = setting.settings, setting.fit
    seed = settings.schedule.seed * MAX_REPEATS + repeat
    world = believed_world(setting.entries, fit, age=setting.age, seed=seed)
    world = replace(
        with_useless_features(world, fit, seed=seed) if kind == USELESS_FEATURES else world,
        observers=replace(world.observers, **MISBEHAVIOUR.get(kind, {})),
    )
    study = simulate_design(
        settings,
        world,
        policy=policy,
        participants=setting.participants,
        start=fit,
        exposure=setting.exposure,
        refit_every=math.ceil(setting.participants / MAX_REFITS),
        seed=seed,
    )
    observations = study.observations
    done = np.cumsum([0, *(sum(trial.choice.is_search for trial in each.trials) for each in study.sessions)])
    return _Run(
        tracks=SpeedTracks.of(study),
        trials=len(study.trials),
        timeouts=sum(trial.outcome == "timeout" and trial.choice.is_search for trial in study.trials),
        exposures=np.sort(study.exposure.counts([each.info.key for each in world.entries if not each.identical])),
        pair_errors=[
            pair_error(world, refit(world.pairs, observations[: done[count]], start=fit))
            for count in setting.checkpoints
        ],
    )


def _summarise(policy: str, observers: str, runs: list[_Run], setting: _Setting, wanted: float) -> Summary:
    tracks = SpeedTracks.joined([run.tracks for run in runs])
    minutes, speed_errors = tracks.curve()
    pair_errors = np.sqrt(np.mean([np.square(run.pair_errors) for run in runs], axis=0))
    needed = participants_needed(np.array(setting.checkpoints, float), pair_errors, wanted)
    trials, precision = sum(run.trials for run in runs), setting.settings.schedule.precision
    return Summary(
        policy=policy,
        observers=observers,
        trials=trials / len(tracks.error),
        minutes=float(minutes[-1]),
        timeout_rate=sum(run.timeouts for run in runs) / max(trials, 1),
        speed_error=float(speed_errors[-1]),
        stated_speed_error=float(np.sqrt(np.mean(tracks.stated[:, -1] ** 2))),
        minutes_to_precision=first_reached(minutes, speed_errors, precision) if precision else None,
        pair_error=float(pair_errors[-1]),
        participants_needed=needed,
        extrapolated=needed is not None and needed > setting.participants,
        exposures=np.mean([run.exposures for run in runs], axis=0).tolist(),
        speed_curve=list(zip(minutes.tolist(), speed_errors.tolist(), strict=True)),
        pair_curve=[
            (count, count * float(minutes[-1]), error)
            for count, error in zip(setting.checkpoints, pair_errors.tolist(), strict=True)
        ],
    )


def participants_needed(counts: Floats, errors: Floats, wanted: float) -> int | None:
    """Where the error falls to `wanted`. Past the last count, 1 / error² is taken to go on rising as it last did."""
    needed = first_reached(counts, errors, wanted)
    if needed is None:
        later = slice(min(len(counts) // 2, len(counts) - 2), None)
        slope, at_zero = np.polyfit(counts[later], errors[later] ** -2, 1)
        needed = max((wanted**-2 - at_zero) / slope, counts[-1] + 1) if slope > 0 else math.inf
    return math.ceil(needed) if needed <= FURTHEST_GUESS * counts[-1] else None
