import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli import cache
from flickerlab.stimuli.reading.copying import Copier
from flickerlab.stimuli.reading.measuring import measure_pair, measure_pairs, scenes_like
from flickerlab.stimuli.reading.pairs import write_pairs
from flickerlab.stimuli.reading.pictures import as_picture, write_picture
from tests.stimuli.samples import BOX, altered, mask_of, save_pair, scene


@pytest.fixture
def measure(tmp_path):
    """Measures pairs, and lists in `.fresh` how many each call had to work on."""

    def counting(items, *, total, description):
        run.fresh[-1] = total
        return items

    def run(*pairs, **options):
        run.fresh.append(0)
        return measure_pairs(pairs, space=load_colour_space(), cache=tmp_path / "cache", progress=counting, **options)

    run.fresh = []
    return run


def test_a_sound_pair(tmp_path, measure):
    pair = save_pair(tmp_path, "x", scene(0))
    (stimulus,), problems = measure(pair)
    assert not problems and stimulus.region.box == BOX
    assert (stimulus.width, stimulus.height, stimulus.original_digest) == (160, 120, as_picture(scene(0)).digest)
    assert (stimulus.region, stimulus.features) == measure_pair(pair.original, pair.changed, load_colour_space())


def test_every_problem_is_named_at_once(tmp_path, measure):
    dark = scene(5)
    dark[30:50, 40:60] = (20, 200, 20)
    cases = {
        "is missing": (True, save_pair(tmp_path, "a", scene(0))),
        "not a readable": (True, save_pair(tmp_path, "b", scene(1))),
        "identical": (True, save_pair(tmp_path, "c", scene(2), scene(2))),
        "differ in size": (True, save_pair(tmp_path, "d", scene(3), scene(3, (161, 120)))),
        "2 separate": (False, save_pair(tmp_path, "e", scene(4), altered(altered(scene(4)), (130, 90, 150, 110)))),
        "its magnitude is": (False, save_pair(tmp_path, "f", dark, altered(dark, step=1))),
        "covers 4 px": (False, save_pair(tmp_path, "g", scene(6), altered(scene(6), (5, 5, 7, 7)))),
        "covers 100%": (False, save_pair(tmp_path, "h", scene(7), 255 - scene(7))),
        "one colour": (True, save_pair(tmp_path, "i", scene(8), mask=mask_of((0, 0, 0, 0)))),
        "is 80×60": (True, save_pair(tmp_path, "j", scene(9), mask=mask_of(BOX, (80, 60)))),
        "Nothing changes": (True, save_pair(tmp_path, "k", scene(10), mask=mask_of((0, 0, 9, 9)))),
    }
    (tmp_path / "a_changed.png").unlink()
    (tmp_path / "b.png").write_text("hello")
    for _ in ("cold", "warm"):
        stimuli, problems = measure(*(pair for _, pair in cases.values()))
        assert [stimulus.pair.name for stimulus in stimuli] == list("efgh")
        for problem, (cause, (fatal, pair)) in zip(problems, cases.items(), strict=True):
            assert (problem.pair, problem.fatal) == (pair, fatal) and cause in problem.text


def test_a_mask_replaces_the_region_and_alters_the_fingerprint(tmp_path, measure):
    changed = altered(altered(scene(0)), (130, 90, 150, 110))
    masked = save_pair(tmp_path, "x", scene(0), changed, mask=mask_of((35, 25, 65, 55)))
    (with_mask,), (problem,) = measure(masked)
    assert with_mask.region.box == (35, 25, 65, 55) and "far from the mask" in problem.text
    assert not measure(save_pair(tmp_path, "y", scene(0), mask=mask_of((35, 25, 59, 49)))).problems
    assert with_mask.fingerprint != measure(replace(masked, mask=None)).stimuli[0].fingerprint


def test_the_cache_goes_by_content(tmp_path, measure):
    pair = save_pair(tmp_path, "x", scene(0))
    cold = measure(pair)
    assert measure(pair) == cold
    measure(save_pair(tmp_path / "elsewhere", "y", scene(0)))
    Image.fromarray(scene(0)).save(pair.original, format="BMP")
    assert measure(pair) == cold
    assert measure.fresh == [1, 0, 0, 1]


def test_an_edit_that_keeps_size_and_date_is_noticed(tmp_path, measure, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLED_NS", -(10**9))
    pair = replace(save_pair(tmp_path, "x", scene(0)), changed=tmp_path / "x.bmp")
    write_picture(pair.changed, altered(scene(0)))
    before, status = measure(pair).stimuli[0], pair.changed.stat()
    Image.fromarray(altered(scene(0), step=30)).save(pair.changed)
    os.utime(pair.changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert measure(pair).stimuli[0].fingerprint != before.fingerprint


def test_a_damaged_cache_is_made_again(tmp_path, measure):
    pair = save_pair(tmp_path, "x", scene(0))
    cold = measure(pair)
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(b"nonsense" * 1000)
    assert measure(pair) == measure(pair) == cold
    assert measure.fresh == [1, 1, 0]


def test_a_warm_call_imports_nothing_heavy(tmp_path, measure):
    pair = save_pair(tmp_path, "x", scene(0))
    write_pairs(tmp_path / "pairs.csv", [pair])
    measure(pair)
    script = """
import sys
from pathlib import Path
from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.reading.measuring import measure_pairs
from flickerlab.stimuli.reading.pairs import read_pairs
(stimulus,), _ = measure_pairs(read_pairs(Path("pairs.csv")), space=load_colour_space(), cache=Path("cache"))
print({"scipy", "colour", "skimage", "openpyxl"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "set()"


def test_pairs_of_one_scene_are_joined_and_undeclared_ones_named(tmp_path, measure):
    smaller = np.array(Image.fromarray(scene(0)).resize((120, 90)))
    stimuli, problems = measure(
        save_pair(tmp_path, "first", scene(0)),
        save_pair(tmp_path, "other", scene(1)),
        save_pair(tmp_path, "declared", scene(2), scene_name="OTHER"),
        save_pair(tmp_path, "swapped", altered(scene(0)), scene(0)),
        save_pair(tmp_path, "resized", smaller),
        save_pair(tmp_path, "chained", scene(2), altered(scene(2), (5, 5, 25, 25))),
    )
    assert [stimulus.scene for stimulus in stimuli] == ["first", "other", "other", "first", "first", "other"]
    assert [problem.pair.name for problem in problems] == ["swapped", "resized", "chained"]
    assert "duplicate of first" in problems[0].text and "same scene as first" in problems[1].text


def test_a_distinct_pair_is_joined_only_by_its_pictures(tmp_path, measure):
    pairs = [
        save_pair(tmp_path, "first", scene(0)),
        save_pair(tmp_path, "alike", scene(0) // 2),
        save_pair(tmp_path, "sharing", scene(0), altered(scene(0), step=90)),
    ]
    assert [each.scene for each in measure(*pairs).stimuli] == ["first"] * 3
    distinct = (replace(pair, distinct=True) for pair in pairs)
    assert [each.scene for each in measure(*distinct).stimuli] == ["first", "alike", "first"]


def test_a_deleted_pair_is_recognised_by_its_thumbnail(tmp_path, measure):
    seen = measure(*(save_pair(tmp_path, f"seen{seed}", scene(seed, (640, 480))) for seed in range(3))).stimuli
    thumbnails = [stimulus.thumbnail for stimulus in seen]
    assert max(map(len, thumbnails)) < 5000
    left = measure(
        save_pair(tmp_path, "mirrored", scene(0, (640, 480))[60:, :100:-1], scene_name="blobs"),
        replace(save_pair(tmp_path, "distinct", scene(1, (640, 480)) // 2), distinct=True),
        save_pair(tmp_path, "other", scene(3)),
    ).stimuli
    for _ in ("cold", "warm"):
        assert scenes_like(thumbnails, left, tmp_path / "cache") == [{"blobs"}, set(), set()]
    assert scenes_like(thumbnails, [], tmp_path / "cache") == [set()] * 3


@pytest.mark.parametrize("fit", [None, (80, 60)])
def test_transparency_is_named_when_the_blank_has_another_grey(tmp_path, measure, fit):
    clear, opaque = (
        save_pair(tmp_path, name, np.dstack([scene(seed), alpha]))
        for seed, (name, alpha) in enumerate({"a": mask_of((0, 0, 99, 99)), "b": mask_of((0, 0, 160, 120))}.items())
    )
    copier = Copier(tmp_path / "study", [clear], fit)
    copier.copy(clear)
    assert not measure(copier.moved(clear), opaque).problems
    (problem,) = measure(copier.moved(clear), opaque, grey=60).problems
    assert problem.pair.name == "a" and "onto grey 60" in problem.text


def test_further_frames_and_another_gamma_are_named(tmp_path, measure):
    pair = save_pair(tmp_path, "x", scene(0))
    fingerprint, image = measure(pair).stimuli[0].fingerprint, Image.fromarray(scene(0))

    def warnings(gamma, **options):
        (chunks := PngImagePlugin.PngInfo()).add(b"gAMA", gamma.to_bytes(4))
        image.save(pair.original, pnginfo=chunks, **options)
        (stimulus,), problems = measure(pair)
        assert stimulus.fingerprint == fingerprint
        return " ".join(problem.text for problem in problems)

    assert not warnings(45455)
    assert "gamma of 1.0" in warnings(100_000)
    assert "2 frames" in warnings(45455, save_all=True, append_images=[Image.fromarray(scene(1))])


@pytest.mark.parametrize("right", [120, 121])
def test_a_mask_may_mark_most_of_the_picture(tmp_path, measure, right):
    changed = altered(scene(0), (0, 0, right, 120))
    (stimulus,), _ = measure(save_pair(tmp_path, "x", scene(0), changed, mask=mask_of((0, 0, 120, 120))))
    assert stimulus.region.box == (0, 0, 120, 120)
