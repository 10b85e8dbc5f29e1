import gzip
import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def expected():
    """What the release itself read from its files."""
    return json.loads(gzip.decompress((HERE / "v1" / "expected.json.gz").read_bytes()))


@pytest.fixture
def v1(tmp_path):
    """A copy of the files, with the mode that the release gave its secrets and git does not keep."""
    folder = shutil.copytree(HERE / "v1", tmp_path / "v1")
    for pattern in ("*.key", "token", "tls.pem"):
        for path in folder.rglob(pattern):
            path.chmod(0o600)
    return folder
