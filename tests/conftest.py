import os
import random
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

OUTSIDE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Continuous integration has all the data, programs and namespaces, so a skip there hides a fault."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure where CI is set. {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def outside_data():
    """Other people's data, which the project may not ship."""
    if not OUTSIDE_DATA.is_dir():
        pytest.skip("the outside data sets are not beside the checkout")
    return OUTSIDE_DATA


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own keys, station or caches."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("CONFIG", "STATE", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.delenv("DISPLAY", raising=False)


@pytest.fixture(autouse=True)
def seeded_ids(request, monkeypatch):
    """A session's id seeds its schedule, so random ids would give each run of a test other trials."""
    generator = random.Random(request.node.nodeid)
    monkeypatch.setattr("flickerlab.controller.controller.new_id", lambda: generator.randbytes(16).hex())
