import shutil

import pytest

from tests.console.labs import served
from tests.studies import make_study, reopen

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
