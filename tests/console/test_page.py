"""The page, in Chromium."""

import io

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from playwright.sync_api import expect

from flickerlab.console.saved_state import SavedState
from flickerlab.console.views import AtStation
from flickerlab.controller.monitor.state import install
from flickerlab.controller.stations.connection import LinkLost
from flickerlab.errors import UserError
from flickerlab.protocol.messages import Incident, Response, Trial
from tests.calibration.monitors import Monitor, power, profile_of
from tests.console.browser import chromium_path, go, log_in, press
from tests.console.labs import click, searching, served
from tests.controller.stations.paired_display import configure_paired
from tests.scripted import INFO, ScriptedStation
from tests.studies import reopen
from tests.trials import result_of
from tests.waiting import until

pytestmark = pytest.mark.skipif(not chromium_path(), reason="Chromium is not on the PATH")

MARKUP = "<i>Ann</i> & 'co'"


def test_a_session_is_run_from_the_page(asking, page):
    with served(asking) as service:
        station = service.add("booth", searching())
        page.goto(service.console.link())
        card = page.get_by_role("article")
        expect(card).to_contain_text("100.0 Hz")
        assert page.url == service.console.url and page.evaluate("document.cookie") == ""

        page.get_by_label("Participant id").fill(MARKUP)
        page.get_by_label("Age in years").fill("24,5")
        page.get_by_label("Consent").select_option("participant")
        page.get_by_label("<b>normal</b>").select_option("No")
        page.reload()
        press(page, "Start session")
        pair = service.in_trial("booth", 1).trial.pair
        expect(card).to_contain_text("A trial is on the screen")
        page.get_by_label("Hide answers").first.uncheck()
        expect(card.get_by_role("img", name=f"{pair}, with the change outlined")).to_be_visible()
        with Image.open(io.BytesIO(service.client._ask(f"still?pair={pair}")[0])) as still:
            plain = next(each.pair.original for each in asking.stimuli() if each.pair.name == pair)
            difference = np.abs(np.asarray(still, int) - np.asarray(Image.open(plain))).max(axis=2)
        assert difference[30:80, 50:105].max() > 100 and difference[95:].max() < 40
        page.get_by_label("Hide answers").first.check()
        expect(card.locator("image")).to_have_count(0)

        press(page, "Pause")
        expect(card).to_contain_text("Pausing after this trial")
        click(station, after_s=3.2, incidents=(Incident(kind="focus_lost", time_s=101),))
        expect(card).to_contain_text("Please wait.")
        expect(card.get_by_role("row").last).to_contain_text("3.2 s")
        expect(page.get_by_label("Alerts")).to_contain_text("focus lost at 1.0 s")
        press(page, "Dismiss")
        expect(page.get_by_label("Alerts")).not_to_contain_text("focus lost")
        press(page, "Resume")
        press(page, "Skip trial")
        service.in_trial("booth", 3)
        station.linked = False
        station.report(LinkLost(reason="The cable is out."))
        expect(card).to_contain_text("Link lost")
        expect(page.get_by_label("Alerts")).to_contain_text("The cable is out.")
        station.linked = True
        press(page, "Stop session")
        expect(card).to_contain_text(f"Last session: {MARKUP}")
        (session,) = service.client.participant(MARKUP).sessions
        assert (session.age, session.intake) == (24.5, {"consent": "participant", "colour_vision": "No"})
        assert [trial.outcome for trial in session.trials] == ["hit", "aborted", "aborted"]

        page.get_by_label("Participant id").fill(MARKUP.upper())
        press(page, "Start session")
        expect(card).to_contain_text("Is this the same person?")
        press(page, "Yes, start")
        service.in_trial("booth", 4)
        assert page.locator("main i, label b").count() == 0
        page.set_viewport_size({"width": 390, "height": 600})
        press(page, "Stop session")
        (start := page.get_by_role("button", name="Start session")).scroll_into_view_if_needed()
        button, alerts = start.bounding_box(), page.get_by_label("Alerts").bounding_box()
        assert alerts["height"] > 0 and button["y"] + button["height"] <= alerts["y"]


def test_notes_and_an_added_station_outlive_a_restart(study, page, tmp_path, monkeypatch):
    def stored():
        return service.client.participant("P1").sessions[0].notes

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    configure_paired()
    install(station := searching(), profile_of(Monitor(power(2.8))))
    monkeypatch.setattr("flickerlab.controller.stations.connect_station", lambda name, store_id: station)
    with served(study) as service:
        page.goto(service.console.url)
        log_in(page, "wrong")
        expect(page.get_by_text("That is not the token")).to_be_visible()
        log_in(page, service.token)
        press(page, "Add bench")
        page.get_by_label("Participant id").fill("P1")
        press(page, "Start session")
        page.get_by_label("Notes on").press_sequentially("wears ")
        service.in_trial("bench", 1)
        with pytest.raises(UserError, match="stop it first"):
            service.client._ask("disconnect", AtStation(station="bench"))
        click(station)
        expect(page.get_by_role("article")).to_contain_text("1 of 3")
        expect(page.get_by_role("article")).to_contain_text("γ 2.8")
        page.keyboard.type("glasses")
        until(lambda: stored() == "wears glasses")
        expect(page.get_by_text("Saved", exact=True)).to_be_visible()
        port = int(service.console.url.rstrip("/").rpartition(":")[2])
    expect(page.get_by_text("what you see is out of date")).to_be_visible()
    page.get_by_label("Notes on").fill("typed while it was down")
    with served(study, port=port) as service:
        log_in(page, service.token)
        until(lambda: stored() == "typed while it was down")
        expect(page.get_by_label("Station bench")).to_contain_text("Ready")
        press(page, "Remove")
        expect(page.get_by_role("button", name="Add bench")).to_be_focused()
        assert not service.lab.stations and not SavedState(study).now.added


def test_participants_are_excluded_and_withdrawn(service, page):
    def shown():
        return sum(each.shown for each in service.client.exposure())

    service.add("booth", ScriptedStation())
    for name in ("Bob", MARKUP):
        service.sit("booth", name)
    page.goto(service.console.link())
    page.get_by_role("link", name="Pairs").click()
    expect(page.get_by_label("Pairs", exact=True).get_by_role("row")).to_have_count(7)
    page.get_by_role("link", name="Participants").click()
    page.get_by_label("Find an id").fill("ANN")
    expect(page.get_by_text("1 participant")).to_be_visible()
    press(page, MARKUP)
    page.get_by_text("Exclude from the analysis").click()
    page.get_by_label("Reason").fill("fell <asleep>")
    press(page, "Exclude")
    expect(page.get_by_text("Excluded: fell <asleep>")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Include again")).to_be_focused()
    assert shown() == 3
    press(page, "Include again")
    until(lambda: shown() == 6)

    page.get_by_text("Withdraw and erase").click()
    page.get_by_label("to confirm").fill("Bob")
    press(page, "Erase for good")
    expect(page.get_by_text("nothing was erased")).to_be_visible()
    page.get_by_label("to confirm").fill(MARKUP)
    press(page, "Erase for good")
    expect(page.get_by_text("is erased, with 3 trials")).to_be_visible()
    assert [each.id for each in service.lab.study.results().participants.values()] == ["Bob"]
    assert b"Ann" not in service.client._ask("state?after=0")[0]


@pytest.mark.parametrize(
    ("fault", "ending"), [("vsync_locked", "run a pilot."), ("fullscreen", "needs the full screen.")]
)
def test_advice_on_command_line_options_does_not_reach_the_page(service, page, fault, ending):
    service.add("booth", ScriptedStation(info=replace(INFO, **{fault: False})))
    page.goto(service.console.link())
    page.get_by_label("Participant id").fill("P1")
    press(page, "Start session")
    expect(page.get_by_role("article")).to_contain_text(ending)
    assert "--" not in page.locator("body").inner_text()


def test_a_design_is_followed(study, page):
    def press_key(trial):
        key = Response(input="space", time_s=102, x=0, y=0, stage="search")
        return [replace(result_of(trial), ending="key", responses=(key,))]

    design = {"design__groups": ["young", "old"], "design__catch_share": 0.5, "session__trials": 4}
    conditions = {"conditions__mouse__response": "click", "conditions__keys__response": "key"}
    with served(reopen(study, **design, **conditions)) as service:
        station = service.add("booth", searching())
        page.goto(service.console.link())
        card = page.get_by_role("article")
        card.get_by_label("Hide answers").uncheck()
        page.get_by_label("Participant id").fill("P1")
        press(page, "Start session")
        expect(page.get_by_label("Group")).to_be_focused()
        page.get_by_label("Group").select_option("old")
        press(page, "Start session")
        for position in range(1, 5):
            trial = service.in_trial("booth", position).trial
            label = "where nothing changes" if trial.catch else "with the change outlined"
            expect(card.get_by_role("img", name=f"{trial.pair}, {label}")).to_be_visible()
            shown = station.shown(Trial)[-1]
            station.report(*(press_key(shown) if trial.condition == "keys" else [result_of(shown)]))
        expect(page.get_by_role("heading", name="Last session")).to_contain_text("Group old")
        for words in ("keysHit by key", "mouseHit2.0 s", "CatchkeysFalse alarm by key", "CatchmouseFalse alarm2.0 s"):
            expect(card.get_by_role("table")).to_contain_text(words)
        go(page, "Pairs")
        expect(page.locator(".cells [data-label=Trials]")).to_have_text(["Empty"] * 4 + ["1"] * 4)
        assert {(each.catch_trials, each.found_share) for each in service.client.exposure()} == {
            (0, None),
            (0, 1),
            (1, None),
        }
