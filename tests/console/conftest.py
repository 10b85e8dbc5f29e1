import shutil

import pytest
from playwright.sync_api import expect

from tests.console.browser import chromium
from tests.console.labs import served
from tests.studies import make_study, reopen
from tests.waiting import TIMEOUT_S

QUESTIONS = [{"id": "colour_vision", "text": "Is your colour vision <b>normal</b>?", "answers": ["Yes", "No"]}]


@pytest.fixture(scope="session")
def pattern(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("console"), trial__solution_s=0, session__trials=3)


@pytest.fixture
def study(pattern, tmp_path):
    return type(pattern)(shutil.copytree(pattern.folder, tmp_path / "study"))


@pytest.fixture
def asking(study):
    return reopen(study, intake__consent="We keep your clicks.", intake__questions=QUESTIONS)


@pytest.fixture
def service(study, request):
    with served(reopen(study, **getattr(request, "param", {}))) as running:
        yield running


@pytest.fixture(scope="module")
def tab():
    """One for all of a module's tests, since a new window costs more than most of them."""
    expect.set_options(timeout=1000 * TIMEOUT_S)
    with chromium() as app, app.new_context() as context:
        context.set_default_timeout(1000 * TIMEOUT_S)
        faults = []
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on(
            "console", lambda message: faults.append(message.text) if "Security Policy" in message.text else None
        )
        yield context.new_page(), faults


@pytest.fixture
def page(tab):
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 800})
    yield page
    for other in page.context.pages[1:]:
        other.close()
    page.context.set_offline(False)
    page.context.clear_cookies()
    if page.url.startswith("http"):
        page.evaluate("sessionStorage.clear(), localStorage.clear()")
    page.goto("about:blank")
    assert not faults
