import shutil
import stat

import numpy as np
import pytest

from flickerlab.errors import UserError
from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.making.scene_files import scene_files
from flickerlab.stimuli.reading.importing import find_pairs, import_pairs
from flickerlab.stimuli.reading.measuring import measure_pair, measure_pairs
from flickerlab.stimuli.reading.pairs import read_pairs
from flickerlab.stimuli.reading.pictures import read_mask, read_picture, write_picture
from tests.stimuli.samples import BOX, altered, mask_of, save_pair, scene


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def study(tmp_path):
    return tmp_path / "study"


def test_a_folder_is_copied_untouched_and_writable(source, study):
    pair = save_pair(source, "Gjøvik", scene(0), mask=mask_of(BOX))
    pair.original.chmod(0o444)
    for name in ("lonely.jpg", "moving.gif", "._Gjøvik.png", "notes.txt"):
        (source / name).touch()
    imported = import_pairs(source, study)
    (copy,) = imported.pairs
    assert read_pairs(study / "pairs.csv") == [copy] and copy.name == "Gjøvik"
    assert [file.read_bytes() for file in copy.files] == [file.read_bytes() for file in pair.files]
    assert copy.original.stat().st_mode & stat.S_IWUSR
    assert imported.left_over == [source / "lonely.jpg", source / "moving.gif"]


def test_names_neither_escape_nor_collide(tmp_path, source, study):
    files = ["../x.png", "a/x.png", "b/X.png", "con.png", "y.png", "b/y.png"]
    for seed, file in enumerate(files):
        write_picture(source / file, scene(seed))
    rows = [f"../../{at},{files[at]},{files[at + 1]},n{at}" for at in range(5)]
    (source / "list.csv").write_text("\n".join(["pair,original,changed,Note", *rows]))
    pairs = import_pairs(source / "list.csv", study).pairs
    assert {file.parent for pair in pairs for file in pair.files} == {study / "stimuli"}
    names = {file.name.lower() for file in (study / "stimuli").iterdir()}
    assert len(names) == 6 and "con.png" not in names
    for at, pair in enumerate(pairs):
        assert pair.extra == {"Note": f"n{at}"}
        assert np.array_equal(read_picture(pair.changed), scene(at + 1))


def test_files_of_one_name_in_a_folder_for_each_pair_are_named_after_their_pairs(source, study):
    for seed, name in enumerate(("barn", "quay")):
        write_picture(source / name / "before.png", scene(seed))
        write_picture(source / name / "after.png", altered(scene(seed)))
    names = [file.name for pair in import_pairs(source, study).pairs for file in pair.files]
    assert names == ["barn_before.png", "barn_after.png", "quay_before.png", "quay_after.png"]


def test_faulty_pairs_are_named_together_by_their_source_files(source, study):
    save_pair(source, "same", scene(0), scene(0))
    save_pair(source, "lost", scene(1)).changed.unlink()
    (source / "pairs.csv").write_text("original,changed\nsame.png,same_changed.png\nlost.png,lost_changed.png\n")
    imported = import_pairs(source, study)
    measured = measure_pairs(read_pairs(study / "pairs.csv"), space=load_colour_space(), cache=study / "cache")
    same, lost = imported.about_sources(measured.problems)
    assert f"{source / 'same_changed.png'} are identical" in same.text
    assert f"{source / 'lost_changed.png'} is missing" in lost.text


def test_only_oversize_pairs_are_scaled_and_the_change_stays_in_place(source, study):
    save_pair(source, "large", scene(0), mask=mask_of(BOX))
    small = save_pair(source, "small", scene(1, (70, 60)))
    save_pair(source, "unequal", scene(2), scene(2, (320, 240)))
    imported = import_pairs(source, study, fit=(80, 80))
    large, kept, unequal = imported.pairs
    differs = (read_picture(large.original) != read_picture(large.changed)).any(axis=2)
    assert np.array_equal(read_mask(large.mask), mask_of((20, 15, 30, 25), (80, 60)) > 0)
    assert differs[15:25, 20:30].all() and differs.sum() == differs[14:26, 19:31].sum()
    assert kept.original.read_bytes() == small.original.read_bytes()
    assert read_picture(unequal.original).shape != read_picture(unequal.changed).shape
    assert "scaled" in imported.notes[0]


def test_a_noisy_pair_keeps_its_region_when_scaled(source, study):
    texture = np.random.default_rng(0).integers(0, 12, (480, 640, 1), np.uint8)
    original = scene(0, (640, 480)) // 2 + 60 + texture
    write_picture(source / "x.png", original)
    write_picture(source / "x_changed.jpg", altered(original, (200, 200, 280, 260)))
    (pair,) = import_pairs(source, study, fit=(320, 320)).pairs
    region, _ = measure_pair(pair.original, pair.changed, load_colour_space(), pair.mask)
    assert pair.mask and region.box == pytest.approx((100, 100, 140, 130), abs=2)


def test_a_study_among_the_pictures_gives_no_pairs_or_scenes_to_the_next(source):
    pair = save_pair(source, "x", scene(0))
    save_pair(source / "pilot" / "stimuli", "x", scene(0))
    (source / "pilot" / "study.toml").touch()
    assert find_pairs(source)[:2] == ([pair], [])
    assert list(scene_files(source).values()) == list(pair.files)


def test_only_a_picture_beside_its_scene_is_a_preview(source):
    save_pair(source, "x", scene(0))
    for seed, name in enumerate(("x_preview.png", "film_preview.png"), 1):
        write_picture(source / name, scene(seed))
    assert find_pairs(source).left_over == [source / "film_preview.png"]


def test_nothing_is_overwritten(source, study):
    save_pair(source, "x", scene(0))
    write_picture(study / "stimuli" / "x.png", scene(5))
    import_pairs(source, study)
    assert np.array_equal(read_picture(study / "stimuli" / "x.png"), scene(5))
    with pytest.raises(UserError, match="exists already"):
        import_pairs(source, study)


def test_sources_without_pairs(source, study):
    with pytest.raises(UserError, match="no folder or table"):
        import_pairs(source, study)
    write_picture(source / "x.png", scene(0))
    with pytest.raises(UserError, match="No pairs"):
        import_pairs(source, study)
    with pytest.raises(UserError, match="one picture"):
        import_pairs(source / "x.png", study)
    (source / "pairs.csv").write_text("original,changed\na,b\n")
    with pytest.raises(UserError, match="None of the pictures"):
        import_pairs(source, study)
    assert not study.exists()


def test_real_folders(outside_data, tmp_path):
    photos = find_pairs(outside_data / "photo-pairs")
    assert len(photos.pairs) == 20 and not photos.left_over
    assert all(pair.files[1].name == f"{pair.name}_changed.jpg" for pair in photos.pairs)
    assert all(pair.files[0].name == f"{pair.name}.jpg" for pair in photos.pairs)
    listed = find_pairs(outside_data / "noisy-pairs").pairs
    assert listed[0].extra == {"x": "120", "y": "490", "area_px": "7959"}
    for file in (outside_data / "noisy-pairs").glob("*.jpg"):
        shutil.copyfile(file, tmp_path / file.name)
    by_name = find_pairs(tmp_path).pairs
    assert {(p.original.name, p.changed.name) for p in by_name} == {(p.original.name, p.changed.name) for p in listed}
