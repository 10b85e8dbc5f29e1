"""Censored regression with crossed random effects of pairs and participants.

Expectation propagation stands a normal observation in for each censored time. The linear system is then solved
exactly, with the more numerous of the two groups eliminated first, so a round costs about as much as there are
trials. Between rounds the three SDs move to their restricted maximum-likelihood values by MacKay's fixed point.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .normal import Floats, beyond

MAX_ROUNDS = 300
TOLERANCE = 2e-4  # in log time
DAMPING = 0.2  # all stand-ins move at once, and would overshoot where most trials are censored


@dataclass(frozen=True)
class Problem:
    rows: Floats  # trials x coefficients
    log_time: Floats
    found: NDArray[np.bool_]
    pair: NDArray[np.intp]
    participant: NDArray[np.intp]
    prior_mean: Floats
    prior_covariance: Floats
    pair_variance: Floats  # each pair's prior variance, or NaN where it is the pair SD's square
    pair_scale: Floats  # multiplies that square
    prior_sds: Floats  # pair, participant, trial
    prior_sd_weight: float  # as a number of observations


class Group(NamedTuple):
    """The posterior of each pair's or participant's own effect."""

    mean: Floats
    variance: Floats
    with_coefficients: Floats  # covariance: members x coefficients


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    covariance: Floats
    pairs: Group
    participants: Group
    sds: Floats
    left_out_mean: Floats  # each trial's expected log time, from all the other trials
    left_out_variance: Floats

    def combine(self, rows: Floats, group: Group) -> tuple[Floats, Floats]:
        """The mean and variance of each member's own effect plus its row times the coefficients."""
        shared = ((rows @ self.covariance + 2 * group.with_coefficients) * rows).sum(axis=1)
        return rows @ self.mean + group.mean, shared + group.variance

    def pair_variances(self, problem: Problem) -> tuple[Floats, Floats]:
        """Of each pair's own effect: before its trials, and after them if the coefficients were known."""
        before = np.where(np.isnan(problem.pair_variance), self.sds[0] ** 2 * problem.pair_scale, problem.pair_variance)
        through_slopes = np.linalg.solve(self.covariance, self.pairs.with_coefficients.T).T
        return before, self.pairs.variance - (through_slopes * self.pairs.with_coefficients).sum(axis=1)


def solve(problem: Problem) -> Posterior:
    system = _System(problem)
    free = np.isnan(problem.pair_variance)
    variances = problem.prior_sds**2
    weight = np.full(len(problem.log_time), 1 / variances[2])
    pull = weight * problem.log_time
    damping = DAMPING * ~problem.found
    before = np.full(len(weight) + 3, np.inf)
    for _ in range(MAX_ROUNDS):
        pair_variance = np.where(free, variances[0] * problem.pair_scale, problem.pair_variance)
        mean, covariance, pairs, people, fitted, doubt = system.solve(weight, pull, pair_variance, variances[1])
        rest = np.maximum(1 - weight * doubt, 1e-9)
        out_mean, out_variance = (fitted - doubt * pull) / rest, doubt / rest
        posterior = Posterior(mean, covariance, pairs, people, np.sqrt(variances), out_mean, out_variance)
        now = np.append(fitted, variances)
        if np.abs(now - before).max() < TOLERANCE:
            break
        before = now

        slope, curvature = _derivatives(problem, out_mean, out_variance + variances[2])
        of_pairs = (pairs.mean**2 / problem.pair_scale)[free].sum()
        squares = [of_pairs, people.mean @ people.mean, variances[2] ** 2 * slope @ slope]
        counts = [
            (1 - pairs.variance / pair_variance)[free].sum(),
            (1 - people.variance / variances[1]).sum(),
            variances[2] * curvature.sum(),
        ]
        prior = problem.prior_sd_weight
        variances = np.clip((squares + prior * problem.prior_sds**2) / (np.array(counts) + prior), 1e-4, 25)

        slope, curvature = _derivatives(problem, out_mean, out_variance + variances[2])
        new_weight = curvature / (1 - out_variance * curvature)
        new_pull = new_weight * out_mean + slope * (1 + out_variance * new_weight)
        weight, pull = new_weight + damping * (weight - new_weight), new_pull + damping * (pull - new_pull)
    return posterior


def _derivatives(problem: Problem, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The slope and downward curvature of each trial's log likelihood in its mean."""
    sd = np.sqrt(variance)
    z, firmness = (problem.log_time - mean) / sd, np.ones(len(sd))
    censored = ~problem.found
    z[censored], firmness[censored] = beyond(z[censored])
    return z / sd, firmness / variance


class _System:
    """The normal equations. The smaller group joins the coefficients; the larger, being diagonal, is eliminated."""

    def __init__(self, problem: Problem) -> None:
        self._columns = np.ascontiguousarray(problem.rows.T)
        self._prior_precision = np.linalg.inv(problem.prior_covariance)
        self._prior_pull = self._prior_precision @ problem.prior_mean
        self._people = int(problem.participant.max()) + 1
        groups = [(problem.pair, len(problem.pair_variance)), (problem.participant, self._people)]
        self._order = slice(None, None, 1 if groups[0][1] <= groups[1][1] else -1)
        (self._small, self._smalls), (self._large, self._larges) = groups[self._order]

    def solve(
        self, weight: Floats, pull: Floats, pair_variance: Floats, participant_variance: float
    ) -> tuple[Floats, Floats, Group, Group, Floats, Floats]:
        """The coefficients' mean and covariance, both groups, and each trial's fitted mean and variance."""
        columns, small, large, p = self._columns, self._small, self._large, len(self._columns)
        small_variance, large_variance = (pair_variance, np.full(self._people, participant_variance))[self._order]
        weighted = columns * weight
        by_small = np.array([np.bincount(small, each, self._smalls) for each in weighted])
        own = np.diag(np.bincount(small, weight, self._smalls) + 1 / small_variance)
        precision = np.block([[weighted @ columns.T + self._prior_precision, by_small], [by_small.T, own]])
        evidence = np.append(columns @ pull + self._prior_pull, np.bincount(small, pull, self._smalls))

        alone = 1 / (np.bincount(large, weight, self._larges) + 1 / large_variance)
        large_evidence = np.bincount(large, pull, self._larges)
        links = self._links(weighted, weight)
        leaning = links * alone[:, None]
        covariance = np.linalg.inv(precision - links.T @ leaning)
        mean = covariance @ (evidence - leaning.T @ large_evidence)
        shared = -(leaning @ covariance)
        larges = Group(alone * large_evidence - leaning @ mean, alone - (leaning * shared).sum(axis=1), shared[:, :p])
        smalls = Group(mean[p:], covariance.diagonal()[p:], covariance[p:, :p])

        fitted = mean[:p] @ columns + smalls.mean[small] + larges.mean[large]
        crossed = smalls.with_coefficients[small] + larges.with_coefficients[large]
        doubt = np.einsum("ij,ij->j", covariance[:p, :p] @ columns + 2 * crossed.T, columns)
        doubt += smalls.variance[small] + larges.variance[large] + 2 * shared[large, p + small]
        pairs, people = [smalls, larges][self._order]
        return mean[:p], covariance[:p, :p], pairs, people, fitted, doubt

    def _links(self, weighted: Floats, weight: Floats) -> Any:
        """The precision between the larger group and all else: sparse when each person meets few of the pairs."""
        by_large = np.array([np.bincount(self._large, each, self._larges) for each in weighted]).T
        shape = self._larges, self._smalls
        if shape[0] * shape[1] < max(30 * len(weight), 10**5):
            cells = np.bincount(self._large * shape[1] + self._small, weight, shape[0] * shape[1])
            return np.hstack([by_large, cells.reshape(shape)])
        from scipy.sparse import coo_array, hstack

        return hstack([coo_array(by_large), coo_array((weight, (self._large, self._small)), shape)], format="csr")
