"""The truth that a simulation draws its participants and times from.

The default spreads are measured ones (see docs/benchmarks.md). The median time and the spread of the pairs are those of
the CB Database's scenes, and the features' correlation is about what the shipped fit reaches on them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ...model.difficulty import Fit, PairInfo, prior, terms
from ...model.difficulty.normal import Floats
from ...model.difficulty.speed import SpeedModel
from ...model.features import Features
from ..scheduling.policy import Entry

Outcome = Literal["hit", "miss", "timeout", "false_alarm", "correct_rejection"]
PICTURE_PX = 1280, 800
LUCKY_GUESSES = 0.03


@dataclass(frozen=True, kw_only=True)
class Observers:
    """How simulated participants behave. The last four fields break the model's assumptions."""

    participant_sd: float = 0.21
    trial_sd: float = 0.56
    ages: tuple[int, int] | None = None  # drawn evenly from this range
    age_effect: float = 0  # log time per doubling of age, from 25 years
    position_effect: float = 0  # log time per doubling of position
    quit_after: tuple[int, int] | None = None  # a number of trials, drawn evenly from this range
    quit_after_timeout: float = 0  # the chance of leaving after each timeout
    tail_df: float | None = None  # noise from Student's t with these degrees of freedom (over 2), same SD
    fatigue_per_hour: float = 0  # log time per hour spent so far
    guess_rate: float = 0  # the share of trials with a blind click at a random moment, unless found before


# Each is a change to `Observers`. Under fatigue, times double in an hour.
MISBEHAVIOUR: dict[str, dict[str, Any]] = {
    "practice": {"position_effect": -0.1},
    "heavy tails": {"tail_df": 3},
    "fatigue": {"fatigue_per_hour": 0.7},
    "guessing": {"guess_rate": 0.2},
    "quitting": {"quit_after_timeout": 0.2},
}


@dataclass(frozen=True, kw_only=True)
class World:
    entries: Sequence[Entry]
    log_time: Floats  # each pair's true log median, before the observers' effects of age and position
    slopes: Mapping[str, float] = field(default_factory=dict)  # those that made `log_time`, by feature
    observers: Observers = Observers()
    position_curve: Sequence[float] = (0,)  # log time added at positions 1, 2, ...; the last value holds from there on
    timeout_s: float = 60
    overhead_s: float = 3
    timeouts_s: Mapping[str, float] = field(default_factory=dict)  # of conditions, in place of `timeout_s`
    # Log time added by ("condition", name), ("group", name) or (factor, level).
    effects: Mapping[tuple[str, str], float] = field(default_factory=dict)

    @property
    def pairs(self) -> list[PairInfo]:
        return [entry.info for entry in self.entries]

    def cell_shift(self, pair: int, condition: str, group: str) -> float:
        cell = ("condition", condition), ("group", group), *self.entries[pair].levels.items()
        return sum(self.effects.get(each, 0) for each in cell)

    def position_shift(self, position: int) -> float:
        """What a position adds to everybody's log time."""
        on_curve = self.position_curve[min(position, len(self.position_curve)) - 1]
        return on_curve + self.observers.position_effect * math.log2(position)


class Person:
    """One simulated participant. Their luck with each pair is drawn at once, so policies meet the same people."""

    def __init__(self, world: World, name: str, generator: np.random.Generator, group: str = "") -> None:
        kind, count = world.observers, len(world.entries)
        self.name, self.group, self._world = name, group, world
        self.speed = self.speed_for_age = kind.participant_sd * generator.standard_normal()
        self.noise = kind.trial_sd * generator.standard_normal(count)
        self._lots = generator.random((count, 4))
        self.age = int(generator.integers(*kind.ages, endpoint=True)) if kind.ages else None
        if self.age is not None:
            self.speed += kind.age_effect * float(terms.age_terms(self.age)[0])
        self.patience = int(generator.integers(*kind.quit_after, endpoint=True)) if kind.quit_after else count
        if kind.tail_df:
            self.noise *= np.sqrt((kind.tail_df - 2) / generator.chisquare(kind.tail_df, count))

    def look(
        self, pair: int, position: int, elapsed_s: float, condition: str = "", catch: bool = False
    ) -> tuple[float, Outcome, bool]:
        """How long the trial lasts, how it ends, and whether the participant then leaves."""
        kind, timeout_s = self._world.observers, self._world.timeouts_s.get(condition, self._world.timeout_s)
        drift = self._world.position_shift(position) + kind.fatigue_per_hour * elapsed_s / 3600
        drift += self._world.cell_shift(pair, condition, self.group)
        time_s = math.exp(min(self._world.log_time[pair] + self.speed + drift + self.noise[pair], 50))
        guesses, when, luck, mood = self._lots[pair].tolist()
        leaves = position >= self.patience
        if catch:
            guessed = guesses < kind.guess_rate
            return (when * timeout_s, "false_alarm", leaves) if guessed else (timeout_s, "correct_rejection", leaves)
        if guesses < kind.guess_rate and when * timeout_s < time_s:
            return when * timeout_s, "hit" if luck < LUCKY_GUESSES else "miss", leaves
        if time_s >= timeout_s:
            return timeout_s, "timeout", leaves or mood < kind.quit_after_timeout
        return time_s, "hit", leaves


def planted_world(
    entries: Sequence[Entry] | int = 100,
    *,
    correlation: float = 0.63,
    slopes: Mapping[str, float] | None = None,
    median_s: float = 10,
    pair_sd: float = 0.48,
    observers: Observers | None = None,
    seed: int = 0,
) -> World:
    """A world of these pairs, or of so many made-up ones.

    Magnitude and salience imbalance act in the prior's proportions, together correlating `correlation` with the
    truth, whose SD is `pair_sd`. Given `slopes` (per unit of each term) act instead, and `pair_sd` is the rest.
    """
    generator = np.random.default_rng([seed, 0])
    if isinstance(entries, int):
        entries = [_made_up(f"pair-{number + 1:03}", seed, generator) for number in range(entries)]
    rows = terms.pair_rows([entry.info for entry in entries], {})[:, terms.FEATURES]
    rows -= rows.mean(axis=0)
    names = [term.name for term in terms.FEATURE_TERMS]
    if slopes is None:
        values = prior().arrays[0][terms.FEATURES]
        values = values * correlation * pair_sd / ((rows @ values).std() or 1)
        pair_sd *= math.sqrt(1 - correlation**2)
    elif unknown := slopes.keys() - names:
        raise ValueError(f"Slopes can be planted for {', '.join(names)}, not for {', '.join(unknown)}.")
    else:
        values = np.array([slopes.get(name, 0.0) for name in names])
    residual = pair_sd * generator.standard_normal(len(entries))
    return World(
        entries=entries,
        log_time=math.log(median_s) + rows @ values + residual - residual.mean(),
        slopes=dict(zip(names, values.tolist(), strict=True)),
        observers=observers or Observers(),
    )


def believed_world(entries: Sequence[Entry], fit: Fit, *, age: int | None = None, seed: int) -> World:
    """One of the worlds that `fit` thinks likely, for people of this age, with its overall level taken as right."""
    generator = np.random.default_rng([seed, 0])
    model = SpeedModel(fit, [entry.info for entry in entries], None)
    shared = model.loadings[:, 1:] @ generator.standard_normal(model.loadings.shape[1] - 1)
    own = np.sqrt(model.pair_variance) * generator.standard_normal(len(entries))
    observers = Observers(participant_sd=fit.participant_sd, trial_sd=fit.trial_sd, ages=(age, age) if age else None)
    return World(
        entries=entries,
        log_time=model.log_time + shared + own + fit.age_effect(age)[0],
        observers=observers,
        position_curve=fit.position_effects(np.arange(len(entries)) + 1)[0].tolist(),
        effects={(aspect, name): by for aspect, shifts in fit.shifts.items() for name, by in shifts.items()},
    )


def with_useless_features(world: World, fit: Fit, *, seed: int) -> World:
    """The same difficulties, dealt at random among the pairs that `fit` knows only by their features."""
    unseen = [index for index, pair in enumerate(world.pairs) if pair.key not in fit.pairs]
    log_time = world.log_time.copy()
    log_time[unseen] = np.random.default_rng([seed, 2]).permutation(log_time[unseen])
    return replace(world, log_time=log_time, slopes={})


def _made_up(name: str, seed: int, generator: np.random.Generator) -> Entry:
    magnitude, imbalance, area, clutter = generator.standard_normal(4).tolist()
    (width, height), (across, down) = PICTURE_PX, generator.uniform(0.05, 0.95, 2).tolist()
    area_fraction = min(0.01 * 2**area, 0.2)
    features = Features(
        change_magnitude=8 * 2**magnitude,
        salience_imbalance=min(0.02 * 2 ** (1.5 * imbalance), 0.5),
        area_px=round(area_fraction * width * height),
        centre=(across * width, down * height),
        area_fraction=area_fraction,
        eccentricity=math.hypot((2 * across - 1) * width, (2 * down - 1) * height) / math.hypot(width, height),
        clutter=0.08 * 1.5**clutter,
    )
    return Entry(name, name, PairInfo(f"{seed}/{name}", features))
