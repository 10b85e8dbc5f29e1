from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flickerlab.model.clutter import edge_density
from flickerlab.stimuli.making.cartoon.scenes import SETTINGS, draw_scene
from tests.stimuli.samples import groups, render_svg


def drawn(setting, seed="1", busyness=0.5):
    return render_svg(draw_scene(setting, seed=seed, aspect=1.6, busyness=busyness), width=320, height=200)


@given(st.sampled_from(list(SETTINGS)), st.integers(), st.floats(0.25, 4), st.floats(0, 1))
def test_any_scene_is_shapes_alone_with_no_text(setting, seed, aspect, busyness):
    root = ElementTree.fromstring(draw_scene(setting, seed=str(seed), aspect=aspect, busyness=busyness))
    tags = {element.tag.rpartition("}")[2] for element in root.iter()}
    assert tags <= {"svg", "g", "path", "clipPath", "linearGradient", "stop"}
    assert len(root) >= 8


def test_a_seed_gives_one_drawing():
    first, again, other = (draw_scene("farm", seed=seed, aspect=1.6, busyness=0.5) for seed in "aab")
    assert first == again != other


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_backdrop_leaves_no_paper_showing(setting):
    svg = draw_scene(setting, seed="1", aspect=1.6, busyness=0).replace(
        "<g>", '<rect width="100%" height="100%" fill="#f0f"/><g>', 1
    )
    assert not (render_svg(svg, width=160, height=100) == (255, 0, 255)).all(axis=2).any()


def test_busier_scenes_are_more_cluttered():
    sparse, busy = ([edge_density(drawn(name, busyness=level)) for name in ("park", "reef")] for level in (0, 1))
    assert (np.array(busy) > 1.3 * np.array(sparse)).all()


def test_scenes_of_one_setting_are_not_taken_for_each_other():
    assert groups([drawn("kitchen", str(seed)) for seed in range(6)]) == list(range(6))
