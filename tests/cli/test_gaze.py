import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from flickerlab.analysis.gaze import folders
from flickerlab.cli.gaze import app
from flickerlab.errors import UserError
from flickerlab.progress import silent
from flickerlab.stimuli.reading.pictures import write_picture
from tests.model.gaze.made_up_gaze import scene, spot
from tests.studies import flickerlab

DISCS = {"left": (90, 120), "right": (310, 180)}


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    """Two pictures, and people who look near their discs: children with short saccades, adults with long ones."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    lines = ["image,observer,age,fix_index,x,y,duration_ms"]
    for name, disc in DISCS.items():
        write_picture(Path(f"pictures/{name}.png"), scene(*disc))
        for observer, age in enumerate([5] * 12 + [30] * 12 + [2]):
            for index, (x, y) in enumerate(rng.normal(disc, 8 if age < 7 else 22, (12, 2))):
                lines.append(f"{name}.png,{observer},{age},{index},{x:.1f},{y:.1f},250")
    Path("people.csv").write_text("\n".join(lines))


def gaze(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def result(command):
    return json.loads(gaze(f"{command} --json").stdout)


def rows(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def test_a_folder_is_mapped_though_one_picture_is_blank():
    write_picture(Path("pictures/grey.png"), np.full((50, 50, 3), 128, np.uint8))
    done = flickerlab("gaze", "saliency", "pictures", "--model", "gbvs", "--out", "pictures", "--json", expect=2)
    assert "grey.png: The picture is blank" in done.stderr
    assert [Path(each["map"]).name for each in json.loads(done.stdout)["maps"]] == ["left.npy", "right.npy"]
    values = np.load("pictures/left.npy")
    assert values.shape == (300, 400) and values[120, 90] > 0.8
    with Image.open("pictures/left_overlay.jpg") as overlay:
        assert sum(overlay.getpixel((144, 192))) > 2 * sum(overlay.getpixel((550, 400)))
    assert list(folders.find_pictures([Path("pictures")])) == ["grey", "left", "right"]


def test_without_the_weights_the_combined_model_serves_and_says_so():
    done = flickerlab("gaze", "saliency", "pictures", "--out", "maps", "--json")
    assert json.loads(done.stdout)["model"] == "combined" and done.stderr.count("combined saliency model serves") == 1


def test_with_the_weights_the_learned_model_is_the_default(weights, monkeypatch):
    monkeypatch.setenv("FLICKERLAB_VISION_MODEL", str(weights))
    assert result("saliency pictures/left.png --out maps")["model"] == "learned"
    values = np.load("maps/left.npy")
    assert np.unravel_index(values.argmax(), values.shape) == pytest.approx((120, 90), abs=20)
    run = result("scanpaths pictures/left.png --age 8 --px-per-deg 12 --out s.csv")
    assert (run["saliency"], run["approximate"]) == ("learned", False) and "assumed 43 pixels" in run["biases"]
    monkeypatch.setenv("FLICKERLAB_VISION_MODEL", "pictures")
    with pytest.raises(UserError, match=r"FLICKERLAB_VISION_MODEL: .* cannot be read"):
        gaze("saliency pictures --out maps")


def test_screen_pixels_score_as_the_picture_pixels_that_they_are():
    moved = [
        f"{row['image']},{row['observer']},{float(row['x']) + 312},{float(row['y']) + 234}"
        for row in rows("people.csv")
    ]
    Path("screen.csv").write_text("\n".join(["scene,observer,x,y", *moved]))
    score = "--model gbvs --images pictures --px-per-deg 12"
    converted = result(f"score screen.csv {score} --column image=scene --screen 1024x768")
    assert converted["cc"] == pytest.approx(result(f"score people.csv {score}")["cc"], abs=1e-3)


def test_scanpaths_are_seeded_by_picture_and_childrens_are_labelled():
    done = gaze("scanpaths pictures --age 5 --px-per-deg 12 --count 4 --out both.csv --overlays seen --json")
    run = json.loads(done.stdout)
    assert run["approximate"] and "approximation" in run["biases"] and "approximation" in done.stderr
    both = rows("both.csv")
    assert list(both[0])[:5] == ["image", "observer", "fix_index", "x", "y"] and len(both) == 2 * 4 * 15
    assert both[0]["biases"] == "4-6 years (approximation)"
    assert np.load("seen/right.npy").shape == (300, 400) and Path("seen/right_overlay.jpg").exists()
    gaze("scanpaths pictures/right.png --age 5 --px-per-deg 12 --count 4 --out one.csv")
    assert rows("one.csv") == both[60:]


def test_the_papers_model_on_a_map_of_the_users():
    Image.fromarray((spot(60, 240, floor=0)[::2, ::2] * 255).astype(np.uint8)).save("mine.png")
    run = result(
        "scanpaths pictures/right.png --px-per-deg 12 --out s.csv --model lemeur2017 --maps mine.png --bias uniform"
    )
    assert (run["candidates"], run["approximate"]) == (4, False)
    assert np.median([[float(row["x"]), float(row["y"])] for row in rows("s.csv")], axis=0) == pytest.approx(
        (60, 240), abs=15
    )


def test_learned_priors_replace_the_shipped_ones():
    learned = result("learn people.csv --images pictures --px-per-deg 12 --out own.json")
    children, adults = learned["groups"]
    assert (children["group"], children["saccades"]) == ("4-6 years", 2 * 12 * 10)
    assert children["median_amplitude_deg"] < adults["median_amplitude_deg"] / 2
    assert learned["differences"][0]["p_value"] < 0.001
    assert Path("own.json").stat().st_mode & 0o777 == 0o600
    assert any("2 years has 20 saccades" in note for note in learned["notes"])
    with Image.open(learned["plot"]) as plot:
        assert plot.convert("L").getextrema() == (0, 255)
    run = result("scanpaths pictures --age 5 --px-per-deg 12 --priors own.json --out s.csv")
    assert (run["approximate"], run["biases"]) == (False, "4-6 years: learned from people.csv")
    assert [each["approximate"] for each in result("priors --priors own.json")] == [True, False, False, False]
    text = gaze("learn people.csv --size 400x300 --px-per-deg 12 --groups 0-12,13+ --out own.json --no-plot").stdout
    assert "0-12 years" in text and "Kolmogorov" in text


def test_maps_models_and_scanpaths_are_scored():
    gaze("saliency pictures --out maps")
    from_files = result("score people.csv --maps maps --px-per-deg 12 --out scores.csv")
    assert from_files["nss"] > 2 and from_files["auc_judd"] > 0.85
    assert [(row["image"], row["fixations"]) for row in rows("scores.csv")] == [("left", "275"), ("right", "275")]
    assert result("score people.csv --model combined --images pictures --px-per-deg 12") == from_files
    assert result("score people.csv --maps maps --px-per-deg 12 --ages 4-6")["nss"] > from_files["nss"]

    low, high = from_files["intervals"]["nss"]
    assert low < from_files["nss"] < high and from_files["ceiling"]["nss"] > from_files["nss"]

    themselves = result("score people.csv --scanpaths people.csv --size 400x300 --px-per-deg 12")
    assert [themselves[name] for name in ("cc", "emd", "kl_amplitude", "kl_direction")] == pytest.approx([1, 0, 0, 0])

    assert themselves["intervals"]["kl_amplitude"] == [0, 0] and themselves["ceiling"] == from_files["ceiling"]

    np.save("maps/left.npy", np.full((3, 4), 0.3))
    Path("maps/right.npy").unlink()
    done = gaze("score people.csv --maps maps --size 400x300 --px-per-deg 12")
    assert "left is blank" in done.stderr and "1 picture with no prediction" in done.stderr
    assert "auc_judd 0.500" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("saliency nowhere --out o", "nowhere is missing"),
        ("saliency pictures --out o --model learned", "needs them. Connect this machine"),
        ("saliency . --out o", "holds no pictures"),
        ("scanpaths pictures --px-per-deg 12 --out s.csv --age 300", "The age is 300"),
        ("scanpaths pictures --px-per-deg 12 --out s.csv --maps pictures", "in colour"),
        ("scanpaths pictures --px-per-deg 12 --out s.csv --maps pictures --overlays pictures", "would replace yours"),
        ("scanpaths pictures --px-per-deg 12 --out s.csv --priors people.csv", "holds no gaze priors"),
        ("learn people.csv --px-per-deg 12 --out o.json", "size is unknown"),
        ("learn people.csv --px-per-deg 12 --out o.json --size big", "like 800x600"),
        ("learn people.csv --px-per-deg 12 --out people.csv --size 400x300", "End it with .json"),
        ("learn people.csv --px-per-deg 12 --out o.json --size 400x300 --groups 2", "has 20 saccades"),
        ("score people.csv --px-per-deg 12", "Say what to score"),
        ("score people.csv --px-per-deg 12 --model gbvs", "needs the pictures"),
        ("score people.csv --px-per-deg 12 --maps pictures --out people.csv", "would replace the fixations"),
        ("score people.csv --px-per-deg 12 --model gbvs --images pictures --ages 90+", "No picture has both"),
    ],
)
def test_mistakes_are_named(command, message):
    with pytest.raises(UserError, match=message):
        gaze(command)


def test_two_pictures_of_one_name_are_refused():
    write_picture(Path("pictures/LEFT.jpg"), scene())
    with pytest.raises(UserError, match="same name"):
        gaze("saliency pictures --out o")


def test_many_jobs_go_to_processes_and_come_back_in_order():
    paths = [Path(f"{number}.npy") for number in range(folders.WORTH_PROCESSES)]
    for number, path in enumerate(paths):
        np.save(path, [[number]])
    paths[3].write_text("no array")
    maps, problems = folders.on_all_cores(folders.read_map, paths, silent, "")
    assert [each.item() for each in maps] == [number for number in range(len(paths)) if number != 3]
    assert len(problems) == 1 and problems[0].startswith("3.npy is not an array")
