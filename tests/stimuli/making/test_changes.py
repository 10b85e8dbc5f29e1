import colorsys

import numpy as np
import pytest

from flickerlab.errors import UserError
from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.making.changes import HUES, recoloured, removed
from tests.stimuli.samples import mask_of

SPACE = load_colour_space()
SIZE = (90, 70)


def with_object(background, box):
    hole = mask_of(box, SIZE) > 0
    return np.where(hole[..., None], np.uint8([250, 0, 200]), background), hole


@pytest.mark.parametrize("box", [(35, 25, 51, 43), (0, 25, 14, 43), (78, 58, 90, 70)])
def test_a_fill_carries_on_an_edge_and_stripes_and_changes_nothing_else(box):
    rows, columns = np.indices(SIZE[::-1])
    background = np.where(rows < 34, 190, 50 + 60 * (columns % 8 < 4)).astype(np.uint8)[..., None].repeat(3, 2)
    pixels, hole = with_object(background, box)
    made = removed(pixels, hole, 0)
    assert (made.pixels == pixels)[~hole].all()
    assert np.abs(made.pixels.astype(int) - background)[hole].mean() < 8
    assert not made.fill_may_show and not made.warnings


def test_a_fill_that_had_to_be_made_up_is_flagged():
    tiles = np.random.default_rng(0).integers(0, 256, (7, 9, 3), np.uint8).repeat(10, 0).repeat(10, 1)
    made = removed(*with_object(tiles, (30, 20, 60, 50)), 0)
    assert made.fill_may_show and "may show" in made.warnings[0]


def test_a_removal_that_cannot_be_is_refused():
    plain = np.full((*SIZE[::-1], 3), 90, np.uint8)
    with pytest.raises(UserError, match="at most 25%"):
        removed(*with_object(plain, (0, 0, 60, 60)), 0)
    with pytest.raises(UserError, match="changes nothing"):
        removed(plain, mask_of((5, 5, 9, 9), SIZE) > 0, 0)
    with pytest.raises(UserError, match="Too little"):
        removed(plain[:6, :6], mask_of((2, 2, 4, 4), (6, 6)) > 0, 0)


@pytest.mark.parametrize("colour", [(180, 60, 50), (70, 110, 190), (130, 130, 130), (60, 140, 70)])
@pytest.mark.parametrize("hue_deg", HUES.values())
def test_an_object_takes_the_chosen_hue(colour, hue_deg):
    pixels, coverage = np.full((4, 4, 3), colour, np.uint8), np.full((4, 4), 255, np.uint8)
    made = recoloured(pixels, coverage, None, hue_deg, SPACE, 0)
    reached_deg = 360 * colorsys.rgb_to_hsv(*made.pixels[0, 0] / 255)[0]
    assert abs((reached_deg - hue_deg + 180) % 360 - 180) < 20


def test_a_given_magnitude_holds_and_falling_short_of_the_hue_is_said():
    pixels, coverage = np.full((4, 4, 3), (180, 60, 50), np.uint8), np.full((4, 4), 255, np.uint8)
    made = recoloured(pixels, coverage, 5, HUES["blue"], SPACE, 0)
    before, after = SPACE.from_srgb(pixels[0, 0]), SPACE.from_srgb(made.pixels[0, 0])
    assert np.linalg.norm(after - before) == pytest.approx(5, rel=0.05)
    assert made.pixels[0, 0, 2] > 50 and "only towards" in made.warnings[0]
