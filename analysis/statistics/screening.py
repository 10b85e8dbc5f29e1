"""Who is an outlier in false positives or non-detections: beyond chance, or by the rule of the paper's section 3.4."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from ...controller.storage.results import Results
from ...controller.study.settings import ScreeningRule
from .chance import timeout_p, wrong_click_p
from .joint import Joint, fit_joint
from .needs import attempt, given, need_count
from .sample import Flags, Floats, Sample, is_adaptive, sample_of

SDS = 2
STUDY_P = 0.05  # of excluding anybody from a study of honest participants
MIN_PEOPLE = 6  # among fewer, nobody can be two SDs above the mean, and little is known of what is usual
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Criterion:
    """One rate, by person. `rate`, `low` and `high` are adjusted for the pairs met, if screening was."""

    name: str
    observed: Floats
    rate: Floats
    low: Floats
    high: Floats
    p_value: Floats  # that an honest participant in this one's place would have so high a count

    @property
    def limit(self) -> float:
        """The paper's."""
        return float(np.nanmean(self.rate) + SDS * np.nanstd(self.rate, ddof=1))


@dataclass(frozen=True)
class Screening:
    rule: ScreeningRule
    adjusted: bool
    trials: Floats  # by person
    false_positives: Criterion
    non_detections: Criterion

    @property
    def criteria(self) -> tuple[Criterion, Criterion]:
        return self.false_positives, self.non_detections

    @property
    def p_limit(self) -> float:
        """Bonferroni's, for two tests of each participant."""
        return STUDY_P / (len(self.criteria) * len(self.trials))

    def over(self, criterion: Criterion) -> Flags:
        if self.rule == "paper":
            # An adjusted rate is never quite 0, but nobody is an outlier in what they never did.
            return (criterion.rate > criterion.limit + _ROUNDING) & (criterion.observed > 0)
        return (criterion.p_value < self.p_limit) & (self.rule == "chance")

    @property
    def excluded(self) -> Flags:
        return self.over(self.false_positives) | self.over(self.non_detections)

    @property
    def outliers(self) -> list[int]:
        return [int(person) for person in np.flatnonzero(self.excluded)]

    def reason(self, person: int) -> str:
        def words(each: Criterion) -> str:
            why = f"over the limit of {each.limit:.1%}" if self.rule == "paper" else "beyond chance"
            return f"{'adjusted ' * self.adjusted}{each.name} rate {each.rate[person]:.1%}, {why}"

        return "; ".join(words(each) for each in self.criteria if self.over(each)[person])

    def p_value(self, person: int) -> float:
        """Of the count that excluded this person."""
        return min((float(each.p_value[person]) for each in self.criteria if self.over(each)[person]), default=np.nan)


def screen(sample: Sample, rule: ScreeningRule, *, modelled: bool) -> Screening:
    """If `modelled`, the paper's rule takes the rates expected had everyone met all pairs.

    The test against chance allows for the pairs met in any case.
    """
    need_count(len(sample.people), MIN_PEOPLE, "participants")
    adjusted = modelled and rule == "paper"
    fitted = attempt(fit_joint, sample) if adjusted or sample.timeout.any() else None
    joint = given(fitted) if adjusted else None
    trials = np.bincount(sample.person).astype(float)

    def criterion(name: str, happened: Flags, p_value: Floats, rates: Floats | None = None) -> Criterion:
        count = np.bincount(sample.person, happened)
        if rates is None:
            # Clopper and Pearson's interval, moved by as much as this person's pairs invited more than the others'.
            low = np.nan_to_num(betaincinv(count, trials - count + 1, 0.025), nan=0)
            high = np.nan_to_num(betaincinv(count + 1, trials - count, 0.975), nan=1)
            invited = _invited(sample, joint, happened) if joint else 0
            rates = np.clip(np.array([count / trials, low, high]) - invited, 0, 1)
        return Criterion(name, count / trials, rates[0], rates[1], rates[2], p_value)

    of_timeouts = timeout_p(sample, fitted if isinstance(fitted, Joint) else None)
    return Screening(
        rule,
        adjusted,
        trials,
        criterion("false-positive", sample.wrong_click, wrong_click_p(sample)),
        criterion("non-detection", sample.timeout, of_timeouts, joint.timeout_rates().T if joint else None),
    )


def screened_sessions(results: Results, rule: ScreeningRule) -> set[str]:
    """The ids of the sessions whose participant is screened out of the report on that mode and procedure."""
    included = results.without_excluded()
    kind_of = {key: (session.mode, session.procedure) for key, session in included.sessions.items()}

    def screened(kind: tuple[str, str]) -> set[str]:
        part = included.where(lambda session: kind_of[session.id] == kind)
        sample, _ = sample_of(part)
        screening = attempt(screen, sample, rule, modelled=is_adaptive(part))
        ids = {sample.people[each].id for each in screening.outliers} if isinstance(screening, Screening) else set()
        return {key for key, session in part.sessions.items() if part.participants[session.participant].id in ids}

    return {key for kind in set(kind_of.values()) for key in screened(kind)}


def _invited(sample: Sample, joint: Joint, happened: Flags) -> Floats:
    """How much of each person's rate is due to the difficulty of their pairs, by the slope within people."""
    difficulty = joint.log_times[sample.pair]
    met = sample.person_means(difficulty)
    within = difficulty - met[sample.person]
    return np.asarray(within @ happened / max(float(within @ within), _ROUNDING) * (met - difficulty.mean()))
