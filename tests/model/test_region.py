import pickle
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import distance_transform_edt

from flickerlab.errors import UserError
from flickerlab.model.region import Region

masks = arrays(bool, st.tuples(st.integers(1, 20), st.integers(1, 20))).filter(np.any)


def bar():
    mask = np.zeros((30, 50), bool)
    mask[10:12, 20:45] = True
    return Region.from_mask(mask)


def test_geometry_is_x_then_y():
    region = bar()
    assert (region.width, region.height, region.area_px) == (50, 30, 50)
    assert region.box == (20, 10, 45, 12)
    assert region.centre == (32, 10.5)
    assert region.distance_px(44.4, 11.4) == 0
    assert region.distance_px(47, 15) == 5


def test_an_empty_mask_is_no_region():
    with pytest.raises(ValueError, match="at least one pixel"):
        Region.from_mask(np.zeros((4, 4), bool))


@given(masks)
def test_a_region_survives_storage(mask):
    region = Region.from_mask(mask)
    for copy in (Region.from_bytes(region.to_bytes()), pickle.loads(pickle.dumps(region))):
        assert copy == region
        assert np.array_equal(copy.mask(), mask)


@given(masks, st.integers(-30, 50), st.integers(-30, 50))
def test_distance_is_to_the_nearest_changed_pixel(mask, x, y):
    rows, columns = mask.nonzero()
    assert Region.from_mask(mask).distance_px(x, y) == pytest.approx(np.hypot(columns - x, rows - y).min())


@given(masks)
def test_the_outline_rings_every_part_and_covers_none(mask):
    rgba, x, y = Region.from_mask(mask).outline()
    margin = 20
    distance = distance_transform_edt(~np.pad(mask, margin))
    drawn = np.zeros((*distance.shape, 4), np.uint8)
    drawn[margin + y :, margin + x :][: rgba.shape[0], : rgba.shape[1]] = rgba
    assert not drawn[(distance <= 5) | (distance >= 15), 3].any()
    assert (drawn[(distance >= 9) & (distance <= 11)][:, [0, 3]] == 255).all()
    assert (drawn[distance == 13] == [0, 0, 0, 255]).all()


def test_format_1_stays_readable():
    stored = b"FLRG" + struct.pack("<H6I", 1, 9, 5, 2, 1, 3, 1) + bytes.fromhex("789c5b000000a100a1")
    assert np.argwhere(Region.from_bytes(stored).mask()).tolist() == [[1, 2], [1, 4]]


def test_a_newer_format_is_refused():
    with pytest.raises(UserError, match="newer flickerlab"):
        Region.from_bytes(b"FLRG\x02" + bar().to_bytes()[5:])
    with pytest.raises(UserError, match="newer flickerlab"):
        Region.from_bytes(b"FLRG\x02\x00 a shorter header")


def test_every_truncation_is_refused():
    stored = bar().to_bytes()
    for length in range(len(stored)):
        with pytest.raises(UserError, match="damaged"):
            Region.from_bytes(stored[:length])


def test_scoring_and_converting_import_nothing_heavy():
    script = """
import sys, numpy as np
from flickerlab.model import change, colour_space, features, region
found = region.Region.from_mask(np.eye(5))
found.outline(), found.distance_px(9, 0)
space = colour_space.load_colour_space()
space.to_srgb(space.from_srgb([1, 2, 3]))
assert not {"scipy", "colour"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True)
