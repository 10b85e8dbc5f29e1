import psutil
import pytest

from flickerlab.display.pages.drawing import render_banner, render_screen
from flickerlab.display.pages.worker import PageWorker
from flickerlab.protocol.messages import Button, Screen

PAGE = Screen(id="0" * 32, title="Blåbær", buttons=(Button(value="yes", label="Ja"),))


@pytest.fixture
def worker():
    worker = PageWorker()
    yield worker
    worker.rest()


def workers():
    running = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in running if PageWorker.__module__ in child.cmdline()]


def test_it_draws_the_same_pages_and_a_known_banner_does_not_wake_it(worker):
    others = workers()
    assert worker.render_screen(PAGE, 800, 600) == render_screen(PAGE, 800, 600)
    assert worker.letter_without_font("å\u0378") == "\u0378"
    banner = worker.render_banner("PILOT", 800)
    assert len(workers()) == len(others) + 1
    worker.rest()
    assert worker.render_banner("PILOT", 800) == banner == render_banner("PILOT", 800)
    assert workers() == others


def test_it_recovers_from_a_page_that_cannot_be_drawn(worker):
    with pytest.raises(ChildProcessError):
        worker.render_screen(PAGE, -1, 600)
    assert worker.render_screen(PAGE, 800, 600) == render_screen(PAGE, 800, 600)
