"""The worlds of the scheduling benchmarks, and their fits."""

from functools import cache

import numpy as np

from benchmarks.timed_pairs import held_out_fit, times_s
from flickerlab.controller.scheduling.policy import Entry, Policy
from flickerlab.controller.simulation import Observers, Person, World
from flickerlab.model.difficulty import Observation, refit

PEOPLE = Observers(position_effect=-0.1)
FOLDINGS = 4  # ways of dealing the scenes into folds


def real_times(seed=0, *, vision=True):
    """The world of the timed scenes, and the fit that a new study of them starts from, which has seen none of them."""
    return _real_times(seed % FOLDINGS, vision)


@cache
def _real_times(folding, vision):
    start, pairs = held_out_fit(vision=vision, seed=folding)
    entries = [Entry(pair.key, pair.key, pair) for pair in pairs]
    # A scene's time is a mean over people and positions, where the world wants a median at position 1.
    mean_over_median = (PEOPLE.participant_sd**2 + PEOPLE.trial_sd**2) / 2
    practice = PEOPLE.position_effect * np.log2(np.arange(len(entries)) + 1).mean()
    log_time = np.log(times_s()).mean(axis=1) - mean_over_median - practice
    return World(entries=entries, log_time=log_time, observers=PEOPLE), start


def random_order_trials(world, participants, seed):
    """Everyone sees every pair. No scheduler is needed for that."""
    generator, observations = np.random.default_rng([seed, 9]), []
    for number in range(participants):
        person, elapsed_s = Person(world, f"earlier-{number}", generator), 0
        for position, pair in enumerate(generator.permutation(len(world.entries))[: person.patience].tolist(), 1):
            time_s, outcome, leaves = person.look(pair, position, elapsed_s)
            key = world.entries[pair].info.key
            observations.append(Observation(person.name, key, position, None, time_s, outcome == "hit"))
            elapsed_s += time_s + world.overhead_s
            if leaves:
                break
    return observations


def calibrated(world, start, seed):
    return refit(world.pairs, random_order_trials(world, 30, seed), start=start)


class RandomUntilPrecise(Policy):
    """Random order, with the stopping rule of `measure`."""

    def weights(self, situation):
        precise = situation.looks and situation.speed.log_sd <= situation.settings.precision
        return None if precise else np.ones(len(situation.entries))
