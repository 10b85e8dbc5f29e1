import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from benchmarks.bench_features import cartoon, jpeg, oval, overlap, read, recoloured
from flickerlab.model.change import find_region, separate_changes
from flickerlab.model.colour_space import load_colour_space
from flickerlab.model.region import Region

SPACE = load_colour_space()
SHAPE = (403, 557)
Y, X = np.indices(SHAPE)
OVAL = oval(SHAPE, (300, 170), (45, 30))
MASKS = {
    "oval": OVAL,
    "thin": Y == X // 2,
    "split": OVAL | oval(SHAPE, (20, 380), (6, 6)),
    "background": ~OVAL,
    "everything": Y >= 0,
    "last pixel": (SHAPE[0] - 1 == Y) & (SHAPE[1] - 1 == X),
    "on the block grid": (Y // 32 == 3) & (X // 64 == 2),
    "squares on the block grid": (Y // 16 % 7 == 2) & (X // 16 % 9 == 3) & (Y < 200),
}


def textured():
    grain = gaussian_filter(np.random.default_rng(0).normal(0, 25, (*SHAPE, 1)), (1, 1, 0))
    return (gaussian_filter(cartoon(SHAPE[::-1], 1) * 1.0, (1, 1, 0)) + grain).clip(0, 255).astype(np.uint8)


SCENES = {"drawn": cartoon(SHAPE[::-1], 0), "textured": textured()}
each_scene = pytest.mark.parametrize("scene", SCENES.values(), ids=SCENES)


def assert_every_differing_pixel(original, changed):
    assert np.array_equal(find_region(original, changed, SPACE).mask(), (original != changed).any(axis=2))


@each_scene
@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS)
@pytest.mark.parametrize("magnitude", [1.2, 15])
def test_a_clean_recolouring_is_every_differing_pixel(scene, mask, magnitude):
    assert_every_differing_pixel(scene, recoloured(scene, mask, magnitude, SPACE))


@each_scene
@pytest.mark.parametrize(("mask", "feather_px"), [("oval", 0), ("oval", 4), ("split", 0.6), ("on the block grid", 0)])
def test_a_clean_cloned_patch_keeps_its_faint_edge(scene, mask, feather_px):
    share = gaussian_filter(MASKS[mask] * 1.0, feather_px)[..., None]
    assert_every_differing_pixel(scene, (scene * (1 - share) + np.roll(scene, 21, 1) * share).round().astype(np.uint8))


@pytest.mark.parametrize("mask", ["on the block grid", "squares on the block grid"])
@pytest.mark.parametrize("feather_px", [0, 3])
def test_a_clean_edit_of_fine_grain_on_the_block_grid_is_no_noise(mask, feather_px):
    scene = (SCENES["textured"] + np.random.default_rng(1).normal(0, 6, (*SHAPE, 1))).clip(0, 255).astype(np.uint8)
    share = gaussian_filter(MASKS[mask] * 1.0, feather_px)[..., None]
    for edited in (np.roll(scene, 21, 1), scene[..., ::-1]):
        assert_every_differing_pixel(scene, (scene * (1 - share) + edited * share).round().astype(np.uint8))


GRAINY_PARTS = {"left half": X < 280, "lower half": Y > 190, "most": ~oval(SHAPE, (300, 170), (170, 130))}


@each_scene
@pytest.mark.parametrize("part", GRAINY_PARTS.values(), ids=GRAINY_PARTS)
@pytest.mark.parametrize(("levels", "channels", "everywhere"), [(1.5, 3, True), (4, 1, True), (3, 1, False)])
def test_faint_grain_replaced_in_a_part_of_a_clean_pair_is_the_change(scene, part, levels, channels, everywhere):
    first, second = np.random.default_rng(2).normal(0, levels, (2, *SHAPE, channels))
    part = part[..., None]
    ground = scene if everywhere else np.where(part, scene, 200)
    first *= part | everywhere
    original, changed = (ground + grain for grain in (first, np.where(part, second, first)))
    assert_every_differing_pixel(*(each.round().clip(0, 255).astype(np.uint8) for each in (original, changed)))


@pytest.mark.parametrize("crop", [0, 3])
@each_scene
def test_noise_that_spares_a_plain_ground_is_still_noise(scene, crop):
    original = np.where((X < 340)[..., None], scene, np.uint8(255))
    mask = oval(SHAPE, (150, 170), (45, 30))
    pair = jpeg(original, 92), jpeg(recoloured(original, mask, 12, SPACE), 80)
    assert overlap(find_region(*(each[crop:, crop:] for each in pair), SPACE), mask[crop:, crop:]) > 0.8


def test_timed_pairs_keep_none_of_their_noise(outside_data):
    """Scene 6 has the lightest noise, which spares its smooth walls. Scene 120 has an invisible second patch."""
    for name in ("scene006", "scene120", "scene004"):
        original, changed = (read(outside_data / "timed-pairs" / f"{name}{end}.jpg") for end in ("", "_changed"))
        drawn = read(outside_data / "timed-pairs" / "drawn-masks" / f"{name}.png")[..., 0] > 127
        assert overlap(find_region(original, changed, SPACE), drawn) > 0.5, name


def test_an_invisible_slip_far_from_a_strong_change_is_left_out():
    changed = recoloured(SCENES["textured"], OVAL, 25, SPACE)
    patch = changed[330:380, 30:110]
    patch[:] = (patch + np.random.default_rng(0).choice([-1, 0, 0, 0, 1], (50, 80, 1))).clip(0, 255)
    assert np.array_equal(find_region(SCENES["textured"], changed, SPACE).mask(), OVAL)


def test_under_compression_a_glow_ends_where_it_fades():
    wall = np.full((*SHAPE, 3), 110.0) + gaussian_filter(np.random.default_rng(0).normal(0, 6, (*SHAPE, 1)), (1, 1, 0))
    glow = 130 / (1 + (np.hypot(X - 300, Y - 170) / 12) ** 2)
    region = find_region(*(jpeg((wall + light).astype(np.uint8), 95) for light in (glow[..., None], 0)), SPACE)
    assert region.mask()[glow > 12].all() and not region.mask()[glow < 3].any()


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 10_000))
def test_one_level_in_one_channel_is_found_at_any_size(height, width, place):
    original = np.zeros((height, width, 3), np.uint8)
    changed = original.copy()
    changed.flat[place % changed.size] = 1
    assert_every_differing_pixel(original, changed)


@each_scene
@pytest.mark.parametrize(("mask", "magnitude"), [("oval", 3), ("oval", 20), ("background", 10)])
def test_under_compression_the_region_is_the_change_alone(scene, mask, magnitude):
    changed = recoloured(scene, MASKS[mask], magnitude, SPACE)
    for first, second in ((95, 95), (75, 75), (95, 85), (90, 70), (75, 50)):
        region = find_region(jpeg(scene, first), jpeg(changed, second), SPACE)
        assert overlap(region, MASKS[mask]) > 0.8, (first, second)


@each_scene
@pytest.mark.parametrize(("quality", "least_overlap"), [(95, 0.6), (88, 0.3)])
def test_the_faintest_change_is_found_under_light_compression(scene, quality, least_overlap):
    changed = jpeg(recoloured(scene, OVAL, 1.2, SPACE), quality)
    region = find_region(jpeg(scene, 95), changed, SPACE)
    assert OVAL[region.mask()].mean() > 0.8
    assert overlap(region, OVAL) > least_overlap


@each_scene
@pytest.mark.parametrize("mask", ["split", "thin"])
def test_no_part_is_lost_under_compression(scene, mask):
    wanted = gaussian_filter(MASKS[mask] * 1.0, 1) > 0.1
    region = find_region(jpeg(scene, 95), jpeg(recoloured(scene, wanted, 15, SPACE), 85), SPACE)
    assert max(region.distance_px(x, y) for y, x in np.argwhere(wanted)[::40]) < 4
    assert overlap(region, wanted) > 0.6


@each_scene
def test_noise_alone_is_no_change(scene):
    grainy = (scene + np.random.default_rng(0).normal(0, 3, scene.shape)).round().clip(0, 255).astype(np.uint8)
    saved = jpeg(scene, 90)
    pairs = [(scene, scene), (scene, grainy), (scene, saved), (saved, jpeg(scene, 60)), (saved, jpeg(saved, 90))]
    assert [find_region(*pair, SPACE) for pair in pairs] == [None] * len(pairs)


def test_pictures_of_unequal_size_are_refused():
    with pytest.raises(ValueError, match="one size"):
        find_region(SCENES["drawn"], SCENES["drawn"][:1], SPACE)


def test_parts_close_together_are_one_change():
    assert separate_changes(Region.from_mask(OVAL & (abs(X - 300) > 10))) == 1
    assert separate_changes(Region.from_mask(MASKS["split"])) == 2


def test_noisy_pairs_match_their_published_position_and_area(outside_data):
    folder = outside_data / "noisy-pairs"
    pairs = list(csv.DictReader((folder / "pairs.csv").read_text().splitlines()))
    assert pairs
    for pair in pairs:
        region = find_region(read(folder / pair["original"]), read(folder / pair["changed"]), SPACE)
        assert math.dist(region.centre, (int(pair["x"]), int(pair["y"]))) < 10, pair
        assert 0.65 < region.area_px / int(pair["area_px"]) < 1.2, pair


def test_photo_pairs_lose_their_noise_and_keep_their_strong_differences(outside_data):
    paths = list((outside_data / "photo-pairs").glob("*_changed.jpg"))
    assert paths
    for path in paths:
        original, changed = read(str(path).replace("_changed", "")), read(path)
        region = find_region(original, changed, SPACE)
        levels = np.abs(original.astype(int) - changed).max(axis=2)
        assert region.area_px < 0.9 * np.count_nonzero(levels), path
        assert region.mask()[levels > 0.6 * levels.max()].mean() > 0.95, path
        assert separate_changes(region) == 1, path
