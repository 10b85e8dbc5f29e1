"""How many people a study needs. See docs/power.md."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from ...controller.scheduling.sequence import entries_of
from ...controller.storage.results import MODES
from ...controller.study import Study
from ...controller.study.design_checks import proper_pairs, require_sound_design
from ...controller.study.predicting import Model
from ...errors import UserError
from ...figures import check_figure_name
from ...progress import Progress, silent
from ...words import counted
from ..analyse import select
from ..statistics.effects import BY
from ..statistics.needs import TooLittle
from .answer import MAX_PARTICIPANTS, EffectPower, Power, PowerCurve
from .curves import Curve, corrected, curves_of, t_power
from .dealing import Deal, deal, resized
from .effects import Planted, parts_of, planted
from .factors import Factors, factors_of
from .simulating import Simulation
from .spreads import AnswerSpreads, Spreads, spreads_in

MAX_PAIRS, MAX_EFFECTS = 1000, 6
EFFORT, EFFORT_ASIDE = 20_000, 6000  # simulated trials for each number of people: of the answer, and of other curves
EFFORT_CORRECTING = 150_000
MANY = 48  # people, at whom a curve that never reaches the target is corrected
_WHY_NOT = "a level or a combination of levels has too few, or it goes with another factor."
QUICK_PAIRS = 200  # more are slow to deal, so fewer other sizes are tried
ANSWER_S = 1  # assumed, after one look


def power(
    study: Study,
    effects: Mapping[str, float | str] | None = None,
    *,
    d_prime_differences: Mapping[str, float | str] | None = None,
    participants: int | None = None,
    pairs: int | None = None,
    target: float = 0.8,
    alpha: float = 0.05,
    start: str | None = None,
    assume: Mapping[str, float | str] | None = None,
    out: Path | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Power:
    """`effects` maps factors, as in "condition", "kind:colour" or "group*condition", to ratios of times.

    `d_prime_differences`, in its place, maps them to differences in d′. The spreads `start` from the study's real
    trials, or else its pilot's, or else are "measured" for times and "assumed" for d′. `out` gets the plot.
    """
    if effects and d_prime_differences:
        raise UserError("Times and d′ have spreads of their own; plan for --effect and --d-prime-difference in turn.")
    effects, d_prime = effects or d_prime_differences or {}, bool(d_prime_differences)
    _check(effects, participants, pairs, target, alpha)
    if out is not None:
        check_figure_name(out := Path(out))
    model = study.model(progress=progress)
    require_sound_design(study.settings, model.pairs)
    asked = (factor for name in effects for factor, _ in parts_of(name))
    factors = factors_of(study.settings, model.pairs, asked, d_prime=d_prime)
    wanted = [planted(name, size, factors.levels, d_prime=d_prime) for name, size in effects.items()]
    if len({tuple(each.cell.items()) for each in wanted}) < len(wanted):
        raise UserError("An effect is given twice; give each once.")
    default = (AnswerSpreads if d_prime else Spreads)(median_s=_usual_time_s(study, model))
    with threadpool_limits(1):  # the matrices are small
        spreads, source, notes = _starting_spreads(study, default, list(factors.of_pairs), start and start.lower())
        simulator = _Simulator(study, model, factors, wanted, spreads.assuming(assume or {}), alpha, seed, progress)
        cost = len(factors.levels)  # of a fit, roughly
        own = simulator.outlook(pairs or simulator.pairs, EFFORT // cost)
        if lost := [each.factor for each, curve in zip(wanted, own.curves, strict=True) if not curve.floor.studies]:
            raise UserError(f"The analysis could not estimate {lost[0]} from these pairs: {_WHY_NOT}")
        near = max(participants or own.needed(target) or MANY, own.deal.fewest)
        own = replace(own, curves=corrected(own.simulation, own.curves, near, effort=EFFORT_CORRECTING // cost))
        ceilings = [float(curve.power(np.inf)) for curve in own.curves]
        too_few = min(ceilings) < target
        others = [
            simulator.outlook(each, EFFORT_ASIDE // cost).scaled_like(own)
            for each in _other_sizes(own, target, too_few)
        ]
    needed = own.needed(target)
    people = participants or needed
    found = [
        EffectPower(
            effect.factor,
            effect.level,
            BY.join(factors.levels[name][0] for name in effect.cell),
            effect.ratio,
            effect.size if d_prime else None,
            replace(own, curves=[curve]).needed(target),
            float(curve.power(people or np.inf)),
            ceiling,
        )
        for effect, curve, ceiling in zip(wanted, own.curves, ceilings, strict=True)
    ]
    if own.deal.cut_short:
        notes.append("Most sessions would end at session.max_minutes, before their last trial. That is allowed for.")
    if d_prime and study.settings.has_searches:
        notes.append(
            "As in `analyse`, timed searches count towards d′. They are taken to be no easier than other trials; if "
            "their changes are nearly always found, power is lower."
        )
    outlooks = [own, *others]
    reach = max([each.needed(target) or 0 for each in outlooks[: 1 if needed else None]] + [people or 0]) or 100
    answer = Power(
        people,
        min(each.power for each in found),
        own.pairs,
        too_few,
        target,
        alpha,
        own.deal.groups,
        found,
        [each.drawn(min(max(2 * reach, 24), MAX_PARTICIPANTS), target) for each in outlooks],
        simulator.spreads,
        source,
        notes,
        out,
    )
    if out is not None:
        from .plot import write_figure

        write_figure(answer, out)
    return answer


def _check(effects: Mapping[str, object], people: int | None, pairs: int | None, target: float, alpha: float) -> None:
    if not 0 < len(effects) <= MAX_EFFECTS:
        raise UserError(
            f"Give 1 to {MAX_EFFECTS} effects to find: ratios of times, as in --effect condition=1.3, or differences "
            "in d′, as in --d-prime-difference condition=0.5."
        )
    limits = {"participants": (people, 4, MAX_PARTICIPANTS), "pairs": (pairs, 4, MAX_PAIRS)}
    for name, (value, low, high) in (limits | {"target": (target, 0.5, 0.99), "alpha": (alpha, 1e-6, 0.2)}).items():
        if value is not None and not low <= value <= high:
            raise UserError(f"--{name} {value:g}: give a number from {low:g} to {high:g}.")


def _usual_time_s(study: Study, model: Model) -> float:
    if study.settings.has_searches:
        return geometric_mean(each.predicted_s for each in model.predictions().values())
    trials = study.settings.trials.values()
    return ANSWER_S + fmean(each.fixation_ms + each.cue_ms + each.image_ms + each.blank_ms for each in trials) / 1000


def _starting_spreads(
    study: Study, default: Spreads, factors: Sequence[str], start: str | None
) -> tuple[Spreads, str, list[str]]:
    """With where they come from, and notes. Simulated trials are used only when asked for."""
    origin = "assumed" if isinstance(default, AnswerSpreads) else "measured"
    if start not in (None, origin, *MODES):
        raise UserError(f"--from {start}: choose from {origin}, {', '.join(MODES)}.")
    notes, results = [], study.results()
    for mode in ("real", "pilot") if start is None else () if start == origin else (start,):
        if not (own := select(results, mode=mode).without_excluded()).trials:
            if start:
                raise UserError(f"--from {start}: the study has no {start} trials.")
            continue
        try:
            spreads, used = spreads_in(own, factors, study.settings.analysis.screening, default)
        except TooLittle as lack:
            if start:
                raise UserError(f"--from {start}: spreads need {lack}.") from None
            notes.append(f"The {mode} trials are not used, as spreads need {lack}.")
            continue
        if study.settings.procedure not in (procedures := {each.procedure for each in own.sessions.values()}):
            notes.append(f"The {mode} trials were run under other settings: {'; '.join(sorted(procedures))}.")
        source = f"{counted(len(used), f'{mode} trial')} of {counted(used.people_present, 'participant')}"
        return spreads, source + ", pooled with assumed SDs" * (origin == "assumed"), notes
    return default, origin, notes


@dataclass(frozen=True)
class _Outlook:
    """What a study with so many pairs can expect."""

    pairs: int
    simulation: Simulation
    curves: list[Curve]  # by effect

    @property
    def deal(self) -> Deal:
        return self.simulation.deal

    def scaled_like(self, other: Self) -> Self:
        both = zip(self.curves, other.curves, strict=True)
        return replace(self, curves=[replace(ours, scale=theirs.scale) for ours, theirs in both])

    def needed(self, target: float) -> int | None:
        people = np.arange(self.deal.fewest, MAX_PARTICIPANTS + 1, self.deal.groups)
        enough = np.all([curve.power(people) >= target for curve in self.curves], axis=0)
        return int(people[enough.argmax()]) if enough.any() else None

    def drawn(self, most: int, target: float) -> PowerCurve:
        step = self.deal.groups * math.ceil(most / 60 / self.deal.groups)
        people = np.arange(self.deal.fewest, max(most, 2 * self.deal.fewest) + step, step)
        powers = [curve.power(people).round(4).tolist() for curve in self.curves]
        return PowerCurve(self.pairs, round(self.deal.trials_each, 1), self.needed(target), people.tolist(), powers)


@dataclass(frozen=True)
class _Simulator:
    study: Study
    model: Model
    factors: Factors
    effects: list[Planted]
    spreads: Spreads
    alpha: float
    seed: int
    progress: Progress

    @property
    def pairs(self) -> int:
        return len(proper_pairs(self.study.settings, self.model.pairs))

    def outlook(self, pairs: int, effort: int) -> _Outlook:
        settings, labels = self.study.settings, self.factors.of_pairs
        entries = entries_of(self.model.pairs, settings.design.factors)
        practice = {each.scene for each in entries} - {each.scene for each in proper_pairs(settings, self.model.pairs)}
        if pairs != self.pairs:
            settings, entries, labels = resized(settings, entries, labels, practice, pairs)
        dealt = deal(
            settings,
            entries,
            labels,
            practice=practice,
            fit=self.model.fit,
            levels=self.factors.levels,
            effects=self.effects,
            spreads=self.spreads,
            seed=self.seed,
        )
        simulation = Simulation(dealt, self.effects, self.spreads, np.random.default_rng([self.seed, pairs]))
        return _Outlook(pairs, simulation, curves_of(simulation, self.alpha, effort=effort, progress=self.progress))


def _other_sizes(own: _Outlook, target: float, too_few: bool) -> list[int]:
    """Fewer pairs and more; or if they are too few, a number that leaves room for the target, and twice that."""
    wanted = [min(own.pairs // 2, QUICK_PAIRS), 2 * own.pairs if own.pairs <= QUICK_PAIRS else 0]
    if too_few:
        times = np.arange(1.5, 100, 0.5)
        ceilings = [
            t_power(each.size, each.scale * each.floor.variance / times, each.floor.df * times, each.alpha)
            for each in own.curves
        ]
        enough = np.min(ceilings, axis=0) >= target + (1 - target) / 2
        first = 2 * math.ceil(own.pairs * times[enough.argmax() if enough.any() else -1] / 2)
        wanted = [min(first, MAX_PAIRS), 2 * first if first <= QUICK_PAIRS else 0]
    return [each for each in wanted if 4 <= each <= MAX_PAIRS and each != own.pairs]
