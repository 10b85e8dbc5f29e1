"""A row of results for each participant, and the reliability of each measure of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .accuracy import CHANGE, D_PRIME, observed_rates
from .answers import Answers
from .designed import Designed
from .individuals import Reliability, own_values, reliability
from .needs import Missing, attempt
from .sample import Sample


@dataclass(frozen=True)
class PersonResult:
    """None stands for too little data. Each low and high are the ends of a 95% interval."""

    participant: str
    group: str
    trials: int
    median_s: float | None  # on the typical scene, position and condition
    median_low_s: float | None
    median_high_s: float | None
    time_ratio: float | None  # against the typical participant of their own group
    time_ratio_low: float | None
    time_ratio_high: float | None
    hit_rate: float | None  # as observed, like the next three
    false_alarm_rate: float | None
    observed_d_prime: float | None
    observed_criterion: float | None
    d_prime: float | None  # the model's
    d_prime_low: float | None
    d_prime_high: float | None


class Reliabilities(NamedTuple):
    speed: Reliability | Missing
    others: dict[str, Reliability]  # of d′ or the hit rate, and of each person's own effect of a factor


def person_results(kept: Sample, designed: Designed | Missing, answers: Answers | Missing | None) -> list[PersonResult]:
    values = np.full((len(kept.people), 13), np.nan)
    if isinstance(designed, Designed):
        fit, present = designed.fit, np.unique(designed.sample.person)
        own = attempt(own_values, fit.layout, fit.fit, fit.layout.mean_at)
        if not isinstance(own, Missing):
            values[present, :3] = np.exp(np.minimum(own + fit.centre, 700))
            values[present, 3:6] = np.exp(own_values(fit.layout, fit.fit, lambda cell: 0 * fit.layout.mean_at(cell)))
    if isinstance(answers, Answers):
        model, person = answers.fit, answers.sample.person
        values[:, 6:10] = observed_rates(model.said_change, model.changed, person, len(values))
        # The column of the two kinds of trial runs from 1/√2 on catch trials to -1/√2 on the others.
        scale = -(2**0.5) / model.noise_sd
        own = attempt(own_values, model.layout, model.fit, partial(model.weights, D_PRIME), (CHANGE,), scale)
        if not isinstance(own, Missing):
            values[np.unique(person), 10:] = own
    trials = np.bincount(kept.person, minlength=len(values)).tolist()
    rows = [
        PersonResult(person.id, person.group, count, *(each if math.isfinite(each) else None for each in row))
        for person, count, row in zip(kept.people, trials, values.tolist(), strict=True)
        if count
    ]
    return sorted(rows, key=lambda row: row.participant)


def reliabilities(designed: Designed | Missing, answers: Answers | Missing | None) -> Reliabilities:
    others = {name: each for name, each in _others(designed, answers) if isinstance(each, Reliability)}
    if isinstance(designed, Missing):
        return Reliabilities(designed, others)
    return Reliabilities(attempt(reliability, designed.fit.layout, designed.fit.fit), others)


def _others(designed: Designed | Missing, answers: Answers | Missing | None) -> Iterator[tuple[str, object]]:
    if isinstance(answers, Answers):
        name, term = ("d′", (CHANGE,)) if D_PRIME in answers.fit.measures else ("hit rate", ())
        yield name, attempt(reliability, answers.fit.layout, answers.fit.fit, term)
    if isinstance(designed, Designed):
        layout = designed.fit.layout
        for term in (term for term in layout.terms if len(term) == 1):
            yield f"effect of {term[0]}", attempt(reliability, layout, designed.fit.fit, term)
