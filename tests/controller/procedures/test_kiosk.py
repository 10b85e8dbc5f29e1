"""What a visitor reads and is asked, and what is kept of it."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from flickerlab.analysis.exchange.trial_table import columns_for
from flickerlab.controller.controller import Controller
from flickerlab.controller.lab import Lab
from flickerlab.controller.procedures.closing import comparison
from flickerlab.controller.procedures.kiosk import admission, instructions
from flickerlab.controller.session.visits import Kiosk
from flickerlab.controller.study.languages import READ_BY_VISITORS, built_in, languages
from flickerlab.controller.study.settings_file import make_settings, parse_overrides, read_settings, write_settings
from flickerlab.controller.study.texts import Texts
from flickerlab.controller.study.withdrawal import exclude
from flickerlab.errors import UserError
from flickerlab.protocol.messages import Answered, Screen, Trial, TrialResult
from tests.controller.test_lab import VISION, pressing
from tests.scripted import INFO, ScriptedStation
from tests.studies import make_study, reopen
from tests.waiting import until

SMALL = replace(INFO, width_px=320, height_px=240)
CHINESE = {"questions": {"vision": {"text": "色觉正常吗？", "answers": ["是", "否"]}}}


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 2, trial__solution_s=0, kiosk__trials=2)


def visit(kiosk, *presses, language=""):
    kiosk._loop.station = station = ScriptedStation(answer=pressing(*presses), info=SMALL)
    kiosk.visit(language)
    return station


def open_kiosk(controller, mode="real"):
    return Kiosk(controller, controller.loop(ScriptedStation(info=SMALL), mode))


def consent_page(settings, age="7"):
    dialogue = admission(settings, languages(settings)[-1])
    next(dialogue)
    return dialogue.send(Answered(screen_id="0" * 32, how="button", value=age)).fields


def test_a_childs_visit_in_a_chosen_language(study):
    study = reopen(
        study, kiosk__languages=["en", "zh"], languages__zh=CHINESE, intake__questions=VISION, kiosk__input="touch"
    )
    with Controller(study, venue="kiosk") as controller:
        station = visit(open_kiosk(controller), "7", "guardian", "yes", "No", "no", language="zh")
    results, screens = study.results(), station.shown(Screen)
    (session,), (person,) = results.sessions.values(), results.participants.values()
    read = [text for each in screens for text in (each.title, each.body, each.notice, each.hint, each.too_much)]
    read += [button.label for each in screens for button in each.buttons]
    assert not re.search("[A-Za-z]", "".join(read).replace(person.withdrawal_code, ""))
    _, guardian, assent, *_ = screens
    assert session.intake == {
        "consent": "guardian",
        "language": "zh",
        "consent_text": f"{guardian.body} {guardian.notice}".replace("\n\n", " "),
        "assent": "yes",
        "assent_text": f"{assent.title} {assent.body}".replace("\n", " "),
        "vision": "No",
        "seen_before": "no",
    }
    assert {"language", "assent", "consent_text"} <= {column.name for column in columns_for(results)}
    demonstration, *trials = station.shown(Trial)
    assert station.titles.index("trial") == 3 and demonstration.id in station.acknowledged
    assert [trial.id for trial in results.trials] == [trial.id for trial in trials]
    assert all(each.touch for each in station.shown(Screen | Trial)) and all(each.backdrop for each in screens)
    for trial in trials:  # the queue is not shown where the change was
        assert [stage.name for stage in trial.stages if stage.feedback] == ["right", "wrong"]


def test_a_demonstration_that_the_display_dropped_after_a_silence_is_offered_again(study):
    def dropped(trial):
        return [TrialResult(trial_id=trial.id, ending="unshown")]

    title = study.settings.text.kiosk_demonstration_title
    station = ScriptedStation(dropped, answer=pressing("7", "guardian", "yes", "no"), info=SMALL)
    with Controller(study, venue="kiosk") as controller:
        Kiosk(controller, controller.loop(station)).visit()
    assert station.titles[3:6] == ["trial", title, "trial"]
    assert len({trial.id for trial in station.shown(Trial)}) == 4 and len(study.results().trials) == 2


def test_a_guardians_yes_keeps_nothing_without_the_childs(study):
    with Controller(reopen(study, kiosk__demonstration=False), venue="kiosk") as controller:
        kiosk = open_kiosk(controller)
        left, played = visit(kiosk, "7", "guardian", "no"), visit(kiosk, "7", "guardian", "play")
    assert (len(left.shown(Trial)), len(played.shown(Trial))) == (0, 2)
    assert not study.results().participants


def test_a_guardian_is_addressed_but_a_studys_own_words_stay():
    default = consent_page(make_settings({}))
    assert "Your child is 7" in default["body"] and "Your child should not" in default["notice"]
    for key in ("intake.consent", "text.kiosk_consent"):
        own = consent_page(make_settings({key: "As approved.", "text.flicker_warning": "Careful."}))
        assert own["body"].endswith("\n\nAs approved.") and own["notice"] == "Careful."


def test_a_kiosk_records_gaze_only_under_a_consent_of_the_studys_own():
    assert "gaze" in make_settings({"tracking.record": True}).kiosk_conflicts()[0]
    assert not make_settings({"tracking.record": True, "intake.consent": "We follow your eyes."}).kiosk_conflicts()


def test_a_study_of_the_release_can_offer_languages():
    path = Path(__file__).parents[2] / "released/v1/north/study.toml"
    settings = read_settings(path, {"kiosk.languages": ["en", "de"], "intake.questions": [], "intake.consent": ""})
    english, german = (instructions(each.settings) for each in languages(settings))
    assert english.startswith(Texts().kiosk_task) and german.startswith(built_in()["de"]["kiosk_task"])
    assert instructions(read_settings(path, {"text.kiosk_instructions": "Ours."})) == "Ours."


@pytest.mark.parametrize("code", built_in())
def test_a_built_in_language_is_whole(code):
    for name in READ_BY_VISITORS:
        translated, default = built_in()[code].get(name, ""), getattr(Texts(), name)
        assert bool(translated) == bool(default), name
        assert set(re.findall(r"{\w+}", translated)) == set(re.findall(r"{\w+}", default)), name


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"intake.consent": "Ours."}, r"\[languages.de\] lacks consent\."),
        ({"intake.consent": "Ours.", "languages.de.consent": ""}, "lacks consent"),
        ({"text.agree": "Go on"}, "lacks agree"),
        ({"intake.questions": VISION}, "lacks questions.vision.text, questions.vision.answers"),
        ({"intake.questions": VISION, "languages.de.questions.vision.answers": list("abc")}, "as many"),
        ({"kiosk.languages": ["en", "cy"]}, "lacks name, instructions_title"),
        ({"languages.fr.agree": "Oui"}, "add it to kiosk.languages"),
        ({"languages.de.agre": "Ja"}, "did you mean agree"),
        ({"languages.de.agree": 3}, "agree will not do"),
    ],
)
def test_a_gap_in_a_translation_is_named(given, message):
    with pytest.raises(UserError, match=message):
        languages(make_settings({"kiosk.languages": ["en", "de"], **given}))


def test_translations_are_written_and_read_back(tmp_path):
    typed = {"languages.pt_BR.agree": "1", "languages.pt-br.questions.Vision.answers": '["Sim", "Não"]'}
    write_settings(path := tmp_path / "study.toml", settings := make_settings(parse_overrides(typed)))
    assert settings.languages == {"pt-br": {"agree": "1", "questions.vision.answers": ("Sim", "Não")}}
    assert read_settings(path, {}) == settings


def test_the_comparison_goes_by_the_pairs_that_were_met():
    easy, hard = [2.0] * 10, [None] * 8 + [30.0] * 2

    def told(age, *looks):
        return " ".join(comparison(Texts(), age, looks))

    assert "found about 2" in told(30, (3, easy), (3, easy)) and "quicker" not in told(30, (3, easy), (3, easy))
    assert "found about 0. On 1 of 2 you were quicker" in told(30, (40, hard), (None, hard))
    assert "found about 2" in told(30, (None, easy), (None, easy), (None, hard))
    assert told(7, (None, easy), (None, easy)) == ""
    assert told(7, (None, easy), (None, hard)) == "Your trickiest picture also fooled 8 of 10 others of your age."
    assert told(30, (1, easy), (1, easy[:7])) == ""


def test_only_real_visits_of_that_age_that_count_are_compared_with(study, monkeypatch):
    monkeypatch.setattr("flickerlab.controller.procedures.closing.MIN_OTHERS", 1)

    def compared(*presses):
        return "others of your age" in visit(kiosk, *presses).shown(Screen)[-1].body

    with Controller(reopen(study, kiosk__demonstration=False), venue="kiosk") as controller:
        kiosk = open_kiosk(controller, "pilot")
        assert not compared("7", "guardian", "yes", "no")
        kiosk._loop.mode = "real"
        assert not compared("7", "guardian", "yes", "played")
        assert not compared("7", "play")
        assert not compared("6", "guardian", "yes", "no")
        assert compared("7", "play") and not compared("12", "play")
        exclude(study, list(study.results().participants.values())[-1].id, "was helped")
        assert not compared("7", "play")


def test_a_kiosk_that_cannot_run_says_so_before_any_question_and_opens_again(study, monkeypatch):
    monkeypatch.setattr("flickerlab.controller.lab.RECHECK_S", 0.05)
    screen, text = ScriptedStation(answer=lambda _: [], info=SMALL), study.settings.text
    with Lab(study, [], kiosk=True) as lab:
        station = lab.add("a", lambda: screen)
        until(lambda: screen.titles == [text.kiosk_attract_title])
        lab.controller.store.query("PRAGMA query_only = ON")
        screen.report(Answered(screen_id=screen.shown(Screen)[-1].id, how="continued"))
        until(lambda: len(screen.titles) > 1)
        assert screen.titles[1] == text.kiosk_closed_title
        assert station.state == "offline" and "disk has room" in station.problem
        lab.controller.store.query("PRAGMA query_only = OFF")
        until(lambda: screen.titles[-1] == text.kiosk_attract_title)
        assert (station.state, station.problem) == ("idle", "")
