import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.bench_features import cartoon, jpeg, overlap
from flickerlab.controller.study.creating import create_study
from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.reading.importing import find_pairs, import_pairs
from flickerlab.stimuli.reading.measuring import measure_pair, measure_pairs
from flickerlab.stimuli.reading.pictures import read_mask, read_picture, write_picture
from flickerlab.stimuli.reading.registration import find_alignment
from tests.stimuli.samples import BOX, altered, mask_of, save_pair, scene

SPACE = load_colour_space()
DRAWN = cartoon((320, 240), 0)
margins = st.tuples(*[st.integers(0, 3)] * 4)


def cropped(pixels, margins):
    left, top, right, bottom = margins
    return pixels[top : len(pixels) - bottom, left : pixels.shape[1] - right]


@settings(deadline=None, max_examples=60, derandomize=True)
@given(st.integers(0, 20), margins, margins)
def test_two_crops_are_trimmed_to_what_they_share_with_every_value_kept(seed, one, other):
    original, changed = scene(seed), altered(scene(seed))
    first, second = cropped(original, one), cropped(changed, other)
    alignment = find_alignment(first, second)
    if one == other:
        assert alignment is None
        return
    shared = np.maximum(one, other)
    assert np.array_equal(alignment.of_original(first), cropped(original, shared))
    assert np.array_equal(alignment.of_changed(second), cropped(changed, shared))


@pytest.mark.parametrize("others", [0, 1, 6])
def test_an_object_that_moves_is_the_change(others):
    ground = np.full((120, 160, 3), 200, np.uint8)
    for at in range(others):
        ground[100:108, 10 + 24 * at : 18 + 24 * at] = 30
    original, changed = ground.copy(), ground.copy()
    original[20:80, 30:110] = changed[22:82, 33:113] = scene(0)[30:90, 40:120]
    assert find_alignment(original, changed) is None


def test_noise_and_large_changes_are_no_displacement():
    assert find_alignment(jpeg(DRAWN, 90), jpeg(altered(DRAWN), 30)) is None
    assert find_alignment(DRAWN, altered(DRAWN, (0, 0, 320, 200))) is None
    assert find_alignment(scene(0), scene(1)) is None


def test_init_registers_says_so_and_keeps_the_sources(tmp_path):
    source = tmp_path / "source"
    shifted = save_pair(source, "shifted", scene(0), np.roll(altered(scene(0)), (-2, 1), (0, 1)), mask=mask_of(BOX))
    short = save_pair(source, "short", scene(1), altered(scene(1))[:-1])
    sound = save_pair(source, "sound", scene(2))
    before = {file.name: file.read_bytes() for file in (*shifted.files, *short.files)}
    made = create_study(tmp_path / "study", source=source)
    said = " ".join(made.notes)
    assert "displaced 1 px to the right and 2 px up. It was registered and trimmed to 159×118" in said
    assert "160×120 and 160×119. It was trimmed" in said and "Warning" not in said and "sound" not in said
    stimuli = made.study.stimuli()
    assert [each.region.box for each in stimuli] == [(40, 28, 60, 48), BOX, BOX]
    assert stimuli[2].pair.changed.read_bytes() == sound.changed.read_bytes()
    assert {file.name: file.read_bytes() for file in (tmp_path / "study/stimuli/sources").iterdir()} == before
    assert all((source / name).read_bytes() == content for name, content in before.items())
    assert not list((tmp_path / "study").glob(".preparing*"))
    assert not find_pairs(tmp_path / "study").left_over


@pytest.mark.parametrize(
    ("matrix", "size"), [([[1, 0, 0.5], [0, 1, 1.4]], (320, 240)), ([[322 / 320, 0, 0], [0, 1.005, 0]], (322, 241))]
)
def test_a_fraction_of_a_pixel_or_a_stretch_leaves_no_edges_in_the_region(tmp_path, matrix, size):
    box = (100, 80, 150, 120)
    moved = cv2.warpAffine(altered(DRAWN, box), np.array(matrix, float), size, borderMode=cv2.BORDER_REPLICATE)
    save_pair(tmp_path / "source", "x", DRAWN, moved)
    imported = import_pairs(tmp_path / "source", tmp_path / "study")
    (pair,) = imported.pairs
    region, _ = measure_pair(pair.original, pair.changed, SPACE, pair.mask)
    assert overlap(region, mask_of(box, (region.width, region.height)) > 0) > 0.8
    assert "resampled" in imported.notes[0]


def test_pairs_of_one_original_get_their_own_trims_and_stay_one_scene(tmp_path):
    write_picture(tmp_path / "source/x.png", scene(0))
    write_picture(tmp_path / "source/x_changed1.png", altered(scene(0))[1:])
    write_picture(tmp_path / "source/x_changed2.png", altered(scene(0), (5, 5, 20, 20)))
    write_picture(tmp_path / "source/x_changed1_mask.png", mask_of(BOX)[1:])
    one, other = import_pairs(tmp_path / "source", tmp_path / "study").pairs
    assert [len(read_picture(pair.original)) for pair in (one, other)] == [119, 120] and one.scene == other.scene
    assert np.array_equal(read_mask(one.mask), mask_of(BOX)[1:] > 0)


def test_pairs_put_into_a_study_by_hand_are_named_and_left_as_they_are(tmp_path):
    pair = save_pair(tmp_path, "x", scene(0), np.roll(altered(scene(0)), 2, 0))
    stimuli, (problem,) = measure_pairs([pair], space=SPACE, cache=tmp_path / "cache")
    assert "out of register: the changed picture is displaced 2 px down" in problem.text and not problem.fatal
    assert stimuli[0].height == 120


@pytest.mark.parametrize(
    ("sample", "source", "boxes"),
    [
        ("shifted-pair", "pictures", [(46, 32, 67, 145)]),
        ("shifted-pair-called-noise", "pictures", [(20, 30, 30, 40)]),
        ("size-off-by-one", "pictures", [None] * 3),
        ("own-naming", "pictures", [None] * 3),
        ("animated-gif", "pictures", [None] * 2),
        ("conditions-table", "lists/trials.csv", [None] * 3),
    ],
)
def test_ordinary_files(outside_data, tmp_path, sample, source, boxes):
    made = create_study(tmp_path / "study", source=outside_data / "ordinary-files" / sample / source)
    assert not any(note.startswith("Warning") for note in made.notes)
    for stimulus, box in zip(made.study.stimuli(), boxes, strict=True):
        assert stimulus.region.box == pytest.approx(box, abs=3) if box else stimulus.features.area_fraction < 0.02
