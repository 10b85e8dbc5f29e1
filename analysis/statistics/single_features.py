"""The paper's Table 1: how well each feature alone goes with single times and with pairs' difficulties."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .basis import Basis
from .correlation import KINDS, LEAST_VALUES, clustered_p, correlate, influence, scores, varies, williams_p
from .joint import Joint
from .needs import need_count
from .sample import Floats, Sample

SAME_P = 0.01
EXPERIENCE, AGE = "User experience", "Age"
LEVELS = ("trial", "pair")


@dataclass(frozen=True)
class Cell:
    r: float
    p_value: float
    n: int
    against_best_p: float  # that its size differs from that of the column's strongest; NaN where untested


Column = dict[str, Cell]


@dataclass(frozen=True)
class SingleFeatures:
    features: list[str]
    columns: dict[tuple[str, str], Column]  # by level and kind; a feature that cannot be correlated is absent
    pair_values: dict[str, Floats]


def single_features(basis: Basis, further: Mapping[str, Floats], context: Joint | None = None) -> SingleFeatures:
    """`further` has more features by pair, with NaN where a pair's is unknown.

    `context` is the fit for age and position, if not the basis's own.
    """
    trials, joint = basis.trials, context or basis.joint
    need_count(len(np.unique(trials.pair)), LEAST_VALUES, "pairs with a detection time")
    need_count(trials.people_present, 3, "participants")
    magnitude, imbalance, experience = basis.pair_features.T
    of_pairs = {"Change magnitude": magnitude, "Salience imbalance": imbalance, EXPERIENCE: experience, **further}
    of_trials = {name: (values[trials.pair], basis.time_s) for name, values in of_pairs.items()}
    of_trials[EXPERIENCE] = (
        trials.position.astype(float),
        joint.adjusted_s(without=("pair", "person")) if joint else basis.time_s,
    )
    of_trials[AGE] = (
        trials.ages[trials.person],
        joint.adjusted_s(without=("pair", "position")) if joint else basis.time_s,
    )
    columns = {("trial", kind): _trial_column(trials, joint, of_trials, kind) for kind in KINDS}
    columns |= {("pair", kind): _pair_column(basis.difficulty_s, of_pairs, kind) for kind in KINDS}
    names = list(of_pairs)
    return SingleFeatures([*names[:3], AGE, *names[3:]], columns, of_pairs)


def _trial_column(
    trials: Sample, joint: Joint | None, features: Mapping[str, tuple[Floats, Floats]], kind: str
) -> Column:
    groups = trials.scenes[trials.pair], trials.person
    found = {}
    for name, (values, time_s) in features.items():
        known = np.isfinite(values)
        if known.sum() >= LEAST_VALUES and varies(values[known]) and varies(time_s[known]):
            x, y = scores(values[known], kind), scores(time_s[known], kind)
            influences = np.zeros(len(known))
            influences[known] = influence(x, y)
            found[name] = float((x * y).mean()), influences, known
    if not found:
        return {}
    best_r, best_influences, _ = max(found.values(), key=lambda each: abs(each[0]))
    effects = joint.estimates.effects if joint else {}
    from_model = {name: effects.get(term) for name, term in ((AGE, "age"), (EXPERIENCE, "position"))}
    column = {}
    for name, (r, influences, known) in found.items():
        effect = from_model.get(name)
        p_value = effect.p_value if effect else clustered_p(r, influences[known], *(each[known] for each in groups))
        gap = np.sign(best_r) * best_influences - np.sign(r) * influences
        column[name] = Cell(r, p_value, int(known.sum()), clustered_p(abs(best_r) - abs(r), gap, *groups))
    return column


def _pair_column(difficulty_s: Floats, features: Mapping[str, Floats], kind: str) -> Column:
    found = {name: result for name, values in features.items() if (result := correlate(values, difficulty_s, kind))}
    if not found:
        return {}
    best = features[max(found, key=lambda name: abs(found[name].r))]

    def against_best(values: Floats) -> float:
        known = np.isfinite(values + best + difficulty_s)
        if known.sum() < LEAST_VALUES:
            return np.nan
        x, b, y = (scores(each[known], kind) for each in (values, best, difficulty_s))
        r, best_r, between = (x * y).mean(), (b * y).mean(), (x * b).mean()
        return float(williams_p(abs(best_r), abs(r), between * np.sign(r * best_r), known.sum()))

    return {name: Cell(each.r, each.p_value, each.n, against_best(features[name])) for name, each in found.items()}
