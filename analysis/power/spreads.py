"""How much times or answers vary: as others have measured it, as the study's own trials show, or as is assumed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, ClassVar

from ...controller.simulation.world import Observers
from ...controller.storage.results import Results
from ...controller.study.settings import ScreeningRule
from ...errors import UserError
from ...model.difficulty import prior
from ...tables.reading import squashed
from ..statistics.accuracy import CHANGE, CRITERION, D_PRIME
from ..statistics.answers import fit_answers
from ..statistics.design import Design, design_of
from ..statistics.designed import fit_design
from ..statistics.effects import BY
from ..statistics.factorial import Component, Term
from ..statistics.needs import attempt, need
from ..statistics.sample import Indices, Sample, needs_model, sample_of
from ..statistics.screening import kept_by, screen
from .effects import as_number

# The default spreads count for as much as this many people, pairs or trials, so that a pilot of three cannot claim
# that people do not differ.
DEFAULT_WEIGHT = {"person": 4, "pair": 4, "trial": 20}
MIN_UNITS, MIN_IN_CELL = 12, 3  # for trials to say how an effect varies: people or scenes, and each one's trials
ANSWER_VARIANCE = 2  # roughly, of a z score from one yes or no; that of a d′ is four times as large
LIMITS = {
    "median_s": (0.1, 3600),
    "participant_sd": (0, 3),
    "pair_sd": (0, 3),
    "scene_sd": (0, 3),
    "trial_sd": (0.01, 3),
    "effect_spread": (0, 10),
    "lost_share": (0, 0.9),
}


@dataclass(frozen=True, kw_only=True)
class Spreads:
    """Standard deviations are of log time."""

    limits: ClassVar[Mapping[str, tuple[float, float]]] = LIMITS
    median_s: float
    participant_sd: float = Observers.participant_sd
    pair_sd: float = field(default_factory=lambda: prior().pair_sd)
    scene_sd: float = 0  # shared by the pairs of one scene
    trial_sd: float = Observers.trial_sd
    effect_spread: float = 0.25  # the SD of a person's or scene's own effect, over its size; an assumption
    lost_share: float = 0  # of trials, such as wrong clicks
    effect_sds: dict[str, float] = field(default_factory=dict)  # from trials

    def effect_sd(self, unit: str, term: Term, size: float) -> float:
        """A pilot often estimates 0, which is not to be relied on."""
        return max(self.effect_sds.get(_name(unit, term), 0), self.effect_spread * abs(size))

    def assuming(self, typed: Mapping[str, float | str]) -> "Spreads":
        spreads = self
        for key, value in typed.items():
            if (name := next((each for each in self.limits if squashed(each) == squashed(key)), None)) is None:
                raise UserError(f"--assume {key}: choose from {', '.join(self.limits)}.")
            low, high = self.limits[name]
            if not low <= (number := as_number(value)) <= high:
                raise UserError(f"--assume {key}={value}: give a number from {low:g} to {high:g}.")
            changes: dict[str, Any] = {name: number} | ({"effect_sds": {}} if name == "effect_spread" else {})
            spreads = replace(spreads, **changes)
        return spreads


@dataclass(frozen=True, kw_only=True)
class AnswerSpreads(Spreads):
    """Standard deviations are of d′. No default was measured: all are assumed."""

    limits = {"d_prime": (0, 3), "criterion": (-1.5, 1.5), "criterion_sd": (0, 1.5)} | {
        name: each for name, each in LIMITS.items() if name != "trial_sd"
    }
    d_prime: float = 1.5  # over all levels
    criterion: float = 0.3
    criterion_sd: float = 0.3  # between people
    participant_sd: float = 0.4
    pair_sd: float = 0.8
    trial_sd: float = 1  # by the definition of a pair's d′

    @property
    def of_evidence(self) -> Spreads:
        """In the unit of d′ in `analyse`, where how scenes and pairs differ counts as noise. People are left out."""
        sds = {"pair_sd": self.pair_sd, "scene_sd": self.scene_sd, "trial_sd": self.trial_sd}
        scaled: dict[str, Any] = {name: sd / math.hypot(*sds.values()) for name, sd in sds.items()}
        return Spreads(median_s=1, participant_sd=0, effect_spread=self.effect_spread, **scaled)


def spreads_in(
    results: Results, factors: Sequence[str], rule: ScreeningRule, default: Spreads
) -> tuple[Spreads, Sample]:
    """From the model that `analyse` fits, with the trials that it took. Raises `TooLittle` as that does."""
    everyone, _ = sample_of(results)
    kept = kept_by(attempt(screen, everyone, rule, modelled=needs_model(results, everyone)), everyone)
    design = design_of(results, everyone, factors=factors)
    if isinstance(default, AnswerSpreads):
        return _in_answers(everyone, kept, design, default)
    return _in_times(everyone, kept, design)


def _pooled(unit: str, df: float, variance: float, default_sd: float) -> float:
    return math.sqrt((df * variance + DEFAULT_WEIGHT[unit] * default_sd**2) / (df + DEFAULT_WEIGHT[unit]))


def _variance(sds: Mapping[Component, float], unit: str, term: Term = ()) -> float:
    return fmean([sd**2 for each, sd in sds.items() if (each.unit, each.term) == (unit, term)] or [0])


def _in_answers(everyone: Sample, kept: Sample, design: Design, default: AnswerSpreads) -> tuple[Spreads, Sample]:
    sample, fit, _ = fit_answers(kept, design)
    need(D_PRIME in fit.measures, "more catch trials")
    changes, hits, _ = fit_answers(kept.changes, design)  # a pair's own d′ shows in its hits

    def pooled(unit: str, of: Indices, variance: float, default_sd: float, error: float = ANSWER_VARIANCE) -> float:
        """A person or pair with few answers counts for less than one."""
        count = len(set(of.tolist()))
        reliability = default_sd**2 / (default_sd**2 + error * count / len(of))
        return _pooled(unit, (count - 1) * reliability**2, variance, default_sd)

    criteria, d_primes = (_variance(fit.sds, "person", term) / fit.noise_sd**2 for term in ((), (CHANGE,)))
    shares_scenes = any(each.unit == "pair" for each in hits.sds)
    of_pairs = _variance(hits.sds, "pair" if shares_scenes else "scene")
    spreads = replace(
        default,
        d_prime=fit.at(D_PRIME, {}).estimate,
        criterion=fit.at(CRITERION, {}).estimate,
        criterion_sd=pooled("person", sample.person, criteria, default.criterion_sd),
        participant_sd=pooled("person", sample.person, 2 * d_primes, default.participant_sd, 4 * ANSWER_VARIANCE),
        pair_sd=pooled("pair", changes.pair, of_pairs, default.pair_sd),
        scene_sd=math.sqrt(_variance(hits.sds, "scene")) * shares_scenes,
        lost_share=min(1 - len(sample) / len(everyone), LIMITS["lost_share"][1]),
    )
    return spreads, sample


def _in_times(everyone: Sample, kept: Sample, design: Design) -> tuple[Spreads, Sample]:
    sample, fit = fit_design(kept, design)
    counts = {"person": sample.people_present, "pair": len(set(sample.pair.tolist())), "trial": int(sample.found.sum())}
    measured = Spreads(median_s=fit.median_s({}).estimate)

    def pooled(unit: str, component: str, default_sd: float) -> float:
        return _pooled(unit, counts[unit] - 1, _variance(fit.sds, component), default_sd)

    shares_scenes = any(each.unit == "pair" for each in fit.sds)

    def well_known(each: Component) -> bool:
        units = counts["person" if each.unit == "person" else "pair"]
        cells = math.prod(len(fit.layout.factors[name].levels) for name in each.term)
        return units >= MIN_UNITS and len(sample) >= MIN_IN_CELL * units * cells

    spreads = replace(
        measured,
        participant_sd=pooled("person", "person", measured.participant_sd),
        pair_sd=pooled("pair", "pair" if shares_scenes else "scene", measured.pair_sd),
        scene_sd=math.sqrt(_variance(fit.sds, "scene")) * shares_scenes,
        trial_sd=pooled("trial", "trial", measured.trial_sd),
        lost_share=min(1 - len(kept.timed) / len(everyone.searches), LIMITS["lost_share"][1]),
        effect_sds={
            _name(each.unit, each.term): sd * 2 ** (len(each.term) / 2)
            for each, sd in fit.sds.items()
            if each.term and well_known(each)
        },
    )
    return spreads, sample


def _name(unit: str, term: Term) -> str:
    return f"{unit}: {BY.join(sorted(term))}"
