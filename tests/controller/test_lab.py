"""Intake, several stations at once, and walk-up visits."""

import re
import threading
from contextlib import suppress

import pytest

from flickerlab.controller.controller import Controller
from flickerlab.controller.events import Alert, TrialBegan
from flickerlab.controller.lab import Lab
from flickerlab.controller.session.actions import Order
from flickerlab.controller.session.admission import NotStarted
from flickerlab.controller.session.visits import Kiosk
from flickerlab.controller.stations.connection import LinkLost, LinkRestored
from flickerlab.controller.storage.database import StoreUnavailable
from flickerlab.controller.study.withdrawal import exclude, withdraw
from flickerlab.errors import UserError
from flickerlab.model.difficulty import Fit
from flickerlab.protocol.messages import Answered, Screen, Trial
from tests.records import controller_dies
from tests.scripted import ScriptedStation
from tests.studies import make_study, reopen, sit
from tests.trials import CHANGE, pictures_of, result_of
from tests.waiting import until

VISION = [{"id": "vision", "text": "Is your colour vision normal?", "answers": ["Yes", "No"]}]


@pytest.fixture
def study(tmp_path):
    return make_study(
        tmp_path, 8, trial__solution_s=0, kiosk__trials=3, kiosk__demonstration=False, intake__questions=VISION
    )


def pressing(*values, silent_at=None):
    """Answers pages that have buttons with these values in turn, and goes on from the others."""
    values = iter(values)

    def answer(screen):
        if screen.title == silent_at:
            return [Answered(screen_id=screen.id, how="timeout")]
        if not screen.buttons:
            return [Answered(screen_id=screen.id, how="continued")]
        value = next(values)
        assert value in [button.value for button in screen.buttons]
        return [Answered(screen_id=screen.id, how="button", value=value)]

    return answer


def visit(study, *stations):
    with Controller(study, venue="kiosk") as controller:
        loop = controller.loop(stations[0])
        kiosk = Kiosk(controller, loop)
        for loop.station in stations:
            kiosk.visit()


def test_intake_asks_only_what_is_not_known(study):
    study = reopen(study, intake__consent="May we?", session__trials=1)
    station = ScriptedStation(answer=pressing("guardian"))
    sit(study, "child", station, age=9, answers={"vision": "no"})
    assert station.titles[:2] == ["For a parent or guardian", "Spot the difference"]
    sit(study, "child", ScriptedStation(answer=pressing()))
    assert [each.intake for each in study.results().sessions.values()] == [{"consent": "guardian", "vision": "No"}] * 2
    with pytest.raises(UserError, match="a guardian must consent"):
        sit(study, "other", age=9, answers={"consent": "participant"})
    with pytest.raises(NotStarted, match="did not consent"):
        sit(study, "other", ScriptedStation(answer=pressing("no")))
    assert len(study.results().participants) == 1


def test_a_visit_is_recorded_and_its_code_withdraws_it(study):
    station = ScriptedStation(answer=pressing("20-29", "back", "30-39", "34", "participant", "Yes", "watched"))
    visit(study, station)
    (session,) = study.results().sessions.values()
    assert (session.venue, session.age, session.ending) == ("kiosk", 34, "completed")
    consent = next(screen for screen in station.shown(Screen) if screen.notice)
    answers = {"consent": "participant", "vision": "Yes", "seen_before": "watched"}
    assert session.intake == answers | {"consent_text": f"{consent.body} {consent.notice}"}
    assert all(screen.timeout_s for screen in station.shown(Screen))
    last = station.shown(Screen)[-1]
    assert last.title == "You found 3 of 3"
    assert withdraw(study, re.search(r"\w{4}-\w{4}", last.body)[0].lower().replace("-", " ")).trials == 3


def test_who_declines_plays_with_nothing_stored_and_the_queue_gets_other_scenes(study):
    first = ScriptedStation(answer=pressing("7", "play"))
    second = ScriptedStation(answer=pressing("40-49", "40", "participant", "No", "no"))
    visit(study, first, second)
    assert first.titles[1] == "For a parent or guardian" and "Nothing about you" in first.shown(Screen)[-1].body
    assert len(first.acknowledged) == 3
    assert [trial.id for trial in study.results().trials] == [trial.id for trial in second.shown(Trial)]
    assert len({frozenset(pictures_of(each)) for each in first.shown(Trial) + second.shown(Trial)}) == 6


@pytest.mark.parametrize(("silent_at", "abandoned"), [(None, [False] * 3), ("Still there?", [True])])
def test_a_timeout_is_real_only_if_someone_is_still_there(study, silent_at, abandoned):
    answer = pressing("30-39", "30", "participant", "Yes", "no", silent_at=silent_at)
    visit(study, ScriptedStation(answer=answer, otherwise=lambda trial: [result_of(trial, "timeout")]))
    results = study.results()
    assert [trial.abandoned for trial in results.trials] == abandoned
    assert len(results.observations()) == abandoned.count(False)


@pytest.mark.parametrize(("pointer", "outcome"), [("mouse", "miss"), ("touch", "hit")])
def test_touch_has_its_own_tolerance(study, pointer, outcome):
    station = ScriptedStation(
        answer=pressing("30-39", "30", "participant", "Yes", "no"),
        otherwise=lambda trial: [result_of(trial, at=(50, CHANGE[1]))],
    )
    visit(reopen(study, kiosk__input=pointer), station)
    assert {trial.outcome for trial in study.results().trials} == {outcome}


def test_a_kiosk_refuses_fast_flicker_whatever_the_override(study):
    with pytest.raises(UserError, match="kiosk never"):
        Controller(reopen(study, trial__image_ms=100, trial__allow_fast_flicker=True), venue="kiosk")


def test_stations_share_one_schedule(study):
    study = reopen(study, schedule__policy="balanced", session__trials=2)
    together = threading.Barrier(4, timeout=30)

    def in_step(trial):
        together.wait()
        return [result_of(trial)]

    with Lab(study, []) as lab:
        stations = [lab.add(name, lambda: ScriptedStation(otherwise=in_step)) for name in "abcd"]
        until(lambda: all(station.state == "idle" for station in stations))
        for station in stations:
            station.start(f"P{station.name}", answers={"vision": "Yes"})
        until(lambda: all(station.state == "idle" for station in stations))
    with study.store() as store:
        decisions = [store.decision(trial.id) for trial in study.results().trials]
    # Each choice knew of all before it, those under way on other stations included.
    assert sorted(sum(count for count, _ in each.exposure.values()) for each in decisions) == list(range(8))


def test_a_lab_refuses_what_cannot_start_and_stops_its_sessions_when_it_closes(study):
    with Lab(study, []) as lab:
        began = []
        lab.follow(lambda _, event: began.append(event) if isinstance(event, TrialBegan) else None)
        one, two = (lab.add(name, lambda: ScriptedStation(otherwise=lambda trial: [])) for name in "ab")
        until(lambda: one.state == two.state == "idle")
        one.start("P1", answers={"vision": "Yes"})
        until(lambda: began)
        with pytest.raises(UserError, match="only an idle station"):
            one.start("P2")
        with pytest.raises(UserError, match="in a session already"):
            two.start("p1")
        one.pause()
        assert (one.state, two.state) == ("paused", "idle")
    results = study.results()
    assert [each.outcome for each in results.trials] == ["aborted"]
    assert [each.ending for each in results.sessions.values()] == ["stopped"]


def test_a_full_disk_holds_the_session_and_the_result(study):
    station, alerts = ScriptedStation(), []
    with Controller(reopen(study, session__trials=2)) as controller:
        session = controller.session(station, "P1", answers={"vision": "Yes"})
        store = controller.store

        def disk_fills(trial):
            store.query("PRAGMA query_only = ON")
            return [result_of(trial)]

        def someone_makes_room(event):
            if isinstance(event, Alert):
                with pytest.raises(StoreUnavailable):
                    store.log(session.record.id, "anything")
                alerts.append(list(station.acknowledged))
                store.query("PRAGMA query_only = OFF")

        station._script.append(disk_fills)
        session.follow(someone_makes_room)
        session.run()
        assert alerts == [[]]
        assert [each.outcome for each in session.trials()] == ["hit", "hit"]


def test_each_session_gets_a_fit_that_knows_of_the_last_and_of_exclusions(study, monkeypatch):
    monkeypatch.setattr("flickerlab.controller.scheduling.refits.TIMEOUT_S", 60)
    with Controller(study) as controller:
        controller.prepare(many=True)

        def people_learnt_from(participant):
            session = controller.session(ScriptedStation(), participant, answers={"vision": "Yes"})
            session.run()
            return Fit.from_json(controller.store.document(session.record.fit)).participants

        assert [people_learnt_from(each) for each in "ABC"] == [0, 1, 2]
        exclude(study, "A", "asleep")
        assert people_learnt_from("D") == 2


def test_a_visitor_has_the_code_before_any_trial_so_that_leaving_early_does_not_lose_it(study):
    answer = pressing("30-39", "30", "participant", "Yes", "no", silent_at="Still there?")
    visit(study, station := ScriptedStation(answer=answer, otherwise=lambda trial: [result_of(trial, "timeout")]))
    (person,) = study.results().participants.values()
    instructions = station.shown(Screen | Trial)[station.titles.index("trial") - 1]
    assert person.withdrawal_code in instructions.body


def test_results_that_come_during_another_visit_go_where_they_belong(study):
    def lost(trial):
        return [LinkLost(), LinkRestored(restarted=True)]

    def with_the_last_visitors(station):
        return lambda trial: [result_of(station.shown(Trial)[0], after_s=7), result_of(trial)]

    kept = ScriptedStation(lost, answer=pressing("30-39", "30", "participant", "Yes", "no"))
    unkept = ScriptedStation(lost, with_the_last_visitors(kept), answer=pressing("30-39", "30", "play"))
    last = ScriptedStation(with_the_last_visitors(unkept), answer=pressing("30-39", "30", "participant", "Yes", "no"))
    visit(study, kept, unkept, last)
    assert study.results().trials[0].response_time_s == 7
    assert unkept.shown(Trial)[0].id in last.acknowledged


@pytest.mark.parametrize(("then", "abandoned"), [("crash", True), ("stop", True), ("escape", False)])
def test_a_timeout_stays_abandoned_until_somebody_shows_that_they_are_there(study, then, abandoned):
    intake = pressing("30-39", "30", "participant", "Yes", "no")

    def answer(screen):
        if screen.title != "Still there?":
            return intake(screen)
        if then == "crash":
            raise SystemExit
        if then == "stop":
            loop.order(Order.STOP)
        return [Answered(screen_id=screen.id, how="stopped")] * (then == "escape")

    station = ScriptedStation(answer=answer, otherwise=lambda trial: [result_of(trial, "timeout")])
    with Controller(study, venue="kiosk") as controller, suppress(SystemExit):
        loop = controller.loop(station)
        Kiosk(controller, loop).visit()
    assert [(trial.outcome, trial.abandoned) for trial in study.results().trials] == [("timeout", abandoned)]


def test_the_result_of_a_visit_off_the_record_is_dropped_after_a_crash_too(study):
    station = ScriptedStation(controller_dies, answer=pressing("30-39", "30", "play"))
    with pytest.raises(SystemExit):
        visit(study, station)
    station.report(result_of(station.shown(Trial)[0]))
    with Controller(study, venue="kiosk") as controller:
        controller.loop(station)
    assert len(station.acknowledged) == 1 and not study.results().trials
