import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Picture

from flickerlab.controller.paradigms.instructions import instructions
from flickerlab.controller.storage.recorded import RecordedSettings
from flickerlab.controller.study.settings_file import make_settings
from flickerlab.errors import UserError
from flickerlab.model.region import Region
from flickerlab.protocol.messages import Image, Overlay
from tests.controller.paradigms.acting import ON, REGION, A, B, build, pixels_of, play
from tests.studies import make_study, sit

PARADIGMS = ("flicker", "one-shot", "mudsplash", "gradual")


def story(played):
    """Each step's pictures (`+` for an overlay, `?` for a picture of neither), and its milliseconds."""

    def letter(layer):
        return "+" if isinstance(layer, Overlay) else {A.digest: "A", B.digest: "B"}.get(layer.digest, "?")

    return " ".join(
        f"{''.join(map(letter, step.layers)) or '-'}{1000 * (end_s - from_s):.0f}"
        for (from_s, step), (end_s, _) in pairwise(played.seen)
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"repeats": 2}, "-80 A800 -80 A800 -80 B800 -80 B800 -80 A800"),
        ({"blank_ms": 0}, "-80 A800 B800 A800"),
        ({"blank": "Noise"}, "-80 A800 ?80 B800 ?80 A800"),
        ({"min_onset_cycles": 1, "max_onset_cycles": 1}, "-80 A800 -80 A800 -80 A800 -80 B800 -80 A800"),
        ({"fixation_ms": 500, "cue_ms": 100, "cue": "valid"}, "-80 +500 ++100 A800"),
        ({"paradigm": "one_shot", "blank_ms": 200, "second_ms": 300}, "-200 A800 -200 B300 -9700"),
        ({"paradigm": "mudsplash", "splashes": 2}, "-80 A800 B++80 B800 A++80 A800"),
        ({"paradigm": "gradual", "fade_ms": 100}, f"-80 A800 {'AB10 ' * 10}B9100"),
    ],
)
def test_what_is_shown(options, expected):
    assert story(play(**options)).startswith(expected)


@pytest.mark.parametrize("hz", [60, 120, 144])
def test_a_fade_moves_equally_at_every_refresh(hz):
    fade = [(at_s, step) for at_s, step in play(paradigm="gradual", fade_ms=1000, hz=hz).seen if step.phase == "fade"]
    assert [step.layers[1].opacity for _, step in fade] == pytest.approx(np.arange(hz) / hz)
    assert np.diff([at_s for at_s, _ in fade]) == pytest.approx(1 / hz, abs=2e-4)


def test_the_onset_comes_from_the_trial_and_covers_its_range():
    def cycles(number):
        return len(build(number=number, min_onset_cycles=1, max_onset_cycles=3)[2].stage("wait").steps) // 4

    assert set(drawn := [*map(cycles, range(20))]) == {1, 2, 3} and drawn == [*map(cycles, range(20))]


@pytest.mark.parametrize("paradigm", PARADIGMS)
@pytest.mark.parametrize("cue", ["valid", "invalid"])
def test_a_catch_trial_differs_in_the_second_picture_alone(paradigm, cue):
    options = {"paradigm": paradigm, "cue": cue, "cue_ms": 300, "photodiode": "top-left", "max_onset_cycles": 2}
    options |= {"blank": "noise", "feedback": "right-wrong", "fade_ms": 200, "solution_s": 0, "timeout_s": 3}
    change, catch = (repr(play(catch=catch, **options).seen) for catch in (False, True))
    assert B.digest in change and catch == change.replace(B.digest, A.digest)
    assert build(**options)[3].keys() == build(catch=True, **options)[3].keys()  # so that it takes as long to load


@given(st.integers(0, 199), st.integers(0, 119), st.integers(1, 200), st.integers(1, 120), st.sampled_from([1, 4, 10]))
def test_splashes_never_touch_the_change(left, top, width, height, splash_deg):
    mask = np.zeros((120, 200), bool)
    mask[top : top + height, left : left + width] = True
    *_, trial, pictures = build(paradigm="mudsplash", splash_deg=splash_deg, region=Region.from_mask(mask), number=left)
    mud = [layer for layer in trial.stage("search").steps[1].layers if isinstance(layer, Overlay)]
    rows, columns = np.nonzero(mask)
    assert len(mud) == 6
    for patch in mud:
        side = pictures[patch.digest].width
        assert not (
            (abs(columns - patch.x - side / 2) < side / 2 + 4) & (abs(rows - patch.y - side / 2) < side / 2 + 4)
        ).any()


def test_a_valid_cue_is_on_the_change_and_an_invalid_one_well_off_it():
    def distance_px(cue, number):
        *_, trial, pictures = build(cue_ms=100, cue=cue, number=number)
        (ring,) = trial.stage("opening").steps[-1].layers
        return REGION.distance_px(*(start + (pictures[ring.digest].width - 1) / 2 for start in (ring.x, ring.y)))

    invalid = [distance_px("invalid", number) for number in range(10)]
    assert distance_px("valid", 1) == 0 and min(invalid) > 29 and len(set(invalid)) > 5


def test_a_picture_as_the_blank_covers_the_pair(tmp_path):
    Picture.new("RGB", (30, 50), (1, 2, 3)).save(tmp_path / "Mask.png")
    *_, trial, pictures = build(blank="Mask.png", folder=tmp_path)
    (mask,) = trial.stage("search").steps[1].layers
    assert isinstance(mask, Image) and np.array_equal(
        pixels_of(pictures[mask.digest]), np.full((120, 200, 3), (1, 2, 3))
    )


@pytest.mark.parametrize(
    "options",
    [
        {"image_ms": 240},
        {"image_ms": 100, "blank_ms": 0},
        {"image_ms": 200, "paradigm": "mudsplash", "repeats": 2},
        {"image_ms": 300, "blank_ms": 40, "fixation_ms": 50, "cue_ms": 50},
        {"image_ms": 50, "paradigm": "one-shot", "second_ms": 50, "fixation_ms": 50, "cue_ms": 50},
    ],
)
def test_a_refusal_names_the_nearest_timing_that_passes(options):
    with pytest.raises(UserError, match="flashes a second") as refusal:
        build(**options)
    named = re.findall(r"trial\.(\w+_ms) = (\d+)", str(refusal.value))
    assert named
    for name, duration_ms in named:
        build(**options | {name: int(duration_ms)})
        with pytest.raises(UserError, match="flashes a second"):
            build(**options | {name: int(duration_ms) - 1})
    build(**options, allow_fast_flicker=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paradigm": "blink"}, "must be flicker, one-shot"),
        ({"paradigm": "mudsplash", "blank_ms": 0}, "cannot be 0"),
        ({"min_onset_cycles": 3}, "set both"),
        ({"key": "Escape"}, "names the key 'escape'"),
        ({"response": "yes-no", "no_key": "Y"}, "also reports a change"),
        ({"confidence_keys": [1, "1"]}, "each different"),
        ({"repeats": 3, "timeout_s": 2.6}, "ends before the second picture"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        build(**options)


def test_a_missing_paradigm_or_blank_starts_no_session(tmp_path):
    study = make_study(tmp_path, 2)
    for name, value, message in ("paradigm", "nowhere:Blink", "set PYTHONPATH"), ("blank", "mask.png", "a picture in"):
        with pytest.raises(UserError, match=message):
            sit(type(study)(study.folder, {f"trial.{name}": value}))
    assert not study.results().sessions


def test_the_manuals_paradigm_runs_with_every_option(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "paradigms.md").read_text(encoding="utf-8")
    (tmp_path / "blinds.py").write_text(re.search(r"(?s)```python\n(.*?)```", page)[1])
    monkeypatch.syspath_prepend(tmp_path)
    options = {"paradigm": "blinds:Blinds", "response": "key-click", "min_onset_cycles": 1, "max_onset_cycles": 1}
    played = play((4, "space"), (5, ON), **options)
    assert story(played).startswith("-80 A800 A+80 A+80 A800 A+80 A+80 A800 A+80 B+80 B800")
    assert (played.record.outcome, played.record.response_time_s) == ("hit", pytest.approx(1.2))
    assert "B" not in story(play(catch=True, **options))
    with pytest.raises(UserError, match="flashes a second"):
        build(paradigm="blinds:Blinds", image_ms=200)


def test_the_default_instructions_fit_the_study():
    def told(**settings):
        return instructions(RecordedSettings.of(make_settings(settings)))

    usual = told()
    assert "take turns" in usual and "one click" in usual and "outlined" in usual and "nothing" not in usual
    one_shot = {
        "trial.paradigm": "one-shot",
        "trial.response": "yes-no",
        "trial.yes_key": "f",
        "trial.feedback": "none",
    }
    asked = told(**one_shot)
    assert "once each" in asked and "Press F if something changes, and N" in asked and not re.search("lick|outl", asked)
    written_by_init = usual.replace("60", "{timeout_s}")
    assert told(**one_shot, **{"text.instructions": written_by_init}) == asked
    assert told(**one_shot, **{"text.instructions": "Cherchez."}) == "Cherchez."
