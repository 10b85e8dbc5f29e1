import pickle

import colour
import numpy as np
import pytest
from scipy.io import savemat

from benchmarks.bench_colour import step_stress
from benchmarks.bench_features import plain_colours
from flickerlab.errors import UserError
from flickerlab.model.colour_space import SRGB, Primaries, cell_areas, load_colour_space
from flickerlab.model.derive_colour_table import derive, hue_loci, hue_scatter_deg, small_steps

SPACE = load_colour_space()
LEVELS = np.stack(np.meshgrid(*[np.array([0, 1, 9, *range(15, 256, 15)], np.uint8)] * 3), axis=-1).reshape(1, -1, 3)


@pytest.fixture(scope="module")
def authors(outside_data):
    return load_colour_space(outside_data / "colour" / "LAB2000HL.mat")


def unseen_steps():
    """One-unit steps, five-unit steps and steps among dull colours, none of which the derivation saw."""
    one, other = small_steps(3000, seed=1)
    dull = one * [1, 0.2, 0.2]
    return (one, other), (one, one + 5 * (other - one)), (dull, dull + other - one)


def test_conversion_agrees_with_colour_science():
    assert np.abs(SPACE.from_srgb(LEVELS) - plain_colours(LEVELS, SPACE)).max() < 1e-9


def test_the_built_in_table_is_named_as_derived_and_inverts():
    assert "derived" in SPACE.label
    assert cell_areas(SPACE.chroma).min() > 0
    assert np.abs(SPACE.to_srgb(SPACE.from_srgb(LEVELS)) - LEVELS).max() < 1e-6
    lab = np.random.default_rng(0).uniform([0, -125, -125], [100, 125, 125], (5000, 3))
    assert np.abs(SPACE.to_lab(SPACE.from_lab(lab)) - lab).max() < 1e-6


def test_whatever_comes_back_inside_the_gamut_is_the_colour_asked_for():
    wanted = np.random.default_rng(1).uniform([-10, -90, -90], [90, 90, 90], (20_000, 3))
    levels = SPACE.to_srgb(wanted)
    inside = ((levels >= 0) & (levels <= 255)).all(axis=1)
    assert np.isfinite(levels).all()
    assert 0.02 < inside.mean() < 0.2
    assert np.abs(SPACE.from_lab(SPACE.to_lab(wanted[inside])) - wanted[inside]).max() < 1e-5


def test_greys_are_neutral_and_lightness_steps_are_ciede2000s():
    assert np.abs(SPACE.from_srgb(np.arange(256).repeat(3).reshape(-1, 3))[:, 1:]).max() < 1e-11
    greys = np.arange(101)[:, None] * [1.0, 0, 0]
    assert np.diff(SPACE.from_lab(greys)[:, 0]) == pytest.approx(colour.delta_E(greys[:-1], greys[1:]), rel=1e-3)


def test_small_steps_follow_ciede2000():
    assert all(step_stress(SPACE, *steps) < 12 for steps in unseen_steps())


@pytest.mark.parametrize("levels", [[0.5, 0.5, 0.5], [0, 0, 256], [-1, 0, 0], [1, 2, 3, 4]])
def test_what_is_not_8_bit_rgb_is_refused(levels):
    with pytest.raises(ValueError, match=r"whole numbers|three channels"):
        SPACE.from_srgb(levels)


def test_a_measured_monitor_changes_the_values_and_the_key():
    curves = np.tile((np.arange(256) / 255) ** 2.6, (3, 1))
    measured = SPACE.with_primaries(Primaries(curves, 80 * SRGB.matrix, black=(0.1, 0.1, 0.1)))
    assert measured.from_srgb([128] * 3)[0] < SPACE.from_srgb([128] * 3)[0] - 3
    assert np.abs(measured.to_srgb(measured.from_srgb(LEVELS)) - LEVELS).max() < 0.01
    assert measured.key != SPACE.key == pickle.loads(pickle.dumps(SPACE)).key


def test_a_wrong_table_is_named(tmp_path):
    (tmp_path / "text.mat").write_text("not a table")
    (tmp_path / "empty.mat").touch()
    savemat(tmp_path / "other.mat", {"x": 1})
    savemat(tmp_path / "words.mat", {"L": "light", "RegularGrid": "grid"})
    savemat(tmp_path / "small.mat", {"L": [0, 1], "RegularGrid": np.ones((3, 3, 2))})
    savemat(tmp_path / "flat.mat", {"L": [0, 1], "RegularGrid": np.ones((257, 257, 2))})
    for path in [*tmp_path.iterdir(), tmp_path / "missing.mat", tmp_path]:
        with pytest.raises(UserError, match=f"{path.name}.*LAB2000HL.mat"):
            load_colour_space(path)


def test_the_authors_table_gives_the_reference_triples(authors, outside_data):
    triples = np.loadtxt(outside_data / "colour" / "reference_triples.csv", delimiter=",", skiprows=1)
    assert np.abs(authors.from_srgb(triples[:, :3].astype(np.uint8)) - triples[:, 6:]).max() < 0.03
    assert np.abs(authors.to_srgb(triples[:, 6:]) - triples[:, :3]).max() < 0.5
    assert "LAB2000HL.mat" in authors.label
    assert authors.key != SPACE.key


def test_the_built_in_table_is_no_less_uniform_than_the_authors(authors):
    assert all(step_stress(SPACE, *steps) <= step_stress(authors, *steps) for steps in unseen_steps())


def test_the_script_derives_the_table_that_ships(outside_data):
    loci = hue_loci(outside_data / "colour" / "hung_berns.json")
    assert np.abs(derive(loci).from_srgb(LEVELS) - SPACE.from_srgb(LEVELS)).max() < 0.01
    assert hue_scatter_deg(SPACE, loci) <= 1
