import random
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

OUTSIDE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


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
