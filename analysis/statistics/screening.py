"""Who is an outlier in false positives or non-detections: beyond chance, or by the rule of the paper's section 3.4.

Each participant is set against their own group alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from ...controller.storage.results import Results
from ...controller.study.settings import ScreeningRule
from .chance import error_p, timeout_p
from .joint import Joint, fit_joint
from .needs import Missing, attempt, given, need, need_count
from .sample import Flags, Floats, Sample, needs_model, sample_of

SDS = 2
STUDY_P = 0.05  # of excluding anybody from a study of honest participants
MIN_PEOPLE = 6  # among fewer, nobody can be two SDs above the mean, and little is known of what is usual
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Criterion:
    """One rate, by person; NaN for one who was not screened. `rate`, `low` and `high` are adjusted if screening was."""

    name: str
    observed: Floats
    rate: Floats
    low: Floats
    high: Floats
    p_value: Floats  # that an honest participant in this one's place would have so high a count
    limit: Floats  # the paper's, in this one's group


@dataclass(frozen=True)
class Screening:
    rule: ScreeningRule
    adjusted: bool
    trials: Floats  # by person
    false_positives: Criterion
    non_detections: Criterion
    small_groups: list[str]  # with too few people to be screened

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
            why = f"over the limit of {each.limit[person]:.1%}" if self.rule == "paper" else "beyond chance"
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
    groups = {str(name): sample.groups == name for name in np.unique(sample.groups)}
    small = [name for name, members in groups.items() if members.sum() < MIN_PEOPLE]
    need(len(small) < len(groups), f"at least {MIN_PEOPLE} participants in one group")
    adjusted = modelled and rule == "paper" and _only_time_limits(sample)
    values = np.full((2, 6, len(sample.people)), np.nan)
    for members in (members for name, members in groups.items() if name not in small):
        values[:, :, members] = _criteria(sample.of_people(members), adjusted=adjusted)
    false_positives, non_detections = Criterion("false-positive", *values[0]), Criterion("non-detection", *values[1])
    return Screening(rule, adjusted, np.bincount(sample.person).astype(float), false_positives, non_detections, small)


def kept_by(screening: Screening | Missing, sample: Sample) -> Sample:
    return sample if isinstance(screening, Missing) else sample.where(~screening.excluded[sample.person])


def _only_time_limits(sample: Sample) -> bool:
    """Whether every non-detection is a search that ran out of time, so that the model of times can explain it."""
    return not (sample.trials["brief"] | sample.trials["said_no"]).any()


def _criteria(group: Sample, *, adjusted: bool) -> Floats:
    """For false positives and for non-detections, the arrays of a `Criterion`."""
    values, catch, timed = np.full((2, 6, len(group.people)), np.nan), group.trials["catch"], _only_time_limits(group)
    met, changes = _of_those_present(group.changes)
    fitted = attempt(fit_joint, changes) if adjusted or (timed and changes.timeout.any()) else None
    joint, invited = given(fitted) if adjusted else None, np.zeros(len(met))
    if joint:
        invited[met] = _invited(changes, joint, changes.false_positive)
    if met.any():
        missed = changes.non_detection
        p_value = (
            timeout_p(changes, fitted if isinstance(fitted, Joint) else None) if timed else error_p(changes, missed)
        )
        rates = joint.timeout_rates().T if joint else _intervals(changes, missed)
        values[1][:, met] = _criterion(changes, missed, p_value, rates)
    # A key cannot be pressed in the wrong place, so its trials with a change would only dilute the false alarms.
    met, risky = _of_those_present(group.where(catch | group.trials["clicks"]) if catch.any() else group)
    wrong = risky.false_positive
    values[0][:, met] = _criterion(risky, wrong, error_p(risky, wrong), _intervals(risky, wrong) - invited[met])
    return values


def _of_those_present(sample: Sample) -> tuple[Flags, Sample]:
    present = np.bincount(sample.person, minlength=len(sample.people)) > 0
    return present, sample.of_people(present)


def _criterion(sample: Sample, happened: Flags, p_value: Floats, rates: Floats) -> Floats:
    rate, low, high = np.clip(rates, 0, 1)
    limit = np.nanmean(rate) + SDS * np.nanstd(rate, ddof=1) if len(rate) > 1 else np.nan
    return np.array([sample.person_means(happened), rate, low, high, p_value, np.full(len(rate), limit)])


def _intervals(sample: Sample, happened: Flags) -> Floats:
    """Each person's rate, and Clopper and Pearson's interval."""
    trials, count = np.bincount(sample.person), np.bincount(sample.person, happened)
    low = np.nan_to_num(betaincinv(count, trials - count + 1, 0.025), nan=0)
    high = np.nan_to_num(betaincinv(count + 1, trials - count, 0.975), nan=1)
    return np.array([count / trials, low, high])


def screened_sessions(results: Results, rule: ScreeningRule) -> set[str]:
    """The ids of the sessions whose participant is screened out of the report on that mode and procedure."""
    included = results.without_excluded()
    kind_of = {key: (session.mode, session.procedure) for key, session in included.sessions.items()}

    def screened(kind: tuple[str, str]) -> set[str]:
        part = included.where(lambda session: kind_of[session.id] == kind)
        sample, _ = sample_of(part)
        screening = attempt(screen, sample, rule, modelled=needs_model(part, sample))
        ids = {sample.people[each].id for each in screening.outliers} if isinstance(screening, Screening) else set()
        return {key for key, session in part.sessions.items() if part.participants[session.participant].id in ids}

    return {key for kind in set(kind_of.values()) for key in screened(kind)}


def _invited(sample: Sample, joint: Joint, happened: Flags) -> Floats:
    """How much of each person's rate is due to the difficulty of their pairs, by the slope within people."""
    difficulty = joint.log_times[sample.pair]
    met = sample.person_means(difficulty)
    within = difficulty - met[sample.person]
    return np.asarray(within @ happened / max(float(within @ within), _ROUNDING) * (met - difficulty.mean()))
