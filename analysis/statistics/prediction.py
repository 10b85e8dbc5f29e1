"""The paper's Tables 2 and 3: how well each model predicts scenes, or sites, that it was not trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats

from ...model.difficulty import Estimates, Observation, estimate, prior
from ...model.difficulty.normal import mean_duration_s
from ...model.ma import ma_regression
from ...progress import Progress, silent
from ...stimuli.threads import in_threads
from .basis import Basis
from .correlation import KINDS, fisher_mean, fisher_z, scores, williams_p
from .needs import attempt, given, need, need_count
from .regressors import REGRESSORS, equation_5_coefficients, regressions
from .sample import Flags, Floats, Sample

SPLITS, TEST_SHARE = 100, 0.3
MIN_SCENES = 15  # which leaves five to test on
OURS, OURS_WITH_SPEED = "Joint model", "Joint model, knowing the participant"
MA = "Ma et al. (our reading)"
MEASURES = (*KINDS, "RMSE")


@dataclass(frozen=True)
class Tested:
    """Every model's predictions for one test set, scored."""

    measures: Floats  # models x MEASURES; a constant prediction correlates 0
    between: Floats  # KINDS x models x models
    n: int


def score(predicted_s: Sequence[Floats], actual_s: Floats) -> Tested:
    standard = np.array([scores(np.array([*predicted_s, actual_s]), kind) for kind in KINDS])
    r = standard @ standard.transpose(0, 2, 1) / len(actual_s)
    rmse_s = np.sqrt(((np.array(predicted_s) - actual_s) ** 2).mean(axis=1))
    return Tested(np.column_stack([*r[:, -1, :-1], rmse_s]), r[:, :-1, :-1], len(actual_s))


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    measure: str
    difference: float
    p_value: float
    mean_split_p: float  # the paper's way: Williams's test on each split, averaged; NaN where that does not apply


@dataclass(frozen=True)
class Comparison:
    """The models over all splits, for single trials or for pairs."""

    models: list[str]
    splits: list[Tested]
    independent: bool  # the rows of a test set, as Williams's test takes them to be

    def values(self, model: str, measure: str) -> Floats:
        return np.array([each.measures[self.models.index(model), MEASURES.index(measure)] for each in self.splits])

    def mean(self, model: str, measure: str) -> float:
        values = self.values(model, measure)
        return float(values.mean()) if measure == "RMSE" else fisher_mean(values)

    def interval(self, model: str, measure: str) -> tuple[float, float]:
        values = self._scaled(model, measure)
        ends = values.mean() + _error(values) * stats.t.ppf([0.025, 0.975], len(values) - 1)
        low, high = ends if measure == "RMSE" else np.tanh(ends)
        return float(low), float(high)

    def best(self, measure: str) -> str:
        """Among the models that know only what can be known before a session."""
        rivals = [model for model in self.models if model != OURS_WITH_SPEED]
        return (min if measure == "RMSE" else max)(rivals, key=lambda model: self.mean(model, measure))

    def difference(self, first: str, second: str, measure: str) -> Difference:
        gaps = self._scaled(first, measure) - self._scaled(second, measure)
        p_value = float(2 * stats.t.sf(abs(gaps.mean()) / max(_error(gaps), 1e-12), len(gaps) - 1))
        mean_split_p = np.nan
        if measure in KINDS and self.independent:
            at = KINDS.index(measure), self.models.index(first), self.models.index(second)
            between, n = np.transpose([(each.between[at], each.n) for each in self.splits])
            each_p = williams_p(self.values(first, measure), self.values(second, measure), between, n)
            mean_split_p = float(each_p.mean())
        gap = self.mean(first, measure) - self.mean(second, measure)
        return Difference(first, second, measure, gap, p_value, mean_split_p)

    def differences(self) -> list[Difference]:
        return [self.difference(*two, measure) for measure in MEASURES for two in combinations(self.models, 2)]

    def _scaled(self, model: str, measure: str) -> Floats:
        values = self.values(model, measure)
        return values if measure == "RMSE" else fisher_z(values)


def _error(values: Floats) -> float:
    """Nadeau and Bengio's standard error of a mean over splits, which allows for their sharing data."""
    return float(np.sqrt(values.var(ddof=1) * (1 / len(values) + TEST_SHARE / (1 - TEST_SHARE))))


@dataclass(frozen=True)
class Prediction:
    levels: dict[str, Comparison]  # "trial" and "pair"
    coefficients: dict[str, Floats]  # of equation 5, fitted to everything
    held_out_s: dict[str, Floats]  # by model, each pair's mean prediction over the splits that tested it


def scene_splits(basis: Basis, count: int = SPLITS) -> list[Flags]:
    """For each of `count` different splits, which pairs are tested."""
    scenes = np.unique(basis.sample.scenes[np.isfinite(basis.difficulty_s)])
    need_count(len(scenes), MIN_SCENES, "scenes whose difficulty is known, from three or more participants")
    generator, size = np.random.default_rng(0), int(np.ceil(TEST_SHARE * len(scenes)))
    chosen: dict[tuple[int, ...], None] = {}
    while len(chosen) < count:
        chosen[tuple(sorted(generator.choice(scenes, size, replace=False).tolist()))] = None
    return [np.isin(basis.sample.scenes, tested) for tested in chosen]


def predict_split(basis: Basis, tested: Flags, observations: Sequence[Observation]) -> dict[str, dict[str, Floats]]:
    """By level and model, the predictions for the tested pairs. `observations` are those of the searched trials.

    Under "taught" are the times that the models learnt from, by level.
    """
    trials, known = basis.trials, np.isfinite(basis.difficulty_s)
    train, test = known & ~tested, known & tested
    # A fit to all trials would carry the tested scenes' times into the training targets.
    training = basis.of(basis.sample.where(~tested[basis.sample.pair])) if basis.joint else basis
    held_out, x, features = tested[trials.pair], basis.trial_features, basis.pair_features
    taught_s = {"pair": training.difficulty_s[train], "trial": training.time_s[~tested[training.trials.pair]]}
    of_pairs = regressions(features[train], taught_s["pair"], features[test])
    of_trials = regressions(x[~held_out], taught_s["trial"], x[held_out])

    taught = np.flatnonzero(~tested[basis.sample.searched.pair]).tolist()
    ours = estimate(trials.infos, [observations[at] for at in taught], start=prior())
    of_pairs[OURS] = _ours_for_pairs(ours, training, train, basis)[test]
    if basis.joint:
        mean, variance = ours.fit.from_features(trials.infos)
        pair = trials.pair[held_out]
        of_trials[OURS] = mean_duration_s(mean, np.sqrt(variance + ours.fit.trial_sd**2), trials.timeout_s)[pair]
    else:
        asked = [observations[at] for at in np.flatnonzero(_tested_and_timed(basis.sample.searched, tested)).tolist()]
        for name, own_speed in ((OURS, False), (OURS_WITH_SPEED, True)):
            of_trials[name] = mean_duration_s(*ours.log_times(asked, own_speed=own_speed), trials.timeout_s)
    return {"trial": of_trials, "pair": of_pairs, "taught": taught_s}


def _with_ma(by_model: dict[str, Floats], terms: Floats, taught_s: Floats, new: Floats) -> dict[str, Floats]:
    """After the paper's own models."""
    return {name: by_model[name] for name in REGRESSORS} | {MA: ma_regression(terms, taught_s, new)} | by_model


def _tested_and_timed(searched: Sample, tested: Flags) -> Flags:
    return tested[searched.pair] & np.isfinite(searched.time_s)


def _ours_for_pairs(ours: Estimates, taught: Basis, train: Flags, asked: Basis) -> Floats:
    """The model's median for every pair. A mode is not a median, so a factor fitted to the training pairs scales it."""

    def median_s(basis: Basis) -> Floats:
        log_time = ours.fit.from_features(basis.sample.infos)[0]
        if not basis.joint:
            log_time += ours.fit.position_effects(np.sqrt(np.nan_to_num(basis.pair_features[:, 2], nan=1)))[0]
        return np.exp(np.minimum(log_time, np.log(basis.sample.timeout_s)))

    seen_s = median_s(taught)[train]
    return median_s(asked) * float(seen_s @ taught.difficulty_s[train] / (seen_s @ seen_s))


def compare_models(
    basis: Basis, ma_terms: Callable[[], Floats | None], *, splits: int = SPLITS, progress: Progress = silent
) -> Prediction:
    """`ma_terms` is called only once the other models are done, as it may have to wait for the pictures."""
    tests, known = scene_splits(basis, splits), np.isfinite(basis.difficulty_s)
    need(np.ptp(basis.difficulty_s[known]) > 0, "pairs that differ in difficulty")
    observations = basis.sample.searched.observations()
    coefficients = {
        "trial": equation_5_coefficients(basis.trial_features, basis.time_s),
        "pair": equation_5_coefficients(basis.pair_features[known], basis.difficulty_s[known]),
    }
    models: dict[str, list[str]] = {}
    scored: dict[str, list[Tested]] = {"trial": [], "pair": []}
    sums_s: dict[str, Floats] = {}
    predictions = in_threads(lambda each: predict_split(basis, each, observations), tests, progress, "Comparing models")
    done, ma = list(predictions), ma_terms()
    for predicted, tested in zip(done, tests, strict=True):
        taught_s = predicted.pop("taught")
        if ma is not None:
            for level, pair in (("pair", np.flatnonzero(known)), ("trial", basis.trials.pair)):
                old, new = ma[pair[~tested[pair]]], ma[pair[tested[pair]]]
                predicted[level] = _with_ma(predicted[level], old, taught_s[level], new)
        actual_s = {"trial": basis.time_s[tested[basis.trials.pair]], "pair": basis.difficulty_s[tested & known]}
        for level, by_model in predicted.items():
            models[level] = list(by_model)
            scored[level].append(score(list(by_model.values()), actual_s[level]))
        for model, values_s in predicted["pair"].items():
            sums_s.setdefault(model, np.zeros(len(known)))[tested & known] += values_s
    counts = np.sum(tests, axis=0) * known
    held_out_s = {model: total_s / np.where(counts, counts, np.nan) for model, total_s in sums_s.items()}
    one_a_scene = len(np.unique(basis.sample.scenes[known])) == known.sum()
    levels = {level: Comparison(models[level], scored[level], level == "pair" and one_a_scene) for level in scored}
    return Prediction(levels, coefficients, held_out_s)


@dataclass(frozen=True)
class Transfer:
    trained_on: str
    tested_on: list[str]
    models: list[str]
    tested: Tested


def across_sites(sites: dict[str, Basis], basis: Basis, ma: Floats | None) -> list[Transfer]:
    """Train on each site's difficulties, and test on those of the other sites together."""
    sample = basis.sample

    def transfer(name: str, home: Basis) -> Transfer:
        others = [other for other in sites if other != name]
        away = basis.of(sample.where(np.isin(sample.site, [sample.sites.index(other) for other in others])))
        train, test = np.isfinite(home.difficulty_s), np.isfinite(away.difficulty_s)
        need_count(int(min(train.sum(), test.sum())), MIN_SCENES, "pairs of known difficulty at each site")
        predicted = regressions(home.pair_features[train], home.difficulty_s[train], away.pair_features[test])
        if ma is not None:
            predicted[MA] = ma_regression(ma[train], home.difficulty_s[train], ma[test])
        ours = estimate(sample.infos, home.sample.searched.observations(), start=prior())
        predicted[OURS] = _ours_for_pairs(ours, home, train, away)[test]
        return Transfer(name, others, list(predicted), score(list(predicted.values()), away.difficulty_s[test]))

    attempts = [attempt(transfer, name, home) for name, home in sites.items()]
    return [each for each in attempts if isinstance(each, Transfer)] or [given(attempts[0])]
