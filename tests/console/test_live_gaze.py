import pytest
from playwright.sync_api import expect

from flickerlab.protocol.messages import Tracker
from tests.console.browser import chromium_path
from tests.console.labs import served
from tests.controller.tracking.tracked import CORNER, TrackedStation, chunk
from tests.studies import reopen

pytestmark = pytest.mark.skipif(not chromium_path(), reason="Chromium is not on the PATH")


def test_the_card_shows_gaze_on_the_picture_and_its_loss(study, page):
    with served(reopen(study, tracking__record=True)) as service:
        station = service.add("booth", TrackedStation(otherwise=lambda trial: [], off_px=[4]))
        page.goto(service.console.link())
        service.client.start("booth", "P1")
        service.in_trial("booth", 1)
        page.get_by_label("Hide answers").first.uncheck()
        station.report(
            *(chunk([200 + at], [CORNER + spot]) for at, spot in enumerate([(20, 30), (120, 90), (100, 40)]))
        )
        card = page.get_by_role("article")
        expect(card.locator(".gaze circle").last).to_have_attribute("cx", "100")
        expect(card.locator(".gaze circle").last).to_have_attribute("cy", "40")
        expect(card).to_contain_text("Seen, 0.4° off")
        station.report(Tracker(problem="It has stopped."))
        expect(card).to_contain_text("Not seen")
        expect(card.locator(".gaze circle")).to_have_count(0)
        expect(page.get_by_label("Alerts")).to_contain_text("No gaze is being recorded")
