"""Section 4.1: how consistent participants are, and whether age, experience and site matter."""

import warnings
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import stats

from .basis import Basis
from .correlation import MIN_VALUES, Correlation, correlate, varies
from .needs import Missing, attempt, given, need, need_count
from .resampling import permutation_p
from .sample import Flags, Floats, Sample, grouped, means, numbered

SIGN_P = 0.01
MIN_COMPARISONS = 8  # with fewer, no sign test reaches SIGN_P
MIN_IN_GROUP = 3


@dataclass(frozen=True)
class Signs:
    """By person, how many times fell below and above a reference. Ties count as neither."""

    below: Floats
    above: Floats
    share: Floats | float = 0.5  # below it, for one who is like the others

    @property
    def p_value(self) -> Floats:
        fewer, more = self._tails
        return np.asarray(np.minimum(2 * np.minimum(fewer, more), 1))

    @property
    def faster(self) -> Flags:
        return self._tails[1] < SIGN_P / 2

    @property
    def slower(self) -> Flags:
        return self._tails[0] < SIGN_P / 2

    @property
    def _tails(self) -> tuple[Floats, Floats]:
        count = self.below + self.above
        return stats.binom.cdf(self.below, count, self.share), stats.binom.sf(self.below - 1, count, self.share)


@dataclass(frozen=True)
class Consistency:
    usual: Signs  # against each pair's mode, or the joint model's median
    median: Signs
    fastest_tenth: Signs
    slowest_tenth: Signs

    @property
    def tested(self) -> Flags:
        return self.usual.below + self.usual.above > 0

    @property
    def fast(self) -> Flags:
        return self.usual.below > self.usual.above


def consistency(basis: Basis) -> Consistency:
    trials, joint = basis.trials, basis.joint
    if joint:
        # Where groups differ in age, the model may put their difference down to age, and so into people's speeds.
        speed, group = joint.people[:, 0], numbered(trials.groups)
        known = np.isfinite(speed)
        of_group = means(speed[known], group[known], group.max() + 1)[group] * group.any()
        sd = np.hypot(joint.estimates.fit.trial_sd, np.nanstd(speed - of_group))
        spread = stats.norm.ppf([0.5, 0.5, 0.1, 0.9]) * sd
        usual_log = joint.pairs[trials.pair, 0] + joint.position_effects(trials.position) + joint.cell_shifts
        usual_log += of_group[trials.person]
        references_s = np.exp(usual_log + spread[:, None])
        # Beyond the limit only the quick could be compared, so those trials are not compared at all.
        references_s[references_s >= trials.limit_s] = np.nan
    else:
        quantiles_s = [
            (mode_s, *np.quantile(times_s, [0.5, 0.1, 0.9])) if np.isfinite(mode_s) else (np.nan,) * 4
            for mode_s, times_s in zip(basis.difficulty_s, trials.by_pair(trials.time_s), strict=True)
        ]
        references_s = np.reshape(quantiles_s, (-1, 4))[trials.pair].T
        references_s[1, references_s[1] >= trials.timeout_s] = np.nan

    def signs(reference_s: Floats, *, against_others: bool = False) -> Signs:
        below, above = (trials.search_s < reference_s) & trials.found, trials.search_s > reference_s
        counts = [np.bincount(trials.person, each, len(trials.people)).astype(float) for each in (below, above)]
        if not (against_others and (compared := below | above).any()):
            return Signs(counts[0], counts[1])
        # Most times lie above a mode, so the paper's test against a half finds slow people where all are alike.
        # Under adaptive order a pair's own share would depend on who met it.
        part, below = trials.where(compared), below[compared]
        shares = np.full(len(part), below.mean()) if joint else part.pair_means(below)[part.pair]
        return Signs(counts[0], counts[1], np.nan_to_num(part.person_means(shares), nan=0.5))

    usual, median = (signs(each, against_others=True) for each in references_s[:2])
    result = Consistency(usual, median, *map(signs, references_s[2:]))
    most = int((result.usual.below + result.usual.above).max(initial=0))
    need_count(most, MIN_COMPARISONS, "trials by one participant, on pairs that two or more others also met")
    return result


@dataclass(frozen=True)
class Welch:
    """Two groups' values, and the test of their means that does not take their variances as equal."""

    first: Floats
    second: Floats
    t: float
    df: float
    p_value: float
    low: float  # of the first mean less the second
    high: float


def welch(first: Floats, second: Floats, what: str) -> Welch:
    first, second = first[np.isfinite(first)], second[np.isfinite(second)]
    sizes = f"{len(first)} and {len(second)}"
    need(min(len(first), len(second)) >= MIN_IN_GROUP, f"at least {MIN_IN_GROUP} {what}; the data has {sizes}")
    need(varies(first) or varies(second), f"{what}, who are not all alike")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")  # one group may be all of one age
        test = stats.ttest_ind(first, second, equal_var=False)
    return Welch(first, second, *map(float, (test.statistic, test.df, test.pvalue, *test.confidence_interval())))


def age_of_groups(sample: Sample, groups: Consistency | Missing) -> Welch:
    """The slow group's ages against the fast group's.

    Ages are often skewed and one group small, which misleads Welch's test, so a permutation test must agree.
    """
    need(np.isfinite(sample.ages).any(), "participants' ages, and none was recorded")
    groups = given(groups)
    slow, fast = sample.ages[groups.tested & ~groups.fast], sample.ages[groups.fast]
    test = welch(slow, fast, "participants of known age in each of the slow and fast groups")
    ages = np.append(test.first, test.second)
    each = np.arange(len(ages))
    return replace(test, p_value=max(test.p_value, permutation_p(ages, (each < len(test.first)).astype(float), each)))


def experience_of_pairs(basis: Basis) -> Correlation:
    """The paper's test: each pair's mode against its mean position."""
    need(not basis.joint, "an order that did not follow the answers; here a pair's position is due to its difficulty")
    position = np.sqrt(basis.pair_features[:, 2])
    result = correlate(position, basis.difficulty_s, "PLCC")
    need(result, f"at least {MIN_VALUES} pairs with a mode, shown at different positions")
    assert result
    known = np.isfinite(position + basis.difficulty_s)
    return replace(
        result, p_value=permutation_p(position[known], basis.difficulty_s[known], basis.sample.scenes[known])
    )


def by_site(basis: Basis) -> dict[str, Basis]:
    """Each of the largest sites that has enough data of its own."""
    sample = basis.sample
    parts = {
        sample.sites[site]: attempt(basis.of, sample.where(sample.site == site)) for site in sample.largest_sites()
    }
    usable = {
        name: part
        for name, part in parts.items()
        if isinstance(part, Basis) and np.isfinite(part.difficulty_s).sum() >= MIN_VALUES
    }
    need_count(len(usable), 2, f"sites that each have three or more participants on {MIN_VALUES} pairs")
    return usable


@dataclass(frozen=True)
class Agreement:
    sites: tuple[str, str]
    difficulty_s: tuple[Floats, Floats]
    difficulties: Correlation | None
    means: Correlation | None
    speeds: Welch | Missing  # of participants' log times, with their pairs' difficulty taken out


def site_agreement(sites: dict[str, Basis], basis: Basis) -> list[Agreement]:
    trials = basis.trials
    if basis.joint:
        speed = basis.joint.people[:, 0]
    else:
        log_time = np.log(trials.time_s)
        speed = trials.person_means(log_time - trials.pair_means(log_time)[trials.pair])
    home = np.array([trials.sites.index(person.site) for person in trials.people])
    speeds = dict(zip(trials.sites, grouped(speed, home, len(trials.sites)), strict=True))
    return [
        Agreement(
            (first, second),
            (one.difficulty_s, other.difficulty_s),
            correlate(one.difficulty_s, other.difficulty_s, "SROCC"),
            correlate(one.trials.pair_means(one.time_s), other.trials.pair_means(other.time_s), "SROCC"),
            attempt(welch, speeds[first], speeds[second], "participants at each site"),
        )
        for (first, one), (second, other) in combinations(sites.items(), 2)
    ]
