import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from scipy.sparse.csgraph import connected_components

from benchmarks.scene_copies import ARRAYS, array, cartoons, copy_of
from flickerlab.stimuli.making.cartoon.scenes import SETTINGS, draw_scene
from flickerlab.stimuli.reading.groups import first_of_group
from flickerlab.stimuli.reading.importing import find_pairs
from flickerlab.stimuli.reading.pictures import read_picture
from tests import studies
from tests.stimuli.samples import altered, groups, render_svg, scene


def degraded(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).reduce(2).save(file, "JPEG", quality=30)
    return np.array(Image.open(file))


def test_copies_of_a_scene_are_joined():
    first = scene(0, (320, 240))
    sepia = np.array(ImageOps.colorize(Image.fromarray(first).convert("L"), "#210", "#fec"))
    copies = [sepia, degraded(first), first[:, ::-1], first // 2, first[2:, 3:], altered(first, (0, 0, 100, 100))]
    assert groups([first, scene(1, (320, 240)), *copies]) == [0, 1, 0, 0, 0, 0, 0, 0]


def test_scenes_that_share_a_sky_and_ground_are_not():
    assert groups([*(scene(seed) for seed in range(200)), scene(7)]) == [*range(200), 7]


def test_drawn_scenes_of_one_setting_are_not():
    drawings = [draw_scene(setting, seed=seed, aspect=1.6, busyness=0) for setting in SETTINGS for seed in "ab"]
    assert groups([render_svg(drawing, width=132) for drawing in drawings]) == list(range(len(drawings)))


def discs(seed):
    image = Image.new("RGB", (320, 240), (225, 225, 225))
    for at, colour in enumerate(np.random.default_rng(seed).integers(0, 200, (24, 3)).tolist()):
        ImageDraw.Draw(image).circle((35 + 50 * (at % 6), 40 + 54 * (at // 6)), 14, tuple(colour))
    return np.array(image)


@pytest.mark.parametrize(("draw", "count"), [(studies.scene, 300), (discs, 50)])
def test_one_layout_in_other_colours_is_another_scene(draw, count):
    again = [altered(draw(7), (20, 20, 60, 60)), degraded(draw(8))[:, ::-1]]
    assert groups([*map(draw, range(count)), *again]) == [*range(count), 7, 8]


def test_a_grey_scene_is_the_same_whatever_the_colour_of_one_object():
    red, blue = (np.array(Image.fromarray(scene(0)).convert("L").convert("RGB")) for _ in "ab")
    red[30:60, 40:70], blue[30:60, 40:70] = (200, 30, 30), (30, 30, 200)
    assert groups([red, blue, scene(0)]) == [0, 0, 0]


def test_blank_pictures_match_nothing():
    assert groups([np.full((60, 80, 3), level, np.uint8) for level in (0, 128, 128)]) == [0, 1, 2]


def test_a_pair_whose_change_is_most_of_the_scene_is_known_by_either_picture():
    assert groups([scene(0), scene(1), scene(2)], changed=[scene(2), scene(1), scene(2)]) == [0, 1, 0]


def test_cropped_copies_that_are_altered_in_every_other_way_are_joined():
    drawn = list(cartoons(11, "test"))
    for crop in (0.05, 0.25):
        random = np.random.default_rng(0)
        assert groups([*drawn, *(copy_of(each, (crop, crop), random) for each in drawn)]) == 2 * list(range(11)), crop


def test_photographs_with_equalised_histograms_are_joined(outside_data):
    greys = [Image.open(file).convert("L") for file in sorted(outside_data.glob("gaze/osie/images/*.jpg"))[:30]]
    pictures = [each.convert("RGB") for each in (*greys, *map(ImageOps.equalize, greys))]
    assert groups(pictures) == 2 * list(range(30))


def test_crops_from_opposite_corners_are_joined_but_halves_that_share_nothing_are_not():
    whole = np.array(next(cartoons(1, "corners")))
    assert groups([whole[:220, :350], whole[60:, 98:]]) == [0, 0]
    assert groups([whole[:, :224], whole[:, 224:]]) == [0, 1]


def test_a_copy_of_quite_another_shape_is_joined():
    assert groups([scene(0), Image.fromarray(scene(0)).resize((90, 200))]) == [0, 0]


def test_many_near_copies_do_not_hide_a_crop():
    whole = scene(0, (320, 240))
    assert set(groups([each - step for each in (whole | 31, whole[30:, 60:] | 31) for step in range(15)])) == {0}


@pytest.mark.parametrize("kind", ARRAYS)
def test_arrays_on_one_layout_stay_apart_but_a_trimmed_copy_is_joined(kind):
    random = np.random.default_rng(0)
    arrays = [np.array(array(kind, random)) for _ in range(20)]
    assert groups([*arrays, degraded(arrays[3][8:, :-16])]) == [*range(20), 3]


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (8000, 1), (3, 8000)])
def test_pictures_of_any_shape_can_be_compared(size):
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    assert groups([noise, scene(0), scene(0)]) == [0, 1, 1]


def test_photographs(outside_data):
    originals = [read_picture(pair.original) for pair in find_pairs(outside_data / "photo-pairs").pairs]
    assert groups(originals + [degraded(each[100:, :-150]) for each in originals]) == 2 * list(range(20))


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=15))
def test_groups_are_the_connected_components(links):
    graph = np.zeros((12, 12))
    for link in links:
        graph[link] = 1
    labels = connected_components(graph, directed=False)[1].tolist()
    assert first_of_group(12, links) == [labels.index(label) for label in labels]
