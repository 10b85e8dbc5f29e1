import json
import shutil

from PIL import Image

from tests.studies import flickerlab, make_study, scene, sit, write_pairs


def test_from_a_folder_to_predictions(tmp_path):
    source, study = write_pairs(tmp_path / "source", 3), tmp_path / "my study"
    (source / "stray.png").write_bytes((source / "s00.png").read_bytes())
    made = flickerlab("init", study, "--from", source, "--set", "trial.timeout_s=30", "--json")
    assert json.loads(made.stdout)["pairs"] == 3 and "stray.png" in made.stderr
    assert "\ntimeout_s = 30\n" in (study / "study.toml").read_text()
    assert "nothing is overwritten" in flickerlab("init", study, "--from", source, expect=2).stderr
    predicted = flickerlab("predict", study, "--age", 30, "--json")
    assert "built-in measures" in made.stderr and "without a vision model" in predicted.stderr
    rows = json.loads(predicted.stdout)
    assert [row["pair"] for row in rows] == ["s00", "s01", "s02"]
    assert all(row["low_s"] < row["predicted_s"] < row["high_s"] and row["hard"] in (True, False) for row in rows)
    features = json.loads(flickerlab("features", source / "s00.png", source / "s00_changed.png", "--json").stdout)
    assert (features["area_px"], features["centre"]) == (121, [70, 50])


def test_every_bad_pair_gets_one_message_before_anyone_is_seated(tmp_path):
    study = make_study(tmp_path, 5)
    pairs = [each.pair for each in study.stimuli()]
    pairs[0].changed.unlink()
    pairs[1].changed.write_text("not a picture")
    shutil.copy(pairs[2].original, pairs[2].changed)
    Image.fromarray(scene(3, 100, 100)).save(pairs[3].changed)
    checked = flickerlab("check", study.folder, "--json", expect=2)
    assert [each["pair"] for each in json.loads(checked.stdout)["problems"]] == ["s00", "s01", "s02", "s03"]
    assert flickerlab("run", study.folder, "--participant", "P1", expect=2).stderr == checked.stderr
    assert not (study.folder / "results.sqlite").exists()


def test_mistakes_in_options_are_named_and_cost_nothing(tmp_path):
    study = make_study(tmp_path, 1, trial__solution_s=0)
    sit(study)
    for words, named in (
        (("predict", "--save-model", study.folder / "results.sqlite"), "would overwrite"),
        (("predict", "--set", "model.start_from=~no-such-user/model.json"), "model.start_from names"),
        (("status", "--set", "text.goodbye=\udcff"), "text.goodbye is not valid text"),
        (("run", "--participant", "P2", "--answer", "vision=Yes"), "no question 'vision'"),
    ):
        assert named in flickerlab(words[0], study.folder, *words[1:], expect=2).stderr
    assert [each["trials"] for each in json.loads(flickerlab("status", study.folder, "p1", "--json").stdout)] == [1]


def test_a_failed_init_leaves_nothing(tmp_path):
    source = write_pairs(tmp_path / "source", 2)
    shutil.copy(source / "s01.png", source / "s01_changed.png")
    assert str(source / "s01_changed.png") in flickerlab("init", tmp_path / "study", "--from", source, expect=2).stderr
    assert list(tmp_path.iterdir()) == [source]
