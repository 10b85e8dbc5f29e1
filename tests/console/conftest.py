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
def browser():
    expect.set_options(timeout=1000 * TIMEOUT_S)
    with chromium() as app:
        yield app


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(1000 * TIMEOUT_S)
        page, faults = context.new_page(), []
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        page.on("console", lambda message: faults.append(message.text) if "Security Policy" in message.text else None)
        yield page
        assert not faults
