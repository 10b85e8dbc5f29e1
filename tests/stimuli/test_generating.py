from random import Random

import numpy as np
import pytest

from flickerlab.errors import UserError
from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli import generating
from flickerlab.stimuli.generating import generate_pairs, pairs_from_scenes
from flickerlab.stimuli.making.cartoon.scenes import draw_scene
from flickerlab.stimuli.making.objects import SceneObject
from flickerlab.stimuli.making.planning import AREAS, Survey, plan_changes
from flickerlab.stimuli.reading.measuring import measure_pairs
from flickerlab.stimuli.reading.pairs import read_pairs
from flickerlab.stimuli.reading.pictures import write_picture
from tests.stimuli.samples import render_svg

SPACE = load_colour_space()
SIZE = (321, 200)


def measured(folder):
    return measure_pairs(read_pairs(folder / "pairs.csv"), space=SPACE, cache=folder / "cache")


def test_a_set_spans_the_magnitudes_and_draws_no_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(generating, "_BATCH", 6)
    generate_pairs(tmp_path, 12, seed=3, space=SPACE, size=SIZE)
    stimuli, problems = measured(tmp_path)
    assert problems == []
    assert {(each.width, each.height) for each in stimuli} == {SIZE}
    assert len({each.pair.extra["setting"] for each in stimuli}) == 11
    magnitudes = sorted(each.features.change_magnitude for each in stimuli)
    assert magnitudes == pytest.approx(np.geomspace(1.2, 22, 6).repeat(2), rel=0.05)


def test_a_seed_gives_one_set(tmp_path):
    def made(name, seed):
        pairs = generate_pairs(tmp_path / name, 2, seed=seed, space=SPACE, size=SIZE)
        return [file.read_bytes() for pair in pairs for file in pair.files]

    first = made("first", 1)
    assert made("again", 1) == first
    assert not set(made("other", 2)) & set(first)


@pytest.mark.parametrize("seed", range(4))
def test_a_plan_uncouples_factors_that_come_coupled(seed):
    """As in real scenes, large objects are central and may keep to one side, and cluttered scenes have smaller ones."""
    rng = Random(seed)

    def offered(clutter):
        size = min(max(rng.gauss(0.7 - 0.4 * clutter, 0.3), 0), 1)
        eccentricity = min(max(rng.gauss(0.65 - 0.4 * size, 0.2), 0), 1)
        on_left = rng.random() < 0.55 + 0.4 * size
        return SceneObject(frozenset(), b"", AREAS[0] * 60**size, eccentricity, on_left, solid=True, distinct=True)

    clutters = [rng.random() for _ in range(100)]
    changes = plan_changes([Survey(c, [offered(c) for _ in range(15)]) for c in clutters], (1.2, 22), AREAS, rng)
    factors = np.array(
        [
            (change.magnitude, change.objects[0].area_fraction, change.objects[0].eccentricity, clutter)
            for change, clutter in zip(changes, clutters, strict=True)
        ]
    ).T
    logged = np.vstack([np.log(factors[:2]), factors[2:]])
    assert max(np.abs(np.corrcoef(each) - np.eye(4)).max() for each in (factors, logged)) < 0.1
    assert np.histogram(logged[1], 4)[0].min() >= 18
    on_left = [change.objects[0].on_left for change in changes]
    assert abs(sum(on_left) - 50) <= 2
    assert np.abs(np.corrcoef(on_left, logged)[0, 1:]).max() < 0.1


@pytest.fixture
def scenes(tmp_path):
    (folder := tmp_path / "scenes").mkdir()
    farm, reef, park = (draw_scene(name, seed="1", aspect=1.6, busyness=0) for name in ("farm", "reef", "park"))
    (folder / "a.SVG").write_text(farm)
    write_picture(folder / "a.png", render_svg(reef, width=400))
    (folder / "a_changed.svg").write_text(park)
    (folder / "notes.txt").write_text("not a scene")
    return folder


def test_a_folder_gives_a_pair_for_each_scene_even_where_names_collide(tmp_path, scenes):
    pairs_from_scenes(tmp_path / "study", scenes, seed=1, space=SPACE, fit=SIZE)
    stimuli, problems = measured(tmp_path / "study")
    assert problems == []
    assert [each.pair.extra["source"] for each in stimuli] == ["a.SVG", "a.png", "a_changed.svg"]
    assert len(pairs_from_scenes(tmp_path / "part", scenes, count=1, seed=1, space=SPACE, fit=SIZE)) == 1
    with pytest.raises(UserError, match="each gives one pair"):
        pairs_from_scenes(tmp_path / "more", scenes, count=4, seed=1, space=SPACE)
    with pytest.raises(UserError, match="exists already"):
        pairs_from_scenes(tmp_path / "study", scenes, seed=2, space=SPACE)
    assert measured(tmp_path / "study").stimuli == stimuli


def test_a_blank_scene_is_named_and_no_half_set_is_left(tmp_path, scenes):
    write_picture(scenes / "blank.png", np.full((50, 80, 3), 90, np.uint8))
    with pytest.raises(UserError, match=r"No distinct object .* blank"):
        pairs_from_scenes(tmp_path / "study", scenes, seed=1, space=SPACE, fit=SIZE)
    assert not list((tmp_path / "study").rglob("*.*"))
