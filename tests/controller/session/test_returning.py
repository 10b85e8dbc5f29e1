"""What an id that comes back inherits, and what it must never be shown again."""

import numpy as np
import pytest
from PIL import Image

from flickerlab.controller.controller import Controller
from flickerlab.controller.replay import replay
from flickerlab.controller.session.admission import NotStarted
from flickerlab.controller.session.returning import AgeConflict
from flickerlab.controller.storage.records import SessionRecord
from flickerlab.errors import UserError
from tests.controller.test_lab import VISION, pressing
from tests.scripted import ScriptedStation
from tests.studies import flickerlab, make_study, reopen, scene, sit, write_pair
from tests.trials import result_of


@pytest.fixture
def study(tmp_path):
    settings = {"intake__consent": "May we?", "intake__questions": VISION, "session__trials": 2}
    return make_study(tmp_path, 8, trial__solution_s=0, **settings)


def asked(study, *presses, **options):
    """The pages of C1's intake."""
    sit(study, "C1", station := ScriptedStation(answer=pressing(*presses)), **options)
    return station.titles[: station.titles.index("Spot the difference")]


def latest(study):
    return list(study.results().sessions.values())[-1]


def test_a_child_never_runs_on_an_adults_consent(study):
    asked(study, "participant", "Yes", age=30)
    with pytest.raises(AgeConflict, match="9 years old, but was 30"):
        asked(study, age=9)
    refused = flickerlab("run", study.folder, "--participant", "C1", "--age", 9, "--yes", expect=2, input="")
    assert "--confirm-age" in refused.stderr and len(study.results().sessions) == 1
    pages = asked(study, "guardian", "No", age=9, confirm_age=True)
    assert pages == ["For a parent or guardian", VISION[0]["text"]]
    assert "confirmed the new age" in flickerlab("status", study.folder, "C1").stdout
    assert asked(study) == []
    assert (latest(study).age, latest(study).intake) == (9, {"consent": "guardian", "vision": "No"})


@pytest.mark.parametrize(
    ("first", "then", "again", "changes"),
    [
        ((None, "participant"), 9, "guardian", {}),
        ((15, "guardian"), 16, "participant", {}),
        ((30, "participant"), 30, "participant", {"intake__consent": "May we also publish your picture?"}),
        ((17, "participant"), 17, "guardian", {"intake__consent_age": 18}),
        ((30, "participant"), 31, None, {}),
        ((9, "guardian"), None, None, {}),
    ],
)
def test_consent_holds_only_for_the_same_words_from_the_right_person(study, first, then, again, changes):
    asked(study, first[1], "Yes", age=first[0])
    assert len(asked(reopen(study, **changes), again, age=then)) == bool(again)
    assert latest(study).intake == {"consent": again or first[1], "vision": "Yes"}


def test_an_age_must_keep_up_with_the_calendar(study):
    asked(study, "participant", "Yes", age=30)
    began = latest(study).started_at
    with study.store() as store:
        store.update(SessionRecord, {"started_at": f"{int(began[:4]) - 4}{began[4:]}"})
    with pytest.raises(AgeConflict):
        asked(study, age=30)
    assert asked(study, age=34) == []


def test_a_real_session_takes_nothing_from_a_pilot_but_its_scenes(study):
    slow = ScriptedStation(answer=pressing("participant", "Yes"), otherwise=lambda trial: [result_of(trial, "timeout")])
    tried = sit(study, "C1", slow, age=70, mode="pilot")
    assert len(asked(study, "participant", "No")) == 2
    assert (latest(study).age, latest(study).intake["vision"]) == (None, "No")
    first = study.results().select(mode="real").trials[0]
    with study.store() as store:
        assert store.decision(first.id).searches == {1: None, 2: None}
    assert first.scene not in {each.scene for each in tried} and not replay(study).differing


def add_mirror_image(study):
    original = np.ascontiguousarray(scene(0)[:, ::-1])
    changed = original.copy()
    changed[5:30, 5:30] = 255
    write_pair(study.folder / "stimuli", "b", original, changed)
    return "b,stimuli/b.png,stimuli/b_changed.png"


def with_rows(study, *rows, header="pair,original,changed"):
    (study.folder / "pairs.csv").write_text("\n".join([header, *rows]))
    return reopen(study, schedule__policy="fixed", session__trials=1)


def row_of(study, number, name):
    pair = study.stimuli()[number].pair
    return f"{name},{pair.original},{pair.changed}"


@pytest.mark.parametrize("there_before", [True, False])
def test_a_mirror_image_stays_spent_when_the_pair_that_was_seen_is_deleted(tmp_path, there_before):
    study = make_study(tmp_path, 2, trial__solution_s=0)
    a, other, b = row_of(study, 0, "a"), row_of(study, 1, "other"), add_mirror_image(study)
    assert [each.pair for each in sit(with_rows(study, a, *[b] * there_before))] == ["a"]
    study.stimuli()[0].pair.original.unlink()
    edited = with_rows(study, b, other)
    assert [each.pair for each in sit(edited)] == ["other"]
    with pytest.raises(NotStarted):
        sit(edited)
    assert [each.pair for each in sit(edited, "P2")] == ["b"] and not replay(edited).differing


def test_a_declared_scene_outlives_its_declaration_unless_the_pairs_are_called_distinct(tmp_path):
    study = make_study(tmp_path, 2, trial__solution_s=0)
    a, b = row_of(study, 0, "a"), row_of(study, 1, "b")
    sit(with_rows(study, f"{a},kitchen", f"{b},kitchen", header="pair,original,changed,scene"))
    with pytest.raises(NotStarted):
        sit(with_rows(study, b))
    parted = with_rows(study, f"{a},", f"{b},yes", header="pair,original,changed,distinct_scene")
    assert [each.pair for each in sit(parted)] == ["b"]


def test_a_picture_that_could_not_be_read_is_tried_again(tmp_path):
    study = make_study(tmp_path, 1, trial__solution_s=0)
    picture = study.stimuli()[0].pair.changed
    sound = picture.read_bytes()
    with Controller(study) as controller:
        Image.fromarray(scene(9)).save(picture)
        with pytest.raises(UserError, match="was edited"):
            controller.session(ScriptedStation(), "P1").run()
        picture.write_bytes(sound)
        assert controller.session(ScriptedStation(), "P1").run() == "completed"
