import pytest
from hypothesis import given
from hypothesis import strategies as st

from flickerlab.cli.common import settings_of
from flickerlab.controller.study.settings import Settings
from flickerlab.controller.study.settings_file import make_settings, read_settings, write_settings
from flickerlab.controller.study.texts import fill
from flickerlab.errors import UserError


def test_the_defaults_are_the_papers_procedure():
    trial, session = Settings().trial, Settings().session
    assert (trial.image_ms, trial.blank_ms, trial.timeout_s, session.block) == (800, 80, 60, 5)


@given(text=st.text(st.characters(exclude_categories=["Cs"]), max_size=60), timeout_s=st.floats(1, 3600))
def test_what_is_written_reads_back(tmp_path, text, timeout_s):
    settings = make_settings({"text.instructions": text, "trial.timeout_s": timeout_s, "schedule.order": ["a", "ø"]})
    write_settings(tmp_path / "study.toml", settings)
    assert read_settings(tmp_path / "study.toml", {}) == settings


def test_overrides_need_no_quotes_and_ignore_case():
    typed = ["schedule.policy=random", "Trial.Timeout_S = 5", "text.goodbye=007", "trial.photodiode=Top-Left"]
    settings = make_settings(settings_of([*typed, "trial.allow_fast_flicker=True"]))
    assert (settings.schedule.policy, settings.trial.timeout_s, settings.text.goodbye) == ("random", 5, "007")
    assert (settings.trial.photodiode, settings.trial.allow_fast_flicker) == ("top-left", True)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("trial.timeout=5", "did you mean trial.timeout_s"),
        ("timeout_s=5", "did you mean trial.timeout_s"),
        ("trial.grey=300", "trial.grey is '300', but must be a whole number, at least 0 and at most 255"),
        ("trial.timeout_s=nan", "trial.timeout_s is 'nan'"),
        ("trial.timeout_s=1,5", "must be a number"),
        ("session.trials=0", 'or "all"'),
        ("schedule.policy=best", "schedule.policy is 'best'.*balanced"),
        ("trial.image_ms=200", "3.6 flashes a second.*allow_fast_flicker"),
        ("trial.timeout_s=0.5", "before the second picture"),
        ("trial.grey", "NAME=VALUE"),
    ],
)
def test_a_wrong_setting_is_named_with_its_remedy(typed, message):
    with pytest.raises(UserError, match=message):
        make_settings(settings_of([typed]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[trial]\ntimeout_s = 1,5\n", "line 2"),
        ('[text]\ngoodbye = "Gjøvik"'.encode("cp1252"), "save it as UTF-8"),
        (b"format = 2", "upgrade flickerlab"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"[trial]\ngrey = -1\nblank = 3\n", "(?s)trial.grey.*trial.blank"),
    ],
    ids=["comma", "encoding", "newer", "nested", "two at once"],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (tmp_path / "study.toml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_settings(tmp_path / "study.toml", {})


def test_a_file_saved_by_notepad_is_read(tmp_path):
    (tmp_path / "study.toml").write_bytes(b"\xef\xbb\xbf[trial]\r\ngrey = 90\r\n")
    assert read_settings(tmp_path / "study.toml", {}).trial.grey == 90


def test_text_fills_known_names_only():
    assert fill("{done} of {total.__class__} {x} {", done=3.0, total=5) == "3 of {total.__class__} {x} {"
