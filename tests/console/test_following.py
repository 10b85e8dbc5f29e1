"""The page follows the record, whatever happens to the tab, the network or the server. One paired lab serves all."""

import http.server
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from flickerlab.controller.study.record import copy_lock
from flickerlab.controller.study.withdrawal import exclude, withdraw
from tests.console.browser import chromium_path, go, log_in, press
from tests.console.paired_lab import STATION, paired_lab
from tests.scripted import ScriptedStation
from tests.studies import make_study, sit
from tests.trials import result_of
from tests.waiting import until

pytestmark = pytest.mark.skipif(not chromium_path(), reason="Chromium is not on the PATH")

JOB_MS = 300_000  # reports and exports give way to every other process
NO_FONT = "\U0010fffd"
OUTSIDE = """() => [...document.querySelectorAll("main :is(td, th, button, input, select), nav a")]
  .filter((each) => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth)
  .map((each) => each.textContent)"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paired")
    study = make_study(folder, 12, trial__solution_s=0, session__trials=6, session__block=6)
    for name in ("Zoe", "Zoë Ødegård", "Zoe 2", "Done", "Gone"):
        sit(study, name, ScriptedStation(lambda trial: [result_of(trial, at=(0, 0))]), age=30)
    sit(study, "=Try", mode="pilot")
    with paired_lab(study, folder) as lab:
        yield lab


@pytest.fixture
def lab(shared, page):
    page.goto(shared.url)
    log_in(page, shared.token)
    expect(page.get_by_role("article")).to_contain_text("Ready")
    yield shared
    shared.stop()


def notes_of(lab, participant):
    return [session.notes for session in lab.client.participant(participant).sessions]


def type_id(page, participant):
    page.get_by_label("Participant id").fill(participant)
    page.keyboard.press("Enter")


def test_a_crash_loses_neither_the_session_nor_its_alerts_nor_a_note_typed_meanwhile(lab, page):
    lab.start("Cut")
    lab.enter_trial()
    lab.client.skip(STATION)
    until(lambda: lab.station.session.trials)
    lab.enter_trial()
    expect(page.get_by_label("Notes on Cut")).to_be_visible()
    lab.kill()
    expect(page.get_by_text("what you see is out of date")).to_be_visible()
    page.get_by_label("Notes on Cut").fill("typed while it was down")
    expect(page.get_by_label("Unsaved notes on Cut")).to_contain_text("This browser keeps them")
    page.evaluate("sessionStorage.clear()")  # as if the tab were closed
    page.goto("about:blank")

    lab.serve("--set", f"text.instructions=Look {NO_FONT}")
    page.goto(lab.url)
    log_in(page, lab.token)
    until(lambda: notes_of(lab, "Cut") == ["typed while it was down"])
    card, alerts = page.get_by_role("article"), page.get_by_label("Alerts")
    expect(card.get_by_role("heading", name="Last session")).to_contain_text("Cut Interrupted")
    expect(card.locator("tbody tr")).to_have_count(2)
    expect(card.get_by_label("Notes on Cut")).to_have_value("typed while it was down")
    expect(alerts).to_contain_text("Cut at bench The session was cut short.")
    expect(page.get_by_label("Unsaved notes")).to_have_count(0)
    lab.screen.click(5, 5)  # the station still runs the cut trial, and would until its timeout
    lab.start("Font")
    expect(alerts).to_contain_text("Font at bench The display reports: The station has no font")


def test_a_conflict_stays_until_it_is_resolved(lab, page):
    lab.start("Two")
    other = page.context.new_page()
    other.goto(lab.url)
    other.get_by_label("Notes on Two").focus()
    page.get_by_label("Notes on Two").fill("first tab")
    until(lambda: notes_of(lab, "Two") == ["first tab"])
    other.keyboard.type("second tab")
    expect(other.get_by_label("Unsaved notes on Two")).to_contain_text("changed elsewhere")
    lab.stop()
    type_id(other, "Next")
    expect(other.get_by_label("Notes on Next")).to_be_visible()
    expect(other.get_by_label("Unsaved notes on Two")).to_contain_text("second tab")
    other.close()
    press(page, "Keep both versions")
    until(lambda: notes_of(lab, "Two") == ["first tab\nsecond tab"])
    expect(page.get_by_label("Unsaved notes")).to_have_count(0)


def test_the_cursor_follows_its_participant_into_their_next_session_and_no_one_elses(lab, page):
    lab.start("Again")
    page.get_by_label("Notes on Again").fill("earlier")
    lab.stop()
    lab.start("Again")
    expect(page.get_by_label("Notes on Again")).to_have_value("")
    page.keyboard.type("later")
    lab.stop()
    lab.start("Else")
    expect(page.get_by_label("Notes on Else")).to_be_visible()
    page.keyboard.type(" still")
    until(lambda: notes_of(lab, "Again") == ["earlier", "later still"])
    assert notes_of(lab, "Else") == [""]


def test_starting_asks_about_a_pilot_a_completed_id_and_a_changed_age(lab, page):
    card = page.get_by_role("article")
    lab.start("Pi", pilot=True)
    lab.stop()
    type_id(page, "Pi")
    expect(card).to_contain_text("would count as real data")
    page.keyboard.press("Enter")  # confirms nothing
    press(page, "Start as a pilot")
    until(lambda: [each.mode for each in lab.client.participant("Pi").sessions] == ["pilot", "pilot"])
    lab.stop()

    page.get_by_label("Age in years").fill("9")
    type_id(page, "Done")
    expect(card).to_contain_text("have completed")
    expect(card).not_to_contain_text("where they stopped")
    press(page, "Yes, start")
    expect(card).to_contain_text("9 years old, but was 30")
    press(page, "No, correct it")
    assert len(lab.client.participant("Done").sessions) == 1


def test_six_trials_are_listed_and_all_is_in_reach_at_390_px(lab, page):
    page.set_viewport_size({"width": 390, "height": 700})
    card = page.get_by_role("article")
    type_id(page, "Six")
    pair = lab.enter_trial().pair
    expect(card).to_contain_text("A trial is on the screen")
    assert pair not in card.inner_html() and page.evaluate("document.activeElement.tagName") != "BODY"
    page.get_by_role("button", name="Pause").dblclick()
    expect(card).to_contain_text("Pausing after this trial")
    expect(page.get_by_role("button", name="Pause")).to_be_focused()
    go(page, "Pairs")
    expect(page.locator(".pairs tbody tr")).to_have_count(12)
    expect(page.locator(".pairs img")).to_have_count(0)  # the participant may be looking
    go(page, "Stations")
    assert lab.station.state == "paused"
    press(page, "Resume")
    for done in range(6):
        lab.enter_trial()
        until(lambda done=done: lab.screen.click(160, 120) and len(lab.station.session.trials) > done)
    expect(card).to_contain_text("Last session: Six")
    lab.stop()
    expect(card.get_by_role("table", name="6 trials, the latest first").locator("tbody tr")).to_have_count(6)
    for view, shown in (("Stations", "td"), ("Participants", "td"), ("Pairs", "td"), ("Results", "h3")):
        go(page, view)
        expect(page.locator(f"#view-{view.lower()} {shown}").first).to_be_visible()
        assert page.evaluate(OUTSIDE) == []


def test_views_recover_after_a_cut(lab, page):
    page.context.set_offline(True)
    type_id(page, "Unheard")
    expect(page.get_by_role("article")).to_contain_text("does not answer")
    go(page, "Pairs")
    expect(page.get_by_label("Pairs", exact=True)).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.locator(".pairs tbody tr")).to_have_count(12)
    expect(page.locator("main")).not_to_contain_text("does not answer")
    expect(page.get_by_label("Participant id")).to_have_value("Unheard")


def test_each_kind_of_data_has_a_report_that_says_if_it_is_current_and_goes_with_a_withdrawal(lab, page):
    real, pilot = (page.get_by_label(f"Report: {mode}, lab") for mode in ("Real", "Pilot"))
    go(page, "Results")
    with copy_lock(lab.study):  # no report is written meanwhile
        press(real, "Make the report")
        expect(real).to_contain_text("In progress")
        page.reload()
        expect(real).to_contain_text("In progress")
        press(pilot, "Make the report")
        expect(pilot).to_contain_text("In progress")
    for row in (real, pilot):
        expect(row).to_contain_text("Up to date", timeout=JOB_MS)
    pages = [lab.study.folder / each for each in ("report.html", "reports/pilot-lab/report.html")]
    assert ["PILOT DATA" in each.read_text("utf-8") for each in pages] == [False, True]
    exclude(lab.study, "Zoe 2", "asleep")
    expect(real).to_contain_text("Out of date")
    expect(pilot).to_contain_text("Up to date")

    with pages[1].open("a") as file:
        file.write("<script>document.title = 'ran'</script>")
    with page.context.expect_page() as opened:
        pilot.get_by_role("link", name="Open the report").click()
    (report := opened.value).wait_for_url("**/report.html")
    assert report.title() == "PILOT DATA: study: report"
    with report.expect_download() as download:
        report.locator("a[href$='.csv']:visible").first.click()
    table = pages[1].parent / "report" / download.value.suggested_filename
    assert download.value.path().read_bytes() == table.read_bytes()

    with page.expect_download(timeout=JOB_MS) as download:
        press(page, "Trial table (CSV)")
    assert download.value.suggested_filename == "study-trials.csv" and "Gone" in download.value.path().read_text()
    for words in ("whose mode is 'pilot'", "notes and alerts", "1 excluded participant"):
        expect(page.locator("#view-results fieldset")).to_contain_text(words)

    before = real.inner_text()
    with ThreadPoolExecutor(1) as pool, copy_lock(lab.study):  # the page sees the record change before the files do
        pool.submit(withdraw, lab.study, "Gone")
        until(lambda: real.inner_text() != before)
    expect(page.get_by_role("link", name="Open the report")).to_have_count(0)
    assert not [*lab.study.folder.glob("report*/**/*.*"), *lab.study.folder.glob("report.html")]
    assert report.reload().text() == "There is no such report. Make one under Results."


def test_someone_who_withdraws_elsewhere_disappears_with_their_unsaved_notes(lab, page):
    session = lab.start("Leaver")
    page.get_by_label("Notes on Leaver").focus()
    lab.client.set_notes(session.id, "private")
    page.keyboard.type("secret")
    expect(page.get_by_label("Unsaved notes on Leaver")).to_be_visible()
    lab.stop()
    go(page, "Participants")
    press(page, "Leaver")
    expect(page.get_by_label("Notes on session 1")).to_have_value("secret")
    withdraw(lab.study, "Leaver")
    expect(page.get_by_text("has withdrawn, and is erased")).to_be_visible()
    kept = "document.body.innerHTML + JSON.stringify([localStorage, sessionStorage])"
    until(lambda: not re.search("Leaver|private|secret", page.evaluate(kept)))


def test_search_puts_an_exact_id_first_and_ignores_accents(lab, page):
    go(page, "Participants")
    ids = page.locator("#view-participants tbody button")
    page.get_by_label("Find an id").fill("zoe")
    expect(ids).to_have_text(["Zoe", "Zoe 2", "Zoë Ødegård"])
    page.get_by_label("Find an id").fill("odegard")
    expect(ids).to_have_text(["Zoë Ødegård"])


def test_pairs_have_pictures_rates_and_times_sort_and_lead_to_the_contact_sheet(lab, page):
    go(page, "Pairs")
    until(lambda: page.locator(".pairs img").first.evaluate("picture => picture.naturalWidth"))
    exposure = lab.client.exposure()
    columns = {"Found rate": ("found_share", 100), "Median time": ("median_time_s", 1), "Missed": ("misses", 1)}
    for column, (name, scale) in columns.items():
        values = sorted(scale * value for each in exposure if (value := getattr(each, name)) is not None)
        for wanted in (values, values[::-1]):
            press(page, column)
            cells = page.locator(f".pairs td[data-label='{column}']").all_inner_texts()
            assert [float(cell.strip("% s")) for cell in cells if cell] == pytest.approx(wanted, abs=0.06 + scale / 200)
    expect(page.get_by_role("button", name="Missed")).to_be_focused()

    press(page, "Make the contact sheet")
    expect(page.get_by_role("link", name="Open the contact sheet")).to_be_visible(timeout=JOB_MS)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the contact sheet").click()
    (sheet := opened.value).locator("article button").first.click()
    until(lambda: sheet.locator("dialog[open] img").first.evaluate("picture => picture.naturalWidth"))


def test_the_login_does_not_reach_another_port(lab, page):
    class Neighbour(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_error(404)

    cookies = []
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/api/state")
        server.shutdown()
    assert page.context.cookies() and set(cookies) == {None}
