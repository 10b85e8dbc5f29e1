"""Simulated studies: detection times for trials that have been dealt, and what the real analysis makes of them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..statistics.effects import BY, Ratio, fit_effects
from ..statistics.needs import TooLittle
from ..statistics.sample import Floats, Indices, means
from .dealing import Deal, Trials
from .effects import Planted
from .spreads import Spreads


@dataclass(frozen=True)
class Simulation:
    deal: Deal
    effects: Sequence[Planted]
    spreads: Spreads
    generator: np.random.Generator
    people_differ: bool = True

    def of_pairs_alone(self) -> Self:
        """With all but no noise from people, trials or timeouts: as precise as any number of people could make it."""
        quiet = replace(self.spreads, median_s=1000, participant_sd=0, trial_sd=0.02, lost_share=0)
        endless = replace(self.deal.trials, limit_s=np.full(len(self.deal.trials.person), np.inf))
        return replace(self, deal=replace(self.deal, trials=endless), spreads=quiet, people_differ=False)

    def estimates(self, participants: int, studies: int, *, exact_spreads: bool) -> list[list[Ratio]]:
        """For each effect, from those of the studies whose trials could bear it."""
        levels = self.deal.levels
        found: list[list[Ratio]] = [[] for _ in self.effects]
        for turn in range(studies):
            trials = self.deal.of(participants, turn=turn, generator=self.generator)
            trials = trials.where(self.generator.random(len(trials.person)) >= self.spreads.lost_share)
            if not len(trials.person):
                continue
            time_s = _draw_times(self, trials, exact_spreads)
            with suppress(TooLittle):
                fit = fit_effects(
                    np.minimum(time_s, trials.limit_s),
                    time_s < trials.limit_s,
                    trials.person,
                    trials.scene,
                    trials.codes,
                    pair=trials.pair,
                    position=trials.position,
                    levels={name: range(len(own)) for name, own in levels.items()},
                )
                for effect, own in zip(self.effects, found, strict=True):
                    if (term := tuple(effect.cell)) in fit.layout.terms:
                        wanted = BY.join(str(levels[name].index(level)) for name, level in effect.cell.items())
                        own += [each for each in fit.ratios(term) if each.level == wanted]
        return found


def _draw_times(simulation: Simulation, trials: Trials, exact_spreads: bool) -> Floats:
    """Log-normal, and not yet cut off at the time limit."""
    levels, spreads, generator = simulation.deal.levels, simulation.spreads, simulation.generator

    def varies_within(name: str, unit: Indices) -> bool:
        codes = trials.codes[name]
        return bool((means(codes, unit, unit.max() + 1)[unit] != codes).any())

    def departures(unit: Indices) -> Floats:
        if not exact_spreads:
            return np.asarray(generator.standard_normal(unit.max() + 1)[unit])
        between = [codes for name, codes in trials.codes.items() if not varies_within(name, unit)]
        return _exactly_spread(unit, between, generator)

    log_time = math.log(spreads.median_s) + spreads.trial_sd * generator.standard_normal(len(trials.person))
    log_time += spreads.participant_sd * departures(trials.person) + spreads.pair_sd * departures(trials.pair)
    log_time += spreads.scene_sd * departures(trials.scene)
    for effect in simulation.effects:
        # Centred, so that no effect moves the median, and an interaction is no main effect.
        at = {
            name: (trials.codes[name] == levels[name].index(level)) - 1 / len(levels[name])
            for name, level in effect.cell.items()
        }
        log_time += math.log(effect.ratio) * np.prod(list(at.values()), axis=0)
        for kind, unit in [("scene", trials.scene), *[("person", trials.person)] * simulation.people_differ]:
            if within := tuple(name for name in at if varies_within(name, unit)):
                sd = spreads.effect_sd(kind, within, effect.ratio)
                log_time += sd * departures(unit) * np.prod([at[name] for name in within], axis=0)
    return np.exp(log_time)


def _exactly_spread(unit: Indices, between: Sequence[Indices], generator: np.random.Generator) -> Floats:
    """For each trial, its unit's normal deviate. Within each cell the units' sample SD is 1, not merely about 1.

    How a sample's SD varies is in the t distribution already, and drawing it too would only add noise.
    """
    _, first, numbered = np.unique(unit, return_index=True, return_inverse=True)
    kinds = np.array([0 * first, *(codes[first] for codes in between)])
    cell = np.unique(kinds, axis=1, return_inverse=True)[1]
    values = generator.standard_normal(len(first))
    values -= means(values, cell, cell.max() + 1)[cell]
    scale = np.sqrt((np.bincount(cell) - 1) / np.maximum(np.bincount(cell, values**2), 1e-300))
    return np.asarray((values * scale[cell])[numbered])
