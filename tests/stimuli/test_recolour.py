import json
from pathlib import Path
from random import Random

import numpy as np
import pytest
import resvg_py
import typer
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from flickerlab.cli.recolour import recolour as command
from flickerlab.errors import UserError
from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.generating import pairs_from_scenes
from flickerlab.stimuli.making import svg_renderer
from flickerlab.stimuli.making.colour_step import recolour
from flickerlab.stimuli.reading.measuring import measure_pair
from flickerlab.stimuli.reading.pairs import Pair, read_pairs, write_pairs
from flickerlab.stimuli.reading.pictures import read_picture, write_picture
from flickerlab.stimuli.recolour import Wish, recolour_scene
from tests.stimuli.samples import render_svg
from tests.studies import make_study, reopen

SPACE = load_colour_space()
SIZE = (400, 300)

# A shaded blue ball behind a post, a small ball of the same blue far off, and a middling red one.
SCENE = """<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300">
<style>.ball { fill: #4a78c8 }</style><rect width="400" height="300" fill="#e8e0c0"/>
<circle class="ball" cx="200" cy="150" r="40"/><rect x="205" y="160" width="15" height="15" opacity=".15"/>
<rect x="195" y="90" width="5" height="120" style="fill:#503010"/>
<g fill="#4a78c8"><circle cx="370" cy="30" r="8"/></g><circle cx="80" cy="220" r="20" fill="#d04040"/></svg>"""


@pytest.fixture(params=["svg", "png"])
def scene(request, tmp_path):
    path = tmp_path / f"scene.{request.param}"
    path.write_text(SCENE) if request.param == "svg" else write_picture(path, render_svg(SCENE))
    return path


one_format = pytest.mark.parametrize("scene", ["png"], indirect=True)  # where objects may be found either way


def make(scene, seed=0, **wish):
    return recolour_scene(scene, scene.parent / "out", Wish(**wish), space=SPACE, within=SIZE, seed=seed, replace=True)


@given(st.tuples(*[st.integers(0, 255)] * 3), st.sampled_from([1.2, 1.3, 2, 7, 22]), st.integers(0, 9))
def test_any_flat_colour_changes_by_the_magnitude_and_stays_flat(colour, magnitude, seed):
    pixels, coverage = np.full((6, 6, 3), colour, np.uint8), np.pad(np.full((2, 2), 255, np.uint8), 2)
    changed = recolour(pixels, coverage, magnitude, SPACE, Random(seed))
    (new,) = np.unique(changed[coverage > 0], axis=0)
    assert np.linalg.norm(SPACE.from_srgb(new) - SPACE.from_srgb(colour)) == pytest.approx(magnitude, rel=0.05)
    assert (changed[coverage == 0] == colour).all()


@pytest.mark.parametrize("magnitude", [1.2, 22])
def test_the_written_files_have_the_magnitude(scene, magnitude):
    made = make(scene, magnitude=magnitude)
    assert measure_pair(made.original, made.changed, SPACE)[1] == made.features
    assert made.features.change_magnitude == pytest.approx(magnitude, rel=0.05)


def test_the_result_is_the_scene_as_if_drawn_in_the_new_colour(scene):
    """Both halves of the ball, its shade and its blended rim; and nothing else, not even its twin."""
    made = make(scene, point=(180, 150), magnitude=15)
    before, after = read_picture(made.original).astype(int), read_picture(made.changed).astype(int)
    redrawn = render_svg(SCENE.replace("fill: #4a78c8", "fill: #" + bytes(after[150, 180].tolist()).hex()))
    step = np.abs(after - before).max()
    assert np.abs(after - redrawn).max() <= 0.25 * step
    ball = (render_svg(SCENE.replace("fill: #4a78c8", "fill: #ff0")) != before).any(axis=2)
    assert (after == before)[~ball].all()


@pytest.mark.parametrize(
    ("wish", "centre"),
    [
        ({"area_fraction": 0.002}, (370, 30)),
        ({"area_fraction": 0.01}, (80, 220)),
        ({"eccentricity": 0.0, "area_fraction": 0.03}, (200, 150)),
        ({"eccentricity": 0.9}, (370, 30)),
    ],
)
def test_choice_by_size_and_eccentricity(scene, wish, centre):
    assert make(scene, **wish).features.centre == pytest.approx(centre, abs=3)


def test_gradients_that_refer_to_each_other_do_no_harm(tmp_path):
    loop = '<linearGradient id="a" href="#b"/><linearGradient id="b" href="#a"/><path d="M0 0h9v9z" fill="url(#a)"/>'
    (scene := tmp_path / "scene.svg").write_text(SCENE.replace("</svg>", loop + "</svg>"))
    assert make(scene, point=(80, 220)).features.centre == pytest.approx((80, 220), abs=1)


@one_format
def test_a_mask_confines_the_change(scene, tmp_path):
    mask = np.zeros((300, 400, 3), np.uint8)
    mask[210:230, 70:80] = 255
    write_picture(tmp_path / "mask.png", mask)
    made = make(scene, mask=tmp_path / "mask.png")
    assert (measure_pair(made.original, made.changed, SPACE)[0].mask() == (mask[..., 0] > 0)).all()


@one_format
def test_a_wanted_time_is_met_or_refused(scene):
    wanted_s = make(scene, point=(80, 220), magnitude=2.5).prediction.predicted_s
    made = make(scene, point=(80, 220), time_s=wanted_s)
    assert made.is_prior
    assert made.features.change_magnitude == pytest.approx(2.5, rel=0.2)
    assert make(scene, time_s=wanted_s).prediction.predicted_s == pytest.approx(wanted_s, rel=0.1)
    with pytest.raises(UserError, match="going by the prior"):
        make(scene, point=(80, 220), time_s=5000)


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ({"magnitude": 0}, "not possible"),
        ({"magnitude": float("nan")}, "not possible"),
        ({"point": (400, 10)}, "outside"),
        ({"point": (1, 1), "eccentricity": 0.5}, "in one way"),
        ({"eccentricity": 2}, "Eccentricity runs"),
    ],
)
@one_format
def test_an_impossible_wish_writes_nothing(scene, wish, message):
    with pytest.raises(UserError, match=message):
        make(scene, **wish)
    assert not (scene.parent / "out").exists()


def test_nothing_is_overwritten_unasked_and_the_scene_never(tmp_path):
    write_picture(image := tmp_path / "scene.png", render_svg(SCENE))
    with pytest.raises(UserError, match="would be overwritten"):
        recolour_scene(image, tmp_path, Wish(), space=SPACE, replace=True)
    make(image)
    with pytest.raises(UserError, match="exists already"):
        recolour_scene(image, tmp_path / "out", Wish(), space=SPACE)


def printed(scene, *options):
    (app := typer.Typer()).command()(command)
    arguments = [scene, "--out", scene.parent / "out", "--fit", "400x300", "--replace", *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def run(scene, *options):
    return json.loads(printed(scene, "--json", *options))


@one_format
def test_the_command_names_its_files_and_calls_a_prior_a_prior(scene, tmp_path):
    data = run(scene, "--point", "80,220", "--magnitude", "4")
    assert (data["original"], data["changed"]) == tuple(str(tmp_path / f"out/scene{e}.png") for e in ("", "_changed"))
    assert data["change_magnitude"] == pytest.approx(4, rel=0.05)
    assert "from the prior" in printed(scene, "--point", "80,220")


@one_format
def test_the_command_measures_in_a_given_colour_table_or_a_studys(scene, outside_data, tmp_path):
    table, study = outside_data / "colour" / "LAB2000HL.mat", make_study(tmp_path, count=1).folder
    for options in (["--colour-table", table], ["--study", study, "--set", f"model.colour_table={table}"]):
        data = run(scene, *options)
        measured = measure_pair(Path(data["original"]), Path(data["changed"]), load_colour_space(table))[1]
        assert data["change_magnitude"] == pytest.approx(measured.change_magnitude)


def test_other_peoples_scenes(outside_data, tmp_path, monkeypatch):
    # The other SVGs of this file are drawn in a process of their own, which would be half the cost of these.
    monkeypatch.setattr(svg_renderer, "_draw_in_subprocess", lambda file, options: resvg_py.svg_to_bytes(**options))
    scenes = [*sorted((outside_data / "scenes").glob("*.svg")), outside_data / "photo-pairs" / "Bus.jpg"]
    for index, scene in enumerate(scenes):
        magnitude = (1.2, 22)[index % 2]
        made = recolour_scene(scene, tmp_path, Wish(magnitude=magnitude), space=SPACE, within=SIZE)
        measured = measure_pair(made.original, made.changed, SPACE)[1].change_magnitude
        assert measured == pytest.approx(magnitude, rel=0.05), scene.name


def test_the_command_takes_a_hue_a_box_and_a_removal_and_outlines_what_changed(scene):
    made = run(scene, "--point", "80,220", "--hue", "Green")
    red, green, blue = read_picture(Path(made["changed"]))[220, 80]
    assert green > 1.3 * max(red, blue)
    rows, columns = np.nonzero((read_picture(Path(made["preview"])) == (255, 235, 60)).all(axis=2))
    assert np.hypot(columns * 3 / 8 - 80, rows * 3 / 8 - 220).mean() == pytest.approx(20, abs=1.5)

    made = run(scene, "--box", "355,15,385,45", "--remove")
    assert (read_picture(Path(made["changed"]))[15:45, 355:385] == (0xE8, 0xE0, 0xC0)).all()
    assert not made["fill_may_show"] and "colours alone" in made["warnings"][0]
    for options in (["--remove"], ["--remove", "--point", "1,1", "--hue", "0"], ["--hue", "mauve"], ["--box", "1,2"]):
        with pytest.raises(UserError):
            run(scene, *options)


def test_a_studys_prediction_is_the_one_that_it_gives_once_the_pair_is_added(tmp_path):
    (scene := tmp_path / "scene.svg").write_text(SCENE)
    study = make_study(tmp_path, count=2, model__predictor="measures")
    made = run(scene, "--point", "80,220", "--study", study.folder)
    added = Pair("new", "new", Path(made["original"]), Path(made["changed"]))
    write_pairs(study.folder / "pairs.csv", [*read_pairs(study.folder / "pairs.csv"), added])
    assert made["predicted_s"] == pytest.approx(reopen(study).predict()["new"].predicted_s)


@pytest.mark.parametrize(
    "clip",
    [
        '<g><rect x="30" y="20" width="30" height="30"/></g>',
        '<g transform="translate(20)"><g transform="scale(10)"><rect x="1" y="2" width="3" height="3"/></g></g>',
        '<use href="#group" x="30" y="20"/><g style="display:none"><rect width="99" height="99"/></g>',
    ],
)
def test_a_group_in_a_clip_path_clips(tmp_path, clip):
    (scene := tmp_path / "scene.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 300"><defs><g id="group"><path d="M0 0h30v30H0z"/>'
        f'</g></defs><clipPath id="c">{clip}</clipPath><path d="M0 0h99v99H0z" fill="#2a6" clip-path="url(#c)"/></svg>'
    )
    features = make(scene, point=(50, 40)).features
    assert (features.area_px, features.centre) == (900, (44.5, 34.5))


def test_a_scene_that_draws_blank_gives_no_pair(tmp_path):
    (scene := tmp_path / "scene.svg").write_text(SCENE.replace("<svg ", '<svg viewBox="900 0 4 3" '))
    with pytest.raises(UserError, match="comes out blank"):
        make(scene, point=(50, 50))
    assert not (tmp_path / "out").exists()


def test_a_transparent_scene_stays_so_and_a_hole_is_no_object(tmp_path):
    pixels = render_svg(SCENE.replace("#d04040", "#808080"))
    write_picture(scene := tmp_path / "scenes" / "scene.png", pixels, transparent=True)
    (pair,) = pairs_from_scenes(tmp_path / "set", scene.parent, seed=0, space=SPACE, areas=(0.009, 0.011))
    made = make(scene, area_fraction=0.01)
    assert "transparent parts" in made.warnings[0]
    for file in (made.original, made.changed, *pair.files):
        assert Image.open(file).convert("RGBA").getpixel((80, 220))[3] == 0
