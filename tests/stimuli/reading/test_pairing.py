from pathlib import PurePosixPath

import pytest

from flickerlab.stimuli.reading.pairing import match_files


def matched(*files):
    matches, left_over = match_files(map(PurePosixPath, files))
    return [tuple(str(part) for part in match if part is not None) for match in matches], list(map(str, left_over))


@pytest.mark.parametrize(
    ("name", "original", "changed"),
    [
        ("Beach", "Beach.jpg", "Beach_changed.jpg"),
        ("beach", "Beach.JPG", "beach-CHANGED.png"),
        ("Beach", "Beach.jpg", "Beach (changed).jpg"),
        ("Beach", "BeachOriginal.jpg", "BeachModified.jpg"),
        ("Beach", "before_Beach.jpg", "after_Beach.jpg"),
        ("After_Rain", "After_Rain.jpg", "After_Rain_changed.jpg"),
        ("Gas_mask", "Gas_mask.jpg", "Gas_mask_changed.jpg"),
        ("Gjøvik", "Gjøvik_a.png", "Gjøvik_b.png"),
        ("007", "007a.png", "007b.png"),
        ("img3", "img3A.png", "img3B.png"),
        ("x_2", "x_2_1.png", "x_2_2.png"),
        ("St. Ives", "St. Ives.1.png", "St. Ives.2.png"),
        ("024_R_towels", "024_R_present_towels.jpg", "024_R_absent_towels.jpg"),
        ("089_poster", "089_in_poster.jpg", "089_neither_poster.jpg"),
        ("x", "original/x.png", "changed/x.png"),
        ("x", "originals/x.png", "changed/x_changed.png"),
        ("x", "x.png", "changed/x.png"),
        ("x", "A/x.png", "B/x.png"),
        ("x", "x/before.png", "x/after.png"),
        ("x", "left/x.png", "right/x.png"),
    ],
)
def test_usual_habits(name, original, changed):
    assert matched(changed, original) == ([(name, original, changed)], [])


def test_a_name_that_begins_another_is_not_its_partner():
    pairs, left_over = matched("Beach.jpg", "BeachWithBoat.jpg", "BeachWithBoat_changed.jpg", "Barns_changed.jpg")
    assert pairs == [("BeachWithBoat", "BeachWithBoat.jpg", "BeachWithBoat_changed.jpg")]
    assert left_over == ["Barns_changed.jpg", "Beach.jpg"]


def test_numbered_scenes_are_not_paired_with_each_other():
    assert matched("s1.png", "s2.png", "s3.png")[0] == []
    pairs, _ = matched(*(f"s_{number}{end}.png" for number in (10, 2, 1) for end in ("", "_changed")))
    assert [pair[0] for pair in pairs] == ["s_1", "s_2", "s_10"]
    assert matched("s1.png", "s2.png", "s5.png", "s5_changed.png")[1] == ["s1.png", "s2.png"]


@pytest.mark.parametrize("folders", [("original", "changed"), ("left", "right"), ("1", "2")])
def test_numbered_scenes_in_two_folders(folders):
    pairs, _ = matched(*(f"{folder}/s{number}.png" for folder in folders for number in (1, 2)))
    assert pairs == [(name, f"{folders[0]}/{name}.png", f"{folders[1]}/{name}.png") for name in ("s1", "s2")]


def test_several_changes_of_one_original():
    pairs, left_over = matched("x.png", "x_changed1.png", "x_changed2.png")
    assert [pair[1:] for pair in pairs] == [("x.png", "x_changed1.png"), ("x.png", "x_changed2.png")]
    assert not left_over


@pytest.mark.parametrize("mask", ["x_mask.png", "x_b_mask.png", "masks/x.png"])
def test_masks(mask):
    assert matched("x_a.jpg", "x_b.jpg", mask) == ([("x", "x_a.jpg", "x_b.jpg", mask)], [])


def test_two_masks_are_not_a_pair():
    pairs, left_over = matched("x.png", "x_changed.png", "x_mask.png", "x_changed_mask.png")
    assert (pairs, left_over) == ([("x", "x.png", "x_changed.png", "x_changed_mask.png")], ["x_mask.png"])


def test_a_copy_in_another_format_is_left_over():
    assert matched("x.jpg", "x.png", "x_changed.png") == ([("x", "x.png", "x_changed.png")], ["x.jpg"])
