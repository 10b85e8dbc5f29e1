import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from scipy.sparse.csgraph import connected_components

from flickerlab.stimuli.cartoon.scenes import SETTINGS, draw_scene
from flickerlab.stimuli.groups import first_of_group
from flickerlab.stimuli.importing import find_pairs
from flickerlab.stimuli.likeness import look_alikes, signature, signatures_of_pair
from flickerlab.stimuli.pictures import read_picture
from tests import studies
from tests.stimuli.samples import altered, render_svg, scene


def groups(pictures):
    return first_of_group(len(pictures), look_alikes([signature(picture) for picture in pictures]))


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
    assert groups([*(scene(seed) for seed in range(300)), scene(7)]) == [*range(300), 7]


def test_drawn_scenes_of_one_setting_are_not():
    drawings = [draw_scene(setting, seed=seed, aspect=1.6, busyness=0) for setting in SETTINGS for seed in "ab"]
    assert groups([render_svg(drawing, width=132) for drawing in drawings]) == list(range(len(drawings)))


def discs(seed):
    image = Image.new("RGB", (320, 240), (225, 225, 225))
    for at, colour in enumerate(np.random.default_rng(seed).integers(0, 200, (24, 3)).tolist()):
        ImageDraw.Draw(image).circle((35 + 50 * (at % 6), 40 + 54 * (at // 6)), 14, tuple(colour))
    return np.array(image)


@pytest.mark.parametrize(("draw", "count"), [(studies.scene, 1000), (discs, 50)])
def test_one_layout_in_other_colours_is_another_scene(draw, count):
    again = [altered(draw(7), (20, 20, 60, 60)), degraded(draw(8))[:, ::-1]]
    assert groups([*map(draw, range(count)), *again]) == [*range(count), 7, 8]


def test_a_grey_scene_is_the_same_whatever_the_colour_of_one_object():
    red, blue = (np.array(Image.fromarray(scene(0)).convert("L").convert("RGB")) for _ in "ab")
    red[30:60, 40:70], blue[30:60, 40:70] = (200, 30, 30), (30, 30, 200)
    assert groups([red, blue, scene(0)]) == [0, 0, 0]


def test_blank_pictures_match_nothing():
    assert groups([np.full((60, 80, 3), level, np.uint8) for level in (0, 128, 128)]) == [0, 1, 2]


def test_a_change_that_is_most_of_the_scene_gives_two_signatures():
    assert len(signatures_of_pair(scene(0), altered(scene(0)))) == 1
    assert len(signatures_of_pair(scene(0), np.hstack([scene(0)[:, :60], scene(1)[:, 60:]]))) == 2


def test_photographs(outside_data):
    originals = [read_picture(pair.original) for pair in find_pairs(outside_data / "photo-pairs").pairs]
    assert groups(originals + [degraded(picture) for picture in originals]) == 2 * list(range(20))


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=15))
def test_groups_are_the_connected_components(links):
    graph = np.zeros((12, 12))
    for link in links:
        graph[link] = 1
    labels = connected_components(graph, directed=False)[1].tolist()
    assert first_of_group(12, links) == [labels.index(label) for label in labels]
