import numpy as np
import pytest
from PIL import Image

from benchmarks.bench_features import overlap
from flickerlab.controller.study.creating import create_study
from flickerlab.errors import UserError
from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.reading.importing import import_pairs
from flickerlab.stimuli.reading.measuring import measure_pair
from flickerlab.stimuli.reading.pictures import read_picture
from tests.stimuli.samples import BOX, altered, save_pair, scene

A, B = scene(0), altered(scene(0))
BLANK = np.full_like(A, 128)
CROSS = BLANK.copy()
CROSS[59:61, 72:88] = CROSS[52:68, 79:81] = 0
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="80" height="60">{}</svg>'


def animate(path, frames):
    path.parent.mkdir(exist_ok=True)
    first, *rest = (frame if isinstance(frame, Image.Image) else Image.fromarray(frame) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=240, lossless=True)
    return path


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("frames", [[A, B], [BLANK, A, BLANK, A, BLANK, B, BLANK, B], [CROSS, A, BLANK, B, scene(5)]])
def test_an_animation_gives_its_two_pictures(tmp_path, suffix, frames):
    source = animate(tmp_path / "source" / f"quay{suffix}", frames)
    (pair,) = import_pairs(source.parent, tmp_path / "study").pairs
    assert np.array_equal(read_picture(pair.original), A) and np.array_equal(read_picture(pair.changed), B)
    assert (tmp_path / "study/stimuli/sources" / source.name).read_bytes() == source.read_bytes()


@pytest.mark.parametrize("dithered", [False, True])
def test_a_photograph_keeps_its_palettes_out_of_the_region(outside_data, tmp_path, dithered):
    files = [outside_data / "photo-pairs" / f"Barrels{ending}.jpg" for ending in ("", "_changed")]
    pictures = [Image.fromarray(read_picture(file)) for file in files]
    frames = [each.quantize(255, Image.Quantize.FASTOCTREE) for each in pictures]
    if dithered:
        frames = [each.quantize(palette=frame) for each, frame in zip(pictures, frames, strict=True)]
    made = create_study(tmp_path / "study", source=animate(tmp_path / "x.gif", frames))
    assert overlap(made.study.stimuli()[0].region, measure_pair(*files, load_colour_space())[0].mask()) > 0.8


def test_an_animation_that_is_no_flicker_is_named_and_blocks_nothing(tmp_path):
    animate(tmp_path / "source/fade.gif", [altered(A, BOX, step) for step in range(0, 100, 10)])
    with pytest.raises(UserError, match=r"fade\.gif shows many different pictures"):
        import_pairs(tmp_path / "source", tmp_path / "study")
    save_pair(tmp_path / "source", "x", scene(1))
    animate(tmp_path / "source/x.gif", [scene(1), altered(scene(1))])
    imported = import_pairs(tmp_path / "source", tmp_path / "study")
    assert [pair.original.name for pair in imported.pairs] == ["x.png"] and "fade is left out" in imported.notes[0]


def test_drawings_that_are_named_as_a_pair_are_one_unless_blank(tmp_path):
    shapes = '<rect width="20" height="9"/><rect x="30" y="20" width="10" height="10" fill="{}"/>'
    (tmp_path / "source").mkdir()
    for name, body in (("x", "red"), ("x_changed", "blue"), ("y", ""), ("y_changed", "green")):
        (tmp_path / f"source/{name}.svg").write_text(SVG.format(body and shapes.format(body)))
    made = create_study(tmp_path / "study", source=tmp_path / "source")
    assert [each.region.box for each in made.study.stimuli()] == [(30, 20, 40, 30)]
    assert any("y is left out" in note and "blank" in note for note in made.notes)
