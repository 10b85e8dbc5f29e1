"""The paper's Table 1: how well each feature alone goes with single times and with pairs' difficulties."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...model.difficulty import Effect
from .basis import Basis
from .correlation import KINDS, MIN_VALUES, scores, varies
from .joint import Joint
from .needs import need_count
from .resampling import permutation_p, stronger_p
from .sample import Flags, Floats, Indices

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


def single_features(
    basis: Basis, further: Mapping[str, Floats], effects: Mapping[str, Effect], context: Joint | None = None
) -> SingleFeatures:
    """`further` has more features by pair, with NaN where a pair's is unknown.

    `context` is the fit for age and position, if not the basis's own. Times that a fit has adjusted are no
    longer independent, so on that basis those two are tested by their `effects`.
    """
    trials, joint = basis.trials, context or basis.joint
    need_count(len(np.unique(trials.pair)), MIN_VALUES, "pairs with a detection time")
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
    by_pair = {name: (values, basis.difficulty_s) for name, values in of_pairs.items()}
    columns = {("trial", kind): _column(of_trials, kind, trials.scenes[trials.pair], trials.person) for kind in KINDS}
    for column in columns.values() if joint else ():
        for name, term in ((AGE, "age"), (EXPERIENCE, "position")):
            if name in column and term in effects:
                column[name] = replace(column[name], p_value=effects[term].p_value)
    columns |= {("pair", kind): _column(by_pair, kind, trials.scenes) for kind in KINDS}
    names = list(of_pairs)
    return SingleFeatures([*names[:3], AGE, *names[3:]], columns, of_pairs)


def _column(features: Mapping[str, tuple[Floats, Floats]], kind: str, *groupings: Indices) -> Column:
    """`features` has each feature's values with the times that they are set against."""

    def scored(name: str, rows: Flags) -> tuple[Floats, Floats]:
        values, time_s = features[name]
        return scores(values[rows], kind), scores(time_s[rows], kind)

    known, cells = {name: np.isfinite(values + time_s) for name, (values, time_s) in features.items()}, {}
    for name, rows in known.items():
        if rows.sum() >= MIN_VALUES and all(varies(each[rows]) for each in features[name]):
            x, y = scored(name, rows)
            p_value = permutation_p(x, y, *(each[rows] for each in groupings))
            cells[name] = Cell(float((x * y).mean()), p_value, len(x), np.nan)

    def against_best(name: str) -> float:
        best = max(cells, key=lambda each: abs(cells[each].r))
        if (rows := known[name] & known[best]).sum() < MIN_VALUES:
            return np.nan
        p_value = stronger_p(scored(best, rows), scored(name, rows), *(each[rows] for each in groupings))
        # Any of the others might have come out strongest, and each would have done so in one tail.
        return float(np.minimum(p_value * max((len(cells) - 1) / 2, 1), 1))

    return {name: replace(cell, against_best_p=against_best(name)) for name, cell in cells.items()}
