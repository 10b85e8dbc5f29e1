"""Simulated studies: times or answers for trials that have been dealt, and what the real analysis makes of them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, cast

import numpy as np

from ...controller.storage.records import CataloguedPair
from ..statistics.answers import fit_answers
from ..statistics.design import Design
from ..statistics.effects import BY, fit_effects
from ..statistics.needs import TooLittle
from ..statistics.sample import TRIAL, Floats, Indices, Sample, means
from .dealing import Deal, Trials
from .effects import Planted
from .spreads import AnswerSpreads, Spreads

PROBIT_COST = 500  # however few the answers, their fit takes as long as this many more would


class Estimate(NamedTuple):
    size: float
    standard_error: float
    df: float


_Estimates = Iterator[tuple[tuple[str, str], Estimate]]  # each with its factor and level


@dataclass(frozen=True)
class Simulation:
    deal: Deal
    effects: Sequence[Planted]
    spreads: Spreads
    generator: np.random.Generator
    people_differ: bool = True

    def cost(self, participants: int) -> float:
        """Of fitting one study, in trials."""
        return participants * self.deal.trials_each + PROBIT_COST * isinstance(self.spreads, AnswerSpreads)

    def of_pairs_alone(self) -> Self:
        """With all but no noise from people, trials or timeouts: as precise as any number of people could make it.

        So many answers would give each pair's d′ exactly, and those are then compared just as log times are.
        """
        spreads = self.spreads.of_evidence if isinstance(self.spreads, AnswerSpreads) else self.spreads
        quiet = replace(spreads, median_s=1000, participant_sd=0, trial_sd=0.02, lost_share=0)
        changes = self.deal.trials.where(~self.deal.trials.catch)
        endless = replace(changes, limit_s=np.full(len(changes.person), np.inf))
        return replace(self, deal=replace(self.deal, trials=endless), spreads=quiet, people_differ=False)

    def estimates(self, participants: int, studies: int, *, exact_spreads: bool) -> list[list[Estimate]]:
        """For each effect, from those of the studies whose trials could bear it."""
        analysed = _of_answers if isinstance(self.spreads, AnswerSpreads) else _of_times
        found: list[list[Estimate]] = [[] for _ in self.effects]
        for turn in range(studies):
            trials = self.deal.of(participants, turn=turn, generator=self.generator)
            trials = trials.where(self.generator.random(len(trials.person)) >= self.spreads.lost_share)
            if trials.catch.all():
                continue
            with suppress(TooLittle):
                estimates = dict(analysed(self, trials, exact_spreads))
                for effect, own in zip(self.effects, found, strict=True):
                    level = BY.join(str(self.deal.levels[name].index(each)) for name, each in effect.cell.items())
                    if estimate := estimates.get((effect.factor, level)):
                        own.append(estimate)
        return found


def _of_times(simulation: Simulation, trials: Trials, exact_spreads: bool) -> _Estimates:
    time_s = np.exp(_draw(simulation, trials, exact_spreads))
    fit = fit_effects(
        np.minimum(time_s, trials.limit_s),
        time_s < trials.limit_s,
        trials.person,
        trials.scene,
        trials.codes,
        pair=trials.pair,
        position=trials.position,
        levels={name: range(len(own)) for name, own in simulation.deal.levels.items()},
    )
    for term in fit.layout.terms.keys() & {tuple(effect.cell) for effect in simulation.effects}:
        for each in fit.ratios(term):
            yield (each.factor, each.level), Estimate(math.log(each.ratio), each.standard_error, each.df)


def _of_answers(simulation: Simulation, trials: Trials, exact_spreads: bool) -> _Estimates:
    """From the model of signal detection that `analyse` fits. Effects move hits, and leave false alarms alone."""
    spreads, generator, changed = cast(AnswerSpreads, simulation.spreads), simulation.generator, ~trials.catch
    scaled = spreads.of_evidence
    evidence = scaled.trial_sd * generator.standard_normal(len(changed))
    of_effects = replace(simulation, spreads=replace(scaled, pair_sd=0, scene_sd=0))
    evidence[changed] = _draw(of_effects, trials.where(changed), exact_spreads)
    evidence += spreads.d_prime * (changed - 0.5) - spreads.criterion
    for unit, d_prime_sd, criterion_sd in (
        (trials.person, spreads.participant_sd, spreads.criterion_sd),
        # With these criteria, pairs differ as much in the z of their hits as in d′, whichever is compared.
        (trials.pair, scaled.pair_sd, scaled.pair_sd * 0.75**0.5),
        (trials.scene, scaled.scene_sd, scaled.scene_sd * 0.75**0.5),
    ):
        evidence += d_prime_sd * _departures(trials, unit, generator, exact_spreads) * (changed - 0.5)
        evidence -= criterion_sd * _departures(trials, unit, generator, exact_spreads)
    rows = np.zeros(len(changed), TRIAL)
    rows["record"], rows["person"], rows["pair"] = np.arange(len(rows)), trials.person, trials.pair
    rows["catch"], rows["answered"] = trials.catch, True
    rows["said_change"] = rows["correct"] = evidence > 0
    pairs = cast(list[CataloguedPair], simulation.deal.entries)  # only their scenes are read
    levels = {name: tuple(map(str, range(len(own)))) for name, own in simulation.deal.levels.items()}
    labels = {name: np.array([*own, ""])[trials.codes[name]] for name, own in levels.items()}
    for fit, terms in fit_answers(Sample(rows, [], [], pairs, [], 0), Design(levels, labels)).fits:
        measure = fit.measures[0]  # d′, or where catch trials have no level the z of the hits
        for term in set(terms) & {tuple(effect.cell) for effect in simulation.effects}:
            for cell, each in zip(fit.layout.cells(term, first=1), fit.compared(measure, term), strict=True):
                share = fit.retained(measure, cell)  # else a tiny study's shrunken errors would pass for precision
                yield (each.factor, each.level), Estimate(each.difference / share, each.standard_error / share, each.df)


def _draw(simulation: Simulation, trials: Trials, exact_spreads: bool) -> Floats:
    """Normal values with the spreads and effects: log times, or the evidence of a change."""
    levels, spreads, generator = simulation.deal.levels, simulation.spreads, simulation.generator

    def departures(unit: Indices) -> Floats:
        return _departures(trials, unit, generator, exact_spreads)

    values = math.log(spreads.median_s) + spreads.trial_sd * generator.standard_normal(len(trials.person))
    values += spreads.participant_sd * departures(trials.person) + spreads.pair_sd * departures(trials.pair)
    values += spreads.scene_sd * departures(trials.scene)
    for effect in simulation.effects:
        # Centred, so that no effect moves the median, and an interaction is no main effect.
        at = {
            name: (trials.codes[name] == levels[name].index(level)) - 1 / len(levels[name])
            for name, level in effect.cell.items()
        }
        values += effect.size * np.prod(list(at.values()), axis=0)
        for kind, unit in [("scene", trials.scene), *[("person", trials.person)] * simulation.people_differ]:
            if within := tuple(name for name in at if _varies_within(trials.codes[name], unit)):
                sd = spreads.effect_sd(kind, within, effect.size)
                values += sd * departures(unit) * np.prod([at[name] for name in within], axis=0)
    return values


def _varies_within(codes: Indices, unit: Indices) -> bool:
    return bool((means(codes, unit, unit.max() + 1)[unit] != codes).any())


def _departures(trials: Trials, unit: Indices, generator: np.random.Generator, exact: bool) -> Floats:
    """For each trial, its unit's normal deviate. If `exact`, the units' sample SD within each cell is just 1.

    How a sample's SD varies is in the t distribution already, and drawing it too would only add noise.
    """
    if not exact:
        return np.asarray(generator.standard_normal(unit.max() + 1)[unit])
    between = [codes for codes in trials.codes.values() if not _varies_within(codes, unit)]
    _, first, numbered = np.unique(unit, return_index=True, return_inverse=True)
    kinds = np.array([0 * first, *(codes[first] for codes in between)])
    cell = np.unique(kinds, axis=1, return_inverse=True)[1]
    values = generator.standard_normal(len(first))
    values -= means(values, cell, cell.max() + 1)[cell]
    scale = np.sqrt((np.bincount(cell) - 1) / np.maximum(np.bincount(cell, values**2), 1e-300))
    return np.asarray((values * scale[cell])[numbered])
