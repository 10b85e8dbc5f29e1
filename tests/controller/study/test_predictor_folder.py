import json
import re
import shutil

import pytest

from flickerlab.controller.replay import replay
from flickerlab.controller.study import Study
from flickerlab.controller.study.creating import create_study
from flickerlab.errors import UserError
from flickerlab.model.difficulty import prior
from tests.studies import make_study, reopen, scene, sit, write_pair, write_pairs


def test_a_study_keeps_what_it_needs_to_run_without_the_weights(tmp_path, weights):
    made = make_study(tmp_path, 4, model__predictor="vision", model__weights=weights, session__trials=2)
    predicted = made.predict()
    shutil.rmtree(made.cache)
    study = reopen(made, model__weights="", trial__solution_s=0)
    assert study.predict() == predicted and "on a vision model" in study.fit().label
    first = sit(study)[0]
    assert first.predicted_s == pytest.approx(predicted[first.pair].predicted_s)
    assert len(study.fit().lookalikes) == 2
    sit(study, "P2")
    assert [each.difference for each in replay(study).trials] == [""] * 4
    with study.store() as store:
        assert store.value("SELECT max(length(body)) FROM documents") < 10_000

    write_pair(study.folder / "stimuli", "new", scene(90), scene(91))
    with (study.folder / "pairs.csv").open("r+") as table:
        columns = table.read().splitlines()[0].lstrip("\ufeff").split(",")
        row = {"pair": "new", "original": "stimuli/new.png", "changed": "stimuli/new_changed.png"}
        table.write(",".join(row.get(name, "") for name in columns) + "\n")
    with pytest.raises(UserError, match="needs them for pairs that it has not measured"):
        reopen(study, model__weights="").predict()


def test_without_weights_a_new_study_says_so_and_keeps_its_own_fit(tmp_path):
    made = create_study(tmp_path / "study", source=write_pairs(tmp_path / "source", 3))
    study, model = made.study, made.study.settings.model
    assert (model.predictor, model.gaze_search) == ("measures", False) and "built-in measures alone" in made.notes[0]
    checked = reopen(study, trial__image_ms=400).check()
    assert "a drawing (3 pairs)" in checked.notes[1] and "400/80 ms" in checked.notes[2]
    assert re.search(r"(harder|easier): [a-z ,]+ \(less certain: a drawing", checked.contact_sheet.read_text("utf-8"))

    before_s, own = study.predict()["s00"].predicted_s, study.folder / "predictor" / "measures.json"
    stored = json.loads(own.read_text())
    stored["fit"]["coefficients"][0] += 1
    own.write_text(json.dumps(stored))
    assert study.predict()["s00"].predicted_s == pytest.approx(2.71828 * before_s)
    for damaged, message in ((json.dumps(stored | {"version": 2}), "newer flickerlab"), ("{", "cannot be read")):
        own.write_text(damaged)
        with pytest.raises(UserError, match=message):
            study.predict()


@pytest.mark.parametrize("asked", [{"model.predictor": "vision"}, {"model.weights": "no-such-folder"}])
def test_a_predictor_that_was_asked_for_is_never_replaced(tmp_path, asked):
    with pytest.raises(UserError, match="dinov2-small"):
        create_study(tmp_path / "study", source=write_pairs(tmp_path / "source", 1), settings=asked)
    assert not (tmp_path / "study").exists()


def test_a_study_without_the_setting_keeps_the_first_prior(tmp_path):
    study = make_study(tmp_path, 1)
    assert study.fit() == prior()
    path = study.folder / "study.toml"
    path.write_text(re.sub(r"(?m)^predictor = .*", "", path.read_text("utf-8")), "utf-8")
    fit = Study(study.folder).fit()
    assert (fit.is_prior, fit.pair_sd, fit.participant_sd, fit.trial_sd) == (True, 0.75, 0.45, 0.7)
    assert not (study.folder / "predictor").exists()
