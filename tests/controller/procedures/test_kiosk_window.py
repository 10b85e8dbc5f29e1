"""A visit to a kiosk with a real window, by clicks alone."""

import queue
import time
from contextlib import closing

from Xlib.display import Display

from flickerlab.controller.events import ScreenShown, TrialBegan
from flickerlab.controller.lab import Lab
from flickerlab.display.pages.drawing import render_screen
from tests.rig.screen import rig
from tests.studies import HEIGHT, WIDTH, make_study
from tests.trials import CHANGE
from tests.waiting import until

BALLOON = 550, 180


class Visitor:
    def __init__(self, screen, lab):
        self.screen = screen
        self.events = queue.SimpleQueue()
        lab.follow(lambda _, event: self.events.put(event))

    def next(self, kind):
        while not isinstance(event := self.events.get(timeout=60), kind):
            pass
        return event

    def read(self):
        """Wait until the next page is on the screen, pixel for pixel."""
        page = self.next(ScreenShown).screen
        pixels, targets = render_screen(page, self.screen.width, self.screen.height)
        deadline_s = time.monotonic() + 60
        while self.screen.screenshot().tobytes() != pixels:
            assert time.monotonic() < deadline_s, f"{page.title} never appeared"
            time.sleep(0.03)
        return page, {each.value: (each.x + each.width // 2, each.y + each.height // 2) for each in targets}

    def press(self, value=None):
        page, targets = self.read()
        time.sleep(0.45)  # any sooner would be a double click
        self.screen.click(*(targets[value] if value else (5, 300)))
        return page


def has_pointer(screen):
    with closing(Display(screen.env["DISPLAY"])) as server:
        server.xfixes_query_version()
        return any(server.xfixes_get_cursor_image(server.screen().root).cursor_image)


def test_a_visit_by_clicks_alone(tmp_path):
    study = make_study(tmp_path, 3, trial__image_ms=300, trial__solution_s=0.2, kiosk__trials=1, kiosk__input="touch")
    with rig(width=800, height=600) as screen:
        lab = Lab(study, kiosk=True, env=screen.env)
        visitor = Visitor(screen, lab)
        with lab:
            attract = visitor.press()
            for value in ("12", "guardian", "yes"):
                visitor.press(value)
            until(lambda: screen.pixel(0, 0) == (128, 128, 128) and screen.pixel(400, 300) != (128, 128, 128))
            time.sleep(1)  # any sooner would be before the change
            screen.click(*BALLOON)
            for value in ("no", None):
                visitor.press(value)
            visitor.next(TrialBegan)
            time.sleep(0.5)
            assert not has_pointer(screen)
            screen.click(5, 5)
            time.sleep(0.5)
            screen.click((800 - WIDTH) // 2 + CHANGE[0], (600 - HEIGHT) // 2 + CHANGE[1])
            assert visitor.press().title == "You found 1 of 1"
            assert visitor.read()[0].title == attract.title and not has_pointer(screen)
    (session,) = study.results().sessions.values()
    assert (session.age, session.intake["consent"], session.ending) == (12, "guardian", "completed")
