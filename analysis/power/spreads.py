"""How much detection times vary: as others have measured it, as the study's own trials show, or as the user assumes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from ...controller.simulation.world import Observers
from ...controller.storage.results import Results
from ...controller.study.settings import ScreeningRule
from ...errors import UserError
from ...model.difficulty import prior
from ...tables.reading import squashed
from ..statistics.design import design_of
from ..statistics.designed import fit_design
from ..statistics.effects import BY
from ..statistics.factorial import Component, Term
from ..statistics.needs import attempt
from ..statistics.sample import needs_model, sample_of
from ..statistics.screening import kept_by, screen
from .effects import as_number

# The measured spreads count for as much as this many people, pairs or trials, so that a pilot of three cannot claim
# that people do not differ.
MEASURED_WEIGHT = {"person": 4, "pair": 4, "trial": 20}
MIN_UNITS, MIN_IN_CELL = 12, 3  # for trials to say how an effect varies: people or scenes, and each one's trials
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

    median_s: float
    participant_sd: float = Observers.participant_sd
    pair_sd: float = field(default_factory=lambda: prior().pair_sd)
    scene_sd: float = 0  # shared by the pairs of one scene
    trial_sd: float = Observers.trial_sd
    effect_spread: float = 0.25  # the SD of a person's or scene's own log ratio, over the effect's; an assumption
    lost_share: float = 0  # of trials, such as wrong clicks
    effect_sds: dict[str, float] = field(default_factory=dict)  # from trials

    def effect_sd(self, unit: str, term: Term, ratio: float) -> float:
        """A pilot often estimates 0, which is not to be relied on."""
        return max(self.effect_sds.get(_name(unit, term), 0), self.effect_spread * abs(math.log(ratio)))

    def assuming(self, typed: Mapping[str, float | str]) -> "Spreads":
        spreads = self
        for key, value in typed.items():
            if (name := next((each for each in LIMITS if squashed(each) == squashed(key)), None)) is None:
                raise UserError(f"--assume {key}: choose from {', '.join(LIMITS)}.")
            low, high = LIMITS[name]
            if not low <= (number := as_number(value)) <= high:
                raise UserError(f"--assume {key}={value}: give a number from {low:g} to {high:g}.")
            changes: dict[str, Any] = {name: number} | ({"effect_sds": {}} if name == "effect_spread" else {})
            spreads = replace(spreads, **changes)
        return spreads


def spreads_in(results: Results, factors: Sequence[str], rule: ScreeningRule) -> tuple[Spreads, int, int]:
    """From the model that `analyse` fits, with its numbers of trials and people. Raises `TooLittle` as that does."""
    everyone, _ = sample_of(results)
    kept = kept_by(attempt(screen, everyone, rule, modelled=needs_model(results, everyone)), everyone)
    sample, fit = fit_design(kept, design_of(results, everyone, factors=factors))
    counts = {"person": sample.people_present, "pair": len(set(sample.pair.tolist())), "trial": int(sample.found.sum())}
    measured = Spreads(median_s=fit.median_s({}).estimate)

    def variance(unit: str) -> float:
        return fmean([sd**2 for each, sd in fit.sds.items() if each.unit == unit and not each.term] or [0])

    def pooled(unit: str, own: float, usual_sd: float) -> float:
        df, weight = counts[unit] - 1, MEASURED_WEIGHT[unit]
        return math.sqrt((df * own + weight * usual_sd**2) / (df + weight))

    shares_scenes = any(each.unit == "pair" for each in fit.sds)

    def well_known(each: Component) -> bool:
        units = counts["person" if each.unit == "person" else "pair"]
        cells = math.prod(len(fit.layout.factors[name].levels) for name in each.term)
        return units >= MIN_UNITS and len(sample) >= MIN_IN_CELL * units * cells

    spreads = replace(
        measured,
        participant_sd=pooled("person", variance("person"), measured.participant_sd),
        pair_sd=pooled("pair", variance("pair" if shares_scenes else "scene"), measured.pair_sd),
        scene_sd=math.sqrt(variance("scene")) * shares_scenes,
        trial_sd=pooled("trial", variance("trial"), measured.trial_sd),
        lost_share=min(1 - len(kept.timed) / len(everyone.searches), LIMITS["lost_share"][1]),
        effect_sds={
            _name(each.unit, each.term): sd * 2 ** (len(each.term) / 2)
            for each, sd in fit.sds.items()
            if each.term and well_known(each)
        },
    )
    return spreads, len(sample), counts["person"]


def _name(unit: str, term: Term) -> str:
    return f"{unit}: {BY.join(sorted(term))}"
