"""From trials and a starting model to a new fit."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...errors import UserError
from . import terms
from .fit import Fit, SeenPair, prior
from .inference import Posterior, Problem, solve
from .lookalikes import lookalike_shifts
from .normal import Floats
from .terms import Observation, PairInfo

NEUTRAL_SD = 3.0  # a twentyfold change of time per unit
NEUTRAL_SD_WEIGHT, PRIOR_SD_WEIGHT = 0.01, 5.0
NEW_STUDY_SD = 0.25  # how far another study's people and procedure may shift all times
MAX_MARKS = 64


def refit(pairs: Sequence[PairInfo], observations: Iterable[Observation], *, start: Fit) -> Fit:
    """Fit all of a study's trials. Those of pairs not in `pairs` are left out.

    `start` is the prior or another study's fit, and is refused if it has learnt from these trials.
    """
    learned = learn(pairs, observations, start=start)
    return learned.fit if learned else start


@dataclass(frozen=True)
class Learned:
    """A fit, with what stays out of its file.

    The rows and the posterior have more terms: one for each condition and group, and last the study's shift.
    """

    fit: Fit
    problem: Problem
    posterior: Posterior
    pair_keys: list[str]
    pair_rows: Floats
    participants: list[str]
    age_rows: Floats  # by participant, about the typical age
    has_age: NDArray[np.bool_]


def learn(
    pairs: Sequence[PairInfo],
    observations: Iterable[Observation],
    *,
    start: Fit | None,
    features: Collection[str] | None = None,
) -> Learned | None:
    """None if there are no trials. A `start` of None means neutral priors; `features` leaves all others out."""
    neutral, start = start is None, start or prior()
    by_key = {pair.key: pair for pair in pairs}
    trials = [trial for trial in observations if trial.pair in by_key]
    if not trials:
        return None
    marks = _marks(trials)
    if not marks.isdisjoint(start.trial_marks):
        raise UserError(
            "The model to start from was fitted to trials that this study has too, and they would count twice. "
            "Clear model.start_from, or name a model of other trials."
        )
    keys = sorted({trial.pair for trial in trials} | (start.pairs.keys() & by_key.keys()))
    ages = {trial.participant: trial.age for trial in trials if trial.age is not None}
    people = sorted({trial.participant for trial in trials})
    pair, person = _numbers([t.pair for t in trials], keys), _numbers([t.participant for t in trials], people)
    time_s, position = np.array([(trial.time_s, trial.position) for trial in trials], float).T
    age = np.array([ages.get(name) for name in people], float)
    if not (np.isfinite(time_s).all() and time_s.min() >= 0):
        raise UserError("Every trial's time must be a number of seconds, 0 or more; leave out trials that have none.")

    has_age = np.isfinite(age)
    age_terms, position_terms = terms.age_terms(age), terms.position_terms(position)
    typical_age = age_terms[has_age].mean(axis=0) if has_age.any() else start.typical[:2]
    typical = np.append(typical_age, position_terms.mean(axis=0))

    infos = [by_key[key] for key in keys]
    extras = _extras(list(by_key.values()), start)
    # A pair that `start` has seen goes on from its own estimate, not from its features.
    known = [start.pairs.get(key) for key in keys]
    offset = np.array([seen.log_mean if seen else 0 for seen in known], float)
    known_variance = np.array([seen.log_sd**2 if seen else np.nan for seen in known])
    cells, cell_rows = _cell_rows(trials)
    own_rows = terms.pair_rows(infos, extras) * np.isnan(known_variance)[:, None]
    pair_rows = np.hstack([own_rows, np.zeros((len(keys), len(cells))), np.ones((len(keys), 1))])
    of_cells = slice(own_rows.shape[1], -1)
    pair_rows[:, terms.CONTEXT] = typical - start.typical
    age_rows = np.zeros((len(people), pair_rows.shape[1]))
    age_rows[has_age, terms.AGE] = age_terms[has_age] - typical_age
    rows = pair_rows[pair] + age_rows[person]
    rows[:, terms.POSITION] += position_terms - typical[2:]
    rows[:, of_cells] = cell_rows

    prior_mean, prior_covariance = _coefficient_prior(start, list(extras), len(cells), neutral, features)
    problem = Problem(
        rows=rows,
        log_time=np.log(np.maximum(time_s, terms.SHORTEST_S)) - offset[pair],
        found=np.array([trial.found for trial in trials], bool),
        pair=pair,
        participant=person,
        prior_mean=prior_mean,
        prior_covariance=prior_covariance,
        pair_variance=start.own_variance(known_variance),
        pair_scale=start.residual_variances(infos) / start.pair_sd**2,
        prior_sds=np.array([start.pair_sd, start.participant_sd, start.trial_sd]),
        prior_sd_weight=NEUTRAL_SD_WEIGHT if neutral else PRIOR_SD_WEIGHT,
    )
    posterior = solve(problem)

    # The new level takes in the study's shift, and stands at this study's typical age and position.
    recentre = np.eye(len(prior_mean))[: of_cells.start]
    recentre[0, terms.CONTEXT], recentre[0, -1] = typical - start.typical, 1
    covariance = recentre @ posterior.covariance @ recentre.T
    pair_mean, pair_variance = posterior.combine(pair_rows, posterior.pairs)
    pair_sd, participant_sd, trial_sd = posterior.sds.tolist()
    level_precision = 1 / (prior_covariance[0, 0] + prior_covariance[-1, -1])
    level_precision += (1 / (participant_sd**2 + trial_sd**2 / np.bincount(person))).sum()
    all_ages = [*age[has_age].tolist(), *(start.age_range or ())]
    counts = np.bincount(pair, minlength=len(keys)).tolist()
    shifts: dict[str, dict[str, float]] = {}
    for (aspect, name), shift in zip(cells, posterior.mean[of_cells].tolist(), strict=True):
        shifts.setdefault(aspect, {})[name] = round(shift, 5)
    fit = Fit(
        trials=start.trials + len(trials),
        participants=start.participants + len(people),
        pair_sd=pair_sd,
        participant_sd=participant_sd,
        trial_sd=trial_sd,
        level_sd=float(level_precision**-0.5),
        term_names=tuple(term.name for term in terms.TERMS),
        coefficients=tuple((recentre @ posterior.mean).tolist()),
        covariance=tuple(map(tuple, ((covariance + covariance.T) / 2).tolist())),
        typical=tuple(typical.tolist()),
        age_range=(min(all_ages), max(all_ages)) if all_ages else None,
        last_position=max(int(position.max()), start.last_position),
        extras=extras,
        pairs={
            key: SeenPair(round(mean, 5), round(variance**0.5, 5), count)
            for key, mean, variance, count in zip(
                keys, (pair_mean + offset).tolist(), pair_variance.tolist(), counts, strict=True
            )
        },
        trial_marks=tuple(sorted(marks.union(start.trial_marks))[:MAX_MARKS]),
        origin=start.origin,
        unfamiliar_ratio=start.unfamiliar_ratio,
        shifts=shifts,
    )
    if not neutral:
        fit = _with_lookalikes(fit, by_key.values(), problem, posterior)
    return Learned(fit, problem, posterior, keys, pair_rows, people, age_rows, has_age)


def _with_lookalikes(fit: Fit, pairs: Iterable[PairInfo], problem: Problem, posterior: Posterior) -> Fit:
    embedded = {pair.key: pair for pair in pairs if pair.embedding is not None}
    if embedded.keys().isdisjoint(fit.pairs):
        return fit
    own = dict(zip(fit.pairs, np.transpose([posterior.pairs.mean, *posterior.pair_variances(problem)]), strict=True))
    unseen = fit.residual_variances(list(embedded.values()))
    mean, before, after = np.transpose(
        [own.get(key, (0, each, each)) for key, each in zip(embedded, unseen, strict=True)]
    )
    embeddings = np.array([pair.embedding for pair in embedded.values()], float).reshape(len(embedded), -1)
    shifts = dict(zip(embedded, lookalike_shifts(embeddings, before, mean, after).tolist(), strict=True))
    seen = {
        key: replace(each, log_mean=round(each.log_mean + shifts.get(key, 0), 5)) for key, each in fit.pairs.items()
    }
    return replace(fit, pairs=seen, lookalikes={key: round(by, 3) for key, by in shifts.items() if key not in seen})


def _cell_rows(trials: Sequence[Observation]) -> tuple[list[tuple[str, str]], Floats]:
    """A column for each condition and each group, where there are several, coded so that their shifts sum to 0."""
    cells, columns = [], [np.zeros((len(trials), 0))]
    for aspect in ("condition", "group"):
        values = [getattr(trial, aspect) for trial in trials]
        if len(names := sorted(set(values))) > 1:
            cells += [(aspect, name) for name in names]
            columns.append(np.eye(len(names))[_numbers(values, names)] - 1 / len(names))
    return cells, np.hstack(columns)


def _marks(trials: Sequence[Observation]) -> set[str]:
    """A hash of each participant's first find. The lowest are a fair sample of a fit's people, and name none.

    A name alone would not do, since two studies may each have a P01; nor would a timeout, which anyone may share.
    """
    first: dict[str, Observation] = {}
    for trial in trials:
        if trial.found and trial.position < first.setdefault(trial.participant, trial).position:
            first[trial.participant] = trial
    texts = (f"{each.participant} {each.pair} {each.position} {each.time_s:.2f}" for each in first.values())
    return {hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts}


def _numbers(values: list[str], names: list[str]) -> NDArray[np.intp]:
    number = {name: index for index, name in enumerate(names)}
    return np.array([number[value] for value in values], np.intp)


def _extras(pairs: Sequence[PairInfo], start: Fit) -> dict[str, tuple[float, float]]:
    """The centre and scale of each extra feature that varies, over pairs seen and unseen.

    Those of `start` come first, and stay unless these pairs lie far outside them.
    """
    extras = dict(start.extras)
    for name in sorted({name for pair in pairs for name in pair.extra}):
        if name in {term.name for term in terms.TERMS}:
            raise UserError(f"The extra feature {name!r} has the name of one of the model's own terms; rename it.")
        values = np.array([pair.extra.get(name) for pair in pairs], float)
        values = values[np.isfinite(values)]
        if not (len(values) and np.ptp(values) > 0):
            continue
        centre, scale = extras.get(name, (0, 0))
        if np.sqrt(np.mean((values - centre) ** 2)) > scale * terms.FURTHEST_EXTRA / 2:
            extras[name] = float(values.mean()), float(values.std())
    return extras


def _coefficient_prior(
    start: Fit, extras: list[str], cells: int, neutral: bool, features: Collection[str] | None
) -> tuple[Floats, Floats]:
    names = [*(term.name for term in terms.TERMS), *extras]
    mean = np.zeros(len(names) + cells + 1)
    sd, cell_sd = (NEUTRAL_SD, NEUTRAL_SD) if neutral else (terms.EXTRA_PRIOR_SD, terms.CELL_PRIOR_SD)
    covariance = np.diag([sd**2] * len(names) + [cell_sd**2] * cells + [1e-8])
    if neutral:
        mean[0] = terms.LEVEL.prior_mean
    else:
        size = len(terms.TERMS) + len(start.extras)
        mean[:size], covariance[:size, :size] = start.arrays
        for index, term in enumerate(terms.TERMS):
            if term.name not in start.term_names:
                mean[index], covariance[index, index] = term.prior_mean, term.prior_sd**2
    if not start.is_prior:
        covariance[-1, -1] = NEW_STUDY_SD**2 + start.level_sd**2
    if features is not None:
        for index, name in list(enumerate(names))[terms.FEATURES]:
            if name not in features:
                mean[index] = covariance[index] = covariance[:, index] = 0
                covariance[index, index] = 1e-10
    return mean, covariance
