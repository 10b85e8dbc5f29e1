import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The workers fill the cores already, and idle threads of linear algebra would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Only the `weights` fixture reaches the model hub or its cache. Any other new study finds no weights.
# The workers of a parallel run inherit this environment, so the real one is handed down within it.
HUB = ("HF_HUB_OFFLINE", "HF_HUB_CACHE")
REAL_HUB = os.environ.setdefault(
    "TESTS_REAL_HUB", json.dumps({key: os.environ[key] for key in HUB if key in os.environ})
)
ONLINE = {key: value for key, value in os.environ.items() if key not in HUB} | json.loads(REAL_HUB)
NO_HUB = tempfile.TemporaryDirectory()
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": NO_HUB.name}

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


@pytest.fixture(scope="session")
def weights():
    """The folder of the vision model's weights, which are downloaded once for this machine."""
    code = "from flickerlab.model.vision import find_weights; print(find_weights().parent)"
    done = subprocess.run([sys.executable, "-P", "-c", code], env=ONLINE, capture_output=True, text=True)
    if "could not be downloaded" in done.stderr:
        pytest.skip("the vision model's weights could not be downloaded")
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip())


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
