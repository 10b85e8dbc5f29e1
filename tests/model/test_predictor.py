from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.difficulty import Observation, PairInfo, estimate, prior, refit
from flickerlab.model.features import compute_features
from flickerlab.model.ma import ma_regression, ma_terms
from flickerlab.model.predictor.measures import LAYERS, Appearance, measure_appearance
from flickerlab.model.predictor.reasons import novelties, reasons
from flickerlab.model.predictor.shipped import Predictor, shipped_file
from flickerlab.model.predictor.training import TimedPair, train
from flickerlab.model.region import Region
from flickerlab.model.vision import Network, find_weights
from tests.model.made_up_trials import made_up, pair
from tests.studies import scene

PLACE = np.s_[50:70, 60:84]


def remembering(network):
    """Versions of a pair show the network the same few pictures."""
    known = {}

    def tokens(pixels):
        if (key := (pixels.shape, pixels.tobytes())) not in known:
            known[key] = network(pixels)
        return known[key]

    return tokens


@pytest.fixture(scope="module", params=["measures", "vision"])
def shipped(request):
    """The predictor, and its view of a pair."""
    predictor = Predictor.read(shipped_file(request.param))
    network = predictor.readout and remembering(Network(find_weights(request.getfixturevalue("weights")), LAYERS))

    def info(original, changed):
        region = Region.from_mask((original != changed).any(axis=2))
        measures = predictor.measures(measure_appearance(original, changed, region, network))
        return PairInfo("", compute_features(original, changed, region, load_colour_space()), measures=measures)

    return predictor, info


def removal():
    """A grainy picture with an object, and without it."""
    generator = np.random.default_rng(0)
    smooth = np.array(Image.fromarray(scene(0, 8, 6)).resize((168, 126), Image.Resampling.BICUBIC))
    empty = (smooth.clip(60, 180) + generator.integers(0, 4, smooth.shape)).astype(np.uint8)
    full = empty.copy()
    full[PLACE] = generator.integers(0, 40, (5, 6, 3)).repeat(4, 0).repeat(4, 1)
    return full, empty


def test_a_stronger_version_of_a_change_is_predicted_easier(shipped):
    predictor, info = shipped
    full, empty = removal()
    recoloured = full.copy()
    recoloured[*PLACE, 0] += 60
    for strongest in (empty, recoloured):
        versions = [np.rint(full + share * (strongest - full.astype(float))) for share in (0.1, 0.4, 1)]
        log_times = predictor.fit.from_features([info(full, each.astype(np.uint8)) for each in versions])[0]
        assert (np.diff(log_times) < 0).all()
    slopes = dict(zip([*predictor.fit.term_names, *predictor.fit.extras], predictor.fit.coefficients, strict=True))
    assert max(slopes["change_magnitude"], slopes["salience_imbalance"], slopes["area"], -slopes["faintness"]) < 0


def test_a_removal_that_uncovers_a_busier_background_keeps_its_measures_as_it_fades(shipped):
    _, info = shipped
    full, busier = removal()
    full[PLACE] = busier[PLACE] + np.array([25, -25], np.int8)[np.arange(20) // 4 % 2, None, None]
    busier[PLACE] = busier[PLACE] + np.array([35, -35], np.int8)[np.arange(24) // 4 % 2, None]
    half, whole = (info(full, each).measures for each in (full // 2 + busier // 2 + (full & busier & 1), busier))
    assert whole["distinctness"] == pytest.approx(half["distinctness"], abs=0.02)


def test_neither_the_order_of_the_pictures_nor_a_mirror_matters(shipped):
    _, info = shipped
    full, empty = removal()
    measures = info(full, empty).measures
    assert info(empty, full).measures == measures
    assert info(full[:, ::-1].copy(), empty[:, ::-1].copy()).measures == pytest.approx(measures, abs=0.02)


def test_kinds_of_pair_that_the_fit_never_met_get_wider_intervals(shipped):
    predictor, info = shipped
    drawn = scene(1)
    drawn[PLACE] = 20, 40, 230
    recoloured = drawn.copy()
    recoloured[PLACE] = 60, 20, 230
    cartoon, fit = info(drawn, recoloured), predictor.fit
    assert novelties(fit, cartoon) == ["a drawing", "a colour change"]
    assert {"a drawing", "a colour change"}.isdisjoint(novelties(fit, info(*removal())))
    known, new = fit.predict([replace(cartoon, measures=cartoon.measures | {"unfamiliar": 0}), cartoon])
    assert new.predicted_s == pytest.approx(known.predicted_s) and new.median_high_s > 1.2 * known.median_high_s
    assert predictor.fit_at(800, 80) == fit
    assert predictor.fit_at(240, 80).predict([cartoon])[0].median_high_s > 1.2 * new.median_high_s


@pytest.mark.parametrize(("shape", "place"), [((1, 1), np.s_[:]), ((30, 40), np.s_[:]), ((3, 2000), np.s_[0, 7])])
def test_odd_pairs_are_measured(shipped, shape, place):
    original = np.zeros((*shape, 3), np.uint8)
    changed = original.copy()
    changed[place] = 200
    assert np.isfinite(list(shipped[1](original, changed).measures.values())).all()
    assert np.isfinite(list(ma_terms(original, changed, Region.from_mask(changed[..., 0])).values())).all()


def error_and_coverage(signal, seed):
    generator = np.random.default_rng(seed)
    hidden = generator.standard_normal((400, 8))
    embeddings = (3 + hidden @ generator.standard_normal((8, 60)) / 3).reshape(-1, 3, 20)
    truth = 2.5 + signal * hidden[:, 0] + generator.normal(0, 0.3, 400)
    names = "local_clutter", "distinctness", "lowness", "oddness"
    pairs = [
        TimedPair(
            pair("").features,
            Appearance(dict(zip(names, generator.standard_normal(4), strict=True)) | {"drawing": 0}, embedding),
            generator.normal(log_time, 0.4, 2),
        )
        for embedding, log_time in zip(embeddings, truth, strict=True)
    ]
    predictor = train(pairs[:100], vision=True)
    infos = [PairInfo("", each.features, measures=predictor.measures(each.appearance)) for each in pairs[100:]]
    mean, variance = predictor.fit.from_features(infos)
    errors = mean - truth[100:]
    return errors.std(), np.mean(np.abs(errors) < 1.645 * np.sqrt(variance - predictor.fit.level_sd**2))


@pytest.mark.parametrize("signal", [0, 0.4])
def test_training_finds_what_is_there_and_knows_its_error(signal):
    error, coverage = np.mean([error_and_coverage(signal, seed) for seed in range(8)], axis=0)
    assert error < 0.36 and 0.85 < coverage < 0.95


@pytest.mark.parametrize("alike", [True, False])
def test_trials_teach_about_unseen_pairs_only_as_far_as_lookalikes_are_alike(alike):
    generator = np.random.default_rng(2)
    kind, kinds = np.arange(60) % 6, generator.standard_normal((6, 50))
    truth = 2.5 + np.linspace(-0.7, 0.7, 6)[kind if alike else generator.permutation(kind)]
    pairs = [replace(pair(str(at)), embedding=kinds[kind[at]] + generator.normal(0, 0.5, 50)) for at in range(60)]
    trials = [
        Observation(str(person), str(at), 1, None, float(np.exp(generator.normal(truth[at], 0.56))), True)
        for person in range(4)
        for at in range(42)
    ]
    fit = refit(pairs, trials, start=prior())
    with_them, without = (np.std(each(pairs[42:])[0] - truth[42:]) for each in (fit.pair_log_times, fit.from_features))
    assert with_them < (0.6 if alike else 1.1) * without
    assert not alike or reasons(fit, pairs)[-1] == "harder: like pairs that were found slowly"
    assert not estimate(pairs, trials).fit.lookalikes


def test_a_study_refines_the_shipped_fit_and_findings_ignore_its_measures():
    start = Predictor.read(shipped_file("measures")).fit
    pairs, trials, difficulty, _ = made_up(slope=0)
    pairs = [
        replace(each, measures={"lowness": 0.5 + (d - 2.9) / 3}) for each, d in zip(pairs, difficulty, strict=True)
    ]
    fit = refit(pairs, trials, start=start)
    at = len(fit.term_names) + list(fit.extras).index("lowness")
    assert start.coefficients[at] < 0 < fit.coefficients[at]
    assert "prior" not in start.label and fit.label == f"{start.label}, refined by 1,200 trials of 30 participants"
    assert "lowness" not in estimate(pairs, trials).effects


def test_reasons_name_the_largest_causes():
    fit = Predictor.read(shipped_file("measures")).fit
    centre = fit.extras["local_clutter"][0]
    pairs = [replace(pair("", 16 * 2**by), measures={"local_clutter": centre - by}) for by in (-1.4, 0, 1.4)]
    easy = "easier: plain surroundings, strong change"
    assert reasons(fit, pairs) == ["harder: busy surroundings, weak change", "about average", easy]


def test_our_reading_of_ma_grows_with_the_change_and_recovers_its_weights():
    full, empty = removal()
    region = Region.from_mask((full != empty).any(axis=2))
    half, whole = (ma_terms(full, each, region) for each in (full // 2 + empty // 2, empty))
    assert all(0 < half[name] < whole[name] for name in whole)
    terms = np.random.default_rng(0).uniform(0, 2, (40, 3))
    time_s = 50 * np.exp(-terms @ [0.8, 0, 0.3])
    assert ma_regression(terms[:30], time_s[:30], terms[30:]) == pytest.approx(time_s[30:], rel=0.01)
