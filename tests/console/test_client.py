"""Sessions and results through the Python client, over real sockets."""

import csv
import zipfile

import pytest

from flickerlab.console import watch
from flickerlab.console.client import Unreachable
from flickerlab.console.refusals import NeedsConfirmation
from flickerlab.console.views import Dismiss, State
from flickerlab.controller.lab import Lab
from flickerlab.controller.study.folder import CONSOLE_FILE
from flickerlab.controller.study.withdrawal import withdraw
from flickerlab.errors import UserError
from flickerlab.protocol.messages import Answered, Incident, Screen
from flickerlab.protocol.wire import Complaint
from flickerlab.tables.reading import read_table
from tests.console.labs import click, searching, served
from tests.scripted import ScriptedStation
from tests.studies import flickerlab, make_study, reopen, sit
from tests.trials import result_of
from tests.waiting import until


@pytest.mark.parametrize("service", [{"session__trials": 4}], indirect=True)
def test_a_session_is_started_paused_skipped_stopped_and_followed(service):
    client, station = service.client, service.add("a", searching())
    client.start("a", "P1", age=30)
    service.in_trial("a", 1)
    client.pause("a")
    assert client.station("a").state == "paused" and not client.station("a").picture.solved
    click(station, after_s=3)
    until(lambda: (page := client.station("a").page) and page.title == "Paused")
    with pytest.raises(UserError, match="nothing to skip"):
        client.skip("a")
    client.resume("a")
    service.in_trial("a", 2)
    client.skip("a")
    service.in_trial("a", 3)
    client.stop("a")

    events = list(client.follow("a"))
    ended = [event.trial for event in events if event.kind == "trial_ended"]
    assert [(trial.outcome, trial.response_time_s) for trial in ended] == [("hit", 3), *[("aborted", None)] * 2]
    assert [event.text for event in events if event.kind == "session_ended"] == ["stopped"]
    assert [trial.id for trial in service.lab.study.results().trials] == [trial.id for trial in ended]
    assert client.participant("p1").sessions[0].trials == ended
    with pytest.raises(UserError, match="no session"):
        client.stop("a")


def test_following_keeps_to_one_session_of_one_station(service):
    service.add("a", ScriptedStation())
    service.add("b", ScriptedStation())
    everything = service.client.events()
    service.sit("a", "Ann")
    service.client.start("b", "Bob")
    events = service.sit("a", "Cy")
    assert [event.participant for event in events if event.kind == "trial_ended"] == ["Cy"] * 3
    began = (event.participant for event in everything if event.kind == "session_began")
    assert {next(began) for _ in range(3)} == {"Ann", "Bob", "Cy"}


def test_a_follower_is_told_of_events_that_it_missed(service, monkeypatch):
    monkeypatch.setattr(watch, "KEPT_EVENTS", 4)
    service.add("a", ScriptedStation())
    service.client.start("a", "P1")
    until(lambda: service.client.station("a").state == "idle")
    with pytest.raises(UserError, match="missed"):
        list(service.client.follow("a"))


def test_a_returning_or_similar_id_is_confirmed_first(service):
    service.add("a", ScriptedStation())
    service.sit("a", "P7")
    for typed, words in (("p7", "returning after 3 trials"), ("P-007", "close to P7")):
        with pytest.raises(NeedsConfirmation, match=words):
            service.client.start("a", typed)
    assert len(service.lab.study.results().sessions) == 1
    service.sit("a", "p7", confirmed=True)
    assert [len(session.trials) for session in service.client.participant("P7").sessions] == [3, 3]


def test_what_is_not_entered_is_asked_on_the_screen(asking):
    def last_button(screen):
        how, value = ("button", screen.buttons[-1].value) if screen.buttons else ("continued", "")
        return [Answered(screen_id=screen.id, how=how, value=value)]

    with served(asking) as service:
        service.add("a", ScriptedStation(answer=last_button))
        with pytest.raises(UserError, match="guardian"):
            service.client.start("a", "Kid", age=9, answers={"consent": "participant"})
        service.sit("a", "Kid", age=9, answers={"consent": "guardian"})
        assert service.client.participant("Kid").sessions[0].intake == {"consent": "guardian", "colour_vision": "No"}
        assert any("did not consent" in event.text for event in service.sit("a", "Shy"))
        assert len(asking.results().participants) == 1


def test_exposure_and_exports_keep_pilots_apart(service, tmp_path):
    service.add("a", ScriptedStation(lambda trial: [result_of(trial, at=(0, 0))]))
    service.sit("a", "=Ann")
    service.sit("a", "Try", pilot=True)
    exposure = service.client.exposure()
    assert (
        len(exposure),
        *(sum(getattr(each, name) for each in exposure) for name in ("shown", "hits", "misses")),
    ) == (6, 3, 2, 1)

    notes = service.client.export(tmp_path / "trials.csv")
    rows = list(csv.DictReader((tmp_path / "trials.csv").read_text("utf-8-sig").splitlines()))
    assert {row["pair"] for row in rows} == {each.pair for each in exposure if each.shown} and len(rows) == 3
    assert any("pilot" in note for note in notes)
    service.client.export(tmp_path / "bids.zip", format="bids", mode="pilot")
    assert "dataset_description.json" in zipfile.ZipFile(tmp_path / "bids.zip").namelist()
    with pytest.raises(UserError, match="no such trials"):
        service.client.export(tmp_path / "none.csv", mode="simulated")


def test_a_visitor_who_keeps_nothing_leaves_no_result_in_the_events(study):
    def play_only(screen):
        if not screen.buttons:
            return []
        values = [button.value for button in screen.buttons]
        return [Answered(screen_id=screen.id, how="button", value="play" if "play" in values else values[3])]

    def go_on_from(title):
        until(lambda: station.shown(Screen) and station.shown(Screen)[-1].title == title)
        station.report(Answered(screen_id=station.shown(Screen)[-1].id, how="continued"))

    study = reopen(study, kiosk__trials=2, kiosk__demonstration=False)
    with served(study, Lab(study, [], kiosk=True)) as service:
        station = service.add("a", ScriptedStation(answer=play_only))
        with pytest.raises(UserError, match="kiosk"):
            service.client.start("a", "P1")
        for title in (study.settings.text.kiosk_attract_title, "Spot the difference", "You found 2 of 2"):
            go_on_from(title)
        events = list(service.client.follow("a"))
        assert [event.trial for event in events if event.kind == "trial_ended"] == [None, None]
        assert not any("found" in event.text for event in events)


def test_a_withdrawal_at_a_terminal_reaches_the_consoles_memory(service):
    def remembered():
        return {event.participant for event in service.client._get("state", State, after=0).events} - {""}

    service.add("a", ScriptedStation())
    service.sit("a", "Ann")
    service.sit("a", "Bob")
    assert remembered() == {"Ann", "Bob"}
    flickerlab("withdraw", service.lab.study.folder, "bob", "--yes")
    until(lambda: remembered() == {"Ann"})
    assert service.client.station("a").session is None


def test_a_tolerance_given_to_serve_rescores_its_report_and_export(tmp_path):
    study = make_study(tmp_path, 3, trial__solution_s=0)
    sit(study, station=ScriptedStation(otherwise=lambda trial: [result_of(trial, at=(50, 50))]))
    with served(reopen(study, trial__hit_tolerance_deg=2)) as service:
        service.client.export(tmp_path / "trials.csv")
        service.client.report(tmp_path / "copy.html")
    assert {row["outcome"] for row in read_table(tmp_path / "trials.csv").rows} == {"hit"}
    assert "within 2° of" in (tmp_path / "copy.html").read_text("utf-8")


def test_an_age_that_does_not_fit_is_put_to_the_experimenter_whatever_else_is_confirmed(service):
    service.add("a", ScriptedStation(lambda trial: [result_of(trial, "stopped")]))
    service.sit("a", "C1", age=30)
    service.client.wait_until_idle("a")
    with pytest.raises(NeedsConfirmation, match="9 years old, but was 30"):
        service.client.start("a", "C1", age=9, confirmed=True)
    service.sit("a", "C1", age=9, confirmed=True, confirm_age=True)
    assert [each.age for each in service.lab.study.results().sessions.values()] == [30, 9]


def test_alerts_outlive_a_restart_until_they_are_dismissed_and_go_with_a_withdrawal(study):
    def alerts():
        return sorted((each.participant, each.text[:19], each.count) for each in service.client.state().alerts)

    bobs = [("Bob", "Bad timing in trial", 3), ("Bob", "The display reports", 3)]
    late = (Incident(kind="focus_lost", time_s=101),)
    with served(study) as service:
        service.add(
            "a", ScriptedStation(otherwise=lambda trial: [Complaint(text="No."), result_of(trial, incidents=late)])
        )
        service.sit("a", "Ann")
        for alert in service.client.state().alerts:
            service.client._ask("dismiss", Dismiss(number=alert.number))
        service.sit("a", "Bob")
        assert alerts() == bobs
    assert b"Bob" not in (study.folder / CONSOLE_FILE).read_bytes()
    with served(study) as service:
        assert alerts() == bobs
        withdraw(study, "Bob")
        assert alerts() == []


def test_the_client_outlives_a_restart(study):
    with served(study) as service:
        port = int(service.console.url.rstrip("/").rpartition(":")[2])
    with pytest.raises(Unreachable):
        service.client.state()
    with served(study, port=port):
        assert service.client.state().stations == []
