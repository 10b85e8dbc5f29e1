"""The reference world of the scheduling benchmarks: its fits, its oracles and running many copies of it."""

from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from msgspec import structs

from benchmarks.tools import verdict
from flickerlab.controller.scheduling.policies import find_policy
from flickerlab.controller.scheduling.policy import Policy
from flickerlab.controller.simulation import Person, planted_world
from flickerlab.model.difficulty import Observation, prior, refit, terms
from flickerlab.model.difficulty.fit import SeenPair

CORRELATIONS = (0, 0.3, 0.45, 0.63)
CERTAIN = 1e-4  # an SD


def on_all_cores(job, cases, count):
    """{case: [job(*case, seed) for each seed]}. Every case meets the same worlds and the same people."""
    results = Parallel(n_jobs=-1)(delayed(job)(*case, seed) for case in cases for seed in range(count))
    return {case: results[number * count : (number + 1) * count] for number, case in enumerate(cases)}


def noisy_verdict(value, spread, most):
    return verdict(value <= most) + ", within noise" * bool(abs(value - most) < 2 * spread)


def judged(value, spread, most):
    return f"≤ {most}: {noisy_verdict(value, spread, most)}"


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


def calibrated(world, seed):
    return refit(world.pairs, random_order_trials(world, 30, seed), start=prior())


def from_another_study(correlation, seed):
    """A fit to other pairs, whose features act alike."""
    world = planted_world(correlation=correlation, seed=seed)
    rest_sd = 0.8 * (1 - correlation**2) ** 0.5
    return calibrated(planted_world(slopes=world.slopes, pair_sd=rest_sd, seed=seed + 10**6), seed)


def beyond_features(world):
    """The part of each pair's difficulty that the planted slopes leave unexplained, about its mean."""
    rest = world.log_time - terms.pair_rows(world.pairs, {})[:, terms.FEATURES] @ list(world.slopes.values())
    return rest - rest.mean()


def knowing_slopes(world):
    """All that features could ever tell: the true level, slopes and SDs, but nothing of any one pair."""
    coefficients = np.array([world.slopes.get(term.name, 0.0) for term in terms.TERMS])
    coefficients[0] = np.mean(world.log_time - terms.pair_rows(world.pairs, {}) @ coefficients)
    return structs.replace(
        prior(),
        coefficients=tuple(coefficients.tolist()),
        covariance=tuple(map(tuple, (CERTAIN**2 * np.eye(len(coefficients))).tolist())),
        pair_sd=float(beyond_features(world).std()),
        level_sd=CERTAIN,
    )


def knowing_pairs(world):
    truth = zip(world.pairs, world.log_time.tolist(), strict=True)
    return structs.replace(
        knowing_slopes(world), pairs={pair.key: SeenPair(value, CERTAIN, 0) for pair, value in truth}
    )


class Oracle(Policy):
    """A policy that chooses knowing each pair's true difficulty and this participant's true speed."""

    def __init__(self, name, world, person):
        self._policy, self._log_time = find_policy(name), world.log_time + person.speed

    def weights(self, situation):
        return self._policy.weights(replace(situation, log_time=self._log_time))
